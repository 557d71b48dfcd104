//! Files as they are on disk, and the few writes that no editor can make for us.

use std::{
    fs::{self, Metadata},
    io::{self, Write as _},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use ropey::Rope;
use serde::{Deserialize, Serialize};

use super::quirks;
use crate::text::{compare, decode};

pub(crate) const MAX_FILE_BYTES: u64 = 20 << 20;
const NANOSECONDS: i64 = 1_000_000_000;
const BOM: &str = "\u{feff}";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct File {
    pub(crate) content: Content,
    /// Unix permission bits, if it came from the disk.
    pub(crate) mode: Option<u32>,
}

#[derive(Clone, Debug, Eq)]
pub(crate) enum Content {
    /// Editors leave the BOM out of their text, so it is kept apart here too.
    Text { text: Rope, bom: bool },
    /// Holds a NUL, or is not UTF-8.
    Binary(Arc<[u8]>),
    /// With the reason, worded to follow the file's name.
    Unreadable(String),
}

/// Changes whenever the file does, unless it [is recent](Self::is_recent).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    /// In nanoseconds since 1970.
    #[serde(rename = "m")]
    modified: i64,
    /// A mix of the length and, where the platform has them, the inode and its change time, which
    /// catch a replaced file and a forged time.
    #[serde(rename = "i")]
    identity: u64,
}

/// A change that pairls makes to the disk itself.
#[derive(Clone, Debug)]
pub(super) enum Write {
    Create(File),
    Overwrite(File),
    Remove,
    SetMode(Option<u32>),
    Rename { to: PathBuf, content: Option<File> },
}

impl Write {
    pub(super) fn carry_out(&self, path: &Path) -> io::Result<()> {
        match self {
            Self::Create(file) => file.create(path),
            Self::Overwrite(file) => overwrite(path, file),
            Self::Remove => fs::remove_file(path),
            Self::SetMode(mode) => set_mode(path, *mode),
            Self::Rename { to, content } => {
                fs::create_dir_all(to.parent().unwrap_or(to))?;
                fs::rename(path, to)?;
                content.as_ref().map_or(Ok(()), |file| overwrite(to, file))
            }
        }
    }
}

/// Texts that share most of their memory compare fast.
impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text { text, bom }, Self::Text { text: other, bom: other_bom }) => {
                bom == other_bom && compare::equal(text, other)
            }
            (Self::Binary(a), Self::Binary(b)) => a == b,
            (Self::Unreadable(a), Self::Unreadable(b)) => a == b,
            _ => false,
        }
    }
}

impl File {
    pub(crate) fn plain(text: Rope) -> Self {
        Self { content: Content::Text { text, bom: false }, mode: None }
    }

    pub(crate) fn read(path: &Path) -> Option<Self> {
        read(path)
    }

    /// Fails if the file exists.
    pub(crate) fn create(&self, path: &Path) -> io::Result<()> {
        stage(path, self)?.persist_noclobber(path).map(drop).map_err(|failure| failure.error)
    }

    pub(crate) fn is_readable(&self) -> bool {
        !matches!(self.content, Content::Unreadable(_))
    }

    pub(super) fn with_executable(&self, executable: bool) -> Self {
        let mode = self.mode.unwrap_or(0o644);
        Self {
            mode: Some(if executable { mode | (mode & 0o444) >> 2 } else { mode & !0o111 }),
            ..self.clone()
        }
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

    /// The text of a file that can be read, but not edited: UTF-16 with a BOM, or with U+FFFD for
    /// each byte that is not UTF-8.
    pub(super) fn transcoded(&self) -> Option<Rope> {
        let Content::Binary(bytes) = &self.content else { return None };
        let text = decode(bytes).text;
        (!text.contains('\0')).then(|| Rope::from(&*text))
    }

    pub(crate) fn with_text(&self, text: Rope) -> Self {
        let bom = matches!(self.content, Content::Text { bom: true, .. });
        Self { content: Content::Text { text, bom }, mode: self.mode }
    }

    /// In bytes.
    pub(super) fn len(&self) -> usize {
        match &self.content {
            Content::Text { text, bom } => text.len_bytes() + if *bom { BOM.len() } else { 0 },
            Content::Binary(bytes) => bytes.len(),
            Content::Unreadable(_) => 0,
        }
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
            (Some(a), Some(b)) => quirks::same_text(a, b),
            _ => self.content == other.content,
        }
    }
}

impl Stamp {
    pub(super) fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().map(|metadata| platform::stamp(&metadata))
    }

    /// Of a link itself, and not its target.
    pub(crate) fn of_entry(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().map(|metadata| platform::stamp(&metadata))
    }

    /// [`Self::of_entry`] for many names in one folder, whose path is then looked up only once.
    pub(crate) fn reader(folder: &Path) -> impl Fn(&str) -> Option<Self> + use<> {
        platform::reader(folder)
    }

    fn new(modified: (i64, i64), parts: [u64; 4]) -> Self {
        let mix = |sum: u64, part: u64| (sum ^ part).wrapping_mul(0x0100_0000_01b3).rotate_left(29);
        Self {
            modified: modified.0.saturating_mul(NANOSECONDS).saturating_add(modified.1),
            identity: parts.into_iter().fold(0, mix),
        }
    }

    /// A second write within one tick of the file system's clock would leave this stamp as it is.
    /// A clock that shows no fractions may tick as rarely as every two seconds.
    pub(crate) fn is_recent(self) -> bool {
        let tick = if self.modified % NANOSECONDS == 0 {
            Duration::from_secs(2)
        } else {
            Duration::from_millis(20)
        };
        let modified =
            SystemTime::UNIX_EPOCH + Duration::from_nanos(self.modified.try_into().unwrap_or(0));
        modified.elapsed().is_ok_and(|age| age < tick)
    }
}

pub(super) fn read(path: &Path) -> Option<File> {
    read_like(path, None)
}

/// `like` is a text that the file's is probably close to, and can share its memory with.
pub(super) fn read_like(path: &Path, like: Option<&Rope>) -> Option<File> {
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
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) => return unreadable(format!("cannot be read: {error}")),
    };
    let content = match decode(&bytes) {
        decoded if decoded.is_utf8 && decoded.is_exact() => Content::Text {
            text: like.map_or_else(
                || Rope::from(&*decoded.text),
                |like| compare::sharing(like, &decoded.text),
            ),
            bom: decoded.text.len() < bytes.len(),
        },
        _ => Content::Binary(bytes.as_slice().into()),
    };
    Some(File { content, mode: platform::mode(&metadata) })
}

pub(super) fn too_large() -> String {
    format!("is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)
}

/// Replaces a file in one step, so that a full disk or a crash leaves the old one whole.
fn overwrite(path: &Path, file: &File) -> io::Result<()> {
    let permissions = path.metadata()?.permissions();
    if permissions.readonly() {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
    }
    let staged = stage(path, file)?;
    staged.as_file().set_permissions(permissions)?;
    set_mode(staged.path(), file.mode)?;
    staged.persist(path).map(drop).map_err(|failure| failure.error)
}

#[cfg(unix)]
fn set_mode(path: &Path, mode: Option<u32>) -> io::Result<()> {
    mode.map_or(Ok(()), |mode| {
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
    })
}

#[cfg(not(unix))]
fn set_mode(_: &Path, _: Option<u32>) -> io::Result<()> {
    Ok(())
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

    use rustix::fs::{AtFlags, Mode, OFlags};

    use super::{Metadata, Path, Stamp, fs};

    pub(super) fn stamp(metadata: &Metadata) -> Stamp {
        let parts =
            [metadata.len(), metadata.ino(), metadata.ctime() as u64, metadata.ctime_nsec() as u64];
        Stamp::new((metadata.mtime(), metadata.mtime_nsec()), parts)
    }

    #[allow(clippy::unnecessary_cast, reason = "the fields' types vary by platform")]
    pub(super) fn reader(folder: &Path) -> impl Fn(&str) -> Option<Stamp> + use<> {
        let folder =
            rustix::fs::open(folder, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).ok();
        move |name| {
            let stat =
                rustix::fs::statat(folder.as_ref()?, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
            let parts = [
                stat.st_size as u64,
                stat.st_ino as u64,
                stat.st_ctime as u64,
                stat.st_ctime_nsec as u64,
            ];
            Some(Stamp::new((stat.st_mtime as i64, stat.st_mtime_nsec as i64), parts))
        }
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
    use super::{Metadata, Path, Stamp, SystemTime};

    pub(super) fn stamp(metadata: &Metadata) -> Stamp {
        let modified = metadata
            .modified()
            .ok()
            .and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok())
            .unwrap_or_default();
        Stamp::new(
            (modified.as_secs().cast_signed(), modified.subsec_nanos().into()),
            [metadata.len(), 0, 0, 0],
        )
    }

    pub(super) fn reader(folder: &Path) -> impl Fn(&str) -> Option<Stamp> + use<> {
        let folder = folder.to_owned();
        move |name| Stamp::of_entry(&folder.join(name))
    }

    pub(super) fn mode(_: &Metadata) -> Option<u32> {
        None
    }

    pub(super) fn set_mode(_: &mut tempfile::Builder, _: u32) {}
}
