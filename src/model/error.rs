//! Why a model call failed, worded for the user with the fix.

use std::time::Duration;

use serde_json::Value;

use super::{provider::Endpoint, wire::items};
use crate::text::ellipsize;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ModelError {
    #[error("cannot reach {url}: {cause}. Is the server running, and is `base_url` right?")]
    Unreachable { url: String, cause: String },
    #[error(
        "the model sent nothing for {seconds} s. If it is only slow, raise the provider's `idle_timeout_s`."
    )]
    Silent { seconds: u64 },
    /// With no status, the error came inside a 200.
    #[error("the provider {}: {message}{}", status.map_or("reported an error".into(), |status| format!("answered {status}")), kind.advice(*status))]
    Provider { status: Option<u16>, message: String, kind: Kind, delay: Option<Duration> },
    #[error("the model's reply broke off: {0}")]
    Broken(String),
    #[error("the provider's reply cannot be read: {0}")]
    Malformed(String),
    #[error("the model's reply is larger than the limit of {} MiB", super::MAX_REPLY_BYTES >> 20)]
    TooLarge,
    #[error("the run reached its limit `{key}` of {limit}")]
    Budget { key: &'static str, limit: f64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Transient,
    /// The prompt does not fit the context window.
    Overflow,
    /// Reasoning in the history was signed for a prompt that has changed since.
    StaleReasoning,
    /// The model takes no images.
    NoImages,
    OutOfCredit,
    Permanent,
}

const OVERFLOW: [&str; 14] = [
    "prompt is too long",
    "context_length_exceeded",
    "exceeds the context window",
    "maximum context length is",
    "exceeds the maximum number of tokens",
    "exceed_context_size_error",
    "exceeds the available context size",
    "prompt too long",
    "maximum prompt length is",
    "reduce the length of the messages",
    "too large for model with",
    "exceeded model token limit",
    "greater than the context length",
    "range of input length",
];
const TRANSIENT: [&str; 7] = [
    "overloaded",
    "rate_limit",
    "server_error",
    "api_error",
    "unavailable",
    "timeout",
    "tool_use_failed",
];

impl ModelError {
    pub(super) fn reported(event: &Value) -> Self {
        Self::from_body(None, &event.to_string(), None)
    }

    /// Reads any provider's error body. `delay` is what its headers asked for.
    pub(super) fn from_body(status: Option<u16>, body: &str, delay: Option<Duration>) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let error = &json["error"];
        let places = [&error["message"], error, &json["message"], &json["detail"]];
        let mut message = places.into_iter().find_map(Value::as_str).unwrap_or(body).to_owned();
        // OpenRouter keeps the real cause apart.
        message.extend(error["metadata"]["raw"].as_str().map(|raw| format!(" ({raw})")));
        let words: Vec<_> = message.split_whitespace().collect();
        let message =
            if words.is_empty() { "no message".into() } else { ellipsize(&words.join(" "), 600) };

        // A failed response also has the whole prompt in it, which must not be searched.
        let lower =
            if error.is_null() { body.to_lowercase() } else { error.to_string().to_lowercase() };
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let kind = match status.or(error["code"].as_u64().and_then(|code| code.try_into().ok())) {
            _ if has(&["insufficient_quota", "enforced_spend_limit_reached"]) => Kind::OutOfCredit,
            Some(402) => Kind::OutOfCredit,
            // Gemini's rate limit also speaks of input tokens.
            Some(429) => Kind::Transient,
            Some(413) => Kind::Overflow,
            _ if has(&OVERFLOW) => Kind::Overflow,
            _ if has(&["bound to a different conversation"]) => Kind::StaleReasoning,
            _ if has(&["image"]) && has(&["support", "unknown variant", "multimodal"]) => {
                Kind::NoImages
            }
            Some(408 | 409 | 500..) => Kind::Transient,
            None if has(&TRANSIENT) => Kind::Transient,
            _ => Kind::Permanent,
        };
        let in_body = || {
            items(&error["details"]).find_map(|detail| {
                Duration::try_from_secs_f64(
                    detail["retryDelay"].as_str()?.strip_suffix('s')?.parse().ok()?,
                )
                .ok()
            })
        };
        Self::Provider { status, message, kind, delay: delay.or_else(in_body) }
    }

    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Provider { kind, .. } => *kind,
            Self::Unreachable { .. } | Self::Broken(_) => Kind::Transient,
            // The user has waited out the idle timeout once already.
            Self::Silent { .. } | Self::Malformed(_) | Self::TooLarge | Self::Budget { .. } => {
                Kind::Permanent
            }
        }
    }

    /// Some providers echo the key in their errors.
    pub(super) fn masking(mut self, endpoint: &Endpoint) -> Self {
        if let Self::Provider { message, .. } | Self::Broken(message) | Self::Malformed(message) =
            &mut self
            && let Some(key) = &endpoint.key
        {
            *message = message.replace(key.expose(), "[key]");
        }
        self
    }
}

impl Kind {
    fn advice(self, status: Option<u16>) -> &'static str {
        match (self, status) {
            (Self::Overflow, _) => {
                " (the conversation does not fit the model's context window; set its `context_window`, or start a new one)"
            }
            (Self::OutOfCredit, _) => " (check the account's balance and spending limit)",
            (_, Some(300..=399)) => {
                " (redirects are not followed; set `base_url` to the final address)"
            }
            (_, Some(401 | 403)) => " (check the provider's API key)",
            (_, Some(404)) => " (check `base_url`, and the model's name against `pairls models`)",
            (_, Some(429)) => " (a rate limit; try again later)",
            _ => "",
        }
    }
}
