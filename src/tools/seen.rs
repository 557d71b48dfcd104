//! What the model has been shown of each file, so that an edit written for old text is not applied
//! to new text.

use std::collections::HashMap;

use ropey::Rope;

use crate::{
    text::{
        compare,
        diff::{self, FinalNewline},
        lines::{self, LineRange},
        patch::{Hunk, Patch},
        step::Origin,
    },
    workspace::FilePath,
};

const MAX_SIGHTINGS: usize = 32;

#[derive(Default)]
pub(crate) struct Seen {
    files: HashMap<FilePath, SeenFile>,
    /// Results that the model has not had yet. The other calls of a reply were written without them.
    unsent: HashMap<FilePath, SeenFile>,
    /// The history has readings that are not recorded here.
    is_incomplete: bool,
}

#[derive(Default)]
struct SeenFile {
    /// What the model believes that the file holds: what it was last shown, with its own edits.
    believed: Rope,
    sightings: Vec<Sighting>,
}

/// These lines were shown, numbered as in this text.
struct Sighting {
    text: Rope,
    lines: Vec<LineRange>,
}

impl Seen {
    /// For a history that was restored or cut back.
    pub(crate) fn incomplete() -> Self {
        Self { is_incomplete: true, ..Self::default() }
    }

    pub(crate) fn show(
        &mut self,
        path: &FilePath,
        text: &Rope,
        lines: impl IntoIterator<Item = LineRange>,
    ) {
        let sighting = Sighting { text: text.clone(), lines: lines.into_iter().collect() };
        let staged = self.unsent.get(path).map(|file| &file.believed);
        let earlier = staged.or(self.files.get(path).map(|file| &file.believed));
        // What has changed counts as known where it is now shown.
        let believed = earlier.map_or_else(
            || text.clone(),
            |earlier| {
                if compare::equal(earlier, text) {
                    return text.clone();
                }
                let is_shown = |hunk: &Hunk| {
                    sighting
                        .lines
                        .iter()
                        .any(|shown| shown.start <= hunk.lines.start && hunk.lines.end <= shown.end)
                };
                Patch::between(text.clone(), earlier).text_with(|hunk| !is_shown(hunk))
            },
        );
        let unsent = self.unsent.entry(path.clone()).or_default();
        unsent.believed = believed;
        unsent.add(sighting);
    }

    /// The model is about to get everything that was shown.
    pub(crate) fn deliver(&mut self) {
        for (path, SeenFile { believed, sightings }) in std::mem::take(&mut self.unsent) {
            for sighting in sightings {
                self.file(&path, &sighting.text).add(sighting);
            }
            self.file(&path, &believed).believed = believed.clone();
        }
    }

    /// The model changed the file from `before` to `after`.
    pub(crate) fn edited(&mut self, path: &FilePath, before: &Rope, after: &Rope) {
        let apply = |believed: &mut Rope| {
            if compare::equal(believed, before) {
                return believed.clone_from(after);
            }
            let mut edit = Patch::between(before.clone(), after);
            edit.rebase(believed, Origin::Editor);
            *believed = edit.text_with(|_| true);
        };
        apply(&mut self.file(path, before).believed);
        self.unsent.get_mut(path).into_iter().for_each(|file| apply(&mut file.believed));
    }

    pub(super) fn moved(&mut self, from: &FilePath, to: Option<&FilePath>) {
        self.unsent.remove(from);
        if let Some((file, to)) = self.files.remove(from).zip(to) {
            self.files.insert(to.clone(), file);
        }
    }

    pub(super) fn believed(&self, path: &FilePath) -> Option<Rope> {
        self.files.get(path).map(|file| file.believed.clone())
    }

    /// Whether `wanted` are in `current` the lines that the model knows by these numbers.
    pub(super) fn numbers_hold(&self, path: &FilePath, current: &Rope, wanted: &LineRange) -> bool {
        let Some(SeenFile { sightings, .. }) = self.files.get(path) else {
            return !self.is_incomplete;
        };
        // A line that was never shown was counted from what was shown last.
        let source_of = |line: usize| {
            let shows =
                |sighting: &Sighting| sighting.lines.iter().any(|shown| shown.contains(&line));
            sightings.iter().rposition(shows).unwrap_or(sightings.len() - 1)
        };
        let sources: Vec<_> = (wanted.start..wanted.end.max(wanted.start + 1))
            .map(|line| (line, source_of(line)))
            .collect();
        sources.chunk_by(|a, b| a.1 == b.1).all(|run| {
            let (numbers, then) = (run[0].0..run[0].0 + run.len(), &sightings[run[0].1].text);
            let edits = diff::diff_ropes(then, current, FinalNewline::Ignored);
            diff::map_range(&numbers, &edits) == numbers
                && lines::same(&lines::slice(then, &numbers), &lines::slice(current, &numbers))
        })
    }

    fn file(&mut self, path: &FilePath, text: &Rope) -> &mut SeenFile {
        self.files.entry(path.clone()).or_insert_with(|| SeenFile {
            believed: text.clone(),
            sightings: vec![Sighting { text: text.clone(), lines: Vec::new() }],
        })
    }
}

impl SeenFile {
    fn add(&mut self, sighting: Sighting) {
        if sighting.lines.contains(&(0..lines::count(&sighting.text))) {
            self.sightings.clear();
        } else if self.sightings.len() == MAX_SIGHTINGS {
            self.sightings.remove(0);
        }
        self.sightings.push(sighting);
    }
}
