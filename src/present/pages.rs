//! Files that exist only to be opened in the editor: diffs and long replies.

use std::{collections::HashMap, io, path::PathBuf};

use parking_lot::Mutex;
use tempfile::TempDir;

use super::{Presenter, stream::Shown};
use crate::{
    engine::{CommandError, ErrorCode},
    host::Level,
    settings::stored,
    workspace::{FilePath, path_to_uri},
};

/// A folder that only the user can read, and the number of pages in it.
#[derive(Default)]
pub(super) struct Pages {
    folder: Mutex<Option<(TempDir, usize)>>,
    /// The pages that the user is writing on, by what they are for.
    drafts: Mutex<HashMap<String, PathBuf>>,
}

impl Pages {
    /// Every page gets a folder of its own, because editors do not reload a file that they have open.
    fn write(&self, name: &str, extension: &str, content: &[u8]) -> io::Result<PathBuf> {
        let mut pages = self.folder.lock();
        let (folder, count) = match &mut *pages {
            Some(existing) if existing.0.path().exists() => existing,
            other => other.insert((stored::scratch_dir("pages-")?, 0)),
        };
        *count += 1;
        let own_folder = folder.path().join(count.to_string());
        std::fs::create_dir(&own_folder)?;
        let path = own_folder.join(format!("{name}.{extension}"));
        std::fs::write(&path, content).map(|()| path)
    }

    pub(super) fn remove(&self) {
        self.folder.lock().take();
    }
}

impl Presenter {
    /// How an editor with no plugin gets a text from the user: the first call opens a page with
    /// `draft`, and the next for the same `purpose` returns what they have made of it.
    pub(super) fn written(
        &self,
        purpose: &str,
        label: &str,
        draft: &str,
    ) -> Result<Option<String>, CommandError> {
        let known = self.pages.drafts.lock().get(purpose).cloned();
        let text = known
            .as_ref()
            .and_then(|path| self.engine.workspace.select(&FilePath::resolve(path), None).ok());
        if let Some(text) =
            text.map(|page| String::from(page.text)).filter(|text| text.trim() != draft.trim())
        {
            self.pages.drafts.lock().remove(purpose);
            return Ok(Some(text));
        }
        let path = known.map_or_else(|| self.pages.write("answer", "md", draft.as_bytes()), Ok);
        let path = path.map_err(|error| {
            ErrorCode::Storage.with(format!("cannot write to the cache folder: {error}"))
        })?;
        self.pages.drafts.lock().insert(purpose.to_owned(), path.clone());
        self.show(Shown::File { path });
        self.notify(
            Level::Info,
            format!("Write on this page and save it. Then choose “{label}” again."),
        );
        Ok(None)
    }

    /// Returns its URI.
    pub(super) fn show_page(
        &self,
        name: &str,
        extension: &str,
        content: &[u8],
    ) -> Result<String, CommandError> {
        let path = self.pages.write(name, extension, content);
        let path = path.map_err(|error| {
            ErrorCode::Storage.with(format!("cannot write the {name} to the cache folder: {error}"))
        })?;
        let uri = path_to_uri(&path);
        self.show(Shown::File { path });
        Ok(uri)
    }
}
