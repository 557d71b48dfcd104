//! Talking to models: one message type, a file for each wire, and a metered handle that every call
//! goes through. Dropping a call's future cancels it.

mod chat;
mod error;
mod http;
mod message;
mod provider;
mod reply;
mod sse;

use std::sync::Arc;

use parking_lot::Mutex;

use self::reply::Assembler;
pub(crate) use self::{
    error::ModelError,
    message::{Message, Part, Prompt, ToolCall, ToolResult, ToolSpec, Turn},
    provider::{Endpoint, choices, key_variables, resolve},
    reply::{Finish, Reply},
};
use crate::{
    host::{Event, Events, UsageInfo},
    settings::Limits,
};

const MAX_REPLY_BYTES: usize = 16 << 20;

/// A model, with the budget and usage of one run.
#[derive(Clone)]
pub(crate) struct Model {
    endpoint: Arc<Endpoint>,
    limits: Arc<Limits>,
    usage: Arc<Mutex<UsageInfo>>,
    events: Events,
}

/// Whether the user watches a reply arrive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visibility {
    Shown,
    Hidden,
}

impl Model {
    pub(crate) fn new(endpoint: Endpoint, limits: Limits, events: Events) -> Self {
        Self {
            endpoint: Arc::new(endpoint),
            limits: Arc::new(limits),
            usage: Arc::default(),
            events,
        }
    }

    pub(crate) fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub(crate) async fn call(
        &self,
        prompt: &Prompt,
        visibility: Visibility,
    ) -> Result<Reply, ModelError> {
        let max_output = self.output_allowance()?;
        let events = (visibility == Visibility::Shown).then(|| self.events.clone());
        let mut assembler = Assembler::new(self.endpoint.name.clone(), events);
        let streamed = chat::stream(&self.endpoint, prompt, max_output, &mut assembler).await;
        if let Some(used) = assembler.usage {
            let mut total = self.usage.lock();
            total.input_tokens = total.input_tokens.saturating_add(used.input_tokens);
            total.output_tokens = total.output_tokens.saturating_add(used.output_tokens);
            total.cost = used.cost.map(|cost| cost + total.cost.unwrap_or_default());
            (self.events)(Event::Usage { usage: *total });
        }
        let reply = assembler.finish();
        streamed.map_err(|error| error.masking(&self.endpoint))?;
        if reply.finish == Finish::Cut {
            self.output_allowance()?;
        }
        Ok(reply)
    }

    /// How many tokens the run may still generate, if that is limited.
    fn output_allowance(&self) -> Result<Option<u64>, ModelError> {
        let usage = *self.usage.lock();
        let left = |key, limit: Option<std::num::NonZeroU64>, used: u64| match limit.map(u64::from)
        {
            Some(limit) if used >= limit => Err(ModelError::Budget { key, limit }),
            limit => Ok(limit.map(|limit| limit - used)),
        };
        let total = usage.input_tokens.saturating_add(usage.output_tokens);
        left("max_total_tokens", self.limits.max_total_tokens, total)?;
        left("max_completion_tokens", self.limits.max_completion_tokens, usage.output_tokens)
    }
}
