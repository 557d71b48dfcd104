//! A private `.git` for the mirror, which borrows the real one's objects. Git reads as usual, and
//! what it writes is thrown away. `GIT_DIR` would not do: it would lead a project's own tests, when
//! they make a repository, into the user's.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::files;
use crate::workspace::{
    Stamp,
    git::{real_folders, top},
};

/// Of a linked work tree, the first two are its own and the rest are shared.
const COPIED: [&str; 9] =
    ["HEAD", "index", "config", "packed-refs", "shallow", "refs", "reftable", "info", "logs"];

/// The stamps of both sides when the copy was made.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct GitCopy {
    theirs: Vec<Stamp>,
    ours: Vec<Stamp>,
}

/// Where the workspace goes in a copy of its repository.
pub(super) fn place_in_copy(root: &Path, copy: &Path) -> PathBuf {
    let inside = top(root).and_then(|top| root.strip_prefix(top).ok());
    copy.iter().chain(inside.into_iter().flatten()).collect()
}

/// The work tree's own git folder, the shared one, and the copy's.
fn folders(root: &Path, working: &Path) -> Option<(PathBuf, PathBuf, PathBuf)> {
    let (own, shared) = real_folders(root)?;
    let copy =
        working.ancestors().nth(root.strip_prefix(top(root)?).ok()?.iter().count())?.join(".git");
    Some((own, shared, copy))
}

fn sources(own: &Path, shared: &Path) -> impl Iterator<Item = (&'static str, PathBuf)> {
    COPIED
        .into_iter()
        .enumerate()
        .map(|(index, name)| (name, if index < 2 { own.join(name) } else { shared.join(name) }))
}

/// Updating a ref renames a file into its folder, so the folders' stamps are enough.
fn stamps(paths: impl Iterator<Item = PathBuf>) -> Vec<Stamp> {
    let with_folders = |path: PathBuf| {
        let folders = files::walk(&path).filter(|entry| {
            entry.depth() > 0 && entry.file_type().is_some_and(|kind| kind.is_dir())
        });
        folders.map(ignore::DirEntry::into_path).chain([path]).collect::<Vec<_>>()
    };
    paths.flat_map(with_folders).filter_map(|path| Stamp::of_entry(&path)).collect()
}

impl GitCopy {
    pub(super) fn sync(&mut self, root: &Path, working: &Path) -> io::Result<()> {
        let Some((own, shared, copy)) = folders(root, working) else { return Ok(()) };
        let theirs = stamps(sources(&own, &shared).map(|(_, path)| path));
        let ours = || stamps(sources(&copy, &copy).map(|(_, path)| path));
        if theirs == self.theirs && ours() == self.ours {
            return Ok(());
        }
        files::remove(&copy)?;
        fs::create_dir_all(copy.join("objects/info"))?;
        fs::write(
            copy.join("objects/info/alternates"),
            shared.join("objects").as_os_str().as_encoded_bytes(),
        )?;
        for (name, source) in sources(&own, &shared) {
            for entry in files::walk(&source) {
                let to: PathBuf = copy
                    .join(name)
                    .iter()
                    .chain(entry.path().strip_prefix(&source).unwrap_or(Path::new("")))
                    .collect();
                if entry.path().is_dir() {
                    fs::create_dir_all(to)?
                } else {
                    _ = files::copy(entry.path(), &to)
                }
            }
        }
        // The index has the real files' inodes, and a submodule's settings name the real work tree.
        let mut config = fs::File::options().append(true).create(true).open(copy.join("config"))?;
        config.write_all(b"\n[core]\n\tworktree = ..\n\tbare = false\n\tcheckStat = minimal\n\ttrustCtime = false\n\tfsmonitor = false\n")?;
        *self = Self { theirs, ours: ours() };
        Ok(())
    }

    pub(super) fn was_written(&self, root: &Path, working: &Path) -> bool {
        folders(root, working).is_some_and(|(_, _, copy)| {
            let mut now = stamps(sources(&copy, &copy).map(|(_, path)| path));
            // Even reading may refresh the index.
            let index = Stamp::of_entry(&copy.join("index"));
            now.retain(|stamp| Some(*stamp) != index);
            !now.iter().all(|stamp| self.ours.contains(stamp))
        })
    }
}
