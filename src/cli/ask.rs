//! Questions in the terminal.

use std::io::IsTerminal;

use super::screen;
use crate::host::{Answer, Choice, Question};

pub(super) fn is_possible() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// Blocks until the user answers. Enter alone, or the end of the input, is no.
pub(super) fn ask(question: &Question) -> Answer {
    let key = |choice: Choice| match choice {
        Choice::Continue => "y",
        Choice::Always => "a",
        Choice::Skip => "s",
        Choice::Stop => "n",
    };
    let options: Vec<_> = question
        .labels
        .iter()
        .map(|(choice, label)| format!("[{}] {label}", key(*choice)))
        .collect();
    screen::question(&question.title, &question.detail);
    loop {
        screen::prompt(&format!("{}  (a reason may follow n) ", options.join("  ")));
        let mut line = String::new();
        _ = std::io::stdin().read_line(&mut line);
        let (typed, reason) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        let typed = match typed.to_lowercase().as_str() {
            "" | "no" => "n".to_owned(),
            "yes" => "y".to_owned(),
            other => other.to_owned(),
        };
        if let Some(choice) = question.choices.iter().find(|choice| key(**choice) == typed) {
            return Answer { choice: *choice, text: Some(reason.to_owned()) };
        }
    }
}
