//! Finding ids for the lines that a change has brought. These are the only guesses in a patch, and
//! they never move the link of a line that the change left alone.

use super::{
    Patch,
    edits::{Change, FILE_END, overlap},
    ids::{IdRange, LineId, LineIds},
    links::{Link, Run},
    locate::{Neighbour, State},
};
use crate::text::{
    align, blocks,
    lines::{self, LineRange},
};

/// Past this many pairs of lines, stand-ins are chosen by position and not by likeness.
const MAX_COMPARISONS: usize = 2_500;
/// Outweighs any likeness.
const KEPT_WEIGHT: usize = 1 << 16;

impl Patch {
    /// Links the loose lines at the sorted `places`. A stretch longer than `limit` is left as it is.
    pub(super) fn relink(&mut self, places: &[LineRange], limit: usize) {
        self.review_edited_lines(places);
        let (mut splices, mut done) = (Vec::new(), 0);
        for place in places {
            let place = self.links.grow(place, Link::is_loose);
            for run in self.links.within(&place).filter(|run| run.link.is_loose()) {
                if run.line >= done {
                    let stretch = self.links.grow(&run.lines(), Link::is_loose);
                    done = stretch.end;
                    splices.extend(
                        self.link_stretch(&stretch, places, limit).map(|runs| (stretch, runs)),
                    );
                }
            }
        }
        if !splices.is_empty() {
            self.links = self.links.spliced(splices);
        }
    }

    /// An edited line may read as it did, or as a missing line next to it.
    fn review_edited_lines(&mut self, places: &[LineRange]) {
        const REACH: usize = 20;
        let runs = places.iter().flat_map(|place| self.links.within(place));
        let edited = runs.filter(|run| run.link == Link::Edited);
        let mut splices = Vec::new();
        for (line, id) in edited.flat_map(|run| run.lines().zip(run.ids())) {
            let text = lines::content_at(&self.text, line);
            let reads_as = |id: LineId| lines::content_at(&self.weave, id) == text;
            let near = self.links.ids_between(&(line..line + 1), lines::count(&self.weave));
            let near =
                self.expected(near.start.max(id.saturating_sub(REACH))..near.end.min(id + REACH));
            if reads_as(id) {
                splices.push((line..line + 1, vec![Run::new(id..id + 1, Link::Kept)]));
            } else if near.around(id).is_none() || near.iter().any(reads_as) {
                splices.push((line..line + 1, vec![Run::typed(1)]));
            }
        }
        splices.dedup_by_key(|(lines, _)| lines.start);
        if !splices.is_empty() {
            self.links = self.links.spliced(splices);
        }
    }

    /// Those of `ids` that the user's text would have if they had not touched it.
    fn expected(&self, ids: IdRange) -> LineIds {
        // A change's old lines are not missed once its new ones, or the user's own, have taken their place.
        let is_superseded = |change: &&Change| {
            let (lines, state) = self.locate(change);
            let mut overruled =
                change.members.iter().filter_map(|member| self.edits[*member].overruled.as_ref());
            (state == State::Applied && !change.after.is_empty())
                || (state == State::Conflict
                    && !lines.is_empty()
                    && overruled.any(|own| self.links.shows(&lines, own)))
        };
        let superseded = self.open_at(&ids).filter(is_superseded);
        let replaced: LineIds = superseded.map(|change| &change.before).collect();
        LineIds::from(ids).without(self.edits.absent()).without(&replaced)
    }

    fn open_at(&self, ids: &IdRange) -> impl Iterator<Item = &Change> {
        at(self.edits.open(), ids)
    }

    fn link_stretch(
        &self,
        stretch: &LineRange,
        changed: &[LineRange],
        limit: usize,
    ) -> Option<Vec<Run>> {
        let between = self.links.ids_between(stretch, lines::count(&self.weave));
        let missing = self.expected(between.clone());
        if missing.is_empty() {
            return Some(vec![Run::typed(stretch.len())]);
        } else if missing.len() + stretch.len() > limit {
            return None;
        }
        let (gone, present) = (self.text_of(&missing), lines::slice(&self.text, stretch));
        let (gone, present) = (lines::contents(&gone), lines::contents(&present));
        // Next to a displaced line, an equal line may well be part of another block.
        let is_in_doubt = [stretch.start.wrapping_sub(1), stretch.end]
            .into_iter()
            .filter(|line| *line < self.links.line_count())
            .any(|line| self.links.at(line).is_some_and(|run| run.link == Link::Displaced));
        if gone == present && !is_in_doubt {
            return Some(Run::kept(&missing));
        }

        // A line that the user has removed as proposed may come back, but nothing stands in for it.
        let proposed = self.open_at(&between).chain(at(self.edits.rejected(), &between));
        let made = proposed.filter(|change| {
            self.locate(change).1 == State::Applied && !self.may_be_among(&change.before, stretch)
        });
        let removed: LineIds = made.map(|change| change.span.clone()).collect();
        let contested: LineIds = self.open_at(&between).map(|change| &change.before).collect();
        // A change keeps the stand-ins that it has, and among equal lines gets them first.
        let held_by = |line: usize| {
            let run = self.links.at(line).filter(|run| run.link.is_stand_in())?;
            let is_untouched = !changed.iter().any(|place| place.contains(&line));
            (is_untouched && contested.around(run.id).is_some()).then_some(run.id)
        };
        let weight = |id: LineId, line: usize| match contested.around(id) {
            Some(_) if held_by(line) == Some(id) => 2 * KEPT_WEIGHT,
            Some(_) if self.links.link_to(id).is_some() => KEPT_WEIGHT,
            found => usize::from(found.is_some()),
        };
        let ids: Vec<_> = missing.iter().collect();
        let mut runs = vec![Run::typed(1); present.len()];
        let mut link =
            |(old, new): (usize, usize), link| runs[new] = Run::new(ids[old]..ids[old] + 1, link);
        let mut from = (0, 0);
        let below = lines::content_at(&self.text, stretch.end);
        let mut matches = align::match_returned(&gone, &present, &below);
        matches.retain(|(old, new)| {
            held_by(stretch.start + new).is_none() || contested.around(ids[*old]).is_some()
        });
        // A blank line is no sign that removed code has come back.
        let is_removed = |at: usize| removed.around(ids[at]).is_some();
        let is_removed_code = |at: usize| is_removed(at) && !blocks::is_blank(gone[at]);
        let stays_removed = (0..gone.len()).any(is_removed_code)
            && !matches.iter().any(|(old, _)| is_removed_code(*old));
        matches.retain(|(old, _)| !(is_in_doubt || (stays_removed && is_removed(*old))));
        for (old, new) in matches.into_iter().chain([(gone.len(), present.len())]) {
            let free: Vec<_> = (from.0..old).filter(|at| !is_removed(*at)).collect();
            let score = |a: usize, b: usize| {
                let (old, new) = (free[a], from.1 + b);
                2 * likeness(gone[old], present[new]) + weight(ids[old], stretch.start + new)
            };
            for (a, b) in pair_up(free.len(), new - from.1, score) {
                link((free[a], from.1 + b), Link::Replaced);
            }
            if old < gone.len() {
                link((old, new), Link::Returned);
            }
            from = (old + 1, new + 1);
        }
        Some(runs)
    }

    /// If the user's text has the lines from after `change` at its place, links them.
    /// With `was_sent`, the place need not be sure, since we chose it ourselves.
    pub(super) fn link_result(&mut self, change: &Change, was_sent: bool) -> bool {
        let Change { after, span, .. } = change;
        if after.is_empty() || *span == FILE_END {
            return false;
        }
        let (place, state) = self.locate(change);
        if state != State::Conflict || self.is_claimed(&place, change) {
            return false;
        }
        // Lines that the user has not touched are what they were, whatever else they read like.
        let overruled = || change.members.iter().flat_map(|own| &self.edits[*own].overruled);
        let is_untouched = (!was_sent || overruled().any(|ids| self.links.shows(&place, ids)))
            && !place.is_empty()
            && self.links.within(&place).all(|run| run.link == Link::Kept);
        // Nor does a part of the place show anything, if the user's side had those lines all along.
        let has_result = |ids: &LineIds| {
            let (users, own) = (self.text_of(ids), self.text_of(after));
            lines::runs_of(&lines::contents(&own), &lines::contents(&users)).next().is_some()
        };
        if is_untouched || (place.len() > after.len() && overruled().any(has_result)) {
            return false;
        }
        let is_stand_in = |link: Link| !link.is_same_line();
        let room = self.links.grow(&place, is_stand_in);
        let Some(spare) = room.len().checked_sub(after.len()) else { return false };
        let neighbours = self.neighbours(change);
        // Further lines can only stand for a neighbour that has gone.
        let start = match neighbours {
            [Neighbour::Present(_), Neighbour::Lost(_)] => Some(room.start),
            [Neighbour::Lost(_), Neighbour::Present(_)] => Some(room.start + spare),
            _ => (spare == 0).then_some(room.start),
        };
        let start = start.filter(|_| self.is_anchored(neighbours, after));
        let above = lines::slice(&self.text, &(room.start..place.start + 1));
        let is_inside_other_code = (room.start < place.start && place.end < room.end)
            || blocks::has_opener(&lines::contents(&above));
        let is_edited_in_place = self.links.within(&place).all(|run| run.link.is_same_line());
        let is_sure = (was_sent && !is_inside_other_code) || is_edited_in_place;
        let sent = Some(place.start).filter(|_| is_sure && place.len() == after.len());
        let fits = |lines: &LineRange| {
            let mut rest = [room.start..lines.start, lines.end..room.end].into_iter();
            rest.all(|rest| self.links.within(&rest).all(|run| is_stand_in(run.link)))
                && lines::same(&lines::slice(&self.text, lines), &self.text_of(after))
        };
        let found =
            start.into_iter().chain(sent).map(|start| start..start + after.len()).find(fits);
        let Some(lines) = found else { return false };
        let (above, below) =
            (Run::typed(lines.start - room.start), Run::typed(room.end - lines.end));
        let runs = [above].into_iter().chain(Run::kept(after)).chain([below]).collect();
        self.links = self.links.spliced([(room, runs)]);
        true
    }

    /// Whether an open change other than `own` was written to replace one of the lines at `place`.
    fn is_claimed(&self, place: &LineRange, own: &Change) -> bool {
        self.links.within(place).filter(|run| run.link == Link::Kept).any(|run| {
            self.open_at(&run.ids()).any(|other| {
                other.before.overlaps(&run.ids()) && !other.members.contains(&own.members[0])
            })
        })
    }

    /// Removing a function with the blank line above gives the same text as with the one below. If
    /// the user has made a removal the other way, links what is left of it to the lines next to it.
    pub(super) fn link_removal(&mut self, change: &Change) -> bool {
        let (place, state) = self.locate(change);
        // The lines that an accept has overruled are the user's own, and no part of the removal.
        let is_own = |run: &Run| change.before.around(run.id).is_some();
        let is_unchanged =
            || self.links.within(&place).all(|run| run.link.is_exact() && is_own(&run));
        if !change.after.is_empty() || state != State::Conflict || !is_unchanged() {
            return false;
        }
        let around = self.links.ids_between(&place, lines::count(&self.weave));
        let count = place.len();
        let above = self.expected(around.start..change.span.start);
        let below = self.expected(change.span.end..around.end);
        let sides: [LineIds; 2] = [
            above.iter().rev().take(count).map(|id| id..id + 1).collect(),
            below.iter().take(count).map(|id| id..id + 1).collect(),
        ];
        let is_free = |ids: &IdRange| self.open_at(ids).next().is_none();
        let mut free = sides.into_iter().filter(|ids| ids.ranges().iter().all(is_free));
        let left = lines::slice(&self.text, &place);
        let is_equal = |ids: &LineIds| !ids.is_empty() && lines::same(&self.text_of(ids), &left);
        let Some(ids) = free.find(is_equal) else { return false };
        self.links = self.links.spliced([(place, Run::kept(&ids))]);
        true
    }
}

/// Those of the sorted `changes` that overlap `ids`.
fn at<'a>(changes: &'a [Change], ids: &IdRange) -> impl Iterator<Item = &'a Change> {
    let rest = changes[changes.partition_point(|change| change.span.end <= ids.start)..].iter();
    rest.take_while(move |change| overlap(&change.span, ids))
}

/// Pairs as many of the `gone` and the `present` lines as it can, in order, for the best `score`.
fn pair_up(
    gone: usize,
    present: usize,
    score: impl Fn(usize, usize) -> usize,
) -> Vec<(usize, usize)> {
    let (count, slack) = (gone.min(present), gone.abs_diff(present));
    if slack == 0 || count * (slack + 1) > MAX_COMPARISONS {
        return (0..count).map(|at| (at, at)).collect();
    }
    let pair = |at: usize, skipped: usize| match gone > present {
        true => (at + skipped, at),
        false => (at, at + skipped),
    };
    // The best score of the pairs from `at` on, once `skipped` lines of the longer side are left out.
    let mut best = vec![vec![0; slack + 2]; count + 1];
    let score = |best: &[Vec<usize>], at: usize, skipped: usize| {
        let (old, new) = pair(at, skipped);
        score(old, new) + best[at + 1][skipped]
    };
    for at in (0..count).rev() {
        for skipped in (0..=slack).rev() {
            best[at][skipped] = score(&best, at, skipped).max(best[at][skipped + 1]);
        }
    }
    let mut skipped = 0;
    let choose = |at: usize| {
        while score(&best, at, skipped) < best[at][skipped] {
            skipped += 1;
        }
        pair(at, skipped)
    };
    (0..count).map(choose).collect()
}

/// The bytes that two lines share at their ends, without indentation.
fn likeness(a: &str, b: &str) -> usize {
    let (a, b) = (a.trim().as_bytes(), b.trim().as_bytes());
    let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    start + a[start..].iter().rev().zip(b[start..].iter().rev()).take_while(|(a, b)| a == b).count()
}
