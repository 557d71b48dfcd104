//! Why a model call failed, worded for the user with the cure.

use std::{sync::LazyLock, time::Duration};

use regex::Regex;
use serde_json::Value;

use super::json::items;
use crate::{
    host::CHATGPT_USAGE_PAGE,
    text::{ellipsize, one_line},
};

pub(super) const MAX_REPLY_BYTES: usize = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ModelError {
    #[error("cannot reach {url}: {cause}. {}", obstacle.advice())]
    Unreachable { url: String, cause: String, obstacle: Obstacle },
    #[error(
        "the model sent nothing for {seconds} s. If it is only slow, raise the provider's `idle_timeout_s`."
    )]
    Silent { seconds: u64 },
    #[error(transparent)]
    Provider(Box<Objection>),
    #[error("the model's reply broke off: {0}")]
    Broken(String),
    #[error("the provider's reply cannot be read: {0}")]
    Malformed(String),
    #[error("the model's reply is larger than the limit of {} MiB", MAX_REPLY_BYTES >> 20)]
    TooLarge,
    #[error("the run reached its limit `{key}` of {limit}")]
    Budget { key: &'static str, limit: f64 },
    /// The model or the account cannot be used as it is.
    #[error("{0}")]
    Unusable(String),
}

/// What a provider has said against a request. With no status, it came inside a 200.
#[derive(Debug, thiserror::Error)]
#[error("the provider {}: {message}{}",
    status.map_or("reported an error".into(), |status| format!("answered {status}")),
    advice.as_ref().map(|advice| format!(" ({advice})")).unwrap_or_default())]
pub(crate) struct Objection {
    pub(super) status: Option<u16>,
    pub(crate) message: String,
    pub(super) code: String,
    /// The field of the request that the provider blames.
    pub(super) param: String,
    pub(super) kind: Kind,
    pub(super) delay: Option<Duration>,
    pub(super) advice: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A rate limit or an overload, which can last minutes.
    Busy,
    Transient,
    /// The prompt does not fit the context window.
    Overflow,
    /// The request is over some other limit on its size, which may count its images or its cap.
    TooHeavy,
    /// Reasoning in the history was signed for a prompt that has changed since.
    StaleReasoning,
    /// The provider could not read a tool call that the model wrote.
    BadCall,
    OutOfCredit,
    /// Something in the request was turned away, and a smaller one may pass.
    Refused,
    Permanent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    Certificate,
    /// The server shows a certificate that is marked as a root.
    RootAsServer,
    NotTls,
    UnknownHost,
    Proxy,
    Timeout,
    Connection,
}

/// These lists only spare requests: an overflow in other words is found by trying a smaller one.
const OVERFLOW: [&str; 19] = [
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
    "than the context length",
    "exceeds the context length",
    "range of input length",
    "context size has been exceeded",
    "cannot truncate prompt with n_keep",
    "trying to keep the first",
    // Ollama has dropped the start of a prompt that did not fit.
    "no user query found in messages",
];
const BUSY: [&str; 3] = ["overloaded", "rate_limit", "unavailable"];
const TRANSIENT: [&str; 3] = ["server_error", "api_error", "timeout"];
const OUT_OF_CREDIT: [&str; 7] = [
    "insufficient_quota",
    "spend_limit",
    "spending limit",
    "usage_limit_exceeded",
    "billing_hard_limit_reached",
    "credit_balance_exhausted",
    "exceeded_current_quota_error",
];

impl ModelError {
    pub(super) fn reported(event: &Value) -> Self {
        Objection::read(None, &event.to_string()).into()
    }

    pub(super) fn bad_call(message: &str) -> Self {
        Objection { kind: Kind::BadCall, ..Objection::read(None, message) }.into()
    }

    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Provider(objection) => objection.kind,
            Self::Unreachable {
                obstacle: Obstacle::Certificate | Obstacle::RootAsServer | Obstacle::NotTls,
                ..
            } => Kind::Permanent,
            Self::Unreachable { .. } | Self::Broken(_) => Kind::Transient,
            // The user has waited out the idle timeout once already.
            Self::Silent { .. } => Kind::Permanent,
            Self::Malformed(_) | Self::TooLarge | Self::Budget { .. } | Self::Unusable(_) => {
                Kind::Permanent
            }
        }
    }

    pub(crate) fn is_too_long(&self) -> bool {
        matches!(self.kind(), Kind::Overflow | Kind::TooHeavy)
    }

    /// Whether the agent can mend the cause, or has to stop for it.
    pub(super) fn is_for_caller(&self) -> bool {
        self.is_too_long()
            || matches!(self.kind(), Kind::StaleReasoning | Kind::BadCall)
            || matches!(self, Self::Budget { .. })
    }

    pub(crate) fn status(&self) -> Option<u16> {
        if let Self::Provider(objection) = self { objection.status } else { None }
    }

    /// Some providers echo the key in their errors.
    pub(super) fn masking(mut self, secrets: &[String]) -> Self {
        let message = match &mut self {
            Self::Provider(objection) => &mut objection.message,
            Self::Broken(message) | Self::Malformed(message) => message,
            _ => return self,
        };
        secrets.iter().for_each(|secret| *message = message.replace(secret, "[key]"));
        self
    }
}

impl From<Objection> for ModelError {
    fn from(objection: Objection) -> Self {
        if objection.code == "subscription_sharing_usage_limit_exceeded" {
            // OpenAI asks for these words, and for no guess at when the limit ends.
            return Self::Unusable(format!(
                "Usage limit reached. Review your ChatGPT plan's limit, or the one for pairls. Manage usage: {CHATGPT_USAGE_PAGE}"
            ));
        }
        Self::Provider(Box::new(objection))
    }
}

impl Objection {
    /// Reads any provider's error body.
    pub(super) fn read(status: Option<u16>, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        // Gemini's compatible endpoint puts the error in a list.
        let json = json.get(0).unwrap_or(&json);
        let error = &json["error"];
        let places = [&error["message"], error, &json["message"], &json["detail"]];
        let mut message = places.into_iter().find_map(Value::as_str).unwrap_or(body).to_owned();
        // OpenRouter keeps the real cause apart.
        message.extend(error["metadata"]["raw"].as_str().map(|raw| format!(" ({raw})")));
        let is_page =
            message.trim_start().starts_with('<') || message.to_lowercase().contains("<html");
        let message = match one_line(&message) {
            page if is_page => describe_page(&page),
            words if words.is_empty() => "no message".into(),
            words => ellipsize(&words, 600),
        };

        // A failed response also has the whole prompt in it, which must not be searched.
        let said = match error {
            _ if is_page => String::new(),
            Value::Null => body.to_lowercase(),
            error => error.to_string().to_lowercase(),
        };
        let code = status.or(error["code"].as_u64().and_then(|code| code.try_into().ok()));
        let kind = kind(code, error, &said);
        let in_details = items(&error["details"]).find_map(|detail| detail["retryDelay"].as_str());
        Self {
            status,
            code: [&error["code"], error, &json["code"]]
                .into_iter()
                .find_map(Value::as_str)
                .unwrap_or_default()
                .to_owned(),
            param: error["param"].as_str().unwrap_or_default().to_owned(),
            delay: in_details.and_then(duration).or_else(|| delay_in(&said)),
            advice: advice(kind, code, &said, is_page),
            message,
            kind,
        }
    }

    /// The output cap that the account's balance covers, where the provider names one.
    pub(super) fn affordable_cap(&self) -> Option<u64> {
        number_after("afford", &self.message.to_lowercase())
    }
}

fn kind(status: Option<u16>, error: &Value, said: &str) -> Kind {
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
    let glm_code = error["code"].as_str().and_then(|code| code.parse::<u16>().ok());
    // No wait makes room for a request that is larger than the whole limit.
    let is_over_limit = number_after("requested", said)
        .zip(number_after("limit", said))
        .is_some_and(|(requested, limit)| requested > limit);
    match status {
        _ if has(&OUT_OF_CREDIT) || is_daily_quota(error) => Kind::OutOfCredit,
        _ if matches!(glm_code, Some(1113 | 1308..=1311 | 1313..=1321)) => Kind::OutOfCredit,
        Some(402) => Kind::OutOfCredit,
        Some(413) => Kind::TooHeavy,
        Some(429) | None if is_over_limit => Kind::TooHeavy,
        // Gemini's rate limit also speaks of input tokens.
        Some(429) => Kind::Busy,
        _ if has(&["tool_use_failed", "error parsing tool call"]) => Kind::BadCall,
        _ if has(&OVERFLOW) => Kind::Overflow,
        _ if has(&["bound to a different conversation"]) => Kind::StaleReasoning,
        _ if has(&["image"]) && has(&["support", "multimodal"]) => Kind::Refused,
        Some(503 | 529) => Kind::Busy,
        None | Some(500..) if has(&BUSY) => Kind::Busy,
        Some(408 | 409 | 500..) => Kind::Transient,
        None if has(&TRANSIENT) => Kind::Transient,
        // These are about the address or the key, whatever the request holds.
        Some(..=399 | 401 | 405 | 407) => Kind::Permanent,
        _ => Kind::Refused,
    }
}

fn is_daily_quota(error: &Value) -> bool {
    let violations = items(&error["details"]).flat_map(|detail| items(&detail["violations"]));
    violations.filter_map(|violation| violation["quotaId"].as_str()).any(|id| id.contains("PerDay"))
}

fn advice(kind: Kind, status: Option<u16>, said: &str, is_page: bool) -> Option<String> {
    let advice = match (kind, status) {
        _ if said.contains("subscription_sharing_user_not_eligible") => {
            "this account's ChatGPT plan cannot be used in other apps; use an API key"
        }
        _ if said.contains("anthropic-workspace-id") || said.contains("scoped to a workspace") => {
            "set ANTHROPIC_WORKSPACE_ID, or the provider's `headers`"
        }
        (Kind::TooHeavy, _) => {
            "the request does not fit the provider's limit on its size; send less, or lower the model's `context_window`"
        }
        (Kind::OutOfCredit, _) if said.contains("perday") => {
            "the quota for today is used up; check the account's plan and spending limit"
        }
        (Kind::OutOfCredit, _) => "check the account's balance and spending limit",
        (_, Some(300..=399)) => "redirects are not followed; set `base_url` to the final address",
        (_, Some(407)) => "the proxy wants a user name and password in HTTPS_PROXY",
        _ if is_page => {
            "a proxy or gateway on the way has answered; check `base_url` and your proxy"
        }
        (_, Some(401)) => "check the provider's API key",
        (_, Some(403)) => {
            "check that your API key or account may use this model, from where you are"
        }
        (_, Some(404)) => "check `base_url`, and the model's name against `pairls models`",
        (Kind::Busy, _) if status == Some(429) || said.contains("rate_limit") => {
            "a rate limit; try again later"
        }
        (Kind::Busy, _) => "the provider is overloaded; try again later, or set `fallback_model`",
        _ => return None,
    };
    Some(advice.to_owned())
}

/// Only the title, since the rest of a proxy's page is markup and boilerplate.
pub(super) fn describe_page(html: &str) -> String {
    static HEADING: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?is)<(?:title|h1)[^>]*>(.+?)</(?:title|h1)").ok());
    let heading = HEADING.as_ref().and_then(|heading| heading.captures(html)?.get(1));
    let plain = html2text::config::plain_no_decorate();
    match heading.and_then(|heading| plain.string_from_read(heading.as_str().as_bytes(), 500).ok())
    {
        Some(title) => format!("a web page titled \"{}\"", ellipsize(&one_line(&title), 120)),
        None => "a web page".into(),
    }
}

fn number_after(word: &str, text: &str) -> Option<u64> {
    text.split(word).skip(1).find_map(|rest| {
        let rest = rest.trim_start_matches([':', ' ', '~']);
        rest.split(|next: char| !next.is_ascii_digit()).next()?.parse().ok()
    })
}

/// From words such as "try again in 1m6.5s".
fn delay_in(said: &str) -> Option<Duration> {
    let leads = ["try again in ", "retry in ", "retry after "];
    leads.iter().find_map(|lead| duration(said.split_once(lead)?.1))
}

fn duration(text: &str) -> Option<Duration> {
    static PART: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^(\d+(?:\.\d+)?) ?(ms|milli|[hms])[a-z]*").ok());
    let (mut rest, mut seconds) = (text, None);
    while let Some(part) = PART.as_ref()?.captures(rest) {
        let unit = match &part[2] {
            "h" => 3_600.0,
            "m" => 60.0,
            "s" => 1.0,
            _ => 0.001,
        };
        *seconds.get_or_insert(0.0) += part[1].parse::<f64>().ok()? * unit;
        rest = &rest[part[0].len()..];
    }
    Duration::try_from_secs_f64(seconds?).ok()
}

impl Obstacle {
    fn advice(self) -> &'static str {
        match self {
            Self::Certificate => {
                "The server's certificate was not accepted. If your network or the server has its own root certificate, add that to the system's, or name its file in SSL_CERT_FILE."
            }
            Self::RootAsServer => {
                "The server's certificate is marked as a root, which cannot stand for a server. Make one with `basicConstraints=CA:FALSE`, and name its file in SSL_CERT_FILE."
            }
            Self::NotTls => "The server does not seem to speak TLS; try `http://` in `base_url`.",
            Self::UnknownHost => {
                "The host's name was not found. Check your connection, and the spelling in `base_url`."
            }
            Self::Proxy => "The proxy did not connect. Check HTTPS_PROXY and NO_PROXY.",
            Self::Timeout => {
                "Check your connection and `base_url`. If your network needs a proxy, set HTTPS_PROXY."
            }
            Self::Connection => "Is the server running, and is `base_url` right?",
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(status: Option<u16>, error: Value) -> Objection {
        Objection::read(status, &json!({ "error": error }).to_string())
    }

    #[test]
    fn an_empty_account_is_no_rate_limit() {
        let daily = json!([{ "violations": [{ "quotaId": "RequestsPerDayPerProject" }] }]);
        for error in [
            json!({ "code": "billing_hard_limit_reached" }),
            json!({ "code": "credit_balance_exhausted" }),
            json!({ "code": "organization_spend_limit_exceeded" }),
            json!({ "code": "project_spend_limit_exceeded" }),
            json!({ "code": "organization_usage_limit_exceeded" }),
            json!({ "type": "exceeded_current_quota_error" }),
            json!({ "code": "1113" }),
            json!({ "code": "1321" }),
            json!({ "code": 429, "details": daily }),
        ] {
            assert_eq!(read(Some(429), error.clone()).kind, Kind::OutOfCredit, "{error}");
        }
        assert_eq!(read(Some(429), json!({ "code": "1312" })).kind, Kind::Busy);
    }

    #[test]
    fn a_request_above_the_whole_limit_is_not_waited_for() {
        let kind = |status, message| {
            read(status, json!({ "code": "rate_limit_exceeded", "message": message })).kind
        };
        for status in [None, Some(429)] {
            assert_eq!(kind(status, "(TPM): Limit 200000, Requested 208334."), Kind::TooHeavy);
            assert_eq!(kind(status, "(TPM): Limit 30000, Used 29000, Requested 8000."), Kind::Busy);
        }
    }

    #[test]
    fn a_page_is_told_by_its_title_whatever_comes_before_it() {
        for start in ["", "\u{feff}", "Blocked\n"] {
            let page = format!("{start}<!DOCTYPE html><HTML><title>No entry</title></HTML>");
            assert_eq!(Objection::read(Some(403), &page).message, "a web page titled \"No entry\"");
        }
    }

    #[test]
    fn a_delay_is_read_from_the_message() {
        for (words, millis) in
            [("16.782s.", 16_782), ("28ms", 28), ("35 seconds", 35_000), ("1m6.5s", 66_500)]
        {
            let objection =
                read(None, json!({ "message": format!("Please try again in {words}") }));
            assert_eq!(
                objection.delay.map(|delay| (delay.as_micros() + 500) / 1_000),
                Some(millis)
            );
        }
    }

    #[test]
    fn local_servers_overflows_are_known() {
        for (status, message) in [
            (400, "Context size has been exceeded."),
            (400, "Cannot truncate prompt with n_keep (5000) >= n_ctx (4096)"),
            (400, "Trying to keep the first 5000 tokens when context overflows"),
            (400, "the prompt is longer than the context length"),
            (500, "no user query found in messages"),
        ] {
            assert_eq!(read(Some(status), message.into()).kind, Kind::Overflow, "{message}");
        }
    }
}
