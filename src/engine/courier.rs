//! Sending an accept or an undo to the editor, and finding out what arrived.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use tokio::{
    sync::{OwnedMutexGuard, oneshot},
    task::block_in_place,
    time::timeout,
};

use super::{
    conversation::Conversation,
    outbox::{News, Outbox},
};
use crate::{
    host::{Action, Editor, Left, LeftCause, Outcome, Request},
    shell::project,
    workspace::{Delivery, FilePath, Item, Shipment, Workspace},
};

/// How long other edits wait for an editor that does not answer, such as one that asks the user.
const ANSWER_PATIENCE: Duration = Duration::from_secs(10);
/// How long after its answer an editor may take to report the change. Later still counts.
const REPORT_PATIENCE: Duration = Duration::from_secs(2);

pub(super) type Turn = OwnedMutexGuard<()>;

#[derive(Clone)]
pub(super) struct Courier {
    /// Held while an edit is on its way, so that the next is planned from the text that it left.
    turn: Arc<tokio::sync::Mutex<()>>,
    editor_saves: bool,
    workspace: Workspace,
    outbox: Arc<Outbox>,
}

impl Courier {
    pub(super) fn new(editor: Editor, workspace: &Workspace, outbox: &Arc<Outbox>) -> Self {
        Self {
            turn: Arc::default(),
            editor_saves: editor.saves_files,
            workspace: workspace.clone(),
            outbox: outbox.clone(),
        }
    }

    pub(super) async fn turn(&self) -> Turn {
        self.turn.clone().lock_owned().await
    }

    /// Does `work` now if no edit is on its way, and otherwise after that one.
    pub(super) fn in_turn(&self, work: impl FnOnce(Self, Turn) + Send + 'static) {
        let courier = self.clone();
        match self.turn.clone().try_lock_owned() {
            Ok(turn) => work(courier, turn),
            Err(_) => _ = tokio::spawn(async move { work(courier.clone(), courier.turn().await) }),
        }
    }

    /// Says whether everything arrived. The outcome also names what the accept has `skipped`.
    pub(super) async fn deliver(
        self,
        conversation: Arc<Conversation>,
        delivery: Delivery,
        mut skipped: Option<Left>,
        mut turn: Turn,
    ) -> bool {
        let mut shipment = Shipment::new(&conversation.proposal, delivery);
        loop {
            let mut held = Some(turn);
            let refusal = self.send_batches(&mut shipment, &mut held).await.err();
            let delivery = &shipment.delivery;
            block_in_place(|| {
                let scope = conversation.scope();
                let touched = delivery.files.iter().chain(&delivery.vacated);
                let gone =
                    touched.filter(|path| !path.exists() && !self.workspace.is_unsaved(path));
                gone.for_each(|path| scope.remove_emptied_folders(path));
                conversation.publish_hunks();
            });
            if conversation.settings().save_accepted.unwrap_or(true) {
                // Anything else in the buffer is the user's to save, or an edit that the editor garbled.
                let is_only_ours = |path: &&FilePath| {
                    !delivery.were_unsaved.contains(path) && shipment.is_as_sent(path)
                };
                self.save(delivery.files.iter().filter(is_only_ours)).await;
            }
            // Before the save, the next accept would take this one's text for the user's unsaved work.
            drop(held);
            let mut outcome = block_in_place(|| outcome(&conversation, &shipment, refusal));
            let (action, arrived) = (outcome.action, outcome.count == delivery.hunks().len());
            outcome.left.splice(..0, skipped.take());
            conversation.report(outcome);
            if arrived && !delivery.is_undo() {
                self.note_manifests(&conversation, &delivery.files);
            }
            if delivery.waiting.is_empty() {
                return arrived;
            }
            let paths: Vec<_> = delivery.waiting.iter().map(|item| item.path.clone()).collect();
            self.until(|| !paths.iter().any(|path| self.workspace.is_stale(path))).await;
            // The user typed on instead of reloading, so this is no longer what they accepted.
            if paths.iter().any(|path| self.workspace.is_unsaved(path)) {
                let left = left(&conversation, LeftCause::NotReloaded, &delivery.waiting, None);
                conversation.report(Outcome::new(action, 0, left));
                return false;
            }
            let outstanding = shipment.undelivered();
            shipment.delivery.resume(&outstanding);
            turn = self.turn().await;
        }
    }

    async fn send_batches(
        &self,
        shipment: &mut Shipment,
        turn: &mut Option<Turn>,
    ) -> Result<(), String> {
        let (is_undo, is_preview) = (shipment.delivery.is_undo(), shipment.delivery.is_preview);
        let mut outcome = Ok(());
        while let Some(edits) = block_in_place(|| shipment.next_batch()) {
            if edits.is_empty() {
                continue;
            }
            let (reply, mut answer) = oneshot::channel();
            self.outbox.request(Request::ApplyEdit { is_undo, edits, is_preview, reply });
            let answer = match timeout(
                if is_preview { Duration::ZERO } else { ANSWER_PATIENCE },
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
                block_in_place(|| shipment.abandon());
                break;
            }
            block_in_place(|| shipment.assume_applied());
        }
        _ = timeout(REPORT_PATIENCE, self.until(|| shipment.has_landed())).await;
        outcome
    }

    /// Has a plugin save those of `paths` that are unsaved.
    pub(super) async fn save(&self, paths: impl Iterator<Item = &FilePath>) {
        let paths: BTreeSet<_> =
            paths.filter(|path| self.editor_saves && self.workspace.is_unsaved(path)).collect();
        if !paths.is_empty() {
            let (reply, saved) = oneshot::channel();
            self.outbox.request(Request::Save {
                uris: paths.iter().map(|path| self.workspace.uri(path)).collect(),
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

    /// What was installed in the shadow stays there, so the user's own folder now lacks it.
    fn note_manifests(&self, conversation: &Conversation, accepted: &[FilePath]) {
        let root = conversation.scope().base().clone();
        let existing = accepted.iter().filter(|path| path.exists());
        let mut commands: Vec<_> =
            existing.filter_map(|path| project::install_command(&root, path)).collect();
        commands.dedup();
        let command = match &commands[..] {
            [] => return,
            [only] => only.clone(),
            several => several
                .iter()
                .map(|command| format!("({command})"))
                .collect::<Vec<_>>()
                .join(" && "),
        };
        conversation.offer_install(Some(command.clone()));
        self.outbox.tell(News::InstallWanted { conversation: conversation.id.clone(), command });
    }
}

fn outcome(conversation: &Conversation, shipment: &Shipment, refusal: Option<String>) -> Outcome {
    let (delivery, mut missing) = (&shipment.delivery, shipment.undelivered());
    let count = delivery.hunks().len() - missing.len();
    let mut causes = Vec::new();
    for problem in &delivery.problems {
        causes.push(Left {
            cause: LeftCause::File,
            count: missing.extract_if(.., |item| item.path == problem.path).count(),
            places: vec![conversation.scope().name(&problem.path)],
            detail: Some(problem.reason.clone()),
        });
    }
    causes.extend(left(conversation, LeftCause::Reload, &delivery.waiting, None));
    missing.retain(|item| !delivery.waiting.iter().any(|waiting| waiting.id == item.id));
    let cause = match refusal {
        _ if delivery.is_preview => LeftCause::Unticked,
        Some(_) => LeftCause::Refused,
        None if missing.iter().all(|item| item.conflict) => LeftCause::Garbled,
        None => LeftCause::Unreported,
    };
    causes.extend(left(conversation, cause, &missing, refusal));
    let workspace = conversation.proposal.workspace();
    let unsaved = delivery.files.iter().filter(|path| workspace.is_unsaved(path));
    Outcome {
        unsaved: conversation.names(unsaved),
        check_with_more: conversation
            .check()
            .filter(|check| check.is_partly_accepted)
            .map(|check| check.label),
        ..Outcome::new(
            if delivery.is_undo() { Action::Undo } else { Action::Accept },
            count,
            causes,
        )
    }
}

fn left(
    conversation: &Conversation,
    cause: LeftCause,
    items: &[Item],
    detail: Option<String>,
) -> Option<Left> {
    let places = conversation.names(items.iter().map(|item| &item.path));
    (!items.is_empty()).then_some(Left { cause, count: items.len(), places, detail })
}
