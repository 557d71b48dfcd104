//! The overlay and the sandbox, from namespaces and Landlock. None of it needs root.
//!
//! Landlock alone leaves modes, times and older kernels' sockets open, so everything is also
//! mounted read-only, and what must not be reached is covered over.

use std::{
    ffi::CString,
    fs::{self, File},
    io,
    os::{fd::AsRawFd, unix::ffi::OsStrExt},
    path::{Path, PathBuf},
    process::{Child, Command},
};

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
    path_beneath_rules,
};
use rustix::{
    mount::{self, MountFlags, MountPropagationFlags},
    net::{self, AddressFamily, SendFlags, SocketType},
    process::{self, Pid, Signal, WaitOptions},
    thread::{self, CapabilitySet, CapabilitySets, UnshareFlags},
};

use super::{Launch, Sandbox};

const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];
const SHARED_MEMORY: &str = "/dev/shm";

pub(super) fn spawn(launch: &Launch, command: Option<Command>) -> io::Result<Option<Child>> {
    // Whatever the command orphans becomes our child, so that it can be found and ended.
    process::set_child_subreaper(Some(process::getpid()))?;
    let is_apart = launch.overlay.is_some() || launch.sandbox.is_some();
    if is_apart {
        step("entering a user namespace", enter_namespaces(launch.sandbox.as_ref()))?;
    }
    if let Some(layers) = &launch.overlay {
        step("mounting the overlay", mount_overlay(layers, &launch.folder))?;
        for path in &launch.read_only {
            mount::mount_bind_recursive(path, path)?;
            step("protecting the repository", set_read_only(path, true))?;
        }
    }
    if let Some(sandbox) = &launch.sandbox {
        step("mounting the sandbox", mount_sandbox(sandbox))?;
    }
    // Restrictions bind a thread and its children. The supervisor stays outside them, where the
    // command cannot signal or trace it.
    let start = || {
        if is_apart {
            let none = CapabilitySet::empty();
            thread::set_no_new_privs(true)?;
            thread::set_capabilities(
                None,
                CapabilitySets { effective: none, permitted: none, inheritable: none },
            )?;
        }
        if let Some(sandbox) = &launch.sandbox {
            step("applying Landlock", restrict(sandbox).map_err(io::Error::other))?;
        }
        step("starting the shell", command.map(|mut command| command.spawn()).transpose())
    };
    std::thread::scope(|scope| scope.spawn(start).join())
        .unwrap_or_else(|_| Err(io::Error::other("the launcher crashed")))
}

fn step<T>(what: &str, result: io::Result<T>) -> io::Result<T> {
    result.map_err(|error| io::Error::other(format!("{what} failed: {error}")))
}

#[expect(unsafe_code, reason = "unshare has no safe wrapper")]
fn enter_namespaces(sandbox: Option<&Sandbox>) -> io::Result<()> {
    let (user, group) = (process::geteuid().as_raw(), process::getegid().as_raw());
    let mut flags = UnshareFlags::NEWUSER | UnshareFlags::NEWNS;
    flags.set(UnshareFlags::NEWIPC, sandbox.is_some());
    flags.set(UnshareFlags::NEWNET, sandbox.is_some_and(|sandbox| !sandbox.network));
    // SAFETY: only `FILES` is unsound, as it would split the descriptor table between threads.
    unsafe { thread::unshare_unsafe(flags) }?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    if flags.contains(UnshareFlags::NEWNET) { raise_loopback() } else { Ok(()) }
}

/// `ip link set lo up`, as the netlink message that it is.
fn raise_loopback() -> io::Result<()> {
    let (index, up) = (1u32, libc::IFF_UP.cast_unsigned());
    let header =
        [&32u32.to_ne_bytes()[..], &libc::RTM_NEWLINK.to_ne_bytes(), &1u16.to_ne_bytes(), &[0; 8]]
            .concat();
    let link = [0, index, up, up].map(u32::to_ne_bytes).concat();
    let socket = net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    net::send(socket, &[header, link].concat(), SendFlags::empty())?;
    Ok(())
}

fn mount_overlay(layers: &Path, workspace: &Path) -> io::Result<()> {
    // The options cannot hold every character that a path can.
    let lower = File::open(workspace)?;
    std::env::set_current_dir(layers)?;
    // Without `volatile`, unmounting syncs the whole file system.
    let options = format!(
        "lowerdir=layer:{},upperdir=upper,workdir=work,userxattr,volatile",
        by_descriptor(&lower).display()
    );
    Ok(mount::mount(
        "overlay",
        workspace,
        "overlay",
        MountFlags::empty(),
        CString::new(options)?.as_c_str(),
    )?)
}

fn mount_sandbox(sandbox: &Sandbox) -> io::Result<()> {
    // While a file is open for writing, its mount cannot be made read-only.
    fs::write(&sandbox.blank, "")?;
    let blank = File::open(&sandbox.blank)?;
    if let Some((private, kept)) = &sandbox.temp {
        let opened: Vec<_> =
            kept.iter().filter_map(|path| Some((path, File::open(path).ok()?))).collect();
        mount::mount_bind(private, "/tmp")?;
        for (path, folder) in opened {
            fs::create_dir_all(path)?;
            mount::mount_bind_recursive(by_descriptor(&folder), path)?;
        }
    }
    for path in &sandbox.hidden {
        match path.metadata() {
            Ok(metadata) if metadata.is_dir() => {
                mount::mount("tmpfs", path, "tmpfs", MountFlags::RDONLY, None)?
            }
            Ok(_) => mount::mount_bind(by_descriptor(&blank), path)?,
            Err(_) => {}
        }
    }
    set_read_only(Path::new("/"), true)?;
    for path in sandbox.writable.iter().filter(|path| path.exists()) {
        mount::mount_bind_recursive(path, path)?;
        set_read_only(path, false)?;
    }
    // Not every system has these. A new set of terminals keeps the user's out of reach.
    if !sandbox.writable.iter().any(|path| path.starts_with(SHARED_MEMORY)) {
        _ = mount::mount(
            "tmpfs",
            SHARED_MEMORY,
            "tmpfs",
            MountFlags::NOSUID | MountFlags::NODEV,
            None,
        );
    }
    if Path::new("/dev/pts").is_dir() {
        mount::mount(
            "devpts",
            "/dev/pts",
            "devpts",
            MountFlags::NOSUID,
            c"newinstance,ptmxmode=0666",
        )?;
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

fn restrict(sandbox: &Sandbox) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let writes = AccessFs::from_write(ABI::V5) | AccessFs::ResolveUnix;
    let writable = sandbox
        .writable
        .iter()
        .map(PathBuf::as_path)
        .chain(DEVICES.map(Path::new))
        .chain([Path::new(SHARED_MEMORY)]);
    let status = Ruleset::default()
        .handle_access(writes)?
        .scope(Scope::from_all(ABI::V6))?
        .create()?
        .add_rules(path_beneath_rules(writable, writes))?
        .add_rules(path_beneath_rules(&sandbox.sockets, AccessFs::ResolveUnix))?
        .restrict_self()?;
    // The crate goes on with whatever the kernel has, even if that is nothing.
    if status.ruleset == RulesetStatus::NotEnforced {
        Err("the kernel does not have it".into())
    } else {
        Ok(())
    }
}

fn by_descriptor(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// Ends what has left the command's process group, such as a daemon.
pub(super) fn kill_descendants() {
    while let Ok(reaped) = process::wait(WaitOptions::NOHANG) {
        if reaped.is_some() {
            continue;
        }
        let own = process::getpid().as_raw_nonzero().to_string();
        let children = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
            let id = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
            (stat.rsplit_once(')')?.1.split_whitespace().nth(1)? == own).then_some(id)
        });
        if children.filter(|child| process::kill_process(*child, Signal::KILL).is_ok()).count() == 0
        {
            return;
        }
        _ = process::wait(WaitOptions::empty());
    }
}
