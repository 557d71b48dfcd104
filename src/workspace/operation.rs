//! A change to a whole file. As with hunks, whether it has been made is derived and not stored.

use super::{disk::File, documents::Documents, path::FilePath};
use crate::{
    host::HunkKind,
    text::{
        lines,
        patch::{Fate, HunkId, Verdict},
    },
};

#[derive(Clone, Debug)]
pub(super) struct Operation {
    pub(super) id: HunkId,
    pub(super) path: FilePath,
    pub(super) action: Action,
    pub(super) fate: Fate,
    /// What the model has yet to be told.
    pub(super) news: Option<Verdict>,
    /// The model has been told that the user's file is in its way.
    pub(super) is_known_as_edited: bool,
    /// It is on its way to the editor, or if it is accepted, its inverse is.
    pub(super) is_in_flight: bool,
    /// For a rename: the file's edits are under the new name.
    pub(super) has_moved: bool,
    /// For a creation: it is pending again only since this server has no buffer with its text.
    pub(super) awaits_buffer: bool,
    /// For a creation that is pending again: the user's version of the file, before they emptied the buffer.
    pub(super) before_emptying: Option<File>,
}

#[derive(Clone, Debug)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    Pending,
    Applied,
    Conflict,
}

impl Operation {
    pub(super) fn new(path: FilePath, action: Action) -> Self {
        Self {
            id: HunkId::fresh(),
            path,
            action,
            fate: Fate::NEW,
            news: None,
            is_known_as_edited: false,
            is_in_flight: false,
            has_moved: false,
            awaits_buffer: false,
            before_emptying: None,
        }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &FilePath> {
        std::iter::once(&self.path).chain(self.renamed_to())
    }

    pub(super) fn touches(&self, path: &FilePath) -> bool {
        self.paths().any(|own| own == path)
    }

    pub(super) fn renamed_to(&self) -> Option<&FilePath> {
        match &self.action {
            Action::RenameTo(to) => Some(to),
            _ => None,
        }
    }

    pub(super) fn kind(&self) -> HunkKind {
        match self.action {
            Action::Create(_) => HunkKind::Create,
            Action::Delete(_) => HunkKind::Delete,
            Action::RenameTo(_) => HunkKind::Rename,
            Action::Replace { .. } | Action::SetExecutable(_) => HunkKind::Edit,
        }
    }

    pub(super) fn decide(&mut self, fate: Fate, news: Verdict) {
        (self.fate, self.news, self.is_in_flight) = (fate, Some(news), false);
        self.before_emptying = None;
    }

    pub(super) fn inverted(&self) -> Self {
        let (path, action) = match self.action.clone() {
            Action::Create(file) => (None, Action::Delete(file)),
            Action::Delete(file) => (None, Action::Create(file)),
            Action::Replace { old, new } => (None, Action::Replace { old: new, new: old }),
            Action::SetExecutable(executable) => (None, Action::SetExecutable(!executable)),
            Action::RenameTo(to) => (Some(to), Action::RenameTo(self.path.clone())),
        };
        Self { path: path.unwrap_or_else(|| self.path.clone()), action, ..self.clone() }
    }

    /// The disk decides whether it has happened, since editors misreport that.
    pub(super) fn progress(&self, documents: &Documents) -> Progress {
        let (current, on_disk) = (documents.current(&self.path), documents.disk(&self.path));
        let is_gone = current.is_none() || (self.is_in_flight && on_disk.is_none());
        let is = |file: &File| current.as_ref().is_some_and(|current| current.same(file));
        let (is_applied, is_pending) = match &self.action {
            // An editor creates the file empty, and fills it afterwards.
            Action::Create(file) => (
                is(file) && (on_disk.is_some() || !is_blank(file)),
                current.as_ref().is_none_or(is_blank),
            ),
            Action::Delete(file) => (is_gone, is(file)),
            Action::Replace { old, new } => {
                (on_disk.is_some_and(|on_disk| on_disk.content == new.content), is(old))
            }
            Action::SetExecutable(executable) => {
                (on_disk.is_some_and(|file| file.is_executable() == *executable), on_disk.is_some())
            }
            Action::RenameTo(to) => (
                is_gone && documents.disk(to).is_some(),
                current.is_some() && documents.current(to).is_none(),
            ),
        };
        match (is_applied, is_pending) {
            (true, _) => Progress::Applied,
            (_, true) => Progress::Pending,
            _ => Progress::Conflict,
        }
    }

    /// The text that it replaces and its own, or descriptions of them. In a conflict, `users` is
    /// the file that it would replace.
    pub(super) fn texts(&self, users: Option<&File>) -> (String, String) {
        let summary = |file: &File| {
            let kind = if file.text().is_some() { "text" } else { "binary" };
            format!("(whole file: {kind}, {} bytes)\n", file.len())
        };
        let text = |file: &File| file.text().map_or_else(|| summary(file), String::from);
        let word = |executable| if executable { "(executable)\n" } else { "(not executable)\n" };
        match &self.action {
            Action::Create(file) => (users.map(text).unwrap_or_default(), text(file)),
            Action::Delete(file) => (text(users.unwrap_or(file)), String::new()),
            Action::Replace { old, new } => (summary(users.unwrap_or(old)), summary(new)),
            Action::SetExecutable(executable) => {
                (word(!executable).into(), word(*executable).into())
            }
            Action::RenameTo(_) => Default::default(),
        }
    }
}

pub(super) fn is_blank(file: &File) -> bool {
    file.text().is_some_and(lines::is_blank)
}
