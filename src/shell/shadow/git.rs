//! A private `.git` for the mirror, which borrows the real one's objects. Git reads as usual, and
//! what it writes is thrown away. `GIT_DIR` would not do: it would lead a project's own tests, when
//! they make a repository, into the user's.

use std::{
    collections::BTreeSet,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::files;
use crate::workspace::Stamp;

/// Of a linked work tree, the first two are its own and the rest are shared.
const COPIED: [&str; 9] =
    ["HEAD", "index", "config", "packed-refs", "shallow", "refs", "reftable", "info", "logs"];

/// The stamps of both sides when the copy was made.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct GitCopy {
    theirs: Vec<Stamp>,
    ours: Vec<Stamp>,
}

fn top(root: &Path) -> Option<&Path> {
    root.ancestors().find(|folder| folder.join(".git").exists())
}

/// Where the workspace goes in a copy of its repository.
pub(super) fn place_in_copy(root: &Path, copy: &Path) -> PathBuf {
    let inside = top(root).and_then(|top| root.strip_prefix(top).ok());
    copy.iter().chain(inside.into_iter().flatten()).collect()
}

/// The work tree's own git folder, and the shared one.
pub(in crate::shell) fn real_folders(root: &Path) -> Option<(PathBuf, PathBuf)> {
    let top = top(root)?;
    let follow = |file: PathBuf, from: &Path| {
        dunce::canonicalize(
            from.join(fs::read_to_string(file).ok()?.trim().trim_start_matches("gitdir: ")),
        )
        .ok()
    };
    let own = follow(top.join(".git"), top).unwrap_or_else(|| top.join(".git"));
    let shared = follow(own.join("commondir"), &own).unwrap_or_else(|| own.clone());
    Some((own, shared))
}

/// Those, and the copy's.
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

/// The files that git tracks although a rule ignores them, with their folders.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tracked {
    index: Option<Stamp>,
    pub(super) names: BTreeSet<String>,
}

impl Tracked {
    /// Says whether they have changed.
    pub(super) fn refresh(&mut self, root: &Path) -> bool {
        let index = real_folders(root).and_then(|(own, _)| Stamp::of_entry(&own.join("index")));
        if std::mem::replace(&mut self.index, index) == index {
            return false;
        }
        // A repository's settings can name a program to watch its files.
        let mut git = std::process::Command::new("git");
        git.args([
            "-c",
            "core.fsmonitor=false",
            "ls-files",
            "-z",
            "--cached",
            "--ignored",
            "--exclude-standard",
        ]);
        let listing =
            git.current_dir(root).output().map(|output| output.stdout).unwrap_or_default();
        let listing = String::from_utf8_lossy(&listing);
        let with_folders = |name: &str| {
            name.match_indices('/')
                .map(|(at, _)| at)
                .chain([name.len()])
                .map(|end| name[..end].to_owned())
                .collect::<Vec<_>>()
        };
        let names: BTreeSet<_> = listing.split_terminator('\0').flat_map(with_folders).collect();
        std::mem::replace(&mut self.names, names) != self.names
    }
}
