//! The agent's writes, deletions and moves, recorded as changes.

use std::sync::Arc;

use ropey::Rope;

use super::{Proposal, Source};
use crate::{
    text::{
        lines,
        patch::{Fate, Patch, Stale},
    },
    workspace::{
        disk::{Content, File},
        documents::Documents,
        operation::{Action, Operation, Progress},
        path::FilePath,
    },
};

/// Worded to follow the file's name.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ChangeError {
    #[error("does not exist")]
    Missing,
    #[error("cannot be moved there, because that path is taken; delete the file there first")]
    Taken,
    #[error("has changed since you read it; read it again")]
    Stale,
    #[error("would be both a file and a folder")]
    FileAndFolder,
    #[error("{0}")]
    Unusable(String),
}

impl Proposal {
    /// Proposes the change from `seen` to `wanted`, or with no `seen` the whole of `wanted`.
    /// Returns how many conflicts with the user's changes since `seen` that made.
    pub(in crate::workspace) fn write(
        &mut self,
        documents: &Documents,
        path: &FilePath,
        seen: Option<&Rope>,
        wanted: &Rope,
    ) -> Result<usize, ChangeError> {
        let apply = |patch: &mut Patch| {
            let seen = seen.cloned().unwrap_or_else(|| patch.view());
            patch.merge(&seen, wanted).map_err(|Stale| ChangeError::Stale)
        };
        match self.source(documents, path) {
            Source::Created(file) => {
                let mut patch = Patch::new(text_of(&file)?);
                if apply(&mut patch)? > 0 {
                    return Err(ChangeError::Stale);
                }
                if !patch.hunks().is_empty() {
                    self.create(documents, path, file.with_text(patch.view()))?;
                }
                Ok(0)
            }
            Source::Removed => {
                self.reclaim(documents, path)?;
                self.write(documents, path, None, wanted)
            }
            Source::User(source) => {
                let Some(file) = documents.current(&source) else {
                    return self.create(documents, path, File::plain(wanted.clone())).map(|()| 0);
                };
                let text = text_of(&file)?;
                // An operation that has happened, or that is a conflict, gives way to this edit.
                self.forget_edits_of_creation(documents, path);
                self.operations.retain(|own| {
                    let is_pending =
                        || own.fate.is_open() && own.progress(documents) == Progress::Pending;
                    own.path != *path || own.fate.decision().is_some() || is_pending()
                });
                self.catch_up(documents);
                self.patches.entry(source.clone()).or_insert_with(|| Arc::new(Patch::new(text)));
                self.update_patch(&source, apply).unwrap_or(Ok(0))
            }
        }
    }

    pub(in crate::workspace) fn delete(
        &mut self,
        documents: &Documents,
        path: &FilePath,
    ) -> Result<(), ChangeError> {
        let source = match self.source(documents, path) {
            Source::Removed => return Err(ChangeError::Missing),
            Source::Created(_)
                if documents.disk(path).is_some()
                    || documents
                        .current(path)
                        .is_some_and(|file| !file.text().is_some_and(lines::is_blank)) =>
            {
                path.clone()
            }
            Source::Created(_) => {
                self.drop_operation_on(documents, path);
                self.drop_edits(path);
                return Ok(());
            }
            Source::User(source) => source,
        };
        let file = documents.current(&source).ok_or(ChangeError::Missing)?;
        // Undo could not bring back a file that was never read.
        readable(&file)?;
        self.drop_operation_on(documents, path);
        self.drop_edits(&source);
        self.add_operation(source, Action::Delete(file));
        Ok(())
    }

    pub(in crate::workspace) fn rename(
        &mut self,
        documents: &Documents,
        from: &FilePath,
        to: &FilePath,
    ) -> Result<(), ChangeError> {
        let file = self.file(documents, from).ok_or(ChangeError::Missing)?;
        if self.file(documents, to).is_some() {
            return Err(ChangeError::Taken);
        }
        match (self.source(documents, from), self.source(documents, to)) {
            (Source::User(source), _) if source == *to => self.drop_operation_on(documents, to),
            (Source::User(source), Source::User(_))
                if documents
                    .current(&source)
                    .is_none_or(|own| own.is_executable() == file.is_executable()) =>
            {
                if !source.is_file() {
                    readable(&file)?;
                }
                self.check_room(to)?;
                self.drop_operation_on(documents, from);
                self.drop_operation_on(documents, to);
                self.add_operation(source, Action::RenameTo(to.clone()));
            }
            (_, Source::User(_)) => {
                self.create(documents, to, file)?;
                self.delete(documents, from)?;
            }
            // The user still has a file there, so this is an edit of it.
            _ => {
                self.write(documents, to, None, &text_of(&file)?)?;
                self.delete(documents, from)?;
            }
        }
        Ok(())
    }

    /// Proposes what a command made of `before`.
    pub(in crate::workspace) fn put(
        &mut self,
        documents: &Documents,
        path: &FilePath,
        before: Option<&File>,
        after: Option<&File>,
    ) -> Result<(), ChangeError> {
        let now = self.file(documents, path);
        let is_current = now
            .as_ref()
            .zip(before)
            .map_or(now.is_none() && before.is_none(), |(now, before)| now.same(before));
        let Some(after) = after else {
            return if is_current { self.delete(documents, path) } else { Err(ChangeError::Stale) };
        };
        readable(after)?;
        let is_edit_of_lines = |before: &&File| {
            let only_endings = before.same(after)
                && before.text().map(lines::is_terminated)
                    == after.text().map(lines::is_terminated);
            before.content == after.content
                || (after
                    .text()
                    .is_some_and(|text| before.with_text(text.clone()).content == after.content)
                    && !only_endings)
        };
        let is_renamed =
            matches!(self.source(documents, path), Source::User(source) if source != *path);
        let edited = before
            .filter(is_edit_of_lines)
            .filter(|before| now.is_some() && before.text().is_some());
        match edited {
            Some(before) if !is_renamed || before.is_executable() == after.is_executable() => {
                self.write(documents, path, before.text(), &text_of(after)?)?;
                if before.is_executable() != after.is_executable() {
                    self.set_executable(documents, path, after.is_executable())?;
                }
                Ok(())
            }
            _ if !is_current => Err(ChangeError::Stale),
            _ if !is_renamed && before.is_some_and(|before| before.content == after.content) => {
                self.set_executable(documents, path, after.is_executable())
            }
            _ => {
                if is_renamed {
                    self.delete(documents, path)?;
                } else if matches!(self.source(documents, path), Source::Removed) {
                    self.reclaim(documents, path)?;
                    return self.put(
                        documents,
                        path,
                        documents.current(path).as_ref(),
                        Some(after),
                    );
                }
                self.create(documents, path, after.clone())
            }
        }
    }

    fn set_executable(
        &mut self,
        documents: &Documents,
        path: &FilePath,
        executable: bool,
    ) -> Result<(), ChangeError> {
        if let Source::Created(file) = self.source(documents, path) {
            return self.create(documents, path, file.with_executable(executable));
        }
        self.drop_operation_on(documents, path);
        if documents.disk(path).is_some_and(|file| file.is_executable() != executable) {
            self.add_operation(path.clone(), Action::SetExecutable(executable));
        }
        Ok(())
    }

    /// Proposes the whole of `file`, in place of the user's if they have one.
    fn create(
        &mut self,
        documents: &Documents,
        path: &FilePath,
        file: File,
    ) -> Result<(), ChangeError> {
        self.check_room(path)?;
        let old = documents.current(path).filter(|old| !old.text().is_some_and(lines::is_blank));
        old.as_ref().map(readable).transpose()?;
        self.drop_operation_on(documents, path);
        self.drop_edits(path);
        let action = match old {
            Some(old) if old.content == file.content => {
                return self.set_executable(documents, path, file.is_executable());
            }
            Some(old) => Action::Replace { old, new: file },
            None => Action::Create(file),
        };
        self.add_operation(path.clone(), action);
        Ok(())
    }

    /// Keeps the user's file at `path` after all. A rename away from it becomes a copy.
    fn reclaim(&mut self, documents: &Documents, path: &FilePath) -> Result<(), ChangeError> {
        match self.operation_on(path).and_then(Operation::renamed_to).cloned() {
            Some(to) => {
                self.create(documents, &to, self.file(documents, &to).ok_or(ChangeError::Missing)?)
            }
            None => {
                self.drop_operation_on(documents, path);
                Ok(())
            }
        }
    }

    fn check_room(&self, path: &FilePath) -> Result<(), ChangeError> {
        let nested = |other: &FilePath| other.is_inside(path) || path.is_inside(other);
        let open = self.operations.iter().filter(|operation| operation.fate.is_open());
        let edited = self.patches.iter().filter(|(_, patch)| !patch.hunks().is_empty());
        let mut paths =
            open.flat_map(|operation| operation.paths()).chain(edited.map(|(path, _)| path));
        if paths.any(nested) { Err(ChangeError::FileAndFolder) } else { Ok(()) }
    }

    fn add_operation(&mut self, path: FilePath, action: Action) {
        self.operations.push(Arc::new(Operation::new(path, action)));
    }

    fn drop_edits(&mut self, path: &FilePath) {
        self.update_patch(path, |patch| patch.forget(Fate::is_open));
    }

    /// An operation that the user has decided on stays, for undo. A creation takes its edits along.
    fn drop_operation_on(&mut self, documents: &Documents, path: &FilePath) {
        self.forget_edits_of_creation(documents, path);
        self.operations
            .retain(|operation| operation.fate.decision().is_some() || !operation.touches(path));
    }
}

fn text_of(file: &File) -> Result<Rope, ChangeError> {
    file.require_text().cloned().map_err(|reason| ChangeError::Unusable(reason.to_owned()))
}

fn readable(file: &File) -> Result<(), ChangeError> {
    match &file.content {
        Content::Unreadable(reason) => Err(ChangeError::Unusable(reason.clone())),
        Content::Text { .. } | Content::Binary(_) => Ok(()),
    }
}
