//! The messages for the engine's news, and for the events that a front end does not draw.

use std::sync::Arc;

use super::{Audience, Presenter};
use crate::{
    engine::{CommandError, Conversation, Envelope, Job, News},
    host::{
        Action, Event, JobInfo, Left, LeftCause, Level, Outcome, Parked, Problem, Question,
        QuestionKind, RunState,
    },
    shell::project,
    text::{counted, ellipsize, fence, one_line, when},
};

/// A longer reply is opened as a page, since editors show a message on one line.
const MAX_REPLY_CHARS: usize = 160;
/// A question's longer detail is opened as a page.
const MAX_DETAIL_BYTES: usize = 300;

impl Presenter {
    pub(super) fn tell_news(&self, news: News) {
        let is_editor = self.audience != Audience::Stream;
        let (level, message) = match news {
            News::Warning(message) => (Level::Warning, message),
            News::BadSettings(error) => (Level::Error, error.to_string()),
            News::BadWorkflow(problem) if is_editor => (Level::Warning, problem),
            News::Distrusted { file } => (
                Level::Warning,
                format!(
                    "The workspace's settings that need trust are ignored, in {file}. `pairls trust` shows and trusts them."
                ),
            ),
            News::NoHistory(error) => (
                Level::Warning,
                format!("Earlier conversations are not available, because {error}."),
            ),
            News::Reopened { hunks } => (
                Level::Info,
                format!("Brought back {} for you to review.", counted(hunks, "proposed change")),
            ),
            News::TakenOver => (
                Level::Warning,
                "Another window has taken over a conversation, so it is closed here.".into(),
            ),
            News::Unanswered(question) => {
                let text = if question.kind == QuestionKind::Review {
                    question.title
                } else {
                    question.text()
                };
                (Level::Warning, format!("Answered no, as there is nobody to ask: {text}"))
            }
            News::Failed(error) => (Level::Error, error.to_string()),
            News::JobRefused(refusal) => {
                (Level::Error, format!("The job did not start: {refusal}"))
            }
            News::InstallWanted { conversation, command } if is_editor => {
                return self.about(&conversation, |own| self.offer_install(own, command));
            }
            News::InstallWanted { command, .. } => (
                Level::Warning,
                format!(
                    "The dependencies have changed, and what was installed for them is only in the shadow. Run `{command}`, or in a chat /install."
                ),
            ),
            News::Done { conversation, job } if is_editor => {
                return self
                    .about(&conversation, |own| self.unless_failed(self.tell_result(&own, &job)));
            }
            News::BadWorkflow(_) | News::Done { .. } => return,
        };
        self.notify(level, message);
    }

    pub(super) fn tell_event(&self, Envelope { conversation, event, .. }: &Envelope) {
        let is_plain = self.audience == Audience::PlainEditor;
        match event {
            Event::Outcome { outcome } => self.tell_outcome(conversation, outcome),
            Event::Parked { parked: Some(Parked { branch, hunks: hunks @ 1.. }) } => {
                let subject = counted(*hunks, "change") + if *hunks == 1 { " is" } else { " are" };
                self.notify(Level::Info, format!("You left {branch}, so {subject} parked until you come back or bring the proposal along."));
            }
            _ if self.audience == Audience::Stream => {}
            Event::Retry { model, delay_ms, reason } => {
                self.notify(
                    Level::Warning,
                    format!("Trying {model} {}, because {reason}", when(*delay_ms)),
                );
            }
            Event::Notice { message } => self.notify(Level::Warning, message),
            Event::RunEnd { .. } if self.audience == (Audience::Plugin { is_quiet: true }) => {}
            Event::RunEnd { state: RunState::Stopped, reason: Some(reason), .. } => {
                self.notify(Level::Warning, format!("Stopped: {reason}"))
            }
            Event::RunEnd { state: RunState::Failed, reason: Some(reason), .. } => {
                self.notify(Level::Error, format!("Failed: {reason}"))
            }
            Event::Question { question: Some(question) } if is_plain => {
                self.offer_answers(question)
            }
            Event::Jobs { jobs } if is_plain => {
                jobs.iter().for_each(|job| self.tell_of_job(conversation, job))
            }
            _ => {}
        }
    }

    /// A conversation may have left the window since its news was queued.
    fn about(&self, id: &str, tell: impl FnOnce(Arc<Conversation>)) {
        if let Some(conversation) = self.engine.conversations.find_open(Some(id)) {
            tell(conversation);
        }
    }

    fn unless_failed<T>(&self, result: Result<T, CommandError>) {
        if let Err(error) = result {
            self.notify(Level::Error, error.to_string());
        }
    }

    fn tell_result(&self, conversation: &Conversation, job: &Job) -> Result<(), CommandError> {
        let label = conversation.check().map(|check| check.label);
        let done = |what: &str| self.notify(Level::Info, format!("Done: {what}."));
        match job {
            Job::Check { .. } => done(&label.unwrap_or_default()),
            Job::Install { .. } => done("installed"),
            Job::Compact => done("compacted"),
            Job::Command(_) => {}
            Job::Prompt(_) | Job::Continue
                if conversation.traits().edits && !conversation.proposal.items().is_empty() =>
            {
                self.tell_of_proposal(conversation, label)?;
            }
            _ if conversation.traits().is_one_edit => {
                self.notify(Level::Info, "The model left the code as it was.")
            }
            _ if self.audience != Audience::PlainEditor => {}
            _ => {
                if let Some(reply) = self.short_or_on_page(&conversation.reply())? {
                    self.notify(Level::Info, reply);
                }
            }
        }
        Ok(())
    }

    /// Returns a reply that fits in a message, and opens any other as a page.
    fn short_or_on_page(&self, reply: &str) -> Result<Option<String>, CommandError> {
        let reply = reply.trim();
        if reply.chars().count() <= MAX_REPLY_CHARS && !reply.contains('\n') {
            return Ok(Some(reply.to_owned()));
        }
        self.show_page("reply", "md", format!("{reply}\n").as_bytes()).map(|_| None)
    }

    fn tell_of_proposal(
        &self,
        conversation: &Conversation,
        check: Option<String>,
    ) -> Result<(), CommandError> {
        let root = conversation.scope().base().clone();
        if check.is_none() && project::suggest_check(&root).is_some() {
            let advice = format!("To have proposals tested, {}.", project::check_advice(&root));
            if self.is_first_time(advice.clone()) {
                self.notify(Level::Info, advice);
            }
        }
        if self.audience == Audience::PlainEditor {
            let (items, (problems, unknown)) =
                (conversation.proposal.items(), conversation.problems());
            let errors = Problem::summary(&problems, &unknown)
                .map(|text| format!(" {text}."))
                .unwrap_or_default();
            let check = check.map(|label| format!(" ({label})")).unwrap_or_default();
            let (changes, files) = (
                counted(items.len(), "change"),
                listed(&conversation.names(items.iter().map(|item| &item.path))),
            );
            // The code in a one-call edit's reply is the proposal itself.
            let reply = match conversation.reply() {
                reply if conversation.traits().is_one_edit => one_line(&fence::prose(&reply)),
                reply => reply,
            };
            // It shares the message, since some editors show only the latest.
            let reply = self.short_or_on_page(&reply)?.filter(|reply| !reply.is_empty());
            let reply = reply.map(|reply| format!(" “{reply}”")).unwrap_or_default();
            self.notify(Level::Info, format!("Proposed {changes} in {files}{check}.{errors}{reply} The code actions there review, accept, reject and follow up."));
        }
        Ok(())
    }

    fn tell_outcome(&self, conversation: &str, outcome: &Outcome) {
        let Outcome { action, count, left, unsaved, check_with_more } = outcome;
        let warn = |left: &Left| match describe(*action, left) {
            Some(message) => self.notify(Level::Warning, message),
            None if left.cause == LeftCause::Overlap => {
                self.about(conversation, |own| self.offer_forced_undo(own, left))
            }
            None => {}
        };
        let is_quiet = self.audience == Audience::Plugin { is_quiet: true };
        match (action, count) {
            (_, 1..) if is_quiet && left.is_empty() => {}
            (Action::UndoReject, _) => {
                let back = format!("Brought back {}", counted(*count, "rejected change"));
                match left.first() {
                    Some(left) => self.notify(
                        Level::Warning,
                        format!("{back}; newer ones have taken the place of {}.", left.count),
                    ),
                    None => self.notify(Level::Info, back + "."),
                }
            }
            (Action::Accept, 0) if left.is_empty() => {
                self.notify(Level::Info, "There is nothing to accept.")
            }
            (Action::Undo, 0) if left.is_empty() => {
                self.notify(Level::Info, "There is nothing to undo.")
            }
            (_, 0) => {}
            _ => {
                let verb = if *action == Action::Accept { "Accepted" } else { "Undid" };
                let mut message = format!("{verb} {}.", counted(*count, "change"));
                message
                    .extend(check_with_more.as_ref().map(|label| format!(" The check {label}.")));
                message.extend(
                    (!unsaved.is_empty()).then(|| format!(" Unsaved: {}.", listed(unsaved))),
                );
                self.notify(Level::Info, message);
            }
        }
        // Warnings come last, since some editors show only the latest message.
        left.iter().for_each(warn);
    }

    fn offer_forced_undo(&self, conversation: Arc<Conversation>, overlap: &Left) {
        let preview = conversation.proposal.decisions().undo_preview(&conversation.scope());
        self.unless_failed(self.show_page("undo", "diff", &preview));
        let nothing = format!(
            "Nothing was undone, because later changes in {} overlap the accept.",
            listed(&overlap.places)
        );
        if self.audience == Audience::Stream {
            return self.notify(
                Level::Warning,
                format!("{nothing} `/undo force` replaces them, as shown."),
            );
        }
        let message = format!("{nothing} “Undo anyway” replaces them, as the preview shows.");
        self.offer(message, vec!["Undo anyway".into()], move |presenter, _| {
            conversation.proposal.sync();
            // The user agreed to this preview, and may have typed since.
            let is_unchanged =
                conversation.proposal.decisions().undo_preview(&conversation.scope()) == preview;
            presenter.engine.reviews.undo(conversation, is_unchanged);
        });
    }

    fn offer_install(&self, conversation: Arc<Conversation>, command: String) {
        let message = format!(
            "You accepted a change to the dependencies. Save your files and run `{command}` in your real workspace?"
        );
        self.offer(message, vec!["Install".into()], move |presenter, _| {
            let is_agreed = conversation.offered_install() == Some(command);
            presenter.unless_failed(presenter.engine.runs.install(&conversation, is_agreed));
        });
    }

    fn offer_answers(&self, question: &Question) {
        let page = || format!("# {}\n\n{}\n", question.title, question.detail);
        let is_on_page = question.detail.len() > MAX_DETAIL_BYTES
            && question.kind != QuestionKind::Command
            && self.show_page("question", "md", page().as_bytes()).is_ok();
        let message = if is_on_page { question.title.clone() } else { question.text() };
        let (id, (labels, answers)): (_, (Vec<_>, Vec<_>)) =
            (question.id.clone(), question.buttons().into_iter().unzip());
        self.offer(message, labels, move |presenter, index| {
            if let Some((choice, text)) = answers.into_iter().nth(index) {
                // The question may have been answered from the code actions meanwhile.
                _ = presenter.answer(choice.name(), text, Some(&id), None);
            }
        });
    }

    /// Says once of each job what it cannot read, where it listens and how it ended.
    fn tell_of_job(&self, conversation: &str, job: &JobInfo) {
        let is_new = |what: &str| self.is_first_time(format!("{conversation} {} {what}", job.id));
        if (!job.urls.is_empty() || job.exit_code.is_some()) && is_new(&job.to_string()) {
            self.notify(Level::Info, job.to_string());
        }
        if job.running && !job.hidden.is_empty() && is_new("hidden") {
            let (names, id, conversation) =
                (job.hidden.join(", "), job.id, conversation.to_owned());
            let message = format!("Job {id} cannot read {names}, which may hold secrets.");
            self.offer(message, vec![format!("Restart it with {names}")], move |presenter, _| {
                presenter.about(&conversation, |own| {
                    presenter.unless_failed(presenter.engine.jobs.grant(&own, id))
                });
            });
        }
    }
}

/// `None` if the cause needs no message of its own.
fn describe(action: Action, Left { cause, count, places, detail }: &Left) -> Option<String> {
    let (files, detail) = (listed(places), detail.as_deref().unwrap_or_default());
    let state = if action == Action::Accept { "Still pending" } else { "Not undone" };
    let because =
        |why: &str| format!("{state}: {} in {files}, because {why}.", counted(*count, "change"));
    Some(match cause {
        LeftCause::Conflict => {
            format!("Skipped {} with your own changes, at {files}.", counted(*count, "conflict"))
        }
        LeftCause::File => format!("{state}: {files} {detail}."),
        LeftCause::Reload => {
            format!("{files} changed on disk. Reload it in the editor, and the edit follows.")
        }
        LeftCause::NotReloaded => {
            format!("{files} was edited instead of reloaded, so the waiting edit was not made.")
        }
        LeftCause::Refused => because(&format!("the editor did not apply the edit ({detail})")),
        LeftCause::Garbled => because("the editor has other text there than it was sent"),
        LeftCause::Unreported => because("the editor has not reported the edit"),
        LeftCause::Unticked | LeftCause::Overlap | LeftCause::Superseded => return None,
    })
}

fn listed(names: &[String]) -> String {
    ellipsize(&names.join(", "), 400)
}
