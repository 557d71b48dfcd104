//! Telling lines that the user has removed from lines that they have only moved. The links show
//! the same for both, but a removal whose lines live on elsewhere has not been made.

use std::collections::HashSet;

use super::{
    Patch,
    edits::Change,
    ids::{HunkId, LineIds},
    links::Link,
    locate::State,
};
use crate::text::lines::{self, LineRange};

/// How many lines around a removal can show that it has moved.
const REACH: usize = 300;
/// How many of the lines that the user has written are searched, since any key may need a search.
const MAX_WRITTEN_LINES: usize = 5_000;

impl Patch {
    /// As [`Self::locate`], but a removal of lines that have moved is a conflict at their old place.
    pub(super) fn locate_as_shown(&self, change: &Change) -> (LineRange, State) {
        match self.locate(change) {
            (lines, State::Applied) if change.after.is_empty() && self.has_moved(change) => {
                (lines, State::Conflict)
            }
            found => found,
        }
    }

    /// Whether the user has written the lines of this `removal` elsewhere. Code repeats itself, so
    /// with them must be a line that has gone from there, and that was like no other nearby.
    fn has_moved(&self, removal: &Change) -> bool {
        let open = removal.members.iter().map(|member| &self.edits[*member]);
        let mut rivals =
            open.filter(|edit| edit.fate.is_open()).flat_map(|edit| edit.rivals.iter());
        if rivals.any(|id| self.links.link_to(id).is_some()) {
            return true;
        }
        let own = self.text_of(&removal.before);
        let own = code_lines(&own);
        let is_copy = |place: &LineRange| {
            let written = lines::slice(&self.text, place);
            let written = code_lines(&written);
            lines::runs_of(&own, &written).next().is_some() && self.has_landmark(removal, &written)
        };
        !own.is_empty() && self.written_stretches().iter().any(is_copy)
    }

    fn written_stretches(&self) -> Vec<LineRange> {
        let (mut stretches, mut room) = (Vec::<LineRange>::new(), MAX_WRITTEN_LINES);
        for run in self.links.runs().iter().filter(|run| run.link.is_written()) {
            if stretches.last().is_none_or(|last| last.end <= run.line) {
                let stretch = self.links.grow(&run.lines(), Link::is_written);
                let Some(rest) = room.checked_sub(stretch.len()) else { break };
                room = rest;
                stretches.push(stretch);
            }
        }
        stretches
    }

    fn has_landmark(&self, removal: &Change, written: &[&str]) -> bool {
        let total = lines::count(&self.weave);
        let near = removal.span.start.saturating_sub(REACH)..total.min(removal.span.end + REACH);
        let is_lost = |id: &usize| !self.links.link_to(*id).is_some_and(Link::is_same_line);
        let start = (near.start..removal.span.start).rev().take_while(is_lost).last();
        let end = (removal.span.end..near.end).take_while(is_lost).last();
        let lost = start.unwrap_or(removal.span.start)..end.map_or(removal.span.end, |id| id + 1);
        let [lost, near] = [lost, near].map(|ids| lines::slice(&self.weave, &ids));
        let near = code_lines(&near);
        let is_unique = |line: &&str| near.iter().filter(|other| *other == line).count() == 1;
        code_lines(&lost).iter().any(|line| written.contains(line) && is_unique(line))
    }

    /// Lines of the user's have got the ids `new`, and so no longer count as written. Those of the
    /// `conflicts` that were removals of moved lines stay conflicts for as long as these are there.
    pub(super) fn keep_moved(&mut self, conflicts: &HashSet<HunkId>, new: &LineIds) {
        let hidden = self.edits.open().iter().filter(|change| {
            conflicts.contains(&change.id)
                && change.after.is_empty()
                && self.locate_as_shown(change).1 == State::Applied
        });
        let hidden: Vec<_> = hidden.map(|change| change.members[0]).collect();
        if !hidden.is_empty() {
            self.update_edits(|edits| {
                hidden.into_iter().for_each(|index| edits[index].rivals = new.clone());
            });
        }
    }
}

/// The lines with text, without the indentation, which a move may change.
fn code_lines(text: &str) -> Vec<&str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect()
}
