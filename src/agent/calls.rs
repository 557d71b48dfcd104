//! Running the tool calls of one reply.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::Value;

use super::Task;
use crate::{
    host::Event,
    model::{ToolCall, ToolResult},
    tools::{Effect, TOOLS, Tool, ToolContext, ToolError},
};

const MAX_SIDE_BY_SIDE: usize = 16;

/// In order, except that neighbouring reads run side by side.
pub(super) async fn run(task: &Task, tools: &[&Tool], calls: &[ToolCall]) {
    let reads =
        |call: &ToolCall| find(tools, &call.name).is_ok_and(|tool| tool.effect == Effect::Reads);
    let groups: Vec<_> = calls
        .chunk_by(|a, b| reads(a) && reads(b))
        .flat_map(|group| group.chunks(MAX_SIDE_BY_SIDE))
        .collect();
    for group in groups {
        let contexts: Vec<_> =
            group.iter().map(|call| task.context.for_call(call.id.clone())).collect();
        for (call, context) in group.iter().zip(&contexts) {
            start(
                context,
                &call.name,
                call.parsed_arguments().unwrap_or_else(|_| Value::from(call.arguments.as_str())),
            );
        }
        let runs = group.iter().zip(&contexts).map(|(call, context)| run_one(context, tools, call));
        for result in futures::future::join_all(runs).await {
            task.session.add_result(result);
        }
    }
}

async fn run_one(context: &ToolContext, tools: &[&Tool], call: &ToolCall) -> ToolResult {
    let outcome = async {
        let tool = find(tools, &call.name)?;
        let arguments = call
            .parsed_arguments()
            .map_err(|error| ToolError(format!("the arguments are not valid JSON: {error}")))?;
        tool.run(arguments, context.clone()).await
    };
    let outcome = outcome.await;
    end(context, &call.name, &outcome);
    let is_error = outcome.is_err();
    ToolResult {
        call_id: call.id.clone(),
        content: outcome.unwrap_or_else(|error| error.0),
        is_error,
    }
}

/// The context for a step that the user sees as a call, though the model made none.
pub(super) fn of_our_own(context: &ToolContext, name: &str) -> ToolContext {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    context.for_call(format!("{name}-{}", NEXT_ID.fetch_add(1, Ordering::Relaxed)))
}

pub(super) fn start(context: &ToolContext, name: &str, arguments: Value) {
    (context.events)(Event::tool_start(context.call.id.clone(), name.to_owned(), arguments));
}

pub(super) fn end(context: &ToolContext, name: &str, outcome: &Result<String, ToolError>) {
    if !context.call.was_streamed.load(Ordering::Relaxed) {
        let (Ok(output) | Err(ToolError(output))) = outcome;
        context.stream()(output);
    }
    (context.events)(Event::ToolEnd {
        id: context.call.id.clone(),
        name: name.to_owned(),
        ok: outcome.is_ok(),
    });
}

fn find<'a>(tools: &[&'a Tool], name: &str) -> Result<&'a Tool, ToolError> {
    tools.iter().find(|tool| tool.name == name).copied().ok_or_else(|| {
        let exists = TOOLS.iter().any(|tool| tool.name == name);
        let problem =
            if exists { "is not available in this read-only mode" } else { "is not a tool" };
        let names: Vec<_> = tools.iter().map(|tool| tool.name).collect();
        ToolError(format!("`{name}` {problem}. The tools are: {}", names.join(", ")))
    })
}
