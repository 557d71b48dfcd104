//! Finding the text that an edit means, and replacing it.
//!
//! Matching loosens in steps and tolerates presentation only. Every step demands a unique match,
//! and an ambiguous one never falls through to a looser step. Similarity only words the error.
//! All texts here have LF endings.

#[cfg(test)]
mod near_misses;
mod own_characters;
mod pattern;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, ops::Range};

use ropey::Rope;

use self::own_characters::Spelling;
pub(crate) use self::pattern::replace_pattern;
use super::{
    diff::{self, FinalNewline, LineEdit},
    indent::IndentMap,
    lines::{self, LineRange},
};

/// Sorted ranges of bytes, each with its new text.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Replaced(pub(crate) Vec<(Range<usize>, String)>);

impl Replaced {
    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn applied_to(&self, mut text: Rope) -> Rope {
        for (bytes, new) in self.0.iter().rev() {
            let start = text.byte_to_char(bytes.start);
            text.remove(start..text.byte_to_char(bytes.end));
            text.insert(start, new);
        }
        text
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum MatchError {
    NotFound {
        nearest: Option<LineRange>,
    },
    /// With the zero-based line of each match.
    Ambiguous {
        lines: Vec<usize>,
    },
    /// It matches at another indentation, which the new text does not translate to.
    Indentation {
        lines: LineRange,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occurrences {
    One,
    All,
}

struct Match {
    bytes: Range<usize>,
    indent: Option<IndentMap>,
}

pub(crate) fn replace(
    text: &str,
    old: &str,
    new: &str,
    occurrences: Occurrences,
) -> Result<Replaced, MatchError> {
    let matches = find(text, old, new, |_| true);
    replace_matches(text, matches, (old, new), occurrences)
}

/// As [`replace`] for whole lines, at the one place that `is_allowed` by its bytes. The texts are
/// all terminated.
pub(crate) fn replace_lines(
    text: &str,
    old: &str,
    new: &str,
    is_allowed: impl Fn(&Range<usize>) -> bool,
) -> Result<Replaced, MatchError> {
    let starts_line = |at: usize| at == 0 || text[..at].ends_with('\n');
    let matches = find(text, old, new, |bytes| starts_line(bytes.start) && is_allowed(bytes));
    replace_matches(text, matches, (old, new), Occurrences::One)
}

/// The matches of the strictest step that has any.
fn find(
    text: &str,
    old: &str,
    new: &str,
    is_allowed: impl Fn(&Range<usize>) -> bool,
) -> Vec<Match> {
    let steps: [&dyn Fn() -> Vec<Match>; 3] =
        [&|| find_exact(text, old), &|| find_folded(text, old), &|| {
            find_reindented(text, old, new)
        }];
    let allowed =
        steps.iter().map(|step| step().into_iter().filter(|found| is_allowed(&found.bytes)));
    allowed.map(Vec::from_iter).find(|matches| !matches.is_empty()).unwrap_or_default()
}

fn replace_matches(
    text: &str,
    matches: Vec<Match>,
    (old, new): (&str, &str),
    occurrences: Occurrences,
) -> Result<Replaced, MatchError> {
    if matches.is_empty() {
        return Err(MatchError::NotFound { nearest: nearest(text, old) });
    }
    let edits = diff::diff(old, new, FinalNewline::Counts);
    let (old_lines, new_lines): (Vec<_>, Vec<_>) =
        (lines::split(old).collect(), lines::split(new).collect());
    splice(text, matches, occurrences, |found| {
        // What the edit only quotes keeps the file's own bytes.
        let mut result: Vec<String> =
            lines::split(&text[found.bytes.clone()]).map(str::to_owned).collect();
        result.resize(old_lines.len(), String::new());
        let spelling = Spelling::new(&text[found.bytes.clone()], &old_lines);
        for LineEdit { old, new } in edits.iter().rev() {
            let added = spelling.restore(old.clone(), &new_lines[new.clone()].concat());
            result.splice(old.clone(), reindent(lines::split(&added), found)?);
        }
        Some(result.concat())
    })
}

fn reindent<'a>(lines: impl Iterator<Item = &'a str>, found: &Match) -> Option<Vec<String>> {
    lines
        .map(|line| found.indent.as_ref().map_or(Some(line.to_owned()), |map| map.apply(line)))
        .collect()
}

fn splice(
    text: &str,
    matches: Vec<Match>,
    occurrences: Occurrences,
    replacement: impl Fn(&Match) -> Option<String>,
) -> Result<Replaced, MatchError> {
    if matches.len() > 1 && occurrences == Occurrences::One {
        let (mut line, mut at) = (0, 0);
        let lines = matches.iter().map(|found| {
            line += lines::line_at(&text[at..], found.bytes.start - at);
            at = found.bytes.start;
            line
        });
        return Err(MatchError::Ambiguous { lines: lines.collect() });
    }
    let (mut splices, mut at) = (Vec::new(), 0);
    for found in matches {
        if found.bytes.start < at {
            continue;
        }
        let new = replacement(&found).ok_or_else(|| {
            let first = lines::line_at(text, found.bytes.start);
            let count = lines::split(&text[found.bytes.clone()]).count();
            MatchError::Indentation { lines: first..first + count }
        })?;
        at = found.bytes.end;
        splices.push((found.bytes, new));
    }
    Ok(Replaced(splices))
}

/// Every occurrence, also one that overlaps the previous, since that too makes an edit ambiguous.
fn occurrences_of(text: &str, needle: &str) -> Vec<Range<usize>> {
    let Some(step) = needle.chars().next().map(char::len_utf8) else { return Vec::new() };
    let finder = memchr::memmem::Finder::new(needle);
    let next = |from: usize| finder.find(&text.as_bytes()[from..]).map(|offset| from + offset);
    let starts = std::iter::successors(next(0), |start| next(start + step));
    starts.map(|start| start..start + needle.len()).collect()
}

fn find_exact(text: &str, old: &str) -> Vec<Match> {
    occurrences_of(text, old).into_iter().map(|bytes| Match { bytes, indent: None }).collect()
}

fn find_folded(text: &str, old: &str) -> Vec<Match> {
    let (folded, needle) = (Folded::new(text), Folded::new(old));
    occurrences_of(&folded.text, &needle.text)
        .into_iter()
        .map(|bytes| Match {
            bytes: folded.source(bytes.start)..folded.source(bytes.end),
            indent: None,
        })
        .collect()
}

fn find_reindented(text: &str, old: &str, new: &str) -> Vec<Match> {
    let (text_lines, old_lines): (Vec<_>, Vec<_>) =
        (lines::split(text).collect(), lines::split(old).collect());
    let (text_keys, old_keys): (Vec<_>, Vec<_>) = (
        text_lines.iter().map(|line| key(line)).collect(),
        old_lines.iter().map(|line| key(line)).collect(),
    );
    if old_keys.iter().all(String::is_empty) {
        return Vec::new();
    }
    let mut matches = Vec::new();
    let mut start = 0;
    for (first, window) in text_keys.windows(old_keys.len()).enumerate() {
        if window == old_keys {
            let found = &text_lines[first..first + old_lines.len()];
            let pairs: Vec<_> = (old_lines.iter().zip(found))
                .filter(|(line, _)| !line.trim().is_empty())
                .map(|(old, found)| (lines::indentation(old), lines::indentation(found)))
                .collect();
            let found = found.concat();
            let length =
                if old.ends_with('\n') { found.len() } else { lines::content(&found).len() };
            if let Some(map) = IndentMap::infer(&pairs, new) {
                matches.push(Match { bytes: start..start + length, indent: Some(map) });
            }
        }
        start += text_lines[first].len();
    }
    matches
}

/// A line without its presentation.
fn key(line: &str) -> String {
    line.trim().chars().map(fold).collect()
}

fn fold(character: char) -> char {
    match character {
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{a0}' | '\u{2002}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}' => ' ',
        other => other,
    }
}

/// A text with plain punctuation and no space before its line breaks.
struct Folded {
    text: String,
    /// Pairs of an offset here and in the source, wherever they drift apart.
    anchors: Vec<(usize, usize)>,
}

impl Folded {
    fn new(source: &str) -> Self {
        let mut folded = Self { text: String::with_capacity(source.len()), anchors: vec![(0, 0)] };
        let mut line_start = 0;
        for line in lines::split(source) {
            let kept = if line.ends_with('\n') { line.trim_end() } else { line };
            for (at, character) in kept.char_indices() {
                folded.text.push(fold(character));
                if fold(character) != character {
                    folded
                        .anchors
                        .push((folded.text.len(), line_start + at + character.len_utf8()));
                }
            }
            line_start += line.len();
            if line.ends_with('\n') {
                folded.text.push('\n');
                folded.anchors.push((folded.text.len(), line_start));
            }
        }
        folded
    }

    fn source(&self, offset: usize) -> usize {
        let (here, there) = self.anchors[self.anchors.partition_point(|(at, _)| *at <= offset) - 1];
        there + (offset - here)
    }
}

/// The lines that look most like `old`, to show in the error.
fn nearest(text: &str, old: &str) -> Option<LineRange> {
    let text_lines: Vec<_> = text.lines().map(str::trim).collect();
    let old_lines: Vec<_> = old.lines().map(str::trim).collect();
    let offsets: HashMap<_, _> =
        old_lines.iter().enumerate().map(|(at, line)| (*line, at)).collect();
    // Each shared line votes, by its length, for where the block would start.
    let mut votes: HashMap<usize, usize> = HashMap::new();
    for (at, line) in text_lines.iter().enumerate() {
        if let Some(offset) = offsets.get(line) {
            *votes.entry(at.saturating_sub(*offset)).or_default() += line.len();
        }
    }
    let voted = votes.into_iter().filter(|(_, weight)| *weight > 3);
    let start = match voted.max_by_key(|(start, weight)| (*weight, std::cmp::Reverse(*start))) {
        Some((start, _)) => start,
        None => {
            let (offset, longest) =
                old_lines.iter().enumerate().max_by_key(|(_, line)| line.len())?;
            let scores =
                text_lines.iter().take(50_000).map(|line| strsim::sorensen_dice(line, longest));
            let (at, score) = scores.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
            (score > 0.4).then_some(at.saturating_sub(offset))?
        }
    };
    Some(start..(start + old_lines.len() + 1).min(text_lines.len()))
}
