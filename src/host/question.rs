//! What a run asks of the user, and waits for.

use std::{collections::BTreeMap, path::PathBuf};

use serde::Serialize;
use tokio::sync::{mpsc, oneshot};

use super::{Lookup, LookupResult};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, serde::Deserialize))]
pub(crate) struct Question {
    pub(crate) id: String,
    pub(crate) kind: QuestionKind,
    pub(crate) title: String,
    /// Plain text that must be shown whole, such as a command line.
    pub(crate) detail: String,
    pub(crate) choices: Vec<Choice>,
    pub(crate) labels: BTreeMap<Choice, String>,
    /// The choices that need a text, each with the text to start from.
    pub(crate) drafts: BTreeMap<Choice, String>,
    /// Ready answers. Picking one is `continue` with it as the text.
    pub(crate) options: Vec<String>,
    /// The choice that words typed in the prompt are the text of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub(crate) typed: Option<Choice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, serde::Deserialize))]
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
    /// The user has switched git branch.
    Branch,
    Checkpoint,
    /// A soft limit, or a loop.
    Limit,
    /// Content to approve, edit or give feedback on.
    Review,
    /// The model's own question.
    Ask,
    /// Parallel branches changed the same lines.
    Merge,
    /// An MCP tool or a host on the web, which lie outside the proposal.
    External,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, serde::Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub(crate) enum Choice {
    Continue,
    Always,
    Modify,
    Feedback,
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
    /// Save every file, and first accept the proposal if so. The user has agreed to it. Until the
    /// receiver in the reply is dropped, a switch of git branch parks nothing.
    AcceptAndSave {
        accepts: bool,
        reply: oneshot::Sender<Result<oneshot::Receiver<()>, String>>,
    },
    /// A warning that need not be repeated.
    TellOnce(String),
    Lookup(Lookup, oneshot::Sender<Vec<LookupResult>>),
    /// See [`super::Request::Reread`].
    Reread {
        paths: Vec<PathBuf>,
        reply: oneshot::Sender<()>,
    },
    /// Answered once the user is on the run's git branch, or with `false` if they end the run.
    MayGoOn(oneshot::Sender<bool>),
}

impl Question {
    pub(crate) fn new(
        kind: QuestionKind,
        title: String,
        detail: String,
        choices: Vec<(Choice, String)>,
    ) -> Self {
        let id = super::fresh_id("q");
        let labels: BTreeMap<_, _> = choices.into_iter().collect();
        let (choices, drafts, options) =
            (labels.keys().copied().collect(), BTreeMap::new(), Vec::new());
        let typed = kind.is_permission().then_some(Choice::Stop);
        Self { id, kind, title, detail, choices, labels, drafts, options, typed }
    }

    /// Adds a choice after all others, so that those keep their numbers whether or not it is there.
    pub(crate) fn with_last(mut self, choice: Choice, label: &str) -> Self {
        self.labels.insert(choice, label.to_owned());
        self.choices.push(choice);
        self
    }

    /// Adds a choice that needs a text. The last such is the one that typed words stand for.
    pub(crate) fn with_text(mut self, choice: Choice, label: &str, draft: &str) -> Self {
        self.labels.insert(choice, label.to_owned());
        self.drafts.insert(choice, draft.to_owned());
        self.typed = Some(choice);
        self.choices = self.labels.keys().copied().collect();
        self
    }

    /// The three-way review: `continue` approves `content`, `modify` replaces it, `feedback` sends it back.
    pub(crate) fn review(title: &str, content: &str) -> Self {
        let choices = vec![(Choice::Continue, "Approve".into()), (Choice::Stop, "Stop".into())];
        Self::new(QuestionKind::Review, title.to_owned(), content.to_owned(), choices)
            .with_text(Choice::Modify, "Edit", content)
            .with_text(Choice::Feedback, "Give feedback", "")
    }

    /// Each option's and choice's label, with the answer that it stands for.
    pub(crate) fn buttons(&self) -> Vec<(String, (Choice, Option<String>))> {
        let options = self
            .options
            .iter()
            .map(|option| (option.clone(), (Choice::Continue, Some(option.clone()))));
        options
            .chain(self.choices.iter().map(|choice| (self.labels[choice].clone(), (*choice, None))))
            .collect()
    }

    /// The question and `answer` as the transcript keeps them. A bare yes is not worth a line.
    pub(crate) fn record(&self, Answer { choice, text }: &Answer) -> Option<(String, String)> {
        let label = self.labels.get(choice)?;
        let is_talk = matches!(self.kind, QuestionKind::Ask | QuestionKind::Review);
        let text = match text {
            Some(text) if self.kind == QuestionKind::Ask || *choice == Choice::Feedback => {
                text.clone()
            }
            Some(text) => format!("{label}: {text}"),
            None if is_talk || matches!(choice, Choice::Stop | Choice::Skip) => label.clone(),
            None => return None,
        };
        let about = if self.kind.is_permission() { self.text() } else { self.title.clone() };
        Some((crate::text::ellipsize(&about, 300), text))
    }

    /// The title and the detail, for a place that takes only one text.
    pub(crate) fn text(&self) -> String {
        format!("{} {}", self.title, self.detail.replace('\n', " ⏎ ")).trim_end().to_owned()
    }
}

impl QuestionKind {
    /// Whether `stop` refuses one call, with its text as the reason, and the run goes on.
    pub(crate) fn is_permission(self) -> bool {
        matches!(self, Self::Command | Self::Access | Self::Workspace | Self::External)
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

    /// `None` if the editor cannot look things up.
    pub(crate) async fn look_up(&self, lookup: Lookup) -> Option<Vec<LookupResult>> {
        let (reply, results) = oneshot::channel();
        self.0.send(Ask::Lookup(lookup, reply)).ok()?;
        results.await.ok()
    }

    /// Waits until the editor has said what these files hold now.
    pub(crate) async fn reread(&self, paths: Vec<PathBuf>) {
        let (reply, done) = oneshot::channel();
        _ = self.0.send(Ask::Reread { paths, reply });
        _ = done.await;
    }

    /// Waits while the run is paused.
    pub(crate) async fn may_go_on(&self) -> bool {
        let (reply, answer) = oneshot::channel();
        _ = self.0.send(Ask::MayGoOn(reply));
        answer.await.unwrap_or(false)
    }

    pub(crate) fn tell_once(&self, message: String) {
        _ = self.0.send(Ask::TellOnce(message));
    }

    pub(crate) async fn accept_and_save(
        &self,
        accepts: bool,
    ) -> Result<oneshot::Receiver<()>, String> {
        let (reply, outcome) = oneshot::channel();
        _ = self.0.send(Ask::AcceptAndSave { accepts, reply });
        outcome.await.unwrap_or_else(|_| Err("the run has ended".into()))
    }
}

impl Choice {
    /// As the protocol spells it.
    pub(crate) fn name(self) -> &'static str {
        ["continue", "always", "modify", "feedback", "skip", "stop"][self as usize]
    }
}
