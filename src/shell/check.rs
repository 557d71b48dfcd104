//! The project's check, whose result belongs to one exact text.

use parking_lot::Mutex;

use super::{Invocation, Outcome, Refusal, Shell, Stream};
use crate::{
    host::{Check, CheckState},
    text::counted,
    workspace::{ProposalHandle, Scope, Texts, View},
};

const MAX_OUTPUT_BYTES: usize = 1_200;

#[derive(Default)]
pub(crate) struct Checks(Mutex<State>);

#[derive(Default)]
struct State {
    is_running: bool,
    /// The last result with the proposal, and the last without it.
    results: [Option<CheckResult>; 2],
}

struct CheckResult {
    command: String,
    passed: bool,
    /// The gist of its output.
    output: String,
    texts: Texts,
    scope: Scope,
    pending: usize,
}

impl Shell {
    /// Runs the check on `view`. `None` means that the user declined what it needs.
    pub(crate) async fn check(
        &self,
        view: &View,
        command: &str,
        stream: &Stream,
    ) -> Result<Option<Outcome>, Refusal> {
        match self
            .run_and_note(
                view,
                Invocation { command: command.to_owned(), ..Invocation::default() },
                stream,
            )
            .await
        {
            Ok(outcome) => Ok((!outcome.was_denied_access).then_some(outcome)),
            Err(Refusal::Declined(_) | Refusal::NobodyToAsk) => Ok(None),
            Err(refusal) => Err(refusal),
        }
    }

    /// As [`Self::run`], keeping the result if the command is the project's check.
    pub(crate) async fn run_and_note(
        &self,
        view: &View,
        invocation: Invocation,
        stream: &Stream,
    ) -> Result<Outcome, Refusal> {
        let command = invocation.command.trim().to_owned();
        let outcome = self.run(view, invocation, stream).await?;
        if self.settings.check() == Some(&command)
            && !outcome.was_denied_access
            && !self.cancel.is_cancelled()
        {
            let pending = view.proposal().items().len();
            let result = CheckResult {
                command,
                passed: outcome.exit.is_success(),
                output: gist(&outcome.output.summary(MAX_OUTPUT_BYTES)) + &outcome.footer(),
                texts: outcome.texts.clone(),
                scope: view.scope().clone(),
                pending,
            };
            self.memory.checks.0.lock().results[usize::from(view.is_throwaway())] = Some(result);
        }
        Ok(outcome)
    }
}

/// Its reader may have no tools, so the pointer to the log is left out.
fn gist(summary: &str) -> String {
    summary.split_inclusive('\n').filter(|line| !line.starts_with(super::LOG_NOTICE)).collect()
}

impl Checks {
    /// Takes over a fork's result, which counts for as long as the text is the same.
    pub(crate) fn adopt(&self, fork: &Self) {
        if let Some(result) = fork.0.lock().results[0].take() {
            self.0.lock().results[0] = Some(result);
        }
    }

    pub(crate) fn set_running(&self, is_running: bool) {
        self.0.lock().is_running = is_running;
    }

    /// Whether `command` passed on the proposal's text as it is now, if it has run on that.
    pub(crate) fn passed(&self, command: &str, proposal: &ProposalHandle) -> Option<bool> {
        self.0.lock().valid(command, proposal, false).map(|(passed, _)| passed)
    }

    /// What `command` said, if it has failed on the proposal's text as it is now.
    pub(crate) fn failure(&self, command: &str, proposal: &ProposalHandle) -> Option<String> {
        let mut state = self.0.lock();
        state.valid(command, proposal, false).filter(|(passed, _)| !passed)?;
        state.results[0].as_ref().map(|result| result.output.clone())
    }

    pub(crate) fn status(&self, command: &str, proposal: &ProposalHandle) -> Check {
        let mut state = self.0.lock();
        let pending = proposal.items();
        let verdict = |(passed, _): (bool, usize)| {
            if passed { (CheckState::Passed, "passed") } else { (CheckState::Failed, "failed") }
        };
        let (whole, accepted) =
            (state.valid(command, proposal, false), state.valid(command, proposal, true));
        let is_partly_accepted =
            |(_, checked): (bool, usize)| (1..checked).contains(&pending.len());
        let (state, label) = match (whole, accepted.map(verdict)) {
            _ if state.is_running => (CheckState::Running, "checking".to_owned()),
            (None, Some((state, word))) if pending.is_empty() => (state, format!("check {word}")),
            (None, Some((_, word))) => {
                (CheckState::Unchecked, format!("not checked; {word} without the pending hunks"))
            }
            (None, None) => (CheckState::Unchecked, "not checked".to_owned()),
            (Some(result), accepted) => {
                let (state, word) = verdict(result);
                let more = counted(pending.len(), "more hunk");
                let label = if is_partly_accepted(result) {
                    format!("{word} with {more}")
                } else {
                    format!("check {word}")
                };
                let alone = accepted
                    .filter(|_| !pending.is_empty())
                    .map(|(_, word)| format!("; {word} without the pending hunks"));
                (state, label + &alone.unwrap_or_default())
            }
        };
        let is_partly_accepted =
            state != CheckState::Running && whole.is_some_and(is_partly_accepted);
        Check { command: command.to_owned(), state, label, is_partly_accepted }
    }
}

impl State {
    /// The verdict, and how many hunks were pending, if a check has run on this very text.
    fn valid(
        &mut self,
        command: &str,
        proposal: &ProposalHandle,
        without_pending: bool,
    ) -> Option<(bool, usize)> {
        let result = self.results[usize::from(without_pending)].as_mut()?;
        (result.command == command
            && result.texts.same(&proposal.texts_now(!without_pending), &result.scope))
        .then_some((result.passed, result.pending))
    }
}
