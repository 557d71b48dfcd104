//! A conversation as a page or a file.

use std::fmt::Write;

use serde_json::json;

use super::command::ExportFormat;
use crate::{
    engine::{CommandError, Conversations, Entry, Snapshot, Step},
    host::{Ending, Problem, Question},
    text::{counted, decode, ellipsize, fence, one_line},
    tools::todos,
};

/// Also one that another window has open.
pub(crate) fn export(
    conversations: &Conversations,
    id: &str,
    format: ExportFormat,
) -> Result<String, CommandError> {
    let conversation = conversations.peek(id)?;
    let snapshot = conversation.as_stored();
    if matches!(format, ExportFormat::Markdown) {
        let diff = decode(&conversation.stored_diff()).text.into_owned();
        let diff = (!diff.is_empty())
            .then(|| format!("\n## Pending changes\n\n{}\n", fence::wrap(&diff, "diff")));
        return Ok(page(&snapshot, true) + &diff.unwrap_or_default());
    }
    let mut all = json!({
        "conversation": id,
        "title": snapshot.title,
        "state": snapshot.state,
        "todos": snapshot.todos,
        "steps": snapshot.steps,
        "attempts": snapshot.attempts,
        "transcript": snapshot.transcript,
        "messages": conversation.session.history(),
    });
    conversations.calls(id)?.into_iter().for_each(|(name, rows)| all[name] = rows);
    Ok(format!("{all:#}\n"))
}

/// In Markdown. `is_whole` adds the output of the calls that went well.
pub(super) fn page(snapshot: &Snapshot, is_whole: bool) -> String {
    let mut page = format!("# pairls: {}\n\n", snapshot.state.name());
    let question = snapshot.question.as_ref().map(Question::text);
    let parked = snapshot
        .parked
        .as_ref()
        .map(|parked| format!("The proposal is parked for {}.", parked.branch));
    for line in [
        snapshot.reason.as_ref(),
        question.as_ref(),
        parked.as_ref(),
        snapshot.check.as_ref().map(|check| &check.label),
    ]
    .into_iter()
    .flatten()
    {
        _ = writeln!(page, "{line}\n");
    }
    if let Some(summary) = Problem::summary(&snapshot.problems, &snapshot.problems_unknown) {
        let lines: String =
            snapshot.problems.iter().map(|problem| format!("{problem}\n")).collect();
        let list = (!lines.is_empty()).then(|| fence::wrap(&lines, "text") + "\n\n");
        _ = write!(page, "{summary}\n\n{}", list.unwrap_or_default());
    }
    page += &todos::render(&snapshot.todos);
    page += if snapshot.steps.is_empty() { "" } else { "\n## Steps\n\n" };
    for step in &snapshot.steps {
        let margin = "  ".repeat(step.step.matches('/').count());
        _ = writeln!(page, "{margin}- {}", step_line(step));
        todos::render(&step.todos).lines().for_each(|todo| _ = writeln!(page, "{margin}  {todo}"));
    }
    page += if snapshot.attempts.is_empty() { "" } else { "\n## Attempts\n\n" };
    snapshot.attempts.iter().for_each(|attempt| _ = writeln!(page, "{attempt}"));
    for entry in &snapshot.transcript {
        _ = match entry {
            Entry::User { text, about: Some(about), .. } => {
                writeln!(page, "\n## You\n\n> {}\n\n{}\n\n## pairls", one_line(about), text.trim())
            }
            Entry::User { text, number, images, .. } => {
                let images = (!images.is_empty()).then(|| counted(images.len(), "image"));
                let images = images.map(|count| format!("\n\n*With {count}.*")).unwrap_or_default();
                let number = number.map(|number| format!(" ({number})")).unwrap_or_default();
                writeln!(page, "\n## You{number}\n\n{}{images}\n\n## pairls", text.trim())
            }
            Entry::Reasoning { .. } => Ok(()),
            Entry::Text { ending: Some(Ending { state, reason, .. }), .. } => {
                let reason = reason.as_ref().map(|reason| format!(": {reason}"));
                writeln!(page, "\n**{}**{}", state.name(), reason.unwrap_or_default())
            }
            Entry::Text { text, .. } if text.is_empty() => Ok(()),
            Entry::Text { text, step: Some(step), .. } => {
                writeln!(page, "\n*{step}:* {}", text.trim())
            }
            Entry::Text { text, .. } => writeln!(page, "\n{}", text.trim()),
            Entry::Tool { title, output, ok, .. } if is_whole || *ok == Some(false) => {
                let output = ellipsize(output, if is_whole { usize::MAX } else { 2_000 });
                writeln!(page, "\n- {title}\n\n{}", fence::wrap(&output, "text"))
            }
            Entry::Tool { title, .. } => writeln!(page, "\n- {title}"),
        };
    }
    page
}

/// As a line of a tree, without its indentation.
fn step_line(step: &Step) -> String {
    let mark = ['>', 'x', '!', '-'][step.state as usize];
    let mut parts = vec![format!("[{mark}] {}", step.name)];
    parts.extend(step.title.clone());
    parts.extend((step.usage.input_tokens > 0).then(|| step.usage.to_string()));
    parts.extend((!step.summary.is_empty()).then(|| step.summary.clone()));
    parts.join(" · ")
}
