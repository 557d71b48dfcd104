//! Talking to models: one message type, a file for each wire, and a metered handle that every call
//! goes through. Dropping a call's future cancels it.

mod anthropic;
mod chat;
mod error;
mod gemini;
mod http;
pub(crate) mod keys;
mod listing;
mod message;
mod price;
mod provider;
mod reply;
mod responses;
mod sse;
mod vendors;
mod wire;

use std::{
    hash::{BuildHasher, RandomState},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;

pub(crate) use self::{
    error::{Kind as ErrorKind, ModelError},
    listing::{check_key, list_all},
    message::{Message, Part, Prompt, ToolCall, ToolResult, ToolSpec, Turn},
    provider::{
        Endpoint, choices, endpoint, hosted_providers, key_variables, provider_endpoint, resolve,
    },
    reply::{Finish, Reply},
};
use self::{price::Usage, reply::Assembler};
use crate::{
    host::{Event, Events, UsageInfo},
    settings::Limits,
};

const MAX_REPLY_BYTES: usize = 16 << 20;
const FIRST_DELAY: Duration = Duration::from_millis(500);
/// A provider that asks for a longer wait is not retried.
const MAX_DELAY: Duration = Duration::from_secs(120);

/// A model, with the budget and usage of one run.
#[derive(Clone)]
pub(crate) struct Model {
    state: Arc<Mutex<State>>,
    limits: Arc<Limits>,
    events: Events,
}

struct State {
    endpoint: Arc<Endpoint>,
    /// Takes over for the rest of the run.
    fallback: Option<Endpoint>,
    usage: UsageInfo,
    has_unknown_cost: bool,
}

/// Whether the user watches a reply arrive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visibility {
    Shown,
    Hidden,
}

impl Model {
    pub(crate) fn new(
        endpoint: Endpoint,
        fallback: Option<Endpoint>,
        limits: Limits,
        events: Events,
    ) -> Self {
        let fallback = fallback.filter(|fallback| fallback.name != endpoint.name);
        let state = State {
            endpoint: Arc::new(endpoint),
            fallback,
            usage: UsageInfo::default(),
            has_unknown_cost: false,
        };
        Self { state: Arc::new(Mutex::new(state)), limits: Arc::new(limits), events }
    }

    pub(crate) fn endpoint(&self) -> Arc<Endpoint> {
        self.state.lock().endpoint.clone()
    }

    pub(crate) async fn call(
        &self,
        prompt: &Prompt,
        visibility: Visibility,
    ) -> Result<Reply, ModelError> {
        let mut retries = 0;
        loop {
            let endpoint = self.endpoint();
            let error = match self.attempt(&endpoint, prompt, visibility).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let reason = error.to_string();
            let (model, delay) = match retry_delay(&endpoint, &error, retries) {
                Some(delay) => {
                    retries += 1;
                    (endpoint.name.to_string(), delay)
                }
                None => {
                    retries = 0;
                    (self.fall_back(&error).ok_or(error)?, Duration::ZERO)
                }
            };
            (self.events)(Event::Retry {
                model,
                delay_ms: delay.as_millis().try_into().unwrap_or(u64::MAX),
                reason,
            });
            tokio::time::sleep(delay).await;
        }
    }

    /// Returns the new model's name.
    fn fall_back(&self, error: &ModelError) -> Option<String> {
        let is_ours = matches!(error, ModelError::Budget { .. })
            || matches!(error.kind(), ErrorKind::Overflow | ErrorKind::StaleReasoning);
        let mut state = self.state.lock();
        state.endpoint = Arc::new(state.fallback.take_if(|_| !is_ours)?);
        Some(state.endpoint.name.to_string())
    }

    async fn attempt(
        &self,
        endpoint: &Endpoint,
        prompt: &Prompt,
        visibility: Visibility,
    ) -> Result<Reply, ModelError> {
        let max_output = self.output_allowance()?;
        let events = (visibility == Visibility::Shown).then(|| self.events.clone());
        let mut assembler = Assembler::new(endpoint.name.clone(), events);
        let streamed = wire::stream(endpoint, prompt, max_output, &mut assembler).await;
        let usage = assembler.usage;
        let reply = assembler.finish();
        if let Some(usage) = usage {
            self.meter(endpoint, usage);
        }
        streamed.map_err(|error| error.masking(endpoint))?;
        if reply.finish == Finish::Cut {
            self.output_allowance()?;
        }
        Ok(reply)
    }

    fn meter(&self, endpoint: &Endpoint, used: Usage) {
        let cost = used.cost.or(endpoint.price.map(|price| price.cost(used)));
        let State { usage: total, has_unknown_cost, .. } = &mut *self.state.lock();
        total.input_tokens = total.input_tokens.saturating_add(used.input);
        total.cached_tokens = total.cached_tokens.saturating_add(used.cache_read);
        total.output_tokens = total.output_tokens.saturating_add(used.output);
        // A part of the cost would pass for the whole.
        *has_unknown_cost |= cost.is_none();
        total.cost =
            cost.filter(|_| !*has_unknown_cost).map(|cost| cost + total.cost.unwrap_or_default());
        (self.events)(Event::Usage { usage: *total });
    }

    /// How many tokens the run may still generate, if that is limited.
    fn output_allowance(&self) -> Result<Option<u64>, ModelError> {
        let usage = self.state.lock().usage;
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

fn retry_delay(endpoint: &Endpoint, error: &ModelError, retries: u32) -> Option<Duration> {
    // A server on this machine that is not there will not be in a moment either.
    let is_absent =
        matches!(error, ModelError::Unreachable { .. }) && http::is_loopback(&endpoint.base_url);
    if error.kind() != ErrorKind::Transient || retries >= endpoint.max_retries || is_absent {
        return None;
    }
    let jitter = (RandomState::new().hash_one(retries) % 250) as f64 / 1000.0;
    match error {
        ModelError::Provider { delay: Some(delay), .. } => {
            Some(*delay).filter(|delay| *delay <= MAX_DELAY)
        }
        _ => Some(FIRST_DELAY.mul_f64(f64::from(1 << retries.min(6)) * (1.0 - jitter))),
    }
}
