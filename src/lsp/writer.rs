//! Writing messages to standard output, on a thread of its own so that a full pipe blocks nothing.

use std::{
    io::{self, Write},
    sync::mpsc,
    time::Duration,
};

use serde::Serialize;
use tokio::sync::oneshot;

#[derive(Clone)]
pub(super) struct Writer(mpsc::Sender<Job>);

enum Job {
    Write(Vec<u8>),
    Confirm(oneshot::Sender<()>),
}

impl Writer {
    pub(super) fn start() -> Self {
        let (sender, jobs) = mpsc::channel();
        std::thread::spawn(move || {
            let mut output = io::stdout().lock();
            for job in jobs {
                match job {
                    // If the editor has gone, the end of the input stops the server.
                    Job::Write(frame) => _ = output.write_all(&frame).and_then(|()| output.flush()),
                    Job::Confirm(done) => _ = done.send(()),
                }
            }
        });
        Self(sender)
    }

    pub(super) fn send(&self, message: &impl Serialize) {
        match serde_json::to_string(message) {
            Ok(body) => {
                _ = self.0.send(Job::Write(
                    format!("Content-Length: {}\r\n\r\n{body}", body.len()).into(),
                ))
            }
            Err(error) => tracing::error!("cannot serialise a message: {error}"),
        }
    }

    /// Waiting for the write is what lets the engine merge deltas for a slow editor.
    pub(super) async fn notify(&self, method: &str, params: impl Serialize) {
        #[derive(Serialize)]
        struct Notification<'a, P> {
            jsonrpc: &'a str,
            method: &'a str,
            params: P,
        }
        self.send(&Notification { jsonrpc: "2.0", method, params });
        self.flushed().await;
    }

    async fn flushed(&self) {
        let (done, confirmed) = oneshot::channel();
        _ = self.0.send(Job::Confirm(done));
        _ = confirmed.await;
    }

    /// Gives the last responses a moment to go out.
    pub(super) async fn finish(self) {
        _ = tokio::time::timeout(Duration::from_secs(1), self.flushed()).await;
    }
}
