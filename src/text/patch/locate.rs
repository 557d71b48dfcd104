//! Where a change is in the user's text, and whether it has been made. This is a pure function of
//! the links, so it never depends on the route that the typing took.

use super::{
    Patch,
    edits::{Change, Edit, FILE_END, overlap},
    ids::{IdRange, LineId, LineIds},
    links::Link,
};
use crate::text::{
    blocks,
    lines::{self, LineRange},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// The user's text has the lines from before the change.
    Pending,
    /// It has the lines from after.
    Applied,
    /// It has something else, or the place is in doubt.
    Conflict,
    /// Later edits cancel the earlier ones, so there is nothing to make.
    Void,
}

/// The line that a change had above it or below it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Neighbour {
    /// `None` at the edge of the file.
    Present(Option<LineId>),
    Lost(LineId),
    /// It is a line that a conflict would add.
    InDoubt,
}

/// How many lost lines are searched for the start of a block.
const MAX_LOST_LINES: usize = 300;
/// How many lines around a change are searched for a definition that it would repeat.
const REPEAT_REACH: usize = 300;

impl Patch {
    pub(super) fn locate(&self, change: &Change) -> (LineRange, State) {
        match self.by_links(change) {
            (lines, State::Pending)
                if self.replaces_rivals(change) || self.repeats_definition(change, &lines) =>
            {
                (lines, State::Conflict)
            }
            found => found,
        }
    }

    /// Whether a later edit in `change` is an insertion whose rivals are the lines to be replaced.
    fn replaces_rivals(&self, change: &Change) -> bool {
        let mut later = change.members[1..].iter().map(|member| &self.edits[*member]);
        later.any(|edit| {
            let mut rivals = edit.rivals.ranges().iter();
            edit.old.is_empty()
                && edit.fate.is_open()
                && rivals.any(|ids| change.before.overlaps(ids))
        })
    }

    fn by_links(&self, change: &Change) -> (LineRange, State) {
        let Change { before, after, span, .. } = change;
        if *span == FILE_END {
            let end = self.links.line_count();
            let is_made = change.final_newline == Some(lines::is_terminated(&self.text));
            return (end..end, if is_made { State::Applied } else { State::Pending });
        }
        if let [ids] = before.ranges()
            && let Some(lines) = self.links.only_lines(ids, span)
            && change.members.len() == 1
        {
            return (lines, State::Pending);
        }
        let around = self.links.line_until(span.start)..self.links.line_from(span.end);
        let linked = self.links.line_from(span.start)..self.links.line_until(span.end);
        let (lines, state) = match linked.start < linked.end {
            true if self.links.shows(&linked, before) => (linked, State::Pending),
            true if self.links.shows(&linked, after) => (linked, State::Applied),
            true => {
                // The user may have put more lines in place of fewer.
                let start =
                    if self.is_stand_in(linked.start) { around.start } else { linked.start };
                let end = if self.is_stand_in(linked.end - 1) { around.end } else { linked.end };
                (start..end, State::Conflict)
            }
            false if before.is_empty() => match self.insertion_point(change, &around) {
                Some(line) => (line..line, State::Pending),
                None => (around, State::Conflict),
            },
            false if after.is_empty() => (around.start..around.start, State::Applied),
            false => (around, State::Conflict),
        };
        let is_void = change.members.len() > 1
            && before.len() == after.len()
            && lines::same(&self.text_of(before), &self.text_of(after));
        (lines, if is_void { State::Void } else { state })
    }

    fn is_stand_in(&self, line: usize) -> bool {
        self.links.at(line).is_some_and(|run| run.link.is_stand_in())
    }

    /// `typed` are the lines that the user has put in the insertion's gap.
    fn insertion_point(&self, change: &Change, typed: &LineRange) -> Option<usize> {
        let neighbours = self.neighbours(change);
        let has_rival = |member: &usize| {
            let Edit { rivals, new, .. } = &self.edits[*member];
            rivals.iter().any(|id| self.links.link_to(id).is_some() || new.around(id).is_some())
        };
        // The user chose the place of a conflict that they took, and later edits were written for that place.
        let was_moved = |member: &usize| {
            let edit = &self.edits[*member];
            edit.id != change.id
                && edit.fate.is_open()
                && edit.old.is_empty()
                && edit.overruled.is_some()
        };
        if !self.is_anchored(neighbours, &change.after)
            || self.is_reindented(neighbours, &change.after)
            || change.members.iter().any(was_moved)
            || change.members.iter().any(has_rival)
            || self.repeats_block(&change.after, typed)
            || self.may_be_among(&change.after, &self.links.grow(typed, Link::is_loose))
        {
            return None;
        } else if typed.is_empty() || self.is_stand_in(typed.end) {
            return Some(typed.start);
        } else if typed.start.checked_sub(1).is_some_and(|above| self.is_stand_in(above)) {
            return Some(typed.end);
        }
        // The user's lines are no rival if they stand apart from the code that the insertion joins.
        let [first, last] = self.edges(&change.after);
        let line = |at: usize| lines::content_at(&self.text, at);
        let joins_above =
            typed.start > 0 && blocks::belong_together(&line(typed.start - 1), &first);
        let joins_below = blocks::belong_together(&last, &line(typed.end));
        match (joins_above, joins_below) {
            (true, false) if !blocks::belong_together(&last, &line(typed.start)) => {
                Some(typed.start)
            }
            (false, true) if !blocks::belong_together(&line(typed.end - 1), &first) => {
                Some(typed.end)
            }
            (false, false) => {
                let (own, users) = (self.text_of(&change.after), lines::slice(&self.text, typed));
                let (own, users) = (lines::contents(&own), lines::contents(&users));
                if !blocks::are_other_definitions(&own, &users) {
                    None
                } else if !blocks::belong_together(&line(typed.end - 1), &line(typed.end)) {
                    Some(typed.end)
                } else {
                    let starts_definition = blocks::depth(users[0]).is_none_or(|depth| depth == 0);
                    (starts_definition && !blocks::is_closer(users[0])).then_some(typed.start)
                }
            }
            _ => None,
        }
    }

    /// Whether the lines `own` are inside a block whose indentation the user has changed.
    fn is_reindented(&self, neighbours: [Neighbour; 2], own: &LineIds) -> bool {
        let is_shifted = |neighbour| match neighbour {
            Neighbour::Present(Some(id)) | Neighbour::Lost(id)
                if self.links.link_to(id).is_some_and(|link| !link.is_exact()) =>
            {
                let was = lines::content_at(&self.weave, id);
                let now = lines::content_at(&self.text, self.links.line_from(id));
                !blocks::is_blank(&was)
                    && was.trim() == now.trim()
                    && lines::indentation(&was) != lines::indentation(&now)
            }
            _ => false,
        };
        neighbours.into_iter().any(is_shifted)
            && self.text_of(own).lines().find_map(blocks::depth).is_some_and(|depth| depth > 0)
    }

    /// Whether some of the user's lines at `place` could be the lines `ids`, which no link shows.
    pub(super) fn may_be_among(&self, ids: &LineIds, place: &LineRange) -> bool {
        !place.is_empty() && {
            let (own, users) = (self.text_of(ids), lines::slice(&self.text, place));
            blocks::has_outside_blocks(&lines::contents(&users), &lines::contents(&own))
        }
    }

    /// Whether the lines that the user has written at `place` begin a block that `own` begins too.
    fn repeats_block(&self, own: &LineIds, place: &LineRange) -> bool {
        let written = self.links.grow(place, Link::is_written);
        !written.is_empty() && {
            let (own, users) = (self.text_of(own), lines::slice(&self.text, &written));
            let (own, users) = (lines::contents(&own), lines::contents(&users));
            let first = (0..own.len()).find(|at| blocks::is_opener(&own, *at));
            first.is_some_and(|at| users.contains(&own[at]))
        }
    }

    /// Whether `change` adds a top-level definition that the user has written too, near `place`.
    fn repeats_definition(&self, change: &Change, place: &LineRange) -> bool {
        let near = place.start.saturating_sub(REPEAT_REACH)..place.end + REPEAT_REACH;
        let written = || self.links.within(&near).filter(|run| run.link.is_written());
        if change.after.len() < 2 || written().next().is_none() {
            return false;
        }
        let [old, new] = [&change.before, &change.after].map(|ids| self.text_of(ids));
        let (old, new) = (lines::contents(&old), lines::contents(&new));
        let is_added_definition = |at: &usize| {
            blocks::depth(new[*at]) == Some(0)
                && blocks::is_opener(&new, *at)
                && blocks::name(new[*at]).is_some()
                && !old.contains(&new[*at])
        };
        let added: Vec<_> = (0..new.len()).filter(is_added_definition).map(|at| new[at]).collect();
        let mut users = written().flat_map(|run| run.lines());
        !added.is_empty()
            && users.any(|line| added.contains(&&*lines::content_at(&self.text, line)))
    }

    pub(super) fn neighbours(&self, change: &Change) -> [Neighbour; 2] {
        [
            self.neighbour(change, change.gap.start.checked_sub(1), |gone| {
                gone.start.checked_sub(1)
            }),
            self.neighbour(change, Some(change.gap.end), |gone| Some(gone.end)),
        ]
    }

    /// The line `id`, or if an edit has taken that away, the one that `pass` finds behind it.
    fn neighbour(
        &self,
        change: &Change,
        mut id: Option<LineId>,
        pass: impl Fn(&IdRange) -> Option<LineId>,
    ) -> Neighbour {
        loop {
            let Some(own) = id.filter(|id| *id < lines::count(&self.weave)) else {
                return Neighbour::Present(None);
            };
            let gone = match (self.links.link_to(own), self.edits.absent().around(own)) {
                (Some(link), _) if link.is_same_line() => return Neighbour::Present(id),
                (None, Some(gone)) => gone,
                _ => return Neighbour::Lost(own),
            };
            // The change was written next to the lines of an earlier one, and shares its lot.
            let open = self.edits.open();
            let earlier = open.get(open.partition_point(|other| other.span.end <= own));
            if let Some(earlier) =
                earlier.filter(|other| other.id < change.id && other.after.around(own).is_some())
            {
                let is_sure = self.locate(earlier).1 != State::Conflict;
                return if is_sure { Neighbour::Present(id) } else { Neighbour::InDoubt };
            }
            // The agent never meant a conflict to take the user's lines away, nor the change to
            // outlast a later edit that removed the code around it.
            let has_taken = |edit: &Edit| {
                let is_on_top = edit.fate.is_taken()
                    && edit.id > change.id
                    && overlap(&edit.span, &change.span);
                let mut taken = edit.overruled.iter().chain(is_on_top.then_some(&edit.old));
                taken.any(|ids| ids.around(own).is_some())
            };
            if self.edits.iter().any(has_taken) {
                return Neighbour::Lost(own);
            }
            id = pass(gone);
        }
    }

    /// Whether the lines `own` still have a place. One neighbour is enough, unless they were part of
    /// a block that has gone with the other.
    pub(super) fn is_anchored(&self, neighbours: [Neighbour; 2], own: &LineIds) -> bool {
        let line = |id: Option<LineId>| id.map(|id| lines::content_at(&self.weave, id));
        let is_lost = |id: &LineId| !self.links.link_to(*id).is_some_and(Link::is_same_line);
        let lost_text =
            |ids: IdRange| self.text_of(&LineIds::from(ids).without(self.edits.absent()));
        let has_opener = |text: &str| blocks::has_opener(&lines::contents(text));
        let joins = |upper: Option<&str>, lower: Option<&str>| {
            upper.zip(lower).is_some_and(|(upper, lower)| blocks::belong_together(upper, lower))
        };
        match neighbours {
            [Neighbour::Present(_), Neighbour::Present(_)] => true,
            [Neighbour::Lost(_), Neighbour::Lost(_)]
            | [Neighbour::InDoubt, _]
            | [_, Neighbour::InDoubt] => false,
            [Neighbour::Lost(above), Neighbour::Present(below)] => {
                let count = (0..=above).rev().take(MAX_LOST_LINES).take_while(is_lost).count();
                let lost = lost_text(above + 1 - count..above + 1);
                let ([first, last], text) = (self.edges(own), self.text_of(own));
                let is_indented =
                    text.lines().find_map(blocks::depth).is_some_and(|depth| depth > 0);
                joins(Some(&last), line(below).as_deref())
                    || !(is_indented || joins(line(Some(above)).as_deref(), Some(&first)))
                    || !has_opener(&(lost + &first))
            }
            [Neighbour::Present(above), Neighbour::Lost(below)] => {
                let rest = below..lines::count(&self.weave);
                let count = rest.take(MAX_LOST_LINES).take_while(is_lost).count();
                let [first, last] = self.edges(own);
                joins(line(above).as_deref(), Some(&first))
                    || !joins(Some(&last), line(Some(below)).as_deref())
                    || !has_opener(&lost_text(below..below + count + 1))
            }
        }
    }

    /// The first and the last of these lines.
    fn edges(&self, ids: &LineIds) -> [String; 2] {
        let line = |id: Option<LineId>| id.map(|id| lines::content_at(&self.weave, id));
        [ids.iter().next(), ids.iter().next_back()].map(|id| line(id).unwrap_or_default())
    }
}
