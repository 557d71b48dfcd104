//! The file and the text that a request is about.

use ropey::Rope;
use serde::{Deserialize, Serialize};

use super::{Workspace, disk::File, path::FilePath, proposal::ChangeError, view::View};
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
    /// It is stored beside the rest. Format 1 has it inline.
    #[serde(skip_serializing, default, deserialize_with = "rope")]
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
        self.sync([path]);
        let documents = self.documents();
        let file =
            documents.get(path).map_or_else(|| File::read(path), |document| document.current());
        let buffer = documents.buffer(path);
        let text = match (&file, buffer) {
            // The range is in the text that the user sees, even if the disk has moved on.
            (_, Some(buffer)) if documents.is_stale(path) => &buffer.text,
            (Some(file), _) => file
                .require_text()
                .or_else(|reason| documents.decoded_by_editor(path).ok_or(reason))?,
            (None, _) => return Err(ChangeError::Missing.to_string()),
        };
        let extension = || path.extension().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Selection {
            path: path.clone(),
            language: buffer.map_or_else(extension, |buffer| buffer.name.language.clone()),
            text: text.clone(),
            chars: range.map(|range| documents.coordinates(path, text).offsets(text, range)),
        })
    }

    /// As [`Self::select`] for an open document, without touching the disk.
    pub(crate) fn select_in_buffer(&self, uri: &str, range: Range) -> Option<Selection> {
        let ((spelled, path), documents) = (self.buffer_path(uri)?, self.documents());
        let buffer = documents.get(&path)?.buffer_at(&spelled)?;
        Some(Selection {
            path,
            language: buffer.name.language.clone(),
            text: buffer.text.clone(),
            chars: Some(buffer.coordinates.offsets(&buffer.text, range)),
        })
    }
}

impl View {
    /// As [`Workspace::select`], in the text that the proposal gives the file.
    pub(crate) fn select(
        &self,
        path: &FilePath,
        range: Option<Range>,
    ) -> Result<Selection, String> {
        let text = self.read(path).map_err(|error| error.to_string())?;
        let coordinates = self.proposal().workspace().documents().coordinates(path, &text);
        let chars = range.map(|range| coordinates.offsets(&text, range));
        Ok(Selection { chars, ..Selection::of_lines(path.clone(), text, None) })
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

fn rope<'a, D: serde::Deserializer<'a>>(from: D) -> Result<Rope, D::Error> {
    String::deserialize(from).map(Rope::from)
}
