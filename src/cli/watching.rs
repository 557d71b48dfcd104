//! Drawing a run. What is finished scrolls up, and on a terminal what is still going on is redrawn
//! below it. All but an answer goes to standard error.

use std::{
    collections::{HashMap, HashSet},
    io::IsTerminal,
};

use crossterm::{
    cursor::MoveToPreviousLine,
    terminal::{Clear, ClearType},
};

use super::{
    ink::{self, BOLD, CYAN, DIM, GREEN, Line, PLAIN, RED, YELLOW},
    markdown, screen,
};
use crate::{
    engine::Envelope,
    host::{
        Block, CallKind, Event, Level, RunState, StepState, Todo, TodoStatus, UsageInfo, Wait,
        WaitCause,
    },
    text::{counted, ellipsize, when},
    workflow::Traits,
};

/// How many of a command's last lines are shown while it runs, once it has passed, and if it fails.
const RUNNING_TAIL: usize = 5;
const PASSED_TAIL: usize = 3;
const FAILED_TAIL: usize = 15;
const SILENCE_LOG_S: u64 = 30;

#[derive(Default)]
pub(super) struct Screen {
    /// The reply is the result, and goes to standard output as it is.
    prints_reply: bool,
    /// These are by step; the run's own is the empty one.
    todos: HashMap<String, Vec<Todo>>,
    usage: HashMap<String, UsageInfo>,
    blocks: Vec<OpenBlock>,
    calls: Vec<OpenCall>,
    wait: Option<String>,
    /// The step that the last finished line is of.
    step: String,
    /// The steps whose own text has been shown.
    speakers: HashSet<String>,
    last_ended: EndedStep,
    /// How many rows at the bottom are to be taken back before anything else is written.
    live_rows: u16,
    is_asking: bool,
    /// Only with no terminal, where the run's own text is written as it comes.
    is_mid_line: bool,
}

#[derive(Default)]
struct EndedStep {
    path: String,
    summary: String,
    usage: String,
}

struct OpenBlock {
    id: String,
    step: String,
    kind: Block,
    /// What has not scrolled up yet.
    pending: String,
    has_begun: bool,
}

struct OpenCall {
    id: String,
    step: String,
    kind: CallKind,
    title: String,
    output: String,
    /// Its output is written as it comes, and not folded.
    is_streamed: bool,
}

impl Screen {
    pub(super) fn new(traits: Traits, has_result: bool) -> Self {
        let is_rendered = ink::size().is_some() && std::io::stdout().is_terminal();
        Self { prints_reply: has_result && !traits.edits && !is_rendered, ..Self::default() }
    }

    pub(super) fn draw(&mut self, Envelope { step, event, .. }: &Envelope) {
        let step = step.as_deref().unwrap_or_default();
        self.clear_live();
        match event {
            Event::ReasoningStart { id } => self.open_block(id, step, Block::Reasoning),
            Event::TextStart { id } => self.open_block(id, step, Block::Text),
            Event::ReasoningDelta { id, content } | Event::TextDelta { id, content } => {
                self.add_to_block(id, content, false);
            }
            Event::ReasoningComplete { id } | Event::TextComplete { id } => {
                self.add_to_block(id, "", true);
            }
            Event::ToolStart { id, name, kind, title, .. } => {
                self.open_call(id, step, name, *kind, title)
            }
            Event::ToolOutput { id, output } => self.add_to_call(id, output),
            Event::ToolEnd { id, ok, title, .. } => self.end_call(id, *ok, title),
            Event::StepStart { name, title, .. } => {
                self.enter(parent(step));
                let title = title.as_deref().map(markdown::plain_line);
                let title = title.map(|title| format!(" · {title}")).unwrap_or_default();
                let name = format!("{}▸ {name}", margin(parent(step)));
                Line::of(BOLD, &name).and(PLAIN, &title).print();
                step.clone_into(&mut self.step);
            }
            Event::StepEnd { state, summary } => self.end_step(step, *state, summary),
            Event::Attempts { attempts } => {
                let lines = attempts.iter().map(|own| Line::of(DIM, &format!("Attempt {own}")));
                self.print("", lines.collect());
            }
            Event::Retry { model, delay_ms, reason } => {
                let message = format!("trying {model} {}, because {reason}", when(*delay_ms));
                self.notice(Level::Warning, &message);
            }
            Event::Wait { wait } => self.note_wait(wait.as_ref()),
            Event::Notice { message } => self.notice(Level::Warning, message),
            Event::TextWasReasoning { .. } => {
                self.print(step, vec![Line::of(DIM, "(That was reasoning. The answer follows.)")]);
            }
            Event::Todos { todos, reason } => {
                self.print("", reason.iter().map(|reason| Line::of(DIM, reason)).collect());
                self.draw_todos("", todos);
            }
            Event::StepTodos { todos } => self.draw_todos(step, todos),
            Event::Usage { usage, .. } | Event::StepUsage { usage } => {
                self.usage.insert(step.to_owned(), *usage);
            }
            Event::Question { question } => self.is_asking = question.is_some(),
            Event::RunEnd { state, reason, .. } => {
                self.wait = None;
                self.draw_end(*state, reason.as_deref().unwrap_or_default());
            }
            _ => {}
        }
        self.draw_live();
    }

    pub(super) fn notice(&mut self, level: Level, message: &str) {
        self.end_line();
        screen::notice(level, message);
    }

    /// Leaves the cursor at the start of an empty line, below all that is finished.
    pub(super) fn end_line(&mut self) {
        self.clear_live();
        if std::mem::take(&mut self.is_mid_line) {
            ink::write(PLAIN, "\n");
        }
    }

    /// Steps may run side by side, so one is named again whenever the lines turn to it.
    fn enter(&mut self, step: &str) {
        self.end_line();
        let is_inside =
            |outer: &str| self.step.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
        if self.step != step && !step.is_empty() && !is_inside(step) {
            Line::of(DIM, &format!("{}▸ {}", margin(parent(step)), short_name(step))).print();
        }
        step.clone_into(&mut self.step);
    }

    fn print(&mut self, step: &str, lines: Vec<Line>) {
        if !lines.is_empty() {
            self.enter(step);
            lines.into_iter().for_each(|line| Line::of(PLAIN, &margin(step)).then(line).print());
        }
    }

    fn open_block(&mut self, id: &str, step: &str, kind: Block) {
        self.speakers.extend((kind == Block::Text).then(|| step.to_owned()));
        let (id, step) = (id.to_owned(), step.to_owned());
        self.blocks.push(OpenBlock { id, step, kind, pending: String::new(), has_begun: false });
    }

    fn add_to_block(&mut self, id: &str, content: &str, is_complete: bool) {
        let Some(index) = self.blocks.iter().position(|block| block.id == id) else { return };
        let block = &mut self.blocks[index];
        let is_result = block.kind == Block::Text && self.prints_reply;
        if block.step.is_empty() && (is_result || ink::size().is_none()) {
            let content = if is_complete && self.is_mid_line { "\n" } else { content };
            match block.kind {
                _ if is_result => _ = screen::print_text(content),
                Block::Text => ink::write(PLAIN, content),
                Block::Reasoning => ink::write(DIM, content),
            }
            self.is_mid_line = content.chars().last().map_or(self.is_mid_line, |last| last != '\n');
        } else {
            block.pending.push_str(content);
            let (mut lines, step) = (block.take_settled(is_complete), block.step.clone());
            lines.extend(
                (is_complete && block.is_markdown() && block.has_begun).then(Line::default),
            );
            self.print(&step, lines);
        }
        if is_complete {
            self.blocks.remove(index);
        }
    }

    fn open_call(&mut self, id: &str, step: &str, name: &str, kind: CallKind, title: &str) {
        // A log keeps all the output, and so does a command that the user typed.
        let is_streamed = kind == CallKind::Command && (ink::size().is_none() || name == "shell");
        if is_streamed {
            self.print(step, vec![Line::of(CYAN, &format!("· {title}"))]);
        }
        let [id, step, title] = [id, step, title].map(String::from);
        self.calls.push(OpenCall { id, step, kind, title, output: String::new(), is_streamed });
    }

    fn add_to_call(&mut self, id: &str, output: &str) {
        let Some(call) = self.calls.iter_mut().find(|call| call.id == id) else { return };
        if !call.is_streamed {
            return call.output.push_str(output);
        }
        let step = call.step.clone();
        self.print(&step, output.lines().map(|line| Line::of(DIM, &format!("  {line}"))).collect());
    }

    /// A call is printed whole as it ends, so that nothing comes between it and its error.
    fn end_call(&mut self, id: &str, ok: bool, title: &str) {
        let Some(call) = self.calls.extract_if(.., |call| call.id == id).next() else { return };
        let mark = if ok { Line::of(GREEN, "✓ ") } else { Line::of(RED, "✗ ") };
        let mut lines = vec![mark.and(PLAIN, title)];
        match call.kind {
            CallKind::Plan if ok => return,
            CallKind::Command => {
                lines.extend(call.tail(if ok { PASSED_TAIL } else { FAILED_TAIL }))
            }
            _ if ok => {}
            _ => {
                let first = call.output.lines().next().map(|line| ellipsize(line, 160));
                lines.extend(first.map(|line| Line::of(RED, &format!("  {line}"))));
            }
        }
        self.print(&call.step, lines);
    }

    fn end_step(&mut self, step: &str, state: StepState, summary: &str) {
        let (style, mark) = if state == StepState::Done { (GREEN, '✓') } else { (RED, '✗') };
        let usage = self.usage.remove(step).map(|usage| usage.to_string()).unwrap_or_default();
        let own = EndedStep { path: step.into(), summary: summary.into(), usage: usage.clone() };
        let last = std::mem::replace(&mut self.last_ended, own);
        // Neither the step's reply nor the words of the last step inside it are said again.
        let has_replied = self.speakers.remove(step) && state == StepState::Done;
        let is_inside = parent(&last.path) == step;
        let is_repeat = has_replied || (is_inside && last.summary == summary);
        let parts = [
            (!is_inside || last.usage != usage).then_some(usage),
            (!is_repeat).then(|| ellipsize(&markdown::plain_line(summary), 100)),
        ];
        let parts = parts.into_iter().flatten().filter(|part| !part.is_empty());
        let details: String = parts.map(|part| format!(" · {part}")).collect();
        let line = Line::of(style, &format!("{mark} {}", short_name(step))).and(DIM, &details);
        self.print(parent(step), vec![line]);
    }

    fn note_wait(&mut self, wait: Option<&Wait>) {
        self.wait = wait.map(|wait| wait.message.clone());
        if let Some(Wait { cause: WaitCause::Silence, seconds, message }) = wait
            && ink::size().is_none()
            && (seconds % SILENCE_LOG_S == 0 || *seconds == 5)
        {
            self.notice(Level::Info, message);
        }
    }

    /// A new list is drawn whole, and after that only the items that change.
    fn draw_todos(&mut self, step: &str, todos: &[Todo]) {
        let old = self.todos.insert(step.to_owned(), todos.to_vec()).unwrap_or_default();
        let is_same_list =
            todos.iter().map(|todo| &todo.content).eq(old.iter().map(|todo| &todo.content));
        let changed =
            todos.iter().enumerate().filter(|(index, todo)| !is_same_list || old[*index] != **todo);
        let lines = changed.map(|(index, Todo { content, status, error, result, .. })| {
            let style = match status {
                TodoStatus::Pending => PLAIN,
                TodoStatus::InProgress => BOLD,
                TodoStatus::Completed => GREEN,
                TodoStatus::Failed => RED,
                TodoStatus::Cancelled => DIM,
            };
            let remark = error.as_ref().or(result.as_ref()).map(|remark| format!(": {remark}"));
            let (mark, count, remark) = (status.mark(), todos.len(), remark.unwrap_or_default());
            Line::of(style, &format!("[{mark}] {}/{count} {content}{remark}", index + 1))
        });
        self.print(step, lines.collect());
    }

    fn draw_end(&mut self, state: RunState, reason: &str) {
        self.end_line();
        match state {
            RunState::Idle | RunState::Running | RunState::Waiting | RunState::Done => {}
            RunState::Stopped => screen::warning(&format!("stopped: {reason}")),
            RunState::Cancelled => ink::line(YELLOW, "Cancelled."),
            RunState::Failed => screen::error(reason),
        }
        self.usage.get("").iter().for_each(|usage| ink::line(DIM, &usage.to_string()));
    }

    fn draw_live(&mut self) {
        let Some((columns, rows)) = ink::size().filter(|_| !self.is_asking && !self.is_mid_line)
        else {
            return;
        };
        let blocks = self.blocks.iter().map(|block| (&block.step, block.lines(&block.pending)));
        let calls = self.calls.iter().filter(|call| !call.is_streamed).map(|call| {
            let title = Line::of(CYAN, &format!("· {}", call.title));
            (&call.step, [title].into_iter().chain(call.tail(RUNNING_TAIL)).collect())
        });
        let mut parts: Vec<(_, Vec<_>)> = blocks.chain(calls).collect();
        parts.retain(|(_, lines)| !lines.is_empty());
        let (room, mut live, mut last) = (rows.saturating_sub(2), Vec::new(), &self.step);
        let share = (room / parts.len().max(1)).saturating_sub(1).max(1);
        for (step, mut lines) in parts {
            if std::mem::replace(&mut last, step) != step && !step.is_empty() {
                live.push(Line::of(
                    DIM,
                    &format!("{}▸ {}", margin(parent(step)), short_name(step)),
                ));
            }
            let shown = lines.drain(lines.len().saturating_sub(share)..);
            live.extend(shown.map(|line| Line::of(PLAIN, &margin(step)).then(line)));
        }
        live.extend(self.wait.iter().map(|message| Line::of(DIM, message)));
        // A row that wraps or scrolls away could not be taken back.
        for line in &live[live.len().saturating_sub(room)..] {
            line.cut(columns.saturating_sub(1)).print();
            self.live_rows += 1;
        }
    }

    fn clear_live(&mut self) {
        if let rows @ 1.. = std::mem::take(&mut self.live_rows) {
            let clear = Clear(ClearType::FromCursorDown);
            _ = crossterm::execute!(std::io::stderr(), MoveToPreviousLine(rows), clear);
        }
    }
}

impl OpenBlock {
    fn is_markdown(&self) -> bool {
        self.kind == Block::Text && ink::size().is_some()
    }

    fn take_settled(&mut self, is_complete: bool) -> Vec<Line> {
        let end = match is_complete {
            true => self.pending.len(),
            false if self.is_markdown() => markdown::settled(&self.pending),
            false => self.pending.rfind('\n').map_or(0, |at| at + 1),
        };
        let text: String = self.pending.drain(..end).collect();
        let lines = self.lines(&text);
        self.has_begun |= !lines.is_empty();
        lines
    }

    fn lines(&self, text: &str) -> Vec<Line> {
        let width = ink::size().map_or(usize::MAX, |(columns, _)| {
            columns.saturating_sub(margin(&self.step).len() + 1)
        });
        if self.is_markdown() {
            let mut lines = markdown::render(text, width);
            lines.splice(..0, (!lines.is_empty()).then(Line::default));
            return lines;
        }
        let style = if self.kind == Block::Text { PLAIN } else { DIM };
        let filled = text.lines().filter(|line| !line.trim().is_empty());
        filled.flat_map(|line| Line::of(style, line).wrapped(width)).collect()
    }
}

impl OpenCall {
    fn tail(&self, count: usize) -> Vec<Line> {
        // The title has said how a command ended.
        let is_shown =
            |line: &&str| self.kind == CallKind::Command && !line.starts_with("[Exit code ");
        let lines: Vec<_> = self.output.lines().filter(is_shown).collect();
        let (hidden, shown) = lines.split_at(lines.len().saturating_sub(count));
        let note =
            (!hidden.is_empty()).then(|| format!("… {}", counted(hidden.len(), "earlier line")));
        let shown = note.into_iter().chain(shown.iter().map(|line| ellipsize(line, 400)));
        shown.map(|line| Line::of(DIM, &format!("  {line}"))).collect()
    }
}

fn margin(step: &str) -> String {
    "  ".repeat(step.split_terminator('/').count())
}

fn parent(step: &str) -> &str {
    step.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// A step's name, after its parent's if that tells it from its twins: `attempt#2/agent`.
fn short_name(step: &str) -> &str {
    let mut starts = step.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]);
    let (own, parent) = (starts.next().unwrap_or(0), starts.next().unwrap_or(0));
    &step[if step[parent..own].contains('#') { parent } else { own }..]
}
