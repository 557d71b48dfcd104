//! The tools for artifacts: the files that a workflow's stages hand each other, in the proposal.

mod formats;

use schemars::JsonSchema;
use serde::Deserialize;

use serde_json::{Value, json};

use super::{
    Call, Effect, ToolContext, ToolError, ToolResult,
    docs::{Docs, Example},
};
use crate::{
    text::fence,
    workspace::{ARTIFACTS, ChangeError, FilePath},
};

/// A larger artifact is left for the agent to read if it needs to.
const MAX_PROMPT_BYTES: usize = 12_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadArtifact {
    name: String,
    #[serde(default)]
    offset: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteArtifact {
    name: String,
    /// The whole Markdown or JSON text.
    #[schemars(with = "String")]
    content: Value,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct UpdateTask {
    id: String,
    status: formats::TaskStatus,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CheckCoverage {}

impl Call for ReadArtifact {
    const NAME: &'static str = "read_artifact";
    const EFFECT: Effect = Effect::Reads;
    const DOCS: Docs = Docs {
        summary: "Read an artifact of this workflow.",
        examples: &[Example {
            purpose: "the tasks",
            arguments: r#"{"name":"tasks.json"}"#,
            result: "{\"milestones\":[],\"tasks\":[{\"id\":\"T1\",\"title\":\"Tax\",\"milestone\":\"M1\",\"requirements\":[\"R1\"],\"status\":\"pending\"}]}\n",
        }],
        ..Docs::NONE
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        let permits = &context.permits;
        allow(
            &self.name,
            &[&permits.reads_artifacts[..], &permits.writes_artifacts].concat(),
            "read",
        )?;
        context
            .blocking(
                move |context| Ok(context.page_text(&read(context, &self.name)?, self.offset)),
            )
            .await
    }
}

impl Call for WriteArtifact {
    const NAME: &'static str = "write_artifact";
    const EFFECT: Effect = Effect::Edits;
    const DOCS: Docs = Docs {
        summary: "Create or replace one of your artifacts. JSON is checked against its format.",
        verify_with: "check_coverage",
        examples: &[Example {
            purpose: "a document",
            arguments: r#"{"name":"idea.md","content":"A shop."}"#,
            result: "Wrote idea.md.",
        }],
        ..Docs::NONE
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        allow(&self.name, &context.permits.writes_artifacts, "write")?;
        let text = self.content.as_str().map_or_else(|| self.content.to_string(), Into::into);
        let replace = move |context: &ToolContext| {
            let ids =
                || parsed(context, &self.name).map(|own| formats::ids(&own)).unwrap_or_default();
            let mut dropped = ids();
            let result = write(context, &self.name, &text)?;
            let kept = ids();
            dropped.retain(|id| !kept.contains(id));
            Ok(match dropped.join(", ") {
                ids if ids.is_empty() => result,
                ids => format!(
                    "{result} It no longer has {ids}. Unless you were asked to drop that, put it back."
                ),
            })
        };
        context.blocking(replace).await
    }
}

impl Call for UpdateTask {
    const NAME: &'static str = "update_task";
    const EFFECT: Effect = Effect::Edits;
    const DOCS: Docs = Docs {
        summary: "Set the status of a task in tasks.json.",
        verify_with: "read_artifact",
        examples: &[Example {
            purpose: "a finished task",
            arguments: r#"{"id":"T1","status":"completed"}"#,
            result: "Wrote tasks.json.",
        }],
        ..Docs::NONE
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        let update = move |context: &ToolContext| {
            let mut plan = parsed(context, formats::TASKS)?;
            let task = plan
                .get_mut("tasks")
                .and_then(Value::as_array_mut)
                .and_then(|tasks| tasks.iter_mut().find(|task| task["id"] == *self.id));
            task.ok_or_else(|| ToolError(format!("there is no task `{}`", self.id)))?["status"] =
                json!(self.status);
            write(context, formats::TASKS, &plan.to_string())
        };
        context.blocking(update).await
    }
}

impl Call for CheckCoverage {
    const NAME: &'static str = "check_coverage";
    const EFFECT: Effect = Effect::Reads;
    const DOCS: Docs = Docs {
        summary: "Check that every requirement has a feature and a task, and list the tasks that are open.",
        examples: &[Example {
            purpose: "before the design",
            arguments: r#"{}"#,
            result: "Requirements with no features: R1\nUnknown requirements in features: none\nRequirements with no tasks: none\nUnknown requirements in tasks: none\nOpen tasks: T1\n",
        }],
        ..Docs::NONE
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        let check = |context: &ToolContext| {
            let later = |name| parsed(context, name).ok();
            Ok(formats::coverage(
                &parsed(context, formats::REQUIREMENTS)?,
                later(formats::FEATURES),
                later(formats::TASKS),
            ))
        };
        context.blocking(check).await
    }
}

fn allow(name: &str, allowed: &[String], verb: &str) -> ToolResult<()> {
    match allowed.iter().any(|own| own == name) {
        true => Ok(()),
        false => Err(ToolError(format!("you can {verb} only: {}", allowed.join(", ")))),
    }
}

/// What an agent must know of its artifacts.
pub(crate) fn briefing(reads: &[String], writes: &[String]) -> String {
    let formats = writes.iter().filter_map(|name| {
        Some(format!("\n{name} has this JSON Schema: {}", formats::schema(name)?))
    });
    let list = |verb: &str, names: &[String]| {
        (!names.is_empty()).then(|| format!("\nArtifacts to {verb}: {}.", names.join(", ")))
    };
    list("read", reads).into_iter().chain(list("write", writes)).chain(formats).collect()
}

/// The agent's artifacts that exist, each with its name: whole if it is small and fits in `room`.
pub(crate) fn for_prompt(context: &ToolContext, mut room: usize) -> Vec<(String, String)> {
    let permits = &context.permits;
    // An agent must not replace its own unseen, and the latest stages matter most.
    let mut names: Vec<_> = permits.writes_artifacts.iter().collect();
    names.extend(
        permits
            .reads_artifacts
            .iter()
            .rev()
            .filter(|name| !permits.writes_artifacts.contains(name)),
    );
    let show = |name: &String| {
        let text = read(context, name).ok()?;
        let text = parsed(context, name).map_or(text, |json| json.to_string());
        if text.len() > room.min(MAX_PROMPT_BYTES) {
            let advice = format!("The artifact {name} exists, and is long; use read_artifact.");
            return Some((name.clone(), advice));
        }
        room -= text.len();
        Some((
            name.clone(),
            format!("The artifact {name}, as it is now:\n{}", fence::wrap(&text, "")),
        ))
    };
    let mut shown: Vec<_> = names.into_iter().filter_map(show).collect();
    shown.reverse();
    shown
}

pub(crate) fn folder(context: &ToolContext) -> ToolResult<FilePath> {
    context.resolve(ARTIFACTS)
}

fn path(context: &ToolContext, name: &str) -> ToolResult<FilePath> {
    context.resolve(&format!("{ARTIFACTS}/{name}"))
}

pub(crate) fn read(context: &ToolContext, name: &str) -> ToolResult {
    let path = path(context, name)?;
    context.view.read(&path).map(String::from).map_err(|error| match error {
        ChangeError::Missing => ToolError(format!("{name} has not been written")),
        error => context.about(&path)(error),
    })
}

fn parsed(context: &ToolContext, name: &str) -> ToolResult<Value> {
    formats::parse(name, &read(context, name)?)
}

pub(crate) fn write(context: &ToolContext, name: &str, text: &str) -> ToolResult {
    let text = match name.ends_with(".json") {
        _ if text.trim().is_empty() || text.contains('\0') => {
            return Err("`content` must be text, and not empty".into());
        }
        true => format!("{:#}\n", formats::parse(name, text)?),
        false => format!("{}\n", text.trim_end()),
    };
    let path = path(context, name)?;
    context.view.guarding(None).write(&path, None, &text.into()).map_err(context.about(&path))?;
    Ok(format!("Wrote {name}."))
}
