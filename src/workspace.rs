//! The user's files, the proposals on top of them, and the view that tools see.
//!
//! One lock covers the documents and every proposal, so that a keystroke moves all hunks at once
//! and a reader never sees half of it. It is never held across an await.

mod buffer;
mod changes;
mod disk;
mod documents;
mod fork;
mod listing;
mod path;
mod proposal;
mod review;
mod scope;
mod selection;
mod texts;
mod unified;
mod view;

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::sync::watch;

pub(crate) use self::{
    buffer::TextChange,
    changes::{ChangeError, Item},
    disk::{File, MAX_FILE_BYTES, Stamp},
    fork::{Clash, Fork},
    listing::Listed,
    path::{FilePath, path_to_uri},
    proposal::{DecisionKind, Delivery, Note, SavedProposal, Undo, Verdict},
    review::ProposalHandle,
    scope::{PathError, Scope, is_secret},
    selection::Selection,
    texts::Texts,
    unified::DiffStyle,
    view::View,
};
use self::{
    buffer::{Standing, Step},
    changes::{Action, Operation, Typing},
    documents::Documents,
    path::Folder,
    proposal::{Cause, Proposal},
};
use crate::{
    host::Editor,
    text::{
        diff::{self, FinalNewline},
        patch::Patch,
    },
};

#[derive(Clone, Debug)]
pub(crate) struct Workspace {
    state: Arc<Mutex<State>>,
    changed: watch::Sender<()>,
}

#[derive(Debug, Default)]
struct State {
    documents: Documents,
    proposals: BTreeMap<u64, Proposal>,
    next_proposal: u64,
}

impl Workspace {
    pub(crate) fn new(editor: Editor) -> Self {
        let mut state = State::default();
        state.documents.editor = editor;
        Self { state: Arc::new(Mutex::new(state)), changed: watch::Sender::new(()) }
    }

    /// Fires when the editor has reported a change to a file.
    pub(crate) fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub(crate) fn change_folders(&self, added: &[String], removed: &[String]) {
        let folders = &mut self.state.lock().documents.folders;
        let removed: Vec<_> = removed.iter().filter_map(|uri| FilePath::from_uri(uri)).collect();
        folders.retain(|folder| !removed.contains(&folder.path));
        folders.extend(added.iter().filter_map(|uri| Folder::new(uri)));
    }

    /// The scope for work on `file`, or on the folders. There is none if there is neither.
    pub(crate) fn scope(&self, file: Option<&FilePath>) -> Option<Scope> {
        let state = self.state.lock();
        let folders: Vec<_> =
            state.documents.folders.iter().map(|folder| folder.path.clone()).collect();
        Scope::new(&folders, file)
    }

    /// The open file that the user touched last.
    pub(crate) fn active_file(&self) -> Option<FilePath> {
        self.state.lock().documents.active().map(|buffer| buffer.path.clone())
    }

    /// Looks at the disk again.
    pub(crate) fn refresh(&self, path: &FilePath) {
        self.state.lock().sync(path);
    }

    pub(crate) fn open(&self, uri: &str, language: &str, version: i32, text: &str) {
        self.report(Cause::Replaced, |state| {
            state.documents.open(uri, language, version, text).inspect(|path| state.reopen_on(path))
        });
    }

    pub(crate) fn save(&self, uri: &str) {
        self.report(Cause::Saved, |state| state.documents.save(uri));
    }

    pub(crate) fn close(&self, uri: &str) {
        self.report(Cause::Replaced, |State { documents, .. }| {
            documents.close(uri).inspect(|path| documents.refresh(path))
        });
        self.state.lock().prune();
    }

    /// A change to this document could not be read.
    pub(crate) fn lose_track_of(&self, uri: &str) {
        self.report(Cause::Replaced, |state| state.documents.desync(uri));
    }

    pub(crate) fn change(&self, uri: &str, version: i32, changes: &[TextChange]) {
        let mut state = self.state.lock();
        let Some((path, steps)) = state.documents.change(uri, version, changes) else { return };
        let is_live =
            state.documents.buffer(&path).is_some_and(|buffer| buffer.standing == Standing::Live);
        if is_live && state.mentions(&path) {
            state.patches(&path).for_each(Patch::checkpoint);
            state.follow_typing(&path, &steps);
            state.patches(&path).for_each(Patch::recover);
        }
        self.changed.send_replace(());
    }

    fn report(&self, cause: Cause, update: impl FnOnce(&mut State) -> Option<FilePath>) {
        let mut state = self.state.lock();
        if let Some(path) = update(&mut state).filter(|path| state.mentions(path)) {
            state.follow(&path, cause);
            state.patches(&path).for_each(Patch::recover);
        }
        self.changed.send_replace(());
    }
}

impl State {
    fn mentions(&self, path: &FilePath) -> bool {
        self.proposals.values().any(|proposal| proposal.mentions(path))
    }

    fn patches(&mut self, path: &FilePath) -> impl Iterator<Item = &mut Patch> {
        let changes = self.proposals.values_mut().flat_map(Proposal::all_changes_mut);
        changes.filter_map(|changes| Some(&mut changes.edits.get_mut(path)?.patch))
    }

    fn prune(&mut self) {
        let needed: HashSet<_> = self.proposals.values().flat_map(Proposal::all_paths).collect();
        self.documents.prune(|path| needed.contains(path));
    }

    /// Looks at the disk, and brings every proposal up to date with `path`.
    fn sync(&mut self, path: &FilePath) {
        self.documents.refresh(path);
        self.follow(path, Cause::Replaced);
    }

    /// Syncs `path`, and the other end of its rename in the proposal `key`.
    fn sync_with_partner(&mut self, key: u64, path: &FilePath) {
        let operation = self.proposals.entry(key).or_default().pending.operation_on(path);
        let partner =
            operation.and_then(|operation| operation.paths().find(|own| *own != path)).cloned();
        for path in partner.iter().chain([path]) {
            self.sync(path);
        }
    }

    fn follow_typing(&mut self, path: &FilePath, steps: &[Step]) {
        // An editor may report one applied edit as many small changes.
        if let [first, .., last] = steps
            && let Some(edits) = self.recognise(path, &first.before, &last.after)
        {
            let typing = Typing { before: &first.before, after: &last.after, edits: &edits };
            return self.follow(path, Cause::Typed(typing));
        }
        for Step { before, after, window } in steps {
            let edits = self.recognise(path, before, after).unwrap_or_else(|| match window {
                Some(window) => diff::refine(before, after, window, FinalNewline::Ignored),
                None => diff::diff_ropes(before, after, FinalNewline::Ignored),
            });
            self.follow(path, Cause::Typed(Typing { before, after, edits: &edits }));
        }
    }

    fn recognise(
        &self,
        path: &FilePath,
        before: &ropey::Rope,
        after: &ropey::Rope,
    ) -> Option<Vec<diff::LineEdit>> {
        self.proposals.values().find_map(|proposal| proposal.recognise(path, before, after))
    }

    fn follow(&mut self, path: &FilePath, cause: Cause) {
        let mut happened = Vec::new();
        for proposal in self.proposals.values_mut().filter(|proposal| proposal.mentions(path)) {
            happened.extend(proposal.follow(&mut self.documents, path, cause));
        }
        for Operation { path, action, .. } in happened {
            match action {
                Action::Create(_) | Action::Replace { .. } | Action::SetExecutable(_) => {}
                Action::Delete(_) => self.documents.vacate(&path),
                Action::RenameTo(to) => self.follow_rename(&path, &to),
            }
        }
    }

    fn follow_rename(&mut self, from: &FilePath, to: &FilePath) {
        // Unsaved text moves with the buffer, and the editor may not have said so yet.
        let known = self.proposals.values().find_map(|proposal| proposal.last_text(from));
        if let Some(text) = self.documents.editor_text(from).or(known).cloned()
            && self.documents.buffer(to).is_none()
            && self.documents.disk(to).and_then(File::text) != Some(&text)
        {
            self.documents.hold(to, text);
        }
        self.documents.vacate(from);
        for proposal in self.proposals.values_mut() {
            proposal.rekey(from, to);
        }
        self.follow(to, Cause::Replaced);
    }
}
