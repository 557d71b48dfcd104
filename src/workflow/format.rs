//! A workflow's file. Names and templates keep their places, so that errors can name a line.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, de::IntoDeserializer};
use serde_json::{Map, Value};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use crate::{
    settings::{Limits, ModelName},
    text::lines,
};

/// A node of this file, or `FILE/NODE`.
pub(super) type Name = Spanned<String>;
/// Text with `{{keys}}` of the state.
pub(super) type Template = Spanned<String>;

const TYPES: &str = "agent, orchestrate, edit, run, sequence, gate, for-each, route, review, parallel, loop, select, report";

pub(super) struct Workflow {
    pub(super) name: String,
    /// The file's path, or that it is built in.
    pub(super) origin: String,
    pub(super) text: String,
    pub(super) description: String,
    pub(super) instruction: Option<Template>,
    pub(super) result: Option<Template>,
    pub(super) options: Map<String, Value>,
    schemas: Map<String, Value>,
    pub(super) nodes: BTreeMap<String, Arc<Node>>,
    /// Its `user:` values last only for the run.
    pub(super) is_kept_apart: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Header {
    #[serde(default)]
    description: String,
    instruction: Option<Template>,
    result: Option<Template>,
    #[serde(default)]
    options: Map<String, Value>,
    #[serde(default)]
    schemas: Map<String, Value>,
}

pub(super) struct Node {
    pub(super) workflow: String,
    pub(super) name: String,
    /// Where it is in the file, in bytes.
    pub(super) at: usize,
    pub(super) type_name: String,
    pub(super) description: String,
    /// What people are told that it does.
    pub(super) title: Option<Template>,
    pub(super) output_key: Option<String>,
    pub(super) kind: Kind,
}

pub(super) enum Kind {
    Agent(Box<Agent>),
    Edit(Box<Edit>),
    Run(Command),
    Sequence(Sequence),
    Gate(Gate),
    ForEach(ForEach),
    Route(Route),
    Review(Review),
    Parallel(Parallel),
    Loop(Box<Loop>),
    Select(Box<Select>),
    Report(Report),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Agent {
    pub(super) instruction: Option<Template>,
    pub(super) prompt: Option<Template>,
    pub(super) model: Option<Template>,
    pub(super) tools: Vec<Spanned<String>>,
    pub(super) history: History,
    pub(super) schema: Option<Spanned<Value>>,
    pub(super) limits: Limits,
    pub(super) check: Option<bool>,
    pub(super) workers: Vec<Name>,
    pub(super) reads: Vec<String>,
    pub(super) writes: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Edit {
    pub(super) instruction: Option<Template>,
    pub(super) prompt: Option<Template>,
    pub(super) model: Option<Template>,
    pub(super) file: Option<Template>,
    pub(super) symbol: Option<Template>,
    pub(super) limits: Limits,
    pub(super) check: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Command {
    /// Not a template, so that no model's text becomes part of a command.
    pub(super) command: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sequence {
    pub(super) steps: Vec<Name>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Gate {
    pub(super) pass: Condition,
    pub(super) back_to: Option<Template>,
    /// Steps that run before the gate is asked again.
    #[serde(default)]
    pub(super) repair: Vec<Name>,
    /// The output with which the sequence ends instead.
    pub(super) otherwise: Option<Template>,
    pub(super) max_jumps: Option<Number>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ForEach {
    pub(super) over: Spanned<String>,
    #[serde(rename = "as")]
    pub(super) variable: String,
    pub(super) node: Name,
    /// Steps that are told why `node` has failed on an item, and take its place.
    #[serde(default)]
    pub(super) recover: Vec<Name>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Route {
    pub(super) by: Option<Name>,
    pub(super) on: Option<Template>,
    pub(super) branches: BTreeMap<String, Name>,
    pub(super) default: Option<Name>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Review {
    pub(super) node: Name,
    pub(super) artifact: Option<String>,
    /// Brings the rest of the work into line with the user's edit.
    pub(super) after_edit: Option<Name>,
    /// The earlier step of its sequence that the user's edit sends the work back to.
    pub(super) back_to: Option<Template>,
    #[serde(default)]
    pub(super) todos: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Parallel {
    pub(super) branches: Vec<Name>,
    pub(super) concurrency: Option<Number>,
    pub(super) resolver: Option<Name>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Loop {
    pub(super) steps: Vec<Name>,
    pub(super) until: Option<Condition>,
    pub(super) max_rounds: Option<Number>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Select {
    pub(super) node: Name,
    pub(super) by: Method,
    pub(super) n: Option<Number>,
    pub(super) concurrency: Option<Number>,
    /// Attempts after the first take turns with these, and are sampled more freely.
    #[serde(default)]
    pub(super) approaches: Vec<Template>,
    /// Where attempts run one at a time, each is shown the failures, and the first to pass wins.
    #[serde(default)]
    pub(super) until_pass: bool,
    /// How many more one-call edits may follow those, each with other lines hidden.
    pub(super) guesses: Option<Number>,
    pub(super) judge: Option<Name>,
    /// `false` once rendered leaves the judge out.
    pub(super) use_judge: Option<Template>,
    pub(super) k: Option<Number>,
    pub(super) max_samples: Option<Number>,
    pub(super) max_chars: Option<Number>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Method {
    Check,
    Judge,
    Vote,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Report {
    pub(super) from: Spanned<String>,
    /// Says which findings are of one fault.
    pub(super) merger: Option<Name>,
}

/// All of its parts must hold.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Condition {
    pub(super) check: bool,
    /// The current diff is not empty.
    pub(super) changes: bool,
    pub(super) key: Option<Spanned<String>>,
    pub(super) at_least: Option<Number>,
    pub(super) no_severity: Vec<String>,
}

/// A number, or a template that gives one.
pub(super) type Number = Spanned<Value>;

/// How many of the conversation's messages an agent sees.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct History(pub(super) usize);

impl History {
    pub(super) const ALL: Self = Self(usize::MAX);
}

impl TryFrom<Value> for History {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match (value.as_str(), value.as_u64()) {
            (Some("none"), _) => Ok(Self(0)),
            (Some("all"), _) => Ok(Self::ALL),
            (_, Some(count)) => Ok(Self(count as usize)),
            _ => Err("`history` is \"none\", \"all\" or a number of messages"),
        }
    }
}

/// What is wrong, and where in the file.
pub(super) type Fault = (usize, String);

impl Workflow {
    /// An agent's `schema`, which may be the name of one under `[schemas]`.
    pub(super) fn schema<'a>(&'a self, schema: &'a Value) -> Result<&'a Value, String> {
        schema.as_str().map_or(Ok(schema), |name| {
            self.schemas.get(name).ok_or_else(|| format!("`{name}` is not under `[schemas]`"))
        })
    }

    pub(super) fn parse(name: &str, origin: &str, text: &str) -> Result<Self, String> {
        let build = || -> Result<Self, Fault> {
            let mut root = DeTable::parse(text).map_err(|error| fault(&error, 0))?;
            let nodes = root.get_mut().remove("nodes").map(Spanned::into_inner);
            let Header { description, instruction, result, options, schemas } =
                Header::deserialize(root.into_deserializer()).map_err(|error| fault(&error, 0))?;
            let Some(DeValue::Table(nodes)) = nodes.filter(|nodes| nodes.get("main").is_some())
            else {
                return Err((0, "there is no `[nodes.main]`, where a workflow starts".into()));
            };
            let nodes = nodes.into_iter().map(|(key, table)| {
                let node = Node::parse(name, key.get_ref(), key.span().start, table)?;
                Ok((node.name.clone(), Arc::new(node)))
            });
            let nodes = nodes.collect::<Result<_, Fault>>()?;
            Ok(Self {
                name: name.into(),
                origin: origin.into(),
                text: text.into(),
                description,
                instruction,
                result,
                options,
                schemas,
                nodes,
                is_kept_apart: false,
            })
        };
        build().map_err(|fault| describe(origin, text, fault))
    }
}

pub(super) fn describe(origin: &str, text: &str, (at, problem): Fault) -> String {
    format!("{origin}:{}: {problem}", lines::line_at(text, at.min(text.len())) + 1)
}

fn fault(error: &toml::de::Error, otherwise: usize) -> Fault {
    (error.span().map_or(otherwise, |span| span.start), error.message().to_owned())
}

pub(super) fn is_plain_name(name: &str) -> bool {
    !name.is_empty()
        && name
            .chars()
            .all(|character| character.is_alphanumeric() || matches!(character, '-' | '_'))
}

impl Node {
    fn parse(
        workflow: &str,
        name: &str,
        at: usize,
        mut table: Spanned<DeValue>,
    ) -> Result<Self, Fault> {
        if !is_plain_name(name) {
            return Err((at, "a node's name has only letters, digits, `-` and `_`".into()));
        }
        let mut take = |key: &str| match table.get_mut() {
            DeValue::Table(fields) => (fields.remove(key))
                .map(|value| {
                    Spanned::<String>::deserialize(value.into_deserializer())
                        .map_err(|error| fault(&error, at))
                })
                .transpose(),
            _ => Err((at, format!("`{name}` must be a table"))),
        };
        let (type_name, description, title, output_key) =
            (take("type")?, take("description")?, take("title")?, take("output_key")?);
        let type_name =
            type_name.ok_or_else(|| (at, format!("`{name}` needs a `type`: {TYPES}")))?;
        let fields = table.into_deserializer();
        let kind = match type_name.get_ref().as_str() {
            "agent" | "orchestrate" => Deserialize::deserialize(fields).map(Kind::Agent),
            "edit" => Deserialize::deserialize(fields).map(Kind::Edit),
            "run" => Deserialize::deserialize(fields).map(Kind::Run),
            "sequence" => Deserialize::deserialize(fields).map(Kind::Sequence),
            "gate" => Deserialize::deserialize(fields).map(Kind::Gate),
            "for-each" => Deserialize::deserialize(fields).map(Kind::ForEach),
            "route" => Deserialize::deserialize(fields).map(Kind::Route),
            "review" => Deserialize::deserialize(fields).map(Kind::Review),
            "parallel" => Deserialize::deserialize(fields).map(Kind::Parallel),
            "loop" => Deserialize::deserialize(fields).map(Kind::Loop),
            "select" => Deserialize::deserialize(fields).map(Kind::Select),
            "report" => Deserialize::deserialize(fields).map(Kind::Report),
            other => {
                return Err((
                    type_name.span().start,
                    format!("there is no type `{other}`; the types are {TYPES}"),
                ));
            }
        };
        Ok(Self {
            workflow: workflow.to_owned(),
            name: name.to_owned(),
            at,
            type_name: type_name.into_inner(),
            description: description.map(Spanned::into_inner).unwrap_or_default(),
            title,
            output_key: output_key.map(Spanned::into_inner),
            kind: kind.map_err(|error| fault(&error, at))?,
        })
    }

    pub(super) fn children(&self) -> Vec<&Name> {
        match &self.kind {
            Kind::Agent(agent) => agent.workers.iter().collect(),
            Kind::Sequence(sequence) => sequence.steps.iter().collect(),
            Kind::Loop(own) => own.steps.iter().collect(),
            Kind::ForEach(each) => [&each.node].into_iter().chain(&each.recover).collect(),
            Kind::Review(review) => [&review.node].into_iter().chain(&review.after_edit).collect(),
            Kind::Route(route) => {
                route.by.iter().chain(route.branches.values()).chain(&route.default).collect()
            }
            Kind::Parallel(parallel) => {
                parallel.branches.iter().chain(&parallel.resolver).collect()
            }
            Kind::Select(select) => [&select.node].into_iter().chain(&select.judge).collect(),
            Kind::Gate(gate) => gate.repair.iter().collect(),
            Kind::Report(report) => report.merger.iter().collect(),
            Kind::Edit(_) | Kind::Run(_) => Vec::new(),
        }
    }

    /// Its own model and limits, if it calls a model.
    pub(super) fn calls_model(&self) -> Option<(Option<&Template>, &Limits)> {
        match &self.kind {
            Kind::Agent(agent) => Some((agent.model.as_ref(), &agent.limits)),
            Kind::Edit(edit) => Some((edit.model.as_ref(), &edit.limits)),
            _ => None,
        }
    }
}

impl Agent {
    pub(super) fn tool_names(&self) -> Vec<String> {
        self.tools.iter().map(|tool| tool.get_ref().clone()).collect()
    }
}

pub(super) fn model_name(text: &str) -> Result<Option<ModelName>, String> {
    Some(text.trim())
        .filter(|text| !text.is_empty())
        .map(|text| text.to_owned().try_into())
        .transpose()
}
