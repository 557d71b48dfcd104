//! How things are put to people, once for every front end: messages, pages, code actions, and the
//! commands as the protocol names them. It decides nothing about a conversation.

mod actions;
mod calls;
mod command;
mod dispatch;
mod exports;
mod messages;
mod pages;
mod stream;
mod transcript;
mod words;

use std::{collections::HashSet, sync::Arc};

use parking_lot::Mutex;

pub(crate) use self::{
    actions::{ActionKind, Diagnostic},
    command::{Command, ExportFormat},
    stream::{Output, Shown},
    transcript::export,
    words::with_words,
};
use self::{pages::Pages, stream::Queue};
use crate::{
    engine::Engine,
    host::{Editor, Level},
};

/// An engine, as one front end's user sees it.
#[derive(Clone)]
pub(crate) struct Presenter {
    pub(crate) engine: Engine,
    audience: Audience,
    /// The editor can show an edit for the user to tick through.
    previews_edits: bool,
    queue: Arc<Queue>,
    pages: Arc<Pages>,
    /// The messages that are shown only once, by a key of each.
    told: Arc<Mutex<HashSet<String>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Audience {
    /// An editor whose plugin draws the events in a panel.
    Plugin {
        /// It shows by itself that a decision went well, and how a run ended.
        is_quiet: bool,
    },
    /// An editor that has only LSP's messages, code actions and pages.
    PlainEditor,
    /// The terminal or an ACP client, where events and messages share one stream of text.
    Stream,
}

impl Presenter {
    pub(crate) fn new(editor: Editor, audience: Audience, folder_uris: &[String]) -> Self {
        let (queue, pages, told) = Default::default();
        let (engine, previews_edits) =
            (Engine::new(editor, calls::title, folder_uris), editor.previews_edits);
        Self { engine, audience, previews_edits, queue, pages, told }
    }

    pub(crate) fn notify(&self, level: Level, message: impl Into<String>) {
        self.show(Shown::Message { level, message: message.into() });
    }

    pub(crate) fn shut_down(&self) {
        self.engine.shut_down();
        self.pages.remove();
    }

    fn is_first_time(&self, key: String) -> bool {
        self.told.lock().insert(key)
    }
}
