//! `pairls chat`: a conversation in the terminal.

mod commands;
mod input;
mod jobs;
mod review;
mod watch;

use std::sync::Arc;

use self::input::Input;
use super::{
    Exit, ask, fail,
    request::{Request, Resume},
    screen,
};
use crate::{
    engine::{Consent, Conversation, Engine, RunArguments},
    host::Level,
    present::Presenter,
    settings::Review,
    text::counted,
};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    request: Request,
    #[command(flatten)]
    resume: Resume,
    /// The first message
    #[arg(num_args = 0..=2)]
    prompt: Vec<String>,
}

struct Chat {
    presenter: Presenter,
    engine: Engine,
    conversation: Option<Arc<Conversation>>,
    request: Request,
    input: Input,
    /// What the next prompt starts with.
    draft: String,
}

pub(super) async fn run(mut arguments: Arguments) -> Result<Exit, Exit> {
    if !ask::is_possible() {
        return Err(fail(Exit::BadInput, &"chat needs a terminal; `pairls run` does not"));
    }
    let presenter = super::presenter()?;
    let engine = presenter.engine.clone();
    let conversation = arguments.resume.open(&engine, &mut arguments.prompt)?;
    if arguments.prompt.len() > 1 {
        return Err(fail(Exit::BadInput, &"give the prompt as one argument, in quotes"));
    }
    conversation.iter().for_each(|resumed| arguments.request.go_on_from(resumed));
    let input = Input::new(engine.clone()).map_err(|error| fail(Exit::Failed, &error))?;
    let mut chat = Chat {
        presenter,
        engine,
        conversation,
        request: arguments.request,
        input,
        draft: String::new(),
    };
    screen::notice(
        Level::Info,
        "Esc cancels a run, and typing steers it. /help lists the commands, and Ctrl-D leaves.",
    );
    chat.show_standing();
    while let Some(line) = arguments.prompt.pop().or_else(|| chat.read()) {
        if matches!(line.as_str(), "/quit" | "/exit") {
            break;
        }
        // Whatever failed has said so, and the chat goes on.
        _ = chat.take(&line).await;
        screen::notices_of(&chat.presenter);
    }
    if chat
        .conversation
        .as_ref()
        .is_some_and(|conversation| !conversation.proposal.items().is_empty())
    {
        screen::notice(
            Level::Info,
            "The pending changes are kept; `pairls chat --resume` has them.",
        );
    }
    chat.presenter.shut_down();
    screen::notices_of(&chat.presenter);
    Ok(Exit::Done)
}

impl Chat {
    fn read(&mut self) -> Option<String> {
        let prompt = format!("{}> ", self.request.mode.as_deref().unwrap_or("agent"));
        self.input.read(&prompt, &std::mem::take(&mut self.draft))
    }

    async fn take(&mut self, line: &str) -> Result<(), Exit> {
        if line.is_empty() || self.command(line).await? {
            return Ok(());
        }
        if let Some(command) = line.strip_prefix('!') {
            let conversation =
                self.engine.runs.command(self.conversation.clone(), command.trim())?;
            self.watch(&conversation).await;
            self.conversation = Some(conversation);
            return Ok(());
        }
        let conversation = self.conversation.as_ref().map(|conversation| conversation.id.clone());
        self.conversation =
            Some(self.engine.runs.run(RunArguments {
                conversation,
                ..self.request.with_prompt(&self.engine, line)?
            })?);
        self.follow().await
    }

    /// Draws the run that has been started, and then has the user review what it changed.
    async fn follow(&mut self) -> Result<(), Exit> {
        let conversation = self.current()?;
        let is_done = self.watch(&conversation).await;
        self.show_running_jobs();
        if is_done && conversation.traits().edits && !conversation.proposal.items().is_empty() {
            conversation.check().iter().for_each(screen::check);
            screen::problems(&conversation);
            if conversation.settings().review == Review::Apply {
                self.engine.reviews.apply(&conversation, &Consent::default()).await;
            } else {
                self.review(&conversation).await?;
            }
        }
        Ok(())
    }

    fn current(&self) -> Result<Arc<Conversation>, Exit> {
        let conversation = self
            .conversation
            .as_ref()
            .ok_or_else(|| fail(Exit::BadInput, &"there is no conversation yet"))?;
        Ok(self.engine.conversations.require(Some(&conversation.id))?)
    }

    fn show_standing(&self) {
        screen::notices_of(&self.presenter);
        if let Some(snapshot) =
            self.conversation.as_ref().map(|conversation| conversation.snapshot())
        {
            let hunks = counted(snapshot.hunks.len(), "pending change");
            screen::notice(
                Level::Info,
                &format!(
                    "“{}”: {}, with {hunks}.\n{}",
                    snapshot.title,
                    snapshot.state.name(),
                    snapshot.text.trim()
                ),
            );
        }
    }
}
