//! What a run has used, and its hard limits. Calls in flight count, by an estimate.

use std::{num::NonZeroU64, sync::Arc};

use parking_lot::Mutex;

use super::{
    error::ModelError,
    price::{Price, Usage},
    tokens::Estimate,
};
use crate::{
    host::{ContextUse, Event, Events, UsageInfo},
    settings::Limits,
};

pub(super) struct Meter {
    limits: Limits,
    events: Events,
    /// A step's calls also count against the steps around it, and the run.
    parent: Option<Arc<Meter>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Only what providers have reported.
    shown: UsageInfo,
    has_unknown_cost: bool,
    context: Option<ContextUse>,
    used: Amount,
}

#[derive(Clone, Copy, Default)]
struct Amount {
    input: f64,
    output: f64,
    cost: f64,
}

/// One call. If it is dropped, the estimate of it stays counted.
pub(super) struct Flight<'a> {
    meter: &'a Meter,
    price: Option<Price>,
    sizes: Estimate,
    estimate: Usage,
}

impl Meter {
    pub(super) fn new(limits: Limits, events: Events, parent: Option<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self { limits, events, parent, state: Mutex::default() })
    }

    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |meter| meter.parent.as_deref())
    }

    /// Of the whole run.
    pub(super) fn total(&self) -> UsageInfo {
        self.chain().last().unwrap_or(self).state.lock().shown
    }

    pub(super) fn note_chatgpt_plan(&self) {
        self.chain().for_each(|meter| meter.state.lock().shown.on_chatgpt_plan = true);
    }

    pub(super) fn note_context(&self, context: ContextUse) {
        self.chain().for_each(|meter| meter.state.lock().context = Some(context));
    }

    pub(super) fn limits_cost(&self) -> bool {
        self.chain().any(|meter| meter.limits.max_cost.is_some())
    }

    /// How many tokens may still be generated, if that is limited.
    pub(super) fn allowance(&self) -> Result<Option<u64>, ModelError> {
        self.allowance_without(Amount::default())
    }

    fn allowance_without(&self, own: Amount) -> Result<Option<u64>, ModelError> {
        let mut allowance: Option<u64> = None;
        for Self { limits, state, .. } in self.chain() {
            let used = state.lock().used.plus(own, -1.0);
            let left = |key, limit: Option<f64>, used: f64| match limit {
                Some(limit) if used >= limit => Err(ModelError::Budget { key, limit }),
                limit => Ok(limit.map(|limit| limit - used)),
            };
            let tokens = |limit: Option<NonZeroU64>| limit.map(|limit| limit.get() as f64);
            left("max_cost", limits.max_cost.map(|cost| cost.0), used.cost)?;
            left("max_total_tokens", tokens(limits.max_total_tokens), used.input + used.output)?;
            let output =
                left("max_completion_tokens", tokens(limits.max_completion_tokens), used.output)?;
            allowance = allowance.into_iter().chain(output.map(|output| output as u64)).min();
        }
        Ok(allowance)
    }

    pub(super) fn take_off(
        &self,
        price: Option<Price>,
        sizes: Estimate,
        prompt_bytes: usize,
    ) -> Flight<'_> {
        let mut flight = Flight { meter: self, price, sizes, estimate: Usage::default() };
        flight.count(Usage { input: sizes.tokens(prompt_bytes) as u64, ..Usage::default() });
        flight
    }

    fn show(&self, used: Usage, cost: Option<f64>) {
        let State { shown, has_unknown_cost, context, .. } = &mut *self.state.lock();
        shown.input_tokens = shown.input_tokens.saturating_add(used.input);
        shown.cached_tokens = shown.cached_tokens.saturating_add(used.cache_read);
        shown.output_tokens = shown.output_tokens.saturating_add(used.output);
        // A part of the cost would pass for the whole.
        *has_unknown_cost |= cost.is_none();
        shown.cost =
            cost.filter(|_| !*has_unknown_cost).map(|cost| cost + shown.cost.unwrap_or_default());
        match (&self.parent, self.events.step()) {
            (None, _) => {
                self.events.send(Event::Usage { usage: *shown, context: *context, total: *shown })
            }
            (Some(_), Some(_)) => self.events.send(Event::StepUsage { usage: *shown }),
            (Some(_), None) => {}
        }
    }
}

impl Flight<'_> {
    /// Fails once the reply so far has used up the budget.
    pub(super) fn streamed(&mut self, reply_bytes: usize) -> Result<(), ModelError> {
        self.count(Usage { output: self.sizes.tokens(reply_bytes) as u64, ..self.estimate });
        // Its own input is spent either way, and may be far less than the estimate.
        let input = self.amount(Usage { output: 0, ..self.estimate });
        self.meter.allowance_without(input).map(drop)
    }

    /// Replaces the estimate with what the provider has reported, and returns the cost.
    pub(super) fn land(mut self, reported: Option<Usage>) -> Option<f64> {
        let Some(used) = reported else {
            // A request that was turned away costs nothing.
            if self.estimate.output == 0 {
                self.count(Usage::default());
            }
            return None;
        };
        self.count(used);
        let cost = self.cost(used);
        self.meter.chain().for_each(|meter| meter.show(used, cost));
        cost
    }

    fn count(&mut self, usage: Usage) {
        let (old, new) = (self.amount(self.estimate), self.amount(usage));
        for meter in self.meter.chain() {
            let used = &mut meter.state.lock().used;
            *used = used.plus(old, -1.0).plus(new, 1.0);
        }
        self.estimate = usage;
    }

    fn cost(&self, usage: Usage) -> Option<f64> {
        usage.cost.or(self.price.map(|price| price.cost(usage)))
    }

    fn amount(&self, usage: Usage) -> Amount {
        let cost = self.cost(usage).unwrap_or_default();
        Amount { input: usage.input as f64, output: usage.output as f64, cost }
    }
}

impl Amount {
    fn plus(self, other: Self, sign: f64) -> Self {
        Self {
            input: self.input + sign * other.input,
            output: self.output + sign * other.output,
            cost: self.cost + sign * other.cost,
        }
    }
}
