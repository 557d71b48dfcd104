//! Why a model call failed, worded for the user with the fix.

use serde_json::Value;

use super::provider::Endpoint;
use crate::text::ellipsize;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ModelError {
    #[error("cannot reach {url}: {cause}. Is the server running, and is `base_url` right?")]
    Unreachable { url: String, cause: String },
    #[error(
        "the model sent nothing for {seconds} s. If it is only slow, raise the provider's `idle_timeout_s`."
    )]
    Silent { seconds: u64 },
    #[error("the provider answered {status}: {message}{}", advice(*status))]
    Status { status: u16, message: String },
    #[error("the provider reported an error: {0}")]
    Reported(String),
    #[error("the model's reply broke off: {0}")]
    Broken(String),
    #[error("the model's reply is larger than the limit of {} MiB", super::MAX_REPLY_BYTES >> 20)]
    TooLarge,
    #[error("the run reached its limit `{key}` of {limit}")]
    Budget { key: &'static str, limit: u64 },
}

impl ModelError {
    /// Some providers echo the key in their errors.
    pub(super) fn masking(mut self, endpoint: &Endpoint) -> Self {
        if let Self::Status { message, .. } | Self::Reported(message) | Self::Broken(message) =
            &mut self
            && let Some(key) = &endpoint.key
        {
            *message = message.replace(key.expose(), "[key]");
        }
        self
    }
}

fn advice(status: u16) -> &'static str {
    match status {
        300..=399 => " (redirects are not followed; set `base_url` to the final address)",
        401 | 403 => " (check the provider's API key)",
        402 => " (check the account's balance)",
        404 => " (check the model's name and `base_url`)",
        429 => " (a rate limit or quota; try again later)",
        _ => "",
    }
}

/// The message in any provider's error body, or the start of a body that is not JSON.
pub(super) fn message_in(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let places = [&json["error"]["message"], &json["error"], &json["message"], &json["detail"]];
    let message = places.into_iter().find_map(Value::as_str).unwrap_or(body);
    let words: Vec<_> = message.split_whitespace().collect();
    if words.is_empty() { "no message".into() } else { ellipsize(&words.join(" "), 600) }
}
