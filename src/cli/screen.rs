//! Drawing a run in the terminal. Everything but the result goes to standard error.

use std::io::{IsTerminal, Write};

use anstyle::{AnsiColor, Style};

use crate::{
    host::{Check, CheckState, Event, Level, RunState, Todo, TodoStatus, UsageInfo},
    text::ellipsize,
    workflow::Mode,
};

const PLAIN: Style = Style::new();
const DIM: Style = Style::new().dimmed();
const BOLD: Style = Style::new().bold();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();

pub(super) struct Screen {
    mode: Mode,
    todos: Vec<Todo>,
    usage: UsageInfo,
    outputs: Vec<(String, String)>,
    /// The call whose output is shown as it comes.
    command: Option<String>,
    is_mid_line: bool,
}

impl Screen {
    pub(super) fn new(mode: Mode) -> Self {
        Self {
            mode,
            todos: Vec::new(),
            usage: UsageInfo::default(),
            outputs: Vec::new(),
            command: None,
            is_mid_line: false,
        }
    }

    pub(super) fn draw(&mut self, event: &Event) {
        match event {
            Event::ReasoningDelta { content, .. } => self.stream(DIM, content),
            Event::TextDelta { content, .. } => self.reply(content),
            Event::TextComplete { .. } if self.is_mid_line => self.reply("\n"),
            Event::ReasoningComplete { .. } if self.is_mid_line => self.stream(PLAIN, "\n"),
            Event::ToolStart { id, name, title, arguments } if name != "write_todos" => {
                self.command = arguments.get("command").map(|_| id.clone());
                line(CYAN, &format!("· {title}"));
            }
            Event::ToolOutput { id, output } if self.command.as_ref() == Some(id) => {
                output.lines().for_each(|text| line(DIM, &format!("  {text}")));
            }
            Event::ToolOutput { id, output } => {
                self.outputs
                    .push((id.clone(), ellipsize(output.lines().next().unwrap_or_default(), 160)));
            }
            Event::ToolEnd { id, ok, .. } => {
                for (_, output) in self.outputs.extract_if(.., |(own, _)| own == id).filter(|_| !ok)
                {
                    line(RED, &format!("  {output}"));
                }
            }
            Event::Retry { model, delay_ms, reason } => warning(&format!(
                "trying {model} in {} s, because {reason}",
                delay_ms.div_ceil(1_000)
            )),
            Event::Todos { todos } => self.draw_todos(todos),
            Event::Usage { usage } => self.usage = *usage,
            Event::RunEnd { state, reason, .. } => {
                self.draw_end(*state, reason.as_deref().unwrap_or_default())
            }
            _ => {}
        }
    }

    pub(super) fn notice(&mut self, level: Level, message: &str) {
        match level {
            Level::Info => line(DIM, message),
            Level::Warning => warning(message),
            Level::Error => error(message),
        }
    }

    /// In mode `ask` the reply is the result.
    fn reply(&mut self, content: &str) {
        if self.mode != Mode::Ask {
            return self.stream(if self.mode == Mode::Edit { DIM } else { PLAIN }, content);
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
    fn draw_todos(&mut self, todos: &[Todo]) {
        let is_same_list =
            todos.iter().map(|todo| &todo.content).eq(self.todos.iter().map(|todo| &todo.content));
        for (index, todo) in todos
            .iter()
            .enumerate()
            .filter(|(index, todo)| !is_same_list || self.todos[*index] != **todo)
        {
            let (style, mark) = match todo.status {
                TodoStatus::Pending => (PLAIN, ' '),
                TodoStatus::InProgress => (BOLD, '>'),
                TodoStatus::Completed => (GREEN, 'x'),
                TodoStatus::Failed => (RED, '!'),
                TodoStatus::Cancelled => (DIM, '-'),
            };
            line(style, &format!("[{mark}] {}/{} {}", index + 1, todos.len(), todo.content));
        }
        self.todos = todos.to_vec();
    }

    fn draw_end(&self, state: RunState, reason: &str) {
        match state {
            RunState::Idle | RunState::Running | RunState::Waiting | RunState::Done => {}
            RunState::Stopped => warning(&format!("stopped: {reason}")),
            RunState::Cancelled => line(YELLOW, "Cancelled."),
            RunState::Failed => error(reason),
        }
        let UsageInfo { input_tokens, cached_tokens, output_tokens, cost } = self.usage;
        if input_tokens > 0 {
            let cost =
                cost.map(|cost| format!("${cost:.4}")).unwrap_or_else(|| "cost unknown".into());
            line(
                DIM,
                &format!(
                    "{input_tokens} tokens in ({cached_tokens} cached), {output_tokens} out, {cost}"
                ),
            );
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

pub(super) fn error(message: &str) {
    write(RED.bold(), "error: ");
    line(PLAIN, message);
}

pub(super) fn warning(message: &str) {
    write(YELLOW.bold(), "warning: ");
    line(PLAIN, message);
}

fn line(style: Style, text: &str) {
    write(style, text);
    write(PLAIN, "\n");
}

fn write(style: Style, text: &str) {
    _ = write!(anstream::stderr(), "{style}{}{style:#}", printable(text));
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
    let text = printable(&String::from_utf8_lossy(&diff));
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
