//! The mirror: a lasting copy of the files that are not ignored, with build output of its own.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{
    Places, Wanted,
    files::{self, Clock},
    harvest::Changes,
    tree::{Detail, Ignores, Tree},
};
use crate::workspace::FilePath;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Mirror {
    pub(super) copy: Tree,
    /// The names at which the copy may not have the disk's file.
    differing: BTreeSet<String>,
    /// The names that the view gave to the last command.
    given: BTreeSet<String>,
    /// What the last command wrote to. It may have put the old text and time back after a build.
    rewritten: BTreeSet<String>,
    needs_scan: bool,
    is_filled: bool,
    is_confined: bool,
}

impl Mirror {
    pub(super) fn new(is_confined: bool) -> Self {
        Self { is_confined, ..Self::default() }
    }

    /// `changed` are the workspace's files that changed since the last time.
    pub(super) fn show(
        &mut self,
        places: &Places,
        wanted: &Wanted,
        changed: BTreeSet<String>,
        clock: &Clock,
        cancel: &CancellationToken,
    ) -> io::Result<()> {
        let working = &places.working;
        self.differing.extend(changed);
        // A name leaves the set only once it is done, so that a failure is made up for next time.
        while let Some(name) = self.differing.first().cloned() {
            if cancel.is_cancelled() {
                return Err(io::ErrorKind::Interrupted.into());
            } else if !wanted.contains_key(&name) {
                self.needs_scan |= self.copy_from_disk(places, &name, clock)?;
            }
            self.differing.remove(&name);
        }
        self.is_filled = true;
        self.given = wanted.keys().cloned().collect();
        self.differing.clone_from(&self.given);
        for (name, file) in wanted {
            let before = files::modified(&working.join(name));
            match file {
                Some(file) => files::put(working, name, file, clock)?,
                None => files::withdraw(working, name)?,
            }
            self.needs_scan |= before != files::modified(&working.join(name));
        }
        for name in std::mem::take(&mut self.rewritten) {
            if files::metadata(working, &name).is_some_and(|metadata| metadata.is_file()) {
                clock.stamp(working, &name)?;
                self.needs_scan = true;
            }
        }
        Ok(())
    }

    /// Takes note of the copy as the command will find it.
    pub(super) fn settle(&mut self, places: &Places) {
        let Places { root, working, .. } = places;
        if std::mem::take(&mut self.needs_scan) {
            self.copy.scan(working, &Ignores::of(root, &[working]), Detail::Files);
        }
    }

    /// The copy may not have the disk's file at these names.
    pub(super) fn distrust(&mut self, names: impl Iterator<Item = String>) {
        self.differing.extend(names);
        self.needs_scan = true;
    }

    /// Says whether that changed anything.
    fn copy_from_disk(&self, places: &Places, name: &str, clock: &Clock) -> io::Result<bool> {
        let Places { root, working, .. } = places;
        let (from, to) = (root.join(name), working.join(name));
        match files::metadata(root, name) {
            Some(metadata) if metadata.is_file() => {
                let is_there = files::metadata(working, name).is_some_and(|there| {
                    there.len() == metadata.len() && there.permissions() == metadata.permissions()
                });
                if is_there
                    && files::read(working, name)
                        .filter(|file| file.is_readable())
                        .is_some_and(|file| Some(file) == files::read(root, name))
                {
                    return Ok(false);
                }
                files::make_room(working, name)?;
                // It may be unreadable, or gone again by now.
                match files::copy(&from, &to) {
                    Err(error)
                        if matches!(
                            error.kind(),
                            io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied
                        ) => {}
                    Ok(()) if self.is_filled => clock.stamp(working, name)?,
                    other => other?,
                }
            }
            Some(metadata) if metadata.is_symlink() => {
                files::make_room(working, name)?;
                // Where nothing confines a command, a link out of the copy would let it write there.
                if let Some((target, _)) =
                    link_target(places, &from).filter(|(_, leaves)| self.is_confined || !leaves)
                {
                    files::link(&target, &to)?;
                }
            }
            _ if files::metadata(working, name).is_some_and(|there| !there.is_dir()) => {
                files::withdraw(working, name)?
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn collect(&mut self, places: &Places, started: SystemTime) -> Changes {
        let Places { root, working, .. } = places;
        let mut changes = Changes::default();
        let folders = self
            .copy
            .folders()
            .filter(|name| files::metadata(working, name).is_some_and(|own| own.is_dir()));
        folders.for_each(|name| files::unlock(&working.join(name)));
        let mut touched = self.copy.scan(working, &Ignores::of(root, &[working]), Detail::Files);
        touched.extend(self.copy.secrets().chain(self.given.iter().cloned()));
        for name in touched {
            let is_same_link = fs::read_link(working.join(&name)).is_ok_and(|target| {
                link_target(places, &root.join(&name)).is_some_and(|(own, _)| own == target)
            });
            if !is_same_link {
                changes.add(working, &name);
                self.rewritten
                    .extend(was_changed_since(&working.join(&name), started).then(|| name.clone()));
                self.differing.insert(name);
            }
        }
        changes.outputs = self.copy.ignored().filter(|name| !self.given.contains(name)).collect();
        changes
    }
}

/// By the inode's change time where there is one, which no command can set back.
fn was_changed_since(path: &Path, time: SystemTime) -> bool {
    #[cfg(unix)]
    let changed = path.symlink_metadata().ok().and_then(|metadata| {
        use std::os::unix::fs::MetadataExt;
        let since_epoch = std::time::Duration::new(
            metadata.ctime().try_into().ok()?,
            metadata.ctime_nsec().try_into().ok()?,
        );
        Some(SystemTime::UNIX_EPOCH + since_epoch)
    });
    #[cfg(not(unix))]
    let changed = files::modified(path);
    changed > Some(time)
}

/// What the copy of the link at `path` points to, and whether that is outside the workspace.
pub(super) fn link_target(places: &Places, path: &Path) -> Option<(PathBuf, bool)> {
    let target = fs::read_link(path).ok()?;
    let parent = path.parent()?;
    let direct = FilePath::resolve(&parent.join(target.parent().unwrap_or(&target)))
        .join(target.file_name().unwrap_or_default());
    Some(match direct.strip_prefix(&places.root) {
        Ok(_) if target.is_relative() && !target.ends_with("..") => (target, false),
        _ => match FilePath::resolve(path).strip_prefix(&places.root) {
            Ok(inside) => (places.working.join(inside), false),
            Err(_) => (parent.join(target), true),
        },
    })
}
