//! Conversations and their runs. Both front ends send it commands and draw its one output stream;
//! every decision is made here or below.
//!
//! No method waits for the model or the editor.

mod actions;
mod command;
mod conversation;
mod deliver;
mod jobs;
mod outbox;
mod pages;
mod questions;
mod review;
mod run;
mod snapshot;

use std::{collections::HashSet, sync::Arc};

use parking_lot::Mutex;
use serde_json::{Value, json};

pub(crate) use self::{
    actions::{ActionKind, Diagnostic},
    command::{Command, CommandError, RunArguments},
    conversation::Conversation,
    jobs::check_advice,
    outbox::{Envelope, Output},
};
use self::{
    conversation::Job,
    outbox::Outbox,
    pages::Pages,
    snapshot::{ModeInfo, Snapshot},
};
use crate::{
    host::{Answer, Editor, Level, Request},
    model,
    settings::{self, Loaded, ModelName, Overrides, SettingsError, trust::Sensitive},
    workflow::Mode,
    workspace::{FilePath, Workspace},
};

#[derive(Clone)]
pub(crate) struct Engine {
    editor: Editor,
    workspace: Workspace,
    outbox: Arc<Outbox>,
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
    /// Settings that the user chose to go on without.
    distrusted: Mutex<Vec<Sensitive>>,
    /// Held while an edit is on its way, so that the next is planned from the text that it left.
    edit_turn: Arc<tokio::sync::Mutex<()>>,
    pages: Pages,
}

impl Engine {
    pub(crate) fn new(editor: Editor, folder_uris: &[String]) -> Self {
        let engine = Self {
            editor,
            workspace: Workspace::new(editor),
            outbox: Arc::default(),
            shared: Arc::default(),
        };
        engine.workspace.change_folders(folder_uris, &[]);
        // Publishing from a task of its own keeps the keystroke's path short.
        let (publisher, mut changes) = (engine.clone(), engine.workspace.changes());
        tokio::spawn(async move {
            while changes.changed().await.is_ok() {
                publisher
                    .conversations()
                    .iter()
                    .for_each(|conversation| conversation.publish_hunks());
            }
        });
        engine
    }

    pub(crate) fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub(crate) async fn next_output(&self) -> Output {
        self.outbox.next().await
    }

    pub(crate) fn try_next_output(&self) -> Option<Output> {
        self.outbox.try_next()
    }

    pub(crate) fn execute(&self, command: Command) -> Result<Value, CommandError> {
        match command {
            Command::Run(arguments) => self.run(arguments).map(|conversation| conversation.ids()),
            Command::Steer { text, conversation } => self.steer(text, conversation.as_deref()),
            Command::Cancel { conversation } => {
                let cancelled = self
                    .find(conversation.as_deref())?
                    .is_some_and(|conversation| conversation.cancel());
                Ok(json!({ "cancelled": cancelled }))
            }
            Command::Answer { choice, text, question, conversation } => {
                let asking = self.conversations().into_iter().rfind(|asking| {
                    conversation.is_none()
                        && asking
                            .question()
                            .is_some_and(|open| question.as_ref().is_none_or(|id| *id == open.id))
                });
                let conversation =
                    asking.map_or_else(|| self.require(conversation.as_deref()), Ok)?;
                conversation
                    .answer(question.as_deref(), Answer { choice, text })
                    .map(|()| Value::Null)
            }
            Command::Status { conversation } => {
                Ok(json!(self.snapshot(self.find(conversation.as_deref())?.as_deref())))
            }
            Command::Transcript { conversation } => self.show_page(
                "conversation",
                "md",
                self.require(conversation.as_deref())?.snapshot().page().as_bytes(),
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
            Command::Accept { hunks, conversation } => {
                self.accept(&self.require(conversation.as_deref())?, hunks.as_deref())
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
        }
    }

    /// Takes the editor's layer of settings, and reports what is wrong with the result.
    pub(crate) fn configure(&self, editor_settings: Value) {
        *self.shared.editor_settings.lock() = editor_settings;
        let scope = self.workspace.scope(None);
        if let Err(error) = self.load_settings(scope.as_ref().map(|scope| scope.base()), None) {
            self.notify(Level::Error, error.to_string());
        }
    }

    pub(crate) fn snapshot(&self, conversation: Option<&Conversation>) -> Snapshot {
        let mut snapshot = conversation.map(Conversation::snapshot).unwrap_or_default();
        let describe = |mode: Mode| ModeInfo {
            name: mode.name().into(),
            description: mode.description().into(),
        };
        snapshot.modes = Mode::ALL.map(describe).into();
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

    pub(crate) fn notify(&self, level: Level, message: impl Into<String>) {
        self.outbox.request(Request::Notify { level, message: message.into() });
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
            conversation.commands.logs.remove();
        }
        self.shared.pages.remove();
    }

    fn conversations(&self) -> Vec<Arc<Conversation>> {
        self.shared.conversations.lock().clone()
    }

    /// The conversation with this id, or with no id the latest, if there is one.
    fn find(&self, id: Option<&str>) -> Result<Option<Arc<Conversation>>, CommandError> {
        let conversations = self.shared.conversations.lock();
        let Some(id) = id else { return Ok(conversations.last().cloned()) };
        let found = conversations.iter().find(|conversation| conversation.id == id).cloned();
        found
            .map(Some)
            .ok_or_else(|| CommandError::Argument(format!("there is no conversation `{id}`")))
    }

    fn require(&self, id: Option<&str>) -> Result<Arc<Conversation>, CommandError> {
        self.find(id)?.ok_or_else(|| {
            CommandError::Refused("there is no conversation yet; start one with pairls.run".into())
        })
    }
}
