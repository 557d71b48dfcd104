//! The prompt, with line editing, history and completion.

use std::{path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use rustyline::{
    Cmd, CompletionType, ConditionalEventHandler, Config, Context, Editor, Event, EventContext,
    EventHandler, Helper, KeyCode, KeyEvent, Modifiers, RepeatCount,
    completion::Completer,
    error::ReadlineError,
    highlight::Highlighter,
    hint::Hinter,
    history::FileHistory,
    validate::{ValidationContext, ValidationResult, Validator},
};

use super::commands::COMMANDS;
use crate::{
    cli::{ask, screen},
    engine::Engine,
    settings::{self, stored},
};

pub(super) struct Input {
    editor: Editor<Completion, FileHistory>,
    history: Option<PathBuf>,
    for_editor: ForEditor,
}

/// The text that Ctrl-G has left the prompt with.
#[derive(Clone, Default)]
struct ForEditor(Arc<Mutex<Option<String>>>);

struct Completion(Engine);

impl Input {
    pub(super) fn new(engine: Engine) -> rustyline::Result<Self> {
        // Without the timeout, Esc waits to become part of a longer key.
        let config =
            Config::builder().completion_type(CompletionType::List).keyseq_timeout(Some(50));
        let mut editor = Editor::with_config(config.build())?;
        editor.bind_sequence(KeyEvent(KeyCode::Esc, Modifiers::NONE), Cmd::Interrupt);
        editor.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);
        let for_editor = ForEditor::default();
        editor.bind_sequence(
            KeyEvent::ctrl('G'),
            EventHandler::Conditional(Box::new(for_editor.clone())),
        );
        editor.set_helper(Some(Completion(engine)));
        let folder =
            settings::data_dir().filter(|folder| stored::create_private_dir(folder).is_ok());
        let history = folder.map(|folder| folder.join("chat-history"));
        history.iter().for_each(|path| _ = editor.load_history(path));
        Ok(Self { editor, history, for_editor })
    }

    /// A line that stays out of the history. `None` after Esc, Ctrl-C or the end of the input.
    pub(super) fn answer(&mut self, prompt: &str) -> Option<String> {
        self.lines(&screen::printable(prompt), "").ok()
    }

    /// Empty after Esc or Ctrl-C, and `None` at the end of the input.
    pub(super) fn read(&mut self, prompt: &str, draft: &str) -> Option<String> {
        match self.lines(prompt, draft) {
            Ok(line) => {
                _ = self.editor.add_history_entry(&line);
                self.history.iter().for_each(|path| _ = self.editor.append_history(path));
                Some(line)
            }
            Err(ReadlineError::Interrupted) => Some(String::new()),
            Err(_) => None,
        }
    }

    fn lines(&mut self, prompt: &str, draft: &str) -> rustyline::Result<String> {
        let mut draft = draft.to_owned();
        loop {
            let typed = self.editor.readline_with_initial(prompt, (&draft, ""));
            let Some(text) = self.for_editor.0.lock().take() else {
                return Ok(typed?.replace("\\\n", "\n").trim().to_owned());
            };
            draft = Some(ask::compose(&text)).filter(|edited| !edited.is_empty()).unwrap_or(text);
        }
    }
}

impl ConditionalEventHandler for ForEditor {
    fn handle(&self, _: &Event, _: RepeatCount, _: bool, context: &EventContext) -> Option<Cmd> {
        *self.0.lock() = Some(context.line().to_owned());
        Some(Cmd::Interrupt)
    }
}

impl Validator for Completion {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let goes_on = context.input().ends_with('\\');
        Ok(if goes_on { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

impl Completer for Completion {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let word = line[..cursor].rsplit(char::is_whitespace).next().unwrap_or_default();
        let own = COMMANDS
            .iter()
            .filter_map(|(usage, _)| usage.split(' ').next())
            .filter(|name| word.len() == cursor && name.starts_with(word));
        let others = self.0.catalogs.complete(word).into_iter().map(|completion| completion.text);
        let mut found: Vec<_> = own.map(String::from).chain(others).collect();
        if found.iter().any(|text| text.starts_with(word)) {
            found.retain(|text| text.starts_with(word));
        }
        Ok((cursor - word.len(), found))
    }
}

impl Hinter for Completion {
    type Hint = String;
}

impl Highlighter for Completion {}
impl Helper for Completion {}
