//! The one message type, which each wire translates.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::plain_id;
use crate::host::{Picture, fresh_id};
use crate::settings::ModelName;

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Prompt {
    pub(crate) system: String,
    pub(crate) messages: Vec<Arc<Message>>,
    pub(crate) tools: Vec<ToolSpec>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Message {
    User(String),
    /// From the user, or from a file that the model has read.
    Image(Image),
    Assistant(Turn),
    /// Follows the turn with its call, before any other kind of message.
    Tool(ToolResult),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Image {
    pub(super) media_type: String,
    /// In base64.
    pub(super) data: String,
}

/// A reply as the ordered parts that it came in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Turn {
    /// Opaque data goes back unchanged to this model, and to no other.
    pub(crate) origin: ModelName,
    pub(crate) parts: Vec<Part>,
}

/// `opaque` is what only the part's own wire understands: a signature, encrypted reasoning, an
/// item id. Any kind of part can carry it, and its text may be empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Part {
    Reasoning { text: String, opaque: Value },
    Text { text: String, opaque: Value },
    Call(ToolCall),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ToolCall {
    pub(crate) id: String,
    pub(crate) name: String,
    /// As the model wrote them, which may not be JSON.
    pub(crate) arguments: String,
    pub(crate) opaque: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ToolResult {
    pub(crate) call_id: String,
    pub(crate) content: String,
    pub(crate) is_error: bool,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ToolSpec {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) parameters: Value,
    /// Its one argument is the text `input`, which some models write best with no JSON around it.
    #[serde(skip)]
    pub(crate) is_free_form: bool,
    /// The MCP server that offers it.
    #[serde(skip)]
    pub(crate) server: Option<String>,
}

impl Prompt {
    /// Roughly how many bytes of text it weighs.
    pub(crate) fn size(&self) -> usize {
        self.prefix_size() + self.messages.iter().map(|message| message.size()).sum::<usize>()
    }

    /// That of the system prompt and the tools.
    pub(crate) fn prefix_size(&self) -> usize {
        self.system.len() + self.tools.iter().map(ToolSpec::size).sum::<usize>()
    }

    /// The same for every request of a conversation, until that is compacted.
    pub(super) fn cache_key(&self) -> String {
        let first = self.messages.iter().find_map(|message| match &**message {
            Message::User(text) => Some(text.as_str()),
            _ => None,
        });
        plain_id(&format!("{}{}", self.system, first.unwrap_or_default()), 32)
    }
}

impl ToolSpec {
    /// Roughly how many bytes of text it weighs.
    pub(crate) fn size(&self) -> usize {
        self.description.len() + self.parameters.to_string().len()
    }
}

impl Image {
    /// The smallest of the providers' limits.
    const MAX_BYTES: usize = 5 << 20;

    /// Gives the reason if it is none, worded to follow its name.
    pub(crate) fn new(bytes: &[u8]) -> Result<Self, &'static str> {
        if bytes.len() > Self::MAX_BYTES {
            return Err("is larger than the limit of 5 MiB");
        }
        let kind = Self::kind(bytes).ok_or("is not a PNG, JPEG, GIF or WebP image")?;
        Ok(Self { media_type: format!("image/{kind}"), data: BASE64_STANDARD.encode(bytes) })
    }

    pub(crate) fn is_one(bytes: &[u8]) -> bool {
        Self::kind(bytes).is_some()
    }

    fn kind(bytes: &[u8]) -> Option<&'static str> {
        Some(match bytes {
            [0x89, b'P', b'N', b'G', ..] => "png",
            [0xff, 0xd8, 0xff, ..] => "jpeg",
            [b'G', b'I', b'F', b'8', ..] => "gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "webp",
            _ => return None,
        })
    }

    /// As the transcript keeps it.
    pub(crate) fn picture(&self) -> Picture {
        let bytes = self.data.trim_end_matches('=').len() * 3 / 4;
        let (id, url) = (fresh_id("i"), Some(self.url().into()));
        Picture { id, media_type: self.media_type.clone(), bytes, url }
    }

    pub(super) fn url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.data)
    }
}

impl Message {
    /// Roughly how many bytes of text it weighs.
    pub(crate) fn size(&self) -> usize {
        const FRAME: usize = 40;
        const IMAGE: usize = 3_000;
        let part = |part: &Part| match part {
            Part::Text { text, .. } | Part::Reasoning { text, .. } => text.len(),
            Part::Call(call) => call.name.len() + call.arguments.len() + FRAME,
        };
        FRAME
            + match self {
                Self::User(text) | Self::Tool(ToolResult { content: text, .. }) => text.len(),
                Self::Image(_) => IMAGE,
                Self::Assistant(turn) => turn.parts.iter().map(part).sum(),
            }
    }
}

impl Turn {
    pub(crate) fn of_text(origin: ModelName, text: &str) -> Self {
        Self { origin, parts: vec![Part::Text { text: text.to_owned(), opaque: Value::Null }] }
    }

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
