//! Following the user's text. A change moves the links, and then the links may show that an accept
//! has landed, or has been taken back.

use std::{collections::HashMap, sync::Arc};

use ropey::Rope;

use super::{
    Patch,
    edits::{Change, Edit, Edits, FILE_END, Fate, Verdict, overlap},
    ids::{IdRange, LineId, LineIds},
    links::{Link, Run},
    locate::State,
    memory::Moment,
};
use crate::text::{
    compare,
    lines::LineRange,
    step::{Origin, Step},
};

/// How long a stretch of changed lines a single key relinks.
const LINES_PER_KEY: usize = 600;
/// More steps than this in one report are one edit to the user, so only its two ends are remembered.
const MANY_STEPS: usize = 16;

const EVERYTHING: IdRange = 0..LineId::MAX;

impl Patch {
    /// [`Self::follow`] for when it is not known how the text became `after`.
    pub(crate) fn rebase(&mut self, after: &Rope, origin: Origin) {
        if !self.text.is_instance(after) {
            self.follow(&[Step::whole(&self.text, after, origin)]);
        }
    }

    /// Follows the steps of one report, of which the first starts from [`Self::text`].
    pub(crate) fn follow(&mut self, steps: &[Step]) {
        let Some((first, last)) = steps.first().zip(steps.last()) else { return };
        if steps.len() <= MANY_STEPS {
            return steps.iter().for_each(|step| self.step(step, true));
        }
        let start = self.moment();
        if !self.return_to(&last.after, Origin::Editor) {
            steps.iter().for_each(|step| self.step(step, false));
        }
        self.memory.keep(start, first);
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
        let is_same = compare::equal(&self.text, &step.after);
        if is_same {
            self.text = step.after.clone();
            return;
        }
        let start = self.moment();
        if !(uses_memory && self.return_to(&step.after, step.origin)) {
            self.move_links(step);
        }
        if uses_memory {
            self.memory.keep(start, step);
        }
    }

    /// If `text` is one that is expected or remembered, takes its links. Says whether it was.
    fn return_to(&mut self, text: &Rope, origin: Origin) -> bool {
        if self.land(text) {
            return true;
        }
        let Some(moment) = self.memory.recall(text) else { return false };
        let earlier = self.earlier();
        self.take_links(text, &moment);
        self.review_fates(&earlier, &EVERYTHING.into(), origin);
        if origin.is_leap() {
            self.restore_accepts(&moment.edits, &earlier.edits);
        }
        true
    }

    pub(super) fn take_links(&mut self, text: &Rope, moment: &Moment) {
        (self.text, self.links) = (text.clone(), moment.links.clone());
        self.forget_derived();
        if moment.is_renumbered {
            self.settle(std::slice::from_ref(&(0..self.links.line_count())), usize::MAX);
        }
    }

    /// The accepts that stood when the text was last like this stand again, also those whose lines
    /// the user had changed by then.
    fn restore_accepts(&mut self, then: &Edits, just_now: &Edits) {
        let accepted = then.iter().filter(|edit| matches!(edit.fate, Fate::Accepted { .. }));
        let then: HashMap<_, _> = accepted.map(|edit| (edit.id, edit)).collect();
        let stood =
            |edit: &Edit| then.get(&edit.id).filter(|old| old.fate.taken_back() == edit.fate);
        if self.edits.iter().any(|edit| stood(edit).is_some()) {
            let news: HashMap<_, _> = just_now.iter().map(|edit| (edit.id, edit)).collect();
            self.update_edits(|edits| {
                for edit in edits {
                    match (stood(edit), news.get(&edit.id)) {
                        (Some(_), Some(unchanged)) if unchanged.fate.is_taken() => {
                            (edit.fate, edit.news) = (unchanged.fate, unchanged.news.clone());
                        }
                        (Some(old), _) => edit.decide(old.fate, Verdict::Accepted),
                        (None, _) => {}
                    }
                }
            });
        }
    }

    fn move_links(&mut self, step: &Step) {
        let (earlier, edits) = (self.earlier(), step.edits());
        let is_in_place = step.is_reported()
            && matches!(&edits[..], [edit] if edit.old.len() == 1 && edit.new.len() == 1);
        let splices = edits.iter().map(|edit| {
            let run = match self.links.at(edit.old.start).filter(|_| is_in_place) {
                Some(run) if !run.link.is_loose() => Run { link: Link::Edited, ..run },
                Some(run) if run.link != Link::Typed => Run { link: Link::Replaced, ..run },
                _ => Run::typed(edit.new.len()),
            };
            (edit.old.clone(), vec![run])
        });
        (self.links, self.text) = (self.links.spliced(splices), step.after.clone());
        self.forget_derived();

        let size: usize = edits.iter().map(|edit| edit.old.len() + edit.new.len()).sum();
        let limit = if step.is_reported() { LINES_PER_KEY + 4 * size } else { usize::MAX };
        let places: Vec<_> = edits.into_iter().map(|edit| edit.new).collect();
        let touched = self.settle(&places, limit);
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
            has_linked |=
                beginnings(&edits, open).any(|change| self.link_result(&change, was_sent));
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
        // Typing an accepted line back key by key is the user's own change, and no undo.
        let is_one_leap = |change: &Change, from: State| match origin {
            Origin::Editor | Origin::Revert => true,
            Origin::Key => earlier.locate(change).1 == from,
            Origin::Overtyping | Origin::Disk => false,
        };
        let mut reopened = Vec::new();
        self.reverted_on_disk.clear();
        for change in self.reverted_since(earlier, touched) {
            let is_leap = is_one_leap(&change, State::Applied);
            let reopens = |member: &usize| match self.edits[*member].fate {
                Fate::Accepted { is_saved: true, .. } if origin == Origin::Disk => false,
                Fate::Accepted { is_redone, .. } => is_leap || is_redone,
                _ => true,
            };
            if change.members.iter().all(reopens) {
                reopened.extend(change.members);
            } else if origin == Origin::Disk {
                self.reverted_on_disk
                    .extend(change.members.iter().map(|member| self.edits[*member].id));
            }
        }
        let discarded: HashMap<_, _> = (self.edits.iter().enumerate())
            .filter(|(_, edit)| origin.discards() && edit.fate.is_unsaved())
            .inspect(|(index, _)| reopened.push(*index))
            .map(|(_, edit)| (edit.id, (edit.fate.saved(), edit.news.clone())))
            .collect();
        self.reopen(&reopened);

        // Of the accepts that were never saved, the disk may have some after all.
        let touched = if discarded.is_empty() { touched } else { &EVERYTHING.into() };
        self.close_applied(touched, |edit, change| match edit.fate {
            Fate::Open { .. } if discarded.contains_key(&edit.id) => {
                discarded.get(&edit.id).cloned()
            }
            Fate::Open { offered: Some(decision) } if is_one_leap(change, State::Pending) => {
                let fate = Fate::Accepted { decision, is_saved: false, is_redone: true };
                Some((fate, Some(Verdict::Accepted)))
            }
            _ => None,
        });
    }

    /// The accepted changes whose old lines have come back.
    fn reverted_since(&self, earlier: &Self, touched: &LineIds) -> Vec<Change> {
        let is_reverted = |patch: &Self, change: &Change| patch.locate(change).1 == State::Pending;
        let changes =
            near(self.edits.taken(), touched).flat_map(|taken| endings(&self.edits, taken));
        changes
            .filter(|change| is_reverted(self, change) && !is_reverted(earlier, change))
            .collect()
    }

    /// Makes accepted edits pending again.
    pub(super) fn reopen(&mut self, indexes: &[usize]) {
        if indexes.is_empty() {
            return;
        }
        let spans: LineIds = indexes.iter().map(|index| self.edits[*index].span.clone()).collect();
        self.update_edits(|edits| {
            for index in indexes {
                let edit = &mut edits[*index];
                if edit.fate.is_taken() {
                    edit.decide(edit.fate.taken_back(), Verdict::Undone);
                }
            }
        });
        self.settle_spans(&spans);
    }

    /// Other lines are expected there now, so the loose ones may match differently.
    pub(super) fn settle_spans(&mut self, spans: &LineIds) {
        let place =
            |span: &IdRange| self.links.line_until(span.start)..self.links.line_from(span.end);
        let places: Vec<_> = spans.ranges().iter().map(place).collect();
        self.settle(&places, usize::MAX);
    }

    /// Gives the open edits that are in the text the fate and the news that `decide` has for them.
    fn close_applied(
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
            self.update_edits(|edits| {
                for (index, (fate, news)) in decided {
                    (edits[index].fate, edits[index].news) = (fate, news);
                }
            });
        }
    }
}

/// Those of the sorted `changes` that are at the `touched` ids.
fn near<'a>(changes: &'a [Arc<Change>], touched: &'a LineIds) -> impl Iterator<Item = &'a Change> {
    let is_near = |change: &&Change| change.span == FILE_END || touched.overlaps(&change.span);
    changes.iter().map(|change| &**change).filter(is_near)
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

/// What can be taken back of an accepted change: any edit, with those that rest on it.
fn endings<'a>(edits: &'a Edits, taken: &'a Change) -> impl Iterator<Item = Change> + 'a {
    (0..taken.members.len()).rev().flat_map(|position| {
        let members = edits.with_dependents(taken, position);
        let was_conflict = members.iter().any(|member| edits[*member].overruled.is_some());
        let original = was_conflict.then(|| edits.combine(&members, |edit| &edit.old));
        std::iter::once(edits.combine(&members, Edit::replaced)).chain(original)
    })
}
