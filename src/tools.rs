//! The agent's tools. Each has a file with its typed arguments and its docs, and a row in
//! [`TOOLS`], from which the model's descriptions and the reference page are made.

mod apply_patch;
pub(crate) mod artifacts;
mod ask_user;
mod bash_log;
mod bash_run;
mod bash_stop;
mod change;
mod delegate;
mod delete_file;
mod diagnostics;
pub(crate) mod docs;
mod edit_file;
mod exit_loop;
mod external;
mod find_files;
mod grep;
mod lookup;
pub(crate) mod mcp;
mod move_file;
mod notes;
mod outline;
mod paths;
mod read_file;
mod relocate;
mod rename_symbol;
mod schema;
mod search;
mod seen;
mod set;
mod spelling;
pub(crate) mod todos;
mod use_skill;
mod web_fetch;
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

pub(crate) use self::{
    apply_patch::is_bare_patch,
    bash_run::report,
    paths::paths_in,
    seen::Seen,
    set::{Offer, Permits, ToolSet, idle_guards, is_covered, is_tool_or_group},
    spelling::respell,
};
use self::{docs::Docs, todos::TodoList};
use crate::{
    analysis::{Analysis, Caller},
    context::{Budget, map::SymbolMap, piece::Sources},
    host::{CallEnd, Editor, Event, Events, FileChange, User},
    model::{Image, Model},
    settings::Settings,
    shell::{Shell, Stream},
    workspace::{FilePath, View},
};

static TOOLS: [Tool; 27] = [
    Tool::of::<read_file::ReadFile>(),
    Tool::of::<edit_file::EditFile>(),
    Tool::of::<apply_patch::ApplyPatch>(),
    Tool::of::<write_file::WriteFile>(),
    Tool::of::<delete_file::DeleteFile>(),
    Tool::of::<move_file::MoveFile>(),
    Tool::of::<grep::Grep>(),
    Tool::of::<find_files::FindFiles>(),
    Tool::of::<bash_run::BashRun>(),
    Tool::of::<bash_log::BashLog>(),
    Tool::of::<bash_stop::BashStop>(),
    Tool::of::<write_todos::WriteTodos>(),
    Tool::of::<ask_user::AskUser>(),
    Tool::of::<use_skill::UseSkill>(),
    Tool::of::<outline::Outline>(),
    Tool::of::<lookup::LookUp>(),
    Tool::of::<diagnostics::Diagnostics>(),
    Tool::of::<rename_symbol::RenameSymbol>(),
    Tool::of::<notes::ReadNotes>(),
    Tool::of::<notes::WriteNotes>(),
    Tool::of::<web_fetch::WebFetch>(),
    Tool::of::<delegate::Delegate>(),
    Tool::of::<exit_loop::ExitLoop>(),
    Tool::of::<artifacts::ReadArtifact>(),
    Tool::of::<artifacts::WriteArtifact>(),
    Tool::of::<artifacts::UpdateTask>(),
    Tool::of::<artifacts::CheckCoverage>(),
];

struct Tool {
    name: &'static str,
    effect: Effect,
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
    /// A command, or a tool of an MCP server.
    Acts,
    /// Can run beside other delegations.
    Delegates,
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
    pub(crate) analysis: Arc<Analysis>,
    pub(crate) seen: Arc<Mutex<Seen>>,
    pub(crate) todos: Arc<TodoList>,
    pub(crate) settings: Arc<Settings>,
    pub(crate) permits: Arc<Permits>,
    pub(crate) map: Arc<SymbolMap>,
    pub(crate) user: User,
    pub(crate) editor: Editor,
    pub(crate) events: Events,
    pub(crate) cancel: CancellationToken,
    pub(crate) call: Arc<CallState>,
}

#[derive(Default)]
pub(crate) struct CallState {
    pub(crate) id: String,
    /// The user has had the result as a stream already.
    pub(crate) was_streamed: AtomicBool,
    pub(crate) signal: Mutex<Option<Signal>>,
    /// For the model, after the result.
    pub(crate) images: Mutex<Vec<Image>>,
    /// These two are for the user.
    pub(crate) changes: Mutex<Vec<FileChange>>,
    pub(crate) end: Mutex<CallEnd>,
}

/// What a call asks of the loop, or of the workflow around it.
pub(crate) enum Signal {
    Delegate {
        agent: String,
        task: String,
        hands_over: bool,
    },
    ExitLoop(String),
    /// The user ended the run at a question.
    Stop,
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
}

impl ToolContext {
    pub(crate) fn budget(&self) -> Budget {
        Budget::for_window(
            self.model.as_ref().map_or(32_000, |model| model.endpoint().window_bytes()),
        )
    }

    /// Whether the model's window calls for the short forms of the tools' docs and the system prompt.
    pub(crate) fn is_brief(&self) -> bool {
        let window = self.model.as_ref().map_or(0, |model| model.endpoint().context_window());
        docs::is_brief(self.settings.tool_docs, window)
    }

    pub(crate) fn model(&self) -> ToolResult<&Model> {
        self.model.as_ref().ok_or_else(|| "this run has no model".into())
    }

    pub(crate) fn caller(&self) -> Caller<'_> {
        Caller { shell: &self.shell, view: &self.view, user: &self.user }
    }

    pub(crate) fn for_call(&self, id: String) -> Self {
        // Agents that have their own histories may be given the same id.
        let id = self.events.step().map_or(id.clone(), |step| format!("{step}/{id}"));
        Self { call: Arc::new(CallState { id, ..CallState::default() }), ..self.clone() }
    }

    /// Shows the user this call's output as it comes.
    pub(crate) fn stream(&self) -> Stream {
        let (events, id) = (self.events.clone(), self.call.id.clone());
        Arc::new(move |output| {
            events.send(Event::ToolOutput { id: id.clone(), output: output.to_owned() })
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

    pub(crate) fn with_sources<T>(&self, work: impl FnOnce(&Sources) -> T) -> T {
        let Self { view, settings, map, cancel, user, .. } = self;
        work(&Sources { view, settings, map, cancel, warn: &|problem| user.tell_once(problem) })
    }

    fn signal(&self, signal: Signal) {
        *self.call.signal.lock() = Some(signal);
    }

    /// As many of `lines` as fit, with a notice of the rest.
    fn page(&self, lines: Vec<String>, offset: usize) -> String {
        self.fit(lines, offset, |left, next| {
            format!("[{left} more lines; offset={next} has them.]\n")
        })
    }

    /// For a result that cannot be asked for page by page.
    fn cut_text(&self, text: &str) -> String {
        self.fit(broken_lines(text), 0, |left, _| {
            format!("[{left} more lines were cut; ask for less.]\n")
        })
    }

    /// `notice` gets how many lines are left, and the offset of the first of those.
    fn fit(&self, lines: Vec<String>, offset: usize, notice: fn(usize, usize) -> String) -> String {
        let total = lines.len();
        let (page, count) = self.budget().take(lines.into_iter().skip(offset));
        match offset.saturating_add(count) {
            next if next < total => page + &notice(total - next, next),
            _ => page,
        }
    }

    /// [`Self::page`] for a text.
    fn page_text(&self, text: &str, offset: usize) -> String {
        self.page(broken_lines(text), offset)
    }

    pub(crate) fn name(&self, path: &FilePath) -> String {
        self.view.scope().name(path)
    }
}

/// Long lines are broken, so that a page loses nothing of them.
fn broken_lines(text: &str) -> Vec<String> {
    let pieces = |line: &str| {
        let characters: Vec<_> = line.chars().collect();
        let pieces: Vec<String> =
            characters.chunks(crate::context::MAX_LINE_CHARS).map(String::from_iter).collect();
        if pieces.is_empty() { vec![String::new()] } else { pieces }
    };
    text.lines().flat_map(pieces).collect()
}

impl From<&str> for ToolError {
    fn from(message: &str) -> Self {
        Self(message.to_owned())
    }
}
