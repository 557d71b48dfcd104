//! Which line of the weave each line of the user's text is.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ids::{IdRange, LineId, LineIds, Renumbering};
use crate::text::lines::LineRange;

/// Covers the user's text with runs, whose ids rise. An untouched file is one run.
#[derive(Clone, Debug, Default)]
pub(super) struct Links(Arc<Vec<Run>>);

/// Neighbouring lines with neighbouring ids, and the same kind of link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Run {
    pub(super) line: usize,
    pub(super) len: usize,
    /// For typed lines, which have no ids, the id after that of the nearest line above.
    pub(super) id: LineId,
    pub(super) link: Link,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Link {
    /// The very line, unchanged.
    Kept,
    /// The very line, changed in place.
    Edited,
    /// The line had gone, and an equal one has come. Later typing may show a better match.
    Returned,
    /// The line has gone, and this one stands in its place.
    Replaced,
    /// As `Replaced`, but never matched again, since the lines that raised the doubt are out of reach.
    Displaced,
    /// A new line of the user's.
    Typed,
}

impl Link {
    /// Whether the line has the weave's text.
    pub(super) fn is_exact(self) -> bool {
        matches!(self, Self::Kept | Self::Returned)
    }

    /// Whether the line is known to be the weave's line, changed or not.
    pub(super) fn is_same_line(self) -> bool {
        self.is_exact() || self == Self::Edited
    }

    /// Whether the user has put the line there, and not only changed it.
    pub(super) fn is_written(self) -> bool {
        !matches!(self, Self::Kept | Self::Edited)
    }

    pub(super) fn is_stand_in(self) -> bool {
        matches!(self, Self::Replaced | Self::Displaced)
    }

    /// Whether the link is worked out anew at each change next to it.
    pub(super) fn is_loose(self) -> bool {
        !matches!(self, Self::Kept | Self::Edited | Self::Displaced)
    }
}

impl Run {
    /// Its place in the text is set when it is added to [`Links`].
    pub(super) fn new(ids: IdRange, link: Link) -> Self {
        Self { line: 0, len: ids.len(), id: ids.start, link }
    }

    pub(super) fn typed(len: usize) -> Self {
        Self::new(0..len, Link::Typed)
    }

    pub(super) fn kept(ids: &LineIds) -> Vec<Self> {
        ids.ranges().iter().map(|ids| Self::new(ids.clone(), Link::Kept)).collect()
    }

    pub(super) fn lines(&self) -> LineRange {
        self.line..self.line + self.len
    }

    pub(super) fn ids(&self) -> IdRange {
        self.id..if self.link == Link::Typed { self.id } else { self.id + self.len }
    }

    fn clipped(&self, lines: &LineRange) -> Self {
        let (start, end) = (self.line.max(lines.start), self.lines().end.min(lines.end));
        let id = if self.link == Link::Typed { self.id } else { self.id + (start - self.line) };
        Self { line: start, len: end.saturating_sub(start), id, link: self.link }
    }
}

impl FromIterator<Run> for Links {
    fn from_iter<I: IntoIterator<Item = Run>>(runs: I) -> Self {
        let runs = runs.into_iter();
        let mut joined = Vec::<Run>::with_capacity(runs.size_hint().0);
        for mut run in runs.filter(|run| run.len > 0) {
            let (line, next_id) =
                joined.last().map_or((0, 0), |last| (last.lines().end, last.ids().end));
            run.line = line;
            if run.link == Link::Typed {
                run.id = next_id;
            }
            match joined.last_mut() {
                Some(last) if last.link == run.link && run.id == next_id => last.len += run.len,
                _ => joined.push(run),
            }
        }
        Self(Arc::new(joined))
    }
}

impl Links {
    pub(super) fn runs(&self) -> &[Run] {
        &self.0
    }

    pub(super) fn line_count(&self) -> usize {
        self.0.last().map_or(0, |last| last.lines().end)
    }

    /// The runs of these lines, cut to fit.
    pub(super) fn within(
        &self,
        lines: &LineRange,
    ) -> impl DoubleEndedIterator<Item = Run> + use<'_> {
        let rest = &self.0[self.0.partition_point(|run| run.lines().end <= lines.start)..];
        let (lines, count) = (lines.clone(), rest.partition_point(|run| run.line < lines.end));
        rest[..count].iter().map(move |run| run.clipped(&lines)).filter(|run| run.len > 0)
    }

    pub(super) fn at(&self, line: usize) -> Option<Run> {
        self.within(&(line..line + 1)).next()
    }

    /// The ids that these lines are linked to.
    pub(super) fn ids_of(&self, lines: &LineRange) -> LineIds {
        self.within(lines).map(|run| run.ids()).collect()
    }

    /// `None` if no line of the user's is linked to `id`.
    pub(super) fn link_to(&self, id: LineId) -> Option<Link> {
        self.0.get(self.index_from(id)).filter(|run| run.id <= id).map(|run| run.link)
    }

    /// The first line that is linked to `id` or a later one.
    pub(super) fn line_from(&self, id: LineId) -> usize {
        let run = self.0.get(self.index_from(id));
        run.map_or(self.line_count(), |run| run.line + id.saturating_sub(run.id))
    }

    /// The line after the last that is linked to an id before `id`. Only typed lines lie between
    /// that and [`Self::line_from`].
    pub(super) fn line_until(&self, id: LineId) -> usize {
        let index = self.index_from(id);
        match (self.0.get(index), index.checked_sub(1).map(|above| &self.0[above])) {
            (Some(run), _) if run.id < id => run.line + (id - run.id),
            (_, Some(above)) if above.link == Link::Typed => above.line,
            (_, above) => above.map_or(0, |above| above.lines().end),
        }
    }

    /// Where the lines `ids` are, if they are unchanged, together, and all that is linked in `span`.
    /// That holds for most edits, and takes one search.
    pub(super) fn only_lines(&self, ids: &IdRange, span: &IdRange) -> Option<LineRange> {
        let index = self.index_from(span.start);
        let run = self.0.get(index).filter(|run| run.link.is_exact())?;
        let is_alone = self
            .0
            .get(index + 1)
            .is_none_or(|next| next.link != Link::Typed && span.end <= next.id);
        let own = run.id.max(span.start)..run.ids().end.min(span.end);
        let start = run.line + (own.start - run.id);
        (is_alone && own == *ids).then(|| start..start + ids.len())
    }

    fn index_from(&self, id: LineId) -> usize {
        self.0.partition_point(|run| run.ids().end <= id)
    }

    /// Whether these lines are exactly the lines `ids`, unchanged.
    pub(super) fn shows(&self, lines: &LineRange, ids: &LineIds) -> bool {
        lines.len() == ids.len()
            && self.within(lines).all(|run| {
                run.link.is_exact()
                    && ids.around(run.id).is_some_and(|own| run.ids().end <= own.end)
            })
    }

    /// `lines`, with the lines next to them whose link is `chosen`.
    pub(super) fn grow(&self, lines: &LineRange, chosen: impl Fn(Link) -> bool) -> LineRange {
        let count = |runs: &mut dyn Iterator<Item = Run>| -> usize {
            runs.take_while(|run| chosen(run.link)).map(|run| run.len).sum()
        };
        let above = count(&mut self.within(&(0..lines.start)).rev());
        lines.start - above..lines.end + count(&mut self.within(&(lines.end..usize::MAX)))
    }

    /// The ids between those of the lines above and below `lines`. `total` is the weave's length.
    pub(super) fn ids_between(&self, lines: &LineRange, total: usize) -> IdRange {
        let start = lines.start.checked_sub(1).and_then(|above| self.at(above));
        let end = self.within(&(lines.end..usize::MAX)).find(|run| run.link != Link::Typed);
        start.map_or(0, |run| run.ids().end)..end.map_or(total, |run| run.id)
    }

    /// Replaces sorted ranges of lines.
    pub(super) fn spliced(&self, splices: impl IntoIterator<Item = (LineRange, Vec<Run>)>) -> Self {
        let (mut runs, mut at) = (Vec::with_capacity(self.0.len() + 4), 0);
        for (lines, new) in splices {
            runs.extend(self.within(&(at..lines.start)).chain(new));
            at = lines.end;
        }
        runs.extend(self.within(&(at..usize::MAX)));
        runs.into_iter().collect()
    }

    /// Runs for `count` new lines in place of `lines`, which stand in for those by position.
    pub(super) fn standing_in(&self, lines: &LineRange, count: usize) -> Vec<Run> {
        let paired = lines.start..lines.start + count.min(lines.len());
        let stand_in = |run: Run| {
            if run.link == Link::Typed { run } else { Run { link: Link::Replaced, ..run } }
        };
        self.within(&paired).map(stand_in).chain([Run::typed(count - paired.len())]).collect()
    }

    /// Links single lines, which are sorted, to ids of their own.
    pub(super) fn with_ids(&self, ids: &[(usize, LineId)]) -> Self {
        self.with_kept(
            ids.iter().map(|&(line, id)| (line..line + 1, (id..id + 1).into())).collect(),
        )
    }

    /// Replaces sorted ranges of lines with lines of the weave. That cuts the loose stretches there
    /// apart, so the other guesses in those become final.
    pub(super) fn with_kept(&self, splices: Vec<(LineRange, LineIds)>) -> Self {
        let mut stretches = Vec::<LineRange>::new();
        for (lines, _) in &splices {
            let done = stretches.last().map_or(0, |last| last.end);
            if done <= lines.end {
                let stretch = self.grow(lines, Link::is_loose);
                stretches.push(done.max(stretch.start)..stretch.end);
            }
        }
        let settled = |run: Run| match run.link {
            Link::Returned => Run { link: Link::Kept, ..run },
            Link::Replaced => Run { link: Link::Displaced, ..run },
            _ => run,
        };
        let settled = stretches
            .into_iter()
            .map(|lines| (lines.clone(), self.within(&lines).map(settled).collect()));
        let own = splices.into_iter().map(|(lines, ids)| (lines, Run::kept(&ids)));
        self.spliced(settled).spliced(own)
    }

    /// A line whose id is removed counts as typed.
    pub(super) fn renumbered(&self, renumbering: &Renumbering) -> Self {
        let mut runs = Vec::with_capacity(self.0.len() + 4);
        for run in self.0.iter() {
            if let Some(by) = renumbering.shift_of(&run.ids()) {
                runs.push(Run { id: run.id.wrapping_add_signed(by), ..*run });
                continue;
            }
            let mut done = 0;
            for (part, start) in renumbering.parts(&run.ids()).filter(|(part, _)| !part.is_empty())
            {
                let removed = Run::typed(part.start - run.id - done);
                runs.extend(Some(removed).filter(|removed| removed.len > 0));
                runs.push(Run::new(start..start + part.len(), run.link));
                done = part.end - run.id;
            }
            runs.extend((done < run.len).then(|| Run::typed(run.len - done)));
        }
        runs.into_iter().collect()
    }
}
