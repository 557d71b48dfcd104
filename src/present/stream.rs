//! The engine's output with its news put into words.

use std::{collections::VecDeque, path::PathBuf};

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use super::{Audience, Presenter, with_words};
use crate::{
    engine::{self, Envelope},
    host::{Event, Level, Request},
};

pub(crate) enum Output {
    Event(Envelope),
    Request(Request),
    Shown(Shown),
}

pub(crate) enum Shown {
    Message {
        level: Level,
        message: String,
    },
    File {
        path: PathBuf,
    },
    /// A page for the browser.
    Url {
        url: String,
    },
    /// A message with buttons, which are also code actions. The reply is the one pressed, if any.
    Offer {
        message: String,
        buttons: Vec<String>,
        reply: oneshot::Sender<usize>,
    },
}

/// What goes out before the engine's next output.
#[derive(Default)]
pub(super) struct Queue {
    outputs: Mutex<VecDeque<Output>>,
    filled: Notify,
}

impl Presenter {
    /// Dropping the future loses nothing.
    pub(crate) async fn next_output(&self) -> Output {
        loop {
            if let Some(output) = self.queue.outputs.lock().pop_front() {
                return output;
            }
            tokio::select! {
                output = self.engine.next_output() => self.take_in(output),
                () = self.queue.filled.notified() => {}
            }
        }
    }

    pub(crate) fn try_next_output(&self) -> Option<Output> {
        loop {
            if let Some(output) = self.queue.outputs.lock().pop_front() {
                return Some(output);
            }
            self.take_in(self.engine.try_next_output()?);
        }
    }

    pub(super) fn show(&self, shown: Shown) {
        self.push(Output::Shown(shown));
    }

    /// Calls `pressed` with the button's position, if the user presses one.
    pub(super) fn offer(
        &self,
        message: String,
        buttons: Vec<String>,
        pressed: impl FnOnce(Self, usize) + Send + 'static,
    ) {
        let ((reply, answer), presenter) = (oneshot::channel(), self.clone());
        self.show(Shown::Offer { message, buttons, reply });
        tokio::spawn(async move { answer.await.map(|index| pressed(presenter, index)) });
    }

    fn push(&self, output: Output) {
        self.queue.outputs.lock().push_back(output);
        self.queue.filled.notify_one();
    }

    fn take_in(&self, output: engine::Output) {
        match output {
            engine::Output::News(news) => self.tell_news(news),
            engine::Output::Request(request) => self.push(Output::Request(request)),
            // The words come first, so that whoever waits for the event has had them.
            engine::Output::Event(mut envelope) => {
                if let (Event::Proposal { hunks }, Audience::Plugin { .. }) =
                    (&mut envelope.event, self.audience)
                {
                    *hunks = with_words(hunks);
                }
                self.tell_event(&envelope);
                self.push(Output::Event(envelope));
            }
        }
    }
}
