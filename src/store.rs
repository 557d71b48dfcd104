//! The database that all of the user's windows and terminals share.
//!
//! Writes go to one thread, and only the news of a hunk or a decision waits for them. Whatever is
//! wrong with the database costs a warning, and never the run.

mod blobs;
mod database;
mod lease;
mod read;
mod write;

use std::{
    collections::HashSet,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
        mpsc,
    },
    time::{Duration, Instant, SystemTime, UNIX_EPOCH},
};

use rusqlite::TransactionBehavior;

use self::database::Database;
pub(crate) use self::{
    database::StoreError,
    lease::Lease,
    read::{Stored, Summary, Table},
    write::{PartUpdate, Reopens, Row, Update},
};

/// How long a read waits for this process's own writes.
const READ_PATIENCE: Duration = Duration::from_millis(250);
/// How long a hunk is held back until it is stored. Only a database in trouble takes that long.
const HUNK_PATIENCE: Duration = Duration::from_secs(2);
const EXIT_PATIENCE: Duration = Duration::from_secs(10);
/// After a write the thread rests for a multiple of its time, so that a busy run keeps the processor.
const REST_FACTOR: u32 = 8;
const MAX_REST: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub(crate) struct Store {
    /// The thread starts with the first write.
    jobs: Arc<OnceLock<mpsc::Sender<Job>>>,
    warn: Arc<dyn Fn(String) + Send + Sync>,
    tickets: Arc<Tickets>,
}

/// Stands for a save, and all those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(u64);

#[derive(Default)]
struct Tickets {
    issued: AtomicU64,
    /// The last one that is written, or that is no longer worth waiting for.
    served: AtomicU64,
}

/// A conversation, which is asked for its changes when the writer gets to it.
pub(crate) trait Source: Send + Sync {
    fn lease(&self) -> &Lease;

    /// With `whole`, also what it has handed over before.
    fn changes(&self, whole: bool) -> Update;
}

enum Job {
    Save(Arc<dyn Source>),
    Write(Row),
    Flush(mpsc::Sender<()>),
}

/// Milliseconds since 1970.
pub(crate) fn now() -> u64 {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    elapsed.as_millis().try_into().unwrap_or(u64::MAX)
}

/// Null if `value` has no JSON form, which no stored type lacks.
pub(crate) fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap_or_else(|_| "null".into())
}

impl Store {
    pub(crate) fn new(warn: impl Fn(String) + Send + Sync + 'static) -> Self {
        Self { jobs: Arc::default(), warn: Arc::new(warn), tickets: Arc::default() }
    }

    pub(crate) fn save(&self, source: Arc<dyn Source>) -> Ticket {
        self.send(Job::Save(source));
        Ticket(self.tickets.issued.fetch_add(1, Ordering::SeqCst) + 1)
    }

    pub(crate) fn is_served(&self, Ticket(number): Ticket) -> bool {
        self.tickets.served.load(Ordering::SeqCst) >= number
    }

    /// Waits until the save with this ticket would survive a `kill -9`.
    pub(crate) fn wait_for(&self, ticket: Ticket) {
        if !self.is_served(ticket) {
            let issued = self.tickets.issued.load(Ordering::SeqCst);
            self.flush(HUNK_PATIENCE);
            self.tickets.served.fetch_max(issued, Ordering::SeqCst);
        }
    }

    pub(crate) fn write(&self, row: Row) {
        self.send(Job::Write(row));
    }

    /// Waits for the writes so far.
    pub(crate) fn finish(&self) {
        self.flush(EXIT_PATIENCE);
    }

    /// Waits a moment for the writes so far.
    pub(crate) fn settle(&self) {
        self.flush(READ_PATIENCE);
    }

    fn flush(&self, patience: Duration) {
        let (done, wait) = mpsc::channel();
        if self.jobs.get().is_some_and(|jobs| jobs.send(Job::Flush(done)).is_ok()) {
            _ = wait.recv_timeout(patience);
        }
    }

    fn send(&self, job: Job) {
        let start = || {
            let (sender, jobs) = mpsc::channel();
            let mut writer =
                Writer { database: None, whole: HashSet::new(), warn: self.warn.clone() };
            std::thread::spawn(move || writer.serve(&jobs));
            sender
        };
        _ = self.jobs.get_or_init(start).send(job);
    }

    /// The default if there is no database yet.
    fn read<T: Default>(
        &self,
        query: impl FnOnce(&rusqlite::Connection) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.settle();
        if !database::path()?.exists() {
            return Ok(T::default());
        }
        Database::open()
            .and_then(|database| query(&database.connection))
            .map_err(StoreError::after_setting_aside)
    }
}

struct Writer {
    database: Option<Database>,
    /// The conversations that are in the database up to their last changes.
    whole: HashSet<String>,
    warn: Arc<dyn Fn(String) + Send + Sync>,
}

impl Writer {
    fn serve(&mut self, jobs: &mpsc::Receiver<Job>) {
        let mut rest_until = Instant::now();
        while let Ok(first) = jobs.recv() {
            let mut batch = vec![first];
            while !matches!(batch.last(), Some(Job::Flush(_)))
                && let Some(rest) = rest_until.checked_duration_since(Instant::now())
            {
                batch.extend(jobs.recv_timeout(rest));
            }
            batch.extend(jobs.try_iter());
            let started = Instant::now();
            // A damaged file makes room for a new one, which gets a second try.
            for _ in 0..2 {
                let Err(error) = self.commit(&batch) else { break };
                (self.database, self.whole) = Default::default();
                let error = error.after_setting_aside();
                (self.warn)(error.warning());
                if !matches!(error, StoreError::SetAside(_)) {
                    break;
                }
            }
            rest_until = Instant::now() + (started.elapsed() * REST_FACTOR).min(MAX_REST);
            for job in batch {
                if let Job::Flush(done) = job {
                    _ = done.send(());
                }
            }
        }
    }

    fn commit(&mut self, batch: &[Job]) -> Result<(), StoreError> {
        if batch.iter().all(|job| matches!(job, Job::Flush(_))) {
            return Ok(());
        }
        if self.database.take_if(|database| database.was_replaced()).is_some() {
            self.whole.clear();
        }
        let database = match &mut self.database {
            Some(database) => database,
            None => self.database.insert(Database::open()?),
        };
        let transaction =
            database.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        database::check_version(&transaction)?;
        let mut saved = HashSet::new();
        for job in batch {
            match job {
                // A window that has lost a conversation must not write over its new owner's.
                Job::Save(source)
                    if saved.insert((source.lease().conversation(), source.lease().path()))
                        && source.lease().is_held() =>
                {
                    let whole = self.whole.insert(source.lease().conversation().to_owned());
                    source.changes(whole).write(&transaction, source.lease().conversation())?;
                }
                Job::Write(row) => row.write(&transaction)?,
                Job::Save(_) | Job::Flush(_) => {}
            }
        }
        transaction.commit()?;
        // The batch is stored either way, and an error here would have it written twice.
        _ = database::trim_log(&database.connection);
        Ok(())
    }
}
