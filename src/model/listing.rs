//! Asking a provider which models it offers.

use std::time::Duration;

use serde_json::Value;

use super::{
    error::ModelError,
    http,
    provider::{self, Endpoint},
    vendors::{Vendor, vendor},
    wire::{self, items},
};
use crate::settings::{self, ModelName, Settings, Wire, stored};

const TIMEOUT: Duration = Duration::from_secs(15);
const WINDOW_FIELDS: [&str; 7] = [
    "/max_input_tokens",
    "/inputTokenLimit",
    "/context_length",
    "/context_window",
    "/max_context_length",
    "/max_model_len",
    "/meta/n_ctx",
];
const NOT_FOR_CHAT: [&str; 6] = ["embed", "whisper", "tts", "dall-e", "moderation", "rerank"];

/// The chat models of `provider`, in its own order.
pub(crate) async fn list(
    settings: &Settings,
    provider: &Endpoint,
) -> Result<Vec<Endpoint>, ModelError> {
    let (path, page_size) = match provider.wire {
        Wire::Chat | Wire::Responses => ("models", None),
        Wire::Anthropic => ("v1/models", Some("limit")),
        Wire::Gemini => ("v1beta/models", Some("pageSize")),
    };
    let mut url = http::join(&provider.base_url, path);
    if let Some(parameter) = page_size {
        url.query_pairs_mut().append_pair(parameter, "1000");
    }
    let listing: Value = serde_json::from_str(&get(provider, url).await?).unwrap_or_default();
    let models =
        [&listing["data"], &listing["models"]].into_iter().find(|models| models.is_array());
    let models = models.ok_or_else(|| {
        ModelError::Malformed("it is not a list of models; check `base_url`".into())
    })?;
    let offers = items(models).filter_map(|model| {
        let id = model["id"].as_str().or(model["name"].as_str())?.trim_start_matches("models/");
        let generates = model
            .get("supportedGenerationMethods")
            .is_none_or(|methods| items(methods).any(|method| method == "generateContent"));
        let window = WINDOW_FIELDS.iter().find_map(|field| {
            usize::try_from(model.pointer(field)?.as_u64()?).ok().filter(|window| *window > 0)
        });
        (generates && !NOT_FOR_CHAT.iter().any(|word| id.to_lowercase().contains(word)))
            .then(|| provider.for_model(settings, id.to_owned(), window))
    });
    Ok(offers.collect())
}

/// What every configured provider offers, and why some could not say.
pub(crate) async fn list_all(settings: &Settings) -> (Vec<Endpoint>, Vec<String>) {
    let listings = provider::configured_providers(settings).into_iter().map(|name| async move {
        let endpoint = provider::provider_endpoint(settings, &name, None)
            .map_err(|error| error.to_string())?;
        match list(settings, &endpoint).await {
            // Most local servers are only looked for.
            Err(ModelError::Unreachable { .. })
                if vendor(&name).is_some_and(Vendor::is_local)
                    && !settings.providers.contains_key(&name) =>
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
    if let Some(file) = remembered_file().filter(|_| !offers.is_empty()) {
        _ = stored::write_private(
            &file,
            &offers.iter().map(|offer| offer.name.to_string()).collect::<Vec<_>>(),
        );
    }
    (offers, problems)
}

/// What the last [`list_all`] found, so that a picker needs no request.
pub(super) fn remembered() -> Vec<ModelName> {
    let bytes = remembered_file().and_then(|file| std::fs::read(file).ok());
    bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

fn remembered_file() -> Option<std::path::PathBuf> {
    Some(settings::cache_dir()?.join("models.json"))
}

/// Tries the key without spending anything.
pub(crate) async fn check_key(settings: &Settings, provider: &Endpoint) -> Result<(), ModelError> {
    match provider.dialect.key_check_path {
        Some(path) => get(provider, http::join(&provider.base_url, path)).await.map(drop),
        None => list(settings, provider).await.map(drop),
    }
}

async fn get(provider: &Endpoint, url: url::Url) -> Result<String, ModelError> {
    let request = wire::authorize(provider, http::client(&url)?.get(url.clone()));
    let body = async { http::send(request, &url, TIMEOUT).await?.text().await };
    body.await.map_err(|error| error.masking(provider))
}
