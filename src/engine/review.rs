//! The user's decisions on hunks.

use std::{
    collections::{HashMap, HashSet},
    fmt::Write,
    sync::Arc,
};

use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{
    CommandError, Conversation, Engine,
    consent::{Choice, Consent},
    job::{Job, RunRequest},
};
use crate::{
    context::{self, playbook},
    host::{Level, Request},
    text::{counted, ellipsize, fence, patch::HunkId},
    workflow::DEFAULT_MODE,
    workspace::{Delivery, DiffStyle, FilePath, Item, Note, Undo, Verdict},
};

impl Engine {
    pub(super) fn review(&self, conversation: &Arc<Conversation>) -> Result<Value, CommandError> {
        let mut plain = choose(conversation, None)?;
        plain.retain(|item| !item.conflict);
        if self.editor.previews_edits && !plain.is_empty() {
            let mut delivery = conversation.proposal.accept(&plain, HashMap::new());
            delivery.is_preview = true;
            self.send(conversation.clone(), delivery);
            return Ok(Value::Null);
        }
        let scope = conversation.scope();
        let diff = conversation.proposal.diff(&scope, DiffStyle::Reading);
        if diff.is_empty() {
            self.notify(Level::Info, "There is nothing to review.");
            return Ok(Value::Null);
        }
        let mut page = String::new();
        for item in conversation.proposal.items().iter().filter(|item| item.conflict) {
            _ = writeln!(
                page,
                "# Conflict at {}: accepting it replaces your own change.",
                place(conversation, item)
            );
        }
        self.show_page("proposal", "diff", &[page.as_bytes(), &diff].concat())
    }

    pub(super) fn accept(
        &self,
        conversation: &Arc<Conversation>,
        consent: &Consent,
    ) -> Result<Value, CommandError> {
        let Choice { taken, skipped, agreed } = self.choose_to_accept(conversation, consent)?;
        if !taken.is_empty() {
            self.send(conversation.clone(), conversation.proposal.accept(&taken, agreed));
        }
        Ok(json!({ "hunks": id_strings(&taken), "skipped": id_strings(&skipped) }))
    }

    fn send(&self, conversation: Arc<Conversation>, delivery: Delivery) {
        self.in_turn(move |engine, turn| {
            _ = tokio::spawn(engine.deliver(conversation, delivery, turn))
        });
    }

    /// Accepts, and says whether all of it arrived.
    pub(crate) async fn apply(&self, conversation: &Arc<Conversation>, consent: &Consent) -> bool {
        let choice = self
            .choose_to_accept(conversation, consent)
            .inspect_err(|error| self.notify(Level::Error, error.to_string()));
        let Ok(Choice { taken, skipped, agreed }) = choice else { return false };
        let turn = self.shared.edit_turn.clone().lock_owned().await;
        let delivery = conversation.proposal.accept(&taken, agreed);
        self.clone().deliver(conversation.clone(), delivery, turn).await && skipped.is_empty()
    }

    fn choose_to_accept(
        &self,
        conversation: &Conversation,
        consent: &Consent,
    ) -> Result<Choice, CommandError> {
        let choice =
            consent.choose(choose(conversation, consent.hunks.as_deref())?, &conversation.proposal);
        let Choice { taken, skipped, .. } = &choice;
        if !skipped.is_empty() {
            conversation.publish_hunks();
            let places: Vec<_> = skipped.iter().map(|item| place(conversation, item)).collect();
            let conflicts = counted(skipped.len(), "conflict");
            self.notify(
                Level::Warning,
                format!(
                    "Skipped {conflicts} with your own changes, at {}.",
                    ellipsize(&places.join(", "), 400)
                ),
            );
        } else if let Some(parked) = conversation.parked() {
            return Err(CommandError::Refused(format!(
                "the proposal is parked; go back to {}, or bring it along",
                parked.branch
            )));
        } else if taken.is_empty() {
            self.notify(Level::Info, "There is nothing to accept.");
        }
        Ok(choice)
    }

    pub(super) fn reject(
        &self,
        conversation: &Conversation,
        ids: Option<&[String]>,
        reason: Option<String>,
    ) -> Result<Value, CommandError> {
        let chosen = choose(conversation, ids)?;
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
            .reject(&chosen.iter().map(|item| item.id).collect::<Vec<_>>(), reason.as_deref());
        conversation.publish_hunks();
        Ok(json!({ "hunks": id_strings(&chosen) }))
    }

    /// Drops conflicts, and has the model make the same changes on the user's text.
    pub(super) fn redo(
        &self,
        conversation: &Arc<Conversation>,
        ids: Option<&[String]>,
    ) -> Result<Value, CommandError> {
        let mut chosen = choose(conversation, ids)?;
        chosen.retain(|item| ids.is_some() || item.conflict);
        if chosen.is_empty() {
            return Err(CommandError::Refused("there is no conflict to redo".into()));
        }
        let mut prompt = String::from(
            "I have changed the code myself since you proposed this. Make the same change on my text, and keep what I changed.\n",
        );
        for item in &chosen {
            let (old, new) = conversation.proposal.texts(item);
            let (old, new) = (
                fence::wrap(&ellipsize(&old, 4_000), ""),
                fence::wrap(&ellipsize(&new, 4_000), ""),
            );
            _ = write!(
                prompt,
                "\nAt {} you had changed\n{old}\nto\n{new}\n",
                place(conversation, item)
            );
        }
        if !conversation.steer(&prompt, &[]) {
            let mut request = conversation.last_request().follow_up(prompt, Vec::new());
            if !request.traits.is_one_edit {
                request = RunRequest {
                    mode: DEFAULT_MODE.into(),
                    options: Default::default(),
                    ..request
                };
            }
            self.start(
                Some(conversation.clone()),
                Job::Prompt(Box::new(self.settle(request, Some(conversation))?)),
            )?;
        }
        let ids: Vec<_> = chosen.iter().map(|item| item.id).collect();
        conversation.proposal.reject(&ids, Some("it is to be redone on their text"));
        conversation.publish_hunks();
        Ok(conversation.ids())
    }

    pub(super) fn undo(&self, conversation: Arc<Conversation>, force: bool) {
        self.in_turn(move |engine, turn| {
            match conversation.proposal.undo(force) {
                Undo::Nothing => engine.notify(Level::Info, "There is nothing to undo."),
                Undo::Restored { count, superseded: 0 } => {
                    engine.notify(
                        Level::Info,
                        format!("Brought back {}.", counted(count, "rejected change")),
                    );
                }
                Undo::Restored { count, superseded } => {
                    let count = counted(count, "rejected change");
                    engine.notify(
                        Level::Warning,
                        format!(
                            "Brought back {count}; newer ones have taken the place of {superseded}."
                        ),
                    );
                }
                Undo::Send(delivery) => {
                    _ = tokio::spawn(engine.deliver(conversation.clone(), *delivery, turn))
                }
                Undo::Overlaps(paths) => engine.offer_forced_undo(conversation.clone(), &paths),
            }
            conversation.publish_hunks();
        });
    }

    fn offer_forced_undo(self, conversation: Arc<Conversation>, paths: &[FilePath]) {
        let preview = conversation.proposal.undo_preview(&conversation.scope());
        if let Err(error) = self.show_page("undo", "diff", &preview) {
            self.notify(Level::Error, error.to_string());
        }
        let files = path_names(&conversation, paths.iter());
        let message = format!(
            "Nothing was undone, because later changes in {files} overlap the accept. “Undo anyway” replaces them, as the preview shows."
        );
        let (reply, pressed) = oneshot::channel();
        self.outbox.request(Request::Offer { message, buttons: vec!["Undo anyway".into()], reply });
        tokio::spawn(async move {
            if pressed.await.is_ok() {
                conversation.proposal.sync();
                // The user agreed to this preview, and may have typed since.
                let is_unchanged =
                    conversation.proposal.undo_preview(&conversation.scope()) == preview;
                self.undo(conversation, is_unchanged);
            }
        });
    }
}

/// The pending items with these ids, or all of them.
fn choose(conversation: &Conversation, ids: Option<&[String]>) -> Result<Vec<Item>, CommandError> {
    conversation.proposal.sync();
    let mut items = conversation.proposal.items();
    let Some(ids) = ids else { return Ok(items) };
    let known: HashSet<_> = items.iter().map(|item| item.id).collect();
    let pending = |id: &String| {
        let found = id.parse::<HunkId>().ok().filter(|id| known.contains(id));
        found.ok_or_else(|| {
            CommandError::Argument(format!(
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

fn place(conversation: &Conversation, item: &Item) -> String {
    format!("{}:{}", conversation.scope().name(&item.path), item.lines.start + 1)
}

pub(super) fn names(conversation: &Conversation, items: &[Item]) -> String {
    path_names(conversation, items.iter().map(|item| &item.path))
}

pub(super) fn path_names<'a>(
    conversation: &Conversation,
    paths: impl Iterator<Item = &'a FilePath>,
) -> String {
    let scope = conversation.scope();
    let names: std::collections::BTreeSet<_> = paths.map(|path| scope.name(path)).collect();
    ellipsize(&Vec::from_iter(names).join(", "), 400)
}
