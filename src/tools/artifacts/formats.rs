//! The JSON artifacts, as `schema_version` 1 has them.

#![expect(dead_code, reason = "the types only check the JSON, which is stored as it was written")]

use std::{collections::HashSet, fmt::Write};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::tools::{ToolError, ToolResult, schema};

pub(super) const REQUIREMENTS: &str = "requirements.json";
pub(super) const FEATURES: &str = "features.json";
pub(super) const TASKS: &str = "tasks.json";
const COMPONENTS: &str = "components.json";
const VERSION: u64 = 1;

#[derive(Deserialize, JsonSchema)]
struct Requirements {
    requirements: Vec<Requirement>,
}

#[derive(Deserialize, JsonSchema)]
struct Requirement {
    id: String,
    title: String,
    priority: Priority,
    category: Category,
    acceptance_criteria: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Priority {
    High,
    Medium,
    Low,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Category {
    Functional,
    NonFunctional,
}

#[derive(Deserialize, JsonSchema)]
struct Features {
    features: Vec<Feature>,
}

#[derive(Deserialize, JsonSchema)]
struct Feature {
    id: String,
    name: String,
    /// The ids of those that it meets.
    requirements: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Components {
    components: Vec<Component>,
    technology_stack: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Component {
    id: String,
    name: String,
    responsibility: String,
    /// The ids of those that it provides.
    features: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Tasks {
    milestones: Vec<Milestone>,
    tasks: Vec<Task>,
}

#[derive(Deserialize, JsonSchema)]
struct Milestone {
    id: String,
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct Task {
    id: String,
    title: String,
    milestone: String,
    /// The ids of those that it meets.
    requirements: Vec<String>,
    status: TaskStatus,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum TaskStatus {
    Pending,
    InProgress,
    Completed,
    Blocked,
}

type Format = (fn() -> Value, fn(Value) -> ToolResult<()>);

fn format(name: &str) -> Option<Format> {
    fn of<T: DeserializeOwned + JsonSchema>() -> Format {
        (schema::of::<T>, |value| {
            serde_path_to_error::deserialize::<_, T>(value)
                .map(drop)
                .map_err(|error| ToolError(error.to_string()))
        })
    }
    Some(match name {
        REQUIREMENTS => of::<Requirements>(),
        FEATURES => of::<Features>(),
        COMPONENTS => of::<Components>(),
        TASKS => of::<Tasks>(),
        _ => return None,
    })
}

pub(super) fn schema(name: &str) -> Option<Value> {
    format(name).map(|(schema, _)| schema())
}

/// The checked object, with its `schema_version` first.
pub(super) fn parse(name: &str, text: &str) -> ToolResult<Value> {
    let wrong = |problem: &dyn std::fmt::Display| ToolError(format!("{name} is wrong: {problem}"));
    let fields: serde_json::Map<_, _> =
        serde_json::from_str(text).map_err(|error| wrong(&error))?;
    let mut value = json!({ "schema_version": VERSION });
    fields.into_iter().for_each(|(key, field)| value[key] = field);
    if value["schema_version"] != VERSION {
        return Err(wrong(&format!("its `schema_version` must be {VERSION}")));
    }
    format(name)
        .map_or(Ok(()), |(_, check)| check(value.clone()))
        .map_err(|error| wrong(&error))?;
    let mut ids = HashSet::new();
    let lists = value
        .as_object()
        .into_iter()
        .flatten()
        .flat_map(|(key, list)| items(list).map(move |item| (key, item)));
    match lists
        .filter_map(|(key, item)| Some((key, item["id"].as_str()?)))
        .find(|id| !ids.insert(*id))
    {
        Some((_, id)) => Err(wrong(&format!("the id `{id}` is used twice"))),
        None => Ok(value.clone()),
    }
}

/// Those of the items in all its lists.
pub(super) fn ids(artifact: &Value) -> Vec<String> {
    let all = artifact.as_object().into_iter().flat_map(|fields| fields.values()).flat_map(items);
    all.filter_map(|item| item["id"].as_str().map(Into::into)).collect()
}

pub(super) fn coverage(
    requirements: &Value,
    features: Option<Value>,
    tasks: Option<Value>,
) -> String {
    let known: Vec<_> =
        items(&requirements["requirements"]).filter_map(|item| item["id"].as_str()).collect();
    let mut report = String::new();
    let mut list = |what: &str, ids: Vec<&str>| {
        _ = writeln!(
            report,
            "{what}: {}",
            if ids.is_empty() { "none".into() } else { ids.join(", ") }
        );
    };
    for (kind, artifact) in [("features", &features), ("tasks", &tasks)] {
        let all = artifact.iter().flat_map(|artifact| items(&artifact[kind]));
        let met: Vec<_> =
            all.flat_map(|item| items(&item["requirements"])).filter_map(Value::as_str).collect();
        list(
            &format!("Requirements with no {kind}"),
            known.iter().copied().filter(|id| !met.contains(id)).collect(),
        );
        list(
            &format!("Unknown requirements in {kind}"),
            met.iter().copied().filter(|id| !known.contains(id)).collect(),
        );
    }
    let open = tasks
        .iter()
        .flat_map(|plan| items(&plan["tasks"]))
        .filter(|task| task["status"] != "completed");
    list("Open tasks", open.filter_map(|task| task["id"].as_str()).collect());
    report
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
