//! Serving what a run asks of the user.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::{CommandError, Conversation, Engine, review::path_names};
use crate::{
    host::{
        Answer, Ask, Choice, Level, Lookup, LookupKind, LookupResult, Question, QuestionKind,
        Request, Todo,
    },
    tools::todos,
    workspace::FilePath,
};

/// How long the user's other language servers may take.
const LOOKUP_PATIENCE: Duration = Duration::from_secs(10);
/// Nothing tells of a switch of git branch, so a paused run looks this often.
const BRANCH_INTERVAL: Duration = Duration::from_millis(300);
/// With no plugin, a longer detail is opened as a page.
const MAX_MESSAGE_BYTES: usize = 300;

impl Engine {
    /// One at a time, for as long as the run goes.
    pub(super) async fn serve(
        &self,
        conversation: &Arc<Conversation>,
        run: &str,
        asks: &mut mpsc::UnboundedReceiver<Ask>,
    ) {
        while let Some(ask) = asks.recv().await {
            match ask {
                Ask::Question(question, mut reply) => {
                    let answer = tokio::select! {
                        answer = self.ask(conversation, run, question) => answer,
                        () = reply.closed() => {
                            conversation.drop_question();
                            None
                        }
                    };
                    _ = answer.map(|answer| reply.send(answer));
                }
                Ask::AcceptAndSave { accepts, reply } => {
                    let saved = self.accept_and_save(conversation, run, accepts).await;
                    let (mut command, running) = oneshot::channel();
                    conversation.release_branch();
                    _ = reply.send(saved.map(|()| running));
                    let conversation = conversation.clone();
                    let settle = async move {
                        command.closed().await;
                        conversation.bring();
                    };
                    // As a task it also ends a cancelled run's freedom, and the next ask waits for it.
                    _ = tokio::spawn(settle).await;
                }
                Ask::TellOnce(message) => self.warn_once(message),
                Ask::Lookup(lookup, reply) => self.look_up(lookup, reply),
                Ask::MayGoOn(reply) => _ = reply.send(self.may_go_on(conversation, run).await),
            }
        }
        std::future::pending().await
    }

    /// Shows the warnings that a run left as it ended.
    pub(super) fn tell_the_rest(&self, mut asks: mpsc::UnboundedReceiver<Ask>) {
        while let Ok(ask) = asks.try_recv() {
            if let Ask::TellOnce(message) = ask {
                self.warn_once(message);
            }
        }
    }

    async fn may_go_on(&self, conversation: &Arc<Conversation>, run: &str) -> bool {
        conversation.follow_branch();
        let Some(parked) = conversation.parked() else { return self.owns(conversation) };
        let title = format!(
            "The run is paused, since you left {}. It goes on when you come back.",
            parked.branch
        );
        let choices =
            vec![(Choice::Continue, "Bring it along".into()), (Choice::Stop, "Stop".into())];
        let question = Question::new(QuestionKind::Branch, title, String::new(), choices);
        let watch = async {
            loop {
                tokio::time::sleep(BRANCH_INTERVAL).await;
                conversation.follow_branch();
                if conversation.parked().is_none() {
                    _ = conversation.answer(
                        Some(&question.id),
                        Answer { choice: Choice::Continue, text: None },
                    );
                }
            }
        };
        let answer = tokio::select! { answer = self.ask(conversation, run, question.clone()) => answer, never = watch => never };
        let goes_on = answer.is_some_and(|answer| answer.choice == Choice::Continue);
        if goes_on {
            conversation.bring();
        }
        goes_on
    }

    fn look_up(&self, lookup: Lookup, reply: oneshot::Sender<Vec<LookupResult>>) {
        if self.editor.answers_lookups {
            let (inner, results) = oneshot::channel();
            self.outbox.request(Request::Lookup { lookup, reply: inner });
            tokio::spawn(async move {
                reply.send(tokio::time::timeout(LOOKUP_PATIENCE, results).await.ok()?.ok()?).ok()
            });
        } else if let Some(mut known) = self
            .shared
            .diagnostics
            .lock()
            .clone()
            .filter(|_| lookup.kind == LookupKind::Diagnostics)
        {
            let wanted = lookup.uri.and_then(|uri| FilePath::from_uri(&uri));
            known.retain(|found| wanted.is_none() || FilePath::from_uri(&found.uri) == wanted);
            // Having none of them says nothing about the rest of the file.
            if !known.is_empty() {
                _ = reply.send(known);
            }
        }
    }

    /// `choice` may also be one of the question's options.
    pub(super) fn answer(
        &self,
        choice: &str,
        text: Option<String>,
        id: Option<&str>,
        conversation: Option<&str>,
    ) -> Result<Value, CommandError> {
        let is_meant = |open: &Question| id.is_none_or(|id| id == open.id);
        let asking = self.conversations().into_iter().rfind(|asking| {
            conversation.is_none() && asking.question().as_ref().is_some_and(is_meant)
        });
        let conversation = asking.map_or_else(|| self.require(conversation), Ok)?;
        let question = conversation
            .question()
            .filter(is_meant)
            .ok_or_else(|| CommandError::Refused("that question is not open".into()))?;
        let mut text = text.filter(|text| !text.trim().is_empty());
        let choice = match serde_json::from_value(json!(choice))
            .ok()
            .filter(|choice| question.choices.contains(choice))
        {
            Some(choice) => choice,
            None if question.options.iter().any(|option| option == choice) => {
                text = Some(choice.to_owned());
                Choice::Continue
            }
            None if question.kind == QuestionKind::Ask && text.is_none() => {
                text = Some(choice.to_owned());
                Choice::Modify
            }
            None => {
                return Err(CommandError::Argument(format!(
                    "the choices are {}",
                    json!(question.choices)
                )));
            }
        };
        if let Some(draft) = question.drafts.get(&choice).filter(|_| text.is_none()) {
            if self.editor.draws_events {
                return Err(CommandError::Argument("that choice needs a `text`".into()));
            }
            let label = question.labels.get(&choice).cloned().unwrap_or_default();
            let Some(written) = self.written(&format!("{} {label}", question.id), &label, draft)?
            else {
                return Ok(Value::Null);
            };
            text = Some(written.trim_end().to_owned());
        }
        conversation.answer(Some(&question.id), Answer { choice, text }).map(|()| Value::Null)
    }

    /// With no list, it is edited on a page.
    pub(super) fn edit_todos(
        &self,
        conversation: &Conversation,
        todos: Option<Vec<Todo>>,
    ) -> Result<Value, CommandError> {
        let on_page = || {
            self.written(
                &conversation.id,
                "Edit the todos",
                &todos::render(&conversation.session.todos.items()),
            )
        };
        let todos = match todos {
            Some(todos) => Some(todos),
            None => on_page()?.map(|text| todos::as_edited(&text)),
        };
        todos.map_or(Ok(()), |todos| conversation.edit_todos(todos)).map(|()| Value::Null)
    }

    async fn ask(
        &self,
        conversation: &Arc<Conversation>,
        run: &str,
        question: Question,
    ) -> Option<Answer> {
        if !self.editor.answers_questions {
            let text = if question.kind == QuestionKind::Review {
                question.title
            } else {
                question.text()
            };
            self.notify(Level::Warning, format!("Answered no, as there is nobody to ask: {text}"));
            return None;
        }
        let (reply, answer) = oneshot::channel();
        conversation.ask(run, question.clone(), reply);
        if !self.editor.draws_events {
            let (reply, pressed) = oneshot::channel();
            let mut message = question.text();
            if question.detail.len() > MAX_MESSAGE_BYTES
                && question.kind != QuestionKind::Command
                && self
                    .show_page(
                        "question",
                        "md",
                        format!("# {}\n\n{}\n", question.title, question.detail).as_bytes(),
                    )
                    .is_ok()
            {
                message.clone_from(&question.title);
            }
            let (labels, choices): (Vec<_>, Vec<_>) = question.buttons().into_iter().unzip();
            self.outbox.request(Request::Offer { message, buttons: labels, reply });
            let engine = self.clone();
            tokio::spawn(async move {
                let (choice, text) = choices.get(pressed.await.ok()?)?;
                engine.answer(json!(choice).as_str()?, text.clone(), Some(&question.id), None).ok()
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
        if accepts
            && !conversation.proposal.items().is_empty()
            && !self.apply(conversation, &super::Consent::default()).await
        {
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
}
