//! The ids of hunks, of decisions and of lines.

use std::{
    fmt,
    ops::Range,
    str::FromStr,
    sync::{
        LazyLock,
        atomic::{AtomicU64, Ordering},
    },
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use super::few::Few;

/// A later hunk has a higher id, also after a restart, so that a stale id never names another
/// hunk. A hunk gets a new id when the agent changes it, so that nobody accepts unseen text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct HunkId(u64);

/// One accept or reject, which may cover many hunks and files. A later one has a higher id.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub(crate) struct DecisionId(u64);

/// Starts at the time in microseconds, which rises faster than any process makes hunks.
static NEXT_ID: LazyLock<AtomicU64> = LazyLock::new(|| {
    let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    AtomicU64::new(time.as_micros() as u64)
});

impl HunkId {
    pub(crate) fn fresh() -> Self {
        Self(NEXT_ID.fetch_add(1, Ordering::Relaxed))
    }

    /// Keeps fresh ids above a stored one, even if the clock has been set back.
    pub(crate) fn reserve(self) {
        NEXT_ID.fetch_max(self.0.saturating_add(1), Ordering::Relaxed);
    }
}

impl DecisionId {
    pub(crate) fn fresh() -> Self {
        Self(HunkId::fresh().0)
    }

    pub(crate) fn reserve(self) {
        HunkId(self.0).reserve();
    }

    /// Whether the agent wrote that hunk after this decision.
    pub(crate) fn precedes(self, hunk: HunkId) -> bool {
        self.0 < hunk.0
    }
}

impl fmt::Display for HunkId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "h{}", self.0)
    }
}

impl FromStr for HunkId {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        text.strip_prefix('h').and_then(|number| number.parse().ok()).map(Self).ok_or(())
    }
}

/// A line's number in the weave. Typing never changes it.
pub(super) type LineId = usize;
pub(super) type IdRange = Range<LineId>;

/// A set of lines, as sorted ranges that do not touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct LineIds(Few<IdRange>);

impl LineIds {
    pub(super) fn ranges(&self) -> &[IdRange] {
        &self.0
    }

    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = LineId> {
        self.0.iter().cloned().flatten()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.0.iter().map(ExactSizeIterator::len).sum()
    }

    /// The range of the set that holds `id`.
    pub(super) fn around(&self, id: LineId) -> Option<&IdRange> {
        self.overlapping(&(id..id + 1)).first()
    }

    pub(super) fn overlaps(&self, ids: &IdRange) -> bool {
        !self.overlapping(ids).is_empty()
    }

    fn overlapping(&self, ids: &IdRange) -> &[IdRange] {
        let rest = &self.0[self.0.partition_point(|own| own.end <= ids.start)..];
        &rest[..rest.partition_point(|own| own.start < ids.end)]
    }

    pub(super) fn shift(&mut self, by: isize) {
        match &mut self.0 {
            Few::None => {}
            Few::One(only) => *only = shifted(only, by),
            Few::Many(all) => *all = all.iter().map(|ids| shifted(ids, by)).collect(),
        }
    }

    pub(super) fn without(&self, other: &Self) -> Self {
        let pieces = self.0.iter().flat_map(|own| {
            let holes = other.overlapping(own);
            let starts = std::iter::once(own.start).chain(holes.iter().map(|hole| hole.end));
            let ends = holes.iter().map(|hole| hole.start).chain([own.end]);
            starts.zip(ends).map(|(start, end)| start..end)
        });
        pieces.collect()
    }
}

impl FromIterator<IdRange> for LineIds {
    fn from_iter<I: IntoIterator<Item = IdRange>>(ranges: I) -> Self {
        let mut ranges: Vec<_> =
            ranges.into_iter().filter(|range| range.start < range.end).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        Self(ranges[..].into())
    }
}

impl<'a> FromIterator<&'a Self> for LineIds {
    fn from_iter<I: IntoIterator<Item = &'a Self>>(sets: I) -> Self {
        sets.into_iter().flat_map(|set| set.0.iter().cloned()).collect()
    }
}

impl From<IdRange> for LineIds {
    fn from(ids: IdRange) -> Self {
        Self(if ids.is_empty() { Few::None } else { Few::One(ids) })
    }
}

/// The smallest range that covers both.
pub(super) fn hull(a: &IdRange, b: &IdRange) -> IdRange {
    a.start.min(b.start)..a.end.max(b.end)
}

pub(super) fn shifted(ids: &IdRange, by: isize) -> IdRange {
    ids.start.wrapping_add_signed(by)..ids.end.wrapping_add_signed(by)
}

/// How the ids move when lines are added to the weave, or removed from it.
pub(super) struct Renumbering {
    /// The stretches of ids that stay together, each with its new start.
    stretches: Vec<(IdRange, LineId)>,
}

impl Renumbering {
    /// Each of the sorted `splices` replaces some ids with a number of new ones.
    pub(super) fn new(splices: impl Iterator<Item = (IdRange, usize)>) -> Self {
        let (mut stretches, mut old, mut new) = (Vec::new(), 0, 0);
        for (removed, added) in splices {
            stretches.push((old..removed.start, new));
            (old, new) = (removed.end, new + (removed.start - old) + added);
        }
        stretches.push((old..LineId::MAX, new));
        Self { stretches }
    }

    /// The first of the new ids that the splice with this index made.
    pub(super) fn added(&self, index: usize) -> LineId {
        let (above, start) = &self.stretches[index];
        start + above.len()
    }

    /// The place just above the line `id`, so below any lines that were added there.
    pub(super) fn above(&self, id: LineId) -> LineId {
        let (old, start) =
            &self.stretches[self.stretches.partition_point(|(old, _)| old.end <= id)];
        start + id.saturating_sub(old.start)
    }

    /// The place just below the line before `id`, so above any lines that were added there.
    pub(super) fn below_previous(&self, id: LineId) -> LineId {
        let index = self.stretches.partition_point(|(old, _)| old.start < id).saturating_sub(1);
        let (old, start) = &self.stretches[index];
        start + (id.min(old.end) - old.start)
    }

    /// The parts of `ids` that are left, each with its new start.
    pub(super) fn parts(&self, ids: &IdRange) -> impl Iterator<Item = (IdRange, LineId)> {
        let ids = ids.clone();
        let rest =
            &self.stretches[self.stretches.partition_point(|(old, _)| old.end <= ids.start)..];
        rest.iter().take_while(move |(old, _)| old.start < ids.end).map(move |(old, start)| {
            let part = old.start.max(ids.start)..old.end.min(ids.end);
            (part.clone(), start + (part.start - old.start))
        })
    }

    /// How far `ids` move, if nothing was added or removed among them or at their edges.
    pub(super) fn shift_of(&self, ids: &IdRange) -> Option<isize> {
        let index = self.stretches.partition_point(|(old, _)| old.end <= ids.end);
        let (old, start) = &self.stretches[index];
        (old.start < ids.start).then(|| start.wrapping_sub(old.start).cast_signed())
    }

    pub(super) fn apply(&self, ids: &mut LineIds) {
        let moved = |(part, start): (IdRange, LineId)| start..start + part.len();
        *ids = ids.0.iter().flat_map(|range| self.parts(range)).map(moved).collect();
    }
}
