//! The `diagnostics` tool.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolResult,
    docs::{Docs, Example},
};
use crate::{context::lookup, host::LookupResult};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Diagnostics {
    file_path: Option<String>,
    #[serde(default)]
    offset: usize,
}

impl Call for Diagnostics {
    const NAME: &'static str = "diagnostics";
    const EFFECT: Effect = Effect::Reads;
    const DOCS: Docs = Docs {
        summary: "List the editor's errors and warnings, for a file or all.",
        not_for: "Checking your edits, which the editor has not seen.",
        examples: &[Example {
            purpose: "one file",
            arguments: r#"{"file_path":"src/shop.py"}"#,
            result: "src/shop.py:4: `log` is not defined\n[This describes the user's buffers, without your edits. Line numbers are as in read_file.]",
        }],
        ..Docs::NONE
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        let path = self
            .file_path
            .filter(|path| !path.is_empty())
            .map(|path| context.resolve(&path))
            .transpose()?;
        let results =
            context.user.look_up(lookup::diagnostics_of(&context.view, path.as_ref())).await;
        let results =
            results.ok_or("the editor has shared no diagnostics; run the compiler or linter")?;
        report(&context, results, self.offset).await
    }
}

pub(super) async fn report(
    context: &ToolContext,
    results: Vec<LookupResult>,
    offset: usize,
) -> ToolResult {
    let describe = move |context: &ToolContext| {
        let lines: Vec<_> =
            lookup::describe(&context.view, &results).into_iter().map(|(_, line)| line).collect();
        let page = if lines.is_empty() { "None.\n".into() } else { context.page(lines, offset) };
        Ok(format!(
            "{page}[This describes the user's buffers, without your edits. Line numbers are as in read_file.]"
        ))
    };
    context.blocking(describe).await
}
