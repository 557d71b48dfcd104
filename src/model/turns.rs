//! A history in the shape that chat templates take: the user and the model speak in turn.

use std::{borrow::Cow, sync::Arc};

use serde_json::{Value, json};

use super::{
    draft::Draft,
    message::{Image, Message, Part, Prompt, ToolResult, Turn},
    refused::Piece,
};

/// Stands between a tool's result and the user's words, for models that demand a reply there.
pub(super) const BRIDGE: &str = "OK.";

pub(super) enum Block<'a> {
    User { text: String, images: Vec<&'a Image> },
    Assistant(Cow<'a, Turn>),
    Result(&'a ToolResult),
}

pub(super) fn alternating<'a>(draft: &mut Draft, messages: &'a [Arc<Message>]) -> Vec<Block<'a>> {
    let name = draft.endpoint.name.clone();
    // Mistral, Devstral, Codestral and the rest bring this rule to any server in their template.
    let is_strict =
        draft.endpoint.dialect.is_strict_about_tools || name.name.to_lowercase().contains("stral");
    let mut blocks = Vec::new();
    for message in messages {
        let is_users = matches!(**message, Message::User(_) | Message::Image(_));
        if is_users && !matches!(blocks.last(), Some(Block::User { .. })) {
            if matches!(blocks.last(), Some(Block::Result(_)))
                && (is_strict || !draft.may_use(Piece::WordsAfterResult))
            {
                blocks.push(Block::Assistant(Cow::Owned(Turn::of_text(name.clone(), BRIDGE))));
            }
            blocks.push(Block::User { text: String::new(), images: Vec::new() });
        }
        match (&**message, blocks.last_mut()) {
            (Message::User(more), Some(Block::User { text, .. })) => {
                text.extend([if text.is_empty() { "" } else { "\n\n" }, more]);
            }
            (Message::Image(image), Some(Block::User { images, .. })) => images.push(image),
            (Message::Assistant(turn), _) if is_silent(turn) => {}
            // The earlier turn has no calls, or results would follow it.
            (Message::Assistant(turn), Some(Block::Assistant(earlier))) => {
                let text = Part::Text { text: earlier.text() + "\n\n", opaque: Value::Null };
                let parts = [text].into_iter().chain(turn.parts.clone()).collect();
                *earlier = Cow::Owned(Turn { origin: turn.origin.clone(), parts });
            }
            (Message::Assistant(turn), _) => blocks.push(Block::Assistant(Cow::Borrowed(turn))),
            (Message::Tool(result), _) => blocks.push(Block::Result(result)),
            (Message::User(_) | Message::Image(_), _) => {}
        }
    }
    blocks
}

fn is_silent(turn: &Turn) -> bool {
    turn.calls().next().is_none() && turn.text().trim().is_empty()
}

pub(super) fn function_tools(prompt: &Prompt) -> Value {
    let tools = prompt.tools.iter().map(|tool| {
        let function = json!({ "name": tool.name, "description": tool.description, "parameters": tool.parameters });
        json!({ "type": "function", "function": function })
    });
    tools.collect()
}
