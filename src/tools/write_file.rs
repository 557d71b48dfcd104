//! The `write_file` tool.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolResult,
    change::write_whole,
    docs::{Docs, Example},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteFile {
    file_path: String,
    content: String,
    /// Only if a refusal asks for it.
    #[serde(default)]
    deletes_code: bool,
}

impl Call for WriteFile {
    const NAME: &'static str = "write_file";
    const EFFECT: Effect = Effect::Edits;
    const DOCS: Docs = Docs {
        summary: "Create a file, or replace all of its text.",
        returns: "What was written.",
        hints: &["Missing folders are created."],
        edge_cases: &[
            "An existing file keeps its line endings, its final newline, and what the user changed since you read it.",
            "To add a missing final newline, change nothing else.",
        ],
        constraints: &[
            "Read what you replace first.",
            "Write every line: a comment that stands in for existing code is refused.",
        ],
        not_for: "Small changes; use edit_file.",
        verify_with: "bash_run",
        related: &["edit_file", "move_file"],
        rare: &["deletes_code"],
        examples: &[Example {
            purpose: "a new file",
            arguments: r#"{"file_path":"tests/test_shop.py","content":"import shop\n"}"#,
            result: "Created tests/test_shop.py with 1 line.",
        }],
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        if self.file_path.ends_with('/') {
            return Err("only text files can be written, not folders or binary data".into());
        }
        let write = move |context: &ToolContext| {
            write_whole(context, &self.file_path, &self.content, self.deletes_code)
        };
        context.blocking(write).await
    }
}
