//! Equipping a run with its settings, model and tools, and doing its job.

use std::{sync::Arc, time::Duration};

use tracing::Instrument;

use super::{
    catalog::Catalogs,
    config::Config,
    conversation::Conversation,
    outbox::Outbox,
    run::{Job, Run, RunRequest},
};
use crate::{
    agent::{self, Guard, Halt, Preview, Task},
    host::{Ask, Editor, Events, Failure, User},
    model::{self, Call, Model},
    settings::Settings,
    shell::{Shell, project::check_advice},
    store::{Row, Store},
    text::fence,
    tools::{self, Permits, ToolContext, ToolError, mcp},
    workflow::{self, Launch, Library},
    workspace::{Scope, View},
};

pub(super) struct Worker {
    /// The connections outlast a run.
    mcp: mcp::Servers,
    editor: Editor,
    config: Arc<Config>,
    catalogs: Arc<Catalogs>,
    store: Store,
    outbox: Arc<Outbox>,
}

impl Worker {
    pub(super) fn new(
        editor: Editor,
        config: &Arc<Config>,
        catalogs: &Arc<Catalogs>,
        store: &Store,
        outbox: &Arc<Outbox>,
    ) -> Self {
        let (config, catalogs) = (config.clone(), catalogs.clone());
        Self {
            mcp: mcp::Servers::default(),
            editor,
            config,
            catalogs,
            store: store.clone(),
            outbox: outbox.clone(),
        }
    }

    pub(super) fn shut_down(&self) {
        self.mcp.shut_down();
    }

    pub(super) async fn work(
        &self,
        conversation: &Arc<Conversation>,
        run: &Run,
        user: User,
    ) -> Result<(), Halt> {
        let request = conversation.last_request();
        let settings = Arc::new(
            self.config.for_run(conversation.scope().base(), request.model.clone(), &user).await?,
        );
        conversation.set_settings(settings.clone());
        tools::idle_guards(&settings).for_each(|warning| self.outbox.warn_once(warning));
        let span = tracing::info_span!(
            "run",
            id = run.id,
            conversation = conversation.id,
            mode = request.mode
        );
        let context = self.context(conversation, run, settings.clone(), user);
        let shell = context.shell.clone();

        let seconds = settings.limits.max_duration_s.map_or(u64::MAX, u64::from);
        let work = self.do_job(conversation, run, request, context).instrument(span);
        let out_of_time =
            |_| Halt::Stopped(format!("the run reached its limit `max_duration_s` of {seconds}"));
        let outcome =
            tokio::time::timeout(Duration::from_secs(seconds), work).await.map_err(out_of_time)?;
        shell.finish().await;
        outcome
    }

    async fn do_job(
        &self,
        conversation: &Arc<Conversation>,
        run: &Run,
        request: RunRequest,
        mut context: ToolContext,
    ) -> Result<(), Halt> {
        match &run.job {
            Job::Prompt(_) | Job::Continue => {
                if context.settings.map != Some(false) && !request.traits.is_one_edit {
                    context.map.update_in_background(&context.view, false);
                }
                let library = self
                    .library_for_run(conversation.scope(), &request.mode, &context.user)
                    .await?;
                let last = context.clone();
                let (launch, task) =
                    self.launch(conversation, run, request, library, context).await?;
                let outcome = workflow::run(launch, task).await;
                self.look_for_problems(&last).await;
                outcome
            }
            Job::Compact => {
                agent::compact::on_request(&self.task(conversation, run, request, context).await?)
                    .await
            }
            Job::Check { accepted } => {
                let unset = || {
                    Halt::Unready(
                        Failure::Settings,
                        format!("no check is set; {}", check_advice(conversation.scope().base())),
                    )
                };
                let command = context.settings.check().ok_or_else(unset)?.to_owned();
                let whole = context.clone();
                whole.analysis.doubt();
                if *accepted {
                    context.view = context.view.without_proposal();
                }
                agent::check::run(&context, &command).await;
                self.look_for_problems(&whole).await;
                Ok(())
            }
            Job::Command(command) => {
                let (Ok(output) | Err(ToolError(output))) =
                    agent::check::command(&context, command, true).await;
                let [command, output] = [command, &output].map(|text| fence::wrap(text, ""));
                conversation.session.say(vec![format!("I ran this myself:\n{command}\n{output}")]);
                Ok(())
            }
            Job::Install { command, is_agreed } => {
                agent::check::install(&context, command, *is_agreed).await
            }
        }
    }

    /// Edits may have come with no reply after them, as from a chosen attempt. An editor shows the
    /// answer whenever it comes, but a terminal must have it before the review.
    async fn look_for_problems(&self, context: &ToolContext) {
        if context.view.proposal().has_pending() && !context.cancel.is_cancelled() {
            context.analysis.wake(context.caller()).await;
            if !self.editor.stays_open {
                context.analysis.settled(true).await;
            }
        }
    }

    /// The workflows for a run, after asking about what `mode` sets that needs trust.
    async fn library_for_run(
        &self,
        scope: Scope,
        mode: &str,
        user: &User,
    ) -> Result<Arc<Library>, Halt> {
        let load = || self.catalogs.read(Some(scope.clone())).library.clone();
        let (library, risk) = (load(), "It chooses a model, raises a limit or shares values");
        let has_changed = self.config.ask_to_trust(library.claims(Some(mode)), risk, user).await?;
        Ok(if has_changed { load() } else { library })
    }

    /// What the first request of the new `conversation` would hold, and the model's context window.
    pub(super) async fn preview(
        &self,
        conversation: &Arc<Conversation>,
        request: RunRequest,
    ) -> Result<(Preview, usize), Halt> {
        let loaded = (self.config.load(Some(conversation.scope().base()), request.model.clone()))
            .map_err(|error| Halt::Unready(Failure::Settings, error.to_string()))?;
        let ((user, mut asks), run) = (User::channel(), Run::new(Job::Continue));
        let outbox = self.outbox.clone();
        let listener = tokio::spawn(async move {
            while let Some(ask) = asks.recv().await {
                if let Ask::TellOnce(warning) = ask {
                    outbox.warn_once(warning);
                }
            }
        });
        let context = self.context(conversation, &run, Arc::new(loaded.settings), user);
        let (launch, task) =
            self.launch(conversation, &run, request, self.catalogs.library(), context).await?;
        let window = task.model.endpoint().context_window();
        let preview = workflow::preview(Launch { is_resumed: false, ..launch }, task).await?;
        _ = tokio::time::timeout(Duration::from_millis(200), listener).await;
        Ok((preview, window))
    }

    fn context(
        &self,
        conversation: &Arc<Conversation>,
        run: &Run,
        settings: Arc<Settings>,
        user: User,
    ) -> ToolContext {
        let (sink, run_id) = (conversation.clone(), run.id.clone());
        let events = Events::new(move |step, event| sink.emit(&run_id, step, event));
        let scope = conversation.scope().allowing_secrets(settings.allow_secret_files.clone());
        ToolContext {
            map: self.catalogs.map_of(&scope),
            view: View::new(conversation.proposal.clone(), scope),
            model: None,
            shell: Shell::new(
                settings.clone(),
                user.clone(),
                conversation.commands.clone(),
                run.cancel.clone(),
            ),
            analysis: conversation.analysis.clone(),
            seen: conversation.session.seen.clone(),
            todos: conversation.session.todos.clone(),
            permits: Arc::new(Permits::of(&["read".into()])),
            editor: self.editor,
            cancel: run.cancel.clone(),
            call: Arc::default(),
            settings,
            user,
            events,
        }
    }

    async fn launch(
        &self,
        conversation: &Arc<Conversation>,
        run: &Run,
        request: RunRequest,
        library: Arc<Library>,
        context: ToolContext,
    ) -> Result<(Launch, Task), Halt> {
        let launch = Launch {
            library,
            mode: request.mode.clone(),
            options: request.options.clone(),
            progress: conversation.progress.clone(),
            keeper: conversation.clone(),
            is_resumed: matches!(run.job, Job::Continue),
        };
        let mut task = self.task(conversation, run, request, context).await?;
        let (uses_mcp, uses_lasting_values) = launch.library.needs(&launch.mode);
        if uses_mcp {
            task.external = self.mcp.offers(&task.context).await.into();
        }
        if uses_lasting_values {
            match self.store.state(&conversation.scope().base().display().to_string()) {
                Ok(values) => launch.progress.extend(values),
                Err(error) => self.outbox.warn_once(error.warning()),
            }
        }
        Ok((launch, task))
    }

    async fn task(
        &self,
        conversation: &Conversation,
        run: &Run,
        request: RunRequest,
        mut context: ToolContext,
    ) -> Result<Task, Halt> {
        let model = self.model(&context, run).await?;
        context.model = Some(model.clone());
        Ok(Task {
            prompt: request.prompt,
            selection: request.selection,
            images: request.images,
            is_resumed: matches!(run.job, Job::Continue),
            session: conversation.session.clone(),
            main: conversation.session.clone(),
            guard: Guard::for_run(&context.settings),
            role: Arc::default(),
            external: Arc::default(),
            model,
            context,
        })
    }

    async fn model(
        &self,
        ToolContext { settings, events, .. }: &ToolContext,
        run: &Run,
    ) -> Result<Model, Halt> {
        let endpoint = model::resolve(settings)
            .await
            .map_err(|error| Halt::Unready(error.failure(), error.to_string()))?;
        let fallback = settings.fallback_model.clone().and_then(|name| {
            model::endpoint(settings, name, None)
                .map_err(|error| {
                    self.outbox.warn_once(format!("There is no fallback model: {error}"))
                })
                .ok()
        });
        let (store, run, own) = (self.store.clone(), run.id.clone(), settings.clone());
        let log = move |call: &Call| {
            store.write(Row::ModelCall {
                run: run.clone(),
                model: call.endpoint.name.to_string(),
                tokens: [call.usage.input, call.usage.cache_read, call.usage.output],
                cost: call.usage.cost,
                latency: call.latency,
                error: call.error.clone(),
                trace: own.trace.then(|| call.trace(&own)),
            });
        };
        let model = Model::new(endpoint, fallback, settings.limits.clone(), events.clone())
            .observed(Arc::new(log));
        model.check_prices().map_err(|problem| Halt::Unready(Failure::Settings, problem))?;
        Ok(model)
    }
}
