//! Reading Chat Completions chunks. Any field may be absent or null, and vendors disagree on how
//! the fragments of a tool call are labelled.

use std::ops::ControlFlow;

use serde_json::{Value, json};

use super::think::ThinkTags;
use crate::{
    host::{Block, UsageInfo},
    model::{
        MAX_REPLY_BYTES,
        error::{ModelError, message_in},
        message::{Part, ToolCall},
        reply::{Assembler, Finish},
    },
    text::ellipsize,
};

pub(super) struct Decoder<'a> {
    assembler: &'a mut Assembler,
    think: ThinkTags,
    calls: Vec<(Option<u64>, ToolCall)>,
    reasoning_field: Option<&'static str>,
    /// OpenRouter's signed form of the reasoning, kept only to send back.
    details: Vec<Value>,
    ended: bool,
    size: usize,
}

impl<'a> Decoder<'a> {
    pub(super) fn new(assembler: &'a mut Assembler) -> Self {
        let (think, calls, details) = Default::default();
        Self { assembler, think, calls, reasoning_field: None, details, ended: false, size: 0 }
    }

    pub(super) fn event(&mut self, data: &str) -> Result<ControlFlow<()>, ModelError> {
        match data.trim() {
            "" => return Ok(ControlFlow::Continue(())),
            "[DONE]" => {
                self.ended = true;
                return Ok(ControlFlow::Break(()));
            }
            _ => {}
        }
        let chunk: Value = serde_json::from_str(data).map_err(|_| {
            ModelError::Broken(format!("this is not JSON: {}", ellipsize(data, 200)))
        })?;
        if let Some(usage) =
            [&chunk["usage"], &chunk["x_groq"]["usage"]].into_iter().find(|usage| usage.is_object())
        {
            self.assembler.usage = Some(read_usage(usage));
        }
        if !chunk["error"].is_null() {
            return Err(ModelError::Reported(message_in(data)));
        }
        let choice = &chunk["choices"][0];
        self.delta(choice.get("delta").unwrap_or(&choice["message"]));
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.ended = true;
            match reason {
                "length" | "model_length" | "model_context_window_exceeded" => {
                    self.assembler.finish = Finish::Cut
                }
                "content_filter" => self.assembler.finish = Finish::Refused,
                "error" => return Err(ModelError::Reported("the reply ended in an error".into())),
                _ => {}
            }
        }
        if self.size > MAX_REPLY_BYTES {
            return Err(ModelError::TooLarge);
        }
        Ok(ControlFlow::Continue(()))
    }

    fn delta(&mut self, delta: &Value) {
        // Gateways send the same reasoning in both fields.
        let reasoning = ["reasoning_content", "reasoning"]
            .into_iter()
            .find_map(|field| Some((field, text(&delta[field])?)));
        if let Some((field, reasoning)) = reasoning {
            self.reasoning_field = Some(field);
            self.stream(Block::Reasoning, reasoning);
        }
        items(&delta["reasoning_details"]).for_each(|detail| self.detail(detail));
        if let Some(content) = text(&delta["content"]) {
            self.size += content.len();
            self.think.feed(content, |block, content| self.assembler.delta(block, content));
        }
        for item in items(&delta["content"]) {
            for thought in items(&item["thinking"]).filter_map(|thought| text(&thought["text"])) {
                self.stream(Block::Reasoning, thought);
            }
            self.stream(Block::Text, text(&item["text"]).unwrap_or_default());
        }
        if let Some(refusal) = text(&delta["refusal"]) {
            self.assembler.finish = Finish::Refused;
            self.stream(Block::Text, refusal);
        }
        items(&delta["tool_calls"]).for_each(|fragment| self.call(fragment));
    }

    fn stream(&mut self, block: Block, content: &str) {
        self.size += content.len();
        self.assembler.delta(block, content);
    }

    fn detail(&mut self, detail: &Value) {
        self.size += detail.to_string().len();
        let continues = |last: &&mut Value| {
            last["type"] == detail["type"]
                && last["index"] == detail["index"]
                && detail["type"] != "reasoning.encrypted"
        };
        let Some(Value::Object(last)) = self.details.last_mut().filter(continues) else {
            return self.details.push(detail.clone());
        };
        for (key, value) in detail.as_object().into_iter().flatten() {
            match (last.get_mut(key), text(value)) {
                (Some(Value::String(so_far)), Some(more)) if key == "text" || key == "summary" => {
                    so_far.push_str(more)
                }
                (_, Some(_)) => _ = last.insert(key.clone(), value.clone()),
                (_, None) => {}
            }
        }
    }

    fn call(&mut self, fragment: &Value) {
        let (index, id) = (fragment["index"].as_u64(), text(&fragment["id"]));
        // A new id starts a new call even under an old index, and no label continues the last.
        let existing = self.calls.iter().rposition(|(own_index, call)| {
            (index.is_none() || index == *own_index)
                && id.is_none_or(|id| call.id.is_empty() || id == call.id)
        });
        let position = existing.unwrap_or_else(|| {
            self.size += 100;
            self.calls.push((index, ToolCall::default()));
            self.calls.len() - 1
        });
        let call = &mut self.calls[position].1;
        for (own, given) in
            [(&mut call.id, id), (&mut call.name, text(&fragment["function"]["name"]))]
        {
            if own.is_empty() {
                own.push_str(given.unwrap_or_default());
                self.size += own.len();
            }
        }
        let before = call.arguments.len();
        match &fragment["function"]["arguments"] {
            Value::Null => {}
            Value::String(more) => call.arguments.push_str(more),
            whole => call.arguments.push_str(&whole.to_string()),
        }
        self.size += call.arguments.len() - before;
        if let Some(extra) = fragment.get("extra_content").filter(|extra| !extra.is_null()) {
            call.opaque = extra.clone();
        }
    }

    pub(super) fn finish(self) -> Result<(), ModelError> {
        let (block, rest) = self.think.finish();
        self.assembler.delta(block, &rest);
        if !self.ended {
            return Err(ModelError::Broken("the stream ended before the reply did".into()));
        }
        let opaque = match self.reasoning_field {
            _ if !self.details.is_empty() => Some(json!({ "details": self.details })),
            field => field.map(|field| json!({ "field": field })),
        };
        if let Some(opaque) = opaque {
            self.assembler.push(Part::Reasoning { text: String::new(), opaque });
        }
        for (_, call) in self.calls {
            self.assembler.push(Part::Call(call));
        }
        Ok(())
    }
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn read_usage(usage: &Value) -> UsageInfo {
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    let (input_tokens, completion) =
        (count(&usage["prompt_tokens"]), count(&usage["completion_tokens"]));
    let with_reasoning =
        completion.saturating_add(count(&usage["completion_tokens_details"]["reasoning_tokens"]));
    // xAI leaves reasoning out of the completion, which shows in the total.
    let is_apart = count(&usage["total_tokens"]) == input_tokens.saturating_add(with_reasoning);
    let output_tokens = if is_apart { with_reasoning } else { completion };
    UsageInfo { input_tokens, output_tokens, cost: usage["cost"].as_f64() }
}
