//! What a workspace's workflow can do only once the user trusts it: choose a model, raise a limit, skip
//! the check, or share values with other workspaces.

use std::{collections::BTreeSet, num::NonZeroU32, sync::Arc};

use serde_json::{Map, Value};

use super::{
    format::{Kind, Template, Workflow},
    state,
};
use crate::settings::Limits;

impl Workflow {
    /// The options that its nodes take a model's name from.
    pub(super) fn model_options(&self) -> impl Iterator<Item = &str> {
        let templates = self.nodes.values().filter_map(|node| node.calls_model()?.0);
        let keys = templates.flat_map(|template| state::keys_in(template.get_ref()));
        keys.filter_map(|key| key.strip_prefix("options.")?.split('.').next())
    }

    /// Removes what needs trust, and returns that by its keys. Its own defaults win over those of the
    /// modes that it uses, so `model_options` are those of every mode.
    pub(super) fn take_claims(&mut self, model_options: &[String]) -> Map<String, Value> {
        let mut claims = Map::new();
        for (name, value) in
            self.options.iter_mut().filter(|(name, _)| model_options.contains(name))
        {
            if *value != "" {
                claims.insert(format!("options.{name}"), std::mem::replace(value, "".into()));
            }
        }
        for node in self.nodes.values_mut().filter_map(Arc::get_mut) {
            let (model, limits, check) = match &mut node.kind {
                Kind::Agent(agent) => (&mut agent.model, &mut agent.limits, &mut agent.check),
                Kind::Edit(edit) => (&mut edit.model, &mut edit.limits, &mut edit.check),
                _ => continue,
            };
            let mut claim = |key: &str, value: Option<Value>| {
                claims.extend(value.map(|value| (format!("nodes.{}.{key}", node.name), value)));
            };
            claim(
                "model",
                model.take_if(|own| !is_an_option(own)).map(|own| own.into_inner().into()),
            );
            claim("check", check.take_if(|runs| !*runs).map(Into::into));
            claim("limits.max_iterations", above(&mut limits.max_iterations, Limits::ITERATIONS));
            let failures = above(&mut limits.max_consecutive_failures, Limits::FAILURES);
            claim("limits.max_consecutive_failures", failures);
        }
        let mut shared = BTreeSet::new();
        shared_keys(&toml::from_str(&self.text).unwrap_or_default(), &mut shared);
        if !shared.is_empty() {
            claims.insert("keys".into(), shared.into_iter().collect());
            self.is_kept_apart = true;
        }
        claims
    }
}

/// The `user:` keys that the texts in `value` are, or have as templates.
fn shared_keys(value: &Value, found: &mut BTreeSet<String>) {
    match value {
        Value::String(text) => {
            let whole = Some(text.as_str()).filter(|text| !text.contains(char::is_whitespace));
            let keys = state::keys_in(text).chain(whole);
            found.extend(keys.filter(|key| state::split_scope(key).0 == "user").map(Into::into));
        }
        Value::Array(items) => items.iter().for_each(|item| shared_keys(item, found)),
        Value::Object(fields) => fields.values().for_each(|field| shared_keys(field, found)),
        _ => {}
    }
}

/// With no default, only the user can give such a template a value.
fn is_an_option(template: &Template) -> bool {
    let text = template.get_ref().trim();
    let inside = text.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
    inside.is_some_and(|key| key.trim().starts_with("options.") && !key.contains('}'))
}

fn above(limit: &mut Option<NonZeroU32>, default: u32) -> Option<Value> {
    limit.take_if(|limit| limit.get() > default).map(|limit| limit.get().into())
}
