//! The questions that stand between a command and its running.

use super::{Access, Grants, Job, Refusal, Shell, rules::Verdict};
use crate::{
    host::{Answer, Choice, Question, QuestionKind},
    settings::Unasked,
    text::counted,
    workspace::{FilePath, View, git},
};

impl Shell {
    /// Asks if need be, and adds the access that the user has granted this command for good.
    pub(super) async fn permit(
        &self,
        view: &View,
        job: &mut Job,
        verdict: &Verdict,
        is_confined: bool,
    ) -> Result<(), Refusal> {
        let root = view.scope().base();
        let inside = |name: &String| {
            let path = FilePath::resolve(&root.join(name));
            let top = git::top(root).unwrap_or(root);
            let is_inside =
                path.starts_with(top) || view.scope().roots().any(|root| path.starts_with(root));
            is_inside.then(|| view.scope().name(&path))
        };
        let secret_files = job.access.secret_files.iter().map(inside).collect::<Option<_>>();
        job.access.secret_files = secret_files
            .ok_or_else(|| Refusal::Rule("`secret_files` must be in the workspace".into()))?;

        let mut granted = Grants::load(root).access.remove(&job.command).unwrap_or_default();
        job.access.extend(&granted);
        let unasked = self.settings.commands.unasked;
        granted.network |= !is_confined || unasked == Unasked::All;
        let may_run = verdict.is_allowed()
            || unasked == Unasked::All
            || (unasked == Unasked::Sandboxed && is_confined);
        let needs_access = !granted.covers(&job.access);
        if may_run && !needs_access {
            return Ok(());
        }

        let with =
            if needs_access { format!(" with {}", job.access.describe()) } else { String::new() };
        let title = match is_confined {
            true => format!("Run this command{with}?"),
            false => format!(
                "Run this command{with}? It is unconfined: it can reach your other files and the network."
            ),
        };
        let prefixes = if may_run { Some(Vec::new()) } else { verdict.missing.clone() };
        let always = prefixes.as_ref().map(|prefixes| match needs_access {
            true => "Always for this command".to_owned(),
            false => format!("Always allow {}", prefixes.join(", ")),
        });
        let kind = if needs_access { QuestionKind::Access } else { QuestionKind::Command };
        if self.confirm(kind, title, job, always).await? == Choice::Always {
            self.remember(view, prefixes.unwrap_or_default(), needs_access.then_some(job));
        }
        Ok(())
    }

    pub(super) async fn permit_rerun(&self, view: &View, job: &Job) -> bool {
        if self.settings.commands.unasked == Unasked::All && job.access.secret_files.is_empty() {
            return true;
        } else if self.declined.lock().contains(&job.command) {
            return false;
        }
        let title = format!(
            "This command failed while confined. Run it again with {}?",
            job.access.describe()
        );
        match self
            .confirm(QuestionKind::Access, title, job, Some("Always for this command".into()))
            .await
        {
            Ok(Choice::Always) => self.remember(view, Vec::new(), Some(job)),
            Ok(_) => {}
            Err(_) => {
                self.declined.lock().insert(job.command.clone());
                return false;
            }
        }
        true
    }

    /// Always asks, whatever the settings say.
    pub(super) async fn permit_in_workspace(
        &self,
        view: &View,
        job: &Job,
        accepts: bool,
    ) -> Result<(), Refusal> {
        let (pending, unsaved) = (view.proposal().items(), view.proposal().unsaved(view.scope()));
        let names: Vec<_> = unsaved.iter().map(|path| view.scope().name(path)).collect();
        let steps = [
            (accepts && !pending.is_empty())
                .then(|| format!("accepts and saves {}", counted(pending.len(), "pending change"))),
            (!names.is_empty()).then(|| format!("saves {}", names.join(", "))),
        ];
        let steps: Vec<_> = steps.into_iter().flatten().collect();
        let first = if steps.is_empty() {
            String::new()
        } else {
            format!(" That first {}.", steps.join(", and "))
        };
        let title = format!("Run this command in your real workspace, unconfined?{first}");
        self.confirm(QuestionKind::Workspace, title, job, None).await.map(drop)
    }

    async fn confirm(
        &self,
        kind: QuestionKind,
        title: String,
        job: &Job,
        always: Option<String>,
    ) -> Result<Choice, Refusal> {
        let mut choices =
            vec![(Choice::Continue, "Run once".to_owned()), (Choice::Stop, "Refuse".to_owned())];
        choices.extend(always.map(|label| (Choice::Always, label)));
        match self.user.ask(Question::new(kind, title, job.command.clone(), choices)).await {
            None => Err(Refusal::NobodyToAsk),
            Some(Answer { choice: Choice::Stop | Choice::Skip, text }) => {
                Err(Refusal::Declined(text.filter(|text| !text.trim().is_empty())))
            }
            Some(Answer { choice, .. }) => Ok(choice),
        }
    }

    fn remember(&self, view: &View, prefixes: Vec<String>, job: Option<&Job>) {
        let access: Option<(String, Access)> =
            job.map(|job| (job.command.clone(), job.access.clone()));
        let saved = Grants::update(view.scope().base(), |grants| {
            grants.allow.extend(prefixes);
            grants.access.extend(access);
        });
        if let Err(error) = saved {
            self.user.tell_once(format!("Your answer could not be remembered: {error}"));
        }
    }
}
