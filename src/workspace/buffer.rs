//! One document that the editor has open.

use std::{path::PathBuf, sync::Arc};

use ropey::Rope;
use serde::Deserialize;

use super::quirks;
use crate::{
    host::Editor,
    text::{
        compare,
        position::{Coordinates, Range},
        step::Step,
    },
};

#[derive(Clone, Debug)]
pub(super) struct Buffer {
    pub(super) name: Arc<BufferName>,
    pub(super) version: i32,
    pub(super) text: Rope,
    pub(super) coordinates: Coordinates,
}

#[derive(Debug)]
pub(super) struct BufferName {
    /// As the editor spelled it.
    pub(super) uri: String,
    /// With its links, since two links to one file are two buffers.
    pub(super) path: PathBuf,
    pub(super) language: String,
}

#[derive(Debug, Deserialize)]
pub(crate) struct TextChange {
    pub(crate) range: Option<Range>,
    pub(crate) text: String,
}

impl Buffer {
    /// `like` is a text that the buffer's probably equals, and can share its memory with.
    pub(super) fn new(
        name: Arc<BufferName>,
        version: i32,
        text: &str,
        like: Option<&Rope>,
        editor: Editor,
    ) -> Self {
        let text = like.map_or_else(|| text.into(), |like| compare::sharing(like, text));
        let coordinates = quirks::coordinates(editor, &text);
        Self { name, version, text: quirks::as_counted(editor, text), coordinates }
    }

    /// There is no step for a change that is the whole text.
    pub(super) fn apply(&mut self, change: &TextChange, editor: Editor) -> Option<Step> {
        let Some(range) = change.range else {
            *self =
                Self::new(self.name.clone(), self.version, &change.text, Some(&self.text), editor);
            return None;
        };
        let step =
            Step::ranged(&self.text, self.coordinates.offsets(&self.text, range), &change.text);
        self.text = step.after.clone();
        if change.text.contains('\r') {
            let added = quirks::coordinates(editor, &change.text.as_str().into());
            self.coordinates.lone_cr_ends_line |= added.lone_cr_ends_line;
        }
        Some(step)
    }
}
