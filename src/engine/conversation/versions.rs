//! Other versions of a conversation and its proposal: earlier ones, and a workflow's attempts.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Conversation, Record};
use crate::{
    context::findings::Anchored,
    engine::{
        archive::Version,
        error::{CommandError, ErrorCode},
        transcript::Entry,
    },
    host::{Attempt, Event, RunState, Todo},
    model::{Message, Turn},
    settings::ModelName,
    store::Row,
    workflow::Keeper,
    workspace::SavedProposal,
};

/// How things stood before a message of the user's.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Mark {
    entries: usize,
    messages: usize,
    /// Compactions so far. `messages` is a valid index only while this is unchanged.
    cuts: u32,
    requests: usize,
    todos: Vec<Todo>,
}

impl Conversation {
    /// Returns the coming message's number.
    pub(super) fn mark(&self, record: &mut Record) -> usize {
        let session = self.session.lasting();
        record.marks.push(Mark {
            entries: record.timeline.transcript.entries.len(),
            messages: self.session.history().len(),
            cuts: session.cuts,
            requests: session.requests.len(),
            todos: record.timeline.snapshot.todos.clone(),
        });
        let proposal = if record.timeline.snapshot.parked.is_some() {
            record.archive.proposal()
        } else {
            self.proposal.save()
        };
        record.archive.put(Version::Before(record.marks.len()), proposal.without_decisions());
        record.marks.len()
    }

    /// Goes back to just before a message, by default the last. Returns its text.
    pub(crate) fn rewind(&self, number: Option<usize>) -> Result<String, CommandError> {
        let record = &mut *self.record.lock();
        record.require_rest()?;
        let count = record.marks.len();
        let number = number.unwrap_or(count);
        let mark = number.checked_sub(1).and_then(|index| record.marks.get(index)).cloned();
        let mark = mark.ok_or_else(|| {
            CommandError::invalid(match count {
                0 => "there is no message left to go back to".into(),
                _ => format!("there is no message {number}; the conversation has {count}"),
            })
        })?;

        let entries = &mut record.timeline.transcript.entries;
        let prompt = match entries.drain(mark.entries.min(entries.len())..).next() {
            Some(Entry::User { text, .. }) => text,
            _ => String::new(),
        };
        let (mut history, mut session) = (self.session.history(), self.session.lasting());
        history.truncate(mark.messages);
        if session.cuts != mark.cuts {
            // The summary may tell of what came later, so only the words are brought back.
            history = entries.iter().filter_map(as_message).collect();
            session.cuts += 1;
        }
        session.requests.truncate(mark.requests);
        self.session.restore(history, session);
        self.session.todos.reset(mark.todos.clone());
        self.progress.start_over();

        self.proposal.clear(false);
        self.proposal.restore(&record.archive.get(Version::Before(number)).unwrap_or_default());
        (number..=count).for_each(|later| record.archive.remove(Version::Before(later)));
        record.marks.truncate(number - 1);
        record.unfinished = None;
        let snapshot = &mut record.timeline.snapshot;
        (snapshot.state, snapshot.todos) = (RunState::Done, mark.todos);
        (snapshot.reason, snapshot.text, snapshot.steps) = Default::default();
        self.forget_attempts(record);
        record.findings.clear();
        if !record.timeline.snapshot.findings.is_empty() {
            self.send(record, Event::Findings { findings: Vec::new() });
        }
        self.send_proposal(record);
        self.send(record, Event::Reload);
        Ok(prompt)
    }

    /// Drops the attempts of the last request.
    pub(super) fn forget_attempts(&self, record: &mut Record) {
        let attempts = record.timeline.snapshot.attempts.clone();
        attempts.iter().for_each(|own| record.archive.remove(Version::Attempt(own.number)));
        if !attempts.is_empty() {
            self.send(record, Event::Attempts { attempts: Vec::new() });
        }
    }

    pub(crate) fn attempt_diff(&self, number: usize) -> Result<Vec<u8>, CommandError> {
        let saved = self.record.lock().attempt(number)?;
        Ok(self.diff_of(&saved))
    }

    /// The proposal that it replaces becomes an attempt, so that nothing is lost.
    pub(crate) fn swap_in(&self, number: usize) -> Result<(), CommandError> {
        let record = &mut *self.record.lock();
        record.require_rest()?;
        record.attempt(number)?;
        let mut attempts = record.timeline.snapshot.attempts.clone();
        let current = attempts.iter().rposition(|own| own.chosen).unwrap_or_else(|| {
            let summary = "the proposal before the swap".to_owned();
            attempts.push(Attempt {
                number: last_number(&attempts) + 1,
                summary,
                flag: None,
                chosen: true,
                reward: 0.0,
                advantage: 0.0,
            });
            attempts.len() - 1
        });
        let current = attempts[current].number;
        record.archive.put(Version::Attempt(current), self.proposal.save().without_decisions());
        attempts.iter_mut().for_each(|own| own.chosen = own.number == number);
        self.proposal.clear(false);
        self.proposal.restore(&record.attempt(number)?);
        self.session.say(vec![format!(
            "I swapped in attempt {number}, so read the files again before you edit them."
        )]);
        self.send(record, Event::Attempts { attempts });
        self.send_proposal(record);
        Ok(())
    }
}

impl Record {
    fn require_rest(&self) -> Result<(), CommandError> {
        match self.timeline.snapshot.parked {
            _ if self.timeline.snapshot.state.is_going() => {
                Err(ErrorCode::RunGoing.with("stop the run first"))
            }
            Some(_) => Err(ErrorCode::Parked
                .with("the proposal is parked; go back to its branch, or bring it along")),
            None => Ok(()),
        }
    }

    fn attempt(&self, number: usize) -> Result<SavedProposal, CommandError> {
        self.archive
            .get(Version::Attempt(number))
            .ok_or_else(|| CommandError::invalid(format!("there is no attempt {number}")))
    }
}

impl Keeper for Conversation {
    fn keep_attempts(&self, new: Vec<(Attempt, SavedProposal)>) {
        let record = &mut *self.record.lock();
        let mut attempts = record.timeline.snapshot.attempts.clone();
        let earlier = last_number(&attempts);
        for (own, proposal) in new {
            let own = Attempt { number: earlier + own.number, ..own };
            record.archive.put(Version::Attempt(own.number), proposal.without_decisions());
            self.window
                .store
                .write(Row::Reward { run: record.run.id.clone(), attempt: own.clone() });
            attempts.push(own);
        }
        if attempts != record.timeline.snapshot.attempts {
            self.send(record, Event::Attempts { attempts });
        }
    }

    fn keep_findings(&self, findings: Vec<Anchored>) {
        self.replace_findings(findings);
    }

    fn keep_value(&self, key: &str, value: &Value) {
        let scope = if key.starts_with("app:") {
            self.scope().base().display().to_string()
        } else {
            String::new()
        };
        self.window.store.write(Row::State {
            scope,
            key: key.to_owned(),
            value: value.to_string(),
        });
    }
}

fn last_number(attempts: &[Attempt]) -> usize {
    attempts.last().map_or(0, |last| last.number)
}

fn as_message(entry: &Entry) -> Option<Arc<Message>> {
    let nobody = || ModelName { provider: "pairls".into(), name: "transcript".into() };
    match entry {
        Entry::User { text, about: None, .. } => Some(Arc::new(Message::User(text.clone()))),
        Entry::User { text, about: Some(about), .. } => {
            Some(Arc::new(Message::User(format!("{about}\n{text}"))))
        }
        Entry::Text { text, .. } if !text.trim().is_empty() => {
            Some(Arc::new(Message::Assistant(Turn::of_text(nobody(), text))))
        }
        _ => None,
    }
}
