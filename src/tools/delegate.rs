//! The `delegate` tool. The loop carries it out.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, Signal, ToolContext, ToolError, ToolResult,
    docs::{Docs, Example},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Delegate {
    agent: String,
    /// All that it needs to know.
    task: String,
    /// Give it your history, and let it finish in your place.
    #[serde(default)]
    hand_over: bool,
}

impl Call for Delegate {
    const NAME: &'static str = "delegate";
    const EFFECT: Effect = Effect::Delegates;
    const DOCS: Docs = Docs {
        summary: "Have an agent with a fresh context do a task, and report.",
        hints: &["Calls in one reply run in parallel."],
        examples: &[Example {
            purpose: "a search",
            arguments: r#"{"agent":"explorer","task":"Find the tax rate"}"#,
            result: "It is in src/shop.py.",
        }],
        ..Docs::NONE
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        let names: Vec<_> = context.permits.workers.iter().map(|(name, _)| name.as_str()).collect();
        if !names.contains(&self.agent.as_str()) || self.task.trim().is_empty() {
            return Err(ToolError(format!(
                "give a `task`, and as `agent` one of: {}",
                names.join(", ")
            )));
        }
        let result = format!("Handed over to {}.", self.agent);
        context.signal(Signal::Delegate {
            agent: self.agent,
            task: self.task,
            hands_over: self.hand_over,
        });
        Ok(result)
    }
}
