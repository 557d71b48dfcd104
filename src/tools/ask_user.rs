//! The `ask_user` tool.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, Signal, ToolContext, ToolResult,
    docs::{Docs, Example},
};
use crate::{
    context::playbook,
    host::{Answer, Choice, Question, QuestionKind},
};

const MAX_OPTIONS: usize = 9;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AskUser {
    question: String,
    /// Answers to pick from. They can always type their own.
    #[serde(default)]
    options: Vec<String>,
    /// A text for them to approve, edit or give feedback on.
    content: Option<String>,
}

impl Call for AskUser {
    const NAME: &'static str = "ask_user";
    const EFFECT: Effect = Effect::Plans;
    const DOCS: Docs = Docs {
        summary: "Ask the user, and wait for the answer.",
        not_for: "What you can find out yourself.",
        rare: &["content"],
        examples: &[Example {
            purpose: "with options",
            arguments: r#"{"question":"Which day?","options":["Monday","Friday"]}"#,
            result: "The user answered: Monday",
        }],
        ..Docs::NONE
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        if self.question.trim().is_empty() || self.options.len() > MAX_OPTIONS {
            return Err("give a `question`, and at most 9 `options`".into());
        }
        let content = self.content.filter(|content| !content.is_empty());
        let choices =
            vec![(Choice::Continue, "Decide yourself".into()), (Choice::Stop, "Stop".into())];
        let question =
            match &content {
                Some(content) => Question::review(&self.question, content),
                None => Question {
                    options: self.options,
                    ..Question::new(QuestionKind::Ask, self.question, String::new(), choices)
                        .with_text(Choice::Modify, "Type an answer", "")
                },
            };
        let Answer { choice, text } =
            context.user.ask(question).await.ok_or("there is nobody to ask; decide yourself")?;
        Ok(match (choice, text, content) {
            (Choice::Stop, ..) => {
                context.signal(Signal::Stop);
                "The user ended the run.".into()
            }
            (Choice::Feedback, Some(text), _) => {
                if context.settings.playbook {
                    playbook::note(
                        context.view.scope().base(),
                        &format!("The user's feedback: {text}"),
                    );
                }
                format!("The user's feedback: {text}")
            }
            (Choice::Modify, Some(text), Some(_)) => {
                format!("The user approved it, edited to:\n{text}")
            }
            (_, _, Some(_)) => "The user approved it.".into(),
            (_, Some(text), None) => format!("The user answered: {text}"),
            (_, None, None) => "The user leaves it to you.".into(),
        })
    }
}
