//! Ground truth: running the project's check before a run ends, and commands that the user asks for.

use serde_json::json;

use super::{Halt, Task, calls};
use crate::{
    context::playbook,
    shell::{Consent, Invocation},
    text::patch::HunkId,
    tools::{self, ToolContext, ToolError, ToolResult},
};

/// How often a failed check goes back to the model.
const MAX_ROUNDS: usize = 3;

pub(super) struct Checker<'a> {
    command: Option<&'a str>,
    at_start: Vec<HunkId>,
    /// The proposal when a failure last went back to the model.
    at_failure: Option<Vec<HunkId>>,
    rounds: usize,
}

impl<'a> Checker<'a> {
    pub(super) fn new(Task { context, role, .. }: &'a Task) -> Self {
        let command = context.settings.check().filter(|_| role.is_checked);
        Self {
            command,
            at_start: command.map(|_| pending(context)).unwrap_or_default(),
            at_failure: None,
            rounds: 0,
        }
    }

    /// Runs the check if the run has changed something. Returns a failure for the model to fix.
    pub(super) async fn failure(&mut self, context: &ToolContext) -> Option<String> {
        let command = self.command?;
        let is_new = |known: &Vec<HunkId>| pending(context).iter().any(|id| !known.contains(id));
        let has_passed =
            || context.shell.memory.checks.passed(command, context.view.proposal()) == Some(true);
        if !is_new(self.at_failure.as_ref().unwrap_or(&self.at_start)) || has_passed() {
            return None;
        }
        let output = run(context, command).await?.err()?;
        self.at_failure = Some(pending(context));
        self.rounds += 1;
        if context.settings.playbook {
            playbook::note(
                context.view.scope().base(),
                &format!("The check `{command}` ran on the agent's changes, and {output}"),
            );
        }
        (self.rounds <= MAX_ROUNDS)
            .then(|| format!("The project's check `{command}` ran on your changes, and {output}"))
    }
}

fn pending(context: &ToolContext) -> Vec<HunkId> {
    context.view.proposal().items().iter().map(|item| item.id).collect()
}

/// Runs the check as a call that the user can watch. `None` if it came to no verdict.
pub(crate) async fn run(context: &ToolContext, command: &str) -> Option<ToolResult> {
    let checks = &context.shell.memory.checks;
    let mut has_verdict = false;
    checks.set_running(true);
    let call = as_call(context, "check", command, async |context| {
        let outcome = context.shell.check(&context.view, command, &context.stream()).await;
        checks.set_running(false);
        let outcome = outcome
            .map_err(|refusal| ToolError(refusal.to_string()))?
            .ok_or("not checked: it was not allowed to run as it needs")?;
        has_verdict = true;
        tools::report(context, &outcome)
    });
    let result = call.await;
    has_verdict.then_some(result)
}

/// Runs a workflow's command, or the user's own, as a call that they can watch.
pub(crate) async fn command(
    context: &ToolContext,
    command: &str,
    is_users_own: bool,
) -> ToolResult {
    let invocation =
        Invocation { command: command.to_owned(), is_users_own, ..Invocation::default() };
    let call =
        as_call(context, if is_users_own { "shell" } else { "run" }, command, async |context| {
            let outcome =
                context.shell.run_and_note(&context.view, invocation, &context.stream()).await;
            tools::report(context, &outcome.map_err(|refusal| ToolError(refusal.to_string()))?)
        });
    call.await
}

/// Installs dependencies in the real workspace.
pub(crate) async fn install(
    context: &ToolContext,
    command: &str,
    is_agreed: bool,
) -> Result<(), Halt> {
    let invocation =
        Invocation { command: command.to_owned(), timeout_s: Some(1_800), ..Invocation::default() };
    let call = as_call(context, "install", command, async |context| {
        let outcome = context
            .shell
            .run_in_workspace(
                &context.view,
                invocation,
                if is_agreed { Consent::Given } else { Consent::Ask },
                &context.stream(),
            )
            .await;
        tools::report(context, &outcome.map_err(|refusal| ToolError(refusal.to_string()))?)
    });
    Ok(call.await.map(drop)?)
}

async fn as_call(
    context: &ToolContext,
    name: &str,
    command: &str,
    work: impl AsyncFnOnce(&ToolContext) -> ToolResult,
) -> ToolResult {
    context.reread(Vec::new).await;
    let context = calls::of_our_own(context, name);
    calls::start(&context, name, json!({ "command": command }));
    let result = work(&context).await;
    calls::end(&context, name, &result);
    result
}
