//! One conversation, and the record of its events that `pairls.status` returns.
//!
//! Every event passes through here, which is what guarantees that a run ends exactly once, with
//! its blocks and tool calls closed, and says nothing afterwards.

use std::{
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::outbox::Outbox;
use crate::{
    agent::Session,
    host::{Block, Event, Failure, HunkInfo, RunState, Todo, UsageInfo},
    settings::{ModelName, Review},
    workflow::Mode,
    workspace::{ProposalHandle, Scope, Selection},
};

pub(crate) struct Conversation {
    pub(super) id: String,
    pub(crate) proposal: ProposalHandle,
    pub(super) session: Arc<Session>,
    /// Held by a run's task, so that the next starts only when a cancelled one has let go.
    pub(super) task_turn: tokio::sync::Mutex<()>,
    outbox: Arc<Outbox>,
    record: Mutex<Record>,
}

/// What a run was asked, which a follow-up inherits.
#[derive(Clone)]
pub(super) struct RunRequest {
    pub(super) prompt: String,
    pub(super) mode: Mode,
    pub(super) model: Option<ModelName>,
    pub(super) selection: Option<Selection>,
}

#[derive(Clone)]
pub(super) struct Run {
    pub(super) id: String,
    pub(super) request: RunRequest,
    pub(super) cancel: CancellationToken,
}

struct Record {
    scope: Scope,
    run: Run,
    state: RunState,
    reason: Option<String>,
    model: Option<String>,
    review: Review,
    reply: String,
    usage: UsageInfo,
    todos: Vec<Todo>,
    transcript: Vec<Entry>,
    open_block: Option<(Block, String)>,
    published: Vec<HunkInfo>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Entry {
    User { text: String },
    Reasoning { text: String },
    Text { text: String },
    Tool { id: String, name: String, arguments: Value, output: String, ok: Option<bool> },
}

fn new_id(prefix: char) -> String {
    format!("{prefix}{:012x}", RandomState::new().hash_one(std::time::SystemTime::now()) >> 16)
}

impl Run {
    pub(super) fn new(request: RunRequest) -> Self {
        Self { id: new_id('r'), request, cancel: CancellationToken::new() }
    }

    fn start_event(&self) -> Event {
        Event::RunStart { mode: self.request.mode.to_string(), prompt: self.request.prompt.clone() }
    }
}

impl Conversation {
    /// A conversation that begins with `run`.
    pub(super) fn new(
        proposal: ProposalHandle,
        outbox: Arc<Outbox>,
        scope: Scope,
        run: &Run,
    ) -> Self {
        let record = Record {
            scope,
            run: run.clone(),
            state: RunState::Running,
            reason: None,
            model: None,
            review: Review::Ask,
            reply: String::new(),
            usage: UsageInfo::default(),
            todos: Vec::new(),
            transcript: Vec::new(),
            open_block: None,
            published: Vec::new(),
        };
        let (session, task_turn) = Default::default();
        let conversation = Self {
            id: new_id('c'),
            proposal,
            session,
            task_turn,
            outbox,
            record: Mutex::new(record),
        };
        conversation.emit(&run.id, run.start_event());
        conversation
    }

    /// Starts a later run, unless one is going.
    pub(super) fn begin(&self, run: &Run, scope: Option<Scope>) -> bool {
        let mut record = self.record.lock();
        if record.state == RunState::Running {
            return false;
        }
        if let Some(scope) = scope {
            record.scope.update(scope);
        }
        // What was said to a run that then failed or was cancelled still counts, and came first.
        self.session.say(self.session.take_steering());
        record.run = run.clone();
        self.send(&mut record, run.start_event());
        true
    }

    /// Queues `text` for the running run. If there is none, gives it back with the last request.
    pub(super) fn steer(&self, text: String) -> Result<(), Box<(String, RunRequest)>> {
        let mut record = self.record.lock();
        if record.state != RunState::Running {
            return Err(Box::new((text, record.run.request.clone())));
        }
        record.transcript.push(Entry::User { text: text.clone() });
        self.session.steer(text);
        Ok(())
    }

    pub(super) fn emit(&self, run: &str, event: Event) {
        let mut record = self.record.lock();
        if record.run.id == run && record.state == RunState::Running {
            let may_have_edited = matches!(event, Event::ToolEnd { .. });
            self.send(&mut record, event);
            if may_have_edited {
                self.send_hunks(&mut record);
            }
        }
    }

    /// Ends the run, and says whether it was still going.
    pub(super) fn end(
        &self,
        run: &str,
        state: RunState,
        reason: Option<String>,
        failure: Option<Failure>,
    ) -> bool {
        let mut record = self.record.lock();
        if record.run.id != run || record.state != RunState::Running {
            return false;
        }
        record.run.cancel.cancel();
        let open_block = record.open_block.clone().map(|(block, id)| block.complete(id));
        let open_calls = record.transcript.iter().filter_map(|entry| match entry {
            Entry::Tool { id, name, ok: None, .. } => {
                Some(Event::ToolEnd { id: id.clone(), name: name.clone(), ok: false })
            }
            _ => None,
        });
        for event in open_block.into_iter().chain(open_calls).collect::<Vec<_>>() {
            self.send(&mut record, event);
        }
        self.send_hunks(&mut record);
        self.send(&mut record, Event::RunEnd { state, reason, failure });
        true
    }

    pub(crate) fn cancel(&self) -> bool {
        let run = self.record.lock().run.id.clone();
        self.end(&run, RunState::Cancelled, Some("the user cancelled it".into()), None)
    }

    pub(super) fn publish_hunks(&self) {
        self.send_hunks(&mut self.record.lock());
    }

    fn send_hunks(&self, record: &mut Record) {
        if let Some(hunks) =
            self.proposal.hunks_if_changed().filter(|hunks| *hunks != record.published)
        {
            self.send(record, Event::Proposal { hunks });
        }
    }

    fn send(&self, record: &mut Record, event: Event) {
        record.take_in(&event);
        self.outbox.event(&self.id, &record.run.id, event);
    }

    pub(super) fn is_running(&self) -> bool {
        self.record.lock().state == RunState::Running
    }

    pub(crate) fn scope(&self) -> Scope {
        self.record.lock().scope.clone()
    }

    pub(super) fn last_request(&self) -> RunRequest {
        self.record.lock().run.request.clone()
    }

    pub(crate) fn review_setting(&self) -> Review {
        self.record.lock().review
    }

    pub(super) fn set_review_setting(&self, review: Review) {
        self.record.lock().review = review;
    }

    pub(super) fn reply(&self) -> String {
        self.record.lock().reply.clone()
    }

    pub(super) fn ids(&self) -> Value {
        json!({ "run": self.record.lock().run.id, "conversation": self.id })
    }

    pub(crate) fn snapshot(&self) -> Value {
        self.proposal.sync();
        let mut record = self.record.lock();
        self.send_hunks(&mut record);
        json!({
            "conversation": self.id,
            "run": record.run.id,
            "state": record.state,
            "reason": record.reason,
            "mode": record.run.request.mode.name(),
            "model": record.model,
            "text": record.reply,
            "todos": record.todos,
            "usage": record.usage,
            "question": null,
            "hunks": self.proposal.hunks(),
            "transcript": record.transcript,
            "modes": Mode::ALL.map(Mode::name),
        })
    }
}

impl Record {
    fn take_in(&mut self, event: &Event) {
        match event {
            Event::RunStart { prompt, .. } => {
                (self.state, self.reason, self.usage) =
                    (RunState::Running, None, UsageInfo::default());
                self.reply.clear();
                self.transcript.push(Entry::User { text: prompt.clone() });
            }
            Event::RunEnd { state, reason, .. } => {
                (self.state, self.reason) = (*state, reason.clone())
            }
            Event::Iteration { model, .. } => self.model = Some(model.clone()),
            Event::ReasoningStart { id } => {
                self.open_block = Some((Block::Reasoning, id.clone()));
                self.transcript.push(Entry::Reasoning { text: String::new() });
            }
            Event::TextStart { id } => {
                self.open_block = Some((Block::Text, id.clone()));
                self.reply.clear();
                self.transcript.push(Entry::Text { text: String::new() });
            }
            Event::ReasoningDelta { content, .. } => self.extend_block(content),
            Event::TextDelta { content, .. } => {
                self.reply.push_str(content);
                self.extend_block(content);
            }
            Event::ReasoningComplete { .. } | Event::TextComplete { .. } => self.open_block = None,
            Event::ToolStart { id, name, arguments } => {
                let (id, name, arguments) = (id.clone(), name.clone(), arguments.clone());
                self.transcript.push(Entry::Tool {
                    id,
                    name,
                    arguments,
                    output: String::new(),
                    ok: None,
                });
            }
            Event::ToolOutput { id, output: more } => {
                if let Some(Entry::Tool { output, .. }) = self.call(id) {
                    output.push_str(more);
                }
            }
            Event::ToolEnd { id, ok: outcome, .. } => {
                if let Some(Entry::Tool { ok, .. }) = self.call(id) {
                    *ok = Some(*outcome);
                }
            }
            Event::Todos { todos } => self.todos.clone_from(todos),
            Event::Proposal { hunks } => self.published.clone_from(hunks),
            Event::Usage { usage } => self.usage = *usage,
        }
    }

    fn extend_block(&mut self, content: &str) {
        // The user may have steered since the block began.
        let block =
            self.transcript.iter_mut().rev().find(|entry| !matches!(entry, Entry::User { .. }));
        if let Some(Entry::Reasoning { text } | Entry::Text { text }) = block {
            text.push_str(content);
        }
    }

    fn call(&mut self, wanted: &str) -> Option<&mut Entry> {
        self.transcript
            .iter_mut()
            .rev()
            .find(|entry| matches!(entry, Entry::Tool { id, .. } if id == wanted))
    }
}
