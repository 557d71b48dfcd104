//! One conversation's pending changes, and the user's decisions on them.
//!
//! A hunk counts as accepted or undone only once its text shows up in the user's file, whatever
//! the editor answered.

mod batch;
mod delivery;
mod saved;

use std::collections::{BTreeMap, HashMap, HashSet};

use ropey::Rope;
use serde::{Deserialize, Serialize};

pub(crate) use self::{delivery::Delivery, saved::SavedProposal};
use super::{
    changes::{Changes, Item, Operation, Typing},
    documents::Documents,
    path::FilePath,
};
use crate::text::{diff::LineEdit, patch::HunkId};

/// How far back undo reaches. Each decision follows every keystroke in its files.
const MAX_DECISIONS: usize = 100;

#[derive(Debug, Default)]
pub(super) struct Proposal {
    pub(super) pending: Changes,
    /// The undo stack.
    decisions: Vec<Decision>,
    next_decision: u64,
    pub(super) rejections: u64,
    accepts_sent: HashMap<HunkId, SentAccept>,
    undos_sent: HashSet<HunkId>,
    notes: BTreeMap<HunkId, Note>,
    noted_conflicts: HashSet<HunkId>,
    /// What it was reopened from, and its revision then.
    as_reopened: Option<(SavedProposal, u64)>,
    /// The pending changes may differ from when they were last published.
    pub(super) dirty: bool,
}

#[derive(Debug)]
struct Decision {
    id: DecisionId,
    kind: DecisionKind,
    /// For an accept its inverse, and for a reject what was dropped.
    changes: Changes,
    /// The files whose accepted text has reached the disk.
    saved: HashSet<FilePath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct DecisionId(u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum DecisionKind {
    Accept,
    Reject,
}

#[derive(Clone, Debug)]
struct SentAccept {
    decision: DecisionId,
    /// For a conflict, the user's text that it replaces and the text that it was written for.
    overruled: Option<(String, String)>,
}

/// What became of a hunk, for the model's next turn.
#[derive(Clone, Debug)]
pub(crate) struct Note {
    pub(crate) verdict: Verdict,
    pub(crate) item: Item,
    pub(crate) old: String,
    pub(crate) new: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Accepted,
    Rejected { reason: Option<String> },
    Undone,
    Restored,
    EditedByHand,
    MadeByHand,
}

/// Why the user's version of a file may have changed.
#[derive(Clone, Copy)]
pub(super) enum Cause<'a> {
    Typed(Typing<'a>),
    Saved,
    /// It was opened or closed, or the disk changed.
    Replaced,
}

/// What an undo would do.
pub(crate) enum Undo {
    Nothing,
    Restored {
        count: usize,
        superseded: usize,
    },
    Send(Box<Delivery>),
    /// Later changes overlap the accept in these files.
    Overlaps(Vec<FilePath>),
}

impl Proposal {
    fn all_changes(&self) -> impl Iterator<Item = &Changes> {
        std::iter::once(&self.pending)
            .chain(self.decisions.iter().map(|decision| &decision.changes))
    }

    pub(super) fn all_changes_mut(&mut self) -> impl Iterator<Item = &mut Changes> {
        std::iter::once(&mut self.pending)
            .chain(self.decisions.iter_mut().map(|decision| &mut decision.changes))
    }

    pub(super) fn paths(&self) -> HashSet<FilePath> {
        self.all_paths().cloned().collect()
    }

    pub(super) fn all_paths(&self) -> impl Iterator<Item = &FilePath> {
        self.all_changes().flat_map(Changes::paths)
    }

    pub(super) fn mentions(&self, path: &FilePath) -> bool {
        self.all_changes().any(|changes| changes.mentions(path))
    }

    pub(super) fn last_decision(&self) -> Option<(DecisionKind, &Changes)> {
        self.decisions.last().map(|decision| (decision.kind, &decision.changes))
    }

    /// If `after` is `before` with hunks that were sent to the editor, the edits that say so.
    pub(super) fn recognise(
        &self,
        path: &FilePath,
        before: &Rope,
        after: &Rope,
    ) -> Option<Vec<LineEdit>> {
        self.all_changes().enumerate().find_map(|(index, changes)| {
            let patch = &changes.edits.get(path)?.patch;
            let awaited = |id| match index {
                0 => self.accepts_sent.contains_key(&id) && !self.undos_sent.contains(&id),
                _ => self.undos_sent.contains(&id),
            };
            patch
                .base()
                .is_instance(before)
                .then(|| patch.recognise(after, |hunk| awaited(hunk.id)))?
        })
    }

    /// Catches up with the user's version of `path`. Returns the operations that have happened.
    pub(super) fn follow(
        &mut self,
        documents: &mut Documents,
        path: &FilePath,
        cause: Cause,
    ) -> Vec<Operation> {
        let typing = match cause {
            Cause::Typed(typing) => Some(typing),
            Cause::Saved | Cause::Replaced => None,
        };
        self.dirty |= self.pending.mentions(path);
        let awaited = |id| self.accepts_sent.contains_key(&id) && !self.undos_sent.contains(&id);
        let mut landed = self.pending.follow(documents, path, typing, awaited);
        let mut operations = landed.operations.clone();

        let (mut returned, mut by_hand) = (Vec::new(), Vec::new());
        for decision in &mut self.decisions {
            let undo_sent = |id| self.undos_sent.contains(&id);
            let mut undone = decision.changes.follow(documents, path, typing, undo_sent);
            if decision.kind == DecisionKind::Reject {
                continue;
            }
            operations.extend(undone.operations.iter().cloned());
            let discarded = matches!(cause, Cause::Replaced)
                && !decision.saved.contains(path)
                && documents.current(path).is_some_and(|file| file.text().is_some());
            returned.push(undone.take(|item| discarded || undo_sent(item.id)));
            if discarded && !documents.is_unsaved(path) {
                returned.push(decision.changes.take(|item| item.conflict && item.path == *path));
            }
            by_hand.push(undone);
        }

        for changes in by_hand {
            self.note(&changes.inverted(|_| {}), &Verdict::EditedByHand);
        }
        for changes in returned.into_iter().filter(|changes| !changes.is_empty()) {
            let changes = changes.inverted(|hunk| {
                if let Some(original) = hunk.overruled.take() {
                    hunk.original = original;
                }
            });
            self.note(&changes, &Verdict::Undone);
            self.pending.absorb(changes);
            self.dirty = true;
        }
        for item in landed.items() {
            let change = landed.take(|other| other.id == item.id);
            self.record_landing(item.id, change);
        }

        if matches!(cause, Cause::Saved) || documents.editor_text(path).is_none() {
            for decision in
                self.decisions.iter_mut().filter(|decision| decision.changes.mentions(path))
            {
                decision.saved.insert(path.clone());
            }
        }
        self.decisions.retain(|decision| !decision.changes.is_empty());
        operations
    }

    fn record_landing(&mut self, id: HunkId, change: Changes) {
        let Some(sent) = self.accepts_sent.get(&id).cloned() else {
            return self.note(&change, &Verdict::MadeByHand);
        };
        self.note(&change, &Verdict::Accepted);
        let inverse = change.inverted(|hunk| {
            if let Some((users_text, original)) = &sent.overruled {
                (hunk.replacement, hunk.overruled) = (users_text.clone(), Some(original.clone()));
            }
        });
        let decision = self.decision(sent.decision, DecisionKind::Accept);
        decision.saved.retain(|path| !inverse.mentions(path));
        decision.changes.absorb(inverse);
    }

    fn new_decision_id(&mut self) -> DecisionId {
        self.next_decision += 1;
        DecisionId(self.next_decision)
    }

    fn decision(&mut self, id: DecisionId, kind: DecisionKind) -> &mut Decision {
        let index =
            self.decisions.iter().position(|decision| decision.id == id).unwrap_or_else(|| {
                if self.decisions.len() == MAX_DECISIONS {
                    self.decisions.remove(0);
                }
                self.decisions.push(Decision {
                    id,
                    kind,
                    changes: Changes::default(),
                    saved: HashSet::new(),
                });
                self.decisions.len() - 1
            });
        &mut self.decisions[index]
    }

    pub(super) fn rekey(&mut self, from: &FilePath, to: &FilePath) {
        self.dirty |= self.pending.mentions(from);
        self.pending.rekey(from, to);
        for decision in &mut self.decisions {
            decision.changes.rekey(from, to);
            if decision.saved.remove(from) {
                decision.saved.insert(to.clone());
            }
        }
    }

    /// The text that the user's file had when its edits last followed it.
    pub(super) fn last_text(&self, path: &FilePath) -> Option<&Rope> {
        self.all_changes().find_map(|changes| Some(changes.edits.get(path)?.patch.base()))
    }

    pub(super) fn reject(&mut self, ids: &[HunkId], reason: Option<String>) {
        let rejected = self.pending.take(|item| ids.contains(&item.id));
        if rejected.is_empty() {
            return;
        }
        self.rejections += 1;
        self.note(&rejected, &Verdict::Rejected { reason });
        let id = self.new_decision_id();
        self.decision(id, DecisionKind::Reject).changes = rejected;
        self.dirty = true;
    }

    pub(super) fn undo(&mut self, force: bool) -> Undo {
        if let Some(rejection) = self.decisions.pop_if(|last| last.kind == DecisionKind::Reject) {
            let (wanted, had) = (rejection.changes.items().len(), self.pending.items().len());
            self.note(&rejection.changes, &Verdict::Restored);
            self.pending.absorb(rejection.changes);
            self.dirty = true;
            let count = self.pending.items().len() - had;
            return Undo::Restored { count, superseded: wanted - count };
        }
        let Some(decision) = self.decisions.last() else { return Undo::Nothing };
        let items = decision.changes.items();
        let mut overlapped: Vec<_> =
            items.iter().filter(|item| item.conflict).map(|item| item.path.clone()).collect();
        overlapped.dedup();
        if force || overlapped.is_empty() {
            Undo::Send(Box::new(Delivery::undo(decision.id, &items)))
        } else {
            Undo::Overlaps(overlapped)
        }
    }

    fn note(&mut self, changes: &Changes, verdict: &Verdict) {
        for item in changes.items() {
            let (old, new) = changes.texts(&item);
            self.notes.insert(item.id, Note { verdict: verdict.clone(), item, old, new });
        }
    }

    /// What has become of hunks since this was last asked.
    pub(super) fn take_notes(&mut self) -> Vec<Note> {
        let is_news = |item: &Item| item.conflict && !self.noted_conflicts.contains(&item.id);
        let news = |changes: &Changes| match changes.items().iter().any(is_news) {
            true => changes.clone().take(is_news),
            false => Changes::default(),
        };
        let mut touched = vec![news(&self.pending)];
        for decision in
            self.decisions.iter().filter(|decision| decision.kind == DecisionKind::Accept)
        {
            touched.push(news(&decision.changes).inverted(|_| {}));
        }
        for changes in touched {
            self.noted_conflicts.extend(changes.items().iter().map(|item| item.id));
            self.note(&changes, &Verdict::EditedByHand);
        }
        std::mem::take(&mut self.notes).into_values().collect()
    }
}
