//! Carrying out the protocol's commands.

use std::{fmt::Write, sync::Arc};

use serde::Serialize;
use serde_json::json;

use super::{
    Audience, Presenter,
    command::{Command, ExportFormat},
    exports,
    stream::Shown,
    transcript, with_words,
};
use crate::{
    context::mentions::Completion,
    engine::{
        self, Acceptance, CommandError, Consent, Conversation, ErrorCode, Job, RunIds, Snapshot,
    },
    host::{Answer, Choice, Level, Question, QuestionKind, Todo},
    store::Summary,
    text::ellipsize,
    tools::todos,
    workspace::{DiffStyle, FilePath, path_to_uri},
};

/// A command's result. The serialised forms are the public protocol.
#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(crate) enum Response {
    Nothing,
    Started(RunIds),
    Cancelled { cancelled: bool },
    Snapshot(Box<Snapshot>),
    Page { uri: String },
    Preview { old_text: String, new_text: String },
    Accepted(Acceptance),
    Rejected { hunks: Vec<String> },
    Rewound { prompt: String },
    History(Vec<Summary>),
    Completions(Vec<Completion>),
    JobStarted { conversation: String },
    Url { url: String },
    Model { model: Option<String> },
}

/// A prompt file of the same name comes first.
const PLUGIN_COMMANDS: [(&str, &str); 3] = [
    ("/clear", "Start a new conversation"),
    ("/compact", "Shorten the history"),
    ("/help", "List the commands"),
];

impl Presenter {
    pub(crate) fn execute(&self, command: Command) -> Result<Response, CommandError> {
        let engine::Engine { conversations, reviews, runs, jobs, catalogs, .. } = &self.engine;
        let require = |id: Option<String>| conversations.require(id.as_deref());
        let started = |conversation: Arc<Conversation>| Response::Started(conversation.ids());
        let page = |name: &str, extension, content: &[u8]| {
            self.show_page(name, extension, content).map(|uri| Response::Page { uri })
        };
        Ok(match command {
            Command::Run(arguments) => started(runs.run(arguments)?),
            Command::Steer { text, images, conversation } => {
                let conversation = conversation.as_deref();
                let text = match text {
                    Some(text) => Some(text),
                    None => self.follow_up(&conversations.require(conversation)?.id)?,
                };
                let Some(text) = text else { return Ok(Response::Nothing) };
                started(runs.steer(text, engine::images(&images)?, conversation)?)
            }
            Command::Cancel { conversation } => Response::Cancelled {
                cancelled: conversations
                    .find(conversation.as_deref())?
                    .is_some_and(|own| own.cancel()),
            },
            Command::Answer { choice, text, question, conversation } => {
                self.answer(&choice, text, question.as_deref(), conversation.as_deref())?;
                Response::Nothing
            }
            Command::Status { conversation } => {
                let mut snapshot =
                    self.engine.snapshot(conversations.find(conversation.as_deref())?.as_deref());
                if matches!(self.audience, Audience::Plugin { .. }) {
                    snapshot.hunks = with_words(&snapshot.hunks);
                }
                Response::Snapshot(snapshot.into())
            }
            Command::Transcript { conversation } => page(
                "conversation",
                "md",
                transcript::page(&require(conversation)?.snapshot(), false).as_bytes(),
            )?,
            Command::Preview { uri, conversation } => {
                let path = FilePath::from_uri(&uri)
                    .ok_or_else(|| CommandError::invalid(format!("{uri} is not a file")))?;
                let (old_text, new_text) =
                    require(conversation)?.proposal.preview(&path, DiffStyle::Reading);
                Response::Preview { old_text, new_text }
            }
            Command::Review { conversation } => self.review(&require(conversation)?)?,
            Command::Accept { hunks, conflicts, conversation } => {
                // Finding the conversation may open it, and so bring news that the user has not had.
                let open = conversations.find_open(conversation.as_deref());
                let told = open.map(|open| open.told_hunks()).unwrap_or_default();
                Response::Accepted(
                    reviews.accept(&require(conversation)?, &Consent { hunks, conflicts, told })?,
                )
            }
            Command::Reject { hunks, reason, conversation } => Response::Rejected {
                hunks: reviews.reject(&*require(conversation)?, hunks.as_deref(), reason)?,
            },
            Command::Redo { hunks, conversation } => {
                let conversation = require(conversation)?;
                runs.redo(&conversation, hunks.as_deref())?;
                started(conversation)
            }
            Command::Check { accepted, conversation } => {
                started(runs.start(Some(require(conversation)?), Job::Check { accepted })?)
            }
            Command::Compact { conversation } => {
                started(runs.start(Some(require(conversation)?), Job::Compact)?)
            }
            Command::Install { conversation } => {
                let conversation = require(conversation)?;
                runs.install(&conversation, false)?;
                started(conversation)
            }
            Command::Undo { force, conversation } => {
                reviews.undo(require(conversation)?, force);
                Response::Nothing
            }
            Command::Todos { todos, conversation } => {
                self.edit_todos(&*require(conversation)?, todos)?;
                Response::Nothing
            }
            Command::Rewind { number, conversation } => {
                let prompt = require(conversation)?.rewind(number)?;
                if self.audience == Audience::PlainEditor {
                    self.notify(
                        Level::Info,
                        format!("Went back to before “{}”.", ellipsize(&prompt, 60)),
                    );
                }
                Response::Rewound { prompt }
            }
            Command::Continue { model, conversation } => {
                started(runs.go_on(require(conversation)?, model)?)
            }
            Command::Attempt { number, swap: false, conversation } => page(
                &format!("attempt-{number}"),
                "diff",
                &require(conversation)?.attempt_diff(number)?,
            )?,
            Command::Attempt { number, swap: true, conversation } => {
                require(conversation)?.swap_in(number)?;
                Response::Nothing
            }
            Command::Dismiss { findings, conversation } => {
                require(conversation)?.dismiss(findings.as_deref())?;
                Response::Nothing
            }
            Command::Bring { conversation } => {
                require(conversation)?.bring();
                Response::Nothing
            }
            Command::History {} => Response::History(self.history()?),
            Command::Resume { conversation, take_over } => {
                started(conversations.resume(&conversation, take_over)?)
            }
            Command::Export { format, conversation } => {
                let id = conversation
                    .map_or_else(|| require(None).map(|latest| latest.id.clone()), Ok)?;
                let extension = if matches!(format, ExportFormat::Json) { "json" } else { "md" };
                let content = transcript::export(conversations, &id, format)?;
                let path = exports::write(&conversations.peek(&id)?.title(), extension, &content)
                    .map_err(|error| {
                    ErrorCode::Storage.with(format!("cannot export: {error}"))
                })?;
                self.show_file(path)
            }
            Command::Delete { conversation } => {
                conversations.delete(&conversation)?;
                Response::Nothing
            }
            Command::Complete { text, builtin } => {
                Response::Completions(self.complete(&text, builtin))
            }
            Command::Image { id, conversation } => {
                let unknown = || CommandError::invalid(format!("there is no image `{id}`"));
                let url = require(conversation)?.image_url(&id).ok_or_else(unknown)?;
                Response::Url { url: url.to_string() }
            }
            Command::Model {} => Response::Model {
                model: tokio::runtime::Handle::current().block_on(self.engine.usual_model()),
            },
            Command::Playbook {} => self.show_file(catalogs.playbook()?),
            Command::StartJob { command, network, conversation } => {
                let conversation =
                    jobs.start(conversations.find(conversation.as_deref())?, command, network)?;
                Response::JobStarted { conversation: conversation.id.clone() }
            }
            Command::StopJob { id, conversation } => {
                require(conversation)?.job(id)?.stop();
                Response::Nothing
            }
            Command::GrantJob { id, conversation } => {
                let conversation = require(conversation)?;
                jobs.grant(&conversation, id)?;
                Response::JobStarted { conversation: conversation.id.clone() }
            }
            Command::OpenJob { id, conversation } => {
                let url = require(conversation)?.job(id)?.info().urls.into_iter().next();
                let url = url.ok_or_else(|| {
                    ErrorCode::NothingToDo.with(format!("job {id} listens on no port"))
                })?;
                self.show(Shown::Url { url: url.clone() });
                Response::Url { url }
            }
            Command::JobLog { id, conversation } => {
                let conversation = require(conversation)?;
                conversation.job(id)?;
                page(&format!("job-{id}"), "log", &engine::log_end(&conversation, id)?)?
            }
        })
    }

    fn show_file(&self, path: std::path::PathBuf) -> Response {
        let uri = path_to_uri(&path);
        self.show(Shown::File { path });
        Response::Page { uri }
    }

    fn complete(&self, word: &str, with_builtin: bool) -> Vec<Completion> {
        let mut found = self.engine.catalogs.complete(word);
        for (text, detail) in
            PLUGIN_COMMANDS.into_iter().filter(|_| with_builtin && !word.is_empty())
        {
            if text.starts_with(word) && found.iter().all(|own| own.text != text) {
                found.push(Completion { text: text.into(), detail: detail.into(), builtin: true });
            }
        }
        found
    }

    /// With no plugin, the user writes it on a page. `None` until they have.
    fn follow_up(&self, conversation: &str) -> Result<Option<String>, CommandError> {
        if self.audience != Audience::PlainEditor {
            return Err(CommandError::invalid("pairls.steer: missing field `text`"));
        }
        self.written(&format!("{conversation} follow-up"), "Follow up", "")
    }

    /// Shows the proposal in the best way that the editor has.
    fn review(&self, conversation: &Arc<Conversation>) -> Result<Response, CommandError> {
        let (conflicts, plain): (Vec<_>, Vec<_>) =
            engine::pending(conversation, None)?.into_iter().partition(|item| item.conflict);
        if self.previews_edits && !plain.is_empty() {
            self.engine.reviews.preview(conversation, &plain);
            return Ok(Response::Nothing);
        }
        let diff = conversation.proposal.diff(&conversation.scope(), DiffStyle::Reading);
        if diff.is_empty() {
            self.notify(Level::Info, "There is nothing to review.");
            return Ok(Response::Nothing);
        }
        let mut heading = String::new();
        for item in &conflicts {
            _ = writeln!(
                heading,
                "# Conflict at {}: accepting it replaces your own change.",
                conversation.place(item)
            );
        }
        Ok(Response::Page {
            uri: self.show_page("proposal", "diff", &[heading.as_bytes(), &diff].concat())?,
        })
    }

    fn history(&self) -> Result<Vec<Summary>, CommandError> {
        let history = self.engine.conversations.history()?;
        if self.audience == Audience::PlainEditor {
            let mut page = String::from(
                "# pairls: history\n\nThe command `pairls.resume \"ID\"` opens one.\n\n",
            );
            history.iter().for_each(|summary| _ = writeln!(page, "- {}", summary.line()));
            self.show_page("history", "md", page.as_bytes())?;
        }
        Ok(history)
    }

    /// With no list, it is edited on a page.
    fn edit_todos(
        &self,
        conversation: &Conversation,
        todos: Option<Vec<Todo>>,
    ) -> Result<(), CommandError> {
        let draft = todos::render(&conversation.session.todos.items());
        let todos = match todos {
            Some(todos) => Some(todos),
            None => self
                .written(&conversation.id, "Edit the todos", &draft)?
                .map(|text| todos::as_edited(&text)),
        };
        todos.map_or(Ok(()), |todos| conversation.edit_todos(todos))
    }

    /// `word` is a choice, one of the question's options, or the answer to a question of the model's.
    pub(super) fn answer(
        &self,
        word: &str,
        text: Option<String>,
        id: Option<&str>,
        conversation: Option<&str>,
    ) -> Result<(), CommandError> {
        let (conversations, is_meant) =
            (&self.engine.conversations, |open: &Question| id.is_none_or(|id| id == open.id));
        let mut open = conversations.open().into_iter().filter(|_| conversation.is_none());
        let asking = open.rfind(|own| own.question().as_ref().is_some_and(is_meant));
        let conversation = asking.map_or_else(|| conversations.require(conversation), Ok)?;
        let question =
            conversation.question().filter(is_meant).ok_or_else(CommandError::question_closed)?;
        let text = text.filter(|text| !text.trim().is_empty());
        let (choice, mut text) = match question.choices.iter().find(|choice| choice.name() == word)
        {
            Some(choice) => (*choice, text),
            None if question.options.iter().any(|option| option == word) => {
                (Choice::Continue, Some(word.to_owned()))
            }
            None if question.kind == QuestionKind::Ask && text.is_none() => {
                (Choice::Modify, Some(word.to_owned()))
            }
            None => {
                return Err(CommandError::invalid(format!(
                    "the choices are {}",
                    json!(question.choices)
                )));
            }
        };
        if let Some(draft) = question.drafts.get(&choice).filter(|_| text.is_none()) {
            if self.audience != Audience::PlainEditor {
                return Err(CommandError::invalid("that choice needs a `text`"));
            }
            let label = question.labels.get(&choice).cloned().unwrap_or_default();
            let Some(written) = self.written(&format!("{} {label}", question.id), &label, draft)?
            else {
                return Ok(());
            };
            text = Some(written.trim_end().to_owned());
        }
        conversation.answer(Some(&question.id), Answer { choice, text })
    }
}
