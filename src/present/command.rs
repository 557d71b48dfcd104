//! The commands and their arguments, as the protocol names them.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{
    engine::{CommandError, RunArguments},
    host::Todo,
    settings::ModelName,
};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) enum Command {
    #[serde(rename = "pairls.run")]
    Run(RunArguments),
    #[serde(rename = "pairls.steer")]
    Steer {
        text: Option<String>,
        #[serde(default)]
        images: Vec<String>,
        conversation: Option<String>,
    },
    #[serde(rename = "pairls.cancel")]
    Cancel { conversation: Option<String> },
    #[serde(rename = "pairls.answer")]
    Answer {
        choice: String,
        text: Option<String>,
        question: Option<String>,
        conversation: Option<String>,
    },
    #[serde(rename = "pairls.status")]
    Status { conversation: Option<String> },
    #[serde(rename = "pairls.transcript")]
    Transcript { conversation: Option<String> },
    #[serde(rename = "pairls.preview")]
    Preview { uri: String, conversation: Option<String> },
    #[serde(rename = "pairls.review")]
    Review { conversation: Option<String> },
    #[serde(rename = "pairls.accept")]
    Accept {
        hunks: Option<Vec<String>>,
        conflicts: Option<HashMap<String, String>>,
        conversation: Option<String>,
    },
    #[serde(rename = "pairls.reject")]
    Reject { hunks: Option<Vec<String>>, reason: Option<String>, conversation: Option<String> },
    #[serde(rename = "pairls.redo")]
    Redo { hunks: Option<Vec<String>>, conversation: Option<String> },
    #[serde(rename = "pairls.check")]
    Check {
        #[serde(default)]
        accepted: bool,
        conversation: Option<String>,
    },
    #[serde(rename = "pairls.compact")]
    Compact { conversation: Option<String> },
    #[serde(rename = "pairls.install")]
    Install { conversation: Option<String> },
    #[serde(rename = "pairls.undo")]
    Undo {
        #[serde(default)]
        force: bool,
        conversation: Option<String>,
    },
    #[serde(rename = "pairls.todos")]
    Todos { todos: Option<Vec<Todo>>, conversation: Option<String> },
    #[serde(rename = "pairls.rewind")]
    Rewind { number: Option<usize>, conversation: Option<String> },
    #[serde(rename = "pairls.continue")]
    Continue { model: Option<ModelName>, conversation: Option<String> },
    #[serde(rename = "pairls.attempt")]
    Attempt {
        number: usize,
        #[serde(default)]
        swap: bool,
        conversation: Option<String>,
    },
    #[serde(rename = "pairls.dismiss")]
    Dismiss { findings: Option<Vec<String>>, conversation: Option<String> },
    #[serde(rename = "pairls.bring")]
    Bring { conversation: Option<String> },
    #[serde(rename = "pairls.history")]
    History {},
    #[serde(rename = "pairls.resume", rename_all = "camelCase")]
    Resume {
        conversation: String,
        #[serde(default)]
        take_over: bool,
    },
    #[serde(rename = "pairls.export")]
    Export {
        #[serde(default)]
        format: ExportFormat,
        conversation: Option<String>,
    },
    #[serde(rename = "pairls.delete")]
    Delete { conversation: String },
    #[serde(rename = "pairls.complete")]
    Complete {
        text: String,
        #[serde(default)]
        builtin: bool,
    },
    #[serde(rename = "pairls.image")]
    Image { id: String, conversation: Option<String> },
    #[serde(rename = "pairls.model")]
    Model {},
    #[serde(rename = "pairls.playbook")]
    Playbook {},
    #[serde(rename = "pairls.startJob")]
    StartJob {
        command: String,
        #[serde(default)]
        network: bool,
        conversation: Option<String>,
    },
    #[serde(rename = "pairls.stopJob")]
    StopJob { id: usize, conversation: Option<String> },
    #[serde(rename = "pairls.grantJob")]
    GrantJob { id: usize, conversation: Option<String> },
    #[serde(rename = "pairls.openJob")]
    OpenJob { id: usize, conversation: Option<String> },
    #[serde(rename = "pairls.jobLog")]
    JobLog { id: usize, conversation: Option<String> },
}

#[derive(Clone, Copy, Debug, Default, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ExportFormat {
    #[default]
    Markdown,
    Json,
}

impl Command {
    pub(crate) const NAMES: [&str; 34] = [
        "pairls.run",
        "pairls.steer",
        "pairls.cancel",
        "pairls.answer",
        "pairls.status",
        "pairls.transcript",
        "pairls.preview",
        "pairls.review",
        "pairls.accept",
        "pairls.reject",
        "pairls.redo",
        "pairls.undo",
        "pairls.check",
        "pairls.install",
        "pairls.compact",
        "pairls.todos",
        "pairls.rewind",
        "pairls.continue",
        "pairls.attempt",
        "pairls.dismiss",
        "pairls.bring",
        "pairls.history",
        "pairls.resume",
        "pairls.export",
        "pairls.delete",
        "pairls.complete",
        "pairls.image",
        "pairls.model",
        "pairls.playbook",
        "pairls.startJob",
        "pairls.stopJob",
        "pairls.grantJob",
        "pairls.openJob",
        "pairls.jobLog",
    ];

    /// Whether it may take long, and changes nothing that a later command depends on.
    pub(crate) fn may_be_answered_later(&self) -> bool {
        matches!(
            self,
            Self::History {} | Self::Export { .. } | Self::Complete { .. } | Self::Model {}
        )
    }

    pub(crate) fn parse(name: &str, arguments: Vec<Value>) -> Result<Self, CommandError> {
        let invalid = |problem: &str| CommandError::invalid(format!("{name}: {problem}"));
        if !Self::NAMES.contains(&name) {
            return Err(invalid(&format!(
                "no such command; the commands are {}",
                Self::NAMES.join(", ")
            )));
        }
        let mut arguments = arguments.into_iter();
        let mut fields = match (arguments.next().unwrap_or_default(), arguments.next()) {
            (Value::Object(fields), None) => fields,
            (Value::Null, None) => Map::new(),
            // Lua's empty table.
            (Value::Array(items), None) if items.is_empty() => Map::new(),
            (text @ Value::String(_), None) if let Some(field) = bare_field(name) => {
                Map::from_iter([(field.into(), text)])
            }
            _ => return Err(invalid("the argument must be one object")),
        };
        fields.retain(|key, value| !(value.is_null() || (key == "options" && *value == json!([]))));
        serde_path_to_error::deserialize(json!({ name: fields })).map_err(|error| {
            match error.path().to_string().strip_prefix(&format!("{name}.")) {
                Some(field) => invalid(&format!("`{field}`: {}", error.inner())),
                None => invalid(&error.inner().to_string()),
            }
        })
    }
}

/// What a bare string stands for.
fn bare_field(command: &str) -> Option<&'static str> {
    match command {
        "pairls.run" => Some("prompt"),
        "pairls.steer" | "pairls.complete" => Some("text"),
        "pairls.answer" => Some("choice"),
        "pairls.startJob" => Some("command"),
        "pairls.resume" | "pairls.delete" => Some("conversation"),
        _ => None,
    }
}
