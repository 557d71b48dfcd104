//! Moving a patch onto a changed base: the user typed, the disk changed, or an accept arrived.

use ropey::Rope;

use super::{Hunk, Patch, hunks_between};
use crate::text::{
    diff::{self, FinalNewline, LineEdit},
    lines::{self, LineRange},
};

impl Patch {
    /// [`Self::follow`] for when it is not known how the base became `after`.
    pub(crate) fn rebase(&mut self, after: &Rope) -> Self {
        if self.base.is_instance(after) {
            return Self::new(after.clone());
        }
        let edits = self
            .recognise(after, |hunk| !hunk.conflict)
            .unwrap_or_else(|| diff::diff_ropes(&self.base, after, FinalNewline::Ignored));
        self.follow(after, &edits)
    }

    /// If `after` is the base with some of the `candidates` applied, the edits that say so. A diff
    /// could align repeated lines differently, and so make an applied hunk look like a conflict.
    pub(crate) fn recognise(
        &self,
        after: &Rope,
        candidate: impl Fn(&Hunk) -> bool,
    ) -> Option<Vec<LineEdit>> {
        let candidates: Vec<&Hunk> = self.hunks.iter().filter(|hunk| candidate(hunk)).collect();
        if candidates.is_empty() {
            return None;
        }
        let (before, after) = (String::from(&self.base), String::from(after));
        let (before, after): (Vec<_>, Vec<_>) =
            (lines::split(&before).collect(), lines::split(&after).collect());
        let stands_at = |at: usize, expected: &[&str]| {
            after.get(at..at + expected.len()).is_some_and(|found| {
                found.iter().zip(expected).all(|(a, b)| lines::content(a) == lines::content(b))
            })
        };

        // Each reading is how far it has got in `after`, and the edits that took it there.
        let mut readings = vec![(0, Vec::new())];
        let mut before_at = 0;
        for hunk in candidates {
            let gap = before.get(before_at..hunk.lines.start)?;
            let current = before.get(hunk.lines.clone())?;
            let replacement: Vec<_> = lines::split(&hunk.replacement).collect();
            let mut next: Vec<(usize, Vec<LineEdit>)> = Vec::new();
            for (at, edits) in readings.into_iter().filter(|(at, _)| stands_at(*at, gap)) {
                let at = at + gap.len();
                let new = at..at + replacement.len();
                if stands_at(at, &replacement) && hunk.is_applied_in(&after[new.clone()].concat()) {
                    let edit = LineEdit { old: hunk.lines.clone(), new: new.clone() };
                    next.push((new.end, edits.iter().cloned().chain([edit]).collect()));
                }
                if stands_at(at, current) {
                    next.push((at + current.len(), edits));
                }
            }
            next.sort_by_key(|(at, _)| *at);
            next.dedup_by_key(|(at, _)| *at);
            readings = next;
            before_at = hunk.lines.end;
        }
        let rest = before.get(before_at..)?;
        let complete = |at: usize| at + rest.len() == after.len() && stands_at(at, rest);
        readings.into_iter().find(|(at, _)| complete(*at)).map(|(_, edits)| edits)
    }

    /// Moves the hunks over `edits`, which turned the base into `after`. A hunk that they overlap
    /// becomes a conflict, until its text is back as it was. Returns the hunks whose replacement
    /// is now in the text; they leave the patch.
    pub(crate) fn follow(&mut self, after: &Rope, edits: &[LineEdit]) -> Self {
        let before = std::mem::replace(&mut self.base, after.clone());
        self.text.take();
        // Neovim reports an empty file as one blank line, which nobody typed.
        let opened_empty = before.len_bytes() == 0 && lines::is_blank(after);
        let edits = self.split_at_returns(edits, &before);
        let mut hunks = std::mem::take(&mut self.hunks).into_iter().peekable();
        let mut edits = edits.iter().peekable();
        let mut landed = Self::new(after.clone());
        // The end of the last edit, which anchors the lines below it.
        let mut anchor = (0, 0);
        let moved = |line: usize, (old, new): (usize, usize)| new + (line - old);

        while let Some(hunk) = hunks.next() {
            let touches = |edit: &LineEdit| {
                hunk.is_healed_by(edit, &before, after) || hunk.is_begun_by(edit, after)
            };
            while let Some(edit) = edits.next_if(|edit| {
                edit.old.end <= hunk.lines.start && edit.old != hunk.lines && !touches(edit)
            }) {
                anchor = (edit.old.end, edit.new.end);
            }

            let (mut span, start_anchor) = (hunk.lines.clone(), anchor);
            let mut overlapped = Vec::new();
            let mut touched = false;
            loop {
                // Two insertions would lose their order if the lines between them just went.
                let next_insertion =
                    hunks.peek().map(|next| next.lines.clone()).filter(LineRange::is_empty);
                let joins = |edit: &LineEdit| {
                    span.is_empty()
                        && edit.new.is_empty()
                        && next_insertion
                            .as_ref()
                            .is_some_and(|next| edit.old == (span.end..next.start))
                };
                if let Some(edit) = edits
                    .next_if(|edit| diff::overlap(&edit.old, &span) || touches(edit) || joins(edit))
                {
                    overlapped.extend(hunks.next_if(|_| joins(edit)));
                    span = union(&span, &edit.old);
                    anchor = (edit.old.end, edit.new.end);
                    touched = true;
                } else if let Some(next) = hunks.next_if(|next| diff::overlap(&next.lines, &span)) {
                    span = union(&span, &next.lines);
                    overlapped.push(next);
                } else {
                    break;
                }
            }
            let place = moved(span.start, start_anchor)..moved(span.end, anchor);
            if !touched && overlapped.is_empty() {
                self.keep(Hunk { lines: place, ..hunk });
                continue;
            }

            let widened = span != hunk.lines || !overlapped.is_empty();
            let mut hunk = Hunk { lines: place, ..widen(hunk, &overlapped, &span, &before) };
            let current = lines::slice(after, &hunk.lines);
            // Nor can it empty a buffer any further than that.
            if hunk.replacement.is_empty() && hunk.lines == (0..1) && lines::is_blank(after) {
                hunk.replacement.clone_from(&current);
            }
            if hunk.is_applied_in(&current) {
                landed.keep(hunk);
                continue;
            }
            if opened_empty {
                hunk.original.clone_from(&current);
            }
            let was_conflict = hunk.conflict;
            hunk.conflict = !lines::same(&current, &hunk.original);
            if hunk.conflict || !(was_conflict || widened) {
                self.keep(hunk);
                continue;
            }
            // The conflict is over, so shed the unchanged lines that it had drawn in.
            let mut parts = hunks_between(&hunk.original, &hunk.replacement, hunk.lines.start);
            if let Some(first) = parts.first_mut() {
                first.id = hunk.id;
            }
            for part in parts {
                self.keep(Hunk { overruled: hunk.overruled.clone(), ..part });
            }
        }
        if !landed.hunks.is_empty() {
            self.before_conflict = None;
        }
        landed
    }

    /// A diff joins lines that come back at a hunk's edge with other changes next to them. Apart
    /// from those, they can end its conflict, or show that its insertion has been made.
    fn split_at_returns(&self, edits: &[LineEdit], before: &Rope) -> Vec<LineEdit> {
        let mut parts = Vec::with_capacity(edits.len());
        for edit in edits {
            let mut rest = edit.clone();
            let first = self.hunks.partition_point(|hunk| hunk.lines.end < edit.old.start);
            let near =
                self.hunks[first..].iter().take_while(|hunk| hunk.lines.start <= edit.old.end);
            let is_a_hunk = near.clone().any(|hunk| {
                hunk.lines == edit.old && hunk.is_applied_in(&lines::slice(&self.base, &edit.new))
            });
            for hunk in near.filter(|_| !is_a_hunk) {
                let cut = hunk
                    .awaited()
                    .find_map(|text| hunk.find_return(text, &mut rest, before, &self.base));
                parts.extend(cut.into_iter().flatten());
            }
            parts.push(rest);
        }
        parts.retain(|part| !part.old.is_empty() || !part.new.is_empty());
        parts
    }

    /// Marks the start of one action of the user's, which may arrive as several edits.
    pub(crate) fn checkpoint(&mut self) {
        if self.hunks.iter().all(|hunk| !hunk.conflict) {
            self.before_conflict = Some((self.base.clone(), self.hunks.clone()));
        }
    }

    /// Ends the conflicts if the text is back at the checkpoint. An editor's undo can take another
    /// route than the typing did, and leave a conflict on the wrong lines.
    pub(crate) fn recover(&mut self) {
        if self.hunks.iter().any(|hunk| hunk.conflict)
            && let Some((_, hunks)) = self.before_conflict.take_if(|(base, _)| *base == self.base)
        {
            self.hunks = hunks;
            self.text.take();
        }
    }

    /// Appends a hunk. Two that now insert at one place, their lines between deleted, become one.
    fn keep(&mut self, hunk: Hunk) {
        match self.hunks.last_mut() {
            Some(last) if last.lines == hunk.lines => {
                append(&mut last.original, &hunk.original);
                append(&mut last.replacement, &hunk.replacement);
                last.conflict |= hunk.conflict;
            }
            _ => self.hunks.push(hunk),
        }
    }
}

impl Hunk {
    fn is_applied_in(&self, text: &str) -> bool {
        let only_final_newline = lines::same(&self.original, &self.replacement);
        lines::same(text, &self.replacement)
            && (!only_final_newline || text.ends_with('\n') == self.replacement.ends_with('\n'))
    }

    /// The texts that would settle it. The longer comes first, as it may hold the other.
    fn awaited(&self) -> impl Iterator<Item = &str> {
        let mut texts = [self.original.as_str(), self.replacement.as_str()];
        texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
        texts.into_iter().filter(|_| self.conflict || self.lines.is_empty())
    }

    /// If `edit` brings `awaited` to this hunk's place, cuts off its parts up to and with that.
    fn find_return(
        &self,
        awaited: &str,
        edit: &mut LineEdit,
        before: &Rope,
        after: &Rope,
    ) -> Option<[LineEdit; 2]> {
        // The hunk's lines outside the edit stay, and must be the ends of what it awaits.
        let [start, end] =
            [self.lines.start, self.lines.end].map(|line| line.clamp(edit.old.start, edit.old.end));
        let [above, below] = [self.lines.start.min(start)..start, end..self.lines.end.max(end)]
            .map(|kept| lines::slice(before, &kept));
        let (awaited, above, below) = (contents(awaited), contents(&above), contents(&below));
        let missing = awaited
            .strip_prefix(&above[..])?
            .strip_suffix(&below[..])
            .filter(|missing| !missing.is_empty())?;
        let inserted = lines::slice(after, &edit.new);
        let inserted = contents(&inserted);
        let is_there = |at: &usize| {
            inserted[*at..].starts_with(missing)
                && (above.is_empty() || *at == 0)
                && (below.is_empty() || at + missing.len() == inserted.len())
        };
        let mut places = (0..inserted.len()).filter(is_there);
        let at = edit.new.start + places.next().filter(|_| places.next().is_none())?;
        let new = at..at + missing.len();
        let cut = [
            LineEdit { old: edit.old.start..start, new: edit.new.start..at },
            LineEdit { old: start..end, new: new.clone() },
        ];
        (edit.old.start, edit.new.start) = (end, new.end);
        Some(cut)
    }

    /// Whether `edit` puts the first or last line of this insertion right beside it, where the
    /// insertion would repeat it. Typing within a line may pass through any text, and does not count.
    fn is_begun_by(&self, edit: &LineEdit, after: &Rope) -> bool {
        if !self.lines.is_empty()
            || edit.new.is_empty()
            || (edit.old.len(), edit.new.len()) == (1, 1)
        {
            return false;
        }
        let repeats = |own: Option<&str>, line: usize| {
            own.is_some_and(|own| {
                own.contains(char::is_alphanumeric) && lines::same(own, &lines::line(after, line))
            })
        };
        let mut own = lines::split(&self.replacement);
        (edit.old.end == self.lines.start && repeats(own.clone().next(), edit.new.end - 1))
            || (edit.old.start == self.lines.start && repeats(own.next_back(), edit.new.start))
    }

    /// Whether `edit` puts back lines that were deleted from the edge of this conflict.
    fn is_healed_by(&self, edit: &LineEdit, before: &Rope, after: &Rope) -> bool {
        let at_start = edit.old.start == self.lines.start;
        if !self.conflict || !edit.old.is_empty() || !(at_start || edit.old.start == self.lines.end)
        {
            return false;
        }
        let (kept, inserted) = (lines::slice(before, &self.lines), lines::slice(after, &edit.new));
        let (mut text, rest) = if at_start { (inserted, kept) } else { (kept, inserted) };
        append(&mut text, &rest);
        lines::same(&text, &self.original)
    }
}

/// One hunk over `span` of `base` that does the work of `first` and `others`.
fn widen(first: Hunk, others: &[Hunk], span: &LineRange, base: &Rope) -> Hunk {
    let (mut original, mut replacement) = (String::new(), String::new());
    let mut add = |old: &str, new: &str| {
        append(&mut original, old);
        append(&mut replacement, new);
    };
    let mut at = span.start;
    for hunk in std::iter::once(&first).chain(others) {
        let gap = lines::slice(base, &(at..hunk.lines.start));
        add(&gap, &gap);
        add(&hunk.original, &hunk.replacement);
        at = hunk.lines.end;
    }
    let rest = lines::slice(base, &(at..span.end));
    add(&rest, &rest);
    Hunk { original, replacement, ..first }
}

fn contents(text: &str) -> Vec<&str> {
    lines::split(text).map(lines::content).collect()
}

fn append(text: &mut String, more: &str) {
    if !more.is_empty() && !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.push_str(more);
}

fn union(a: &LineRange, b: &LineRange) -> LineRange {
    a.start.min(b.start)..a.end.max(b.end)
}
