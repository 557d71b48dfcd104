//! The Anthropic Messages wire.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    draft::Draft,
    error::ModelError,
    json::{append, portable_id, text},
    message::{Message, Part, Prompt, ToolCall},
    price::Usage,
    reply::{Assembler, Decoder, Finish},
};
use crate::{host::Block, settings::Effort};

const CAP_OF_UNKNOWN_MODEL: u64 = 32_000;
const MIN_THINKING: u64 = 1_024;

pub(super) fn translate(draft: &mut Draft, history: &[Arc<Message>]) -> Vec<Value> {
    let endpoint = draft.endpoint;
    let mut messages = Vec::new();
    for message in history {
        let (role, blocks) = match &**message {
            Message::User(text) => ("user", vec![json!({ "type": "text", "text": text })]),
            Message::Image(image) => {
                let source =
                    json!({ "type": "base64", "media_type": image.media_type, "data": image.data });
                ("user", vec![json!({ "type": "image", "source": source })])
            }
            Message::Assistant(turn) => (
                "assistant",
                turn.parts
                    .iter()
                    .filter_map(|part| block(part, turn.origin == endpoint.name))
                    .collect(),
            ),
            Message::Tool(result) => {
                let id = portable_id(&result.call_id);
                (
                    "user",
                    vec![
                        json!({ "type": "tool_result", "tool_use_id": id, "content": result.content, "is_error": result.is_error }),
                    ],
                )
            }
        };
        append(&mut messages, role, "content", blocks);
    }
    messages
}

pub(super) fn encode(draft: &mut Draft, prompt: &Prompt, mut messages: Vec<Value>) {
    let endpoint = draft.endpoint;
    let mut system = json!({ "type": "text", "text": prompt.system });
    // One marker keeps the tools and the system prompt, one this request for the next, and one finds
    // the last request however many blocks have been added since.
    if draft.may_send("cache_control") {
        let users = messages.iter_mut().rev().filter(|message| message["role"] == "user").take(2);
        let last_blocks = users.filter_map(|message| message["content"].as_array_mut()?.last_mut());
        for block in last_blocks.chain([&mut system]) {
            block["cache_control"] = json!({ "type": "ephemeral" });
        }
    }

    let limit = endpoint.facts().max_output.unwrap_or(CAP_OF_UNKNOWN_MODEL);
    let usual = limit.min(endpoint.context_window() as u64 / 2);
    let cap = draft.choose_cap(Some(usual)).unwrap_or(usual);
    draft.body = json!({ "model": endpoint.name.name, "stream": true, "max_tokens": cap, "system": [system] });
    ask_for_thinking(draft, cap);
    draft.offer_sampling(["temperature", "top_p"]);
    if !prompt.tools.is_empty() {
        // Otherwise a long argument is held back until it is whole, which can take minutes.
        let is_eager = draft.may_send("eager_input_streaming");
        let tools = prompt.tools.iter().map(|tool| {
            let mut encoded = json!({ "name": tool.name, "description": tool.description, "input_schema": tool.parameters });
            if is_eager {
                encoded["eager_input_streaming"] = true.into();
            }
            encoded
        });
        draft.body["tools"] = tools.collect();
    }
    draft.body["messages"] = messages.into();
}

fn ask_for_thinking(draft: &mut Draft, cap: u64) {
    let endpoint = draft.endpoint;
    if !endpoint.may_reason() {
        return;
    }
    let takes_budget = ["claude-3", "-4-0", "-4-1", "-4-5", "-4-2025"]
        .iter()
        .any(|older| endpoint.name.name.contains(older));
    // Without `display`, the model reasons, and bills for it, but sends no text.
    let adaptive = json!({ "type": "adaptive", "display": "summarized" });
    let efforts = endpoint.efforts();
    let forms = efforts.iter().filter_map(|effort| match effort {
        Effort::Off => Some(json!({ "type": "disabled" })),
        _ if takes_budget => {
            let budget = effort.thinking_tokens().min(cap * 3 / 4);
            (budget >= MIN_THINKING).then(|| json!({ "type": "enabled", "budget_tokens": budget }))
        }
        _ => Some(adaptive.clone()),
    });
    let by_default = (efforts.is_empty() && !takes_budget).then(|| adaptive.clone());
    draft.offer("thinking", forms.chain(by_default));
    if draft.body["thinking"] == adaptive {
        draft.offer("output_config.effort", efforts.last().map(|effort| effort.name()));
    }
}

fn block(part: &Part, is_own: bool) -> Option<Value> {
    match part {
        Part::Text { text, .. } => {
            (!text.trim().is_empty()).then(|| json!({ "type": "text", "text": text }))
        }
        Part::Call(call) => Some(
            json!({ "type": "tool_use", "id": portable_id(&call.id), "name": call.name, "input": call.sound_arguments() }),
        ),
        Part::Reasoning { opaque, .. } if is_own && opaque["type"] == "redacted_thinking" => {
            Some(opaque.clone())
        }
        Part::Reasoning { text, opaque } => {
            let signature = opaque.get("signature").filter(|_| is_own)?;
            Some(json!({ "type": "thinking", "thinking": text, "signature": signature }))
        }
    }
}

#[derive(Default)]
pub(super) struct Events {
    call: Option<ToolCall>,
    signature: Option<String>,
    /// Fresh input, cache reads, cache writes and output.
    tokens: [u64; 4],
}

impl Decoder for Events {
    fn event(&mut self, event: &Value, reply: &mut Assembler) -> Result<(), ModelError> {
        let (block, delta) = (&event["content_block"], &event["delta"]);
        if let Some(usage) = [&event["message"]["usage"], &event["usage"]]
            .into_iter()
            .find(|usage| usage.is_object())
        {
            let fields = [
                "input_tokens",
                "cache_read_input_tokens",
                "cache_creation_input_tokens",
                "output_tokens",
            ];
            for (tokens, field) in self.tokens.iter_mut().zip(fields) {
                *tokens = usage[field].as_u64().unwrap_or(*tokens);
            }
            let [fresh, cache_read, cache_write, output] = self.tokens;
            reply.usage = Some(Usage {
                input: fresh.saturating_add(cache_read).saturating_add(cache_write),
                cache_read,
                cache_write,
                output,
                cost: None,
            });
        }
        match event["type"].as_str().unwrap_or_default() {
            "content_block_start" => {
                self.finish(reply);
                match block["type"].as_str().unwrap_or_default() {
                    "redacted_thinking" => {
                        reply.push(Part::Reasoning { text: String::new(), opaque: block.clone() })
                    }
                    "thinking" => {
                        self.signature = Some(text(&block["signature"]).unwrap_or_default().into())
                    }
                    "tool_use" => {
                        let [id, name] = ["id", "name"]
                            .map(|field| text(&block[field]).unwrap_or_default().into());
                        self.call = Some(ToolCall { id, name, ..ToolCall::default() });
                    }
                    _ => reply.delta(Block::Text, text(&block["text"]).unwrap_or_default()),
                }
            }
            "content_block_delta" => {
                reply.delta(Block::Reasoning, text(&delta["thinking"]).unwrap_or_default());
                reply.delta(Block::Text, text(&delta["text"]).unwrap_or_default());
                let growing = [
                    (self.signature.as_mut(), "signature"),
                    (self.call.as_mut().map(|call| &mut call.arguments), "partial_json"),
                ];
                for (so_far, more) in growing
                    .into_iter()
                    .filter_map(|(so_far, field)| so_far.zip(text(&delta[field])))
                {
                    reply.size += more.len();
                    so_far.push_str(more);
                }
            }
            "content_block_stop" => self.finish(reply),
            "message_delta" => match delta["stop_reason"].as_str().unwrap_or_default() {
                "" | "end_turn" | "stop_sequence" | "tool_use" => {}
                "max_tokens" | "model_context_window_exceeded" | "pause_turn" => {
                    reply.finish = Finish::Cut
                }
                "refusal" => {
                    reply.finish = Finish::Refused;
                    reply.delta(
                        Block::Text,
                        text(&delta["stop_details"]["explanation"]).unwrap_or_default(),
                    );
                }
                "schema_enforcement_failed" => {
                    return Err(ModelError::Broken(
                        "the reply did not fit the tools' schemas".into(),
                    ));
                }
                other => return Err(ModelError::Broken(format!("it ended with {other}"))),
            },
            "message_stop" => reply.has_ended = true,
            _ if !event["error"].is_null() => return Err(ModelError::reported(event)),
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, reply: &mut Assembler) {
        match (self.call.take(), self.signature.take()) {
            (Some(call), _) => reply.push(Part::Call(call)),
            (_, Some(signature)) => reply.seal(Block::Reasoning, json!({ "signature": signature })),
            (None, None) => {}
        }
    }
}
