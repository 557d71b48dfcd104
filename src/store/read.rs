//! The queries, and deleting, whose outcome the user waits for.

use std::{collections::BTreeMap, time::Duration};

use rusqlite::{
    Connection, OptionalExtension, Params, Transaction, TransactionBehavior, types::ValueRef,
};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{Lease, Reopens, Store, StoreError, blobs, database::empty_log};
use crate::workspace::Part;

/// A line of the history.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Summary {
    pub(crate) conversation: String,
    pub(crate) title: String,
    pub(crate) updated_at: u64,
    /// The same, in local time.
    pub(crate) date: String,
    #[cfg_attr(test, ts(as = "crate::host::RunState"))]
    pub(crate) state: String,
    pub(crate) hunks: usize,
    /// Another window or terminal has it open.
    pub(crate) elsewhere: bool,
    #[serde(skip)]
    pub(crate) reopens: Reopens,
}

/// A whole conversation, as JSON texts.
pub(crate) struct Stored {
    pub(crate) state: String,
    pub(crate) messages: Vec<String>,
    pub(crate) entries: Vec<String>,
    pub(crate) parts: BTreeMap<String, Part>,
}

/// Rows, by their columns' names.
pub(crate) type Table = Vec<Map<String, Value>>;

const OF_CONVERSATION: &str = "run IN (SELECT id FROM runs WHERE conversation = ?1)";

impl Summary {
    pub(crate) fn line(&self) -> String {
        let Self { conversation, date, state, title, .. } = self;
        let hunks =
            if self.hunks > 0 { format!(" ({} pending)", self.hunks) } else { String::new() };
        format!(
            "{conversation}  {date}  {state:9}  {title}{hunks}{}",
            if self.elsewhere { " (open elsewhere)" } else { "" }
        )
    }
}

impl Store {
    /// The latest first.
    pub(crate) fn history(&self, workspaces: &[String]) -> Result<Vec<Summary>, StoreError> {
        self.read(|database| {
            let mut query = database.prepare(
                "SELECT id, title, updated, strftime('%Y-%m-%d %H:%M', updated / 1000, 'unixepoch', 'localtime'),
                 status, hunks, reopens FROM conversations
                 WHERE workspace IN (SELECT value FROM json_each(?)) ORDER BY updated DESC",
            )?;
            let rows = query.query_map([json!(workspaces).to_string()], |row| {
                let (conversation, title, updated_at, date, state, hunks, reopens) = row.try_into()?;
                let reopens = match reopens { 0_u8 => Reopens::No, 1 => Reopens::IfLatest, _ => Reopens::Yes };
                Ok(Summary { conversation, title, updated_at, date, state, hunks, reopens, elsewhere: false })
            })?;
            let mut history = rows.collect::<Result<Vec<_>, _>>()?;
            let taken = Lease::all_taken();
            for summary in &mut history {
                summary.elsewhere = taken.contains(&summary.conversation);
                if !summary.elsewhere && matches!(&*summary.state, "running" | "waiting") {
                    summary.state = "stopped".into();
                }
            }
            Ok(history)
        })
    }

    /// Every folder that has a conversation, the latest first.
    pub(crate) fn workspaces(&self) -> Result<Vec<String>, StoreError> {
        self.read(|database| {
            let query =
                "SELECT workspace FROM conversations GROUP BY workspace ORDER BY max(updated) DESC";
            Ok(database
                .prepare(query)?
                .query_map([], |row| row.get(0))?
                .collect::<Result<_, _>>()?)
        })
    }

    pub(crate) fn load(&self, id: &str) -> Result<Option<Stored>, StoreError> {
        self.read(|database| {
            let database = database.unchecked_transaction()?;
            let state =
                database.query_row("SELECT state FROM conversations WHERE id = ?", [id], |row| {
                    row.get(0)
                });
            let Some(state) = state.optional()? else { return Ok(None) };
            let bodies = |table: &str| {
                let sql =
                    format!("SELECT body FROM {table} WHERE conversation = ? ORDER BY position");
                database.prepare(&sql)?.query_map([id], |row| row.get(0))?.collect::<Result<_, _>>()
            };
            let mut parts = BTreeMap::new();
            for (name, json) in stored_parts(&database, id)? {
                let blobs = blobs::read(&database, id, &name)?;
                parts.insert(name, Part { json, blobs });
            }
            Ok(Some(Stored {
                state,
                messages: bodies("messages")?,
                entries: bodies("entries")?,
                parts,
            }))
        })
    }

    /// A conversation's runs, and their calls and rewards.
    pub(crate) fn calls(&self, id: &str) -> Result<Map<String, Value>, StoreError> {
        self.read(|database| {
            let runs = table(
                database,
                "SELECT * FROM runs WHERE conversation = ? ORDER BY started",
                [id],
            )?;
            let mut all = Map::from_iter([("runs".to_owned(), json!(runs))]);
            for name in ["model_calls", "tool_calls", "rewards"] {
                let sql = format!("SELECT * FROM {name} WHERE {OF_CONVERSATION} ORDER BY rowid");
                let mut rows = table(database, &sql, [id])?;
                for trace in rows.iter_mut().filter_map(|row| row.get_mut("trace")) {
                    *trace = serde_json::from_str(trace.as_str().unwrap_or("null"))?;
                }
                all.insert(name.into(), json!(rows));
            }
            Ok(all)
        })
    }

    /// By day, by model and by tool.
    pub(crate) fn stats(&self, days: u32) -> Result<[Table; 3], StoreError> {
        // A part of the cost would pass for the whole.
        const SUMS: &str = "count(*) AS calls, count(error) AS errors, sum(input_tokens) AS input,
            sum(cached_tokens) AS cached, sum(output_tokens) AS output,
            iif(sum(cost IS NULL AND (error IS NULL OR input_tokens > 0)), NULL, total(cost)) AS cost,
            cast(avg(latency_ms) AS INTEGER) AS mean_ms FROM model_calls";
        const TOOLS: &str = "tool, count(*) AS calls, count(error) AS errors,
            cast(avg(latency_ms) AS INTEGER) AS mean_ms FROM tool_calls";
        let since = super::now().saturating_sub(u64::from(days) * 86_400_000);
        self.read(|database| {
            let grouped = |columns: &str| {
                table(
                    database,
                    &format!("SELECT {columns} WHERE time >= ? GROUP BY 1 ORDER BY 1"),
                    [since],
                )
            };
            Ok([
                grouped(&format!("date(time / 1000, 'unixepoch', 'localtime') AS day, {SUMS}"))?,
                grouped(&format!("model, {SUMS}"))?,
                grouped(TOOLS)?,
            ])
        })
    }

    /// The values kept for all workspaces, and for this one.
    pub(crate) fn state(&self, workspace: &str) -> Result<Map<String, Value>, StoreError> {
        self.read(|database| {
            let mut query =
                database.prepare("SELECT key, value FROM state WHERE scope IN ('', ?)")?;
            let rows = query.query_map([workspace], |row| <(String, String)>::try_from(row))?;
            rows.map(|row| {
                let (key, value) = row?;
                Ok((key, serde_json::from_str(&value)?))
            })
            .collect()
        })
    }

    /// Says whether there was one. The lease is given up, so that it is not written again.
    pub(crate) fn delete(&self, lease: &Lease) -> Result<bool, StoreError> {
        lease.release();
        let id = [lease.conversation()];
        self.read(|database| {
            let transaction = Transaction::new_unchecked(database, TransactionBehavior::Immediate)?;
            for (name, _) in stored_parts(&transaction, id[0])? {
                blobs::write(&transaction, id[0], &name, &BTreeMap::new())?;
            }
            for name in ["model_calls", "tool_calls", "rewards"] {
                transaction.execute(&format!("DELETE FROM {name} WHERE {OF_CONVERSATION}"), id)?;
            }
            for name in ["messages", "entries", "parts", "runs"] {
                transaction.execute(&format!("DELETE FROM {name} WHERE conversation = ?"), id)?;
            }
            let count = transaction.execute("DELETE FROM conversations WHERE id = ?", id)?;
            transaction.commit()?;
            // The write-ahead log has the text too.
            _ = empty_log(database, Duration::from_millis(200));
            Ok(count > 0)
        })
    }
}

/// The name and the JSON of each.
fn stored_parts(
    database: &Connection,
    conversation: &str,
) -> rusqlite::Result<Vec<(String, String)>> {
    let mut query = database.prepare("SELECT name, body FROM parts WHERE conversation = ?")?;
    query.query_map([conversation], |row| row.try_into())?.collect()
}

fn table(database: &Connection, sql: &str, values: impl Params) -> rusqlite::Result<Table> {
    let mut query = database.prepare(sql)?;
    let names: Vec<String> = query.column_names().map(Into::into).collect();
    let cell = |value: ValueRef| match value {
        ValueRef::Integer(number) => json!(number),
        ValueRef::Real(number) => json!(number),
        ValueRef::Text(text) => json!(crate::text::decode(text).text),
        ValueRef::Null | ValueRef::Blob(_) => Value::Null,
    };
    let rows = query.query_map(values, |row| {
        names
            .iter()
            .enumerate()
            .map(|(index, name)| Ok((name.clone(), cell(row.get_ref(index)?))))
            .collect()
    })?;
    rows.collect()
}
