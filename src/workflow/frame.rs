//! Where in the tree a node runs, and what every node has in common: its events, its place in the
//! journal, and its output.

use std::sync::Arc;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Keeper,
    format::{Kind, Name, Node, Number},
    library::Library,
    readable,
    state::{self, State},
};
use crate::{
    agent::{Halt, Session, Task, check},
    analysis::Report,
    host::{Event, Events, Failure, StepState},
    text::{ellipsize, one_line},
    tools::ToolContext,
    workspace::Fork,
};

pub(super) struct Run {
    pub(super) library: Arc<Library>,
    pub(super) keeper: Arc<dyn Keeper>,
    /// The latest output of an agent with a schema, which people were shown only in words.
    pub(super) last_data: Mutex<Option<Value>>,
}

#[derive(Clone)]
pub(super) struct Frame {
    pub(super) run: Arc<Run>,
    /// The request, with this step's view, events and budget.
    pub(super) task: Task,
    pub(super) state: State,
    /// Empty at the root, which is the run itself and no step.
    pub(super) path: String,
    /// For the agents below: feedback, or why the work came back.
    pub(super) remark: Option<String>,
    /// For a review: the steps before it in its sequence, which it can send the work back to.
    pub(super) earlier: Vec<String>,
    /// An earlier run began this step, and did not finish it.
    pub(super) was_interrupted: bool,
    /// It works on a fork or for another agent, so it is neither journaled nor part of the history.
    pub(super) is_aside: bool,
    /// The work that a lead has given it.
    pub(super) assignment: Option<String>,
    /// The history that it takes over from a lead.
    pub(super) successor_of: Option<Arc<Session>>,
    /// For a guess: the one line of the file that its one-call edit is to correct.
    pub(super) suspect_line: Option<usize>,
}

/// How a node ended.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Flow {
    Value(Value),
    /// Passes up to the nearest loop.
    ExitLoop(Exit),
    /// From a gate to its sequence, which has no more to do.
    End(Value),
    /// From a gate or a review to its sequence.
    Shut {
        back_to: Option<String>,
        max_jumps: usize,
        reason: String,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(from = "Value")]
pub(super) struct Exit {
    pub(super) reason: String,
    /// Null if the agent left without a reply.
    pub(super) output: Value,
}

/// Format 1 stored only the reason.
impl From<Value> for Exit {
    fn from(stored: Value) -> Self {
        match (&stored["reason"], stored.get("output")) {
            (Value::String(reason), Some(output)) => {
                Self { reason: reason.clone(), output: output.clone() }
            }
            _ => Self { reason: state::as_text(&stored), output: Value::Null },
        }
    }
}

pub(super) type Outcome = Result<Flow, Halt>;

impl Flow {
    pub(super) fn value(&self) -> Value {
        match self {
            Self::ExitLoop(Exit { reason, output: Value::Null }) | Self::Shut { reason, .. } => {
                reason.as_str().into()
            }
            Self::Value(value) | Self::End(value) | Self::ExitLoop(Exit { output: value, .. }) => {
                value.clone()
            }
        }
    }
}

impl Frame {
    pub(super) fn new(run: Run, task: Task, state: State, was_interrupted: bool) -> Self {
        Self {
            run: Arc::new(run),
            task,
            state,
            path: String::new(),
            remark: None,
            earlier: Vec::new(),
            was_interrupted,
            is_aside: false,
            assignment: None,
            successor_of: None,
            suspect_line: None,
        }
    }

    pub(super) fn node(&self, from: &Node, name: &Name) -> Result<Arc<Node>, Halt> {
        self.run.library.node(&from.workflow, name.get_ref()).map_err(Halt::Failed)
    }

    /// Runs a child as a step. `round` tells apart the runs of one node under this frame.
    pub(super) async fn step(&self, from: &Node, name: &Name, round: usize) -> Outcome {
        self.titled_step(from, name, round, None).await
    }

    /// As [`Self::step`], with a title for a node that has none of its own.
    pub(super) async fn titled_step(
        &self,
        from: &Node,
        name: &Name,
        round: usize,
        title: Option<&str>,
    ) -> Outcome {
        let node = self.node(from, name)?;
        // A review's title is its question, which comes later.
        let has_title = node.title.is_some() && !matches!(node.kind, Kind::Review(_));
        let own = has_title.then(|| self.render(&node.title));
        let title = own.as_deref().or(title);
        self.as_step(&label(&node, round), &node.type_name.clone(), title, |frame| {
            Box::pin(async move { frame.carry_out(&node).await })
        })
        .await
    }

    /// Has a resumed run do this step again.
    pub(super) fn forget_step(&self, node: &Node, round: usize) {
        self.state.forget(&self.path_to(&label(node, round)));
    }

    /// How often this step had sent the work back when the run last stopped at it.
    pub(super) fn jumps_at_last_stop(&self, node: &Node) -> usize {
        let stored = self.state.recall(&self.jumps_mark(node)).filter(|_| !self.is_aside);
        stored.and_then(|count| serde_json::from_value(count).ok()).unwrap_or_default()
    }

    pub(super) fn note_stop(&self, node: &Node, jumps: usize) {
        if !self.is_aside {
            self.state.record(&self.jumps_mark(node), jumps.into());
        }
    }

    fn jumps_mark(&self, node: &Node) -> String {
        self.path_to(&format!("(jumps of {})", label(node, 0)))
    }

    fn path_to(&self, name: &str) -> String {
        if self.path.is_empty() { name.to_owned() } else { format!("{}/{name}", self.path) }
    }

    /// Does `work` between its events, unless the journal has it as finished.
    pub(super) async fn as_step<'a>(
        &self,
        name: &str,
        kind: &str,
        title: Option<&str>,
        work: impl FnOnce(Self) -> BoxFuture<'a, Outcome>,
    ) -> Outcome {
        let mut frame = self.clone();
        frame.path = self.path_to(name);
        let events = self.task.context.events.in_step(&frame.path);
        frame.report_to(events.clone());
        let title = title
            .map(|title| readable::literal(&shortened(title)))
            .filter(|title| !title.is_empty());
        events.send(Event::StepStart { name: name.to_owned(), kind: kind.to_owned(), title });
        let begin = async {
            if !frame.is_aside {
                let mark = frame.path_to("(begun)");
                frame.was_interrupted = frame.state.recall(&mark).is_some();
                frame.state.record(&mark, true.into());
            }
            work(frame).await
        };
        let outcome = self.once(name, begin).await;
        let (state, summary) = match &outcome {
            Ok(Flow::Shut { back_to: Some(step), .. }) if kind == "review" => {
                (StepState::Done, format!("your edit sends the work back to {step}"))
            }
            Ok(Flow::Value(_)) if kind == "review" => (StepState::Done, "approved".into()),
            Ok(Flow::Shut { reason, .. }) => (StepState::Failed, readable::headline(reason)),
            Ok(Flow::Value(value)) if kind == "loop" && value["warning"].is_string() => {
                (StepState::Failed, summary(kind, value))
            }
            Ok(Flow::Value(value))
                if matches!(kind, "run" | "attempt") && value["passed"] == false =>
            {
                (StepState::Failed, summary(kind, value))
            }
            Ok(flow) => (StepState::Done, summary(kind, &flow.value())),
            Err(halt @ Halt::Stopped(_)) => (StepState::Cancelled, halt.reason().to_owned()),
            Err(halt) => (StepState::Failed, halt.reason().to_owned()),
        };
        events.send(Event::StepEnd { state, summary: shortened(&summary) });
        outcome
    }

    pub(super) fn report_to(&mut self, events: Events) {
        self.task.model = self.task.model.for_step(events.clone());
        self.task.context.events = events;
    }

    /// Does `work`, or gives what it came to before the run was interrupted.
    pub(super) async fn once<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        work: impl Future<Output = Result<T, Halt>>,
    ) -> Result<T, Halt> {
        if self.is_aside {
            return work.await;
        }
        let path = &self.path_to(name);
        if let Some(earlier) =
            self.state.recall(path).and_then(|earlier| serde_json::from_value(earlier).ok())
        {
            return Ok(earlier);
        }
        let outcome = work.await?;
        self.state.record(path, json!(outcome));
        Ok(outcome)
    }

    pub(super) fn carry_out<'a>(&'a self, node: &'a Arc<Node>) -> BoxFuture<'a, Outcome> {
        // Each is boxed by itself, so that a deep tree needs little stack.
        let work: BoxFuture<Outcome> = match &node.kind {
            Kind::Agent(agent) => Box::pin(self.agent(node, agent)),
            Kind::Edit(edit) => Box::pin(self.edit(node, edit)),
            Kind::Run(run) => Box::pin(self.command(&run.command)),
            Kind::Sequence(sequence) => Box::pin(self.sequence(node, &sequence.steps, None)),
            Kind::Gate(gate) => Box::pin(self.gate(gate)),
            Kind::ForEach(each) => Box::pin(self.for_each(node, each)),
            Kind::Route(route) => Box::pin(self.route(node, route)),
            Kind::Review(review) => Box::pin(self.review(node, review)),
            Kind::Parallel(parallel) => Box::pin(self.parallel(node, parallel)),
            Kind::Loop(own) => Box::pin(self.repeat(node, own)),
            Kind::Select(select) => Box::pin(self.select(node, select)),
            Kind::Report(report) => Box::pin(self.report(node, report)),
        };
        Box::pin(async move {
            let flow = work.await?;
            // To leave a loop with no reply must not wipe out an earlier round's.
            let is_silent = matches!(flow, Flow::ExitLoop(Exit { output: Value::Null, .. }));
            let keeps = |key: &&String| is_silent && !self.state.get(key).is_null();
            let keys = node.output_key.iter().filter(|key| !keeps(key));
            keys.for_each(|key| self.state.set(key, flow.value()));
            Ok(flow)
        })
    }

    async fn command(&self, command: &str) -> Outcome {
        let outcome = check::command(&self.task.context, command, false).await;
        let passed = outcome.is_ok();
        Ok(Flow::Value(
            json!({ "passed": passed, "output": outcome.unwrap_or_else(|error| error.0) }),
        ))
    }

    /// On a copy of the proposal, with a shadow of its own.
    pub(super) fn fork(&self) -> (Self, Fork) {
        let (mut frame, fork) = (self.clone(), self.task.context.view.fork());
        frame.task.context.view = fork.view.clone();
        frame.task.context.shell = self.task.context.shell.fork();
        frame.task.context.analysis = self.task.context.analysis.fork().into();
        (Self { is_aside: true, was_interrupted: false, successor_of: None, ..frame }, fork)
    }

    /// Ends the fork's language servers, and gives its shadow back.
    pub(super) async fn close_fork(&self) {
        self.task.context.analysis.close();
        self.task.context.shell.finish().await;
    }

    /// How many the language servers find. `None` if that is not known.
    pub(super) async fn added_errors(&self) -> Option<usize> {
        let context @ ToolContext { analysis, .. } = &self.task.context;
        analysis.wake(context.caller()).await;
        let Report { problems, unknown } = analysis.settled(true).await;
        let is_known = analysis.is_watching() && (unknown.is_empty() || !problems.is_empty());
        is_known.then_some(problems.len())
    }

    /// Adds to what the agents below are told.
    pub(super) fn remarking(&self, remark: Option<String>) -> Self {
        let all: Vec<_> = self.remark.iter().cloned().chain(remark).collect();
        Self { remark: (!all.is_empty()).then(|| all.join("\n\n")), ..self.clone() }
    }

    /// A whole number from 1 to `max`.
    pub(super) fn count(
        &self,
        name: &str,
        number: &Option<Number>,
        default: usize,
        max: usize,
    ) -> Result<usize, Halt> {
        let Some(number) = number else { return Ok(default) };
        let count = self
            .state
            .number(number)
            .filter(|count| count.fract() == 0.0 && (1.0..=max as f64).contains(count));
        let wrong = || {
            Halt::Unready(
                Failure::Settings,
                format!("`{name}` must be a whole number from 1 to {max}"),
            )
        };
        count.map(|count| count as usize).ok_or_else(wrong)
    }
}

fn label(node: &Node, round: usize) -> String {
    let name = if node.name == "main" { &node.workflow } else { &node.name };
    if round > 0 { format!("{name}#{round}") } else { name.clone() }
}

/// Only an agent's data is its own. That of other nodes is made of the steps inside them.
fn summary(kind: &str, value: &Value) -> String {
    let has_words = value.is_string() || value.get("reason").or(value.get("summary")).is_some();
    if has_words || matches!(kind, "agent" | "orchestrate") {
        readable::summary(value)
    } else {
        String::new()
    }
}

fn shortened(text: &str) -> String {
    ellipsize(&one_line(text), 300)
}
