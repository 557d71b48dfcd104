//! Writing into a shadow. A command may have left anything there, so no link is ever followed.

use std::{
    fs, io,
    path::{Path, PathBuf},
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
    let (parent, last) = open_parent(folder, name, false).ok()?;
    let file = Held::open(&parent.path().join(last)).ok()?;
    file.path().is_file().then(|| File::read(&file.path()))?
}

pub(super) fn is_same(a: Option<&File>, b: Option<&File>) -> bool {
    a.map(|file| (&file.content, file.is_executable()))
        == b.map(|file| (&file.content, file.is_executable()))
}

/// A file or folder that is no link, and that a running command cannot swap for one.
pub(super) struct Held(
    #[cfg(target_os = "linux")] std::os::fd::OwnedFd,
    #[cfg(not(target_os = "linux"))] PathBuf,
);

impl Held {
    #[cfg(target_os = "linux")]
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        use rustix::fs::{FileType, Mode, OFlags};
        let entry = rustix::fs::open(
            path,
            OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC,
            Mode::empty(),
        )?;
        let is_link = FileType::from_raw_mode(rustix::fs::fstat(&entry)?.st_mode).is_symlink();
        if is_link { Err(io::ErrorKind::InvalidInput.into()) } else { Ok(Self(entry)) }
    }

    #[cfg(not(target_os = "linux"))]
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        if path.symlink_metadata()?.is_symlink() {
            Err(io::ErrorKind::InvalidInput.into())
        } else {
            Ok(Self(path.into()))
        }
    }

    pub(super) fn path(&self) -> PathBuf {
        #[cfg(target_os = "linux")]
        return format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&self.0)).into();
        #[cfg(not(target_os = "linux"))]
        self.0.clone()
    }
}

/// The folder that `name` is in, and its last part. If it `makes` folders, it clears their way.
pub(super) fn open_parent<'a>(
    folder: &Path,
    name: &'a str,
    makes: bool,
) -> io::Result<(Held, &'a str)> {
    let (above, last) = name.rsplit_once('/').unwrap_or(("", name));
    let mut parent = Held::open(&folder.join("."))?;
    for part in above.split('/').filter(|part| !part.is_empty()) {
        let path = parent.path().join(part);
        if makes && !path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            remove(&path)?;
            fs::create_dir(&path)?;
        }
        parent = Held::open(&path)?;
        if makes {
            unlock(&parent.path());
        }
    }
    Ok((parent, last))
}

/// A proposal cannot hold a folder's mode, and a locked one would fail every later command.
#[cfg(unix)]
pub(super) fn unlock(folder: &Path) {
    use std::os::unix::fs::PermissionsExt;
    let Some(metadata) = folder.metadata().ok().filter(fs::Metadata::is_dir) else { return };
    let mode = metadata.permissions().mode();
    if mode & 0o700 != 0o700 {
        _ = fs::set_permissions(folder, PermissionsExt::from_mode(mode | 0o700));
    }
}

#[cfg(not(unix))]
pub(super) fn unlock(_: &Path) {}

pub(super) fn open_to_write(path: &Path) -> io::Result<fs::File> {
    let mut options = fs::File::options();
    // Opening a pipe would wait for its reader.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        (rustix::fs::OFlags::NOFOLLOW | rustix::fs::OFlags::NONBLOCK).bits().cast_signed(),
    );
    options.write(true).create(true).truncate(false).open(path)
}

#[cfg(unix)]
pub(super) fn set_executable(file: &fs::File, is_executable: bool) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let mode = file.metadata()?.permissions().mode();
    match (mode & 0o100 != 0, is_executable) {
        (false, true) => file.set_permissions(PermissionsExt::from_mode(mode | 0o111)),
        (true, false) => file.set_permissions(PermissionsExt::from_mode(mode & !0o111)),
        _ => Ok(()),
    }
}

#[cfg(not(unix))]
pub(super) fn set_executable(_: &fs::File, _: bool) -> io::Result<()> {
    Ok(())
}

/// Removes whatever is at `name`, and makes real folders above it.
pub(super) fn make_room(folder: &Path, name: &str) -> io::Result<()> {
    let (parent, last) = open_parent(folder, name, true)?;
    remove(&parent.path().join(last))
}

/// Writes `file` with a new time, unless it is there already.
pub(super) fn put(folder: &Path, name: &str, file: &File, clock: &Clock) -> io::Result<()> {
    if is_same(read(folder, name).as_ref(), Some(file)) {
        return Ok(());
    }
    make_room(folder, name)?;
    file.create(&folder.join(name))?;
    clock.stamp(folder, name)
}

/// Removes `name`, and the folders that this leaves empty.
pub(super) fn withdraw(folder: &Path, name: &str) -> io::Result<()> {
    if metadata(folder, name).is_some() {
        make_room(folder, name)?;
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
    // A symbolic link needs Developer Mode, where a junction or a copy does not.
    #[cfg(not(unix))]
    match at.parent().unwrap_or(at).join(target) {
        real if real.is_file() => {
            std::os::windows::fs::symlink_file(target, at).or_else(|_| copy(&real, at))
        }
        real => junction::create(std::path::absolute(real)?, at),
    }
}
