//! Asking the user to trust what a workspace's own files set.

use std::sync::Arc;

use super::{CommandError, Engine};
use crate::{
    agent::Halt,
    host::{Choice, Failure, Question, QuestionKind, User},
    settings::{self, Loaded, ModelName, Settings, trust::Sensitive},
    workflow::Library,
    workspace::{FilePath, Scope},
};

impl Engine {
    /// The settings for a run, after asking about those that need trust.
    pub(super) async fn settings_for_run(
        &self,
        folder: &FilePath,
        model: Option<ModelName>,
        user: &User,
    ) -> Result<Settings, Halt> {
        let load = || {
            self.load_settings(Some(folder), model.clone())
                .map_err(|error| Halt::Unready(Failure::Settings, error.to_string()))
        };
        let Loaded { settings, untrusted, .. } = load()?;
        let risk = "These settings can run programs, send your code elsewhere or lift a safeguard";
        Ok(if self.ask_to_trust(untrusted, risk, user).await? {
            load()?.settings
        } else {
            settings
        })
    }

    /// The workflows for a run, after asking about what `mode` sets that needs trust.
    pub(super) async fn library_for_run(
        &self,
        scope: Scope,
        mode: &str,
        user: &User,
    ) -> Result<Arc<Library>, Halt> {
        let load = || self.read_catalog(Some(scope.clone())).library.clone();
        let (library, risk) = (load(), "It chooses a model, raises a limit or shares values");
        let has_changed = self.ask_to_trust(library.claims(Some(mode)), risk, user).await?;
        Ok(if has_changed { load() } else { library })
    }

    /// Says whether the user has trusted any that they did not before.
    async fn ask_to_trust(
        &self,
        claims: impl IntoIterator<Item = Sensitive>,
        risk: &str,
        user: &User,
    ) -> Result<bool, Halt> {
        let mut has_trusted = false;
        for claim in claims {
            if claim.is_trusted() || self.shared.distrusted.lock().contains(&claim) {
                continue;
            }
            let title = format!("Trust this workspace's {}? {risk}:", claim.file);
            let choices = vec![
                (Choice::Continue, "Trust".into()),
                (Choice::Skip, "Go on without them".into()),
                (Choice::Stop, "Stop".into()),
            ];
            let question = Question::new(QuestionKind::Trust, title, claim.describe(), choices);
            match user.ask(question).await.map(|answer| answer.choice) {
                Some(Choice::Stop) => {
                    return Err(Halt::Stopped("the workspace's settings are not trusted".into()));
                }
                Some(Choice::Continue) => {
                    let failed =
                        |error| Halt::Failed(format!("cannot remember the trust: {error}"));
                    claim.trust().map_err(failed)?;
                    has_trusted = true;
                }
                _ => {
                    self.warn_of_distrust(&claim);
                    self.shared.distrusted.lock().push(claim);
                }
            }
        }
        Ok(has_trusted)
    }

    pub(super) fn warn_of_distrust(&self, claim: &Sensitive) {
        self.warn_once(format!(
            "The workspace's settings that need trust are ignored, in {}. `pairls trust` shows and trusts them.",
            claim.file
        ));
    }

    /// All that the workspace's files set that needs trust.
    pub(crate) fn claims(&self) -> Result<Vec<Sensitive>, CommandError> {
        let scope = self.require_scope()?;
        let settings = settings::sensitive(scope.base())
            .map_err(|error| CommandError::Refused(error.to_string()))?;
        let catalog = self.read_catalog(Some(scope));
        let prompts = catalog.prompts.values().filter_map(|file| file.claim.clone());
        Ok(settings.into_iter().chain(catalog.library.claims(None)).chain(prompts).collect())
    }
}
