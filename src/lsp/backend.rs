//! The requests that tower-lsp routes. None waits for the model or the editor.

use std::sync::{
    OnceLock,
    atomic::{AtomicBool, Ordering},
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tower_lsp::{
    LanguageServer,
    jsonrpc::{Error, ErrorCode, Result},
    lsp_types::{
        self, CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams,
        CodeActionResponse, ExecuteCommandParams, Hover, HoverContents, HoverParams,
        InitializeParams, InitializeResult, InitializedParams, MarkupContent, MarkupKind,
        ServerInfo,
    },
};

use super::{Client, capabilities::Abilities, marks, outbox};
use crate::{
    host::Level,
    present::{ActionKind, Audience, Command, Diagnostic, Presenter},
    text::position::{Position, Range},
};

/// LSP's code for a sound request that could not be carried out.
const REQUEST_FAILED: ErrorCode = ErrorCode::ServerError(-32803);

pub(super) struct Backend {
    /// Goes to the outbox, so that no handler can wait for the editor.
    client: Mutex<Option<Client>>,
    session: OnceLock<(Presenter, Abilities)>,
    folder_uris: Mutex<Vec<String>>,
    is_shut_down: AtomicBool,
}

impl Backend {
    pub(super) fn new(client: Client) -> Self {
        let (session, folder_uris, is_shut_down) = Default::default();
        Self { client: Mutex::new(Some(client)), session, folder_uris, is_shut_down }
    }

    /// There is one between `initialize` and `shutdown`.
    pub(super) fn presenter(&self) -> Option<&Presenter> {
        self.session
            .get()
            .filter(|_| !self.is_shut_down.load(Ordering::Relaxed))
            .map(|(presenter, _)| presenter)
    }

    /// Keeps the folders' URIs as the editor spelled them, before tower-lsp parses them.
    pub(super) fn note_spellings(&self, method: &str, params: &Value) {
        if method == "initialize" {
            let folders = params["workspaceFolders"].as_array().into_iter().flatten();
            let mut uris: Vec<String> =
                folders.filter_map(|folder| folder["uri"].as_str()).map(Into::into).collect();
            if uris.is_empty() {
                uris.extend(params["rootUri"].as_str().map(Into::into));
            }
            *self.folder_uris.lock() = uris;
        }
    }

    /// Ends every run, and says whether the editor had asked for that.
    pub(super) fn stop(&self) -> bool {
        if let Some((presenter, _)) = self.session.get() {
            presenter.shut_down();
        }
        self.is_shut_down.swap(true, Ordering::Relaxed)
    }

    fn session(&self) -> Result<&(Presenter, Abilities)> {
        self.session.get().ok_or_else(Error::invalid_request)
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let (presenter, abilities) = self.session.get_or_init(|| {
            let abilities = Abilities::of(&params);
            (
                Presenter::new(abilities.editor, abilities.audience(), &self.folder_uris.lock()),
                abilities,
            )
        });
        presenter.engine.configure(
            params
                .initialization_options
                .map(|options| options["settings"].clone())
                .unwrap_or_default(),
        );
        presenter.engine.conversations.reopen();
        Ok(InitializeResult {
            capabilities: abilities.server_capabilities(),
            server_info: Some(ServerInfo {
                name: "pairls".into(),
                version: Some(env!("CARGO_PKG_VERSION").into()),
            }),
        })
    }

    async fn initialized(&self, _: InitializedParams) {
        if let Some(((presenter, abilities), client)) =
            self.session.get().zip(self.client.lock().take())
        {
            tokio::spawn(outbox::forward(presenter.clone(), client, abilities.clone()));
        }
    }

    async fn shutdown(&self) -> Result<()> {
        self.stop();
        Ok(())
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        let (presenter, abilities) = self.session()?;
        let response = match Command::parse(&params.command, params.arguments) {
            Ok(command) if command.may_be_answered_later() => {
                let presenter = presenter.clone();
                let work = tokio::task::spawn_blocking(move || presenter.execute(command));
                work.await.map_err(|_| Error::internal_error())?
            }
            command => command.and_then(|command| presenter.execute(command)),
        };
        response.map(|response| Some(json!(response))).map_err(|error| {
            // Helix only logs an error response.
            if abilities.audience() == Audience::PlainEditor {
                presenter.notify(Level::Error, error.to_string());
            }
            let code = if error.code.is_about_argument() {
                ErrorCode::InvalidParams
            } else {
                REQUEST_FAILED
            };
            Error {
                code,
                message: error.to_string().into(),
                data: Some(json!({ "code": error.code })),
            }
        })
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let place = params.text_document_position_params;
        let cursor = range(lsp_types::Range::new(place.position, place.position));
        let markdown = self.session()?.0.hover(place.text_document.uri.as_str(), cursor);
        let contents =
            |value| HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value });
        Ok(markdown.map(|value| Hover { contents: contents(value), range: None }))
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let (presenter, abilities) = self.session()?;
        let diagnostics: Vec<_> = (params.context.diagnostics.into_iter())
            .filter(|diagnostic| diagnostic.source.as_deref() != Some(marks::SOURCE))
            .map(|diagnostic| Diagnostic {
                range: range(diagnostic.range),
                is_finding: diagnostic.source.as_deref() == Some(marks::REVIEW_SOURCE),
                message: diagnostic.message,
            })
            .collect();
        let is_wanted = |kind: &CodeActionKind| {
            let covers = |only: &CodeActionKind| {
                kind.as_str().strip_prefix(only.as_str()).is_some_and(|rest| {
                    only.as_str().is_empty() || rest.is_empty() || rest.starts_with('.')
                })
            };
            params.context.only.as_ref().is_none_or(|only| only.iter().any(covers))
        };
        let actions = presenter.code_actions(
            params.text_document.uri.as_str(),
            range(params.range),
            &diagnostics,
        );
        let actions = actions.into_iter().filter_map(|action| {
            let kind = match action.kind {
                ActionKind::QuickFix => CodeActionKind::QUICKFIX,
                ActionKind::Rewrite => CodeActionKind::REFACTOR_REWRITE,
                ActionKind::Other => CodeActionKind::EMPTY,
            };
            let command = lsp_types::Command::new(
                action.title.clone(),
                action.command.into(),
                Some(vec![action.argument]),
            );
            is_wanted(&kind).then(|| match abilities.takes_action_literals {
                true => CodeAction {
                    title: action.title,
                    kind: Some(kind),
                    command: Some(command),
                    ..Default::default()
                }
                .into(),
                false => CodeActionOrCommand::Command(command),
            })
        });
        Ok(Some(actions.collect()))
    }
}

fn range(range: lsp_types::Range) -> Range {
    let position = |lsp_types::Position { line, character }| Position { line, character };
    Range { start: position(range.start), end: position(range.end) }
}
