//! Standard work-done progress, drawn from a run's events.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use serde::Serialize;
use serde_json::{Value, json};
use tokio::{sync::mpsc, task::JoinHandle};
use tower_lsp::lsp_types::{
    NumberOrString, WorkDoneProgressCreateParams, request::WorkDoneProgressCreate,
};

use super::Client;
use crate::{
    engine::Envelope,
    host::{Event, RunState, TodoStatus, step_heading},
    text::{ellipsize, one_line},
};

const TOKEN_PREFIX: &str = "pairls/";
const STREAM_INTERVAL: Duration = Duration::from_millis(250);
const TAIL_CHARS: usize = 60;

/// `$/progress`, with any value.
pub(super) async fn notify(client: &Client, token: impl Serialize, value: impl Serialize) {
    #[derive(Serialize)]
    struct Params<T, V> {
        token: T,
        value: V,
    }
    client.writer.notify("$/progress", Params { token, value }).await;
}

pub(super) fn run_of(token: &str) -> Option<&str> {
    token.strip_prefix(TOKEN_PREFIX)
}

/// One for each run that is going.
#[derive(Default)]
pub(super) struct Reporters(HashMap<String, Reporter>);

struct Reporter {
    values: mpsc::Sender<Value>,
    sender: JoinHandle<()>,
    todo: Option<String>,
    percentage: usize,
    tail: String,
    last_streamed: Option<Instant>,
}

impl Reporters {
    pub(super) async fn observe(
        &mut self,
        client: &Client,
        Envelope { run, event, .. }: &Envelope,
    ) {
        match event {
            Event::RunStart { .. } => {
                let (values, receiver) = mpsc::channel(256);
                let sender =
                    tokio::spawn(send(client.clone(), format!("{TOKEN_PREFIX}{run}"), receiver));
                let reporter = Reporter {
                    values,
                    sender,
                    todo: None,
                    percentage: 0,
                    tail: String::new(),
                    last_streamed: None,
                };
                self.0.insert(run.clone(), reporter);
            }
            Event::RunEnd { state, .. } => {
                let Some(Reporter { values, sender, .. }) = self.0.remove(run) else { return };
                let message = match state {
                    RunState::Idle | RunState::Running | RunState::Waiting | RunState::Done => {
                        "Done"
                    }
                    RunState::Stopped => "Stopped",
                    RunState::Cancelled => "Cancelled",
                    RunState::Failed => "Failed",
                };
                tokio::spawn(async move {
                    values.send(json!({ "kind": "end", "message": message })).await
                });
                // Helix has one line for both, so the message that follows a run must come last.
                _ = tokio::time::timeout(Duration::from_millis(100), sender).await;
            }
            event => {
                if let Some(reporter) = self.0.get_mut(run) {
                    reporter.observe(event);
                }
            }
        }
    }
}

impl Reporter {
    fn observe(&mut self, event: &Event) {
        match event {
            Event::Iteration { model, .. } => self.report(&format!("Asking {model}")),
            Event::ReasoningStart { .. } | Event::TextStart { .. } => {
                (self.tail, self.last_streamed) = (String::new(), None)
            }
            Event::ReasoningDelta { content, .. } => self.stream("Thinking", content),
            Event::TextDelta { content, .. } => self.stream("Writing", content),
            Event::Retry { model, delay_ms, .. } => {
                self.report(&format!("Trying {model} in {} s", delay_ms.div_ceil(1_000)))
            }
            Event::Wait { wait: Some(wait) } => self.report(&wait.message),
            Event::ToolStart { title, .. } => self.report(title),
            Event::Question { question: Some(question) } => {
                self.report(&format!("Waiting: {}", question.text()))
            }
            Event::StepStart { name, title, .. } => {
                self.report(&step_heading(name, title.as_ref()))
            }
            Event::Todos { todos, .. } => {
                let closed = todos.iter().filter(|todo| !todo.is_open()).count();
                // Editors may ignore a percentage that falls.
                self.percentage = self.percentage.max(closed * 100 / todos.len().max(1));
                let current = todos.iter().find(|todo| todo.status == TodoStatus::InProgress);
                self.todo = current.map(|todo| ellipsize(&todo.content, 80));
                self.report(&format!("{closed} of {} done", todos.len()));
            }
            _ => {}
        }
    }

    fn stream(&mut self, verb: &str, content: &str) {
        self.tail.push_str(content);
        let excess = self.tail.char_indices().rev().nth(TAIL_CHARS).map_or(0, |(at, _)| at);
        self.tail.replace_range(..excess, if excess > 0 { "…" } else { "" });
        if self.last_streamed.is_none_or(|last| last.elapsed() >= STREAM_INTERVAL) {
            self.last_streamed = Some(Instant::now());
            self.report(&format!("{verb}: {}", self.tail));
        }
    }

    fn report(&self, activity: &str) {
        let message = self
            .todo
            .as_ref()
            .map_or_else(|| activity.to_owned(), |todo| format!("{todo} · {activity}"));
        // An editor that is this far behind can do without a report.
        _ = self.values.try_send(json!({ "kind": "report", "cancellable": true, "message": one_line(&message), "percentage": self.percentage }));
    }
}

/// The token is the server's own: progress on a request's token may not outlive its response.
async fn send(client: Client, token: String, mut values: mpsc::Receiver<Value>) {
    let params = WorkDoneProgressCreateParams { token: NumberOrString::String(token.clone()) };
    if client.requests.send_request::<WorkDoneProgressCreate>(params).await.is_err() {
        return;
    }
    let mut next =
        Some(json!({ "kind": "begin", "title": "pairls", "cancellable": true, "percentage": 0 }));
    while let Some(value) = next {
        notify(&client, &token, value).await;
        next = values.recv().await;
    }
}
