//! The `read_file` tool.

use std::fmt::Write;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolError, ToolResult,
    docs::{Docs, Example},
};
use crate::{
    context,
    text::{counted, fence, lines},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadFile {
    file_path: String,
    offset: Option<usize>,
    limit: Option<usize>,
    /// By default `numbered`. A `snippet` is a fenced block.
    format: Option<Format>,
    /// For very long lines: where to start, from 1.
    column: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    Numbered,
    Plain,
    Snippet,
}

impl Call for ReadFile {
    const NAME: &'static str = "read_file";
    const EFFECT: Effect = Effect::Reads;
    const DOCS: Docs = Docs {
        summary: "Read a text file, or `limit` lines of it from line `offset`.",
        returns: "Each line after its number and a tab, which are not part of the file.",
        hints: &["Read several files in one reply.", "You see unsaved text and your own edits."],
        edge_cases: &["A long result is cut, and ends with the offset to go on from."],
        constraints: &["No binary files, secret files or files over 20 MiB."],
        not_for: "Finding text; use grep.",
        verify_with: "",
        related: &["grep", "find_files", "edit_file"],
        rare: &["column", "format"],
        examples: &[
            Example {
                purpose: "two lines",
                arguments: r#"{"file_path":"src/shop.py","offset":3,"limit":2}"#,
                result: "3\tdef total(price):\n4\t    log(price)\n[Lines 3-4 of 5. Go on with offset=5.]\n",
            },
            Example {
                purpose: "without numbers",
                arguments: r#"{"file_path":"notes.txt","format":"plain"}"#,
                result: "Ship on Friday.\n",
            },
        ],
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        context.blocking(|context| self.read(context)).await
    }
}

impl ReadFile {
    fn read(self, context: &ToolContext) -> ToolResult {
        let path = context.resolve(&self.file_path)?;
        let text = context.view.read(&path).map_err(context.about(&path))?;
        let (name, total) = (context.name(&path), lines::count(&text));
        let first = self.offset.unwrap_or(1).saturating_sub(1);
        if first >= total.max(1) {
            return Err(ToolError(format!("{name} has only {}", counted(total, "line"))));
        }
        let limit = self.limit.filter(|limit| *limit > 0).unwrap_or(total);
        let (format, column) =
            (self.format.unwrap_or(Format::Numbered), self.column.unwrap_or(1).saturating_sub(1));
        let (listing, count) = context.budget().take((first..total).take(limit).map(|line| {
            let content = context::line_from(&text, line, column);
            if format == Format::Numbered { format!("{}\t{content}", line + 1) } else { content }
        }));
        let end = first + count;
        context.seen.lock().show(&path, &text, Some(first..end));

        let mut result = match format {
            _ if total == 0 => "[The file is empty.]\n".to_owned(),
            Format::Numbered | Format::Plain => listing,
            Format::Snippet => {
                let language = path.extension().unwrap_or_default().to_string_lossy();
                format!("{name}:{}-{end}\n{}\n", first + 1, fence::wrap(&listing, &language))
            }
        };
        if end < total {
            _ = writeln!(
                result,
                "[Lines {}-{end} of {total}. Go on with offset={}.]",
                first + 1,
                end + 1
            );
        }
        Ok(result)
    }
}
