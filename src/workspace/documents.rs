//! The user's files that are open or in a proposal, as a value that is cheap to copy.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use ropey::Rope;

use super::{
    buffer::Buffer,
    disk::{Content, File},
    document::Document,
    path::{FilePath, Folder, path_to_uri},
    quirks,
    sync_state::SyncState,
};
use crate::{host::Editor, text::position::Coordinates};

#[derive(Clone, Debug, Default)]
pub(super) struct Documents {
    pub(super) editor: Editor,
    pub(super) folders: Arc<Vec<Folder>>,
    files: Arc<HashMap<FilePath, Arc<Document>>>,
    /// For each buffer, the file that its path led to when it was opened.
    opened: Arc<HashMap<PathBuf, FilePath>>,
}

impl Documents {
    pub(super) fn new(editor: Editor) -> Self {
        Self { editor, ..Self::default() }
    }

    pub(super) fn get(&self, path: &FilePath) -> Option<&Arc<Document>> {
        self.files.get(path)
    }

    pub(super) fn set(&mut self, path: &FilePath, document: Document) {
        Arc::make_mut(&mut self.files).insert(path.clone(), Arc::new(document));
    }

    pub(super) fn opened_as(&self, spelled: &Path) -> Option<&FilePath> {
        self.opened.get(spelled)
    }

    pub(super) fn set_opened(&mut self, spelled: &Path, path: Option<FilePath>) {
        let opened = Arc::make_mut(&mut self.opened);
        match path {
            Some(path) => opened.insert(spelled.to_owned(), path),
            None => opened.remove(spelled),
        };
    }

    /// The user's version of a tracked file.
    pub(super) fn current(&self, path: &FilePath) -> Option<File> {
        self.get(path)?.current()
    }

    pub(super) fn disk(&self, path: &FilePath) -> Option<&File> {
        self.get(path)?.disk.as_ref()
    }

    pub(super) fn is_unsaved(&self, path: &FilePath) -> bool {
        self.get(path).is_some_and(|document| document.unsaved_text().is_some())
    }

    pub(super) fn is_stale(&self, path: &FilePath) -> bool {
        self.get(path).is_some_and(|document| document.state == SyncState::Stale)
    }

    pub(super) fn buffer(&self, path: &FilePath) -> Option<&Buffer> {
        self.get(path)?.buffer()
    }

    /// The text of an open file that is not UTF-8, as the editor has decoded it.
    pub(super) fn decoded_by_editor(&self, path: &FilePath) -> Option<&Rope> {
        let is_undecoded = matches!(self.current(path)?.content, Content::Binary(_));
        let text = &self.buffer(path).filter(|_| is_undecoded && !self.is_stale(path))?.text;
        text.chunks().all(|chunk| !chunk.contains('\0')).then_some(text)
    }

    /// The one that was touched last comes first.
    pub(super) fn open_files(&self) -> Vec<FilePath> {
        let mut open: Vec<_> =
            self.files.iter().filter(|(_, file)| file.buffer().is_some()).collect();
        open.sort_by_key(|(_, file)| std::cmp::Reverse(file.touched));
        open.into_iter().map(|(path, _)| path.clone()).collect()
    }

    pub(super) fn tracked(&self) -> impl Iterator<Item = &FilePath> {
        self.files.keys()
    }

    /// Stops tracking the files that nothing needs.
    pub(super) fn prune(&mut self, needed: impl Fn(&FilePath) -> bool) {
        Arc::make_mut(&mut self.files)
            .retain(|path, file| file.state != SyncState::Closed || needed(path));
    }

    pub(super) fn uri(&self, path: &FilePath) -> String {
        let spelled = self.buffer(path).map(|buffer| buffer.name.uri.clone());
        spelled
            .or_else(|| self.folders.iter().find_map(|folder| folder.uri_of(path)))
            .unwrap_or_else(|| path_to_uri(path))
    }

    /// How the editor counts positions in `text`, the text of `path`.
    pub(super) fn coordinates(&self, path: &FilePath, text: &Rope) -> Coordinates {
        match self.buffer(path) {
            Some(buffer) if !self.is_stale(path) => buffer.coordinates,
            _ => quirks::coordinates(self.editor, text),
        }
    }
}
