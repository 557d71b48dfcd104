//! The launcher: this same program, started again to set up a command's world and watch over it.
//!
//! A process with threads cannot enter a user namespace, and a supervisor outlives even a killed
//! server: when its standard input closes, it ends everything that the command started. The
//! command's output is its standard output, and its own errors go to standard error.

#[cfg(target_os = "linux")]
mod linux;

use std::{
    fs::File,
    io::{self, Write},
    path::PathBuf,
    process::{Child, Command, ExitCode, ExitStatus, Stdio},
};

use serde::{Deserialize, Serialize};

/// The first argument, which is followed by a [`Launch`] as JSON.
pub(crate) const FLAG: &str = "--launch";

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Launch {
    /// With none, it only tries the set-up.
    pub(super) command: Option<String>,
    pub(super) folder: PathBuf,
    pub(super) redirect: Option<Redirect>,
    /// The folder whose `layer` and `upper` are mounted over `folder`.
    pub(super) overlay: Option<PathBuf>,
    /// With the overlay, folders outside it that must not be written.
    pub(super) read_only: Vec<PathBuf>,
    pub(super) sandbox: Option<Sandbox>,
}

/// The files that are a command's standard input and standard error.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Redirect {
    pub(super) input: PathBuf,
    pub(super) errors: PathBuf,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Sandbox {
    pub(super) network: bool,
    pub(super) writable: Vec<PathBuf>,
    /// Files, folders and sockets that appear empty.
    pub(super) hidden: Vec<PathBuf>,
    /// An empty file to cover those with. Git gives up on a tracked file that is a device.
    pub(super) blank: PathBuf,
    /// Sockets of the user's that it may connect to.
    pub(super) sockets: Vec<PathBuf>,
    /// What appears at `/tmp`, with the entries of the real one that stay visible.
    pub(super) temp: Option<(PathBuf, Vec<PathBuf>)>,
}

pub(crate) fn main(launch: &str) -> ExitCode {
    match serde_json::from_str(launch)
        .map_err(io::Error::from)
        .and_then(|launch| supervise(&launch))
    {
        Ok(code) => ExitCode::from(code),
        Err(error) => {
            _ = write!(io::stderr(), "{error}");
            ExitCode::FAILURE
        }
    }
}

fn supervise(launch: &Launch) -> io::Result<u8> {
    // Without a terminal nothing can prompt, or type into the user's shell.
    #[cfg(unix)]
    rustix::process::setsid()?;
    let mut command = launch.command.as_deref().map(|command| shell_command(command, launch));
    if let Some((command, files)) = command.as_mut().zip(launch.redirect.as_ref()) {
        command.stdin(File::open(&files.input)?).stderr(File::create(&files.errors)?);
    }
    #[cfg(target_os = "linux")]
    let child = linux::spawn(launch, command)?;
    #[cfg(not(target_os = "linux"))]
    let child = match (&launch.overlay, &launch.sandbox) {
        (None, None) => command.map(|mut command| command.spawn()).transpose()?,
        _ => return Err(io::Error::other("this needs Linux")),
    };
    child.map_or(Ok(0), watch)
}

fn bash() -> Option<PathBuf> {
    which::which_all_global("bash").ok()?.find(|bash| bash.is_absolute())
}

pub(crate) fn shell_name() -> &'static str {
    bash().map_or("sh", |_| "bash")
}

fn shell_command(line: &str, launch: &Launch) -> Command {
    let mut command = Command::new(bash().unwrap_or_else(|| "sh".into()));
    #[cfg(unix)]
    std::os::unix::process::CommandExt::arg0(
        std::os::unix::process::CommandExt::process_group(&mut command, 0),
        "bash",
    );
    command.arg("-c").arg(line).current_dir(&launch.folder).env("PWD", &launch.folder);
    command.stdin(Stdio::null()).stderr(io::stdout());
    command
}

fn watch(mut child: Child) -> io::Result<u8> {
    let id = child.id();
    std::thread::spawn(move || {
        _ = io::copy(&mut io::stdin(), &mut io::sink());
        kill_group(id);
    });
    let status = child.wait();
    kill_group(id);
    #[cfg(target_os = "linux")]
    linux::kill_descendants();
    status.map(code)
}

#[cfg(unix)]
pub(crate) fn kill_group(id: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};
    if let Some(group) = Pid::from_raw(id.cast_signed()) {
        _ = kill_process_group(group, Signal::KILL);
    }
}

#[cfg(not(unix))]
pub(crate) fn kill_group(id: u32) {
    _ = Command::new("taskkill").args(["/F", "/T", "/PID", &id.to_string()]).output();
}

/// As shells report it.
fn code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    let code = status
        .code()
        .or(std::os::unix::process::ExitStatusExt::signal(&status).map(|signal| 128 + signal));
    #[cfg(not(unix))]
    let code = status.code();
    code.and_then(|code| u8::try_from(code).ok()).unwrap_or(u8::MAX)
}
