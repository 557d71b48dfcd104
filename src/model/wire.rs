//! What the four wires share: sending a request, and feeding its events to a decoder.

use std::ops::ControlFlow;

use reqwest::RequestBuilder;
use serde_json::Value;

use super::{
    MAX_REPLY_BYTES, anthropic, chat, error::ModelError, gemini, http, message::Prompt,
    meter::Flight, provider::Endpoint, reply::Assembler, responses,
};
use crate::{settings::Wire, text::ellipsize};

/// Reads one wire's events. Any field may be absent or null, and unknown ones are passed over.
pub(super) trait Decoder: Send {
    fn event(&mut self, event: &Value, reply: &mut Assembler) -> Result<(), ModelError>;

    /// Adds what could not be known to be whole before the end.
    fn finish(&mut self, _: &mut Assembler) {}
}

pub(super) async fn stream(
    endpoint: &Endpoint,
    prompt: &Prompt,
    max_output: Option<u64>,
    reply: &mut Assembler,
    flight: &mut Flight<'_>,
) -> Result<(), ModelError> {
    let max_output = max_output.into_iter().chain(endpoint.max_output).min();
    let (path, body, mut decoder): (String, Value, Box<dyn Decoder>) = match endpoint.wire {
        Wire::Chat => (
            "chat/completions".into(),
            chat::encode(endpoint, prompt, max_output),
            Box::<chat::Chunks>::default(),
        ),
        Wire::Responses => (
            "responses".into(),
            responses::encode(endpoint, prompt, max_output),
            Box::new(responses::Events),
        ),
        Wire::Anthropic => (
            "v1/messages".into(),
            anthropic::encode(endpoint, prompt, max_output),
            Box::<anthropic::Events>::default(),
        ),
        Wire::Gemini => (
            gemini::path(endpoint),
            gemini::encode(endpoint, prompt, max_output),
            Box::new(gemini::Chunks),
        ),
    };
    let mut url = http::join(&endpoint.base_url, &path);
    if endpoint.wire == Wire::Gemini {
        url.query_pairs_mut().append_pair("alt", "sse");
    }
    let request = authorize(endpoint, http::client(&url)?.post(url.clone()).json(&body));
    let body = http::send(request, &url, endpoint.idle_timeout).await?;

    let mut handle = |data: &str| {
        if data.trim() == "[DONE]" {
            reply.has_ended |= endpoint.wire == Wire::Chat;
            return Ok(ControlFlow::Break(()));
        } else if !data.trim().is_empty() {
            let event = serde_json::from_str(data).map_err(|_| {
                ModelError::Malformed(format!("this is not JSON: {}", ellipsize(data, 200)))
            })?;
            decoder.event(&event, reply)?;
            if !reply.has_ended {
                flight.streamed(reply.size)?;
            }
        }
        match reply.size {
            // On the other wires, usage can follow the end.
            ..=MAX_REPLY_BYTES
                if reply.has_ended
                    && matches!(endpoint.wire, Wire::Anthropic | Wire::Responses) =>
            {
                Ok(ControlFlow::Break(()))
            }
            ..=MAX_REPLY_BYTES => Ok(ControlFlow::Continue(())),
            _ => Err(ModelError::TooLarge),
        }
    };
    let streamed = if body.is("text/html") {
        Err(ModelError::Malformed("it is a web page; check `base_url`".into()))
    } else if body.is("application/json") {
        // The server ignored `stream`, or put an error in a 200.
        body.text().await.and_then(|text| handle(&text).map(drop))
    } else {
        body.events(handle).await
    };
    decoder.finish(reply);
    streamed?;
    if reply.has_ended {
        Ok(())
    } else {
        Err(ModelError::Broken("the stream ended before the reply did".into()))
    }
}

pub(super) fn authorize(endpoint: &Endpoint, request: RequestBuilder) -> RequestBuilder {
    let (request, header) = match endpoint.wire {
        Wire::Chat | Wire::Responses => (request, None),
        Wire::Anthropic => (request.header("anthropic-version", "2023-06-01"), Some("x-api-key")),
        Wire::Gemini => (request, Some("x-goog-api-key")),
    };
    match (&endpoint.key, endpoint.dialect.key_header.or(header)) {
        (Some(key), Some(header)) => request.header(header, key.expose()),
        (Some(key), None) => request.bearer_auth(key.expose()),
        (None, _) => request,
    }
}

/// A string that is not empty.
pub(super) fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

pub(super) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub(super) fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// Adds blocks to the last message if it has this role, since these wires want roles to alternate.
pub(super) fn append(messages: &mut Vec<Value>, role: &str, field: &str, blocks: Vec<Value>) {
    match messages
        .last_mut()
        .filter(|last| last["role"] == role)
        .and_then(|last| last[field].as_array_mut())
    {
        Some(last) => last.extend(blocks),
        None if blocks.is_empty() => {}
        None => messages.push(serde_json::json!({ "role": role, field: blocks })),
    }
}

/// A call's id in letters and digits alone, at the length that a vendor demands. It is the same
/// each time, so that the prompt stays cacheable.
pub(super) fn plain_id(id: &str, length: usize) -> String {
    crate::settings::stored::sha256(id.as_bytes())[..length].to_owned()
}

/// `id`, unless it is another vendor's that this one would refuse.
pub(super) fn portable_id(id: &str) -> String {
    let is_portable = id.len() <= 40
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-');
    if is_portable { id.to_owned() } else { plain_id(id, 24) }
}
