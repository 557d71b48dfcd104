//! What the user is told of a tool call.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub(crate) enum CallKind {
    Read,
    Search,
    Edit,
    Command,
    /// It changes the todos, which the user sees anyway.
    Plan,
    #[default]
    Other,
}

/// What one call did to one file of the view.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct FileChange {
    pub(crate) uri: String,
    /// The name to show.
    pub(crate) path: String,
    pub(crate) created: bool,
    /// The first that it changed, from 0.
    pub(crate) line: usize,
    pub(crate) added: usize,
    pub(crate) removed: usize,
    /// Unified hunks with no file header. A long one is cut.
    pub(crate) diff: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum CallEnd {
    #[default]
    Returned,
    /// Its command ran, and gave this code.
    Exited(i32),
    TimedOut,
    /// The run ended first.
    Cut,
}

/// All that a call's title is made from.
pub(crate) struct CallFacts<'a> {
    pub(crate) name: &'a str,
    pub(crate) arguments: &'a Value,
    /// `None` while it runs.
    pub(crate) result: Option<CallResult<'a>>,
}

pub(crate) struct CallResult<'a> {
    pub(crate) ok: bool,
    pub(crate) end: CallEnd,
    pub(crate) output: &'a str,
    pub(crate) changes: &'a [FileChange],
}

/// The front end's wording of a call. Titles are stored with the transcript.
pub(crate) type Titler = fn(&CallFacts) -> String;

impl CallKind {
    /// `name` is a tool's, or that of a step which pairls shows as a call.
    pub(crate) fn of(name: &str) -> Self {
        match name {
            "read_file" | "outline" | "read_notes" | "read_artifact" => Self::Read,
            "grep" | "find_files" | "lookup" | "diagnostics" => Self::Search,
            "edit_file" | "write_file" | "apply_patch" | "rename_symbol" | "delete_file"
            | "move_file" | "write_artifact" => Self::Edit,
            "bash_run" | "check" | "run" | "shell" | "install" => Self::Command,
            "write_todos" => Self::Plan,
            _ => Self::Other,
        }
    }
}
