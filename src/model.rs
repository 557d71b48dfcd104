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
mod meter;
mod price;
mod provider;
mod reply;
mod responses;
mod sse;
mod tokens;
mod vendors;
mod wire;

use std::{
    borrow::Cow,
    hash::{BuildHasher, RandomState},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tracing::Instrument;

pub(crate) use self::{
    error::{Kind as ErrorKind, ModelError},
    http::client as http_client,
    listing::{check_key, list_all},
    message::{Image, Message, Part, Prompt, ToolCall, ToolResult, ToolSpec, Turn},
    provider::{
        Endpoint, choices, endpoint, hosted_providers, key_variables, provider_endpoint, resolve,
    },
    reply::{Finish, Reply},
    tokens::Estimate,
};
use self::{meter::Meter, price::Usage, reply::Assembler};
use crate::{
    host::{Event, Events},
    settings::Limits,
};

const MAX_REPLY_BYTES: usize = 16 << 20;
const FIRST_DELAY: Duration = Duration::from_millis(500);
/// A provider that asks for a longer wait is not retried.
const MAX_DELAY: Duration = Duration::from_secs(120);

/// A model, with the budget and usage of one run or one of its steps.
#[derive(Clone)]
pub(crate) struct Model {
    state: Arc<Mutex<State>>,
    meter: Arc<Meter>,
    events: Events,
    observer: Observer,
}

struct State {
    endpoint: Arc<Endpoint>,
    /// Takes over for the rest of the run.
    fallback: Option<Endpoint>,
}

/// Hears of every request, also of those that fail.
pub(crate) type Observer = Arc<dyn Fn(&Call) + Send + Sync>;

pub(crate) struct Call<'a> {
    pub(crate) endpoint: &'a Endpoint,
    pub(crate) prompt: &'a Prompt,
    pub(crate) turn: &'a Turn,
    pub(crate) usage: Usage,
    pub(crate) latency: Duration,
    pub(crate) error: Option<String>,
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
        Self {
            state: Arc::new(Mutex::new(State { endpoint: Arc::new(endpoint), fallback })),
            meter: Meter::new(limits, events.clone(), None),
            events,
            observer: Arc::new(|_| {}),
        }
    }

    pub(crate) fn observed(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// For a step of the run, whose usage is also shown by itself.
    pub(crate) fn for_step(&self, events: Events) -> Self {
        let meter = Meter::new(Limits::default(), events.clone(), Some(self.meter.clone()));
        Self { meter, events, ..self.clone() }
    }

    /// With more limits, for the calls made through the result.
    pub(crate) fn within(&self, limits: Limits) -> Self {
        Self {
            meter: Meter::new(limits, Events::ignored(), Some(self.meter.clone())),
            ..self.clone()
        }
    }

    pub(crate) fn on_budget_of(&self, other: &Self) -> Self {
        Self { meter: other.meter.clone(), ..self.clone() }
    }

    /// Another model on the same budget.
    pub(crate) fn with_endpoint(&self, endpoint: Endpoint) -> Self {
        let state =
            State { endpoint: Arc::new(endpoint), fallback: self.state.lock().fallback.clone() };
        Self { state: Arc::new(Mutex::new(state)), ..self.clone() }
    }

    /// A limit on the cost cannot hold for a model whose price is unknown.
    pub(crate) fn check_prices(&self) -> Result<(), String> {
        let State { endpoint, fallback } = &*self.state.lock();
        match [&**endpoint].into_iter().chain(fallback).find(|endpoint| endpoint.price.is_none()) {
            Some(Endpoint { name, .. }) if self.meter.limits_cost() => Err(format!(
                "`max_cost` is set, but the price of {name} is unknown; give its `input_price` and `output_price` under [models.\"{name}\"]"
            )),
            _ => Ok(()),
        }
    }

    pub(crate) fn usage(&self) -> crate::host::UsageInfo {
        self.meter.total()
    }

    /// Fails if a hard limit has been reached.
    pub(crate) fn check_budget(&self) -> Result<(), ModelError> {
        self.meter.allowance().map(drop)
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
            let span = tracing::info_span!("model", name = %endpoint.name);
            let error = match self.attempt(&endpoint, prompt, visibility).instrument(span).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let reason = error.to_string();
            let (model, delay) = match retry_delay(&endpoint, &error, retries) {
                _ if error.kind() == ErrorKind::NoImages && endpoint.takes_images => {
                    let blind = Endpoint { takes_images: false, ..(*endpoint).clone() };
                    self.state.lock().endpoint = Arc::new(blind);
                    (format!("{} without the images", endpoint.name), Duration::ZERO)
                }
                Some(delay) => {
                    retries += 1;
                    (endpoint.name.to_string(), delay)
                }
                None => {
                    retries = 0;
                    (self.fall_back(&error).ok_or(error)?, Duration::ZERO)
                }
            };
            self.events.send(Event::Retry {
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
        let max_output = self.meter.allowance()?;
        let prompt = &*as_taken_by(endpoint, prompt);
        let (bytes, estimate) = (prompt.size(), endpoint.estimate());
        let mut flight = self.meter.take_off(endpoint.price, estimate, bytes);
        let mut record =
            Record { observer: Some(&self.observer), endpoint, prompt, started: Instant::now() };
        let events = (visibility == Visibility::Shown).then(|| self.events.clone());
        let mut assembler = Assembler::new(endpoint.name.clone(), events);
        let streamed =
            wire::stream(endpoint, prompt, max_output, &mut assembler, &mut flight).await;
        let streamed = streamed.map_err(|error| error.masking(endpoint));
        let reported = assembler.usage;
        reported.inspect(|used| Estimate::correct(&endpoint.name, bytes, used.input));
        let reply = assembler.finish();
        let usage = Usage { cost: flight.land(reported), ..reported.unwrap_or_default() };
        let error = streamed.as_ref().err().map(ToString::to_string);
        match &error {
            Some(error) => tracing::warn!("{error}"),
            None => tracing::debug!(input = usage.input, output = usage.output, "replied"),
        }
        record.close(&reply.turn, usage, error);
        streamed?;
        if reply.finish == Finish::Cut {
            self.check_budget()?;
        }
        Ok(reply)
    }
}

/// Tells the observer of one call, also if that is dropped.
struct Record<'a> {
    observer: Option<&'a Observer>,
    endpoint: &'a Endpoint,
    prompt: &'a Prompt,
    started: Instant,
}

impl Record<'_> {
    fn close(&mut self, turn: &Turn, usage: Usage, error: Option<String>) {
        let Self { endpoint, prompt, started, .. } = *self;
        if let Some(observer) = self.observer.take() {
            observer(&Call { endpoint, prompt, turn, usage, latency: started.elapsed(), error });
        }
    }
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        let nothing = Assembler::new(self.endpoint.name.clone(), None).finish().turn;
        self.close(&nothing, Usage::default(), Some("the run ended before the reply did".into()));
    }
}

impl Call<'_> {
    /// The whole prompt and reply, as JSON with providers' keys masked.
    pub(crate) fn trace(&self, settings: &crate::settings::Settings) -> String {
        let trace = serde_json::json!({ "prompt": self.prompt, "reply": self.turn }).to_string();
        let others = key_variables(settings)
            .into_iter()
            .filter_map(|name| keys::Key::new(&std::env::var(name).ok()?));
        others
            .chain(self.endpoint.key.clone())
            .fold(trace, |trace, key| trace.replace(key.expose(), "[key]"))
    }
}

fn as_taken_by<'a>(endpoint: &Endpoint, prompt: &'a Prompt) -> Cow<'a, Prompt> {
    let mut prompt = Cow::Borrowed(prompt);
    for index in (0..prompt.messages.len()).filter(|_| !endpoint.takes_images) {
        if matches!(*prompt.messages[index], Message::Image(_)) {
            let note = "[Here is an image, which you cannot see.]";
            prompt.to_mut().messages[index] = Arc::new(Message::User(note.into()));
        }
    }
    prompt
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
