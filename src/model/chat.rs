//! The Chat Completions wire.

mod decode;
mod think;

use serde_json::{Value, json};

pub(super) use self::decode::Chunks;
use super::{
    message::{Message, Part, Prompt, ToolCall, Turn},
    provider::Endpoint,
    vendors::{EffortField, Replay},
    wire::{plain_id, portable_id},
};
use crate::settings::Effort;

pub(super) fn encode(endpoint: &Endpoint, prompt: &Prompt, max_output: Option<u64>) -> Value {
    let mut messages = vec![json!({ "role": "system", "content": prompt.system })];
    for message in &prompt.messages {
        let follows_tool = messages.last().is_some_and(|last| last["role"] == "tool");
        if endpoint.dialect.is_strict_about_tools
            && follows_tool
            && matches!(**message, Message::User(_) | Message::Image(_))
        {
            messages.push(json!({ "role": "assistant", "content": "OK." }));
        }
        messages.push(match &**message {
            Message::User(text) => json!({ "role": "user", "content": text }),
            Message::Image(image) => json!({ "role": "user", "content": [{ "type": "image_url", "image_url": { "url": image.url() } }] }),
            Message::Assistant(turn) => encode_turn(endpoint, turn),
            Message::Tool(result) => json!({ "role": "tool", "tool_call_id": call_id(endpoint, &result.call_id), "content": result.text() }),
        });
    }
    if endpoint.dialect.marks_claude_cache && endpoint.name.name.contains("claude") {
        for index in [0, messages.len() - 1] {
            let content = &mut messages[index]["content"];
            if content.is_string() {
                *content = json!([{ "type": "text", "text": content }]);
            }
            content[0]["cache_control"] = json!({ "type": "ephemeral" });
        }
    }
    let mut body = json!({ "model": endpoint.name.name, "stream": true });
    if endpoint.dialect.takes_stream_options {
        body["stream_options"] = json!({ "include_usage": true });
    }
    if let Some(max_output) = max_output {
        body[endpoint.dialect.cap_field] = max_output.into();
    }
    if let Some(effort) = endpoint.effort {
        let is_on = effort != Effort::Off;
        match endpoint.dialect.effort {
            EffortField::ReasoningEffort => body["reasoning_effort"] = effort.name().into(),
            EffortField::ReasoningObject => body["reasoning"] = json!({ "effort": effort.name() }),
            EffortField::ThinkingSwitch => {
                body["thinking"] = json!({ "type": if is_on { "enabled" } else { "disabled" } })
            }
            EffortField::EnableThinking => body["enable_thinking"] = is_on.into(),
            EffortField::Unsupported => {}
        }
    }
    if !prompt.tools.is_empty() {
        let tools = prompt.tools.iter().map(|tool| {
            let function = json!({ "name": tool.name, "description": tool.description, "parameters": tool.parameters });
            json!({ "type": "function", "function": function })
        });
        body["tools"] = tools.collect();
    }
    body["messages"] = messages.into();
    body
}

fn encode_turn(endpoint: &Endpoint, turn: &Turn) -> Value {
    let is_own = turn.origin == endpoint.name;
    let mut message = json!({ "role": "assistant", "content": turn.text() });
    let calls: Vec<_> = turn.calls().map(|call| encode_call(endpoint, call, is_own)).collect();
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    if endpoint.dialect.reasoning == Replay::Always {
        message["reasoning_content"] = "".into();
    }
    let mut reasoning = String::new();
    for part in turn.parts.iter().filter(|_| is_own && endpoint.dialect.reasoning != Replay::Never)
    {
        let Part::Reasoning { text, opaque } = part else { continue };
        reasoning.push_str(text);
        if let Some(details) = opaque.get("details") {
            message["reasoning_details"] = details.clone();
        } else if let Some(field) = opaque["field"].as_str() {
            message[field] = reasoning.as_str().into();
        }
    }
    message
}

fn call_id(endpoint: &Endpoint, id: &str) -> String {
    if endpoint.dialect.is_strict_about_tools { plain_id(id, 9) } else { portable_id(id) }
}

fn encode_call(endpoint: &Endpoint, call: &ToolCall, is_own: bool) -> Value {
    let function = json!({ "name": call.name, "arguments": call.sound_arguments().to_string() });
    let mut encoded =
        json!({ "id": call_id(endpoint, &call.id), "type": "function", "function": function });
    if is_own && !call.opaque.is_null() {
        encoded["extra_content"] = call.opaque.clone();
    }
    encoded
}
