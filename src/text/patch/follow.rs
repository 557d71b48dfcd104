//! Following the user's text. A change moves the links, and then the links may show that an accept
//! has landed, or has been taken back.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use ropey::Rope;

use super::{
    Hunk, Patch,
    edits::{Change, Edit, Edits, FILE_END, Fate, Verdict, overlap},
    ids::{HunkId, IdRange, LineId, LineIds},
    links::{Link, Run},
    locate::State,
    memory::Moment,
};
use crate::text::{
    align, compare,
    diff::LineEdit,
    lines::{self, LineRange},
    step::{Origin, Step},
};

/// How long a stretch of changed lines a single key relinks.
const LINES_PER_KEY: usize = 600;
/// A report of a few steps within lines may be as many keys. Any other is one edit to the user.
const MAX_KEYS: usize = 16;

const EVERYTHING: IdRange = 0..LineId::MAX;

impl Patch {
    /// [`Self::follow`] for when it is not known how the text became `after`.
    pub(crate) fn rebase(&mut self, after: &Rope, origin: Origin) {
        if self.text.is_instance(after) {
            return;
        }
        // The editor may still have the text that seemed to be gone, as it does after a restart.
        let distance = |text: &Rope| changed_lines(&align::align_texts(text, after));
        let mut before = self.before_reload.take();
        if origin.discards() {
            // A created file that was never saved is empty on the disk, which is no text to go back to.
            let earlier = before.filter(|_| lines::is_blank(&self.text));
            before = earlier.or_else(|| Some(Arc::new(self.clone())));
        } else if let Some(before) = before.take()
            && distance(&before.text) <= distance(&self.text)
        {
            *self = Arc::unwrap_or_clone(before);
        }
        self.follow(&[Step::whole(&self.text, after, origin)]);
        self.before_reload = before;
    }

    /// The last change seemed to bring the text of the disk, but the editor had made the change and
    /// then saved it, faster than we heard of it.
    pub(crate) fn credit_editor(&mut self) {
        if let Some(before) = self.before_reload.take() {
            let saved = std::mem::replace(self, Arc::unwrap_or_clone(before)).text;
            let steps = self.doubted_steps.clone();
            if steps.last().is_some_and(|last| last.after.is_instance(&saved)) {
                self.follow(&steps);
            }
            self.rebase(&saved, Origin::Editor);
        }
    }

    /// Follows the steps of one report, of which the first starts from [`Self::text`].
    pub(crate) fn follow(&mut self, steps: &[Step]) {
        let Some((first, last)) = steps.first().zip(steps.last()) else { return };
        (self.before_reload, self.doubted_steps) = Default::default();
        if first.origin != Origin::Disk
            && std::mem::take(&mut self.was_closed)
            && first.is_reported()
        {
            self.memory.forget_discarded(&self.edits);
        }
        if steps.len() == 1 || (steps.len() <= MAX_KEYS && steps.iter().all(Step::is_in_one_line)) {
            return steps.iter().for_each(|step| self.step(step, true));
        }
        self.memory.keep(self.moment(), first);
        if !self.return_to(last, Origin::Editor) {
            steps.iter().for_each(|step| self.step(step, false));
        }
    }

    /// A [`Self::rebase`] is to follow this step, without knowing its range.
    pub(crate) fn expect_revert(&mut self, step: &Step) {
        self.memory.keep(self.moment(), step);
    }

    /// Keeps the steps from [`Self::text`] to the text of the disk, for [`Self::credit_editor`].
    pub(crate) fn doubt(&mut self, steps: &[Step]) {
        self.doubted_steps = steps.into();
    }

    /// The editor has closed the file. It may open the same text again, but its undo cannot go back.
    pub(crate) fn mark_closed(&mut self) {
        self.was_closed = true;
    }

    pub(super) fn moment(&self) -> Moment {
        Moment::new(self.text.clone(), self.links.clone(), self.edits.clone())
    }

    /// The patch as it is, to compare with later.
    fn earlier(&self) -> Self {
        let (text, weave, links) = (self.text.clone(), self.weave.clone(), self.links.clone());
        Self { text, weave, links, edits: self.edits.clone(), ..Self::default() }
    }

    fn step(&mut self, step: &Step, uses_memory: bool) {
        if compare::equal(&self.text, &step.after) {
            self.text = step.after.clone();
            return;
        }
        if uses_memory {
            self.memory.keep(self.moment(), step);
        }
        let (earlier, is_awaited) = (self.earlier(), self.in_flight.is_some());
        if !(uses_memory && self.return_to(step, step.origin)) {
            self.move_links(step);
        } else {
            // A text that comes back is no paste, though it may be a cut.
            self.cut = None;
        }
        // A report of several steps is no cut and no paste.
        if uses_memory && !is_awaited {
            self.watch_for_move(step, &earlier);
        }
    }

    /// If the step gives a text that is expected or remembered, takes its links. Says whether it does.
    fn return_to(&mut self, step: &Step, origin: Origin) -> bool {
        let text = &step.after;
        if self.land(text) {
            return true;
        }
        let moment = self.memory.recall(text).filter(|moment| !moment.is_belied_by(step));
        let Some(moment) = moment else { return false };
        // Lines may have got their ids in another order than they had in that text.
        let unproven = moment.is_renumbered.then(|| self.clone());
        self.go_back(text, &moment, origin);
        let Some(before) = unproven.filter(|before| self.lacks_untouched_hunk(before)) else {
            return true;
        };
        *self = before;
        false
    }

    /// Whether a hunk is gone that was pending `before`, though the text is the same at its place.
    fn lacks_untouched_hunk(&self, before: &Self) -> bool {
        let shown = self.members(self.hunks());
        let is_gone = |hunk: &&Hunk| !hunk.conflict && !shown.contains(&hunk.id);
        let gone: Vec<_> = before.hunks().iter().filter(is_gone).collect();
        !gone.is_empty() && {
            let changes = align::align_texts(&before.text, &self.text).into_iter();
            let changed: Vec<_> = changes.map(|change| change.old).collect();
            gone.iter().any(|hunk| lines::touching(&changed, &hunk.lines).is_empty())
        }
    }

    fn go_back(&mut self, text: &Rope, moment: &Moment, origin: Origin) {
        let earlier = self.earlier();
        self.take_links(text, moment);
        self.review_fates(&earlier, &EVERYTHING.into(), origin);
        // A step within a line is the editor's undo only if it has taken an accept back.
        let is_undo = origin.is_leap() || !Arc::ptr_eq(&self.edits, &earlier.edits);
        if origin != Origin::Disk {
            self.restore_accepts(moment, &earlier.edits, is_undo);
        }
        if moment.is_renumbered && !Arc::ptr_eq(&self.edits, &earlier.edits) {
            // With other fates, other lines are expected.
            self.settle_spans(&(0..LineId::MAX).into());
        } else if !moment.is_renumbered && self.edits.stand_as(&moment.edits) {
            // Whatever was tried on the way to these fates, the same text gets the same links.
            self.take_links(text, moment);
        }
    }

    pub(super) fn take_links(&mut self, text: &Rope, moment: &Moment) {
        (self.text, self.links) = (text.clone(), moment.links.clone());
        self.forget_derived();
        if moment.is_renumbered {
            self.settle(std::slice::from_ref(&(0..self.links.line_count())), usize::MAX);
        }
    }

    /// The accepts stand as they did when the text was last like this, whatever the user had made of
    /// their lines by then. But an accept that was undone by command returns only with its lines.
    fn restore_accepts(&mut self, moment: &Moment, just_now: &Edits, is_undo: bool) {
        let [then, just_now] = [&*moment.edits, just_now]
            .map(|edits| edits.iter().map(|edit| (edit.id, edit)).collect::<HashMap<_, _>>());
        let is_in_text = |index: usize| {
            self.locate(&self.edits.combine(&[index], Edit::replaced)).1 == State::Applied
        };
        let is_in_doubt = |index: usize| {
            self.locate_as_shown(&self.edits.combine(&[index], Edit::replaced)).1 != State::Applied
        };
        let is_gone = |index: &usize| {
            let edit = &self.edits[*index];
            (is_undo || matches!(edit.fate, Fate::Made | Fate::Accepted { is_redone: true, .. }))
                && then.get(&edit.id).is_some_and(|then| then.fate.is_open())
                && is_in_doubt(*index)
        };
        let undone = self.edits.taken().iter().flat_map(|taken| {
            let gone = taken.members.iter().enumerate().filter(|(_, index)| is_gone(index));
            gone.flat_map(|(position, _)| self.edits.with_dependents(taken, position))
        });
        let undone: HashSet<_> = undone.collect();
        let restored = self.edits.iter().enumerate().filter_map(|(index, edit)| {
            let (fate, verdict) = match then.get(&edit.id).map_or(Fate::NEW, |then| then.fate) {
                Fate::Open { .. } if undone.contains(&index) => {
                    (edit.fate.taken_back(), Verdict::Undone)
                }
                Fate::Made if edit.fate.is_open() => (Fate::Made, Verdict::MadeByHand),
                Fate::Accepted { .. } if moment.is_undone_since(edit.id) && !is_in_text(index) => {
                    return None;
                }
                Fate::Accepted { decision, .. } if edit.fate.is_open() => (
                    Fate::Accepted { decision, is_saved: edit.is_on_disk, is_redone: true },
                    Verdict::Accepted,
                ),
                _ => return None,
            };
            // If this only corrects what the step seemed to show, there is nothing to tell.
            let unchanged =
                just_now.get(&edit.id).filter(|was| was.fate.is_open() == fate.is_open());
            Some((
                index,
                unchanged.map_or((fate, Some(verdict)), |was| (was.fate, was.news.clone())),
            ))
        });
        self.set_fates(restored.collect());
    }

    /// By index, with the news of each.
    pub(super) fn set_fates(&mut self, fates: Vec<(usize, (Fate, Option<Verdict>))>) {
        if !fates.is_empty() {
            self.update_edits(|edits| {
                for (index, (fate, news)) in fates {
                    (edits[index].fate, edits[index].news) = (fate, news);
                }
            });
        }
    }

    fn move_links(&mut self, step: &Step) {
        let (earlier, mut edits) = (self.earlier(), step.edits());
        // The disk most likely lacks the decisions that were never saved, which no diff could know.
        if step.origin.discards()
            && let Some((text, links)) = self.without_unsaved_decisions()
        {
            let others = align::align_texts(&text, &step.after);
            if changed_lines(&others) <= changed_lines(&edits) {
                (self.links, edits) = (links, others);
            }
        }
        let is_in_place = step.is_reported()
            && matches!(&edits[..], [edit] if edit.old.len() == 1 && edit.new.len() == 1);
        let splices = edits.iter().map(|edit| {
            let run = match self.links.at(edit.old.start).filter(|_| is_in_place) {
                Some(run) if matches!(run.link, Link::Kept | Link::Edited) => {
                    Run { link: Link::Edited, ..run }
                }
                Some(run) if run.link != Link::Typed => Run { link: Link::Replaced, ..run },
                _ => return (edit.old.clone(), self.links.standing_in(&edit.old, edit.new.len())),
            };
            (edit.old.clone(), vec![run])
        });
        (self.links, self.text) = (self.links.spliced(splices), step.after.clone());
        self.forget_derived();

        let limit =
            if step.is_reported() { LINES_PER_KEY + 4 * changed_lines(&edits) } else { usize::MAX };
        let places: Vec<_> = edits.into_iter().map(|edit| edit.new).collect();
        let touched = self.settle(&places, limit);
        // Discarded decisions change links that are in none of the places.
        let touched = if step.origin.discards() { EVERYTHING.into() } else { touched };
        self.review_fates(&earlier, &touched, step.origin);
    }

    /// Links the lines at `places`, to lines that had gone or else to the other side of a change.
    /// Returns the ids that are there or next to there.
    pub(super) fn settle(&mut self, places: &[LineRange], limit: usize) -> LineIds {
        self.relink(places, limit);
        let ids_at = |place: &LineRange| {
            let ids =
                self.links.ids_between(&self.links.grow(place, Link::is_loose), LineId::MAX - 1);
            ids.start.saturating_sub(1)..ids.end + 1
        };
        let touched: LineIds = places.iter().map(ids_at).collect();

        let (edits, mut has_linked) = (self.edits.clone(), false);
        for open in near(edits.open(), &touched) {
            let was_sent = open.members.iter().all(|member| edits[*member].fate != Fate::NEW);
            has_linked |= beginnings(&edits, open)
                .any(|change| self.link_result(&change, was_sent) || self.link_removal(&change));
        }
        for taken in near(edits.taken(), &touched) {
            has_linked |=
                endings(&edits, taken).any(|change| self.link_result(&change.inverted(), false));
        }
        if has_linked {
            self.relink(places, limit);
        }
        touched
    }

    fn review_fates(&mut self, earlier: &Self, touched: &LineIds, origin: Origin) {
        // An editor's undo goes from the accepted lines to the old ones in one step. Getting there any
        // other way, such as key by key, is the user's own change.
        let is_one_leap = |change: &Change, from: State| {
            (origin.is_leap() || origin == Origin::Key) && earlier.locate(change).1 == from
        };
        // This comes first, since an accept may well take away what an earlier one has added.
        self.close_applied(touched, |edit, change| match edit.fate {
            // An undo that was never saved is gone, just as such an accept is.
            Fate::Open { offered: Some(decision) } if origin.discards() && edit.is_on_disk => {
                Some((Fate::accepted(decision).saved(), Some(Verdict::Accepted)))
            }
            Fate::Open { offered: Some(decision) }
                if is_one_leap(change, State::Pending)
                    || (edit.overruled.is_some() && is_one_leap(change, State::Conflict)) =>
            {
                let fate = Fate::Accepted { decision, is_saved: false, is_redone: true };
                Some((fate, Some(Verdict::Accepted)))
            }
            _ => None,
        });

        let mut reopened = Vec::new();
        for change in self.reverted_since(earlier, touched) {
            let is_leap = is_one_leap(&change, State::Applied);
            let reopens = |member: &usize| match self.edits[*member].fate {
                Fate::Accepted { is_saved: true, .. } if origin == Origin::Disk => false,
                Fate::Accepted { is_redone, .. } => is_leap || is_redone,
                _ => true,
            };
            if change.members.iter().all(reopens) {
                reopened.extend(&change.members);
            }
        }
        let discarded: HashMap<_, _> = (self.edits.iter().enumerate())
            .filter(|(_, edit)| origin.discards() && edit.fate.is_unsaved() && !edit.is_on_disk)
            .inspect(|(index, _)| reopened.push(*index))
            .map(|(_, edit)| (edit.id, (edit.fate.saved(), edit.news.clone())))
            .collect();
        // What the user made by hand on top of such an accept has gone with the accept.
        let on_top = self.edits.taken().iter().flat_map(|taken| {
            let is_lost = |at: &usize| discarded.contains_key(&self.edits[taken.members[*at]].id);
            let lost = (0..taken.members.len()).filter(is_lost);
            lost.flat_map(|position| self.edits.with_dependents(taken, position))
        });
        let is_made =
            |index: &usize| self.edits[*index].fate == Fate::Made && !self.edits[*index].is_on_disk;
        reopened.extend(on_top.filter(is_made));
        self.reopen(&reopened);
        self.part_from_discarded(|id| discarded.contains_key(&id));

        // Of the accepts that were never saved, the disk may have some after all.
        if !discarded.is_empty() {
            // The user's side of a taken conflict stays theirs, even if it reads like the proposed one.
            let has_users_side = |index: &usize| {
                let change = || self.edits.combine(&[*index], Edit::replaced);
                self.edits[*index].overruled.as_ref().is_some_and(|ids| !ids.is_empty())
                    && self.locate(&change()).1 == State::Pending
            };
            reopened.retain(|index| !has_users_side(index));
            self.settle_spans(
                &reopened.iter().map(|index| self.edits[*index].span.clone()).collect(),
            );
            self.close_applied(&EVERYTHING.into(), |edit, _| discarded.get(&edit.id).cloned());
        }
    }

    /// Edits that are taken as one conflict leave all that they replace to the last of them. Where only
    /// that one is lost, the others are on the disk as they were first accepted.
    fn part_from_discarded(&mut self, is_discarded: impl Fn(HunkId) -> bool) {
        let lost = self.edits.iter().filter(|edit| is_discarded(edit.id));
        let replaced: LineIds = lost.filter_map(|edit| edit.overruled.as_ref()).collect();
        let is_left = |edit: &Edit| {
            edit.is_on_disk
                && edit.overruled.as_ref().is_some_and(LineIds::is_empty)
                && (edit.overruled_on_disk.iter().chain([&edit.old]))
                    .any(|own| own.ranges().iter().any(|ids| replaced.overlaps(ids)))
        };
        if self.edits.iter().any(is_left) {
            self.update_edits(|edits| {
                edits
                    .iter_mut()
                    .filter(|edit| is_left(edit))
                    .for_each(|edit| edit.overruled.clone_from(&edit.overruled_on_disk));
            });
        }
    }

    /// The accepted changes whose old lines have come back.
    fn reverted_since(&self, earlier: &Self, touched: &LineIds) -> Vec<Change> {
        let is_reverted = |patch: &Self, change: &Change| patch.locate(change).1 == State::Pending;
        // An insertion that had no sure place has none when it is taken out again.
        let is_taken_out = |change: &Change| {
            let (lines, state) = earlier.locate(change);
            let is_overruled = |member: &usize| self.edits[*member].overruled.is_some();
            change.before.is_empty()
                && change.members.iter().any(is_overruled)
                && state == State::Applied
                && self.locate(change).0 == (lines.start..lines.start)
                && self.links.line_count() + lines.len() == earlier.links.line_count()
        };
        let changes =
            near(self.edits.taken(), touched).flat_map(|taken| endings(&self.edits, taken));
        changes
            .filter(|change| {
                (is_reverted(self, change) && !is_reverted(earlier, change)) || is_taken_out(change)
            })
            .collect()
    }

    /// Makes accepted edits pending again.
    pub(super) fn reopen(&mut self, indexes: &[usize]) {
        if indexes.is_empty() {
            return;
        }
        self.update_edits(|edits| {
            for index in indexes {
                let edit = &mut edits[*index];
                if edit.fate.is_taken() {
                    edit.decide(edit.fate.taken_back(), Verdict::Undone);
                }
            }
        });
    }

    /// Other lines are expected there now, so the loose ones may match differently.
    pub(super) fn settle_spans(&mut self, spans: &LineIds) {
        let place =
            |span: &IdRange| self.links.line_until(span.start)..self.links.line_from(span.end);
        let places: Vec<_> = spans.ranges().iter().map(place).collect();
        self.settle(&places, usize::MAX);
    }

    /// Gives the open edits that are in the text the fate and the news that `decide` has for them.
    pub(super) fn close_applied(
        &mut self,
        touched: &LineIds,
        decide: impl Fn(&Edit, &Change) -> Option<(Fate, Option<Verdict>)>,
    ) {
        loop {
            let (edits, mut decided) = (&self.edits, Vec::new());
            for open in near(edits.open(), touched) {
                let is_applied = |change: &Change| self.locate(change).1 == State::Applied;
                let Some(change) = beginnings(edits, open).find(is_applied) else { continue };
                let members = change.members.iter().copied();
                let fates =
                    members.clone().map(|member| Some((member, decide(&edits[member], &change)?)));
                match fates.collect::<Option<Vec<_>>>() {
                    Some(fates) => decided.extend(fates),
                    // The later edits were written on top of these, and now stand by themselves.
                    None if change.members.len() < open.members.len() => decided.extend(
                        members.map(|member| (member, (Fate::Made, Some(Verdict::MadeByHand)))),
                    ),
                    None => {}
                }
            }
            if decided.is_empty() {
                return;
            }
            self.set_fates(decided);
        }
    }
}

fn changed_lines(edits: &[LineEdit]) -> usize {
    edits.iter().map(|edit| edit.old.len() + edit.new.len()).sum()
}

/// Those of the sorted `changes` that are at the `touched` ids.
fn near<'a>(changes: &'a [Change], touched: &'a LineIds) -> impl Iterator<Item = &'a Change> {
    let is_near = |change: &&Change| change.span == FILE_END || touched.overlaps(&change.span);
    changes.iter().filter(is_near)
}

/// What can be made of an open change: all of it, its earlier edits, or one that rests on no other.
fn beginnings<'a>(edits: &'a Edits, open: &'a Change) -> impl Iterator<Item = Change> + 'a {
    let members = &open.members;
    let earlier = (1..=members.len()).rev().map(|count| &members[..count]);
    let rests_on_none = move |at: &usize| {
        members[..*at].iter().all(|other| !overlap(&edits[*other].span, &edits[members[*at]].span))
    };
    let single = (1..members.len()).filter(rests_on_none).map(|at| &members[at..=at]);
    earlier.chain(single).map(|members| edits.combine(members, |edit| &edit.old))
}

/// What can be taken back of an accepted change: any edit, with those that rest on it or with all
/// that came after it.
fn endings<'a>(edits: &'a Edits, taken: &'a Change) -> impl Iterator<Item = Change> + 'a {
    let choices = (0..taken.members.len()).rev().flat_map(|position| {
        let (resting, later) = (edits.with_dependents(taken, position), &taken.members[position..]);
        let later = (later.len() > resting.len()).then(|| later.to_vec());
        std::iter::once(resting).chain(later)
    });
    // To take a removal whose lines had gone already changed nothing, so no text shows its undo.
    let has_effect = |members: &Vec<usize>| {
        let Change { before, after, span, .. } = edits.combine(members, Edit::replaced);
        !(before.is_empty() && after.is_empty()) || span == FILE_END
    };
    choices.filter(has_effect).flat_map(|members| {
        let was_conflict = members.iter().any(|member| edits[*member].overruled.is_some());
        let original = was_conflict.then(|| edits.combine(&members, |edit| &edit.old));
        std::iter::once(edits.combine(&members, Edit::replaced)).chain(original)
    })
}
