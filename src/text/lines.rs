//! Lines and their terminators.

use std::{borrow::Cow, ops::Range};

use ropey::Rope;

use super::compare;

pub(crate) type LineRange = Range<usize>;

/// The number of lines, not counting the empty one after a final newline.
pub(crate) fn count(text: &Rope) -> usize {
    text.len_lines() - usize::from(is_terminated(text))
}

/// Whether text appended to this would start on a line of its own.
pub(crate) fn is_terminated(text: &Rope) -> bool {
    text.len_bytes() == 0 || text.byte(text.len_bytes() - 1) == b'\n'
}

/// The characters that `lines` cover, clamped to the text.
pub(crate) fn chars(text: &Rope, lines: &LineRange) -> Range<usize> {
    let start_of = |line: usize| text.line_to_char(line.min(text.len_lines()));
    start_of(lines.start)..start_of(lines.end.max(lines.start))
}

pub(crate) fn slice(text: &Rope, lines: &LineRange) -> String {
    text.slice(chars(text, lines)).into()
}

/// One line, without its terminator.
pub(crate) fn content_at(text: &Rope, line: usize) -> String {
    let mut line = slice(text, &(line..line + 1));
    line.truncate(content(&line).len());
    line
}

/// The lines, without their terminators.
pub(crate) fn contents(text: &str) -> Vec<&str> {
    split(text).map(content).collect()
}

/// Splits into lines that keep their terminators.
pub(crate) fn split(text: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    text.split_inclusive('\n')
}

/// `text` without its last terminator.
pub(crate) fn content(text: &str) -> &str {
    match text.strip_suffix('\n') {
        Some(text) => text.strip_suffix('\r').unwrap_or(text),
        None => text,
    }
}

/// Whether two texts differ in nothing but terminators, the final one included.
pub(crate) fn same(a: &str, b: &str) -> bool {
    split(a).map(content).eq(split(b).map(content))
}

/// [`same`] for whole files.
pub(crate) fn same_file(a: &Rope, b: &Rope) -> bool {
    let total = count(a);
    total == count(b) && {
        let first = a.byte_to_line(compare::shared_start(a, b));
        let pairs = a.lines_at(first).zip(b.lines_at(first)).take(total.saturating_sub(first));
        pairs.map(|(a, b)| (Cow::from(a), Cow::from(b))).all(|(a, b)| content(&a) == content(&b))
    }
}

/// Whether it is empty, or one empty line.
pub(crate) fn is_blank(text: &Rope) -> bool {
    text.len_bytes() <= 2 && content(&String::from(text)).is_empty()
}

/// Each place where `lines` have all of `run` in a row. `run` is not empty.
pub(super) fn runs_of(run: &[&str], lines: &[&str]) -> impl Iterator<Item = LineRange> {
    let windows = lines.windows(run.len()).enumerate();
    windows.filter(move |(_, own)| *own == run).map(|(at, own)| at..at + own.len())
}

pub(crate) fn has_cr(text: &Rope) -> bool {
    text.chunks().any(|chunk| memchr::memchr(b'\r', chunk.as_bytes()).is_some())
}

pub(crate) fn to_lf(text: &str) -> Cow<'_, str> {
    let has_crlf = memchr::memmem::find(text.as_bytes(), b"\r\n").is_some();
    if has_crlf { text.replace("\r\n", "\n").into() } else { text.into() }
}

/// Gives every terminated line of `text` the terminator `ending`.
pub(crate) fn with_ending(text: &str, ending: &str) -> String {
    split(text)
        .flat_map(|line| [content(line), if line.ends_with('\n') { ending } else { "" }])
        .collect()
}

/// `text` with a terminator after its last line too.
pub(crate) fn terminated(mut text: String) -> String {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text
}

/// `text` with a final newline if `model` has one, and else without. An empty last line keeps its
/// terminator, since the line would go with the terminator. An empty `model` changes nothing.
pub(crate) fn ending_like(model: &Rope, mut text: Rope) -> Rope {
    let (total, end) = (count(&text), text.len_chars());
    if model.len_bytes() == 0 || total == 0 || is_terminated(model) == is_terminated(&text) {
        return text;
    }
    match content_at(&text, total - 1).chars().count() {
        _ if is_terminated(model) => text.insert_char(end, '\n'),
        0 => {}
        length => text.remove(text.line_to_char(total - 1) + length..),
    }
    text
}

/// The terminator for text that is put at `line`: that line's own, or the nearest above it.
pub(crate) fn ending_near(text: &Rope, line: usize) -> &'static str {
    let Some(last_terminated) = text.len_lines().checked_sub(2) else { return "\n" };
    let end = text.line_to_byte(line.min(last_terminated) + 1);
    if end >= 2 && text.byte(end - 2) == b'\r' { "\r\n" } else { "\n" }
}

/// The zero-based line that holds byte `offset`.
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count()
}

/// The leading spaces and tabs.
pub(crate) fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Those of the sorted `places` that overlap or adjoin `lines`.
pub(super) fn touching<'a>(places: &'a [LineRange], lines: &LineRange) -> &'a [LineRange] {
    let rest = &places[places.partition_point(|place| place.end < lines.start)..];
    &rest[..rest.partition_point(|place| place.start <= lines.end)]
}
