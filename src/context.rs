//! What goes into a prompt.

pub(crate) mod authored;
pub(crate) mod changes;
mod environment;
pub(crate) mod findings;
mod front_matter;
mod instructions;
pub(crate) mod layers;
pub(crate) mod lookup;
pub(crate) mod map;
pub(crate) mod mentions;
pub(crate) mod piece;
pub(crate) mod playbook;
pub(crate) mod prompts;
pub(crate) mod rewrite;
pub(crate) mod skills;
pub(crate) mod system;

use std::fmt::Write;

use ropey::Rope;

use crate::{
    host::HunkKind,
    syntax,
    text::{
        ellipsize, fence,
        lines::{self, LineRange},
        notebook::{self, Notebook},
    },
    workspace::{Note, Scope, Selection, Verdict},
};

pub(crate) const MAX_LINE_CHARS: usize = 2_000;
const MAX_LINES: usize = 2_000;

/// How much one piece of a prompt may take: 2,000 lines, or a quarter of the context window.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    bytes: usize,
    lines: usize,
}

impl Budget {
    pub(crate) fn for_window(bytes: usize) -> Self {
        Self { bytes: bytes / 4, lines: MAX_LINES }
    }

    pub(crate) fn bytes(self) -> usize {
        self.bytes
    }

    /// The first of `lines` that fit, and how many those are. One always does, so paging advances.
    pub(crate) fn take(self, lines: impl Iterator<Item = String>) -> (String, usize) {
        let (mut text, mut count) = (String::new(), 0);
        for line in lines.take(self.lines) {
            if count > 0 && text.len() + line.len() >= self.bytes {
                break;
            }
            text.extend([&line, "\n"]);
            count += 1;
        }
        (text, count)
    }
}

/// Describes what the user is looking at, and returns the lines that this shows.
pub(crate) fn selection(selection: &Selection, name: &str, budget: Budget) -> (String, LineRange) {
    let Some(chars) = &selection.chars else {
        return (format!("The request is about the file {name}.\n"), 0..0);
    };
    let selected = selection.lines();
    let (listing, shown) = numbered(&selection.text, &selected, budget);
    let mut text = match (selected.start + 1, selected.end) {
        (line, _) if chars.is_empty() => format!("The cursor is on line {line} of {name}:\n"),
        (first, last) if first >= last => format!("The user selected line {first} of {name}:\n"),
        (first, last) => format!("The user selected lines {first}-{last} of {name}:\n"),
    };
    _ = writeln!(text, "{}", fence::wrap(&listing, &selection.language));
    let exact = String::from(selection.text.slice(chars.clone()));
    if shown.end < selected.end.min(lines::count(&selection.text)) {
        _ = writeln!(text, "(Cut after line {}; read_file has the rest.)", shown.end);
    } else if selected.len() == 1
        && !exact.is_empty()
        && exact.trim() != lines::slice(&selection.text, &selected).trim()
    {
        _ = writeln!(text, "Within it, exactly: {}", ellipsize(exact.trim(), MAX_LINE_CHARS));
    }
    (text, shown)
}

/// A file's definitions, one a line.
pub(crate) fn outline(path: &std::path::Path, text: &Rope) -> Vec<String> {
    let line = |symbol: syntax::Symbol| {
        format!(
            "{}-{}\t{}{}",
            symbol.lines.start + 1,
            symbol.lines.end,
            "  ".repeat(symbol.depth.min(8)),
            symbol.signature
        )
    };
    syntax::outline(path, &String::from(text)).into_iter().map(line).collect()
}

/// As many of `wanted` as fit, each after its number and a tab, and which lines those are.
pub(crate) fn numbered(text: &Rope, wanted: &LineRange, budget: Budget) -> (String, LineRange) {
    let numbers = wanted.start..wanted.end.min(lines::count(text));
    let (listing, count) =
        budget.take(numbers.map(|line| format!("{}\t{}", line + 1, line_from(text, line, 0))));
    (listing, wanted.start..wanted.start + count)
}

/// A line's content from the zero-based `column` on, cut with a notice if it is too long.
pub(crate) fn line_from(text: &Rope, line: usize, column: usize) -> String {
    let chars = lines::chars(text, &(line..line + 1));
    let start = chars.start.saturating_add(column).min(chars.end);
    let piece = String::from(text.slice(start..chars.end.min(start + MAX_LINE_CHARS + 3)));
    let content = lines::content(&piece);
    if content.chars().count() <= MAX_LINE_CHARS {
        return content.to_owned();
    }
    let next = column + MAX_LINE_CHARS + 1;
    format!("{}{next} has more]", ellipsize(content, MAX_LINE_CHARS) + &cut_notice())
}

/// How the notice after a line that was cut begins.
pub(crate) fn cut_notice() -> String {
    format!(" [cut at {MAX_LINE_CHARS} characters; read_file with column=")
}

/// A file's text as the model reads and edits it: a notebook by its cells.
pub(crate) fn as_shown(path: &std::path::Path, text: &Rope) -> Option<Rope> {
    let json = notebook::is_notebook(path).then(|| String::from(text))?;
    Some(Notebook::parse(&json)?.text().into())
}

/// Tells the model what became of its hunks. Empty if there is no news.
pub(crate) fn review_notes(notes: &[Note], scope: &Scope, budget: Budget) -> String {
    if notes.is_empty() {
        return String::new();
    }
    let (listing, count) = budget.take(notes.iter().map(|note| review_note(note, scope)));
    let mut text = format!("Since your last turn, the user dealt with your changes:\n{listing}");
    if count < notes.len() {
        _ = writeln!(text, "- and {} more", notes.len() - count);
    }
    text
}

pub(crate) fn review_note(Note { verdict, item, old, new }: &Note, scope: &Scope) -> String {
    let quote = |text: &str| {
        let first = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
        let more = if text.trim().contains('\n') { "…" } else { "" };
        format!("`{}{more}`", ellipsize(first, 80))
    };
    let name = scope.name(&item.path);
    let what = match (item.kind, &item.renamed_to) {
        (_, Some(to)) => format!("renaming {name} to {}", scope.name(to)),
        (HunkKind::Create, _) => format!("creating {name}"),
        (HunkKind::Delete, _) => format!("deleting {name}"),
        _ if old.is_empty() => format!("{name}:{} adding {}", item.lines.start + 1, quote(new)),
        _ if new.is_empty() => format!("{name}:{} removing {}", item.lines.start + 1, quote(old)),
        _ => format!("{name}:{} changing {} to {}", item.lines.start + 1, quote(old), quote(new)),
    };
    match verdict {
        Verdict::Accepted => format!("- accepted: {what}"),
        Verdict::Rejected { reason: None } => format!("- rejected: {what}"),
        Verdict::Rejected { reason: Some(reason) } => {
            format!("- rejected: {what}. Their reason: {reason}")
        }
        Verdict::Undone => format!("- undone, and pending again: {what}"),
        Verdict::Restored => format!("- no longer rejected, and pending again: {what}"),
        Verdict::EditedByHand => format!("- edited by hand, and their text stands: {what}"),
        Verdict::MadeByHand => format!("- made by hand: {what}"),
    }
}
