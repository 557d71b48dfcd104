//! A proposal as a value: to store, to park, and to go back to.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use serde::{Deserialize, Serialize};

use super::{Decision, DecisionKind, Proposal};
use crate::workspace::{State, changes::Changes, path::FilePath, review::ProposalHandle};

/// It does not follow the user's changes; it is rebased when it is restored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SavedProposal {
    pending: Changes,
    /// The last one, for undo, and the accepts that a crash of the editor would lose.
    decisions: Vec<SavedDecision>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct SavedDecision {
    kind: DecisionKind,
    changes: Changes,
    saved: HashSet<FilePath>,
}

impl SavedProposal {
    pub(crate) fn pending(&self) -> usize {
        self.pending.ids().map(|(id, _)| id).collect::<HashSet<_>>().len()
    }

    /// Whether anything in it is not on the disk.
    pub(crate) fn is_live(&self) -> bool {
        let is_unsaved = |last: &SavedDecision| is_unsaved(last.kind, &last.changes, &last.saved);
        !self.pending.is_empty() || self.decisions.iter().any(is_unsaved)
    }

    pub(crate) fn without_decisions(self) -> Self {
        Self { decisions: Vec::new(), ..self }
    }
}

fn is_unsaved(kind: DecisionKind, changes: &Changes, saved: &HashSet<FilePath>) -> bool {
    kind == DecisionKind::Accept && changes.paths().any(|path| !saved.contains(path))
}

impl ProposalHandle {
    pub(crate) fn save(&self) -> SavedProposal {
        self.with(|Proposal { pending, decisions, .. }, _| {
            let last = decisions.last().map(|last| last.id);
            let kept = decisions.iter().filter(|Decision { id, kind, changes, saved }| {
                Some(*id) == last || is_unsaved(*kind, changes, saved)
            });
            let decisions = kept.map(|Decision { kind, changes, saved, .. }| SavedDecision {
                kind: *kind,
                changes: changes.clone(),
                saved: saved.clone(),
            });
            SavedProposal { pending: pending.clone(), decisions: decisions.collect() }
        })
    }

    /// Changes when there is something new to save, but not as hunks move with the user's typing.
    pub(crate) fn revision(&self) -> u64 {
        self.with(|proposal, _| proposal.revision())
    }

    /// Drops the pending hunks, and with `decisions` also what undo could reach.
    pub(crate) fn clear(&self, decisions: bool) {
        self.with(|proposal, _| {
            proposal.pending = Changes::default();
            proposal.decisions.retain(|_| !decisions);
            proposal.notes.clear();
            proposal.rejections += 1;
            proposal.dirty = true;
        });
    }

    /// As [`Self::restore`] in a new server, which may be yet to hear of the editor's buffers.
    pub(crate) fn reopen(&self, saved: SavedProposal) {
        self.with_state(|state, key| state.reopen(key, saved));
    }

    /// Adds `saved`, rebased on today's files.
    pub(crate) fn restore(&self, saved: SavedProposal) {
        let copy = self.sibling();
        copy.with(|proposal, _| proposal.load(saved));
        let rebased = copy.with_synced(|proposal, _| std::mem::take(proposal));
        self.with_synced(|proposal, _| {
            proposal.pending.absorb(rebased.pending);
            for decision in rebased.decisions {
                let id = proposal.new_decision_id();
                proposal.decisions.push(Decision { id, ..decision });
            }
            proposal.dirty = true;
        });
        self.sync();
    }
}

impl Proposal {
    fn revision(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.pending.ids().for_each(|(id, _)| id.hash(&mut hasher));
        for decision in &self.decisions {
            (decision.id.0, decision.saved.len()).hash(&mut hasher);
        }
        hasher.finish()
    }

    fn load(&mut self, saved: SavedProposal) {
        (self.pending, self.decisions, self.notes) =
            (saved.pending, Vec::new(), Default::default());
        for SavedDecision { kind, changes, saved } in saved.decisions {
            let id = self.new_decision_id();
            self.decisions.push(Decision { id, kind, changes, saved });
        }
        // The buffer that a hunk was made for may be opened later.
        self.pending.edits.values_mut().for_each(|edits| edits.patch.checkpoint());
        self.dirty = true;
    }
}

impl State {
    fn reopen(&mut self, key: u64, saved: SavedProposal) {
        let proposal = self.proposals.entry(key).or_default();
        proposal.load(saved.clone());
        proposal.paths().iter().for_each(|path| self.sync(path));
        let proposal = self.proposals.entry(key).or_default();
        proposal.as_reopened = Some((saved, proposal.revision()));
    }

    /// Rebases untouched proposals anew on a buffer with unsaved text. By way of the disk's text,
    /// they would have conflicts that the user never made.
    pub(in crate::workspace) fn reopen_on(&mut self, path: &FilePath) {
        let mut untouched = Vec::new();
        for (key, proposal) in &mut self.proposals {
            let revision = proposal.revision();
            proposal.as_reopened.take_if(|(_, then)| *then != revision);
            let mentions = |saved: &SavedProposal| {
                saved.pending.mentions(path)
                    || saved.decisions.iter().any(|decision| decision.changes.mentions(path))
            };
            let saved = proposal
                .as_reopened
                .take_if(|(saved, _)| mentions(saved) && self.documents.is_unsaved(path));
            untouched.extend(saved.map(|(saved, _)| (*key, saved)));
        }
        untouched.into_iter().for_each(|(key, saved)| self.reopen(key, saved));
    }
}
