//! The `bash_stop` tool.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolError, ToolResult, bash_log,
    docs::{Docs, Example},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BashStop {
    id: usize,
}

impl Call for BashStop {
    const NAME: &'static str = "bash_stop";
    const EFFECT: Effect = Effect::Acts;
    const DOCS: Docs = Docs {
        summary: "End a background job. Leave one running that the user is to try.",
        related: &["bash_run", "bash_log"],
        examples: &[Example {
            purpose: "a job that runs `sleep 100`",
            arguments: r#"{"id":1}"#,
            result: "[Job 1 was stopped]\n",
        }],
        ..Docs::NONE
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        let jobs = &context.shell.memory.jobs;
        let job = jobs.get(self.id).ok_or_else(|| {
            let running: String =
                jobs.running().iter().map(|job| format!("\n{}", job.info())).collect();
            ToolError(format!("there is no job {}{running}", self.id))
        })?;
        job.stop_and_wait().await;
        Ok(bash_log::last_lines(&context, &job))
    }
}
