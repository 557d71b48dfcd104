//! Starting a run, owning its task, and telling the user how it ended.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;
use serde_json::Value;

use super::{
    CommandError, Conversation, Engine, RunArguments,
    conversation::{Job, Run, RunRequest},
    jobs::check_advice,
};
use crate::{
    agent::{self, Halt, Task},
    host::{Event, Events, Failure, Level, RunState, User},
    model::{self, Model},
    settings::{Review, Settings},
    shell::{Shell, project},
    text::counted,
    tools::ToolContext,
    workflow::Mode,
    workspace::{FilePath, View},
};

const MAX_RUNS: usize = 16;
/// Past this many, the oldest that has nothing left to review is dropped.
const MAX_CONVERSATIONS: usize = 100;
/// A longer reply is opened as a page, since editors show a message on one line.
const MAX_MESSAGE_CHARS: usize = 160;

impl Engine {
    pub(crate) fn run(&self, arguments: RunArguments) -> Result<Arc<Conversation>, CommandError> {
        let RunArguments { prompt, mode, uri, range, conversation, model, options } = arguments;
        let invalid = |problem: String| CommandError::Argument(problem);
        if let Some(option) = options.keys().next() {
            return Err(invalid(format!("mode `{mode}` has no option `{option}`")));
        }
        if uri.is_none() && (range.is_some() || mode == Mode::Edit) {
            return Err(invalid(
                "a selection, and mode `edit`, need the file that they are in".into(),
            ));
        }
        let selection = uri.map(|uri| {
            let path = FilePath::from_uri(&uri)
                .ok_or_else(|| invalid(format!("{uri} is not a file; save it first")))?;
            self.workspace
                .select(&path, range)
                .map_err(|reason| invalid(format!("{} {reason}", path.display())))
        });
        let request = RunRequest { prompt, mode, model, selection: selection.transpose()? };
        self.start(
            conversation.map(|id| self.require(Some(&id))).transpose()?,
            Job::Prompt(request),
        )
    }

    pub(super) fn steer(
        &self,
        text: String,
        conversation: Option<&str>,
    ) -> Result<Value, CommandError> {
        require_words(&text)?;
        let conversation = self.require(conversation)?;
        if let Err(prompt) = conversation.steer(text) {
            let last = conversation.last_request();
            // Only an edit cannot do without its selection; the other modes have the history.
            let selection = last.selection.clone().filter(|_| last.mode == Mode::Edit);
            self.start(
                Some(conversation.clone()),
                Job::Prompt(RunRequest { prompt, selection, ..last }),
            )?;
        }
        Ok(conversation.ids())
    }

    pub(super) fn start(
        &self,
        conversation: Option<Arc<Conversation>>,
        job: Job,
    ) -> Result<Arc<Conversation>, CommandError> {
        let mut file = None;
        if let Job::Prompt(request) = &job {
            require_words(&request.prompt)?;
            file = request.selection.as_ref().map(|selection| &selection.path);
        }
        let refused = |problem: &str| CommandError::Refused(problem.to_owned());
        let scope = self.workspace.scope(file);
        let run = Run::new(job);

        let mut conversations = self.shared.conversations.lock();
        if conversations.iter().filter(|conversation| conversation.is_running()).count() >= MAX_RUNS
        {
            return Err(refused(&format!(
                "the limit of {MAX_RUNS} runs at once is reached; stop one first"
            )));
        }
        let conversation = match conversation {
            Some(conversation) if conversation.begin(&run, scope.clone()) => conversation,
            Some(_) => {
                return Err(refused("that conversation has a run going; steer it or cancel it"));
            }
            None => {
                let scope =
                    scope.or_else(|| self.workspace.scope(Some(&self.workspace.active_file()?)));
                let scope = scope.ok_or_else(|| refused("open a folder or a file first"))?;
                Arc::new(Conversation::new(
                    self.workspace.new_proposal(),
                    self.outbox.clone(),
                    scope,
                    &run,
                ))
            }
        };
        conversations.retain(|other| other.id != conversation.id);
        let is_spent = |old: &Arc<Conversation>| !old.is_live();
        if conversations.len() >= MAX_CONVERSATIONS
            && let Some(oldest) = conversations.iter().position(is_spent)
        {
            conversations.remove(oldest);
        }
        conversations.push(conversation.clone());
        tokio::spawn(self.clone().drive(conversation.clone(), run));
        Ok(conversation)
    }

    async fn drive(self, conversation: Arc<Conversation>, run: Run) {
        let turn = conversation.task_turn.lock().await;
        let (user, asks) = User::channel();
        let work = async {
            tokio::select! {
                // Warnings that are waiting go out before the run ends.
                biased;
                () = self.serve(&conversation, &run.id, asks) => Ok(()),
                outcome = self.work(&conversation, &run, user) => outcome,
            }
        };
        let work = AssertUnwindSafe(work).catch_unwind();
        let Some(outcome) = run.cancel.run_until_cancelled(work).await else { return };
        drop(turn);
        let outcome = outcome
            .unwrap_or_else(|_| Err(Halt::Failed("an internal error; the log has details".into())));
        let (state, reason, failure) = match &outcome {
            Ok(()) => (RunState::Done, None, None),
            Err(Halt::Stopped(reason)) => (RunState::Stopped, Some(reason.clone()), None),
            Err(Halt::Failed(reason)) => (RunState::Failed, Some(reason.clone()), None),
            Err(Halt::Unready(failure, reason)) => {
                (RunState::Failed, Some(reason.clone()), Some(*failure))
            }
        };
        if !conversation.end(&run.id, state, reason, failure) {
            return;
        }
        match outcome {
            Ok(()) => self.conclude(&conversation, &run.job),
            Err(Halt::Stopped(reason)) => self.notify(Level::Warning, format!("Stopped: {reason}")),
            Err(Halt::Failed(reason) | Halt::Unready(_, reason)) => {
                self.notify(Level::Error, format!("Failed: {reason}"))
            }
        }
    }

    async fn work(
        &self,
        conversation: &Arc<Conversation>,
        run: &Run,
        user: User,
    ) -> Result<(), Halt> {
        let (scope, RunRequest { prompt, mode, model, selection }) =
            (conversation.scope(), conversation.last_request());
        let settings = Arc::new(self.settings_for_run(scope.base(), model, &user).await?);
        conversation.set_settings(settings.clone());

        let (engine, sink, run_id) = (self.clone(), conversation.clone(), run.id.clone());
        let events: Events = Arc::new(move |event| {
            if let Event::Retry { model, delay_ms, reason } = &event
                && engine.editor.is_interactive
            {
                engine.notify(
                    Level::Warning,
                    format!("Trying {model} in {} s, because {reason}", delay_ms.div_ceil(1_000)),
                );
            }
            sink.emit(&run_id, event);
        });
        let shell =
            Shell::new(settings.clone(), user, conversation.commands.clone(), run.cancel.clone());
        let mut context = ToolContext {
            view: View::new(
                conversation.proposal.clone(),
                scope.allowing_secrets(settings.allow_secret_files.clone()),
            ),
            model: None,
            shell: shell.clone(),
            seen: conversation.session.seen.clone(),
            events: events.clone(),
            cancel: run.cancel.clone(),
            call: Arc::default(),
        };
        let seconds = settings.limits.max_duration_s.map_or(u64::MAX, u64::from);
        let work = async {
            match run.job.clone() {
                Job::Prompt(_) | Job::Compact => {
                    let model = self.model_for_run(&settings, events).await?;
                    context.model = Some(model.clone());
                    let task = Task {
                        prompt,
                        selection,
                        session: conversation.session.clone(),
                        model,
                        settings,
                        context,
                    };
                    match run.job {
                        Job::Compact => agent::compact::on_request(&task).await,
                        _ => mode.run(&task).await,
                    }
                }
                Job::Check { accepted } => {
                    let unset = || {
                        Halt::Unready(
                            Failure::Settings,
                            format!(
                                "no check is set; {}",
                                check_advice(context.view.scope().base())
                            ),
                        )
                    };
                    let command = settings.check().ok_or_else(unset)?;
                    if accepted {
                        context.view = context.view.without_proposal();
                    }
                    agent::check::run(&context, command).await;
                    Ok(())
                }
                Job::Install { command, is_agreed } => {
                    agent::check::install(&context, &command, is_agreed).await
                }
            }
        };
        let out_of_time =
            |_| Halt::Stopped(format!("the run reached its limit `max_duration_s` of {seconds}"));
        let outcome =
            tokio::time::timeout(Duration::from_secs(seconds), work).await.map_err(out_of_time)?;
        shell.finish().await;
        outcome
    }

    async fn model_for_run(&self, settings: &Settings, events: Events) -> Result<Model, Halt> {
        let endpoint = model::resolve(settings)
            .await
            .map_err(|error| Halt::Unready(error.failure(), error.to_string()))?;
        let fallback =
            settings.fallback_model.clone().map(|name| model::endpoint(settings, name, None));
        let fallback = fallback.and_then(|fallback| {
            fallback
                .map_err(|error| self.warn_once(format!("There is no fallback model: {error}")))
                .ok()
        });
        Ok(Model::new(endpoint, fallback, settings.limits.clone(), events))
    }

    fn conclude(&self, conversation: &Arc<Conversation>, job: &Job) {
        let too_late = conversation.session.take_steering();
        let outcome = if too_late.is_empty() {
            self.present(conversation, job)
        } else {
            self.steer(too_late.join("\n\n"), Some(&conversation.id))
        };
        if let Err(error) = outcome {
            self.notify(Level::Error, error.to_string());
        }
    }

    fn announce(&self, outcome: &str) -> Result<Value, CommandError> {
        self.notify(Level::Info, format!("Done: {outcome}."));
        Ok(Value::Null)
    }

    fn present(&self, conversation: &Arc<Conversation>, job: &Job) -> Result<Value, CommandError> {
        if !self.editor.is_interactive {
            return Ok(Value::Null);
        }
        let label = conversation.check().map(|check| check.label);
        let mode = match job {
            Job::Prompt(request) => request.mode,
            Job::Check { .. } => return self.announce(&label.unwrap_or_default()),
            Job::Install { .. } => return self.announce("installed"),
            Job::Compact => return self.announce("compacted"),
        };
        let items = conversation.proposal.items();
        let has_proposal = !items.is_empty() && mode != Mode::Ask;
        let root = conversation.scope().base().clone();
        if has_proposal && label.is_none() && project::suggest_check(&root).is_some() {
            self.tell_once(
                Level::Info,
                format!("To have proposals tested, {}.", check_advice(&root)),
            );
        }
        if has_proposal && conversation.settings().review == Review::Apply {
            return self.accept(conversation, None);
        }
        let reply = conversation.reply();
        let reply = reply.trim();
        match mode {
            _ if has_proposal && self.editor.draws_events => {}
            _ if has_proposal => {
                let label = label.map(|label| format!(" ({label})")).unwrap_or_default();
                let (changes, files) =
                    (counted(items.len(), "change"), super::review::names(conversation, &items));
                self.notify(Level::Info, format!("Proposed {changes} in {files}{label}. The code actions there review, accept and reject."));
            }
            Mode::Edit => self.notify(Level::Info, "The model left the code as it was."),
            _ if self.editor.draws_events => {}
            _ if reply.chars().count() <= MAX_MESSAGE_CHARS && !reply.contains('\n') => {
                self.notify(Level::Info, reply)
            }
            _ => return self.show_page("reply", "md", format!("{reply}\n").as_bytes()),
        }
        Ok(Value::Null)
    }
}

fn require_words(prompt: &str) -> Result<(), CommandError> {
    if prompt.trim().is_empty() {
        Err(CommandError::Argument("the prompt is empty".into()))
    } else {
        Ok(())
    }
}
