//! Which files a conversation may touch, and what it calls them.

use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

use super::path::{FilePath, is_separator, uri_to_path, with_slashes};
use crate::settings::Glob;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Scope {
    /// The folder that relative paths start from.
    base: FilePath,
    /// The editor's workspace folders.
    folders: Vec<FilePath>,
    /// The files outside those that requests came from, or with no folder open, their folders.
    brought: Vec<FilePath>,
    #[serde(skip)]
    allowed_secrets: Vec<Glob>,
    /// If paths outside the roots count too, those that still do not.
    #[serde(skip)]
    private: Option<Vec<PathBuf>>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum PathError {
    #[error("the path is empty or holds a control character")]
    Malformed,
    #[error("{} is outside the workspace", .0.display())]
    Outside(PathBuf),
    #[error("{} is private, so it is off limits", .0.display())]
    Private(PathBuf),
    #[error("{0} belongs to git itself, which is off limits")]
    Git(String),
    #[error(
        "{0} may hold secrets, so it is off limits unless the user lists it in `allow_secret_files`"
    )]
    Secret(String),
}

impl Scope {
    /// The scope for work on `file`, which belongs to the open project even if the file is outside it.
    /// With no folder open, the file brings its own.
    pub(super) fn new(folders: &[FilePath], file: Option<&FilePath>) -> Option<Self> {
        let holding = file.and_then(|file| folders.iter().find(|folder| file.starts_with(folder)));
        let (base, brought) = match (holding, folders.first()) {
            (Some(folder), _) => (folder.clone(), None),
            (None, Some(first)) => (first.clone(), file.cloned()),
            (None, None) => {
                let parent = FilePath::assume_real(file?.parent()?);
                let home = std::env::home_dir().map(|home| FilePath::resolve(&home));
                let too_wide =
                    parent.parent().is_none() || home.is_some_and(|home| home.starts_with(&parent));
                (parent.clone(), if too_wide { file.cloned() } else { Some(parent) })
            }
        };
        let brought = brought.into_iter().collect();
        Some(Self {
            base,
            folders: folders.to_vec(),
            brought,
            allowed_secrets: Vec::new(),
            private: None,
        })
    }

    /// Takes in the roots of a later request, and keeps the base that the history relies on.
    pub(crate) fn update(&mut self, later: Self) {
        self.folders = later.folders;
        self.brought.retain(|root| !later.brought.contains(root));
        self.brought.extend(later.brought);
    }

    pub(crate) fn allowing_secrets(self, allowed_secrets: Vec<Glob>) -> Self {
        Self { allowed_secrets, ..self }
    }

    /// With everything outside the roots, but for what is `private`.
    pub(super) fn widened(&self, private: Vec<PathBuf>) -> Self {
        Self { private: Some(private), ..self.clone() }
    }

    pub(super) fn with_root(&self, root: &Path) -> Self {
        let mut scope = self.clone();
        scope.brought.push(FilePath::assume_real(root));
        scope
    }

    pub(crate) fn base(&self) -> &FilePath {
        &self.base
    }

    /// The roots, without those that lie inside another.
    pub(crate) fn roots(&self) -> impl Iterator<Item = &FilePath> {
        let is_nested = |root: &FilePath| {
            self.all_roots().any(|other| other != root && root.starts_with(other))
        };
        self.all_roots().filter(move |root| !is_nested(root))
    }

    pub(crate) fn all_roots(&self) -> impl Iterator<Item = &FilePath> {
        self.folders.iter().chain(&self.brought)
    }

    /// Checks a path that the model gave, after following its links.
    pub(crate) fn resolve(&self, given: &str) -> Result<FilePath, PathError> {
        if given.trim().is_empty() || given.contains(char::is_control) {
            return Err(PathError::Malformed);
        }
        let path = FilePath::resolve(&self.spelled(given));
        self.check(&path)?;
        Ok(path)
    }

    /// The path that `given` stands for, with links left alone.
    fn spelled(&self, given: &str) -> PathBuf {
        let (first, rest) = given.split_once(std::path::is_separator).unwrap_or((given, ""));
        let home = || std::env::home_dir().filter(|_| ["~", "$HOME", "${HOME}"].contains(&first));
        let in_home = || Some(home()?.join(rest.trim_start_matches(std::path::is_separator)));
        uri_to_path(given).or_else(in_home).unwrap_or_else(|| self.base.join(given))
    }

    pub(crate) fn check(&self, path: &FilePath) -> Result<(), PathError> {
        let inside = self.all_roots().find_map(|root| path.below(root));
        let inside = match (inside, &self.private) {
            (Some(inside), _) => inside,
            (None, None) => return Err(PathError::Outside(path.to_path_buf())),
            (None, Some(private)) if private.iter().any(|private| path.starts_with(private)) => {
                return Err(PathError::Private(path.to_path_buf()));
            }
            (None, Some(_)) => path.as_os_str().as_encoded_bytes(),
        };
        if inside.split(is_separator).any(|name| name.eq_ignore_ascii_case(b".git")) {
            return Err(PathError::Git(self.name(path)));
        }
        if self.hides(path) {
            return Err(PathError::Secret(self.name(path)));
        }
        Ok(())
    }

    /// Whether this is a secret file, or a folder of them, or lies in one.
    pub(crate) fn is_secret(&self, path: &Path) -> bool {
        let mut names = path
            .as_os_str()
            .as_encoded_bytes()
            .rsplit(is_separator)
            .filter(|name| !name.is_empty());
        let last = names.next().unwrap_or_default();
        names.any(is_secret_folder)
            || (is_secret_folder(last) && path.is_dir())
            || (is_secret_file(last) && !path.is_dir())
    }

    /// Whether it is secret, and the user has not allowed it.
    pub(crate) fn hides(&self, path: &Path) -> bool {
        let names =
            || self.all_roots().filter_map(|root| path.strip_prefix(root).ok()).chain([path]);
        self.is_secret(path)
            && !self.allowed_secrets.iter().any(|glob| names().any(|name| glob.0.is_match(name)))
    }

    /// Removes the folders above `gone` that have nothing left in them, as git does.
    pub(crate) fn remove_emptied_folders(&self, gone: &Path) {
        let is_below_root = |folder: &&Path| {
            self.all_roots().all(|root| **root != **folder)
                && self.all_roots().any(|root| folder.starts_with(root))
        };
        _ = gone.ancestors().skip(1).take_while(is_below_root).try_for_each(std::fs::remove_dir);
    }

    pub(crate) fn is_link(&self, given: &str) -> bool {
        self.spelled(given).components().as_path().is_symlink()
    }

    /// Relative in the base folder, and absolute in the others.
    pub(crate) fn name(&self, path: &Path) -> String {
        match path.strip_prefix(&self.base) {
            Ok(relative) if relative.as_os_str().is_empty() => ".".to_owned(),
            Ok(relative) => with_slashes(relative),
            Err(_) => path.display().to_string(),
        }
    }
}

/// Judges by the last name alone.
pub(crate) fn is_secret(path: &Path, is_folder: bool) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    if is_folder { is_secret_folder(name) } else { is_secret_file(name) }
}

fn is_secret_folder(name: &[u8]) -> bool {
    const FOLDERS: [&str; 4] = [".ssh", ".aws", ".gnupg", ".kube"];
    name.starts_with(b".")
        && FOLDERS.contains(&String::from_utf8_lossy(name).to_lowercase().as_str())
}

fn is_secret_file(name: &[u8]) -> bool {
    const EXTENSIONS: [&str; 8] = ["env", "pem", "key", "p12", "pfx", "jks", "keystore", "ppk"];
    const TEMPLATES: [&str; 6] = ["example", "sample", "template", "tpl", "dist", "defaults"];
    const NAMES: [&str; 13] = [
        ".envrc",
        ".git-credentials",
        ".netrc",
        "_netrc",
        ".npmrc",
        ".pgpass",
        ".pypirc",
        "credentials.json",
        "credentials.toml",
        "id_dsa",
        "id_ecdsa",
        "id_ed25519",
        "id_rsa",
    ];
    let name = String::from_utf8_lossy(name).to_lowercase();
    let is_template = || name.split(['.', '-', '_']).any(|part| TEMPLATES.contains(&part));
    let by_name = NAMES.contains(&name.as_str())
        || name.starts_with(".env.")
        || name.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension));
    by_name && !is_template()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_their_templates() {
        let scope = Scope::new(&[FilePath::resolve("/project".as_ref())], None).unwrap();
        for secret in [".env", ".ENV.local", "prod.env", "a/id_rsa", "tls.key", ".aws/config"] {
            assert!(scope.is_secret(Path::new(secret)), "{secret}");
        }
        for plain in [".env.example", "sample.env", "id_rsa.pub", "env.rs", "key.rs"] {
            assert!(!scope.is_secret(Path::new(plain)), "{plain}");
        }
    }
}
