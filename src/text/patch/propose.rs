//! Adding the agent's edits to a patch.

use std::collections::{HashMap, HashSet};

use ropey::Rope;

use super::{
    Draft, Hunk, Patch,
    edits::{FILE_END, Fate, Verdict},
    ids::{HunkId, LineIds},
    locate::State,
    weave::Reach,
};
use crate::text::{
    align, compare,
    diff::{self, FinalNewline, LineEdit},
    lines::{self, LineRange, touching},
    splice::Replacement,
    step::Origin,
};

/// The edit was written for an older text, and overlaps other proposed changes made since.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Stale;

impl Patch {
    /// Proposes the change from `seen`, an earlier [`Self::view`], to `wanted`. What the user has
    /// changed since stays; returns how many conflicts that made.
    pub(crate) fn merge(&mut self, seen: &Rope, wanted: &Rope) -> Result<usize, Stale> {
        let view = self.view();
        if compare::equal(seen, &view) {
            self.propose(wanted);
            return Ok(0);
        }
        let mut change = Self::between(seen.clone(), wanted);
        change.rebase(&view, Origin::Editor);
        let mut conflicts = change.drafts(|hunk| hunk.conflict);
        let to_text = |patch: &Self| -> Vec<_> {
            let applied = patch.applied().into_iter();
            applied.map(|(hunk, place)| LineEdit { old: place, new: hunk.lines.clone() }).collect()
        };
        let proposed = to_text(self);
        for Draft { replacement: Replacement { lines, .. }, .. } in &mut conflicts {
            if proposed.iter().any(|edit| diff::overlap(&edit.old, lines)) {
                return Err(Stale);
            }
            *lines = diff::map_range(lines, &proposed);
        }
        let count = conflicts.len();
        self.propose(&change.view());
        let is_taken = |draft: &Draft| {
            let mut pending = self.hunks().iter().filter(|hunk| !hunk.conflict);
            pending.any(|hunk| diff::overlap(&hunk.lines, &draft.replacement.lines))
        };
        if conflicts.iter().any(is_taken) {
            return Err(Stale);
        }
        self.supersede(HashSet::new(), conflicts);
        Ok(count)
    }

    /// Changes the hunks so that [`Self::view`] is `wanted`, but for the kind of line ending.
    /// Hunks that this leaves alone keep their ids. A conflict that it overlaps is dropped.
    pub(crate) fn propose(&mut self, wanted: &Rope) {
        self.propose_with(wanted, true);
    }

    fn propose_with(&mut self, wanted: &Rope, may_stack: bool) {
        let view = self.view();
        let Some(changed) = diff::changed_lines(&view, wanted) else { return };
        let mut edits = diff::diff_within(&view, wanted, &changed, FinalNewline::Ignored);
        diff::slide(&mut edits, &view, wanted);
        if lines::is_terminated(&view) != lines::is_terminated(wanted) {
            let (old, new) = (lines::count(&view), lines::count(wanted));
            edits.push(LineEdit { old: old..old, new: new..new });
        }
        let (mut leaving, mut drafts) = (Vec::new(), Vec::new());
        for (stretch, mut touched) in self.stretches(&edits) {
            for replacement in self.replacements(&stretch, wanted) {
                let is_same = |hunk: &&Hunk| {
                    let own = self.replacement(hunk);
                    (&own.lines, own.final_newline)
                        == (&replacement.lines, replacement.final_newline)
                        && lines::same(&own.text, &replacement.text)
                };
                match touched.iter().position(is_same) {
                    Some(index) => _ = touched.remove(index),
                    None => drafts.push(Draft { id: HunkId::fresh(), replacement, original: None }),
                }
            }
            leaving.extend(touched.into_iter().cloned());
        }
        if may_stack && let Some(stacked) = self.on_top_of_undone(&leaving, wanted) {
            return *self = stacked;
        }
        let before = self.hunks.get().cloned().unwrap_or_default();
        self.supersede(self.members(&leaving), drafts);
        // Giving ids to the user's lines can settle the place of a hunk next to them in another way.
        if has_moved(&before, self.hunks()) {
            return self.propose_with(wanted, may_stack);
        }
        // Building the view anew costs as much as all the hunks, which an agent adds one by one.
        let has_cr = *self.has_cr.get_or_init(|| lines::has_cr(&self.text));
        // The hunks of an empty file have the endings that it once had.
        if !has_cr
            && self.text.len_bytes() > 0
            && !lines::slice(wanted, &changed.new).contains('\r')
        {
            self.view = wanted.clone().into();
        }
    }

    /// An accept that was taken back can return, by a redo or from the disk. So a change to its
    /// hunk is made on top of it, as if the agent had written that change before the undo.
    fn on_top_of_undone(&self, changed: &[Hunk], wanted: &Rope) -> Option<Self> {
        let was_accepted = |member: &usize| self.edits[*member].fate != Fate::NEW;
        // A change to the final newline alone has no lines to build on.
        let undone = changed.iter().filter(|hunk| {
            hunk.change.span != FILE_END && hunk.change.members.iter().any(was_accepted)
        });
        let undone: Vec<_> = undone.cloned().collect();
        undone.first()?;
        let members = undone.iter().flat_map(|hunk| &hunk.change.members);
        let fates: HashMap<_, _> =
            members.map(|member| (self.edits[*member].id, self.edits[*member].fate)).collect();
        let set_fates = |patch: &mut Self, fate: fn(Fate) -> Fate| {
            patch.update_edits(|edits| {
                for edit in edits {
                    edit.fate = fates.get(&edit.id).map_or(edit.fate, |own| fate(*own));
                }
            });
        };

        let mut patch = self.clone();
        patch.memory.push(self.moment());
        (patch.text, patch.links) = self.result_of(&undone);
        set_fates(&mut patch, |_| Fate::Made);
        // Next to the accepted lines, another hunk may stand on the other side of the user's.
        if !lines::same_file(&patch.view(), &self.view()) {
            return None;
        }
        patch.propose_with(wanted, false);
        set_fates(&mut patch, |own| own);
        let moment = patch.memory.pop()?;
        patch.take_links(&self.text, &moment);
        let has_new_conflict = patch.conflicts().any(|id| self.conflicts().all(|old| old != id));
        let view = patch.view();
        let is_right = lines::same_file(&view, wanted)
            && lines::is_terminated(&view) == lines::is_terminated(wanted);
        (is_right && !has_new_conflict).then_some(patch)
    }

    pub(super) fn conflicts(&self) -> impl Iterator<Item = HunkId> {
        self.hunks().iter().filter(|hunk| hunk.conflict).map(|hunk| hunk.id)
    }

    /// Gathers the `edits` of the view and the hunks that touch them. Each stretch has its lines in
    /// the user's text and in the wanted text, and its hunks.
    fn stretches(&self, edits: &[LineEdit]) -> Vec<(LineEdit, Vec<&Hunk>)> {
        let applied = self.applied();
        let mut hunks = applied.iter().cloned().peekable();
        let (mut edits, mut stretches) = (edits.iter().peekable(), Vec::new());
        // A line of the view, and the same line in the user's text or in the wanted text.
        let (mut in_text, mut in_wanted) = ((0, 0), (0, 0));
        let moved = |line: usize, (from, to): (usize, usize)| to + (line - from);

        while let Some(first) = edits.peek() {
            // Hunks that touch one that the edit touches come along, so that all keep their order.
            let above = applied
                [..applied.partition_point(|(_, place)| place.start <= first.old.start)]
                .iter();
            let mut start = first.old.start;
            for (_, place) in above.rev() {
                if place.end < start {
                    break;
                }
                start = place.start;
            }
            while let Some((hunk, place)) = hunks.next_if(|(_, place)| place.end < start) {
                in_text = (place.end, hunk.lines.end);
            }
            let starts = (moved(start, in_text), moved(start, in_wanted));
            let (mut end, mut touched) = (start, Vec::new());
            loop {
                if let Some(edit) = edits.next_if(|edit| edit.old.start <= end) {
                    end = end.max(edit.old.end);
                    in_wanted = (edit.old.end, edit.new.end);
                } else if let Some((hunk, place)) = hunks.next_if(|(_, place)| place.start <= end) {
                    end = end.max(place.end);
                    in_text = (place.end, hunk.lines.end);
                    touched.push(hunk);
                } else {
                    break;
                }
            }
            let (old, new) = (starts.0..moved(end, in_text), starts.1..moved(end, in_wanted));
            stretches.push((LineEdit { old, new }, touched));
        }
        stretches
    }

    /// What turns a stretch of the user's text into that of `wanted`.
    fn replacements(&self, stretch: &LineEdit, wanted: &Rope) -> Vec<Replacement> {
        let [old, new] = [(&self.text, &stretch.old), (wanted, &stretch.new)]
            .map(|(text, lines)| Rope::from(lines::slice(text, lines)));
        let mut edits = natural_diff(&old, &new);
        if stretch.old.len() > 1 && stretch.new.len() > 1 {
            edits = align::part_definitions(edits, stretch, &self.text, wanted);
        }
        let replace = |edit: LineEdit| Replacement {
            text: lines::terminated(lines::slice(&new, &edit.new)),
            lines: edit.moved(stretch.old.start, 0).old,
            final_newline: None,
        };
        let mut replacements: Vec<_> = edits.into_iter().map(replace).collect();

        let (end, wish) = (lines::count(&self.text), lines::is_terminated(wanted));
        let is_at_end = stretch.old.end == end && stretch.new.end == lines::count(wanted);
        if is_at_end && wish != lines::is_terminated(&self.text) {
            let last = replacements.pop_if(|last| last.lines.end == end);
            let (lines, text) =
                last.map_or((end..end, String::new()), |last| (last.lines, last.text));
            replacements.push(Replacement { lines, text, final_newline: Some(wish) });
        }
        replacements
    }

    /// Adds `drafts` in place of the `leaving` edits, and of the conflicts that they overlap.
    fn supersede(&mut self, mut leaving: HashSet<HunkId>, drafts: Vec<Draft>) {
        let places: Vec<_> = drafts.iter().map(|draft| draft.replacement.lines.clone()).collect();
        let removed: LineIds =
            places.iter().flat_map(|place| self.links.within(place)).map(|run| run.ids()).collect();
        let shown = self.hunks();
        let is_overlapped = |hunk: &&Hunk| {
            touching(&places, &hunk.lines).iter().any(|place| diff::overlap(place, &hunk.lines))
        };
        let conflicts =
            self.members(shown.iter().filter(|hunk| hunk.conflict).filter(is_overlapped));
        let has_conflicts = !conflicts.is_empty();
        leaving.extend(conflicts);
        let void = self.hidden_at(&places, State::Void).into_iter();
        leaving.extend(void.map(|member| self.edits[member].id));
        // The user has brought back what these accepts removed, so they are history.
        let is_reverted = |ids: &LineIds| ids.ranges().iter().any(|ids| removed.overlaps(ids));
        let taken = self.edits.iter().filter(|edit| edit.fate.is_taken());
        leaving.extend(
            taken
                .filter(|edit| is_reverted(&edit.old) || is_reverted(edit.replaced()))
                .map(|edit| edit.id),
        );

        self.close_made(&places);
        // A conflict holds the hunks next to it on their side of the user's lines, until those have ids.
        if has_conflicts {
            self.give_ids(&places, Reach::Typed);
        }
        self.withdraw(&leaving);
        if !drafts.is_empty() {
            self.add(drafts);
        }
    }

    /// We are about to build on the text at the sorted `places`, so the changes that the user has
    /// made there themselves are no longer open.
    pub(super) fn close_made(&mut self, places: &[LineRange]) {
        let made = self.hidden_at(places, State::Applied);
        if !made.is_empty() {
            self.update_edits(|edits| {
                for index in made {
                    edits[index].decide(Fate::Made, Verdict::MadeByHand);
                }
            });
        }
    }

    /// The members of the open changes that touch the sorted `places`, and are no hunk for this `reason`.
    fn hidden_at(&self, places: &[LineRange], reason: State) -> Vec<usize> {
        if self.edits.open().len() == self.hunks().len() {
            return Vec::new();
        }
        let hidden = self.edits.open().iter().filter(|change| {
            let (mut lines, state) = self.locate_as_shown(change);
            // A removal that was made lies anywhere among the lines that were typed in its place.
            if lines.is_empty() && change.span != FILE_END {
                lines.end = lines.end.max(self.links.line_from(change.span.end));
            }
            state == reason && !touching(places, &lines).is_empty()
        });
        hidden.flat_map(|change| &change.members).copied().collect()
    }

    /// The hunks that are in [`Self::view`], with their lines there.
    fn applied(&self) -> Vec<(&Hunk, LineRange)> {
        let (mut text_at, mut view_at) = (0, 0);
        let mut applied = Vec::with_capacity(self.hunks().len());
        for hunk in self.hunks().iter().filter(|hunk| !hunk.conflict) {
            let start = view_at + (hunk.lines.start - text_at);
            (text_at, view_at) = (hunk.lines.end, start + hunk.change.after.len());
            applied.push((hunk, start..view_at));
        }
        applied
    }
}

/// Whether a hunk that is in both lists has another place in the second, or another state.
fn has_moved(before: &[Hunk], after: &[Hunk]) -> bool {
    let is_same = |(a, b): &(&Hunk, &Hunk)| a.place() == b.place();
    let start = before.iter().zip(after).take_while(is_same).count();
    let (before, after) = (&before[start..], &after[start..]);
    let end = before.iter().rev().zip(after.iter().rev()).take_while(is_same).count();
    let before: HashMap<_, _> =
        before[..before.len() - end].iter().map(|hunk| (hunk.id, hunk.place())).collect();
    let mut after = after[..after.len() - end].iter();
    after.any(|hunk| before.get(&hunk.id).is_some_and(|was| *was != hunk.place()))
}

fn natural_diff(old: &Rope, new: &Rope) -> Vec<LineEdit> {
    let mut edits = diff::diff_ropes(old, new, FinalNewline::Ignored);
    diff::slide(&mut edits, old, new);
    edits
}
