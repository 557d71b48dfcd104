//! The `bash_log` tool.

use std::fmt::Write;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolError, ToolResult,
    docs::{Docs, Example},
};
use crate::context;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BashLog {
    /// From the result of bash_run.
    id: usize,
    offset: Option<usize>,
    /// A regular expression to filter by.
    pattern: Option<String>,
}

impl Call for BashLog {
    const NAME: &'static str = "bash_log";
    const EFFECT: Effect = Effect::Reads;
    const DOCS: Docs = Docs {
        summary: "Read or search a command's whole output.",
        returns: "Lines with their numbers.",
        hints: &["Search first, then read around a match with `offset`."],
        edge_cases: &["A log ends at 256 MiB."],
        constraints: &["The last 32 logs are kept."],
        not_for: "Output that bash_run showed whole.",
        verify_with: "",
        related: &["bash_run"],
        rare: &[],
        examples: &[Example {
            purpose: "after `seq 500`",
            arguments: r#"{"id":1,"pattern":"^25.$","offset":258}"#,
            result: "258\t258\n259\t259\n",
        }],
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        context.blocking(|context| self.read(context)).await
    }
}

impl BashLog {
    fn read(self, context: &ToolContext) -> ToolResult {
        let pattern = Regex::new(self.pattern.as_deref().unwrap_or_default());
        let pattern = pattern.map_err(|error| {
            ToolError(format!("`pattern` is not a regular expression: {error}"))
        })?;
        let lines = context
            .shell
            .memory
            .logs
            .lines(self.id)
            .ok_or_else(|| ToolError(format!("there is no log {}", self.id)))?;
        let lines = lines
            .zip(1..)
            .skip(self.offset.unwrap_or(1).saturating_sub(1))
            .take_while(|_| !context.cancel.is_cancelled());
        let mut matching = lines.filter(|(line, _)| pattern.is_match(line)).peekable();
        let mut numbers: Vec<usize> = Vec::new();
        let (mut listing, count) =
            context.budget().take(matching.by_ref().map(|(line, number)| {
                numbers.push(number);
                format!("{number}\t{}", crate::text::ellipsize(&line, context::MAX_LINE_CHARS))
            }));
        match numbers.get(count).copied().or_else(|| matching.peek().map(|(_, number)| *number)) {
            Some(next) => _ = writeln!(listing, "[Go on with offset={next}.]"),
            None if count == 0 => listing.push_str("No lines."),
            None => {}
        }
        Ok(listing)
    }
}
