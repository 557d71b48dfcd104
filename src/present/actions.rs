//! The code actions at a place. Listing them uses only what is in memory.

use std::fmt::Write;

use serde_json::{Value, json};

use super::{Audience, Presenter};
use crate::{
    engine::Conversation,
    host::{Finding, HunkKind, LookupResult, QuestionKind, RunState},
    text::{
        ellipsize, fence,
        lines::{self, LineRange},
        placeholder,
        position::Range,
    },
    workspace::{DecisionKind, FilePath, Item, Selection, is_generated},
};

pub(crate) struct Action {
    pub(crate) title: String,
    pub(crate) kind: ActionKind,
    pub(crate) command: &'static str,
    pub(crate) argument: Value,
}

#[derive(Clone, Copy)]
pub(crate) enum ActionKind {
    QuickFix,
    Rewrite,
    Other,
}

pub(crate) struct Diagnostic {
    pub(crate) range: Range,
    pub(crate) message: String,
    /// It belongs to the conversation that made it, and is no error of the editor's.
    pub(crate) is_finding: bool,
}

const ON_SELECTION: [(&str, &str, ActionKind, &str); 4] = [
    (
        "Explain",
        "ask",
        ActionKind::Other,
        "Explain what this code does, and anything surprising in it.",
    ),
    (
        "Refactor",
        "edit",
        ActionKind::Rewrite,
        "Refactor this code to be simpler and clearer. Keep its behaviour and its public names.",
    ),
    (
        "Add documentation",
        "edit",
        ActionKind::Rewrite,
        "Add a docstring or doc comment to this code. Keep the code unchanged.",
    ),
    (
        "Write tests",
        "agent",
        ActionKind::Other,
        "Write tests for this code, where and how the project keeps its tests.",
    ),
];

impl Presenter {
    pub(crate) fn code_actions(
        &self,
        uri: &str,
        range: Range,
        diagnostics: &[Diagnostic],
    ) -> Vec<Action> {
        let selection = self.engine.workspace.select_in_buffer(uri, range);
        let mut actions = Vec::new();
        let share = |Diagnostic { range, message, .. }: &Diagnostic| LookupResult {
            uri: uri.to_owned(),
            line: range.start.line as usize,
            text: Some(message.clone()),
        };
        self.engine
            .questions
            .share_diagnostics(diagnostics.iter().filter(|own| !own.is_finding).map(share));
        for (age, conversation) in self.engine.conversations.open().iter().rev().enumerate() {
            let before = actions.len();
            question_actions(conversation, &mut actions);
            if let Some(selection) = &selection {
                review_actions(conversation, selection, &mut actions);
                finding_actions(conversation, selection, &mut actions);
            }
            let argument = || json!({ "conversation": conversation.id });
            if conversation.is_running() {
                actions.push(action("Stop", ActionKind::Other, "pairls.cancel", argument()));
            }
            if conversation.parked().is_some() && !conversation.is_running() {
                actions.push(action(
                    "Bring the parked proposal along",
                    ActionKind::Other,
                    "pairls.bring",
                    argument(),
                ));
            }
            if self.audience == Audience::PlainEditor {
                panel_actions(conversation, age == 0, actions.len() > before, &mut actions);
                job_actions(conversation, &mut actions);
            }
        }
        if let Some(selection) = &selection {
            request_actions(uri, range, selection, diagnostics, &mut actions);
            let is_selection = selection.chars.as_ref().is_some_and(|chars| !chars.is_empty());
            for (name, file) in self.engine.catalogs.last().prompts.iter().filter(|_| is_selection)
            {
                let argument = json!({ "prompt": format!("/{name}"), "uri": uri, "range": range });
                actions.extend(
                    file.action
                        .as_ref()
                        .map(|title| action(title, ActionKind::Other, "pairls.run", argument)),
                );
            }
        }
        actions
    }

    /// The hunks at the cursor, as Markdown.
    pub(crate) fn hover(&self, uri: &str, cursor: Range) -> Option<String> {
        let selection = self.engine.workspace.select_in_buffer(uri, cursor)?;
        let mut sections = Vec::new();
        for conversation in self.engine.conversations.open().iter().rev() {
            let items = conversation.proposal.items().into_iter();
            for item in items.filter(|item| {
                item.path == selection.path && !item.is_operation && is_at(item, &selection.lines())
            }) {
                let (old, new) = (
                    lines::slice(&selection.text, &item.lines),
                    conversation.proposal.texts(&item).1,
                );
                let side = |sign, text: &str| {
                    text.lines().map(|line| format!("{sign}{line}\n")).collect::<String>()
                };
                let title = if item.conflict {
                    "pairls proposes, in conflict with your change"
                } else {
                    "pairls proposes"
                };
                sections.push(format!(
                    "**{title}**\n{}",
                    fence::wrap(&(side('-', &old) + &side('+', &new)), "diff")
                ));
            }
        }
        (!sections.is_empty()).then(|| sections.join("\n\n"))
    }
}

fn question_actions(conversation: &Conversation, actions: &mut Vec<Action>) {
    let Some(question) = conversation.question() else { return };
    let is_about_detail = !question.detail.is_empty()
        && matches!(
            question.kind,
            QuestionKind::Command
                | QuestionKind::Access
                | QuestionKind::Workspace
                | QuestionKind::Save
                | QuestionKind::Trust
        );
    let subject = ellipsize(
        if is_about_detail { &question.detail } else { &question.title }
            .lines()
            .next()
            .unwrap_or_default(),
        60,
    );
    for (label, (choice, text)) in question.buttons() {
        let argument = json!({ "choice": choice, "text": text, "question": question.id, "conversation": conversation.id });
        actions.push(action(
            &format!("{label} · {subject}"),
            ActionKind::QuickFix,
            "pairls.answer",
            argument,
        ));
    }
}

/// What a plugin has in its panel. Most of it shows only beside the conversation's other actions.
fn panel_actions(
    conversation: &Conversation,
    is_latest: bool,
    has_others: bool,
    actions: &mut Vec<Action>,
) {
    let mut add = |title: &str, command, mut argument: Value| {
        argument["conversation"] = conversation.id.as_str().into();
        actions.push(action(title, ActionKind::Other, command, argument));
    };
    let (state, attempts, messages) = conversation.standing();
    if is_latest && matches!(state, RunState::Stopped | RunState::Cancelled | RunState::Failed) {
        add("Continue the last run", "pairls.continue", json!({}));
    }
    if is_latest || has_others {
        add("Follow up", "pairls.steer", json!({}));
    }
    if !has_others {
        return;
    }
    let title = if is_latest {
        String::new()
    } else {
        format!(" · {}", ellipsize(&conversation.title(), 40))
    };
    add(&format!("Show conversation{title}"), "pairls.transcript", json!({}));
    if state.is_going() {
        if !conversation.session.todos.items().is_empty() {
            add("Edit the todos", "pairls.todos", json!({}));
        }
        return;
    }
    for attempt in attempts.iter().filter(|attempt| !attempt.chosen) {
        add(
            &format!("View attempt {attempt}"),
            "pairls.attempt",
            json!({ "number": attempt.number }),
        );
        add(
            &format!("Swap in attempt {}", attempt.number),
            "pairls.attempt",
            json!({ "number": attempt.number, "swap": true }),
        );
    }
    if messages > 1 {
        add("Rewind to before my last message", "pairls.rewind", json!({}));
    }
}

fn finding_actions(conversation: &Conversation, selection: &Selection, actions: &mut Vec<Action>) {
    let (all, selected) = (conversation.findings(), selection.lines());
    let here = all.iter().filter(|finding| {
        selected.contains(&(finding.range.start.line as usize))
            && FilePath::from_uri(&finding.uri).as_ref() == Some(&selection.path)
    });
    let mut add = |title: &str, ids: Option<[&String; 1]>| {
        let argument = json!({ "findings": ids, "conversation": conversation.id });
        actions.push(action(title, ActionKind::QuickFix, "pairls.dismiss", argument));
    };
    let titled = |finding: &Finding| format!("Dismiss · {}", ellipsize(&finding.message, 50));
    here.clone().for_each(|finding| add(&titled(finding), Some([&finding.id])));
    if here.count() > 0 && all.len() > 1 {
        add("Dismiss all findings", None);
    }
}

fn job_actions(conversation: &Conversation, actions: &mut Vec<Action>) {
    for job in conversation.jobs().list().into_iter().filter(|job| job.running) {
        let name =
            format!("job {} · {}", job.id, ellipsize(&crate::text::one_line(&job.command), 40));
        let offers = [
            (!job.urls.is_empty(), "Open".to_owned(), "pairls.openJob"),
            (true, "Show the log of".into(), "pairls.jobLog"),
            (
                !job.hidden.is_empty(),
                format!("Give {} to", job.hidden.join(", ")),
                "pairls.grantJob",
            ),
            (true, "Stop".into(), "pairls.stopJob"),
        ];
        for (_, verb, command) in offers.into_iter().filter(|(applies, ..)| *applies) {
            let argument = json!({ "id": job.id, "conversation": conversation.id });
            actions.push(action(&format!("{verb} {name}"), ActionKind::Other, command, argument));
        }
    }
}

fn action(title: &str, kind: ActionKind, command: &'static str, argument: Value) -> Action {
    Action { title: format!("pairls: {title}"), kind, command, argument }
}

fn review_actions(conversation: &Conversation, selection: &Selection, actions: &mut Vec<Action>) {
    let selected = selection.lines();
    let is_here = |item: &&Item| item.path == selection.path && is_at(item, &selected);
    let mut add = |title: &str, command, mut argument: Value| {
        argument["conversation"] = conversation.id.as_str().into();
        actions.push(action(title, ActionKind::QuickFix, command, argument));
    };
    let hunks = |items: &[&Item]| json!({ "hunks": items.iter().map(|item| item.id.to_string()).collect::<Value>() });
    // A menu may stay open while the text changes, so it says what the user chose to replace.
    let accepting = |items: &[&Item]| {
        let replaced = conversation
            .proposal
            .replaced_texts(items.iter().copied().filter(|item| item.conflict));
        let mut argument = hunks(items);
        argument["conflicts"] =
            replaced.into_iter().map(|(id, text)| (id.to_string(), text)).collect();
        argument
    };

    let can_check = conversation.check().is_some() && !conversation.is_running();
    let pending = conversation.proposal.items();
    let is_one_decision = pending.iter().any(|item| is_here(&item))
        && is_generated(&selection.path, Some(&selection.text));
    let is_meant = |item: &&Item| is_here(item) || (is_one_decision && item.path == selection.path);
    let (conflicts, plain): (Vec<_>, Vec<_>) =
        pending.iter().filter(is_meant).partition(|item| item.conflict);
    // A file's deletion or rename is decided apart from the lines under the cursor.
    for group in plain.chunk_by(|a, b| a.is_operation == b.is_operation) {
        let subject = match group[0].kind {
            HunkKind::Edit if group[0].is_operation => " the change to this whole file",
            HunkKind::Edit if is_one_decision => " this generated file",
            HunkKind::Edit | HunkKind::Create => "",
            HunkKind::Delete => " deleting this file",
            HunkKind::Rename => " renaming this file",
        };
        add(&format!("Accept{subject}"), "pairls.accept", accepting(group));
        add(&format!("Reject{subject}"), "pairls.reject", hunks(group));
    }
    if !conflicts.is_empty() {
        add("Keep mine", "pairls.reject", hunks(&conflicts));
        add("Take proposed", "pairls.accept", accepting(&conflicts));
        add("Redo on my text", "pairls.redo", hunks(&conflicts));
    }
    // A proposal may be all in files that are not open, or that do not exist yet.
    let came_from_here =
        || conversation.last_request().selection.is_none_or(|asked| asked.path == selection.path);
    let is_elsewhere = pending.iter().all(|item| item.path != selection.path);
    if !plain.is_empty()
        || !conflicts.is_empty()
        || (!pending.is_empty() && is_elsewhere && came_from_here())
    {
        add("Accept all", "pairls.accept", json!({}));
        add("Reject all", "pairls.reject", json!({}));
        add("Review", "pairls.review", json!({}));
        if can_check {
            add("Run the check", "pairls.check", json!({}));
        }
    }
    if let Some((kind, items)) = conversation.proposal.decisions().last()
        && items.iter().any(|item| is_here(&item))
    {
        match kind {
            DecisionKind::Reject => add("Undo reject", "pairls.undo", json!({})),
            DecisionKind::Accept => add("Undo accept", "pairls.undo", json!({})),
        }
        if kind == DecisionKind::Accept && can_check {
            add("Check what I accepted", "pairls.check", json!({ "accepted": true }));
        }
        if conversation.offered_install().is_some() {
            add("Install the dependencies", "pairls.install", json!({}));
        }
        if kind == DecisionKind::Accept && items.iter().any(|item| item.conflict) {
            add("Undo anyway", "pairls.undo", json!({ "force": true }));
        }
    }
}

/// An insertion has no line of its own, so it belongs to both of its neighbours.
fn is_at(item: &Item, selected: &LineRange) -> bool {
    let reach = usize::from(item.lines.is_empty());
    item.is_operation
        || (item.lines.start < selected.end + reach && selected.start < item.lines.end + reach)
}

fn request_actions(
    uri: &str,
    range: Range,
    selection: &Selection,
    diagnostics: &[Diagnostic],
    actions: &mut Vec<Action>,
) {
    let mut add = |title: &str, mode: &str, kind, prompt: &str, range: Range| {
        let mut argument = json!({ "prompt": prompt, "mode": mode, "uri": uri, "range": range });
        if mode == "edit" {
            argument["join"] = true.into();
        }
        actions.push(action(title, kind, "pairls.run", argument));
    };
    let length = selection.chars.as_ref().map_or(0, ExactSizeIterator::len);
    // Helix's cursor is a selection of one character.
    let range = if length > 1 { range } else { Range::of_lines(&selection.lines()) };

    if !diagnostics.is_empty() {
        let mut prompt = String::from("Fix these problems:");
        for Diagnostic { range, message, .. } in diagnostics.iter().take(20) {
            _ = write!(
                prompt,
                "\n- line {}: {}",
                range.start.line.saturating_add(1),
                ellipsize(message, 1_000)
            );
        }
        // With no selection to confine it, the fix may lie anywhere, as a missing import does.
        let mode = if length > 1 { "edit" } else { "agent" };
        add("Fix", mode, ActionKind::QuickFix, &prompt, range);
    }
    if let Some(comment) = comment_at(selection) {
        let covered = Range::of_lines(
            &(comment.start.min(selection.lines().start)..comment.end.max(selection.lines().end)),
        );
        add(
            "Do what this comment says",
            "agent",
            ActionKind::Rewrite,
            "Do what this comment says.",
            covered,
        );
    }
    if length > 0 {
        for (title, mode, kind, prompt) in ON_SELECTION {
            add(title, mode, kind, prompt, range);
        }
    }
}

/// The comment that the selection starts on: a block of comment lines, or one after code.
fn comment_at(selection: &Selection) -> Option<LineRange> {
    const REACH: usize = 50;
    let head = |line: usize| {
        let chars = lines::chars(&selection.text, &(line..line + 1));
        String::from(selection.text.slice(chars.start..chars.end.min(chars.start + 400)))
    };
    let is_comment = |line: &usize| placeholder::comment(&head(*line)).is_some();
    let line = selection.lines().start;
    if !is_comment(&line) {
        let text = head(line);
        let column = selection.chars.as_ref()?.start - selection.text.line_to_char(line);
        let marker =
            [" // ", " # ", " /* ", " -- "].iter().filter_map(|marker| text.find(marker)).min()?;
        return (text[..marker].chars().count() < column).then_some(line..line + 1);
    }
    let above = (line.saturating_sub(REACH)..line).rev().take_while(is_comment).count();
    Some(line - above..line + (line..line + REACH).take_while(is_comment).count())
}
