//! An accept or an undo on its way to the editor.
//!
//! It goes in batches, each planned from the text as it is just before sending. There is more than
//! one when the editor checks only one file's version at a time, and when a file is renamed before
//! it is edited.

use std::collections::HashSet;

use super::{DecisionId, Proposal, SentAccept, batch::Batch};
use crate::{
    host::{Editor, FileEdit, HunkKind},
    text::{lines, patch::HunkId},
    workspace::{
        changes::{Changes, Item},
        documents::Documents,
        path::FilePath,
    },
};

#[derive(Debug)]
pub(crate) struct Delivery {
    decision: DecisionId,
    is_undo: bool,
    all: HashSet<HunkId>,
    unsent: HashSet<HunkId>,
    /// Conflicts whose proposed side the user chose.
    forced: HashSet<HunkId>,
    /// The batch in flight.
    sent: Batch,
    /// What the editor says that it applied.
    confirmed: HashSet<HunkId>,
    /// Held back until their buffers are reloaded.
    pub(crate) waiting: Vec<Item>,
    pub(crate) problems: Vec<Problem>,
    /// The files that it went to.
    pub(crate) files: Vec<FilePath>,
    /// Those that held unsaved text of the user's before.
    pub(crate) were_unsaved: Vec<FilePath>,
    /// The user has yet to say which of it they want.
    pub(crate) is_preview: bool,
}

/// Why a file was left alone, worded to follow its name.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Problem {
    pub(crate) path: FilePath,
    pub(crate) reason: String,
}

impl Delivery {
    fn new(decision: DecisionId, is_undo: bool, items: &[Item]) -> Self {
        let all: HashSet<_> = items.iter().map(|item| item.id).collect();
        Self {
            decision,
            is_undo,
            unsent: all.clone(),
            all,
            forced: items.iter().filter(|item| item.conflict).map(|item| item.id).collect(),
            sent: Batch::default(),
            confirmed: HashSet::new(),
            waiting: Vec::new(),
            problems: Vec::new(),
            files: Vec::new(),
            were_unsaved: Vec::new(),
            is_preview: false,
        }
    }

    pub(super) fn undo(decision: DecisionId, items: &[Item]) -> Self {
        Self::new(decision, true, items)
    }

    pub(crate) fn is_undo(&self) -> bool {
        self.is_undo
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    pub(in crate::workspace) fn last_batch_files(&self) -> &[FilePath] {
        &self.sent.files
    }

    /// Starts over with the hunks that were waiting and are still `outstanding`.
    pub(crate) fn resume(&mut self, outstanding: &[Item]) {
        self.all = self.waiting.drain(..).map(|item| item.id).collect();
        self.all.retain(|id| outstanding.iter().any(|item| item.id == *id));
        self.unsent = self.all.clone();
        self.problems.clear();
        self.files.clear();
    }
}

impl Proposal {
    pub(in crate::workspace) fn accept(&mut self, items: &[Item]) -> Delivery {
        Delivery::new(self.new_decision_id(), false, items)
    }

    fn changes_of(&mut self, delivery: &Delivery) -> Option<&mut Changes> {
        if !delivery.is_undo {
            return Some(&mut self.pending);
        }
        let decision = self.decisions.iter_mut().find(|decision| decision.id == delivery.decision);
        decision.map(|decision| &mut decision.changes)
    }

    /// The files of the next batch, to be synced before it is planned. None are left at the end.
    pub(in crate::workspace) fn next_files(
        &mut self,
        editor: Editor,
        delivery: &Delivery,
    ) -> Vec<FilePath> {
        let items = self.missing(delivery, &delivery.unsent);
        let count = if editor.checks_every_version { items.len() } else { 1 };
        let mut paths: Vec<_> = items.into_iter().take(count).map(|item| item.path).collect();
        paths.dedup();
        paths
    }

    /// The batch for `files`, which is empty if all of it could be written without the editor.
    pub(in crate::workspace) fn batch(
        &mut self,
        documents: &Documents,
        delivery: &mut Delivery,
        files: &[FilePath],
    ) -> Option<Vec<FileEdit>> {
        let mut items = self.missing(delivery, &delivery.unsent);
        items.retain(|item| files.binary_search(&item.path).is_ok());
        let changes = self.changes_of(delivery)?;
        let renamed: Vec<_> = items
            .iter()
            .filter(|item| item.kind == HunkKind::Rename)
            .map(|item| &item.path)
            .collect();

        let mut batch =
            Batch { files: files.to_vec(), is_preview: delivery.is_preview, ..Batch::default() };
        for group in items.chunk_by(|a, b| a.path == b.path && a.is_operation == b.is_operation) {
            let path = &group[0].path;
            if !group[0].is_operation && renamed.contains(&path) {
                continue;
            }
            for item in group {
                delivery.unsent.remove(&item.id);
            }
            let (ready, overlapped): (Vec<_>, Vec<_>) = group
                .iter()
                .cloned()
                .partition(|item| !item.conflict || delivery.forced.contains(&item.id));
            let mut problem =
                |reason: String| delivery.problems.push(Problem { path: path.clone(), reason });
            if !overlapped.is_empty() {
                problem("was changed meanwhile, which made a conflict".into());
            }
            if ready.is_empty() {
                continue;
            }
            if group[0].kind != HunkKind::Create
                && documents.is_outdated(path)
                && documents.disk(path).is_some()
            {
                delivery.waiting.extend(ready);
            } else if let Err(reason) = batch.add(documents, changes, &ready, delivery.is_undo) {
                problem(reason);
            } else {
                delivery.were_unsaved.extend(
                    documents
                        .is_unsaved(path)
                        .then(|| group[0].renamed_to.as_ref().unwrap_or(path).clone()),
                );
                delivery.files.push(group[0].renamed_to.as_ref().unwrap_or(path).clone());
            }
        }

        let mut sent = changes.items();
        sent.retain(|item| batch.ids.contains(&item.id));
        let overruled = |item: &Item| {
            let (patch, hunk) = changes.hunk(item).filter(|_| item.conflict)?;
            Some((lines::slice(patch.base(), &hunk.lines), hunk.original.clone()))
        };
        let sent: Vec<_> = sent.iter().map(|item| (item.id, overruled(item))).collect();
        for (id, overruled) in sent {
            if delivery.is_undo {
                self.undos_sent.insert(id);
            } else {
                self.undos_sent.remove(&id);
                self.accepts_sent.insert(id, SentAccept { decision: delivery.decision, overruled });
            }
        }
        let edits = std::mem::take(&mut batch.edits);
        delivery.sent = batch;
        Some(edits)
    }

    /// The editor says that it applied the batch. For files that it does not report, that is all
    /// we will ever hear.
    pub(in crate::workspace) fn believe(
        &mut self,
        documents: &mut Documents,
        delivery: &mut Delivery,
    ) {
        let missing = self.missing(delivery, &delivery.sent.ids);
        delivery.confirmed.extend(&delivery.sent.ids);
        for (path, text) in std::mem::take(&mut delivery.sent.unreported) {
            if !delivery.is_preview
                && documents.buffer(&path).is_none()
                && missing.iter().any(|item| item.path == path)
            {
                documents.hold(&path, text);
            }
        }
    }

    pub(in crate::workspace) fn has_landed(&mut self, delivery: &Delivery) -> bool {
        self.missing(delivery, &delivery.confirmed).is_empty()
    }

    /// The items of the delivery that are not in the user's files.
    pub(in crate::workspace) fn undelivered(&mut self, delivery: &Delivery) -> Vec<Item> {
        self.missing(delivery, &delivery.all)
    }

    fn missing(&mut self, delivery: &Delivery, ids: &HashSet<HunkId>) -> Vec<Item> {
        let mut items =
            self.changes_of(delivery).map(|changes| changes.items()).unwrap_or_default();
        items.retain(|item| ids.contains(&item.id));
        items
    }
}
