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
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Envelope {
    pub(crate) conversation: String,
    pub(crate) run: String,
    /// Rises by one in a run; a merged delta takes no number.
    seq: u64,
    time: u64,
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
    counters: HashMap<String, Counter>,
}

#[derive(Default)]
struct Counter {
    last: u64,
    /// A snapshot reflects the events up to this one, so nothing may be merged into them.
    sealed: u64,
}

/// Milliseconds since 1970.
pub(super) fn now() -> u64 {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    elapsed.as_millis().try_into().unwrap_or(u64::MAX)
}

impl Outbox {
    pub(super) fn event(&self, conversation: &str, run: &str, event: Event) {
        let State { queue, counters } = &mut *self.state.lock();
        let counter = counters.entry(run.to_owned()).or_default();
        let last_of_run = queue.iter_mut().rev().find_map(|output| match output {
            Output::Event(envelope) if envelope.run == run => Some(&mut envelope.event),
            Output::Event(_) | Output::Request(_) => None,
        });
        match (last_of_run.filter(|_| counter.last > counter.sealed), event) {
            (Some(Event::TextDelta { content, .. }), Event::TextDelta { content: more, .. })
            | (
                Some(Event::ReasoningDelta { content, .. }),
                Event::ReasoningDelta { content: more, .. },
            ) => {
                content.push_str(&more);
            }
            (Some(Event::Proposal { hunks }), Event::Proposal { hunks: newer }) => *hunks = newer,
            (_, event) => {
                counter.last += 1;
                let envelope = Envelope {
                    conversation: conversation.to_owned(),
                    run: run.to_owned(),
                    seq: counter.last,
                    time: now(),
                    event,
                };
                queue.push_back(Output::Event(envelope));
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
        self.state.lock().queue.pop_front()
    }

    /// The number of the run's last event so far.
    pub(super) fn seal(&self, run: &str) -> u64 {
        let mut state = self.state.lock();
        let counter = state.counters.entry(run.to_owned()).or_default();
        counter.sealed = counter.last;
        counter.last
    }
}
