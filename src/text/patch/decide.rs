//! The user's decisions: accepting, rejecting and undoing, and what the model is told of them.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use ropey::Rope;

use super::{
    Hunk, Patch,
    edits::{Change, Edit, FILE_END, Fate, Verdict},
    ids::{DecisionId, HunkId, LineIds},
    links::Links,
    locate::State,
    memory::Moment,
    weave::Reach,
};
use crate::text::{
    compare, diff,
    lines::{self, LineRange},
    splice::{self, Replacement},
};

/// An edit on its way to the user's text.
#[derive(Clone, Debug)]
pub(super) struct InFlight {
    /// The text and its links once the edit has landed.
    pub(super) expected: Moment,
    /// The text when it was sent.
    start: Rope,
    edits: Arc<HashSet<HunkId>>,
    /// The conflicts when it was sent.
    conflicts: HashSet<HunkId>,
    /// `None` for an undo.
    accept: Option<DecisionId>,
}

/// What the model is to be told of one edit.
pub(crate) struct News {
    pub(crate) id: HunkId,
    pub(crate) verdict: Verdict,
    pub(crate) lines: LineRange,
    pub(crate) old: String,
    pub(crate) new: String,
}

impl Patch {
    /// What accepts these hunks. They count as accepted once the text shows them.
    pub(crate) fn accept(
        &mut self,
        ids: &HashSet<HunkId>,
        decision: DecisionId,
    ) -> Vec<Replacement> {
        let chosen = |patch: &Self| -> Vec<Hunk> {
            patch.hunks().iter().filter(|hunk| ids.contains(&hunk.id)).cloned().collect()
        };
        // An undo must be able to bring back the user's side of a conflict. And lines that they have
        // typed next to a hunk must keep their side of it, and not become rivals of another.
        let shown = chosen(self);
        let places = |is_wanted: fn(&&Hunk) -> bool| -> Vec<_> {
            shown.iter().filter(is_wanted).map(|hunk| hunk.lines.clone()).collect()
        };
        let give_all = |patch: &mut Self| patch.give_ids(&places(|_| true), Reach::Typed);
        let hunks = self.prepare(&shown, chosen, give_all).unwrap_or_else(|| {
            self.give_ids(&places(|hunk| hunk.conflict), Reach::None);
            chosen(self)
        });
        let mut overruled = Vec::new();
        for hunk in &hunks {
            let mut users = hunk.conflict.then(|| self.links.ids_of(&hunk.lines));
            for member in hunk.change.members.iter().rev() {
                overruled.push((*member, users.as_mut().map(std::mem::take)));
            }
        }
        let sent = self.send(&hunks, Some(decision));
        self.update_edits(|edits| {
            for (index, users) in overruled {
                (edits[index].overruled, edits[index].fate) =
                    (users, Fate::Open { offered: Some(decision) });
            }
        });
        self.land(&self.text.clone());
        sent
    }

    /// What undoing an accept would do. Where the user has changed its lines, that is a conflict.
    pub(crate) fn inverse(&self, decision: DecisionId) -> Vec<Hunk> {
        self.inverse_of(|edit| edit.fate.is_taken() && edit.fate.decision() == Some(decision))
    }

    fn inverse_of(&self, chosen: impl Fn(&Edit) -> bool) -> Vec<Hunk> {
        let changes = self.edits.changes(chosen, Edit::replaced).into_iter();
        self.hunks_of(&changes.map(Change::inverted).collect::<Vec<_>>())
    }

    /// The text and its links without the accepts and undos that were never saved, if there are any.
    pub(super) fn without_unsaved_decisions(&self) -> Option<(Rope, Links)> {
        let mut hunks = self.inverse_of(|edit| edit.fate.is_unsaved() && !edit.is_on_disk);
        let undone =
            self.edits.changes(|edit| edit.fate.is_open() && edit.is_on_disk, |edit| &edit.old);
        let mut redone = self.hunks_of(&undone);
        redone.retain(|own| {
            let is_above = |upper: &Hunk, lower: &Hunk| {
                upper.change.span.end <= lower.change.span.start
                    && upper.lines.end <= lower.lines.start
            };
            let is_apart = |other: &Hunk| is_above(own, other) || is_above(other, own);
            !own.conflict && hunks.iter().all(is_apart)
        });
        hunks.extend(redone);
        hunks.sort_by_key(|hunk| hunk.change.span.start);
        (!hunks.is_empty()).then(|| self.result_of(&hunks))
    }

    /// The user's text and its links, once these hunks are made.
    pub(super) fn result_of(&self, hunks: &[Hunk]) -> (Rope, Links) {
        let relinked = hunks.iter().map(|hunk| (hunk.lines.clone(), hunk.change.after.clone()));
        (splice::apply(&self.text, &self.splices(hunks)), self.links.with_kept(relinked.collect()))
    }

    /// What undoes these hunks of an accept. They are pending once the text shows that.
    pub(crate) fn undo(&mut self, ids: &HashSet<HunkId>, decision: DecisionId) -> Vec<Replacement> {
        let chosen = |patch: &Self| -> Vec<Hunk> {
            patch.inverse(decision).into_iter().filter(|hunk| ids.contains(&hunk.id)).collect()
        };
        let plain = |hunks: &[Hunk]| -> Vec<Hunk> {
            hunks.iter().filter(|hunk| !hunk.conflict).cloned().collect()
        };
        let hunks = chosen(self);
        let places: Vec<_> = plain(&hunks).into_iter().map(|hunk| hunk.lines).collect();
        let hunks =
            self.prepare(&hunks, chosen, |patch| patch.close_made(&places)).unwrap_or(hunks);
        let give_ids = |patch: &mut Self| patch.give_ids(&places, Reach::Anchors);
        let hunks = self.prepare(&hunks, chosen, give_ids).unwrap_or(hunks);

        // New anchors are for the time after the undo, and have no say in what it replaces.
        self.anchor_anew(&plain(&hunks));
        let sent = self.send(&hunks, None);
        self.land(&self.text.clone());
        sent
    }

    /// Makes an `update` before the `shown` hunks are sent, unless that would change what any of them
    /// replaces: the user has decided on what they saw. If the update is made, returns the hunks as
    /// `find` then has them.
    fn prepare(
        &mut self,
        shown: &[Hunk],
        find: impl FnOnce(&Self) -> Vec<Hunk>,
        update: impl FnOnce(&mut Self),
    ) -> Option<Vec<Hunk>> {
        let mut copy = self.clone();
        update(&mut copy);
        let hunks = find(&copy);
        shown.iter().map(Hunk::place).eq(hunks.iter().map(Hunk::place)).then(|| {
            *self = copy;
            hunks
        })
    }

    /// Nothing that we do ourselves takes the place of an insertion that `was_pending`, even if it
    /// takes the insertion's last neighbour.
    pub(super) fn keep_anchored(&mut self, was_pending: impl Fn(HunkId) -> bool) {
        // A neighbour that the user has rewritten is no anchor until it has an id of its own.
        let mut places: Vec<_> =
            self.adrift(&was_pending).into_iter().map(|hunk| hunk.lines).collect();
        // With ids, the typed lines in an insertion's gap would become its rivals.
        places.retain(LineRange::is_empty);
        self.give_ids(&places, Reach::Anchors);
        self.anchor_anew(&self.adrift(&was_pending));
    }

    fn adrift(&self, was_pending: impl Fn(HunkId) -> bool) -> Vec<Hunk> {
        let adrift = self.hunks().iter().filter(|hunk| {
            let is_insertion =
                hunk.change.before.is_empty() && self.links.ids_of(&hunk.lines).is_empty();
            hunk.conflict && is_insertion && was_pending(hunk.id)
        });
        adrift.cloned().collect()
    }

    /// The place of these hunks is known, whatever has become of their old neighbours.
    fn anchor_anew(&mut self, hunks: &[Hunk]) {
        let (total, links) = (lines::count(&self.weave), self.links.clone());
        if !hunks.is_empty() {
            self.update_edits(|edits| {
                for hunk in hunks {
                    let gap = links.ids_between(&hunk.lines, total);
                    for member in &hunk.change.members {
                        (edits[*member].gap, edits[*member].rivals) =
                            (gap.clone(), LineIds::default());
                    }
                }
            });
        }
    }

    fn send(&mut self, hunks: &[Hunk], accept: Option<DecisionId>) -> Vec<Replacement> {
        let (text, links) = self.result_of(hunks);
        let members = hunks.iter().flat_map(|hunk| &hunk.change.members);
        let edits = Arc::new(members.map(|member| self.edits[*member].id).collect());
        let (expected, start) = (Moment::new(text, links, self.edits.clone()), self.text.clone());
        self.in_flight = Some(Arc::new(InFlight {
            expected,
            start,
            edits,
            conflicts: self.conflicts().collect(),
            accept,
        }));
        hunks.iter().map(|hunk| self.replacement(hunk)).collect()
    }

    /// If `text` is what the edit in flight makes, the decision is carried out. Says whether it is.
    pub(super) fn land(&mut self, text: &Rope) -> bool {
        // A change to the final newline alone has landed only when the newline shows it.
        let is_expected = |expected: &Rope| {
            lines::same_file(expected, text)
                && (lines::is_terminated(expected) == lines::is_terminated(text)
                    || !lines::same_file(&self.text, text))
        };
        let Some(sent) = self.in_flight.take_if(|sent| is_expected(&sent.expected.text)) else {
            return false;
        };
        // An editor may report one edit in parts. What those seemed to show was no decision.
        if !compare::equal(&self.text, &sent.start) {
            self.memory.forget_since(&sent.start);
        }
        if sent.accept.is_none() {
            self.memory.note_undo(&sent.edits);
        }
        let at_start: HashMap<_, _> =
            sent.expected.edits.iter().map(|edit| (edit.id, edit)).collect();
        self.update_edits(|edits| {
            for edit in edits.iter_mut().filter(|edit| !edit.fate.is_rejected()) {
                let Some(then) = at_start.get(&edit.id).filter(|then| !then.fate.is_rejected())
                else {
                    continue;
                };
                match (sent.edits.contains(&edit.id), sent.accept) {
                    (true, Some(decision)) => {
                        edit.decide(Fate::accepted(decision), Verdict::Accepted)
                    }
                    (true, None) => edit.decide(then.fate.taken_back(), Verdict::Undone),
                    (false, _) if edit.fate.is_open() != then.fate.is_open() => {
                        (edit.fate, edit.news) = (then.fate, then.news.clone());
                    }
                    (false, _) => {}
                }
            }
        });
        self.take_links(text, &sent.expected);
        if sent.conflicts.is_disjoint(&sent.edits) {
            self.keep_anchored(|id| !sent.conflicts.contains(&id));
        }
        // To undo a taken conflict brings back lines of the user's, which may well settle a doubt.
        let has_overruled = |edit: &Edit| edit.overruled.is_some() && sent.edits.contains(&edit.id);
        if sent.accept.is_some() || !self.edits.iter().any(has_overruled) {
            self.keep_in_doubt(&sent.conflicts, |_| true);
        }
        self.keep_moved(&sent.conflicts, &LineIds::default());
        self.keep_hidden(&sent.conflicts);
        self.is_as_decided = true;
        true
    }

    /// Whether `text` is the work of an accept or an undo that is landing, and so not the user's own.
    pub(crate) fn is_landing(&self, text: &Rope) -> bool {
        let expected = self.in_flight.as_ref().map(|sent| &sent.expected.text);
        let made = expected.or(self.is_as_decided.then_some(&self.text));
        made.is_some_and(|made| {
            lines::same_file(made, text) || [made, text].into_iter().all(lines::is_blank)
        })
    }

    /// The editor has turned down the edit in flight. It may yet report that it made this file's part.
    pub(crate) fn abandon(&mut self) {
        if let Some(sent) = self.in_flight.take() {
            self.memory.push(sent.expected.clone());
        }
    }

    pub(crate) fn reject(
        &mut self,
        ids: &HashSet<HunkId>,
        decision: DecisionId,
        reason: Option<&str>,
    ) {
        let chosen = self.edits.open().iter().filter(|change| ids.contains(&change.id));
        let members: Vec<_> = chosen.flat_map(|change| change.members.to_vec()).collect();
        if !members.is_empty() {
            self.last_rejects.push(decision);
            let verdict = Verdict::Rejected { reason: reason.map(Into::into) };
            self.update_edits(|edits| {
                for member in members {
                    let edit = &mut edits[member];
                    if let Fate::Open { offered } = edit.fate {
                        edit.offered_before_reject = offered;
                    }
                    edit.decide(Fate::Rejected { decision }, verdict.clone());
                }
            });
        }
    }

    /// The hunks that a reject dropped.
    pub(crate) fn rejected(&self, decision: DecisionId) -> Vec<Hunk> {
        let fate = Fate::Rejected { decision };
        self.hunks_of(&self.edits.changes(|edit| edit.fate == fate, |edit| &edit.old))
    }

    /// Takes back a reject. Returns how many of its hunks newer ones have taken the place of.
    pub(crate) fn restore(&mut self, decision: DecisionId) -> usize {
        let fate = Fate::Rejected { decision };
        let mut superseded = self.rejected(decision);
        superseded.retain(|old| {
            let is_rival = |new: &Hunk| {
                diff::overlap(&new.lines, &old.lines)
                    || (old.change.span == FILE_END && new.change.final_newline.is_some())
            };
            self.hunks().iter().any(|new| decision.precedes(new.id) && is_rival(new))
        });
        self.withdraw(&self.members(&superseded));
        let restored = self.edits.iter().filter(|edit| edit.fate == fate);
        let spans: LineIds = restored.map(|edit| edit.span.clone()).collect();
        self.update_edits(|edits| {
            for edit in edits.iter_mut().filter(|edit| edit.fate == fate) {
                // The editor's undo or the disk may still bring it back, as the accept that it once was.
                let offered =
                    edit.offered_before_reject.take().or(edit.is_on_disk.then_some(decision));
                edit.decide(Fate::Open { offered }, Verdict::Restored);
            }
        });
        // What the user typed meanwhile was not compared with these edits.
        if !self.last_rejects.contains(&decision) {
            self.settle_spans(&spans);
            self.close_applied(&spans, |_, _| None);
        }
        superseded.len()
    }

    /// The user's text is on the disk.
    pub(crate) fn mark_saved(&mut self) {
        let is_news =
            |edit: &Edit| edit.fate.is_unsaved() || edit.is_on_disk != edit.fate.is_taken();
        if self.edits.iter().any(is_news) {
            let before_reload = self.before_reload.take();
            self.update_edits(|edits| {
                for edit in edits {
                    (edit.fate, edit.is_on_disk) = (edit.fate.saved(), edit.fate.is_taken());
                    edit.overruled_on_disk = edit.overruled.clone().filter(|_| edit.is_on_disk);
                }
            });
            self.before_reload = before_reload;
        }
    }

    /// Drops what is kept only to follow the user's next steps.
    pub(crate) fn forget_history(&mut self) {
        (self.memory, self.in_flight, self.before_reload, self.doubted_steps, self.cut) =
            Default::default();
    }

    /// Drops the edits whose fate is `chosen`.
    pub(crate) fn forget(&mut self, chosen: impl Fn(Fate) -> bool) {
        let ids = self.edits.iter().filter(|edit| chosen(edit.fate)).map(|edit| edit.id);
        self.withdraw(&ids.collect());
    }

    /// What has become of the edits since this was last asked.
    pub(crate) fn take_news(&mut self) -> Vec<News> {
        // By index: what the user has done by hand.
        let mut by_hand = HashMap::new();
        for change in self.edits.open() {
            let verdict = match self.locate_as_shown(change).1 {
                State::Applied => Verdict::MadeByHand,
                State::Conflict => Verdict::EditedByHand,
                State::Pending | State::Void => continue,
            };
            by_hand.extend(change.members.iter().map(|member| (*member, verdict.clone())));
        }
        for taken in self.edits.taken() {
            for (position, member) in taken.members.iter().enumerate() {
                let is_on_top = self.edits.with_dependents(taken, position).len() == 1;
                let inverse = self.edits.combine(&[*member], Edit::replaced).inverted();
                if is_on_top && self.locate(&inverse).1 != State::Pending {
                    by_hand.insert(*member, Verdict::EditedByHand);
                }
            }
        }
        by_hand.retain(|index, verdict| {
            *verdict == Verdict::MadeByHand || !self.edits[*index].is_known_as_edited
        });

        let news = self.edits.iter().enumerate().filter_map(|(index, edit)| {
            let verdict = by_hand.get(&index).or(edit.news.as_ref())?.clone();
            let (lines, _) = self.locate(&self.edits.combine(&[index], |edit| &edit.old));
            let (old, new) = (self.text_of(&edit.old), self.text_of(&edit.new));
            Some(News { id: edit.id, verdict, lines, old, new })
        });
        let news: Vec<_> = news.collect();
        if !news.is_empty() {
            let conflicts = self.conflicts().collect();
            self.update_edits(|edits| {
                edits.iter_mut().for_each(|edit| edit.news = None);
                for (index, verdict) in by_hand {
                    match verdict {
                        Verdict::MadeByHand => edits[index].fate = Fate::Made,
                        _ => edits[index].is_known_as_edited = true,
                    }
                }
            });
            self.keep_in_doubt(&conflicts, |_| true);
        }
        news
    }
}
