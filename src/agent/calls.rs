//! Running the tool calls of one reply.

use serde_json::Value;

use super::Task;
use crate::{
    host::Event,
    model::{ToolCall, ToolResult},
    tools::{Effect, TOOLS, Tool, ToolError},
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
        for call in group {
            let arguments =
                call.parsed_arguments().unwrap_or_else(|_| Value::from(call.arguments.as_str()));
            (task.context.events)(Event::tool_start(call.id.clone(), call.name.clone(), arguments));
        }
        for result in
            futures::future::join_all(group.iter().map(|call| run_one(task, tools, call))).await
        {
            task.session.add_result(result);
        }
    }
}

async fn run_one(task: &Task, tools: &[&Tool], call: &ToolCall) -> ToolResult {
    let outcome = async {
        let tool = find(tools, &call.name)?;
        let arguments = call
            .parsed_arguments()
            .map_err(|error| ToolError(format!("the arguments are not valid JSON: {error}")))?;
        tool.run(arguments, task.context.clone()).await
    };
    let (content, ok) = match outcome.await {
        Ok(content) => (content, true),
        Err(ToolError(message)) => (message, false),
    };
    (task.context.events)(Event::ToolOutput { id: call.id.clone(), output: content.clone() });
    (task.context.events)(Event::ToolEnd { id: call.id.clone(), name: call.name.clone(), ok });
    ToolResult { call_id: call.id.clone(), content, is_error: !ok }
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
