//! Stored conversations: listing, reopening, exporting and deleting them.

use std::{fmt::Write, sync::Arc};

use serde_json::{Value, json};

use super::{CommandError, Conversation, Engine, ExportFormat, Window};
use crate::{
    host::{Level, fresh_id},
    store::{Lease, Reopens, StoreError, Summary, Table},
    text::{counted, fence},
    workspace::Scope,
};

const MAX_REOPENED: usize = 20;
/// Past this many in a window, the oldest that has nothing left to review is closed.
const MAX_OPEN: usize = 100;

impl From<StoreError> for CommandError {
    fn from(error: StoreError) -> Self {
        Self::Refused(error.to_string())
    }
}

impl Engine {
    fn window(&self) -> Window {
        Window {
            outbox: self.outbox.clone(),
            store: self.store.clone(),
            is_editor: self.editor.is_interactive,
        }
    }

    pub(super) fn new_conversation(&self, scope: Scope) -> Arc<Conversation> {
        let id = fresh_id("c");
        let lease = Lease::first(&id);
        Conversation::new(id, lease, self.workspace.new_proposal(), self.window(), scope)
    }

    /// Makes it the window's latest.
    pub(super) fn put_last(&self, conversation: &Arc<Conversation>) {
        let mut conversations = self.shared.conversations.lock();
        conversations.retain(|other| other.id != conversation.id);
        if conversations.len() >= MAX_OPEN
            && let Some(oldest) = conversations.iter().position(|old| !old.is_live())
        {
            conversations.remove(oldest).close();
        }
        conversations.push(conversation.clone());
    }

    /// The workspace's conversations, the latest first.
    pub(crate) fn history(&self) -> Result<Vec<Summary>, CommandError> {
        let scope = self.usual_scope();
        let roots = scope.iter().flat_map(|scope| scope.all_roots().chain([scope.base()]));
        let mut history = self
            .store
            .history(&roots.map(|root| root.display().to_string()).collect::<Vec<_>>())?;
        let own = self.conversations();
        for summary in &mut history {
            summary.elsewhere &=
                !own.iter().any(|own| own.id == summary.conversation && own.lease.is_held());
        }
        Ok(history)
    }

    pub(super) fn show_history(&self) -> Result<Value, CommandError> {
        let history = self.history()?;
        if !self.editor.draws_events {
            let mut page = String::from(
                "# pairls: history\n\nThe command `pairls.resume \"ID\"` opens one.\n\n",
            );
            history.iter().for_each(|summary| _ = writeln!(page, "- {}", summary.line()));
            self.show_page("history", "md", page.as_bytes())?;
        }
        Ok(json!(history))
    }

    /// Opens what an earlier window left unfinished.
    pub(crate) fn reopen(&self) {
        let history = self.history().unwrap_or_else(|error| {
            self.warn_once(format!("Earlier conversations are not available, because {error}."));
            Vec::new()
        });
        let wanted = history.iter().enumerate().filter(|(index, summary)| {
            !summary.elsewhere
                && (summary.reopens == Reopens::Yes
                    || (summary.reopens == Reopens::IfLatest && *index == 0))
        });
        let mut hunks = 0;
        for (_, summary) in wanted.take(MAX_REOPENED).collect::<Vec<_>>().into_iter().rev() {
            match self.resume(&summary.conversation, false) {
                Ok(conversation) => hunks += conversation.proposal.items().len(),
                Err(error) => self.warn_once(error.to_string()),
            }
        }
        if hunks > 0 {
            self.notify(
                Level::Info,
                format!("Brought back {} for you to review.", counted(hunks, "proposed change")),
            );
        }
    }

    pub(crate) fn resume(
        &self,
        id: &str,
        take_over: bool,
    ) -> Result<Arc<Conversation>, CommandError> {
        let conversation =
            match self.conversations().into_iter().find(|own| own.id == id && self.owns(own)) {
                Some(open) => open,
                None => {
                    let conversation = self.load(id, claim(id, take_over)?)?;
                    if let Ok(loaded) = self.load_settings(Some(conversation.scope().base()), None)
                    {
                        conversation.set_settings(Arc::new(loaded.settings));
                    }
                    conversation.reopen();
                    conversation
                }
            };
        self.put_last(&conversation);
        Ok(conversation)
    }

    fn load(&self, id: &str, lease: Lease) -> Result<Arc<Conversation>, CommandError> {
        let stored = self.store.load(id)?.ok_or_else(|| unknown(id))?;
        Ok(Conversation::restore(id, stored, lease, self.workspace.new_proposal(), self.window())
            .map_err(StoreError::from)?)
    }

    /// If another window has taken it over, lets it go.
    pub(super) fn owns(&self, conversation: &Conversation) -> bool {
        let is_held = conversation.lease.is_held();
        if !is_held && self.let_go(conversation, "another window took it over") {
            self.notify(
                Level::Warning,
                "Another window has taken over a conversation, so it is closed here.",
            );
        }
        is_held
    }

    /// Says whether it was still in the window.
    fn let_go(&self, conversation: &Conversation, reason: &str) -> bool {
        let was_here = self
            .shared
            .conversations
            .lock()
            .extract_if(.., |own| std::ptr::eq(&**own, conversation))
            .count()
            > 0;
        if was_here {
            conversation.withdraw(reason);
        }
        was_here
    }

    /// Also one that another window has open.
    pub(crate) fn export(&self, id: &str, format: ExportFormat) -> Result<String, CommandError> {
        let open = self.conversations().into_iter().find(|own| own.id == id);
        let conversation = open.map_or_else(|| self.load(id, Lease::none()), Ok)?;
        let snapshot = conversation.as_stored();
        if matches!(format, ExportFormat::Markdown) {
            let diff = crate::text::decode(&conversation.stored_diff()).text.into_owned();
            let diff = if diff.is_empty() {
                diff
            } else {
                format!("\n## Pending changes\n\n{}\n", fence::wrap(&diff, "diff"))
            };
            return Ok(snapshot.page(true) + &diff);
        }
        let mut all = json!({
            "conversation": id,
            "title": snapshot.title,
            "state": snapshot.state,
            "todos": snapshot.todos,
            "steps": snapshot.steps,
            "attempts": snapshot.attempts,
            "transcript": snapshot.transcript,
            "messages": conversation.session.history(),
        });
        self.store.calls(id)?.into_iter().for_each(|(name, rows)| all[name] = rows);
        Ok(format!("{all:#}\n"))
    }

    pub(crate) fn delete(&self, id: &str) -> Result<(), CommandError> {
        let open = self.conversations().into_iter().find(|own| own.id == id && self.owns(own));
        open.iter().for_each(|open| _ = self.let_go(open, "it was deleted"));
        if self.store.delete(&claim(id, false)?)? || open.is_some() {
            Ok(())
        } else {
            Err(unknown(id))
        }
    }

    pub(crate) fn stats(&self, days: u32) -> Result<[Table; 3], CommandError> {
        Ok(self.store.stats(days)?)
    }
}

fn claim(id: &str, take_over: bool) -> Result<Lease, CommandError> {
    // It becomes part of a file's name.
    if id.is_empty() || id.len() > 64 || !id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Err(unknown(id));
    }
    let taken = || {
        CommandError::Refused("that conversation is open in another window; close it there, or take it over from the history (in the terminal, with --resume --take-over)".into())
    };
    Lease::claim(id, take_over).ok_or_else(taken)
}

fn unknown(id: &str) -> CommandError {
    CommandError::Argument(format!("there is no conversation `{id}`"))
}
