//! The `write_todos` tool.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolResult,
    docs::{Docs, Example},
};
use crate::host::{Event, Todo, TodoStatus};

const MAX_TODOS: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteTodos {
    /// The whole list: each item's `content`, and its `status` of `pending`, `in_progress`,
    /// `completed`, `failed` or `cancelled`.
    todos: Vec<Todo>,
}

impl Call for WriteTodos {
    const NAME: &'static str = "write_todos";
    const EFFECT: Effect = Effect::Plans;
    const DOCS: Docs = Docs {
        summary: "Replace your todo list, which the user watches.",
        returns: "How many items are open.",
        hints: &["Update it as each step starts and ends, in the same reply as other calls."],
        edge_cases: &["An empty list clears it."],
        constraints: &["At most one item is in progress.", "At most 100 items."],
        not_for: "Work of fewer than three steps.",
        related: &[],
        examples: &[Example {
            purpose: "a plan",
            arguments: r#"{"todos":[{"content":"Fix the tax","status":"in_progress"},{"content":"Add a test","status":"pending"}]}"#,
            result: "Saved the list: 2 of 2 open.",
        }],
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        let Self { todos } = self;
        if todos.len() > MAX_TODOS || todos.iter().any(|todo| todo.content.trim().is_empty()) {
            return Err("give at most 100 items, each with some `content`".into());
        }
        if todos.iter().filter(|todo| todo.status == TodoStatus::InProgress).count() > 1 {
            return Err("only one item can be `in_progress`; the list is unchanged".into());
        }
        let open = todos.iter().filter(|todo| todo.is_open()).count();
        let result = format!("Saved the list: {open} of {} open.", todos.len());
        (context.events)(Event::Todos { todos });
        Ok(result)
    }
}
