//! A conversation's history. It only grows until it is compacted, and every call in it gets exactly one result.

use std::{collections::HashSet, sync::Arc};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{
    context::layers::Told,
    model::{Image, Message, Part, ToolCall, ToolResult, Turn},
    settings::ModelName,
    tools::{Seen, todos::TodoList},
};

#[derive(Default)]
pub(crate) struct Session {
    state: Mutex<State>,
    pub(crate) seen: Arc<Mutex<Seen>>,
    pub(crate) todos: Arc<TodoList>,
    pub(super) told: Mutex<Told>,
}

#[derive(Default)]
struct State {
    history: Vec<Arc<Message>>,
    /// How much of the history is stored as it is.
    stored: usize,
    call_ids: HashSet<String>,
    unanswered: Vec<String>,
    /// What the user has said during the run. Every agent of the run hears all of it.
    steering: Vec<Steering>,
    /// How much of that any agent has heard, and how much this one has.
    heard: (usize, usize),
    lasting: SessionState,
}

type Steering = (String, Vec<Image>);

/// What the user has said during the last request, for when that is taken up after a restart.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct SavedSteering {
    said: Vec<Steering>,
    heard: (usize, usize),
}

/// What is stored beside the history.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SessionState {
    /// What compaction keeps word for word.
    pub(crate) requests: Vec<String>,
    /// How many bytes of history an overflow has shown to be safe.
    proven_room: Option<usize>,
    /// The model that `proven_room` holds for. Format 1 did not say.
    proven_for: Option<ModelName>,
    /// How often messages have been removed, which moves those after them.
    pub(crate) cuts: u32,
}

impl Session {
    /// For a step of a workflow, with the last `count` messages of this one.
    pub(crate) fn branch(&self, count: usize) -> Self {
        let history = self.history();
        let is_result = |at: &usize| matches!(*history[*at], Message::Tool(_));
        // No result may come without its call.
        let start = (history.len().saturating_sub(count)..history.len())
            .find(|at| !is_result(at))
            .unwrap_or(history.len());
        let mut kept = history[start..].to_vec();
        if kept.first().is_some_and(|first| matches!(**first, Message::Assistant(_))) {
            kept.insert(0, super::user_message("(Earlier messages are left out.)".into()));
        }
        let session = Self { todos: Arc::new(TodoList::for_step()), ..Self::default() };
        session.restore(kept, SessionState::default());
        session.drop_reasoning();
        session
    }

    /// Calls without a result get one.
    pub(crate) fn restore(&self, history: Vec<Arc<Message>>, lasting: SessionState) {
        let mut state = State { lasting, ..State::default() };
        for message in &history {
            match &**message {
                Message::Assistant(turn) => {
                    state.unanswered = turn.calls().map(|call| call.id.clone()).collect();
                    state.call_ids.extend(state.unanswered.clone());
                }
                Message::Tool(result) => state.unanswered.retain(|id| *id != result.call_id),
                Message::User(_) | Message::Image(_) => {}
            }
        }
        *self.seen.lock() = if history.is_empty() { Seen::default() } else { Seen::incomplete() };
        *self.told.lock() = Told::default();
        *self.state.lock() = State { history, ..state };
        self.say(Vec::new());
    }

    pub(crate) fn lasting(&self) -> SessionState {
        self.state.lock().lasting.clone()
    }

    /// The messages that are not stored as they are, and the position of the first.
    pub(crate) fn take_unstored(&self, whole: bool) -> (usize, Vec<Arc<Message>>) {
        let State { history, stored, .. } = &mut *self.state.lock();
        let first = std::mem::replace(stored, history.len()) * usize::from(!whole);
        (first, history[first..].to_vec())
    }

    /// What was said to a run that then failed or was cancelled still counts, and came first.
    pub(crate) fn begin_request(&self) {
        let (texts, images): (_, Vec<_>) = self.take_late_steering(0).into_iter().unzip();
        self.restore_steering(SavedSteering::default());
        self.say(texts);
        self.show(images.into_iter().flatten());
    }

    pub(crate) fn steer(&self, text: String, images: Vec<Image>) {
        self.state.lock().steering.push((text, images));
    }

    pub(crate) fn steering_count(&self) -> usize {
        self.state.lock().steering.len()
    }

    /// Takes out what no agent has heard, but for the first `kept` messages.
    pub(crate) fn take_late_steering(&self, kept: usize) -> Vec<Steering> {
        let State { steering, heard: (heard, _), .. } = &mut *self.state.lock();
        steering.split_off(kept.max(*heard).min(steering.len()))
    }

    /// It is stored at every step, so only the images that no agent has had are in it.
    pub(crate) fn saved_steering(&self) -> SavedSteering {
        let State { steering, heard, .. } = &*self.state.lock();
        let said = steering.iter().enumerate().map(|(index, (text, images))| {
            (text.clone(), if index < heard.0 { Vec::new() } else { images.clone() })
        });
        SavedSteering { said: said.collect(), heard: *heard }
    }

    pub(crate) fn restore_steering(&self, SavedSteering { said, heard }: SavedSteering) {
        let state = &mut *self.state.lock();
        (state.steering, state.heard) = (said, heard);
    }

    pub(super) fn unheard(&self, main: &Self) -> Vec<Steering> {
        let (_, own) = self.state.lock().heard;
        main.state.lock().steering.iter().skip(own).cloned().collect()
    }

    pub(super) fn mark_heard(&self, main: &Self, count: usize) {
        let own = {
            let (_, own) = &mut self.state.lock().heard;
            *own += count;
            *own
        };
        let (any, _) = &mut main.state.lock().heard;
        *any = own.max(*any);
    }

    pub(super) fn has_steering(&self, main: &Self) -> bool {
        !self.unheard(main).is_empty()
    }

    pub(crate) fn history(&self) -> Vec<Arc<Message>> {
        self.state.lock().history.clone()
    }

    pub(super) fn has_image(&self, image: &Image) -> bool {
        let history = &self.state.lock().history;
        history.iter().any(|message| matches!(&**message, Message::Image(own) if own == image))
    }

    pub(super) fn show(&self, images: impl IntoIterator<Item = Image>) {
        self.state
            .lock()
            .history
            .extend(images.into_iter().map(|image| Arc::new(Message::Image(image))));
    }

    /// Records work that other agents did, so that a follow-up knows of it.
    pub(crate) fn add_exchange(&self, request: &str, origin: ModelName, reply: &str) {
        self.note_request(request);
        self.say(vec![request.to_owned()]);
        self.add_turn(Turn::of_text(origin, reply));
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
            state.history.push(super::user_message(
                paragraphs
                    .iter()
                    .map(|text| text.trim_end_matches('\n'))
                    .collect::<Vec<_>>()
                    .join("\n\n"),
            ));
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
        self.state.lock().lasting.requests.push(crate::text::clip(text, 20_000));
    }

    pub(super) fn requests(&self) -> Vec<String> {
        self.lasting().requests
    }

    pub(super) fn proven_room(&self, model: &ModelName) -> Option<usize> {
        let SessionState { proven_room, proven_for, .. } = &self.state.lock().lasting;
        proven_room.filter(|_| proven_for.as_ref().is_none_or(|own| own == model))
    }

    pub(super) fn prove_room(&self, model: &ModelName, bytes: usize) {
        let lasting = &mut self.state.lock().lasting;
        (lasting.proven_room, lasting.proven_for) = (Some(bytes), Some(model.clone()));
    }

    /// Replaces the first `count` messages. Reasoning goes too, as it was signed for the old ones.
    pub(super) fn replace_history(&self, count: usize, messages: Vec<Arc<Message>>) {
        let mut state = self.state.lock();
        state.lasting.cuts += u32::from(messages.len() != count);
        state.history.splice(..count, messages);
        state.stored = 0;
        drop(state);
        self.drop_reasoning();
    }

    /// Says whether there was any reasoning.
    pub(super) fn drop_reasoning(&self) -> bool {
        let mut state = self.state.lock();
        state.stored = 0;
        drop_reasoning(&mut state.history)
    }

    pub(super) fn add_result(&self, result: ToolResult) {
        let mut state = self.state.lock();
        if let Some(index) = state.unanswered.iter().position(|id| *id == result.call_id) {
            state.unanswered.remove(index);
            state.history.push(Arc::new(Message::Tool(result)));
        }
    }
}

/// Says whether there was any reasoning.
pub(super) fn drop_reasoning(history: &mut [Arc<Message>]) -> bool {
    let is_reasoning = |part: &Part| matches!(part, Part::Reasoning { .. });
    let mut had_any = false;
    for message in history.iter_mut().filter(|message| matches!(***message, Message::Assistant(_)))
    {
        if let Message::Assistant(turn) = Arc::make_mut(message) {
            had_any |= turn.parts.extract_if(.., |part| is_reasoning(part)).count() > 0;
        }
    }
    had_any
}
