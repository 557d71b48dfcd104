//! Walking the view, without what git ignores.

use std::collections::{BTreeMap, HashSet};

use ignore::{WalkBuilder, WalkState};
use parking_lot::Mutex;
use ropey::Rope;
use tokio_util::sync::CancellationToken;

use super::{Ignored, PathError, path::FilePath, view::View};

/// Where a listed file's content is.
pub(crate) enum Listed<'a> {
    OnDisk,
    Text(&'a Rope),
    NotText,
}

/// Why a walk passes over a file or a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Skip {
    Ignored,
    Secret,
    /// Its target is either listed too, or outside.
    Link,
    Git,
}

/// The outermost entries that a walk passed over.
pub(crate) type Skipped = BTreeMap<FilePath, Skip>;

impl View {
    /// Visits every file under `root`, in no order. Each thread gets a visitor of its own.
    pub(crate) fn walk<Visit>(
        &self,
        root: &FilePath,
        cancel: &CancellationToken,
        visitor: impl Fn() -> Visit,
    ) -> Skipped
    where
        Visit: FnMut(&FilePath, Listed) + Send,
    {
        let (texts, ignored) = (self.texts(), &self.ignored_in(root));
        let overlay = texts.files();
        let (overlaid, skipped) =
            (&overlay.keys().collect::<HashSet<_>>(), &Mutex::new(Skipped::new()));
        WalkBuilder::new(root).standard_filters(false).build_parallel().run(|| {
            let mut visit = visitor();
            Box::new(move |entry| {
                if cancel.is_cancelled() {
                    return WalkState::Quit;
                }
                let Some((kind, entry)) =
                    entry.ok().and_then(|entry| Some((entry.file_type()?, entry)))
                else {
                    return WalkState::Continue;
                };
                let path = FilePath::assume_real(entry.path());
                let skip = self.skip(ignored, &path, kind.is_dir());
                if let Some(skip) = skip.or(kind.is_symlink().then_some(Skip::Link)) {
                    skipped.lock().insert(path, skip);
                    return WalkState::Skip;
                } else if kind.is_file() && !overlaid.contains(&path) {
                    visit(&path, Listed::OnDisk);
                }
                WalkState::Continue
            })
        });

        let mut visit = visitor();
        for (path, file) in
            overlay.iter().filter(|(path, _)| path.starts_with(root) && !path.is_dir())
        {
            match (file, self.skip(ignored, path, false)) {
                (None, _) => _ = skipped.lock().remove(path),
                (Some(_), Some(skip)) => _ = skipped.lock().insert(path.clone(), skip),
                (Some(file), None) => {
                    visit(path, file.text().map_or(Listed::NotText, Listed::Text))
                }
            }
        }
        std::mem::take(&mut skipped.lock())
    }

    /// What is on the disk in `folder`, and in the folders below it, level by level. Each entry
    /// comes with whether it is a folder, and why a walk would pass over it.
    pub(crate) fn entries(
        &self,
        folder: &FilePath,
        max_folders: usize,
    ) -> Vec<(FilePath, bool, Option<Skip>)> {
        const MAX_PER_FOLDER: usize = 5_000;
        let ignored = self.ignored_in(folder);
        let (mut folders, mut entries) = (vec![folder.clone()], Vec::new());
        for at in 0..max_folders {
            let Some(folder) = folders.get(at) else { break };
            let found = folder.read_dir().into_iter().flatten().flatten().take(MAX_PER_FOLDER);
            let mut found: Vec<_> = found.collect();
            found.sort_by_key(std::fs::DirEntry::file_name);
            for entry in found {
                let (path, is_folder) = (
                    FilePath::assume_real(&entry.path()),
                    entry.file_type().is_ok_and(|kind| kind.is_dir()),
                );
                let skip = self.skip(&ignored, &path, is_folder);
                folders.extend((is_folder && skip.is_none()).then(|| path.clone()));
                entries.push((path, is_folder, skip));
            }
        }
        entries
    }

    /// `None` outside the workspace, and for what is ignored itself: whoever names that wants all of it.
    fn ignored_in(&self, path: &FilePath) -> Option<Ignored> {
        let root = self.scope().all_roots().filter(|root| path.starts_with(root)).max();
        let ignored = Ignored::new(root.filter(|root| root.is_dir())?);
        (!ignored.is_excluded(path, !path.is_file())).then_some(ignored)
    }

    fn skip(&self, ignored: &Option<Ignored>, path: &FilePath, is_folder: bool) -> Option<Skip> {
        match self.scope().check(path) {
            Err(PathError::Git(_)) => Some(Skip::Git),
            Err(_) => Some(Skip::Secret),
            Ok(()) => ignored.as_ref()?.has(path, is_folder).then_some(Skip::Ignored),
        }
    }
}
