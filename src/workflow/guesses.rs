//! Guessing where a fault is. A small model copies the code that it is shown, fault and all, but
//! often corrects a line once it is told that this line is wrong.

use crate::{syntax, workspace::Selection};

/// The line that each of `count` guesses suspects, or none if some line would get no turn.
pub(super) fn plan(selection: &Selection, count: usize) -> Vec<usize> {
    let all = syntax::logic_lines(&selection.path, &String::from(&selection.text));
    let lines = all.range(selection.lines()).copied();
    if lines.clone().count() > count {
        return Vec::new();
    }
    lines.cycle().take(count).collect()
}
