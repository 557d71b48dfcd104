//! The files as the agent sees them: its proposal, over the buffers, over the disk.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use ropey::Rope;

use super::{
    disk::{self, File, MAX_FILE_BYTES},
    documents::Documents,
    handle::ProposalHandle,
    path::FilePath,
    proposal::{ChangeError, Proposal},
    scope::Scope,
    texts::Texts,
};
use crate::text::position::Position;

/// Its methods touch the disk, so call them off the async threads.
#[derive(Clone, Debug)]
pub(crate) struct View {
    proposal: ProposalHandle,
    scope: Arc<Scope>,
    is_throwaway: bool,
    /// A folder that cannot be changed through this view.
    guarded: Option<FilePath>,
}

impl View {
    pub(crate) fn new(proposal: ProposalHandle, scope: Scope) -> Self {
        Self { proposal, scope: Arc::new(scope), is_throwaway: false, guarded: None }
    }

    pub(crate) fn scope(&self) -> &Scope {
        &self.scope
    }

    pub(crate) fn proposal(&self) -> &ProposalHandle {
        &self.proposal
    }

    pub(crate) fn guarding(&self, guarded: Option<FilePath>) -> Self {
        Self { guarded, ..self.clone() }
    }

    /// For reading outside the workspace too, but for what is `private`.
    pub(crate) fn widened(&self, private: Vec<PathBuf>) -> Self {
        Self { scope: Arc::new(self.scope.widened(private)), ..self.clone() }
    }

    /// For reading in one more folder, whose path is real.
    pub(crate) fn with_root(&self, root: &Path) -> Self {
        Self { scope: Arc::new(self.scope.with_root(root)), ..self.clone() }
    }

    /// The same scope, with another proposal.
    pub(super) fn on(&self, proposal: ProposalHandle) -> Self {
        Self { proposal, ..self.clone() }
    }

    pub(crate) fn file(&self, path: &FilePath) -> Option<File> {
        if self.documents().get(path).is_none() {
            return disk::read(path);
        }
        self.proposal.workspace().sync([path]);
        self.proposal.read(|proposal, documents| match documents.get(path) {
            Some(_) => proposal.file(documents, path),
            None => disk::read(path),
        })
    }

    /// A file that is not UTF-8 is never edited, but can be read unless it is binary.
    pub(crate) fn read(&self, path: &FilePath) -> Result<Rope, ChangeError> {
        let file = self.file(path).ok_or(ChangeError::Missing)?;
        let decoded =
            || self.documents().decoded_by_editor(path).cloned().or_else(|| file.transcoded());
        let text = file.require_text().cloned().or_else(|reason| decoded().ok_or(reason));
        within_limit(&text.map_err(|reason| ChangeError::Unusable(reason.to_owned()))?).cloned()
    }

    fn documents(&self) -> Documents {
        self.proposal.workspace().documents()
    }

    /// The open files in scope, the one that was touched last first.
    pub(crate) fn open_files(&self) -> Vec<FilePath> {
        let mut paths = self.documents().open_files();
        paths.retain(|path| self.scope.check(path).is_ok());
        paths
    }

    /// The user's own text of a file, without the proposal.
    pub(crate) fn users_text(&self, path: &FilePath) -> Option<Rope> {
        let file = self
            .documents()
            .get(path)
            .map_or_else(|| disk::read(path), |document| document.current());
        file?.text().cloned()
    }

    /// Where the editor sees the character `at` of the user's `text`.
    pub(crate) fn position(&self, path: &FilePath, text: &Rope, at: usize) -> Position {
        self.documents().coordinates(path, text).position(text, at)
    }

    /// Whether there is a file or folder at `path`, on the disk or only in the view.
    pub(crate) fn has(&self, path: &FilePath) -> bool {
        path.exists()
            || self
                .texts()
                .files()
                .iter()
                .any(|(own, file)| file.is_some() && own.starts_with(path))
    }

    /// Proposes the change from `seen` to `wanted`, or with no `seen` the whole of `wanted`.
    /// Returns how many conflicts with the user's changes since `seen` that made.
    pub(crate) fn write(
        &self,
        path: &FilePath,
        seen: Option<&Rope>,
        wanted: &Rope,
    ) -> Result<usize, ChangeError> {
        within_limit(wanted)?;
        self.change(&[path], |proposal, documents| proposal.write(documents, path, seen, wanted))
    }

    /// As [`Self::write`], for a file that must still exist.
    pub(crate) fn edit(
        &self,
        path: &FilePath,
        seen: &Rope,
        wanted: &Rope,
    ) -> Result<usize, ChangeError> {
        within_limit(wanted)?;
        self.change(&[path], |proposal, documents| {
            proposal.file(documents, path).ok_or(ChangeError::Missing)?;
            proposal.write(documents, path, Some(seen), wanted)
        })
    }

    /// Takes back the agent's deletion of a text file. Says whether there was one.
    pub(crate) fn undelete(&self, path: &FilePath) -> Result<bool, ChangeError> {
        let is_deleted =
            self.file(path).is_none() && self.proposal.read(|proposal, _| proposal.deletes(path));
        let Some(text) = is_deleted.then(|| self.users_text(path)).flatten() else {
            return Ok(false);
        };
        self.write(path, None, &text).map(|_| true)
    }

    /// Deletes each file that has no new path, and renames the others. If one fails, none is changed.
    pub(crate) fn relocate(
        &self,
        moves: &[(FilePath, Option<FilePath>)],
    ) -> Result<(), (FilePath, ChangeError)> {
        let paths: Vec<_> =
            moves.iter().flat_map(|(from, to)| [from].into_iter().chain(to)).collect();
        paths.iter().try_for_each(|path| {
            self.check_unguarded(path).map_err(|error| ((*path).clone(), error))
        })?;
        self.proposal.try_change(&paths, |proposal, documents| {
            moves.iter().try_for_each(|(from, to)| {
                let moved = match to {
                    Some(to) => proposal.rename(documents, from, to),
                    None => proposal.delete(documents, from),
                };
                moved.map_err(|error| (from.clone(), error))
            })
        })
    }

    pub(crate) fn guards(&self, path: &FilePath) -> bool {
        self.guarded.iter().any(|folder| path.is_inside(folder))
    }

    fn check_unguarded(&self, path: &FilePath) -> Result<(), ChangeError> {
        match self.guards(path) {
            true => Err(ChangeError::Unusable(
                "is an artifact, which only its own tools can change".into(),
            )),
            false => Ok(()),
        }
    }

    fn change<T>(
        &self,
        paths: &[&FilePath],
        change: impl Fn(&mut Proposal, &Documents) -> Result<T, ChangeError>,
    ) -> Result<T, ChangeError> {
        paths.iter().try_for_each(|path| self.check_unguarded(path))?;
        self.proposal.try_change(paths, change)
    }

    /// Proposes what a command made of `before`.
    pub(crate) fn put(
        &self,
        path: &FilePath,
        before: Option<&File>,
        after: Option<&File>,
    ) -> Result<(), ChangeError> {
        self.change(&[path], |proposal, documents| proposal.put(documents, path, before, after))
    }

    pub(crate) fn texts(&self) -> Texts {
        self.proposal.workspace().sync(self.documents().tracked());
        self.proposal.texts_now(true)
    }

    /// The user's files alone. What is proposed to this view is dropped with it.
    pub(crate) fn without_proposal(&self) -> Self {
        Self { proposal: self.proposal.sibling(), is_throwaway: true, ..self.clone() }
    }

    pub(crate) fn is_throwaway(&self) -> bool {
        self.is_throwaway
    }
}

fn within_limit(text: &Rope) -> Result<&Rope, ChangeError> {
    if text.len_bytes() as u64 > MAX_FILE_BYTES {
        return Err(ChangeError::Unusable(disk::too_large()));
    }
    Ok(text)
}
