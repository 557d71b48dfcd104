//! Drawing lessons for the playbook from what went wrong.

use serde_json::json;

use super::{Task, calls, json_in, user_message};
use crate::{
    context::playbook::{self, Delta, Playbook},
    model::{Prompt, Visibility},
    text::{clip, counted},
    tools::{ToolError, ToolResult},
};

const SYSTEM: &str = "You keep a coding agent's playbook: short, general lessons about one project. From the evidence, \
    reply with JSON only: {\"add\": [new lessons], \"helpful\": [numbers], \"harmful\": [numbers], \"remove\": [numbers]}. \
    Add at most three, and only what would have prevented the trouble. Where attempts are compared, say what the better one did.";

/// Makes one model call if there is new evidence. The user sees it as a call, whose failure is not the run's.
pub(crate) async fn run(task: &Task) {
    let root = task.context.view.scope().base();
    let evidence =
        if task.context.settings.playbook { playbook::take_evidence(root) } else { Vec::new() };
    if !evidence.is_empty() {
        let context = calls::of_our_own(&task.context, "playbook");
        calls::start(&context, "playbook", json!({}));
        let outcome = learn(task, &evidence).await;
        if outcome.is_err() {
            evidence.iter().for_each(|evidence| playbook::note(root, evidence));
        }
        calls::end(&context, "playbook", &outcome);
    }
}

async fn learn(task: &Task, evidence: &[String]) -> ToolResult {
    let failed = |error: &dyn std::error::Error| ToolError(error.to_string());
    let (root, room) = (task.context.view.scope().base(), task.context.budget().bytes());
    let lessons = Playbook::load(root).map_err(|error| failed(&error))?.lessons();
    let listed: String =
        (1..).zip(&lessons).map(|(number, lesson)| format!("{number}. {lesson}\n")).collect();
    let request = format!(
        "The playbook:\n{}\nThe evidence:\n{}",
        clip(&listed, room),
        clip(&evidence.join("\n\n"), room)
    );
    let prompt =
        Prompt { system: SYSTEM.into(), messages: vec![user_message(request)], tools: Vec::new() };
    let reply =
        task.model.call(&prompt, Visibility::Hidden).await.map_err(|error| failed(&error))?;
    let delta: Delta<usize> =
        serde_json::from_value(json_in(&reply.turn.text()).ok_or("the reply has no JSON")?)
            .map_err(|error| failed(&error))?;
    let texts = |numbers: &[usize]| {
        numbers.iter().filter_map(|number| lessons.get(number.checked_sub(1)?).cloned()).collect()
    };
    let report = format!("Drew {}.\n{}", counted(delta.add.len(), "lesson"), delta.add.join("\n"));
    let delta = Delta {
        helpful: texts(&delta.helpful),
        harmful: texts(&delta.harmful),
        remove: texts(&delta.remove),
        add: delta.add,
    };
    Playbook::apply(root, delta).map_err(|error| failed(&error))?;
    Ok(report)
}
