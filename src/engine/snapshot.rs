//! What `pairls.status` returns: all that a panel needs to redraw.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::transcript::Entry;
use crate::host::{
    Attempt, Check, ContextUse, Event, Finding, HunkInfo, JobInfo, Parked, Problem, Question,
    RunState, StepState, Todo, UsageInfo,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Snapshot {
    pub(crate) conversation: Option<String>,
    pub(crate) run: Option<String>,
    /// The run's last event that this reflects.
    pub(crate) seq: u64,
    pub(crate) title: String,
    pub(crate) state: RunState,
    pub(crate) reason: Option<String>,
    pub(crate) mode: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) text: String,
    pub(crate) started_at: Option<u64>,
    pub(crate) ended_at: Option<u64>,
    pub(crate) todos: Vec<Todo>,
    pub(crate) usage: UsageInfo,
    /// Of all the conversation's runs.
    pub(crate) total_usage: UsageInfo,
    pub(crate) context: Option<ContextUse>,
    #[serde(deserialize_with = "afresh")]
    pub(crate) question: Option<Question>,
    #[serde(deserialize_with = "afresh")]
    pub(crate) check: Option<Check>,
    #[serde(deserialize_with = "afresh")]
    pub(crate) hunks: Arc<Vec<HunkInfo>>,
    #[serde(deserialize_with = "afresh")]
    pub(crate) parked: Option<Parked>,
    #[serde(deserialize_with = "afresh")]
    pub(crate) jobs: Vec<JobInfo>,
    #[serde(deserialize_with = "afresh")]
    pub(crate) problems: Vec<Problem>,
    /// A sentence for each reason why there may be more.
    #[serde(deserialize_with = "afresh")]
    pub(crate) problems_unknown: Vec<String>,
    /// Of the last run, in the order that they started.
    pub(crate) steps: Vec<Step>,
    pub(crate) attempts: Vec<Attempt>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) transcript: Vec<Entry>,
    #[serde(deserialize_with = "afresh")]
    pub(crate) modes: Vec<ModeInfo>,
    pub(crate) models: Vec<String>,
    /// The URI of the folder that paths start from.
    #[serde(deserialize_with = "afresh")]
    pub(crate) root: Option<String>,
    #[serde(deserialize_with = "afresh")]
    pub(crate) last_request: Option<RequestInfo>,
    /// Those in this window that have a run or a job going, or pending or parked hunks.
    pub(crate) conversations: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Step {
    /// Its parent's path, a slash, and its name.
    pub(crate) step: String,
    pub(crate) name: String,
    pub(crate) kind: String,
    /// What it is to do, in Markdown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub(crate) title: Option<String>,
    pub(crate) state: StepState,
    pub(crate) summary: String,
    pub(crate) todos: Vec<Todo>,
    /// With that of the steps inside it.
    pub(crate) usage: UsageInfo,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct ModeInfo {
    pub(crate) name: String,
    pub(crate) description: String,
}

/// What the user chose for their last request.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct RequestInfo {
    pub(crate) mode: String,
    pub(crate) options: serde_json::Map<String, serde_json::Value>,
    /// `None` is the one that the settings give.
    pub(crate) model: Option<String>,
}

/// For what is worked out again when a conversation is restored.
fn afresh<'a, D: serde::Deserializer<'a>, T: Default>(stored: D) -> Result<T, D::Error> {
    serde::de::IgnoredAny::deserialize(stored).map(|_| T::default())
}

impl Snapshot {
    /// All but the transcript, which keeps itself.
    pub(super) fn take_in(&mut self, step: Option<&str>, event: &Event, time: u64) {
        let own = step.and_then(|path| self.steps.iter_mut().rfind(|own| own.step == path));
        match (event, own) {
            (Event::RunStart { mode, prompt, .. }, _) => {
                (self.state, self.reason, self.mode) =
                    (RunState::Running, None, Some(mode.clone()));
                (self.started_at, self.ended_at) = (Some(time), None);
                (self.text, self.usage, self.steps) = Default::default();
                if self.title.is_empty() {
                    self.title = crate::text::ellipsize(&crate::text::one_line(prompt), 80);
                }
            }
            (Event::RunEnd { state, reason, standing, .. }, _) => {
                let (state, reason) =
                    standing.as_ref().map_or((state, reason), |own| (&own.state, &own.reason));
                (self.state, self.reason, self.ended_at) = (*state, reason.clone(), Some(time))
            }
            (Event::Iteration { model, .. } | Event::Retry { model, .. }, _) => {
                self.model = Some(model.clone())
            }
            (Event::Question { question }, _) => {
                self.state = if question.is_some() { RunState::Waiting } else { RunState::Running };
                self.question.clone_from(question);
            }
            (Event::Todos { todos, .. }, _) => self.todos.clone_from(todos),
            (Event::Proposal { hunks }, _) => self.hunks.clone_from(hunks),
            (Event::Check { check }, _) => self.check.clone_from(check),
            (Event::Usage { usage, context, total }, _) => {
                (self.usage, self.total_usage) = (*usage, *total);
                self.context = context.or(self.context);
            }
            (Event::Parked { parked }, _) => self.parked.clone_from(parked),
            (Event::Jobs { jobs }, _) => self.jobs.clone_from(jobs),
            (Event::Problems { problems, unknown }, _) => {
                (self.problems, self.problems_unknown) = (problems.clone(), unknown.clone())
            }
            (Event::Attempts { attempts }, _) => self.attempts.clone_from(attempts),
            (Event::Findings { findings }, _) => self.findings.clone_from(findings),
            (Event::StepStart { name, kind, title }, _) => self.steps.push(Step {
                step: step.unwrap_or_default().to_owned(),
                name: name.clone(),
                kind: kind.clone(),
                title: title.clone(),
                state: StepState::Running,
                summary: String::new(),
                todos: Vec::new(),
                usage: UsageInfo::default(),
            }),
            (Event::StepEnd { state, summary }, Some(own)) => {
                (own.state, own.summary) = (*state, summary.clone())
            }
            (Event::StepTodos { todos }, Some(own)) => own.todos.clone_from(todos),
            (Event::StepUsage { usage }, Some(own)) => own.usage = *usage,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;
    use ts_rs::{Config, TS};

    use super::*;
    use crate::{
        context::mentions::Completion,
        engine::{Envelope, ErrorCode},
        host::{
            Action, CallKind, CheckState, Choice, Ending, Failure, FileChange, HunkKind, Left,
            LeftCause, Lookup, LookupKind, LookupResult, Outcome, Picture, QuestionKind, Severity,
            TodoStatus, Wait, WaitCause,
        },
        store::Summary,
        text::position::{Position, Range},
    };

    #[test]
    fn the_vs_code_clients_types_are_current() {
        let config = Config::new().with_large_int("number");
        macro_rules! declarations {
            ($($name:ty),*) => { [$(format!("export {}\n", <$name>::decl(&config))),*].join("\n") };
        }
        let types = declarations!(
            Snapshot,
            Entry,
            ModeInfo,
            RequestInfo,
            CallKind,
            FileChange,
            Ending,
            Picture,
            Envelope,
            Event,
            RunState,
            Failure,
            ContextUse,
            Outcome,
            Action,
            Left,
            LeftCause,
            ErrorCode,
            Wait,
            WaitCause,
            Todo,
            TodoStatus,
            UsageInfo,
            HunkInfo,
            HunkKind,
            Question,
            QuestionKind,
            Choice,
            Check,
            CheckState,
            Parked,
            JobInfo,
            Problem,
            Step,
            StepState,
            Attempt,
            Finding,
            Severity,
            Summary,
            Completion,
            Lookup,
            LookupKind,
            LookupResult,
            Range,
            Position,
            Value
        );
        let expected = format!(
            "// Generated from the Rust types: UPDATE_TYPES=1 cargo test types_are_current\n\n{types}"
        );
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/editors/vscode/src/protocol.ts");
        if std::env::var_os("UPDATE_TYPES").is_some() {
            std::fs::write(path, &expected).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == expected,
            "its first line says how to update {path}"
        );
    }
}
