//! The `bash_run` tool.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolError, ToolResult,
    docs::{Docs, Example},
};
use crate::shell::{Access, Consent, Job, Outcome};

const MAX_TIMEOUT_S: u64 = 3_600;
/// Linux takes no longer argument, and the launcher's has more in it than the command.
const MAX_COMMAND_BYTES: usize = 48 << 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BashRun {
    command: String,
    timeout_s: Option<u64>,
    /// Ask the user for it, as for an install or a local database.
    #[serde(default)]
    network: bool,
    /// Ask the user for these, such as `.env`. Values are masked.
    #[serde(default)]
    secret_files: Vec<String>,
    /// Ask the user to accept your edits and run it there, as `git commit` needs.
    #[serde(default)]
    real_workspace: bool,
}

impl Call for BashRun {
    const NAME: &'static str = "bash_run";
    const EFFECT: Effect = Effect::Acts;
    const DOCS: Docs = Docs {
        summary: "Run a command on a copy of the workspace with your edits.",
        returns: "The output, or its ends and the lines that look like failures, and the exit code.",
        hints: &[
            "Files that it changes join your edits, unless they are ignored.",
            "Whatever it starts ends with it.",
        ],
        edge_cases: &["To try a server, start it and its client in one command."],
        constraints: &[
            "No input, no terminal, and no network unless you ask.",
            "Git can only read, unless `real_workspace` is set.",
        ],
        not_for: "Reading, searching or editing files.",
        verify_with: "",
        related: &["bash_log"],
        rare: &["timeout_s", "secret_files"],
        examples: &[Example {
            purpose: "a quick look",
            arguments: r#"{"command":"wc -l < src/shop.py"}"#,
            result: "5\n[Exit code 0]\n",
        }],
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        if self.command.trim().is_empty()
            || self.command.contains('\0')
            || self.command.len() > MAX_COMMAND_BYTES
        {
            return Err("`command` must be text of at most 48 KiB, and not empty".into());
        }
        if self.command.trim_start().starts_with("apply_patch ") {
            return Err("apply_patch is no command here; use your tool for editing files".into());
        }
        let job = Job {
            command: self.command,
            timeout_s: self
                .timeout_s
                .filter(|seconds| *seconds > 0)
                .map(|seconds| seconds.min(MAX_TIMEOUT_S)),
            access: Access {
                network: self.network,
                secret_files: self.secret_files.into_iter().collect(),
            },
            redirect: None,
        };
        let (shell, stream) = (&context.shell, context.stream());
        let outcome = match self.real_workspace {
            true if !context.permits.edits => {
                return Err("you may not change files, so not run in the real workspace".into());
            }
            true => {
                shell.run_in_workspace(&context.view, job, Consent::AskAndAccept, &stream).await
            }
            // What the command changes is dropped with the fork.
            false if !context.permits.edits => shell
                .run_and_note(&context.view.fork().view, job, &stream)
                .await
                .map(Outcome::with_changes_dropped),
            false => shell.run_and_note(&context.view, job, &stream).await,
        };
        report(&context, &outcome.map_err(|refusal| ToolError(refusal.to_string()))?)
    }
}

/// The user has watched the output go by, and gets only the footer.
pub(crate) fn report(context: &ToolContext, outcome: &Outcome) -> ToolResult {
    let footer = outcome.footer();
    context.conclude_stream(&footer);
    let result =
        outcome.output.summary(context.budget().bytes().saturating_sub(footer.len()).max(1_000))
            + &footer;
    if outcome.exit.is_success() {
        Ok(result)
    } else {
        Err(ToolError(format!("the command failed.\n{result}")))
    }
}
