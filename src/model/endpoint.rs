//! One model at one address, with all that a call to it needs.

use std::time::Duration;

use reqwest::header::HeaderMap;
use url::Url;

use super::{
    chatgpt::Account,
    error::{Kind, ModelError},
    facts::{self, Facts},
    http,
    keys::Key,
    price::Price,
    refused::{Piece, Refused},
    tokens::Estimate,
    vendors::Dialect,
};
use crate::settings::{Effort, ModelFacts, ModelName, Wire};

const HOSTED_WINDOW: usize = 128_000;
/// Local servers start with small windows.
const LOCAL_WINDOW: usize = 8_192;

#[derive(Clone, Debug)]
pub(crate) struct Endpoint {
    pub(crate) name: ModelName,
    pub(crate) base_url: Url,
    pub(super) wire: Wire,
    pub(super) dialect: Dialect,
    /// One of the known servers that people run themselves.
    pub(super) is_self_hosted: bool,
    pub(super) credential: Credential,
    pub(super) headers: HeaderMap,
    pub(super) effort: Option<Effort>,
    pub(super) idle_timeout: Duration,
    pub(super) max_retries: Option<u32>,
    /// The user's settings for the model.
    pub(super) own: ModelFacts,
    /// What the provider says of the model. `None` until it has been asked.
    pub(super) listed: Option<Facts>,
    pub(super) in_table: Facts,
    pub(super) refused: Refused,
    /// In place of an output cap that the provider has found too high.
    pub(super) lowered_cap: Option<u64>,
}

#[derive(Clone, Debug)]
pub(super) enum Credential {
    None,
    Key(Key),
    Account(Account),
}

impl Endpoint {
    pub(super) fn facts(&self) -> Facts {
        Facts::set_by(&self.own).or(self.listed.unwrap_or_default()).or(self.in_table)
    }

    pub(crate) fn context_window(&self) -> usize {
        self.facts().window.unwrap_or(if self.is_local() { LOCAL_WINDOW } else { HOSTED_WINDOW })
    }

    /// Where the window's figure is from, worded to follow it.
    pub(crate) fn window_source(&self) -> &'static str {
        match (self.own.context_window, self.listed.and_then(|listed| listed.window)) {
            (Some(_), _) => "as set",
            (_, Some(_)) if self.wire == Wire::Ollama => "which each request asks Ollama for",
            (_, Some(_)) if self.dialect.is_ollama => {
                "which is Ollama's; without `/v1` in `base_url`, pairls asks for a larger one"
            }
            (_, Some(_)) => "as the provider lists it",
            _ if self.in_table.window.is_some() => "from the built-in table",
            _ => "which is a guess",
        }
    }

    pub(crate) fn price(&self) -> Option<Price> {
        self.facts().price.or(self.is_local().then_some(Price::FREE))
    }

    pub(crate) fn takes_images(&self) -> bool {
        self.facts().takes_images.unwrap_or(true)
    }

    /// Whether it was trained to edit with `apply_patch`.
    pub(crate) fn writes_patches(&self) -> bool {
        self.own.apply_patch.unwrap_or_else(|| facts::is_trained_on_patches(&self.name))
    }

    /// How many tools a request may have.
    pub(crate) fn max_tools(&self) -> usize {
        if matches!(self.wire, Wire::Anthropic | Wire::Gemini) { 512 } else { 128 }
    }

    /// Whether the user lets a failed request be sent again.
    pub(crate) fn may_retry(&self) -> bool {
        self.max_retries != Some(0)
    }

    pub(crate) fn is_on_chatgpt_plan(&self) -> bool {
        matches!(self.credential, Credential::Account(_))
    }

    pub(crate) fn without_retries(self) -> Self {
        Self { max_retries: Some(0), ..self }
    }

    /// Returns what requests went without until now.
    pub(crate) fn forget_refusals(&mut self) -> Vec<Piece> {
        self.refused.forget()
    }

    pub(crate) fn estimate(&self) -> Estimate {
        Estimate::of(&self.name)
    }

    pub(crate) fn window_bytes(&self) -> usize {
        self.estimate().bytes(self.context_window())
    }

    /// A known server on this machine, which answers one request at a time.
    pub(crate) fn is_local(&self) -> bool {
        self.is_self_hosted && http::is_loopback(&self.base_url)
    }

    /// An unknown model is taken to reason: if it objects, the fields for that are left out.
    pub(super) fn may_reason(&self) -> bool {
        let is_before =
            |family, first| facts::version(&self.name, family).is_some_and(|own| own < first);
        self.facts().reasons.unwrap_or(!is_before("gpt-", 5.0) && !is_before("gemini-", 2.5))
    }

    /// The efforts to ask for, the best first. Not every model can stop reasoning.
    pub(super) fn efforts(&self) -> Vec<Effort> {
        match self.effort {
            Some(Effort::Off) if facts::always_reasons(&self.name) => vec![Effort::Low],
            Some(Effort::Off) => vec![Effort::Off, Effort::Low],
            effort => effort.into_iter().collect(),
        }
    }

    /// Whether the server may fail to pick the model's calls out of its text.
    pub(crate) fn may_leave_calls_in_text(&self) -> bool {
        self.is_self_hosted || matches!(self.wire, Wire::Chat | Wire::Ollama)
    }

    /// Tools without JSON came with GPT-5.
    pub(super) fn takes_free_form_tools(&self) -> bool {
        facts::version(&self.name, "gpt-") >= Some(5.0)
    }

    /// Masks the secrets in `error`, and adds what only the endpoint knows.
    pub(super) fn explain(&self, mut error: ModelError) -> ModelError {
        if let ModelError::Provider(objection) = &mut error {
            let window = self.context_window();
            let advice = match (objection.kind, objection.status) {
                (Kind::Overflow, _) => Some(format!(
                    "the request does not fit the model's context window, taken to be {window} tokens, {}. Send less, or set its `context_window`",
                    self.window_source()
                )),
                (Kind::Transient, Some(500)) if self.wire == Wire::Ollama => Some(format!(
                    "if Ollama lacks the memory for a window of {window} tokens, set a smaller `context_window`"
                )),
                _ => None,
            };
            objection.advice = advice.or(objection.advice.take());
        }
        error.masking(&self.secrets())
    }

    /// What must reach no message and no log.
    pub(super) fn secrets(&self) -> Vec<String> {
        /// A shorter value is no secret, and would match ordinary words.
        const MIN_SECRET_BYTES: usize = 12;
        let values = self.headers.values().filter_map(|value| value.to_str().ok());
        let words = values.flat_map(str::split_whitespace);
        let words = words.filter(|word| word.len() >= MIN_SECRET_BYTES).map(String::from);
        let own = match &self.credential {
            Credential::None => None,
            Credential::Key(key) => Some(key.clone()),
            Credential::Account(account) => account.stored_token(),
        };
        words.chain(own.map(|key| key.expose().to_owned())).collect()
    }
}
