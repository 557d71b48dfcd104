//! The `move_file` tool.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolResult,
    docs::{Docs, Example},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct MoveFile {
    file_path: String,
    /// With the file name.
    to: String,
}

impl Call for MoveFile {
    const NAME: &'static str = "move_file";
    const EFFECT: Effect = Effect::Edits;
    const DOCS: Docs = Docs {
        summary: "Move or rename one file.",
        returns: "A confirmation.",
        hints: &["References to it are not updated; find them with grep."],
        edge_cases: &["Your edits move with it.", "Missing folders are created."],
        constraints: &["`to` must not exist.", "No folders or links."],
        not_for: "Copying; use write_file.",
        verify_with: "grep",
        related: &["delete_file", "grep"],
        rare: &[],
        examples: &[Example {
            purpose: "into a new folder",
            arguments: r#"{"file_path":"notes.txt","to":"docs/notes.md"}"#,
            result: "Moved notes.txt to docs/notes.md.",
        }],
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        if self.to.ends_with('/') {
            return Err("`to` must end with the file's name".into());
        }
        let rename = move |context: &ToolContext| {
            let (from, to) =
                (context.resolve_unlinked(&self.file_path)?, context.resolve_unlinked(&self.to)?);
            context.view.rename(&from, &to).map_err(context.about(&from))?;
            context.seen.lock().moved(&from, Some(&to));
            Ok(format!("Moved {} to {}.", context.name(&from), context.name(&to)))
        };
        context.blocking(rename).await
    }
}
