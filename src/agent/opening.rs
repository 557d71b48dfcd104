//! What an agent is told: its tools, its system prompt, and the user's words with their context.

use std::{sync::Arc, time::Duration};

use super::{Halt, Task};
use crate::{
    context::{
        self,
        layers::Request,
        lookup, mentions,
        piece::{Layer, Piece},
        playbook,
        system::System,
    },
    model::{Image, Prompt},
    tools::{ToolContext, ToolError, ToolResult, ToolSet, artifacts},
    workspace::Selection,
};

/// How long a request waits for diagnostics that the user did not ask for.
const DIAGNOSTICS_PATIENCE: Duration = Duration::from_millis(300);

/// The parts of a first request: each one's layer, name and text.
pub(crate) type Preview = Vec<(&'static str, String, String)>;

impl Task {
    pub(super) async fn equip(&self) -> ToolResult<(ToolSet, Prompt)> {
        // The first request says whether commands are confined, and finding that out takes a while.
        if self.context.permits.allows("bash_run") {
            let (shell, view) = (self.context.shell.clone(), self.context.view.clone());
            tokio::task::spawn_blocking(move || shell.is_confined(&view));
        }
        self.model.look_up().await;
        let external = self.external.clone();
        let tools =
            self.context.blocking(move |context| Ok(ToolSet::new(context, &external))).await?;
        let ToolContext { view, permits, settings, .. } = &self.context;
        let briefing = artifacts::briefing(&permits.reads_artifacts, &permits.writes_artifacts);
        let system = System {
            scope: view.scope(),
            can_edit: permits.edits,
            can_run: permits.allows("bash_run"),
            is_brief: self.context.is_brief(),
            reports: self.role.validate.is_none(),
            instruction: &format!("{}{briefing}", self.role.instruction.trim()),
            planning: permits.allows("write_todos").then_some(&settings.planning),
            check: settings
                .check()
                .filter(|_| self.role.is_checked && (permits.edits || !permits.workers.is_empty())),
        };
        let system = system.prompt() + &tools.guides();
        let prompt = Prompt { system, messages: Vec::new(), tools: tools.specs() };
        Ok((tools, prompt))
    }

    /// Adds the request to the history.
    pub(super) async fn open(&self) -> Result<(), Halt> {
        let (parts, images) = self.opening().await?;
        let mut said = vec![self.review_notes().await?];
        said.extend(parts.into_iter().map(|(_, _, text)| text));
        self.session.note_request(&self.prompt);
        self.session.say(said);
        let mut images: Vec<_> = images.into_iter().chain(self.images.clone()).collect();
        images.retain(|image| !(self.is_resumed && self.session.has_image(image)));
        self.session.show(images);
        Ok(())
    }

    /// All that the first request would hold.
    pub(crate) async fn preview(&self) -> Result<Preview, Halt> {
        let (_, Prompt { system, tools, .. }) = self.equip().await?;
        let mut parts = vec![
            ("prefix", "system prompt".into(), system),
            ("prefix", "tools".into(), serde_json::json!(tools).to_string()),
        ];
        parts.extend(self.opening().await?.0);
        Ok(parts)
    }

    async fn opening(&self) -> Result<(Preview, Vec<Image>), Halt> {
        let (selection, budget) = (self.selection_in_view().await?, self.context.budget());
        let selected = selection.as_ref().map(|selection| {
            let (description, shown) =
                context::selection(selection, &self.context.name(&selection.path), budget);
            self.context.seen.lock().show(&selection.path, &selection.text, Some(shown));
            description
        });
        let room =
            budget.bytes() - selected.as_ref().map_or(0, String::len).min(budget.bytes() / 2);
        let (pieces, images) = self.layers(&self.prompt, selection, room).await?;
        let layer = |piece: &Piece| match piece.layer {
            Layer::Project => "project",
            Layer::File => "file",
            Layer::Mention => "mention",
            Layer::Function => "function",
        };
        let mut parts: Preview =
            pieces.iter().map(|piece| (layer(piece), piece.name.clone(), piece.text())).collect();
        parts.extend(selected.map(|text| ("function", "selection".into(), text)));
        let permits = &self.context.permits;
        if !(permits.reads_artifacts.is_empty() && permits.writes_artifacts.is_empty()) {
            let read =
                move |context: &ToolContext| Ok(artifacts::for_prompt(context, budget.bytes()));
            let shown = self.context.blocking(read).await?;
            parts.extend(shown.into_iter().map(|(name, text)| ("file", name, text)));
        }
        parts.push(("request", "prompt".into(), self.prompt.clone()));
        Ok((parts, images))
    }

    /// What goes with `prompt` that this agent has not had.
    pub(super) async fn layers(
        &self,
        prompt: &str,
        selection: Option<Selection>,
        max_bytes: usize,
    ) -> ToolResult<(Vec<Piece>, Vec<Image>)> {
        let ToolContext { view, user, permits, shell, .. } = &self.context;
        let diagnostics = match &selection {
            _ if mentions::names(prompt).contains(&"diagnostics") => {
                user.look_up(lookup::diagnostics_of(view, None)).await
            }
            Some(Selection { path, .. }) => {
                let asked = user.look_up(lookup::diagnostics_of(view, Some(path)));
                tokio::time::timeout(DIAGNOSTICS_PATIENCE, asked).await.ok().flatten()
            }
            None => None,
        };
        let request = Request {
            prompt: prompt.to_owned(),
            selection,
            diagnostics,
            explores: permits.allows("read_file"),
            is_first: !self.session.told.lock().is_oriented(),
            shell: permits.allows("bash_run").then(|| shell.clone()),
        };
        let session = self.session.clone();
        let gather = move |context: &ToolContext| {
            let (pieces, images) = context.with_sources(|sources| sources.gather(&request));
            let pieces = session.told.lock().fit(pieces, max_bytes);
            for (path, text, lines) in pieces.iter().filter_map(|piece| piece.source.as_ref()) {
                context.seen.lock().show(path, text, Some(lines.clone()));
            }
            Ok((pieces, images))
        };
        self.context.blocking(gather).await
    }

    /// Adds `said` to the history, with what the user has said meanwhile.
    pub(super) async fn hear(&self, mut said: Vec<String>) -> ToolResult<()> {
        let (steering, mut images) = (self.session.unheard(&self.main), Vec::new());
        for (text, pasted) in &steering {
            let (pieces, mentioned) =
                self.layers(text, None, self.context.budget().bytes()).await?;
            // In a step, the rest of the message is the workflow's and not the user's.
            let label = if self.is_main() { "" } else { "The user has added: " };
            said.extend(pieces.iter().map(Piece::text).chain([format!("{label}{text}")]));
            images.extend(mentioned.into_iter().chain(pasted.clone()));
            self.session.note_request(text);
            if self.is_main() {
                self.note_for_playbook(&format!("The user stepped in: {text}"));
            }
        }
        self.session.say(said);
        self.session.show(images);
        self.session.mark_heard(&self.main, steering.len());
        Ok(())
    }

    /// The instructions of the folders that a call has touched for the first time.
    pub(super) async fn nested_instructions(&self, given: Vec<String>) -> ToolResult {
        let session: Arc<_> = self.session.clone();
        let gather = move |context: &ToolContext| {
            let paths = given.iter().flat_map(|given| context.resolve(given));
            let pieces = context.with_sources(|sources| {
                paths.flat_map(|path| sources.nested_instructions(&path)).collect()
            });
            Ok(session
                .told
                .lock()
                .fit(pieces, context.budget().bytes() / 2)
                .iter()
                .map(Piece::text)
                .collect())
        };
        self.context.blocking(gather).await
    }

    pub(crate) fn note_for_playbook(&self, evidence: &str) {
        if self.context.settings.playbook {
            playbook::note(self.context.view.scope().base(), evidence);
        }
    }

    /// `None` also if the request only came from a file that the model may not see.
    pub(crate) async fn selection_in_view(&self) -> Result<Option<Selection>, ToolError> {
        let Some(selection) = self.selection.clone() else { return Ok(None) };
        let locate = move |context: &ToolContext| match context.view.scope().check(&selection.path)
        {
            // A workflow's edit may be of a file that is yet to be made.
            Ok(())
                if selection.text.len_bytes() == 0
                    && context.view.file(&selection.path).is_none() =>
            {
                Ok(Some(selection))
            }
            Ok(()) => {
                selection.in_view(&context.view).map(Some).map_err(context.about(&selection.path))
            }
            Err(_) if selection.chars.as_ref().is_none_or(|chars| chars.is_empty()) => Ok(None),
            Err(error) => Err(error.into()),
        };
        self.context.blocking(locate).await
    }

    pub(super) async fn review_notes(&self) -> Result<String, ToolError> {
        if !self.is_main() {
            return Ok(String::new());
        }
        let notes = |context: &ToolContext| {
            Ok(context::review_notes(
                &context.view.proposal().decisions().take_notes(),
                context.view.scope(),
                context.budget(),
            ))
        };
        self.context.blocking(notes).await
    }
}
