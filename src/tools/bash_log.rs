//! The `bash_log` tool.

use std::{collections::VecDeque, fmt::Write, time::Duration};

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolError, ToolResult,
    docs::{Docs, Example},
};
use crate::{context, shell::jobs::Job};

const MAX_WAIT_S: u64 = 3_600;
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
/// How much of a job's output comes with its start and its end.
const LAST_LINES: usize = 30;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BashLog {
    /// From the result of bash_run.
    id: usize,
    offset: Option<usize>,
    /// A regular expression to filter by.
    pattern: Option<String>,
    /// Wait this long for a job to end, or for `pattern`.
    #[serde(default)]
    wait_s: u64,
}

impl Call for BashLog {
    const NAME: &'static str = "bash_log";
    const EFFECT: Effect = Effect::Reads;
    const DOCS: Docs = Docs {
        summary: "Read or search a command's or job's output.",
        returns: "Lines with their numbers.",
        hints: &["Search first, then read around a match with `offset`."],
        edge_cases: &["A log ends at 256 MiB."],
        constraints: &["The last 32 logs are kept, and those of jobs."],
        not_for: "Output that bash_run showed whole.",
        verify_with: "",
        related: &["bash_run"],
        rare: &["offset", "wait_s"],
        examples: &[Example {
            purpose: "after `seq 500`",
            arguments: r#"{"id":1,"pattern":"^25.$","offset":258}"#,
            result: "258\t258\n259\t259\n",
        }],
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        let pattern = Regex::new(self.pattern.as_deref().unwrap_or_default());
        let pattern = pattern.map_err(|error| {
            ToolError(format!("`pattern` is not a regular expression: {error}"))
        })?;
        let job = context.shell.memory.jobs.get(self.id);
        if let Some(job) = &job {
            let (logs, skipped) =
                (&context.shell.memory.logs, self.offset.unwrap_or(1).saturating_sub(1));
            let has_match = || {
                let mut lines = logs.lines(job.id).into_iter().flatten().skip(skipped);
                self.pattern.is_some() && lines.any(|line| pattern.is_match(&line))
            };
            wait(job, Duration::from_secs(self.wait_s.min(MAX_WAIT_S)), has_match).await;
        }
        let footer = job.map(|job| job.footer());
        let listing = context.blocking(move |context| self.read(context, &pattern)).await?;
        Ok(footer.map_or(listing.clone(), |footer| format!("{}\n{footer}", listing.trim_end())))
    }
}

/// Until the job has ended, `is_done` holds, or the time is up.
pub(super) async fn wait(job: &Job, limit: Duration, is_done: impl Fn() -> bool) {
    let watch = async {
        while !tokio::task::block_in_place(&is_done)
            && tokio::time::timeout(LOOK_INTERVAL, job.ended()).await.is_err()
        {}
    };
    _ = tokio::time::timeout(limit, watch).await;
}

/// With how the job stands.
pub(super) fn last_lines(context: &ToolContext, job: &Job) -> String {
    let (footer, mut last, mut count) = (job.footer(), VecDeque::new(), 0);
    tokio::task::block_in_place(|| {
        for line in context.shell.memory.logs.lines(job.id).into_iter().flatten() {
            count += 1;
            last.push_back(crate::text::ellipsize(&line, 200) + "\n");
            last.drain(..last.len().saturating_sub(LAST_LINES));
        }
    });
    let gap = (count > last.len()).then(|| format!("[lines 1-{} left out]\n", count - last.len()));
    gap.into_iter().chain(last).chain([footer]).collect()
}

impl BashLog {
    fn read(self, context: &ToolContext, pattern: &Regex) -> ToolResult {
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
