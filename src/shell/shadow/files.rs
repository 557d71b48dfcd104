//! Writing into a shadow. A command may have left anything there, so no link is ever followed.

use std::{
    fs, io,
    path::Path,
    time::{Duration, SystemTime},
};

use crate::workspace::File;

/// Hands out modification times that no build tool can take for old.
pub(super) struct Clock<'a> {
    last_command: SystemTime,
    root: &'a Path,
}

impl<'a> Clock<'a> {
    pub(super) fn after(last_command: SystemTime, root: &'a Path) -> Self {
        Self { last_command, root }
    }

    pub(super) fn last_command(&self) -> SystemTime {
        self.last_command
    }

    pub(super) fn stamp(&self, folder: &Path, name: &str) -> io::Result<()> {
        let since_epoch =
            |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let now = since_epoch(SystemTime::now());
        // Python's bytecode cache tells two texts of one size apart only by whole seconds. A time
        // in the future would make other tools rebuild for ever, so wait for the next second.
        let earlier =
            || [Some(self.last_command), modified(&self.root.join(name))].into_iter().flatten();
        if name.ends_with(".py")
            && earlier().any(|time| since_epoch(time).as_secs() == now.as_secs())
        {
            std::thread::sleep(Duration::from_secs(now.as_secs() + 1) - now);
        }
        set_modified(&folder.join(name), SystemTime::now())
    }
}

/// The name of `path` inside `root`, with forward slashes.
pub(super) fn name_in(root: &Path, path: &Path) -> Option<String> {
    let names = path.strip_prefix(root).ok()?.iter().map(|name| name.to_str());
    Some(names.collect::<Option<Vec<_>>>()?.join("/"))
}

pub(super) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

pub(super) fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.modified().ok()
}

pub(super) fn set_modified(path: &Path, time: SystemTime) -> io::Result<()> {
    fs::File::options().read(true).write(cfg!(windows)).open(path)?.set_modified(time)
}

/// Whether every folder on the way to `name` is a real one.
fn is_reachable(folder: &Path, name: &str) -> bool {
    name.match_indices('/').all(|(at, _)| {
        folder.join(&name[..at]).symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
    })
}

pub(super) fn metadata(folder: &Path, name: &str) -> Option<fs::Metadata> {
    is_reachable(folder, name).then(|| folder.join(name).symlink_metadata().ok())?
}

/// The regular file `name`, if it is one.
pub(super) fn read(folder: &Path, name: &str) -> Option<File> {
    metadata(folder, name)
        .filter(fs::Metadata::is_file)
        .and_then(|_| File::read(&folder.join(name)))
}

/// Removes whatever is at `name`, and makes real folders above it.
pub(super) fn make_room(folder: &Path, name: &str) -> io::Result<()> {
    for (at, _) in name.match_indices('/') {
        let parent = folder.join(&name[..at]);
        if !parent.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            remove(&parent)?;
            fs::create_dir(parent)?;
        }
    }
    remove(&folder.join(name))
}

/// Writes `file` with a new time, unless it is there already.
pub(super) fn put(folder: &Path, name: &str, file: &File, clock: &Clock) -> io::Result<()> {
    if read(folder, name).is_some_and(|there| {
        there.content == file.content && there.is_executable() == file.is_executable()
    }) {
        return Ok(());
    }
    make_room(folder, name)?;
    file.create(&folder.join(name))?;
    clock.stamp(folder, name)
}

/// Removes `name`, and the folders that this leaves empty.
pub(super) fn withdraw(folder: &Path, name: &str) -> io::Result<()> {
    if metadata(folder, name).is_some() {
        remove(&folder.join(name))?;
        _ = name
            .rmatch_indices('/')
            .try_for_each(|(at, _)| fs::remove_dir(folder.join(&name[..at])));
    }
    Ok(())
}

/// Removes a file or a tree, also one with read-only folders such as the overlay's work folder.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(metadata) if !metadata.is_dir() => fs::remove_file(path),
        Ok(_) => fs::remove_dir_all(path).or_else(|_| {
            #[cfg(unix)]
            fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
            fs::read_dir(path)?.try_for_each(|entry| remove(&entry?.path()))?;
            fs::remove_dir(path)
        }),
    }
}

/// Every entry under `path`, itself included.
pub(super) fn walk(path: &Path) -> impl Iterator<Item = ignore::DirEntry> + use<> {
    let entries = (!path.is_symlink())
        .then(|| ignore::WalkBuilder::new(path).standard_filters(false).build());
    entries.into_iter().flatten().flatten()
}

pub(super) fn size(path: &Path) -> u64 {
    walk(path)
        .filter_map(|entry| entry.metadata().ok())
        .filter(fs::Metadata::is_file)
        .map(|metadata| metadata.len())
        .sum()
}

/// Copies a file with its time. Never a hard link, through which a command would change the original.
pub(super) fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let metadata = from.metadata()?;
    reflink_copy::reflink_or_copy(from, to)?;
    set_modified(to, metadata.modified()?)?;
    fs::set_permissions(to, metadata.permissions())
}

pub(super) fn link(target: &Path, at: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, at);
    #[cfg(not(unix))]
    std::os::windows::fs::symlink_file(target, at)
}
