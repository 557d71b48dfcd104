//! A proposal as the user deals with it: listing, accepting, rejecting and undoing hunks.

use std::sync::Arc;

use super::{
    State, Workspace,
    changes::{Changes, Item},
    disk::File,
    documents::Documents,
    path::FilePath,
    proposal::{DecisionKind, Delivery, Note, Proposal, Undo},
    scope::Scope,
    texts::Texts,
    unified::{self, DiffStyle},
};
use crate::{
    host::{FileEdit, HunkInfo},
    text::{lines, patch::HunkId, position::Range},
};

/// Keeps a proposal in the workspace, where it follows the user's changes.
#[derive(Clone, Debug)]
pub(crate) struct ProposalHandle(Arc<Registration>);

#[derive(Debug)]
struct Registration {
    workspace: Workspace,
    key: u64,
}

impl Workspace {
    pub(crate) fn new_proposal(&self) -> ProposalHandle {
        let mut state = self.state.lock();
        state.next_proposal += 1;
        ProposalHandle(Arc::new(Registration { workspace: self.clone(), key: state.next_proposal }))
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let mut state = self.workspace.state.lock();
        state.proposals.remove(&self.key);
        state.prune();
    }
}

impl ProposalHandle {
    pub(super) fn with_state<T>(&self, work: impl FnOnce(&mut State, u64) -> T) -> T {
        work(&mut self.0.workspace.state.lock(), self.0.key)
    }

    /// Works on the proposal as the editor last left it, without touching the disk.
    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Proposal, &mut Documents) -> T) -> T {
        self.with_state(|state, key| {
            work(state.proposals.entry(key).or_default(), &mut state.documents)
        })
    }

    /// Works on the proposal after rebasing it over the disk.
    pub(super) fn with_synced<T>(
        &self,
        work: impl FnOnce(&mut Proposal, &mut Documents) -> T,
    ) -> T {
        self.with_state(|state, key| {
            for path in state.proposals.entry(key).or_default().paths() {
                state.sync(&path);
            }
            work(state.proposals.entry(key).or_default(), &mut state.documents)
        })
    }

    pub(super) fn key(&self) -> u64 {
        self.0.key
    }

    /// Wakes those who wait for [`Workspace::changes`].
    pub(crate) fn announce(&self) {
        self.0.workspace.changed.send_replace(());
    }

    pub(crate) fn sync(&self) {
        self.with_synced(|_, _| ());
    }

    /// Differs between proposals, and changes with each reject.
    pub(crate) fn epoch(&self) -> u64 {
        let rejections = self.with(|proposal, _| proposal.rejections);
        (u64::from(std::process::id()) << 40) ^ (self.0.key << 20) ^ rejections
    }

    pub(crate) fn sibling(&self) -> Self {
        self.0.workspace.new_proposal()
    }

    /// The view's text, or that of the user's files alone, without touching the disk.
    pub(crate) fn texts_now(&self, with_pending: bool) -> Texts {
        let nothing = Changes::default();
        self.with(|proposal, documents| {
            Texts::of(if with_pending { &proposal.pending } else { &nothing }, documents)
        })
    }

    /// The files in `scope` whose newest text is only in the editor.
    pub(crate) fn unsaved(&self, scope: &Scope) -> Vec<FilePath> {
        self.with_state(|state, _| {
            let mut paths = state.documents.tracked();
            paths.retain(|path| scope.check(path).is_ok());
            paths.iter().for_each(|path| state.sync(path));
            paths.retain(|path| state.documents.is_unsaved(path));
            paths.sort();
            paths
        })
    }

    pub(crate) fn items(&self) -> Vec<Item> {
        self.with(|proposal, _| proposal.pending.items())
    }

    /// A file's text now, and with its changes applied, conflicts too.
    pub(crate) fn preview(&self, path: &FilePath) -> (String, String) {
        self.with_synced(|proposal, documents| {
            let (old, new) = unified::sides(&proposal.pending, documents, path, DiffStyle::Reading);
            let text = |file: Option<File>| {
                file.as_ref().and_then(File::text).map(String::from).unwrap_or_default()
            };
            (text(old), text(new))
        })
    }

    /// The hunks, unless nothing has touched them since this was last asked.
    pub(crate) fn hunks_if_changed(&self, scope: &Scope) -> Option<Vec<HunkInfo>> {
        self.with(|proposal, documents| {
            std::mem::take(&mut proposal.dirty)
                .then(|| describe(&proposal.pending, documents, scope))
        })
    }

    pub(crate) fn diff(&self, scope: &Scope, style: DiffStyle) -> Vec<u8> {
        self.with_synced(|proposal, documents| {
            unified::render(&proposal.pending, documents, scope, style)
        })
    }

    /// What undoing the last accept would change, later changes that overlap it included.
    pub(crate) fn undo_preview(&self, scope: &Scope) -> Vec<u8> {
        self.with(|proposal, documents| {
            let render =
                |(_, changes)| unified::render(changes, documents, scope, DiffStyle::Reading);
            proposal.last_decision().map(render).unwrap_or_default()
        })
    }

    /// The decision that undo would take back, with its items.
    pub(crate) fn last_decision(&self) -> Option<(DecisionKind, Vec<Item>)> {
        self.with(|proposal, _| {
            proposal.last_decision().map(|(kind, changes)| (kind, changes.items()))
        })
    }

    pub(crate) fn take_notes(&self) -> Vec<Note> {
        self.with_synced(|proposal, _| proposal.take_notes())
    }

    pub(crate) fn reject(&self, ids: &[HunkId], reason: Option<String>) {
        self.with(|proposal, _| proposal.reject(ids, reason));
    }

    /// Conflicts among `items` replace the user's text.
    pub(crate) fn accept(&self, items: &[Item]) -> Delivery {
        self.with(|proposal, _| proposal.accept(items))
    }

    pub(crate) fn undo(&self, force: bool) -> Undo {
        self.with_synced(|proposal, _| proposal.undo(force))
    }

    pub(crate) fn next_batch(&self, delivery: &mut Delivery) -> Option<Vec<FileEdit>> {
        self.with_state(|state, key| {
            let files = state
                .proposals
                .entry(key)
                .or_default()
                .next_files(state.documents.editor, delivery);
            files.iter().for_each(|path| state.sync_with_partner(key, path));
            let proposal = state.proposals.get_mut(&key).filter(|_| !files.is_empty())?;
            let edits = proposal.batch(&state.documents, delivery, &files);
            // What was written directly has landed already.
            files.iter().for_each(|path| state.sync(path));
            edits
        })
    }

    pub(crate) fn believe(&self, delivery: &mut Delivery) {
        self.with_state(|state, key| {
            let files = delivery.last_batch_files().to_vec();
            files.iter().for_each(|path| state.sync(path));
            state.proposals.entry(key).or_default().believe(&mut state.documents, delivery);
            files.iter().for_each(|path| state.sync(path));
        });
    }

    pub(crate) fn has_landed(&self, delivery: &Delivery) -> bool {
        self.with(|proposal, _| proposal.has_landed(delivery))
    }

    pub(crate) fn undelivered(&self, delivery: &Delivery) -> Vec<Item> {
        self.with_synced(|proposal, _| proposal.undelivered(delivery))
    }

    pub(crate) fn is_unsaved(&self, path: &FilePath) -> bool {
        self.with(|_, documents| documents.is_unsaved(path))
    }

    pub(crate) fn uri(&self, path: &FilePath) -> String {
        self.with(|_, documents| documents.uri(path))
    }

    /// Whether the disk has changed under the file's buffer.
    pub(crate) fn is_outdated(&self, path: &FilePath) -> bool {
        self.with(|_, documents| documents.is_outdated(path))
    }

    /// The text that an item was written to replace, and its own.
    pub(crate) fn texts(&self, item: &Item) -> (String, String) {
        self.with(|proposal, _| proposal.pending.texts(item))
    }
}

fn describe(changes: &Changes, documents: &Documents, scope: &Scope) -> Vec<HunkInfo> {
    let items = changes.items();
    let mut hunks = Vec::with_capacity(items.len());
    for group in items.chunk_by(|a, b| a.path == b.path) {
        let path = &group[0].path;
        let uri = documents.uri(path);
        let coordinates =
            changes.edits.get(path).map(|edits| documents.coordinates(path, edits.patch.base()));
        hunks.extend(group.iter().map(|item| {
            let (range, (old_text, new_text)) = match changes.hunk(item).zip(coordinates) {
                Some(((patch, hunk), coordinates)) => {
                    let splice = patch.splice(hunk);
                    let old_text = lines::slice(patch.base(), &hunk.lines);
                    (coordinates.range(patch.base(), &splice.chars), (old_text, splice.text))
                }
                None => (Range::of_lines(&item.lines), changes.texts(item)),
            };
            HunkInfo {
                id: item.id.to_string(),
                kind: item.kind,
                uri: uri.clone(),
                new_uri: item.renamed_to.as_ref().map(|to| documents.uri(to)),
                path: scope.name(path),
                new_path: item.renamed_to.as_ref().map(|to| scope.name(to)),
                added: lines::split(&new_text).count(),
                removed: lines::split(&old_text).count(),
                range,
                old_text,
                new_text,
                conflict: item.conflict,
            }
        }));
    }
    hunks
}
