//! Sending an accept or an undo to the editor, and finding out what arrived.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use tokio::{
    sync::{OwnedMutexGuard, oneshot},
    task::block_in_place,
    time::timeout,
};

use super::{
    Conversation, Engine,
    review::{names, path_names},
};
use crate::{
    host::{Level, Request},
    text::counted,
    workspace::{Delivery, FilePath},
};

/// How long other edits wait for an editor that does not answer, such as one that asks the user.
const ANSWER_PATIENCE: Duration = Duration::from_secs(10);
/// How long after its answer an editor may take to report the change. Later still counts.
const REPORT_PATIENCE: Duration = Duration::from_secs(2);

type Turn = OwnedMutexGuard<()>;

impl Engine {
    /// Does `work` now if no edit is on its way, and otherwise after that one.
    pub(super) fn in_turn(&self, work: impl FnOnce(Self, Turn) + Send + 'static) {
        let (engine, lock) = (self.clone(), self.shared.edit_turn.clone());
        match lock.clone().try_lock_owned() {
            Ok(turn) => work(engine, turn),
            Err(_) => _ = tokio::spawn(async move { work(engine, lock.lock_owned().await) }),
        }
    }

    /// Says whether everything arrived.
    pub(super) async fn deliver(
        self,
        conversation: Arc<Conversation>,
        mut delivery: Delivery,
        mut turn: Turn,
    ) -> bool {
        loop {
            let refusal = self.send_batches(&conversation, &mut delivery, turn).await.err();
            block_in_place(|| {
                let (scope, proposal) = (conversation.scope(), &conversation.proposal);
                let touched = delivery.files.iter().chain(&delivery.vacated);
                let gone = touched.filter(|path| !path.exists() && !proposal.is_unsaved(path));
                gone.for_each(|path| scope.remove_emptied_folders(path));
                conversation.publish_hunks();
            });
            if conversation.settings().save_accepted.unwrap_or(true) {
                // Anything else in the buffer is the user's to save, or an edit that the editor garbled.
                let is_only_ours = |path: &&FilePath| {
                    !delivery.were_unsaved.contains(path)
                        && conversation.proposal.is_as_sent(&delivery, path)
                };
                self.save(&conversation, delivery.files.iter().filter(is_only_ours)).await;
            }
            let arrived = block_in_place(|| self.report(&conversation, &delivery, refusal));
            if arrived && !delivery.is_undo() {
                self.offer_install(&conversation, &delivery.files);
            }
            if delivery.waiting.is_empty() {
                return arrived;
            }
            let paths: Vec<_> = delivery.waiting.iter().map(|item| item.path.clone()).collect();
            let proposal = &conversation.proposal;
            self.until(|| !paths.iter().any(|path| proposal.is_stale(path))).await;
            // The user typed on instead of reloading, so this is no longer what they accepted.
            if paths.iter().any(|path| proposal.is_unsaved(path)) {
                self.notify(
                    Level::Warning,
                    format!(
                        "{} was edited instead of reloaded, so the waiting edit was not made.",
                        names(&conversation, &delivery.waiting)
                    ),
                );
                return false;
            }
            let outstanding = proposal.undelivered(&delivery);
            delivery.resume(&outstanding);
            turn = self.shared.edit_turn.clone().lock_owned().await;
        }
    }

    async fn send_batches(
        &self,
        conversation: &Conversation,
        delivery: &mut Delivery,
        turn: Turn,
    ) -> Result<(), String> {
        let proposal = &conversation.proposal;
        let (mut turn, mut outcome) = (Some(turn), Ok(()));
        while let Some(edits) = block_in_place(|| proposal.next_batch(delivery)) {
            if edits.is_empty() {
                continue;
            }
            let label =
                if delivery.is_undo() { "Undo pairls changes" } else { "Accept pairls changes" }
                    .to_owned();
            let (reply, mut answer) = oneshot::channel();
            self.outbox.request(Request::ApplyEdit {
                label,
                edits,
                is_preview: delivery.is_preview,
                reply,
            });
            let answer = match timeout(
                if delivery.is_preview { Duration::ZERO } else { ANSWER_PATIENCE },
                &mut answer,
            )
            .await
            {
                Ok(answer) => answer,
                Err(_) => {
                    drop(turn.take());
                    answer.await
                }
            };
            outcome = answer.unwrap_or_else(|_| Err("it did not answer".into()));
            if outcome.is_err() {
                block_in_place(|| proposal.abandon(delivery));
                break;
            }
            block_in_place(|| proposal.assume_applied(delivery));
        }
        _ = timeout(REPORT_PATIENCE, self.until(|| proposal.has_landed(delivery))).await;
        outcome
    }

    /// Has a plugin save those of `paths` that are unsaved.
    pub(super) async fn save(
        &self,
        conversation: &Conversation,
        paths: impl Iterator<Item = &FilePath>,
    ) {
        let proposal = &conversation.proposal;
        let paths: BTreeSet<_> =
            paths.filter(|path| self.editor.saves_files && proposal.is_unsaved(path)).collect();
        if !paths.is_empty() {
            let (reply, saved) = oneshot::channel();
            self.outbox.request(Request::Save {
                uris: paths.iter().map(|path| proposal.uri(path)).collect(),
                reply,
            });
            _ = timeout(ANSWER_PATIENCE, saved).await;
            paths.into_iter().for_each(|path| self.workspace.refresh(path));
        }
    }

    /// Checks `condition` now, and again whenever the editor reports a change.
    async fn until(&self, condition: impl Fn() -> bool) {
        let mut changes = self.workspace.changes();
        while !condition() && changes.changed().await.is_ok() {}
    }

    fn report(
        &self,
        conversation: &Conversation,
        delivery: &Delivery,
        refusal: Option<String>,
    ) -> bool {
        let mut missing = conversation.proposal.undelivered(delivery);
        let arrived = delivery.len() - missing.len();
        let (done, outcome) = if delivery.is_undo() {
            ("Undid", "Not undone")
        } else {
            ("Accepted", "Still pending")
        };
        if arrived > 0 {
            let unsaved: Vec<_> = delivery
                .files
                .iter()
                .filter(|path| conversation.proposal.is_unsaved(path))
                .collect();
            let mut message = format!("{done} {}.", counted(arrived, "change"));
            if let Some(check) =
                conversation.check().filter(|check| check.label.contains("more hunk"))
            {
                message += &format!(" The check {}.", check.label);
            }
            if !unsaved.is_empty() {
                message += &format!(" Unsaved: {}.", path_names(conversation, unsaved.into_iter()));
            }
            self.notify(Level::Info, message);
        }
        for problem in &delivery.problems {
            self.notify(
                Level::Warning,
                format!(
                    "{outcome}: {} {}.",
                    conversation.scope().name(&problem.path),
                    problem.reason
                ),
            );
        }
        if !delivery.waiting.is_empty() {
            let files = names(conversation, &delivery.waiting);
            self.notify(
                Level::Warning,
                format!("{files} changed on disk. Reload it in the editor, and the edit follows."),
            );
        }
        missing.retain(|item| {
            !delivery.problems.iter().any(|problem| problem.path == item.path)
                && !delivery.waiting.iter().any(|waiting| waiting.id == item.id)
        });
        if !missing.is_empty() && !delivery.is_preview {
            let cause = match refusal {
                Some(reason) => format!("the editor did not apply the edit ({reason})"),
                None if missing.iter().all(|item| item.conflict) => {
                    "the editor has other text there than it was sent".into()
                }
                None => "the editor has not reported the edit".into(),
            };
            self.notify(
                Level::Warning,
                format!(
                    "{outcome}: {} in {}, because {cause}.",
                    counted(missing.len(), "change"),
                    names(conversation, &missing)
                ),
            );
        }
        arrived == delivery.len()
    }
}
