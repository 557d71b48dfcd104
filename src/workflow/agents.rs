//! The nodes that call a model: `agent`, `orchestrate` and `edit`.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use futures::future::BoxFuture;
use serde_json::Value;

use super::{
    format::{self, Agent, Edit, History, Kind, Name, Node, Template},
    frame::{Exit, Flow, Frame, Outcome},
    output_schema::validator,
    parallel::Branch,
    readable, scoring, state,
};
use crate::{
    agent::{self, Halt, Role, Task, Team},
    model::{self, Model},
    syntax,
    tools::{Permits, ToolContext, ToolError, artifacts},
    workspace::{ChangeError, Fork, Selection},
};

struct Workers {
    frame: Frame,
    node: Arc<Node>,
    count: AtomicUsize,
}

impl Frame {
    pub(super) async fn agent(&self, node: &Arc<Node>, agent: &Agent) -> Outcome {
        let task = self.task_for(node, agent)?;
        match in_time(node, agent::tool_loop(&task)).await? {
            agent::Outcome::Done(value) => Ok(Flow::Value(self.tell(agent, value))),
            agent::Outcome::ExitLoop { reason, reply } => {
                let output = reply.map(|value| self.tell(agent, value)).unwrap_or_default();
                Ok(Flow::ExitLoop(Exit { reason, output }))
            }
            agent::Outcome::HandOver { agent, task: work } => {
                let mut frame = Self {
                    assignment: Some(work.clone()),
                    successor_of: Some(task.session.clone()),
                    ..self.clone()
                };
                frame.task.guard = task.guard.clone();
                frame.titled_step(node, worker(node, &agent)?, 0, Some(&work)).await
            }
        }
    }

    /// Puts an agent's data into words, since its text was not shown.
    fn tell(&self, agent: &Agent, value: Value) -> Value {
        if agent.schema.is_some() {
            if !self.path.is_empty() {
                self.task.context.events.say(&readable::markdown(&value));
            }
            *self.run.last_data.lock() = Some(value.clone());
        }
        value
    }

    pub(super) fn task_for(&self, node: &Arc<Node>, agent: &Agent) -> Result<Task, Halt> {
        let mut task = self.base_task(node, &agent.prompt)?;
        task.session = match &self.successor_of {
            Some(session) => session.clone(),
            None if agent.history == History::ALL && !self.is_aside => task.main.clone(),
            None => Arc::new(task.main.branch(agent.history.0)),
        };
        let describe = |name: &Name| {
            self.node(node, name).map(|worker| (worker.name.clone(), worker.description.clone()))
        };
        task.context.permits = Arc::new(Permits {
            workers: agent.workers.iter().map(describe).collect::<Result<_, _>>()?,
            reads_artifacts: agent.reads.clone(),
            writes_artifacts: agent.writes.clone(),
            ..Permits::of(&agent.tool_names())
        });
        if !agent.reads.is_empty() || !agent.writes.is_empty() {
            task.context.view = task.context.view.guarding(Some(artifacts::folder(&task.context)?));
        }
        (task.context.seen, task.context.todos) =
            (task.session.seen.clone(), task.session.todos.clone());
        let workflow = self.run.library.workflow(&node.workflow).map_err(Halt::Failed)?;
        let schema = agent
            .schema
            .as_ref()
            .map(|schema| workflow.schema(schema.get_ref()))
            .transpose()
            .map_err(Halt::Failed)?;
        let mut instruction = self.instruction(node, &agent.instruction)?;
        instruction
            .extend(schema.map(|schema| {
                format!("\nYour last reply must be JSON with this schema: {schema}")
            }));
        task.role = Arc::new(Role {
            name: role_name(node),
            instruction,
            is_checked: agent.check.unwrap_or(true),
            symbol: None,
            suspect_line: None,
            validate: schema.map(validator).transpose().map_err(Halt::Failed)?,
            team: Some(Box::new(Workers {
                frame: self.clone(),
                node: node.clone(),
                count: AtomicUsize::new(0),
            })),
        });
        Ok(task)
    }

    pub(super) async fn edit(&self, node: &Arc<Node>, edit: &Edit) -> Outcome {
        in_time(node, agent::edit(&self.edit_task(node, edit).await?)).await.map(Flow::Value)
    }

    pub(super) async fn edit_task(&self, node: &Node, edit: &Edit) -> Result<Task, Halt> {
        let mut task = self.base_task(node, &edit.prompt)?;
        task.selection = self.task.selection.clone();
        if let Some(file) = &edit.file {
            let (file, symbol) = (self.state.render(file.get_ref()), self.render(&edit.symbol));
            task.selection =
                Some(task.context.blocking(move |context| select(context, &file, &symbol)).await?);
        }
        if self.is_aside || edit.file.is_some() {
            task.session = Arc::new(task.main.branch(0));
            task.context.seen = task.session.seen.clone();
        }
        let instruction = self.instruction(node, &edit.instruction)?;
        task.role = Arc::new(Role {
            name: role_name(node),
            instruction,
            is_checked: edit.check.unwrap_or(true),
            symbol: (task.selection.as_ref())
                .filter(|selection| edit.file.is_some() && selection.chars.is_some())
                .map(|_| self.render(&edit.symbol)),
            suspect_line: self.suspect_line,
            ..Role::default()
        });
        Ok(task)
    }

    fn base_task(&self, node: &Node, prompt: &Option<Template>) -> Result<Task, Halt> {
        let mut task = self.task.clone();
        let usual = if self.assignment.is_some() { "{{task}}" } else { "{{request}}" };
        let template = prompt.as_ref().map_or(usual, |prompt| prompt.get_ref());
        if !state::keys_in(template).any(|key| key == "request") {
            (task.selection, task.images) = Default::default();
        }
        task.prompt = self.fill(template).trim().to_owned();
        if self.was_interrupted {
            task.prompt +=
                "\n\nThis work was interrupted. See what is done already, and go on from there.";
        }
        task.prompt.extend(self.remark.iter().map(|remark| format!("\n\n{remark}")));
        task.model = self.model_for(node).map_err(Halt::Failed)?;
        task.context.model = Some(task.model.clone());
        if let Some((_, limits)) = node.calls_model() {
            task.guard = task.guard.for_agent(limits);
        }
        Ok(task)
    }

    /// Fails if the node's model cannot be used, or cannot be held to `max_cost`.
    pub(super) fn model_for(&self, node: &Node) -> Result<Model, String> {
        let Some((name, limits)) = node.calls_model() else { return Ok(self.task.model.clone()) };
        let mut model = self.task.model.within(limits.clone());
        let name = name.map(|name| self.state.render(name.get_ref())).unwrap_or_default();
        if let Some(name) = format::model_name(&name)? {
            model = model.with_endpoint(
                model::endpoint(&self.task.context.settings, name, None)
                    .map_err(|error| error.to_string())?,
            );
        }
        model.check_prices().map(|()| model)
    }

    fn instruction(&self, node: &Node, own: &Option<Template>) -> Result<String, Halt> {
        let workflow = self.run.library.workflow(&node.workflow).map_err(Halt::Failed)?;
        Ok(format!("{}\n{}", self.render(&workflow.instruction).trim(), self.render(own).trim())
            .trim()
            .to_owned())
    }

    pub(super) fn render(&self, template: &Option<Template>) -> String {
        template.as_ref().map(|template| self.fill(template.get_ref())).unwrap_or_default()
    }

    fn fill(&self, template: &str) -> String {
        self.state.with("task", self.assignment.clone().into()).render(template)
    }
}

impl Team for Workers {
    fn delegate<'a>(
        &'a self,
        from: &'a Task,
        agent: &'a str,
        task: &'a str,
        is_alone: bool,
    ) -> BoxFuture<'a, Result<String, Halt>> {
        let round = self.count.fetch_add(1, Ordering::Relaxed) + 1;
        Box::pin(async move {
            let mut frame = Frame {
                assignment: Some(task.to_owned()),
                remark: None,
                was_interrupted: false,
                is_aside: true,
                successor_of: None,
                ..self.frame.clone()
            };
            // Its calls count against the lead's limits.
            frame.task.guard = from.guard.clone();
            frame.task.model = frame.task.model.on_budget_of(&from.model);
            let name = worker(&self.node, agent)?;
            let may_edit = frame.run.library.edits(&frame.node(&self.node, name)?);
            let report = |result: Value, fork: Option<&Fork>| {
                let changes = fork.filter(|_| may_edit).map(scoring::changed_files);
                let parts = [state::as_text(&result)].into_iter().chain(changes);
                parts.collect::<Vec<_>>().join("\n\n")
            };
            if is_alone {
                let since = may_edit.then(|| frame.task.context.view.changes_from_now());
                return match frame.titled_step(&self.node, name, round, Some(task)).await {
                    Ok(flow) => Ok(report(flow.value(), since.as_ref())),
                    // What it changed before it failed stays in the proposal.
                    Err(Halt::Failed(reason)) => {
                        Err(Halt::Failed(report(reason.into(), since.as_ref())))
                    }
                    Err(halt) => Err(halt),
                };
            }
            let mut branch = Branch::new(&frame, agent);
            let outcome = branch.frame.titled_step(&self.node, name, round, Some(task)).await;
            let report = report(branch.settle(outcome).await?.value(), Some(&branch.fork));
            Ok(match branch.merge() {
                clashes if clashes.is_empty() => report,
                clashes => format!("{report}\n\n{}", branch.describe(&clashes)),
            })
        })
    }
}

fn worker<'a>(node: &'a Node, name: &str) -> Result<&'a Name, Halt> {
    let Kind::Agent(agent) = &node.kind else {
        return Err(Halt::Failed("it has no workers".into()));
    };
    let found = agent.workers.iter().find(|own| own.get_ref().rsplit('/').next() == Some(name));
    found.ok_or_else(|| Halt::Failed(format!("there is no worker `{name}`")))
}

fn role_name(node: &Node) -> String {
    if node.name == "main" { node.workflow.clone() } else { node.name.clone() }
}

async fn in_time<T>(node: &Node, work: impl Future<Output = Result<T, Halt>>) -> Result<T, Halt> {
    let Some(seconds) = node.calls_model().and_then(|(_, limits)| limits.max_duration_s) else {
        return work.await;
    };
    let outcome = tokio::time::timeout(Duration::from_secs(seconds.get()), work).await;
    outcome.map_err(|_| {
        Halt::Stopped(format!("`{}` reached its limit `max_duration_s` of {seconds}", node.name))
    })?
}

/// The definition of `symbol`. With none named, or in a new file, it is the whole file.
fn select(context: &ToolContext, file: &str, symbol: &str) -> Result<Selection, ToolError> {
    let path = context.view.scope().resolve(file)?;
    let text = match context.view.read(&path) {
        Err(ChangeError::Missing) => ropey::Rope::new(),
        text => text.map_err(context.about(&path))?,
    };
    if symbol.trim().is_empty() || crate::text::lines::is_blank(&text) {
        return Ok(Selection::of_lines(path, text, None));
    }
    let lines = syntax::definition(&path, &String::from(&text), symbol)
        .map_err(|problem| ToolError(format!("{} {problem}", context.name(&path))))?;
    Ok(Selection::of_lines(path, text, Some(&lines)))
}
