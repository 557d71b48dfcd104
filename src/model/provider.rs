//! Choosing a model, and finding all that a call to it needs.

use std::time::Duration;

use super::{
    chatgpt::Account,
    endpoint::{Credential, Endpoint},
    error::ModelError,
    facts::Facts,
    keys::{self, Key},
    listing,
    refused::Refused,
    vendors::{CHATGPT, USUAL, VENDORS, Vendor, vendor},
};
use crate::{
    host::Failure,
    settings::{self, ModelName, Settings, Wire, stored, variables},
    text::nearest_word,
};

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
    #[error("the provider `{provider}` cannot be used: {problem}")]
    Unusable { provider: String, problem: String },
}

impl ResolveError {
    pub(crate) fn failure(&self) -> Failure {
        match self {
            Self::NoModel => Failure::NoModel,
            Self::NoKey { .. } => Failure::NoKey,
            Self::UnknownProvider { .. } | Self::Unusable { .. } => Failure::Settings,
        }
    }
}

const IDLE_TIMEOUT: Duration = Duration::from_secs(300);
/// On a CPU, a long prompt takes many minutes to read, and Ollama holds a tool call back until it is whole.
const OWN_SERVERS_IDLE_TIMEOUT: Duration = Duration::from_secs(1_800);
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(3);

/// The model that the settings name, else the first provider with a key, else the user's ChatGPT
/// plan, else a local server.
pub(crate) async fn resolve(settings: &Settings) -> Result<Endpoint, ResolveError> {
    if let Some(name) = settings.model.clone().or_else(|| with_keys(settings).next()) {
        return Ok(listing::informed(endpoint(settings, name, None)?).await);
    }
    if has_key(settings, CHATGPT) {
        let offers = offers(settings, &provider_endpoint(settings, CHATGPT, None)?).await;
        let unusable = |problem| ResolveError::Unusable { provider: CHATGPT.into(), problem };
        let first = offers.map_err(|error| unusable(error.to_string()))?.into_iter().next();
        return first.ok_or_else(|| unusable("it lists no model".into()));
    }
    let candidates = local_providers(settings)
        .into_iter()
        .map(|provider| provider_endpoint(settings, &provider, None));
    let searches =
        candidates.collect::<Result<Vec<_>, _>>()?.into_iter().map(|endpoint| async move {
            let offers = tokio::time::timeout(DISCOVERY_TIMEOUT, offers(settings, &endpoint));
            let offers = offers.await.ok()?.ok()?.into_iter();
            offers.min_by_key(|offer| offer.facts().calls_tools == Some(false))
        });
    futures::future::join_all(searches)
        .await
        .into_iter()
        .flatten()
        .next()
        .ok_or(ResolveError::NoModel)
}

async fn offers(settings: &Settings, provider: &Endpoint) -> Result<Vec<Endpoint>, ModelError> {
    let offer = |(name, facts)| {
        let name = ModelName { provider: provider.name.provider.clone(), name };
        Endpoint { listed: Some(facts), ..for_model(provider.clone(), settings, name) }
    };
    Ok(listing::list(provider).await?.into_iter().map(offer).collect())
}

/// What every configured provider offers, and why some could not say.
pub(crate) async fn list_all(settings: &Settings) -> (Vec<Endpoint>, Vec<String>) {
    let listings = configured_providers(settings).into_iter().map(|name| async move {
        let endpoint =
            provider_endpoint(settings, &name, None).map_err(|error| error.to_string())?;
        match offers(settings, &endpoint).await {
            // Most local servers are only looked for.
            Err(ModelError::Unreachable { .. })
                if endpoint.is_self_hosted && !settings.providers.contains_key(&name) =>
            {
                Ok(Vec::new())
            }
            listing => listing.map_err(|error| format!("{name}: {error}")),
        }
    });
    let (mut offers, mut problems) = (Vec::new(), Vec::new());
    for listing in futures::future::join_all(listings).await {
        listing.map_or_else(|problem| problems.push(problem), |listed| offers.extend(listed));
    }
    if let Some(file) = names_file().filter(|_| !offers.is_empty()) {
        let names: Vec<_> = offers.iter().map(|offer| offer.name.to_string()).collect();
        _ = stored::write_private(&file, &names);
    }
    (offers, problems)
}

/// What the last [`list_all`] found, so that a picker needs no request.
fn remembered_names() -> Vec<ModelName> {
    let bytes = names_file().and_then(|file| std::fs::read(file).ok());
    bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

fn names_file() -> Option<std::path::PathBuf> {
    Some(settings::cache_dir()?.join("models.json"))
}

fn local_providers(settings: &Settings) -> Vec<String> {
    let usual = || {
        VENDORS.iter().filter(|vendor| vendor.is_local()).map(|vendor| vendor.name.into()).collect()
    };
    settings.discover.clone().unwrap_or_else(usual)
}

/// The providers that have a key or settings of their own, and then those that may be running here.
fn configured_providers(settings: &Settings) -> Vec<String> {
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
    let listed = remembered_names().into_iter().filter(|name| providers.contains(&name.provider));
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
    let of_providers = settings.providers.values().flat_map(|provider| provider.headers.values());
    let of_servers = settings.mcp.values().flat_map(|server| server.headers.values());
    // Commands need these, and they are no secrets.
    let in_headers = (of_providers.chain(of_servers).flat_map(|value| variables::named_in(value)))
        .filter(|name| !["HOME", "USER", "PWD", "PATH"].contains(name));
    VENDORS
        .iter()
        .flat_map(|vendor| vendor.key_variables)
        .copied()
        .chain(["ANTHROPIC_CUSTOM_HEADERS"])
        .chain(own)
        .chain(in_headers)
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
    if has_accounts(settings, provider) {
        return Account::of(settings).check().is_ok();
    }
    key_in_environment(settings, provider).is_some() || keys::has(provider)
}

/// A provider of the user's own may have this name too, and then has an address and no issuer.
pub(crate) fn has_accounts(settings: &Settings, provider: &str) -> bool {
    let own = settings.providers.get(provider);
    provider == CHATGPT && own.is_none_or(|own| own.base_url.is_none() || own.issuer.is_some())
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
    let provider = &name.provider;
    let vendor =
        vendor(provider).filter(|_| provider != CHATGPT || has_accounts(settings, provider));
    let own = settings.providers.get(provider).cloned().unwrap_or_default();
    let unusable = |problem| ResolveError::Unusable { provider: provider.clone(), problem };
    let mut base_url = (own.base_url.clone().map(|url| url.0))
        .or_else(|| vendor?.url())
        .ok_or_else(|| unknown_provider(settings, provider))?;
    let path = base_url.path().trim_end_matches('/').to_owned();
    let root = path.strip_suffix("/v1");
    let wire = own.wire.unwrap_or(match vendor.map_or(Wire::Chat, |vendor| vendor.wire) {
        Wire::Ollama if root.is_some() => Wire::Chat,
        wire => wire,
    });
    match (wire, root) {
        (Wire::Ollama, Some(root)) => base_url.set_path(root),
        (Wire::Chat | Wire::Responses, None)
            if own.base_url.is_none() && vendor.is_some_and(|vendor| vendor.dialect.is_ollama) =>
        {
            base_url.set_path(&format!("{path}/v1"));
        }
        _ => {}
    }
    let key =
        key.or_else(|| key_in_environment(settings, provider)).or_else(|| keys::get(provider));
    let credential = match (key, variables_of(settings, provider).first()) {
        _ if has_accounts(settings, provider) => {
            let account = Account::of(settings);
            account.check().map_err(unusable)?;
            Credential::Account(account)
        }
        (Some(key), _) => Credential::Key(key),
        (None, None) => Credential::None,
        (None, Some(variable)) => {
            let (provider, variable) = (provider.clone(), (*variable).into());
            return Err(ResolveError::NoKey { provider, variable });
        }
    };
    let mut headers = vendor.map(Vendor::headers).unwrap_or_default();
    headers.extend(own.headers.iter().map(|(name, value)| (name.to_lowercase(), value.clone())));
    let is_self_hosted = vendor.is_some_and(Vendor::is_local) || wire == Wire::Ollama;
    let usual_timeout = if is_self_hosted { OWN_SERVERS_IDLE_TIMEOUT } else { IDLE_TIMEOUT };
    let endpoint = Endpoint {
        name: name.clone(),
        wire,
        dialect: vendor.map_or(USUAL, |vendor| vendor.dialect),
        is_self_hosted,
        credential,
        headers: variables::headers(&headers).map_err(unusable)?,
        effort: settings.effort,
        idle_timeout: own
            .idle_timeout_s
            .map_or(usual_timeout, |seconds| Duration::from_secs(seconds.get())),
        max_retries: own.max_retries,
        own: Default::default(),
        listed: None,
        in_table: Facts::default(),
        refused: Refused::default(),
        lowered_cap: None,
        base_url,
    };
    Ok(for_model(endpoint, settings, name))
}

fn for_model(provider: Endpoint, settings: &Settings, name: ModelName) -> Endpoint {
    let mut own = settings.models.get(&name.to_string()).cloned().unwrap_or_default();
    let of_provider = settings.providers.get(&name.provider).and_then(|own| own.context_window);
    own.context_window = own.context_window.or(of_provider);
    let (in_table, refused) = (Facts::in_table(&name), Refused::by(&name, &provider.base_url));
    Endpoint { name, own, in_table, refused, ..provider }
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
