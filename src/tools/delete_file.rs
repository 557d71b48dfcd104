//! The `delete_file` tool.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolResult,
    docs::{Docs, Example},
    relocate::relocate,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DeleteFile {
    file_path: String,
}

impl Call for DeleteFile {
    const NAME: &'static str = "delete_file";
    const EFFECT: Effect = Effect::Edits;
    const DOCS: Docs = Docs {
        summary: "Delete a file or a folder.",
        returns: "A confirmation.",
        hints: &["Check with grep that nothing uses it."],
        edge_cases: &[
            "Your edits of the file are dropped.",
            "Of a folder, the ignored and secret files stay.",
            "A folder that an accept leaves empty is removed.",
        ],
        constraints: &["No links or files over 20 MiB."],
        not_for: "Renaming; use move_file.",
        verify_with: "grep",
        related: &["move_file"],
        rare: &[],
        examples: &[Example {
            purpose: "one file",
            arguments: r#"{"file_path":"notes.txt"}"#,
            result: "Deleted notes.txt.",
        }],
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        context
            .blocking(move |context| {
                relocate(context, &context.resolve_unlinked(&self.file_path)?, None)
            })
            .await
    }
}
