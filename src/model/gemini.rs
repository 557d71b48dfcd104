//! The Gemini generateContent wire.

use std::{collections::HashMap, sync::Arc};

use serde_json::{Value, json};

use super::{
    draft::Draft,
    endpoint::Endpoint,
    error::ModelError,
    json::{append, count, items, text},
    message::{Message, Part, Prompt, ToolCall, Turn},
    price::Usage,
    refused::Piece,
    reply::{Assembler, Decoder, Finish},
    turns::BRIDGE,
};
use crate::{host::Block, settings::Effort};

/// What Gemini takes in place of the signature of a call that another model made.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub(super) fn path(endpoint: &Endpoint) -> String {
    format!(
        "v1beta/models/{}:streamGenerateContent",
        endpoint.name.name.trim_start_matches("models/")
    )
}

pub(super) fn translate(draft: &mut Draft, messages: &[Arc<Message>]) -> Vec<Value> {
    let endpoint = draft.endpoint;
    let mut contents: Vec<Value> = Vec::new();
    // A result names its call's function, and has an id only if Gemini gave the call one.
    let mut labels: HashMap<&str, Value> = HashMap::new();
    for message in messages {
        let (role, parts) = match &**message {
            Message::User(text) => ("user", vec![json!({ "text": text })]),
            Message::Image(image) => {
                let data = json!({ "mimeType": image.media_type, "data": image.data });
                ("user", vec![json!({ "inlineData": data })])
            }
            Message::Assistant(turn) => {
                let is_own = turn.origin == endpoint.name;
                labels.extend(turn.calls().map(|call| (call.id.as_str(), label(call, is_own))));
                ("model", turn_parts(turn, is_own))
            }
            Message::Tool(result) => {
                let mut response = labels.remove(result.call_id.as_str()).unwrap_or_default();
                response["response"] =
                    json!({ if result.is_error { "error" } else { "output" }: result.content });
                ("user", vec![json!({ "functionResponse": response })])
            }
        };
        let last_part = contents.last().and_then(|last| last["parts"].as_array()?.last());
        let follows_result = last_part.is_some_and(|part| part.get("functionResponse").is_some());
        // Gemini refuses anything else in the content that has function responses.
        if follows_result && matches!(**message, Message::User(_) | Message::Image(_)) {
            if !draft.may_use(Piece::WordsAfterResult) {
                contents.push(json!({ "role": "model", "parts": [{ "text": BRIDGE }] }));
            }
            contents.push(json!({ "role": role, "parts": [] }));
        }
        append(&mut contents, role, "parts", parts);
    }
    contents
}

pub(super) fn encode(draft: &mut Draft, prompt: &Prompt, contents: Vec<Value>) {
    let endpoint = draft.endpoint;
    draft.body = json!({ "systemInstruction": { "parts": [{ "text": prompt.system }] } });
    if endpoint.may_reason() {
        ask_for_thinking(draft);
    }
    if let Some(cap) = draft.choose_cap(None) {
        draft.body["generationConfig"]["maxOutputTokens"] = cap.into();
    }
    draft.offer_sampling(["generationConfig.temperature", "generationConfig.topP"]);
    if !prompt.tools.is_empty() {
        let tools = prompt.tools.iter().map(|tool| json!({ "name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters }));
        draft.body["tools"] = json!([{ "functionDeclarations": tools.collect::<Value>() }]);
    }
    draft.body["contents"] = contents.into();
}

fn ask_for_thinking(draft: &mut Draft) {
    let (efforts, config) = (draft.endpoint.efforts(), "generationConfig.thinkingConfig");
    let is_shown = efforts.first() != Some(&Effort::Off);
    draft.offer(&format!("{config}.includeThoughts"), is_shown.then_some(true));
    if draft.endpoint.name.name.contains("-2.") {
        let budgets = efforts.iter().map(|effort| effort.thinking_tokens());
        draft.offer(&format!("{config}.thinkingBudget"), budgets);
    } else {
        let levels = efforts.iter().map(|effort| match effort {
            Effort::Off => "MINIMAL".to_owned(),
            _ => effort.name().to_uppercase(),
        });
        draft.offer(&format!("{config}.thinkingLevel"), levels);
    }
}

fn label(call: &ToolCall, is_own: bool) -> Value {
    let id = text(&call.opaque["id"]).filter(|_| is_own).map(|id| ("id", id));
    id.into_iter().chain([("name", call.name.as_str())]).collect()
}

/// Each signature goes back on the part that it came with.
fn turn_parts(turn: &Turn, is_own: bool) -> Vec<Value> {
    let mut has_called = false;
    let parts = turn.parts.iter().filter_map(|part| {
        let (Part::Text { opaque, .. }
        | Part::Reasoning { opaque, .. }
        | Part::Call(ToolCall { opaque, .. })) = part;
        let mut signature = text(&opaque["thoughtSignature"]).filter(|_| is_own);
        let mut encoded = match part {
            Part::Reasoning { text, .. } => {
                signature.map(|_| json!({ "text": text, "thought": true }))?
            }
            Part::Text { text, .. } => {
                (signature.is_some() || !text.is_empty()).then(|| json!({ "text": text }))?
            }
            Part::Call(call) => {
                signature = signature
                    .or((!std::mem::replace(&mut has_called, true) && !is_own).then_some(UNSIGNED));
                let mut function = label(call, is_own);
                function["args"] = call.sound_arguments();
                json!({ "functionCall": function })
            }
        };
        if let Some(signature) = signature {
            encoded["thoughtSignature"] = signature.into();
        }
        Some(encoded)
    });
    parts.collect()
}

pub(super) struct Chunks;

impl Decoder for Chunks {
    fn event(&mut self, chunk: &Value, reply: &mut Assembler) -> Result<(), ModelError> {
        if let Some(usage) = chunk.get("usageMetadata").filter(|usage| usage.is_object()) {
            let output = count(&usage["candidatesTokenCount"])
                .saturating_add(count(&usage["thoughtsTokenCount"]));
            reply.usage = Some(Usage {
                input: count(&usage["promptTokenCount"]),
                cache_read: count(&usage["cachedContentTokenCount"]),
                output,
                ..Usage::default()
            });
        }
        if !chunk["error"].is_null() {
            return Err(ModelError::reported(chunk));
        }
        let candidate = &chunk["candidates"][0];
        for part in items(&candidate["content"]["parts"]) {
            let (signature, call) = (&part["thoughtSignature"], &part["functionCall"]);
            if let Some(name) = text(&call["name"]) {
                let arguments = call
                    .get("args")
                    .filter(|arguments| !arguments.is_null())
                    .map(Value::to_string)
                    .unwrap_or_default();
                let (id, opaque) = (
                    text(&call["id"]).unwrap_or_default().into(),
                    json!({ "id": call["id"], "thoughtSignature": signature }),
                );
                reply.size += arguments.len();
                reply.push(Part::Call(ToolCall { id, name: name.into(), arguments, opaque }));
                continue;
            }
            let block = if part["thought"] == true { Block::Reasoning } else { Block::Text };
            reply.delta(block, text(&part["text"]).unwrap_or_default());
            if text(signature).is_some() {
                reply.seal(block, json!({ "thoughtSignature": signature }));
            }
        }
        let is_blocked = text(&chunk["promptFeedback"]["blockReason"]).is_some();
        match text(&candidate["finishReason"]) {
            _ if is_blocked => reply.finish = Finish::Refused,
            None => return Ok(()),
            Some("STOP") => {}
            Some("MAX_TOKENS" | "CONTINUATION") => reply.finish = Finish::Cut,
            Some("SAFETY" | "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII") => {
                reply.finish = Finish::Refused
            }
            Some("MALFORMED_FUNCTION_CALL") => {
                let message = text(&candidate["finishMessage"]);
                return Err(ModelError::bad_call(message.unwrap_or("MALFORMED_FUNCTION_CALL")));
            }
            Some(other) => return Err(ModelError::Broken(format!("it ended with {other}"))),
        }
        reply.has_ended = true;
        Ok(())
    }
}
