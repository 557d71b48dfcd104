//! Copies of a proposal that are worked on side by side, and the three-way merge that joins them.

use std::collections::{BTreeSet, HashSet};

use super::{disk::File, path::FilePath, proposal::ChangeError, view::View};
use crate::text::{
    lines,
    patch::{HunkId, Patch},
    step::Origin,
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
        let start = self.proposal().snapshot().proposal;
        let [view, base] = [(); 2].map(|()| {
            let copy = self.proposal().sibling();
            copy.change(&[], |proposal, _| proposal.clone_from(&start));
            self.on(copy)
        });
        Fork { view, base }
    }

    /// No copy to work on: its changes are those that this view gets from now on.
    pub(crate) fn changes_from_now(&self) -> Fork {
        Fork { view: self.clone(), ..self.fork() }
    }

    /// Takes in the fork's changes. Those that clash are left out, and returned.
    pub(crate) fn merge(&self, fork: &Fork) -> Vec<Clash> {
        let [base, theirs] =
            [&fork.base, &fork.view].map(|view| move || view.proposal().snapshot().proposal);
        let adopted = self.proposal().try_change(&[], |proposal, _| {
            (proposal.decided_state() == base().decided_state())
                .then(|| proposal.adopt(&theirs()))
                .ok_or(())
        });
        if adopted.is_ok() {
            return Vec::new();
        }
        let changed = fork.changed();
        let clashes = changed.iter().flat_map(|path| self.merge_file(fork, path, false)).collect();
        // No view shows a conflict with the user's own text.
        let at_fork: HashSet<_> = base().fates().map(|(id, _)| id).collect();
        self.proposal().change(&[], |proposal, _| {
            proposal.adopt_conflicts(&theirs(), |id| !at_fork.contains(&id))
        });
        clashes
    }

    fn ids(&self) -> HashSet<(HunkId, FilePath)> {
        let ends = |item: super::Item| {
            [Some(item.path), item.renamed_to]
                .into_iter()
                .flatten()
                .map(move |path| (item.id, path))
        };
        self.proposal().items().into_iter().flat_map(ends).collect()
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
                patch.rebase(now, Origin::Editor);
                for hunk in patch.hunks().iter().filter(|hunk| hunk.conflict && !is_forced) {
                    let now = lines::slice(now, &hunk.lines);
                    clashes.push(clash([patch.original(hunk), now, patch.replacement(hunk).text]));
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
        let renames = self.view.proposal().read(|proposal, _| {
            let operations = paths.iter().filter_map(|path| proposal.operation_on(path));
            operations.filter_map(|operation| operation.renamed_to().cloned()).collect::<Vec<_>>()
        });
        paths.extend(renames);
        paths.retain(|path| self.base.file(path) != self.view.file(path));
        paths
    }
}
