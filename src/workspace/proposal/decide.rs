//! Rejecting and undoing, and what the model is told of the user's decisions.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use super::{Changes, Delivery, FileEdits, Item, Proposal};
use crate::{
    text::patch::{DecisionId, Fate, HunkId, Verdict},
    workspace::{
        documents::Documents,
        operation::{Action, Operation, Progress},
        path::FilePath,
    },
};

/// How far back undo reaches.
const MAX_DECISIONS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
pub(crate) enum DecisionKind {
    Accept,
    Reject,
}

/// What became of a hunk, for the model's next turn.
#[derive(Clone, Debug)]
pub(crate) struct Note {
    pub(crate) verdict: Verdict,
    pub(crate) item: Item,
    pub(crate) old: String,
    pub(crate) new: String,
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
    fn decisions(&self) -> BTreeSet<DecisionId> {
        let mut decisions: Vec<_> = self.fates().filter_map(|(_, fate)| fate.decision()).collect();
        decisions.dedup();
        decisions.into_iter().collect()
    }

    pub(in crate::workspace) fn new_decision(&mut self) -> DecisionId {
        if let Some(&oldest) = self.decisions().iter().nth_back(MAX_DECISIONS - 1) {
            self.forget(|fate| fate.decision().is_some_and(|decision| decision <= oldest));
        }
        DecisionId::fresh()
    }

    /// The decision that an undo would take back. For an accept, with the changes that would do so;
    /// for a reject, with those that it dropped.
    pub(in crate::workspace) fn undoable(
        &self,
        documents: &Documents,
    ) -> Option<(DecisionId, DecisionKind, Changes<'_>)> {
        self.decisions().into_iter().rev().find_map(|decision| {
            if self.fates().any(|(_, fate)| fate == Fate::Rejected { decision }) {
                return Some((decision, DecisionKind::Reject, self.rejected(decision)));
            }
            // The user may have taken an accept back some other way.
            let inverse = self.inverse(documents, decision);
            (!inverse.is_empty()).then_some((decision, DecisionKind::Accept, inverse))
        })
    }

    /// What would undo an accept.
    pub(super) fn inverse(&self, documents: &Documents, decision: DecisionId) -> Changes<'_> {
        let mut changes = Changes::default();
        for (path, patch) in &self.patches {
            let has_text = || documents.current(path).is_some_and(|file| file.text().is_some());
            let hunks = patch.inverse(decision);
            if !hunks.is_empty() && has_text() && self.creation(documents, path).is_none() {
                changes
                    .edits
                    .insert(path, FileEdits { patch, hunks: hunks.into(), is_orphaned: false });
            }
        }
        for operation in self.decided_by(decision).map(Operation::inverted) {
            let progress = match operation.progress(documents) {
                Progress::Pending if self.would_cancel_conflict(documents, &operation) => {
                    Progress::Conflict
                }
                progress => progress,
            };
            changes.add_operation(operation, progress);
        }
        changes
    }

    fn rejected(&self, decision: DecisionId) -> Changes<'_> {
        let edits = self.patches.iter().map(|(path, patch)| {
            (path, FileEdits { patch, hunks: patch.rejected(decision).into(), is_orphaned: false })
        });
        Changes {
            edits: edits.filter(|(_, edits)| !edits.hunks.is_empty()).collect(),
            operations: self
                .decided_by(decision)
                .map(|operation| (operation.clone(), false))
                .collect(),
        }
    }

    fn decided_by(&self, decision: DecisionId) -> impl Iterator<Item = &Operation> {
        let operations = self.operations.iter().map(|operation| &**operation);
        operations.filter(move |operation| operation.fate.decision() == Some(decision))
    }

    pub(in crate::workspace) fn reject(
        &mut self,
        documents: &Documents,
        ids: &[HunkId],
        reason: Option<&str>,
    ) {
        let ids: HashSet<_> = ids.iter().copied().collect();
        let mut items = self.pending(documents).items(documents);
        items.retain(|item| ids.contains(&item.id));
        if items.is_empty() {
            return;
        }
        let decision = self.new_decision();
        self.rejections += 1;
        items.dedup_by(|a, b| a.path == b.path && a.is_operation == b.is_operation);
        for Item { id, path, is_operation, .. } in items {
            if is_operation {
                self.fold_into_creation(documents, &path);
                let verdict = Verdict::Rejected { reason: reason.map(Into::into) };
                self.update_operation(id, |own| own.decide(Fate::Rejected { decision }, verdict));
            } else {
                self.update_patch(&path, |patch| patch.reject(&ids, decision, reason));
            }
        }
    }

    pub(in crate::workspace) fn undo(&mut self, documents: &Documents, force: bool) -> Undo {
        let Some((decision, kind, changes)) = self.undoable(documents) else {
            return Undo::Nothing;
        };
        let items = changes.items(documents);
        if kind == DecisionKind::Reject {
            let superseded = self.restore_rejected(documents, decision);
            return Undo::Restored { count: items.len() - superseded, superseded };
        }
        let conflicts = items.iter().filter(|item| item.conflict);
        let mut overlapped: Vec<_> = conflicts.clone().map(|item| item.path.clone()).collect();
        overlapped.dedup();
        if !force && !overlapped.is_empty() {
            return Undo::Overlaps(overlapped);
        }
        let agreed = conflicts.map(|item| (item.id, changes.shown(documents, item).old_text));
        Undo::Send(Box::new(Delivery::new(decision, true, &items, agreed.collect())))
    }

    /// Returns how many of its hunks newer ones have taken the place of.
    fn restore_rejected(&mut self, documents: &Documents, decision: DecisionId) -> usize {
        let (fate, mut superseded) = (Fate::Rejected { decision }, 0);
        let operations: Vec<_> = self.decided_by(decision).cloned().collect();
        for operation in operations {
            let keeps_edits =
                matches!(operation.action, Action::RenameTo(_) | Action::SetExecutable(_));
            let has_newer_edits = |path| {
                let hunks = self.patches.get(path).map_or(&[][..], |patch| patch.hunks());
                hunks.iter().any(|hunk| decision.precedes(hunk.id))
            };
            if operation.paths().any(|path| {
                self.operation_since(decision, path).is_some()
                    || (!keeps_edits && has_newer_edits(path))
            }) {
                self.operations.retain(|own| own.id != operation.id);
                superseded += 1;
            } else {
                self.update_operation(operation.id, |own| own.decide(Fate::NEW, Verdict::Restored));
            }
        }
        let has_rejected = |path: &FilePath| self.patches[path].fates().any(|(_, own)| own == fate);
        for path in
            self.patches.keys().filter(|path| has_rejected(path)).cloned().collect::<Vec<_>>()
        {
            let is_replaced = self.operation_since(decision, &path).is_some_and(|operation| {
                matches!(operation.action, Action::Delete(_) | Action::Replace { .. })
            });
            let is_replaced = is_replaced || self.creation(documents, &path).is_some();
            let count = self.update_patch(&path, |patch| {
                if !is_replaced {
                    return patch.restore(decision);
                }
                let count = patch.rejected(decision).len();
                patch.forget(|own| own == fate);
                count
            });
            superseded += count.unwrap_or_default();
        }
        self.join_operations();
        superseded
    }

    /// The undecided operation on `path` that the agent proposed after `decision`.
    fn operation_since(&self, decision: DecisionId, path: &FilePath) -> Option<&Operation> {
        let open = self.operations.iter().filter(|own| own.fate.is_open() && own.touches(path));
        open.map(|own| &**own).find(|own| decision.precedes(own.id))
    }

    /// What has become of hunks since this was last asked.
    pub(in crate::workspace) fn take_notes(&mut self, documents: &Documents) -> Vec<Note> {
        let mut notes = Vec::new();
        for (path, patch) in &mut self.patches {
            notes.extend(Arc::make_mut(patch).take_news().into_iter().map(|news| Note {
                verdict: news.verdict,
                item: Item::of_lines(news.id, path, news.lines, false),
                old: news.old,
                new: news.new,
            }));
        }
        for operation in self.operations.iter_mut().map(Arc::make_mut) {
            match Some(operation.progress(documents)).filter(|_| operation.fate.is_open()) {
                Some(Progress::Applied) => operation.decide(Fate::Made, Verdict::MadeByHand),
                Some(Progress::Conflict) if !operation.is_known_as_edited => {
                    (operation.news, operation.is_known_as_edited) =
                        (Some(Verdict::EditedByHand), true);
                }
                _ => {}
            }
            notes.extend(operation.news.take().map(|verdict| {
                let (old, new) = operation.texts(None);
                Note { verdict, item: Item::of_operation(operation, 0, false), old, new }
            }));
        }
        notes.sort_by_key(|note| note.item.id);
        notes
    }
}
