//! File identity. Editors spell one file many ways, so everything is keyed by its real path.

use std::{
    ops::Deref,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use url::Url;

/// An absolute path with no symbolic link, `.` or `..` in it. The file need not exist.
#[derive(Clone, Debug, Eq, PartialOrd, Ord, Serialize, Deserialize)]
// Stored as a URI, which can spell a name that is not UTF-8.
#[serde(try_from = "String", into = "String")]
pub(crate) struct FilePath(Arc<Path>);

/// A workspace folder, with the editor's spelling of it.
#[derive(Clone, Debug)]
pub(super) struct Folder {
    pub(super) path: FilePath,
    pub(super) uri: String,
}

const MAX_LINKS: usize = 40;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

impl FilePath {
    /// Follows the links in the part of the absolute `path` that exists, dangling ones too.
    pub(crate) fn resolve(path: &Path) -> Self {
        Self(dunce::canonicalize(path).unwrap_or_else(|_| resolve_missing(path, &mut 0)).into())
    }

    pub(crate) fn from_uri(uri: &str) -> Option<Self> {
        uri_to_path(uri).map(|path| Self::resolve(&path))
    }

    pub(super) fn is_inside(&self, folder: &Self) -> bool {
        self.below(folder).is_some_and(|rest| !rest.is_empty())
    }

    /// What follows `folder` in this path. A search asks for every file, so it compares bytes.
    pub(super) fn below(&self, folder: &Self) -> Option<&[u8]> {
        let folder = folder.as_os_str().as_encoded_bytes();
        let rest = self.as_os_str().as_encoded_bytes().strip_prefix(folder)?;
        let is_between_names =
            rest.first().is_none_or(is_separator) || folder.last().is_some_and(is_separator);
        is_between_names.then_some(rest)
    }

    /// Where this path is after `from` has become `to`, if it is `from` or inside it.
    pub(crate) fn moved(&self, from: &Self, to: &Self) -> Option<Self> {
        let rest = self.strip_prefix(from).ok()?;
        Some(if self == from { to.clone() } else { Self::assume_real(&to.join(rest)) })
    }

    /// For a path that a walk from a real path found without following links.
    pub(super) fn assume_real(path: &Path) -> Self {
        Self(path.into())
    }
}

pub(super) fn is_separator(byte: &u8) -> bool {
    std::path::is_separator(char::from(*byte))
}

fn resolve_missing(path: &Path, links: &mut usize) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            Component::Prefix(_) | Component::RootDir => resolved.push(component),
            Component::Normal(name) => {
                let next = resolved.join(name);
                resolved = match (dunce::canonicalize(&next), next.read_link()) {
                    (Ok(real), _) => real,
                    (_, Ok(target)) if *links < MAX_LINKS => {
                        *links += 1;
                        resolve_missing(&resolved.join(target), links)
                    }
                    _ => next,
                };
            }
        }
    }
    resolved
}

/// A real path has one spelling, and bytes compare far faster than components.
impl PartialEq for FilePath {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_os_str() == other.0.as_os_str()
    }
}

impl std::hash::Hash for FilePath {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.0.as_os_str().hash(hasher);
    }
}

impl From<FilePath> for String {
    fn from(path: FilePath) -> Self {
        path_to_uri(&path)
    }
}

impl TryFrom<String> for FilePath {
    type Error = &'static str;

    fn try_from(uri: String) -> Result<Self, Self::Error> {
        uri_to_path(&uri).map(|path| Self::assume_real(&path)).ok_or("not a file's URI")
    }
}

impl Deref for FilePath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl AsRef<Path> for FilePath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

impl Folder {
    pub(super) fn new(uri: &str) -> Option<Self> {
        Some(Self { path: FilePath::from_uri(uri)?, uri: uri.to_owned() })
    }

    pub(super) fn uri_of(&self, path: &FilePath) -> Option<String> {
        let mut uri = self.uri.strip_suffix('/').unwrap_or(&self.uri).to_owned();
        for name in path.strip_prefix(&self.path).ok()? {
            uri.push('/');
            uri.extend(utf8_percent_encode(name.to_str()?, RESERVED));
        }
        Some(uri)
    }
}

/// The path that a `file:` URI spells, with links left alone.
pub(super) fn uri_to_path(uri: &str) -> Option<PathBuf> {
    // `to_file_path` ignores the scheme, and would take `git:/a.rs` for the file itself.
    Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

pub(crate) fn path_to_uri(path: &Path) -> String {
    Url::from_file_path(path).map_or_else(|()| path.display().to_string(), String::from)
}

/// A relative path with forward slashes on every platform.
pub(super) fn with_slashes(path: &Path) -> String {
    path.iter().map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/")
}
