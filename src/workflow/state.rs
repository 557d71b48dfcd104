//! The values that nodes hand each other, the templates over them, and the journal of a run.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Keeper, format::Number};

/// A conversation's values, and the finished steps of its last run.
#[derive(Default)]
pub(crate) struct Progress(Mutex<Stored>);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    values: Map<String, Value>,
    /// What each finished step or decision came to, by its path.
    journal: BTreeMap<String, Value>,
    #[serde(skip)]
    is_dirty: bool,
}

#[derive(Clone)]
pub(super) struct State {
    progress: Arc<Progress>,
    keeper: Arc<dyn Keeper>,
    /// The request's values, and the items of the for-each nodes around.
    given: BTreeMap<String, Arc<Value>>,
    /// An attempt's writes, which count only if it is chosen.
    draft: Option<Arc<Mutex<Map<String, Value>>>>,
    /// `user:` values last only for the run.
    is_kept_apart: bool,
}

impl Progress {
    pub(crate) fn from_json(json: &str) -> serde_json::Result<Self> {
        serde_json::from_str(json).map(Mutex::new).map(Self)
    }

    /// As JSON, if it has changed since this was last asked.
    pub(crate) fn take_json(&self, always: bool) -> Option<String> {
        let mut stored = self.0.lock();
        (std::mem::take(&mut stored.is_dirty) || always).then(|| crate::store::to_json(&*stored))
    }

    /// Forgets the last run's steps and `temp:` values.
    pub(crate) fn start_over(&self) {
        let mut stored = self.0.lock();
        stored.is_dirty |= !stored.journal.is_empty();
        stored.journal.clear();
        stored.values.retain(|key, _| split_scope(key).0.is_empty());
    }

    /// Takes in the `user:` and `app:` values.
    pub(crate) fn extend(&self, lasting: Map<String, Value>) {
        self.0.lock().values.extend(lasting);
    }
}

impl State {
    pub(super) fn new(
        progress: Arc<Progress>,
        keeper: Arc<dyn Keeper>,
        given: Value,
        is_kept_apart: bool,
    ) -> Self {
        let given = given
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| (key.clone(), Arc::new(value.clone())));
        Self { progress, keeper, given: given.collect(), draft: None, is_kept_apart }
    }

    fn stored_as(&self, key: &str) -> String {
        let is_moved = self.is_kept_apart && split_scope(key).0 == "user";
        if is_moved { format!("temp:{key}") } else { key.to_owned() }
    }

    pub(super) fn with(&self, name: &str, value: Value) -> Self {
        let mut state = self.clone();
        state.given.insert(name.to_owned(), Arc::new(value));
        state
    }

    pub(super) fn drafting(&self) -> Self {
        let draft = self.draft.as_ref().map(|draft| draft.lock().clone()).unwrap_or_default();
        Self { draft: Some(Arc::new(Mutex::new(draft))), ..self.clone() }
    }

    pub(super) fn adopt(&self, attempt: &Self) {
        for (key, value) in attempt.draft.iter().flat_map(|draft| draft.lock().clone()) {
            self.set(&key, value);
        }
    }

    /// A key, and after dots the fields or indexes in its value. Null if it is not set.
    pub(super) fn get(&self, path: &str) -> Value {
        let mut parts = path.split('.');
        let key = &self.stored_as(parts.next().unwrap_or_default());
        let inside = |whole: &Value| {
            let found = parts.clone().try_fold(whole, |value, part| match part.parse::<usize>() {
                Ok(index) if value.is_array() => value.get(index),
                _ => value.get(part),
            });
            found.cloned().unwrap_or_default()
        };
        (self.given.get(key).map(|whole| inside(whole)))
            .or_else(|| self.draft.as_ref()?.lock().get(key).map(inside))
            .or_else(|| self.progress.0.lock().values.get(key).map(inside))
            .unwrap_or_default()
    }

    pub(super) fn set(&self, key: &str, value: Value) {
        let key = &self.stored_as(key);
        if let Some(draft) = &self.draft {
            draft.lock().insert(key.to_owned(), value);
            return;
        }
        if matches!(split_scope(key).0, "user" | "app") {
            self.keeper.keep_value(key, &value);
        }
        let mut stored = self.progress.0.lock();
        stored.values.insert(key.to_owned(), value);
        stored.is_dirty = true;
    }

    /// A value is put in as text, and never read as a template itself.
    pub(super) fn render(&self, template: &str) -> String {
        pieces(template)
            .map(|(text, key)| {
                text.to_owned() + &key.map(|key| as_text(&self.get(key))).unwrap_or_default()
            })
            .collect()
    }

    pub(super) fn number(&self, number: &Number) -> Option<f64> {
        let value = number.get_ref();
        value.as_f64().or_else(|| self.render(value.as_str()?).trim().parse().ok())
    }

    pub(super) fn recall(&self, path: &str) -> Option<Value> {
        self.progress.0.lock().journal.get(path).cloned()
    }

    pub(super) fn forget(&self, path: &str) {
        let mut stored = self.progress.0.lock();
        stored.is_dirty |= stored.journal.remove(path).is_some();
    }

    /// What is inside a finished step is never looked at again.
    pub(super) fn record(&self, path: &str, outcome: Value) {
        let mut stored = self.progress.0.lock();
        let inside = format!("{path}/");
        stored.journal.retain(|own, _| !own.starts_with(&inside));
        stored.journal.insert(path.to_owned(), outcome);
        stored.is_dirty = true;
    }
}

/// The scope, which is empty for the conversation's, and the rest.
pub(super) fn split_scope(key: &str) -> (&str, &str) {
    key.split_once(':')
        .filter(|(scope, _)| matches!(*scope, "temp" | "user" | "app"))
        .unwrap_or(("", key))
}

pub(super) fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub(super) fn keys_in(template: &str) -> impl Iterator<Item = &str> {
    pieces(template).filter_map(|(_, key)| key)
}

/// Each stretch of text, with the key that follows it. Braces around anything else are text.
fn pieces(mut rest: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    std::iter::from_fn(move || {
        let is_key = |key: &str| {
            !key.is_empty()
                && key
                    .chars()
                    .all(|character| character.is_alphanumeric() || "-_:.".contains(character))
        };
        let found = rest.match_indices("{{").find_map(|(at, _)| {
            let (key, after) = rest[at + 2..].split_once("}}")?;
            is_key(key.trim()).then(|| (&rest[..at], Some(key.trim()), after))
        });
        let (text, key, after) = found.or((!rest.is_empty()).then_some((rest, None, "")))?;
        rest = after;
        Some((text, key))
    })
}
