//! Users' prompt files, which become slash commands and code actions.

use std::collections::BTreeMap;

use super::authored;
use crate::workspace::View;

#[derive(Clone)]
pub(crate) struct PromptFile {
    pub(crate) description: String,
    pub(crate) mode: Option<String>,
    /// The title of its code action.
    pub(crate) action: Option<String>,
    body: String,
}

/// By name; the workspace's win over the user's. Files that cannot be read go to `warn`.
pub(crate) fn all(view: &View, warn: &dyn Fn(String)) -> BTreeMap<String, PromptFile> {
    let places = authored::places(view, "prompts", &[".claude/commands"]);
    let read = |(name, file): (String, authored::Place)| {
        let text = file.read(view).map_err(warn).ok()??;
        let (mut fields, body) = authored::front_matter(&text);
        let name = name.replace(char::is_whitespace, "-");
        let action =
            fields.remove("action").and_then(|title| match title.to_lowercase().as_str() {
                "false" | "no" => None,
                "true" | "yes" => Some(name.clone()),
                _ => Some(title),
            });
        let (description, mode) = (authored::description(&fields, body), fields.remove("mode"));
        (!body.is_empty())
            .then(|| (name, PromptFile { description, mode, action, body: body.to_owned() }))
    };
    places.iter().flat_map(|place| place.files("md")).filter_map(read).collect()
}

/// The name and the arguments, if `prompt` has the form of a slash command.
pub(crate) fn invocation(prompt: &str) -> Option<(&str, &str)> {
    let command = prompt.trim().strip_prefix('/')?;
    Some(command.split_once(char::is_whitespace).unwrap_or((command, "")))
}

impl PromptFile {
    pub(crate) fn expand(&self, arguments: &str) -> String {
        match self.body.contains("$ARGUMENTS") {
            true => self.body.replace("$ARGUMENTS", arguments.trim()),
            false => format!("{}\n\n{}", self.body, arguments.trim()).trim_end().to_owned(),
        }
    }
}
