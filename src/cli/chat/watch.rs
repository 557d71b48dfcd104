//! Drawing a run while listening for keys.

use std::time::Duration;

use crossterm::{
    event::{self, KeyCode, KeyEventKind, KeyModifiers},
    terminal,
};

use super::Chat;
use crate::{
    cli::{ask, screen, watching::Screen},
    engine::Conversation,
    host::{Event, Level, RunState},
    present::{Output, Shown},
};

const KEY_WAIT: Duration = Duration::from_millis(15);

/// Keys arrive one by one for as long as this lives.
struct RawMode;

impl RawMode {
    fn enter() -> Self {
        _ = terminal::enable_raw_mode();
        Self
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        _ = terminal::disable_raw_mode();
    }
}

enum Pause {
    Question,
    /// With what has been typed, and whether Enter has ended it.
    Steering(String, bool),
    End(RunState),
}

impl Chat {
    /// Says whether the run ended as done.
    pub(super) async fn watch(&mut self, conversation: &Conversation) -> bool {
        let mut screen = Screen::new(conversation.traits(), false);
        loop {
            let pause = self.draw(conversation, &mut screen);
            screen.end_line();
            match pause {
                Pause::Question => {
                    if let Some(question) = conversation.question() {
                        match ask::ask(&question, &mut |prompt| self.input.answer(prompt)) {
                            Some(answer) => _ = conversation.answer(Some(&question.id), answer),
                            None => _ = conversation.cancel(),
                        }
                    }
                }
                Pause::Steering(text, is_whole) => self.interject(conversation, text, is_whole),
                // What was typed too late for this run has started another.
                Pause::End(state) => {
                    conversation.at_rest().await;
                    tokio::time::sleep(KEY_WAIT).await;
                    if !conversation.is_running() && !self.engine.has_run_waiting() {
                        // The screen has said how it ended.
                        while self.presenter.try_next_output().is_some() {}
                        return state == RunState::Done;
                    }
                }
            }
        }
    }

    fn draw(&self, conversation: &Conversation, screen: &mut Screen) -> Pause {
        let (_raw, mut typed) = (RawMode::enter(), String::new());
        loop {
            while typed.is_empty()
                && let Some(output) = self.presenter.try_next_output()
            {
                match output {
                    Output::Event(envelope) if envelope.conversation == conversation.id => {
                        screen.draw(&envelope);
                        match envelope.event {
                            Event::Question { question: Some(_) } => return Pause::Question,
                            Event::RunEnd { state, .. } => return Pause::End(state),
                            _ => {}
                        }
                    }
                    Output::Shown(Shown::Message { level, message }) => {
                        screen.notice(level, &message)
                    }
                    _ => {}
                }
            }
            let key = match event::poll(KEY_WAIT)
                .and_then(|is_ready| is_ready.then(event::read).transpose())
            {
                Ok(Some(event::Event::Key(key))) if key.kind == KeyEventKind::Press => key,
                Ok(None) if !typed.is_empty() => return Pause::Steering(typed, false),
                Ok(_) => continue,
                // The terminal is gone.
                Err(_) => KeyCode::Esc.into(),
            };
            match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
                (KeyCode::Esc, _) | (KeyCode::Char('c'), true) => _ = conversation.cancel(),
                (KeyCode::Enter, _) => {
                    let is_whole = !typed.is_empty();
                    return Pause::Steering(typed, is_whole);
                }
                // Keys that came together, as from a paste, would be lost to the line editor.
                (KeyCode::Char(character), false) => typed.push(character),
                _ => {}
            }
        }
    }

    /// The run goes on meanwhile.
    fn interject(&mut self, conversation: &Conversation, mut text: String, is_whole: bool) {
        const PROMPT: &str = "steer (or /todos)> ";
        if is_whole {
            screen::notice(Level::Info, &format!("{PROMPT}{text}"));
        } else {
            text = self.input.read(PROMPT, &text).unwrap_or_default();
        }
        let outcome = match text {
            text if text.is_empty() => return,
            text if text == "/todos" => self.edit_todos(conversation),
            text => self.engine.runs.steer(text, Vec::new(), Some(&conversation.id)).map(drop),
        };
        outcome.unwrap_or_else(|error| screen::error(&error.to_string()));
    }
}
