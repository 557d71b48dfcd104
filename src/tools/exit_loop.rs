//! The `exit_loop` tool. The workflow carries it out.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, Signal, ToolContext, ToolResult,
    docs::{Docs, Example},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ExitLoop {
    #[serde(default)]
    reason: String,
}

impl Call for ExitLoop {
    const NAME: &'static str = "exit_loop";
    const EFFECT: Effect = Effect::Plans;
    const DOCS: Docs = Docs {
        summary: "End the workflow's loop that you are in, as the work needs no more rounds.",
        examples: &[Example {
            purpose: "when all is well",
            arguments: r#"{"reason":"The tests pass"}"#,
            result: "The loop ends.",
        }],
        ..Docs::NONE
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        context.signal(Signal::ExitLoop(self.reason));
        Ok("The loop ends.".into())
    }
}
