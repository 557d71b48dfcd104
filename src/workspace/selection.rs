//! The file and the text that a request is about.

use ropey::Rope;
use serde::{Deserialize, Serialize};

use super::{Workspace, changes::ChangeError, path::FilePath, view::View};
use crate::text::{
    diff::{self, FinalNewline},
    lines::{self, LineRange},
    position::{self, CharRange, Range},
};

/// A snapshot, so that it keeps its meaning while the user types on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Selection {
    pub(crate) path: FilePath,
    pub(crate) language: String,
    #[serde(with = "crate::text::serde_as::rope")]
    pub(crate) text: Rope,
    /// `None` if the request names only the file.
    pub(crate) chars: Option<CharRange>,
}

impl Workspace {
    /// Gives the reason if `path` has no text, worded to follow its name.
    pub(crate) fn select(
        &self,
        path: &FilePath,
        range: Option<Range>,
    ) -> Result<Selection, String> {
        let documents = &mut self.state.lock().documents;
        let file = documents.look(path);
        let buffer = documents.buffer(path);
        let text = match (&file, buffer) {
            // The range is in the text that the user sees, even if the disk has moved on.
            (_, Some(buffer)) if documents.is_outdated(path) => &buffer.text,
            (Some(file), _) => file.require_text()?,
            (None, _) => return Err(ChangeError::Missing.to_string()),
        };
        let extension = || path.extension().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Selection {
            path: path.clone(),
            language: buffer.map_or_else(extension, |buffer| buffer.language.clone()),
            text: text.clone(),
            chars: range.map(|range| documents.coordinates(path, text).offsets(text, range)),
        })
    }

    /// As [`Self::select`] for an open document, without touching the disk.
    pub(crate) fn select_in_buffer(&self, uri: &str, range: Range) -> Option<Selection> {
        let state = self.state.lock();
        let buffer = state.documents.buffer_at(uri)?;
        Some(Selection {
            path: buffer.path.clone(),
            language: buffer.language.clone(),
            text: buffer.text.clone(),
            chars: Some(buffer.coordinates.offsets(&buffer.text, range)),
        })
    }
}

impl Selection {
    pub(crate) fn of_lines(path: FilePath, text: Rope, wanted: Option<&LineRange>) -> Self {
        let language = path.extension().unwrap_or_default().to_string_lossy().into_owned();
        Self { path, language, chars: wanted.map(|wanted| lines::chars(&text, wanted)), text }
    }

    pub(crate) fn lines(&self) -> LineRange {
        match &self.chars {
            Some(chars) => position::lines_of(&self.text, chars),
            None => 0..lines::count(&self.text),
        }
    }

    /// The same place in the view. Where its lines differ there, it grows to whole lines.
    pub(crate) fn in_view(&self, view: &View) -> Result<Self, ChangeError> {
        let text = view.read(&self.path)?;
        let chars = self.chars.as_ref().map(|chars| {
            let old_lines = self.lines();
            let edits = diff::diff_ropes(&self.text, &text, FinalNewline::Ignored);
            let new_lines = diff::map_range(&old_lines, &edits);
            let (old, new) =
                (lines::chars(&self.text, &old_lines), lines::chars(&text, &new_lines));
            if self.text.slice(old.clone()) == text.slice(new.clone()) {
                new.start + (chars.start - old.start)..new.start + (chars.end - old.start)
            } else {
                new
            }
        });
        Ok(Self { text, chars, ..self.clone() })
    }
}
