//! What is written to the database.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use rusqlite::{Transaction, params};

use super::{StoreError, blobs, now};
use crate::{host::Attempt, model::Message, workspace::Blob};

/// A conversation's changes. Bodies are JSON.
pub(crate) struct Update {
    pub(crate) workspace: String,
    pub(crate) title: String,
    pub(crate) updated: u64,
    pub(crate) status: &'static str,
    pub(crate) hunks: usize,
    pub(crate) reopens: Reopens,
    pub(crate) state: String,
    /// These replace all from this position on.
    pub(crate) messages: (usize, Vec<Arc<Message>>),
    pub(crate) entries: Vec<(usize, String)>,
    pub(crate) entry_count: usize,
    /// `None` removes one.
    pub(crate) parts: Vec<(String, Option<PartUpdate>)>,
}

pub(crate) struct PartUpdate {
    pub(crate) json: String,
    /// `None` for a blob that is as it was last handed over.
    pub(crate) blobs: BTreeMap<String, Option<Blob>>,
}

/// Whether the next window on the workspace opens a conversation unasked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reopens {
    No,
    /// Its window did not close it, or it has a decision to undo, or a hidden hunk.
    IfLatest,
    /// It has changes that are not on the disk.
    Yes,
}

pub(crate) enum Row {
    RunStart {
        run: String,
        conversation: String,
        mode: String,
        time: u64,
    },
    RunEnd {
        run: String,
        status: &'static str,
        reason: Option<String>,
    },
    ModelCall {
        run: String,
        model: String,
        /// Input, the cached part of it, and output.
        tokens: [u64; 3],
        cost: Option<f64>,
        latency: Duration,
        error: Option<String>,
        trace: Option<String>,
    },
    ToolCall {
        run: String,
        tool: String,
        latency: Duration,
        error: Option<String>,
    },
    Reward {
        run: String,
        attempt: Attempt,
    },
    State {
        scope: String,
        key: String,
        value: String,
    },
}

impl Update {
    pub(super) fn write(self, database: &Transaction, id: &str) -> Result<(), StoreError> {
        let run = |sql: &str, values: &[&dyn rusqlite::ToSql]| {
            database.prepare_cached(sql)?.execute(values)
        };
        let Self { workspace, title, updated, status, hunks, reopens, state, .. } = self;
        run(
            "REPLACE INTO conversations VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            params![id, workspace, title, updated, status, hunks, reopens as u8, state],
        )?;
        let (first, messages) = self.messages;
        run("DELETE FROM messages WHERE conversation = ? AND position >= ?", params![id, first])?;
        for (position, message) in (first..).zip(messages) {
            run(
                "INSERT INTO messages VALUES (?, ?, ?)",
                params![id, position, serde_json::to_string(&message)?],
            )?;
        }
        run(
            "DELETE FROM entries WHERE conversation = ? AND position >= ?",
            params![id, self.entry_count],
        )?;
        for (position, body) in self.entries {
            run("REPLACE INTO entries VALUES (?, ?, ?)", params![id, position, body])?;
        }
        for (name, part) in self.parts {
            let none = BTreeMap::new();
            blobs::write(database, id, &name, part.as_ref().map_or(&none, |part| &part.blobs))?;
            match part {
                Some(part) => {
                    run("REPLACE INTO parts VALUES (?, ?, ?)", params![id, name, part.json])?
                }
                None => {
                    run("DELETE FROM parts WHERE conversation = ? AND name = ?", params![id, name])?
                }
            };
        }
        Ok(())
    }
}

impl Row {
    pub(super) fn write(&self, database: &Transaction) -> rusqlite::Result<()> {
        let write = |sql: &str, values: &[&dyn rusqlite::ToSql]| {
            database.prepare_cached(sql)?.execute(values).map(drop)
        };
        // A provider can report any number, and the sums must not overflow.
        let capped = |number: u64| number.min(u32::MAX.into());
        let ms = |latency: &Duration| capped(latency.as_millis() as u64);
        match self {
            Self::RunStart { run, conversation, mode, time } => write(
                "REPLACE INTO runs (id, conversation, mode, started) VALUES (?, ?, ?, ?)",
                params![run, conversation, mode, time],
            ),
            Self::RunEnd { run, status, reason } => write(
                "UPDATE runs SET ended = ?, status = ?, reason = ? WHERE id = ?",
                params![now(), status, reason, run],
            ),
            Self::ModelCall { run, model, tokens, cost, latency, error, trace } => {
                let [input, cached, output] = tokens.map(capped);
                write(
                    "INSERT INTO model_calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    params![
                        run,
                        now(),
                        model,
                        input,
                        cached,
                        output,
                        cost,
                        ms(latency),
                        error,
                        trace
                    ],
                )
            }
            Self::ToolCall { run, tool, latency, error } => write(
                "INSERT INTO tool_calls VALUES (?, ?, ?, ?, ?)",
                params![run, now(), tool, ms(latency), error],
            ),
            Self::Reward { run, attempt } => write(
                "INSERT INTO rewards VALUES (?, ?, ?, ?)",
                params![run, attempt.number, attempt.reward, attempt.advantage],
            ),
            Self::State { scope, key, value } => {
                write("REPLACE INTO state VALUES (?, ?, ?)", params![scope, key, value])
            }
        }
    }
}
