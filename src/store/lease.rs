//! Which window owns a conversation: a locked file, so that a crash frees it.

use std::{
    collections::HashSet,
    fs::{self, File},
    io,
    path::PathBuf,
};

use crate::settings::{self, stored};

pub(crate) struct Lease {
    conversation: String,
    /// There is none if the data folder cannot be written; then nothing is shared either.
    file: Option<(PathBuf, File)>,
}

impl Lease {
    /// For a conversation that nobody else can know of.
    pub(crate) fn first(conversation: &str) -> Self {
        let create = || {
            stored::create_private_dir(&folder()?)?;
            let prefix = format!("{conversation}.");
            let (file, path) =
                tempfile::Builder::new().prefix(&prefix).tempfile_in(folder()?)?.keep()?;
            file.lock()?;
            io::Result::Ok((path, file))
        };
        Self { conversation: conversation.to_owned(), file: create().ok() }
    }

    /// For a copy that is only read.
    pub(crate) fn none() -> Self {
        Self { conversation: String::new(), file: None }
    }

    /// `None` if another window has it, unless this one is to `take_over`.
    pub(crate) fn claim(conversation: &str, take_over: bool) -> Option<Self> {
        // Claiming before looking means that of two at once, not both can win.
        let lease = Self::first(conversation);
        for (_, path) in
            claims().filter(|(id, path)| id == conversation && Some(path) != lease.path())
        {
            if is_locked(&path) && !take_over {
                return None;
            }
            _ = fs::remove_file(path);
        }
        Some(lease)
    }

    /// The conversations that a living process owns, which may be this one.
    pub(super) fn all_taken() -> HashSet<String> {
        claims().filter(|(_, path)| is_locked(path)).map(|(conversation, _)| conversation).collect()
    }

    pub(crate) fn is_held(&self) -> bool {
        // If the whole folder is gone, nobody has taken it.
        self.path().is_none_or(|path| {
            path.exists() || path.parent().is_some_and(|folder| !folder.exists())
        })
    }

    /// No more is written under it.
    pub(crate) fn release(&self) {
        _ = self.path().map(fs::remove_file);
    }

    pub(super) fn conversation(&self) -> &str {
        &self.conversation
    }

    pub(super) fn path(&self) -> Option<&PathBuf> {
        self.file.as_ref().map(|(path, _)| path)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.release();
    }
}

fn folder() -> io::Result<PathBuf> {
    Ok(settings::data_dir().ok_or(io::ErrorKind::NotFound)?.join("owners"))
}

fn claims() -> impl Iterator<Item = (String, PathBuf)> {
    let entries = folder().and_then(fs::read_dir).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.path().file_stem()?.to_str()?.to_owned(), entry.path())))
}

fn is_locked(path: &PathBuf) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(fs::TryLockError::WouldBlock)))
}
