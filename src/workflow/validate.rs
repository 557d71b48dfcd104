//! What can be known to be wrong with a workflow before it runs.

use std::{collections::HashMap, sync::Arc};

use serde_json::Value;

use super::{
    format::{self, Condition, Fault, Kind, Method, Node, Number, Template, Workflow},
    library::{Library, PARSED},
    state,
};
use crate::{text::nearest_word, tools};

const MAX_DEPTH: usize = 8;
const STRAY_GATE: &str = "a gate can only be a step of a sequence";
const GIVEN: [&str; 6] = ["request", "options", "file", "has_selection", "is_follow_up", "task"];

pub(super) fn check(library: &Library, workflow: &Workflow) -> Result<(), Fault> {
    let mut keys: Vec<String> = GIVEN.map(Into::into).into();
    for node in workflow.nodes.values().flat_map(|node| library.reachable(node)) {
        keys.extend(node.output_key.clone());
        if let Kind::ForEach(each) = &node.kind {
            keys.push(each.variable.clone());
        }
    }
    let checker = Checker { library, workflow, keys };
    [&workflow.instruction, &workflow.result]
        .into_iter()
        .flatten()
        .try_for_each(|template| checker.template(template))?;
    if let Some(main) = workflow.nodes.get("main").filter(|main| matches!(main.kind, Kind::Gate(_)))
    {
        return Err((main.at, STRAY_GATE.into()));
    }
    let mut nodes: Vec<_> = workflow.nodes.values().collect();
    nodes.sort_by_key(|node| node.at);
    nodes.iter().try_for_each(|node| checker.node(node))?;
    let mut depths = HashMap::new();
    for node in nodes {
        if depth(library, node, 0, &mut depths) > MAX_DEPTH {
            return Err((
                node.at,
                format!(
                    "`{}` is inside itself, or nests more than the limit of {MAX_DEPTH} levels",
                    node.name
                ),
            ));
        }
    }
    Ok(())
}

fn depth(
    library: &Library,
    node: &Arc<Node>,
    above: usize,
    known: &mut HashMap<*const Node, usize>,
) -> usize {
    if let Some(depth) =
        known.get(&Arc::as_ptr(node)).copied().or((above > MAX_DEPTH).then_some(MAX_DEPTH + 1))
    {
        return depth;
    }
    let children =
        node.children().into_iter().flat_map(|name| library.node(&node.workflow, name.get_ref()));
    // A built-in mode may grow deeper, which must not break the files that use it.
    let below = |child: Arc<Node>| match child.workflow != node.workflow {
        true if PARSED.contains_key(&child.workflow) => 1,
        _ => depth(library, &child, above + 1, known),
    };
    let own = 1 + children.map(below).max().unwrap_or(0);
    known.insert(Arc::as_ptr(node), own);
    own
}

struct Checker<'a> {
    library: &'a Library,
    workflow: &'a Workflow,
    keys: Vec<String>,
}

impl Checker<'_> {
    fn node(&self, node: &Node) -> Result<(), Fault> {
        let require = |holds: bool, problem: &str| {
            if holds { Ok(()) } else { Err((node.at, format!("`{}` {problem}", node.name))) }
        };
        for (index, name) in node.children().into_iter().enumerate() {
            let child = self
                .library
                .node(&node.workflow, name.get_ref())
                .map_err(|problem| (name.span().start, problem))?;
            let Kind::Gate(gate) = &child.kind else { continue };
            let Kind::Sequence(sequence) = &node.kind else {
                return Err((name.span().start, STRAY_GATE.into()));
            };
            let target = gate
                .back_to
                .as_ref()
                .map(Template::get_ref)
                .filter(|target| !target.contains("{{"));
            if let Some(target) = target.filter(|target| {
                sequence.steps[..index].iter().all(|step| step.get_ref() != *target)
            }) {
                return Err((
                    name.span().start,
                    format!("`{}` goes back to `{target}`, which is no earlier step", child.name),
                ));
            }
        }
        let key = node.output_key.as_deref().unwrap_or("none");
        require(
            format::is_plain_name(state::split_scope(key).1) && !GIVEN.contains(&key),
            &format!(
                "cannot have the `output_key` `{key}`; give a new plain name, after `temp:`, `user:`, `app:` or nothing"
            ),
        )?;
        let templates = |all: &[&Option<Template>]| {
            all.iter().copied().flatten().try_for_each(|template| self.template(template))
        };
        let numbers = |all: &[&Option<Number>]| {
            all.iter().copied().flatten().try_for_each(|number| self.count(number))
        };
        if let Some((Some(model), _)) = node.calls_model()
            && !model.get_ref().contains("{{")
        {
            format::model_name(model.get_ref()).map_err(|problem| (model.span().start, problem))?;
        }
        let artifacts = |names: &[String]| {
            let is_file_name = |name: &String| name.split('.').all(format::is_plain_name);
            require(
                names.iter().all(is_file_name),
                "needs artifacts with plain names, such as `plan.md`",
            )
        };
        templates(&[&node.title])?;
        match &node.kind {
            Kind::Agent(agent) => {
                for tool in &agent.tools {
                    tools::is_tool_or_group(tool.get_ref())
                        .map_err(|problem| (tool.span().start, problem))?;
                }
                if let Some(schema) = &agent.schema {
                    self.workflow
                        .schema(schema.get_ref())
                        .and_then(super::output_schema::validator)
                        .map(drop)
                        .map_err(|problem| (schema.span().start, problem))?;
                }
                require(node.type_name == "agent" || !agent.workers.is_empty(), "needs `workers`")?;
                artifacts(&agent.reads).and(artifacts(&agent.writes))?;
                templates(&[&agent.instruction, &agent.prompt, &agent.model])
            }
            Kind::Edit(edit) => {
                templates(&[&edit.instruction, &edit.prompt, &edit.model, &edit.file, &edit.symbol])
            }
            Kind::Run(_) => Ok(()),
            Kind::Sequence(sequence) => require(!sequence.steps.is_empty(), "needs `steps`"),
            Kind::Gate(gate) => {
                let ways =
                    [gate.back_to.is_some(), !gate.repair.is_empty(), gate.otherwise.is_some()];
                require(
                    ways.iter().filter(|is_given| **is_given).count() <= 1,
                    "can have only one of `back_to`, `repair` and `otherwise`",
                )?;
                self.condition(node, &gate.pass)
                    .and(templates(&[&gate.back_to, &gate.otherwise]))
                    .and(numbers(&[&gate.max_jumps]))
            }
            Kind::ForEach(each) => self.key(each.over.get_ref(), each.over.span().start),
            Kind::Route(route) => {
                require(route.by.is_some() != route.on.is_some(), "needs either `by` or `on`")
                    .and(templates(&[&route.on]))
            }
            Kind::Review(review) => {
                artifacts(review.artifact.as_slice()).and(templates(&[&review.back_to]))
            }
            Kind::Parallel(parallel) => require(!parallel.branches.is_empty(), "needs `branches`")
                .and(numbers(&[&parallel.concurrency])),
            Kind::Loop(own) => {
                require(!own.steps.is_empty(), "needs `steps`")?;
                own.until
                    .iter()
                    .try_for_each(|until| self.condition(node, until))
                    .and(numbers(&[&own.max_rounds]))
            }
            Kind::Select(select) => {
                require(select.by != Method::Judge || select.judge.is_some(), "needs a `judge`")?;
                templates(&[&select.use_judge])?;
                select.approaches.iter().try_for_each(|approach| self.template(approach))?;
                let [concurrency, guesses] = [&select.concurrency, &select.guesses]
                    .map(|number| number.clone().filter(|own| *own.get_ref() != 0));
                numbers(&[
                    &select.n,
                    &concurrency,
                    &guesses,
                    &select.k,
                    &select.max_samples,
                    &select.max_chars,
                ])
            }
            Kind::Report(report) => self.key(report.from.get_ref(), report.from.span().start),
        }
    }

    fn condition(&self, node: &Node, condition: &Condition) -> Result<(), Fault> {
        match &condition.key {
            Some(key) => self.key(key.get_ref(), key.span().start)?,
            None if (condition.check || condition.changes)
                && condition.at_least.is_none()
                && condition.no_severity.is_empty() => {}
            None => {
                return Err((
                    node.at,
                    format!(
                        "the condition of `{}` needs a `key`, or `check = true` alone",
                        node.name
                    ),
                ));
            }
        }
        condition.at_least.iter().try_for_each(|number| self.number(number))
    }

    fn count(&self, number: &Number) -> Result<(), Fault> {
        match number.get_ref() {
            Value::Number(count) if count.as_u64().is_none_or(|count| count == 0) => {
                Err((number.span().start, format!("{count} is not a whole number above 0")))
            }
            _ => self.number(number),
        }
    }

    fn number(&self, number: &Number) -> Result<(), Fault> {
        match number.get_ref() {
            Value::Number(_) => Ok(()),
            Value::String(text) if text.contains("{{") => {
                state::keys_in(text).try_for_each(|key| self.key(key, number.span().start))
            }
            other => {
                Err((number.span().start, format!("{other} is neither a number nor a template")))
            }
        }
    }

    fn template(&self, template: &Template) -> Result<(), Fault> {
        let source = self.workflow.text.get(template.span()).unwrap_or_default();
        state::keys_in(template.get_ref()).try_for_each(|key| {
            self.key(key, template.span().start + source.find(key).unwrap_or(0))
        })
    }

    fn key(&self, path: &str, at: usize) -> Result<(), Fault> {
        let mut parts = path.split('.');
        let key = parts.next().unwrap_or_default();
        if let Some(option) = parts
            .next()
            .filter(|option| key == "options" && !self.workflow.options.contains_key(*option))
        {
            return Err((at, format!("`{option}` is not under `[options]`")));
        }
        // Another workflow may have set one of these.
        if self.keys.iter().any(|known| known == key)
            || matches!(state::split_scope(key).0, "user" | "app")
        {
            return Ok(());
        }
        let nearest = nearest_word(key, self.keys.iter().map(String::as_str))
            .map(|nearest| format!("; did you mean `{nearest}`?"));
        Err((at, format!("nothing sets `{key}`{}", nearest.unwrap_or_default())))
    }
}
