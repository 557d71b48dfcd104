//! Notifications about documents, folders and settings.
//!
//! These are read here and not by tower-lsp, whose URI type respells what the editor sent.

use serde::Deserialize;
use serde_json::Value;

use super::progress;
use crate::{engine::Engine, host::Level, present::Presenter, workspace::TextChange};

#[derive(Deserialize)]
#[serde(rename_all_fields = "camelCase")]
enum Notification {
    #[serde(rename = "textDocument/didOpen")]
    Open { text_document: OpenedDocument },
    #[serde(rename = "textDocument/didChange")]
    Change { text_document: VersionedDocument, content_changes: Vec<TextChange> },
    #[serde(rename = "textDocument/didSave")]
    Save { text_document: Named },
    #[serde(rename = "textDocument/didClose")]
    Close { text_document: Named },
    #[serde(rename = "workspace/didCreateFiles")]
    Create { files: Vec<Named> },
    #[serde(rename = "workspace/didRenameFiles")]
    Rename { files: Vec<Renamed> },
    #[serde(rename = "workspace/didChangeWorkspaceFolders")]
    Folders { event: FolderChange },
    #[serde(rename = "workspace/didChangeConfiguration")]
    Settings { settings: Value },
    #[serde(rename = "window/workDoneProgress/cancel")]
    CancelProgress { token: Value },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OpenedDocument {
    uri: String,
    #[serde(default)]
    language_id: String,
    version: i32,
    text: String,
}

#[derive(Deserialize)]
struct VersionedDocument {
    uri: String,
    version: i32,
}

#[derive(Deserialize)]
struct Named {
    uri: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Renamed {
    old_uri: String,
    new_uri: String,
}

#[derive(Deserialize)]
struct FolderChange {
    added: Vec<Named>,
    removed: Vec<Named>,
}

pub(super) fn handles(method: &str) -> bool {
    method.starts_with("textDocument/did")
        || matches!(
            method,
            "workspace/didCreateFiles"
                | "workspace/didRenameFiles"
                | "workspace/didChangeWorkspaceFolders"
                | "workspace/didChangeConfiguration"
                | "window/workDoneProgress/cancel"
        )
}

pub(super) fn notification(presenter: &Presenter, method: &str, params: Value) {
    let engine @ Engine { workspace, .. } = &presenter.engine;
    let changed = (method == "textDocument/didChange")
        .then(|| params["textDocument"]["uri"].as_str().map(str::to_owned));
    let uris =
        |folders: Vec<Named>| folders.into_iter().map(|folder| folder.uri).collect::<Vec<_>>();
    match serde_json::from_value(Value::from_iter([(method, params)])) {
        Ok(Notification::Open {
            text_document: OpenedDocument { uri, language_id, version, text },
        }) => {
            workspace.open(&uri, &language_id, version, &text);
        }
        Ok(Notification::Change { text_document, content_changes }) => {
            workspace.change(&text_document.uri, text_document.version, &content_changes);
        }
        Ok(Notification::Save { text_document }) => engine.saved(&text_document.uri),
        Ok(Notification::Close { text_document }) => workspace.close(&text_document.uri),
        Ok(Notification::Create { files }) => {
            files.iter().for_each(|file| workspace.create(&file.uri));
        }
        Ok(Notification::Rename { files }) => {
            files.iter().for_each(|file| engine.renamed(&file.old_uri, &file.new_uri));
        }
        Ok(Notification::Folders { event }) => {
            workspace.change_folders(&uris(event.added), &uris(event.removed))
        }
        // Editors also send this with other servers' settings, or with none.
        Ok(Notification::Settings { mut settings }) => {
            if let Some(own) = settings.get_mut("pairls") {
                engine.configure(own.take());
            }
        }
        Ok(Notification::CancelProgress { token }) => {
            if let Some(run) = token.as_str().and_then(progress::run_of) {
                let running =
                    engine.conversations.open().into_iter().filter(|own| own.ids().run == run);
                running.for_each(|conversation| _ = conversation.cancel());
            }
        }
        Err(error) => {
            tracing::warn!("ignored a malformed {method}: {error}");
            if let Some(uri) = changed.flatten() {
                lose_track_of(presenter, &uri);
            }
        }
    }
}

pub(super) fn lose_track_of(presenter: &Presenter, uri: &str) {
    presenter.engine.workspace.lose_track_of(uri);
    presenter.notify(
        Level::Warning,
        format!(
            "A change to {uri} could not be read. Save or reopen the file to go on working on it."
        ),
    );
}
