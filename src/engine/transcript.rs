//! A conversation as the user sees it.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::host::{CallKind, Ending, Event, FileChange, Picture, RunState};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "lowercase")]
pub(crate) enum Entry {
    /// One with a `number` began a run, and can be rewound to.
    User {
        text: String,
        number: Option<usize>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        #[cfg_attr(test, ts(as = "Option<Vec<Picture>>", optional))]
        images: Vec<Picture>,
        /// The question or the hunks that it answers.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        about: Option<String>,
    },
    Reasoning {
        id: String,
        text: String,
        step: Option<String>,
    },
    /// One with an `ending` has no text, and stands where a run ended that is not done.
    Text {
        id: String,
        text: String,
        step: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        ending: Option<Ending>,
    },
    Tool {
        id: String,
        name: String,
        #[serde(default)]
        kind: CallKind,
        title: String,
        arguments: Value,
        output: String,
        ok: Option<bool>,
        step: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        #[cfg_attr(test, ts(as = "Option<Vec<FileChange>>", optional))]
        changes: Vec<FileChange>,
    },
}

impl Entry {
    pub(super) fn of_ending(ending: Ending) -> Self {
        Self::Text { id: "end".into(), text: String::new(), step: None, ending: Some(ending) }
    }

    fn of_user(text: &str, number: Option<usize>, images: &[Picture]) -> Self {
        Self::User { text: text.to_owned(), number, images: images.to_vec(), about: None }
    }

    /// Without the bytes of its images.
    pub(super) fn to_shown(&self) -> Self {
        let mut entry = self.clone();
        if let Self::User { images, .. } = &mut entry {
            images.iter_mut().for_each(|image| image.url = None);
        }
        entry
    }
}

#[derive(Default)]
pub(super) struct Transcript {
    pub(super) entries: Vec<Entry>,
    unstored: BTreeSet<usize>,
    /// For each step of the run, how many entries there were when its last model request began.
    request_starts: HashMap<Option<String>, usize>,
}

impl Transcript {
    pub(super) fn new(entries: Vec<Entry>) -> Self {
        Self { unstored: (0..entries.len()).collect(), entries, ..Self::default() }
    }

    /// Returns the entry that the event is about.
    pub(super) fn take_in(&mut self, step: Option<&str>, event: &Event) -> Option<&Entry> {
        let (step, text) = (step.map(String::from), String::new());
        let new = match event {
            Event::Iteration { .. } => {
                self.request_starts.insert(step, self.entries.len());
                return None;
            }
            Event::RunStart { prompt, number, images, .. } => {
                self.request_starts.clear();
                Entry::of_user(prompt, *number, images)
            }
            Event::RunEnd { state, reason, failure, .. } if *state != RunState::Done => {
                Entry::of_ending(Ending {
                    state: *state,
                    reason: reason.clone(),
                    failure: *failure,
                })
            }
            Event::Steer { text, images } => Entry::of_user(text, None, images),
            Event::Answer { about, text } => {
                let (text, about) = (text.clone(), Some(about.clone()));
                Entry::User { text, number: None, images: Vec::new(), about }
            }
            Event::ReasoningStart { id } => Entry::Reasoning { id: id.clone(), text, step },
            Event::TextStart { id } => Entry::Text { id: id.clone(), text, step, ending: None },
            Event::ToolStart { id, name, kind, title, arguments } => {
                let [id, name, title] = [id, name, title].map(String::clone);
                Entry::Tool {
                    id,
                    name,
                    kind: *kind,
                    changes: Vec::new(),
                    title,
                    arguments: arguments.clone(),
                    output: text,
                    ok: None,
                    step,
                }
            }
            Event::TextDelta { id, content }
            | Event::ReasoningDelta { id, content }
            | Event::ToolOutput { id, output: content } => {
                let entry = self.change(id)?;
                let (Entry::User { text, .. }
                | Entry::Reasoning { text, .. }
                | Entry::Text { text, .. }
                | Entry::Tool { output: text, .. }) = entry;
                text.push_str(content);
                return Some(entry);
            }
            Event::TextWasReasoning { id } => {
                let entry = self.change(id)?;
                if let Entry::Text { id, text, step, .. } = entry.clone() {
                    *entry = Entry::Reasoning { id, text, step };
                }
                return Some(entry);
            }
            Event::ToolEnd { id, ok: outcome, title: last_title, changes: made, .. } => {
                let entry = self.change(id)?;
                if let Entry::Tool { ok, title, changes, .. } = entry {
                    (*ok, *title, *changes) = (Some(*outcome), last_title.clone(), made.clone());
                }
                return Some(entry);
            }
            _ => return None,
        };
        self.unstored.insert(self.entries.len());
        self.entries.push(new);
        self.entries.last()
    }

    /// Empties what the step's last model request had sent. Returns the texts of its replies.
    /// The entries stay, as the store knows each by its position.
    pub(super) fn void_request(&mut self, own_step: Option<&str>) -> Vec<String> {
        let start = self.request_starts.get(&own_step.map(String::from)).copied();
        let mut replies = Vec::new();
        for (index, entry) in self.entries.iter_mut().enumerate().skip(start.unwrap_or(usize::MAX))
        {
            let is_reply = matches!(entry, Entry::Text { .. });
            if let Entry::Text { text, step, .. } | Entry::Reasoning { text, step, .. } = entry
                && step.as_deref() == own_step
            {
                replies.extend(Some(std::mem::take(text)).filter(|_| is_reply));
                self.unstored.insert(index);
            }
        }
        replies
    }

    /// The arguments and the output so far.
    pub(super) fn call(&self, id: &str) -> Option<(&Value, &str)> {
        match &self.entries[self.position(id)?] {
            Entry::Tool { arguments, output, .. } => Some((arguments, output)),
            _ => None,
        }
    }

    pub(super) fn picture(&self, id: &str) -> Option<&Picture> {
        self.entries.iter().find_map(|entry| match entry {
            Entry::User { images, .. } => images.iter().find(|image| image.id == id),
            _ => None,
        })
    }

    fn position(&self, wanted: &str) -> Option<usize> {
        self.entries.iter().rposition(|entry| match entry {
            Entry::Reasoning { id, .. } | Entry::Text { id, .. } | Entry::Tool { id, .. } => {
                id == wanted
            }
            Entry::User { .. } => false,
        })
    }

    fn change(&mut self, wanted: &str) -> Option<&mut Entry> {
        let index = self.position(wanted)?;
        self.unstored.insert(index);
        self.entries.get_mut(index)
    }

    pub(super) fn take_unstored(&mut self, whole: bool) -> Vec<(usize, Entry)> {
        let unstored = std::mem::take(&mut self.unstored);
        let positions: Vec<_> =
            if whole { (0..self.entries.len()).collect() } else { unstored.into_iter().collect() };
        positions
            .into_iter()
            .filter_map(|position| Some((position, self.entries.get(position)?.clone())))
            .collect()
    }
}
