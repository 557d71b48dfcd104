//! Opening the database, and its migrations.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, ErrorCode, TransactionBehavior, config::DbConfig};

use crate::settings::{self, stored};

/// The format's version is their number. A released one never changes.
const MIGRATIONS: [&str; 2] = [include_str!("migrations/1.sql"), include_str!("migrations/2.sql")];

/// How long a write waits for another window's.
const LOCK_PATIENCE: Duration = Duration::from_secs(5);
const MAX_LOG_BYTES: u64 = 512 << 10;

pub(super) struct Database {
    pub(super) connection: Connection,
    identity: Identity,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    #[error(
        "the database of conversations is from a newer pairls, and is left untouched; upgrade to use it"
    )]
    Newer,
    #[error("the database of conversations was damaged, so a new one is begun. The old one is kept as {}", .0.display())]
    SetAside(PathBuf),
    #[error("the database of conversations cannot be used: {0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("the database of conversations cannot be used: {0}")]
    Io(#[from] io::Error),
    #[error("a stored conversation cannot be read: {0}")]
    Format(#[from] serde_json::Error),
}

pub(super) fn path() -> io::Result<PathBuf> {
    let folder = settings::data_dir().ok_or_else(|| io::Error::other("there is no home folder"))?;
    Ok(folder.join("conversations.db"))
}

impl Database {
    pub(super) fn open() -> Result<Self, StoreError> {
        let path = path()?;
        stored::create_private_dir(path.parent().unwrap_or(&path))?;
        // SQLite gives its other files this one's permissions.
        let mut options = fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        _ = options.write(true).create_new(true).open(&path);

        let mut connection = Connection::open(&path)?;
        connection.busy_timeout(LOCK_PATIENCE)?;
        // Closing would otherwise write to a file that is damaged, or not ours to change.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let version = check_version(&connection)?;
        choose_journal(&connection, is_on_network(&path))?;
        if version < MIGRATIONS.len() {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // Another window may have been quicker.
            for migration in &MIGRATIONS[check_version(&transaction)?..] {
                transaction.execute_batch(migration)?;
            }
            transaction.pragma_update(None, "user_version", MIGRATIONS.len())?;
            transaction.commit()?;
        }
        connection.execute_batch("PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 0")?;
        Ok(Self { connection, identity: identity() })
    }

    /// Whether the file has been set aside or removed since.
    pub(super) fn was_replaced(&self) -> bool {
        identity() != self.identity
    }
}

type Identity = Option<u64>;

/// Opening the file to compare it would drop SQLite's locks on it.
#[cfg(unix)]
fn identity() -> Identity {
    path()
        .and_then(fs::metadata)
        .ok()
        .map(|metadata| std::os::unix::fs::MetadataExt::ino(&metadata))
}

/// An open database cannot be replaced here.
#[cfg(not(unix))]
fn identity() -> Identity {
    None
}

/// A write-ahead log needs memory that all its users share, which a network file system cannot give.
fn choose_journal(connection: &Connection, is_on_network: bool) -> rusqlite::Result<()> {
    let (journal, care) = if is_on_network { ("DELETE", "FULL") } else { ("WAL", "NORMAL") };
    connection.pragma_update(None, "synchronous", care)?;
    // SQLite does not wait for the lock that this needs.
    let switch = || connection.pragma_update(None, "journal_mode", journal);
    for _ in 0..200 {
        match switch() {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                std::thread::sleep(Duration::from_millis(10));
            }
            outcome => return outcome,
        }
    }
    switch()
}

/// Empties a long write-ahead log into the database. SQLite's own checkpoint would leave the log's
/// file at its full size until the next write.
pub(super) fn trim_log(connection: &Connection) -> rusqlite::Result<()> {
    let log = connection.path().and_then(|path| fs::metadata(format!("{path}-wal")).ok());
    if log.is_none_or(|log| log.len() <= MAX_LOG_BYTES) {
        return Ok(());
    }
    // Waiting for another window's read would hold up every write, so the next commit tries again.
    empty_log(connection, Duration::ZERO)
}

/// Gives up if another window still uses the log after `patience`.
pub(super) fn empty_log(connection: &Connection, patience: Duration) -> rusqlite::Result<()> {
    connection.busy_timeout(patience)?;
    let outcome = connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    connection.busy_timeout(LOCK_PATIENCE)?;
    outcome
}

#[cfg(target_os = "linux")]
fn is_on_network(path: &Path) -> bool {
    /// NFS, three generations of SMB, AFS twice, Ceph, Lustre, GPFS, and 9P, as WSL's drives are.
    const KINDS: [u32; 10] = [
        0x6969,
        0x517b,
        0xff53_4d42,
        0xfe53_4d42,
        0x5346_414f,
        0x6b41_4653,
        0x00c3_6400,
        0x0bd0_0bd0,
        0x4750_4653,
        0x0102_1997,
    ];
    rustix::fs::statfs(path).is_ok_and(|system| KINDS.contains(&(system.f_type as u32)))
}

#[cfg(target_os = "macos")]
fn is_on_network(path: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(path).is_ok_and(|system| system.f_flags & MNT_LOCAL == 0)
}

/// On Windows, the real path of a file on a share starts with the server's name.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn is_on_network(path: &Path) -> bool {
    fs::canonicalize(path).is_ok_and(|path| path.to_string_lossy().starts_with(r"\\?\UNC\"))
}

pub(super) fn check_version(connection: &Connection) -> Result<usize, StoreError> {
    let version = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version > MIGRATIONS.len() { Err(StoreError::Newer) } else { Ok(version) }
}

impl StoreError {
    /// If the file is damaged, moves it out of the way.
    pub(super) fn after_setting_aside(self) -> Self {
        let Self::Sqlite(error) = &self else { return self };
        if !matches!(
            error.sqlite_error_code(),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
        ) {
            return self;
        }
        let set_aside = |path: PathBuf| {
            let kept = path.with_extension(format!("damaged-{}", super::now()));
            fs::rename(&path, &kept)?;
            for suffix in ["-wal", "-shm"] {
                let [from, to] = [&path, &kept].map(|path| format!("{}{suffix}", path.display()));
                _ = fs::rename(from, to);
            }
            Ok(kept)
        };
        path().and_then(set_aside).map_or_else(Self::Io, Self::SetAside)
    }

    pub(crate) fn warning(&self) -> String {
        match self {
            Self::SetAside(_) | Self::Format(_) => format!("Note that {self}."),
            _ => format!("Conversations are not being saved, because {self}."),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_database_on_a_network_leaves_its_write_ahead_log_and_keeps_its_rows() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        for (rows, (is_remote, journal)) in
            (1..).zip([(false, "wal"), (true, "delete"), (false, "wal")])
        {
            let connection = Connection::open(&path).unwrap();
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
            choose_journal(&connection, is_remote).unwrap();
            connection
                .execute_batch("CREATE TABLE IF NOT EXISTS t (a); INSERT INTO t VALUES (1)")
                .unwrap();
            let query = "SELECT count(*), journal_mode FROM t, pragma_journal_mode";
            let found = connection.query_row(query, [], |row| Ok((row.get(0)?, row.get(1)?)));
            assert_eq!(found, Ok((rows, journal.to_owned())));
        }
    }

    #[test]
    fn a_long_log_is_emptied_once_no_other_window_reads_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        let log_bytes = || fs::metadata(folder.path().join("db-wal")).unwrap().len();
        let writer = Connection::open(&path).unwrap();
        choose_journal(&writer, false).unwrap();
        writer.execute_batch("CREATE TABLE t (a)").unwrap();
        trim_log(&writer).unwrap();
        assert!(log_bytes() > 0, "a short log is not worth a wait for the disk");

        let reader = Connection::open(&path).unwrap();
        reader.execute_batch("BEGIN; SELECT * FROM t").unwrap();
        writer.execute("INSERT INTO t VALUES (zeroblob(?))", [MAX_LOG_BYTES as i64]).unwrap();
        trim_log(&writer).unwrap();
        assert!(log_bytes() > MAX_LOG_BYTES);

        reader.execute_batch("COMMIT").unwrap();
        trim_log(&writer).unwrap();
        assert_eq!(log_bytes(), 0);
        let stored = reader.query_row("SELECT length(a) FROM t", [], |row| row.get(0));
        assert_eq!(stored, Ok(MAX_LOG_BYTES as i64));
        let patience = writer.pragma_query_value(None, "busy_timeout", |row| row.get(0));
        assert_eq!(patience, Ok(LOCK_PATIENCE.as_millis() as i64));
    }
}
