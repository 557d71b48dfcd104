//! `pairls doctor`.

use std::{sync::Arc, time::Instant};

use serde_json::Value;

use super::{Exit, print, screen};
use crate::{
    model::{self, Message, Model, ModelError, Prompt, Visibility},
    settings::{self, Limits, ModelName, Overrides},
};

pub(super) async fn run(model: Option<ModelName>) -> Exit {
    let say = |line: String| _ = print(format!("{}\n", screen::printable(&line)).as_bytes());
    let fail = |exit: Exit, problem: String| {
        screen::error(&problem);
        exit
    };
    say(format!("pairls {}\n\nSettings (later wins)", env!("CARGO_PKG_VERSION")));
    let folder = std::env::current_dir().ok();
    let loaded = match settings::load(folder.as_deref(), &Overrides { editor: Value::Null, model })
    {
        Ok(loaded) => loaded,
        Err(error) => return fail(Exit::BadInput, error.to_string()),
    };
    if let Some(path) = settings::user_file().filter(|path| !path.exists()) {
        say(format!("  {} (does not exist)", path.display()));
    }
    for (origin, layer) in &loaded.sources {
        say(format!("  {origin}"));
        flatten("", layer).into_iter().for_each(|line| say(format!("    {line}")));
    }
    loaded.warnings.iter().for_each(|warning| screen::warning(warning));

    let endpoint = match model::resolve(&loaded.settings).await {
        Ok(endpoint) => endpoint,
        Err(error) => return fail(error.failure().into(), error.to_string()),
    };
    let how =
        if loaded.settings.model.is_some() { "set above" } else { "found, since none is set" };
    say(format!("\nModel\n  {} ({how})", endpoint.name));
    say(format!(
        "  at {}{}",
        endpoint.base_url.origin().ascii_serialization(),
        endpoint.base_url.path()
    ));
    say(format!("  context window: {} tokens", endpoint.context_window));

    let messages = vec![Arc::new(Message::User("Reply with the word OK.".into()))];
    let prompt =
        Prompt { system: "This is a connection check.".into(), messages, tools: Vec::new() };
    let mut limits = Limits::default();
    limits.max_completion_tokens = std::num::NonZeroU64::new(32);
    let started = Instant::now();
    match Model::new(endpoint, limits, Arc::new(|_| {})).call(&prompt, Visibility::Hidden).await {
        // A model that uses up its few tokens has answered too.
        Ok(_) | Err(ModelError::Budget { .. }) => {
            say(format!("  answers, in {:.1} s", started.elapsed().as_secs_f64()));
            Exit::Done
        }
        Err(error) => fail(Exit::Failed, format!("the model does not answer: {error}")),
    }
}

/// `key = value` lines, without the values that may hold credentials.
fn flatten(key: &str, value: &Value) -> Vec<String> {
    let Value::Object(table) = value else {
        let text = value.to_string();
        let is_private =
            key.contains(".env.") || (key.ends_with("url") && text.contains(['@', '?']));
        return vec![format!("{key} = {}", if is_private { "(hidden)" } else { &text })];
    };
    let dot = if key.is_empty() { "" } else { "." };
    table.iter().flat_map(|(name, value)| flatten(&format!("{key}{dot}{name}"), value)).collect()
}
