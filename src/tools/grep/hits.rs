//! Searching one file, and keeping as many of all files' matches as a page needs.

use std::{collections::BTreeMap, io};

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};

use crate::{
    context::{self, MAX_LINE_CHARS},
    text::{decode, lines, notebook},
    workspace::{File, FilePath, Listed, MAX_FILE_BYTES},
};

/// How much of a very long line is shown, and how much of that comes before the match.
const WINDOW_CHARS: usize = 400;
const LEAD_CHARS: usize = 150;

#[derive(Clone, Copy)]
pub(super) struct Wanted {
    /// Matches past this many are only counted.
    pub(super) matches: usize,
    pub(super) around: usize,
    /// Each file counts as one match.
    pub(super) files_only: bool,
}

pub(super) struct Line {
    pub(super) number: usize,
    pub(super) is_match: bool,
    pub(super) text: String,
}

/// The first matches in order of path, however the threads find them, and a count of all.
#[derive(Default)]
pub(super) struct Found {
    pub(super) files: BTreeMap<FilePath, Hits>,
    kept: usize,
    pub(super) total: usize,
    pub(super) searched: usize,
    pub(super) unread: Vec<FilePath>,
}

#[derive(Default)]
pub(super) struct Hits {
    pub(super) lines: Vec<Line>,
    pub(super) matches: usize,
}

struct Collector<'a> {
    matcher: &'a RegexMatcher,
    wanted: Wanted,
    hits: Hits,
    is_binary: bool,
}

impl Wanted {
    pub(super) fn searcher(self) -> Searcher {
        SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(usize::try_from(MAX_FILE_BYTES).ok())
            .before_context(self.around)
            .after_context(self.around)
            .build()
    }
}

/// `None` if the file cannot be read as text.
pub(super) fn in_file(
    searcher: &mut Searcher,
    matcher: &RegexMatcher,
    path: &FilePath,
    listed: &Listed,
    wanted: Wanted,
) -> Option<Hits> {
    let text = match listed {
        Listed::OnDisk if notebook::is_notebook(path) => Some(File::read(path)?.text()?.clone()),
        Listed::OnDisk => None,
        Listed::Text(text) => Some((*text).clone()),
        // The disk may have it in an encoding that the searcher reads.
        Listed::NotText => None,
    };
    let mut collector = Collector { matcher, wanted, hits: Hits::default(), is_binary: false };
    match text.map(|text| String::from(context::as_shown(path, &text).unwrap_or(text))) {
        Some(text) => searcher.search_slice(matcher, text.as_bytes(), &mut collector).ok()?,
        None => searcher.search_path(matcher, path, &mut collector).ok()?,
    }
    (!collector.is_binary).then_some(collector.hits)
}

impl Found {
    pub(super) fn add(&mut self, path: &FilePath, hits: Option<Hits>, wanted: Wanted) {
        self.searched += 1;
        let Some(hits) = hits else { return self.unread.push(path.clone()) };
        if hits.matches == 0 {
            return;
        }
        self.total += hits.matches;
        self.kept += hits.matches;
        self.files.insert(path.clone(), hits);
        while let Some(last) =
            self.files.last_entry().filter(|last| self.kept - last.get().matches >= wanted.matches)
        {
            self.kept -= last.remove().matches;
        }
    }
}

impl Collector<'_> {
    fn keep(&mut self, number: Option<u64>, bytes: &[u8], is_match: bool) {
        if self.hits.matches <= self.wanted.matches && !self.wanted.files_only {
            let text = self.around_match(lines::content(&decode(bytes).text));
            let number = number.and_then(|number| usize::try_from(number).ok()).unwrap_or(1);
            self.hits.lines.push(Line { number, is_match, text });
        }
    }

    fn around_match(&self, line: &str) -> String {
        let length = line.chars().count();
        if length <= MAX_LINE_CHARS {
            return line.to_owned();
        }
        let at = self.matcher.find(line.as_bytes()).ok().flatten().map_or(0, |found| found.start());
        let start = line[..line.floor_char_boundary(at)].chars().count().saturating_sub(LEAD_CHARS);
        let window: String = line.chars().skip(start).take(WINDOW_CHARS).collect();
        let [before, after] =
            [start > 0, start + WINDOW_CHARS < length].map(|is_cut| if is_cut { "…" } else { "" });
        format!(
            "{before}{window}{after} [of {length} characters; read_file with column={} has more]",
            start + 1
        )
    }
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        self.hits.matches += 1;
        self.keep(found.line_number(), found.bytes(), true);
        Ok(!self.wanted.files_only)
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
