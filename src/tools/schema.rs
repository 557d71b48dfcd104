//! Tool arguments: their JSON Schema in the subset that every provider takes, and their parsing.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{ToolError, ToolResult};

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
    let object = arguments.as_object_mut().ok_or("the arguments must be a JSON object")?;
    object.retain(|_, value| !value.is_null());
    if let Ok(parsed) = T::deserialize(&arguments) {
        return Ok(parsed);
    }
    // Small models quote numbers, booleans and lists.
    let schema = of::<T>();
    for (name, value) in arguments.as_object_mut().into_iter().flatten() {
        if schema["properties"][name]["type"] != "string"
            && let Some(unquoted) = value.as_str().and_then(|text| serde_json::from_str(text).ok())
        {
            *value = unquoted;
        }
    }
    // They also write -1 for "no limit". For a line or an offset, its meaning would be a guess.
    if let Some(object) = arguments.as_object_mut() {
        object.retain(|name, value| {
            *value != -1 || !["limit", "max_results", "timeout_s"].contains(&name.as_str())
        });
    }
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        let problem = error.inner().to_string().replace("usize", "a whole number");
        ToolError(match error.path().to_string().as_str() {
            "." => format!("wrong arguments: {problem}"),
            path => format!("wrong argument `{path}`: {problem}"),
        })
    })
}
