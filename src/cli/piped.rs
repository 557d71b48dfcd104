//! What is piped into `pairls run`.

use std::{
    io::{BufRead, IsTerminal, Read},
    sync::mpsc,
    time::Duration,
};

use super::screen;
use crate::{host::Level, text::decode};

const MAX_BYTES: usize = 1 << 20;
/// A script may leave a pipe open that it never writes to.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub(super) struct Piped {
    /// Wait for piped input, however late it starts
    #[arg(long)]
    stdin: bool,
    /// Leave standard input unread
    #[arg(long, conflicts_with = "stdin")]
    no_stdin: bool,
}

impl Piped {
    /// Empty if there is none. With `is_needed`, it is waited for.
    pub(super) fn read(&self, is_needed: bool) -> Result<String, String> {
        if self.no_stdin || (std::io::stdin().is_terminal() && !self.stdin) {
            return Ok(String::new());
        }
        let ((began, beginning), (ended, end)) = (mpsc::channel(), mpsc::channel());
        std::thread::spawn(move || {
            let (mut input, mut bytes) = (std::io::stdin().lock(), Vec::new());
            _ = began.send(input.fill_buf().is_ok());
            ended.send(input.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes))
        });
        let patience = if is_needed || self.stdin { Duration::MAX } else { PATIENCE };
        match beginning.recv_timeout(patience) {
            Ok(true) => {}
            Ok(false) => return Ok(String::new()),
            Err(_) => {
                screen::warning(
                    "nothing came on standard input, so the run goes on without it; --stdin waits for it, and --no-stdin does not look",
                );
                return Ok(String::new());
            }
        }
        let bytes = end.recv_timeout(PATIENCE).or_else(|_| {
            screen::notice(Level::Info, "Waiting for the end of standard input…");
            end.recv()
        });
        match bytes.map_err(|error| error.to_string())? {
            Ok(bytes) if bytes.len() > MAX_BYTES => Err("is over the limit of 1 MiB".to_owned()),
            Ok(bytes) => decode(&bytes).as_written().map_err(|_| "is not text".to_owned()),
            Err(error) => Err(format!("cannot be read: {error}")),
        }
        .map_err(|problem| format!("standard input {problem}; --no-stdin leaves it unread"))
    }
}
