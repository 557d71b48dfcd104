//! Reading a proposal of the store's format 1.
//!
//! That format has the user's text, hunks by line numbers, and for each accept the hunks that undo
//! it. So the accepts are first undone, the latest first, and then made again in a patch of today's.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use ropey::Rope;
use serde::{Deserialize, de::Error};

use super::{DecisionKind, Proposal, SavedProposal};
use crate::{
    text::{
        lines::{self, LineRange},
        patch::{DecisionId, Draft, Fate, HunkId, Patch},
        splice::{self, Replacement},
        step::Origin,
    },
    workspace::{
        disk::{Content, File},
        operation::{Action, Operation},
        path::FilePath,
    },
};

#[derive(Deserialize)]
struct OldProposal {
    pending: OldChanges,
    decisions: Vec<OldDecision>,
}

#[derive(Deserialize)]
struct OldDecision {
    #[serde(skip, default = "DecisionId::fresh")]
    id: DecisionId,
    kind: DecisionKind,
    /// For an accept its inverse, and for a reject what was dropped.
    changes: OldChanges,
    /// The files whose accepted text has reached the disk.
    saved: HashSet<FilePath>,
}

#[derive(Deserialize)]
struct OldChanges {
    edits: BTreeMap<FilePath, OldEdits>,
    operations: Vec<OldOperation>,
}

#[derive(Deserialize)]
struct OldEdits {
    patch: OldPatch,
}

#[derive(Deserialize)]
struct OldPatch {
    base: String,
    hunks: Vec<OldHunk>,
}

#[derive(Deserialize)]
struct OldHunk {
    #[serde(skip, default = "HunkId::fresh")]
    id: HunkId,
    lines: LineRange,
    original: String,
    replacement: String,
    conflict: bool,
    /// In the inverse of an accepted conflict, what that was written to replace.
    overruled: Option<String>,
}

#[derive(Deserialize)]
struct OldOperation {
    path: FilePath,
    action: OldAction,
}

#[derive(Deserialize)]
enum OldAction {
    Create(OldFile),
    Delete(OldFile),
    RenameTo(FilePath),
    Replace { old: OldFile, new: OldFile },
    SetExecutable(bool),
}

#[derive(Deserialize)]
struct OldFile {
    content: OldContent,
    mode: Option<u32>,
}

#[derive(Deserialize)]
enum OldContent {
    Text {
        text: String,
        bom: bool,
    },
    /// In base64.
    Binary(String),
    Unreadable(String),
}

pub(super) fn read(json: &str) -> serde_json::Result<SavedProposal> {
    let old: OldProposal = serde_json::from_str(json)?;
    let mut proposal = Proposal::default();
    let all = old.decisions.iter().map(|decision| &decision.changes).chain([&old.pending]);
    for path in all.flat_map(|changes| changes.edits.keys()).collect::<BTreeSet<_>>() {
        let mut patch =
            replay(&old, path).ok_or_else(|| Error::custom("its hunks do not fit their file"))?;
        // The model heard of these decisions when they were made.
        patch.take_news();
        proposal.patches.insert(path.clone(), Arc::new(patch));
    }

    let hunks = old.pending.edits.values().map(|edits| edits.patch.hunks.len());
    let pending = hunks.sum::<usize>() + old.pending.operations.len();
    for OldDecision { id: decision, kind, changes, saved } in old.decisions {
        for operation in changes.operations {
            let operation = convert(operation)?;
            proposal.operations.push(Arc::new(match (kind, operation.inverted()) {
                (DecisionKind::Reject, _) => {
                    Operation { fate: Fate::Rejected { decision }, ..operation }
                }
                (DecisionKind::Accept, accepted) => {
                    let is_unsaved = matches!(accepted.action, Action::Create(_))
                        && !saved.contains(&accepted.path);
                    let fate = Fate::accepted(decision);
                    Operation {
                        fate: if is_unsaved { fate } else { fate.saved() },
                        has_moved: true,
                        ..accepted
                    }
                }
            }));
        }
    }
    for operation in old.pending.operations {
        proposal.operations.push(Arc::new(convert(operation)?));
    }
    Ok(SavedProposal { proposal: Arc::new(proposal), pending })
}

/// The patch of one file, with its decisions.
fn replay(old: &OldProposal, path: &FilePath) -> Option<Patch> {
    let decisions = old
        .decisions
        .iter()
        .filter_map(|own| Some((own.id, own, &own.changes.edits.get(path)?.patch)));
    let (accepts, rejects): (Vec<_>, Vec<_>) =
        decisions.partition(|(_, own, _)| own.kind == DecisionKind::Accept);
    let pending = old.pending.edits.get(path).map(|edits| &edits.patch);
    let latest =
        pending.or(accepts.iter().chain(&rejects).next_back().map(|(.., patch)| *patch))?;
    let today = Rope::from(&*latest.base);

    let (mut text, mut redone) = (today.clone(), Vec::new());
    for (decision, own, inverse) in accepts.into_iter().rev() {
        let mut undo = patch_of(inverse)?;
        undo.rebase(&text, Origin::Editor);
        let (mut drafts, mut shift) = (Vec::new(), 0);
        for hunk in undo.hunks() {
            let Replacement { lines, text, final_newline } = undo.replacement(hunk);
            let (start, count) =
                (lines.start.checked_add_signed(shift)?, lines::split(&text).count());
            shift += count.cast_signed() - lines.len().cast_signed();
            let original = inverse
                .hunks
                .iter()
                .find(|old| old.id == hunk.id)
                .and_then(|old| old.overruled.clone());
            let final_newline = final_newline.map(|wish| !wish);
            let replacement = Replacement {
                lines: start..start + count,
                text: undo.original(hunk),
                final_newline,
            };
            drafts.push(Draft { id: hunk.id, replacement, original });
        }
        let earlier = undo.text_with(|_| true);
        redone.push((
            decision,
            own.saved.contains(path),
            drafts,
            std::mem::replace(&mut text, earlier),
        ));
    }

    let mut patch = Patch::new(text);
    for (decision, is_saved, drafts, later) in redone.into_iter().rev() {
        let ids = drafts.iter().map(|draft| draft.id).collect();
        patch.add(drafts);
        let replacements = patch.accept(&ids, decision);
        patch.rebase(
            &splice::apply(patch.text(), &splice::splices(patch.text(), replacements)),
            Origin::Editor,
        );
        patch.rebase(&later, Origin::Editor);
        if is_saved {
            patch.mark_saved();
        }
    }
    for (decision, _, rejected) in rejects {
        patch.absorb(&patch_of(rejected)?, |_| true);
        patch.reject(&rejected.hunks.iter().map(|hunk| hunk.id).collect(), decision, None);
    }
    if let Some(pending) = pending {
        // A later edit needs a higher id than the accepts that it was written on.
        let mut drafts = patch_of(pending)?.drafts(|_| true);
        drafts.iter_mut().for_each(|draft| draft.id = HunkId::fresh());
        patch.add(drafts);
    }
    Some(patch)
}

fn patch_of(OldPatch { base, hunks }: &OldPatch) -> Option<Patch> {
    let (text, mut end) = (Rope::from(&**base), 0);
    let is_open = |text: &str| !text.is_empty() && !text.ends_with('\n');
    let drafts =
        hunks.iter().map(|OldHunk { id, lines, original, replacement, conflict, .. }| {
            (end <= lines.start && lines.start <= lines.end && lines.end <= lines::count(&text))
                .then_some(())?;
            end = lines.end;
            let changes_ending =
                end == lines::count(&text) && is_open(original) != is_open(replacement);
            let replacement = Replacement {
                lines: lines.clone(),
                text: lines::terminated(replacement.clone()),
                final_newline: changes_ending.then(|| !is_open(replacement)),
            };
            Some(Draft { id: *id, replacement, original: conflict.then(|| original.clone()) })
        });
    let drafts = drafts.collect::<Option<_>>()?;
    let mut patch = Patch::new(text);
    patch.add(drafts);
    Some(patch)
}

fn convert(OldOperation { path, action }: OldOperation) -> serde_json::Result<Operation> {
    let file = |OldFile { content, mode }| {
        let content = match content {
            OldContent::Text { text, bom } => Content::Text { text: text.into(), bom },
            OldContent::Binary(bytes) => {
                Content::Binary(BASE64_STANDARD.decode(bytes).map_err(Error::custom)?.into())
            }
            OldContent::Unreadable(reason) => Content::Unreadable(reason),
        };
        serde_json::Result::Ok(File { content, mode })
    };
    let action = match action {
        OldAction::Create(new) => Action::Create(file(new)?),
        OldAction::Delete(old) => Action::Delete(file(old)?),
        OldAction::Replace { old, new } => Action::Replace { old: file(old)?, new: file(new)? },
        OldAction::RenameTo(to) => Action::RenameTo(to),
        OldAction::SetExecutable(executable) => Action::SetExecutable(executable),
    };
    Ok(Operation::new(path, action))
}
