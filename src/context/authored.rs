//! Files that people write for the agent: instructions, skills, prompts and workflows.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use crate::{
    settings, text,
    workspace::{FilePath, View},
};

/// A folder of such files. In a workspace it is read through the view, so links can lead neither
/// out of it nor to a secret.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub(crate) path: PathBuf,
    pub(crate) is_users_own: bool,
}

/// The user's folders for `kind` and then the workspace's, with the `others` that other agents use.
pub(crate) fn places(view: &View, kind: &str, others: &[&str]) -> Vec<Place> {
    let under = |root: &Path| others.iter().map(|other| root.join(other)).collect::<Vec<_>>();
    let home = std::env::home_dir().map(|home| under(&home)).unwrap_or_default();
    let users = home.into_iter().chain(settings::config_dir().map(|folder| folder.join(kind)));
    let base = view.scope().base();
    let workspaces = under(base).into_iter().chain([base.join(".pairls").join(kind)]);
    let users = users.map(|path| Place { path, is_users_own: true });
    users.chain(workspaces.map(Place::in_workspace)).collect()
}

impl Place {
    pub(crate) fn in_workspace(path: PathBuf) -> Self {
        Self { path, is_users_own: false }
    }

    pub(super) fn users_own() -> Option<Self> {
        Some(Self { path: settings::config_dir()?, is_users_own: true })
    }

    pub(crate) fn join(&self, name: impl AsRef<Path>) -> Self {
        Self { path: self.path.join(name), ..*self }
    }

    /// What is in it, by name.
    pub(crate) fn entries(&self) -> Vec<Self> {
        const MAX_ENTRIES: usize = 500;
        let entries = self.path.read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES);
        let mut entries: Vec<_> = entries.map(|entry| self.join(entry.file_name())).collect();
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        entries
    }

    /// Its files with this extension, each with its name without that.
    pub(crate) fn files(&self, extension: &str) -> impl Iterator<Item = (String, Self)> {
        let files = self
            .entries()
            .into_iter()
            .filter(move |file| file.path.extension().is_some_and(|own| own == extension));
        let named =
            files.filter_map(|file| Some((file.path.file_stem()?.to_str()?.to_owned(), file)));
        // Editors and systems leave such files beside the user's.
        named.filter(|(name, _)| !name.starts_with('.'))
    }

    /// `None` if there is no such file.
    pub(crate) fn read(&self, view: &View) -> Result<Option<String>, String> {
        let named = |problem: &str| format!("{}: {problem}", self.path.display());
        if self.is_users_own {
            return Ok(settings::read_text(&self.path)
                .map_err(|problem| named(&problem))?
                .map(|(text, _)| text));
        }
        let path = FilePath::resolve(&self.path);
        let Some(file) = view.file(&path) else { return Ok(None) };
        view.scope().check(&path).map_err(|error| named(&error.to_string()))?;
        let bytes =
            file.bytes().ok_or_else(|| named(file.require_text().err().unwrap_or_default()))?;
        text::decode(&bytes).as_written().map(Some).map_err(named)
    }
}

/// The `description`, else the first words of the body.
pub(super) fn description(fields: &BTreeMap<String, String>, body: &str) -> String {
    let first = body
        .lines()
        .map(|line| line.trim_start_matches(['#', '-']).trim())
        .find(|line| !line.is_empty());
    text::ellipsize(
        fields.get("description").map(String::as_str).or(first).unwrap_or_default(),
        400,
    )
}
