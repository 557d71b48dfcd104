//! Which words differ between the two sides of a hunk.

use std::{ops::Range, sync::Arc};

use similar::{Algorithm, DiffTag, capture_diff_slices};
use unicode_segmentation::UnicodeSegmentation;

use crate::host::{HunkInfo, HunkKind, WordChange};

/// Nobody compares longer hunks word by word.
const MAX_BYTES: usize = 4_000;
/// With less of the shorter side kept, the marks would only be noise.
const MIN_KEPT_PERCENT: usize = 40;

pub(crate) fn with_words(hunks: &[HunkInfo]) -> Arc<Vec<HunkInfo>> {
    let marked = |hunk: &HunkInfo| match hunk.kind {
        HunkKind::Edit => {
            HunkInfo { words: changes(&hunk.old_text, &hunk.new_text), ..hunk.clone() }
        }
        _ => hunk.clone(),
    };
    Arc::new(hunks.iter().map(marked).collect())
}

/// Empty if the sides have too little in common.
fn changes(old: &str, new: &str) -> Vec<WordChange> {
    if old.is_empty() || new.is_empty() || old.len() + new.len() > MAX_BYTES {
        return Vec::new();
    }
    let (old, new) = (tokens(old), tokens(new));
    let mut changed = Vec::<(Range<usize>, Range<usize>)>::new();
    for operation in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (tag, removed, added) = operation.as_tag_tuple();
        match changed.last_mut() {
            _ if tag == DiffTag::Equal => {}
            // One mark reads better than two with a space between them.
            Some(last) if old[last.0.end..removed.start].iter().all(|token| is_space(token)) => {
                (last.0.end, last.1.end) = (removed.end, added.end);
            }
            _ => changed.push((removed, added)),
        }
    }
    let ink = |tokens: &[&str]| {
        tokens.iter().map(|token| token.trim().graphemes(true).count()).sum::<usize>()
    };
    let removed: usize = changed.iter().map(|(removed, _)| ink(&old[removed.clone()])).sum();
    if (ink(&old) - removed) * 100 < ink(&old).min(ink(&new)) * MIN_KEPT_PERCENT {
        return Vec::new();
    }
    let (old, new) = (starts(&old), starts(&new));
    let ends = |(removed, added): (Range<usize>, Range<usize>)| {
        [old[removed.start], old[removed.end], new[added.start], new[added.end]]
    };
    changed.into_iter().map(ends).collect()
}

/// Words, runs of spaces, and single other characters as people count them.
fn tokens(text: &str) -> Vec<&str> {
    let is_word = |piece: &str| piece.starts_with(|own: char| own.is_alphanumeric() || own == '_');
    let (mut tokens, mut start, mut previous) = (Vec::new(), 0, "");
    for (at, piece) in text.grapheme_indices(true) {
        let joins =
            (is_word(previous) && is_word(piece)) || (is_space(previous) && is_space(piece));
        if at > 0 && !joins {
            tokens.push(&text[std::mem::replace(&mut start, at)..at]);
        }
        previous = piece;
    }
    tokens.push(&text[start..]);
    tokens
}

fn is_space(token: &str) -> bool {
    token.starts_with([' ', '\t'])
}

/// In code points, with the end of the last token.
fn starts(tokens: &[&str]) -> Vec<usize> {
    let ends = tokens.iter().scan(0, |at, token| {
        *at += token.chars().count();
        Some(*at)
    });
    std::iter::once(0).chain(ends).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// `new`, with each change as `[old>new]`.
    fn marked(old: &str, new: &str) -> String {
        let [old_chars, new_chars] = [old, new].map(|text| text.chars().collect::<Vec<_>>());
        let (mut text, mut at) = (String::new(), 0);
        for [old_start, old_end, new_start, new_end] in changes(old, new) {
            text.extend(&old_chars[at..old_start]);
            text.extend(['['].iter().chain(&old_chars[old_start..old_end]).chain(&['>']));
            text.extend(new_chars[new_start..new_end].iter().chain(&[']']));
            at = old_end;
        }
        text + &String::from_iter(&old_chars[at..])
    }

    #[test]
    fn whole_words_and_whole_characters_are_marked() {
        assert_eq!(marked("rate = tax_low\n", "rate = tax_high\n"), "rate = [tax_low>tax_high]\n");
        assert_eq!(marked("def f(a):\n", "def f(a, b):\n"), "def f(a[>, b]):\n");
        assert_eq!(marked("s = \"👩‍🚀é\" # x\n", "s = \"👩‍🚒é\" # y\n"), "s = \"[👩‍🚀>👩‍🚒]é\" # [x>y]\n");
        assert_eq!(marked("say one two now\n", "say un deux now\n"), "say [one two>un deux] now\n");
        assert!(changes("return total\n", "raise Error(a)\n").is_empty());
    }

    proptest! {
        #[test]
        fn the_changes_turn_one_side_into_the_other(old in "[ab é(\r\n]{1,30}", new in "[ab é(\r\n]{1,30}") {
            let (mut text, new_chars): (Vec<_>, Vec<_>) = (old.chars().collect(), new.chars().collect());
            let changes = changes(&old, &new);
            for [old_start, old_end, new_start, new_end] in changes.iter().rev().copied() {
                text.splice(old_start..old_end, new_chars[new_start..new_end].iter().copied());
            }
            prop_assert!(changes.is_empty() || text == new_chars);
        }
    }
}
