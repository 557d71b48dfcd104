//! A proposal as a value: to store, to park, and to go back to.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use super::Proposal;
use crate::{
    text::patch::{Fate, Hunk, HunkId, Patch},
    workspace::{documents::Documents, path::FilePath},
};

/// It does not follow the user's changes; it catches up with them when it is restored.
#[derive(Clone, Debug, Default)]
pub(crate) struct SavedProposal {
    pub(in crate::workspace) proposal: Arc<Proposal>,
    /// How many hunks were shown.
    pub(in crate::workspace) pending: usize,
}

impl SavedProposal {
    pub(crate) fn pending(&self) -> usize {
        self.pending
    }

    /// Whether anything in it is not on the disk.
    pub(crate) fn is_live(&self) -> bool {
        self.pending > 0 || self.proposal.fates().any(|(_, fate)| fate.is_unsaved())
    }

    /// Whether a hunk could come back: by an undo, or since it is hidden only by the present text.
    pub(crate) fn may_revive(&self) -> bool {
        self.proposal.fates().any(|(_, fate)| fate.decision().is_some() || fate.is_open())
    }

    pub(crate) fn without_decisions(mut self) -> Self {
        let proposal = Arc::make_mut(&mut self.proposal);
        proposal.forget(|fate| !fate.is_open());
        proposal.patches.values_mut().map(Arc::make_mut).for_each(Patch::forget_history);
        self
    }

    /// The user has renamed a file or a folder. Says whether that concerns this proposal.
    pub(crate) fn rename(&mut self, from: &FilePath, to: &FilePath) -> bool {
        let moved =
            self.proposal.paths().filter_map(|old| Some((old.clone(), old.moved(from, to)?)));
        let moved: Vec<_> = moved.collect();
        if !moved.is_empty() {
            let proposal = Arc::make_mut(&mut self.proposal);
            proposal.note_rename(from, to);
            moved.iter().for_each(|(old, new)| proposal.rekey(old, new));
        }
        !moved.is_empty()
    }
}

impl Proposal {
    /// Changes when there is something new to save, but not as hunks move with the user's typing.
    pub(in crate::workspace) fn revision(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.decided_state(), self.writes).hash(&mut hasher);
        hasher.finish()
    }

    /// Differs between two versions if a hunk or a decision does.
    pub(in crate::workspace) fn decided_state(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.patches.values().for_each(|patch| patch.decided_state().hash(&mut hasher));
        self.operations.iter().for_each(|own| (own.id, own.fate).hash(&mut hasher));
        self.paths().for_each(|path| path.hash(&mut hasher));
        hasher.finish()
    }

    /// Adds the changes of `other`. One that has been accepted here since stays accepted.
    pub(in crate::workspace) fn absorb(&mut self, documents: &Documents, other: &Self) {
        let taken = self.fates().filter(|(_, fate)| fate.is_taken());
        let taken: HashSet<_> = taken.map(|(id, _)| id).collect();
        let mut other = other.clone();
        other.operations.retain(|operation| !taken.contains(&operation.id));
        self.operations.retain(|own| other.operations.iter().all(|new| new.id != own.id));
        self.operations.extend(other.operations);
        self.former_names.extend(other.former_names);
        self.catch_up(documents);
        for (path, patch) in other.patches {
            let absorb = |own: &mut Patch| own.absorb(&patch, |hunk| !taken.contains(&hunk.id));
            if self.update_patch(&path, absorb).is_none() {
                self.patches.insert(path, patch);
            }
        }
    }

    /// Takes over the changes of a fork that was made from this very state.
    pub(in crate::workspace) fn adopt(&mut self, fork: &Self) {
        (self.patches, self.operations) = (fork.patches.clone(), fork.operations.clone());
    }

    /// Adds those conflicts of `fork` that are `chosen`.
    pub(in crate::workspace) fn adopt_conflicts(
        &mut self,
        fork: &Self,
        chosen: impl Fn(HunkId) -> bool,
    ) {
        for (path, patch) in &fork.patches {
            let is_chosen = |hunk: &Hunk| hunk.conflict && chosen(hunk.id);
            if patch.hunks().iter().any(is_chosen) {
                self.patches
                    .entry(path.clone())
                    .or_insert_with(|| Arc::new(Patch::new(patch.text().clone())));
                self.update_patch(path, |own| own.absorb(patch, is_chosen));
            }
        }
    }

    /// Drops the pending hunks, and with `decisions` also what undo could reach.
    pub(in crate::workspace) fn clear(&mut self, decisions: bool) {
        self.forget(|fate: Fate| decisions || fate.is_open());
        self.rejections += 1;
    }
}
