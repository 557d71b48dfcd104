//! The events of a run.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Attempt, CallEnd, CallKind, FileChange, Finding, Outcome, Question, StepState, Todo};
use crate::text::position::Range;

/// Where a run reports its events.
#[derive(Clone)]
pub(crate) struct Events {
    sink: Arc<Sink>,
    /// The path of the workflow's node that they come from.
    step: Option<Arc<str>>,
}

type Sink = dyn Fn(Option<&str>, Event) + Send + Sync;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, serde::Deserialize))]
#[serde(tag = "type", rename_all = "kebab-case")]
pub(crate) enum Event {
    RunStart {
        mode: String,
        prompt: String,
        /// The number by which a rewind names this message.
        number: Option<usize>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        #[cfg_attr(test, ts(as = "Option<Vec<Picture>>", optional))]
        images: Vec<Picture>,
    },
    RunEnd {
        state: RunState,
        reason: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        failure: Option<Failure>,
        /// After a check, an install or a compaction: how the last request ended, if it is unfinished.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        standing: Option<Ending>,
    },
    Steer {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        #[cfg_attr(test, ts(as = "Option<Vec<Picture>>", optional))]
        images: Vec<Picture>,
    },
    /// What the user has said at a question, or of hunks that they reject.
    Answer {
        about: String,
        text: String,
    },
    Question {
        question: Option<Question>,
    },
    Check {
        check: Option<Check>,
    },
    /// The call is made again after the delay, perhaps to the fallback model.
    #[serde(rename_all = "camelCase")]
    Retry {
        model: String,
        delay_ms: u64,
        reason: String,
    },
    /// Comes every second while the run waits for a provider, and with `None` when that is over.
    Wait {
        wait: Option<Wait>,
    },
    /// What the user should know about a call that went well.
    Notice {
        message: String,
    },
    Iteration {
        number: u32,
        model: String,
    },
    ReasoningStart {
        id: String,
    },
    ReasoningDelta {
        id: String,
        content: String,
    },
    ReasoningComplete {
        id: String,
    },
    TextStart {
        id: String,
    },
    TextDelta {
        id: String,
        content: String,
    },
    TextComplete {
        id: String,
    },
    /// A complete block of text has turned out to be reasoning.
    TextWasReasoning {
        id: String,
    },
    ToolStart {
        id: String,
        name: String,
        kind: CallKind,
        title: String,
        arguments: serde_json::Value,
    },
    ToolOutput {
        id: String,
        output: String,
    },
    ToolEnd {
        id: String,
        name: String,
        ok: bool,
        /// It takes the place of the title that the call started with.
        title: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        #[cfg_attr(test, ts(as = "Option<Vec<FileChange>>", optional))]
        changes: Vec<FileChange>,
        #[serde(skip)]
        end: CallEnd,
    },
    /// The conversation's list.
    Todos {
        todos: Vec<Todo>,
        /// Why it was revised.
        reason: Option<String>,
    },
    StepStart {
        name: String,
        kind: String,
        /// What it is to do, in Markdown.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        title: Option<String>,
    },
    StepEnd {
        state: StepState,
        summary: String,
    },
    /// The list of an agent with a history of its own.
    StepTodos {
        todos: Vec<Todo>,
    },
    StepUsage {
        usage: UsageInfo,
    },
    Attempts {
        attempts: Vec<Attempt>,
    },
    Findings {
        findings: Vec<Finding>,
    },
    Parked {
        parked: Option<Parked>,
    },
    Jobs {
        jobs: Vec<JobInfo>,
    },
    Problems {
        problems: Vec<Problem>,
        /// A sentence for each reason why there may be more.
        unknown: Vec<String>,
    },
    /// The conversation has changed in a way that only a new snapshot tells.
    Reload,
    /// The conversation has left this window.
    Closed {
        reason: String,
    },
    Proposal {
        hunks: std::sync::Arc<Vec<HunkInfo>>,
    },
    /// Follows every accept and undo.
    Outcome {
        outcome: Outcome,
    },
    Usage {
        usage: UsageInfo,
        context: Option<ContextUse>,
        /// Of all the conversation's runs.
        total: UsageInfo,
    },
}

/// How a run ended that is not done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Ending {
    pub(crate) state: RunState,
    pub(crate) reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub(crate) failure: Option<Failure>,
}

/// An image that the user has sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Picture {
    /// For `pairls.image`.
    pub(crate) id: String,
    pub(crate) media_type: String,
    pub(crate) bytes: usize,
    /// Its `data:` URL, which is stored but too long for a snapshot or an event.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(skip))]
    pub(crate) url: Option<Arc<str>>,
}

/// How full the model's context window was after its last reply, in tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct ContextUse {
    pub(crate) used: u64,
    pub(crate) window: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, serde::Deserialize))]
pub(crate) struct Wait {
    pub(crate) cause: WaitCause,
    /// Until the retry, or since the provider last sent anything.
    pub(crate) seconds: u64,
    pub(crate) message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, serde::Deserialize))]
#[serde(rename_all = "lowercase")]
pub(crate) enum WaitCause {
    Retry,
    Silence,
}

/// A proposal that waits for the user to come back to its git branch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, serde::Deserialize))]
pub(crate) struct Parked {
    pub(crate) branch: String,
    pub(crate) hunks: usize,
}

/// A command in the background.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, serde::Deserialize))]
#[serde(rename_all = "camelCase")]
pub(crate) struct JobInfo {
    pub(crate) id: usize,
    pub(crate) command: String,
    pub(crate) running: bool,
    /// They reach its listening ports from the user's machine.
    pub(crate) urls: Vec<String>,
    /// `None` while it runs, and if it was stopped.
    pub(crate) exit_code: Option<i32>,
    /// The project's files of variables, such as `.env`, that it cannot read.
    pub(crate) hidden: Vec<String>,
}

impl std::fmt::Display for JobInfo {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let state = match self.exit_code {
            _ if !self.urls.is_empty() => self.urls.join(" "),
            _ if self.running => "running".into(),
            Some(code) => format!("ended with code {code}"),
            None => "stopped".into(),
        };
        let command = crate::text::ellipsize(&crate::text::one_line(&self.command), 60);
        write!(formatter, "Job {} · {command} · {state}", self.id)
    }
}

/// An error that the proposal adds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, serde::Deserialize))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Problem {
    pub(crate) uri: String,
    /// The name to show.
    pub(crate) path: String,
    /// Of the view, from 0.
    pub(crate) line: usize,
    pub(crate) message: String,
    /// The language server that found it.
    pub(crate) source: String,
    /// The hunk that has written the line, or else the nearest in the file.
    pub(crate) hunk: Option<String>,
    /// The same place in the user's own text.
    pub(crate) users_uri: String,
    pub(crate) users_line: usize,
}

impl Problem {
    /// What to say beside the check. `None` if there is nothing to say.
    pub(crate) fn summary(problems: &[Self], unknown: &[String]) -> Option<String> {
        let (count, reasons) = (crate::text::counted(problems.len(), "error"), unknown.join("; "));
        match (problems.is_empty(), unknown.is_empty()) {
            (true, true) => None,
            (true, false) => {
                Some(format!("Whether the proposal adds errors is not known: {reasons}"))
            }
            (false, true) => Some(format!("The proposal adds {count}")),
            (false, false) => {
                Some(format!("The proposal adds {count}, and perhaps more: {reasons}"))
            }
        }
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}:{}: {} ({})", self.path, self.line + 1, self.message, self.source)
    }
}

/// The two kinds of streamed text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Block {
    Reasoning,
    Text,
}

/// The result of the project's check, for the text as it is now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, serde::Deserialize))]
pub(crate) struct Check {
    pub(crate) command: String,
    pub(crate) state: CheckState,
    pub(crate) label: String,
    /// The result is for a text of which only a part has been accepted.
    #[serde(skip)]
    pub(crate) is_partly_accepted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, serde::Deserialize))]
#[serde(rename_all = "lowercase")]
pub(crate) enum CheckState {
    Running,
    Passed,
    Failed,
    Unchecked,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub(crate) enum RunState {
    /// There has been no run yet.
    #[default]
    Idle,
    Running,
    Waiting,
    Done,
    Stopped,
    Cancelled,
    Failed,
}

/// The failures that a front end can help with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Failure {
    Settings,
    NoModel,
    NoKey,
    /// The provider has turned down the key or the sign-in.
    BadKey,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct UsageInfo {
    pub(crate) input_tokens: u64,
    /// The part of the input that was read from a cache.
    pub(crate) cached_tokens: u64,
    pub(crate) output_tokens: u64,
    /// In US dollars, if every price is known.
    pub(crate) cost: Option<f64>,
    /// Whether any of it counts against the user's ChatGPT plan.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(test, ts(as = "Option<bool>", optional))]
    pub(crate) on_chatgpt_plan: bool,
}

pub(crate) const CHATGPT_USAGE_PAGE: &str = "https://chatgpt.com/settings/usage";

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, serde::Deserialize))]
#[serde(rename_all = "camelCase")]
pub(crate) struct HunkInfo {
    pub(crate) id: String,
    pub(crate) kind: HunkKind,
    pub(crate) uri: String,
    /// The name to show.
    pub(crate) path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub(crate) new_uri: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub(crate) new_path: Option<String>,
    pub(crate) added: usize,
    pub(crate) removed: usize,
    pub(crate) range: Range,
    pub(crate) old_text: String,
    pub(crate) new_text: String,
    pub(crate) conflict: bool,
    /// A program writes its file, so all hunks there are one decision.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(test, ts(as = "Option<bool>", optional))]
    pub(crate) generated: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(test, ts(as = "Option<Vec<WordChange>>", optional))]
    pub(crate) words: Vec<WordChange>,
}

/// The start and end in a hunk's old text, and then in its new text, in code points.
pub(crate) type WordChange = [usize; 4];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, serde::Deserialize))]
#[serde(rename_all = "lowercase")]
pub(crate) enum HunkKind {
    Edit,
    Create,
    Delete,
    Rename,
}

impl RunState {
    pub(crate) fn is_going(self) -> bool {
        matches!(self, Self::Running | Self::Waiting)
    }

    pub(crate) fn name(self) -> &'static str {
        ["idle", "running", "waiting", "done", "stopped", "cancelled", "failed"][self as usize]
    }
}

impl Ending {
    pub(crate) fn interrupted() -> Self {
        Self { state: RunState::Stopped, reason: Some("it was interrupted".into()), failure: None }
    }
}

impl Block {
    pub(crate) fn start(self, id: String) -> Event {
        match self {
            Self::Reasoning => Event::ReasoningStart { id },
            Self::Text => Event::TextStart { id },
        }
    }

    pub(crate) fn delta(self, id: String, content: String) -> Event {
        match self {
            Self::Reasoning => Event::ReasoningDelta { id, content },
            Self::Text => Event::TextDelta { id, content },
        }
    }

    pub(crate) fn complete(self, id: String) -> Event {
        match self {
            Self::Reasoning => Event::ReasoningComplete { id },
            Self::Text => Event::TextComplete { id },
        }
    }
}

impl Events {
    pub(crate) fn new(sink: impl Fn(Option<&str>, Event) + Send + Sync + 'static) -> Self {
        Self { sink: Arc::new(sink), step: None }
    }

    pub(crate) fn ignored() -> Self {
        Self::new(|_, _| {})
    }

    pub(crate) fn send(&self, event: Event) {
        (self.sink)(self.step(), event);
    }

    /// Sends a whole block of text.
    pub(crate) fn say(&self, text: &str) {
        let id = super::fresh_id("b");
        self.send(Block::Text.start(id.clone()));
        self.send(Block::Text.delta(id.clone(), text.to_owned()));
        self.send(Block::Text.complete(id));
    }

    /// The same, but for the blocks of text.
    pub(crate) fn without_text(&self) -> Self {
        let sink = self.sink.clone();
        let filter = move |step: Option<&str>, event| match event {
            Event::TextStart { .. }
            | Event::TextDelta { .. }
            | Event::TextComplete { .. }
            | Event::TextWasReasoning { .. } => {}
            event => sink(step, event),
        };
        Self { sink: Arc::new(filter), step: self.step.clone() }
    }

    pub(crate) fn step(&self) -> Option<&str> {
        self.step.as_deref()
    }

    pub(crate) fn in_step(&self, step: &str) -> Self {
        Self { sink: self.sink.clone(), step: Some(step.into()) }
    }
}

impl std::ops::Add for UsageInfo {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        // Where nothing was used, no price is missing.
        let cost =
            |own: Self| own.cost.or((own.input_tokens + own.output_tokens == 0).then_some(0.0));
        Self {
            input_tokens: self.input_tokens + other.input_tokens,
            cached_tokens: self.cached_tokens + other.cached_tokens,
            output_tokens: self.output_tokens + other.output_tokens,
            cost: cost(self).zip(cost(other)).map(|(own, other)| own + other),
            on_chatgpt_plan: self.on_chatgpt_plan || other.on_chatgpt_plan,
        }
    }
}

impl std::fmt::Display for UsageInfo {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { input_tokens, cached_tokens, output_tokens, cost, on_chatgpt_plan } = self;
        let cost = match cost {
            _ if *on_chatgpt_plan => {
                format!("using ChatGPT plan (Manage usage: {CHATGPT_USAGE_PAGE})")
            }
            Some(cost) => format!("${cost:.4}"),
            None => "cost unknown".into(),
        };
        write!(
            formatter,
            "{input_tokens} tokens in ({cached_tokens} cached), {output_tokens} out, {cost}"
        )
    }
}
