//! Other versions of a conversation and its proposal: earlier ones, and a workflow's attempts.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Conversation, Record};
use crate::{
    engine::{CommandError, transcript::Entry},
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
    /// The session's count, without which `messages` means nothing.
    cuts: u32,
    requests: usize,
    todos: Vec<Todo>,
}

fn before(number: usize) -> String {
    format!("before-{number}")
}

fn attempt(number: usize) -> String {
    format!("attempt-{number}")
}

impl Conversation {
    /// Returns the coming message's number.
    pub(super) fn mark(&self, record: &mut Record) -> usize {
        let session = self.session.lasting();
        record.marks.push(Mark {
            entries: record.transcript.entries.len(),
            messages: self.session.history().len(),
            cuts: session.cuts,
            requests: session.requests.len(),
            todos: record.snapshot.todos.clone(),
        });
        let proposal =
            if record.snapshot.parked.is_some() { record.proposal() } else { self.proposal.save() };
        record.set_proposal(&before(record.marks.len()), Some(proposal.without_decisions()));
        record.marks.len()
    }

    /// Goes back to just before a message, by default the last. Returns its text.
    pub(in crate::engine) fn rewind(&self, number: Option<usize>) -> Result<String, CommandError> {
        let record = &mut *self.record.lock();
        record.require_rest()?;
        let count = record.marks.len();
        let number = number.unwrap_or(count);
        let mark = number.checked_sub(1).and_then(|index| record.marks.get(index)).cloned();
        let mark = mark.ok_or_else(|| {
            CommandError::Argument(match count {
                0 => "there is no message left to go back to".into(),
                _ => format!("there is no message {number}; the conversation has {count}"),
            })
        })?;

        let entries = &mut record.transcript.entries;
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
        self.proposal.restore(&record.proposals.get(&before(number)).cloned().unwrap_or_default());
        (number..=count).for_each(|later| record.set_proposal(&before(later), None));
        record.marks.truncate(number - 1);
        let snapshot = &mut record.snapshot;
        (snapshot.state, snapshot.todos) = (RunState::Done, mark.todos);
        (snapshot.reason, snapshot.text, snapshot.steps) = Default::default();
        self.forget_results(record);
        self.send_proposal(record);
        self.send(record, Event::Reload);
        Ok(prompt)
    }

    /// Drops the attempts and findings of the last request.
    pub(super) fn forget_results(&self, record: &mut Record) {
        if !record.snapshot.attempts.is_empty() {
            (1..=record.snapshot.attempts.len())
                .for_each(|number| record.set_proposal(&attempt(number), None));
            self.send(record, Event::Attempts { attempts: Vec::new() });
        }
        if !record.snapshot.findings.is_empty() {
            self.send(record, Event::Findings { findings: Vec::new() });
        }
    }

    pub(crate) fn attempt_diff(&self, number: usize) -> Result<Vec<u8>, CommandError> {
        let saved = self.record.lock().attempt(number)?;
        Ok(self.diff_of(&saved))
    }

    /// The proposal that it replaces becomes an attempt, so that nothing is lost.
    pub(in crate::engine) fn swap_in(&self, number: usize) -> Result<(), CommandError> {
        let record = &mut *self.record.lock();
        record.require_rest()?;
        record.attempt(number)?;
        let mut attempts = record.snapshot.attempts.clone();
        let current = attempts.iter().rposition(|own| own.chosen).unwrap_or_else(|| {
            let summary = "the proposal before the swap".to_owned();
            attempts.push(Attempt {
                number: attempts.len() + 1,
                summary,
                flag: None,
                chosen: true,
                reward: 0.0,
                advantage: 0.0,
            });
            attempts.len() - 1
        });
        record.set_proposal(&attempt(current + 1), Some(self.proposal.save().without_decisions()));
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
        match self.snapshot.parked {
            _ if self.snapshot.state.is_going() => {
                Err(CommandError::Refused("stop the run first".into()))
            }
            Some(_) => Err(CommandError::Refused(
                "the proposal is parked; go back to its branch, or bring it along".into(),
            )),
            None => Ok(()),
        }
    }

    fn attempt(&self, number: usize) -> Result<SavedProposal, CommandError> {
        self.proposals
            .get(&attempt(number))
            .cloned()
            .ok_or_else(|| CommandError::Argument(format!("there is no attempt {number}")))
    }
}

impl Keeper for Conversation {
    fn keep_attempts(&self, new: Vec<(Attempt, SavedProposal)>) {
        let record = &mut *self.record.lock();
        let mut attempts = record.snapshot.attempts.clone();
        for (own, proposal) in new {
            let own = Attempt { number: attempts.len() + 1, ..own };
            record.set_proposal(&attempt(own.number), Some(proposal.without_decisions()));
            self.window
                .store
                .write(Row::Reward { run: record.run.id.clone(), attempt: own.clone() });
            attempts.push(own);
        }
        if attempts != record.snapshot.attempts {
            self.send(record, Event::Attempts { attempts });
        }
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

fn as_message(entry: &Entry) -> Option<Arc<Message>> {
    let nobody = || ModelName { provider: "pairls".into(), name: "transcript".into() };
    match entry {
        Entry::User { text, .. } => Some(Arc::new(Message::User(text.clone()))),
        Entry::Text { text, .. } if !text.trim().is_empty() => {
            Some(Arc::new(Message::Assistant(Turn::of_text(nobody(), text))))
        }
        _ => None,
    }
}
