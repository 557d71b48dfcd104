//! An undo can reopen an operation under a later one. The two then become one that does the work of
//! both, and come apart again if the editor's redo brings the first back.

use std::sync::Arc;

use super::Proposal;
use crate::{
    text::patch::{Fate, Verdict},
    workspace::{
        documents::Documents,
        operation::{self, Action, Operation, Progress},
        path::FilePath,
    },
};

/// A creation and the later rename or deletion, as they were before they became one. It is not stored.
#[derive(Clone, Debug)]
pub(super) struct Join {
    creation: Arc<Operation>,
    later: Arc<Operation>,
}

impl Join {
    pub(super) fn path(&self) -> &FilePath {
        &self.creation.path
    }
}

impl Proposal {
    pub(in crate::workspace) fn join_operations(&mut self) {
        let mut open: Vec<_> = self.operations.clone();
        open.retain(|operation| operation.fate.is_open());
        open.sort_by_key(|operation| operation.id);
        for (index, first) in open.iter().enumerate() {
            let Some(second) = open[index + 1..].iter().find(|second| second.path == first.path)
            else {
                continue;
            };
            let mut leaving = vec![first.id];
            match (&first.action, &second.action) {
                (Action::RenameTo(_), Action::RenameTo(to)) if *to == first.path => {
                    leaving.push(second.id);
                }
                (Action::RenameTo(_), Action::RenameTo(_) | Action::Delete(_)) => {}
                (Action::Create(_), Action::Delete(_)) => leaving.push(second.id),
                (Action::Create(_), Action::RenameTo(to)) => {
                    self.update_operation(second.id, |own| {
                        (own.path, own.action) = (to.clone(), first.action.clone());
                    });
                    self.rekey(&first.path, to);
                }
                _ => continue,
            }
            self.operations.retain(|operation| !leaving.contains(&operation.id));
            if matches!(first.action, Action::Create(_)) {
                self.joins.retain(|join| *join.path() != first.path);
                self.joins.push(Join { creation: first.clone(), later: second.clone() });
            }
        }
    }

    /// Whether `undo` takes back a creation whose later deletion is a conflict. The join would cancel
    /// the two, and so settle that conflict unasked.
    pub(super) fn would_cancel_conflict(&self, documents: &Documents, undo: &Operation) -> bool {
        self.operation_on(&undo.path).is_some_and(|later| {
            [later, undo].iter().all(|own| matches!(own.action, Action::Delete(_)))
                && later.progress(documents) == Progress::Conflict
        })
    }

    /// The first join whose created text is back in the editor. `earlier` has the files before the latest change.
    pub(in crate::workspace) fn redone_join(
        &self,
        documents: &Documents,
        earlier: &Documents,
    ) -> Option<usize> {
        self.joins.iter().position(|Join { creation, later }| {
            let path = &creation.path;
            // A new server hears of the buffer only after the disk, and with the typing since.
            let is_back =
                creation.progress(documents) == Progress::Applied || earlier.buffer(path).is_none();
            let is_undecided =
                |to| self.operation_on(to).is_some_and(|joined| joined.id == later.id);
            // If the text was saved, it is on the disk as soon as it is back.
            (documents.is_unsaved(path) || earlier.is_unsaved(path))
                && documents.current(path).is_some_and(|file| !operation::is_blank(&file))
                && is_back
                && self.operation_on(path).is_none()
                && later.renamed_to().is_none_or(is_undecided)
        })
    }

    pub(in crate::workspace) fn split_join(&mut self, index: usize) {
        let Join { mut creation, later } = self.joins.remove(index);
        if let Some(to) = later.renamed_to() {
            self.operations.retain(|joined| joined.id != later.id);
            self.rekey(to, &creation.path);
        }
        if let Fate::Open { offered: Some(decision) } = creation.fate {
            Arc::make_mut(&mut creation).decide(Fate::accepted(decision), Verdict::Accepted);
            self.operations.push(creation);
        }
        self.operations.push(later);
    }
}
