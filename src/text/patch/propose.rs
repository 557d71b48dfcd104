//! Adding the agent's edits to a patch.

use ropey::Rope;

use super::{Hunk, Patch, hunks_between};
use crate::text::{
    diff::{self, FinalNewline, LineEdit},
    lines::{self, LineRange},
};

/// The edit was written for an older text, and overlaps other proposed changes made since.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Stale;

impl Patch {
    /// Proposes the change from `seen`, an earlier [`Self::text`], to `wanted`. What the user has
    /// changed since stays; returns how many conflicts that made.
    pub(crate) fn merge(&mut self, seen: &Rope, wanted: &Rope) -> Result<usize, Stale> {
        let text = self.text();
        if seen.is_instance(&text) || *seen == text {
            self.propose(wanted);
            return Ok(0);
        }
        let mut change = Self::between(seen.clone(), wanted);
        change.rebase(&text);
        let applied = self.applied();
        let to_base: Vec<_> = applied
            .iter()
            .map(|(hunk, place)| LineEdit { old: place.clone(), new: hunk.lines.clone() })
            .collect();
        let mut conflicts = change.take(|hunk| hunk.conflict).hunks;
        for conflict in &mut conflicts {
            if to_base.iter().any(|edit| diff::overlap(&edit.old, &conflict.lines)) {
                return Err(Stale);
            }
            conflict.lines = diff::map_range(&conflict.lines, &to_base);
        }
        self.propose(&change.text());
        let count = conflicts.len();
        for conflict in conflicts {
            self.take(|old| old.conflict && diff::overlap(&old.lines, &conflict.lines));
            self.insert(conflict);
        }
        Ok(count)
    }

    /// Changes the hunks so that [`Self::text`] is `wanted`, but for the kind of line ending.
    /// Hunks that this leaves alone keep their ids, and conflicts that it overlaps are dropped.
    pub(crate) fn propose(&mut self, wanted: &Rope) {
        let text = self.text();
        let edits = diff::diff_ropes(&text, wanted, FinalNewline::Counts);
        let applied = self.applied();
        let mut hunks = Vec::new();
        let (mut edits, mut old_hunks) = (edits.iter().peekable(), applied.iter().peekable());
        // Equal places in the text and in the base, and in the text and in `wanted`.
        let (mut base_anchor, mut wanted_anchor) = ((0, 0), (0, 0));
        let moved = |line: usize, (from, to): (usize, usize)| to + (line - from);

        while let Some(first) = edits.peek().copied() {
            while let Some((hunk, place)) =
                old_hunks.next_if(|(_, place)| place.end < first.old.start)
            {
                base_anchor = (place.end, hunk.lines.end);
                hunks.push((*hunk).clone());
            }
            // Gather the edits and hunks that touch each other, and diff that stretch afresh.
            let start = old_hunks.peek().map_or(first.old.start, |(_, place)| place.start);
            let start = start.min(first.old.start);
            let (base_start, wanted_start) =
                (moved(start, base_anchor), moved(start, wanted_anchor));
            let mut end = start;
            let mut gathered = Vec::new();
            loop {
                if let Some(edit) = edits.next_if(|edit| edit.old.start <= end) {
                    end = end.max(edit.old.end);
                    wanted_anchor = (edit.old.end, edit.new.end);
                } else if let Some((hunk, place)) =
                    old_hunks.next_if(|(_, place)| place.start <= end)
                {
                    end = end.max(place.end);
                    base_anchor = (place.end, hunk.lines.end);
                    gathered.push(*hunk);
                } else {
                    break;
                }
            }
            // An open last line changes with whatever is put after it.
            let context = usize::from(
                base_start == lines::count(&self.base) && !lines::is_terminated(&self.base),
            )
            .min(wanted_start);
            let old = lines::slice(&self.base, &(base_start - context..moved(end, base_anchor)));
            let new = lines::slice(wanted, &(wanted_start - context..moved(end, wanted_anchor)));
            for mut hunk in hunks_between(&old, &new, base_start - context) {
                let unchanged = gathered.iter().find(|old| {
                    old.lines == hunk.lines && lines::same(&old.replacement, &hunk.replacement)
                });
                hunk.id = unchanged.map_or(hunk.id, |old| old.id);
                hunks.push(hunk);
            }
        }
        hunks.extend(old_hunks.map(|(hunk, _)| (*hunk).clone()));

        let conflicts = self.take(|hunk| hunk.conflict).hunks;
        self.hunks = hunks;
        self.forget_derived();
        // Building the text anew costs as much as all the hunks, which an agent adds one by one.
        let has_cr = |text: &Rope| text.chunks().any(|chunk| chunk.contains('\r'));
        if !has_cr(&self.base) && !has_cr(wanted) {
            self.text = wanted.clone().into();
        }
        for conflict in conflicts {
            self.insert(conflict);
        }
    }

    /// The hunks that are in [`Self::text`], with their lines there.
    fn applied(&self) -> Vec<(&Hunk, LineRange)> {
        let (mut base_at, mut text_at) = (0, 0);
        let applied = self.hunks.iter().filter(|hunk| !hunk.conflict).map(|hunk| {
            let start = text_at + (hunk.lines.start - base_at);
            (base_at, text_at) = (hunk.lines.end, start + lines::split(&hunk.replacement).count());
            (hunk, start..text_at)
        });
        applied.collect()
    }
}
