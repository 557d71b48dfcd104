//! Questions in the terminal.

use std::io::{self, IsTerminal};

use super::screen;
use crate::host::{Answer, Choice, Question, QuestionKind};

pub(super) fn is_possible() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Shows a prompt and reads a line. `None` if the user breaks off.
pub(super) type Reader<'a> = &'a mut dyn FnMut(&str) -> Option<String>;

/// Blocks until the user answers or breaks off.
pub(super) fn ask(question: &Question, read: Reader) -> Option<Answer> {
    let key = |choice: &Choice| ["y", "a", "e", "f", "s", "n"][*choice as usize];
    let options =
        (1..).zip(&question.options).map(|(number, option)| format!("[{number}] {option}"));
    let choices =
        question.labels.iter().map(|(choice, label)| format!("[{}] {label}", key(choice)));
    let menu = options.chain(choices).collect::<Vec<_>>().join("  ");
    screen::question(question);
    loop {
        let is_open = question.kind == QuestionKind::Ask;
        let line = read(&format!(
            "{menu}  ({}) ",
            if is_open { "or your own words" } else { "a text may follow the letter" }
        ))?;
        let (typed, rest) = line.split_once(' ').filter(|_| !is_open).unwrap_or((&line, ""));
        let typed = match typed.to_lowercase().as_str() {
            // Enter alone refuses a command, but does not end a run.
            "" if question.kind.is_permission() => "n".into(),
            word @ ("yes" | "no") if !is_open => word[..1].to_owned(),
            other => other.to_owned(),
        };
        let option = line
            .parse::<usize>()
            .ok()
            .and_then(|number| question.options.get(number.checked_sub(1)?));
        let (choice, text) =
            match (option, question.choices.iter().find(|choice| key(choice) == typed)) {
                (Some(option), _) => (Choice::Continue, option.clone()),
                (_, Some(choice))
                    if rest.is_empty()
                        && let Some(draft) = question.drafts.get(choice) =>
                {
                    (*choice, if draft.is_empty() { read("> ")? } else { compose(draft) })
                }
                (_, Some(choice)) => (*choice, rest.trim().to_owned()),
                _ if is_open => (Choice::Modify, line.clone()),
                _ => continue,
            };
        if !text.is_empty() || !question.drafts.contains_key(&choice) {
            return Some(Answer { choice, text: Some(text).filter(|text| !text.is_empty()) });
        }
    }
}

pub(super) fn read_after(prompt: &str) -> Option<String> {
    screen::prompt(prompt);
    read_line()
}

pub(super) fn read_line() -> Option<String> {
    io::stdin().lines().next()?.ok().map(|line| line.trim().to_owned())
}

/// `draft`, as the user has changed it in their editor. Empty if that failed.
pub(super) fn compose(draft: &str) -> String {
    let edit = || {
        let folder = crate::settings::stored::scratch_dir("edit-")?;
        let file = folder.path().join("pairls.md");
        std::fs::write(&file, draft)?;
        let editor = ["VISUAL", "EDITOR"]
            .iter()
            .find_map(|name| std::env::var(name).ok().filter(|editor| !editor.is_empty()));
        let words =
            shlex::split(editor.as_deref().unwrap_or(if cfg!(windows) { "notepad" } else { "vi" }))
                .unwrap_or_default();
        let (program, flags) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        if !std::process::Command::new(program).args(flags).arg(&file).status()?.success() {
            return Err(io::Error::other("it ended with an error"));
        }
        crate::text::decode(&std::fs::read(file)?)
            .as_written()
            .map(|text| text.trim_end().to_owned())
            .map_err(io::Error::other)
    };
    edit()
        .inspect_err(|error| screen::error(&format!("your $EDITOR gave no text: {error}")))
        .unwrap_or_default()
}
