//! The whole output of a conversation's commands, kept on disk for paging and searching.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, Write},
    path::PathBuf,
};

use parking_lot::Mutex;
use tempfile::TempDir;

use crate::settings::stored;

const MAX_LOG_BYTES: usize = 256 << 20;
const MAX_LOGS: usize = 32;

#[derive(Default)]
pub(crate) struct Logs(Mutex<State>);

#[derive(Default)]
struct State {
    folder: Option<TempDir>,
    last_id: usize,
    /// The logs that make way for newer ones, the oldest first. A job's does not.
    passing: VecDeque<usize>,
}

pub(super) struct Log {
    pub(super) id: usize,
    file: BufWriter<File>,
    bytes: usize,
}

impl Logs {
    pub(super) fn create(&self, is_kept: bool) -> io::Result<Log> {
        let State { folder, last_id, passing } = &mut *self.0.lock();
        let folder = match folder {
            Some(existing) if existing.path().exists() => existing,
            other => other.insert(stored::scratch_dir("logs-")?),
        };
        *last_id += 1;
        passing.extend((!is_kept).then_some(*last_id));
        for old in passing.drain(..passing.len().saturating_sub(MAX_LOGS)) {
            _ = std::fs::remove_file(folder.path().join(old.to_string()));
        }
        let file = BufWriter::new(File::create(folder.path().join(last_id.to_string()))?);
        Ok(Log { id: *last_id, file, bytes: 0 })
    }

    /// Lets a log that was kept make way.
    pub(super) fn release(&self, id: usize) {
        self.0.lock().passing.push_front(id);
    }

    pub(crate) fn path(&self, id: usize) -> Option<PathBuf> {
        Some(self.0.lock().folder.as_ref()?.path().join(id.to_string()))
    }

    pub(crate) fn lines(&self, id: usize) -> Option<impl Iterator<Item = String> + use<>> {
        Some(BufReader::new(File::open(self.path(id)?).ok()?).lines().map_while(Result::ok))
    }

    pub(crate) fn remove(&self) {
        self.0.lock().folder = None;
    }
}

impl Log {
    pub(super) fn is_cut(&self) -> bool {
        self.bytes > MAX_LOG_BYTES
    }

    /// A job's log is read while it grows.
    pub(super) fn flush(&mut self) {
        _ = self.file.flush();
    }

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
        assert!(!log.is_cut());
        ["", "more"].iter().for_each(|line| log.append(line));
        assert!(log.is_cut());
        drop(log);
        let mut end = String::new();
        file.seek(SeekFrom::Start((256 << 20) - 2)).unwrap();
        file.read_to_string(&mut end).unwrap();
        assert_eq!(end, "x\n[The log is cut here, at its limit of 256 MiB.]\n");
    }
}
