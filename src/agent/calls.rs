//! Running the tool calls of one reply, each between its hooks and checkpoints.

use std::{collections::HashSet, sync::atomic::Ordering};

use serde_json::{Value, json};
use tracing::Instrument;

use super::{
    Halt, Outcome, Task,
    guard::{Decision, Watch},
    hooks,
};
use crate::{
    host::{CallKind, Event},
    model::{ToolCall, ToolResult},
    settings::HookPoint,
    tools::{self, Effect, Signal, ToolContext, ToolError, ToolSet, todos},
};

const MAX_SIDE_BY_SIDE: usize = 16;
const MAX_DELEGATES: usize = 4;

/// A call that has passed the hooks and checkpoints, or has been turned away by them.
struct Admitted<'a> {
    call: &'a ToolCall,
    context: ToolContext,
    arguments: Value,
    /// Those whose instructions no earlier call of the reply has looked for.
    new_paths: Vec<String>,
    refusal: Option<String>,
    /// For the model, after the result.
    notes: Vec<String>,
}

/// In order, except that neighbouring reads, or delegations, run side by side. What the model
/// should hear besides the results goes to `said`.
pub(super) async fn run(
    task: &Task,
    tools: &ToolSet,
    calls: &[ToolCall],
    watch: &mut Watch,
    said: &mut Vec<String>,
) -> Result<Option<Outcome>, Halt> {
    let width = |call: &ToolCall| match tools.find(&call.name).map(|tool| tool.effect) {
        Ok(Effect::Reads) => MAX_SIDE_BY_SIDE,
        Ok(Effect::Delegates) => MAX_DELEGATES,
        _ => 1,
    };
    let groups: Vec<_> = calls
        .chunk_by(|a, b| width(a) == width(b))
        .flat_map(|group| group.chunks(width(&group[0])))
        .collect();
    let has_two_lists = calls.iter().filter(|call| call.name == "write_todos").count() > 1;
    let (mut outcome, mut all_failed, mut images) = (None, true, Vec::new());
    let mut named = HashSet::new();
    for group in groups {
        let mut admitted = Vec::new();
        for call in group {
            admitted.push(match call.name.as_str() {
                "write_todos" if has_two_lists => Admitted::new(task, call).refused(
                    "give the whole list in one write_todos call a reply; the list is unchanged",
                ),
                _ => admit(task, call, said).await?,
            });
        }
        for one in admitted.iter_mut().filter(|one| one.refusal.is_none()) {
            one.new_paths = tools::paths_in(&one.arguments);
            one.new_paths.retain(|path| named.insert(path.clone()));
        }
        task.context
            .reread(|| admitted.iter().flat_map(|one| tools::paths_in(&one.arguments)).collect())
            .await;
        admitted.iter().for_each(|one| start(&one.context, &one.call.name, one.arguments.clone()));
        let runs = admitted.iter().map(|one| {
            one.run(task, tools, group.len() == 1)
                .instrument(tracing::info_span!("tool", name = one.call.name))
        });
        let results = futures::future::try_join_all(runs).await?;
        results.iter().for_each(|result| task.session.add_result(result.clone()));
        for (one, result) in admitted.iter().zip(results) {
            all_failed &= result.is_error;
            task.context.todos.count_call();
            images.append(&mut one.context.call.images.lock());
            let signal = one.context.call.signal.lock().take();
            match signal {
                Some(Signal::Stop) => return Err(Halt::by_user()),
                Some(Signal::ExitLoop(reason)) => {
                    outcome = Some(Outcome::ExitLoop { reason, reply: None })
                }
                Some(Signal::Delegate { agent, task, .. }) => {
                    outcome = Some(Outcome::HandOver { agent, task })
                }
                None => {
                    said.extend(watch.result(task, &one.call.name, &one.arguments, &result).await?)
                }
            }
        }
    }
    // Not every wire takes an image in a result, and nothing else may come between results.
    task.session.show(images);
    said.extend(watch.tally(task, all_failed).await?);
    Ok(outcome)
}

/// Answers a call without running it.
pub(super) fn skip(task: &Task, call: &ToolCall, reason: &str) {
    task.session.add_result(ToolResult {
        call_id: call.id.clone(),
        content: reason.to_owned(),
        is_error: true,
    });
}

async fn admit<'a>(
    task: &Task,
    call: &'a ToolCall,
    said: &mut Vec<String>,
) -> Result<Admitted<'a>, Halt> {
    let context = &task.context;
    task.unless_paused().await?;
    said.extend(task.guard.count_call(context).await?);
    let mut one = Admitted::new(task, call);
    if let Err(error) = call
        .parsed_arguments()
        .map(drop)
        .or_else(|error| tools::is_bare_patch(call).then_some(()).ok_or(error))
    {
        return Ok(one.refused(&format!("the arguments are not valid JSON: {error}")));
    }
    let progress =
        one.arguments.as_object_mut().and_then(|fields| fields.shift_remove("task_progress"));
    let list = todos::checklist(progress.as_ref().and_then(Value::as_str).unwrap_or_default());
    if !list.is_empty()
        && let Err(refusal) = context.todos.replace(context, list, None)
    {
        one.notes.push(format!("`task_progress` was not taken: {refusal}"));
    }

    // Hooks and checkpoints must see the arguments by their real names.
    tools::respell(&call.name, &mut one.arguments);

    let verdict = hooks::run(
        task,
        HookPoint::BeforeTool,
        || json!({ "tool": call.name, "arguments": one.arguments }),
    )
    .await?;
    one.notes.extend(verdict.context);
    if let Some(objection) = verdict.objection {
        return Ok(one.refused(&format!("not run: {objection}")));
    }
    let mut arguments = verdict.arguments.unwrap_or_else(|| one.arguments.clone());
    if !verdict.is_allowed {
        arguments = match task.guard.checkpoint(context, &call.name, arguments).await? {
            Decision::Run(arguments) => arguments,
            Decision::Guide(guidance) => {
                return Ok(one.refused(&format!("not run. The user's guidance: {guidance}")));
            }
        };
    }
    if arguments != one.arguments {
        one.notes.push(format!(
            "It ran with changed arguments: {}",
            crate::text::ellipsize(&arguments.to_string(), 1_000)
        ));
    }
    Ok(Admitted { arguments, ..one })
}

impl<'a> Admitted<'a> {
    fn new(task: &Task, call: &'a ToolCall) -> Self {
        let arguments = call.parsed_arguments().unwrap_or_else(|_| call.arguments.as_str().into());
        Self {
            call,
            context: task.context.for_call(call.id.clone()),
            arguments,
            new_paths: Vec::new(),
            refusal: None,
            notes: Vec::new(),
        }
    }

    fn refused(self, reason: &str) -> Self {
        Self { refusal: Some(reason.to_owned()), ..self }
    }

    async fn run(&self, task: &Task, tools: &ToolSet, is_alone: bool) -> Result<ToolResult, Halt> {
        let Self { call, context, arguments, .. } = self;
        let mut notes = self.notes.clone();
        let outcome = match (tools.find(&call.name), &self.refusal) {
            (Err(unknown), _) => Err(unknown),
            (_, Some(refusal)) => Err(ToolError(refusal.clone())),
            (Ok(tool), None) => {
                let outcome = tool.run(arguments.clone(), context.clone()).await;
                let outcome = self.delegate(task, is_alone).await?.unwrap_or(outcome);
                match self.review(task, &outcome, &mut notes).await {
                    Ok(objection) => objection.map_or(outcome, Err),
                    // The call has run, which a later run must know.
                    Err(halt) => {
                        task.session.add_result(self.conclude(outcome, notes));
                        return Err(halt);
                    }
                }
            }
        };
        Ok(self.conclude(outcome, notes))
    }

    fn conclude(&self, outcome: Result<String, ToolError>, mut notes: Vec<String>) -> ToolResult {
        let Self { call, context, .. } = self;
        tracing::debug!(ok = outcome.is_ok(), "ended");
        end(context, &call.name, &outcome);
        let is_error = outcome.is_err();
        notes.insert(0, outcome.unwrap_or_else(|error| error.0));
        notes.retain(|note| !note.is_empty());
        ToolResult { call_id: call.id.clone(), content: notes.join("\n"), is_error }
    }

    /// The report, if the call was a delegation.
    async fn delegate(
        &self,
        task: &Task,
        is_alone: bool,
    ) -> Result<Option<Result<String, ToolError>>, Halt> {
        let signal = self
            .context
            .call
            .signal
            .lock()
            .take_if(|signal| matches!(signal, Signal::Delegate { hands_over: false, .. }));
        let (Some(Signal::Delegate { agent, task: work, .. }), Some(team)) =
            (signal, &task.role.team)
        else {
            return Ok(None);
        };
        match team.delegate(task, &agent, &work, is_alone).await {
            Ok(report) => Ok(Some(Ok(crate::text::clip(&report, self.context.budget().bytes())))),
            Err(Halt::Failed(reason)) => {
                Ok(Some(Err(ToolError(format!("{agent} failed: {reason}")))))
            }
            Err(halt) => Err(halt),
        }
    }

    /// Returns the hooks' objection to the result, and adds the instructions of a newly touched folder.
    async fn review(
        &self,
        task: &Task,
        outcome: &Result<String, ToolError>,
        notes: &mut Vec<String>,
    ) -> Result<Option<ToolError>, Halt> {
        let (Ok(result) | Err(ToolError(result))) = outcome;
        let details = || json!({ "tool": self.call.name, "arguments": self.arguments, "result": result, "ok": outcome.is_ok() });
        let verdict = hooks::run(task, HookPoint::AfterTool, details).await?;
        notes.extend(verdict.context);
        if !self.new_paths.is_empty() {
            notes.extend(task.nested_instructions(self.new_paths.clone()).await.ok());
        }
        Ok(verdict.objection.map(|objection| {
            ToolError(format!("The call ran, but its result is invalid, as {objection}\n{result}"))
        }))
    }
}

/// The context for a step that the user sees as a call, though the model made none.
pub(super) fn of_our_own(context: &ToolContext, name: &str) -> ToolContext {
    context.for_call(crate::host::fresh_id(name))
}

pub(super) fn start(context: &ToolContext, name: &str, arguments: Value) {
    context.events.send(Event::ToolStart {
        id: context.call.id.clone(),
        name: name.to_owned(),
        kind: CallKind::of(name),
        title: String::new(),
        arguments,
    });
}

pub(super) fn end(context: &ToolContext, name: &str, outcome: &Result<String, ToolError>) {
    if !context.call.was_streamed.load(Ordering::Relaxed) {
        let (Ok(output) | Err(ToolError(output))) = outcome;
        context.stream()(output);
    }
    context.events.send(Event::ToolEnd {
        id: context.call.id.clone(),
        name: name.to_owned(),
        ok: outcome.is_ok(),
        title: String::new(),
        changes: std::mem::take(&mut context.call.changes.lock()),
        end: *context.call.end.lock(),
    });
}
