//! The events of a run.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Question;
use crate::text::position::Range;

/// Where a run reports its events.
pub(crate) type Events = Arc<dyn Fn(Event) + Send + Sync>;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "kebab-case")]
pub(crate) enum Event {
    RunStart {
        mode: String,
        prompt: String,
    },
    RunEnd {
        state: RunState,
        reason: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        failure: Option<Failure>,
    },
    Steer {
        text: String,
    },
    Question {
        question: Option<Question>,
    },
    Check {
        check: Option<Check>,
    },
    /// The call is made again after the delay, perhaps to the fallback model.
    #[serde(rename_all = "camelCase")]
    Retry {
        model: String,
        delay_ms: u64,
        reason: String,
    },
    Iteration {
        number: u32,
        model: String,
    },
    ReasoningStart {
        id: String,
    },
    ReasoningDelta {
        id: String,
        content: String,
    },
    ReasoningComplete {
        id: String,
    },
    TextStart {
        id: String,
    },
    TextDelta {
        id: String,
        content: String,
    },
    TextComplete {
        id: String,
    },
    ToolStart {
        id: String,
        name: String,
        title: String,
        arguments: serde_json::Value,
    },
    ToolOutput {
        id: String,
        output: String,
    },
    ToolEnd {
        id: String,
        name: String,
        ok: bool,
    },
    Todos {
        todos: Vec<Todo>,
    },
    Proposal {
        hunks: Vec<HunkInfo>,
    },
    Usage {
        usage: UsageInfo,
    },
}

/// The two kinds of streamed text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Block {
    Reasoning,
    Text,
}

/// The result of the project's check, for the text as it is now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Check {
    pub(crate) command: String,
    pub(crate) state: CheckState,
    pub(crate) label: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub(crate) enum CheckState {
    Running,
    Passed,
    Failed,
    Unchecked,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub(crate) enum RunState {
    /// There has been no run yet.
    #[default]
    Idle,
    Running,
    Waiting,
    Done,
    Stopped,
    Cancelled,
    Failed,
}

/// The failures that a front end can help with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Failure {
    Settings,
    NoModel,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Todo {
    pub(crate) content: String,
    pub(crate) status: TodoStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub(crate) enum TodoStatus {
    Pending,
    InProgress,
    Completed,
    Failed,
    Cancelled,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct UsageInfo {
    pub(crate) input_tokens: u64,
    /// The part of the input that was read from a cache.
    pub(crate) cached_tokens: u64,
    pub(crate) output_tokens: u64,
    /// In US dollars, if every price is known.
    pub(crate) cost: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct HunkInfo {
    pub(crate) id: String,
    pub(crate) kind: HunkKind,
    pub(crate) uri: String,
    /// The name to show.
    pub(crate) path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub(crate) new_uri: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub(crate) new_path: Option<String>,
    pub(crate) added: usize,
    pub(crate) removed: usize,
    pub(crate) range: Range,
    pub(crate) old_text: String,
    pub(crate) new_text: String,
    pub(crate) conflict: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub(crate) enum HunkKind {
    Edit,
    Create,
    Delete,
    Rename,
}

impl Block {
    pub(crate) fn start(self, id: String) -> Event {
        match self {
            Self::Reasoning => Event::ReasoningStart { id },
            Self::Text => Event::TextStart { id },
        }
    }

    pub(crate) fn delta(self, id: String, content: String) -> Event {
        match self {
            Self::Reasoning => Event::ReasoningDelta { id, content },
            Self::Text => Event::TextDelta { id, content },
        }
    }

    pub(crate) fn complete(self, id: String) -> Event {
        match self {
            Self::Reasoning => Event::ReasoningComplete { id },
            Self::Text => Event::TextComplete { id },
        }
    }
}

impl Todo {
    pub(crate) fn is_open(&self) -> bool {
        matches!(self.status, TodoStatus::Pending | TodoStatus::InProgress)
    }
}

impl Event {
    /// Its title is the call in a few words, such as `read_file src/main.rs`.
    pub(crate) fn tool_start(id: String, name: String, arguments: serde_json::Value) -> Self {
        let subject =
            ["file_path", "command", "pattern"].iter().find_map(|key| arguments[key].as_str());
        let words: Vec<_> = [&name, subject.unwrap_or_default()]
            .into_iter()
            .flat_map(str::split_whitespace)
            .collect();
        Self::ToolStart {
            id,
            title: crate::text::ellipsize(&words.join(" "), 100),
            name,
            arguments,
        }
    }
}
