//! One change to the user's text, in whole lines.

use ropey::Rope;

use super::{
    align, blocks,
    diff::LineEdit,
    lines::{self, LineRange},
    position::CharRange,
};

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub(crate) before: Rope,
    pub(crate) after: Rope,
    pub(super) origin: Origin,
    /// `None` if only the two texts are known.
    reported: Option<Vec<LineEdit>>,
}

/// What made a change, as far as that can be told. It decides whether an accept was taken back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// Only the characters that differ, within one line: a key, or an editor's undo.
    Key,
    /// Part of a line was replaced with partly the same text, which no editor's undo reports.
    Overtyping,
    /// Any other change in the editor.
    Editor,
    /// The editor went back to the text of the file on disk, by its undo or by a revert.
    Revert,
    /// The text was read from the disk.
    Disk,
}

impl Origin {
    /// Whether the user may have used the editor's undo or redo on whole lines.
    pub(super) fn is_leap(self) -> bool {
        matches!(self, Self::Editor | Self::Revert)
    }

    /// Whether text that was never saved is gone.
    pub(super) fn discards(self) -> bool {
        matches!(self, Self::Revert | Self::Disk)
    }
}

impl Step {
    /// The editor's range is trusted: no line outside it counts as changed or moved.
    pub(crate) fn ranged(before: &Rope, chars: CharRange, text: &str) -> Self {
        let mut after = before.clone();
        after.remove(chars.clone());
        after.insert(chars.start, text);
        let (edits, origin) = narrow(before, &after, chars, text);
        Self { before: before.clone(), after, origin, reported: Some(edits) }
    }

    pub(crate) fn whole(before: &Rope, after: &Rope, origin: Origin) -> Self {
        Self { before: before.clone(), after: after.clone(), origin, reported: None }
    }

    pub(crate) fn is_in_one_line(&self) -> bool {
        matches!(self.origin, Origin::Key | Origin::Overtyping)
    }

    /// Whether following it takes no diff.
    pub(crate) fn is_reported(&self) -> bool {
        self.reported.is_some()
    }

    /// The reported change, if there is just one.
    pub(super) fn only_edit(&self) -> Option<&LineEdit> {
        self.reported.as_ref().filter(|edits| edits.len() == 1)?.first()
    }

    pub(super) fn edits(&self) -> Vec<LineEdit> {
        self.reported.clone().unwrap_or_else(|| align::align_texts(&self.before, &self.after))
    }
}

fn narrow(before: &Rope, after: &Rope, chars: CharRange, text: &str) -> (Vec<LineEdit>, Origin) {
    let end_after = chars.start + text.chars().count();
    let (first, last) = (before.char_to_line(chars.start), before.char_to_line(chars.end));
    let starts_line = |text: &Rope, at: usize| at == 0 || text.char(at - 1) == '\n';
    let ends_line = |text: &Rope| match text.get_char(chars.start) {
        Some('\r') => text.get_char(chars.start + 1) == Some('\n'),
        next => next.is_none_or(|next| next == '\n'),
    };
    let mut window = LineEdit {
        old: first..lines::count(before).min(last + 1),
        new: first..lines::count(after).min(after.char_to_line(end_after) + 1),
    };
    let has_lines = |window: &LineEdit| !window.old.is_empty() && !window.new.is_empty();
    if has_lines(&window) && first == last && !text.contains('\n') {
        let old = before.slice(chars);
        let repeats = |old: Option<char>, new: Option<char>| old.is_some() && old == new;
        let is_wider = repeats(old.chars().next(), text.chars().next())
            || repeats(old.chars_at(old.len_chars()).prev(), text.chars().next_back());
        return (vec![window], if is_wider { Origin::Overtyping } else { Origin::Key });
    }

    // A range that only reaches the edge of a line leaves that line alone. From one blank line to
    // another it could be either, and then the blank line goes with the block above it.
    let keeps_last = starts_line(before, chars.end) && starts_line(after, end_after);
    let is_one_line = keeps_last && window.old.len().abs_diff(window.new.len()) == 1;
    let is_first_kept = || lines::content_at(before, first) == lines::content_at(after, first);
    if has_lines(&window)
        && !is_one_line
        && ends_line(before)
        && ends_line(after)
        && is_first_kept()
    {
        (window.old.start, window.new.start) = (first + 1, first + 1);
    }
    let ends = (last, after.char_to_line(end_after));
    if keeps_last && ends.0 >= window.old.start && ends.1 >= window.new.start {
        (window.old.end, window.new.end) = ends;
    }
    if !has_lines(&window) {
        return (vec![sparing_attributes(window, before, after)], Origin::Editor);
    } else if (window.old.len(), window.new.len()) == (1, 1) {
        return (vec![window], Origin::Editor);
    }
    let edits = align::align_within(before, after, &window);
    // If the range has unchanged lines inside, or begins inside a line though whole lines came or
    // went, the editor got it from a diff of its own, and knows the place no better than we do.
    let is_guess = match &edits[..] {
        [edit] => {
            !starts_line(before, chars.start)
                && !has_lines(edit)
                && edit.old.len() + edit.new.len() > 1
        }
        edits => !edits.is_empty(),
    };
    (if is_guess { align::align_texts(before, after) } else { edits }, Origin::Editor)
}

/// A function can be pasted or removed from below one `#[test]` to below the next. The block after
/// it still has the attributes that it had.
fn sparing_attributes(edit: LineEdit, before: &Rope, after: &Rope) -> LineEdit {
    const REACH: usize = 8;
    let (text, run) = if edit.old.is_empty() { (after, &edit.new) } else { (before, &edit.old) };
    let above = run.len().saturating_sub(1).min(run.start).min(REACH);
    let around = lines::slice(text, &(run.end - above..run.end + REACH));
    let around = lines::contents(&around);
    let count = around.get(above).map_or(0, |_| blocks::attributes(&around, above).len());
    let is_equal = |by: &usize| lines::content_at(text, run.start - by) == around[above - by];
    let by = (1..=count).take_while(is_equal).count();
    let moved = |lines: &LineRange| lines.start - by..lines.end - by;
    LineEdit { old: moved(&edit.old), new: moved(&edit.new) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::strategies::file;

    #[test]
    fn a_range_says_which_of_two_equal_lines_changed() {
        let text = Rope::from("x\nx\nx\n");
        let edits = |chars, new| Step::ranged(&text, chars, new).edits();
        assert_eq!(edits(2..4, ""), [LineEdit { old: 1..2, new: 1..1 }]);
        assert_eq!(edits(1..3, ""), [LineEdit { old: 1..2, new: 1..1 }]);
        assert_eq!(edits(2..2, "x\n"), [LineEdit { old: 1..1, new: 1..2 }]);
        assert_eq!(edits(3..3, "\nx"), [LineEdit { old: 2..2, new: 2..3 }]);
    }

    #[test]
    fn a_function_keeps_its_attribute_when_another_is_pasted_below_that() {
        let text = Rope::from("@test\ndef b():\n    pass\n");
        let edits = Step::ranged(&text, 6..6, "def a():\n    pass\n@test\n").edits();
        assert_eq!(edits, [LineEdit { old: 0..0, new: 0..3 }]);
    }

    proptest! {
        #[test]
        fn the_lines_outside_the_edits_are_equal(old in file(), new in file(), ends: [u8; 2]) {
            let text = Rope::from(&*old);
            let [start, end] = ends.map(|at| usize::from(at) % (text.len_chars() + 1));
            let step = Step::ranged(&text, start.min(end)..start.max(end), &new);
            let after = String::from(&step.after);
            let (mut rebuilt, wanted) = (lines::contents(&old), lines::contents(&after));
            for edit in step.edits().into_iter().rev() {
                rebuilt.splice(edit.old, wanted[edit.new].iter().copied());
            }
            prop_assert_eq!(rebuilt, wanted);
        }
    }
}
