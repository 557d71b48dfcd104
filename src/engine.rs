//! Conversations and their runs. Both front ends send it commands and draw its one output stream;
//! every decision is made here or below.
//!
//! No method waits for the model or the editor.

mod actions;
mod background;
mod catalog;
mod command;
mod consent;
mod conversation;
mod deliver;
mod history;
mod job;
mod jobs;
mod outbox;
mod pages;
mod present;
mod questions;
mod review;
mod run;
mod snapshot;
mod transcript;
mod trust;
mod work;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;

pub(crate) use self::{
    actions::{ActionKind, Diagnostic},
    background::log_end,
    command::{Command, CommandError, ExportFormat, RunArguments},
    consent::Consent,
    conversation::Conversation,
    jobs::check_advice,
    outbox::{Envelope, Output},
    snapshot::Snapshot,
};
use self::{
    catalog::Catalog, conversation::Window, job::Job, outbox::Outbox, pages::Pages,
    snapshot::ModeInfo,
};
use crate::{
    context::map::SymbolMap,
    host::{Editor, Level, LookupResult, Request},
    model,
    settings::{self, Loaded, ModelName, Overrides, SettingsError, trust::Sensitive},
    store::Store,
    tools::mcp,
    workspace::{FilePath, Workspace},
};

#[derive(Clone)]
pub(crate) struct Engine {
    editor: Editor,
    workspace: Workspace,
    outbox: Arc<Outbox>,
    store: Store,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    /// The one that ran last is last.
    conversations: Mutex<Vec<Arc<Conversation>>>,
    editor_settings: Mutex<Value>,
    /// For the pickers, as of the last reading of the settings.
    models: Mutex<Vec<String>>,
    told: Mutex<HashSet<String>>,
    told_of_jobs: Mutex<HashSet<String>>,
    /// Settings that the user chose to go on without.
    distrusted: Mutex<Vec<Sensitive>>,
    /// Held while an edit is on its way, so that the next is planned from the text that it left.
    edit_turn: Arc<tokio::sync::Mutex<()>>,
    pages: Pages,
    catalog: Mutex<Arc<Catalog>>,
    /// By the folder that their names start from.
    maps: Mutex<HashMap<FilePath, Arc<SymbolMap>>>,
    mcp: mcp::Servers,
    /// All that an editor with no plugin shares: those of its last request for code actions.
    diagnostics: Mutex<Option<Vec<LookupResult>>>,
}

/// Under a held key, hunks are sent to the editor about as often as it draws.
const PUBLISH_PAUSE: std::time::Duration = std::time::Duration::from_millis(30);

impl Engine {
    pub(crate) fn new(editor: Editor, folder_uris: &[String]) -> Self {
        let outbox = Arc::<Outbox>::default();
        let (warnings, told) = (outbox.clone(), Mutex::new(HashSet::new()));
        let store = Store::new(move |message| {
            if told.lock().insert(message.clone()) {
                warnings.request(Request::Notify { level: Level::Warning, message });
            }
        });
        let engine = Self {
            editor,
            workspace: Workspace::new(editor),
            outbox,
            store,
            shared: Arc::default(),
        };
        engine.workspace.change_folders(folder_uris, &[]);
        // Publishing from a task of its own keeps the keystroke's path short.
        tokio::spawn(engine.clone().publish_changes(engine.workspace.changes()));
        engine
    }

    async fn publish_changes(self, mut changes: watch::Receiver<()>) {
        while changes.changed().await.is_ok() {
            let engine = self.clone();
            let published = tokio::task::spawn_blocking(move || engine.publish()).await;
            if matches!(published, Ok(false)) {
                changes.mark_changed();
            }
            tokio::time::sleep(PUBLISH_PAUSE).await;
        }
    }

    /// Says whether every conversation is done, and none has put its hunks off.
    fn publish(&self) -> bool {
        let (quiet, due): (Vec<_>, Vec<_>) =
            self.conversations().into_iter().partition(|conversation| conversation.is_quiet());
        for conversation in due {
            if conversation.is_live() && self.owns(&conversation) {
                conversation.follow_branch();
            }
            conversation.publish_hunks();
            self.tell_of_jobs(&conversation);
        }
        quiet.is_empty()
    }

    pub(crate) fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub(crate) async fn next_output(&self) -> Output {
        self.outbox.next(&self.store).await
    }

    pub(crate) fn try_next_output(&self) -> Option<Output> {
        self.outbox.try_next(&self.store)
    }

    /// Whether the output that is waiting has the start of a run.
    pub(crate) fn has_run_waiting(&self) -> bool {
        self.outbox.has_run_start()
    }

    pub(crate) fn execute(&self, command: Command) -> Result<Value, CommandError> {
        match command {
            Command::Run(arguments) => self.run(arguments).map(|conversation| conversation.ids()),
            Command::Steer { text, images, conversation } => {
                self.steer(text, run::images(&images)?, conversation.as_deref())
            }
            Command::Cancel { conversation } => {
                let cancelled = self
                    .find(conversation.as_deref())?
                    .is_some_and(|conversation| conversation.cancel());
                Ok(json!({ "cancelled": cancelled }))
            }
            Command::Answer { choice, text, question, conversation } => {
                self.answer(&choice, text, question.as_deref(), conversation.as_deref())
            }
            Command::Status { conversation } => {
                Ok(json!(self.snapshot(self.find(conversation.as_deref())?.as_deref())))
            }
            Command::Transcript { conversation } => self.show_page(
                "conversation",
                "md",
                self.require(conversation.as_deref())?.snapshot().page(false).as_bytes(),
            ),
            Command::Preview { uri, conversation } => {
                let path = FilePath::from_uri(&uri)
                    .ok_or_else(|| CommandError::Argument(format!("{uri} is not a file")))?;
                let (old, new) = self.require(conversation.as_deref())?.proposal.preview(&path);
                Ok(json!({ "oldText": old, "newText": new }))
            }
            Command::Review { conversation } => {
                self.review(&self.require(conversation.as_deref())?)
            }
            Command::Accept { hunks, conflicts, conversation } => {
                // Finding the conversation may open it, and so bring news that the user has not had.
                let open = self.find_open(conversation.as_deref());
                let told = open.map(|open| open.told_hunks()).unwrap_or_default();
                self.accept(
                    &self.require(conversation.as_deref())?,
                    &Consent { hunks, conflicts, told },
                )
            }
            Command::Reject { hunks, reason, conversation } => {
                self.reject(&*self.require(conversation.as_deref())?, hunks.as_deref(), reason)
            }
            Command::Redo { hunks, conversation } => {
                self.redo(&self.require(conversation.as_deref())?, hunks.as_deref())
            }
            Command::Check { accepted, conversation } => {
                self.check(self.require(conversation.as_deref())?, accepted)
            }
            Command::Compact { conversation } => self
                .start(Some(self.require(conversation.as_deref())?), Job::Compact)
                .map(|conversation| conversation.ids()),
            Command::Install { conversation } => {
                self.install(self.require(conversation.as_deref())?, false)
            }
            Command::Undo { force, conversation } => {
                self.undo(self.require(conversation.as_deref())?, force);
                Ok(Value::Null)
            }
            Command::Todos { todos, conversation } => {
                self.edit_todos(&*self.require(conversation.as_deref())?, todos)
            }
            Command::Rewind { number, conversation } => {
                let prompt = self.require(conversation.as_deref())?.rewind(number)?;
                self.tell_plain_editor(format!(
                    "Went back to before “{}”.",
                    crate::text::ellipsize(&prompt, 60)
                ));
                Ok(json!({ "prompt": prompt }))
            }
            Command::Continue { model, conversation } => self
                .go_on(self.require(conversation.as_deref())?, model)
                .map(|conversation| conversation.ids()),
            Command::Attempt { number, swap: false, conversation } => self.show_page(
                "attempt",
                "diff",
                &self.require(conversation.as_deref())?.attempt_diff(number)?,
            ),
            Command::Attempt { number, swap: true, conversation } => {
                self.require(conversation.as_deref())?.swap_in(number).map(|()| Value::Null)
            }
            Command::Bring { conversation } => {
                self.require(conversation.as_deref())?.bring();
                Ok(Value::Null)
            }
            Command::History {} => self.show_history(),
            Command::Resume { conversation, take_over } => {
                self.resume(&conversation, take_over).map(|conversation| conversation.ids())
            }
            Command::Export { format, conversation } => {
                let id = conversation
                    .map_or_else(|| self.require(None).map(|latest| latest.id.clone()), Ok)?;
                let extension = if matches!(format, ExportFormat::Json) { "json" } else { "md" };
                self.show_page("export", extension, self.export(&id, format)?.as_bytes())
            }
            Command::Delete { conversation } => self.delete(&conversation).map(|()| Value::Null),
            Command::Complete { text } => Ok(json!(self.complete(&text))),
            Command::Playbook {} => self.show_playbook(),
            Command::StartJob { command, network, conversation } => {
                self.start_job(self.find(conversation.as_deref())?, command, network)
            }
            Command::StopJob { id, conversation } => {
                self.job(conversation, id).map(|(_, job)| job.stop()).map(|()| Value::Null)
            }
            Command::GrantJob { id, conversation } => self
                .job(conversation, id)
                .and_then(|(conversation, job)| self.grant_job(conversation, job)),
            Command::OpenJob { id, conversation } => self.open_job(&self.job(conversation, id)?.1),
            Command::JobLog { id, conversation } => {
                self.show_log(&self.job(conversation, id)?.0, id)
            }
        }
    }

    /// Takes the editor's layer of settings, and reports what is wrong with the result.
    pub(crate) fn configure(&self, editor_settings: Value) {
        *self.shared.editor_settings.lock() = editor_settings;
        let scope = self.workspace.scope(None);
        if let Err(error) = self.load_settings(scope.as_ref().map(|scope| scope.base()), None) {
            self.notify(Level::Error, error.to_string());
        }
        self.read_catalog(scope);
    }

    pub(crate) fn snapshot(&self, conversation: Option<&Conversation>) -> Snapshot {
        let mut snapshot = conversation.map(Conversation::snapshot).unwrap_or_default();
        let describe = |(name, description, _): (&str, &str, &str)| ModeInfo {
            name: name.into(),
            description: description.into(),
        };
        snapshot.modes = self.catalog().library.modes().into_iter().map(describe).collect();
        snapshot.models = self.shared.models.lock().clone();
        snapshot
            .models
            .extend(snapshot.model.clone().filter(|model| !snapshot.models.contains(model)));
        let live = self.conversations().into_iter().filter(|conversation| conversation.is_live());
        snapshot.conversations = live.map(|conversation| conversation.id.clone()).collect();
        snapshot
    }

    /// Reads the files afresh, so that a change counts from the next run on.
    fn load_settings(
        &self,
        folder: Option<&FilePath>,
        model: Option<ModelName>,
    ) -> Result<Loaded, SettingsError> {
        let overrides = Overrides { editor: self.shared.editor_settings.lock().clone(), model };
        let loaded = settings::load(folder.map(|folder| &**folder), &overrides)?;
        if overrides.model.is_none() {
            *self.shared.models.lock() = model::choices(&loaded.settings);
        }
        loaded.warnings.iter().for_each(|warning| self.warn_once(warning.clone()));
        Ok(loaded)
    }

    fn warn_once(&self, message: String) {
        self.tell_once(Level::Warning, message);
    }

    fn tell_once(&self, level: Level, message: String) {
        if self.shared.told.lock().insert(message.clone()) {
            self.notify(level, message);
        }
    }

    /// A plugin shows this from the events.
    fn tell_plain_editor(&self, message: String) {
        if !self.editor.draws_events {
            self.notify(Level::Info, message);
        }
    }

    pub(crate) fn notify(&self, level: Level, message: impl Into<String>) {
        self.outbox.request(Request::Notify { level, message: message.into() });
    }

    /// The user has renamed a file or a folder in the editor.
    pub(crate) fn renamed(&self, old_uri: &str, new_uri: &str) {
        if let Some((from, to)) = FilePath::from_uri(old_uri).zip(FilePath::from_uri(new_uri)) {
            self.workspace.rename(&from, &to);
            self.conversations()
                .iter()
                .for_each(|conversation| conversation.follow_rename(&from, &to));
        }
    }

    pub(crate) fn cancel_run(&self, run: &str) {
        for conversation in
            self.conversations().iter().filter(|conversation| conversation.ids()["run"] == run)
        {
            conversation.cancel();
        }
    }

    pub(crate) fn shut_down(&self) {
        for conversation in self.conversations() {
            conversation.cancel();
            conversation.close();
        }
        self.shared.mcp.shut_down();
        self.wait_for_jobs();
        self.store.finish();
        self.conversations().iter().for_each(|conversation| conversation.lease.release());
        self.shared.pages.remove();
    }

    fn conversations(&self) -> Vec<Arc<Conversation>> {
        self.shared.conversations.lock().clone()
    }

    fn find_open(&self, id: Option<&str>) -> Option<Arc<Conversation>> {
        self.conversations()
            .into_iter()
            .rfind(|own| id.is_none_or(|id| own.id == id) && self.owns(own))
    }

    /// The conversation with this id, also a stored one, or with no id the latest, if there is one.
    fn find(&self, id: Option<&str>) -> Result<Option<Arc<Conversation>>, CommandError> {
        let found = self.find_open(id);
        found.iter().for_each(|conversation| conversation.follow_branch());
        match (found, id) {
            (None, Some(id)) => self.resume(id, false).map(Some),
            (found, _) => Ok(found),
        }
    }

    pub(crate) fn require(&self, id: Option<&str>) -> Result<Arc<Conversation>, CommandError> {
        self.find(id)?.ok_or_else(|| {
            CommandError::Refused("there is no conversation yet; start one with pairls.run".into())
        })
    }
}
