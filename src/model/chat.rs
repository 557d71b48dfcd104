//! The Chat Completions wire.

mod decode;

use std::{collections::HashSet, sync::Arc};

use serde_json::{Value, json};

pub(super) use self::decode::Chunks;
use super::{
    draft::Draft,
    endpoint::Endpoint,
    json::{plain_id, portable_id},
    message::{Message, Part, Prompt, ToolCall, Turn},
    turns::{self, Block},
    vendors::{EffortField, Replay},
};
use crate::settings::Effort;

/// Some providers count the cap against a limit by the minute, or against the balance.
const USUAL_CAP: u64 = 32_000;
const CAP_OF_UNKNOWN_MODEL: u64 = 16_384;

pub(super) fn encode(draft: &mut Draft, prompt: &Prompt, mut messages: Vec<Value>) {
    let endpoint @ Endpoint { dialect, name, .. } = draft.endpoint;
    messages.insert(0, json!({ "role": "system", "content": prompt.system }));
    // The router may choose Claude.
    let may_be_claude = name.name.contains("claude") || name.name == "openrouter/auto";
    if dialect.marks_claude_cache && may_be_claude && draft.may_send("cache_control") {
        for index in [0, messages.len() - 1] {
            let content = &mut messages[index]["content"];
            if content.is_string() {
                *content = json!([{ "type": "text", "text": content }]);
            }
            if let Some(last) = content.as_array_mut().and_then(|parts| parts.last_mut()) {
                last["cache_control"] = json!({ "type": "ephemeral" });
            }
        }
    }
    draft.body = json!({ "model": name.name, "stream": true });
    draft.offer("stream_options.include_usage", dialect.takes_stream_options.then_some(true));
    if dialect.takes_cache_key && draft.may_send("prompt_cache_key") {
        draft.body["prompt_cache_key"] = prompt.cache_key().into();
    }
    // With no cap, a local server lets the reply have the rest of the window.
    let limit = endpoint.facts().max_output.or(dialect.needs_cap.then_some(CAP_OF_UNKNOWN_MODEL));
    let usual = limit.map(|limit| limit.min(USUAL_CAP).min(endpoint.context_window() as u64 / 5));
    let cap = draft.choose_cap(usual);
    if let Some(cap) = cap.filter(|_| draft.may_send(dialect.cap_field)) {
        draft.body[dialect.cap_field] = cap.into();
    }
    ask_for_effort(draft);
    draft.offer_sampling(["temperature", "top_p"]);
    if !prompt.tools.is_empty() {
        draft.body["tools"] = turns::function_tools(prompt);
    }
    draft.body["messages"] = messages.into();
}

fn ask_for_effort(draft: &mut Draft) {
    let efforts = draft.endpoint.efforts();
    let is_on = efforts.first().map(|effort| *effort != Effort::Off);
    let levels = efforts.iter().map(|effort| effort.name());
    match draft.endpoint.dialect.effort {
        EffortField::ThinkingSwitch => {
            let switch = is_on.map(|is_on| if is_on { "enabled" } else { "disabled" });
            draft.offer("thinking.type", switch);
            // These vendors have no level between the two.
            let level = if efforts.contains(&Effort::Low) { "low" } else { "high" };
            let is_sent_off = draft.body["thinking"]["type"] == "disabled";
            draft.offer("reasoning_effort", (is_on.is_some() && !is_sent_off).then_some(level));
        }
        EffortField::EnableThinking => draft.offer("enable_thinking", is_on),
        _ if !draft.endpoint.may_reason() => {}
        EffortField::ReasoningEffort => draft.offer("reasoning_effort", levels),
        EffortField::ReasoningObject => draft.offer("reasoning.effort", levels),
    }
}

pub(super) fn translate(draft: &mut Draft, messages: &[Arc<Message>]) -> Vec<Value> {
    let endpoint = draft.endpoint;
    let own_calls: HashSet<_> = (messages.iter())
        .filter_map(|message| match &**message {
            Message::Assistant(turn) if turn.origin == endpoint.name => Some(turn),
            _ => None,
        })
        .flat_map(|turn| turn.calls().map(|call| call.id.as_str()))
        .collect();
    let call_id = |id: &str| {
        let is_nine_characters =
            id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        match endpoint.dialect.is_strict_about_tools {
            true if is_nine_characters => id.to_owned(),
            true => plain_id(id, 9),
            // Kimi stops making calls when it does not see its own form of id.
            false if own_calls.contains(id) => id.to_owned(),
            false => portable_id(id),
        }
    };
    let encoded = turns::alternating(draft, messages).into_iter().map(|block| match block {
        Block::User { text, images } if images.is_empty() => json!({ "role": "user", "content": text }),
        Block::User { text, images } => {
            let text = (!text.is_empty()).then(|| json!({ "type": "text", "text": text }));
            let images = images.iter().map(|image| json!({ "type": "image_url", "image_url": { "url": image.url() } }));
            json!({ "role": "user", "content": text.into_iter().chain(images).collect::<Value>() })
        }
        Block::Assistant(turn) => encode_turn(endpoint, &turn, &call_id),
        Block::Result(result) => json!({ "role": "tool", "tool_call_id": call_id(&result.call_id), "content": result.text() }),
    });
    encoded.collect()
}

fn encode_turn(endpoint: &Endpoint, turn: &Turn, call_id: &dyn Fn(&str) -> String) -> Value {
    let is_own = turn.origin == endpoint.name;
    let mut message = json!({ "role": "assistant", "content": turn.text() });
    let calls: Vec<_> =
        turn.calls().map(|call| encode_call(call, call_id(&call.id), is_own)).collect();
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

fn encode_call(call: &ToolCall, id: String, is_own: bool) -> Value {
    let function = json!({ "name": call.name, "arguments": call.sound_arguments().to_string() });
    let mut encoded = json!({ "id": id, "type": "function", "function": function });
    if is_own && !call.opaque.is_null() {
        encoded["extra_content"] = call.opaque.clone();
    }
    encoded
}
