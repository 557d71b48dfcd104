//! The `bash_run` tool.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolError, ToolResult, bash_log,
    docs::{Docs, Example},
};
use crate::shell::{Access, Consent, Invocation, Outcome};

const MAX_TIMEOUT_S: u64 = 3_600;
/// How long a new job is watched for its end or its first port.
const FIRST_LOOK: Duration = Duration::from_secs(3);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BashRun {
    command: String,
    timeout_s: Option<u64>,
    /// For a server or watcher, which the user can then open.
    #[serde(default)]
    background: bool,
    /// Ask the user for it, as for an install or a local database.
    #[serde(default)]
    network: bool,
    /// Ask the user for these, such as `.env`. Values are masked.
    #[serde(default)]
    secret_files: Vec<String>,
    /// Ask the user to run it on their own files, as `git commit` needs.
    #[serde(default)]
    real_workspace: bool,
}

impl Call for BashRun {
    const NAME: &'static str = "bash_run";
    const EFFECT: Effect = Effect::Acts;
    const DOCS: Docs = Docs {
        summary: "Run a command on a copy of the workspace with your edits.",
        returns: "The output, or its ends and the lines that look like failures, and the exit code.",
        hints: &["Files that it changes join your edits, unless they are ignored."],
        edge_cases: &[
            "Whatever it starts ends with it, unless it is a `background` job. A job follows your edits, shares the other commands' network, and outlives the run.",
        ],
        constraints: &[
            "No input, no terminal, and no network unless you ask.",
            "Git works on a copy; commits and branches need `real_workspace`.",
        ],
        not_for: "Reading, searching or editing files.",
        verify_with: "",
        related: &["bash_log", "bash_stop"],
        rare: &["timeout_s", "secret_files"],
        examples: &[Example {
            purpose: "a quick look",
            arguments: r#"{"command":"wc -l < src/shop.py"}"#,
            result: "5\n[Exit code 0]\n",
        }],
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        Invocation::check(&self.command)?;
        if self.command.trim_start().starts_with("apply_patch ") {
            return Err("apply_patch is no command here; use your tool for editing files".into());
        }
        let invocation = Invocation {
            command: self.command,
            timeout_s: self
                .timeout_s
                .filter(|seconds| *seconds > 0)
                .map(|seconds| seconds.min(MAX_TIMEOUT_S)),
            access: Access {
                network: self.network,
                secret_files: self.secret_files.into_iter().collect(),
            },
            ..Invocation::default()
        };
        if self.background {
            return start_job(&context, invocation, self.real_workspace).await;
        }
        let (shell, stream) = (&context.shell, context.stream());
        let outcome = match self.real_workspace {
            true if !context.permits.edits => {
                return Err("you may not change files, so not run in the real workspace".into());
            }
            true => {
                shell
                    .run_in_workspace(&context.view, invocation, Consent::AskAndAccept, &stream)
                    .await
            }
            // What the command changes is dropped with the fork.
            false if !context.permits.edits => shell
                .run_and_note(&context.view.fork().view, invocation, &stream)
                .await
                .map(Outcome::with_changes_dropped),
            false => shell.run_and_note(&context.view, invocation, &stream).await,
        };
        report(&context, &outcome.map_err(|refusal| ToolError(refusal.to_string()))?)
    }
}

async fn start_job(context: &ToolContext, invocation: Invocation, is_real: bool) -> ToolResult {
    if is_real || !context.permits.edits || !context.shell.takes_jobs() {
        return Err("a job runs only in the conversation's own shadow, for an agent that may change files. Start the server and its client in one command".into());
    }
    let started = context.shell.start_job(&context.view, invocation, false).await;
    let job = started.map_err(|refusal| ToolError(refusal.to_string()))?;
    bash_log::wait(&job, FIRST_LOOK, || job.is_listening()).await;
    let result = bash_log::last_lines(context, &job);
    if job.has_failed() {
        Err(ToolError(format!("the command failed.\n{result}")))
    } else {
        Ok(result)
    }
}

/// The user has watched the output go by, and gets only the footer.
pub(crate) fn report(context: &ToolContext, outcome: &Outcome) -> ToolResult {
    let footer = outcome.footer();
    context.conclude_stream(&footer);
    *context.call.end.lock() = outcome.exit.into();
    let result =
        outcome.output.summary(context.budget().bytes().saturating_sub(footer.len()).max(1_000))
            + &footer;
    if outcome.exit.is_success() {
        Ok(result)
    } else {
        Err(ToolError(format!("the command failed.\n{result}")))
    }
}
