//! Turning chosen hunks into one `WorkspaceEdit`.
//!
//! Editors empty, overwrite and delete files without a check or a question, so every check is made
//! here. What no edit can carry to this editor is planned as a write to the disk.

use std::{collections::HashSet, sync::Arc};

use ropey::Rope;

use super::{Item, Proposal};
use crate::{
    host::{FileEdit, TextEdit},
    text::{
        lines,
        patch::{DecisionId, Draft, Fate, HunkId, Patch},
        splice::{self, Replacement},
    },
    workspace::{
        disk::{Content, File, Write},
        documents::Documents,
        operation::{self, Action, Operation},
        path::FilePath,
        quirks,
    },
};

#[derive(Clone, Debug, Default)]
pub(in crate::workspace) struct Batch {
    pub(in crate::workspace) edits: Vec<FileEdit>,
    pub(in crate::workspace) writes: Vec<(FilePath, Write)>,
    pub(in crate::workspace) files: Vec<FilePath>,
    pub(super) ids: HashSet<HunkId>,
    /// What each file that the editor is to edit will hold afterwards.
    pub(super) expected: Vec<(FilePath, Rope)>,
    decision: DecisionId,
    is_undo: bool,
    is_preview: bool,
}

/// Worded to follow the file's name.
type Refusal = String;

impl Batch {
    pub(super) fn new(
        files: &[FilePath],
        decision: DecisionId,
        is_undo: bool,
        is_preview: bool,
    ) -> Self {
        Self { files: files.to_vec(), decision, is_undo, is_preview, ..Self::default() }
    }

    /// Adds one operation, or hunks of one file.
    pub(super) fn add(
        &mut self,
        proposal: &mut Proposal,
        documents: &Documents,
        operation: Option<&Operation>,
        items: &[Item],
    ) -> Result<(), Refusal> {
        let Some(Item { path, renamed_to, conflict, .. }) = items.first() else { return Ok(()) };
        if [path].into_iter().chain(renamed_to).any(|path| FilePath::resolve(path) != *path) {
            return Err("now leads through a symbolic link".into());
        }
        // An editor would change the buffer, with no mark, and then be unable to save it.
        let changes_text = operation.is_none_or(|own| matches!(own.action, Action::Replace { .. }));
        if changes_text && path.metadata().is_ok_and(|file| file.permissions().readonly()) {
            return Err("is read-only; make it writable first".into());
        }
        match (operation, documents.current(path)) {
            (None, _) => self.add_hunks(proposal, documents, items),
            (Some(Operation { id, action: Action::Create(file), .. }), Some(current))
                if *conflict =>
            {
                if self.is_undo {
                    return Err("exists again; move it away, and undo once more".into());
                }
                // The user has a file there, so taking the proposed one is an edit that undo reverses.
                let (base, text) = (current.require_text()?, file.require_text()?);
                let replacement = Replacement {
                    lines: 0..lines::count(base),
                    text: lines::terminated(text.into()),
                    final_newline: Some(lines::is_terminated(text))
                        .filter(|wish| *wish != lines::is_terminated(base)),
                };
                let mut patch = Patch::new(base.clone());
                patch.add(vec![Draft { id: *id, replacement, original: Some(String::new()) }]);
                proposal.operations.retain(|operation| operation.id != *id);
                proposal.patches.insert(path.clone(), Arc::new(patch));
                self.add_hunks(proposal, documents, items)
            }
            (Some(operation), _) => {
                let mut sent = Operation { is_in_flight: true, ..operation.clone() };
                self.add_operation(documents, &mut sent)?;
                if self.is_undo {
                    sent = sent.inverted();
                } else {
                    proposal.fold_into_creation(documents, path);
                    sent.fate = Fate::Open { offered: Some(self.decision) };
                }
                self.ids.insert(sent.id);
                proposal.update_operation(sent.id, |own| *own = sent);
                Ok(())
            }
        }
    }

    /// Leaves in `operation` the exact file that it removes, for an undo to restore.
    fn add_operation(
        &mut self,
        documents: &Documents,
        operation: &mut Operation,
    ) -> Result<(), Refusal> {
        let (path, is_undo) = (&operation.path, self.is_undo);
        let is_unsaved = documents.is_unsaved(path);
        let leaves_text = !documents.editor.applies_file_operations && is_unsaved;
        let unreadable = || "cannot be read, so undo could not restore it".to_owned();
        match (&mut operation.action, documents.current(path)) {
            // The deletion reached the disk, so the only copy must not wait in an unsaved buffer.
            (Action::Create(file), None) if is_undo => {
                self.write(path, Write::Create(file.clone()))
            }
            (Action::Create(file), _) => self.create(documents, path, file),
            (Action::Delete(_), _) if is_unsaved && !is_undo => {
                Err("has unsaved changes that deleting it would lose; save it first".into())
            }
            (Action::Delete(file), Some(current)) if current.is_readable() => {
                // A buffer may have normalised the bytes.
                *file = documents.disk(path).filter(|_| !is_unsaved).cloned().unwrap_or(current);
                self.operate(
                    documents,
                    FileEdit::Delete { uri: documents.uri(path) },
                    path,
                    Write::Remove,
                )
            }
            (Action::Delete(_), _) => Err(unreadable()),
            (Action::Replace { .. }, _) if is_unsaved => {
                Err("has unsaved changes that replacing it would lose; save it first".into())
            }
            (Action::Replace { old, new }, _) => {
                *old = documents
                    .disk(path)
                    .filter(|file| file.is_readable())
                    .ok_or_else(unreadable)?
                    .clone();
                self.write(path, Write::Overwrite(new.clone()))
            }
            (Action::SetExecutable(executable), _) => {
                let file = documents.disk(path).ok_or("no longer exists")?;
                self.write(path, Write::SetMode(file.with_executable(*executable).mode))
            }
            (Action::RenameTo(_), _) if documents.disk(path).is_none() => {
                Err("is not on the disk, so it cannot be renamed".into())
            }
            (Action::RenameTo(to), _) if documents.current(to).is_some() => {
                Err(format!("cannot be renamed, because {} exists", to.display()))
            }
            // Its buffer would stay behind.
            (Action::RenameTo(_), _) if leaves_text && !is_undo => {
                Err("has unsaved changes that renaming it would leave behind; save it first".into())
            }
            (Action::RenameTo(to), Some(current)) if leaves_text => {
                self.write(path, Write::Rename { to: to.to_path_buf(), content: Some(current) })
            }
            (Action::RenameTo(to), _) => {
                let edit =
                    FileEdit::Rename { uri: documents.uri(path), new_uri: documents.uri(to) };
                self.operate(
                    documents,
                    edit,
                    path,
                    Write::Rename { to: to.to_path_buf(), content: None },
                )
            }
        }
    }

    fn add_hunks(
        &mut self,
        proposal: &mut Proposal,
        documents: &Documents,
        items: &[Item],
    ) -> Result<(), Refusal> {
        let Some(Item { path, .. }) = items.first() else { return Ok(()) };
        let file = documents.current(path).ok_or("no longer exists")?;
        let (text, editor) = (file.require_text()?, documents.editor);
        if !editor.applies_edits && documents.is_unsaved(path) {
            return Err("has unsaved changes, and this editor takes no edits; save it first".into());
        }
        let ids: HashSet<_> = items.iter().map(|item| item.id).collect();
        let replacements = proposal.update_patch(path, |patch| match self.is_undo {
            true => patch.undo(&ids, self.decision),
            false => patch.accept(&ids, self.decision),
        });
        let replacements = replacements.ok_or("has no such change")?;
        self.ids.extend(ids);
        if editor.applies_edits && text.len_bytes() > 0 {
            let coordinates = documents.coordinates(path, text);
            let (edits, result) = quirks::text_edits(editor, coordinates, text, replacements);
            self.edit_text(documents, path, edits, result);
            return Ok(());
        }
        let result = splice::apply(text, &splice::splices(text, replacements));
        if !editor.applies_edits {
            return self.write(path, Write::Overwrite(file.with_text(result)));
        }
        self.edit_text(documents, path, vec![quirks::filling(&result)], result);
        Ok(())
    }

    fn create(
        &mut self,
        documents: &Documents,
        path: &FilePath,
        file: &File,
    ) -> Result<(), Refusal> {
        let exists = documents.disk(path).is_some();
        // After the editor's undo of a saved creation, only the buffer is empty.
        let is_emptied = documents.is_unsaved(path)
            && documents.current(path).is_some_and(|file| operation::is_blank(&file));
        let is_taken = documents.disk(path).is_some_and(|file| !operation::is_blank(file));
        // A new buffer has no BOM, no mode bit and the editor's own line endings.
        let fits_a_buffer = |text: &&Rope| !file.is_executable() && !lines::has_cr(text);
        let text = match &file.content {
            Content::Text { text, bom: false } => Some(text).filter(fits_a_buffer),
            _ => None,
        };
        let editor = documents.editor;
        match text.or(file.text().filter(|_| is_emptied)) {
            _ if is_taken && !is_emptied => Err("already exists".into()),
            Some(text) if editor.applies_edits && (exists || editor.creates_files) => {
                if !exists {
                    self.edits.push(FileEdit::Create { uri: documents.uri(path) });
                }
                if text.len_bytes() > 0 {
                    self.edit_text(documents, path, vec![quirks::filling(text)], text.clone());
                }
                Ok(())
            }
            _ if is_taken => Err("already exists".into()),
            _ if exists => self.write(path, Write::Overwrite(file.clone())),
            _ => self.write(path, Write::Create(file.clone())),
        }
    }

    fn edit_text(
        &mut self,
        documents: &Documents,
        path: &FilePath,
        edits: Vec<TextEdit>,
        result: Rope,
    ) {
        let version = documents.buffer(path).map(|buffer| buffer.version);
        self.expected.push((path.clone(), result));
        self.edits.push(FileEdit::Text { uri: documents.uri(path), version, edits });
    }

    fn operate(
        &mut self,
        documents: &Documents,
        edit: FileEdit,
        path: &FilePath,
        write: Write,
    ) -> Result<(), Refusal> {
        if !documents.editor.applies_file_operations {
            return self.write(path, write);
        }
        self.edits.push(edit);
        Ok(())
    }

    fn write(&mut self, path: &FilePath, write: Write) -> Result<(), Refusal> {
        if self.is_preview {
            return Err("cannot be shown in the editor's preview; accept it by itself".into());
        }
        self.writes.push((path.clone(), write));
        Ok(())
    }
}
