//! The way out for a conversation's events: each updates its record, and is then sent.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::{Conversation, Record, persistence};
use crate::{
    analysis::Report,
    engine::timeline::EndedCall,
    host::{CallFacts, CallResult, Event},
    store::{self, Row},
};

const FEW_HUNKS: usize = 20;
const QUIET_PER_HUNK: Duration = Duration::from_millis(1);

impl Conversation {
    pub(in crate::engine) fn emit(&self, run: &str, step: Option<&str>, event: Event) {
        let mut record = self.record.lock();
        if record.is_current(run) {
            // A crash must not leave a call's result stored without its change.
            if matches!(event, Event::ToolEnd { .. }) {
                self.keep_proposal(&mut record);
            }
            let may_have_edited = matches!(
                event,
                Event::ToolStart { .. } | Event::ToolEnd { .. } | Event::StepEnd { .. }
            );
            self.send_in(&mut record, step, event);
            // Each event carries every hunk, so after many quick edits one does for all.
            if may_have_edited && Instant::now() >= record.quiet_until {
                self.send_proposal(&mut record);
            } else if may_have_edited {
                self.proposal.announce();
            }
        }
    }

    pub(super) fn close_all(&self, record: &mut Record) {
        let question = record.answer_to.take().map(|_| (None, Event::Question { question: None }));
        for (step, event) in question.into_iter().chain(record.timeline.closing_events()) {
            self.send_in(record, step.as_deref(), event);
        }
    }

    /// Many hunks were sent just now. The more, the longer the next event about them waits.
    pub(in crate::engine) fn is_quiet(&self) -> bool {
        Instant::now() < self.record.lock().quiet_until
    }

    pub(in crate::engine) fn publish_hunks(&self) {
        // Describing many hunks takes a while, and code actions need the record meanwhile.
        self.proposal.hunks(&self.scope());
        self.send_proposal(&mut self.record.lock());
        self.publish_findings();
    }

    pub(super) fn send_proposal(&self, record: &mut Record) {
        // Saving second means that the saved proposal has every hunk that is sent.
        let hunks = self.proposal.hunks(&record.scope);
        self.keep_proposal(record);
        let hunks = if record.timeline.snapshot.parked.is_some() { Arc::default() } else { hunks };
        if hunks != record.timeline.snapshot.hunks {
            let many = u32::try_from(hunks.len().saturating_sub(FEW_HUNKS)).unwrap_or(u32::MAX);
            record.quiet_until = Instant::now() + QUIET_PER_HUNK * many;
            self.send(record, Event::Proposal { hunks });
        }
        let check = record
            .settings
            .check()
            .map(|command| self.commands.checks.status(command, &self.proposal));
        if check != record.timeline.snapshot.check {
            self.send(record, Event::Check { check });
        }
        let jobs = self.commands.jobs.list();
        if jobs != record.timeline.snapshot.jobs {
            self.send(record, Event::Jobs { jobs });
        }
        let has_hunks = !record.timeline.snapshot.hunks.is_empty();
        let Report { problems, unknown } =
            if has_hunks { self.analysis.report() } else { Report::default() };
        if (&problems, &unknown)
            != (&record.timeline.snapshot.problems, &record.timeline.snapshot.problems_unknown)
        {
            self.send(record, Event::Problems { problems, unknown });
        }
    }

    pub(super) fn send(&self, record: &mut Record, event: Event) {
        self.send_in(record, None, event);
    }

    /// Fills in what the sender of an event cannot know.
    fn complete(&self, record: &Record, event: &mut Event) {
        match event {
            Event::ToolStart { name, title, arguments, .. } => {
                *title = (self.window.titler)(&CallFacts { name, arguments, result: None });
            }
            Event::ToolEnd { id, name, ok, title, changes, end } => {
                if let Some((arguments, output)) = record.timeline.transcript.call(id) {
                    let result = Some(CallResult { ok: *ok, end: *end, output, changes });
                    *title = (self.window.titler)(&CallFacts { name, arguments, result });
                }
            }
            Event::Usage { usage, total, .. } => *total = record.earlier_usage + *usage,
            _ => {}
        }
    }

    fn send_in(&self, record: &mut Record, step: Option<&str>, mut event: Event) {
        self.complete(record, &mut event);
        if let Some(EndedCall { tool, latency, error }) =
            record.timeline.take_in(step, &event, store::now())
        {
            self.window.store.write(Row::ToolCall {
                run: record.run.id.clone(),
                tool,
                latency,
                error,
            });
        }
        if persistence::is_worth_a_write(&event) {
            self.save();
        }
        if let Event::RunStart { images, .. } | Event::Steer { images, .. } = &mut event {
            images.iter_mut().for_each(|image| image.url = None);
        }
        let ticket = matches!(event, Event::Proposal { .. }).then_some(record.archive.hunks_stored);
        self.window.outbox.event(&self.id, &record.run.id, step, event, ticket.unwrap_or_default());
    }
}
