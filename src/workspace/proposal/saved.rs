//! A proposal as a value: to store, to park, and to go back to.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use serde::{Deserialize, Serialize};

use super::{Decision, DecisionKind, Proposal};
use crate::workspace::{changes::Changes, path::FilePath, review::ProposalHandle};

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
        let mut hasher = DefaultHasher::new();
        self.with(|proposal, _| {
            proposal.pending.ids().for_each(|(id, _)| id.hash(&mut hasher));
            for decision in &proposal.decisions {
                (decision.id.0, decision.saved.len()).hash(&mut hasher);
            }
        });
        hasher.finish()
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

    /// Adds `saved`, rebased on today's files.
    pub(crate) fn restore(&self, saved: SavedProposal) {
        let copy = self.sibling();
        copy.with(|proposal, _| {
            proposal.pending = saved.pending;
            for SavedDecision { kind, changes, saved } in saved.decisions {
                let id = proposal.new_decision_id();
                proposal.decisions.push(Decision { id, kind, changes, saved });
            }
            // The buffer that a hunk was made for may be opened in a moment.
            let edits = proposal.pending.edits.values_mut();
            edits.for_each(|edits| edits.patch.checkpoint());
        });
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
