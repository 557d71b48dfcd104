//! One conversation, and the course of its runs.
//!
//! Every event passes through here, which is what guarantees that a run ends exactly once, with
//! its blocks, calls, steps and question closed, and says nothing afterwards.

mod branch;
mod events;
mod findings;
mod persistence;
mod versions;

use std::{
    collections::BTreeSet,
    sync::{Arc, Weak},
    time::Instant,
};

use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use tokio::sync::oneshot;

use self::{branch::Branch, versions::Mark};
use super::{
    archive::{Archive, StoredBlobs},
    error::{CommandError, ErrorCode},
    outbox::Outbox,
    run::{Job, Run, RunRequest},
    snapshot::Snapshot,
    timeline::Timeline,
};
use crate::{
    agent::Session,
    analysis::Analysis,
    context::findings::Anchored,
    host::{
        Answer, Check, Ending, Event, Failure, HunkInfo, Outcome, Problem, Question, RunState,
        Titler, Todo, UsageInfo,
    },
    model::Image,
    settings::{ModelName, Settings},
    shell,
    store::{self, Lease, Row, Store},
    workflow::Progress,
    workspace::{FilePath, Item, ProposalHandle, Scope},
};

pub(crate) struct Conversation {
    pub(crate) id: String,
    pub(crate) proposal: ProposalHandle,
    pub(crate) session: Arc<Session>,
    pub(super) commands: Arc<shell::Memory>,
    pub(super) analysis: Arc<Analysis>,
    pub(super) progress: Arc<Progress>,
    /// Held by a run's task, so that the next starts only when a cancelled one has let go.
    pub(super) task_turn: tokio::sync::Mutex<()>,
    pub(super) lease: Lease,
    window: Window,
    this: Weak<Self>,
    record: Mutex<Record>,
    stored_blobs: Mutex<StoredBlobs>,
    /// Held while the findings are placed, so that an older result cannot be sent last.
    findings_turn: Mutex<()>,
}

#[derive(serde::Serialize)]
pub(crate) struct RunIds {
    pub(crate) run: String,
    conversation: String,
}

/// What all of a process's conversations report to.
#[derive(Clone)]
pub(super) struct Window {
    pub(super) outbox: Arc<Outbox>,
    pub(super) store: Store,
    /// The window opens its unfinished conversations again at its next start.
    pub(super) reopens: bool,
    pub(super) titler: Titler,
    /// The conversation that has had the latest review.
    pub(super) last_reviewer: Arc<Mutex<Option<String>>>,
}

/// One lock covers these, so that an event changes all of them at once.
struct Record {
    scope: Scope,
    run: Run,
    /// As of the last run's start.
    settings: Arc<Settings>,
    timeline: Timeline,
    archive: Archive,
    branch: Branch,
    marks: Vec<Mark>,
    /// Also those whose code is gone for now.
    findings: Vec<Anchored>,
    /// How the last request ended, or would if it were cut short now. `None` once it is done.
    unfinished: Option<Ending>,
    /// Of the runs before this one.
    earlier_usage: UsageInfo,
    answer_to: Option<oneshot::Sender<Answer>>,
    offered_install: Option<String>,
    /// Until then, edits send no event of their own.
    quiet_until: Instant,
    is_closed: bool,
}

impl Conversation {
    pub(super) fn new(
        id: String,
        lease: Lease,
        proposal: ProposalHandle,
        window: Window,
        scope: Scope,
    ) -> Arc<Self> {
        Self::with_progress(id, lease, proposal, window, scope, Progress::default())
    }

    fn with_progress(
        id: String,
        lease: Lease,
        proposal: ProposalHandle,
        window: Window,
        scope: Scope,
        progress: Progress,
    ) -> Arc<Self> {
        let mut record = Record {
            branch: Branch::current(&scope),
            scope,
            run: Run::new(Job::Continue),
            settings: Arc::default(),
            timeline: Timeline::default(),
            archive: Archive::default(),
            marks: Vec::new(),
            findings: Vec::new(),
            unfinished: None,
            earlier_usage: UsageInfo::default(),
            answer_to: None,
            offered_install: None,
            quiet_until: Instant::now(),
            is_closed: false,
        };
        record.archive.revision = proposal.revision();
        let (session, commands, analysis, task_turn) = Default::default();
        let (progress, record) = (Arc::new(progress), Mutex::new(record));
        Arc::new_cyclic(|this| Self {
            id,
            proposal,
            session,
            commands,
            analysis,
            progress,
            task_turn,
            lease,
            window,
            this: this.clone(),
            record,
            stored_blobs: Mutex::default(),
            findings_turn: Mutex::default(),
        })
    }

    /// Starts a run, unless one is going.
    pub(super) fn begin(&self, run: &Run, scope: Option<Scope>) -> bool {
        let record = &mut *self.record.lock();
        if record.timeline.snapshot.state.is_going() {
            return false;
        }
        self.follow_branch_in(record);
        if let Some(scope) = scope {
            record.scope.update(scope);
        }
        self.session.todos.begin_run(matches!(run.job, Job::Continue));
        record.run = run.clone();
        let (mode, prompt) = run.job.heading(record.archive.request());
        record.earlier_usage = record.timeline.snapshot.total_usage;
        if run.job.is_request() {
            record.unfinished = Some(Ending::interrupted());
        }
        let (mut number, mut images) = (None, Vec::new());
        if let Job::Prompt(request) = &run.job {
            self.session.begin_request();
            images.extend(request.images.iter().map(Image::picture));
            *record.archive.request_mut() = (**request).clone();
            number = Some(self.mark(record));
            self.progress.start_over();
        }
        let (conversation, time) = (self.id.clone(), store::now());
        self.window.store.write(Row::RunStart {
            run: run.id.clone(),
            conversation,
            mode: mode.clone(),
            time,
        });
        self.send(record, Event::RunStart { mode, prompt, number, images });
        if number.is_some() {
            self.forget_attempts(record);
        }
        true
    }

    /// Queues `text` for the run that is going, and says whether there is one. The user `typed` it
    /// otherwise if it is a prompt file's.
    pub(super) fn steer(&self, typed: &str, text: &str, images: &[Image]) -> bool {
        let mut record = self.record.lock();
        let is_going = record.timeline.snapshot.state.is_going();
        if is_going {
            self.session.steer(text.to_owned(), images.to_vec());
            let images = images.iter().map(Image::picture).collect();
            self.send(&mut record, Event::Steer { text: typed.to_owned(), images });
        }
        is_going
    }

    pub(crate) fn edit_todos(&self, todos: Vec<Todo>) -> Result<(), CommandError> {
        self.session
            .todos
            .edit_by_user(todos.clone())
            .map_err(|error| CommandError::invalid(error.0))?;
        self.send(&mut self.record.lock(), Event::Todos { todos, reason: None });
        Ok(())
    }

    pub(super) fn ask(&self, run: &str, question: Question, answer_to: oneshot::Sender<Answer>) {
        let mut record = self.record.lock();
        if record.is_current(run) {
            record.answer_to = Some(answer_to);
            self.send(&mut record, Event::Question { question: Some(question) });
        }
    }

    /// Whoever asked no longer waits for the answer.
    pub(super) fn drop_question(&self) {
        let mut record = self.record.lock();
        if record.answer_to.take().is_some() {
            self.send(&mut record, Event::Question { question: None });
        }
    }

    /// With an `id`, answers only that question, so that a late answer cannot hit the next one.
    pub(crate) fn answer(&self, id: Option<&str>, answer: Answer) -> Result<(), CommandError> {
        let mut record = self.record.lock();
        let open = record
            .timeline
            .snapshot
            .question
            .as_ref()
            .filter(|question| id.is_none_or(|id| id == question.id));
        let question = open.ok_or_else(CommandError::question_closed)?;
        if !question.choices.contains(&answer.choice) {
            return Err(CommandError::invalid(format!(
                "the choices are {}",
                json!(question.choices)
            )));
        }
        if let Some((about, text)) = question.record(&answer) {
            self.send(&mut record, Event::Answer { about, text });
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
        self.close_all(&mut record);
        self.send_proposal(&mut record);
        self.window.store.write(Row::RunEnd {
            run: run.to_owned(),
            status: state.name(),
            reason: reason.clone(),
        });
        let is_request = record.run.job.is_request();
        if is_request {
            let ending = Ending { state, reason: reason.clone(), failure };
            record.unfinished = (state != RunState::Done).then_some(ending);
        }
        let standing = record.unfinished.clone().filter(|_| !is_request);
        self.send(&mut record, Event::RunEnd { state, reason, failure, standing });
        true
    }

    pub(crate) fn cancel(&self) -> bool {
        let run = self.record.lock().run.id.clone();
        self.end(&run, RunState::Cancelled, Some("the user cancelled it".into()), None)
    }

    /// Waits until the task of a run that has ended has let go.
    pub(crate) async fn at_rest(&self) {
        drop(self.task_turn.lock().await);
    }

    pub(crate) fn is_running(&self) -> bool {
        self.record.lock().timeline.snapshot.state.is_going()
    }

    /// Whether it has a run or a job going, or something left to review.
    pub(super) fn is_live(&self) -> bool {
        self.is_running()
            || self.parked().is_some()
            || self.proposal.has_pending()
            || !self.commands.jobs.running().is_empty()
    }

    pub(crate) fn jobs(&self) -> &shell::jobs::Jobs {
        &self.commands.jobs
    }

    pub(crate) fn job(&self, id: usize) -> Result<Arc<shell::jobs::Job>, CommandError> {
        self.jobs()
            .get(id)
            .ok_or_else(|| ErrorCode::UnknownJob.with(format!("there is no job {id}")))
    }

    pub(crate) fn log_path(&self, job: usize) -> Option<std::path::PathBuf> {
        self.commands.logs.path(job)
    }

    /// Puts a conversation that begins with no run in the history, and readies it for a follow-up.
    pub(super) fn begin_idle(&self, title: &str) {
        let mut record = self.record.lock();
        record.timeline.snapshot.title = crate::text::ellipsize(&crate::text::one_line(title), 80);
        record.archive.request_mut().mode = crate::workflow::DEFAULT_MODE.into();
        self.save();
    }

    /// The parts of the snapshot that code actions depend on.
    pub(crate) fn standing(&self) -> (RunState, Vec<crate::host::Attempt>, usize) {
        let record = self.record.lock();
        (
            record.timeline.snapshot.state,
            record.timeline.snapshot.attempts.clone(),
            record.marks.len(),
        )
    }

    pub(crate) fn question(&self) -> Option<Question> {
        self.record.lock().timeline.snapshot.question.clone()
    }

    pub(crate) fn scope(&self) -> Scope {
        self.record.lock().scope.clone()
    }

    pub(crate) fn traits(&self) -> crate::workflow::Traits {
        self.record.lock().archive.request().traits
    }

    pub(crate) fn last_request(&self) -> RunRequest {
        self.record.lock().archive.request().clone()
    }

    /// The mode, its options and the model that a follow-up goes on with.
    pub(crate) fn follow_up_settings(&self) -> (String, Map<String, Value>, Option<ModelName>) {
        let RunRequest { mode, options, model, .. } = self.last_request();
        (mode, options, model)
    }

    pub(super) fn change_model(&self, model: ModelName) {
        self.record.lock().archive.request_mut().model = Some(model);
    }

    pub(crate) fn settings(&self) -> Arc<Settings> {
        self.record.lock().settings.clone()
    }

    pub(super) fn set_settings(&self, settings: Arc<Settings>) {
        self.record.lock().settings = settings;
    }

    pub(crate) fn offered_install(&self) -> Option<String> {
        self.record.lock().offered_install.clone()
    }

    pub(super) fn offer_install(&self, command: Option<String>) {
        self.record.lock().offered_install = command;
    }

    pub(crate) fn check(&self) -> Option<Check> {
        self.record.lock().timeline.snapshot.check.clone()
    }

    pub(crate) fn problems(&self) -> (Vec<Problem>, Vec<String>) {
        let snapshot = &self.record.lock().timeline.snapshot;
        (snapshot.problems.clone(), snapshot.problems_unknown.clone())
    }

    /// The hunks as they were last sent to the front end.
    pub(crate) fn told_hunks(&self) -> Arc<Vec<HunkInfo>> {
        self.record.lock().timeline.snapshot.hunks.clone()
    }

    pub(crate) fn title(&self) -> String {
        self.record.lock().timeline.snapshot.title.clone()
    }

    pub(crate) fn reply(&self) -> String {
        self.record.lock().timeline.snapshot.text.clone()
    }

    pub(crate) fn ids(&self) -> RunIds {
        RunIds { run: self.record.lock().run.id.clone(), conversation: self.id.clone() }
    }

    /// The names to show for these files, each once and in order.
    pub(crate) fn names<'a>(&self, paths: impl IntoIterator<Item = &'a FilePath>) -> Vec<String> {
        let scope = self.scope();
        Vec::from_iter(paths.into_iter().map(|path| scope.name(path)).collect::<BTreeSet<_>>())
    }

    /// `file:line`.
    pub(crate) fn place(&self, item: &Item) -> String {
        format!("{}:{}", self.scope().name(&item.path), item.lines.start + 1)
    }

    pub(super) fn report(&self, outcome: Outcome) {
        self.send(&mut self.record.lock(), Event::Outcome { outcome });
    }

    pub(super) fn note_answer(&self, about: String, text: String) {
        self.send(&mut self.record.lock(), Event::Answer { about, text });
    }

    /// The `data:` URL of an image in the transcript.
    pub(crate) fn image_url(&self, id: &str) -> Option<Arc<str>> {
        self.record.lock().timeline.transcript.picture(id)?.url.clone()
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        self.follow_branch();
        self.proposal.sync();
        self.publish_findings();
        let mut record = self.record.lock();
        self.send_proposal(&mut record);
        let (conversation, run) = (Some(self.id.clone()), Some(record.run.id.clone()));
        let snapshot = Snapshot {
            conversation,
            run,
            seq: self.window.outbox.seal(&record.run.id),
            last_request: Some(record.archive.request().info()),
            ..record.timeline.whole()
        };
        let ticket = record.archive.hunks_stored;
        drop(record);
        self.window.store.wait_for(ticket);
        snapshot
    }
}

impl Record {
    fn is_current(&self, run: &str) -> bool {
        self.run.id == run && self.timeline.snapshot.state.is_going()
    }
}
