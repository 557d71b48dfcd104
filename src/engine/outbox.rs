//! The ordered stream from the engine to its front end. Nothing waits to add to it; while the
//! front end is slow, deltas merge instead of piling up.

use std::{
    collections::{HashMap, VecDeque},
    time::{SystemTime, UNIX_EPOCH},
};

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::Notify;

use crate::host::{Event, Request};

#[derive(Debug)]
pub(crate) enum Output {
    Event(Envelope),
    Request(Request),
}

#[derive(Debug, Serialize)]
pub(crate) struct Envelope {
    pub(crate) conversation: String,
    pub(crate) run: String,
    /// Given on the way out, after merging, so that it rises by one.
    seq: u64,
    /// Milliseconds since 1970.
    time: u128,
    #[serde(flatten)]
    pub(crate) event: Event,
}

#[derive(Default)]
pub(super) struct Outbox {
    state: Mutex<State>,
    filled: Notify,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Output>,
    last_seq: HashMap<String, u64>,
}

impl Outbox {
    pub(super) fn event(&self, conversation: &str, run: &str, event: Event) {
        let mut state = self.state.lock();
        let last_of_run = state.queue.iter_mut().rev().find_map(|output| match output {
            Output::Event(envelope) if envelope.run == run => Some(&mut envelope.event),
            Output::Event(_) | Output::Request(_) => None,
        });
        match (last_of_run, event) {
            (Some(Event::TextDelta { content, .. }), Event::TextDelta { content: more, .. })
            | (
                Some(Event::ReasoningDelta { content, .. }),
                Event::ReasoningDelta { content: more, .. },
            ) => {
                content.push_str(&more);
            }
            (Some(Event::Proposal { hunks }), Event::Proposal { hunks: newer }) => *hunks = newer,
            (_, event) => {
                let time =
                    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
                let envelope = Envelope {
                    conversation: conversation.to_owned(),
                    run: run.to_owned(),
                    seq: 0,
                    time,
                    event,
                };
                state.queue.push_back(Output::Event(envelope));
                self.filled.notify_one();
            }
        }
    }

    pub(super) fn request(&self, request: Request) {
        self.state.lock().queue.push_back(Output::Request(request));
        self.filled.notify_one();
    }

    pub(super) async fn next(&self) -> Output {
        loop {
            if let Some(output) = self.try_next() {
                return output;
            }
            self.filled.notified().await;
        }
    }

    pub(super) fn try_next(&self) -> Option<Output> {
        let mut state = self.state.lock();
        let mut output = state.queue.pop_front()?;
        if let Output::Event(envelope) = &mut output {
            let seq = state.last_seq.entry(envelope.run.clone()).or_default();
            *seq += 1;
            envelope.seq = *seq;
        }
        Some(output)
    }
}
