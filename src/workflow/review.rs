//! The `review` node: the user passes a result, edits it, or sends it back.

use super::{
    format::{Node, Review},
    frame::{Flow, Frame, Outcome},
    state,
};
use crate::{
    agent::Halt,
    host::{Answer, Choice, Question},
    tools::{artifacts, todos},
};

impl Frame {
    pub(super) async fn review(&self, node: &Node, review: &Review) -> Outcome {
        let context = &self.task.context;
        let (mut frame, mut round) = (self.clone(), 0);
        loop {
            round += 1;
            let draft =
                frame.step(node, &review.node, if round > 1 { round } else { 0 }).await?.value();
            let content = match &review.artifact {
                Some(name) => artifacts::read(context, name)?,
                None if draft.is_string() => state::as_text(&draft),
                None => format!("{draft:#}"),
            };
            let title = Some(self.render(&review.title))
                .filter(|title| !title.is_empty())
                .unwrap_or_else(|| format!("Review the result of {}", node.name));
            let ask = async {
                match context.user.ask(Question::review(&title, &content)).await {
                    Some(Answer { choice: Choice::Stop, .. }) => Err(Halt::by_user()),
                    Some(Answer { choice, text }) => Ok((choice, text)),
                    None => Err(Halt::Stopped(
                        "it needs the user's review, and there is nobody to ask".into(),
                    )),
                }
            };
            let passed = match self.once(&format!("(answer {round})"), ask).await? {
                (Choice::Feedback, Some(feedback)) => {
                    self.task.note_for_playbook(&format!("The user's feedback: {feedback}"));
                    frame = self.remarking(Some(format!(
                        "The user read this:\n{content}\n\nRevise it by their feedback: {feedback}"
                    )));
                    continue;
                }
                (Choice::Modify, Some(edited)) => {
                    let write = || {
                        review
                            .artifact
                            .iter()
                            .try_for_each(|name| artifacts::write(context, name, &edited).map(drop))
                    };
                    write()?;
                    if let Some(follower) = &review.after_edit {
                        let remark = format!(
                            "The user has passed this, after editing it. Leave it as it is, and bring the rest of your work into line with it:\n{edited}"
                        );
                        self.remarking(Some(remark)).step(node, follower, round + 1).await?;
                        write()?;
                    }
                    serde_json::from_str(&edited)
                        .ok()
                        .filter(|_| !draft.is_string() && review.artifact.is_none())
                        .unwrap_or(edited.into())
                }
                _ if review.artifact.is_some() => content.into(),
                _ => draft,
            };
            if review.todos {
                self.task.main.todos.approve(context, todos::steps(&state::as_text(&passed)));
            }
            return Ok(Flow::Value(passed));
        }
    }
}
