//! Files that exist only to be opened in the editor: diffs and long replies.

use std::{io, path::PathBuf};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{CommandError, Engine};
use crate::{host::Request, settings::stored, workspace::path_to_uri};

/// A folder that only the user can read, and the number of pages in it.
#[derive(Default)]
pub(super) struct Pages(Mutex<Option<(TempDir, usize)>>);

impl Pages {
    /// Every page gets a new name, because editors do not reload a file that they have open.
    fn write(&self, name: &str, extension: &str, content: &[u8]) -> io::Result<PathBuf> {
        let mut pages = self.0.lock();
        let (folder, count) = match &mut *pages {
            Some(existing) => existing,
            None => pages.insert((stored::scratch_dir("pages-")?, 0)),
        };
        *count += 1;
        let path = folder.path().join(format!("{name}-{count}.{extension}"));
        std::fs::write(&path, content).map(|()| path)
    }

    pub(super) fn remove(&self) {
        self.0.lock().take();
    }
}

impl Engine {
    pub(super) fn show_page(
        &self,
        name: &str,
        extension: &str,
        content: &[u8],
    ) -> Result<Value, CommandError> {
        let path = self.shared.pages.write(name, extension, content);
        let path = path.map_err(|error| {
            CommandError::Refused(format!("cannot write the {name} to the cache folder: {error}"))
        })?;
        let uri = path_to_uri(&path);
        self.outbox.request(Request::ShowFile { path });
        Ok(json!({ "uri": uri }))
    }
}
