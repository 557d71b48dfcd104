//! Telling a file that a command has moved from one that it has deleted and another that it has made.

use std::{collections::HashSet, path::Path};

use crate::workspace::File;

/// Past this many pairs, only files of one name are compared by their lines.
const MAX_COMPARED: usize = 2_500;

/// Pairs of an index into `gone` and one into `new`.
pub(super) fn pairs(gone: &[(&Path, &File)], new: &[(&Path, &File)]) -> Vec<(usize, usize)> {
    type Test<'a> = &'a dyn Fn(&File, &File, bool) -> bool;
    let are_few = gone.len() * new.len() <= MAX_COMPARED;
    let has_content = |file: &File| file.text().is_none_or(|text| text.len_bytes() > 0);
    let tests: [Test; 4] = [
        &|old, new, has_name| has_name && old.content == new.content,
        &|old, new, has_name| has_name && is_alike(old, new),
        &|old, new, _| has_content(old) && old.content == new.content,
        &|old, new, _| are_few && is_alike(old, new),
    ];
    let (mut sources, mut targets) = (Vec::from_iter(0..gone.len()), Vec::from_iter(0..new.len()));
    let mut pairs = Vec::new();
    for test in tests {
        sources.retain(|from| {
            let (name, old) = gone[*from];
            let fits =
                |to: &usize| test(old, new[*to].1, name.file_name() == new[*to].0.file_name());
            let found = targets.iter().position(fits).map(|at| (*from, targets.remove(at)));
            pairs.extend(found);
            found.is_none()
        });
    }
    pairs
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
