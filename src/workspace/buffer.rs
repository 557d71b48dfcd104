//! One document that the editor has open.

use ropey::Rope;
use serde::Deserialize;

use super::path::FilePath;
use crate::{
    host::Editor,
    text::{
        diff::LineEdit,
        lines,
        position::{self, Coordinates, Range},
    },
};

#[derive(Debug)]
pub(super) struct Buffer {
    /// As the editor spelled it.
    pub(super) uri: String,
    pub(super) path: FilePath,
    pub(super) language: String,
    pub(super) version: i32,
    pub(super) text: Rope,
    pub(super) standing: Standing,
    pub(super) coordinates: Coordinates,
    /// Picks among buffers that reach one file through different links.
    pub(super) last_touched: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    /// Its text is the file's text.
    Live,
    /// It matched the disk, and then the disk changed.
    Outdated,
    /// A change to it was lost, so its text is unknown until it is saved or sent whole.
    Desynced,
}

#[derive(Debug, Deserialize)]
pub(crate) struct TextChange {
    pub(crate) range: Option<Range>,
    pub(crate) text: String,
}

/// One change, with the lines outside which it changed nothing.
pub(super) struct Step {
    pub(super) before: Rope,
    pub(super) after: Rope,
    pub(super) window: Option<LineEdit>,
}

impl Buffer {
    pub(super) fn apply(&mut self, change: &TextChange, editor: Editor) -> Step {
        let before = self.text.clone();
        let window = change.range.map(|range| {
            let chars = self.coordinates.offsets(&before, range);
            self.text.remove(chars.clone());
            self.text.insert(chars.start, &change.text);
            let first = before.char_to_line(chars.start);
            let old_end = before.char_to_line(chars.end) + 1;
            let new_end = old_end + self.text.len_lines() - before.len_lines();
            LineEdit { old: first..old_end, new: first..new_end }
        });
        if window.is_none() {
            self.text = as_counted(editor, change.text.as_str().into());
            self.standing = Standing::Live;
        }
        self.coordinates.lone_cr_ends_line |= coordinates(editor, &change.text).lone_cr_ends_line;
        Step { before, after: self.text.clone(), window }
    }
}

pub(super) fn coordinates(editor: Editor, text: &str) -> Coordinates {
    let lone_cr_ends_line = editor.lone_cr_ends_line && position::has_lone_cr(text);
    Coordinates {
        encoding: editor.encoding,
        lone_cr_ends_line,
        cr_is_a_column: editor.cr_is_a_column,
    }
}

/// The text that the editor's positions refer to.
pub(super) fn as_counted(editor: Editor, mut text: Rope) -> Rope {
    if editor.implies_final_newline && !lines::is_terminated(&text) {
        text.insert(text.len_chars(), lines::ending_near(&text, usize::MAX));
    }
    text
}
