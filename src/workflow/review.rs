//! The `review` node: the user approves a result, edits it, or sends it back.

use serde_json::Value;

use super::{
    format::{Node, Review},
    frame::{Flow, Frame, Outcome},
    readable, state,
};
use crate::{
    agent::Halt,
    host::{Answer, Choice, Question},
    text::fence,
    tools::{artifacts, todos},
};

impl Frame {
    pub(super) async fn review(&self, node: &Node, review: &Review) -> Outcome {
        let context = &self.task.context;
        let inside = Self { earlier: Vec::new(), ..self.clone() };
        let (mut remark, mut round) = (None, 0);
        let mut known = review.artifact.as_ref().and_then(|own| artifacts::read(context, own).ok());
        loop {
            round += 1;
            let (frame, visit) =
                (inside.remarking(remark.take()), if round > 1 { round } else { 0 });
            let draft = frame.step(node, &review.node, visit).await?.value();
            let content = match &review.artifact {
                Some(name) => artifacts::read(context, name)?,
                None if draft.is_string() => state::as_text(&draft),
                None => format!("{draft:#}"),
            };
            let known = known.replace(content.clone());
            let ask = self.ask_for_review(node, review, &draft, &content, known);
            let approved = match self.once(&format!("(answer {round})"), ask).await? {
                (Choice::Feedback, Some(feedback)) => {
                    self.task.note_for_playbook(&format!("The user's feedback: {feedback}"));
                    remark = Some(revision(review, &draft, &content, &feedback));
                    continue;
                }
                (Choice::Modify, Some(edited)) => {
                    let change = difference(&content, &edited);
                    inside.follow_edit(node, review, &edited, &change, round + 1).await?;
                    let target = self.render(&review.back_to);
                    if self.earlier.contains(&target) {
                        let name = review.artifact.as_ref().unwrap_or(&node.name);
                        let reason = format!(
                            "the user has edited {name}, and all the work must agree with their edit.\n{change}"
                        );
                        // Each jump takes an edit of the user's, so it needs no limit.
                        let (back_to, max_jumps) = (Some(target), u32::MAX as usize);
                        return Ok(Flow::Shut { back_to, max_jumps, reason });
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
                self.task.main.todos.approve(context, todos::steps(&state::as_text(&approved)));
            }
            return Ok(Flow::Value(approved));
        }
    }

    async fn ask_for_review(
        &self,
        node: &Node,
        review: &Review,
        draft: &Value,
        content: &str,
        known: Option<String>,
    ) -> Result<(Choice, Option<String>), Halt> {
        let title = Some(self.render(&node.title))
            .filter(|title| !title.is_empty())
            .unwrap_or_else(|| format!("Review the result of {}", node.name));
        let mut question = Question::review(&title, content);
        if review.artifact.is_none() {
            question.detail = readable::markdown(draft);
        } else {
            let change = known.filter(|known| known.trim_end() != content.trim_end());
            let change =
                change.map(|known| format!("**Changed:**\n\n{}", difference(&known, content)));
            let parts = [draft["warning"].as_str(), change.as_deref(), Some(content)];
            question.detail = parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n---\n\n");
        }
        match self.task.context.user.ask(question).await {
            Some(Answer { choice: Choice::Stop, .. }) => Err(Halt::by_user()),
            Some(Answer { choice, text }) => Ok((choice, text)),
            None => {
                Err(Halt::Stopped("it needs the user's review, and there is nobody to ask".into()))
            }
        }
    }

    /// Stores the user's text, and has the rest of the work brought into line with it.
    async fn follow_edit(
        &self,
        node: &Node,
        review: &Review,
        edited: &str,
        change: &str,
        round: usize,
    ) -> Result<(), Halt> {
        let write = |name: &String| artifacts::write(&self.task.context, name, edited).map(drop);
        review.artifact.iter().try_for_each(write)?;
        if let Some(follower) = &review.after_edit {
            let remark = format!(
                "The user has made this edit:\n{change}\nThey have approved the result. Leave it as it is. Whatever else you write must agree with it:\n{edited}"
            );
            self.remarking(Some(remark)).step(node, follower, round).await?;
            review.artifact.iter().try_for_each(write)?;
        }
        Ok(())
    }
}

/// What the author is told of the user's feedback, in each round until the next review.
fn revision(review: &Review, draft: &Value, content: &str, feedback: &str) -> String {
    let Some(name) = &review.artifact else {
        return format!(
            "The user read this:\n{content}\n\nRevise it by their feedback: {feedback}"
        );
    };
    // The author gets the artifact as it is by then, so a copy here would go stale.
    let warning = draft["warning"].as_str().map(|own| format!(" They were also shown:\n{own}"));
    format!(
        "The user read {name}.{}\n\nRevise it by their feedback, unless that is done already: {feedback}",
        warning.unwrap_or_default()
    )
}

fn difference(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| format!("{}\n", text.trim_end()));
    fence::wrap(&similar::TextDiff::from_lines(&old, &new).unified_diff().to_string(), "diff")
}
