//! Choosing a model, and finding all that a call to it needs.

use std::time::Duration;

use url::Url;

use super::{
    Estimate,
    keys::{self, Key},
    listing,
    price::{self, Price},
    vendors::{Dialect, USUAL, VENDORS, vendor},
};
use crate::{
    host::Failure,
    settings::{self, Effort, ModelName, Settings, Wire},
    text::nearest_word,
};

#[derive(Clone, Debug)]
pub(crate) struct Endpoint {
    pub(crate) name: ModelName,
    pub(crate) base_url: Url,
    pub(crate) context_window: usize,
    pub(crate) price: Option<Price>,
    pub(crate) takes_images: bool,
    /// It was trained to edit with `apply_patch`.
    pub(crate) writes_patches: bool,
    pub(super) wire: Wire,
    pub(super) key: Option<Key>,
    pub(super) dialect: Dialect,
    pub(super) effort: Option<Effort>,
    pub(super) max_output: Option<u64>,
    pub(super) idle_timeout: Duration,
    pub(super) max_retries: u32,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ResolveError {
    #[error(
        "no model is set up. Run `pairls login`, or set a provider's key such as ANTHROPIC_API_KEY; \
         or start Ollama, llama.cpp, LM Studio or vLLM; or put `model = \"provider/name\"` in {}",
        settings::user_file().map_or("the settings".into(), |path| path.display().to_string())
    )]
    NoModel,
    #[error("the provider `{name}` has no address; {advice}")]
    UnknownProvider { name: String, advice: String },
    #[error(
        "the provider `{provider}` needs a key; run `pairls login {provider}`, or set {variable}"
    )]
    NoKey { provider: String, variable: String },
}

impl ResolveError {
    pub(crate) fn failure(&self) -> Failure {
        if matches!(self, Self::NoModel) { Failure::NoModel } else { Failure::Settings }
    }
}

const HOSTED_WINDOW: usize = 128_000;
/// Local servers start with small windows, and Ollama cuts a longer prompt silently.
const LOCAL_WINDOW: usize = 8_192;
const IDLE_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_RETRIES: u32 = 4;
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(1);

/// The model that the settings name, else the first provider with a key, else a local server.
pub(crate) async fn resolve(settings: &Settings) -> Result<Endpoint, ResolveError> {
    if let Some(name) = settings.model.clone().or_else(|| with_keys(settings).next()) {
        return endpoint(settings, name, None);
    }
    let candidates = local_providers(settings)
        .into_iter()
        .map(|provider| provider_endpoint(settings, &provider, None));
    let searches =
        candidates.collect::<Result<Vec<_>, _>>()?.into_iter().map(|endpoint| async move {
            let offers =
                tokio::time::timeout(DISCOVERY_TIMEOUT, listing::list(settings, &endpoint))
                    .await
                    .ok()?
                    .ok()?;
            offers.into_iter().next()
        });
    futures::future::join_all(searches)
        .await
        .into_iter()
        .flatten()
        .next()
        .ok_or(ResolveError::NoModel)
}

fn local_providers(settings: &Settings) -> Vec<String> {
    let usual = || {
        VENDORS.iter().filter(|vendor| vendor.is_local()).map(|vendor| vendor.name.into()).collect()
    };
    settings.discover.clone().unwrap_or_else(usual)
}

/// The providers that have a key or settings of their own, and then those that may be running here.
pub(super) fn configured_providers(settings: &Settings) -> Vec<String> {
    let hosted =
        VENDORS.iter().filter(|vendor| !vendor.is_local() && has_key(settings, vendor.name));
    let mut names: Vec<String> = hosted.map(|vendor| vendor.name.into()).collect();
    let of_model = settings.model.iter().map(|model| model.provider.clone());
    for name in settings.providers.keys().cloned().chain(of_model).chain(local_providers(settings))
    {
        names.extend((!names.contains(&name)).then_some(name));
    }
    names
}

/// The providers that `pairls login` knows without any settings.
pub(crate) fn hosted_providers() -> impl Iterator<Item = &'static str> {
    VENDORS.iter().filter(|vendor| !vendor.is_local()).map(|vendor| vendor.name)
}

/// The default model of each hosted provider that has its key.
fn with_keys(settings: &Settings) -> impl Iterator<Item = ModelName> {
    let ready = VENDORS
        .iter()
        .filter(|vendor| !vendor.default_model.is_empty() && has_key(settings, vendor.name));
    ready
        .map(|vendor| ModelName { provider: vendor.name.into(), name: vendor.default_model.into() })
}

/// The models that are known without asking any provider, the default first.
pub(crate) fn choices(settings: &Settings) -> Vec<String> {
    let providers = configured_providers(settings);
    let listed =
        listing::remembered().into_iter().filter(|name| providers.contains(&name.provider));
    let all = settings
        .model
        .clone()
        .into_iter()
        .chain(with_keys(settings))
        .chain(settings.fallback_model.clone())
        .chain(listed);
    let mut seen = std::collections::HashSet::new();
    all.map(|name| name.to_string()).filter(|name| seen.insert(name.clone())).collect()
}

/// Every variable that may hold a provider's key.
pub(crate) fn key_variables(settings: &Settings) -> Vec<String> {
    let own = settings.providers.values().filter_map(|provider| provider.api_key_env.as_deref());
    VENDORS
        .iter()
        .flat_map(|vendor| vendor.key_variables)
        .copied()
        .chain(own)
        .map(Into::into)
        .collect()
}

fn variables_of<'a>(settings: &'a Settings, provider: &str) -> Vec<&'a str> {
    let own = settings.providers.get(provider).and_then(|own| own.api_key_env.as_deref());
    own.map_or_else(
        || vendor(provider).map(|vendor| vendor.key_variables.to_vec()).unwrap_or_default(),
        |own| vec![own],
    )
}

fn key_in_environment(settings: &Settings, provider: &str) -> Option<Key> {
    variables_of(settings, provider)
        .into_iter()
        .find_map(|variable| Key::new(&std::env::var(variable).ok()?))
}

fn has_key(settings: &Settings, provider: &str) -> bool {
    key_in_environment(settings, provider).is_some() || keys::has(provider)
}

/// For asking a provider what it offers.
pub(crate) fn provider_endpoint(
    settings: &Settings,
    provider: &str,
    key: Option<Key>,
) -> Result<Endpoint, ResolveError> {
    endpoint(settings, ModelName { provider: provider.to_owned(), name: String::new() }, key)
}

pub(crate) fn endpoint(
    settings: &Settings,
    name: ModelName,
    key: Option<Key>,
) -> Result<Endpoint, ResolveError> {
    let (provider, vendor) = (&name.provider, vendor(&name.provider));
    let own = settings.providers.get(provider).cloned().unwrap_or_default();
    let base_url = own
        .base_url
        .map(|url| url.0)
        .or_else(|| vendor?.url())
        .ok_or_else(|| unknown_provider(settings, provider))?;
    let key =
        key.or_else(|| key_in_environment(settings, provider)).or_else(|| keys::get(provider));
    if let Some(variable) = variables_of(settings, provider).first().filter(|_| key.is_none()) {
        return Err(ResolveError::NoKey {
            provider: provider.clone(),
            variable: (*variable).into(),
        });
    }
    let endpoint = Endpoint {
        name: name.clone(),
        base_url,
        context_window: 0,
        price: None,
        takes_images: true,
        writes_patches: false,
        wire: own.wire.or(vendor.map(|vendor| vendor.wire)).unwrap_or(Wire::Chat),
        key,
        dialect: vendor.map_or(USUAL, |vendor| vendor.dialect),
        effort: settings.effort,
        max_output: None,
        idle_timeout: own
            .idle_timeout_s
            .map_or(IDLE_TIMEOUT, |seconds| Duration::from_secs(seconds.get())),
        max_retries: own.max_retries.unwrap_or(MAX_RETRIES),
    };
    Ok(endpoint.for_model(settings, name.name, None))
}

impl Endpoint {
    pub(crate) fn without_retries(self) -> Self {
        Self { max_retries: 0, ..self }
    }

    /// Another model of this provider. `listed_window` is what the provider says of it.
    pub(super) fn for_model(
        &self,
        settings: &Settings,
        name: String,
        listed_window: Option<usize>,
    ) -> Self {
        let name = ModelName { provider: self.name.provider.clone(), name };
        let (facts, known) = (
            settings.models.get(&name.to_string()).cloned().unwrap_or_default(),
            price::look_up(&name),
        );
        let is_local = vendor(&name.provider).is_some_and(|vendor| vendor.is_local())
            && super::http::is_loopback(&self.base_url);
        let set_window = facts
            .context_window
            .or(settings.providers.get(&name.provider).and_then(|own| own.context_window));
        let window = set_window
            .map(|window| window.get() as usize)
            .or(listed_window)
            .or(known.map(|(window, _)| window));
        Self {
            context_window: window.unwrap_or(if is_local { LOCAL_WINDOW } else { HOSTED_WINDOW }),
            price: Price::of(&facts)
                .or(known.map(|(_, price)| price))
                .or(is_local.then_some(Price::FREE)),
            takes_images: facts.images.unwrap_or(true),
            writes_patches: facts.apply_patch.unwrap_or_else(|| is_trained_on_patches(&name)),
            max_output: facts.max_output_tokens.map(u64::from),
            name,
            ..self.clone()
        }
    }

    pub(crate) fn estimate(&self) -> Estimate {
        Estimate::of(&self.name)
    }

    pub(crate) fn window_bytes(&self) -> usize {
        self.estimate().bytes(self.context_window)
    }

    /// Tools without JSON came with GPT-5.
    pub(super) fn takes_free_form_tools(&self) -> bool {
        gpt_version(&self.name) >= Some(5.0)
    }
}

fn is_trained_on_patches(model: &ModelName) -> bool {
    gpt_version(model) >= Some(4.1)
        || ["codex", "gpt-oss"].iter().any(|family| model.name.to_lowercase().contains(family))
}

fn gpt_version(model: &ModelName) -> Option<f64> {
    let name = model.name.to_lowercase();
    let (_, rest) = name.split_once("gpt-")?;
    let version: f64 =
        rest.split(|next: char| !next.is_ascii_digit() && next != '.').next()?.parse().ok()?;
    // Azure writes 3.5 as 35.
    (version != 35.0).then_some(version)
}

fn unknown_provider(settings: &Settings, name: &str) -> ResolveError {
    let known = VENDORS
        .iter()
        .map(|vendor| vendor.name)
        .chain(settings.providers.keys().map(String::as_str));
    let define = format!("give it a `base_url` under `[providers.{name}]` in your own settings");
    let advice =
        match (vendor(name).and_then(|vendor| vendor.url_variable), nearest_word(name, known)) {
            (Some((variable, _)), _) => format!("set {variable}, or {define}"),
            (_, Some(nearest)) if nearest != name => {
                format!("did you mean `{nearest}`? Otherwise {define}")
            }
            _ => define,
        };
    ResolveError::UnknownProvider { name: name.to_owned(), advice }
}
