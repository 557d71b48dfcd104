//! What a conversation's events add up to. The clients have the same reducer, each in its language.

#[cfg(test)]
mod fixture;

use std::time::{Duration, Instant};

use super::{
    snapshot::Snapshot,
    transcript::{Entry, Transcript},
};
use crate::{
    host::{Block, CallEnd, Event, StepState},
    text::ellipsize,
};

#[derive(Default)]
pub(super) struct Timeline {
    /// With an empty transcript, which would make each copy costly.
    pub(super) snapshot: Snapshot,
    pub(super) transcript: Transcript,
    /// The blocks and calls that have not ended, each with its step.
    open: Vec<(Option<String>, Open)>,
}

enum Open {
    Block(Block, String),
    Call { id: String, name: String, started: Instant },
}

pub(super) struct EndedCall {
    pub(super) tool: String,
    pub(super) latency: Duration,
    pub(super) error: Option<String>,
}

impl Timeline {
    pub(super) fn new(snapshot: Snapshot, entries: Vec<Entry>) -> Self {
        Self { snapshot, transcript: Transcript::new(entries), open: Vec::new() }
    }

    pub(super) fn take_in(
        &mut self,
        step: Option<&str>,
        event: &Event,
        time: u64,
    ) -> Option<EndedCall> {
        let Self { open, transcript, snapshot } = self;
        let entry = transcript.take_in(step, event);
        let mut close = |wanted: &str| {
            let has_id = |(_, Open::Block(_, id) | Open::Call { id, .. }): &(_, Open)| id == wanted;
            open.iter().position(has_id).map(|index| open.remove(index).1)
        };
        let mut ended = None;
        let opened = match event {
            Event::ReasoningStart { id } => Some(Open::Block(Block::Reasoning, id.clone())),
            Event::TextStart { id } => Some(Open::Block(Block::Text, id.clone())),
            Event::ToolStart { id, name, .. } => {
                Some(Open::Call { id: id.clone(), name: name.clone(), started: Instant::now() })
            }
            Event::ReasoningComplete { id } | Event::TextComplete { id } => close(id).and(None),
            Event::ToolEnd { id, ok, .. } => {
                if let (Some(Open::Call { name, started, .. }), Some(Entry::Tool { output, .. })) =
                    (close(id), entry)
                {
                    let error = (!ok).then(|| ellipsize(output, 300));
                    ended = Some(EndedCall { tool: name, latency: started.elapsed(), error });
                }
                None
            }
            _ => None,
        };
        open.extend(opened.map(|opened| (step.map(Into::into), opened)));
        if let (Event::TextDelta { content, .. }, Some(Entry::Text { text, .. })) = (event, entry) {
            // Steps side by side take turns at being the latest reply.
            match snapshot.text.len() + content.len() == text.len() && step.is_none() {
                true => snapshot.text.push_str(content),
                false => snapshot.text.clone_from(text),
            }
        }
        let is_void = matches!(event, Event::Retry { .. })
            && transcript.void_request(step).contains(&snapshot.text);
        if is_void || matches!(event, Event::TextStart { .. } | Event::TextWasReasoning { .. }) {
            snapshot.text.clear();
        }
        snapshot.take_in(step, event, time);
        ended
    }

    /// The events that end every open block, call and step, each with its step.
    pub(super) fn closing_events(&self) -> Vec<(Option<String>, Event)> {
        let open = self.open.iter().map(|(step, open)| {
            let event = match open {
                Open::Block(block, id) => block.complete(id.clone()),
                Open::Call { id, name, .. } => Event::ToolEnd {
                    id: id.clone(),
                    name: name.clone(),
                    ok: false,
                    title: String::new(),
                    changes: Vec::new(),
                    end: CallEnd::Cut,
                },
            };
            (step.clone(), event)
        });
        let running =
            self.snapshot.steps.iter().rev().filter(|step| step.state == StepState::Running);
        let steps = running.map(|step| {
            let end = Event::StepEnd { state: StepState::Cancelled, summary: String::new() };
            (Some(step.step.clone()), end)
        });
        open.chain(steps).collect()
    }

    /// The snapshot with its transcript.
    pub(super) fn whole(&self) -> Snapshot {
        let transcript = self.transcript.entries.iter().map(Entry::to_shown).collect();
        Snapshot { transcript, ..self.snapshot.clone() }
    }
}
