//! The conversations that this window has open, and the stored ones that it can open.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Map, Value};

use super::{
    config::Config,
    conversation::{Conversation, Window},
    error::{CommandError, ErrorCode},
    outbox::{News, Outbox},
};
use crate::{
    host::{Editor, Titler, fresh_id},
    store::{Lease, Reopens, Store, StoreError, Summary, Table},
    workspace::{Scope, Workspace},
};

const MAX_REOPENED: usize = 20;
/// Past this many in a window, the oldest that has nothing left to review is closed.
const MAX_OPEN: usize = 100;

pub(crate) struct Conversations {
    /// The one that ran last is last.
    open: Mutex<Vec<Arc<Conversation>>>,
    window: Window,
    workspace: Workspace,
    config: Arc<Config>,
}

impl Conversations {
    pub(super) fn new(
        editor: Editor,
        titler: Titler,
        workspace: &Workspace,
        config: &Arc<Config>,
        store: &Store,
        outbox: &Arc<Outbox>,
    ) -> Self {
        let window = Window {
            outbox: outbox.clone(),
            store: store.clone(),
            reopens: editor.stays_open,
            titler,
            last_reviewer: Arc::default(),
        };
        Self {
            open: Mutex::default(),
            window,
            workspace: workspace.clone(),
            config: config.clone(),
        }
    }

    pub(crate) fn open(&self) -> Vec<Arc<Conversation>> {
        self.open.lock().clone()
    }

    /// It joins the window, and the store, with its first run or job.
    pub(crate) fn create(&self, scope: Option<Scope>) -> Result<Arc<Conversation>, CommandError> {
        let scope =
            scope.or_else(|| self.workspace.usual_scope()).ok_or_else(CommandError::no_folder)?;
        let id = fresh_id("c");
        let lease = Lease::first(&id);
        Ok(Conversation::new(id, lease, self.workspace.new_proposal(), self.window.clone(), scope))
    }

    /// Makes it the window's latest.
    pub(super) fn put_last(&self, conversation: &Arc<Conversation>) {
        let mut open = self.open.lock();
        open.retain(|other| other.id != conversation.id);
        if open.len() >= MAX_OPEN
            && let Some(oldest) = open.iter().position(|old| !old.is_live())
        {
            open.remove(oldest).close();
        }
        open.push(conversation.clone());
    }

    /// With no id, the latest.
    pub(crate) fn find_open(&self, id: Option<&str>) -> Option<Arc<Conversation>> {
        self.open().into_iter().rfind(|own| id.is_none_or(|id| own.id == id) && self.owns(own))
    }

    /// The conversation with this id, also a stored one, or with no id the latest, if there is one.
    pub(crate) fn find(&self, id: Option<&str>) -> Result<Option<Arc<Conversation>>, CommandError> {
        let found = self.find_open(id);
        found.iter().for_each(|conversation| conversation.follow_branch());
        match (found, id) {
            (None, Some(id)) => self.resume(id, false).map(Some),
            (found, _) => Ok(found),
        }
    }

    pub(crate) fn require(&self, id: Option<&str>) -> Result<Arc<Conversation>, CommandError> {
        let none = || {
            ErrorCode::NoConversation
                .with("there is no conversation yet; start one with pairls.run")
        };
        self.find(id)?.ok_or_else(none)
    }

    /// Sends each conversation's hunks. Says whether none has put that off.
    pub(super) fn publish(&self) -> bool {
        let (quiet, due): (Vec<_>, Vec<_>) =
            self.open().into_iter().partition(|conversation| conversation.is_quiet());
        for conversation in due {
            if conversation.is_live() && self.owns(&conversation) {
                conversation.follow_branch();
            }
            conversation.publish_hunks();
        }
        quiet.is_empty()
    }

    /// The workspace's conversations, the latest first.
    pub(crate) fn history(&self) -> Result<Vec<Summary>, CommandError> {
        let scope = self.workspace.usual_scope();
        let roots = scope.iter().flat_map(|scope| scope.all_roots().chain([scope.base()]));
        let roots: Vec<_> = roots.map(|root| root.display().to_string()).collect();
        let (mut history, own) = (self.window.store.history(&roots)?, self.open());
        for summary in &mut history {
            summary.elsewhere &=
                !own.iter().any(|own| own.id == summary.conversation && own.lease.is_held());
        }
        Ok(history)
    }

    /// Of all stored conversations, also those of other workspaces.
    pub(crate) fn folders(&self) -> Result<Vec<std::path::PathBuf>, CommandError> {
        Ok(self.window.store.workspaces()?.into_iter().map(Into::into).collect())
    }

    /// Opens what an earlier window left unfinished.
    pub(crate) fn reopen(&self) {
        let outbox = &self.window.outbox;
        let history =
            self.history().map_err(|error| outbox.tell(News::NoHistory(error))).unwrap_or_default();
        let wanted = history.iter().enumerate().filter(|(index, summary)| {
            !summary.elsewhere
                && (summary.reopens == Reopens::Yes
                    || (summary.reopens == Reopens::IfLatest && *index == 0))
        });
        let mut hunks = 0;
        for (_, summary) in wanted.take(MAX_REOPENED).collect::<Vec<_>>().into_iter().rev() {
            match self.resume(&summary.conversation, false) {
                Ok(conversation) => hunks += conversation.proposal.items().len(),
                Err(error) => outbox.warn_once(error.to_string()),
            }
        }
        if hunks > 0 {
            outbox.tell(News::Reopened { hunks });
        }
    }

    pub(crate) fn resume(
        &self,
        id: &str,
        take_over: bool,
    ) -> Result<Arc<Conversation>, CommandError> {
        let conversation = match self.find_open(Some(id)) {
            Some(open) => open,
            None => {
                let conversation = self.load(id, claim(id, take_over)?)?;
                if let Ok(loaded) = self.config.load(Some(conversation.scope().base()), None) {
                    conversation.set_settings(Arc::new(loaded.settings));
                }
                conversation.reopen();
                conversation
            }
        };
        self.put_last(&conversation);
        Ok(conversation)
    }

    /// For reading only, and so also one that another window has open.
    pub(crate) fn peek(&self, id: &str) -> Result<Arc<Conversation>, CommandError> {
        let open = self.open().into_iter().find(|own| own.id == id);
        open.map_or_else(|| self.load(id, Lease::none()), Ok)
    }

    fn load(&self, id: &str, lease: Lease) -> Result<Arc<Conversation>, CommandError> {
        let stored = self.window.store.load(id)?.ok_or_else(|| unknown(id))?;
        let restored = Conversation::restore(
            id,
            stored,
            lease,
            self.workspace.new_proposal(),
            self.window.clone(),
        );
        Ok(restored.map_err(StoreError::from)?)
    }

    /// If another window has taken it over, lets it go.
    pub(super) fn owns(&self, conversation: &Conversation) -> bool {
        let is_held = conversation.lease.is_held();
        if !is_held && self.let_go(conversation, "another window took it over") {
            self.window.outbox.tell(News::TakenOver);
        }
        is_held
    }

    /// Says whether it was still in the window.
    fn let_go(&self, conversation: &Conversation, reason: &str) -> bool {
        let was_here =
            self.open.lock().extract_if(.., |own| std::ptr::eq(&**own, conversation)).count() > 0;
        if was_here {
            conversation.withdraw(reason);
        }
        was_here
    }

    pub(crate) fn delete(&self, id: &str) -> Result<(), CommandError> {
        let open = self.find_open(Some(id));
        open.iter().for_each(|open| _ = self.let_go(open, "it was deleted"));
        if self.window.store.delete(&claim(id, false)?)? || open.is_some() {
            Ok(())
        } else {
            Err(unknown(id))
        }
    }

    /// The stored rows of a conversation's runs and calls, by table.
    pub(crate) fn calls(&self, id: &str) -> Result<Map<String, Value>, CommandError> {
        Ok(self.window.store.calls(id)?)
    }

    pub(crate) fn stats(&self, days: u32) -> Result<[Table; 3], CommandError> {
        Ok(self.window.store.stats(days)?)
    }
}

fn claim(id: &str, take_over: bool) -> Result<Lease, CommandError> {
    // It becomes part of a file's name.
    if id.is_empty() || id.len() > 64 || !id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Err(unknown(id));
    }
    let taken = "that conversation is open in another window; close it there, or take it over from the history (in the terminal, with --resume --take-over)";
    Lease::claim(id, take_over).ok_or_else(|| ErrorCode::OpenElsewhere.with(taken))
}

fn unknown(id: &str) -> CommandError {
    ErrorCode::UnknownConversation.with(format!("there is no conversation `{id}`"))
}
