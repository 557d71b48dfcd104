//! A conversation's history. It only grows until it is compacted, and every call in it gets exactly one result.

use std::{collections::HashSet, sync::Arc};

use parking_lot::Mutex;

use crate::{
    host::Todo,
    model::{Message, Part, ToolCall, ToolResult, Turn},
    tools::Seen,
};

#[derive(Default)]
pub(crate) struct Session {
    state: Mutex<State>,
    pub(crate) seen: Arc<Mutex<Seen>>,
}

#[derive(Default)]
struct State {
    history: Vec<Arc<Message>>,
    call_ids: HashSet<String>,
    unanswered: Vec<String>,
    /// What the user has said during the run, until its next step.
    steering: Vec<String>,
    /// What compaction keeps word for word.
    requests: Vec<String>,
    todos: Vec<Todo>,
    /// How many bytes of history an overflow has shown to be safe.
    proven_room: Option<usize>,
}

impl Session {
    pub(crate) fn steer(&self, text: String) {
        self.state.lock().steering.push(text);
    }

    pub(crate) fn take_steering(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().steering)
    }

    pub(super) fn has_steering(&self) -> bool {
        !self.state.lock().steering.is_empty()
    }

    pub(super) fn history(&self) -> Vec<Arc<Message>> {
        self.state.lock().history.clone()
    }

    /// Adds the paragraphs that are not empty as one user message.
    pub(crate) fn say(&self, mut paragraphs: Vec<String>) {
        let mut state = self.state.lock();
        for call_id in std::mem::take(&mut state.unanswered) {
            let content = "cancelled: the run ended before this call did".to_owned();
            state.history.push(Arc::new(Message::Tool(ToolResult {
                call_id,
                content,
                is_error: true,
            })));
        }
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        if !paragraphs.is_empty() {
            state.history.push(super::user_message(paragraphs.join("\n\n")));
        }
    }

    /// Returns the turn's calls, each with an id that no other call has.
    pub(super) fn add_turn(&self, mut turn: Turn) -> Vec<ToolCall> {
        let mut state = self.state.lock();
        for part in &mut turn.parts {
            let Part::Call(call) = part else { continue };
            let mut number = state.call_ids.len();
            while call.id.is_empty() || !state.call_ids.insert(call.id.clone()) {
                number += 1;
                // Nine letters and digits, which even Mistral takes.
                call.id = format!("call{number:05}");
            }
            state.unanswered.push(call.id.clone());
        }
        let calls = turn.calls().cloned().collect();
        state.history.push(Arc::new(Message::Assistant(turn)));
        calls
    }

    pub(super) fn note_request(&self, text: &str) {
        self.state.lock().requests.push(text.to_owned());
    }

    pub(crate) fn note_todos(&self, todos: &[Todo]) {
        self.state.lock().todos = todos.to_vec();
    }

    pub(super) fn goals(&self) -> (Vec<String>, Vec<Todo>) {
        let state = self.state.lock();
        (state.requests.clone(), state.todos.clone())
    }

    pub(super) fn proven_room(&self) -> Option<usize> {
        self.state.lock().proven_room
    }

    pub(super) fn prove_room(&self, bytes: usize) {
        self.state.lock().proven_room = Some(bytes);
    }

    /// Replaces the first `count` messages. Reasoning goes too, as it was signed for the old ones.
    pub(super) fn replace_history(&self, count: usize, messages: Vec<Arc<Message>>) {
        self.state.lock().history.splice(..count, messages);
        self.drop_reasoning();
    }

    /// Says whether there was any reasoning.
    pub(super) fn drop_reasoning(&self) -> bool {
        let is_reasoning = |part: &Part| matches!(part, Part::Reasoning { .. });
        let mut had_any = false;
        for message in &mut self.state.lock().history {
            if let Message::Assistant(turn) = Arc::make_mut(message) {
                had_any |= turn.parts.extract_if(.., |part| is_reasoning(part)).count() > 0;
            }
        }
        had_any
    }

    pub(super) fn add_result(&self, result: ToolResult) {
        let mut state = self.state.lock();
        if let Some(index) = state.unanswered.iter().position(|id| *id == result.call_id) {
            state.unanswered.remove(index);
            state.history.push(Arc::new(Message::Tool(result)));
        }
    }
}
