//! The engine's events, as a session's updates.

use std::collections::HashMap;

use agent_client_protocol_schema::v1::{
    ContentBlock, ContentChunk, Cost, Diff, MessageId, Plan, PlanEntry, PlanEntryPriority,
    PlanEntryStatus, SessionInfoUpdate, SessionUpdate, ToolCall, ToolCallContent, ToolCallLocation,
    ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields, ToolKind, UsageUpdate,
};
use serde_json::Value;

use crate::{
    engine::{Conversation, Entry, Envelope, Snapshot},
    host::{CallKind, Event, StepState, Todo, TodoStatus},
    text::{fence, when},
    tools,
    workspace::{DiffStyle, FilePath},
};

/// Each update of a call has its whole output, so only the end of that is kept.
const MAX_OUTPUT_BYTES: usize = 8_000;
/// A diff has both whole texts.
const MAX_DIFF_BYTES: usize = 2 << 20;

#[derive(Default)]
pub(super) struct Updates {
    /// The calls that have not ended.
    calls: HashMap<String, Call>,
    /// What has been said of each job.
    jobs: HashMap<usize, String>,
    /// The ids of the findings that have been told.
    findings: std::collections::HashSet<String>,
    /// The text of the steps that are writing, which is sent when it is whole, as they may run at once.
    step_texts: HashMap<String, String>,
}

struct Call {
    kind: ToolKind,
    paths: Vec<FilePath>,
    output: String,
}

impl Updates {
    pub(super) fn of(
        &mut self,
        conversation: &Conversation,
        Envelope { run, step, event, .. }: Envelope,
    ) -> Vec<SessionUpdate> {
        // A model's own ids can repeat in a later run.
        let call_id = |id: &str| format!("{run}/{id}");
        let step_id = || call_id(&format!("step/{}", step.as_deref().unwrap_or_default()));
        let update = match event {
            Event::RunStart { .. } => SessionUpdate::SessionInfoUpdate(
                SessionInfoUpdate::new().title(conversation.title()),
            ),
            Event::ReasoningDelta { id, content } => {
                SessionUpdate::AgentThoughtChunk(chunk(&id, content))
            }
            Event::TextDelta { id, content } if step.is_none() => {
                SessionUpdate::AgentMessageChunk(chunk(&id, content))
            }
            Event::TextDelta { id, content } => {
                self.step_texts.entry(id).or_default().push_str(&content);
                return Vec::new();
            }
            Event::TextComplete { id } => {
                let text = self.step_texts.remove(&id).unwrap_or_default();
                SessionUpdate::AgentMessageChunk(chunk(&id, text + "\n\n"))
            }
            Event::TextWasReasoning { .. } => note("(That was reasoning. The answer follows.)"),
            Event::ToolStart { id, name, title, arguments, .. } => {
                let (call, paths) = tool_call(conversation, call_id(&id), &name, title, arguments);
                self.calls.insert(id, Call { kind: call.kind, paths, output: String::new() });
                SessionUpdate::ToolCall(call.status(ToolCallStatus::InProgress))
            }
            Event::ToolOutput { id, output } => {
                let Some(call) = self.calls.get_mut(&id) else { return Vec::new() };
                call.output += &output;
                call.output.drain(
                    ..call
                        .output
                        .ceil_char_boundary(call.output.len().saturating_sub(MAX_OUTPUT_BYTES)),
                );
                if call.kind != ToolKind::Execute {
                    return Vec::new();
                }
                change(
                    call_id(&id),
                    ToolCallUpdateFields::new().content(vec![fenced(&call.output)]),
                )
            }
            Event::ToolEnd { id, ok, title, .. } => {
                let Some(Call { kind, paths, output }) = self.calls.remove(&id) else {
                    return Vec::new();
                };
                let edited = paths
                    .iter()
                    .filter(|_| ok && matches!(kind, ToolKind::Edit | ToolKind::Delete));
                let mut content: Vec<_> =
                    edited.filter_map(|path| diff(conversation, path)).collect();
                content.extend((content.is_empty() && !output.is_empty()).then(|| fenced(&output)));
                change(
                    call_id(&id),
                    ToolCallUpdateFields::new().title(title).status(status(ok)).content(content),
                )
            }
            Event::StepStart { name, title, .. } => SessionUpdate::ToolCall(
                ToolCall::new(step_id(), crate::host::step_heading(&name, title.as_ref()))
                    .kind(ToolKind::Think)
                    .status(ToolCallStatus::InProgress),
            ),
            Event::StepEnd { state, summary } => {
                let content: Vec<_> =
                    (!summary.is_empty()).then(|| summary.into()).into_iter().collect();
                change(
                    step_id(),
                    ToolCallUpdateFields::new()
                        .status(status(state == StepState::Done))
                        .content(content),
                )
            }
            Event::Todos { todos, .. } => plan(&todos),
            Event::Usage { total, context: Some(context), .. } => {
                let cost = total.cost.map(|cost| Cost::new(cost, "USD"));
                SessionUpdate::UsageUpdate(
                    UsageUpdate::new(context.used, context.window).cost(cost),
                )
            }
            Event::Jobs { jobs } => {
                let news = jobs.iter().filter(|job| !job.urls.is_empty() || !job.running);
                let news = news.filter(|job| {
                    self.jobs.insert(job.id, job.to_string()) != Some(job.to_string())
                });
                return news.map(|job| note(&job.to_string())).collect();
            }
            // They come again as their code moves.
            Event::Findings { mut findings } => {
                findings.retain(|own| self.findings.insert(own.id.clone()));
                let line = |crate::host::Finding { path, range, severity, message, .. }: &_| {
                    format!("- {path}:{} ({}): {message}", range.start.line + 1, severity.name())
                };
                return findings.iter().map(|finding| note(&line(finding))).collect();
            }
            Event::Retry { model, delay_ms, reason } => {
                note(&format!("Trying {model} {}, because {reason}", when(delay_ms)))
            }
            Event::Notice { message } => note(&message),
            Event::Closed { reason } => {
                note(&format!("This conversation is closed here, because {reason}."))
            }
            _ => return Vec::new(),
        };
        vec![update]
    }
}

/// A stored conversation, from its start.
pub(super) fn replay(conversation: &Conversation, snapshot: Snapshot) -> Vec<SessionUpdate> {
    let is_void = |entry: &Entry| matches!(entry, Entry::Text { text, .. } | Entry::Reasoning { text, .. } if text.is_empty());
    let entries = snapshot.transcript.into_iter().filter(|entry| !is_void(entry)).enumerate().map(
        |(index, entry)| match entry {
            Entry::User { text, .. } => {
                SessionUpdate::UserMessageChunk(chunk(&format!("user-{index}"), text))
            }
            Entry::Reasoning { id, text, .. } => SessionUpdate::AgentThoughtChunk(chunk(&id, text)),
            Entry::Text { id, text, .. } => {
                SessionUpdate::AgentMessageChunk(chunk(&id, text + "\n\n"))
            }
            Entry::Tool { name, title, arguments, output, ok, .. } => {
                let (call, _) =
                    tool_call(conversation, format!("earlier/{index}"), &name, title, arguments);
                let output = crate::text::clip(&output, MAX_OUTPUT_BYTES);
                SessionUpdate::ToolCall(
                    call.status(status(ok == Some(true))).content(vec![fenced(&output)]),
                )
            }
        },
    );
    let title = SessionUpdate::SessionInfoUpdate(SessionInfoUpdate::new().title(snapshot.title));
    entries
        .chain((!snapshot.todos.is_empty()).then(|| plan(&snapshot.todos)))
        .chain([title])
        .collect()
}

/// A paragraph from pairls itself, and not from the model.
pub(super) fn note(text: &str) -> SessionUpdate {
    SessionUpdate::AgentMessageChunk(chunk(&crate::host::fresh_id("n"), format!("{text}\n\n")))
}

/// The user's file against that with its pending hunks, but for conflicts. `None` if no text differs.
pub(super) fn diff(conversation: &Conversation, path: &FilePath) -> Option<ToolCallContent> {
    let (old, new) = conversation.proposal.preview(path, DiffStyle::Applying);
    let is_shown = old != new && old.len() + new.len() <= MAX_DIFF_BYTES;
    is_shown.then(|| {
        Diff::new(path.to_path_buf(), new)
            .old_text((!old.is_empty() || path.exists()).then_some(old))
            .into()
    })
}

pub(super) fn fenced(text: &str) -> ToolCallContent {
    fence::wrap(text, "").into()
}

pub(super) fn change(id: String, fields: ToolCallUpdateFields) -> SessionUpdate {
    SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, fields))
}

pub(super) fn status(is_ok: bool) -> ToolCallStatus {
    if is_ok { ToolCallStatus::Completed } else { ToolCallStatus::Failed }
}

fn chunk(id: &str, text: String) -> ContentChunk {
    ContentChunk::new(ContentBlock::from(text)).message_id(MessageId::new(id))
}

fn tool_call(
    conversation: &Conversation,
    id: String,
    name: &str,
    title: String,
    arguments: Value,
) -> (ToolCall, Vec<FilePath>) {
    let kind = match (name, CallKind::of(name)) {
        ("delete_file", _) => ToolKind::Delete,
        ("move_file", _) => ToolKind::Move,
        ("web_fetch", _) => ToolKind::Fetch,
        ("write_notes", _) | (_, CallKind::Edit) => ToolKind::Edit,
        ("bash_log" | "use_skill", _) | (_, CallKind::Read) => ToolKind::Read,
        ("delegate" | "compact", _) | (_, CallKind::Plan) => ToolKind::Think,
        (_, CallKind::Search) => ToolKind::Search,
        (_, CallKind::Command) => ToolKind::Execute,
        (_, CallKind::Other) => ToolKind::Other,
    };
    let scope = conversation.scope();
    let paths: Vec<_> =
        tools::paths_in(&arguments).iter().filter_map(|name| scope.resolve(name).ok()).collect();
    let line = ["offset", "start_line"]
        .iter()
        .find_map(|key| u32::try_from(arguments[key].as_u64()?).ok());
    let locations =
        paths.iter().map(|path| ToolCallLocation::new(path.to_path_buf()).line(line)).collect();
    (ToolCall::new(id, title).kind(kind).locations(locations).raw_input(arguments), paths)
}

/// ACP has no status for a todo that failed or was dropped, so its text says that.
fn plan(todos: &[Todo]) -> SessionUpdate {
    let entries = todos.iter().map(|Todo { content, status, .. }| {
        let (status, remark) = match status {
            TodoStatus::Pending => (PlanEntryStatus::Pending, ""),
            TodoStatus::InProgress => (PlanEntryStatus::InProgress, ""),
            TodoStatus::Completed => (PlanEntryStatus::Completed, ""),
            TodoStatus::Failed => (PlanEntryStatus::Completed, " (failed)"),
            TodoStatus::Cancelled => (PlanEntryStatus::Completed, " (cancelled)"),
        };
        PlanEntry::new(format!("{content}{remark}"), PlanEntryPriority::Medium, status)
    });
    SessionUpdate::Plan(Plan::new(entries.collect()))
}
