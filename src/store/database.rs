//! Opening the database, and its migrations.

use std::{fs, io, path::PathBuf, time::Duration};

use rusqlite::{Connection, ErrorCode, TransactionBehavior, config::DbConfig};

use crate::settings::{self, stored};

/// The format's version is their number. A released one never changes.
const MIGRATIONS: [&str; 2] = [include_str!("migrations/1.sql"), include_str!("migrations/2.sql")];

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
        // Closing would otherwise write to a file that is damaged, or not ours to change.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        if check_version(&connection)? < MIGRATIONS.len() {
            use_wal(&connection)?;
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // Another window may have been quicker.
            for migration in &MIGRATIONS[check_version(&transaction)?..] {
                transaction.execute_batch(migration)?;
            }
            transaction.pragma_update(None, "user_version", MIGRATIONS.len())?;
            transaction.commit()?;
        }
        connection.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 0;
             PRAGMA wal_autocheckpoint = 256",
        )?;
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

/// SQLite does not wait for the lock that this needs.
fn use_wal(connection: &Connection) -> rusqlite::Result<()> {
    let switch = || connection.pragma_update(None, "journal_mode", "WAL");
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
