//! One conversation, and the record of its events.
//!
//! Every event passes through here, which is what guarantees that a run ends exactly once, with
//! its blocks, calls and question closed, and says nothing afterwards.

use std::{
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{
    CommandError,
    outbox::{self, Outbox},
    snapshot::{Entry, Snapshot},
};
use crate::{
    agent::Session,
    host::{Answer, Block, Check, Event, Failure, Question, RunState},
    settings::{ModelName, Settings},
    shell,
    workflow::Mode,
    workspace::{ProposalHandle, Scope, Selection},
};

pub(crate) struct Conversation {
    pub(super) id: String,
    pub(crate) proposal: ProposalHandle,
    pub(super) session: Arc<Session>,
    pub(super) commands: Arc<shell::Memory>,
    /// Held by a run's task, so that the next starts only when a cancelled one has let go.
    pub(super) task_turn: tokio::sync::Mutex<()>,
    outbox: Arc<Outbox>,
    record: Mutex<Record>,
}

/// What a run was asked, which a follow-up inherits.
#[derive(Clone, Default)]
pub(super) struct RunRequest {
    pub(super) prompt: String,
    pub(super) mode: Mode,
    pub(super) model: Option<ModelName>,
    pub(super) selection: Option<Selection>,
}

#[derive(Clone)]
pub(super) enum Job {
    Prompt(RunRequest),
    /// With `accepted`, on the user's files without the pending hunks.
    Check {
        accepted: bool,
    },
    Compact,
    Install {
        command: String,
        is_agreed: bool,
    },
}

#[derive(Clone)]
pub(super) struct Run {
    pub(super) id: String,
    pub(super) job: Job,
    pub(super) cancel: CancellationToken,
}

struct Record {
    scope: Scope,
    run: Run,
    /// As of the last run's start.
    settings: Arc<Settings>,
    last_request: RunRequest,
    offered_install: Option<String>,
    snapshot: Snapshot,
    open_block: Option<(Block, String)>,
    answer_to: Option<oneshot::Sender<Answer>>,
}

fn new_id(prefix: char) -> String {
    format!("{prefix}{:012x}", RandomState::new().hash_one(std::time::SystemTime::now()) >> 16)
}

impl Run {
    pub(super) fn new(job: Job) -> Self {
        Self { id: new_id('r'), job, cancel: CancellationToken::new() }
    }

    fn start_event(&self) -> Event {
        let (mode, prompt) = match &self.job {
            Job::Prompt(request) => (request.mode.name(), request.prompt.clone()),
            Job::Check { accepted: false } => ("check", "Run the check".into()),
            Job::Check { accepted: true } => ("check", "Check what I accepted".into()),
            Job::Compact => ("compact", "Compact the conversation".into()),
            Job::Install { command, .. } => ("install", format!("Run `{command}`")),
        };
        Event::RunStart { mode: mode.into(), prompt }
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
        let (settings, last_request, snapshot, session, task_turn, commands) = Default::default();
        let record = Record {
            scope,
            run: run.clone(),
            settings,
            last_request,
            offered_install: None,
            snapshot,
            open_block: None,
            answer_to: None,
        };
        let conversation = Self {
            id: new_id('c'),
            proposal,
            session,
            commands,
            task_turn,
            outbox,
            record: Mutex::new(record),
        };
        conversation.begin(run, None);
        conversation
    }

    /// Starts a run, unless one is going.
    pub(super) fn begin(&self, run: &Run, scope: Option<Scope>) -> bool {
        let mut record = self.record.lock();
        if record.snapshot.state.is_going() {
            return false;
        }
        if let Some(scope) = scope {
            record.scope.update(scope);
        }
        // What was said to a run that then failed or was cancelled still counts, and came first.
        self.session.say(self.session.take_steering());
        record.run = run.clone();
        if let Job::Prompt(request) = &run.job {
            record.last_request = request.clone();
        }
        self.send(&mut record, run.start_event());
        true
    }

    /// Queues `text` for the run that is going. If there is none, gives it back.
    pub(super) fn steer(&self, text: String) -> Result<(), String> {
        let mut record = self.record.lock();
        if !record.snapshot.state.is_going() {
            return Err(text);
        }
        self.session.steer(text.clone());
        self.send(&mut record, Event::Steer { text });
        Ok(())
    }

    pub(super) fn emit(&self, run: &str, event: Event) {
        let mut record = self.record.lock();
        if record.is_current(run) {
            let is_around_a_call = matches!(event, Event::ToolStart { .. } | Event::ToolEnd { .. });
            self.send(&mut record, event);
            if is_around_a_call {
                self.send_proposal(&mut record);
            }
        }
    }

    pub(super) fn ask(&self, run: &str, question: Question, answer_to: oneshot::Sender<Answer>) {
        let mut record = self.record.lock();
        if record.is_current(run) {
            record.answer_to = Some(answer_to);
            self.send(&mut record, Event::Question { question: Some(question) });
        }
    }

    /// With an `id`, answers only that question, so that a late answer cannot hit the next one.
    pub(crate) fn answer(&self, id: Option<&str>, answer: Answer) -> Result<(), CommandError> {
        let mut record = self.record.lock();
        let open = record
            .snapshot
            .question
            .as_ref()
            .filter(|question| id.is_none_or(|id| id == question.id));
        let question =
            open.ok_or_else(|| CommandError::Refused("that question is not open".into()))?;
        if !question.choices.contains(&answer.choice) {
            return Err(CommandError::Argument(format!(
                "the choices are {}",
                json!(question.choices)
            )));
        }
        self.send(&mut record, Event::Question { question: None });
        if let Some(answer_to) = record.answer_to.take() {
            _ = answer_to.send(answer);
        }
        Ok(())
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
        if !record.is_current(run) {
            return false;
        }
        record.run.cancel.cancel();
        self.commands.checks.set_running(false);
        let open_block = record.open_block.clone().map(|(block, id)| block.complete(id));
        let open_question = record.answer_to.take().map(|_| Event::Question { question: None });
        let open_calls = record.snapshot.transcript.iter().filter_map(|entry| match entry {
            Entry::Tool { id, name, ok: None, .. } => {
                Some(Event::ToolEnd { id: id.clone(), name: name.clone(), ok: false })
            }
            _ => None,
        });
        for event in
            open_block.into_iter().chain(open_question).chain(open_calls).collect::<Vec<_>>()
        {
            self.send(&mut record, event);
        }
        self.send_proposal(&mut record);
        self.send(&mut record, Event::RunEnd { state, reason, failure });
        true
    }

    pub(crate) fn cancel(&self) -> bool {
        let run = self.record.lock().run.id.clone();
        self.end(&run, RunState::Cancelled, Some("the user cancelled it".into()), None)
    }

    pub(super) fn publish_hunks(&self) {
        self.send_proposal(&mut self.record.lock());
    }

    fn send_proposal(&self, record: &mut Record) {
        if let Some(hunks) = self
            .proposal
            .hunks_if_changed(&record.scope)
            .filter(|hunks| *hunks != record.snapshot.hunks)
        {
            self.send(record, Event::Proposal { hunks });
        }
        let check = record
            .settings
            .check()
            .map(|command| self.commands.checks.status(command, &self.proposal));
        if check != record.snapshot.check {
            self.send(record, Event::Check { check });
        }
    }

    fn send(&self, record: &mut Record, event: Event) {
        match &event {
            Event::Todos { todos } => self.session.note_todos(todos),
            Event::ReasoningStart { id } => {
                record.open_block = Some((Block::Reasoning, id.clone()))
            }
            Event::TextStart { id } => record.open_block = Some((Block::Text, id.clone())),
            Event::ReasoningComplete { .. } | Event::TextComplete { .. } => {
                record.open_block = None
            }
            _ => {}
        }
        record.snapshot.take_in(&event, outbox::now());
        self.outbox.event(&self.id, &record.run.id, event);
    }

    pub(super) fn is_running(&self) -> bool {
        self.record.lock().snapshot.state.is_going()
    }

    /// Whether it has a run going, or something left to review.
    pub(super) fn is_live(&self) -> bool {
        self.is_running() || !self.proposal.items().is_empty()
    }

    pub(super) fn question(&self) -> Option<Question> {
        self.record.lock().snapshot.question.clone()
    }

    pub(crate) fn scope(&self) -> Scope {
        self.record.lock().scope.clone()
    }

    pub(super) fn last_request(&self) -> RunRequest {
        self.record.lock().last_request.clone()
    }

    pub(crate) fn settings(&self) -> Arc<Settings> {
        self.record.lock().settings.clone()
    }

    pub(super) fn set_settings(&self, settings: Arc<Settings>) {
        self.record.lock().settings = settings;
    }

    pub(super) fn offered_install(&self) -> Option<String> {
        self.record.lock().offered_install.clone()
    }

    pub(super) fn offer_install(&self, command: Option<String>) {
        self.record.lock().offered_install = command;
    }

    pub(crate) fn check(&self) -> Option<Check> {
        self.record.lock().snapshot.check.clone()
    }

    pub(super) fn reply(&self) -> String {
        self.record.lock().snapshot.text.clone()
    }

    pub(super) fn ids(&self) -> Value {
        json!({ "run": self.record.lock().run.id, "conversation": self.id })
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        self.proposal.sync();
        let mut record = self.record.lock();
        self.send_proposal(&mut record);
        let (conversation, run) = (Some(self.id.clone()), Some(record.run.id.clone()));
        Snapshot {
            conversation,
            run,
            seq: self.outbox.seal(&record.run.id),
            ..record.snapshot.clone()
        }
    }
}

impl Record {
    fn is_current(&self, run: &str) -> bool {
        self.run.id == run && self.snapshot.state.is_going()
    }
}
