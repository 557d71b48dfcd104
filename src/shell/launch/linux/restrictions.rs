//! Landlock and seccomp, which a process can put on itself with no namespace.

use std::{
    collections::BTreeMap,
    error::Error,
    io,
    path::{Path, PathBuf},
};

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
    path_beneath_rules,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::{mounts::SHARED_MEMORY, step};
use crate::shell::launch::{Sandbox, Walls};

const DEVICES: [&str; 4] = ["/dev/null", "/dev/zero", "/dev/full", SHARED_MEMORY];
/// Only in a namespace are these not the user's own.
const TERMINALS: [&str; 3] = ["/dev/tty", "/dev/ptmx", "/dev/pts"];
/// The versions of Landlock that brought these.
const RENAMES: i64 = 2;
const TRUNCATION: i64 = 3;
const UNIX_SOCKETS: i64 = 9;

pub(super) fn apply(sandbox: &Sandbox) -> io::Result<()> {
    let (version, stands_alone) = (landlock_version(), sandbox.walls != Walls::Namespaces);
    let refusal = match version {
        RENAMES.. => None,
        // The first version refuses every rename between folders, which breaks rustc. The read-only
        // mounts keep the user's files safe without it.
        1 if !stands_alone => return Ok(()),
        1 => Some("before Linux 5.19 it breaks builds"),
        _ => Some("the kernel does not have it"),
    };
    step("applying Landlock", refusal.map_or_else(|| landlock(sandbox), |why| Err(why.into())))?;
    if stands_alone { step("applying seccomp", seccomp(sandbox, version)) } else { Ok(()) }
}

#[expect(unsafe_code, reason = "the crate tells the version only once it has restricted")]
fn landlock_version() -> i64 {
    const ASK_FOR_VERSION: u32 = 1;
    let nothing = std::ptr::null::<u8>();
    // SAFETY: with this flag the kernel reads no memory.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, nothing, 0usize, ASK_FOR_VERSION) }
}

fn landlock(sandbox: &Sandbox) -> Result<(), Box<dyn Error>> {
    let has_mounts = sandbox.walls == Walls::Namespaces;
    let mut handled = AccessFs::from_write(ABI::V5) | AccessFs::ResolveUnix;
    handled.set(AccessFs::ReadFile, !has_mounts);
    let devices = DEVICES.iter().chain(TERMINALS.iter().filter(|_| has_mounts));
    let writable = sandbox.writable.iter().map(PathBuf::as_path).chain(devices.map(Path::new));
    let readable = if has_mounts { Vec::new() } else { all_but(Path::new("/"), &sandbox.hidden) };
    let status = Ruleset::default()
        .handle_access(handled)?
        .scope(Scope::from_all(ABI::V6))?
        .create()?
        .add_rules(path_beneath_rules(writable, handled))?
        .add_rules(path_beneath_rules(readable, AccessFs::ReadFile))?
        .add_rules(path_beneath_rules(&sandbox.sockets, AccessFs::ResolveUnix))?
        .restrict_self()?;
    // The crate goes on with whatever the kernel has, even if that is nothing.
    match status.ruleset {
        RulesetStatus::NotEnforced => Err("the kernel does not have it".into()),
        _ => Ok(()),
    }
}

/// Landlock can only grant, so hiding a path means naming everything beside it.
fn all_but(path: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    if hidden.iter().any(|hidden| hidden == path) || path.is_symlink() {
        Vec::new()
    } else if hidden.iter().any(|hidden| hidden.starts_with(path)) {
        let entries = path.read_dir().into_iter().flatten().flatten();
        entries.flat_map(|entry| all_but(&entry.path(), hidden)).collect()
    } else {
        vec![path.to_owned()]
    }
}

/// Refuses the sockets that could reach the network or the user's services.
fn seccomp(sandbox: &Sandbox, landlock_version: i64) -> Result<(), Box<dyn Error>> {
    let internet = [libc::AF_INET, libc::AF_INET6].into_iter().filter(|_| sandbox.network);
    let local = (landlock_version >= UNIX_SOCKETS).then_some(libc::AF_UNIX);
    let is_not = |family: i32| {
        SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, family as u64)
    };
    // Listing the network's interfaces takes netlink.
    let allowed = internet.chain(local).chain([libc::AF_NETLINK]);
    let others = SeccompRule::new(allowed.map(is_not).collect::<Result<_, _>>()?)?;
    // An io_uring makes sockets without the system call.
    let mut ways_around = BTreeMap::from([(libc::SYS_io_uring_setup, Vec::new())]);
    ways_around.extend((landlock_version < TRUNCATION).then_some((libc::SYS_truncate, Vec::new())));
    let sockets = BTreeMap::from([(libc::SYS_socket, vec![others])]);
    for (rules, error) in [(sockets, libc::ENETUNREACH), (ways_around, libc::EPERM)] {
        let (refusal, machine) =
            (SeccompAction::Errno(error.cast_unsigned()), std::env::consts::ARCH.try_into()?);
        let filter = SeccompFilter::new(rules, SeccompAction::Allow, refusal, machine)?;
        seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?;
    }
    Ok(())
}
