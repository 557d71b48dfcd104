//! Modes as data: a tree of nodes in TOML, and the engine that runs it.

mod agents;
mod attempts;
mod claims;
mod conditions;
mod flow;
mod format;
mod frame;
mod guesses;
mod library;
mod loading;
mod output_schema;
mod parallel;
mod readable;
mod report;
mod review;
mod scoring;
mod select;
mod sequence;
mod state;
mod validate;
mod vote;

use std::sync::Arc;

use serde_json::{Map, Value, json};

use self::{
    format::Kind,
    frame::{Frame, Run},
    state::State,
};
pub(crate) use self::{
    library::{DEFAULT_MODE, Library, Traits},
    state::Progress,
};
use crate::{
    agent::{self, Halt, Preview, Task, hooks},
    context::findings::Anchored,
    host::{Attempt, Failure},
    settings::HookPoint,
    workspace::SavedProposal,
};

/// What outlasts a run is the engine's to keep.
pub(crate) trait Keeper: Send + Sync {
    /// Their numbers count from the last one that is kept already.
    fn keep_attempts(&self, attempts: Vec<(Attempt, SavedProposal)>);

    /// They take the place of every earlier review's.
    fn keep_findings(&self, findings: Vec<Anchored>);

    /// A `user:` or `app:` value.
    fn keep_value(&self, key: &str, value: &Value);
}

/// A request, ready to run in a mode.
pub(crate) struct Launch {
    pub(crate) library: Arc<Library>,
    pub(crate) mode: String,
    pub(crate) options: Map<String, Value>,
    pub(crate) progress: Arc<Progress>,
    pub(crate) keeper: Arc<dyn Keeper>,
    /// It goes on from the steps that `progress` has as finished.
    pub(crate) is_resumed: bool,
}

pub(crate) async fn run(launch: Launch, mut task: Task) -> Result<(), Halt> {
    let (request, mode) = (task.prompt.clone(), launch.mode.clone());
    let details = || json!({ "prompt": request, "mode": mode });
    let added = hooks::run(&task, HookPoint::BeforeRun, details).await?.or_stop()?;
    task.prompt = [request.clone()].into_iter().chain(added).collect::<Vec<_>>().join("\n\n");

    let outcome = carry_out(launch, &task).await;
    let details = || {
        let reason = outcome.as_ref().err().map(Halt::reason);
        json!({ "prompt": request, "mode": mode, "ok": outcome.is_ok(), "reason": reason })
    };
    let verdict = hooks::run(&task, HookPoint::AfterRun, details).await;
    outcome?;
    verdict?.or_stop()?;
    agent::reflect::run(&task).await;
    Ok(())
}

async fn carry_out(launch: Launch, task: &Task) -> Result<(), Halt> {
    let unready = |problem| Halt::Unready(Failure::Settings, problem);
    let workflow = launch.library.workflow(&launch.mode).map_err(unready)?;
    let main = launch.library.main(&launch.mode).map_err(unready)?;
    let (nodes, is_resumed) = (launch.library.reachable(&main), launch.is_resumed);
    let frame = frame(launch, task).map_err(unready)?;
    for node in &nodes {
        frame.model_for(node).map_err(unready)?;
    }
    if !is_resumed && nodes.iter().any(|node| matches!(node.kind, Kind::Report(_))) {
        frame.run.keeper.keep_findings(Vec::new());
    }
    let known = task.main.history().len();
    let value = frame.carry_out(&main).await?.value();

    let result = workflow.result.as_ref().map(|template| frame.state.render(template.get_ref()));
    // A program reads the run's last words, so data that is its result stays JSON.
    let data = frame.run.last_data.lock().take().filter(|data| *data == value);
    if let Some(words) = result.clone().or(data.as_ref().map(state::as_text)) {
        task.context.events.say(words.trim());
    }
    if task.main.history().len() == known {
        let reply = result.unwrap_or_else(|| state::as_text(&value));
        task.main.add_exchange(
            &task.prompt,
            task.model.endpoint().name.clone(),
            &format!("{} ended. {reply}", workflow.name),
        );
    }
    Ok(())
}

fn frame(launch: Launch, task: &Task) -> Result<Frame, String> {
    let Launch { library, mode, options, progress, keeper, is_resumed } = launch;
    let chars = task.selection.as_ref().and_then(|selection| selection.chars.as_ref());
    let given = json!({
        "request": task.prompt,
        "options": library.options(&mode, &options)?,
        "file": task.selection.as_ref().map(|selection| task.context.name(&selection.path)),
        "has_selection": chars.is_some_and(|chars| !chars.is_empty()),
        "is_follow_up": !task.main.history().is_empty(),
    });
    let state = State::new(progress, keeper.clone(), given, library.is_kept_apart(&mode));
    Ok(Frame::new(
        Run { library, keeper, last_data: Default::default() },
        task.clone(),
        state,
        is_resumed,
    ))
}

/// What the mode's first agent would send.
pub(crate) async fn preview(launch: Launch, task: Task) -> Result<Preview, Halt> {
    let nodes = launch.library.reachable(&launch.library.main(&launch.mode).map_err(Halt::Failed)?);
    let frame = frame(launch, &task).map_err(Halt::Failed)?;
    for node in &nodes {
        match &node.kind {
            Kind::Agent(agent) => return frame.task_for(node, agent)?.preview().await,
            Kind::Edit(edit) if task.selection.is_some() => {
                return agent::preview_edit(&frame.edit_task(node, edit).await?).await;
            }
            _ => {}
        }
    }
    Err(Halt::Failed("that mode calls no model".into()))
}
