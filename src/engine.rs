//! Conversations and their runs. Front ends call its parts and read its one output stream; every
//! decision is made here or below. It answers in types, and `present` puts those into words.
//!
//! No method waits for the model or the editor, unless it is `async`.
//!
//! # Locks
//!
//! A thread takes them in this order, and holds none across an await:
//!
//! 1. the list in [`Conversations`]
//! 2. a conversation's record
//! 3. what that conversation owns: its session, its commands' memory and its analysis
//! 4. the workspace's documents and proposals
//! 5. the outbox, and the store's queue
//!
//! The locks in [`Config`] and [`Catalogs`] are held for one read or write, with no other.
//! Two async locks order whole tasks: a conversation's `task_turn`, and inside it the courier's turn.

mod archive;
mod catalog;
mod config;
mod consent;
mod conversation;
mod conversations;
mod courier;
mod error;
mod jobs;
mod outbox;
mod questions;
mod review;
mod run;
mod runs;
mod snapshot;
mod timeline;
mod transcript;
mod work;

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use tokio::sync::watch;

pub(crate) use self::{
    catalog::Catalogs,
    config::Config,
    consent::Consent,
    conversation::{Conversation, RunIds},
    conversations::Conversations,
    error::{CommandError, ErrorCode},
    jobs::log_end,
    outbox::{Envelope, News, Output},
    review::{Acceptance, pending},
    run::{Job, RunArguments},
    runs::images,
    snapshot::{Snapshot, Step},
    transcript::Entry,
};
use self::{
    courier::Courier, jobs::Jobs, outbox::Outbox, questions::Questions, review::Reviews,
    runs::Runs, snapshot::ModeInfo, work::Worker,
};
use crate::{
    host::{Editor, Titler},
    model,
    settings::{self, trust::Sensitive},
    store::Store,
    workspace::{FilePath, Workspace},
};

/// Each part owns the state of its job, and knows only the parts that are made before it.
#[derive(Clone)]
pub(crate) struct Engine {
    pub(crate) workspace: Workspace,
    pub(crate) config: Arc<Config>,
    pub(crate) catalogs: Arc<Catalogs>,
    pub(crate) conversations: Arc<Conversations>,
    pub(crate) reviews: Reviews,
    pub(crate) questions: Arc<Questions>,
    pub(crate) runs: Runs,
    pub(crate) jobs: Jobs,
    worker: Arc<Worker>,
    outbox: Arc<Outbox>,
    store: Store,
}

/// Throttles hunk updates while the user types.
const PUBLISH_PAUSE: Duration = Duration::from_millis(30);

impl Engine {
    pub(crate) fn new(editor: Editor, titler: Titler, folder_uris: &[String]) -> Self {
        let (outbox, workspace) = (Arc::<Outbox>::default(), Workspace::new(editor));
        workspace.change_folders(folder_uris, &[]);
        let warnings = outbox.clone();
        let store = Store::new(move |message| warnings.warn_once(message));
        let config = Arc::new(Config::new(&outbox));
        let catalogs = Arc::new(Catalogs::new(&workspace, &outbox));
        let conversations =
            Arc::new(Conversations::new(editor, titler, &workspace, &config, &store, &outbox));
        let reviews = Reviews::new(Courier::new(editor, &workspace, &outbox), &outbox);
        let questions = Arc::new(Questions::new(editor, &conversations, &reviews, &outbox));
        let worker = Arc::new(Worker::new(editor, &config, &catalogs, &store, &outbox));
        let jobs = Jobs::new(&conversations, &config, &outbox);
        let runs = Runs {
            applies_when_done: editor.stays_open,
            workspace: workspace.clone(),
            catalogs: catalogs.clone(),
            conversations: conversations.clone(),
            reviews: reviews.clone(),
            questions: questions.clone(),
            worker: worker.clone(),
            outbox: outbox.clone(),
            store: store.clone(),
        };
        // Publishing from a task of its own keeps the keystroke's path short.
        tokio::spawn(publish_changes(Arc::downgrade(&conversations), workspace.changes()));
        Self {
            workspace,
            config,
            catalogs,
            conversations,
            reviews,
            questions,
            runs,
            jobs,
            worker,
            outbox,
            store,
        }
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

    /// Takes the editor's layer of settings, and reports what is wrong with the result.
    pub(crate) fn configure(&self, editor_settings: Value) {
        self.config.set_editors(editor_settings);
        let scope = self.workspace.scope(None);
        if let Err(error) = self.config.load(scope.as_ref().map(|scope| scope.base()), None) {
            self.outbox.tell(News::BadSettings(error));
        }
        self.catalogs.read(scope);
    }

    pub(crate) fn snapshot(&self, conversation: Option<&Conversation>) -> Snapshot {
        let mut snapshot = conversation.map(Conversation::snapshot).unwrap_or_default();
        let describe = |(name, description, _): (&str, &str, &str)| ModeInfo {
            name: name.into(),
            description: description.into(),
        };
        snapshot.modes = self.catalogs.last().library.modes().into_iter().map(describe).collect();
        let scope = conversation.map(Conversation::scope).or_else(|| self.workspace.usual_scope());
        snapshot.root = scope.map(|scope| self.workspace.uri(scope.base()));
        snapshot.models = self.config.models();
        snapshot
            .models
            .extend(snapshot.model.clone().filter(|model| !snapshot.models.contains(model)));
        let live =
            self.conversations.open().into_iter().filter(|conversation| conversation.is_live());
        snapshot.conversations = live.map(|conversation| conversation.id.clone()).collect();
        snapshot
    }

    /// The model that a run would use. Only if the settings offer none does this ask any server.
    pub(crate) async fn usual_model(&self) -> Option<String> {
        let scope = self.workspace.usual_scope();
        let loaded = self.config.load(scope.as_ref().map(|scope| scope.base()), None).ok()?;
        match model::choices(&loaded.settings).into_iter().next() {
            Some(name) => Some(name),
            None => Some(model::resolve(&loaded.settings).await.ok()?.name.to_string()),
        }
    }

    /// All that the workspace's files set that needs trust.
    pub(crate) fn claims(&self) -> Result<Vec<Sensitive>, CommandError> {
        let scope = self.workspace.usual_scope().ok_or_else(CommandError::no_folder)?;
        let settings = settings::sensitive(scope.base())?;
        let catalog = self.catalogs.read(Some(scope));
        let prompts = catalog.prompts.values().filter_map(|file| file.claim.clone());
        Ok(settings.into_iter().chain(catalog.library.claims(None)).chain(prompts).collect())
    }

    /// The user may have saved a workflow or a prompt.
    pub(crate) fn saved(&self, uri: &str) {
        self.workspace.save(uri);
        if ["/workflows/", "/prompts/", "/commands/"].iter().any(|folder| uri.contains(folder)) {
            self.catalogs.library();
        }
    }

    /// The user has renamed a file or a folder in the editor.
    pub(crate) fn renamed(&self, old_uri: &str, new_uri: &str) {
        if let Some((from, to)) = FilePath::from_uri(old_uri).zip(FilePath::from_uri(new_uri)) {
            self.workspace.rename(&from, &to);
            self.conversations
                .open()
                .iter()
                .for_each(|conversation| conversation.follow_rename(&from, &to));
        }
    }

    pub(crate) fn shut_down(&self) {
        let open = self.conversations.open();
        for conversation in &open {
            conversation.cancel();
            conversation.close();
        }
        self.worker.shut_down();
        self.jobs.wait_for_their_end();
        self.store.finish();
        open.iter().for_each(|conversation| conversation.lease.release());
    }
}

async fn publish_changes(
    conversations: std::sync::Weak<Conversations>,
    mut changes: watch::Receiver<()>,
) {
    while changes.changed().await.is_ok()
        && let Some(conversations) = conversations.upgrade()
    {
        let published = tokio::task::spawn_blocking(move || conversations.publish()).await;
        if matches!(published, Ok(false)) {
            changes.mark_changed();
        }
        tokio::time::sleep(PUBLISH_PAUSE).await;
    }
}
