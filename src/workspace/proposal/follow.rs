//! Keeping a proposal in step with the user's files.

use std::sync::Arc;

use ropey::Rope;

use super::Proposal;
use crate::{
    text::{
        lines,
        patch::{Fate, HunkId, Patch, Verdict},
        step::{Origin, Step},
    },
    workspace::{
        disk::File,
        document::Document,
        documents::Documents,
        operation::{self, Action, Operation, Progress},
        path::FilePath,
    },
};

/// What has happened to one file. Following it takes no diff of whole texts.
#[derive(Debug)]
pub(in crate::workspace) struct Report {
    pub(in crate::workspace) path: FilePath,
    pub(in crate::workspace) is_by_user: bool,
    steps: Vec<Step>,
    /// They lead back to the file on disk, so their ranges may be only the editor's own diff.
    is_revert: bool,
    /// The same, for a file that has changed on disk.
    is_reload: bool,
    /// The file's text, if that is on the disk now.
    on_disk: Option<Rope>,
    is_save: bool,
    is_close: bool,
}

/// A file is no longer at `from`.
pub(in crate::workspace) struct Move {
    pub(in crate::workspace) from: FilePath,
    pub(in crate::workspace) to: Option<FilePath>,
    /// Its buffer went with it.
    pub(in crate::workspace) is_by_editor: bool,
}

/// What the user's files show has become of an operation.
pub(in crate::workspace) enum Outcome {
    Landed(Fate),
    TakenBack,
    /// The buffer of a created file has been emptied, and had this text.
    Emptied(Option<File>),
    /// A created file was never saved, and its buffer has gone.
    Discarded,
    Saved,
    /// The user has made a proposed rename themselves, or has taken that back.
    MovedByHand,
}

impl Report {
    pub(in crate::workspace) fn of_disk(path: &FilePath, document: &Document) -> Self {
        let file = document.current().filter(|_| document.unsaved_text().is_none());
        let on_disk = file.as_ref().and_then(File::text).cloned();
        Self {
            path: path.clone(),
            is_by_user: false,
            steps: Vec::new(),
            is_revert: false,
            is_reload: false,
            on_disk,
            is_save: false,
            is_close: false,
        }
    }

    pub(in crate::workspace) fn of_editor(
        path: &FilePath,
        document: &Document,
        steps: Option<Vec<Step>>,
    ) -> Self {
        let steps = steps.unwrap_or_default();
        let is_revert = document.is_reverted && !steps.iter().all(Step::is_in_one_line);
        let is_reload = document.is_reloaded;
        Self { is_by_user: true, steps, is_revert, is_reload, ..Self::of_disk(path, document) }
    }

    pub(in crate::workspace) fn of_save(path: &FilePath, document: &Document) -> Self {
        Self { is_save: true, ..Self::of_disk(path, document) }
    }

    pub(in crate::workspace) fn of_close(path: &FilePath, document: &Document) -> Self {
        Self { is_close: document.buffer().is_none(), ..Self::of_disk(path, document) }
    }
}

impl Proposal {
    /// A patch that is not at the start of the steps stays behind, for [`Self::catch_up`].
    pub(in crate::workspace) fn follow(
        &mut self,
        Report { path, steps, is_revert, is_reload, on_disk, is_save, is_close, .. }: &Report,
    ) {
        let Some(shared) = self.patches.get_mut(path) else { return };
        // Working on a copy means that a fault cannot leave half a patch.
        let mut patch = Patch::clone(shared);
        match steps.first().filter(|first| is_on(&patch, &first.before)) {
            Some(_) if *is_reload => patch.doubt(steps),
            Some(first) if *is_revert => {
                patch.expect_revert(first);
                patch.doubt(steps);
            }
            Some(_) => patch.follow(steps),
            None => {}
        }
        if *is_save || on_disk.as_ref().is_some_and(|text| is_on(&patch, text)) {
            patch.mark_saved();
        }
        if *is_close {
            patch.mark_closed();
        }
        *shared = Arc::new(patch);
        self.writes += u64::from(*is_save);
    }

    /// See [`Patch::credit_editor`].
    pub(in crate::workspace) fn credit_editor(&mut self, path: &FilePath) {
        self.update_patch(path, Patch::credit_editor);
    }

    /// The text that the patch of `path` belongs on, and where that came from.
    fn base(&self, documents: &Documents, path: &FilePath) -> Option<(Rope, Origin)> {
        if let Some(file) = self.creation(documents, path) {
            return Some((file.text()?.clone(), Origin::Disk));
        }
        let document = documents.get(path)?;
        Some((document.current()?.text()?.clone(), document.origin()))
    }

    fn behind<'a>(
        &'a self,
        documents: &'a Documents,
    ) -> impl Iterator<Item = (&'a FilePath, Rope, Origin)> {
        self.patches.iter().filter_map(|(path, patch)| {
            let (text, origin) = self.base(documents, path)?;
            (!is_on(patch, &text)).then_some((path, text, origin))
        })
    }

    /// Whether the patch of `path`, or any, has missed a change.
    pub(in crate::workspace) fn is_behind(
        &self,
        documents: &Documents,
        path: Option<&FilePath>,
    ) -> bool {
        let Some(path) = path else { return self.behind(documents).next().is_some() };
        let patch = self.patches.get(path);
        patch.is_some_and(|patch| {
            self.base(documents, path).is_some_and(|(text, _)| !is_on(patch, &text))
        })
    }

    pub(in crate::workspace) fn catch_up(&mut self, documents: &Documents) {
        let behind =
            self.behind(documents).map(|(path, text, origin)| (path.clone(), text, origin));
        for (path, text, origin) in behind.collect::<Vec<_>>() {
            self.update_patch(&path, |patch| {
                patch.rebase(&text, origin);
                if origin != Origin::Editor {
                    patch.mark_saved();
                }
            });
            self.writes += u64::from(origin == Origin::Disk);
        }
    }

    /// For the operations on `path`, or all. `earlier` has the files before the latest change.
    pub(in crate::workspace) fn outcomes(
        &self,
        documents: &Documents,
        earlier: &Documents,
        path: Option<&FilePath>,
    ) -> Vec<(HunkId, Outcome)> {
        let chosen = self.operations.iter().filter(|own| path.is_none_or(|path| own.touches(path)));
        let known = chosen.filter(|own| own.paths().all(|path| documents.get(path).is_some()));
        known.filter_map(|own| Some((own.id, self.outcome(own, documents, earlier)?))).collect()
    }

    fn outcome(
        &self,
        operation: &Operation,
        documents: &Documents,
        earlier: &Documents,
    ) -> Option<Outcome> {
        let Operation { path, action, is_in_flight, has_moved, .. } = operation;
        let is_unsaved = documents.is_unsaved(path);
        let is_creation = matches!(action, Action::Create(_));
        let is_free = || operation.paths().all(|path| self.operation_on(path).is_none());
        let texts = operation.before_emptying.as_ref().zip(documents.current(path));
        let is_refilled =
            texts.is_some_and(|(was, now)| was.same(&now) && !operation::is_blank(was));
        let progress =
            || if is_refilled { Progress::Applied } else { operation.progress(documents) };
        match operation.fate {
            Fate::Open { offered } => match (progress(), offered) {
                // The editor's redo fills the file again.
                (Progress::Applied, Some(decision))
                    if *is_in_flight
                        || (is_creation && (is_unsaved || earlier.is_unsaved(path))) =>
                {
                    let fate = Fate::accepted(decision);
                    Some(Outcome::Landed(if is_creation && is_unsaved {
                        fate
                    } else {
                        fate.saved()
                    }))
                }
                (progress @ (Progress::Applied | Progress::Pending), _) => {
                    let has_changed = *has_moved != (progress == Progress::Applied);
                    (operation.renamed_to().is_some() && has_changed)
                        .then_some(Outcome::MovedByHand)
                }
                // A new server hears of the buffer that holds the accepted text, and the typing since.
                (Progress::Conflict, Some(decision))
                    if is_creation
                        && is_unsaved
                        && earlier.buffer(path).is_none()
                        && (operation.awaits_buffer || *is_in_flight) =>
                {
                    Some(Outcome::Landed(Fate::accepted(decision)))
                }
                (Progress::Conflict, _) => None,
            },
            Fate::Made => (operation.progress(documents) == Progress::Pending && is_free())
                .then_some(Outcome::TakenBack),
            Fate::Accepted { .. } if *is_in_flight => (operation.inverted().progress(documents)
                == Progress::Applied)
                .then_some(Outcome::TakenBack),
            Fate::Accepted { is_saved, .. } => {
                let Action::Create(file) = action else { return None };
                let current = documents.current(path)?;
                let is_decided = || {
                    let patch = self.patches.get(path).zip(current.text());
                    patch.is_some_and(|(patch, text)| patch.is_landing(text))
                };
                if operation::is_blank(file) || !operation::is_blank(&current) || is_decided() {
                    return (!is_saved && !is_unsaved).then_some(Outcome::Saved);
                }
                // The editor's undo empties the file in one step, and so does closing it unsaved.
                // Neovim first puts back the blank line that its buffer began with.
                let words = |file: &File| {
                    Some(lines::to_lf(String::from(file.text()?).trim_end()).into_owned())
                };
                let is_emptied =
                    documents.buffer(path).is_some_and(|own| lines::is_blank(&own.text));
                let is_undone = (is_unsaved || is_emptied)
                    && earlier.current(path).is_some_and(|was| words(&was) == words(file));
                // A later rename or deletion becomes one operation with it.
                let joins = self.operation_on(path).is_some_and(|later| {
                    later.path == *path
                        && matches!(later.action, Action::RenameTo(_) | Action::Delete(_))
                });
                let outcome = match documents.buffer(path) {
                    Some(_) => Outcome::Emptied(earlier.current(path)),
                    None => Outcome::Discarded,
                };
                ((is_undone || !is_saved) && (is_free() || joins)).then_some(outcome)
            }
            Fate::Rejected { .. } => None,
        }
    }

    /// Returns the files that have gone or moved.
    pub(in crate::workspace) fn settle(&mut self, outcomes: Vec<(HunkId, Outcome)>) -> Vec<Move> {
        let mut moves = Vec::new();
        for (id, outcome) in outcomes {
            self.update_operation(id, |operation| {
                let is_by_editor = operation.is_in_flight;
                let is_forward = match outcome {
                    Outcome::Landed(fate) => {
                        operation.decide(fate, Verdict::Accepted);
                        true
                    }
                    Outcome::TakenBack | Outcome::Emptied(_) | Outcome::Discarded => {
                        operation.awaits_buffer = matches!(outcome, Outcome::Discarded);
                        operation.decide(operation.fate.taken_back(), Verdict::Undone);
                        if let Outcome::Emptied(file) = outcome {
                            operation.before_emptying = file;
                        }
                        false
                    }
                    Outcome::MovedByHand => !operation.has_moved,
                    Outcome::Saved => return operation.fate = operation.fate.saved(),
                };
                operation.has_moved = is_forward;
                let Operation { path, action, .. } =
                    if is_forward { operation.clone() } else { operation.inverted() };
                match action {
                    Action::RenameTo(to) => {
                        moves.push(Move { from: path, to: Some(to), is_by_editor })
                    }
                    Action::Delete(_) => moves.push(Move { from: path, to: None, is_by_editor }),
                    _ => {}
                }
            });
        }
        moves
    }

    /// The user's file has moved, and its edits go with it.
    pub(in crate::workspace) fn rekey(&mut self, from: &FilePath, to: &FilePath) {
        if let Some(patch) = self.patches.remove(from)
            && let Some(overwritten) = self.patches.insert(to.clone(), patch)
        {
            self.update_patch(to, |patch| patch.absorb(&overwritten, |_| true));
        }
        for operation in &mut self.operations {
            let is_about_the_file = match operation.action {
                // One that was closed unsaved is pending again, but has left its file.
                Action::Create(_) => {
                    operation.fate.is_taken()
                        || matches!(operation.fate, Fate::Open { offered: Some(_) })
                }
                Action::Delete(_) => !operation.fate.is_taken(),
                Action::RenameTo(ref target) => !operation.has_moved && target != to,
                Action::Replace { .. } | Action::SetExecutable(_) => true,
            };
            if is_about_the_file && operation.path == *from {
                Arc::make_mut(operation).path = to.clone();
            }
        }
    }

    /// The renames of the user's that the disk no longer shows, each as the file's move back.
    pub(in crate::workspace) fn renames_taken_back(
        &self,
        documents: &Documents,
    ) -> Vec<[FilePath; 2]> {
        let is_back = |[former, path]: &[&FilePath; 2]| {
            let is_gone = documents.get(path).is_some() && documents.disk(path).is_none();
            is_gone
                && !documents.is_unsaved(path)
                && documents.disk(former).is_some()
                && !self.patches.contains_key(former)
                && !self.operations.iter().any(|own| own.touches(former) || own.touches(path))
        };
        self.users_renames()
            .filter(is_back)
            .map(|[former, path]| [path.clone(), former.clone()])
            .collect()
    }

    /// The editor has created the file at `path`, as its undo of a deletion does.
    pub(in crate::workspace) fn note_creation(&mut self, documents: &Documents, path: &FilePath) {
        let latest = self.operations.iter().rfind(|own| own.touches(path) && own.fate.is_taken());
        let restored = latest.filter(|own| {
            matches!(own.action, Action::Delete(_))
                && own.progress(documents) == Progress::Pending
                && self.operation_on(path).is_none()
        });
        self.settle(restored.map(|own| (own.id, Outcome::TakenBack)).into_iter().collect());
    }

    /// The user has renamed `from`. That may take back a rename of ours, or move the folder that a
    /// file is to be put in.
    pub(in crate::workspace) fn note_rename(&mut self, from: &FilePath, to: &FilePath) {
        let moved = self.patches.keys().filter_map(|old| Some((old.moved(from, to)?, old.clone())));
        self.former_names.extend(moved);
        let in_new_folder = |path: &FilePath| path.moved(from, to).filter(|_| path != from);
        let is_reversed = |own: &&Arc<Operation>| own.renamed_to() == Some(from) && own.path == *to;
        let reversed = self.operations.iter().rfind(|own| own.fate.is_taken() && is_reversed(own));
        if let Some(id) = reversed.filter(|_| self.operation_on(from).is_none()).map(|own| own.id) {
            self.update_operation(id, |operation| {
                operation.decide(operation.fate.taken_back(), Verdict::Undone);
                operation.has_moved = false;
            });
        }
        for operation in
            self.operations.iter_mut().filter(|own| own.paths().any(|path| path.is_inside(from)))
        {
            let Operation { path, action, .. } = Arc::make_mut(operation);
            let target = if let Action::RenameTo(target) = action { Some(target) } else { None };
            for path in [path].into_iter().chain(target) {
                *path = in_new_folder(path).unwrap_or_else(|| path.clone());
            }
        }
    }
}

/// Whether `text` is the very text that the patch has followed to.
fn is_on(patch: &Patch, text: &Rope) -> bool {
    patch.text().is_instance(text) || (patch.text().len_bytes() == 0 && text.len_bytes() == 0)
}
