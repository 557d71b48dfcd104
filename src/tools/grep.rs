//! The `grep` tool, on ripgrep's crates.

mod hits;

use std::fmt::Write;

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use self::hits::{Found, Line, Wanted};
use super::{
    Call, Effect, ToolContext, ToolError, ToolResult,
    docs::{Docs, Example},
    search::{Area, Glob},
};
use crate::{
    context,
    workspace::{FilePath, Listed, Skipped},
};

const DEFAULT_RESULTS: usize = 100;
const MAX_RESULTS: usize = 2_000;
const MAX_CONTEXT: usize = 50;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Grep {
    pattern: String,
    /// A file or folder, also outside the workspace; by default all.
    path: Option<String>,
    /// Only such files, as `*.py`; after `!`, all others.
    glob: Option<String>,
    #[serde(default)]
    files_only: bool,
    /// Lines around each match.
    #[serde(default)]
    context: usize,
    /// By default 100.
    max_results: Option<usize>,
    #[serde(default)]
    offset: usize,
    /// What other agents have in place of `(?i)`.
    #[schemars(skip)]
    #[serde(default, alias = "-i", alias = "case_insensitive", alias = "ignoreCase")]
    ignore_case: bool,
}

impl Call for Grep {
    const NAME: &'static str = "grep";
    const EFFECT: Effect = Effect::Reads;
    const DOCS: Docs = Docs {
        summary: "Search file contents for a regular expression.",
        returns: "Each file's path, then its lines with their numbers; `>` marks a match.",
        hints: &["`(?i)` ignores case.", "Escape `(`, `[` and `.` to match them as they are."],
        edge_cases: &[
            "Unsaved text and your edits are searched.",
            "Ignored files are skipped unless `path` names them.",
            "Of a very long line, the part around the match is shown.",
        ],
        constraints: &["A match lies within one line.", "No binary or secret files."],
        not_for: "File names; use find_files.",
        verify_with: "",
        related: &["find_files", "read_file"],
        rare: &["files_only", "context", "max_results", "offset"],
        examples: &[Example {
            purpose: "with context",
            arguments: r#"{"pattern":"log\\(","path":"src","context":1}"#,
            result: "src/shop.py\n  3\tdef total(price):\n> 4\t    log(price)\n  5\t    return price * (1 + TAX)\n",
        }],
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        let context = context.for_reading(self.path.as_deref()).await?;
        context.blocking(|context| self.search(context)).await
    }
}

impl Grep {
    fn search(self, context: &ToolContext) -> ToolResult {
        let area = Area::new(context, self.path.as_deref())?;
        let glob =
            self.glob.as_deref().filter(|glob| !glob.is_empty()).map(Glob::new).transpose()?;
        let page =
            self.max_results.filter(|count| *count > 0).unwrap_or(DEFAULT_RESULTS).min(MAX_RESULTS);
        let (matches, around) = (self.offset.saturating_add(page), self.context.min(MAX_CONTEXT));
        let search = |pattern: &str,
                      wanted: Wanted|
         -> Result<(Found, Skipped), grep_regex::Error> {
            let (matcher, found) = (self.matcher(pattern)?, Mutex::new(Found::default()));
            let skipped = area.walk(glob.as_ref(), || {
                let (mut searcher, matcher, found) = (wanted.searcher(), matcher.clone(), &found);
                move |path: &FilePath, listed: Listed| {
                    let hits = hits::in_file(&mut searcher, &matcher, path, &listed, wanted);
                    found.lock().add(path, hits, wanted);
                }
            });
            Ok((found.into_inner(), skipped))
        };
        let (wanted, literal) =
            (Wanted { matches, around, files_only: self.files_only }, regex::escape(&self.pattern));
        let (found, skipped) = match search(&self.pattern, wanted) {
            Ok(outcome) => outcome,
            Err(error) => {
                let found = search(&literal, wanted).ok().filter(|(found, _)| found.total > 0);
                let problem = || {
                    ToolError(format!(
                        "`pattern` is not a regular expression for one line, nor found as it is: {error}"
                    ))
                };
                let listing = self.render(context, found.ok_or_else(problem)?.0, wanted);
                return Ok(
                    listing + "[`pattern` is no regular expression, so it was taken as it is.]\n"
                );
            }
        };
        if found.total > 0 {
            return Ok(self.render(context, found, wanted));
        }

        let others = [
            ("Taken as it is, and not as a regular expression, it is in", literal),
            ("With `|` for `\\|`, it matches in", self.pattern.replace("\\|", "|")),
            ("With `(?i)` to ignore case, it matches in", format!("(?i){}", self.pattern)),
        ];
        let other = others.into_iter().filter(|(_, pattern)| *pattern != self.pattern).find_map(
            |(label, pattern)| {
                let (found, _) =
                    search(&pattern, Wanted { matches: MAX_RESULTS, around: 0, files_only: true })
                        .ok()?;
                area.list(label, found.files.into_keys().collect())
            },
        );
        let no_files =
            (found.searched == 0 && glob.is_some()).then(|| "No file matches `glob`.".to_owned());
        let unread = area.list("Binary or too large, and not searched", found.unread);
        let reasons =
            [no_files, other, unread].into_iter().flatten().chain(area.describe(&skipped));
        Ok(["No matches.".to_owned()].into_iter().chain(reasons).collect::<Vec<_>>().join("\n"))
    }

    fn matcher(&self, pattern: &str) -> Result<RegexMatcher, grep_regex::Error> {
        let mut builder = RegexMatcherBuilder::new();
        builder.case_insensitive(self.ignore_case).multi_line(true).crlf(true);
        builder.line_terminator(Some(b'\n')).build(pattern)
    }

    fn render(&self, context: &ToolContext, found: Found, wanted: Wanted) -> String {
        let (mut listing, shown, noun) = match self.files_only {
            true => {
                let page = found.files.keys().take(wanted.matches).skip(self.offset);
                let (listing, count) = context.budget().take(page.map(|path| context.name(path)));
                (listing, count, "files")
            }
            false => {
                let (listing, count) = self.lines(context, &found, wanted);
                (listing, count, "matches")
            }
        };
        let (end, total) = (self.offset.saturating_add(shown.max(1)), found.total);
        if listing.is_empty() {
            _ = write!(listing, "No more {noun}: `offset` is past all {total}.");
        } else if end < total {
            _ = writeln!(
                listing,
                "[{shown} of {total} {noun}. Go on with offset={end}, or narrow the search.]"
            );
        }
        listing
    }

    /// The listing, and how many matches it has.
    fn lines(&self, context: &ToolContext, found: &Found, wanted: Wanted) -> (String, usize) {
        let Wanted { matches: wanted, around, .. } = wanted;
        let mut rows: Vec<(&FilePath, Option<&Line>)> = Vec::new();
        let mut index = 0;
        for (path, hits) in &found.files {
            let matches = hits.lines.iter().filter(|line| line.is_match);
            let on_page: Vec<_> =
                (matches.zip(index..).filter(|(_, index)| (self.offset..wanted).contains(index)))
                    .map(|(line, _)| line.number)
                    .collect();
            index += hits.matches;
            let (Some(&first), Some(&last)) = (on_page.first(), on_page.last()) else { continue };
            let reach = |line: &Line| if line.is_match { 0 } else { around };
            let shown = hits.lines.iter().filter(|line| {
                line.number + reach(line) >= first && line.number <= last + reach(line)
            });
            rows.extend(std::iter::once(None).chain(shown.map(Some)).map(|line| (path, line)));
        }
        let (listing, count) = context.budget().take(rows.iter().map(|(path, line)| match line {
            Some(line) => {
                format!("{} {}\t{}", if line.is_match { '>' } else { ' ' }, line.number, line.text)
            }
            None => context.name(path),
        }));
        rows.truncate(count);

        for file in rows.chunk_by(|a, b| a.0 == b.0) {
            if let Ok(text) = context.view.read(file[0].0) {
                let text = context::as_shown(file[0].0, &text).unwrap_or(text);
                let shown = file
                    .iter()
                    .filter_map(|(_, line)| *line)
                    .map(|line| line.number - 1..line.number);
                context.seen.lock().show(file[0].0, &text, shown);
            }
        }
        let shown = rows.iter().filter(|(_, line)| line.is_some_and(|line| line.is_match)).count();
        (listing, shown)
    }
}
