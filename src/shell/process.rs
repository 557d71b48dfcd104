//! Starting the launcher, and reading from it until the command ends or must.

use std::{
    fmt,
    io::{self, Write},
    process::Stdio,
    sync::OnceLock,
    time::Duration,
};

use tokio::{
    io::AsyncReadExt,
    process::{ChildStderr, ChildStdout},
};
use tokio_util::sync::CancellationToken;

use super::{
    launch::{self, Launch, Report},
    variables::Variables,
};
use crate::text::decode;

/// How long the output may stay open after the launcher was told to end it all.
const LAST_WORDS: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Code(i32),
    TimedOut(Duration),
    Cancelled,
}

impl Exit {
    pub(crate) fn is_success(self) -> bool {
        self == Self::Code(0)
    }
}

impl From<Exit> for crate::host::CallEnd {
    fn from(exit: Exit) -> Self {
        match exit {
            Exit::Code(code) => Self::Exited(code),
            Exit::TimedOut(_) => Self::TimedOut,
            Exit::Cancelled => Self::Cut,
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(formatter, "Exit code {code}"),
            Self::TimedOut(limit) => write!(
                formatter,
                "Still running after {} s, so it was ended; `timeout_s` allows longer",
                limit.as_secs()
            ),
            Self::Cancelled => formatter.write_str("Cancelled"),
        }
    }
}

pub(super) fn launcher(launch: &Launch) -> io::Result<std::process::Command> {
    own_program(&serde_json::to_string(launch)?)
}

fn own_program(launch: &str) -> io::Result<std::process::Command> {
    // The file may have been replaced by an upgrade.
    let program =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = std::process::Command::new(program);
    command.arg(launch::FLAG).arg(launch);
    Ok(command)
}

/// What a launcher wrote to its standard error. Fails if it could not do its work.
pub(super) fn report(errors: &[u8]) -> io::Result<Report> {
    let crash = |_| io::Error::other(decode(errors).text);
    let report = if errors.is_empty() {
        Report::default()
    } else {
        serde_json::from_slice(errors).map_err(crash)?
    };
    match report.error {
        Some(error) => Err(io::Error::other(error)),
        None => Ok(report),
    }
}

/// The output of a launch of our own, if the set-up works and the command succeeds.
pub(super) fn probe(launch: &Launch) -> io::Result<Vec<u8>> {
    let mut child = launcher(launch)?
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let _lifeline = child.stdin.take();
    let output = child.wait_with_output()?;
    report(&output.stderr)?;
    output
        .status
        .success()
        .then_some(output.stdout)
        .ok_or_else(|| io::Error::other("its self-test failed"))
}

/// The output of a command line of our own that must not see the user's terminal, if it succeeds.
pub(crate) fn output_without_terminal(line: &str) -> Option<String> {
    let launch = Launch { command: Some(line.to_owned()), folder: ".".into(), ..Launch::default() };
    Some(anstream::adapter::strip_str(&decode(&probe(&launch).ok()?).text).to_string())
}

/// A launcher that has reported, and may still be undoing its mounts. Dropping it waits for that.
pub(super) struct Leaving(std::process::Child);

impl Drop for Leaving {
    fn drop(&mut self) {
        _ = self.0.wait();
    }
}

/// A launcher that waits to be told its launch. Starting one early saves a command that time.
pub(super) struct Standby {
    process: Leaving,
    environment: Variables,
}

impl Standby {
    pub(super) fn start(environment: Variables) -> io::Result<Self> {
        let child = own_program(launch::FROM_INPUT)?
            .env_clear()
            .envs(&environment)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        Ok(Self { process: Leaving(child), environment })
    }

    /// The `spare` if it is alive and has this environment, or else a new one.
    pub(super) fn reuse(mut spare: Option<Self>, environment: Variables) -> io::Result<Self> {
        let fits = |own: &mut Self| {
            own.environment == environment && matches!(own.process.0.try_wait(), Ok(None))
        };
        spare.take_if(fits).map_or_else(|| Self::start(environment), Ok)
    }
}

/// `launcher_id` is set once there is one.
pub(super) async fn run(
    launch: &Launch,
    launcher: io::Result<Standby>,
    timeout: Duration,
    cancel: &CancellationToken,
    launcher_id: &OnceLock<u32>,
    mut sink: impl FnMut(&[u8]),
) -> io::Result<(Exit, Report, Option<Leaving>)> {
    if cancel.is_cancelled() {
        return Ok((Exit::Cancelled, Report::default(), None));
    }
    let mut leaving = launcher?.process;
    _ = launcher_id.set(leaving.0.id());
    let mut lifeline = leaving.0.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    lifeline.write_all((serde_json::to_string(launch)? + "\n").as_bytes())?;
    let pipes = leaving.0.stdout.take().zip(leaving.0.stderr.take());
    let (output, error_output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
    let (mut output, mut error_output) =
        (ChildStdout::from_std(output)?, ChildStderr::from_std(error_output)?);
    let mut buffer = vec![0; 64 << 10];
    let mut drain = std::pin::pin!(async {
        while let Ok(count @ 1..) = output.read(&mut buffer).await {
            sink(&buffer[..count]);
            // A flood of output must not keep the deadline from being seen.
            tokio::task::yield_now().await;
        }
    });
    let ended_early = tokio::select! {
        biased;
        () = cancel.cancelled() => Some(Exit::Cancelled),
        () = tokio::time::sleep(timeout) => Some(Exit::TimedOut(timeout)),
        () = &mut drain => None,
    };
    drop(lifeline);
    if ended_early.is_some() {
        _ = tokio::time::timeout(LAST_WORDS, drain).await;
    }
    let mut errors = Vec::new();
    error_output.read_to_end(&mut errors).await?;
    let report = report(&errors)?;
    let exit = ended_early.unwrap_or(Exit::Code(report.code.map_or(-1, i32::from)));
    Ok((exit, report, Some(leaving)))
}
