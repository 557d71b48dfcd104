//! Starting the launcher, and reading from it until the command ends or must.

use std::{fmt, io, process::Stdio, time::Duration};

use tokio::io::AsyncReadExt;
use tokio_util::sync::CancellationToken;

use super::{
    environment::Variables,
    launch::{self, Launch},
};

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

fn launcher(launch: &Launch) -> io::Result<std::process::Command> {
    // The file may have been replaced by an upgrade.
    let program =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = std::process::Command::new(program);
    command.arg(launch::FLAG).arg(serde_json::to_string(launch)?);
    Ok(command)
}

/// Whether this set-up works here, and if not, why.
pub(super) fn probe(launch: &Launch) -> Result<(), String> {
    let output = launcher(launch)
        .and_then(|mut launcher| launcher.output())
        .map_err(|error| error.to_string())?;
    if output.status.success() {
        Ok(())
    } else {
        Err(crate::text::decode(&output.stderr).text.into_owned())
    }
}

/// The output of a command line of our own that must not see the user's terminal, if it succeeds.
pub(crate) fn output_without_terminal(line: &str) -> Option<String> {
    let launch = Launch { command: Some(line.to_owned()), folder: ".".into(), ..Launch::default() };
    let mut child =
        launcher(&launch).ok()?.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
    let _lifeline = child.stdin.take();
    let output = child.wait_with_output().ok().filter(|output| output.status.success())?;
    Some(anstream::adapter::strip_str(&crate::text::decode(&output.stdout).text).to_string())
}

pub(super) async fn run(
    launch: &Launch,
    environment: Variables,
    timeout: Duration,
    cancel: &CancellationToken,
    mut sink: impl FnMut(&[u8]),
) -> io::Result<Exit> {
    if cancel.is_cancelled() {
        return Ok(Exit::Cancelled);
    }
    let mut command = tokio::process::Command::from(launcher(launch)?);
    let mut child = command
        .env_clear()
        .envs(environment)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let (lifeline, mut output) =
        child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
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
    let finished = child.wait_with_output().await?;
    if !finished.stderr.is_empty() {
        return Err(io::Error::other(crate::text::decode(&finished.stderr).text));
    }
    Ok(ended_early.unwrap_or(Exit::Code(finished.status.code().unwrap_or(-1))))
}
