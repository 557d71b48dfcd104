//! Building a reply from a stream's pieces, and telling the user as they come.

use serde_json::Value;

use super::{
    error::ModelError,
    message::{Part, Turn},
    price::Usage,
};
use crate::{
    host::{Block, Event, Events, fresh_id},
    settings::ModelName,
    text::{fence, repetition},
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
    /// The server seems to have kept back a tool call that it could not read.
    LostCall,
    Refused,
}

/// Reads one wire's events. Any field may be absent or null, and unknown ones are passed over.
pub(super) trait Decoder: Send {
    fn event(&mut self, event: &Value, reply: &mut Assembler) -> Result<(), ModelError>;

    /// Adds what could not be known to be whole before the end.
    fn finish(&mut self, _: &mut Assembler) {}
}

pub(super) struct Assembler {
    turn: Turn,
    events: Option<Events>,
    /// The last part, while it is streaming.
    open: Option<(Block, String)>,
    pub(super) finish: Finish,
    /// The wire's signal for the end has come.
    pub(super) has_ended: bool,
    pub(super) usage: Option<Usage>,
    /// Roughly how many bytes the reply holds.
    pub(super) size: usize,
}

impl Assembler {
    pub(super) fn new(origin: ModelName, events: Option<Events>) -> Self {
        let turn = Turn { origin, parts: Vec::new() };
        Self {
            turn,
            events,
            open: None,
            finish: Finish::Complete,
            has_ended: false,
            usage: None,
            size: 0,
        }
    }

    /// Appends to the open part of this kind, or starts one.
    pub(super) fn delta(&mut self, block: Block, content: &str) {
        if content.is_empty() {
            return;
        }
        self.size += content.len();
        if !self.is_open(block) {
            self.push(empty_part(block));
            let id = fresh_id("b");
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

    /// Ends the open part of this kind with its opaque data, or adds one that has only that.
    pub(super) fn seal(&mut self, block: Block, data: Value) {
        if !self.is_open(block) {
            self.push(empty_part(block));
        }
        self.size += data.to_string().len();
        if let Some(Part::Reasoning { opaque, .. } | Part::Text { opaque, .. }) =
            self.turn.parts.last_mut()
        {
            *opaque = data;
        }
        self.close();
    }

    /// The text so far was reasoning.
    pub(super) fn reclassify_text(&mut self) {
        let Some((Block::Text, id)) = self.open.clone() else { return };
        self.close();
        self.emit(|| Event::TextWasReasoning { id });
        if let Some(Part::Text { text, opaque }) = self.turn.parts.pop() {
            self.turn.parts.push(Part::Reasoning { text, opaque });
        }
    }

    /// Ends the reply if its text has begun to repeat itself. Inside a code block, copies may be data.
    pub(super) fn end_if_repeating(&mut self) -> bool {
        let Some(Part::Text { text, .. }) = self.turn.parts.last() else { return false };
        if !repetition::ends_in_copies(text) || fence::is_unpaired(text, &["```", "~~~"]) {
            return false;
        }
        self.has_ended = true;
        self.close();
        let message = "The model kept repeating itself, so its reply was ended there.";
        self.emit(|| Event::Notice { message: message.into() });
        true
    }

    fn is_open(&self, block: Block) -> bool {
        self.open.as_ref().is_some_and(|(open, _)| *open == block)
    }

    pub(super) fn push(&mut self, part: Part) {
        self.size += size_of::<Part>();
        self.close();
        self.turn.parts.push(part);
    }

    pub(super) fn finish(mut self) -> Reply {
        self.close();
        Reply { turn: self.turn, finish: self.finish }
    }

    pub(super) fn close(&mut self) {
        if let Some((block, id)) = self.open.take() {
            self.emit(|| block.complete(id));
        }
    }

    fn emit(&self, event: impl FnOnce() -> Event) {
        if let Some(events) = &self.events {
            events.send(event());
        }
    }
}

fn empty_part(block: Block) -> Part {
    let (text, opaque) = (String::new(), Value::Null);
    match block {
        Block::Reasoning => Part::Reasoning { text, opaque },
        Block::Text => Part::Text { text, opaque },
    }
}
