//! Ollama's own wire. Unlike its OpenAI-style one, it takes a window and keeps the model's sampling.

use std::{collections::HashMap, sync::Arc};

use serde_json::{Value, json};

use super::{
    draft::Draft,
    error::ModelError,
    facts::Facts,
    json::{count, items, text},
    message::{Message, Part, Prompt, ToolCall, Turn},
    price::Usage,
    reply::{Assembler, Decoder, Finish},
    think::ThinkTags,
    turns::{self, Block as Said},
};
use crate::{host::Block, settings::Effort};

/// A window's memory grows with its size, and many models would take more than a laptop has.
const USUAL_WINDOW: usize = 32_768;

pub(super) fn translate(draft: &mut Draft, history: &[Arc<Message>]) -> Vec<Value> {
    let endpoint = draft.endpoint;
    let mut messages = Vec::new();
    let mut tool_names = HashMap::new();
    for said in turns::alternating(draft, history) {
        messages.push(match said {
            Said::User { text, images } if images.is_empty() => json!({ "role": "user", "content": text }),
            Said::User { text, images } => {
                let images: Vec<_> = images.iter().map(|image| &image.data).collect();
                json!({ "role": "user", "content": text, "images": images })
            }
            Said::Assistant(turn) => {
                tool_names.extend(turn.calls().map(|call| (call.id.clone(), call.name.clone())));
                encode_turn(&turn, turn.origin == endpoint.name)
            }
            Said::Result(result) => {
                let (id, name) = (&result.call_id, tool_names.get(&result.call_id));
                json!({ "role": "tool", "tool_call_id": id, "tool_name": name, "content": result.text() })
            }
        });
    }
    messages
}

pub(super) fn encode(draft: &mut Draft, prompt: &Prompt, mut messages: Vec<Value>) {
    let endpoint = draft.endpoint;
    messages.insert(0, json!({ "role": "system", "content": prompt.system }));
    // Otherwise Ollama drops the start of a prompt that does not fit, and says nothing.
    draft.body = json!({
        "model": endpoint.name.name,
        "stream": true,
        "truncate": false,
        "shift": false,
        "options": { "num_ctx": endpoint.context_window() },
    });
    if let Some(cap) = draft.choose_cap(None) {
        draft.body["options"]["num_predict"] = cap.into();
    }
    if endpoint.facts().reasons == Some(true) {
        let takes_level = endpoint.name.name.contains("gpt-oss");
        let think = match endpoint.efforts().first() {
            Some(effort) if takes_level => effort.name().into(),
            effort => Value::from(effort != Some(&Effort::Off)),
        };
        draft.offer("think", [think]);
    }
    draft.offer_sampling(["options.temperature", "options.top_p"]);
    if !prompt.tools.is_empty() {
        draft.body["tools"] = turns::function_tools(prompt);
    }
    draft.body["messages"] = messages.into();
}

fn encode_turn(turn: &Turn, is_own: bool) -> Value {
    let mut message = json!({ "role": "assistant", "content": turn.text() });
    let thoughts = turn.parts.iter().filter_map(|part| match part {
        Part::Reasoning { text, .. } if is_own => Some(text.as_str()),
        _ => None,
    });
    let thinking: String = thoughts.collect();
    if !thinking.is_empty() {
        message["thinking"] = thinking.into();
    }
    let calls = turn.calls().map(|call| json!({ "id": call.id, "function": { "name": call.name, "arguments": call.sound_arguments() } }));
    let calls: Vec<_> = calls.collect();
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

/// From the answer of `/api/show`. The window is the one to ask for.
pub(super) fn facts(shown: &Value) -> Facts {
    let can = |ability: &str| {
        let abilities = shown["capabilities"].as_array()?;
        Some(abilities.iter().any(|own| own == ability))
    };
    let wanted = match text(&shown["remote_host"]) {
        Some(_) => trained_window(shown),
        None => window_in_modelfile(shown).or_else(window_in_environment),
    };
    Facts {
        window: Some(
            wanted.unwrap_or(USUAL_WINDOW).min(trained_window(shown).unwrap_or(usize::MAX)),
        ),
        reasons: can("thinking"),
        takes_images: can("vision"),
        calls_tools: can("tools"),
        ..Facts::default()
    }
}

/// For the OpenAI-style wire, where the server chooses the window. It was `seen` after a request.
pub(super) fn servers_window(shown: &Value, seen: Option<usize>) -> usize {
    /// Ollama's default below 24 GiB of video memory.
    const SMALLEST_DEFAULT: usize = 4_096;
    let window = window_in_modelfile(shown).or(seen).or_else(window_in_environment);
    window.unwrap_or(SMALLEST_DEFAULT).min(trained_window(shown).unwrap_or(usize::MAX))
}

/// From the answer of `/api/ps`.
pub(super) fn loaded_window(loaded: &Value, model: &str) -> Option<usize> {
    let names = [model.to_owned(), format!("{model}:latest")];
    let own =
        items(&loaded["models"]).find(|own| names.iter().any(|name| own["name"] == **name))?;
    own["context_length"].as_u64()?.try_into().ok()
}

fn trained_window(shown: &Value) -> Option<usize> {
    let info = &shown["model_info"];
    info[format!("{}.context_length", text(&info["general.architecture"])?)]
        .as_u64()?
        .try_into()
        .ok()
}

fn window_in_modelfile(shown: &Value) -> Option<usize> {
    text(&shown["parameters"])?
        .lines()
        .find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok())
}

fn window_in_environment() -> Option<usize> {
    std::env::var("OLLAMA_CONTEXT_LENGTH").ok()?.trim().parse().ok().filter(|window| *window > 0)
}

#[derive(Default)]
pub(super) struct Lines {
    think: ThinkTags,
    calls: Vec<ToolCall>,
    has_tools: bool,
    /// How many pieces of text have come, and their bytes.
    pieces: u64,
    bytes: u64,
}

impl Lines {
    pub(super) fn new(prompt: &Prompt) -> Self {
        Self { has_tools: !prompt.tools.is_empty(), ..Self::default() }
    }

    /// Ollama drops a call that is bad JSON or names no tool, and says nothing. The only trace is
    /// that it counts more `tokens` than it has sent: usually one a piece, and seldom under two bytes each.
    fn has_lost_call(&self, tokens: u64) -> bool {
        const SHORTEST_CALL: u64 = 12;
        let sent = self.pieces.max(self.bytes / 2);
        self.has_tools && self.calls.is_empty() && tokens > sent + SHORTEST_CALL
    }
}

impl Decoder for Lines {
    fn event(&mut self, line: &Value, reply: &mut Assembler) -> Result<(), ModelError> {
        if !line["error"].is_null() {
            return Err(ModelError::reported(line));
        }
        let message = &line["message"];
        for piece in ["thinking", "content"].into_iter().filter_map(|key| text(&message[key])) {
            self.pieces += u64::from(!piece.is_empty());
            self.bytes += piece.len() as u64;
        }
        if let Some(thinking) = text(&message["thinking"]) {
            self.think.rule_out_unmarked(reply);
            reply.delta(Block::Reasoning, thinking);
        }
        self.think.feed(text(&message["content"]).unwrap_or_default(), reply);
        for call in items(&message["tool_calls"]) {
            let [id, name] = [&call["id"], &call["function"]["name"]]
                .map(|field| text(field).unwrap_or_default().to_owned());
            let arguments = Some(&call["function"]["arguments"]).filter(|given| !given.is_null());
            let arguments = arguments.map(Value::to_string).unwrap_or_default();
            reply.size += arguments.len();
            self.calls.push(ToolCall { id, name, arguments, opaque: Value::Null });
        }
        if line["done"] == true {
            let [input, output] =
                ["prompt_eval_count", "eval_count"].map(|field| count(&line[field]));
            reply.usage = Some(Usage { input, output, ..Usage::default() });
            match text(&line["done_reason"]) {
                None | Some("stop") if self.has_lost_call(output) => {
                    reply.finish = Finish::LostCall
                }
                None | Some("stop") => {}
                Some("length") => reply.finish = Finish::Cut,
                Some(other) => return Err(ModelError::Broken(format!("it ended with {other}"))),
            }
            reply.has_ended = true;
        }
        Ok(())
    }

    fn finish(&mut self, reply: &mut Assembler) {
        let Self { think, calls, .. } = std::mem::take(self);
        think.finish(reply);
        calls.into_iter().for_each(|call| reply.push(Part::Call(call)));
    }
}
