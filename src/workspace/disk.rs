//! Files as they are on disk, and the few writes that no editor can make for us.

use std::{
    fs::{self, Metadata},
    io::{self, Write},
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime},
};

use ropey::Rope;

use crate::text::lines;

pub(crate) const MAX_FILE_BYTES: u64 = 20 << 20;
const BOM: &str = "\u{feff}";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct File {
    pub(crate) content: Content,
    /// Unix permission bits, if it came from the disk.
    pub(crate) mode: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    /// Editors leave the BOM out of their text, so it is kept apart here too.
    Text { text: Rope, bom: bool },
    /// Holds a NUL, or is not UTF-8.
    Binary(Arc<[u8]>),
    /// With the reason, worded to follow the file's name.
    Unreadable(String),
}

/// Changes whenever the file does, unless it [is recent](Self::is_recent).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    modified: Option<SystemTime>,
    length: u64,
    /// Catches a replaced file and a forged time, where the platform has the means.
    identity: (u64, i64, i64),
}

impl File {
    pub(crate) fn plain(text: Rope) -> Self {
        Self { content: Content::Text { text, bom: false }, mode: None }
    }

    pub(crate) fn is_executable(&self) -> bool {
        self.mode.is_some_and(|mode| mode & 0o100 != 0)
    }

    pub(crate) fn text(&self) -> Option<&Rope> {
        match &self.content {
            Content::Text { text, .. } => Some(text),
            Content::Binary(_) | Content::Unreadable(_) => None,
        }
    }

    /// The text, or why there is none, worded to follow the file's name.
    pub(crate) fn require_text(&self) -> Result<&Rope, &str> {
        match &self.content {
            Content::Text { text, .. } => Ok(text),
            Content::Binary(_) => Err("is binary or not UTF-8, so it cannot be used as text"),
            Content::Unreadable(reason) => Err(reason),
        }
    }

    pub(crate) fn with_text(&self, text: Rope) -> Self {
        let bom = matches!(self.content, Content::Text { bom: true, .. });
        Self { content: Content::Text { text, bom }, mode: self.mode }
    }

    pub(crate) fn bytes(&self) -> Option<Vec<u8>> {
        match &self.content {
            Content::Text { text, bom } => {
                let chunks = bom.then_some(BOM).into_iter().chain(text.chunks());
                Some(chunks.collect::<String>().into_bytes())
            }
            Content::Binary(bytes) => Some(bytes.to_vec()),
            Content::Unreadable(_) => None,
        }
    }

    /// Equal but for what editors change on their own.
    pub(super) fn same(&self, other: &Self) -> bool {
        match (self.text(), other.text()) {
            (Some(a), Some(b)) => lines::same_file(a, b),
            _ => self.content == other.content,
        }
    }
}

impl Stamp {
    pub(super) fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        let identity = platform::identity(&metadata);
        Some(Self { modified: metadata.modified().ok(), length: metadata.len(), identity })
    }

    /// A file system's clock may tick as rarely as every two seconds, so a second write could
    /// leave this stamp as it is.
    pub(super) fn is_recent(self) -> bool {
        let age = self.modified.and_then(|modified| modified.elapsed().ok());
        age.is_some_and(|age| age < Duration::from_secs(2))
    }
}

pub(super) fn read(path: &Path) -> Option<File> {
    let unreadable =
        |reason: String| Some(File { content: Content::Unreadable(reason), mode: None });
    let metadata = match path.metadata() {
        Ok(metadata) => metadata,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
        Err(error) => return unreadable(format!("cannot be read: {error}")),
    };
    if metadata.is_dir() {
        return unreadable("is a folder".into());
    } else if !metadata.is_file() {
        return unreadable("is not a regular file".into());
    } else if metadata.len() > MAX_FILE_BYTES {
        return unreadable(too_large());
    }
    let content = match fs::read(path).map(String::from_utf8) {
        Ok(Ok(text)) if !text.contains('\0') => {
            let body = text.strip_prefix(BOM);
            Content::Text { text: body.unwrap_or(&text).into(), bom: body.is_some() }
        }
        Ok(Ok(text)) => Content::Binary(text.into_bytes().into()),
        Ok(Err(undecodable)) => Content::Binary(undecodable.into_bytes().into()),
        Err(error) => return unreadable(format!("cannot be read: {error}")),
    };
    Some(File { content, mode: platform::mode(&metadata) })
}

pub(super) fn too_large() -> String {
    format!("is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)
}

/// Replaces a file in one step, so that a full disk or a crash leaves the old one whole.
pub(super) fn overwrite(path: &Path, file: &File) -> io::Result<()> {
    let permissions = path.metadata()?.permissions();
    if permissions.readonly() {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
    }
    let staged = stage(path, file)?;
    staged.as_file().set_permissions(permissions)?;
    staged.persist(path).map(drop).map_err(|failure| failure.error)
}

/// Fails if the file exists.
pub(super) fn create(path: &Path, file: &File) -> io::Result<()> {
    stage(path, file)?.persist_noclobber(path).map(drop).map_err(|failure| failure.error)
}

pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    fs::rename(from, to)
}

fn stage(path: &Path, file: &File) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    platform::set_mode(builder.prefix(".pairls-"), file.mode.unwrap_or(0o666));
    let mut staged = builder.tempfile_in(folder)?;
    staged.write_all(&file.bytes().ok_or_else(|| io::Error::other("its content is unknown"))?)?;
    Ok(staged)
}

#[cfg(unix)]
mod platform {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    use super::{Metadata, fs};

    pub(super) fn identity(metadata: &Metadata) -> (u64, i64, i64) {
        (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
    }

    pub(super) fn mode(metadata: &Metadata) -> Option<u32> {
        Some(metadata.mode() & 0o777)
    }

    pub(super) fn set_mode(builder: &mut tempfile::Builder, mode: u32) {
        builder.permissions(fs::Permissions::from_mode(mode));
    }
}

#[cfg(not(unix))]
mod platform {
    use super::Metadata;

    pub(super) fn identity(_: &Metadata) -> (u64, i64, i64) {
        (0, 0, 0)
    }

    pub(super) fn mode(_: &Metadata) -> Option<u32> {
        None
    }

    pub(super) fn set_mode(_: &mut tempfile::Builder, _: u32) {}
}
