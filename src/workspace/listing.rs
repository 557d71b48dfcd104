//! Walking the view, with ignore files honoured.

use std::{collections::HashSet, path::Path};

use ignore::{WalkBuilder, WalkState};
use ropey::Rope;
use tokio_util::sync::CancellationToken;

use super::{path::FilePath, view::View};

/// Where a listed file's content is.
pub(crate) enum Listed<'a> {
    OnDisk,
    Text(&'a Rope),
    NotText,
}

impl View {
    /// Visits every file under `root`, in no order. Each thread gets a visitor of its own.
    pub(crate) fn walk<Visit>(
        &self,
        root: &FilePath,
        cancel: &CancellationToken,
        visitor: impl Fn() -> Visit,
    ) where
        Visit: FnMut(&FilePath, Listed) + Send,
    {
        let texts = self.texts();
        let overlay = texts.files();
        let overlaid = &overlay.keys().collect::<HashSet<_>>();
        let mut builder = WalkBuilder::new(root);
        builder.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
        builder.build_parallel().run(|| {
            let mut visit = visitor();
            Box::new(move |entry| {
                if cancel.is_cancelled() {
                    return WalkState::Quit;
                }
                // Links are not followed: their targets are either listed too, or off limits.
                if let Some(entry) =
                    entry.ok().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
                {
                    let path = FilePath::assume_real(entry.path());
                    if !overlaid.contains(&path) && self.scope().check(&path).is_ok() {
                        visit(&path, Listed::OnDisk);
                    }
                }
                WalkState::Continue
            })
        });

        // The root may exist only in the proposal, so match from the nearest real folder.
        let folder = root.ancestors().find(|folder| folder.is_dir()).unwrap_or(root);
        let mut matchers =
            WalkBuilder::new(folder).hidden(false).require_git(false).build_matchers();
        let mut is_ignored = |path: &Path| {
            let relative = path.strip_prefix(folder).unwrap_or(path);
            matchers.iter_mut().any(|matcher| matcher.matched(relative, false).is_ignore())
        };
        let mut visit = visitor();
        for (path, file) in overlay {
            if let Some(file) = file
                && path.starts_with(root)
                && !path.is_dir()
                && self.scope().check(path).is_ok()
                && (path == root || !is_ignored(path))
            {
                visit(path, file.text().map_or(Listed::NotText, Listed::Text));
            }
        }
    }
}
