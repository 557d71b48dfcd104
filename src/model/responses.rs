//! The OpenAI Responses wire, used without any state on the server.

use std::{collections::HashSet, sync::Arc};

use serde_json::{Value, json};

use super::{
    draft::Draft,
    error::ModelError,
    json::{count, plain_id, portable_id, text},
    message::{Message, Part, Prompt, ToolCall, ToolSpec, Turn},
    price::Usage,
    reply::{Assembler, Decoder, Finish},
};
use crate::host::Block;

const FREE_FORM_CALL: &str = "custom_tool_call";
/// A ChatGPT plan takes tools only inside a namespace.
const NAMESPACE: &str = "pairls";

pub(super) fn translate(draft: &mut Draft, messages: &[Arc<Message>]) -> Vec<Value> {
    let (endpoint, is_on_plan) = (draft.endpoint, draft.endpoint.is_on_chatgpt_plan());
    // A call goes back in the form that it came in, and its result in the same.
    let own_turns = messages.iter().filter_map(|message| match &**message {
        Message::Assistant(turn) if turn.origin == endpoint.name => Some(turn),
        _ => None,
    });
    let free_calls =
        own_turns.flat_map(Turn::calls).filter(|call| call.opaque["type"] == FREE_FORM_CALL);
    let free_calls: HashSet<_> = free_calls.map(|call| &call.id).collect();
    let input = messages.iter().flat_map(|message| match &**message {
        Message::User(text) => vec![json!({ "role": "user", "content": [{ "type": "input_text", "text": text }] })],
        Message::Image(image) => vec![json!({ "role": "user", "content": [{ "type": "input_image", "image_url": image.url() }] })],
        Message::Assistant(turn) => turn_items(turn, turn.origin == endpoint.name),
        Message::Tool(result) => {
            let kind = if free_calls.contains(&result.call_id) { "custom_tool_call_output" } else { "function_call_output" };
            vec![json!({ "type": kind, "call_id": portable_id(&result.call_id), "output": result.text() })]
        }
    });
    let input = input.map(|mut item| {
        if is_on_plan && (item["type"] == "function_call" || item["type"] == FREE_FORM_CALL) {
            item["namespace"] = NAMESPACE.into();
        }
        item
    });
    input.collect()
}

pub(super) fn encode(draft: &mut Draft, prompt: &Prompt, input: Vec<Value>) {
    let (endpoint, is_on_plan) = (draft.endpoint, draft.endpoint.is_on_chatgpt_plan());
    let is_free_form = |tool: &ToolSpec| tool.is_free_form && endpoint.takes_free_form_tools();
    draft.body = json!({ "model": endpoint.name.name, "stream": true, "store": false, "instructions": prompt.system });
    if draft.may_send("prompt_cache_key") {
        draft.body["prompt_cache_key"] = plain_id(&prompt.system, 32).into();
    }
    if endpoint.may_reason() {
        draft.offer("include", [json!(["reasoning.encrypted_content"])]);
        draft.offer("reasoning.effort", endpoint.efforts().iter().map(|effort| effort.name()));
        draft.offer("reasoning.summary", ["auto"]);
    }
    // A plan refuses these. The run's budget is still kept, by counting the stream.
    if !is_on_plan {
        if let Some(cap) = draft.choose_cap(None) {
            // It takes no less.
            draft.body["max_output_tokens"] = cap.max(16).into();
        }
        draft.offer_sampling(["temperature", "top_p"]);
    }
    if !prompt.tools.is_empty() {
        let tools = prompt.tools.iter().map(|tool| {
            if is_free_form(tool) {
                return json!({ "type": "custom", "name": tool.name, "description": tool.description });
            }
            json!({ "type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false })
        });
        let tools: Value = tools.collect();
        draft.body["tools"] = match is_on_plan {
            true => {
                json!([{ "type": "namespace", "name": NAMESPACE, "description": "Tools for the user's project", "tools": tools }])
            }
            false => tools,
        };
    }
    draft.body["input"] = input.into();
}

/// A reasoning item must be followed by the item that it led to, and an item's id is refused
/// without the reasoning before it.
fn turn_items(turn: &Turn, is_own: bool) -> Vec<Value> {
    let mut items = Vec::new();
    let (mut reasoning, mut has_reasoned) = (Vec::new(), false);
    for part in &turn.parts {
        let (mut item, opaque) = match part {
            Part::Reasoning { opaque, .. } => {
                reasoning.extend(
                    (is_own && text(&opaque["encrypted_content"]).is_some())
                        .then(|| opaque.clone()),
                );
                continue;
            }
            Part::Text { text, opaque } => {
                let content = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
                (json!({ "type": "message", "role": "assistant", "content": content }), opaque)
            }
            Part::Call(call) if is_own && call.opaque["type"] == FREE_FORM_CALL => {
                let item = json!({ "type": FREE_FORM_CALL, "call_id": portable_id(&call.id), "name": call.name, "input": call.sound_arguments()["input"] });
                (item, &call.opaque)
            }
            Part::Call(call) => {
                let item = json!({ "type": "function_call", "call_id": portable_id(&call.id), "name": call.name, "arguments": call.sound_arguments().to_string() });
                (item, &call.opaque)
            }
        };
        has_reasoned |= !reasoning.is_empty();
        for (field, is_wanted) in [("id", has_reasoned), ("phase", is_own)] {
            if let Some(value) = text(&opaque[field]).filter(|_| is_wanted) {
                item[field] = value.into();
            }
        }
        items.extend(reasoning.drain(..).chain([item]));
    }
    items
}

pub(super) struct Events;

impl Decoder for Events {
    fn event(&mut self, event: &Value, reply: &mut Assembler) -> Result<(), ModelError> {
        let (delta, response) = (text(&event["delta"]).unwrap_or_default(), &event["response"]);
        if let Some(usage) = response.get("usage").filter(|usage| usage.is_object()) {
            let [cache_read, cache_write] = ["cached_tokens", "cache_write_tokens"]
                .map(|field| count(&usage["input_tokens_details"][field]));
            reply.usage = Some(Usage {
                input: count(&usage["input_tokens"]),
                cache_read,
                cache_write,
                output: count(&usage["output_tokens"]),
                cost: usage["cost"].as_f64(),
            });
        }
        match event["type"].as_str().unwrap_or_default() {
            "response.output_text.delta" => reply.delta(Block::Text, delta),
            "response.refusal.delta" => {
                reply.finish = Finish::Refused;
                reply.delta(Block::Text, delta);
            }
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                reply.delta(Block::Reasoning, delta)
            }
            // Each part of a summary is a block of its own.
            "response.reasoning_summary_part.added" => reply.close(),
            "response.function_call_arguments.delta" | "response.custom_tool_call_input.delta" => {
                reply.size += delta.len()
            }
            // Only this copy of an item is whole.
            "response.output_item.done" => item_done(&event["item"], reply),
            "response.completed" => reply.has_ended = true,
            "response.incomplete" => {
                reply.has_ended = true;
                reply.finish = if response["incomplete_details"]["reason"] == "content_filter" {
                    Finish::Refused
                } else {
                    Finish::Cut
                };
            }
            "response.failed" => return Err(ModelError::reported(response)),
            kind if kind == "error" || !event["error"].is_null() => {
                return Err(ModelError::reported(event));
            }
            _ => {}
        }
        Ok(())
    }
}

fn item_done(item: &Value, reply: &mut Assembler) {
    let kept = |fields: &[&str]| {
        fields
            .iter()
            .filter_map(|field| {
                Some((*field, item.get(field).filter(|value| !value.is_null())?.clone()))
            })
            .collect()
    };
    match item["type"].as_str().unwrap_or_default() {
        "reasoning" => {
            reply.seal(Block::Reasoning, kept(&["type", "id", "summary", "encrypted_content"]))
        }
        "message" => reply.seal(Block::Text, kept(&["id", "phase"])),
        kind @ ("function_call" | FREE_FORM_CALL) => {
            if item["status"] == "incomplete" {
                reply.finish = Finish::Cut;
            }
            let [id, name, arguments] = ["call_id", "name", "arguments"]
                .map(|field| text(&item[field]).unwrap_or_default().to_owned());
            let (arguments, opaque) = match kind {
                FREE_FORM_CALL => {
                    (json!({ "input": item["input"] }).to_string(), kept(&["id", "type"]))
                }
                _ => (arguments, kept(&["id"])),
            };
            reply.push(Part::Call(ToolCall { id, name, arguments, opaque }));
        }
        _ => {}
    }
}
