//! Serving what a run asks of the user.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::{Conversation, Engine, review::path_names};
use crate::{
    agent::Halt,
    host::{Answer, Ask, Choice, Failure, Level, Question, QuestionKind, Request, User},
    settings::{Loaded, ModelName, Settings},
    workspace::FilePath,
};

impl Engine {
    /// One at a time, for as long as the run goes.
    pub(super) async fn serve(
        &self,
        conversation: &Arc<Conversation>,
        run: &str,
        mut asks: mpsc::UnboundedReceiver<Ask>,
    ) {
        while let Some(ask) = asks.recv().await {
            match ask {
                Ask::Question(question, reply) => {
                    if let Some(answer) = self.ask(conversation, run, question).await {
                        _ = reply.send(answer);
                    }
                }
                Ask::AcceptAndSave { accepts, reply } => {
                    _ = reply.send(self.accept_and_save(conversation, run, accepts).await)
                }
                Ask::TellOnce(message) => self.warn_once(message),
            }
        }
        std::future::pending().await
    }

    async fn ask(
        &self,
        conversation: &Arc<Conversation>,
        run: &str,
        question: Question,
    ) -> Option<Answer> {
        if !self.editor.answers_questions {
            self.notify(
                Level::Warning,
                format!("Answered no, as there is nobody to ask: {}", question.text()),
            );
            return None;
        }
        let (reply, answer) = oneshot::channel();
        conversation.ask(run, question.clone(), reply);
        if !self.editor.draws_events {
            let (reply, pressed) = oneshot::channel();
            let (message, buttons) = (question.text(), question.labels.values().cloned().collect());
            self.outbox.request(Request::Offer { message, buttons, reply });
            let conversation = conversation.clone();
            tokio::spawn(async move {
                let choice = *question.choices.get(pressed.await.ok()?)?;
                conversation.answer(Some(&question.id), Answer { choice, text: None }).ok()
            });
        }
        answer.await.ok()
    }

    async fn accept_and_save(
        &self,
        conversation: &Arc<Conversation>,
        run: &str,
        accepts: bool,
    ) -> Result<(), String> {
        if accepts && !conversation.proposal.items().is_empty() && !self.apply(conversation).await {
            return Err(
                "not all of the proposal could be accepted; the user must resolve that first"
                    .into(),
            );
        }
        let unsaved = || conversation.proposal.unsaved(&conversation.scope());
        self.save(conversation, unsaved().iter()).await;
        // LSP has no way to save, so with no plugin the user must.
        while let [_, ..] = unsaved()[..] {
            let choices = vec![
                (Choice::Continue, "I have saved".into()),
                (Choice::Stop, "Do not run it".into()),
            ];
            let title = "Save these files, so that the command sees them:".to_owned();
            let question = Question::new(
                QuestionKind::Save,
                title,
                path_names(conversation, unsaved().iter()),
                choices,
            );
            if self
                .ask(conversation, run, question)
                .await
                .is_none_or(|answer| answer.choice == Choice::Stop)
            {
                return Err("the user did not save their files".into());
            }
        }
        Ok(())
    }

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
        let Some(untrusted) =
            untrusted.filter(|untrusted| !self.shared.distrusted.lock().contains(untrusted))
        else {
            return Ok(settings);
        };

        let title = "Trust this workspace's .pairls/config.toml? These settings can run programs and send your code elsewhere:".to_owned();
        let choices = vec![
            (Choice::Continue, "Trust".into()),
            (Choice::Skip, "Go on without them".into()),
            (Choice::Stop, "Stop".into()),
        ];
        match user
            .ask(Question::new(QuestionKind::Trust, title, untrusted.describe(), choices))
            .await
            .map(|answer| answer.choice)
        {
            Some(Choice::Stop) => {
                Err(Halt::Stopped("the workspace's settings are not trusted".into()))
            }
            Some(Choice::Continue | Choice::Always) => {
                untrusted
                    .trust()
                    .map_err(|error| Halt::Failed(format!("cannot remember the trust: {error}")))?;
                Ok(load()?.settings)
            }
            Some(Choice::Skip) | None => {
                self.warn_once("The workspace's settings that need trust are ignored. `pairls trust` shows and trusts them.".into());
                self.shared.distrusted.lock().push(untrusted);
                Ok(settings)
            }
        }
    }
}
