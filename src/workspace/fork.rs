//! Copies of a proposal that are worked on side by side, and the three-way merge that joins them.

use std::collections::{BTreeSet, HashSet};

use super::{changes::ChangeError, disk::File, path::FilePath, view::View};
use crate::text::{
    lines,
    patch::{HunkId, Patch},
};

pub(crate) struct Fork {
    pub(crate) view: View,
    /// The proposal when the fork was made. It follows the user's typing too.
    base: View,
}

/// A change of a fork that overlaps one that is in the proposal already.
pub(crate) struct Clash {
    pub(crate) path: FilePath,
    /// The differing lines: before either change, in the proposal, and in the fork.
    pub(crate) base: String,
    pub(crate) ours: String,
    pub(crate) theirs: String,
}

impl View {
    pub(crate) fn fork(&self) -> Fork {
        let [view, base] = [(); 2].map(|()| self.on(self.proposal().sibling()));
        self.proposal().with_state(|state, key| {
            let pending = state.proposals.entry(key).or_default().pending.clone();
            state.proposals.entry(view.proposal().key()).or_default().pending = pending.clone();
            state.proposals.entry(base.proposal().key()).or_default().pending = pending;
        });
        Fork { view, base }
    }

    /// Takes in the fork's changes. Those that clash are left out, and returned.
    pub(crate) fn merge(&self, fork: &Fork) -> Vec<Clash> {
        let at_fork = fork.base.ids();
        let is_untouched = self.ids() == at_fork;
        let mut clashes = Vec::new();
        if !is_untouched {
            clashes
                .extend(fork.changed().iter().flat_map(|path| self.merge_file(fork, path, false)));
        }
        // One lock, so that no keystroke falls between reading the fork and writing its hunks.
        let from = fork.view.proposal().key();
        self.proposal().with_state(|state, key| {
            let mut pending = state.proposals.entry(from).or_default().pending.clone();
            let proposal = state.proposals.entry(key).or_default();
            if is_untouched {
                proposal.pending = pending;
            } else {
                // No view shows a conflict with the user's own text.
                proposal.pending.absorb(
                    pending.take(|item| {
                        item.conflict && !at_fork.iter().any(|(id, _)| *id == item.id)
                    }),
                );
            }
            proposal.dirty = true;
        });
        clashes
    }

    fn ids(&self) -> HashSet<(HunkId, FilePath)> {
        self.proposal().with(|proposal, _| {
            proposal.pending.ids().map(|(id, path)| (id, path.clone())).collect()
        })
    }

    /// Settles the clashes in a file for the fork.
    pub(crate) fn prefer(&self, fork: &Fork, path: &FilePath) -> Vec<Clash> {
        self.merge_file(fork, path, true)
    }

    fn merge_file(&self, fork: &Fork, path: &FilePath, is_forced: bool) -> Vec<Clash> {
        let [base, ours, theirs] = [&fork.base, self, &fork.view].map(|view| view.file(path));
        let clash =
            |[base, ours, theirs]: [String; 3]| Clash { path: path.clone(), base, ours, theirs };
        let mut clashes = Vec::new();
        let texts = [&base, &ours, &theirs].map(|file| file.as_ref().and_then(File::text));
        let outcome = match texts {
            _ if ours == theirs => Ok(()),
            _ if ours == base => self.put(path, ours.as_ref(), theirs.as_ref()),
            [Some(before), Some(now), Some(wanted)] => {
                let mut patch = Patch::between(before.clone(), wanted);
                patch.rebase(now);
                for hunk in patch.hunks().iter().filter(|hunk| hunk.conflict && !is_forced) {
                    let now = lines::slice(now, &hunk.lines);
                    clashes.push(clash([hunk.original.clone(), now, hunk.replacement.clone()]));
                }
                let merged = patch.text_with(|hunk| is_forced || !hunk.conflict);
                let changed_mode = theirs
                    .as_ref()
                    .filter(|theirs| base.as_ref().is_some_and(|base| base.mode != theirs.mode));
                let merged = changed_mode.or(ours.as_ref()).map(|file| file.with_text(merged));
                self.put(path, ours.as_ref(), merged.as_ref())
            }
            _ if is_forced => self.put(path, ours.as_ref(), theirs.as_ref()),
            _ => Err(ChangeError::Stale),
        };
        let whole = |file: &Option<File>| match file {
            Some(file) => file.text().map_or("(a binary file)\n".into(), String::from),
            None => "(no file)\n".to_owned(),
        };
        clashes.extend(outcome.err().map(|_| clash([&base, &ours, &theirs].map(whole))));
        clashes
    }
}

impl Fork {
    /// Each file that the fork has changed, before and after.
    pub(crate) fn changes(&self) -> Vec<(FilePath, Option<File>, Option<File>)> {
        let sides = |path: FilePath| (path.clone(), self.base.file(&path), self.view.file(&path));
        self.changed().into_iter().map(sides).collect()
    }

    fn changed(&self) -> BTreeSet<FilePath> {
        let (before, after) = (self.base.ids(), self.view.ids());
        let touched = before.symmetric_difference(&after).map(|(_, path)| path.clone());
        let mut paths: BTreeSet<_> = touched.collect();
        // Edits are kept under a file's old name, and seen under its new one.
        let renames = self.view.proposal().with(|proposal, _| {
            let operations = paths.iter().filter_map(|path| proposal.pending.operation_on(path));
            operations.filter_map(|operation| operation.renamed_to().cloned()).collect::<Vec<_>>()
        });
        paths.extend(renames);
        paths.retain(|path| self.base.file(path) != self.view.file(path));
        paths
    }
}
