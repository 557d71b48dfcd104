//! Running commands on the view, while the user's files stay as they are.
//!
//! A command passes the [`rules`] and any question, runs in a [`shadow`] through the [`launch`]er,
//! and what it changed there joins the proposal.

mod aside;
mod branch;
pub(crate) mod check;
mod environment;
mod grants;
mod holder;
mod hook;
mod invocation;
pub(crate) mod jobs;
pub(crate) mod launch;
mod line;
mod log;
mod masks;
mod output;
mod permission;
mod process;
pub(crate) mod project;
mod rules;
mod sandbox;
mod secret_diffs;
mod service;
mod service_process;
mod shadow;
mod tenant;
mod variables;

use std::{
    collections::BTreeSet,
    io,
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use self::{
    aside::Aside,
    check::Checks,
    jobs::Jobs,
    launch::{Launch, Report},
    log::Logs,
    output::{Filter, Output},
    process::{Exit, Leaving, Standby},
    shadow::{GitStep, Shadow},
};
pub(crate) use self::{
    branch::{branch, is_branch_renamed},
    environment::for_workspace as environment,
    grants::Grants,
    invocation::{Access, Invocation},
    launch::kill_group,
    output::LOG_NOTICE,
    process::output_without_terminal,
    sandbox::private_paths,
    service::{Service, Services},
    service_process::{FileChange, ServiceKind},
    shadow::{Method, cache::clean},
    variables::replace_path,
};
use crate::{
    host::User,
    settings::Settings,
    workspace::{ProposalHandle, SavedProposal, Texts, View},
};

/// One run's way to run commands.
#[derive(Clone)]
pub(crate) struct Shell {
    settings: Arc<Settings>,
    user: User,
    cancel: CancellationToken,
    pub(crate) memory: Arc<Memory>,
    /// Leased by the first command and kept for the run and its jobs, so that nobody else shares it.
    shadow: Arc<Lease>,
    aside: Arc<Aside>,
    /// Whether a command of this run has used the shadow.
    has_run: Arc<AtomicBool>,
    /// The commands whose rerun the user has turned down, so as not to ask again.
    declined: Arc<Mutex<BTreeSet<String>>>,
}

type Lease = tokio::sync::Mutex<Option<Shadow>>;

/// What a conversation keeps of its commands.
#[derive(Default)]
pub(crate) struct Memory {
    pub(crate) logs: Arc<Logs>,
    pub(crate) checks: Checks,
    pub(crate) jobs: Jobs,
    /// The shadow that its jobs and services keep from one run to the next.
    shadow: Mutex<Weak<Lease>>,
    /// Each of those has a clone.
    tenants: Arc<()>,
    /// Held by the job that keeps the shadow like the view.
    following: tokio::sync::Mutex<()>,
    /// That of the run that has last put something aside.
    aside: Mutex<Weak<Aside>>,
    is_fork: bool,
    /// The hosts that the user has let the conversation fetch from.
    pub(crate) hosts: Arc<Mutex<BTreeSet<String>>>,
}

/// What a command in the real workspace needs from the user.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Consent {
    /// To run it, and whether to accept the proposal first.
    AskAndAccept,
    Ask,
    /// They have seen the command and said yes.
    Given,
}

/// Takes a command's output as it comes.
pub(crate) type Stream = Arc<dyn Fn(&str) + Send + Sync>;

pub(crate) struct Outcome {
    pub(crate) exit: Exit,
    pub(crate) output: Output,
    /// What the model should know besides the output.
    pub(crate) notes: Vec<String>,
    /// It seems to have failed for want of access that the user would not give.
    was_denied_access: bool,
    /// The text that it ran on, with its own changes.
    texts: Texts,
}

/// Why a command did not run, worded for the model.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("the command was not run: {0}")]
    Rule(String),
    #[error("the user refused this command{}", .0.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default())]
    Declined(Option<String>),
    #[error("the command was not run: it needs the user's permission, and there is nobody to ask")]
    NobodyToAsk,
    #[error("the command could not be run: {0}")]
    Io(#[from] io::Error),
}

impl Memory {
    /// Changes whenever [`Self::lasting_form`] does.
    pub(crate) fn lasting_revision(&self, proposal: &ProposalHandle) -> u64 {
        let aside = self.aside.lock().upgrade();
        proposal.revision().wrapping_add(aside.map_or(0, |aside| aside.count() as u64))
    }

    /// The proposal as it should come back after a crash, which loses a stash in the shadow.
    pub(crate) fn lasting_form(&self, proposal: &ProposalHandle) -> SavedProposal {
        let aside = self.aside.lock().upgrade();
        aside.and_then(|aside| aside.as_if_put_back()).unwrap_or_else(|| proposal.save())
    }

    fn lease(&self) -> Arc<Lease> {
        let mut known = self.shadow.lock();
        let lease = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&lease);
        lease
    }
}

impl Shell {
    pub(crate) fn new(
        settings: Arc<Settings>,
        user: User,
        memory: Arc<Memory>,
        cancel: CancellationToken,
    ) -> Self {
        let (shadow, (aside, has_run, declined)) = (memory.lease(), Default::default());
        Self { settings, user, cancel, memory, shadow, aside, has_run, declined }
    }

    /// For a fork of the proposal, with a shadow and a check's result of its own.
    pub(crate) fn fork(&self) -> Self {
        let (logs, hosts) = (self.memory.logs.clone(), self.memory.hosts.clone());
        let memory = Arc::new(Memory { logs, hosts, is_fork: true, ..Memory::default() });
        let (shadow, (aside, has_run)) = (memory.lease(), Default::default());
        Self { memory, shadow, aside, has_run, ..self.clone() }
    }

    /// Runs `invocation` in the shadow of `view`.
    pub(crate) async fn run(
        &self,
        view: &View,
        mut invocation: Invocation,
        stream: &Stream,
    ) -> Result<Outcome, Refusal> {
        let (verdict, method) = (self.judge(view, &mut invocation)?, self.method(view).await?);
        if !invocation.is_users_own {
            self.permit(view, &mut invocation, &verdict, method.is_confined()).await?;
        }

        let mut outcome = self.run_in_shadow(view, &invocation, &method, stream).await?;
        if !method.is_confined() || invocation.access.covers(&outcome.output.lacked) {
            return Ok(outcome);
        } else if outcome.exit.is_success() {
            // A pipe hides the failure of all but its last command.
            let was_cut_off = outcome.output.lacked.network && !invocation.access.network;
            outcome.notes.extend(was_cut_off.then(|| {
                "It tried the network, which it has only if `network` asks the user.".into()
            }));
            return Ok(outcome);
        }
        invocation.access.extend(&outcome.output.lacked);
        if self.permit_rerun(view, &invocation).await {
            stream(&format!("[Running it again with {}.]\n", invocation.access.describe()));
            return self.run_in_shadow(view, &invocation, &method, stream).await;
        }
        outcome.was_denied_access = true;
        let lacked = outcome.output.lacked.describe();
        outcome.notes.push(format!("It may have failed for want of {lacked}, which the user did not grant. Do not work around that."));
        Ok(outcome)
    }

    /// Refuses what no shadow runs.
    fn judge(&self, view: &View, invocation: &mut Invocation) -> Result<rules::Verdict, Refusal> {
        let (root, line) = (view.scope().base(), &invocation.command);
        let verdict = rules::judge(line, root, &self.settings.commands, &Grants::load(root).allow);
        verdict.check(true).map_err(Refusal::Rule)?;
        invocation.moved_folders.clone_from(&verdict.git_moves);
        Ok(verdict)
    }

    /// Touches the disk the first time.
    pub(crate) fn is_confined(&self, view: &View) -> bool {
        Method::choose(view.scope().base(), &self.settings.commands)
            .is_ok_and(|method| method.is_confined())
    }

    /// Whether a command of this run may have left files in a `/tmp` that is not the real one.
    pub(crate) fn has_own_tmp(&self, view: &View) -> bool {
        let root = view.scope().base();
        self.has_run.load(Ordering::Relaxed)
            && Method::choose(root, &self.settings.commands)
                .is_ok_and(|method| method.has_own_tmp(root))
    }

    async fn method(&self, view: &View) -> Result<Method, Refusal> {
        let (settings, root) = (self.settings.clone(), view.scope().base().clone());
        if !view.scope().roots().any(|folder| root.starts_with(folder)) {
            return Err(Refusal::Rule(
                "commands need a workspace folder, and this file is in none".into(),
            ));
        }
        let method = blocking(move || Method::choose(&root, &settings.commands)).await?;
        if let Some(fallback) = &method.fallback {
            self.user.tell_once(fallback.clone());
        }
        Ok(method)
    }

    /// The work is a task of its own, so that a cancelled run holds on to its shadow until the
    /// command has really ended.
    async fn run_in_shadow(
        &self,
        view: &View,
        invocation: &Invocation,
        method: &Method,
        stream: &Stream,
    ) -> Result<Outcome, Refusal> {
        let has_jobs = !self.memory.jobs.running().is_empty();
        // The jobs must not see a text that is not the conversation's.
        let shell = if has_jobs && view.is_throwaway() { self.fork() } else { self.clone() };
        let mut lease = shell.shadow.clone().lock_owned().await;
        let (view, invocation, method, stream) =
            (view.clone(), invocation.clone(), method.clone(), stream.clone());
        let work = blocking(move || {
            let shadow = Shadow::in_lease(&mut lease, view.scope().base(), &method)?;
            if !shell.has_run.swap(true, Ordering::Relaxed) {
                shadow.begin_run();
            }
            let granted = shell.memory.jobs.granted(&invocation.access);
            let prepared = shadow.prepare_for_command(&view, &granted, &shell.cancel)?;
            let (mut texts, mut notes) = (prepared.texts, prepared.notes);
            let filter = Filter::new(
                view.scope(),
                shadow.working_folder(),
                &prepared.secrets,
                &invocation.access,
                &shell.settings,
            );
            let launch = shadow.launch(
                view.scope(),
                &invocation,
                &prepared.secrets,
                &shell.settings.commands,
            );
            let environment = environment::for_shadow(&shell.settings, shadow);
            let launcher =
                Standby::reuse(shadow.spare_launcher().and_then(Option::take), environment.clone());
            shadow.wait_for_mounts();
            let (exit, mut output, report, leaving) = std::thread::scope(|scope| {
                if let Some(spare) = shadow.spare_launcher() {
                    scope.spawn(|| *spare = Standby::start(environment).ok());
                }
                shell.execute(&launch, launcher, &invocation, &filter, &stream)
            })?;
            shadow.see_off(leaving);
            output.take_in(report.denials, has_jobs);
            notes.extend((!exit.is_success()).then(|| shadow.left_out()).flatten());
            notes.extend(left_running(exit, &report));
            if invocation.access.network && has_jobs && shadow.private_network().is_some() {
                notes.push(
                    "With the network, it reaches a job only at the user's URL for it.".into(),
                );
            }
            let keeps = !shell.cancel.is_cancelled();
            let before = texts.clone();
            notes.extend(shadow.harvest(keeps.then_some((&view, &filter)), &mut texts)?);
            match shadow.git_step() {
                GitStep::Nothing => {}
                GitStep::SetAside => {
                    shell.aside.add(&view, &before, &texts);
                    if !view.is_throwaway() {
                        *shell.memory.aside.lock() = Arc::downgrade(&shell.aside);
                    }
                    notes.extend([shadow::IN_A_COPY, aside::NOTE].map(String::from));
                }
                GitStep::Other => {
                    if keeps {
                        shell.aside.forget();
                    }
                    notes.push(shadow::IN_A_COPY.into());
                }
            }
            Ok(Outcome { exit, output, notes, was_denied_access: false, texts })
        });
        Ok(work.await?)
    }

    /// Saves, and runs `invocation` on the user's own files.
    pub(crate) async fn run_in_workspace(
        &self,
        view: &View,
        invocation: Invocation,
        consent: Consent,
        stream: &Stream,
    ) -> Result<Outcome, Refusal> {
        let root = view.scope().base().clone();
        rules::judge(&invocation.command, &root, &self.settings.commands, &[])
            .check(false)
            .map_err(Refusal::Rule)?;
        let accepts = match consent {
            Consent::Given => false,
            _ => {
                self.permit_in_workspace(view, &invocation, consent == Consent::AskAndAccept)
                    .await?
            }
        };
        // Until this is dropped, a switch of branch is the command's doing.
        let _on_any_branch = self.user.accept_and_save(accepts).await.map_err(Refusal::Rule)?;
        let (shell, view, stream) = (self.clone(), view.clone(), stream.clone());
        let work = blocking(move || {
            let secrets = masks::SecretFiles::find(view.scope());
            let filter =
                Filter::new(view.scope(), &root, &secrets, &invocation.access, &shell.settings);
            let launch = Launch {
                command: Some(invocation.command.clone()),
                folder: root.to_path_buf(),
                ..Launch::default()
            };
            let (exit, output, report, _) = shell.execute(
                &launch,
                Standby::start(environment::for_workspace(&shell.settings)),
                &invocation,
                &filter,
                &stream,
            )?;
            let mut notes = vec!["It ran in the real workspace.".to_owned()];
            notes.extend(left_running(exit, &report));
            Ok(Outcome { exit, output, notes, was_denied_access: false, texts: view.texts() })
        });
        Ok(work.await?)
    }

    fn execute(
        &self,
        launch: &Launch,
        launcher: io::Result<Standby>,
        invocation: &Invocation,
        filter: &Filter,
        stream: &Stream,
    ) -> io::Result<(Exit, Output, Report, Option<Leaving>)> {
        let timeout = Duration::from_secs(
            invocation.timeout_s.unwrap_or_else(|| self.settings.commands.timeout_s()),
        );
        let mut collector =
            output::Collector::new(filter, self.memory.logs.create(false)?, stream.clone());
        let (id, sink) = (OnceLock::new(), |bytes: &[u8]| collector.feed(bytes));
        let run = process::run(launch, launcher, timeout, &self.cancel, &id, sink);
        let (exit, report, leaving) = tokio::runtime::Handle::current().block_on(run)?;
        Ok((exit, collector.finish(), report, leaving))
    }

    /// Gives the shadow back unless something runs in it, and keeps the cache within its size.
    pub(crate) async fn finish(&self) {
        if tokio::task::block_in_place(|| self.aside.put_back()) {
            self.user.tell_once(
                "The agent left a git stash or bisect unfinished, so its files were put back."
                    .into(),
            );
        }
        // Only a job or a service can have the lock now, and the last of those gives the shadow back.
        let unused =
            self.shadow.try_lock().ok().and_then(|mut own| own.take_if(|own| !own.is_live()));
        if let Some(shadow) = unused {
            let max_bytes = self.settings.commands.cache_bytes();
            _ = blocking(move || shadow.release(max_bytes)).await;
        }
    }

    /// Whether this is the conversation's own, and no [fork](Self::fork). Only there can jobs be listed.
    pub(crate) fn takes_jobs(&self) -> bool {
        !self.memory.is_fork
    }
}

/// A note for the model, if the command ended by itself and took programs with it.
fn left_running(exit: Exit, report: &Report) -> Option<String> {
    (matches!(exit, Exit::Code(_)) && !report.left_running.is_empty()).then(|| {
        let names = crate::text::ellipsize(&report.left_running.join(", "), 100);
        format!("It left {names} running, which was ended with it. A server stays up only with `background`, and without `&`.")
    })
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::other)?
}

impl Outcome {
    /// It ran on a fork that is thrown away.
    pub(crate) fn with_changes_dropped(mut self) -> Self {
        for note in &mut self.notes {
            *note = note.replace(
                shadow::JOINED,
                "You may not change files, so its changes to these were dropped",
            );
        }
        self
    }

    /// The exit status and the notes.
    pub(crate) fn footer(&self) -> String {
        std::iter::once(self.exit.to_string())
            .chain(self.notes.iter().cloned())
            .map(|line| format!("[{line}]\n"))
            .collect()
    }
}
