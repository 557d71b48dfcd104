//! Keeping the findings of a conversation's review in step with the code.

use super::Conversation;
use crate::{
    context::findings::{self, Anchored},
    engine::error::CommandError,
    host::{Event, Finding},
    workspace::View,
};

impl Conversation {
    pub(crate) fn findings(&self) -> Vec<Finding> {
        self.record.lock().timeline.snapshot.findings.clone()
    }

    pub(super) fn replace_findings(&self, findings: Vec<Anchored>) {
        self.record.lock().findings = findings;
        self.window.last_reviewer.lock().replace(self.id.clone());
        self.save();
        self.publish_findings();
        self.proposal.announce();
    }

    /// With no ids, all of them. Returns how many that were.
    pub(crate) fn dismiss(&self, ids: Option<&[String]>) -> Result<usize, CommandError> {
        let mut record = self.record.lock();
        let is_known = |id: &&String| record.findings.iter().any(|own| own.finding.id == **id);
        if let Some(unknown) = ids.into_iter().flatten().find(|id| !is_known(id)) {
            return Err(CommandError::invalid(format!("there is no finding {unknown}")));
        }
        let is_named = |own: &mut Anchored| ids.is_none_or(|ids| ids.contains(&own.finding.id));
        let count = record.findings.extract_if(.., is_named).count();
        drop(record);
        self.save();
        self.publish_findings();
        Ok(count)
    }

    /// It reads their files, so it holds no lock that an event needs meanwhile.
    pub(super) fn publish_findings(&self) {
        let _turn = self.findings_turn.lock();
        let mut all = self.record.lock().findings.clone();
        if all.is_empty() && self.findings().is_empty() {
            return;
        }
        let view = View::new(self.proposal.clone(), self.scope());
        // A later review in another conversation has covered the user's own text, but not this proposal.
        if self.window.last_reviewer.lock().as_ref().is_some_and(|id| *id != self.id) {
            let covered = findings::current(&view.without_proposal(), &all);
            let stays = |own: &Anchored| covered.iter().all(|other| other.id != own.finding.id);
            all.retain(stays);
            self.record.lock().findings.retain(stays);
        }
        let findings = findings::current(&view, &all);
        let mut record = self.record.lock();
        if findings != record.timeline.snapshot.findings {
            self.send(&mut record, Event::Findings { findings });
        }
    }

    /// Sends them again as the conversation comes back into a window.
    pub(super) fn reopen_findings(&self) {
        let shown = std::mem::take(&mut self.record.lock().timeline.snapshot.findings);
        let view = View::new(self.proposal.clone(), self.scope());
        let old = shown.into_iter().filter(|finding| finding.id.is_empty());
        let old: Vec<_> = old.filter_map(|finding| Anchored::of_stored(&view, finding)).collect();
        self.record.lock().findings.extend(old);
        self.publish_findings();
    }
}
