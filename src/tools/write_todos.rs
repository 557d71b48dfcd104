//! The `write_todos` tool.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolResult,
    docs::{Docs, Example},
};
use crate::host::Todo;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteTodos {
    todos: Vec<Todo>,
    /// Why you changed the steps.
    reason: Option<String>,
}

impl Call for WriteTodos {
    const NAME: &'static str = "write_todos";
    const EFFECT: Effect = Effect::Plans;
    const DOCS: Docs = Docs {
        summary: "Replace your todo list, which the user sees.",
        returns: "How many items are open.",
        hints: &["Update it at each step, in the same reply as other calls."],
        edge_cases: &["An empty list clears it."],
        constraints: &["At most one item is in progress.", "One call a reply."],
        not_for: "Work of fewer than three steps.",
        verify_with: "",
        related: &[],
        rare: &["tools", "result", "error", "reason"],
        examples: &[Example {
            purpose: "a plan",
            arguments: r#"{"todos":[{"content":"Fix the tax","status":"in_progress"}]}"#,
            result: "Saved the list: 1 of 1 open.",
        }],
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        context.todos.replace(&context, self.todos, self.reason)
    }
}
