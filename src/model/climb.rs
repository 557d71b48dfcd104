//! Trying the rungs of the [`ladder`] until a request is answered, and telling the user.

use super::{
    Endpoint, Message, Model, ModelError, Prompt, Reply, Visibility,
    ladder::{self, Rung},
    refused::Piece,
    wire,
};
use crate::{host::Event, text::ellipsize};

/// How many pieces are left out one by one because a refusal names them. Whole groups go next.
const MAX_NAMED: usize = 24;

impl Model {
    /// Tries smaller requests in place of one that got `refusal`, and keeps to the one that works.
    pub(super) async fn climb(
        &self,
        endpoint: &Endpoint,
        prompt: &Prompt,
        visibility: Visibility,
        refusal: ModelError,
    ) -> Result<Reply, ModelError> {
        let rungs = |named: &Rung, error: &ModelError| {
            let ModelError::Provider(objection) = error else { return Vec::new().into_iter() };
            let endpoint = named.applied_to(endpoint);
            let prompt = wire::as_taken_by(&endpoint, prompt);
            let draft =
                wire::draft(&endpoint, &prompt, 0, self.meter.allowance().unwrap_or_default());
            let mut rungs = ladder::rungs(objection, &prompt, &draft);
            rungs.retain(|rung| !rung.is_named || named.pieces.len() < MAX_NAMED);
            rungs.into_iter()
        };
        let mut named = Rung::default();
        let mut left = rungs(&named, &refusal);
        while let Some(rung) = left.next() {
            let whole = named.and(&rung);
            let mut smaller = whole.applied_to(endpoint);
            if refusal.status() == Some(500) {
                smaller = smaller.without_retries();
            }
            match self.with_retries(&smaller, prompt, visibility).await {
                Ok(reply) => {
                    let is_named = |piece: &Piece| rung.is_named || named.pieces.contains(piece);
                    smaller.refused.remember(&whole.pieces, is_named, prompt.size());
                    self.update(endpoint, |own| whole.applied_to(own));
                    self.announce(&whole.describe(), &refusal);
                    return Ok(reply);
                }
                Err(error) if error.kind() != refusal.kind() && error.is_for_caller() => {
                    return Err(error);
                }
                Err(error) if error.kind() != refusal.kind() => break,
                Err(error) if rung.is_named => {
                    named = whole;
                    left = rungs(&named, &error);
                }
                Err(_) => {}
            }
        }
        Err(refusal)
    }

    /// Tells the user `how` a request has passed after its `refusal`.
    pub(crate) fn announce(&self, how: &str, refusal: &ModelError) {
        let cause = match refusal {
            ModelError::Provider(objection) => objection.message.clone(),
            other => other.to_string(),
        };
        let (model, cause) = (&self.endpoint().name, ellipsize(&cause, 300));
        let message = format!(
            "{model} turned a request away, but answered {how}, so pairls goes on that way. It had said: {cause}"
        );
        self.events.send(Event::Notice { message });
    }

    /// At a conversation's start, the user would expect every tool of their servers.
    pub(super) fn tell_of_missing_tools(&self, endpoint: &Endpoint, prompt: &Prompt) {
        if prompt.messages.iter().any(|message| matches!(**message, Message::Assistant(_))) {
            return;
        }
        let missing = endpoint.refused.tools_in(prompt);
        if !missing.is_empty() {
            let message = format!(
                "{} is asked {}, after an earlier refusal. Run `pairls doctor` to have the next run try again.",
                endpoint.name,
                Rung::without(missing.into_iter()).describe()
            );
            self.events.send(Event::Notice { message });
        }
    }
}
