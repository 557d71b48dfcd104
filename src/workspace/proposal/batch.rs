//! Turning chosen hunks into one `WorkspaceEdit`.
//!
//! Editors empty, overwrite and delete files without a check or a question, so every check is made
//! here. What no edit can carry to this editor is written to the disk directly.

use std::{collections::HashSet, io};

use ropey::Rope;

use crate::{
    host::{FileEdit, TextEdit},
    text::{
        lines,
        patch::{Hunk, HunkId, Patch},
        position::Range,
    },
    workspace::{
        buffer,
        changes::{Action, Changes, Edits, Item},
        disk::{self, Content, File},
        documents::Documents,
        path::FilePath,
    },
};

#[derive(Debug, Default)]
pub(super) struct Batch {
    pub(super) edits: Vec<FileEdit>,
    pub(super) ids: HashSet<HunkId>,
    pub(super) files: Vec<FilePath>,
    pub(super) is_preview: bool,
    /// What each file that is not open will hold afterwards.
    pub(super) unreported: Vec<(FilePath, Rope)>,
}

/// Worded to follow the file's name.
type Refusal = String;

impl Batch {
    /// Adds one operation, or hunks of one file.
    pub(super) fn add(
        &mut self,
        documents: &Documents,
        changes: &mut Changes,
        items: &[Item],
        is_undo: bool,
    ) -> Result<(), Refusal> {
        let Some(Item { id, path, renamed_to, .. }) = items.first() else { return Ok(()) };
        if [Some(path), renamed_to.as_ref()]
            .into_iter()
            .flatten()
            .any(|path| FilePath::resolve(path) != *path)
        {
            return Err("now leads through a symbolic link".into());
        }
        let leaves_text = !documents.editor.applies_file_operations && documents.is_unsaved(path);
        let current = documents.current(path);
        let Some(operation) = changes.operations.iter_mut().find(|operation| operation.id == *id)
        else {
            return self.add_hunks(documents, changes, items);
        };
        match (&mut operation.action, current) {
            (Action::Create(file), Some(current)) if operation.conflict => {
                // The user has a file there, so taking the proposed one is an edit that undo reverses.
                let (base, text) = (current.require_text()?, file.require_text()?);
                let mut patch = Patch::new(base.clone());
                let (lines, replacement) = (0..lines::count(base), text.into());
                patch.insert(Hunk {
                    id: *id,
                    lines,
                    original: String::new(),
                    replacement,
                    conflict: true,
                    overruled: None,
                });
                let edits = [(path.clone(), Edits { patch, orphaned: false })].into();
                changes.take(|item| item.id == *id);
                changes.absorb(Changes { edits, operations: Vec::new() });
                return self.add_hunks(documents, changes, items);
            }
            // The deletion reached the disk, so the only copy must not wait in an unsaved buffer.
            (Action::Create(file), None) if is_undo => self.write(|| file.create(path))?,
            (Action::Create(file), _) => self.create(documents, path, file)?,
            (Action::Delete(_), _) if documents.is_unsaved(path) && !is_undo => {
                return Err("has unsaved changes that deleting it would lose; save it first".into());
            }
            (Action::Delete(file), Some(current)) if current.bytes().is_some() => {
                // Undo restores the exact bytes, which a buffer may have normalised.
                let on_disk = documents.disk(path).filter(|_| !documents.is_unsaved(path));
                *file = on_disk.cloned().unwrap_or(current);
                let edit = FileEdit::Delete { uri: documents.uri(path) };
                self.operate(documents, edit, || std::fs::remove_file(path))?;
            }
            (Action::Delete(_), _) => {
                return Err("cannot be read, so undo could not restore it".into());
            }
            (Action::Replace { .. }, _) if documents.is_unsaved(path) => {
                return Err(
                    "has unsaved changes that replacing it would lose; save it first".into()
                );
            }
            (Action::Replace { old, new }, _) => {
                *old = documents
                    .disk(path)
                    .filter(|file| file.is_readable())
                    .ok_or("cannot be read, so undo could not restore it")?
                    .clone();
                self.write(|| disk::overwrite(path, new))?;
            }
            (Action::SetExecutable(executable), _) => {
                let mode = documents
                    .disk(path)
                    .ok_or("no longer exists")?
                    .with_executable(*executable)
                    .mode;
                self.write(|| disk::set_mode(path, mode))?;
            }
            (Action::RenameTo(_), _) if documents.disk(path).is_none() => {
                return Err("is not on the disk, so it cannot be renamed".into());
            }
            (Action::RenameTo(to), _) if documents.current(to).is_some() => {
                return Err(format!("cannot be renamed, because {} exists", to.display()));
            }
            // Its buffer would stay behind.
            (Action::RenameTo(_), _) if leaves_text && !is_undo => {
                return Err(
                    "has unsaved changes that renaming it would leave behind; save it first".into(),
                );
            }
            (Action::RenameTo(to), Some(current)) if leaves_text => {
                self.write(|| disk::rename(path, to).and_then(|()| disk::overwrite(to, &current)))?
            }
            (Action::RenameTo(to), _) => {
                let edit =
                    FileEdit::Rename { uri: documents.uri(path), new_uri: documents.uri(to) };
                self.operate(documents, edit, || disk::rename(path, to))?;
            }
        }
        self.ids.insert(*id);
        Ok(())
    }

    fn add_hunks(
        &mut self,
        documents: &Documents,
        changes: &Changes,
        items: &[Item],
    ) -> Result<(), Refusal> {
        let Some(Item { path, .. }) = items.first() else { return Ok(()) };
        let file = documents.current(path).ok_or("no longer exists")?;
        file.require_text()?;
        let mut patch = changes.edits.get(path).ok_or("has no such change")?.patch.clone();
        patch.follow(&buffer::as_counted(documents.editor, patch.base().clone()), &[]);
        let ids: HashSet<_> = items.iter().map(|item| item.id).collect();
        let chosen = |hunk: &Hunk| ids.contains(&hunk.id);
        let (base, result) = (patch.base(), patch.text_with(chosen));
        if !documents.editor.applies_edits {
            if documents.is_unsaved(path) {
                return Err(
                    "has unsaved changes, and this editor takes no edits; save it first".into()
                );
            }
            self.write(|| disk::overwrite(path, &file.with_text(result)))?;
        } else if base.len_bytes() == 0 {
            self.fill(documents, path, result);
        } else {
            let coordinates = documents.coordinates(path, base);
            let edits = patch.minimal_splices(chosen).into_iter().map(|splice| TextEdit {
                range: coordinates.range(base, &splice.chars),
                new_text: splice.text,
            });
            self.edit_text(documents, path, edits.collect(), result);
        }
        self.ids.extend(ids);
        Ok(())
    }

    fn create(
        &mut self,
        documents: &Documents,
        path: &FilePath,
        file: &File,
    ) -> Result<(), Refusal> {
        let exists = documents.disk(path).is_some();
        if documents.disk(path).is_some_and(|file| !file.text().is_some_and(lines::is_blank)) {
            return Err("already exists".into());
        }
        // A new buffer has no BOM, no mode bit and the editor's own line endings.
        let fits_a_buffer =
            |text: &&Rope| !file.is_executable() && !text.chars().any(|char| char == '\r');
        let text = match &file.content {
            Content::Text { text, bom: false } => Some(text).filter(fits_a_buffer),
            _ => None,
        };
        let editor = documents.editor;
        match text {
            Some(text) if editor.applies_edits && (exists || editor.applies_file_operations) => {
                if !exists {
                    self.edits.push(FileEdit::Create { uri: documents.uri(path) });
                }
                if text.len_bytes() > 0 {
                    self.fill(documents, path, text.clone());
                }
                Ok(())
            }
            _ if exists => self.write(|| disk::overwrite(path, file)),
            _ => self.write(|| file.create(path)),
        }
    }

    /// Replaces all of a file. Inserting at its start would leave a blank line in Neovim.
    fn fill(&mut self, documents: &Documents, path: &FilePath, text: Rope) {
        let line_count =
            documents.buffer(path).map_or(1, |buffer| lines::count(&buffer.text).max(1));
        let edit =
            TextEdit { range: Range::of_lines(&(0..line_count)), new_text: String::from(&text) };
        self.edit_text(documents, path, vec![edit], text);
    }

    fn edit_text(
        &mut self,
        documents: &Documents,
        path: &FilePath,
        edits: Vec<TextEdit>,
        result: Rope,
    ) {
        let version = documents.buffer(path).map(|buffer| buffer.version);
        if version.is_none() {
            self.unreported.push((path.clone(), result));
        }
        self.edits.push(FileEdit::Text { uri: documents.uri(path), version, edits });
    }

    fn operate(
        &mut self,
        documents: &Documents,
        edit: FileEdit,
        directly: impl FnOnce() -> io::Result<()>,
    ) -> Result<(), Refusal> {
        if !documents.editor.applies_file_operations {
            return self.write(directly);
        }
        self.edits.push(edit);
        Ok(())
    }

    fn write(&self, directly: impl FnOnce() -> io::Result<()>) -> Result<(), Refusal> {
        if self.is_preview {
            return Err("cannot be shown in the editor's preview; accept it by itself".into());
        }
        directly().map_err(|error| format!("could not be written: {error}"))
    }
}
