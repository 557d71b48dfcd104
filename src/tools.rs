//! The agent's tools. Each has a file with its typed arguments and its docs, and a row in
//! [`TOOLS`], from which the model's descriptions and the reference page are made.

mod bash_log;
mod bash_run;
mod delete_file;
pub(crate) mod docs;
mod edit_file;
mod find_files;
mod grep;
mod move_file;
mod read_file;
mod schema;
mod seen;
mod write_file;
mod write_todos;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use self::docs::Docs;
pub(crate) use self::{bash_run::report, seen::Seen};
use crate::{
    context::Budget,
    host::{Event, Events},
    model::Model,
    shell::{Shell, Stream},
    workspace::{ChangeError, FilePath, PathError, View},
};

pub(crate) static TOOLS: [Tool; 10] = [
    Tool::of::<read_file::ReadFile>(),
    Tool::of::<edit_file::EditFile>(),
    Tool::of::<write_file::WriteFile>(),
    Tool::of::<delete_file::DeleteFile>(),
    Tool::of::<move_file::MoveFile>(),
    Tool::of::<grep::Grep>(),
    Tool::of::<find_files::FindFiles>(),
    Tool::of::<bash_run::BashRun>(),
    Tool::of::<bash_log::BashLog>(),
    Tool::of::<write_todos::WriteTodos>(),
];

pub(crate) struct Tool {
    pub(crate) name: &'static str,
    pub(crate) effect: Effect,
    docs: &'static Docs,
    parameters: fn() -> Value,
    run: fn(Value, ToolContext) -> BoxFuture<'static, ToolResult>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Can run beside other reads.
    Reads,
    /// Changes the conversation, but no file.
    Plans,
    Edits,
}

/// A tool's arguments, which know how to run.
trait Call: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &'static str;
    const EFFECT: Effect;
    const DOCS: Docs;

    fn run(self, context: ToolContext) -> impl Future<Output = ToolResult> + Send;
}

#[derive(Clone)]
pub(crate) struct ToolContext {
    pub(crate) view: View,
    /// There is none in a run that only runs a command.
    pub(crate) model: Option<Model>,
    pub(crate) shell: Shell,
    pub(crate) seen: Arc<Mutex<Seen>>,
    pub(crate) events: Events,
    pub(crate) cancel: CancellationToken,
    pub(crate) call: Arc<CallState>,
}

#[derive(Default)]
pub(crate) struct CallState {
    pub(crate) id: String,
    /// The user has had the result as a stream already.
    pub(crate) was_streamed: AtomicBool,
}

pub(crate) type ToolResult<T = String> = Result<T, ToolError>;

/// Written for the model: what went wrong, and how to retry.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct ToolError(pub(crate) String);

impl Tool {
    const fn of<T: Call>() -> Self {
        Self {
            name: T::NAME,
            effect: T::EFFECT,
            docs: &T::DOCS,
            parameters: schema::of::<T>,
            run: |arguments, context| {
                Box::pin(async { schema::parse::<T>(arguments)?.run(context).await })
            },
        }
    }

    pub(crate) async fn run(&self, arguments: Value, context: ToolContext) -> ToolResult {
        (self.run)(arguments, context).await
    }
}

impl ToolContext {
    pub(crate) fn budget(&self) -> Budget {
        Budget::for_window(
            self.model.as_ref().map_or(8_000, |model| model.endpoint().context_window),
        )
    }

    pub(crate) fn model(&self) -> ToolResult<&Model> {
        self.model.as_ref().ok_or_else(|| "this run has no model".into())
    }

    pub(crate) fn for_call(&self, id: String) -> Self {
        Self { call: Arc::new(CallState { id, was_streamed: false.into() }), ..self.clone() }
    }

    /// Shows the user this call's output as it comes.
    pub(crate) fn stream(&self) -> Stream {
        let (events, id) = (self.events.clone(), self.call.id.clone());
        Arc::new(move |output| {
            events(Event::ToolOutput { id: id.clone(), output: output.to_owned() })
        })
    }

    fn conclude_stream(&self, last: &str) {
        self.stream()(last);
        self.call.was_streamed.store(true, Ordering::Relaxed);
    }

    /// Runs disk and CPU work off the async threads, so that the run stays cancellable.
    pub(crate) async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> ToolResult<T> + Send + 'static,
    ) -> ToolResult<T> {
        let context = self.clone();
        let outcome = tokio::task::spawn_blocking(move || work(&context)).await;
        outcome.unwrap_or_else(|_| Err(ToolError("the tool crashed; try another way".into())))
    }

    fn resolve(&self, given: &str) -> ToolResult<FilePath> {
        Ok(self.view.scope().resolve(given)?)
    }

    /// For deleting and moving, where following a link would hit the file that it points to.
    fn resolve_unlinked(&self, given: &str) -> ToolResult<FilePath> {
        if self.view.scope().is_link(given) {
            return Err(ToolError(format!(
                "{given} is a symbolic link, which cannot be deleted or moved"
            )));
        }
        self.resolve(given)
    }

    pub(crate) fn name(&self, path: &FilePath) -> String {
        self.view.scope().name(path)
    }

    /// Words a failure on `path`.
    pub(crate) fn about(&self, path: &FilePath) -> impl FnOnce(ChangeError) -> ToolError {
        let name = self.name(path);
        move |error| match error {
            ChangeError::Missing => {
                ToolError(format!("{name} does not exist; find_files lists the files"))
            }
            error => ToolError(format!("{name} {error}")),
        }
    }
}

impl From<PathError> for ToolError {
    fn from(error: PathError) -> Self {
        Self(error.to_string())
    }
}

impl From<&str> for ToolError {
    fn from(message: &str) -> Self {
        Self(message.to_owned())
    }
}
