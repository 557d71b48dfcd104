//! Guessing where a fault is. A small model copies the code that it is shown, fault and all, but
//! often writes a line correctly if that line is hidden.

use crate::{syntax, workspace::Selection};

/// With more hidden at once, the model would have to invent code that the check may not cover.
const MAX_HIDDEN_LINES: usize = 3;

/// The lines that one attempt is not shown.
pub(super) struct Guess {
    /// They count from the selection's first line.
    pub(super) hidden: Vec<usize>,
    pub(super) title: String,
    /// An earlier guess hid the same lines.
    pub(super) is_repeat: bool,
}

/// `count` guesses that together hide each line at least once, or none if that cannot be done.
pub(super) fn plan(selection: &Selection, count: usize) -> Vec<Guess> {
    let selected = selection.lines();
    let all = syntax::logic_lines(&selection.path, &String::from(&selection.text));
    let lines: Vec<_> = all.range(selected.clone()).collect();
    if lines.is_empty() || lines.len() > count * MAX_HIDDEN_LINES {
        return Vec::new();
    }
    let groups = count.min(lines.len());
    let guess = |index| {
        // A hidden line's neighbours say the most about it, so they go in other groups.
        let own = || lines.iter().skip(index % groups).step_by(groups);
        let numbers: Vec<_> = own().map(|line| (*line + 1).to_string()).collect();
        let noun = if numbers.len() == 1 { "line" } else { "lines" };
        Guess {
            hidden: own().map(|line| *line - selected.start).collect(),
            title: format!("Write {noun} {} anew", numbers.join(", ")),
            is_repeat: index >= groups,
        }
    };
    (0..count).map(guess).collect()
}
