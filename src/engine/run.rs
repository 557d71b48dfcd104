//! Starting a run, and owning its task.

use std::{panic::AssertUnwindSafe, sync::Arc};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use futures::FutureExt;
use serde_json::Value;

use super::{
    CommandError, Conversation, Engine, RunArguments,
    job::{Job, Run, RunRequest},
};
use crate::{
    agent::Halt,
    context::prompts,
    host::{Level, RunState, User},
    model::Image,
    settings::ModelName,
    workflow::DEFAULT_MODE,
    workspace::FilePath,
};

const MAX_RUNS: usize = 16;

impl Engine {
    pub(crate) fn run(
        &self,
        mut arguments: RunArguments,
    ) -> Result<Arc<Conversation>, CommandError> {
        let conversation =
            arguments.conversation.take().map(|id| self.require(Some(&id))).transpose()?;
        let request = self.request(arguments, conversation.as_deref())?;
        self.start(conversation, Job::Prompt(Box::new(request)))
    }

    pub(super) fn request(
        &self,
        arguments: RunArguments,
        conversation: Option<&Conversation>,
    ) -> Result<RunRequest, CommandError> {
        let RunArguments { prompt, mode, uri, range, model, options, images: pasted, .. } =
            arguments;
        let invalid = CommandError::Argument;
        let selection = uri.map(|uri| {
            let path = FilePath::from_uri(&uri)
                .ok_or_else(|| invalid(format!("{uri} is not a file; save it first")))?;
            self.workspace
                .select(&path, range)
                .map_err(|reason| invalid(format!("{} {reason}", path.display())))
        });
        let mode = mode.unwrap_or_else(|| DEFAULT_MODE.into());
        let request = RunRequest {
            prompt,
            mode,
            options,
            model,
            selection: selection.transpose()?,
            images: images(&pasted)?,
            ..Default::default()
        };
        if request.selection.is_none() && range.is_some() {
            return Err(invalid("a selection needs the file that it is in".into()));
        }
        self.settle(request, conversation)
    }

    /// Expands a slash command, and checks the request against its mode as that is now.
    pub(super) fn settle(
        &self,
        mut request: RunRequest,
        conversation: Option<&Conversation>,
    ) -> Result<RunRequest, CommandError> {
        require_words(&request.prompt)?;
        let file = request.selection.as_ref().map(|selection| &selection.path);
        let scope = conversation.map(Conversation::scope).or_else(|| self.workspace.scope(file));
        let catalog = self.read_catalog(scope.or_else(|| self.usual_scope()));
        if let Some((name, file, arguments)) =
            prompts::invoked(&catalog.prompts, &request.prompt).map_err(CommandError::Argument)?
        {
            request.prompt = file.expand(arguments);
            if let Some(mode) = file.mode.clone().filter(|mode| *mode != request.mode) {
                let in_file = |problem| {
                    CommandError::Argument(format!("in the prompt file {name}.md: {problem}"))
                };
                let is_looser = catalog.library.traits(&mode).map_err(in_file)?.edits
                    && catalog.library.traits(&request.mode).is_ok_and(|own| !own.edits);
                match file.claim.as_ref().filter(|claim| is_looser && !claim.is_trusted()) {
                    Some(claim) => self.warn_of_distrust(claim),
                    None => (request.mode, request.options) = (mode, Default::default()),
                }
            }
        }
        request.traits = catalog.library.traits(&request.mode).map_err(CommandError::Argument)?;
        catalog.library.options(&request.mode, &request.options).map_err(CommandError::Argument)?;
        if request.traits.is_one_edit && request.selection.is_none() {
            return Err(CommandError::Argument(format!(
                "mode `{}` needs the file that it is to change",
                request.mode
            )));
        }
        Ok(request)
    }

    pub(super) fn steer(
        &self,
        text: String,
        images: Vec<Image>,
        conversation: Option<&str>,
    ) -> Result<Value, CommandError> {
        require_words(&text)?;
        let conversation = self.require(conversation)?;
        let expanded =
            (prompts::invoked(&self.read_catalog(Some(conversation.scope())).prompts, &text)
                .map_err(CommandError::Argument)?)
            .map(|(_, file, arguments)| file.expand(arguments));
        if !conversation.steer(expanded.as_ref().unwrap_or(&text), &images) {
            let request = self
                .settle(conversation.last_request().follow_up(text, images), Some(&conversation))?;
            self.start(Some(conversation.clone()), Job::Prompt(Box::new(request)))?;
        }
        Ok(conversation.ids())
    }

    /// Takes up a request that did not end as done.
    pub(crate) fn go_on(
        &self,
        conversation: Arc<Conversation>,
        model: Option<ModelName>,
    ) -> Result<Arc<Conversation>, CommandError> {
        if conversation.standing().0 == RunState::Done {
            return Err(CommandError::Refused(
                "the last run is done, so there is nothing to continue; give a prompt".into(),
            ));
        }
        self.settle(conversation.last_request(), Some(&conversation))?;
        model.into_iter().for_each(|model| conversation.change_model(model));
        self.start(Some(conversation), Job::Continue)
    }

    pub(super) fn start(
        &self,
        conversation: Option<Arc<Conversation>>,
        job: Job,
    ) -> Result<Arc<Conversation>, CommandError> {
        let scope = self.workspace.scope(match &job {
            Job::Prompt(request) => request.selection.as_ref().map(|selection| &selection.path),
            _ => None,
        });
        if self.conversations().iter().filter(|conversation| conversation.is_running()).count()
            >= MAX_RUNS
        {
            return Err(CommandError::Refused(format!(
                "the limit of {MAX_RUNS} runs at once is reached; stop one first"
            )));
        }
        let conversation = match conversation {
            Some(conversation) => conversation,
            None => self.new_conversation(scope.clone().map_or_else(|| self.require_scope(), Ok)?),
        };
        let run = Run::new(job);
        if !conversation.begin(&run, scope) {
            return Err(CommandError::Refused(
                "that conversation has a run going; steer it or cancel it".into(),
            ));
        }
        self.put_last(&conversation);
        tokio::spawn(self.clone().drive(conversation.clone(), run));
        Ok(conversation)
    }

    async fn drive(self, conversation: Arc<Conversation>, run: Run) {
        let turn = conversation.task_turn.lock().await;
        let (user, mut asks) = User::channel();
        let work = async {
            let outcome = tokio::select! {
                biased;
                () = self.serve(&conversation, &run.id, &mut asks) => Ok(()),
                outcome = Box::pin(self.work(&conversation, &run, user)) => outcome,
            };
            self.tell_the_rest(asks);
            // Once the user has heard that a run ended, no crash can take its work.
            conversation.publish_hunks();
            let store = self.store.clone();
            _ = tokio::task::spawn_blocking(move || store.settle()).await;
            outcome
        };
        let outcome = run.cancel.run_until_cancelled(AssertUnwindSafe(work).catch_unwind()).await;
        drop(turn);
        // Branches that were cut short have handed in their work only now.
        let Some(outcome) = outcome else {
            conversation.publish_hunks();
            return;
        };
        let outcome = outcome
            .unwrap_or_else(|_| Err(Halt::Failed("an internal error; the log has details".into())));
        let (state, failure) = match &outcome {
            Ok(()) => (RunState::Done, None),
            Err(Halt::Stopped(_)) => (RunState::Stopped, None),
            Err(Halt::Failed(_)) => (RunState::Failed, None),
            Err(Halt::Unready(failure, _)) => (RunState::Failed, Some(*failure)),
        };
        if !conversation.end(
            &run.id,
            state,
            outcome.as_ref().err().map(|halt| halt.reason().to_owned()),
            failure,
        ) {
            return;
        }
        match outcome {
            Ok(()) => self.conclude(&conversation, &run.job),
            Err(Halt::Stopped(reason)) => self.notify(Level::Warning, format!("Stopped: {reason}")),
            Err(halt) => self.notify(Level::Error, format!("Failed: {}", halt.reason())),
        }
    }
}

/// Each in base64, or as a `data:` URL.
pub(super) fn images(pasted: &[String]) -> Result<Vec<Image>, CommandError> {
    let decode = |text: &String| {
        let bytes = BASE64_STANDARD
            .decode(text.rsplit(',').next().unwrap_or(text).trim())
            .map_err(|_| "is not base64")?;
        Image::new(&bytes)
    };
    pasted
        .iter()
        .map(decode)
        .collect::<Result<_, _>>()
        .map_err(|reason| CommandError::Argument(format!("an image {reason}")))
}

fn require_words(prompt: &str) -> Result<(), CommandError> {
    if prompt.trim().is_empty() {
        Err(CommandError::Argument("the prompt is empty".into()))
    } else {
        Ok(())
    }
}
