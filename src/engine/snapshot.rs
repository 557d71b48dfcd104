//! What `pairls.status` returns: all that a panel needs to redraw.

use std::fmt::Write;

use serde::Serialize;
use serde_json::Value;

use crate::{
    host::{Check, Event, HunkInfo, Question, RunState, Todo, TodoStatus, UsageInfo},
    text::{ellipsize, fence},
};

#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Snapshot {
    pub(crate) conversation: Option<String>,
    pub(crate) run: Option<String>,
    /// The run's last event that this reflects.
    pub(crate) seq: u64,
    pub(crate) state: RunState,
    pub(crate) reason: Option<String>,
    pub(crate) mode: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) text: String,
    pub(crate) started_at: Option<u64>,
    pub(crate) ended_at: Option<u64>,
    pub(crate) todos: Vec<Todo>,
    pub(crate) usage: UsageInfo,
    pub(crate) question: Option<Question>,
    pub(crate) check: Option<Check>,
    pub(crate) hunks: Vec<HunkInfo>,
    pub(crate) transcript: Vec<Entry>,
    pub(crate) modes: Vec<ModeInfo>,
    pub(crate) models: Vec<String>,
    /// Those in this window that have pending hunks or a run going.
    pub(crate) conversations: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "lowercase")]
pub(crate) enum Entry {
    User {
        text: String,
    },
    Reasoning {
        id: String,
        text: String,
    },
    Text {
        id: String,
        text: String,
    },
    Tool {
        id: String,
        name: String,
        title: String,
        arguments: Value,
        output: String,
        ok: Option<bool>,
    },
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct ModeInfo {
    pub(super) name: String,
    pub(super) description: String,
}

impl Snapshot {
    pub(super) fn take_in(&mut self, event: &Event, time: u64) {
        match event.clone() {
            Event::RunStart { mode, prompt } => {
                (self.state, self.reason, self.mode) = (RunState::Running, None, Some(mode));
                (self.started_at, self.ended_at) = (Some(time), None);
                (self.text, self.usage) = Default::default();
                self.transcript.push(Entry::User { text: prompt });
            }
            Event::RunEnd { state, reason, .. } => {
                (self.state, self.reason, self.ended_at) = (state, reason, Some(time))
            }
            Event::Steer { text } => self.transcript.push(Entry::User { text }),
            Event::Iteration { model, .. } | Event::Retry { model, .. } => self.model = Some(model),
            Event::ReasoningStart { id } => {
                self.transcript.push(Entry::Reasoning { id, text: String::new() })
            }
            Event::TextStart { id } => {
                self.text.clear();
                self.transcript.push(Entry::Text { id, text: String::new() });
            }
            Event::TextDelta { id, content } => {
                self.text.push_str(&content);
                self.extend(&id, &content);
            }
            Event::ReasoningDelta { id, content } | Event::ToolOutput { id, output: content } => {
                self.extend(&id, &content)
            }
            Event::ReasoningComplete { .. } | Event::TextComplete { .. } => {}
            Event::ToolStart { id, name, title, arguments } => {
                self.transcript.push(Entry::Tool {
                    id,
                    name,
                    title,
                    arguments,
                    output: String::new(),
                    ok: None,
                });
            }
            Event::ToolEnd { id, ok: outcome, .. } => {
                if let Some(Entry::Tool { ok, .. }) = self.entry(&id) {
                    *ok = Some(outcome);
                }
            }
            Event::Question { question } => {
                self.state = if question.is_some() { RunState::Waiting } else { RunState::Running };
                self.question = question;
            }
            Event::Todos { todos } => self.todos = todos,
            Event::Proposal { hunks } => self.hunks = hunks,
            Event::Check { check } => self.check = check,
            Event::Usage { usage } => self.usage = usage,
        }
    }

    fn extend(&mut self, id: &str, more: &str) {
        if let Some(
            Entry::Reasoning { text, .. }
            | Entry::Text { text, .. }
            | Entry::Tool { output: text, .. },
        ) = self.entry(id)
        {
            text.push_str(more);
        }
    }

    fn entry(&mut self, wanted: &str) -> Option<&mut Entry> {
        self.transcript.iter_mut().rev().find(|entry| match entry {
            Entry::Reasoning { id, .. } | Entry::Text { id, .. } | Entry::Tool { id, .. } => {
                id == wanted
            }
            Entry::User { .. } => false,
        })
    }

    /// The conversation as a Markdown page, for editors with no panel.
    pub(super) fn page(&self) -> String {
        let state = serde_json::json!(self.state);
        let mut page = format!("# pairls: {}\n\n", state.as_str().unwrap_or_default());
        let question = self.question.as_ref().map(Question::text);
        for line in
            [self.reason.as_ref(), question.as_ref(), self.check.as_ref().map(|check| &check.label)]
                .into_iter()
                .flatten()
        {
            _ = writeln!(page, "{line}\n");
        }
        for Todo { content, status } in &self.todos {
            let (mark, remark) = match status {
                TodoStatus::Pending => (' ', ""),
                TodoStatus::InProgress => (' ', " (in progress)"),
                TodoStatus::Completed => ('x', ""),
                TodoStatus::Failed => (' ', " (failed)"),
                TodoStatus::Cancelled => (' ', " (cancelled)"),
            };
            _ = writeln!(page, "- [{mark}] {content}{remark}");
        }
        for entry in &self.transcript {
            _ = match entry {
                Entry::User { text } => writeln!(page, "\n## You\n\n{}\n\n## pairls", text.trim()),
                Entry::Reasoning { .. } => Ok(()),
                Entry::Text { text, .. } => writeln!(page, "\n{}", text.trim()),
                Entry::Tool { title, output, ok: Some(false), .. } => {
                    writeln!(
                        page,
                        "\n- {title} (failed)\n\n{}",
                        fence::wrap(&ellipsize(output, 2_000), "text")
                    )
                }
                Entry::Tool { title, .. } => writeln!(page, "\n- {title}"),
            };
        }
        page
    }
}

#[cfg(test)]
mod tests {
    use ts_rs::{Config, TS};

    use super::*;
    use crate::{
        engine::Envelope,
        host::{CheckState, Choice, Failure, HunkKind, QuestionKind},
        text::position::{Position, Range},
    };

    #[test]
    fn the_vs_code_clients_types_are_current() {
        let config = Config::new().with_large_int("number");
        macro_rules! declarations {
            ($($name:ty),*) => { [$(format!("export {}\n", <$name>::decl(&config))),*].join("\n") };
        }
        let types = declarations!(
            Snapshot,
            Entry,
            ModeInfo,
            Envelope,
            Event,
            RunState,
            Failure,
            Todo,
            TodoStatus,
            UsageInfo,
            HunkInfo,
            HunkKind,
            Question,
            QuestionKind,
            Choice,
            Check,
            CheckState,
            Range,
            Position,
            Value
        );
        let expected = format!(
            "// Generated from the Rust types: UPDATE_TYPES=1 cargo test types_are_current\n\n{types}"
        );
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/editors/vscode/src/protocol.ts");
        if std::env::var_os("UPDATE_TYPES").is_some() {
            std::fs::write(path, &expected).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == expected,
            "its first line says how to update {path}"
        );
    }
}
