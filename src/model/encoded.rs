//! The settled part of a history, as a wire has written it. Every request repeats the history, and
//! writing all of it each time would make a conversation's cost grow with the square of its length.

use std::sync::Arc;

use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::{Value, value::RawValue};

use super::{draft::Draft, message::Message, refused::Piece};
use crate::settings::ModelName;

/// Gives the items of a wire's list of messages.
pub(super) type Translate = fn(&mut Draft, &[Arc<Message>]) -> Vec<Value>;

#[derive(Default)]
pub(super) struct Encoded {
    /// All that the items depend on, besides the messages.
    form: Option<(ModelName, bool)>,
    messages: Vec<Arc<Message>>,
    items: Vec<Box<RawValue>>,
}

/// How many messages are settled. No wire joins a turn that has calls to the result before it, so
/// a history can be written in parts that begin there. The last two parts get cache markers.
pub(super) fn settled(messages: &[Arc<Message>]) -> usize {
    (1..messages.len()).rev().filter(|at| begins_part(messages, *at)).nth(1).unwrap_or(0)
}

fn begins_part(messages: &[Arc<Message>], at: usize) -> bool {
    at > 0
        && matches!(*messages[at - 1], Message::Tool(_))
        && matches!(&*messages[at], Message::Assistant(turn) if turn.calls().next().is_some())
}

impl Encoded {
    /// The items for `settled`, of which only the messages that are new get translated.
    pub(super) fn items(
        &mut self,
        draft: &mut Draft,
        settled: &[Arc<Message>],
        translate: Translate,
    ) -> serde_json::Result<&[Box<RawValue>]> {
        // A short request on the side must not make the conversation's next one start over.
        if settled.is_empty() {
            return Ok(&[]);
        }
        let endpoint = draft.endpoint;
        let form = Some((endpoint.name.clone(), endpoint.refused.has(&Piece::WordsAfterResult)));
        let is_same = |(known, own)| Arc::ptr_eq(known, own) || known == own;
        let known = self.messages.len();
        let goes_on = (known == settled.len()
            || known < settled.len() && begins_part(settled, known))
            && self.messages.iter().zip(settled).all(is_same);
        if self.form != form || !goes_on {
            *self = Self { form, ..Self::default() };
        }
        let new = &settled[self.messages.len()..];
        let items = translate(draft, new);
        let items: Vec<_> =
            items.iter().map(serde_json::value::to_raw_value).collect::<Result<_, _>>()?;
        self.items.extend(items);
        self.messages.extend_from_slice(new);
        Ok(&self.items)
    }
}

/// A request's body, with the settled items inside its list of messages.
pub(super) struct Body<'a> {
    pub(super) fields: &'a Value,
    /// The list's name, and how many of its own items come before the settled ones.
    pub(super) list: (&'a str, usize),
    pub(super) settled: &'a [Box<RawValue>],
}

#[derive(Serialize)]
#[serde(untagged)]
enum Item<'a> {
    Fresh(&'a Value),
    Settled(&'a RawValue),
}

impl Serialize for Body<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (list, lead) = self.list;
        let mut map = serializer.serialize_map(None)?;
        for (name, value) in self.fields.as_object().into_iter().flatten() {
            match value.as_array().filter(|_| name == list) {
                Some(own) => {
                    let own = || own.iter().map(Item::Fresh);
                    let settled = self.settled.iter().map(|item| Item::Settled(item));
                    let items = own().take(lead).chain(settled).chain(own().skip(lead));
                    map.serialize_entry(name, &items.collect::<Vec<_>>())?;
                }
                None => map.serialize_entry(name, value)?,
            }
        }
        map.end()
    }
}
