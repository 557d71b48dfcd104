//! A reviewer's findings, tied to the code that they are about. Where each one is, and whether it
//! still applies, is worked out from the text, so an undo brings it back.

use std::collections::HashMap;

use ropey::Rope;
use serde::{Deserialize, Serialize};

use crate::{
    host::Finding,
    text::{
        diff::{self, FinalNewline, LineEdit},
        lines, one_line,
        position::Range,
    },
    workspace::{FilePath, View},
};

/// Reviewers miss a line by this much, so a change that near is taken to be the one that they mean.
pub(crate) const NEARBY_LINES: usize = 3;
const MAX_CODE_LINES: usize = 40;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Anchored {
    pub(crate) finding: Finding,
    file: FilePath,
    /// Lines of the view that occur only once there, each with its spacing made plain.
    code: Vec<String>,
    /// Where they began, and which of them the finding is at.
    start: usize,
    offset: usize,
}

/// A file as the reviewers saw it, and as the user does.
struct Sides {
    seen: Vec<String>,
    users: Rope,
    to_users: Vec<LineEdit>,
}

impl Sides {
    fn of(view: &View, file: &FilePath) -> Option<Self> {
        let (seen, users) = (view.read(file).ok()?, view.users_text(file).unwrap_or_default());
        let to_users = diff::diff_ropes(&seen, &users, FinalNewline::Ignored);
        Some(Self { seen: String::from(seen).lines().map(one_line).collect(), users, to_users })
    }

    fn places<'a>(&'a self, code: &'a [String]) -> impl Iterator<Item = usize> + 'a {
        (0..=self.seen.len()).filter(move |at| self.seen[*at..].starts_with(code))
    }

    /// Reviewers count lines in the view, and the editor in the user's text.
    fn range(&self, line: usize) -> Range {
        let line = diff::map_range(&(line..line + 1), &self.to_users).start;
        let line = line.min(lines::count(&self.users).saturating_sub(1));
        Range::of_lines(&(line..line + 1))
    }
}

impl Anchored {
    /// `line` is of the view. `None` if that has no such file.
    pub(crate) fn new(view: &View, file: FilePath, line: usize, finding: Finding) -> Option<Self> {
        let sides = Sides::of(view, &file)?;
        let count = sides.seen.len();
        let line = line.min(count.saturating_sub(1));
        let (mut start, mut end) = (line, (line + 1).min(count));
        let proposed = sides.to_users.iter().map(|edit| &edit.old);
        let distance = |own: &&lines::LineRange| {
            own.start.saturating_sub(line).max((line + 1).saturating_sub(own.end))
        };
        let nearest = proposed.filter(|own| distance(own) <= NEARBY_LINES).min_by_key(distance);
        match nearest {
            // A removal is known by the lines on both sides of it.
            Some(own) if own.is_empty() => {
                (start, end) =
                    (start.min(own.start.saturating_sub(1)), end.max(own.end + 1).min(count))
            }
            Some(own) => (start, end) = (start.min(own.end - 1), end.max(own.start + 1)),
            None => {}
        }
        while end - start < count.min(MAX_CODE_LINES)
            && sides.places(&sides.seen[start..end]).nth(1).is_some()
        {
            (start, end) = (start.saturating_sub(1), (end + 1).min(count));
        }
        Some(Self {
            finding: Finding { range: sides.range(line), ..finding },
            file,
            code: sides.seen[start..end].to_vec(),
            start,
            offset: line - start,
        })
    }

    /// Format 1 stored no code, so such a finding is tied to what is at its line now.
    pub(crate) fn of_stored(view: &View, finding: Finding) -> Option<Self> {
        let (file, line) = (FilePath::from_uri(&finding.uri)?, finding.range.start.line as usize);
        Self::new(view, file, line, Finding { id: crate::host::fresh_id("f"), ..finding })
    }

    pub(crate) fn line(&self) -> usize {
        self.start + self.offset
    }

    pub(crate) fn follow_rename(&mut self, from: &FilePath, to: &FilePath) {
        if let Ok(rest) = self.file.strip_prefix(from) {
            self.file = FilePath::resolve(
                &to.components().chain(rest.components()).collect::<std::path::PathBuf>(),
            );
        }
    }
}

/// Those whose code is still in the view, each at its place in the user's text.
pub(crate) fn current(view: &View, all: &[Anchored]) -> Vec<Finding> {
    let mut files = HashMap::new();
    let place = |own: &Anchored| {
        let sides = files.entry(own.file.clone()).or_insert_with(|| Sides::of(view, &own.file));
        let sides = sides.as_ref()?;
        let start = sides.places(&own.code).min_by_key(|at| at.abs_diff(own.start))?;
        Some(Finding {
            uri: view.proposal().workspace().uri(&own.file),
            path: view.scope().name(&own.file),
            range: sides.range(start + own.offset),
            ..own.finding.clone()
        })
    };
    all.iter().filter_map(place).collect()
}
