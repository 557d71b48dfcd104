//! A conversation's way into the store, and back.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Conversation, Mark, Record, Window};
use crate::{
    agent::{SavedSteering, SessionState},
    context::findings::Anchored,
    engine::{
        archive::{REQUEST, Version},
        run::RunRequest,
        snapshot::Snapshot,
        timeline::Timeline,
        transcript::Entry,
    },
    host::{CallKind, Ending, Event, RunState, StepState, UsageInfo},
    store::{self, Lease, Reopens, Row, Source, Stored, Ticket, Update},
    workflow::Progress,
    workspace::{DiffStyle, FilePath, Part, ProposalHandle, SavedProposal, Scope},
};

const PROGRESS: &str = "progress";

#[derive(Serialize, Deserialize)]
struct State {
    scope: Scope,
    run: String,
    snapshot: Snapshot,
    session: SessionState,
    branch: Option<String>,
    marks: Vec<Mark>,
    #[serde(default)]
    unfinished: Option<Ending>,
    #[serde(default)]
    steering: SavedSteering,
    #[serde(default)]
    findings: Vec<Anchored>,
}

/// Streamed text is stored when its block ends.
pub(super) fn is_worth_a_write(event: &Event) -> bool {
    matches!(
        event,
        Event::RunStart { .. }
            | Event::RunEnd { .. }
            | Event::Steer { .. }
            | Event::Answer { .. }
            | Event::Question { .. }
            | Event::Iteration { .. }
            | Event::ToolStart { .. }
            | Event::TextComplete { .. }
            | Event::Todos { .. }
            | Event::StepEnd { .. }
            | Event::Attempts { .. }
            | Event::Findings { .. }
            | Event::Parked { .. }
            | Event::Reload
    )
}

impl Conversation {
    pub(super) fn save(&self) -> Ticket {
        self.this.upgrade().map(|this| self.window.store.save(this)).unwrap_or_default()
    }

    pub(super) fn keep_proposal(&self, record: &mut Record) {
        if self.commands.lasting_revision(&self.proposal) != record.archive.revision {
            self.save_proposal(record);
        }
    }

    fn save_proposal(&self, record: &mut Record) {
        if record.timeline.snapshot.parked.is_some() {
            return;
        }
        // The change may be no more than another branch's files.
        self.follow_branch_in(record);
        if record.timeline.snapshot.parked.is_none() {
            record.archive.revision = self.commands.lasting_revision(&self.proposal);
            record.archive.put(Version::Current, self.commands.lasting_form(&self.proposal));
            record.archive.hunks_stored = self.save();
        }
    }

    /// The window is closing in good order.
    pub(in crate::engine) fn close(&self) {
        let mut record = self.record.lock();
        record.is_closed = true;
        // The hunks may have moved with the user's typing, which is no new revision.
        self.save_proposal(&mut record);
        self.save();
        self.commands.jobs.abandon();
        self.analysis.close_all();
        self.commands.logs.remove();
    }

    /// The user has renamed a file or a folder, which the proposal's other versions must follow too.
    pub(in crate::engine) fn follow_rename(&self, from: &FilePath, to: &FilePath) {
        let mut record = self.record.lock();
        record.archive.follow_rename(from, to);
        record.findings.iter_mut().for_each(|own| own.follow_rename(from, to));
        drop(record);
        self.proposal.announce();
        self.save();
    }

    /// Takes its hunks and findings off the screen, when it leaves the window.
    pub(in crate::engine) fn withdraw(&self, reason: &str) {
        self.lease.release();
        self.cancel();
        self.commands.jobs.abandon();
        self.analysis.close_all();
        self.proposal.clear(true);
        let mut record = self.record.lock();
        self.send_proposal(&mut record);
        record.findings.clear();
        self.send(&mut record, Event::Findings { findings: Vec::new() });
        self.send(&mut record, Event::Closed { reason: reason.to_owned() });
    }

    /// Says nothing, and leaves the proposal unopened, until [`Self::reopen`].
    pub(in crate::engine) fn restore(
        id: &str,
        stored: Stored,
        lease: Lease,
        proposal: ProposalHandle,
        window: Window,
    ) -> serde_json::Result<Arc<Self>> {
        let Stored { state, messages, entries, mut parts } = stored;
        let State {
            scope,
            run,
            mut snapshot,
            session,
            branch,
            marks,
            unfinished,
            steering,
            findings,
        } = serde_json::from_str(&state)?;
        let messages =
            messages.iter().map(|body| serde_json::from_str(body)).collect::<Result<_, _>>()?;
        let mut entries: Vec<Entry> =
            entries.iter().map(|body| serde_json::from_str(body)).collect::<Result<_, _>>()?;
        let progress =
            parts.remove(PROGRESS).map(|part| Progress::from_json(&part.json)).transpose()?;
        let request = parts.remove(REQUEST).map(|part| RunRequest::from_part(&part)).transpose()?;
        let proposals =
            parts.into_iter().map(|(name, part)| Ok((name, SavedProposal::from_part(&part)?)));
        let proposals = proposals.collect::<serde_json::Result<_>>()?;

        if snapshot.state.is_going() {
            let ending = Ending::interrupted();
            (snapshot.state, snapshot.reason) = (ending.state, ending.reason.clone());
            snapshot.ended_at = snapshot.started_at;
            entries.push(Entry::of_ending(ending));
        }
        // Format 1 kept only the last run's usage.
        if snapshot.total_usage == UsageInfo::default() {
            let cost = snapshot.usage.cost.filter(|_| marks.len() <= 1);
            snapshot.total_usage = UsageInfo { cost, ..snapshot.usage };
        }
        for step in snapshot.steps.iter_mut().filter(|step| step.state == StepState::Running) {
            step.state = StepState::Cancelled;
        }
        for entry in &mut entries {
            if let Entry::Tool { ok, name, kind, .. } = entry {
                ok.get_or_insert(false);
                *kind = CallKind::of(name);
            }
        }
        let conversation = Self::with_progress(
            id.to_owned(),
            lease,
            proposal,
            window,
            scope,
            progress.unwrap_or_default(),
        );
        conversation.session.restore(messages, session);
        conversation.session.restore_steering(steering);
        conversation.session.todos.reset(snapshot.todos.clone());
        let mut record = conversation.record.lock();
        (record.run.id, record.branch.name, record.marks) = (run, branch, marks);
        (record.timeline, record.unfinished) = (Timeline::new(snapshot, entries), unfinished);
        record.findings = findings;
        record.archive.restore(request.unwrap_or_default(), proposals);
        drop(record);
        Ok(conversation)
    }

    /// Brings a restored conversation into the window, with its proposal on today's files.
    pub(in crate::engine) fn reopen(&self) {
        self.reopen_proposal(&mut self.record.lock());
        self.reopen_findings();
    }

    fn reopen_proposal(&self, record: &mut Record) {
        let Snapshot { state, reason, .. } = record.timeline.snapshot.clone();
        if state == RunState::Stopped {
            self.window.store.write(Row::RunEnd {
                run: record.run.id.clone(),
                status: state.name(),
                reason,
            });
        }
        self.send(record, Event::Reload);
        self.follow_branch_in(record);
        if record.timeline.snapshot.parked.is_none() {
            self.proposal.restore(&record.archive.proposal());
        }
        self.send_proposal(record);
    }

    /// The pending changes as last saved, on today's files.
    pub(crate) fn stored_diff(&self) -> Vec<u8> {
        let saved = self.record.lock().archive.proposal();
        self.diff_of(&saved)
    }

    pub(super) fn diff_of(&self, saved: &SavedProposal) -> Vec<u8> {
        let copy = self.proposal.sibling();
        copy.restore(saved);
        copy.diff(&self.scope(), DiffStyle::Reading)
    }

    /// What it has, without opening it.
    pub(crate) fn as_stored(&self) -> Snapshot {
        let record = self.record.lock();
        let (conversation, run) = (Some(self.id.clone()), Some(record.run.id.clone()));
        Snapshot { conversation, run, ..record.timeline.whole() }
    }
}

impl Source for Conversation {
    fn lease(&self) -> &Lease {
        &self.lease
    }

    /// Only copies under the lock, as ropes and messages are shared; the JSON is made outside it.
    fn changes(&self, whole: bool) -> Update {
        let mut record = self.record.lock();
        let unstored = record.archive.take_unstored(whole);
        let hunks = std::mem::take(&mut record.timeline.snapshot.hunks);
        let state = State {
            scope: record.scope.clone(),
            run: record.run.id.clone(),
            snapshot: record.timeline.snapshot.clone(),
            session: self.session.lasting(),
            branch: record.branch.name.clone(),
            marks: record.marks.clone(),
            unfinished: record.unfinished.clone(),
            steering: self.session.saved_steering(),
            findings: record.findings.clone(),
        };
        record.timeline.snapshot.hunks = hunks;
        let (entries, entry_count) = (
            record.timeline.transcript.take_unstored(whole),
            record.timeline.transcript.entries.len(),
        );
        let (messages, progress) =
            (self.session.take_unstored(whole), self.progress.take_json(whole));
        let (proposal, is_closed) = (record.archive.proposal(), record.is_closed);
        drop(record);

        let parts = unstored.into_parts().chain(
            progress.map(|json| (PROGRESS.to_owned(), Some(Part { json, ..Part::default() }))),
        );
        let parts = parts
            .map(|(name, part)| (name.clone(), self.stored_blobs.lock().update(name, part, whole)));
        let snapshot = &state.snapshot;
        Update {
            workspace: state.scope.base().display().to_string(),
            title: snapshot.title.clone(),
            updated: snapshot.ended_at.unwrap_or_else(store::now),
            status: snapshot.state.name(),
            hunks: proposal.pending(),
            reopens: match self.window.reopens {
                true if proposal.is_live() => Reopens::Yes,
                true if !is_closed || proposal.may_revive() => Reopens::IfLatest,
                _ => Reopens::No,
            },
            state: store::to_json(&state),
            messages,
            entries: entries
                .into_iter()
                .map(|(position, entry)| (position, store::to_json(&entry)))
                .collect(),
            entry_count,
            parts: parts.collect(),
        }
    }
}
