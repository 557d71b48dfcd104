//! Talking to models: one message type, a file for each wire, and a metered handle that every call
//! goes through. Dropping a call's future cancels it.

mod anthropic;
pub(crate) mod browser;
mod chat;
pub(crate) mod chatgpt;
mod climb;
mod draft;
mod encoded;
mod endpoint;
mod error;
mod facts;
mod gemini;
mod http;
mod json;
pub(crate) mod keys;
mod ladder;
mod listing;
mod message;
mod meter;
mod ollama;
mod patience;
mod price;
mod provider;
mod refused;
mod reply;
mod responses;
mod sse;
mod think;
mod tokens;
mod turns;
mod vendors;
mod wire;

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tracing::Instrument;

use self::{encoded::Encoded, facts::Facts, meter::Meter, price::Usage, reply::Assembler};
pub(crate) use self::{
    endpoint::Endpoint,
    error::{Kind as ErrorKind, ModelError},
    http::client as http_client,
    listing::check_key,
    message::{Image, Message, Part, Prompt, ToolCall, ToolResult, ToolSpec, Turn},
    provider::{
        choices, endpoint, has_accounts, hosted_providers, key_variables, list_all,
        provider_endpoint, resolve,
    },
    reply::{Finish, Reply},
    tokens::Estimate,
    vendors::CHATGPT,
};
use crate::{
    host::{ContextUse, Event, Events},
    settings::Limits,
};

/// A model, with the budget and usage of one run or one of its steps.
#[derive(Clone)]
pub(crate) struct Model {
    state: Arc<Mutex<State>>,
    meter: Arc<Meter>,
    events: Events,
    observer: Observer,
    /// Whether a refused request is tried again in smaller forms.
    has_ladder: bool,
    encoded: Arc<Mutex<Encoded>>,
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
    /// Its text is data, which the caller puts into words.
    ButForText,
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
            has_ladder: true,
            encoded: Arc::default(),
        }
    }

    pub(crate) fn observed(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// For a step of the run, whose usage is also shown by itself.
    pub(crate) fn for_step(&self, events: Events) -> Self {
        let meter = Meter::new(Limits::default(), events.clone(), Some(self.meter.clone()));
        Self { meter, events, encoded: Arc::default(), ..self.clone() }
    }

    /// With more limits, for the calls made through the result.
    pub(crate) fn within(&self, limits: Limits) -> Self {
        Self {
            meter: Meter::new(limits, Events::ignored(), Some(self.meter.clone())),
            ..self.clone()
        }
    }

    pub(crate) fn without_ladder(&self) -> Self {
        Self { has_ladder: false, ..self.clone() }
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

    /// The same model, at no lower a temperature. A hosted one that has none set samples freely
    /// already, and may refuse one.
    pub(crate) fn at_least_as_warm(&self, temperature: f64) -> Self {
        let mut endpoint = (*self.endpoint()).clone();
        let usual = endpoint.own.temperature.or(endpoint.is_self_hosted.then_some(0.0));
        endpoint.own.temperature = usual.map(|usual| usual.max(temperature));
        self.with_endpoint(endpoint)
    }

    /// A limit on the cost cannot hold for a model whose price is unknown.
    pub(crate) fn check_prices(&self) -> Result<(), String> {
        let State { endpoint, fallback } = &*self.state.lock();
        let is_unknown = |own: &&Endpoint| own.price().is_none() && !own.dialect.reports_cost;
        match [&**endpoint].into_iter().chain(fallback).find(is_unknown) {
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

    /// Asks the provider what it says of the model, unless that has been done.
    pub(crate) async fn look_up(&self) {
        let endpoint = self.endpoint();
        if endpoint.listed.is_none() {
            let informed = listing::informed((*endpoint).clone()).await;
            self.update(&endpoint, |own| Endpoint { listed: informed.listed, ..own.clone() });
        }
    }

    /// Does nothing if the fallback has taken over from `endpoint` meanwhile.
    fn update(&self, endpoint: &Endpoint, change: impl FnOnce(&Endpoint) -> Endpoint) {
        let own = &mut self.state.lock().endpoint;
        if own.name == endpoint.name {
            *own = Arc::new(change(own));
        }
    }

    pub(crate) async fn call(
        &self,
        prompt: &Prompt,
        visibility: Visibility,
    ) -> Result<Reply, ModelError> {
        loop {
            self.look_up().await;
            let endpoint = self.endpoint();
            self.tell_of_missing_tools(&endpoint, prompt);
            let outcome = match self.with_retries(&endpoint, prompt, visibility).await {
                Err(error) if self.has_ladder => {
                    self.climb(&endpoint, prompt, visibility, error).await
                }
                outcome => outcome,
            };
            let Err(error) = outcome else { return outcome };
            let reason = error.to_string();
            let model = self.fall_back(&error).ok_or(error)?;
            self.events.send(Event::Retry { model, delay_ms: 0, reason });
        }
    }

    async fn with_retries(
        &self,
        endpoint: &Endpoint,
        prompt: &Prompt,
        visibility: Visibility,
    ) -> Result<Reply, ModelError> {
        let mut retries = 0;
        loop {
            let span = tracing::info_span!("model", name = %endpoint.name);
            let mut error = match self.attempt(endpoint, prompt, visibility).instrument(span).await
            {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let has_fallback = self.state.lock().fallback.is_some();
            let Some(delay) = patience::retry_delay(endpoint, &error, retries, has_fallback) else {
                // Some servers answer 500 also to a request that they can never take.
                if let ModelError::Provider(objection) = &mut error
                    && (objection.status, objection.kind) == (Some(500), ErrorKind::Transient)
                {
                    objection.kind = ErrorKind::Refused;
                }
                return Err(error);
            };
            retries += 1;
            self.events.send(Event::Retry {
                model: endpoint.name.to_string(),
                delay_ms: delay.as_millis().try_into().unwrap_or(u64::MAX),
                reason: error.to_string(),
            });
            patience::count_down(&self.events, &endpoint.name, delay).await;
        }
    }

    /// Returns the new model's name.
    fn fall_back(&self, error: &ModelError) -> Option<String> {
        let mut state = self.state.lock();
        state.endpoint = Arc::new(state.fallback.take_if(|_| !error.is_for_caller())?);
        Some(state.endpoint.name.to_string())
    }

    async fn attempt(
        &self,
        endpoint: &Endpoint,
        prompt: &Prompt,
        visibility: Visibility,
    ) -> Result<Reply, ModelError> {
        let allowance = self.meter.allowance()?;
        if endpoint.is_on_chatgpt_plan() {
            self.meter.note_chatgpt_plan();
        }
        let prompt = &*wire::as_taken_by(endpoint, prompt);
        let (bytes, estimate) = (prompt.size(), endpoint.estimate());
        let mut flight = self.meter.take_off(endpoint.price(), estimate, bytes);
        let mut record =
            Record { observer: Some(&self.observer), endpoint, prompt, started: Instant::now() };
        let events = match visibility {
            Visibility::Shown => Some(self.events.clone()),
            Visibility::ButForText => Some(self.events.without_text()),
            Visibility::Hidden => None,
        };
        let mut assembler = Assembler::new(endpoint.name.clone(), events);
        let size = AtomicUsize::new(0);
        let progress = |bytes| {
            size.store(bytes, Ordering::Relaxed);
            flight.streamed(bytes)
        };
        let streamed = tokio::select! {
            streamed = wire::stream(endpoint, prompt, allowance, &self.encoded, &mut assembler, progress) => streamed,
            never = patience::watch_silence(&self.events, &endpoint.name, &size) => never,
        };
        let streamed = streamed.map_err(|error| endpoint.explain(error));
        let reported = assembler.usage;
        reported.inspect(|used| Estimate::correct(&endpoint.name, bytes, used.input));
        if let Some(Usage { input, output, .. }) =
            reported.filter(|_| visibility != Visibility::Hidden)
        {
            let window = endpoint.context_window() as u64;
            self.meter.note_context(ContextUse { used: input.saturating_add(output), window });
        }
        let reply = assembler.finish();
        let usage = Usage { cost: flight.land(reported), ..reported.unwrap_or_default() };
        let error = streamed.as_ref().err().map(ToString::to_string);
        match &error {
            Some(error) => tracing::warn!("{error}"),
            None => tracing::debug!(input = usage.input, output = usage.output, "replied"),
        }
        record.close(&reply.turn, usage, error);
        if !reply.turn.parts.is_empty()
            && let window @ Some(_) = listing::window_after_reply(endpoint).await
        {
            if let Some(window) = window.filter(|window| usage.input >= *window as u64) {
                let message = format!(
                    "Ollama has cut the prompt to its window of {window} tokens. Remove `/v1` from `base_url`, and pairls asks for a larger one."
                );
                self.events.send(Event::Notice { message });
            }
            let listed = endpoint.listed.map(|listed| Facts { window, ..listed });
            self.update(endpoint, |own| Endpoint { listed, ..own.clone() });
        }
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
        let others = key_variables(settings).into_iter().filter_map(|name| {
            Some(keys::Key::new(&std::env::var(name).ok()?)?.expose().to_owned())
        });
        others.chain(self.endpoint.secrets()).fold(trace, |trace, key| trace.replace(&key, "[key]"))
    }
}
