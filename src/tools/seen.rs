//! What the model has been shown of each file, so that an edit written for old text is not applied
//! to new text, and no line is replaced that the model has never had.

use std::collections::HashMap;

use ropey::Rope;

use crate::{
    context::MAX_LINE_CHARS,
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

#[derive(Clone, Default)]
pub(crate) struct Seen {
    files: HashMap<FilePath, SeenFile>,
    /// Results that the model has not had yet. The other calls of a reply were written without them.
    unsent: HashMap<FilePath, SeenFile>,
    /// The history has readings that are not recorded here.
    is_incomplete: bool,
}

#[derive(Clone, Default)]
struct SeenFile {
    /// What the model believes that the file holds: what it was last shown, with its own edits.
    believed: Belief,
    sightings: Vec<Sighting>,
}

#[derive(Clone, Default)]
struct Belief {
    text: Rope,
    /// For each line, whether the model has read or written all of it.
    is_known: Vec<bool>,
}

/// These lines were shown, numbered as in this text.
#[derive(Clone)]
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
        self.stage(path, Sighting { text: text.clone(), lines: lines.into_iter().collect() }, true);
    }

    /// For lines that were shown without their start. Only their numbers are known.
    pub(super) fn show_in_part(&mut self, path: &FilePath, text: &Rope, lines: LineRange) {
        self.stage(path, Sighting { text: text.clone(), lines: vec![lines] }, false);
    }

    fn stage(&mut self, path: &FilePath, sighting: Sighting, is_whole: bool) {
        let earlier = self.unsent.get(path).or(self.files.get(path));
        let mut believed =
            earlier.map_or_else(|| Belief::unread(&sighting.text), |file| file.believed.clone());
        if is_whole {
            believed.learn(&sighting);
        }
        let unsent = self.unsent.entry(path.clone()).or_default();
        unsent.believed = believed;
        unsent.add(sighting);
    }

    /// Takes over what a copy of this has shown of the files that are `chosen`.
    pub(super) fn show_as_in(&mut self, copy: &Self, chosen: impl Fn(&FilePath) -> bool) {
        let shown = copy.unsent.iter().filter(|(path, _)| chosen(path));
        self.unsent.extend(shown.map(|(path, file)| (path.clone(), file.clone())));
    }

    /// The model is about to get everything that was shown.
    pub(crate) fn deliver(&mut self) {
        for (path, SeenFile { believed, sightings }) in std::mem::take(&mut self.unsent) {
            for sighting in sightings {
                self.file(&path, &sighting.text).add(sighting);
            }
            self.file(&path, &believed.text).believed = believed.clone();
        }
    }

    /// The model changed the file from `before` to `after`.
    pub(crate) fn edited(&mut self, path: &FilePath, before: &Rope, after: &Rope) {
        let apply = |believed: &mut Belief| {
            if compare::equal(&believed.text, before) {
                return believed.change_to(after, true);
            }
            let mut edit = Patch::between(before.clone(), after);
            edit.rebase(&believed.text, Origin::Editor);
            believed.change_to(&edit.text_with(|_| true), true);
        };
        apply(&mut self.file(path, before).believed);
        self.unsent.get_mut(path).into_iter().for_each(|file| apply(&mut file.believed));
    }

    /// The model wrote every line of the file.
    pub(super) fn wrote(&mut self, path: &FilePath, text: &Rope) {
        self.moved(path, None);
        self.file(path, text).believed.is_known.fill(true);
    }

    pub(super) fn moved(&mut self, from: &FilePath, to: Option<&FilePath>) {
        self.unsent.remove(from);
        if let Some((file, to)) = self.files.remove(from).zip(to) {
            self.files.insert(to.clone(), file);
        }
    }

    pub(super) fn believed(&self, path: &FilePath) -> Option<Rope> {
        self.files.get(path).map(|file| file.believed.text.clone())
    }

    /// Those of the `wanted` lines of `text` that the model has neither read nor written, blank ones aside.
    pub(super) fn unknown(
        &self,
        path: &FilePath,
        text: &Rope,
        wanted: impl Iterator<Item = usize>,
    ) -> Vec<usize> {
        let mut believed =
            self.files.get(path).map_or_else(|| Belief::unread(text), |file| file.believed.clone());
        believed.change_to(text, false);
        let is_unknown = |line: &usize| believed.is_known.get(*line) == Some(&false);
        wanted
            .filter(is_unknown)
            .filter(|line| !lines::content_at(text, *line).trim().is_empty())
            .collect()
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
            believed: Belief::unread(text),
            sightings: vec![Sighting { text: text.clone(), lines: Vec::new() }],
        })
    }
}

impl Belief {
    fn unread(text: &Rope) -> Self {
        Self { text: text.clone(), is_known: vec![false; lines::count(text)] }
    }

    fn learn(&mut self, Sighting { text, lines: shown }: &Sighting) {
        // What has changed counts as known where it is now shown.
        if !compare::equal(&self.text, text) {
            let is_shown = |hunk: &Hunk| {
                shown
                    .iter()
                    .any(|shown| shown.start <= hunk.lines.start && hunk.lines.end <= shown.end)
            };
            self.change_to(
                &Patch::between(text.clone(), &self.text).text_with(|hunk| !is_shown(hunk)),
                false,
            );
        }
        let edits = diff::diff_ropes(text, &self.text, FinalNewline::Ignored);
        let is_same = |line: &usize| !edits.iter().any(|edit| edit.old.contains(line));
        for line in shown.iter().cloned().flatten().filter(is_same).filter(|line| fits(text, *line))
        {
            let own = diff::map_range(&(line..line + 1), &edits).start;
            self.is_known.get_mut(own).into_iter().for_each(|is_known| *is_known = true);
        }
    }

    /// The new lines are known if the model `has_written` them. Of a long line it has written a part.
    fn change_to(&mut self, text: &Rope, has_written: bool) {
        for edit in diff::diff_ropes(&self.text, text, FinalNewline::Ignored).into_iter().rev() {
            self.is_known.splice(edit.old, edit.new.map(|line| has_written && fits(text, line)));
        }
        self.text = text.clone();
    }
}

/// Whether a listing shows the line without a cut.
pub(super) fn fits(text: &Rope, line: usize) -> bool {
    let length = lines::chars(text, &(line..line + 1)).len();
    length <= MAX_LINE_CHARS
        || (length <= MAX_LINE_CHARS + 2
            && lines::content_at(text, line).chars().count() <= MAX_LINE_CHARS)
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
