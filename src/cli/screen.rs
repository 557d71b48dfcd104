//! Drawing a run in the terminal. Everything but the result goes to standard error.

use std::{
    collections::HashMap,
    io::{IsTerminal, Write},
};

use anstyle::{AnsiColor, Style};
use crossterm::{
    cursor::MoveToColumn,
    terminal::{Clear, ClearType},
};

use crate::{
    engine::{Conversation, Envelope},
    host::{
        Check, CheckState, Event, Level, Problem, RunState, StepState, Todo, TodoStatus, UsageInfo,
        Wait, WaitCause,
    },
    present::{Output, Presenter, Shown},
    text::{ellipsize, when},
    workflow::Traits,
};

const PLAIN: Style = Style::new();
const DIM: Style = Style::new().dimmed();
const BOLD: Style = Style::new().bold();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();

pub(super) struct Screen {
    traits: Traits,
    /// The reply is the result, and so goes to standard output.
    prints_reply: bool,
    /// These are by step; the run's own is the empty one.
    todos: HashMap<String, Vec<Todo>>,
    usage: HashMap<String, UsageInfo>,
    /// The text that steps are writing, which is shown when it is whole, as they may run at once.
    blocks: HashMap<String, String>,
    /// Each open call's first line of output, or `None` if that is shown as it comes.
    calls: HashMap<String, Option<String>>,
    is_mid_line: bool,
    /// The last line tells of a wait, and is replaced by whatever comes next.
    shows_wait: bool,
}

impl Screen {
    pub(super) fn new(traits: Traits, has_result: bool) -> Self {
        let (todos, usage, blocks, calls) = Default::default();
        Self {
            traits,
            prints_reply: has_result && !traits.edits,
            todos,
            usage,
            blocks,
            calls,
            is_mid_line: false,
            shows_wait: false,
        }
    }

    pub(super) fn draw(&mut self, Envelope { step, event, .. }: &Envelope) {
        let step = step.as_deref().unwrap_or_default();
        let margin = "  ".repeat(step.split_terminator('/').count());
        let name = short_name(step);
        let owner = if step.is_empty() { String::new() } else { format!("{margin}{name} ") };
        self.clear_wait();
        match event {
            Event::ReasoningDelta { content, .. } if step.is_empty() => self.stream(DIM, content),
            Event::TextDelta { content, .. } if step.is_empty() => self.reply(content),
            Event::TextDelta { id, content } => {
                self.blocks.entry(id.clone()).or_default().push_str(content)
            }
            Event::TextComplete { id } if let Some(text) = self.blocks.remove(id) => {
                text.trim().lines().for_each(|text| line(PLAIN, &format!("{margin}{text}")));
            }
            Event::TextComplete { .. } if self.is_mid_line => self.reply("\n"),
            Event::ReasoningComplete { .. } if self.is_mid_line => self.stream(PLAIN, "\n"),
            Event::ToolStart { id, name, title, arguments, .. } => {
                self.calls.insert(id.clone(), arguments.get("command").is_none().then(String::new));
                if name != "write_todos" {
                    line(CYAN, &format!("{owner}· {title}"));
                }
            }
            Event::ToolOutput { id, output } => match self.calls.get_mut(id) {
                Some(Some(first)) => {
                    *first = ellipsize(output.lines().next().unwrap_or_default(), 160)
                }
                _ => output.lines().for_each(|text| line(DIM, &format!("{margin}  {text}"))),
            },
            Event::ToolEnd { id, ok, .. } => {
                if let Some(first) =
                    self.calls.remove(id).flatten().filter(|first| !ok && !first.is_empty())
                {
                    line(RED, &format!("{margin}  {first}"));
                }
            }
            Event::StepStart { name, .. } => {
                line(BOLD, &format!("{}▸ {name}", margin.get(2..).unwrap_or_default()))
            }
            Event::StepEnd { state, summary } => {
                let (style, mark) =
                    if *state == StepState::Done { (GREEN, '✓') } else { (RED, '✗') };
                write(style, &format!("{}{mark} {name}", margin.get(2..).unwrap_or_default()));
                let usage = self.usage.remove(step).map(|usage| usage.to_string());
                let parts = usage
                    .into_iter()
                    .chain([ellipsize(summary, 100)])
                    .filter(|part| !part.is_empty());
                line(DIM, &parts.map(|part| format!(" · {part}")).collect::<String>());
            }
            Event::Attempts { attempts } => {
                attempts.iter().for_each(|attempt| line(DIM, &format!("Attempt {attempt}")))
            }
            Event::Retry { model, delay_ms, reason } => {
                warning(&format!("trying {model} {}, because {reason}", when(*delay_ms)))
            }
            Event::Wait { wait: Some(wait) } => self.draw_wait(wait),
            Event::Notice { message } => self.notice(Level::Warning, message),
            Event::TextWasReasoning { .. } => {
                line(DIM, "(That was reasoning. The answer follows.)")
            }
            Event::Todos { todos, reason } => {
                reason.iter().for_each(|reason| line(DIM, reason));
                self.draw_todos("", "", todos);
            }
            Event::StepTodos { todos } => self.draw_todos(step, &owner, todos),
            Event::Usage { usage, .. } | Event::StepUsage { usage } => {
                _ = self.usage.insert(step.to_owned(), *usage)
            }
            Event::RunEnd { state, reason, .. } => {
                self.draw_end(*state, reason.as_deref().unwrap_or_default())
            }
            _ => {}
        }
    }

    pub(super) fn notice(&mut self, level: Level, message: &str) {
        self.end_line();
        notice(level, message);
    }

    fn draw_wait(&mut self, Wait { cause, seconds, message }: &Wait) {
        const LOG_EVERY_S: u64 = 30;
        if std::io::stderr().is_terminal() {
            // A line that wraps could not be taken back.
            let width = crossterm::terminal::size().map_or(80, |(width, _)| usize::from(width));
            self.end_line();
            write(DIM, &ellipsize(message, width.saturating_sub(2)));
            self.shows_wait = true;
        } else if *cause == WaitCause::Silence && (seconds % LOG_EVERY_S == 0 || *seconds == 5) {
            self.end_line();
            line(DIM, message);
        }
    }

    fn clear_wait(&mut self) {
        if std::mem::take(&mut self.shows_wait) {
            _ = crossterm::execute!(
                std::io::stderr(),
                MoveToColumn(0),
                Clear(ClearType::CurrentLine)
            );
        }
    }

    pub(super) fn end_line(&mut self) {
        self.clear_wait();
        if self.is_mid_line {
            self.stream(PLAIN, "\n");
        }
    }

    fn reply(&mut self, content: &str) {
        if !self.prints_reply {
            return self.stream(if self.traits.is_one_edit { DIM } else { PLAIN }, content);
        }
        self.is_mid_line = !content.ends_with('\n');
        let text =
            if std::io::stdout().is_terminal() { printable(content) } else { content.to_owned() };
        super::print(text.as_bytes());
    }

    fn stream(&mut self, style: Style, content: &str) {
        self.is_mid_line = !content.ends_with('\n');
        write(style, content);
    }

    /// A new list is drawn whole, and after that only the items that change.
    fn draw_todos(&mut self, step: &str, owner: &str, todos: &[Todo]) {
        let old = self.todos.insert(step.to_owned(), todos.to_vec()).unwrap_or_default();
        let is_same_list =
            todos.iter().map(|todo| &todo.content).eq(old.iter().map(|todo| &todo.content));
        for (index, todo) in
            todos.iter().enumerate().filter(|(index, todo)| !is_same_list || old[*index] != **todo)
        {
            let style = match todo.status {
                TodoStatus::Pending => PLAIN,
                TodoStatus::InProgress => BOLD,
                TodoStatus::Completed => GREEN,
                TodoStatus::Failed => RED,
                TodoStatus::Cancelled => DIM,
            };
            let remark = todo
                .error
                .as_ref()
                .or(todo.result.as_ref())
                .map(|remark| format!(": {remark}"))
                .unwrap_or_default();
            line(
                style,
                &format!(
                    "{owner}[{}] {}/{} {}{remark}",
                    todo.status.mark(),
                    index + 1,
                    todos.len(),
                    todo.content
                ),
            );
        }
    }

    fn draw_end(&self, state: RunState, reason: &str) {
        match state {
            RunState::Idle | RunState::Running | RunState::Waiting | RunState::Done => {}
            RunState::Stopped => warning(&format!("stopped: {reason}")),
            RunState::Cancelled => line(YELLOW, "Cancelled."),
            RunState::Failed => error(reason),
        }
        self.usage.get("").iter().for_each(|usage| line(DIM, &usage.to_string()));
    }
}

/// A step's name, after its parent's if that tells it from its twins: `attempt#2/agent`.
fn short_name(step: &str) -> &str {
    let mut starts = step.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]);
    let (own, parent) = (starts.next().unwrap_or(0), starts.next().unwrap_or(0));
    &step[if step[parent..own].contains('#') { parent } else { own }..]
}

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

pub(super) fn question(title: &str, detail: &str) {
    line(YELLOW.bold(), title);
    detail.lines().for_each(|text| line(BOLD, &format!("  {text}")));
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

pub(super) fn hunk(heading: &str, old: &str, new: &str) {
    line(CYAN.bold(), heading);
    old.lines().for_each(|text| line(RED, &format!("-{text}")));
    new.lines().for_each(|text| line(GREEN, &format!("+{text}")));
}

fn line(style: Style, text: &str) {
    write(style, text);
    write(PLAIN, "\n");
}

fn write(style: Style, text: &str) {
    // While keys are read one by one, a line feed does not return the cursor.
    let is_raw = crossterm::terminal::is_raw_mode_enabled().unwrap_or(false);
    let text = if is_raw { printable(text).replace('\n', "\r\n") } else { printable(text) };
    _ = write!(anstream::stderr(), "{style}{text}{style:#}");
}

/// Keeps escape sequences in a model's or a file's text from steering the terminal.
pub(super) fn printable(text: &str) -> String {
    let is_harmless = |character: char| !character.is_control() || matches!(character, '\n' | '\t');
    text.replace("\r\n", "\n")
        .chars()
        .map(
            |character| {
                if is_harmless(character) { character } else { char::REPLACEMENT_CHARACTER }
            },
        )
        .collect()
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
