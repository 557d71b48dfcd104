//! Starting a run, and owning its task.

use std::{fmt::Write, panic::AssertUnwindSafe, sync::Arc};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use futures::FutureExt;

use super::{
    catalog::Catalogs,
    consent::Consent,
    conversation::Conversation,
    conversations::Conversations,
    error::{CommandError, ErrorCode},
    outbox::{News, Outbox},
    questions::Questions,
    review::{self, Reviews},
    run::{Job, Run, RunArguments, RunRequest},
    work::Worker,
};
use crate::{
    agent::{Halt, Preview},
    context::prompts,
    host::{Failure, RunState, User},
    model::Image,
    settings::{ModelName, Review},
    shell::Invocation,
    store::Store,
    text::{diff, ellipsize, fence},
    workflow::DEFAULT_MODE,
    workspace::{FilePath, View, Workspace},
};

const MAX_RUNS: usize = 16;

#[derive(Clone)]
pub(crate) struct Runs {
    /// Otherwise the caller waits for the run, and then acts on `review = "apply"` itself.
    pub(super) applies_when_done: bool,
    pub(super) workspace: Workspace,
    pub(super) catalogs: Arc<Catalogs>,
    pub(super) conversations: Arc<Conversations>,
    pub(super) reviews: Reviews,
    pub(super) questions: Arc<Questions>,
    pub(super) worker: Arc<Worker>,
    pub(super) outbox: Arc<Outbox>,
    pub(super) store: Store,
}

impl Runs {
    pub(crate) fn run(
        &self,
        mut arguments: RunArguments,
    ) -> Result<Arc<Conversation>, CommandError> {
        let conversation =
            arguments.conversation.take().map(|id| self.conversations.require(Some(&id)));
        let conversation = conversation.transpose()?.or_else(|| self.to_join(&arguments));
        self.run_in(conversation, arguments)
    }

    /// Of the conversations with changes in the request's file, the latest with one in its range,
    /// or else the latest that is at rest.
    fn to_join(&self, arguments: &RunArguments) -> Option<Arc<Conversation>> {
        let path = FilePath::from_uri(arguments.uri.as_ref().filter(|_| arguments.join)?)?;
        let selected = self.workspace.select(&path, arguments.range).ok()?.lines();
        let candidates = self.conversations.open().into_iter().filter_map(|conversation| {
            let mut items = conversation.proposal.items();
            items.retain(|item| item.path == path);
            let is_rival = items.iter().any(|item| diff::overlap(&item.lines, &selected));
            let is_free = !items.is_empty() && !conversation.is_running();
            (is_rival || is_free).then_some((is_rival, conversation))
        });
        let candidates = candidates.filter(|(_, own)| own.parked().is_none());
        candidates.max_by_key(|(is_rival, _)| *is_rival).map(|(_, conversation)| conversation)
    }

    /// With no `conversation`, it begins one.
    pub(crate) fn run_in(
        &self,
        conversation: Option<Arc<Conversation>>,
        arguments: RunArguments,
    ) -> Result<Arc<Conversation>, CommandError> {
        let request = self.request(arguments, conversation.as_deref())?;
        self.start(conversation, Job::Prompt(Box::new(request)))
    }

    /// What a new conversation's first request would hold, and the model's context window.
    pub(crate) async fn preview(&self, arguments: RunArguments) -> Result<(Preview, usize), Halt> {
        let wrong = |error: CommandError| Halt::Unready(Failure::Settings, error.to_string());
        let request = self.request(arguments, None).map_err(wrong)?;
        self.worker.preview(&self.conversations.create(None).map_err(wrong)?, request).await
    }

    fn request(
        &self,
        arguments: RunArguments,
        conversation: Option<&Conversation>,
    ) -> Result<RunRequest, CommandError> {
        let RunArguments {
            prompt,
            mode,
            uri,
            range,
            model,
            options,
            images: pasted,
            is_in_proposal,
            ..
        } = arguments;
        let selection = uri.map(|uri| {
            let path = FilePath::from_uri(&uri).ok_or_else(|| {
                CommandError::invalid(format!("{uri} is not a file; save it first"))
            })?;
            match conversation.filter(|_| is_in_proposal) {
                Some(own) => View::new(own.proposal.clone(), own.scope()).select(&path, range),
                None => self.workspace.select(&path, range),
            }
            .map_err(|reason| CommandError::invalid(format!("{} {reason}", path.display())))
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
            return Err(CommandError::invalid("a selection needs the file that it is in"));
        }
        self.check_request(request, conversation)
    }

    /// Expands a slash command, and checks the request against its mode as that is now.
    fn check_request(
        &self,
        mut request: RunRequest,
        conversation: Option<&Conversation>,
    ) -> Result<RunRequest, CommandError> {
        require_words(&request.prompt)?;
        let file = request.selection.as_ref().map(|selection| &selection.path);
        let scope = conversation.map(Conversation::scope).or_else(|| self.workspace.scope(file));
        let catalog = self.catalogs.read(scope.or_else(|| self.workspace.usual_scope()));
        if let Some((name, file, arguments)) =
            prompts::invoked(&catalog.prompts, &request.prompt).map_err(CommandError::invalid)?
        {
            let expanded = file.expand(arguments);
            request.typed = Some(request.prompt.clone());
            if let Some(mode) = file.mode.clone().filter(|mode| *mode != request.mode) {
                let in_file = |problem| {
                    CommandError::invalid(format!("in the prompt file {name}.md: {problem}"))
                };
                let is_looser = catalog.library.traits(&mode).map_err(in_file)?.edits
                    && catalog.library.traits(&request.mode).is_ok_and(|own| !own.edits);
                match file.claim.as_ref().filter(|claim| is_looser && !claim.is_trusted()) {
                    Some(claim) => self.outbox.tell_of_distrust(claim),
                    None => (request.mode, request.options) = (mode, Default::default()),
                }
            }
            request.prompt = expanded;
        }
        request.traits = catalog.library.traits(&request.mode).map_err(CommandError::invalid)?;
        catalog.library.options(&request.mode, &request.options).map_err(CommandError::invalid)?;
        if request.traits.is_one_edit && request.selection.is_none() {
            return Err(CommandError::invalid(format!(
                "mode `{}` needs the file that it is to change",
                request.mode
            )));
        }
        Ok(request)
    }

    pub(crate) fn steer(
        &self,
        text: String,
        images: Vec<Image>,
        conversation: Option<&str>,
    ) -> Result<Arc<Conversation>, CommandError> {
        require_words(&text)?;
        let conversation = self.conversations.require(conversation)?;
        let expanded =
            (prompts::invoked(&self.catalogs.read(Some(conversation.scope())).prompts, &text)
                .map_err(CommandError::invalid)?)
            .map(|(_, file, arguments)| file.expand(arguments));
        if !conversation.steer(&text, expanded.as_ref().unwrap_or(&text), &images) {
            let request = self.check_request(
                conversation.last_request().follow_up(text, images),
                Some(&conversation),
            )?;
            self.start(Some(conversation.clone()), Job::Prompt(Box::new(request)))?;
        }
        Ok(conversation)
    }

    /// Drops conflicts, and has the model make the same changes on the user's text.
    pub(crate) fn redo(
        &self,
        conversation: &Arc<Conversation>,
        ids: Option<&[String]>,
    ) -> Result<(), CommandError> {
        let mut chosen = review::pending(conversation, ids)?;
        chosen.retain(|item| ids.is_some() || item.conflict);
        if chosen.is_empty() {
            return Err(ErrorCode::NothingToDo.with("there is no conflict to redo"));
        }
        let mut prompt = String::from(
            "I have changed the code myself since you proposed this. Make the same change on my text, and keep what I changed.\n",
        );
        for item in &chosen {
            let (old, new) = conversation.proposal.texts(item);
            let (old, new) = (
                fence::wrap(&ellipsize(&old, 4_000), ""),
                fence::wrap(&ellipsize(&new, 4_000), ""),
            );
            _ = write!(
                prompt,
                "\nAt {} you had changed\n{old}\nto\n{new}\n",
                conversation.place(item)
            );
        }
        if !conversation.steer(&prompt, &prompt, &[]) {
            let mut request = conversation.last_request().follow_up(prompt, Vec::new());
            if !request.traits.is_one_edit {
                (request.mode, request.options) = (DEFAULT_MODE.into(), Default::default());
            }
            let request = self.check_request(request, Some(conversation))?;
            self.start(Some(conversation.clone()), Job::Prompt(Box::new(request)))?;
        }
        let ids: Vec<_> = chosen.iter().map(|item| item.id).collect();
        conversation.proposal.decisions().reject(&ids, Some("it is to be redone on their text"));
        conversation.publish_hunks();
        Ok(())
    }

    /// Runs what an accepted manifest needs. Unless the user `is_agreed`, they are asked first.
    pub(crate) fn install(
        &self,
        conversation: &Arc<Conversation>,
        is_agreed: bool,
    ) -> Result<(), CommandError> {
        let none = || ErrorCode::NothingToDo.with("no accepted manifest awaits an install");
        let command = conversation.offered_install().ok_or_else(none)?;
        self.start(Some(conversation.clone()), Job::Install { command, is_agreed })?;
        conversation.offer_install(None);
        Ok(())
    }

    /// Runs a command that the user has typed. With no `conversation`, it begins one.
    pub(crate) fn command(
        &self,
        conversation: Option<Arc<Conversation>>,
        command: &str,
    ) -> Result<Arc<Conversation>, CommandError> {
        Invocation::check(command).map_err(CommandError::invalid)?;
        let new = || self.conversations.create(None).inspect(|own| own.begin_idle(""));
        self.start(Some(conversation.map_or_else(new, Ok)?), Job::Command(command.to_owned()))
    }

    /// Takes up a request that did not end as done.
    pub(crate) fn go_on(
        &self,
        conversation: Arc<Conversation>,
        model: Option<ModelName>,
    ) -> Result<Arc<Conversation>, CommandError> {
        if conversation.standing().0 == RunState::Done {
            return Err(ErrorCode::NothingToDo
                .with("the last run is done, so there is nothing to continue; give a prompt"));
        }
        self.check_request(conversation.last_request(), Some(&conversation))?;
        model.into_iter().for_each(|model| conversation.change_model(model));
        self.start(Some(conversation), Job::Continue)
    }

    pub(crate) fn start(
        &self,
        conversation: Option<Arc<Conversation>>,
        job: Job,
    ) -> Result<Arc<Conversation>, CommandError> {
        let scope = self.workspace.scope(match &job {
            Job::Prompt(request) => request.selection.as_ref().map(|selection| &selection.path),
            _ => None,
        });
        if self.conversations.open().iter().filter(|conversation| conversation.is_running()).count()
            >= MAX_RUNS
        {
            return Err(ErrorCode::TooManyRuns
                .with(format!("the limit of {MAX_RUNS} runs at once is reached; stop one first")));
        }
        let conversation = match conversation {
            Some(conversation) => conversation,
            None => self.conversations.create(scope.clone())?,
        };
        // What was said to an unfinished request waits for that request.
        let earlier_steering =
            if job.is_request() { 0 } else { conversation.session.steering_count() };
        let run = Run::new(job);
        if !conversation.begin(&run, scope) {
            return Err(ErrorCode::RunGoing
                .with("that conversation has a run going; steer it or cancel it"));
        }
        self.conversations.put_last(&conversation);
        tokio::spawn(self.clone().drive(conversation.clone(), run, earlier_steering));
        Ok(conversation)
    }

    async fn drive(self, conversation: Arc<Conversation>, run: Run, earlier_steering: usize) {
        let turn = conversation.task_turn.lock().await;
        let (user, mut asks) = User::channel();
        let work = async {
            let outcome = tokio::select! {
                biased;
                () = self.questions.serve(&conversation, &run.id, &mut asks) => Ok(()),
                outcome = Box::pin(self.worker.work(&conversation, &run, user)) => outcome,
            };
            self.outbox.warn_of_the_rest(asks);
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
        if outcome.is_ok()
            && let Err(error) = self.conclude(&conversation, run.job, earlier_steering)
        {
            self.outbox.tell(News::Failed(error));
        }
    }

    fn conclude(
        &self,
        conversation: &Arc<Conversation>,
        job: Job,
        earlier_steering: usize,
    ) -> Result<(), CommandError> {
        let (too_late, images): (Vec<_>, Vec<_>) =
            conversation.session.take_late_steering(earlier_steering).into_iter().unzip();
        if !too_late.is_empty() {
            return self
                .steer(too_late.join("\n\n"), images.concat(), Some(&conversation.id))
                .map(drop);
        }
        let has_edited = job.is_request() && conversation.traits().edits;
        let applies = self.applies_when_done && conversation.settings().review == Review::Apply;
        if has_edited && applies && !conversation.proposal.items().is_empty() {
            return self.reviews.accept(conversation, &Consent::default()).map(drop);
        }
        self.outbox.tell(News::Done { conversation: conversation.id.clone(), job });
        Ok(())
    }
}

/// Each in base64, or as a `data:` URL.
pub(crate) fn images(pasted: &[String]) -> Result<Vec<Image>, CommandError> {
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
        .map_err(|reason| CommandError::invalid(format!("an image {reason}")))
}

fn require_words(prompt: &str) -> Result<(), CommandError> {
    if prompt.trim().is_empty() {
        Err(CommandError::invalid("the prompt is empty"))
    } else {
        Ok(())
    }
}
