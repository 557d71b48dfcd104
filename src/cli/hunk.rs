//! Drawing a hunk with the code around it.

use std::path::Path;

use anstyle::Style;
use ropey::Rope;

use super::ink::{self, CYAN, DIM, GREEN, Line, RED};
use crate::{
    host::{HunkInfo, HunkKind},
    syntax,
    text::lines,
};

const CONTEXT: usize = 3;
/// Colours depend on what comes before, such as the start of a long string.
const MAX_LINES_PARSED_ABOVE: usize = 300;

/// `text` is the user's file, if they have one.
pub(super) fn draw(hunk: &HunkInfo, text: Option<&Rope>) {
    let path = Path::new(&hunk.path);
    let language = path.extension().unwrap_or_default().to_string_lossy();
    let start = hunk.range.start.line as usize;
    let end = hunk.range.end.line as usize + usize::from(hunk.range.end.character > 0);
    // A change to the whole file has a description in place of its lines.
    let is_in_place = |text: &&Rope| {
        hunk.kind == HunkKind::Edit
            && end <= lines::count(text)
            && lines::same(&lines::slice(text, &(start..end)), &hunk.old_text)
    };
    let empty = Rope::new();
    let (text, start, end) =
        text.filter(is_in_place).map_or((&empty, 0, 0), |text| (text, start, end));

    let mut around = syntax::outline(path, &String::from(text));
    around.retain(|symbol| symbol.lines.start < start && start < symbol.lines.end);
    let definition = around.last().map(|symbol| format!(" {}", symbol.signature));
    Line::of(CYAN.bold(), &heading(hunk)).and(DIM, &definition.unwrap_or_default()).print();

    let shown = start.saturating_sub(CONTEXT);
    let first = around.first().map_or(shown, |symbol| symbol.lines.start.min(shown));
    let first = first.max(start.saturating_sub(MAX_LINES_PARSED_ABOVE));
    let above = lines::slice(text, &(first..start));
    let below = lines::slice(text, &(end..lines::count(text).min(end + CONTEXT)));
    let side = |own: &str, at: usize, colour: Style| {
        let starts: Vec<_> = own.char_indices().map(|(at, _)| at).chain([own.len()]).collect();
        let words = hunk.words.iter().map(|word| starts[word[at]]..starts[word[at + 1]]);
        let words: Vec<_> = words.collect();
        let ending = if own.is_empty() || own.ends_with('\n') { "" } else { "\n" };
        let restyle = |byte: usize, style| match byte.checked_sub(above.len()) {
            Some(byte) if words.iter().any(|word| word.contains(&byte)) => colour.invert(),
            Some(byte) if byte < own.len() && colour == RED => RED,
            _ => style,
        };
        let mut all = ink::code(&language, &format!("{above}{own}{ending}{below}"), restyle);
        let mut own_lines = all.split_off(start - first);
        let rest = own_lines.split_off(lines::split(own).count());
        [all, own_lines, rest]
    };
    let [above_lines, removed, _] = side(&hunk.old_text, 0, RED);
    let [_, added, below_lines] = side(&hunk.new_text, 2, GREEN);

    let digits = (end + added.len().max(removed.len()) + CONTEXT).to_string().len();
    let print = |rows: &[Line], number: usize, sign: char, style: Style| {
        for (index, row) in rows.iter().enumerate() {
            Line::of(style, &format!("{:digits$} {sign} ", number + index + 1))
                .then(row.clone())
                .print();
        }
    };
    print(&above_lines[shown - first..], shown, ' ', DIM);
    print(&removed, start, '-', RED);
    print(&added, start, '+', GREEN.bold());
    print(&below_lines, start + added.len(), ' ', DIM);
}

fn heading(hunk: &HunkInfo) -> String {
    let place = match (hunk.kind, &hunk.new_path) {
        (_, Some(to)) => format!("rename {} to {to}", hunk.path),
        (HunkKind::Create, _) => format!("create {}", hunk.path),
        (HunkKind::Delete, _) => format!("delete {}", hunk.path),
        _ => format!("{}:{}", hunk.path, hunk.range.start.line + 1),
    };
    let conflict = if hunk.conflict { " (conflict: this replaces your own change)" } else { "" };
    format!("@@ {place}{conflict}")
}
