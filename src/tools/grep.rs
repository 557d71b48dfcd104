//! The `grep` tool, on ripgrep's crates.

use std::{collections::BTreeMap, fmt::Write, io};

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolError, ToolResult,
    docs::{Docs, Example},
    find_files::search_roots,
};
use crate::{
    context::MAX_LINE_CHARS,
    text::{ellipsize, lines},
    workspace::{FilePath, Listed, MAX_FILE_BYTES},
};

const DEFAULT_RESULTS: usize = 100;
const MAX_RESULTS: usize = 2_000;
const MAX_CONTEXT: usize = 50;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Grep {
    pattern: String,
    /// A file or folder; by default all.
    path: Option<String>,
    /// Lines around each match.
    #[serde(default)]
    context: usize,
    /// By default 100.
    max_results: Option<usize>,
    #[serde(default)]
    offset: usize,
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
        ],
        constraints: &["A match lies within one line.", "No binary or secret files."],
        not_for: "File names; use find_files.",
        verify_with: "",
        related: &["find_files", "read_file"],
        rare: &["offset"],
        examples: &[Example {
            purpose: "with context",
            arguments: r#"{"pattern":"log\\(","path":"src","context":1}"#,
            result: "src/shop.py\n  3\tdef total(price):\n> 4\t    log(price)\n  5\t    return price * (1 + TAX)\n",
        }],
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        context.blocking(|context| self.search(context)).await
    }
}

struct Line {
    number: usize,
    is_match: bool,
    text: String,
}

/// The first matches in order of path, however the threads find them, and a count of all.
#[derive(Default)]
struct Found {
    files: BTreeMap<FilePath, Hits>,
    kept: usize,
    total: usize,
}

#[derive(Default)]
struct Hits {
    lines: Vec<Line>,
    matches: usize,
    /// Matches past this many are only counted.
    wanted: usize,
    is_binary: bool,
}

impl Grep {
    fn search(self, context: &ToolContext) -> ToolResult {
        let matcher = RegexMatcherBuilder::new()
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build(&self.pattern);
        let matcher = matcher.map_err(|error| {
            ToolError(format!("`pattern` is not a regular expression: {error}"))
        })?;
        let page =
            self.max_results.filter(|count| *count > 0).unwrap_or(DEFAULT_RESULTS).min(MAX_RESULTS);
        let (wanted, around) = (self.offset.saturating_add(page), self.context.min(MAX_CONTEXT));

        let found = Mutex::new(Found::default());
        for root in search_roots(context, self.path.as_deref())? {
            context.view.walk(&root, &context.cancel, || {
                let mut searcher = SearcherBuilder::new()
                    .binary_detection(BinaryDetection::quit(0))
                    .heap_limit(usize::try_from(MAX_FILE_BYTES).ok())
                    .before_context(around)
                    .after_context(around)
                    .build();
                let (matcher, found) = (matcher.clone(), &found);
                move |path: &FilePath, listed: Listed| {
                    if let Some(hits) = search_file(&mut searcher, &matcher, path, &listed, wanted)
                    {
                        found.lock().add(path, hits);
                    }
                }
            });
        }
        Ok(self.render(context, found.into_inner(), wanted, around))
    }

    fn render(&self, context: &ToolContext, found: Found, wanted: usize, around: usize) -> String {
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
        let (mut listing, count) =
            context.budget().take(rows.iter().map(|(path, line)| match line {
                Some(line) => format!(
                    "{} {}\t{}",
                    if line.is_match { '>' } else { ' ' },
                    line.number,
                    line.text
                ),
                None => context.name(path),
            }));
        rows.truncate(count);

        for file in rows.chunk_by(|a, b| a.0 == b.0) {
            if let Ok(text) = context.view.read(file[0].0) {
                let shown = file
                    .iter()
                    .filter_map(|(_, line)| *line)
                    .map(|line| line.number - 1..line.number);
                context.seen.lock().show(file[0].0, &text, shown);
            }
        }
        let shown = rows.iter().filter(|(_, line)| line.is_some_and(|line| line.is_match)).count();
        let end = self.offset.saturating_add(shown.max(1));
        if rows.is_empty() {
            listing.push_str("No matches.");
        } else if end < found.total {
            _ = writeln!(
                listing,
                "[{shown} of {} matches. Go on with offset={end}, or narrow the search.]",
                found.total
            );
        }
        listing
    }
}

fn search_file(
    searcher: &mut Searcher,
    matcher: &RegexMatcher,
    path: &FilePath,
    listed: &Listed,
    wanted: usize,
) -> Option<Hits> {
    let mut hits = Hits { wanted, ..Hits::default() };
    // A file that cannot be read is passed over, as ripgrep does.
    match listed {
        Listed::OnDisk => searcher.search_path(matcher, path, &mut hits).ok()?,
        Listed::Text(text) => {
            searcher.search_slice(matcher, String::from(*text).as_bytes(), &mut hits).ok()?
        }
        Listed::NotText => return None,
    }
    (hits.matches > 0 && !hits.is_binary).then_some(hits)
}

impl Found {
    fn add(&mut self, path: &FilePath, hits: Hits) {
        let wanted = hits.wanted;
        self.total += hits.matches;
        self.kept += hits.matches;
        self.files.insert(path.clone(), hits);
        while let Some(last) =
            self.files.last_entry().filter(|last| self.kept - last.get().matches >= wanted)
        {
            self.kept -= last.remove().matches;
        }
    }
}

impl Hits {
    fn keep(&mut self, number: Option<u64>, bytes: &[u8], is_match: bool) {
        if self.matches <= self.wanted {
            let text = ellipsize(lines::content(&String::from_utf8_lossy(bytes)), MAX_LINE_CHARS);
            let number = number.and_then(|number| usize::try_from(number).ok()).unwrap_or(1);
            self.lines.push(Line { number, is_match, text });
        }
    }
}

impl Sink for Hits {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        self.matches += 1;
        self.keep(found.line_number(), found.bytes(), true);
        Ok(true)
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext) -> io::Result<bool> {
        self.keep(line.line_number(), line.bytes(), false);
        Ok(true)
    }

    fn binary_data(&mut self, _: &Searcher, _: u64) -> io::Result<bool> {
        self.is_binary = true;
        Ok(false)
    }
}
