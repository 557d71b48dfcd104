//! Users' prompt files, which become slash commands and code actions.

use std::collections::BTreeMap;

use super::authored;
use crate::{settings::trust::Sensitive, text::nearest_word, workspace::View};

#[derive(Clone)]
pub(crate) struct PromptFile {
    pub(crate) description: String,
    pub(crate) mode: Option<String>,
    /// The title of its code action.
    pub(crate) action: Option<String>,
    body: String,
    /// For a workspace's file: its mode, which can turn a request that changes nothing into one that does.
    pub(crate) claim: Option<Sensitive>,
}

/// By name; the workspace's win over the user's. Files that cannot be read go to `warn`.
pub(crate) fn all(view: &View, warn: &dyn Fn(String)) -> BTreeMap<String, PromptFile> {
    let places = authored::places(view, "prompts", &[".claude/commands"]);
    let read = |(name, file): (String, authored::Place)| {
        let text = file.read(view).map_err(warn).ok()??;
        let (mut fields, body) = super::front_matter::split(&text);
        let name = name.replace(char::is_whitespace, "-");
        let action =
            fields.remove("action").and_then(|title| match title.to_lowercase().as_str() {
                "false" | "no" => None,
                "true" | "yes" => Some(name.clone()),
                _ => Some(title),
            });
        let (description, mode) = (authored::description(&fields, body), fields.remove("mode"));
        let claim = mode.iter().filter(|_| !file.is_users_own);
        let claim = claim.map(|mode| ("mode".into(), mode.as_str().into())).collect();
        let claim = Sensitive::new(view.scope().base(), &view.scope().name(&file.path), claim);
        (!body.is_empty())
            .then(|| (name, PromptFile { description, mode, action, body: body.to_owned(), claim }))
    };
    places.iter().flat_map(|place| place.files("md")).filter_map(read).collect()
}

/// The name, file and arguments of the slash command that `prompt` is. Fails for a near miss.
pub(crate) fn invoked<'a, 'b>(
    files: &'a BTreeMap<String, PromptFile>,
    prompt: &'b str,
) -> Result<Option<(&'a str, &'a PromptFile, &'b str)>, String> {
    let Some(command) = prompt.trim().strip_prefix('/') else { return Ok(None) };
    let (name, arguments) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
    if let Some((name, file)) = files.get_key_value(name) {
        return Ok(Some((name, file, arguments)));
    }
    // A path may start a prompt too.
    match nearest_word(name, files.keys().map(String::as_str))
        .filter(|_| !name.contains(['/', '.']))
    {
        Some(nearest) => Err(format!("there is no command /{name}; did you mean /{nearest}?")),
        None => Ok(None),
    }
}

impl PromptFile {
    pub(crate) fn expand(&self, arguments: &str) -> String {
        match self.body.contains("$ARGUMENTS") {
            true => self.body.replace("$ARGUMENTS", arguments.trim()),
            false => format!("{}\n\n{}", self.body, arguments.trim()).trim_end().to_owned(),
        }
    }
}
