//! What a run asks of the user, and waits for.

use std::collections::BTreeMap;

use serde::Serialize;
use tokio::sync::{mpsc, oneshot};

use super::RunState;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Question {
    pub(crate) id: String,
    pub(crate) kind: QuestionKind,
    pub(crate) title: String,
    /// Plain text that must be shown whole, such as a command line.
    pub(crate) detail: String,
    pub(crate) choices: Vec<Choice>,
    pub(crate) labels: BTreeMap<Choice, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub(crate) enum QuestionKind {
    /// A command in the shadow.
    Command,
    /// The network or secret files, for a confined command.
    Access,
    /// A command in the real workspace.
    Workspace,
    Save,
    Trust,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, serde::Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub(crate) enum Choice {
    Continue,
    Always,
    Skip,
    Stop,
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) choice: Choice,
    pub(crate) text: Option<String>,
}

/// A run's way to the user. The engine serves the other end.
#[derive(Clone)]
pub(crate) struct User(mpsc::UnboundedSender<Ask>);

pub(crate) enum Ask {
    /// Dropping the reply means that there is nobody to ask.
    Question(Question, oneshot::Sender<Answer>),
    /// Save every file, and first accept the proposal if so. The user has agreed to it.
    AcceptAndSave { accepts: bool, reply: oneshot::Sender<Result<(), String>> },
    /// A warning that need not be repeated.
    TellOnce(String),
}

impl Question {
    pub(crate) fn new(
        kind: QuestionKind,
        title: String,
        detail: String,
        choices: Vec<(Choice, String)>,
    ) -> Self {
        use std::sync::atomic::{AtomicU64, Ordering};
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let id = format!("q{}", NEXT_ID.fetch_add(1, Ordering::Relaxed));
        let labels: BTreeMap<_, _> = choices.into_iter().collect();
        Self { id, kind, title, detail, choices: labels.keys().copied().collect(), labels }
    }

    /// The title and the detail, for a place that takes only one text.
    pub(crate) fn text(&self) -> String {
        format!("{} {}", self.title, self.detail.replace('\n', " ⏎ ")).trim_end().to_owned()
    }
}

impl User {
    pub(crate) fn channel() -> (Self, mpsc::UnboundedReceiver<Ask>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), receiver)
    }

    /// `None` if there is nobody to ask.
    pub(crate) async fn ask(&self, question: Question) -> Option<Answer> {
        let (reply, answer) = oneshot::channel();
        self.0.send(Ask::Question(question, reply)).ok()?;
        answer.await.ok()
    }

    pub(crate) fn tell_once(&self, message: String) {
        _ = self.0.send(Ask::TellOnce(message));
    }

    pub(crate) async fn accept_and_save(&self, accepts: bool) -> Result<(), String> {
        let (reply, outcome) = oneshot::channel();
        _ = self.0.send(Ask::AcceptAndSave { accepts, reply });
        outcome.await.unwrap_or_else(|_| Err("the run has ended".into()))
    }
}

impl RunState {
    pub(crate) fn is_going(self) -> bool {
        matches!(self, Self::Running | Self::Waiting)
    }
}
