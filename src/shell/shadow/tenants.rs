//! A shadow is live for as long as a job or a service runs in it.
//!
//! Stale output can be dropped only while nothing runs. A job is the user's, and stays. A service can
//! be started again, so it is ended whenever the shadow needs such care.

use std::{collections::BTreeSet, io, sync::Arc};

use tokio_util::sync::CancellationToken;

use super::{Prepared, Shadow, stale};
use crate::{
    shell::{
        output::Filter,
        service_process::{ServiceKind, ServiceProcess},
    },
    workspace::{Stamp, View},
};

#[derive(Default)]
pub(super) struct Tenants {
    jobs: usize,
    pub(super) services: Vec<Arc<ServiceProcess>>,
    /// The stamps of the installed dependencies that the services have read.
    dependencies: Vec<Stamp>,
}

impl Shadow {
    pub(in crate::shell) fn add_job(&mut self) {
        self.tenants.jobs += 1;
    }

    pub(in crate::shell) fn add_service(&mut self, service: Arc<ServiceProcess>) {
        self.tenants.dependencies = self.dependency_stamps();
        self.tenants.services.push(service);
    }

    pub(in crate::shell) fn has_jobs(&self) -> bool {
        self.tenants.jobs > 0
    }

    /// Proposes what the jobs have changed, or with no `view` drops that. Returns notes for the model.
    pub(in crate::shell) fn end_job(
        &mut self,
        view: Option<&View>,
        filter: &Filter,
    ) -> io::Result<Vec<String>> {
        self.tenants.jobs = self.tenants.jobs.saturating_sub(1);
        let notes = self.harvest_live(view.map(|view| (view, filter)));
        self.rest_if_unused().and(notes)
    }

    fn harvest_live(&mut self, wanted: Option<(&View, &Filter)>) -> io::Result<Vec<String>> {
        match self.live.as_ref().map(|live| live.texts.clone()) {
            Some(mut texts) => self.harvest(wanted, &mut texts),
            None => Ok(Vec::new()),
        }
    }

    /// Also forgets the services that have ended.
    pub(in crate::shell) fn rest_if_unused(&mut self) -> io::Result<()> {
        let ended: Vec<_> = self.tenants.services.extract_if(.., |own| own.was_ended()).collect();
        ended.iter().for_each(|service| service.end_and_wait());
        if self.has_jobs() {
            return Ok(());
        } else if ended.iter().any(|service| service.kind == ServiceKind::Build) {
            // What a build has written, such as a lock file, is no change of the next command's.
            self.harvest_live(None)?;
        }
        if self.tenants.services.is_empty() { self.stop_living() } else { Ok(()) }
    }

    pub(super) fn end_services(
        &mut self,
        is_meant: impl Fn(ServiceKind) -> bool,
    ) -> io::Result<()> {
        self.tenants.services.iter().filter(|own| is_meant(own.kind)).for_each(|own| own.end());
        self.rest_if_unused()
    }

    /// As [`Self::prepare`], so that no service makes a difference to the command.
    pub(in crate::shell) fn prepare_for_command(
        &mut self,
        view: &View,
        granted: &BTreeSet<String>,
        cancel: &CancellationToken,
    ) -> io::Result<Prepared> {
        let is_other_text = view.is_throwaway()
            && self.live.as_mut().is_some_and(|live| !live.texts.same(&view.texts(), view.scope()));
        self.end_services(|kind| is_other_text || kind == ServiceKind::Build)?;
        let mut prepared = self.prepare(view, granted, cancel)?;
        if self.is_live() && !self.has_jobs() {
            if self.has_other_dependencies() || self.has_stale_builds(view) {
                self.end_services(|_| true)?;
                prepared = self.prepare(view, granted, cancel)?;
            } else {
                self.look_anew()?;
            }
        }
        prepared.notes.splice(0..0, std::mem::take(&mut self.dropped));
        Ok(prepared)
    }

    /// Gives the services the view's newest text, or ends them if they have read other dependencies.
    pub(in crate::shell) fn catch_up(
        &mut self,
        view: &View,
        granted: &BTreeSet<String>,
    ) -> io::Result<()> {
        self.keep_up(view, granted, self.is_scan_due())?;
        match !self.tenants.services.is_empty() && self.has_other_dependencies() {
            true => self.end_services(|_| true),
            false => Ok(()),
        }
    }

    fn dependency_stamps(&self) -> Vec<Stamp> {
        self.ledger.outputs.dependency_stamps(&self.places, &self.ledger.workspace)
    }

    fn has_other_dependencies(&self) -> bool {
        let is_stale =
            |wanted| !self.has_jobs() && self.ledger.outputs.has_stale(&self.places, wanted);
        self.dependency_stamps() != self.tenants.dependencies
            || self.live.as_ref().is_some_and(|live| is_stale(&live.shown))
    }

    fn has_stale_builds(&self, view: &View) -> bool {
        self.live.as_ref().is_some_and(|live| {
            let mut built_from = self.ledger.built_from.clone();
            let since =
                built_from.withdrawn_since(&self.places.root, &live.shown, view.proposal().epoch());
            let builds = self.ledger.outputs.builds();
            !stale::outputs(&self.places, builds, since, self.method.is_overlay).is_empty()
        })
    }
}
