//! A proposal's place in the workspace, and what it has pending.

use std::{cell::LazyCell, collections::HashMap, convert::Infallible, sync::Arc};

use parking_lot::Mutex;

use super::{
    Workspace,
    disk::File,
    documents::Documents,
    path::FilePath,
    proposal::{Item, Proposal, SavedProposal},
    scope::Scope,
    state::Snapshot,
    texts::Texts,
    unified::{self, DiffStyle},
};
use crate::{host::HunkInfo, text::patch::HunkId};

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
    pub(crate) fn workspace(&self) -> &Workspace {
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

    /// A file's text now, and with the changes applied that `style` shows.
    pub(crate) fn preview(&self, path: &FilePath, style: DiffStyle) -> (String, String) {
        self.sync();
        let workspace = self.workspace();
        workspace.sync(workspace.documents().get(path).map(|_| path));
        self.read(|proposal, documents| {
            let (old, new) = unified::sides(&proposal.pending(documents), documents, path, style);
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
