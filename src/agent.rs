//! The loop between the model and its tools, and the one-call edit.
//!
//! A run is cancelled by dropping its future, at any await. [`Session`] keeps the history sound
//! when that happens.

mod calls;
pub(crate) mod check;
pub(crate) mod compact;
mod edit;
mod session;

use std::sync::Arc;

use self::check::Checker;
pub(crate) use self::{edit::edit, session::Session};
use crate::{
    context,
    host::{Event, Failure},
    model::{ErrorKind, Finish, Message, Model, ModelError, Part, Prompt, Reply, Visibility},
    settings::Settings,
    tools::{Effect, TOOLS, Tool, ToolContext, ToolError},
    workspace::Selection,
};

/// How often in a row an unusable reply is answered with a correction.
const MAX_CORRECTIONS: usize = 2;
/// Each one halves the history.
const MAX_OVERFLOWS: usize = 6;

/// One request, with all that carrying it out needs.
pub(crate) struct Task {
    pub(crate) prompt: String,
    pub(crate) selection: Option<Selection>,
    pub(crate) session: Arc<Session>,
    pub(crate) model: Model,
    pub(crate) settings: Arc<Settings>,
    pub(crate) context: ToolContext,
}

/// Why a run ended before its work did.
#[derive(Debug)]
pub(crate) enum Halt {
    /// It reached a limit.
    Stopped(String),
    Failed(String),
    /// It could not start.
    Unready(Failure, String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    ReadOnly,
    ReadWrite,
}

pub(crate) async fn tool_loop(task: &Task, access: Access) -> Result<(), Halt> {
    let Task { session, context, settings, .. } = task;
    let tools: Vec<&Tool> = TOOLS
        .iter()
        .filter(|tool| access == Access::ReadWrite || tool.effect != Effect::Edits)
        .collect();
    let window = task.model.endpoint().context_window;
    let mut prompt = Prompt {
        system: context::system_prompt(
            context.view.scope(),
            access == Access::ReadOnly,
            settings.check(),
        ),
        messages: Vec::new(),
        tools: tools.iter().map(|tool| tool.spec(settings.tool_docs, window)).collect(),
    };
    let mut said = vec![task.opening_message().await?];
    session.note_request(&task.prompt);
    let mut corrections = 0;
    let mut checker = Checker::new(context, settings.check());

    let max_iterations = settings.limits.max_iterations();
    for number in 1..=max_iterations {
        said.insert(0, task.review_notes().await?);
        said.extend(session.take_steering().into_iter().inspect(|text| session.note_request(text)));
        session.say(std::mem::take(&mut said));
        context.seen.lock().deliver();
        let Reply { mut turn, finish } =
            unless_refused(task.next_reply(number, &mut prompt).await?)?;

        let problem = match finish {
            Finish::Cut => Some("was cut off at the token limit"),
            _ if turn.calls().next().is_none() && turn.text().trim().is_empty() => {
                Some("was empty")
            }
            _ => None,
        };
        if let Some(problem) = problem {
            turn.parts.retain(|part| matches!(part, Part::Text { .. }));
            if !turn.text().trim().is_empty() {
                session.add_turn(turn);
            }
            corrections += 1;
            if corrections > MAX_CORRECTIONS {
                return Err(Halt::Failed(format!(
                    "the model's reply {problem}, {corrections} times in a row"
                )));
            }
            said.push(format!(
                "Your reply {problem}, and no tool call in it was run. Go on, in smaller steps."
            ));
            continue;
        }
        corrections = 0;
        let calls = session.add_turn(turn);
        if calls.is_empty() && !session.has_steering() {
            let Some(failure) = checker.failure(context).await else { return Ok(()) };
            said.push(format!("{failure}\nFix the cause. If it has nothing to do with your changes, say so and stop."));
        }
        calls::run(task, &tools, &calls).await;
    }
    Err(Halt::Stopped(format!("the run reached its limit `max_iterations` of {max_iterations}")))
}

impl Task {
    async fn opening_message(&self) -> Result<String, Halt> {
        let Some(selection) = self.selection_in_view().await? else {
            return Ok(self.prompt.clone());
        };
        let name = self.context.name(&selection.path);
        let (description, shown) = context::selection(&selection, &name, self.context.budget());
        self.context.seen.lock().show(&selection.path, &selection.text, Some(shown));
        Ok(format!("{description}\n{}", self.prompt))
    }

    /// `None` also if the request only came from a file that the model may not see.
    async fn selection_in_view(&self) -> Result<Option<Selection>, ToolError> {
        let Some(selection) = self.selection.clone() else { return Ok(None) };
        let locate = move |context: &ToolContext| match context.view.scope().check(&selection.path)
        {
            Ok(()) => {
                selection.in_view(&context.view).map(Some).map_err(context.about(&selection.path))
            }
            Err(_) if selection.chars.as_ref().is_none_or(|chars| chars.is_empty()) => Ok(None),
            Err(error) => Err(error.into()),
        };
        self.context.blocking(locate).await
    }

    async fn review_notes(&self) -> Result<String, ToolError> {
        let notes = |context: &ToolContext| {
            Ok(context::review_notes(
                &context.view.proposal().take_notes(),
                context.view.scope(),
                context.budget(),
            ))
        };
        self.context.blocking(notes).await
    }

    /// Asks with the history, which it first makes acceptable to the model if it has to.
    async fn next_reply(&self, number: u32, prompt: &mut Prompt) -> Result<Reply, Halt> {
        let mut overflows = 0;
        loop {
            let room = self.room(prompt);
            if compact::size(&self.session.history()) > room {
                self.compact(room).await?;
            }
            prompt.messages = self.session.history();
            match self.ask_model(number, prompt).await {
                // A change of mode changes the tools and the system prompt that it was signed with.
                Err(error)
                    if error.kind() == ErrorKind::StaleReasoning
                        && self.session.drop_reasoning() => {}
                Err(error)
                    if error.kind() == ErrorKind::Overflow
                        && overflows < MAX_OVERFLOWS
                        && prompt.messages.len() > 1 =>
                {
                    overflows += 1;
                    self.session.prove_room(compact::size(&prompt.messages) / 2);
                }
                reply => return Ok(reply?),
            }
        }
    }

    async fn ask_model(&self, number: u32, prompt: &Prompt) -> Result<Reply, ModelError> {
        let model = &self.model;
        (self.context.events)(Event::Iteration {
            number,
            model: model.endpoint().name.to_string(),
        });
        model.call(prompt, Visibility::Shown).await
    }
}

fn unless_refused(reply: Reply) -> Result<Reply, Halt> {
    if reply.finish == Finish::Refused {
        return Err(Halt::Failed(
            format!("the model refused. {}", reply.turn.text()).trim_end().to_owned(),
        ));
    }
    Ok(reply)
}

fn user_message(text: String) -> Arc<Message> {
    Arc::new(Message::User(text))
}

impl From<ModelError> for Halt {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Budget { .. } => Self::Stopped(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<ToolError> for Halt {
    fn from(error: ToolError) -> Self {
        Self::Failed(error.0)
    }
}
