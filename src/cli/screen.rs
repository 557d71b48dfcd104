//! The terminal's messages, questions, diffs and tables.

use std::io::IsTerminal;

pub(super) use super::ink::printable;
use super::{
    ink::{self, BOLD, CYAN, DIM, GREEN, Line, PLAIN, RED, YELLOW, line, write},
    markdown,
};
use crate::{
    engine::Conversation,
    host::{Check, CheckState, Level, Problem, Question, QuestionKind},
    present::{Output, Presenter, Shown},
};

pub(super) fn notice(level: Level, message: &str) {
    match level {
        Level::Info => line(DIM, message),
        Level::Warning => warning(message),
        Level::Error => error(message),
    }
}

/// Shows the messages that the engine has waiting, and drops the rest of its output.
pub(super) fn notices_of(presenter: &Presenter) {
    while let Some(output) = presenter.try_next_output() {
        if let Output::Shown(Shown::Message { level, message }) = output {
            notice(level, &message);
        }
    }
}

pub(super) fn question(Question { kind, title, detail, .. }: &Question) {
    line(YELLOW.bold(), title);
    match ink::size().filter(|_| *kind == QuestionKind::Review) {
        Some((columns, _)) => markdown::render(detail, columns.saturating_sub(3))
            .into_iter()
            .for_each(|row| Line::of(PLAIN, "  ").then(row).print()),
        None => detail.lines().for_each(|text| line(BOLD, &format!("  {text}"))),
    }
}

pub(super) fn prompt(text: &str) {
    write(YELLOW, text);
}

pub(super) fn check(check: &Check) {
    let style = match check.state {
        CheckState::Passed => GREEN,
        CheckState::Failed => RED,
        CheckState::Running | CheckState::Unchecked => YELLOW,
    };
    line(style, &format!("{}: {}", check.label, check.command));
}

/// The errors that the proposal adds.
pub(super) fn problems(conversation: &Conversation) {
    const MAX_SHOWN: usize = 20;
    let (problems, unknown) = conversation.problems();
    if let Some(summary) = Problem::summary(&problems, &unknown) {
        line(if problems.is_empty() { YELLOW } else { RED }, &summary);
    }
    problems.iter().take(MAX_SHOWN).for_each(problem);
    if problems.len() > MAX_SHOWN {
        line(DIM, &format!("  and {} more", problems.len() - MAX_SHOWN));
    }
}

pub(super) fn problem(problem: &Problem) {
    line(YELLOW, &format!("  {problem}"));
}

pub(super) fn error(message: &str) {
    write(RED.bold(), "error: ");
    line(PLAIN, message);
}

pub(super) fn warning(message: &str) {
    write(YELLOW.bold(), "warning: ");
    line(PLAIN, message);
}

/// Leaves the bytes alone unless they go to a terminal, or colour is forced.
pub(super) fn paint_diff(diff: Vec<u8>) -> Vec<u8> {
    let stdout = std::io::stdout();
    let has_colour = anstream::AutoStream::choice(&stdout) != anstream::ColorChoice::Never;
    if !has_colour && !stdout.is_terminal() {
        return diff;
    }
    let mut in_header = false;
    let text = printable(&crate::text::decode(&diff).text);
    let painted = text.lines().map(|line| {
        in_header = line.starts_with("diff ") || (in_header && !line.starts_with("@@"));
        let style = match line.chars().next() {
            _ if !has_colour => PLAIN,
            _ if in_header => BOLD,
            Some('@') => CYAN,
            Some('+') => GREEN,
            Some('-') => RED,
            _ => PLAIN,
        };
        format!("{style}{line}{style:#}\n")
    });
    painted.collect::<String>().into_bytes()
}

/// Writes to standard output, as it is unless that is a terminal.
pub(super) fn print_text(text: &str) -> super::Exit {
    super::print(
        if std::io::stdout().is_terminal() { printable(text) } else { text.to_owned() }.as_bytes(),
    )
}

/// The first `words` columns are aligned left, and the figures after them right.
pub(super) fn table(rows: &[Vec<String>], words: usize) -> String {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let cell = |(column, (cell, width)): (usize, (&String, &usize))| {
        if column < words { format!("{cell:width$}") } else { format!("{cell:>width$}") }
    };
    rows.iter()
        .map(|row| {
            row.iter()
                .zip(&widths)
                .enumerate()
                .map(cell)
                .collect::<Vec<_>>()
                .join("  ")
                .trim_end()
                .to_owned()
                + "\n"
        })
        .collect()
}
