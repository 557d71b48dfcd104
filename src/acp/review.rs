//! Asking the user to accept the proposal. Each question has one diff, since some clients show only
//! the first. Nothing is decided before the last answer, so that one undo takes back all that was accepted.

use std::{collections::HashMap, sync::Arc};

use agent_client_protocol_schema::v1::{
    Diff, PermissionOption, PermissionOptionKind as Kind, ToolCall, ToolCallContent,
    ToolCallLocation, ToolKind,
};
use tokio::task::block_in_place;

use super::{session::Turn, updates};
use crate::{
    engine::{Consent, Conversation},
    host::{HunkInfo, HunkKind, Problem, fresh_id},
    text::counted,
    workspace::FilePath,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Grain {
    Files,
    Hunks,
}

pub(super) async fn ask(turn: &mut Turn, grain: Grain) {
    let session = turn.session.clone();
    let hunks = current_hunks(turn).await;
    // A conflict replaces the user's own text, and so is always a question of its own.
    let (conflicts, plain): (Vec<_>, Vec<_>) = hunks.iter().partition(|hunk| hunk.conflict);
    let mut groups: Vec<_> =
        plain.chunk_by(|a, b| (grain == Grain::Files || a.generated) && a.uri == b.uri).collect();
    groups.extend(conflicts.chunks(1));
    turn.state.offered.extend(hunks.iter().map(|hunk| hunk.id.clone()));

    // Some clients show a question's diff without its title.
    verdict(&session.conversation).iter().for_each(|sentence| session.say(sentence));
    let (mut accepted, mut rejected) = (Vec::new(), Vec::new());
    let (mut conflicts, mut takes_the_rest) = (HashMap::new(), false);
    for (index, group) in groups.iter().enumerate() {
        let (ids, is_conflict): (Vec<_>, _) =
            (group.iter().map(|hunk| hunk.id.clone()).collect(), group[0].conflict);
        let later = groups[index + 1..].iter().filter(|group| !group[0].conflict).count();
        let choice = match takes_the_rest && !is_conflict {
            true => Some("accept".to_owned()),
            false => {
                if is_conflict {
                    let (path, line) = (&group[0].path, group[0].range.start.line + 1);
                    session
                        .say(&format!("The next change would replace your own at {path}:{line}."));
                }
                let subject = block_in_place(|| {
                    subject(&session.conversation, group, grain, (index + 1, groups.len()))
                });
                session.ask(subject, options(is_conflict, later, grain), &turn.cancel).await
            }
        };
        match choice.as_deref() {
            None => break,
            Some(choice @ ("accept" | "accept-rest")) => {
                takes_the_rest |= choice == "accept-rest";
                conflicts.extend(is_conflict.then(|| (ids[0].clone(), group[0].old_text.clone())));
                accepted.extend(ids);
            }
            Some("reject") => rejected.extend(ids),
            Some(_) => {}
        }
    }
    // The user may have made some of these changes themselves while they were reading.
    let now = current_hunks(turn).await;
    for ids in [&mut accepted, &mut rejected] {
        ids.retain(|id| !turn.cancel.is_cancelled() && now.iter().any(|hunk| hunk.id == *id));
    }
    if !rejected.is_empty()
        && let Ok(ids) =
            session.presenter.engine.reviews.reject(&session.conversation, Some(&rejected), None)
    {
        session.say(&format!("Rejected {}.", counted(ids.len(), "change")));
    }
    if !accepted.is_empty() {
        let consent =
            Consent { hunks: Some(accepted), conflicts: Some(conflicts), told: hunks.clone() };
        turn.accept(consent).await;
    }
    session.flush().await;
    if let count @ 1.. = session.conversation.proposal.items().len() {
        session.say(&format!(
            "Still pending: {}. /diff, /review, /accept and /reject deal with that.",
            counted(count, "change")
        ));
    }
}

pub(super) async fn current_hunks(Turn { session, cancel, .. }: &Turn) -> Arc<Vec<HunkInfo>> {
    cancel.run_until_cancelled(session.reread(Vec::new())).await;
    block_in_place(|| session.conversation.snapshot().hunks)
}

/// The check's result and the errors that the proposal adds, each as a sentence.
pub(super) fn verdict(conversation: &Conversation) -> Vec<String> {
    // The last events may be older than the text that the client has just reported.
    let now = block_in_place(|| conversation.snapshot());
    let check = now.check.map(|check| format!("`{}`: {}", check.command, check.label));
    check.into_iter().chain(Problem::summary(&now.problems, &now.problems_unknown)).collect()
}

fn options(is_conflict: bool, later: usize, grain: Grain) -> Vec<PermissionOption> {
    let (accept, reject) =
        if is_conflict { ("Take proposed", "Keep mine") } else { ("Accept", "Reject") };
    let rest = format!(
        "Accept this and {}",
        counted(later, if grain == Grain::Files { "more file" } else { "more hunk" })
    );
    // A client that answers by itself takes the first `allow_once`, and must not replace the user's text so.
    let kind = if is_conflict { Kind::AllowAlways } else { Kind::AllowOnce };
    let mut options = vec![PermissionOption::new("accept", accept, kind)];
    options.extend(
        (later > 0 && !is_conflict)
            .then(|| PermissionOption::new("accept-rest", rest, Kind::AllowAlways)),
    );
    options.push(PermissionOption::new("reject", reject, Kind::RejectOnce));
    // Some clients leave this kind out, and there a cancel does the same.
    options.push(PermissionOption::new("keep", "Decide later", Kind::RejectAlways));
    options
}

fn subject(
    conversation: &Conversation,
    hunks: &[&HunkInfo],
    grain: Grain,
    (number, total): (usize, usize),
) -> ToolCall {
    let (first, path) = (hunks[0], FilePath::from_uri(&hunks[0].uri));
    let (is_whole_file, line) =
        ((grain == Grain::Files || first.generated) && !first.conflict, first.range.start.line + 1);
    let of_kind = |kind| hunks.iter().find(|hunk| hunk.kind == kind);
    let what = match hunks.iter().find_map(|hunk| hunk.new_path.as_ref()) {
        _ if first.conflict => format!("Replace your own change at {}:{line}", first.path),
        Some(to) => format!("Rename {} to {to}", first.path),
        None if of_kind(HunkKind::Delete).is_some() => format!("Delete {}", first.path),
        None if of_kind(HunkKind::Create).is_some() => format!("Create {}", first.path),
        None if is_whole_file => {
            format!("Accept {} in {}", counted(hunks.len(), "change"), first.path)
        }
        None => format!("Accept the change at {}:{line}", first.path),
    };
    let place = (total > 1).then(|| format!("{number} of {total}"));
    let remarks: Vec<_> = place.into_iter().chain(verdict(conversation)).collect();
    let title = if remarks.is_empty() {
        format!("{what}?")
    } else {
        format!("{what}? ({})", remarks.join("; "))
    };

    let by_hunk = |path: &FilePath| -> Vec<ToolCallContent> {
        hunks
            .iter()
            .filter(|hunk| hunk.old_text != hunk.new_text)
            .map(|hunk| {
                Diff::new(path.to_path_buf(), &hunk.new_text).old_text(hunk.old_text.clone()).into()
            })
            .collect()
    };
    let whole = |path: &FilePath| {
        updates::diff(conversation, path).filter(|_| is_whole_file).map(|diff| vec![diff])
    };
    let mut content =
        path.as_ref().map(|path| whole(path).unwrap_or_else(|| by_hunk(path))).unwrap_or_default();
    let problems = conversation
        .problems()
        .0
        .into_iter()
        .take(20)
        .map(|problem| format!("{problem}\n"))
        .collect::<String>();
    content.extend((!problems.is_empty()).then(|| updates::fenced(&problems)));
    let locations =
        path.iter().map(|path| ToolCallLocation::new(path.to_path_buf()).line(line)).collect();
    ToolCall::new(fresh_id("review-"), title)
        .kind(ToolKind::Edit)
        .content(content)
        .locations(locations)
}
