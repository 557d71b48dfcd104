//! Line diffs. CRLF and LF always compare equal, because editors convert between them freely.

use std::time::{Duration, Instant};

use ropey::Rope;
use similar::{Algorithm, DiffTag};

use super::lines::{self, LineRange};

/// Lines `old` of one text became lines `new` of another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LineEdit {
    pub(crate) old: LineRange,
    pub(crate) new: LineRange,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FinalNewline {
    Counts,
    /// For the user's changes: editors add one on their own.
    Ignored,
}

/// Past this the diff gets coarser, but stays correct.
const DEADLINE: Duration = Duration::from_millis(100);

/// The edits from `old` to `new`, in order, with at least one equal line between any two.
pub(crate) fn diff(old: &str, new: &str, final_newline: FinalNewline) -> Vec<LineEdit> {
    let keys = |text| -> Vec<_> {
        lines::split(text)
            .map(|line: &str| {
                (
                    lines::content(line),
                    final_newline == FinalNewline::Ignored || line.ends_with('\n'),
                )
            })
            .collect()
    };
    let deadline = Some(Instant::now() + DEADLINE);
    let operations =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &keys(old), &keys(new), deadline);

    let mut edits: Vec<LineEdit> = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    for operation in operations {
        let (tag, old, new) = operation.as_tag_tuple();
        let edit = LineEdit { old: old_at..old_at + old.len(), new: new_at..new_at + new.len() };
        (old_at, new_at) = (edit.old.end, edit.new.end);
        match edits.last_mut() {
            _ if tag == DiffTag::Equal => {}
            Some(last) if last.old.end == edit.old.start => {
                (last.old.end, last.new.end) = (old_at, new_at);
            }
            _ => edits.push(edit),
        }
    }
    edits
}

pub(crate) fn diff_ropes(old: &Rope, new: &Rope, final_newline: FinalNewline) -> Vec<LineEdit> {
    if old.is_instance(new) {
        return Vec::new();
    }
    let everything = LineEdit { old: 0..lines::count(old), new: 0..lines::count(new) };
    refine(old, new, &everything, final_newline)
}

/// Narrows `window`, outside which the texts are known to be equal, to the lines that changed.
pub(crate) fn refine(
    old: &Rope,
    new: &Rope,
    window: &LineEdit,
    final_newline: FinalNewline,
) -> Vec<LineEdit> {
    let moved = |range: LineRange, by: usize| range.start + by..range.end + by;
    diff(&lines::slice(old, &window.old), &lines::slice(new, &window.new), final_newline)
        .into_iter()
        .map(|edit| LineEdit {
            old: moved(edit.old, window.old.start),
            new: moved(edit.new, window.new.start),
        })
        .collect()
}

/// Where `range` is after `edits`, grown to cover the edits that overlap it.
pub(crate) fn map_range(range: &LineRange, edits: &[LineEdit]) -> LineRange {
    let (mut start, mut end) = (range.start, range.end);
    for edit in edits {
        if edit.old.end <= range.start {
            start = edit.new.end + (range.start - edit.old.end);
        } else if edit.old.start < range.start {
            start = edit.new.start;
        }
        if edit.old.start < range.end {
            end = edit.new.end + range.end.saturating_sub(edit.old.end);
        }
    }
    start..end.max(start)
}

/// Whether two changes contend for the same place. Changes that only adjoin do not.
pub(crate) fn overlap(a: &LineRange, b: &LineRange) -> bool {
    (a.start < b.end && b.start < a.end) || a == b
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::strategies::file;

    #[test]
    fn ranges_move_with_edits_and_grow_over_them() {
        let edits = [LineEdit { old: 0..0, new: 0..2 }, LineEdit { old: 4..6, new: 6..7 }];
        assert_eq!(map_range(&(0..4), &edits), 2..6);
        assert_eq!(map_range(&(3..5), &edits), 5..7);
        assert_eq!(map_range(&(5..8), &edits), 6..9);
    }

    proptest! {
        #[test]
        fn applying_a_diff_gives_the_new_text(old in file(), new in file()) {
            let new_lines: Vec<_> = lines::split(&new).collect();
            let mut rebuilt: Vec<_> = lines::split(&old).collect();
            let edits = diff(&old, &new, FinalNewline::Counts);
            prop_assert!(edits.windows(2).all(|pair| pair[0].old.end < pair[1].old.start));
            for edit in edits.into_iter().rev() {
                rebuilt.splice(edit.old, new_lines[edit.new].iter().copied());
            }
            let rebuilt = rebuilt.concat();
            prop_assert_eq!(lines::to_lf(&rebuilt), lines::to_lf(&new));
        }
    }
}
