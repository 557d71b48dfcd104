//! The `move_file` tool.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolResult,
    docs::{Docs, Example},
    relocate::relocate,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct MoveFile {
    file_path: String,
    /// The whole new path.
    to: String,
}

impl Call for MoveFile {
    const NAME: &'static str = "move_file";
    const EFFECT: Effect = Effect::Edits;
    const DOCS: Docs = Docs {
        summary: "Move or rename a file or a folder.",
        returns: "A confirmation.",
        hints: &["References to it are not updated; find them with grep."],
        edge_cases: &[
            "Your edits move with it.",
            "Missing folders are created, and those that an accept leaves empty are removed.",
            "A file moves into `to` if that is a folder.",
            "Of a folder, the ignored and secret files stay.",
        ],
        constraints: &["No file is overwritten.", "No links."],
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
        let rename = move |context: &ToolContext| {
            let (from, mut to) =
                (context.resolve_unlinked(&self.file_path)?, context.resolve_unlinked(&self.to)?);
            let is_file = context.view.file(&from).is_some() && !from.is_dir();
            if let Some(name) =
                from.file_name().filter(|_| is_file && (self.to.ends_with('/') || to.is_dir()))
            {
                to = context.resolve_unlinked(&to.join(name).to_string_lossy())?;
            }
            relocate(context, &from, Some(&to))
        };
        context.blocking(rename).await
    }
}
