//! Adding lines to the weave and removing them, which is all that renumbers it.

use std::{collections::HashSet, sync::Arc};

use super::{
    Hunk, Patch,
    edits::{Edit, FILE_END, Fate},
    ids::{HunkId, IdRange, LineId, LineIds, Renumbering, hull},
    links::{Link, Run},
};
use crate::text::{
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

impl Patch {
    /// Adds open edits, which are sorted and do not overlap. It drops no other edit: one that
    /// overlaps a new edit combines with it.
    pub(crate) fn add(&mut self, drafts: Vec<Draft>) {
        let places: Vec<_> = drafts.iter().map(|draft| draft.replacement.lines.clone()).collect();
        self.give_ids(&places, true);

        let (total, mut additions) = (lines::count(&self.weave), Vec::new());
        for Draft { replacement: Replacement { lines, text, .. }, original, .. } in &drafts {
            let (gap, ids) = (self.links.ids_between(lines, total), self.links.ids_of(lines));
            let first = ids.iter().next().unwrap_or_else(|| self.free_place(&gap));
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
        let edits = drafts.into_iter().filter_map(|Draft { id, replacement, original }| {
            let (original_ids, new) = (added.next()?, added.next()?);
            let span = Some(original_ids.start..new.end).filter(|span| !span.is_empty());
            Some(Edit {
                id,
                old: original
                    .map_or_else(|| self.links.ids_of(&replacement.lines), |_| original_ids.into()),
                new: new.into(),
                overruled: None,
                span: span.unwrap_or(FILE_END),
                gap: self.links.ids_between(&replacement.lines, total),
                final_newline: replacement.final_newline,
                fate: Fate::NEW,
                news: None,
                is_known_as_edited: false,
            })
        });
        let edits: Vec<_> = edits.collect();
        self.update_edits(|all| all.extend(edits));
    }

    /// Adds the chosen hunks of a patch for the same file, in place of any edits with their ids.
    pub(crate) fn absorb(&mut self, other: &Self, chosen: impl Fn(&Hunk) -> bool) {
        let mut other = other.clone();
        other.rebase(&self.text, Origin::Editor);
        let drafts = other.drafts(chosen);
        self.withdraw(&drafts.iter().map(|draft| draft.id).collect());
        self.add(drafts);
    }

    /// Where new lines go in `gap`: first, but not into the middle of the edit above.
    fn free_place(&self, gap: &IdRange) -> LineId {
        let above = self.edits.iter().take_while(|edit| edit.span.start < gap.start);
        above.map(|edit| edit.span.end).filter(|end| *end <= gap.end).fold(gap.start, usize::max)
    }

    /// Adds the user's own lines at the sorted `places` to the weave, so that an edit can refer to
    /// them. With `with_neighbours`, also the lines that such an edit needs to keep its place.
    pub(super) fn give_ids(&mut self, places: &[LineRange], with_neighbours: bool) {
        let mut chosen = Vec::new();
        for place in places {
            let reach = usize::from(with_neighbours);
            let near = place.start.saturating_sub(reach)..place.end + reach;
            let around = match with_neighbours {
                true => self.links.grow(&near, |link| link != Link::Kept),
                false => place.clone(),
            };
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

        let regions = self.regions();
        let (total, mut additions, mut at) = (lines::count(&self.weave), Vec::new(), 0);
        for run in chosen.iter().filter_map(|line| self.links.at(*line)) {
            at = at.max(run.ids().end);
            if run.link == Link::Typed {
                // The edits that stand above the line in the text stay above it in the weave.
                let gap = self.links.ids_between(&run.lines(), total);
                let above = regions
                    .iter()
                    .filter(|(_, span, lines)| lines.start <= run.line && span.end <= gap.end);
                at = above.map(|(_, span, _)| span.end).fold(at, usize::max);
            }
            let text = match run.link.is_exact() {
                true => String::new(),
                false => lines::terminated(lines::slice(&self.text, &run.lines())),
            };
            additions.push((at..at, text));
        }
        let added = self.splice_weave(&additions);
        let relinked = chosen.iter().zip(added).filter_map(|(line, ids)| {
            let ids = if ids.is_empty() { self.links.at(*line)?.ids() } else { ids };
            Some((*line..line + 1, vec![Run::new(ids, Link::Kept)]))
        });
        self.links = self.links.spliced(relinked);

        // The lines in a conflict's place are still its rivals, now that they have ids.
        let links = self.links.clone();
        self.update_edits(|edits| {
            for (id, _, lines) in regions {
                let first = chosen.partition_point(|line| *line < lines.start);
                if chosen.get(first).is_some_and(|line| lines.contains(line))
                    && let Some(edit) = edits.iter_mut().find(|edit| edit.id == id)
                {
                    let linked = links.ids_of(&lines);
                    edit.span = linked
                        .ranges()
                        .iter()
                        .fold(edit.span.clone(), |span, ids| hull(&span, ids));
                }
            }
        });
    }

    /// For each change its id, its span, and its lines in the user's text.
    fn regions(&self) -> Vec<(HunkId, IdRange, LineRange)> {
        let decided = (0..self.edits.len()).filter(|index| !self.edits[*index].fate.is_open());
        let decided = decided.map(|index| match self.edits[index].fate.is_taken() {
            true => self.edits.combine(&[index], Edit::replaced).inverted(),
            false => self.edits.combine(&[index], |edit| &edit.old),
        });
        let changes = self.edits.open().iter().map(|change| (**change).clone()).chain(decided);
        changes.map(|change| (change.id, change.span.clone(), self.locate(&change).0)).collect()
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
        self.memory.renumber(&renumbering);
        if let Some(sent) = &mut self.in_flight {
            Arc::make_mut(sent).expected.renumber(&renumbering);
        }
        self.update_edits(|edits| edits.iter_mut().for_each(|edit| edit.renumber(&renumbering)));
        let ids = |(index, count)| renumbering.added(index)..renumbering.added(index) + count;
        counts.into_iter().enumerate().map(ids).collect()
    }
}
