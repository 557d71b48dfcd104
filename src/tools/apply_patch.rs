//! The `apply_patch` tool, which takes the place of `edit_file` for the models that were trained on it.

use std::sync::Arc;

use parking_lot::Mutex;
use ropey::Rope;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolError, ToolResult,
    change::{Target, write_whole},
    docs::{Docs, Example},
    relocate::relocate,
};
use crate::{
    model::ToolCall,
    text::{
        envelope::{self, Chunk, Section},
        lines,
    },
};

/// On a line of its own, this does what `deletes_code` does. A patch with no JSON has no arguments.
const DELETES_CODE: &str = "*** Deletes Code";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ApplyPatch {
    input: String,
    /// Only if a refusal asks for it.
    #[serde(default)]
    deletes_code: bool,
}

impl Call for ApplyPatch {
    const NAME: &'static str = "apply_patch";
    const EFFECT: Effect = Effect::Edits;
    const DOCS: Docs = Docs {
        summary: "Change files with a patch: `*** Begin Patch`, sections, `*** End Patch`. A section is \
                  `*** Add File: path` with `+` lines, `*** Delete File: path`, or `*** Update File: path` \
                  (then perhaps `*** Move to: path`) with chunks. A chunk is `@@`, then lines that start with a space, `-` or `+`.",
        returns: "What changed in each file, or why nothing did.",
        hints: &[],
        edge_cases: &[
            "Lines match as in edit_file.",
            "A chunk is looked for below the one before it first.",
        ],
        constraints: &[
            "A chunk must fit one place: give three lines of context, or after `@@` the line that opens its function or class.",
            "If any section fails, no file changes.",
        ],
        not_for: "",
        verify_with: "bash_run",
        related: &["read_file", "edit_file"],
        rare: &["deletes_code"],
        examples: &[Example {
            purpose: "one chunk",
            arguments: r#"{"input":"*** Begin Patch\n*** Update File: src/shop.py\n@@ def total(price):\n-    log(price)\n+    check(price)\n*** End Patch"}"#,
            result: "Edited src/shop.py. It now reads:\n3\tdef total(price):\n4\t    check(price)\n5\t    return price * (1 + TAX)\n",
        }],
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        context.blocking(move |context| self.apply(context)).await
    }
}

/// Some servers pass on a patch as the model wrote it, with no JSON around it.
pub(crate) fn is_bare_patch(call: &ToolCall) -> bool {
    call.name == ApplyPatch::NAME && !call.arguments.trim_start().starts_with('{')
}

/// The tools whose work this patch does.
pub(super) fn stands_for(input: &str) -> Vec<&'static str> {
    envelope::parse(&without_flag(input)).iter().flatten().flat_map(tools_of).collect()
}

fn tools_of(section: &Section) -> Vec<&'static str> {
    match section {
        Section::Add { .. } => vec!["write_file"],
        Section::Delete { .. } => vec!["delete_file"],
        Section::Update { to: None, .. } => vec!["edit_file"],
        Section::Update { .. } => vec!["edit_file", "move_file"],
    }
}

pub(super) fn without_flag(input: &str) -> String {
    lines::split(input).filter(|line| line.trim_end() != DELETES_CODE).collect()
}

impl ApplyPatch {
    fn apply(&self, context: &ToolContext) -> ToolResult {
        let input = without_flag(&self.input);
        let (sections, deletes_code) =
            (envelope::parse(&input).map_err(ToolError)?, self.deletes_code || input != self.input);
        if let Some(tool) =
            sections.iter().flat_map(tools_of).find(|tool| !context.permits.allows(tool))
        {
            return Err(ToolError(format!(
                "this patch does the work of `{tool}`, which is not available to you"
            )));
        }
        let run = |context: &ToolContext| -> ToolResult {
            let results =
                sections.iter().map(|section| apply_section(context, section, deletes_code));
            results.map(|result| result.map(lines::terminated)).collect()
        };
        let advise = |ToolError(problem)| {
            let flag = format!("put the line `{DELETES_CODE}` after `*** Begin Patch`");
            problem.replace("call again with `deletes_code` set", &flag)
        };
        // A trial on a fork shows that every section fits, each on top of those before it.
        if sections.iter().flat_map(Section::paths).count() > 1 {
            let seen = Arc::new(Mutex::new(context.seen.lock().clone()));
            let trial = ToolContext {
                view: context.view.fork().view,
                seen: seen.clone(),
                ..context.clone()
            };
            if let Err(error) = run(&trial) {
                context.seen.lock().show_as_in(&seen.lock(), |path| {
                    context.view.file(path) == trial.view.file(path)
                });
                return Err(ToolError(format!(
                    "no file was changed, so send the whole patch again: {}",
                    advise(error)
                )));
            }
        }
        let result = run(context).map_err(|error| ToolError(advise(error)))?;
        Ok(crate::text::clip(&result, context.budget().bytes()))
    }
}

fn apply_section(context: &ToolContext, section: &Section, deletes_code: bool) -> ToolResult {
    match section {
        Section::Add { path, content } => write_whole(context, path, content, deletes_code),
        Section::Delete { path } => relocate(context, &context.resolve_unlinked(path)?, None),
        Section::Update { path, to, chunks } => {
            let mut results = Vec::new();
            if to.is_none() || chunks.iter().any(|chunk| *chunk != Chunk::default()) {
                let target = Target::existing(context, path)?;
                let after = updated(context, &target, chunks)?;
                let change = target.edit(after, deletes_code)?;
                match change.edits.is_empty() {
                    true => {
                        results.push(format!("{} already reads like that.\n", change.target.name))
                    }
                    false => results.push(change.apply(context, "")?),
                }
            }
            if let Some(to) = to {
                results.push(relocate(
                    context,
                    &context.resolve_unlinked(path)?,
                    Some(&context.resolve_unlinked(to)?),
                )?);
            }
            Ok(results.concat())
        }
    }
}

fn updated(context: &ToolContext, target: &Target, chunks: &[Chunk]) -> ToolResult<Rope> {
    let text = lines::terminated(lines::to_lf(&String::from(&target.text)).into_owned());
    let replaced = envelope::apply(&text, chunks).map_err(|(number, error)| {
        let advice = "give more context, or after `@@` the line that opens its function, and change each line once";
        let place = if chunks[number - 1].has_anchor() { ", below its `@@` line" } else { "" };
        ToolError(format!("chunk {number}{place}: {}", target.explain(context, error, advice)))
    })?;
    Ok(lines::ending_like(&target.text, replaced.applied_to(text.into())))
}
