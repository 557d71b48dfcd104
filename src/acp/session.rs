//! One session: a conversation, its engine, and the task that hands the engine's output to the client.

use std::{collections::HashSet, path::PathBuf, sync::Arc};

use agent_client_protocol_schema::v1::{
    ConfigOptionUpdate, CurrentModeUpdate, Error, ErrorCode, McpServer, PermissionOption,
    RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SessionConfigOption, SessionId, SessionModeState, SessionNotification, SessionUpdate, ToolCall,
    ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields,
};
use parking_lot::Mutex;
use serde_json::json;
use tokio::{
    sync::{OwnedMutexGuard, mpsc, oneshot},
    task::block_in_place,
};
use tokio_util::sync::CancellationToken;

use super::{
    buffers::Buffers,
    options::Options,
    peer::{Peer, error},
    updates::{self, Updates},
};
use crate::{
    engine::{self, CommandError, Consent, Conversation},
    host::{Choice, Editor, Event, Failure, Question, Request, RunState},
    model,
    present::{Audience, Output, Presenter, Shown},
    text::{counted, fence},
    workflow::DEFAULT_MODE,
    workspace::path_to_uri,
};

pub(super) struct Session {
    pub(super) id: SessionId,
    pub(super) presenter: Presenter,
    pub(super) conversation: Arc<Conversation>,
    pub(super) options: Mutex<Options>,
    pub(super) editor: Editor,
    peer: Peer,
    buffers: tokio::sync::Mutex<Buffers>,
    /// Held by the prompt that is being answered.
    turns: Arc<tokio::sync::Mutex<TurnState>>,
    /// Of that prompt.
    cancel: Mutex<CancellationToken>,
    flushes: mpsc::UnboundedSender<oneshot::Sender<()>>,
    closed: CancellationToken,
}

pub(super) struct Place {
    pub(super) cwd: PathBuf,
    pub(super) additional_directories: Vec<PathBuf>,
    pub(super) mcp_servers: Vec<McpServer>,
}

/// What lasts from one prompt to the next.
pub(super) struct TurnState {
    pub(super) milestones: mpsc::UnboundedReceiver<Milestone>,
    /// The next prompt is the text for this choice, in the question with this id.
    pub(super) awaited_text: Option<(String, Choice)>,
    /// The hunks that the user has been asked about, and is not asked about again unbidden.
    pub(super) offered: HashSet<String>,
}

/// One prompt's hold on its session.
pub(super) struct Turn {
    pub(super) session: Arc<Session>,
    pub(super) state: OwnedMutexGuard<TurnState>,
    pub(super) cancel: CancellationToken,
}

/// The events that a prompt waits for. The client has had all that came before one.
pub(super) enum Milestone {
    Question(Question),
    RunEnd { run: String, state: RunState, reason: Option<String>, failure: Option<Failure> },
    Outcome,
}

impl Turn {
    /// A cancel ends the wait, but not an edit that is on its way.
    pub(super) async fn accept(&self, consent: Consent) {
        let session = self.session.clone();
        let accept = tokio::spawn(async move {
            session.presenter.engine.reviews.apply(&session.conversation, &consent).await
        });
        self.cancel.run_until_cancelled(accept).await;
    }
}

impl Session {
    pub(super) async fn open(
        peer: Peer,
        editor: Editor,
        place: Place,
        stored: Option<SessionId>,
    ) -> Result<Arc<Self>, Error> {
        let Place { cwd, additional_directories, mcp_servers } = place;
        let folders: Vec<_> = [&cwd].into_iter().chain(&additional_directories).collect();
        if let Some(wrong) = folders.iter().find(|folder| !folder.is_absolute() || !folder.is_dir())
        {
            return Err(error(
                ErrorCode::InvalidParams,
                format!("{} is not the whole path of a folder", wrong.display()),
            ));
        }
        let uris: Vec<_> = folders.iter().map(|folder| path_to_uri(folder)).collect();
        let presenter = Presenter::new(editor, Audience::Stream, &uris);
        let (engine, mut options) =
            (&presenter.engine, Options::new(DEFAULT_MODE.into(), None, mcp_servers));
        engine.configure(options.settings());
        // A fault in the settings is told by the first run.
        if let Ok(loaded) = engine
            .config
            .load(engine.workspace.usual_scope().as_ref().map(|scope| scope.base()), None)
        {
            match model::resolve(&loaded.settings).await {
                Ok(endpoint) => options.usual_model = Some(endpoint.name),
                // The workspace's own settings may name a model, once they are trusted.
                Err(problem)
                    if problem.failure() == Failure::NoModel
                        && loaded.untrusted.is_empty()
                        && stored.is_none() =>
                {
                    return Err(error(ErrorCode::AuthRequired, problem));
                }
                Err(_) => {}
            }
        }
        let conversation = block_in_place(|| match &stored {
            Some(id) => engine.conversations.resume(&id.0, false),
            None => engine.conversations.create(None),
        });
        let conversation = conversation.map_err(refusal)?;
        let (mode, _, model) = conversation.follow_up_settings();
        (options.model, options.mode) = (model, if mode.is_empty() { options.mode } else { mode });

        let id = SessionId::new(conversation.id.as_str());
        let ((milestones, reached), (flushes, flush_requests)) =
            (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let turns = TurnState { milestones: reached, awaited_text: None, offered: HashSet::new() };
        let session = Arc::new(Self {
            buffers: Buffers::new(peer.clone(), id.clone(), engine.workspace.clone()).into(),
            options: Mutex::new(options),
            turns: Arc::new(turns.into()),
            cancel: Mutex::default(),
            closed: CancellationToken::new(),
            id,
            presenter,
            conversation,
            editor,
            peer,
            flushes,
        });
        tokio::spawn(
            session
                .closed
                .clone()
                .run_until_cancelled_owned(session.clone().pump(milestones, flush_requests)),
        );
        Ok(session)
    }

    async fn pump(
        self: Arc<Self>,
        milestones: mpsc::UnboundedSender<Milestone>,
        mut flushes: mpsc::UnboundedReceiver<oneshot::Sender<()>>,
    ) {
        let mut updates = Updates::default();
        // Until the first prompt, a client may not know the session, or may not show what it says.
        let mut flushed = flushes.recv().await;
        loop {
            let output = match flushed.take() {
                Some(done) => match block_in_place(|| self.presenter.try_next_output()) {
                    Some(output) => {
                        flushed = Some(done);
                        output
                    }
                    None => {
                        _ = done.send(());
                        continue;
                    }
                },
                None => tokio::select! {
                    output = self.presenter.next_output() => output,
                    done = flushes.recv() => {
                        flushed = done;
                        continue;
                    }
                },
            };
            if let Some(milestone) = self.forward(output, &mut updates).await {
                _ = milestones.send(milestone);
            }
            self.peer.flushed().await;
        }
    }

    async fn forward(self: &Arc<Self>, output: Output, updates: &mut Updates) -> Option<Milestone> {
        match output {
            Output::Event(envelope) => {
                let milestone = match envelope.event.clone() {
                    Event::Question { question: Some(question) } => {
                        Some(Milestone::Question(question))
                    }
                    Event::RunEnd { state, reason, failure, .. } => Some(Milestone::RunEnd {
                        run: envelope.run.clone(),
                        state,
                        reason,
                        failure,
                    }),
                    Event::Outcome { .. } => Some(Milestone::Outcome),
                    _ => None,
                };
                block_in_place(|| updates.of(&self.conversation, envelope))
                    .into_iter()
                    .for_each(|update| self.update(update));
                return milestone;
            }
            // These wait for the client, which must not hold up a cancel.
            Output::Request(Request::Reread { paths, reply }) => {
                let session = self.clone();
                tokio::spawn(async move {
                    session.reread(paths).await;
                    reply.send(())
                });
            }
            Output::Request(Request::ApplyEdit { edits, reply, .. }) => {
                let session = self.clone();
                tokio::spawn(
                    async move { reply.send(session.buffers.lock().await.apply(edits).await) },
                );
            }
            Output::Shown(Shown::Message { message, .. }) => self.say(&message),
            Output::Shown(Shown::File { path }) => {
                let (page, kind) = (
                    std::fs::read(&path).unwrap_or_default(),
                    path.extension().unwrap_or_default(),
                );
                self.say(&fence::wrap(&crate::text::decode(&page).text, &kind.to_string_lossy()));
            }
            Output::Shown(Shown::Url { url }) => self.say(&url),
            Output::Shown(Shown::Offer { .. })
            | Output::Request(Request::Save { .. } | Request::Lookup { .. }) => {}
        }
        None
    }

    /// Waits until the client has been sent all that the engine has said so far.
    pub(super) async fn flush(&self) {
        let (done, flushed) = oneshot::channel();
        _ = self.flushes.send(done);
        _ = flushed.await;
    }

    pub(super) fn begin_turn(self: &Arc<Self>) -> Result<Turn, Error> {
        let busy = |_| {
            error(
                ErrorCode::InvalidRequest,
                "the session is still answering a prompt; cancel that first",
            )
        };
        let (state, cancel) =
            (self.turns.clone().try_lock_owned().map_err(busy)?, self.closed.child_token());
        *self.cancel.lock() = cancel.clone();
        Ok(Turn { session: self.clone(), state, cancel })
    }

    pub(super) fn cancel(&self) {
        self.cancel.lock().cancel();
        self.conversation.cancel();
    }

    pub(super) fn close(&self) {
        self.closed.cancel();
        self.presenter.shut_down();
    }

    /// Asks the client for these files, for those of the proposal, and for all that it has told of before.
    pub(super) async fn reread(&self, mut paths: Vec<PathBuf>) {
        if self.editor.is_read_on_request {
            paths.extend(
                self.conversation.proposal.items().iter().map(|item| item.path.to_path_buf()),
            );
            self.buffers.lock().await.reread(paths).await;
        }
    }

    pub(super) fn update(&self, update: SessionUpdate) {
        self.peer.notify("session/update", SessionNotification::new(self.id.clone(), update));
    }

    pub(super) fn say(&self, text: &str) {
        self.update(updates::note(text));
    }

    /// Shows `subject` with the options, and returns the id of the chosen one.
    pub(super) async fn ask(
        &self,
        subject: ToolCall,
        options: Vec<PermissionOption>,
        cancel: &CancellationToken,
    ) -> Option<String> {
        let id = subject.tool_call_id.clone();
        let ToolCall { title, kind, content, locations, .. } = subject.clone();
        self.update(SessionUpdate::ToolCall(subject.status(ToolCallStatus::Pending)));
        let fields = ToolCallUpdateFields::new()
            .title(title)
            .kind(kind)
            .content(content)
            .locations(locations);
        let request = RequestPermissionRequest::new(
            self.id.clone(),
            ToolCallUpdate::new(id.clone(), fields),
            options,
        );
        let response = cancel
            .run_until_cancelled(self.peer.request("session/request_permission", request))
            .await;
        let chosen = match response {
            Some(Ok(RequestPermissionResponse {
                outcome: RequestPermissionOutcome::Selected(chosen),
                ..
            })) => Some(chosen.option_id.0.to_string()),
            _ => None,
        };
        self.update(updates::change(
            id.0.to_string(),
            ToolCallUpdateFields::new().status(updates::status(chosen.is_some())),
        ));
        chosen
    }

    pub(super) fn replay(&self) {
        updates::replay(&self.conversation, self.conversation.snapshot())
            .into_iter()
            .for_each(|update| self.update(update));
        // A client may take a replay's last message from the user for a draft, and send it again.
        self.say(&match self.conversation.proposal.items().len() {
            0 => "Resumed.".into(),
            count => format!("Resumed, with {} pending.", counted(count, "change")),
        });
    }

    pub(super) fn modes(&self) -> SessionModeState {
        self.options.lock().modes(&self.presenter.engine.catalogs.last().library)
    }

    pub(super) fn options(&self) -> Vec<SessionConfigOption> {
        let engine = &self.presenter.engine;
        self.options.lock().describe(&engine.catalogs.last().library, engine.config.models())
    }

    /// Counts from the next run on.
    pub(super) fn choose(&self, option: &str, value: &str) -> Result<(), Error> {
        let (engine, mut options) = (&self.presenter.engine, self.options.lock());
        options
            .choose(option, value, &engine.catalogs.library())
            .map_err(|problem| error(ErrorCode::InvalidParams, problem))?;
        engine.configure(options.settings());
        drop(options);
        // The mode is both an option and, in the older form, a mode.
        if option == "mode" {
            self.update(SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(value.to_owned())));
            self.update(SessionUpdate::ConfigOptionUpdate(ConfigOptionUpdate::new(self.options())));
        }
        Ok(())
    }
}

pub(super) fn refusal(problem: CommandError) -> Error {
    let code = match problem.code {
        engine::ErrorCode::UnknownConversation => ErrorCode::ResourceNotFound,
        code if code.is_about_argument() => ErrorCode::InvalidParams,
        _ => ErrorCode::InternalError,
    };
    error(code, &problem).data(json!({ "code": problem.code }))
}
