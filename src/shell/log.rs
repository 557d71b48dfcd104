//! The whole output of a conversation's commands, kept on disk for paging and searching.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, Write},
};

use parking_lot::Mutex;
use tempfile::TempDir;

use crate::settings::stored;

const MAX_LOG_BYTES: usize = 256 << 20;
const MAX_LOGS: usize = 32;

/// A folder, and the number of the latest log in it.
#[derive(Default)]
pub(crate) struct Logs(Mutex<Option<(TempDir, usize)>>);

pub(super) struct Log {
    pub(super) id: usize,
    file: BufWriter<File>,
    bytes: usize,
}

impl Logs {
    pub(super) fn create(&self) -> io::Result<Log> {
        let mut logs = self.0.lock();
        let (folder, last) = match &mut *logs {
            Some(existing) if existing.0.path().exists() => existing,
            other => other.insert((
                stored::scratch_dir("logs-")?,
                other.as_ref().map_or(0, |(_, last)| *last),
            )),
        };
        *last += 1;
        _ = std::fs::remove_file(folder.path().join(last.saturating_sub(MAX_LOGS).to_string()));
        Ok(Log {
            id: *last,
            file: BufWriter::new(File::create(folder.path().join(last.to_string()))?),
            bytes: 0,
        })
    }

    pub(crate) fn lines(&self, id: usize) -> Option<impl Iterator<Item = String> + use<>> {
        let file = File::open(self.0.lock().as_ref()?.0.path().join(id.to_string())).ok()?;
        Some(BufReader::new(file).lines().map_while(Result::ok))
    }

    pub(crate) fn remove(&self) {
        self.0.lock().take();
    }
}

impl Log {
    /// A full disk costs the log, not the command.
    pub(super) fn append(&mut self, line: &str) {
        if self.bytes <= MAX_LOG_BYTES {
            self.bytes += line.len() + 1;
            _ = match self.bytes {
                ..=MAX_LOG_BYTES => writeln!(self.file, "{line}"),
                _ => writeln!(
                    self.file,
                    "[The log is cut here, at its limit of {} MiB.]",
                    MAX_LOG_BYTES >> 20
                ),
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Seek, SeekFrom};

    use super::*;

    #[test]
    fn a_log_is_whole_at_its_limit_and_cut_past_it() {
        let mut file = tempfile::tempfile().unwrap();
        let mut log = Log { id: 1, file: BufWriter::new(file.try_clone().unwrap()), bytes: 0 };
        let line = "x".repeat((1 << 20) - 1);
        (0..256).for_each(|_| log.append(&line));
        ["", "more"].iter().for_each(|line| log.append(line));
        drop(log);
        let mut end = String::new();
        file.seek(SeekFrom::Start((256 << 20) - 2)).unwrap();
        file.read_to_string(&mut end).unwrap();
        assert_eq!(end, "x\n[The log is cut here, at its limit of 256 MiB.]\n");
    }
}
