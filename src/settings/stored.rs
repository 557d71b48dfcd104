//! Small JSON files about a workspace, in the user's data folder.

use std::{
    fmt::Write,
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

/// `None` if there is none, or it cannot be read; then nothing is trusted or granted.
pub(crate) fn read<T: DeserializeOwned>(workspace: &Path, name: &str) -> Option<T> {
    serde_json::from_slice(&fs::read(folder(workspace).ok()?.join(name)).ok()?).ok()
}

pub(crate) fn write(workspace: &Path, name: &str, value: &impl Serialize) -> io::Result<()> {
    write_private(&folder(workspace)?.join(name), value)
}

/// Replaces the file in one step, with one that only the user can read.
pub(crate) fn write_private(path: &Path, value: &impl Serialize) -> io::Result<()> {
    replace(path, &serde_json::to_vec_pretty(value)?)
}

pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    create_private_dir(folder)?;
    let mut staged = tempfile::NamedTempFile::new_in(folder)?;
    io::Write::write_all(&mut staged, bytes)?;
    staged.persist(path).map(drop).map_err(|failure| failure.error)
}

pub(crate) fn remove(workspace: &Path, name: &str) -> io::Result<()> {
    fs::remove_file(folder(workspace)?.join(name))
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

pub(crate) fn folder(workspace: &Path) -> io::Result<PathBuf> {
    let data = super::data_dir().ok_or_else(|| io::Error::other("there is no home folder"))?;
    Ok(data.join("workspaces").join(key(workspace)))
}

/// A folder name that stands for the workspace at this real path.
pub(crate) fn key(workspace: &Path) -> String {
    sha256(workspace.as_os_str().as_encoded_bytes())[..24].to_owned()
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().fold(String::new(), |mut hex, byte| {
        _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// Creates a folder, and those above it, that only the user can read.
pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// A private folder in the cache that goes when it is dropped.
pub(crate) fn scratch_dir(prefix: &str) -> io::Result<tempfile::TempDir> {
    let parent = super::cache_dir().unwrap_or_else(std::env::temp_dir).join("scratch");
    create_private_dir(&parent)?;
    static SWEEP: std::sync::Once = std::sync::Once::new();
    SWEEP.call_once(|| {
        let parent = parent.clone();
        std::thread::spawn(move || remove_abandoned(&parent));
    });
    tempfile::Builder::new().prefix(prefix).tempdir_in(parent)
}

/// A process that was killed leaves its scratch folders behind.
fn remove_abandoned(parent: &Path) {
    const AGE: Duration = Duration::from_secs(7 * 24 * 60 * 60);
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        let modified = entry.metadata().and_then(|metadata| metadata.modified());
        if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > AGE)) {
            _ = fs::remove_dir_all(entry.path());
        }
    }
}
