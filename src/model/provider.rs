//! Choosing a model: the built-in providers, the user's own, and the search for a local server.

use std::{fmt, time::Duration};

use serde_json::Value;
use url::Url;

use super::http;
use crate::{
    host::Failure,
    settings::{self, ModelName, Settings, Wire},
    text::nearest_word,
};

/// Everything that a call needs to know about its model.
#[derive(Debug)]
pub(crate) struct Endpoint {
    pub(crate) name: ModelName,
    pub(crate) base_url: Url,
    pub(crate) context_window: usize,
    pub(super) key: Option<Key>,
    pub(super) idle_timeout: Duration,
    pub(super) dialect: Dialect,
}

pub(super) struct Key(String);

/// How a vendor's Chat Completions differs from the next one's.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    pub(super) cap_field: &'static str,
    pub(super) takes_stream_options: bool,
    pub(super) reasoning: Replay,
}

/// Whether a model gets its own reasoning back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Replay {
    Never,
    /// In the field that it came in.
    AsReceived,
    /// On every assistant message, empty if there was none.
    Always,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ResolveError {
    #[error(
        "no model is set up. Set a provider's key, such as OPENROUTER_API_KEY or DEEPSEEK_API_KEY; \
         or start Ollama, llama.cpp, LM Studio or vLLM; or put `model = \"provider/name\"` in {}",
        settings::user_file().map_or("the settings".into(), |path| path.display().to_string())
    )]
    NoModel,
    #[error("there is no provider `{name}`; {advice}")]
    UnknownProvider { name: String, advice: String },
    #[error("the provider `{provider}` needs its key in the environment variable {variable}")]
    NoKey { provider: String, variable: String },
    #[error("the provider `{0}` has a wire other than `chat`, which this version does not speak")]
    UnsupportedWire(String),
}

impl ResolveError {
    pub(crate) fn failure(&self) -> Failure {
        if matches!(self, Self::NoModel) { Failure::NoModel } else { Failure::Settings }
    }
}

struct Builtin {
    name: &'static str,
    base_url: &'static str,
    /// Local servers have none.
    key_variable: Option<&'static str>,
    default_model: &'static str,
    dialect: Dialect,
}

const USUAL: Dialect =
    Dialect { cap_field: "max_tokens", takes_stream_options: true, reasoning: Replay::AsReceived };
const FORGETFUL: Dialect = Dialect { reasoning: Replay::Never, ..USUAL };

const fn hosted(
    name: &'static str,
    base_url: &'static str,
    key: &'static str,
    default_model: &'static str,
    dialect: Dialect,
) -> Builtin {
    Builtin { name, base_url, key_variable: Some(key), default_model, dialect }
}

const fn local(name: &'static str, base_url: &'static str) -> Builtin {
    Builtin { name, base_url, key_variable: None, default_model: "", dialect: USUAL }
}

/// In the order in which they are tried when no model is set.
#[rustfmt::skip]
const BUILTIN: [Builtin; 13] = [
    hosted("openai", "https://api.openai.com/v1", "OPENAI_API_KEY", "gpt-4.1", Dialect { cap_field: "max_completion_tokens", ..FORGETFUL }),
    hosted("xai", "https://api.x.ai/v1", "XAI_API_KEY", "grok-4", FORGETFUL),
    hosted("deepseek", "https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek-chat", Dialect { reasoning: Replay::Always, ..USUAL }),
    hosted("glm", "https://api.z.ai/api/paas/v4", "ZAI_API_KEY", "glm-4.7", USUAL),
    hosted("qwen", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY", "qwen3-coder-plus", FORGETFUL),
    hosted("kimi", "https://api.moonshot.ai/v1", "MOONSHOT_API_KEY", "kimi-k2.5", USUAL),
    hosted("openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openrouter/auto", USUAL),
    hosted("groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY", "openai/gpt-oss-120b", USUAL),
    hosted("mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY", "mistral-large-latest", Dialect { takes_stream_options: false, ..FORGETFUL }),
    local("ollama", "http://localhost:11434/v1"),
    local("llamacpp", "http://localhost:8080/v1"),
    local("lmstudio", "http://localhost:1234/v1"),
    local("vllm", "http://localhost:8000/v1"),
];

const HOSTED_WINDOW: usize = 128_000;
/// Local servers start with small windows, and Ollama cuts a longer prompt silently.
const LOCAL_WINDOW: usize = 8_192;
const IDLE_TIMEOUT: Duration = Duration::from_secs(300);
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(1);

/// The model that the settings name, else the first provider with a key, else a local server.
pub(crate) async fn resolve(settings: &Settings) -> Result<Endpoint, ResolveError> {
    if let Some(name) = &settings.model {
        return endpoint(settings, name.clone());
    }
    if let Some(name) = with_keys(settings).next() {
        return endpoint(settings, name);
    }
    let locals = BUILTIN.iter().filter(|builtin| builtin.key_variable.is_none());
    let names = settings
        .discover
        .clone()
        .unwrap_or_else(|| locals.map(|builtin| builtin.name.into()).collect());
    let candidates = names
        .into_iter()
        .map(|provider| endpoint(settings, ModelName { provider, name: String::new() }));
    let searches = candidates
        .collect::<Result<Vec<_>, _>>()?
        .into_iter()
        .map(|endpoint| discover(settings, endpoint));
    futures::future::join_all(searches)
        .await
        .into_iter()
        .flatten()
        .next()
        .ok_or(ResolveError::NoModel)
}

/// The default model of each hosted provider that has its key.
fn with_keys(settings: &Settings) -> impl Iterator<Item = ModelName> {
    let hosted = BUILTIN.iter().filter(|builtin| builtin.key_variable.is_some());
    let defaults = hosted.map(|builtin| ModelName {
        provider: builtin.name.into(),
        name: builtin.default_model.into(),
    });
    defaults.filter(|name| endpoint(settings, name.clone()).is_ok())
}

/// The models that are known without asking any provider, the default first.
pub(crate) fn choices(settings: &Settings) -> Vec<String> {
    let others = with_keys(settings).filter(|name| Some(name) != settings.model.as_ref());
    settings.model.clone().into_iter().chain(others).map(|name| name.to_string()).collect()
}

/// Every variable that may hold a provider's key.
pub(crate) fn key_variables(settings: &Settings) -> Vec<String> {
    let own = settings.providers.values().filter_map(|provider| provider.api_key_env.as_deref());
    BUILTIN.iter().filter_map(|builtin| builtin.key_variable).chain(own).map(Into::into).collect()
}

fn endpoint(settings: &Settings, name: ModelName) -> Result<Endpoint, ResolveError> {
    let builtin = BUILTIN.iter().find(|builtin| builtin.name == name.provider);
    let own = settings.providers.get(&name.provider).cloned().unwrap_or_default();
    if own.wire.is_some_and(|wire| wire != Wire::Chat) {
        return Err(ResolveError::UnsupportedWire(name.provider));
    }
    let base_url = own.base_url.map(|url| url.0).or_else(|| Url::parse(builtin?.base_url).ok());
    let base_url = base_url.ok_or_else(|| unknown_provider(settings, &name.provider))?;
    let variable = own.api_key_env.as_deref().or(builtin.and_then(|builtin| builtin.key_variable));
    let key = variable.map(|variable| {
        let key = std::env::var(variable).ok().filter(|key| !key.trim().is_empty());
        key.map(|key| Key(key.trim().to_owned())).ok_or_else(|| ResolveError::NoKey {
            provider: name.provider.clone(),
            variable: variable.into(),
        })
    });
    let is_local = builtin.is_some_and(|builtin| builtin.key_variable.is_none());
    let usual_window = if is_local { LOCAL_WINDOW } else { HOSTED_WINDOW };
    Ok(Endpoint {
        key: key.transpose()?,
        name,
        base_url,
        context_window: own.context_window.map_or(usual_window, |window| window.get() as usize),
        idle_timeout: own
            .idle_timeout_s
            .map_or(IDLE_TIMEOUT, |seconds| Duration::from_secs(seconds.get())),
        dialect: builtin.map_or(USUAL, |builtin| builtin.dialect),
    })
}

fn unknown_provider(settings: &Settings, name: &str) -> ResolveError {
    let known = BUILTIN
        .iter()
        .map(|builtin| builtin.name)
        .chain(settings.providers.keys().map(String::as_str));
    let define = format!("give it a `base_url` under `[providers.{name}]` in your own settings");
    let advice = match nearest_word(name, known).filter(|nearest| *nearest != name) {
        Some(nearest) => format!("did you mean `{nearest}`? Otherwise {define}"),
        None => define,
    };
    ResolveError::UnknownProvider { name: name.to_owned(), advice }
}

/// Completes `endpoint` with the first chat model that its server lists.
async fn discover(settings: &Settings, mut endpoint: Endpoint) -> Option<Endpoint> {
    let url = http::join(&endpoint.base_url, "models");
    let request = endpoint.authorize(http::client(&url).ok()?.get(url.clone()));
    let listing = http::send(request, &url, DISCOVERY_TIMEOUT).await.ok()?.text().await.ok()?;
    let listing: Value = serde_json::from_str(&listing).ok()?;
    let (model, id) = (listing["data"].as_array()?.iter())
        .filter_map(|model| Some((model, model["id"].as_str()?)))
        .find(|(_, id)| !id.to_lowercase().contains("embed"))?;
    endpoint.name.name = id.to_owned();
    let is_set = settings
        .providers
        .get(&endpoint.name.provider)
        .is_some_and(|own| own.context_window.is_some());
    if let Some(window) =
        model["meta"]["n_ctx"].as_u64().or(model["max_model_len"].as_u64()).filter(|_| !is_set)
    {
        endpoint.context_window = usize::try_from(window).ok()?;
    }
    Some(endpoint)
}

impl Endpoint {
    pub(super) fn authorize(&self, request: reqwest::RequestBuilder) -> reqwest::RequestBuilder {
        match &self.key {
            Some(key) => request.bearer_auth(key.expose()),
            None => request,
        }
    }
}

impl Key {
    pub(super) fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("[key]")
    }
}
