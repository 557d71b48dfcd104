//! Which hunks an accept may take. It replaces only text that the user was shown in that hunk.

use std::{collections::HashMap, sync::Arc};

use crate::{
    host::HunkInfo,
    text::{lines, patch::HunkId},
    workspace::{Item, ProposalHandle},
};

/// What the user had before them when they accepted.
#[derive(Default)]
pub(crate) struct Consent {
    /// The hunks that they chose, or `None` for all.
    pub(crate) hunks: Option<Vec<String>>,
    /// The conflicts that they chose to take, each with the text of theirs that it was shown to replace.
    pub(crate) conflicts: Option<HashMap<String, String>>,
    /// The hunks as the client last heard of them. A client that sends no `conflicts` takes a
    /// conflict by naming it, and this says whether it knew.
    pub(crate) told: Arc<Vec<HunkInfo>>,
}

/// The items that an accept takes, and those that it leaves.
#[derive(Default)]
pub(super) struct Choice {
    pub(super) taken: Vec<Item>,
    pub(super) skipped: Vec<Item>,
    /// For each conflict that is taken, the user's text that it replaces.
    pub(super) agreed: HashMap<HunkId, String>,
}

impl Consent {
    pub(super) fn choose(&self, items: Vec<Item>, proposal: &ProposalHandle) -> Choice {
        let named = self.told.iter().filter(|_| self.hunks.is_some());
        let told: HashMap<_, _> = named.map(|hunk| (&*hunk.id, hunk)).collect();
        let has_seen_text =
            !told.is_empty() || self.conflicts.iter().any(|shown| !shown.is_empty());
        let mut replaced =
            proposal.replaced_texts(items.iter().filter(|item| item.conflict || has_seen_text));
        let mut choice = Choice::default();
        for item in items {
            let (id, text) = (item.id.to_string(), replaced.remove(&item.id).unwrap_or_default());
            let told = told.get(&*id).filter(|told| told.conflict == item.conflict);
            let shown = match &self.conflicts {
                // A conflict that has healed since may stand on other text than it was shown on.
                Some(conflicts) if item.conflict || conflicts.contains_key(&id) => {
                    conflicts.get(&id)
                }
                _ => told.map(|told| &told.old_text),
            };
            if !shown.map_or(!item.conflict, |shown| lines::same(shown, &text)) {
                choice.skipped.push(item);
                continue;
            }
            choice.agreed.extend(item.conflict.then_some((item.id, text)));
            choice.taken.push(item);
        }
        choice
    }
}
