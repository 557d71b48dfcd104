//! What a prompt can name: modes, slash commands, files and symbols.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use dashmap::DashMap;
use parking_lot::Mutex;

use super::{
    error::{CommandError, ErrorCode},
    outbox::{News, Outbox},
};
use crate::{
    context::{
        map::SymbolMap,
        mentions::{self, Completion},
        playbook,
        prompts::{self, PromptFile},
    },
    workflow::Library,
    workspace::{FilePath, Scope, View, Workspace},
};

pub(crate) struct Catalogs {
    last: Mutex<Arc<Catalog>>,
    /// By the folder that their names start from.
    maps: DashMap<FilePath, Arc<SymbolMap>>,
    workspace: Workspace,
    outbox: Arc<Outbox>,
}

#[derive(Default)]
pub(crate) struct Catalog {
    pub(crate) library: Arc<Library>,
    pub(crate) prompts: BTreeMap<String, PromptFile>,
}

impl Catalogs {
    pub(super) fn new(workspace: &Workspace, outbox: &Arc<Outbox>) -> Self {
        let (last, maps) = Default::default();
        Self { last, maps, workspace: workspace.clone(), outbox: outbox.clone() }
    }

    /// As of the last reading, so that listing code actions never touches the disk.
    pub(crate) fn last(&self) -> Arc<Catalog> {
        self.last.lock().clone()
    }

    pub(super) fn read(&self, scope: Option<Scope>) -> Arc<Catalog> {
        let Some(view) = scope.map(|scope| self.view_of(scope)) else { return self.last() };
        let library = Arc::new(Library::load(&view));
        let prompts = prompts::all(&view, &|problem| self.outbox.warn_once(problem));
        library
            .problems()
            .for_each(|problem| self.outbox.tell_once(problem.clone(), News::BadWorkflow));
        let catalog = Arc::new(Catalog { library, prompts });
        *self.last.lock() = catalog.clone();
        catalog
    }

    pub(crate) fn library(&self) -> Arc<Library> {
        self.read(self.workspace.usual_scope()).library.clone()
    }

    /// The user's files, with no proposal.
    fn view_of(&self, scope: Scope) -> View {
        View::new(self.workspace.new_proposal(), scope)
    }

    pub(super) fn map_of(&self, scope: &Scope) -> Arc<SymbolMap> {
        self.maps.entry(scope.base().clone()).or_default().clone()
    }

    /// Brings the map up to date, and waits for it.
    pub(crate) fn map(&self) -> Result<String, CommandError> {
        let view = self.view_of(self.workspace.usual_scope().ok_or_else(CommandError::no_folder)?);
        self.map_of(view.scope()).update(&view, &Default::default());
        Ok(SymbolMap::summary(&view, &Default::default()))
    }

    /// What the `/` or `@` word that is being typed could become.
    pub(crate) fn complete(&self, word: &str) -> Vec<Completion> {
        let Some(scope) = self.workspace.usual_scope() else { return Vec::new() };
        if let Some(typed) = word.strip_prefix('@') {
            let (map, view) = (self.map_of(&scope), self.view_of(scope));
            if typed.is_empty() || map.known().0.is_empty() {
                map.update_in_background(&view, true);
            }
            return mentions::complete(&view, &map, typed);
        }
        let catalog = self.read(Some(scope));
        let commands = catalog.prompts.iter().map(|(name, file)| Completion {
            text: format!("/{name}"),
            detail: file.description.clone(),
            builtin: false,
        });
        commands.filter(|command| !word.is_empty() && command.text.starts_with(word)).collect()
    }

    pub(crate) fn playbook(&self) -> Result<PathBuf, CommandError> {
        playbook::path(self.workspace.usual_scope().ok_or_else(CommandError::no_folder)?.base())
            .map_err(|error| ErrorCode::Storage.with(format!("cannot make the playbook: {error}")))
    }
}
