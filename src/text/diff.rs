//! Line diffs. CRLF and LF always compare equal, because editors convert between them freely.

use std::time::{Duration, Instant};

use ropey::Rope;
use similar::{Algorithm, DiffTag};

use super::{
    blocks, compare,
    lines::{self, LineRange},
};

/// Lines `old` of one text became lines `new` of another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LineEdit {
    pub(crate) old: LineRange,
    pub(crate) new: LineRange,
}

impl LineEdit {
    /// For texts that begin at these lines of longer ones.
    pub(super) fn moved(self, old_start: usize, new_start: usize) -> Self {
        let moved = |lines: LineRange, by| lines.start + by..lines.end + by;
        Self { old: moved(self.old, old_start), new: moved(self.new, new_start) }
    }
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
    let (first_line, old, new) = changed_part(old, new);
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
    // The shortest diff would give one function's first line to the body of another.
    let algorithm = Algorithm::Patience;
    let operations =
        similar::capture_diff_slices_deadline(algorithm, &keys(old), &keys(new), deadline);

    let mut edits: Vec<LineEdit> = Vec::new();
    let (mut old_at, mut new_at) = (first_line, first_line);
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

/// Both texts without most of the lines that they share at either end, after the number of the
/// first line that is left. This makes a small change to a large file cheap.
fn changed_part<'a, 'b>(old: &'a str, new: &'b str) -> (usize, &'a str, &'b str) {
    /// Room for the diff to slide a change to its best place.
    const MARGIN: usize = 2048;
    let (start, end) = compare::shared_bytes(old.as_bytes(), new.as_bytes());
    let is_break = |byte: &u8| *byte == b'\n';
    let head = &old.as_bytes()[..start.saturating_sub(MARGIN)];
    let tail = &old.as_bytes()[old.len() - end.saturating_sub(MARGIN)..];
    let start = head.iter().rposition(is_break).map_or(0, |at| at + 1);
    let cut = tail.iter().position(is_break).map_or(0, |at| tail.len() - at - 1);
    (lines::line_at(old, start), &old[start..old.len() - cut], &new[start..new.len() - cut])
}

pub(crate) fn diff_ropes(old: &Rope, new: &Rope, final_newline: FinalNewline) -> Vec<LineEdit> {
    let changed = changed_lines(old, new);
    changed.map_or_else(Vec::new, |changed| diff_within(old, new, &changed, final_newline))
}

/// [`diff_ropes`] for texts whose [`changed_lines`] are known.
pub(super) fn diff_within(
    old: &Rope,
    new: &Rope,
    changed: &LineEdit,
    final_newline: FinalNewline,
) -> Vec<LineEdit> {
    /// Room for the diff to slide a change to its best place.
    const MARGIN: usize = 20;
    // Most edits change one line, which cannot slide.
    let line = |text| lines::content_at(text, changed.old.start);
    if changed.old.len() == 1 && changed.new.len() == 1 && line(old) != line(new) {
        return vec![changed.clone()];
    }
    let first = changed.old.start.saturating_sub(MARGIN);
    let [old, new] = [(old, &changed.old), (new, &changed.new)]
        .map(|(text, lines)| lines::slice(text, &(first..lines.end + MARGIN)));
    diff(&old, &new, final_newline).into_iter().map(|edit| edit.moved(first, first)).collect()
}

/// The lines from the first byte that differs to the last. Both ranges start at the same line.
pub(super) fn changed_lines(old: &Rope, new: &Rope) -> Option<LineEdit> {
    let (start, end) = compare::shared_ends(old, new);
    if start == old.len_bytes() && start == new.len_bytes() {
        return None;
    }
    let first = old.byte_to_line(start);
    let below = lines::count(old).saturating_sub(old.byte_to_line(old.len_bytes() - end) + 1);
    Some(LineEdit { old: first..lines::count(old) - below, new: first..lines::count(new) - below })
}

/// Where an insertion or a removal could stand at several places, moves it to the most natural.
/// A new function then begins at its first line, and not at the `}` of the function above.
pub(super) fn slide(edits: &mut [LineEdit], old: &Rope, new: &Rope) {
    const REACH: usize = 50;
    for index in 0..edits.len() {
        let edit = &edits[index];
        let (text, run) = match (edit.old.is_empty(), edit.new.is_empty()) {
            (true, false) => (new, &edit.new),
            (false, true) => (old, &edit.old),
            _ => continue,
        };
        // One equal line must stay between two edits.
        let ceiling = index.checked_sub(1).map_or(0, |above| edits[above].old.end + 1);
        let floor = edits.get(index + 1).map_or(lines::count(old), |below| below.old.start - 1);
        let line = |at: usize| (at < lines::count(text)).then(|| lines::content_at(text, at));
        let up = (1..=(edit.old.start - ceiling).min(REACH))
            .take_while(|by| line(run.start - by) == line(run.end - by))
            .count();
        let down = (0..(floor - edit.old.end).min(REACH))
            .take_while(|by| line(run.start + by) == line(run.end + by))
            .count();
        let cost = |at: usize| {
            let (upper, lower) = (at.checked_sub(1).and_then(line), line(at));
            blocks::cut_cost(upper.as_deref(), lower.as_deref())
        };
        let costs = |by: &usize| {
            let [top, bottom] = [run.start, run.end].map(|edge| cost(edge + by - up));
            (top.max(bottom), top.min(bottom))
        };
        let best = (0..=up + down).rev().min_by_key(costs).unwrap_or(up);
        let moved = |lines: &LineRange| lines.start + best - up..lines.end + best - up;
        edits[index] = LineEdit { old: moved(&edit.old), new: moved(&edit.new) };
    }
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
        fn equal_lines_around_a_change_only_move_it(old in file(), new in file()) {
            let margin: String = (0..1_000).map(|number| format!("margin é {number}\n")).collect();
            let wrapped = |text: &str, margin: &str| format!("{margin}<\n{text}\n>\n{margin}");
            let far = diff(&wrapped(&old, &margin), &wrapped(&new, &margin), FinalNewline::Counts);
            let near = diff(&wrapped(&old, ""), &wrapped(&new, ""), FinalNewline::Counts);
            let moved = |lines: LineRange| lines.start + 1_000..lines.end + 1_000;
            let near = near.into_iter().map(|edit| LineEdit { old: moved(edit.old), new: moved(edit.new) });
            prop_assert_eq!(far, near.collect::<Vec<_>>());
        }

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
