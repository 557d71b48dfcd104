//! The one message type, which each wire translates.

use std::sync::Arc;

use serde_json::Value;

use crate::settings::ModelName;

#[derive(Clone, Debug, Default)]
pub(crate) struct Prompt {
    pub(crate) system: String,
    pub(crate) messages: Vec<Arc<Message>>,
    pub(crate) tools: Vec<ToolSpec>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Message {
    User(String),
    Assistant(Turn),
    /// Follows the turn with its call, before any other kind of message.
    Tool(ToolResult),
}

/// A reply as the ordered parts that it came in.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Turn {
    /// Opaque data goes back unchanged to this model, and to no other.
    pub(crate) origin: ModelName,
    pub(crate) parts: Vec<Part>,
}

/// `opaque` is what only the part's own wire understands: a signature, encrypted reasoning, an
/// item id. Any kind of part can carry it, and its text may be empty.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Part {
    Reasoning { text: String, opaque: Value },
    Text { text: String, opaque: Value },
    Call(ToolCall),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ToolCall {
    pub(crate) id: String,
    pub(crate) name: String,
    /// As the model wrote them, which may not be JSON.
    pub(crate) arguments: String,
    pub(crate) opaque: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ToolResult {
    pub(crate) call_id: String,
    pub(crate) content: String,
    pub(crate) is_error: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct ToolSpec {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) parameters: Value,
}

impl Turn {
    pub(crate) fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            Part::Text { text, .. } => Some(text.as_str()),
            Part::Reasoning { .. } | Part::Call(_) => None,
        });
        texts.collect()
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts.iter().filter_map(|part| match part {
            Part::Call(call) => Some(call),
            Part::Reasoning { .. } | Part::Text { .. } => None,
        })
    }
}

impl ToolResult {
    /// For the wires that have no mark for an error.
    pub(super) fn text(&self) -> String {
        format!("{}{}", if self.is_error { "Error: " } else { "" }, self.content)
    }
}

impl ToolCall {
    /// Providers parse the history's arguments, and refuse a request in which they are broken.
    pub(super) fn sound_arguments(&self) -> Value {
        self.parsed_arguments()
            .ok()
            .filter(Value::is_object)
            .unwrap_or_else(|| serde_json::json!({}))
    }

    pub(crate) fn parsed_arguments(&self) -> Result<Value, serde_json::Error> {
        serde_json::from_str(if self.arguments.trim().is_empty() { "{}" } else { &self.arguments })
    }
}
