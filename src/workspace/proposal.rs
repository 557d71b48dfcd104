//! One conversation's changes, decided or not: a patch for each file, and operations on whole files.
//!
//! While a file's creation is undecided, its patch lies on the text to be created, and the two are
//! shown as one hunk. That is how later edits survive an undo of the creation.

mod batch;
mod decide;
mod delivery;
mod edit;
mod follow;
mod format1;
mod joins;
mod saved;
mod stored;

use std::{collections::BTreeMap, sync::Arc};

pub(super) use self::follow::{Move, Report};
pub(crate) use self::{
    decide::{DecisionKind, Note, Undo},
    delivery::Delivery,
    edit::ChangeError,
    saved::SavedProposal,
};
use super::{
    disk::File,
    documents::Documents,
    operation::{Action, Operation, Progress},
    path::FilePath,
};
use crate::{
    host::HunkKind,
    text::{
        lines::{self, LineRange},
        patch::{Fate, Hunk, HunkId, Patch},
    },
};

/// Cheap to clone.
#[derive(Clone, Debug, Default)]
pub(super) struct Proposal {
    /// Keyed by the current path, before any pending rename.
    patches: BTreeMap<FilePath, Arc<Patch>>,
    /// No path is in two open operations, so those can be accepted in any order.
    operations: Vec<Arc<Operation>>,
    /// For a file that the user has renamed, its last other name, which git may give back to it.
    former_names: BTreeMap<FilePath, FilePath>,
    joins: Vec<joins::Join>,
    pub(super) rejections: u64,
    /// How often a file of a patch has been written, which makes the patch worth storing again.
    writes: u64,
}

/// A hunk or an operation, without its text.
#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub(crate) id: HunkId,
    pub(crate) kind: HunkKind,
    /// It is about the whole file, and not about some lines.
    pub(crate) is_operation: bool,
    pub(crate) path: FilePath,
    pub(crate) renamed_to: Option<FilePath>,
    pub(crate) lines: LineRange,
    pub(crate) conflict: bool,
}

/// Changes to show or to send: the pending ones, or those that undo a decision.
#[derive(Default)]
pub(super) struct Changes<'a> {
    pub(super) edits: BTreeMap<&'a FilePath, FileEdits<'a>>,
    /// Each with whether it is a conflict.
    pub(super) operations: Vec<(Operation, bool)>,
}

pub(super) struct FileEdits<'a> {
    pub(super) patch: &'a Patch,
    pub(super) hunks: std::borrow::Cow<'a, [Hunk]>,
    /// The file is gone or no longer text. Every hunk is a conflict until it is back.
    pub(super) is_orphaned: bool,
}

/// Where the view gets a path's content.
enum Source {
    Created(File),
    Removed,
    /// The user's file at this path, with its edits.
    User(FilePath),
}

impl Proposal {
    pub(super) fn mentions(&self, path: &FilePath) -> bool {
        self.patches.contains_key(path)
            || self.operations.iter().any(|operation| operation.touches(path))
            || self.users_renames().any(|[former, _]| former == path)
            || self.joins.iter().any(|join| join.path() == path)
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &FilePath> {
        let operations = self.operations.iter().flat_map(|operation| operation.paths());
        self.patches.keys().chain(operations).chain(self.users_renames().map(|[former, _]| former))
    }

    /// The former and the present name of each file with edits that the user has renamed.
    fn users_renames(&self) -> impl Iterator<Item = [&FilePath; 2]> {
        let names = self.former_names.iter().filter(|(path, _)| self.patches.contains_key(path));
        names.map(|(path, former)| [former, path])
    }

    /// Both ends of each rename.
    pub(super) fn renames(&self) -> impl Iterator<Item = [FilePath; 2]> {
        let ends = |own: &Arc<Operation>| Some([own.path.clone(), own.renamed_to()?.clone()]);
        self.operations
            .iter()
            .filter_map(ends)
            .chain(self.users_renames().map(|ends| ends.map(FilePath::clone)))
    }

    /// Of every edit and operation.
    pub(super) fn fates(&self) -> impl Iterator<Item = (HunkId, Fate)> {
        let operations = self.operations.iter().map(|operation| (operation.id, operation.fate));
        self.patches.values().flat_map(|patch| patch.fates()).chain(operations)
    }

    /// The undecided operation on `path`, whether or not it has happened.
    pub(super) fn operation_on(&self, path: &FilePath) -> Option<&Operation> {
        let mut operations = self.operations.iter().map(|operation| &**operation);
        operations.find(|operation| operation.fate.is_open() && operation.touches(path))
    }

    pub(super) fn deletes(&self, path: &FilePath) -> bool {
        self.operation_on(path).is_some_and(|own| matches!(own.action, Action::Delete(_)))
    }

    /// The file that is yet to be created at `path`, without later edits.
    fn creation(&self, documents: &Documents, path: &FilePath) -> Option<&File> {
        let operation = self.operation_on(path)?;
        let Action::Create(file) = &operation.action else { return None };
        (operation.progress(documents) != Progress::Applied).then_some(file)
    }

    /// `file` with the hunks of `path`.
    fn edited(&self, path: &FilePath, file: File) -> File {
        match self.patches.get(path).filter(|_| file.text().is_some()) {
            Some(patch) if !patch.hunks().is_empty() => file.with_text(patch.view()),
            _ => file,
        }
    }

    fn source(&self, documents: &Documents, path: &FilePath) -> Source {
        let is_pending =
            |operation: &&Operation| operation.progress(documents) == Progress::Pending;
        let Some(operation) = self.operation_on(path).filter(is_pending) else {
            return Source::User(path.clone());
        };
        match &operation.action {
            Action::Create(file) => Source::Created(self.edited(path, file.clone())),
            Action::Replace { new, .. } => Source::Created(new.clone()),
            Action::SetExecutable(_) => Source::User(path.clone()),
            Action::RenameTo(to) if to == path => Source::User(operation.path.clone()),
            Action::RenameTo(_) | Action::Delete(_) => Source::Removed,
        }
    }

    /// The file at `path` as it would be with every change accepted that is not a conflict.
    pub(super) fn file(&self, documents: &Documents, path: &FilePath) -> Option<File> {
        let path = match self.source(documents, path) {
            Source::Created(file) => return Some(file),
            Source::Removed => return None,
            Source::User(path) => path,
        };
        let file = documents.current(&path)?;
        Some(match self.operation_on(&path).map(|operation| &operation.action) {
            Some(Action::SetExecutable(executable)) => {
                self.edited(&path, file.with_executable(*executable))
            }
            _ if self.creation(documents, &path).is_some() => file,
            _ => self.edited(&path, file),
        })
    }

    pub(super) fn pending<'a>(&'a self, documents: &Documents) -> Changes<'a> {
        let mut changes = Changes::default();
        for (path, patch) in self.patches.iter().filter(|(_, patch)| !patch.hunks().is_empty()) {
            if self.creation(documents, path).is_none() {
                let is_orphaned = documents.current(path).is_none_or(|file| file.text().is_none());
                changes
                    .edits
                    .insert(path, FileEdits { patch, hunks: patch.hunks().into(), is_orphaned });
            }
        }
        for operation in self.operations.iter().filter(|operation| operation.fate.is_open()) {
            let mut shown = Operation::clone(operation);
            if let Action::Create(file) = &mut shown.action {
                *file = self.edited(&operation.path, file.clone());
            }
            let progress = match operation.progress(documents) {
                // Later edits may leave nothing to put into the empty file that is there already.
                Progress::Pending => shown.progress(documents),
                progress => progress,
            };
            changes.add_operation(shown, progress);
        }
        changes
    }

    fn update_patch<T>(
        &mut self,
        path: &FilePath,
        update: impl FnOnce(&mut Patch) -> T,
    ) -> Option<T> {
        let result = update(Arc::make_mut(self.patches.get_mut(path)?));
        if self.patches[path].fates().next().is_none() {
            self.patches.remove(path);
        }
        Some(result)
    }

    fn update_operation(&mut self, id: HunkId, update: impl FnOnce(&mut Operation)) {
        if let Some(operation) = self.operations.iter_mut().find(|operation| operation.id == id) {
            update(Arc::make_mut(operation));
        }
    }

    /// Drops the edits and operations whose fate is `chosen`.
    pub(super) fn forget(&mut self, chosen: impl Fn(Fate) -> bool) {
        self.patches.retain(|_, patch| patch.fates().any(|(_, fate)| !chosen(fate)));
        for patch in
            self.patches.values_mut().filter(|patch| patch.fates().any(|(_, fate)| chosen(fate)))
        {
            Arc::make_mut(patch).forget(&chosen);
        }
        self.operations.retain(|operation| !chosen(operation.fate));
        if chosen(Fate::NEW) {
            self.joins.clear();
        }
    }

    /// Makes the hunks on a file that is yet to be created part of its creation.
    fn fold_into_creation(&mut self, documents: &Documents, path: &FilePath) {
        let Some(file) = self.creation(documents, path).map(|file| self.edited(path, file.clone()))
        else {
            return;
        };
        if let Some(id) = self.operation_on(path).map(|operation| operation.id) {
            self.forget_edits_of_creation(documents, path);
            self.update_operation(id, |operation| operation.action = Action::Create(file));
        }
    }

    /// For when the text to be created is about to be replaced. An edit that counts as made would
    /// open again if the next text had its old lines.
    fn forget_edits_of_creation(&mut self, documents: &Documents, path: &FilePath) {
        if self.creation(documents, path).is_some() {
            self.update_patch(path, |patch| patch.forget(|fate| !fate.is_rejected()));
        }
    }
}

impl Changes<'_> {
    fn add_operation(&mut self, operation: Operation, progress: Progress) {
        if progress != Progress::Applied {
            self.operations.push((operation, progress == Progress::Conflict));
        }
    }

    pub(super) fn len(&self) -> usize {
        self.edits.values().map(|edits| edits.hunks.len()).sum::<usize>() + self.operations.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.edits.is_empty() && self.operations.is_empty()
    }

    /// The operation that starts from `path`.
    pub(super) fn operation_from(&self, path: &FilePath) -> Option<&(Operation, bool)> {
        self.operations.iter().find(|(operation, _)| operation.path == *path)
    }

    /// In order of path and line, with a file's operation first.
    pub(super) fn items(&self, documents: &Documents) -> Vec<Item> {
        let operation = |(operation, conflict): &(Operation, bool)| {
            let users = documents.current(&operation.path).filter(|_| *conflict);
            let covered = match &operation.action {
                Action::Create(_) => users.as_ref(),
                Action::Delete(file) => users.as_ref().or(Some(file)),
                _ => None,
            };
            Item::of_operation(
                operation,
                covered.and_then(File::text).map_or(0, lines::count),
                *conflict,
            )
        };
        let mut items: Vec<_> = self.operations.iter().map(operation).collect();
        for (path, FileEdits { hunks, is_orphaned, .. }) in &self.edits {
            let item = |hunk: &Hunk| {
                Item::of_lines(hunk.id, path, hunk.lines.clone(), hunk.conflict || *is_orphaned)
            };
            items.extend(hunks.iter().map(item));
        }
        if !self.operations.is_empty() {
            items.sort_by(|a, b| a.path.cmp(&b.path));
        }
        items
    }

    /// The text that an item was written to replace, and its own.
    pub(super) fn texts(&self, item: &Item) -> (String, String) {
        match self.hunk(item) {
            Some((patch, hunk)) => (patch.original(hunk), patch.replacement(hunk).text),
            None => self.operation(item).map(|operation| operation.texts(None)).unwrap_or_default(),
        }
    }

    pub(super) fn operation(&self, item: &Item) -> Option<&Operation> {
        self.operations
            .iter()
            .map(|(operation, _)| operation)
            .find(|operation| operation.id == item.id)
    }

    pub(super) fn hunk(&self, item: &Item) -> Option<(&Patch, &Hunk)> {
        let FileEdits { patch, hunks, .. } = self.edits.get(&item.path)?;
        // It is where the item says, unless it has moved since.
        let (above, rest) =
            hunks.split_at(hunks.partition_point(|hunk| hunk.lines.start < item.lines.start));
        Some((patch, rest.iter().chain(above).find(|hunk| hunk.id == item.id)?))
    }
}

impl Item {
    fn of_lines(id: HunkId, path: &FilePath, lines: LineRange, conflict: bool) -> Self {
        let (kind, path) = (HunkKind::Edit, path.clone());
        Self { id, kind, is_operation: false, path, renamed_to: None, lines, conflict }
    }

    fn of_operation(operation: &Operation, line_count: usize, conflict: bool) -> Self {
        Self {
            kind: operation.kind(),
            is_operation: true,
            renamed_to: operation.renamed_to().cloned(),
            ..Self::of_lines(operation.id, &operation.path, 0..line_count, conflict)
        }
    }
}
