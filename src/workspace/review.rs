//! A proposal as the user deals with it: listing, accepting, rejecting and undoing hunks.

use std::{cell::LazyCell, collections::HashMap, convert::Infallible, sync::Arc};

use parking_lot::Mutex;

use super::{
    Workspace,
    disk::File,
    documents::Documents,
    path::FilePath,
    proposal::{DecisionKind, Delivery, Item, Note, Proposal, Report, SavedProposal, Undo},
    quirks,
    scope::Scope,
    state::Snapshot,
    texts::Texts,
    unified::{self, DiffStyle},
};
use crate::{
    host::{FileEdit, HunkInfo},
    text::patch::HunkId,
};

/// Keeps a proposal in the workspace, where it follows the user's changes.
#[derive(Clone, Debug)]
pub(crate) struct ProposalHandle(Arc<Registration>);

#[derive(Debug)]
struct Registration {
    workspace: Workspace,
    key: u64,
    /// The hunks as last described, and the proposal's version then.
    described: Mutex<(u64, Arc<Vec<HunkInfo>>)>,
}

impl Workspace {
    pub(crate) fn new_proposal(&self) -> ProposalHandle {
        let key = self.state.lock().add_proposal();
        ProposalHandle(Arc::new(Registration {
            workspace: self.clone(),
            key,
            described: Mutex::default(),
        }))
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.workspace.state.lock().remove_proposal(self.key);
    }
}

impl ProposalHandle {
    pub(super) fn workspace(&self) -> &Workspace {
        &self.0.workspace
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        self.0.workspace.state.lock().snapshot(self.0.key)
    }

    /// Reads the proposal as the editor last left it, without touching the disk.
    pub(super) fn read<T>(&self, work: impl FnOnce(&Proposal, &Documents) -> T) -> T {
        let Snapshot { proposal, documents, .. } = self.snapshot();
        work(&proposal, &documents)
    }

    /// See [`Workspace::transact`].
    pub(super) fn try_change<T, E>(
        &self,
        paths: &[&FilePath],
        change: impl Fn(&mut Proposal, &Documents) -> Result<T, E>,
    ) -> Result<T, E> {
        self.0.workspace.transact(self.0.key, paths, change)
    }

    pub(super) fn change<T>(
        &self,
        paths: &[&FilePath],
        change: impl Fn(&mut Proposal, &Documents) -> T,
    ) -> T {
        let Ok(result) = self.try_change::<_, Infallible>(paths, |proposal, documents| {
            Ok(change(proposal, documents))
        });
        result
    }

    /// Wakes at every change to any proposal or document, also at one that is not announced.
    pub(crate) fn every_change(&self) -> tokio::sync::watch::Receiver<()> {
        self.0.workspace.state.lock().ticks.subscribe()
    }

    /// Wakes those who wait for [`Workspace::changes`].
    pub(crate) fn announce(&self) {
        self.0.workspace.changed.send_replace(());
    }

    /// Looks at the proposal's files on the disk.
    pub(crate) fn sync(&self) {
        self.0.workspace.sync(self.snapshot().proposal.paths());
    }

    /// Differs between proposals, and changes with each reject.
    pub(crate) fn epoch(&self) -> u64 {
        let rejections = self.read(|proposal, _| proposal.rejections);
        (u64::from(std::process::id()) << 40) ^ (self.0.key << 20) ^ rejections
    }

    /// Changes when there is something new to save, but not as hunks move with the user's typing.
    pub(crate) fn revision(&self) -> u64 {
        self.read(|proposal, _| proposal.revision())
    }

    pub(crate) fn sibling(&self) -> Self {
        self.0.workspace.new_proposal()
    }

    pub(crate) fn save(&self) -> SavedProposal {
        let Snapshot { proposal, documents, .. } = self.snapshot();
        let pending = proposal.pending(&documents).len();
        SavedProposal { proposal, pending }
    }

    /// Adds `saved`, brought up to date with today's files.
    pub(crate) fn restore(&self, saved: &SavedProposal) {
        let paths: Vec<_> = saved.proposal.paths().collect();
        self.change(&paths, |proposal, documents| proposal.absorb(documents, &saved.proposal));
    }

    /// Drops the pending hunks, and with `decisions` also what undo could reach.
    pub(crate) fn clear(&self, decisions: bool) {
        self.change(&[], |proposal, _| proposal.clear(decisions));
    }

    /// The view's text, or that of the user's files alone, without touching the disk.
    pub(crate) fn texts_now(&self, with_pending: bool) -> Texts {
        let nothing = Proposal::default();
        self.read(|proposal, documents| {
            Texts::of(if with_pending { proposal } else { &nothing }, documents)
        })
    }

    /// The files in `scope` whose newest text is only in the editor.
    pub(crate) fn unsaved(&self, scope: &Scope) -> Vec<FilePath> {
        let documents = self.workspace().documents();
        let mut paths: Vec<_> =
            documents.tracked().filter(|path| scope.check(path).is_ok()).cloned().collect();
        self.workspace().sync(&paths);
        paths.retain(|path| self.is_unsaved(path));
        paths.sort();
        paths
    }

    pub(crate) fn items(&self) -> Vec<Item> {
        self.read(|proposal, documents| proposal.pending(documents).items(documents))
    }

    pub(crate) fn has_pending(&self) -> bool {
        self.read(|proposal, documents| !proposal.pending(documents).is_empty())
    }

    /// The hunks as they are shown. The list is the same one until something touches them.
    pub(crate) fn hunks(&self, scope: &Scope) -> Arc<Vec<HunkInfo>> {
        let Snapshot { proposal, documents, version, .. } = self.snapshot();
        let (known, hunks) = self.0.described.lock().clone();
        if known == version {
            return hunks;
        }
        let hunks = Arc::new(proposal.pending(&documents).describe(&documents, scope));
        *self.0.described.lock() = (version, hunks.clone());
        hunks
    }

    /// A file's text now, and with its changes applied, conflicts too.
    pub(crate) fn preview(&self, path: &FilePath) -> (String, String) {
        self.sync();
        self.read(|proposal, documents| {
            let (old, new) =
                unified::sides(&proposal.pending(documents), documents, path, DiffStyle::Reading);
            let text = |file: Option<File>| {
                file.as_ref().and_then(File::text).map(String::from).unwrap_or_default()
            };
            (text(old), text(new))
        })
    }

    pub(crate) fn diff(&self, scope: &Scope, style: DiffStyle) -> Vec<u8> {
        self.sync();
        self.read(|proposal, documents| {
            unified::render(&proposal.pending(documents), documents, scope, style)
        })
    }

    /// What undoing the last accept would change, later changes that overlap it included.
    pub(crate) fn undo_preview(&self, scope: &Scope) -> Vec<u8> {
        self.read(|proposal, documents| {
            let Some((.., changes)) = proposal.undoable(documents) else { return Vec::new() };
            unified::render(&changes, documents, scope, DiffStyle::Reading)
        })
    }

    /// The decision that undo would take back, with its items.
    pub(crate) fn last_decision(&self) -> Option<(DecisionKind, Vec<Item>)> {
        self.read(|proposal, documents| {
            proposal.undoable(documents).map(|(_, kind, changes)| (kind, changes.items(documents)))
        })
    }

    pub(crate) fn take_notes(&self) -> Vec<Note> {
        self.sync();
        // With nothing to tell, the proposal is left alone.
        let notes = self.try_change(&[], |proposal, documents| {
            Some(proposal.take_notes(documents)).filter(|notes| !notes.is_empty()).ok_or(())
        });
        notes.unwrap_or_default()
    }

    pub(crate) fn reject(&self, ids: &[HunkId], reason: Option<&str>) {
        self.change(&[], |proposal, documents| proposal.reject(documents, ids, reason));
    }

    /// A conflict is taken only while it replaces the text that `agreed` has for it.
    pub(crate) fn accept(&self, items: &[Item], agreed: HashMap<HunkId, String>) -> Delivery {
        Delivery::new(self.change(&[], |proposal, _| proposal.new_decision()), false, items, agreed)
    }

    pub(crate) fn undo(&self, force: bool) -> Undo {
        self.sync();
        self.change(&[], |proposal, documents| proposal.undo(documents, force))
    }

    /// Writes what no edit can carry, and returns the rest. It is `None` once all has been sent.
    pub(crate) fn next_batch(&self, delivery: &mut Delivery) -> Option<Vec<FileEdit>> {
        let files = self.read(|proposal, documents| proposal.next_files(documents, delivery));
        files.first()?;
        *delivery = self.change(&files.iter().collect::<Vec<_>>(), |proposal, documents| {
            let mut delivery = delivery.clone();
            proposal.plan(documents, &mut delivery, &files);
            delivery
        });
        for (path, write) in std::mem::take(&mut delivery.sent.writes) {
            if let Err(error) = write.carry_out(&path) {
                delivery.fail(&path, format!("could not be written: {error}"));
                delivery.files.retain(|file| *file != path);
                self.change(&[], |proposal, _| proposal.abandon(&path));
            }
        }
        self.workspace().sync(&files);
        Some(std::mem::take(&mut delivery.sent.edits))
    }

    /// The editor says that it applied the batch. For files that it does not report, that is all
    /// we will ever hear.
    pub(crate) fn assume_applied(&self, delivery: &mut Delivery) {
        delivery.confirm();
        self.workspace().sync(&delivery.sent.files);
        for (path, text) in
            self.read(|proposal, documents| proposal.unreported(documents, delivery))
        {
            self.workspace().update_document(&path, |document| {
                document.assume(text.clone());
                Some(Report::of_disk(&path, document))
            });
        }
        self.workspace().catch_up(None);
    }

    /// The editor says that it did not apply the batch. It may still have applied some.
    pub(crate) fn abandon(&self, delivery: &Delivery) {
        let files: Vec<_> = delivery.sent.files.iter().collect();
        self.change(&files, |proposal, _| files.iter().for_each(|path| proposal.abandon(path)));
    }

    pub(crate) fn has_landed(&self, delivery: &Delivery) -> bool {
        self.read(|proposal, documents| proposal.has_landed(documents, delivery))
    }

    /// Whether the file has exactly the text that the delivery was to give it.
    pub(crate) fn is_as_sent(&self, delivery: &Delivery, path: &FilePath) -> bool {
        let current = self.workspace().documents().current(path);
        let texts = current.as_ref().and_then(File::text).zip(delivery.expected.get(path));
        texts.is_some_and(|(current, expected)| quirks::same_text(current, expected))
    }

    pub(crate) fn undelivered(&self, delivery: &Delivery) -> Vec<Item> {
        self.sync();
        self.read(|proposal, documents| proposal.undelivered(documents, delivery))
    }

    pub(crate) fn is_unsaved(&self, path: &FilePath) -> bool {
        self.workspace().documents().is_unsaved(path)
    }

    pub(crate) fn uri(&self, path: &FilePath) -> String {
        self.workspace().documents().uri(path)
    }

    /// Whether the disk has changed under the file's buffer.
    pub(crate) fn is_stale(&self, path: &FilePath) -> bool {
        self.workspace().documents().is_stale(path)
    }

    /// The text that an item was written to replace, and its own.
    pub(crate) fn texts(&self, item: &Item) -> (String, String) {
        self.read(|proposal, documents| proposal.pending(documents).texts(item))
    }

    /// The text of the user's that accepting each item would replace.
    pub(crate) fn replaced_texts<'a>(
        &self,
        items: impl IntoIterator<Item = &'a Item>,
    ) -> HashMap<HunkId, String> {
        self.read(|proposal, documents| {
            let changes = LazyCell::new(|| proposal.pending(documents));
            items
                .into_iter()
                .map(|item| (item.id, changes.shown(documents, item).old_text))
                .collect()
        })
    }
}
