//! A set of changes on top of the user's files. The pending proposal is one; so is the inverse of
//! each accept, which is how undo follows the user's typing by the same rules.

mod edit;

use std::collections::BTreeMap;

use ropey::Rope;
use serde::{Deserialize, Serialize};

pub(crate) use self::edit::ChangeError;
use super::{disk::File, documents::Documents, path::FilePath};
use crate::{
    host::HunkKind,
    text::{
        diff::LineEdit,
        lines::{self, LineRange},
        patch::{Hunk, HunkId, Patch},
    },
};

/// No path is in two operations, so they can be accepted in any order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Changes {
    /// By where the file is for the user, also when an operation renames it.
    pub(super) edits: BTreeMap<FilePath, Edits>,
    pub(super) operations: Vec<Operation>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Edits {
    pub(super) patch: Patch,
    /// The file is gone or no longer text. Every hunk is a conflict until it is back.
    pub(super) orphaned: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Operation {
    #[serde(skip, default = "HunkId::fresh")]
    pub(super) id: HunkId,
    pub(super) path: FilePath,
    pub(super) action: Action,
    pub(super) conflict: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Action {
    Create(File),
    /// With the file as it was when its deletion was proposed.
    Delete(File),
    RenameTo(FilePath),
    /// For a change that is no edit of lines: of binary content, a BOM or line endings.
    Replace {
        old: File,
        new: File,
    },
    SetExecutable(bool),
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

/// Where the view gets a path's content.
pub(super) enum Source<'a> {
    Created(&'a File),
    Removed,
    /// The user's file at this path, with its edits.
    User(&'a FilePath),
}

/// How the user's text changed, when that is known.
#[derive(Clone, Copy)]
pub(super) struct Typing<'a> {
    pub(super) before: &'a Rope,
    pub(super) after: &'a Rope,
    pub(super) edits: &'a [LineEdit],
}

impl Changes {
    pub(super) fn source<'a>(&'a self, path: &'a FilePath) -> Source<'a> {
        let Some(operation) = self.operation_on(path).filter(|operation| !operation.conflict)
        else {
            return Source::User(path);
        };
        match &operation.action {
            Action::Create(file) | Action::Replace { new: file, .. } => Source::Created(file),
            Action::SetExecutable(_) => Source::User(path),
            Action::RenameTo(to) if to == path => Source::User(&operation.path),
            Action::RenameTo(_) | Action::Delete(_) => Source::Removed,
        }
    }

    /// The file at `path` as it would be with every change accepted that is not a conflict.
    pub(super) fn file(&self, documents: &Documents, path: &FilePath) -> Option<File> {
        match self.source(path) {
            Source::Created(file) => Some(file.clone()),
            Source::Removed => None,
            Source::User(path) => {
                let file = match (documents.current(path)?, self.operation_on(path)) {
                    (file, Some(Operation { action: Action::SetExecutable(executable), .. })) => {
                        file.with_executable(*executable)
                    }
                    (file, _) => file,
                };
                Some(match self.edits.get(path).filter(|edits| !edits.orphaned) {
                    Some(edits) => file.with_text(edits.patch.text()),
                    None => file,
                })
            }
        }
    }

    pub(super) fn operation_on(&self, path: &FilePath) -> Option<&Operation> {
        self.operations.iter().find(|operation| operation.paths().any(|own| own == path))
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &FilePath> {
        self.edits.keys().chain(self.operations.iter().flat_map(Operation::paths))
    }

    pub(super) fn mentions(&self, path: &FilePath) -> bool {
        self.edits.contains_key(path) || self.operation_on(path).is_some()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.edits.is_empty() && self.operations.is_empty()
    }

    /// In no order, each with the files that it is about.
    pub(super) fn ids(&self) -> impl Iterator<Item = (HunkId, &FilePath)> {
        let hunks = self
            .edits
            .iter()
            .flat_map(|(path, edits)| edits.patch.hunks().iter().map(move |hunk| (hunk.id, path)));
        hunks.chain(
            self.operations
                .iter()
                .flat_map(|operation| operation.paths().map(|path| (operation.id, path))),
        )
    }

    /// In order of path and line.
    pub(super) fn items(&self) -> Vec<Item> {
        let mut items: Vec<_> = self.operations.iter().map(Operation::item).collect();
        for (path, edits) in &self.edits {
            items.extend(edits.patch.hunks().iter().map(|hunk| edits.item(path, hunk)));
        }
        items.sort_by(|a, b| a.path.cmp(&b.path));
        items
    }

    /// The text that an item was written to replace, and its own.
    pub(super) fn texts(&self, item: &Item) -> (String, String) {
        let summary = |file: &File| {
            let kind = if file.text().is_some() { "text" } else { "binary" };
            format!("(whole file: {kind}, {} bytes)\n", file.bytes().map_or(0, |bytes| bytes.len()))
        };
        let text = |file: &File| file.text().map_or_else(|| summary(file), String::from);
        match self.operations.iter().find(|operation| operation.id == item.id) {
            Some(Operation { action: Action::Create(file), .. }) => (String::new(), text(file)),
            Some(Operation { action: Action::Delete(file), .. }) => (text(file), String::new()),
            Some(Operation { action: Action::Replace { old, new }, .. }) => {
                (summary(old), summary(new))
            }
            Some(Operation { action: Action::SetExecutable(executable), .. }) => {
                let word = |executable| {
                    if executable { "(executable)\n" } else { "(not executable)\n" }.to_owned()
                };
                (word(!executable), word(*executable))
            }
            Some(_) => Default::default(),
            None => self
                .hunk(item)
                .map(|(_, hunk)| (hunk.original.clone(), hunk.replacement.clone()))
                .unwrap_or_default(),
        }
    }

    pub(super) fn hunk(&self, item: &Item) -> Option<(&Patch, &Hunk)> {
        let patch = &self.edits.get(&item.path)?.patch;
        // It is where the item says, unless it has moved since.
        let (above, rest) = patch
            .hunks()
            .split_at(patch.hunks().partition_point(|hunk| hunk.lines.start < item.lines.start));
        Some((patch, rest.iter().chain(above).find(|hunk| hunk.id == item.id)?))
    }

    /// Removes and returns the chosen items.
    pub(super) fn take(&mut self, chosen: impl Fn(&Item) -> bool) -> Self {
        let mut taken = Self::default();
        taken
            .operations
            .extend(self.operations.extract_if(.., |operation| chosen(&operation.item())));
        self.edits.retain(|path, edits| {
            let orphaned = edits.orphaned;
            let patch = edits.patch.take(|hunk| chosen(&Item::of_hunk(path, hunk, orphaned)));
            taken.add_edits(path, Edits { patch, orphaned });
            !edits.patch.hunks().is_empty()
        });
        taken
    }

    /// Adds the items of `other`, except where one of these has taken their place.
    pub(super) fn absorb(&mut self, other: Self) {
        for (path, edits) in other.edits {
            match self.operations.iter_mut().find(|operation| operation.path == path) {
                Some(Operation { action: Action::Delete(_) | Action::Replace { .. }, .. }) => {}
                // Both were accepted and then closed unsaved, so the edits hold all the later text.
                Some(Operation { action: Action::Create(file), id, .. })
                    if lines::is_blank(edits.patch.base()) =>
                {
                    (*file, *id) =
                        (file.with_text(edits.patch.text_with(|_| true)), HunkId::fresh());
                }
                _ => self.add_edits(&path, edits),
            }
        }
        for operation in other.operations {
            let keeps_edits =
                matches!(operation.action, Action::RenameTo(_) | Action::SetExecutable(_));
            let taken =
                |path| self.operation_on(path).is_some() || (!keeps_edits && self.mentions(path));
            if !operation.paths().any(taken) {
                self.operations.push(operation);
            }
        }
    }

    fn add_edits(&mut self, path: &FilePath, edits: Edits) {
        match self.edits.get_mut(path) {
            Some(own) => own.patch.absorb(edits.patch),
            None if edits.patch.hunks().is_empty() => {}
            None => _ = self.edits.insert(path.clone(), edits),
        }
    }

    /// What takes these changes back once they are made. `adjust` sees each inverted hunk.
    pub(super) fn inverted(mut self, adjust: impl Fn(&mut Hunk)) -> Self {
        for edits in self.edits.values_mut() {
            edits.patch.rewrite(|hunk| {
                std::mem::swap(&mut hunk.original, &mut hunk.replacement);
                adjust(hunk);
            });
        }
        for operation in &mut self.operations {
            operation.conflict = false;
            operation.action = match operation.action.clone() {
                Action::Create(file) => Action::Delete(file),
                Action::Delete(file) => Action::Create(file),
                Action::Replace { old, new } => Action::Replace { old: new, new: old },
                Action::SetExecutable(executable) => Action::SetExecutable(!executable),
                Action::RenameTo(to) => {
                    Action::RenameTo(std::mem::replace(&mut operation.path, to))
                }
            };
        }
        self
    }

    /// Catches up with the user's version of `path`. Returns the items that it now contains.
    pub(super) fn follow(
        &mut self,
        documents: &mut Documents,
        path: &FilePath,
        typing: Option<Typing>,
        was_sent: impl Fn(HunkId) -> bool,
    ) -> Self {
        let mut landed = Self::default();
        if let Some(edits) = self.edits.get_mut(path) {
            let current = documents.current(path);
            let text = typing.map(|typing| typing.after).or(current.as_ref().and_then(File::text));
            edits.orphaned = text.is_none();
            if let Some(text) = text {
                let patch =
                    match typing.filter(|typing| typing.before.is_instance(edits.patch.base())) {
                        Some(typing) => edits.patch.follow(text, typing.edits),
                        None => edits.patch.rebase(text),
                    };
                landed.add_edits(path, Edits { patch, orphaned: false });
            }
            if edits.patch.hunks().is_empty() {
                self.edits.remove(path);
            }
        }
        landed.operations.extend(self.operations.extract_if(.., |operation| {
            operation.paths().any(|own| own == path)
                && operation.follow(documents, was_sent(operation.id))
        }));
        landed
    }

    /// The user's file moved, and its edits go with it.
    pub(super) fn rekey(&mut self, from: &FilePath, to: &FilePath) {
        if let Some(edits) = self.edits.remove(from) {
            self.add_edits(to, edits);
        }
    }
}

impl Edits {
    fn item(&self, path: &FilePath, hunk: &Hunk) -> Item {
        Item::of_hunk(path, hunk, self.orphaned)
    }
}

impl Item {
    fn of_hunk(path: &FilePath, hunk: &Hunk, orphaned: bool) -> Self {
        Self {
            id: hunk.id,
            kind: HunkKind::Edit,
            is_operation: false,
            path: path.clone(),
            renamed_to: None,
            lines: hunk.lines.clone(),
            conflict: hunk.conflict || orphaned,
        }
    }
}

impl Operation {
    pub(super) fn new(path: FilePath, action: Action) -> Self {
        Self { id: HunkId::fresh(), path, action, conflict: false }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &FilePath> {
        std::iter::once(&self.path).chain(self.renamed_to())
    }

    pub(super) fn renamed_to(&self) -> Option<&FilePath> {
        match &self.action {
            Action::RenameTo(to) => Some(to),
            _ => None,
        }
    }

    fn item(&self) -> Item {
        let (kind, line_count) = match &self.action {
            Action::Create(_) => (HunkKind::Create, 0),
            Action::Delete(file) => (HunkKind::Delete, file.text().map_or(0, lines::count)),
            Action::RenameTo(_) => (HunkKind::Rename, 0),
            Action::Replace { .. } | Action::SetExecutable(_) => (HunkKind::Edit, 0),
        };
        Item {
            id: self.id,
            kind,
            is_operation: true,
            path: self.path.clone(),
            renamed_to: self.renamed_to().cloned(),
            lines: 0..line_count,
            conflict: self.conflict,
        }
    }

    /// Updates `conflict`, and says whether the operation has happened. The disk decides that,
    /// since editors misreport it.
    fn follow(&mut self, documents: &mut Documents, was_sent: bool) -> bool {
        let current = documents.look(&self.path);
        let on_disk = documents.disk(&self.path).is_some();
        let is_gone = current.is_none() || (was_sent && !on_disk);
        match &self.action {
            Action::Create(file) => {
                // An editor creates the file empty, and fills it afterwards.
                let is_blank = |current: &File| current.text().is_some_and(lines::is_blank);
                self.conflict = current.as_ref().is_some_and(|current| !is_blank(current));
                current.is_some_and(|current| current.same(file) && (on_disk || !is_blank(file)))
            }
            Action::Delete(file) => {
                self.conflict = current.is_some_and(|current| !current.same(file));
                is_gone
            }
            Action::Replace { old, new } => {
                self.conflict = !current.is_some_and(|current| current.same(old));
                documents.disk(&self.path).is_some_and(|on_disk| on_disk.content == new.content)
            }
            Action::SetExecutable(executable) => {
                self.conflict = !on_disk;
                documents
                    .disk(&self.path)
                    .is_some_and(|on_disk| on_disk.is_executable() == *executable)
            }
            Action::RenameTo(to) => {
                let is_taken = documents.look(to).is_some();
                self.conflict = is_taken || current.is_none();
                is_gone && documents.disk(to).is_some()
            }
        }
    }
}
