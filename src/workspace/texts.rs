//! The text of a view at one moment: what a command runs on, and what a check's result belongs to.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::SystemTime,
};

use super::{disk::File, documents::Documents, path::FilePath, proposal::Proposal, scope::Scope};

/// The files that are open or proposed. All others are as on the disk at the time.
#[derive(Clone, Debug)]
pub(crate) struct Texts {
    files: BTreeMap<FilePath, Option<File>>,
    differing: BTreeSet<FilePath>,
    taken: SystemTime,
    /// Files that were opened later, and may be closed again by now.
    watched: BTreeSet<FilePath>,
}

impl Texts {
    pub(super) fn of(proposal: &Proposal, documents: &Documents) -> Self {
        let mut texts = Self {
            files: BTreeMap::new(),
            differing: BTreeSet::new(),
            taken: SystemTime::now(),
            watched: BTreeSet::new(),
        };
        for path in documents.tracked() {
            let (file, on_disk) = (proposal.file(documents, path), documents.disk(path));
            // A clean buffer may have other line endings than the file, and is no change.
            let is_same = file.as_ref() == on_disk
                || (!documents.is_unsaved(path)
                    && file.as_ref().is_some_and(File::is_readable)
                    && file == documents.current(path));
            texts.files.insert(path.clone(), if is_same { on_disk.cloned() } else { file });
            texts.differing.extend((!is_same).then(|| path.clone()));
        }
        texts
    }

    pub(super) fn files(&self) -> &BTreeMap<FilePath, Option<File>> {
        &self.files
    }

    /// The files that are not as on the disk. `None` is a deleted one.
    pub(crate) fn differing(&self) -> impl Iterator<Item = (&FilePath, &Option<File>)> {
        self.files.iter().filter(|(path, _)| self.differing.contains(*path))
    }

    /// `None` if the file is not among these.
    pub(crate) fn file(&self, path: &FilePath) -> Option<Option<File>> {
        self.files.get(path).cloned()
    }

    pub(crate) fn set(&mut self, path: FilePath, file: Option<File>) {
        self.differing.insert(path.clone());
        self.files.insert(path, file);
    }

    /// Whether the file has been written since.
    pub(crate) fn is_older_than(&self, path: &FilePath) -> bool {
        path.metadata()
            .and_then(|metadata| metadata.modified())
            .is_ok_and(|modified| modified > self.taken && modified <= SystemTime::now())
    }

    /// Whether `later` is the same text, as far as the files in either show. Files outside `scope`,
    /// such as a diff that the user is reading, are no part of it.
    pub(crate) fn same(&mut self, later: &Self, scope: &Scope) -> bool {
        let is_inside = |path: &&FilePath| scope.all_roots().any(|root| path.starts_with(root));
        let same = |a: &Option<File>, b: &Option<File>| match (a, b) {
            (Some(a), Some(b)) => a.same(b) && a.is_executable() == b.is_executable(),
            _ => a.is_none() && b.is_none(),
        };
        self.watched.extend(
            later
                .files
                .keys()
                .filter(is_inside)
                .filter(|path| !self.files.contains_key(*path))
                .cloned(),
        );
        self.watched.iter().all(|path| !later.differing.contains(path) && !self.is_older_than(path))
            && self.files.iter().filter(|(path, _)| is_inside(path)).all(|(path, file)| {
                same(file, &later.file(path).unwrap_or_else(|| File::read(path)))
            })
    }
}
