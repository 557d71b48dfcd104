//! Where shadows live: `shadows/WORKSPACE/KIND-N` in the cache folder. A lock beside each keeps two
//! runs, also of two processes, from sharing one.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::files;
use crate::settings::{self, stored};

pub(super) struct Slot {
    folder: PathBuf,
    _lock: File,
}

impl Slot {
    /// The first free one, which is the warmest.
    pub(super) fn lease(workspace: &Path, kind: &str) -> io::Result<Self> {
        let parent = shadows()?.join(stored::key(workspace));
        stored::create_private_dir(&parent)?;
        let parent = dunce::canonicalize(parent)?;
        let mut slots = (0..1000).filter_map(|number| {
            Self::try_lock(parent.join(format!("{kind}-{number}"))).transpose()
        });
        slots.next().unwrap_or_else(|| Err(io::Error::other("every shadow is in use")))
    }

    fn try_lock(folder: PathBuf) -> io::Result<Option<Self>> {
        let lock = File::create(folder.with_extension("lock"))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self { folder, _lock: lock })),
            Err(fs::TryLockError::WouldBlock) => Ok(None),
            Err(fs::TryLockError::Error(error)) => Err(error),
        }
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The file's time also tells when the shadow was last used.
    pub(super) fn note_size(&self, bytes: u64) -> io::Result<()> {
        fs::write(self.folder.join("size"), bytes.to_string())
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // A child between its fork and its exec shares the lock, so closing is not enough.
        _ = self._lock.unlock();
    }
}

fn shadows() -> io::Result<PathBuf> {
    Ok(settings::cache_dir()
        .ok_or_else(|| io::Error::other("there is no home folder"))?
        .join("shadows"))
}

fn folders_in(parent: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(parent)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.is_dir())
}

pub(super) fn trim(max_bytes: u64) -> io::Result<()> {
    let noted = |folder: PathBuf| {
        let file = folder.join("size");
        Some((
            file.metadata().ok()?.modified().ok()?,
            fs::read_to_string(file).ok()?.parse().ok()?,
            folder,
        ))
    };
    let mut all: Vec<(SystemTime, u64, PathBuf)> = folders_in(&shadows()?)
        .flat_map(|workspace| folders_in(&workspace))
        .filter_map(noted)
        .collect();
    all.sort();
    let mut total: u64 = all.iter().map(|(_, bytes, _)| bytes).sum();
    for (_, bytes, folder) in all {
        if total > max_bytes
            && let Some(slot) = Slot::try_lock(folder)?
        {
            files::remove(slot.folder())?;
            total -= bytes;
        }
    }
    Ok(())
}

/// Removes the shadows of one workspace, or of all. Returns the bytes freed and how many are in use.
pub(crate) fn clean(workspace: Option<&Path>) -> io::Result<(u64, usize)> {
    let is_chosen = |folder: &PathBuf| {
        workspace.is_none_or(|workspace| folder.ends_with(stored::key(workspace)))
    };
    let (mut freed, mut in_use) = (0, 0);
    for folder in
        folders_in(&shadows()?).filter(is_chosen).flat_map(|workspace| folders_in(&workspace))
    {
        match Slot::try_lock(folder)? {
            Some(slot) => {
                freed += files::size(slot.folder());
                files::remove(slot.folder())?;
            }
            None => in_use += 1,
        }
    }
    Ok((freed, in_use))
}
