//! Permission for what acts outside the proposal.

use super::{ToolContext, ToolError, ToolResult};
use crate::{
    host::{Answer, Choice, Question, QuestionKind},
    shell::Grants,
};

/// Asks, unless the user has answered "always" for one of `grants`. That answer gives the first.
pub(super) async fn permit(
    context: &ToolContext,
    grants: &[String],
    title: String,
    detail: String,
) -> ToolResult<()> {
    let root = context.view.scope().base();
    if Grants::load(root).external.iter().any(|granted| grants.contains(granted)) {
        return Ok(());
    }
    let choices = vec![
        (Choice::Continue, "Allow".into()),
        (Choice::Always, "Always, in this workspace".into()),
        (Choice::Stop, "Refuse".into()),
    ];
    match context.user.ask(Question::new(QuestionKind::External, title, detail, choices)).await {
        None => Err("it needs the user's permission, and there is nobody to ask".into()),
        Some(Answer { choice: Choice::Continue, .. }) => Ok(()),
        Some(Answer { choice: Choice::Always, .. }) => {
            if let Err(error) =
                Grants::update(root, |stored| stored.external.extend(grants.first().cloned()))
            {
                context.user.tell_once(format!("Cannot remember your answer: {error}"));
            }
            Ok(())
        }
        Some(Answer { text, .. }) => Err(ToolError(
            format!("the user refused this. {}", text.unwrap_or_default()).trim_end().into(),
        )),
    }
}
