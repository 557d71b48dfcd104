//! Tool arguments: their JSON Schema in the subset that every provider takes, and their parsing.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{ToolError, ToolResult, spelling};
use crate::text::nearest_word;

pub(super) fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    keep_keywords(&mut schema, &["type", "description", "properties", "required", "items", "enum"]);
    schema
}

/// Drops all other keywords, and the null that optional arguments allow.
pub(super) fn keep_keywords(schema: &mut Value, keywords: &[&str]) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.retain(|keyword, _| keywords.contains(&keyword.as_str()));
    for (keyword, value) in schema {
        match (keyword.as_str(), &mut *value) {
            ("type", Value::Array(types)) => *value = types.first().cloned().unwrap_or_default(),
            ("enum", Value::Array(choices)) => choices.retain(|choice| !choice.is_null()),
            ("description", Value::String(text)) => *text = text.replace('\n', " "),
            ("items", items) => keep_keywords(items, keywords),
            ("properties", Value::Object(properties)) => {
                properties.values_mut().for_each(|property| keep_keywords(property, keywords));
            }
            _ => {}
        }
    }
}

pub(super) fn drop_properties(schema: &mut Value, names: &[&str]) {
    if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        properties.retain(|name, _| !names.contains(&name.as_str()));
        properties
            .values_mut()
            .filter_map(|property| property.get_mut("items"))
            .for_each(|items| drop_properties(items, names));
    }
}

pub(super) fn parse<T: DeserializeOwned + JsonSchema>(mut arguments: Value) -> ToolResult<T> {
    if let Ok(parsed) = T::deserialize(&arguments)
        && arguments.is_object()
    {
        return Ok(parsed);
    }
    // A hook or the user may have changed them since they were respelled.
    let schema = of::<T>();
    spelling::conform(&schema, &mut arguments);
    let given = arguments.as_object().ok_or("the arguments must be a JSON object")?;
    let known =
        || schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    let unknown = given.keys().filter(|name| known().all(|known| known != *name));
    let mut nearest = unknown.filter_map(|name| nearest_word(name, known()));
    let advice = nearest.next().map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
    serde_path_to_error::deserialize(&arguments).map_err(|error| {
        let problem = error.inner().to_string().replace("usize", "a whole number");
        ToolError(match error.path().to_string().as_str() {
            "." => format!("wrong arguments: {problem}{advice}"),
            path => format!("wrong argument `{path}`: {problem}{advice}"),
        })
    })
}
