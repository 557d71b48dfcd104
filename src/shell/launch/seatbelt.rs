//! The sandbox on macOS. Of the rules that match, the last one counts.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
};

use super::Sandbox;

/// Only these services can be looked up, since others would start programs outside the sandbox.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow file-write* (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.logd") (global-name "com.apple.system.notification_center")
  (global-name "com.apple.cfprefsd.daemon") (global-name "com.apple.cfprefsd.agent")
  (global-name "com.apple.PowerManagement.control"))
"#;

const NETWORK: &str = r#"(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SecurityServer")
  (global-name "com.apple.SystemConfiguration.configd"))
"#;

pub(super) fn command(sandbox: &Sandbox, shell: &Path) -> Command {
    let mut profile = [BASE, if sandbox.network { NETWORK } else { "" }].concat();
    let mut command = Command::new("/usr/bin/sandbox-exec");
    let writable = sandbox.writable.iter().map(|path| ("allow file-write*", path));
    let hidden = sandbox.hidden.iter().map(|path| ("deny file-read-data file-write*", path));
    // A path is a parameter, so no character in it can end its rule.
    for (number, (rule, path)) in writable.chain(hidden).enumerate() {
        profile += &format!("({rule} (subpath (param \"P{number}\")))\n");
        let real: PathBuf = path.canonicalize().unwrap_or_else(|_| path.clone());
        command.arg(OsString::from_iter([format!("-DP{number}=").as_ref(), real.as_os_str()]));
    }
    command.arg("-p").arg(profile).arg(shell);
    command
}

#[cfg(test)]
mod tests {
    use super::{super::Walls, *};

    #[test]
    fn paths_are_parameters_and_what_is_hidden_comes_last() {
        let sandbox = Sandbox {
            walls: Walls::Seatbelt,
            network: false,
            writable: vec!["/no/\")(allow default)".into()],
            hidden: vec!["/no/.ssh".into()],
            revealed: Vec::new(),
            sockets: Vec::new(),
            own: PathBuf::new(),
        };
        let command = command(&sandbox, "/bin/bash".as_ref());
        let words: Vec<_> = command.get_args().map(|word| word.to_str().unwrap()).collect();
        assert_eq!(words[..3], ["-DP0=/no/\")(allow default)", "-DP1=/no/.ssh", "-p"]);
        assert!(words[3].ends_with("(deny file-read-data file-write* (subpath (param \"P1\")))\n"));
        assert!(!words[3].contains("allow default") && !words[3].contains("network"));
    }
}
