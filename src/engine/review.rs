//! The user's decisions on hunks.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use serde::Serialize;

use super::{
    consent::{Choice, Consent},
    conversation::Conversation,
    courier::Courier,
    error::{CommandError, ErrorCode},
    outbox::{News, Outbox},
};
use crate::{
    context::{self, playbook},
    host::{Action, Left, LeftCause, Outcome},
    text::{counted, ellipsize, patch::HunkId},
    workspace::{Delivery, Item, Note, Undo, Verdict},
};

#[derive(Clone)]
pub(crate) struct Reviews {
    pub(super) courier: Courier,
    outbox: Arc<Outbox>,
}

/// The ids of what an accept has sent, and of the conflicts that it has left. An `outcome` event
/// later says what arrived.
#[derive(Serialize)]
pub(crate) struct Acceptance {
    hunks: Vec<String>,
    skipped: Vec<String>,
}

impl Reviews {
    pub(super) fn new(courier: Courier, outbox: &Arc<Outbox>) -> Self {
        Self { courier, outbox: outbox.clone() }
    }

    /// Sends `items` for the user to tick through in the editor's own preview.
    pub(crate) fn preview(&self, conversation: &Arc<Conversation>, items: &[Item]) {
        let mut delivery = conversation.proposal.decisions().accept(items, HashMap::new());
        delivery.is_preview = true;
        self.send(conversation.clone(), delivery, None);
    }

    pub(crate) fn accept(
        &self,
        conversation: &Arc<Conversation>,
        consent: &Consent,
    ) -> Result<Acceptance, CommandError> {
        let Choice { taken, skipped, agreed } = choose(conversation, consent)?;
        let left = conflicts(conversation, &skipped);
        if taken.is_empty() {
            conversation.report(Outcome::new(Action::Accept, 0, left));
        } else {
            self.send(
                conversation.clone(),
                conversation.proposal.decisions().accept(&taken, agreed),
                left,
            );
        }
        Ok(Acceptance { hunks: id_strings(&taken), skipped: id_strings(&skipped) })
    }

    fn send(&self, conversation: Arc<Conversation>, delivery: Delivery, skipped: Option<Left>) {
        self.courier.in_turn(move |courier, turn| {
            _ = tokio::spawn(courier.deliver(conversation, delivery, skipped, turn))
        });
    }

    /// Accepts, and says whether all of it arrived.
    pub(crate) async fn apply(&self, conversation: &Arc<Conversation>, consent: &Consent) -> bool {
        let choice =
            choose(conversation, consent).map_err(|error| self.outbox.tell(News::Failed(error)));
        let Ok(Choice { taken, skipped, agreed }) = choice else { return false };
        let (left, turn) = (conflicts(conversation, &skipped), self.courier.turn().await);
        let delivery = conversation.proposal.decisions().accept(&taken, agreed);
        self.courier.clone().deliver(conversation.clone(), delivery, left, turn).await
            && skipped.is_empty()
    }

    /// Returns the ids of the rejected hunks.
    pub(crate) fn reject(
        &self,
        conversation: &Conversation,
        ids: Option<&[String]>,
        reason: Option<String>,
    ) -> Result<Vec<String>, CommandError> {
        let chosen = pending(conversation, ids)?;
        let reason = reason.filter(|reason| !reason.trim().is_empty());
        if conversation.settings().playbook && !chosen.is_empty() {
            let scope = conversation.scope();
            let notes = chosen.iter().take(5).map(|item| {
                let (verdict, (old, new)) = (
                    Verdict::Rejected { reason: reason.clone() },
                    conversation.proposal.texts(item),
                );
                context::review_note(&Note { verdict, item: item.clone(), old, new }, &scope)
            });
            playbook::note(
                scope.base(),
                &format!("The user's review:\n{}", notes.collect::<Vec<_>>().join("\n")),
            );
        }
        conversation
            .proposal
            .decisions()
            .reject(&chosen.iter().map(|item| item.id).collect::<Vec<_>>(), reason.as_deref());
        conversation.publish_hunks();
        if let Some(reason) = reason.filter(|_| !chosen.is_empty()) {
            let files = conversation.names(chosen.iter().map(|item| &item.path)).join(", ");
            let about = format!("Rejected {} in {files}", counted(chosen.len(), "change"));
            conversation.note_answer(ellipsize(&about, 300), reason);
        }
        Ok(id_strings(&chosen))
    }

    /// With `force`, later changes that overlap the accept are replaced.
    pub(crate) fn undo(&self, conversation: Arc<Conversation>, force: bool) {
        self.courier.in_turn(move |courier, turn| {
            let left = |cause, count, places| Left { cause, count, places, detail: None };
            let outcome = match conversation.proposal.decisions().undo(force) {
                Undo::Nothing => Some(Outcome::new(Action::Undo, 0, [])),
                Undo::Restored { count, superseded } => {
                    let left = (superseded > 0)
                        .then(|| left(LeftCause::Superseded, superseded, Vec::new()));
                    Some(Outcome::new(Action::UndoReject, count, left))
                }
                Undo::Send(delivery) => {
                    tokio::spawn(courier.deliver(conversation.clone(), *delivery, None, turn));
                    None
                }
                Undo::Overlaps(paths) => {
                    let count = conversation
                        .proposal
                        .decisions()
                        .last()
                        .map_or(0, |(_, items)| items.len());
                    Some(Outcome::new(
                        Action::Undo,
                        0,
                        [left(LeftCause::Overlap, count, conversation.names(&paths))],
                    ))
                }
            };
            conversation.publish_hunks();
            outcome.into_iter().for_each(|outcome| conversation.report(outcome));
        });
    }
}

fn choose(conversation: &Conversation, consent: &Consent) -> Result<Choice, CommandError> {
    let choice =
        consent.choose(pending(conversation, consent.hunks.as_deref())?, &conversation.proposal);
    if !choice.skipped.is_empty() {
        conversation.publish_hunks();
    } else if let Some(parked) = conversation.parked() {
        let advice =
            format!("the proposal is parked; go back to {}, or bring it along", parked.branch);
        return Err(ErrorCode::Parked.with(advice));
    }
    Ok(choice)
}

fn conflicts(conversation: &Conversation, skipped: &[Item]) -> Option<Left> {
    let places = skipped.iter().map(|item| conversation.place(item)).collect();
    (!skipped.is_empty()).then_some(Left {
        cause: LeftCause::Conflict,
        count: skipped.len(),
        places,
        detail: None,
    })
}

/// The pending items with these ids, or all of them.
pub(crate) fn pending(
    conversation: &Conversation,
    ids: Option<&[String]>,
) -> Result<Vec<Item>, CommandError> {
    conversation.proposal.sync();
    let mut items = conversation.proposal.items();
    let Some(ids) = ids else { return Ok(items) };
    let known: HashSet<_> = items.iter().map(|item| item.id).collect();
    let pending = |id: &String| {
        let found = id.parse::<HunkId>().ok().filter(|id| known.contains(id));
        found.ok_or_else(|| {
            ErrorCode::UnknownHunk.with(format!(
                "the hunk `{id}` is not pending; it was decided, or the agent changed it"
            ))
        })
    };
    let ids = ids.iter().map(pending).collect::<Result<HashSet<_>, _>>()?;
    items.retain(|item| ids.contains(&item.id));
    Ok(items)
}

fn id_strings(items: &[Item]) -> Vec<String> {
    items.iter().map(|item| item.id.to_string()).collect()
}
