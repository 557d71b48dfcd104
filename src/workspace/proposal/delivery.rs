//! An accept or an undo on its way to the editor.
//!
//! It goes in batches, each planned from the text as it is just before sending. There is more than
//! one when the editor checks only one file's version at a time, and when a file is renamed before
//! it is edited.

use std::collections::{HashMap, HashSet};

use ropey::Rope;

use super::{Changes, Item, Proposal, batch::Batch};
use crate::{
    host::HunkKind,
    text::{
        lines,
        patch::{DecisionId, HunkId, Patch},
    },
    workspace::{documents::Documents, path::FilePath},
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Delivery {
    pub(super) decision: DecisionId,
    pub(super) is_undo: bool,
    all: HashSet<HunkId>,
    unsent: HashSet<HunkId>,
    /// The conflicts to take, each with the text of the user's that they agreed to replace.
    agreed: HashMap<HunkId, String>,
    /// The batch in flight.
    pub(in crate::workspace) sent: Batch,
    /// What the editor says that it applied.
    confirmed: HashSet<HunkId>,
    /// The text that each file should have afterwards.
    pub(in crate::workspace) expected: HashMap<FilePath, Rope>,
    /// Held back until their buffers are reloaded.
    pub(crate) waiting: Vec<Item>,
    pub(crate) problems: Vec<Problem>,
    /// The files that it went to.
    pub(crate) files: Vec<FilePath>,
    /// The former names of the files that it moved.
    pub(crate) vacated: Vec<FilePath>,
    /// Those that held unsaved text of the user's before.
    pub(crate) were_unsaved: Vec<FilePath>,
    /// The user has yet to say which of it they want.
    pub(crate) is_preview: bool,
}

/// Why a file was left alone, worded to follow its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Problem {
    pub(crate) path: FilePath,
    pub(crate) reason: String,
}

impl Delivery {
    pub(in crate::workspace) fn new(
        decision: DecisionId,
        is_undo: bool,
        items: &[Item],
        agreed: HashMap<HunkId, String>,
    ) -> Self {
        let all: HashSet<_> = items.iter().map(|item| item.id).collect();
        Self { decision, is_undo, unsent: all.clone(), all, agreed, ..Self::default() }
    }

    pub(crate) fn is_undo(&self) -> bool {
        self.is_undo
    }

    /// In rising order.
    pub(crate) fn hunks(&self) -> Vec<HunkId> {
        let mut hunks = Vec::from_iter(self.all.iter().copied());
        hunks.sort_unstable();
        hunks
    }

    /// Starts over with the hunks that were waiting and are still `outstanding`.
    pub(crate) fn resume(&mut self, outstanding: &[Item]) {
        self.all = self.waiting.drain(..).map(|item| item.id).collect();
        self.all.retain(|id| outstanding.iter().any(|item| item.id == *id));
        self.unsent = self.all.clone();
        self.problems.clear();
        self.files.clear();
        self.vacated.clear();
    }

    /// The editor says that it applied the batch.
    pub(in crate::workspace) fn confirm(&mut self) {
        self.confirmed.extend(&self.sent.ids);
    }

    pub(in crate::workspace) fn fail(&mut self, path: &FilePath, reason: String) {
        self.problems.push(Problem { path: path.clone(), reason });
    }
}

impl Proposal {
    pub(super) fn changes_of(&self, documents: &Documents, delivery: &Delivery) -> Changes<'_> {
        match delivery.is_undo {
            true => self.inverse(documents, delivery.decision),
            false => self.pending(documents),
        }
    }

    fn missing(
        &self,
        documents: &Documents,
        delivery: &Delivery,
        ids: &HashSet<HunkId>,
    ) -> Vec<Item> {
        let mut items = self.changes_of(documents, delivery).items(documents);
        items.retain(|item| ids.contains(&item.id));
        items
    }

    /// The files of the next batch, in order. None are left at the end.
    pub(in crate::workspace) fn next_files(
        &self,
        documents: &Documents,
        delivery: &Delivery,
    ) -> Vec<FilePath> {
        if delivery.unsent.is_empty() {
            return Vec::new();
        }
        let items = self.missing(documents, delivery, &delivery.unsent);
        let count = if documents.editor.checks_every_version { items.len() } else { 1 };
        let mut paths: Vec<_> = items.into_iter().take(count).map(|item| item.path).collect();
        paths.dedup();
        paths
    }

    /// Plans the batch for `files`, and marks what is in it as in flight.
    pub(in crate::workspace) fn plan(
        &mut self,
        documents: &Documents,
        delivery: &mut Delivery,
        files: &[FilePath],
    ) {
        let before = self.clone();
        let changes = before.changes_of(documents, delivery);
        let mut items = changes.items(documents);
        items.retain(|item| {
            delivery.unsent.contains(&item.id) && files.binary_search(&item.path).is_ok()
        });
        // A preview must show everything at once, so there a file is edited under its old name.
        let is_preview = delivery.is_preview;
        items.sort_by_key(|item| is_preview && item.kind == HunkKind::Rename);
        let renames = items.iter().filter(|item| item.kind == HunkKind::Rename && !is_preview);
        let renamed: Vec<_> = renames.map(|item| &item.path).collect();

        let mut deleted = None;
        let mut batch = Batch::new(files, delivery.decision, delivery.is_undo, delivery.is_preview);
        for group in items.chunk_by(|a, b| a.path == b.path && a.is_operation == b.is_operation) {
            let Item { path, kind, is_operation, renamed_to, .. } = &group[0];
            if !is_operation && renamed.contains(&path) {
                continue;
            }
            group.iter().for_each(|item| _ = delivery.unsent.remove(&item.id));
            if deleted == Some(path) {
                delivery.fail(path, "is deleted by this accept, so its edits were left out".into());
                continue;
            }
            let is_agreed = |item: &Item| {
                let agreed = delivery.agreed.get(&item.id);
                agreed
                    .is_some_and(|text| lines::same(text, &changes.shown(documents, item).old_text))
            };
            let ready: Vec<_> =
                group.iter().filter(|item| !item.conflict || is_agreed(item)).cloned().collect();
            if ready.len() < group.len() {
                delivery.fail(path, "was changed meanwhile, which made a conflict".into());
            }
            if ready.is_empty() {
                continue;
            }
            let target = renamed_to.as_ref().unwrap_or(path);
            if *kind != HunkKind::Create
                && documents.is_stale(path)
                && documents.disk(path).is_some()
            {
                delivery.waiting.extend(ready);
            } else if let Err(reason) =
                batch.add(self, documents, changes.operation(&ready[0]), &ready)
            {
                delivery.fail(path, reason);
            } else {
                delivery.were_unsaved.extend(documents.is_unsaved(path).then(|| target.clone()));
                deleted = (*kind == HunkKind::Delete && !delivery.is_undo).then_some(path);
                delivery.files.push(target.clone());
                delivery.vacated.extend(renamed_to.is_some().then(|| path.clone()));
            }
        }
        delivery.expected.extend(batch.expected.iter().cloned());
        delivery.sent = batch;
    }

    /// What is in flight for `path` will not arrive.
    pub(in crate::workspace) fn abandon(&mut self, path: &FilePath) {
        self.update_patch(path, Patch::abandon);
        let operations = self.operations.iter().filter(|own| own.is_in_flight && own.touches(path));
        for id in operations.map(|operation| operation.id).collect::<Vec<_>>() {
            self.update_operation(id, |operation| operation.is_in_flight = false);
        }
    }

    /// The files of the last batch that the editor has edited, but will never tell us about.
    pub(in crate::workspace) fn unreported(
        &self,
        documents: &Documents,
        delivery: &Delivery,
    ) -> Vec<(FilePath, Rope)> {
        let missing = self.missing(documents, delivery, &delivery.sent.ids);
        let is_unreported = |(path, _): &&(FilePath, Rope)| {
            !delivery.is_preview
                && !documents.editor.is_read_on_request
                && documents.buffer(path).is_none()
                && missing.iter().any(|item| item.path == *path)
        };
        delivery.sent.expected.iter().filter(is_unreported).cloned().collect()
    }

    pub(in crate::workspace) fn has_landed(
        &self,
        documents: &Documents,
        delivery: &Delivery,
    ) -> bool {
        self.missing(documents, delivery, &delivery.confirmed).is_empty()
    }

    /// The items of the delivery that are not in the user's files.
    pub(in crate::workspace) fn undelivered(
        &self,
        documents: &Documents,
        delivery: &Delivery,
    ) -> Vec<Item> {
        self.missing(documents, delivery, &delivery.all)
    }
}
