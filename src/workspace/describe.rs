//! Hunks as the user is shown them.

use super::{
    documents::Documents,
    order::Rank,
    proposal::{Changes, Item},
    scope::Scope,
};
use crate::{
    host::HunkInfo,
    text::{diff, lines, position::CharRange, position::Range},
};

/// What accepting one hunk by itself does.
pub(super) struct Shown {
    /// `None` for an operation.
    chars: Option<CharRange>,
    pub(super) old_text: String,
    new_text: String,
}

impl Changes<'_> {
    pub(super) fn shown(&self, documents: &Documents, item: &Item) -> Shown {
        let splice =
            self.hunk(item).and_then(|(patch, hunk)| Some((patch, patch.splices([hunk]).pop()?)));
        let Some((patch, mut splice)) = splice else {
            let users = documents.current(&item.path).filter(|_| item.conflict);
            let texts = self.operation(item).map(|operation| operation.texts(users.as_ref()));
            let (old_text, new_text) = texts.unwrap_or_default();
            return Shown { chars: None, old_text, new_text };
        };
        // A change to the final newline reaches into the line above, which may be another hunk's.
        let (text, hunks) = (patch.text(), &self.edits[&item.path].hunks);
        let first = text.char_to_line(splice.chars.start);
        if first < item.lines.start {
            // An insertion between that line and this hunk's own lines is in the way too.
            let widened = first..item.lines.end;
            let mut others = hunks.iter().filter(|hunk| hunk.lines != item.lines);
            if !others.any(|hunk| diff::overlap(&hunk.lines, &widened)) {
                splice = splice.with_whole_first_line(text);
            } else if !item.lines.is_empty() && !lines::is_terminated(text) {
                splice.chars.start = text.line_to_char(item.lines.start);
            }
        }
        let old_text = text.slice(splice.chars.clone()).into();
        Shown { chars: Some(splice.chars), old_text, new_text: splice.text }
    }

    pub(super) fn describe(&self, documents: &Documents, scope: &Scope) -> Vec<HunkInfo> {
        let items = self.items(documents);
        let mut hunks = Vec::with_capacity(items.len());
        let groups = items.chunk_by(|a, b| a.path == b.path);
        let mut groups: Vec<_> = groups.map(|own| (documents.rank(&own[0].path), own)).collect();
        groups.sort_by_key(|(rank, _)| *rank);
        for (rank, group) in groups {
            let path = &group[0].path;
            let (uri, name) = (documents.uri(path), scope.name(path));
            let text = self.edits.get(path).map(|edits| edits.patch.text());
            let generated = rank == Rank::Generated;
            let text = text.map(|text| (text, documents.coordinates(path, text)));
            hunks.extend(group.iter().map(|item| {
                let Shown { chars, old_text, new_text } = self.shown(documents, item);
                let range = chars
                    .zip(text)
                    .map(|(chars, (text, coordinates))| coordinates.range(text, &chars));
                HunkInfo {
                    id: item.id.to_string(),
                    kind: item.kind,
                    uri: uri.clone(),
                    new_uri: item.renamed_to.as_ref().map(|to| documents.uri(to)),
                    path: name.clone(),
                    new_path: item.renamed_to.as_ref().map(|to| scope.name(to)),
                    added: lines::split(&new_text).count(),
                    removed: lines::split(&old_text).count(),
                    range: range.unwrap_or_else(|| Range::of_lines(&item.lines)),
                    old_text,
                    new_text,
                    conflict: item.conflict,
                    generated,
                    words: Vec::new(),
                }
            }));
        }
        hunks
    }
}
