//! What a prompt can name: modes, slash commands, files and symbols.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Value, json};

use super::{CommandError, Engine};
use crate::{
    context::{
        map::SymbolMap,
        mentions::{self, Completion},
        playbook,
        prompts::{self, PromptFile},
    },
    host::Request,
    workflow::Library,
    workspace::{Scope, View, path_to_uri},
};

/// As of the last reading, so that listing code actions never touches the disk.
#[derive(Default)]
pub(super) struct Catalog {
    pub(super) library: Arc<Library>,
    pub(super) prompts: BTreeMap<String, PromptFile>,
}

impl Engine {
    pub(super) fn catalog(&self) -> Arc<Catalog> {
        self.shared.catalog.lock().clone()
    }

    pub(super) fn read_catalog(&self, scope: Option<Scope>) -> Arc<Catalog> {
        if let Some(view) = scope.map(|scope| self.view_of(scope)) {
            let (library, prompts) =
                (Library::load(&view), prompts::all(&view, &|problem| self.warn_once(problem)));
            if self.editor.is_interactive {
                library.problems().for_each(|problem| self.warn_once(problem.clone()));
            }
            let catalog = Arc::new(Catalog { library: Arc::new(library), prompts });
            *self.shared.catalog.lock() = catalog.clone();
            return catalog;
        }
        self.catalog()
    }

    /// The user may have saved a workflow or a prompt.
    pub(crate) fn saved(&self, uri: &str) {
        self.workspace.save(uri);
        if ["/workflows/", "/prompts/", "/commands/"].iter().any(|folder| uri.contains(folder)) {
            self.read_catalog(self.usual_scope());
        }
    }

    pub(crate) fn library(&self) -> Arc<Library> {
        self.read_catalog(self.usual_scope()).library.clone()
    }

    /// That of the folders, or else of the file that the user touched last.
    pub(super) fn usual_scope(&self) -> Option<Scope> {
        self.workspace
            .scope(None)
            .or_else(|| self.workspace.scope(Some(&self.workspace.active_file()?)))
    }

    pub(super) fn require_scope(&self) -> Result<Scope, CommandError> {
        self.usual_scope()
            .ok_or_else(|| CommandError::Refused("open a folder or a file first".into()))
    }

    /// The user's files, with no proposal.
    pub(super) fn view_of(&self, scope: Scope) -> View {
        View::new(self.workspace.new_proposal(), scope)
    }

    pub(super) fn map_of(&self, scope: &Scope) -> Arc<SymbolMap> {
        self.shared.maps.lock().entry(scope.base().clone()).or_default().clone()
    }

    /// Brings the map up to date, and waits for it.
    pub(crate) fn map(&self) -> Result<String, CommandError> {
        let view = self.view_of(self.require_scope()?);
        self.map_of(view.scope()).update(&view, &Default::default());
        Ok(SymbolMap::summary(&view, &Default::default()))
    }

    /// What the `/` or `@` word that is being typed could become.
    pub(crate) fn complete(&self, word: &str) -> Vec<Completion> {
        let Some(scope) = self.usual_scope() else { return Vec::new() };
        if let Some(typed) = word.strip_prefix('@') {
            let (map, view) = (self.map_of(&scope), self.view_of(scope));
            if typed.is_empty() || map.known().0.is_empty() {
                map.update_in_background(&view, true);
            }
            return mentions::complete(&view, &map, typed);
        }
        let catalog = self.read_catalog(Some(scope));
        let commands = catalog.prompts.iter().map(|(name, file)| Completion {
            text: format!("/{name}"),
            detail: file.description.clone(),
        });
        commands.filter(|command| !word.is_empty() && command.text.starts_with(word)).collect()
    }

    pub(crate) fn playbook(&self) -> Result<std::path::PathBuf, CommandError> {
        playbook::path(self.require_scope()?.base())
            .map_err(|error| CommandError::Refused(format!("cannot make the playbook: {error}")))
    }

    pub(super) fn show_playbook(&self) -> Result<Value, CommandError> {
        let path = self.playbook()?;
        let uri = path_to_uri(&path);
        self.outbox.request(Request::ShowFile { path });
        Ok(json!({ "uri": uri }))
    }
}
