//! Building a reply from a stream's pieces, and telling the user as they come.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::Value;

use super::message::{Part, Turn};
use crate::{
    host::{Block, Events, UsageInfo},
    settings::ModelName,
};

#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) turn: Turn,
    pub(crate) finish: Finish,
}

/// Calls run only after a complete reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Finish {
    Complete,
    /// It hit a token limit.
    Cut,
    Refused,
}

pub(super) struct Assembler {
    turn: Turn,
    events: Option<Events>,
    /// The last part, while it is streaming.
    open: Option<(Block, String)>,
    pub(super) finish: Finish,
    /// Providers send running totals, so the latest replaces the earlier.
    pub(super) usage: Option<UsageInfo>,
}

impl Assembler {
    pub(super) fn new(origin: ModelName, events: Option<Events>) -> Self {
        let turn = Turn { origin, parts: Vec::new() };
        Self { turn, events, open: None, finish: Finish::Complete, usage: None }
    }

    /// Appends to the open part of this kind, or starts one.
    pub(super) fn delta(&mut self, block: Block, content: &str) {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        if content.is_empty() {
            return;
        }
        if self.open.as_ref().is_none_or(|(open, _)| *open != block) {
            let (text, opaque) = (String::new(), Value::Null);
            self.push(match block {
                Block::Reasoning => Part::Reasoning { text, opaque },
                Block::Text => Part::Text { text, opaque },
            });
            let id = format!("b{}", NEXT_ID.fetch_add(1, Ordering::Relaxed));
            self.emit(|| block.start(id.clone()));
            self.open = Some((block, id));
        }
        if let Some(Part::Reasoning { text, .. } | Part::Text { text, .. }) =
            self.turn.parts.last_mut()
        {
            text.push_str(content);
        }
        if let Some((_, id)) = &self.open {
            self.emit(|| block.delta(id.clone(), content.to_owned()));
        }
    }

    pub(super) fn push(&mut self, part: Part) {
        self.close();
        self.turn.parts.push(part);
    }

    pub(super) fn finish(mut self) -> Reply {
        self.close();
        Reply { turn: self.turn, finish: self.finish }
    }

    fn close(&mut self) {
        if let Some((block, id)) = self.open.take() {
            self.emit(|| block.complete(id));
        }
    }

    fn emit(&self, event: impl FnOnce() -> crate::host::Event) {
        if let Some(events) = &self.events {
            events(event());
        }
    }
}
