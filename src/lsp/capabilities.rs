//! What the client can do, resolved once, and what the server offers.

use serde_json::Value;
use tower_lsp::lsp_types::{
    CodeActionKind, CodeActionOptions, ExecuteCommandOptions, FileOperationFilter,
    FileOperationPattern, FileOperationRegistrationOptions, InitializeParams, OneOf,
    PositionEncodingKind, ServerCapabilities, TextDocumentSyncKind, TextDocumentSyncOptions,
    WorkspaceFileOperationsServerCapabilities, WorkspaceFoldersServerCapabilities,
    WorkspaceServerCapabilities,
};

use crate::{
    host::Editor,
    present::{Audience, Command},
    text::position::Encoding,
};

#[derive(Clone, Debug)]
pub(super) struct Abilities {
    pub(super) editor: Editor,
    pub(super) event_token: Option<Value>,
    is_quiet: bool,
    pub(super) shows_progress: bool,
    pub(super) takes_document_changes: bool,
    pub(super) takes_action_literals: bool,
    /// Neovim opens every buffer at version 0, and skips its version check for that number.
    pub(super) ignores_version_zero: bool,
    /// With `ignoreIfExists`, Neovim creates neither the file nor its folder, and saving then fails.
    pub(super) needs_plain_create: bool,
}

const ENCODINGS: [(PositionEncodingKind, Encoding); 3] = [
    (PositionEncodingKind::UTF8, Encoding::Utf8),
    (PositionEncodingKind::UTF16, Encoding::Utf16),
    (PositionEncodingKind::UTF32, Encoding::Utf32),
];

impl Abilities {
    pub(super) fn of(params: &InitializeParams) -> Self {
        let capabilities = &params.capabilities;
        let name =
            params.client_info.as_ref().map(|info| info.name.to_lowercase()).unwrap_or_default();
        let workspace = capabilities.workspace.as_ref();
        let edit = workspace.and_then(|workspace| workspace.workspace_edit.as_ref());
        let operations =
            edit.and_then(|edit| edit.resource_operations.as_ref()).map_or(0, Vec::len);
        let mut offered = capabilities
            .general
            .iter()
            .flat_map(|general| general.position_encodings.iter().flatten());
        let encoding =
            offered.find_map(|offered| ENCODINGS.into_iter().find(|(kind, _)| kind == offered));
        let token = params.initialization_options.as_ref().map(|options| &options["eventToken"]);
        let event_token = token.filter(|token| token.is_string() || token.is_number()).cloned();
        let actions =
            capabilities.text_document.as_ref().and_then(|document| document.code_action.as_ref());
        Self {
            editor: Editor {
                stays_open: true,
                encoding: encoding.map(|(_, encoding)| encoding).unwrap_or_default(),
                lone_cr_ends_line: !matches!(name.as_str(), "neovim" | "helix" | "eglot"),
                cr_is_a_column: name == "neovim",
                implies_final_newline: name == "neovim",
                reports_final_newline: matches!(
                    name.as_str(),
                    "visual studio code" | "code-server" | "helix" | "eglot"
                ),
                // An editor that forgot to declare this answers with an error, which is safer
                // than writing to the disk under its buffers.
                applies_edits: true,
                applies_file_operations: operations >= 3,
                checks_every_version: name != "neovim",
                creates_files: operations >= 3,
                is_read_on_request: false,
                shares_diagnostics: true,
                // Neovim declares annotations too, but only asks yes or no, and shows no diff.
                previews_edits: edit.is_some_and(|edit| {
                    edit.change_annotation_support.is_some() && edit.failure_handling.is_some()
                }),
                saves_files: params
                    .initialization_options
                    .as_ref()
                    .is_some_and(|options| options["save"] == true),
                answers_questions: true,
                answers_lookups: params
                    .initialization_options
                    .as_ref()
                    .is_some_and(|options| options["lookup"] == true),
            },
            event_token,
            is_quiet: params
                .initialization_options
                .as_ref()
                .is_some_and(|options| options["quiet"] == true),
            shows_progress: capabilities
                .window
                .as_ref()
                .and_then(|window| window.work_done_progress)
                == Some(true),
            // File operations imply it; Neovim declares only those.
            takes_document_changes: edit.and_then(|edit| edit.document_changes) == Some(true)
                || operations > 0,
            takes_action_literals: actions
                .is_some_and(|actions| actions.code_action_literal_support.is_some()),
            ignores_version_zero: name == "neovim",
            needs_plain_create: name == "neovim",
        }
    }

    pub(super) fn audience(&self) -> Audience {
        if self.event_token.is_some() {
            Audience::Plugin { is_quiet: self.is_quiet }
        } else {
            Audience::PlainEditor
        }
    }

    pub(super) fn server_capabilities(&self) -> ServerCapabilities {
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            save: Some(true.into()),
            ..Default::default()
        };
        let kinds =
            vec![CodeActionKind::EMPTY, CodeActionKind::QUICKFIX, CodeActionKind::REFACTOR_REWRITE];
        let folders = WorkspaceFoldersServerCapabilities {
            supported: Some(true),
            change_notifications: Some(OneOf::Left(true)),
        };
        let any_file = FileOperationFilter {
            scheme: Some("file".into()),
            pattern: FileOperationPattern { glob: "**/*".into(), ..Default::default() },
        };
        ServerCapabilities {
            position_encoding: ENCODINGS
                .into_iter()
                .find(|(_, encoding)| *encoding == self.editor.encoding)
                .map(|(kind, _)| kind),
            hover_provider: self.event_token.is_none().then_some(true.into()),
            text_document_sync: Some(sync.into()),
            code_action_provider: Some(
                CodeActionOptions { code_action_kinds: Some(kinds), ..Default::default() }.into(),
            ),
            execute_command_provider: Some(ExecuteCommandOptions {
                commands: Command::NAMES.map(Into::into).into(),
                ..Default::default()
            }),
            workspace: Some(WorkspaceServerCapabilities {
                workspace_folders: Some(folders),
                file_operations: Some(WorkspaceFileOperationsServerCapabilities {
                    did_create: Some(FileOperationRegistrationOptions {
                        filters: vec![any_file.clone()],
                    }),
                    did_rename: Some(FileOperationRegistrationOptions { filters: vec![any_file] }),
                    ..Default::default()
                }),
            }),
            ..Default::default()
        }
    }
}
