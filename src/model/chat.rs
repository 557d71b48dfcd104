//! The Chat Completions wire.

mod decode;
mod think;

use serde_json::{Value, json};

use self::decode::Decoder;
use super::{
    error::ModelError,
    http,
    message::{Message, Part, Prompt, ToolCall, Turn},
    provider::{Endpoint, Replay},
    reply::Assembler,
};

pub(super) async fn stream(
    endpoint: &Endpoint,
    prompt: &Prompt,
    max_output: Option<u64>,
    assembler: &mut Assembler,
) -> Result<(), ModelError> {
    let url = http::join(&endpoint.base_url, "chat/completions");
    let request = http::client(&url)?.post(url.clone()).json(&encode(endpoint, prompt, max_output));
    let body = http::send(endpoint.authorize(request), &url, endpoint.idle_timeout).await?;
    let mut decoder = Decoder::new(assembler);
    if body.is("text/html") {
        return Err(ModelError::Broken("it is a web page; check `base_url`".into()));
    } else if body.is("application/json") {
        // The server ignored `stream`, or put an error in a 200.
        _ = decoder.event(&body.text().await?)?;
    } else {
        body.events(|data| decoder.event(data)).await?;
    }
    decoder.finish()
}

fn encode(endpoint: &Endpoint, prompt: &Prompt, max_output: Option<u64>) -> Value {
    let system = json!({ "role": "system", "content": prompt.system });
    let messages = prompt.messages.iter().map(|message| match &**message {
        Message::User(text) => json!({ "role": "user", "content": text }),
        Message::Assistant(turn) => encode_turn(endpoint, turn),
        Message::Tool(result) => {
            let prefix = if result.is_error { "Error: " } else { "" };
            json!({ "role": "tool", "tool_call_id": result.call_id, "content": format!("{prefix}{}", result.content) })
        }
    });
    let mut body = json!({ "model": endpoint.name.name, "stream": true });
    if endpoint.dialect.takes_stream_options {
        body["stream_options"] = json!({ "include_usage": true });
    }
    if let Some(max_output) = max_output {
        body[endpoint.dialect.cap_field] = max_output.into();
    }
    if !prompt.tools.is_empty() {
        let tools = prompt.tools.iter().map(|tool| {
            let function = json!({ "name": tool.name, "description": tool.description, "parameters": tool.parameters });
            json!({ "type": "function", "function": function })
        });
        body["tools"] = tools.collect();
    }
    body["messages"] = std::iter::once(system).chain(messages).collect();
    body
}

fn encode_turn(endpoint: &Endpoint, turn: &Turn) -> Value {
    let is_own = turn.origin == endpoint.name;
    let mut message = json!({ "role": "assistant", "content": turn.text() });
    let calls: Vec<_> = turn.calls().map(|call| encode_call(call, is_own)).collect();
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

fn encode_call(call: &ToolCall, is_own: bool) -> Value {
    // Servers parse the history's arguments, and refuse a request in which they are broken.
    let is_sound = !call.arguments.trim().is_empty()
        && call.parsed_arguments().is_ok_and(|value| value.is_object());
    let function =
        json!({ "name": call.name, "arguments": if is_sound { &call.arguments } else { "{}" } });
    let mut encoded = json!({ "id": call.id, "type": "function", "function": function });
    if is_own && !call.opaque.is_null() {
        encoded["extra_content"] = call.opaque.clone();
    }
    encoded
}
