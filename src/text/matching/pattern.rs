//! Wildcard patterns: `*` and `?` match within one line, and a run of spaces matches any other.

use regex::Regex;

use super::{Match, MatchError, Occurrences, Replaced, nearest, reindent, splice};
use crate::text::{indent::IndentMap, lines};

pub(crate) fn replace_pattern(
    text: &str,
    pattern: &str,
    replacement: &str,
    occurrences: Occurrences,
) -> Result<Replaced, MatchError> {
    let source = to_regex(pattern);
    let not_found = || MatchError::NotFound { nearest: nearest(text, pattern) };
    let search = Regex::new(&source).map_err(|_| not_found())?;
    let whole = Regex::new(&format!(r"\A(?:{source})\z")).map_err(|_| not_found())?;

    let found = search.find_iter(text).filter(|found| !found.is_empty()).map(|found| {
        let end = balanced_end(text, found.range(), depth(pattern), &whole);
        let starts_line = found.start() == 0 || text[..found.start()].ends_with('\n');
        let indents = (lines::indentation(pattern), lines::indentation(found.as_str()));
        let indent = (starts_line && !indents.0.is_empty())
            .then(|| IndentMap::infer(&[indents], replacement))
            .flatten();
        Match { bytes: found.start()..end, indent }
    });
    let matches: Vec<_> = found.collect();
    if matches.is_empty() {
        return Err(not_found());
    }
    splice(text, matches, occurrences, |found| {
        Some(reindent(lines::split(replacement), found)?.concat())
    })
}

fn to_regex(pattern: &str) -> String {
    let mut source = String::new();
    let mut chars = pattern.chars().peekable();
    while let Some(character) = chars.next() {
        match character {
            '*' if chars.peek().is_none() => source.push_str(".*"),
            '*' => source.push_str(".*?"),
            '?' => source.push('.'),
            ' ' | '\t' => {
                while chars.next_if(|next| matches!(next, ' ' | '\t')).is_some() {}
                source.push_str("[ \t]+");
            }
            other => source.push_str(&regex::escape(other.encode_utf8(&mut [0; 4]))),
        }
    }
    source
}

/// A `*` takes as little as it can, but `f(*)` must not stop inside `f(g(x))`.
fn balanced_end(text: &str, found: std::ops::Range<usize>, wanted: isize, whole: &Regex) -> usize {
    let mut reached = depth(&text[found.clone()]);
    if reached == wanted {
        return found.end;
    }
    let rest_of_line = text[found.end..].char_indices().take_while(|(_, next)| *next != '\n');
    for (at, character) in rest_of_line.take(2_000) {
        reached += bracket(character);
        let end = found.end + at + character.len_utf8();
        if reached == wanted && whole.is_match(&text[found.start..end]) {
            return end;
        }
    }
    found.end
}

fn depth(text: &str) -> isize {
    text.chars().map(bracket).sum()
}

fn bracket(character: char) -> isize {
    match character {
        '(' | '[' | '{' => 1,
        ')' | ']' | '}' => -1,
        _ => 0,
    }
}
