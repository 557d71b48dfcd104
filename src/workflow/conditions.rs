//! What gates and loops ask: whether the check passes, and whether a value is good enough.

use serde_json::Value;

use super::{format::Condition, frame::Frame, readable};
use crate::{agent::check, context::changes, text::clip, tools::ToolContext};

impl Frame {
    /// Why the condition does not hold, worded for the agent that gets the work back.
    pub(super) async fn unmet(&self, condition: &Condition) -> Option<String> {
        if condition.check
            && let Some(Err(failure)) = self.check().await
        {
            return Some(failure);
        }
        if condition.changes {
            let is_empty = |context: &ToolContext| Ok(changes::diff(&context.view).is_empty());
            if self.task.context.blocking(is_empty).await.unwrap_or(false) {
                return Some("nothing has changed".into());
            }
        }
        let path = condition.key.as_ref()?.get_ref();
        let value = self.state.get(path);
        let holds = match &condition.at_least {
            Some(least) => {
                let score = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
                score.zip(self.state.number(least)).is_some_and(|(score, least)| score >= least)
            }
            None if condition.no_severity.is_empty() => is_true(&value),
            None => true,
        };
        let is_barred = |finding: &Value| {
            condition.no_severity.iter().any(|severity| finding["severity"] == **severity)
        };
        // The rest of the value says why.
        let whole = || {
            clip(
                &readable::markdown(&self.state.get(path.split('.').next().unwrap_or(path))),
                self.task.context.budget().bytes() / 2,
            )
        };
        (!holds || value.as_array().into_iter().flatten().any(is_barred)).then(whole)
    }

    /// The project's check on this frame's view. `None` if there is none, or it could not run.
    pub(super) async fn check(&self) -> Option<Result<(), String>> {
        let context = &self.task.context;
        let Some(command) = context.settings.check() else {
            context.user.tell_once(
                "This mode relies on the project's `check`, and none is set, so nothing is tested."
                    .into(),
            );
            return None;
        };
        if context.shell.memory.checks.passed(command, context.view.proposal()) == Some(true) {
            return Some(Ok(()));
        }
        Some(
            check::run(context, command)
                .await?
                .map(drop)
                .map_err(|output| format!("the check `{command}` ran, and {output}")),
        )
    }
}

pub(super) fn is_true(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(truth) => *truth,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !matches!(
            text.trim().trim_end_matches('.').to_lowercase().as_str(),
            "" | "false" | "no"
        ),
        Value::Array(items) => !items.is_empty(),
        Value::Object(_) => true,
    }
}
