//! Telling a file that a command has moved from one that it has deleted and another that it has made.

use std::{collections::HashSet, path::Path};

use crate::{
    text::pairing::{Test, pair_up},
    workspace::File,
};

/// Past this many pairs, only files of one name are compared by their lines.
const MAX_COMPARED: usize = 2_500;

/// Pairs of an index into `gone` and one into `new`.
pub(super) fn pairs(gone: &[(&Path, &File)], new: &[(&Path, &File)]) -> Vec<(usize, usize)> {
    let are_few = gone.len() * new.len() <= MAX_COMPARED;
    let has_content = |file: &File| file.text().is_none_or(|text| text.len_bytes() > 0);
    let has_name = |from: usize, to: usize| gone[from].0.file_name() == new[to].0.file_name();
    let is_same = |from: usize, to: usize| gone[from].1.content == new[to].1.content;
    let tests: [Test; 4] = [
        &|from, to| has_name(from, to) && is_same(from, to),
        &|from, to| has_name(from, to) && is_alike(gone[from].1, new[to].1),
        &|from, to| has_content(gone[from].1) && is_same(from, to),
        &|from, to| are_few && is_alike(gone[from].1, new[to].1),
    ];
    pair_up(gone.len(), new.len(), &tests)
}

/// As for git, if they share more than half of their lines.
fn is_alike(old: &File, new: &File) -> bool {
    let Some((old, new)) = old.text().map(String::from).zip(new.text().map(String::from)) else {
        return false;
    };
    let [old, new] = [&old, &new]
        .map(|text| text.lines().filter(|line| !line.trim().is_empty()).collect::<HashSet<_>>());
    2 * old.intersection(&new).count() > old.len().max(new.len())
}
