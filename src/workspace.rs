//! The user's files, the proposals on top of them, and the view that tools see.
//!
//! One lock covers the documents and every proposal, so that a keystroke moves all hunks at once.
//! It is never held for the disk, for a diff of whole texts, or across an await; see [`state`].

mod buffer;
mod decisions;
mod describe;
mod disk;
mod document;
mod documents;
mod fork;
mod generated;
pub(crate) mod git;
mod handle;
mod ignored;
#[cfg(test)]
mod laws;
mod listing;
mod operation;
mod order;
mod path;
mod proposal;
mod quirks;
mod scope;
mod selection;
mod shipment;
mod state;
mod stored;
mod sync_state;
mod texts;
mod unified;
mod view;

use std::{convert::Infallible, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::watch;

use self::{
    buffer::BufferName,
    documents::Documents,
    path::{Folder, uri_to_path},
    proposal::{Move, Report},
    state::State,
    sync_state::{SyncEvent, SyncState},
};
pub(crate) use self::{
    buffer::TextChange,
    disk::{File, MAX_FILE_BYTES, Stamp},
    fork::{Clash, Fork},
    generated::is_generated,
    handle::ProposalHandle,
    ignored::{IGNORE_FILE, Ignored},
    listing::{Listed, Skip, Skipped},
    order::ARTIFACTS,
    path::{FilePath, path_to_uri},
    proposal::{ChangeError, DecisionKind, Delivery, Item, Note, SavedProposal, Undo},
    scope::{PathError, Scope, is_secret},
    selection::Selection,
    shipment::Shipment,
    stored::{Blob, Blobs, Part},
    texts::Texts,
    unified::DiffStyle,
    view::View,
};
use crate::host::Editor;
pub(crate) use crate::text::patch::Verdict;

#[derive(Clone, Debug)]
pub(crate) struct Workspace {
    state: Arc<Mutex<State>>,
    changed: watch::Sender<()>,
}

impl Workspace {
    pub(crate) fn new(editor: Editor) -> Self {
        let state = State::new(Documents::new(editor));
        Self { state: Arc::new(Mutex::new(state)), changed: watch::Sender::new(()) }
    }

    /// The files in `scope` whose newest text is only in the editor.
    pub(crate) fn unsaved(&self, scope: &Scope) -> Vec<FilePath> {
        let documents = self.documents();
        let mut paths: Vec<_> =
            documents.tracked().filter(|path| scope.check(path).is_ok()).cloned().collect();
        self.sync(&paths);
        paths.retain(|path| self.is_unsaved(path));
        paths.sort();
        paths
    }

    pub(crate) fn is_unsaved(&self, path: &FilePath) -> bool {
        self.documents().is_unsaved(path)
    }

    pub(crate) fn uri(&self, path: &FilePath) -> String {
        self.documents().uri(path)
    }

    /// Whether the disk has changed under the file's buffer.
    pub(crate) fn is_stale(&self, path: &FilePath) -> bool {
        self.documents().is_stale(path)
    }

    /// Fires when the editor has reported a change to a file.
    pub(crate) fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub(crate) fn change_folders(&self, added: &[String], removed: &[String]) {
        let removed: Vec<_> = removed.iter().filter_map(|uri| FilePath::from_uri(uri)).collect();
        let added: Vec<_> = added.iter().filter_map(|uri| Folder::new(uri)).collect();
        let state = &mut *self.state.lock();
        let folders = Arc::make_mut(&mut state.documents.folders);
        folders.retain(|folder| !removed.contains(&folder.path));
        folders.extend(added);
    }

    /// The scope for work on `file`, or on the folders. There is none if there is neither.
    pub(crate) fn scope(&self, file: Option<&FilePath>) -> Option<Scope> {
        let folders = self.documents().folders;
        Scope::new(&folders.iter().map(|folder| folder.path.clone()).collect::<Vec<_>>(), file)
    }

    /// That of the folders, or else of the open file that the user touched last.
    pub(crate) fn usual_scope(&self) -> Option<Scope> {
        self.scope(None).or_else(|| self.scope(Some(self.documents().open_files().first()?)))
    }

    /// Looks at the disk again.
    pub(crate) fn refresh(&self, path: &FilePath) {
        self.sync([path]);
    }

    pub(crate) fn open(&self, uri: &str, language: &str, version: i32, text: &str) {
        let Some(spelled) = uri_to_path(uri) else { return };
        let path = FilePath::resolve(&spelled);
        if self.documents().opened_as(&spelled).is_some_and(|earlier| *earlier != path) {
            self.close(uri);
        }
        self.state.lock().documents.set_opened(&spelled, Some(path.clone()));
        let name =
            Arc::new(BufferName { uri: uri.into(), path: spelled, language: language.into() });
        self.update_document(&path, |document| {
            document.take_in(document.read(&path, true));
            document.open(name.clone(), version, text);
            Some(Report::of_editor(&path, document, None))
        });
        self.conclude(&path);
    }

    pub(crate) fn change(&self, uri: &str, version: i32, changes: &[TextChange]) {
        let Some((spelled, path)) = self.buffer_path(uri) else { return };
        let is_typing = matches!(changes, [change] if !change.text.contains('\n')
            && change.range.is_some_and(|range| range.start.line == range.end.line));
        self.update_document(&path, |document| {
            // The change may be a reload of a file that another program has written.
            if document.state != SyncState::Dirty || !is_typing {
                document.take_in(document.read(&path, !is_typing));
            }
            let steps = document.change(&spelled, version, changes);
            Some(Report::of_editor(&path, document, steps))
        });
        self.catch_up(Some(&path));
        self.changed.send_replace(());
    }

    pub(crate) fn save(&self, uri: &str) {
        let Some(spelled) = uri_to_path(uri) else { return };
        let path = FilePath::resolve(&spelled);
        let reading = self.documents().get(&path).and_then(|document| document.read(&path, true));
        // We may have read the saved file before the editor told us that it wrote it.
        if reading.as_ref().is_none_or(|reading| !reading.is_written_again()) {
            let keys = self.state.lock().mentioning(&path);
            for key in keys {
                let Ok(()) = self.transact::<_, Infallible>(key, &[], |proposal, _| {
                    proposal.credit_editor(&path);
                    Ok(())
                });
            }
        }
        self.update_document(&path, |document| {
            document.save(&spelled, reading.clone());
            Some(Report::of_save(&path, document))
        });
        self.conclude(&path);
    }

    pub(crate) fn close(&self, uri: &str) {
        let Some((spelled, path)) = self.buffer_path(uri) else { return };
        self.state.lock().documents.set_opened(&spelled, None);
        self.update_document(&path, |document| {
            document.take_in(document.read(&path, true));
            document.close(&spelled);
            Some(Report::of_close(&path, document))
        });
        self.conclude(&path);
        self.state.lock().prune();
    }

    /// A change to this document could not be read.
    pub(crate) fn lose_track_of(&self, uri: &str) {
        let Some((_, path)) = self.buffer_path(uri) else { return };
        self.update_document(&path, |document| {
            document.advance(SyncEvent::ChangeLost, false);
            Some(Report::of_editor(&path, document, None))
        });
        self.conclude(&path);
    }

    /// The editor has created a file.
    pub(crate) fn create(&self, uri: &str) {
        let Some(path) = FilePath::from_uri(uri) else { return };
        let keys = self.state.lock().mentioning(&path);
        for key in keys {
            let Ok(()) = self.transact::<_, Infallible>(key, &[&path], |proposal, documents| {
                proposal.note_creation(documents, &path);
                Ok(())
            });
        }
        self.changed.send_replace(());
    }

    /// The user has renamed a file or a folder.
    pub(crate) fn rename(&self, from: &FilePath, to: &FilePath) {
        let mut paths: Vec<_> = self.documents().tracked().cloned().collect();
        paths.sort();
        let moves: Vec<_> =
            paths.into_iter().filter_map(|old| Some([old.moved(from, to)?, old])).collect();
        // A rename that was proposed, or that we sent, is followed as soon as the disk shows it.
        moves.iter().flatten().for_each(|path| self.read_disk(path));
        let mut state = self.state.lock();
        for key in state.keys() {
            state.rewrite(key, |proposal| proposal.note_rename(from, to));
        }
        for [new, old] in moves {
            if state.documents.disk(&old).is_none() {
                state.follow_move(&Move { from: old, to: Some(new), is_by_editor: true });
            }
        }
        drop(state);
        self.conclude(to);
    }

    /// The path that `uri` spells, and the file that its buffer has.
    fn buffer_path(&self, uri: &str) -> Option<(std::path::PathBuf, FilePath)> {
        let spelled = uri_to_path(uri)?;
        let path = self.state.lock().documents.opened_as(&spelled)?.clone();
        Some((spelled, path))
    }

    fn conclude(&self, path: &FilePath) {
        self.sync([path]);
        self.changed.send_replace(());
    }
}
