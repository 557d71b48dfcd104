//! Adding lines to the weave and removing them, which is all that renumbers it.

use std::{collections::HashSet, sync::Arc};

use super::{
    Hunk, Patch,
    edits::{Change, Edit, FILE_END, Fate},
    ids::{HunkId, IdRange, LineId, LineIds, Renumbering, hull},
    links::Link,
    memory::Moment,
};
use crate::text::{
    blocks,
    lines::{self, LineRange},
    splice::Replacement,
    step::Origin,
};

/// An edit by lines of the user's text, before it has ids.
pub(crate) struct Draft {
    pub(crate) id: HunkId,
    pub(crate) replacement: Replacement,
    /// For a conflict, the lines that it was written to replace.
    pub(crate) original: Option<String>,
}

/// Which lines around a place get ids too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    None,
    /// The typed lines that touch it.
    Typed,
    /// Also those that a new edit needs to keep its place.
    Anchors,
}

impl Patch {
    /// Adds open edits, which are sorted and do not overlap. It drops no other edit: one that
    /// overlaps a new edit combines with it.
    pub(crate) fn add(&mut self, drafts: Vec<Draft>) {
        let places: Vec<_> = drafts.iter().map(|draft| draft.replacement.lines.clone()).collect();
        self.give_ids(&places, Reach::Anchors);

        let (total, mut additions) = (lines::count(&self.weave), Vec::new());
        for Draft { replacement, original, .. } in &drafts {
            let Replacement { lines, text, .. } = replacement;
            let (gap, ids) = (self.links.ids_between(lines, total), self.links.ids_of(lines));
            let first = ids.iter().next().unwrap_or_else(|| self.free_place(&gap, replacement));
            let end = ids.iter().next_back().map_or(first, |last| last + 1);
            let ending = lines::ending_near(&self.text, lines.start);
            let fitted = |text: &str| lines::with_ending(&lines::terminated(text.into()), ending);
            additions.push((first..first, fitted(original.as_deref().unwrap_or_default())));
            additions.push((end..end, fitted(text)));
        }
        // Drafts in one gap keep their order.
        for index in 1..additions.len() {
            let at = additions[index].0.start.max(additions[index - 1].0.start);
            additions[index].0 = at..at;
        }
        let mut added = self.splice_weave(&additions).into_iter();

        let total = lines::count(&self.weave);
        let conflicts = drafts.iter().filter(|draft| draft.original.is_some());
        let conflicts: HashSet<_> = conflicts.map(|draft| draft.id).collect();
        let edits = drafts.into_iter().filter_map(|Draft { id, replacement, original }| {
            let (original_ids, new) = (added.next()?, added.next()?);
            let span = Some(original_ids.start..new.end).filter(|span| !span.is_empty());
            let gap = self.links.ids_between(&replacement.lines, total);
            let is_insertion = replacement.lines.is_empty() && original.is_none();
            Some(Edit {
                id,
                old: original
                    .map_or_else(|| self.links.ids_of(&replacement.lines), |_| original_ids.into()),
                new: new.into(),
                overruled: None,
                overruled_on_disk: None,
                rivals: if is_insertion { self.missing_at(&gap) } else { LineIds::default() },
                span: span.unwrap_or(FILE_END),
                gap,
                final_newline: replacement.final_newline,
                fate: Fate::NEW,
                offered_before_reject: None,
                news: None,
                is_on_disk: false,
                is_known_as_edited: false,
            })
        });
        let edits: Vec<_> = edits.collect();
        self.update_edits(|all| all.extend(edits));
        if conflicts.is_empty() {
            return;
        }
        // The lines that these were written next to are in no weave, so no typing can bring them back.
        let placeless =
            self.hunks().iter().filter(|hunk| !hunk.conflict && conflicts.contains(&hunk.id));
        let placeless: HashSet<_> = placeless.map(|hunk| hunk.id).collect();
        self.update_edits(|edits| {
            for edit in edits.iter_mut().filter(|edit| placeless.contains(&edit.id)) {
                edit.rivals = edit.new.clone();
            }
        });
    }

    /// The old lines of each conflict next to `gap` that the user took where those lines had gone. If
    /// they come back, an insertion there is among code that it was not written for.
    fn missing_at(&self, gap: &IdRange) -> LineIds {
        let neighbours = [gap.start.checked_sub(1), Some(gap.end)];
        let placed = self.edits.iter().filter(|edit| {
            edit.overruled.as_ref().is_some_and(LineIds::is_empty)
                && edit.fate.is_taken()
                && neighbours.iter().flatten().any(|id| edit.new.around(*id).is_some())
        });
        let gone =
            placed.flat_map(|edit| edit.old.iter()).filter(|id| self.links.link_to(*id).is_none());
        gone.map(|id| id..id + 1).collect()
    }

    /// Adds the chosen hunks of a patch for the same file, in place of any edits with their ids.
    pub(crate) fn absorb(&mut self, other: &Self, chosen: impl Fn(&Hunk) -> bool) {
        let mut other = other.clone();
        other.rebase(&self.text, Origin::Editor);
        let drafts = other.drafts(chosen);
        self.withdraw(&drafts.iter().map(|draft| draft.id).collect());
        self.add(drafts);
    }

    /// Where new lines go in `gap`: next to the line that they join, but not into the middle of an edit.
    fn free_place(&self, gap: &IdRange, replacement: &Replacement) -> LineId {
        let edits = &self.edits[..self.edits.partition_point(|edit| edit.span.start < gap.end)];
        let spans = edits.iter().map(|edit| &edit.span);
        let splits = |span: &IdRange, at: LineId| span.start < at && at < span.end;
        let above = spans.clone().filter(|span| span.end <= gap.end);
        let first = above.fold(gap.start, |at, span| if splits(span, at) { span.end } else { at });
        let below = spans.rev().take_while(|span| span.start >= first);
        let last = below.fold(gap.end, |at, span| if splits(span, at) { span.start } else { at });

        let (at, new) = (replacement.lines.start, lines::contents(&replacement.text));
        let line = |at: usize| lines::content_at(&self.text, at);
        let joins_above = |own: &str| at > 0 && blocks::belong_together(&line(at - 1), own);
        let joins_below = new.last().is_some_and(|own| blocks::belong_together(own, &line(at)));
        // An undo may bring back lines that belong to the code above.
        let gives_way = joins_below || joins_above(&lines::content_at(&self.weave, first));
        if gives_way && !new.first().is_some_and(|own| joins_above(own)) { last } else { first }
    }

    /// Adds the user's own lines at the sorted `places` to the weave, so that an edit can refer to them.
    pub(super) fn give_ids(&mut self, places: &[LineRange], reach: Reach) {
        let mut chosen = Vec::new();
        for place in places {
            let near = match reach {
                Reach::None | Reach::Typed => place.clone(),
                Reach::Anchors => place.start.saturating_sub(1)..place.end + 1,
            };
            let is_passed = |link| match reach {
                Reach::None => false,
                Reach::Typed => link == Link::Typed,
                Reach::Anchors => link != Link::Kept,
            };
            let around = self.links.grow(&near, is_passed);
            for run in self.links.within(&around).filter(|run| run.link != Link::Kept) {
                chosen.extend(run.lines().filter(|line| match run.link {
                    Link::Typed => true,
                    Link::Edited => place.contains(line),
                    _ => near.contains(line),
                }));
            }
        }
        chosen.sort_unstable();
        chosen.dedup();
        if chosen.is_empty() {
            return;
        }

        let (regions, conflicts) = (self.regions(), self.conflicts().collect::<HashSet<_>>());
        let shown = self.hunks().len();
        let (total, mut additions, mut at) = (lines::count(&self.weave), Vec::new(), 0);
        for run in chosen.iter().filter_map(|line| self.links.at(*line)) {
            at = at.max(run.ids().end);
            if run.link == Link::Typed {
                let (gap, least) = (self.links.ids_between(&run.lines(), total), at);
                let near = regions.iter().enumerate().filter(|(_, Hunk { change, .. })| {
                    gap.start <= change.span.end && change.span.start <= gap.end
                });
                // The edits keep their side of the line. Where they disagree, the last one has its way.
                let mut near: Vec<_> = near.collect();
                near.sort_by_key(|(index, hunk)| {
                    (places.contains(&hunk.lines), *index < shown, hunk.lines.start <= run.line)
                });
                for (_, Hunk { lines, change: Change { span, .. }, .. }) in near {
                    if run.line < lines.start {
                        at = at.min(span.start).max(least);
                    } else if span.end <= gap.end {
                        at = at.max(span.end);
                    }
                }
            }
            let text = match run.link.is_exact() {
                true => String::new(),
                false => lines::terminated(lines::slice(&self.text, &run.lines())),
            };
            additions.push((at..at, text));
        }
        let contested = regions.into_iter().filter(|hunk| {
            let first = chosen.get(chosen.partition_point(|line| *line < hunk.lines.start));
            hunk.conflict && first.is_some_and(|line| hunk.lines.contains(line))
        });
        let contested: Vec<_> = contested.map(|hunk| (self.members([&hunk]), hunk)).collect();
        let added = self.splice_weave(&additions);
        let ids = chosen.iter().zip(added).filter_map(|(line, ids)| {
            Some((*line, if ids.is_empty() { self.links.at(*line)?.id } else { ids.start }))
        });
        let (ids, now): (Vec<_>, _) = (ids.collect(), self.moment());
        self.for_each_moment(|moment| moment.share_ids(&now, &ids));
        self.links = self.links.with_ids(&ids);

        // The lines in a conflict's place are still its rivals, now that they have ids.
        let links = self.links.clone();
        self.update_edits(|edits| {
            for (members, Hunk { id, lines, .. }) in contested {
                let members = edits.iter().filter(|edit| members.contains(&edit.id));
                let covered: LineIds = members.map(|edit| edit.span.clone()).collect();
                let outside = links.ids_of(&lines).without(&covered);
                if let Some(edit) = edits.iter_mut().find(|edit| edit.id == id) {
                    let ranges = outside.ranges().iter();
                    edit.span = ranges.fold(edit.span.clone(), |span, ids| hull(&span, ids));
                }
            }
        });
        self.keep_anchored(|id| !conflicts.contains(&id));
        let new: LineIds = ids.iter().map(|(_, id)| *id..id + 1).collect();
        self.keep_in_doubt(&conflicts, |id| new.around(id).is_some());
        self.keep_moved(&conflicts, &new);
    }

    /// Nothing that we do ourselves settles a doubt about the place of one of these `conflicts`. The
    /// doubt then lasts as long as the new lines next to that place, or else the old ones.
    pub(super) fn keep_in_doubt(
        &mut self,
        conflicts: &HashSet<HunkId>,
        is_new: impl Fn(LineId) -> bool,
    ) {
        let healed =
            self.hunks().iter().filter(|hunk| !hunk.conflict && conflicts.contains(&hunk.id));
        let rivals = healed.map(|hunk| {
            let near = self.links.ids_of(&(hunk.lines.start.saturating_sub(1)..hunk.lines.end + 1));
            let new: LineIds = near.iter().filter(|id| is_new(*id)).map(|id| id..id + 1).collect();
            (hunk.change.members[0], if new.is_empty() { near } else { new })
        });
        self.add_rivals(rivals.collect());
    }

    /// By the index of each edit. Its earlier rivals stay, since an undo can bring those lines back.
    pub(super) fn add_rivals(&mut self, rivals: Vec<(usize, LineIds)>) {
        if !rivals.is_empty() {
            self.update_edits(|edits| {
                for (index, ids) in rivals {
                    edits[index].rivals = [&edits[index].rivals, &ids].into_iter().collect();
                }
            });
        }
    }

    /// Every change, as the hunk that would make it or take it back. The shown hunks come first.
    fn regions(&self) -> Vec<Hunk> {
        let taken: Vec<_> = self.edits.taken().iter().cloned().map(Change::inverted).collect();
        [self.hunks(), &self.hunks_of(&taken), &self.hunks_of(self.edits.rejected())].concat()
    }

    /// Drops edits, and the lines that were in the weave only for them.
    pub(super) fn withdraw(&mut self, ids: &HashSet<HunkId>) {
        if ids.is_empty() {
            return;
        }
        let (leaving, staying): (Vec<_>, Vec<_>) =
            self.edits.iter().partition(|edit| ids.contains(&edit.id));
        let unused = leaving.iter().flat_map(|edit| match edit.fate.is_taken() {
            true => [&edit.old, edit.replaced()],
            false => [&edit.new; 2],
        });
        let used = staying.iter().flat_map(|edit| [&edit.old, &edit.new, edit.replaced()]);
        let linked = self.links.ids_of(&(0..usize::MAX));
        let unused = unused.collect::<LineIds>().without(&used.collect()).without(&linked);
        self.update_edits(|edits| edits.retain(|edit| !ids.contains(&edit.id)));
        let removals: Vec<_> =
            unused.ranges().iter().map(|ids| (ids.clone(), String::new())).collect();
        self.splice_weave(&removals);
    }

    /// The texts that are remembered, and the one that is expected.
    fn for_each_moment(&mut self, update: impl FnMut(&mut Moment)) {
        let expected = self.in_flight.as_mut().map(|sent| &mut Arc::make_mut(sent).expected);
        self.memory.moments().chain(expected).for_each(update);
    }

    /// Replaces sorted ranges of the weave. Returns the ids of each new text.
    fn splice_weave(&mut self, splices: &[(IdRange, String)]) -> Vec<IdRange> {
        let counts: Vec<_> = splices.iter().map(|(_, text)| lines::split(text).count()).collect();
        let renumbering =
            Renumbering::new(splices.iter().map(|(ids, _)| ids.clone()).zip(counts.clone()));
        for (ids, text) in splices.iter().rev() {
            let chars = lines::chars(&self.weave, ids);
            self.weave.remove(chars.clone());
            self.weave.insert(chars.start, text);
        }
        self.links = self.links.renumbered(&renumbering);
        self.for_each_moment(|moment| moment.renumber(&renumbering));
        self.update_edits(|edits| edits.iter_mut().for_each(|edit| edit.renumber(&renumbering)));
        let ids = |(index, count)| renumbering.added(index)..renumbering.added(index) + count;
        counts.into_iter().enumerate().map(ids).collect()
    }
}
