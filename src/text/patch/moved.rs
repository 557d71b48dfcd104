//! Telling lines that the user has removed from lines that they may only have moved. The links show
//! the same for both, but a removal whose lines live on elsewhere has not been made.

use std::collections::HashSet;

use super::{
    Patch,
    edits::{Change, Fate, Verdict},
    ids::{HunkId, LineIds},
    locate::State,
};
use crate::text::{
    blocks,
    lines::{self, LineRange},
};

/// How many lines around a removal are searched for one that reads the same, or that has moved
/// within its block.
const REACH: usize = 300;
/// How many of the user's new lines are searched, since any key may need a search.
const MAX_NEW_LINES: usize = 5_000;

impl Patch {
    /// As [`Self::locate`], but a removal is a conflict if its lines went with the code around them,
    /// or have come back elsewhere.
    pub(super) fn locate_as_shown(&self, change: &Change) -> (LineRange, State) {
        let (lines, state) = self.locate(change);
        let is_in_doubt = state == State::Applied
            && is_removal(change)
            && (!self.is_anchored(self.neighbours(change), &change.before)
                || self.has_linked_rival(change)
                || self.has_moved(change, lines.start));
        (lines, if is_in_doubt { State::Conflict } else { state })
    }

    fn has_linked_rival(&self, removal: &Change) -> bool {
        let edits = removal.members.iter().map(|member| &self.edits[*member]);
        // The rivals of an accepted insertion have no bearing on its undo.
        let mut rivals = edits
            .filter(|edit| edit.fate.is_open() || edit.new.is_empty())
            .flat_map(|edit| edit.rivals.iter());
        rivals.any(|id| self.links.link_to(id).is_some())
    }

    /// Whether a line of the `removal`, which was above the line `at`, is elsewhere in the user's text.
    fn has_moved(&self, removal: &Change, at: usize) -> bool {
        let own = self.text_of(&removal.before);
        let own = lines::contents(&own);
        let openers = (0..own.len()).filter(|at| blocks::is_opener(&own, *at));
        let heads: HashSet<_> = openers.filter_map(|at| head(own[at])).collect();
        let is_defined = |line: &str| head(line).is_some_and(|head| heads.contains(head));
        let code: HashSet<_> = own.iter().map(|line| line.trim()).collect();
        // Code repeats itself, so any other line must be like none nearby, and still be in its block.
        let is_copy = |line: &str, new: usize| {
            !blocks::is_blank(line)
                && code.contains(line.trim())
                && (is_top_level(line) || self.is_one_block(new.min(at)..new.max(at)))
                && !self.has_twin(removal, line)
        };
        let runs = self.links.runs().iter().filter(|run| !run.link.is_same_line());
        let near = at.saturating_sub(REACH)..at + REACH;
        (!heads.is_empty() && lines::slice(&self.text, &near).lines().any(is_defined))
            || runs.flat_map(|run| run.lines()).take(MAX_NEW_LINES).any(|new| {
                let line = lines::content_at(&self.text, new);
                is_defined(&line) || is_copy(&line, new)
            })
    }

    fn is_one_block(&self, place: LineRange) -> bool {
        place.len() <= REACH && !lines::slice(&self.text, &place).lines().any(is_top_level)
    }

    fn has_twin(&self, Change { span, .. }: &Change, line: &str) -> bool {
        let end = lines::count(&self.weave).min(span.end + REACH);
        let mut near = (span.start.saturating_sub(REACH)..span.start).chain(span.end..end);
        near.any(|id| lines::content_at(&self.weave, id).trim() == line.trim())
    }

    /// Nothing that we do ourselves hides one of these `conflicts`. If a removal's moved lines have
    /// got the ids `new`, the doubt lasts as long as those, or else as the lines next to its place.
    pub(super) fn keep_moved(&mut self, conflicts: &HashSet<HunkId>, new: &LineIds) {
        let removals = self.edits.open().iter().filter(|change| is_removal(change));
        let rivals =
            removals.filter(|change| conflicts.contains(&change.id)).filter_map(|change| {
                let (LineRange { start, end }, state) = self.locate_as_shown(change);
                let near = self.links.ids_of(&(start.saturating_sub(1)..end + 1));
                let rivals = if new.is_empty() { near } else { new.clone() };
                (state == State::Applied).then_some((change.members[0], rivals))
            });
        self.add_rivals(rivals.collect());
    }

    /// Nor does it raise a doubt about a removal that was none of the `conflicts`: that one is made.
    pub(super) fn keep_hidden(&mut self, conflicts: &HashSet<HunkId>) {
        let surfaced = self.hunks().iter().filter(|hunk| {
            hunk.conflict
                && !conflicts.contains(&hunk.id)
                && self.locate(&hunk.change).1 == State::Applied
        });
        let members = surfaced.flat_map(|hunk| &hunk.change.members);
        let made = members.map(|member| (*member, (Fate::Made, Some(Verdict::MadeByHand))));
        self.set_fates(made.collect());
    }
}

pub(super) fn is_removal(change: &Change) -> bool {
    change.after.is_empty() && !change.before.is_empty()
}

fn is_top_level(line: &str) -> bool {
    blocks::depth(line) == Some(0)
}

/// The start of a top-level definition, up to the end of its name.
fn head(line: &str) -> Option<&str> {
    let name = blocks::name(line).filter(|_| is_top_level(line))?;
    Some(&line[..line.find(&format!(" {name}"))? + 1 + name.len()])
}
