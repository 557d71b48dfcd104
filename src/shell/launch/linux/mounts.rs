//! The mounts of a shadow, and on top of those the ones that confine a command.

use std::{
    ffi::CString,
    fs::{self, File},
    io,
    os::{fd::AsRawFd, unix::ffi::OsStrExt},
    path::{Path, PathBuf},
};

use rustix::mount::{self, MountFlags};

use super::step;
use crate::shell::launch::{Mount, Sandbox};

pub(super) const SHARED_MEMORY: &str = "/dev/shm";

pub(super) fn make(mounts: &[(PathBuf, Mount)]) -> io::Result<()> {
    // One mount may cover the source of another, so all are opened first.
    let mut opened = Vec::new();
    for (path, kind) in mounts {
        let store = match kind {
            Mount::Real | Mount::ReadOnly => None,
            Mount::Other(own) | Mount::Layer(own) | Mount::Overlay(own) => Some(File::open(own)?),
        };
        match File::open(path) {
            Err(_) if store.is_none() => {}
            folder => opened.push((path, kind, folder?, store)),
        }
    }
    opened.sort_by_key(|(path, kind, ..)| (*path, *kind));
    for (path, kind, folder, store) in opened {
        let source = by_descriptor(store.as_ref().unwrap_or(&folder));
        fs::create_dir_all(path)?;
        match kind {
            Mount::Real | Mount::Other(_) => mount::mount_bind_recursive(source, path)?,
            Mount::ReadOnly => {
                mount::mount_bind_recursive(source, path)?;
                step("protecting the repository", set_read_only(path, true))?;
            }
            Mount::Layer(_) => step("mounting a layer", overlay(&source, "", &folder, path))?,
            Mount::Overlay(_) => {
                step("mounting the overlay", overlay(&source, "layer:", &folder, path))?
            }
        }
    }
    Ok(())
}

fn overlay(store: &Path, between: &str, lower: &File, at: &Path) -> io::Result<()> {
    // The options cannot hold every character that a path can.
    std::env::set_current_dir(store)?;
    // Without `volatile`, unmounting syncs the whole file system. It leaves a mark that forbids
    // the next mount.
    _ = fs::remove_dir_all("work/work/incompat");
    let options = format!(
        "lowerdir={between}{},upperdir=upper,workdir=work,userxattr,volatile",
        by_descriptor(lower).display()
    );
    let options = CString::new(options)?;
    Ok(mount::mount("overlay", at, "overlay", MountFlags::empty(), options.as_c_str())?)
}

pub(super) fn confine(sandbox: &Sandbox, revealed: &[(&PathBuf, Vec<u8>)]) -> io::Result<()> {
    // No other command can read what is in here.
    let private = sandbox.own.join("private");
    mount::mount("tmpfs", &private, "tmpfs", MountFlags::empty(), None)?;
    let cover = |name: &str, content: &[u8], path: &Path| {
        fs::write(private.join(name), content)?;
        io::Result::Ok(mount::mount_bind(private.join(name), path)?)
    };
    for path in &sandbox.hidden {
        match path.metadata() {
            Ok(metadata) if metadata.is_dir() => {
                mount::mount("tmpfs", path, "tmpfs", MountFlags::RDONLY, None)?
            }
            // Git gives up on a tracked file that is a device, so this is no `/dev/null`.
            Ok(_) => cover("blank", b"", path)?,
            Err(_) => {}
        }
    }
    for (number, (path, content)) in revealed.iter().enumerate() {
        cover(&number.to_string(), content, path)?;
    }
    set_read_only(Path::new("/"), true)?;
    for path in sandbox.writable.iter().filter(|path| path.exists()) {
        mount::mount_bind_recursive(path, path)?;
        set_read_only(path, false)?;
    }
    // Not every system has these. A new set of terminals keeps the user's out of reach.
    if !sandbox.writable.iter().any(|path| path.starts_with(SHARED_MEMORY)) {
        let flags = MountFlags::NOSUID | MountFlags::NODEV;
        _ = mount::mount("tmpfs", SHARED_MEMORY, "tmpfs", flags, None);
    }
    if Path::new("/dev/pts").is_dir() {
        let options = c"newinstance,ptmxmode=0666";
        mount::mount("devpts", "/dev/pts", "devpts", MountFlags::NOSUID, options)?;
        _ = mount::mount_bind("/dev/pts/ptmx", "/dev/ptmx");
    }
    Ok(())
}

/// Makes a whole tree of mounts read-only, or one mount writable.
#[expect(unsafe_code, reason = "mount_setattr has no wrapper")]
fn set_read_only(path: &Path, read_only: bool) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let (attr_set, attr_clr, flags) = if read_only {
        (libc::MOUNT_ATTR_RDONLY, 0, libc::AT_RECURSIVE)
    } else {
        (0, libc::MOUNT_ATTR_RDONLY, 0)
    };
    let attributes = libc::mount_attr { attr_set, attr_clr, propagation: 0, userns_fd: 0 };
    // SAFETY: both pointers outlive the call, and the size is that of the structure.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            &raw const attributes,
            size_of_val(&attributes),
        )
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn by_descriptor(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
