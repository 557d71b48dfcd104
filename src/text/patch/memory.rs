//! The user's recent texts, with their links. A text that comes back gets its links back, whatever
//! route it took: an editor's undo, a reload, `git stash pop`.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
};

use ropey::Rope;

use super::{
    edits::Edits,
    ids::{HunkId, LineId, Renumbering},
    links::{Link, Links},
};
use crate::text::{
    compare,
    diff::LineEdit,
    lines::{self, LineRange},
    step::Step,
};

const MAX_MOMENTS: usize = 64;
/// Of those, how many may be from within a line. Such typing is many steps, and easy to follow back.
const MAX_KEYSTROKES: usize = 16;
/// How much text the moments may hold that they do not share with the present one.
const MAX_OWN_BYTES: usize = 24 << 20;

#[derive(Clone, Debug, Default)]
pub(super) struct Memory(VecDeque<Arc<Moment>>);

#[derive(Clone, Debug)]
pub(super) struct Moment {
    pub(super) text: Rope,
    pub(super) links: Links,
    /// Only their ids and fates still hold.
    pub(super) edits: Arc<Edits>,
    /// The weave has gained or lost lines since, so some typed lines may have ids by now.
    pub(super) is_renumbered: bool,
    /// The edits whose accept the user has undone by command since, a set for each undo.
    undone: Vec<Arc<HashSet<HunkId>>>,
    is_keystroke: bool,
    own_bytes: usize,
    /// Where the next step took out a block that the user had added, if it did nothing else.
    withdrawn: Option<LineRange>,
}

impl Moment {
    pub(super) fn new(text: Rope, links: Links, edits: Arc<Edits>) -> Self {
        Self {
            text,
            links,
            edits,
            is_renumbered: false,
            undone: Vec::new(),
            is_keystroke: false,
            own_bytes: 0,
            withdrawn: None,
        }
    }

    pub(super) fn is_undone_since(&self, id: HunkId) -> bool {
        self.undone.iter().any(|ids| ids.contains(&id))
    }

    pub(super) fn renumber(&mut self, renumbering: &Renumbering) {
        (self.links, self.is_renumbered) = (self.links.renumbered(renumbering), true);
    }

    /// Lines of the text `now` are getting these ids. Where this moment has the same lines, they do too.
    pub(super) fn share_ids(&mut self, now: &Self, ids: &[(usize, LineId)]) {
        let mut known = HashMap::new();
        let relinked = ids.iter().filter_map(|&(line, id)| {
            let run = now.links.at(line)?;
            let own = match run.link {
                // Typed lines are known only by their text, and a single one says too little.
                Link::Typed => {
                    let [then, typed] = [&*self, now].map(|moment| moment.typed_before(run.id));
                    let is_same = then.len() == typed.len()
                        && *known.entry(run.id).or_insert_with(|| {
                            let own = lines::slice(&self.text, &then);
                            lines::same(&own, &lines::slice(&now.text, &typed))
                        });
                    is_same.then_some(then.start + (line - typed.start))?
                }
                _ => self.links.line_from(run.id),
            };
            let then = self.links.at(own)?;
            let is_same = (then.ids(), then.link.is_exact()) == (run.ids(), run.link.is_exact())
                && self.links.ids_between(&(own..own + 1), LineId::MAX).contains(&id)
                && lines::same(&self.likeness_at(own), &now.likeness_at(line));
            is_same.then_some((own, id))
        });
        self.links = self.links.with_ids(&relinked.collect::<Vec<_>>());
    }

    /// A copy that is pasted above its original gives the same text as one below it. Whether `step`
    /// puts such a block elsewhere than this moment had it.
    pub(super) fn is_belied_by(&self, step: &Step) -> bool {
        self.withdrawn.as_ref().zip(step.only_edit()).is_some_and(
            |(then, LineEdit { old, new })| {
                old.is_empty()
                    && new.len() == then.len()
                    && new.start.abs_diff(then.start) >= then.len()
            },
        )
    }

    /// What tells a line from others. Of two similar functions, either may stand in for a third, so a
    /// stand-in comes with those above it.
    fn likeness_at(&self, line: usize) -> String {
        const REACH: usize = 40;
        let is_stand_in = self.links.at(line).is_some_and(|run| run.link.is_stand_in());
        let first =
            self.links.grow(&(line..line + 1), |link| is_stand_in && link.is_stand_in()).start;
        lines::terminated(lines::slice(
            &self.text,
            &(first.max(line.saturating_sub(REACH))..line + 1),
        ))
    }

    fn typed_before(&self, id: LineId) -> LineRange {
        self.links.line_until(id)..self.links.line_from(id)
    }
}

impl Memory {
    /// Keeps the moment before `step`.
    pub(super) fn keep(&mut self, moment: Moment, step: &Step) {
        let (before, after) = (step.before.len_bytes(), step.after.len_bytes());
        let own_bytes = if step.is_reported() { before.saturating_sub(after) } else { before };
        let is_typed =
            |lines: &LineRange| moment.links.within(lines).all(|run| run.link == Link::Typed);
        let withdrawn = step.only_edit().filter(|edit| edit.new.is_empty() && edit.old.len() > 1);
        let withdrawn = withdrawn.map(|edit| edit.old.clone()).filter(is_typed);
        // The same step can come twice: with its range, and then as a revert.
        let earlier = self.0.pop_back_if(|last| last.text.is_instance(&moment.text));
        self.0.push_back(Arc::new(Moment {
            withdrawn: withdrawn.or_else(|| earlier?.withdrawn.clone()),
            is_keystroke: step.is_in_one_line(),
            own_bytes,
            ..moment
        }));

        if self.0.iter().filter(|moment| moment.is_keystroke).count() > MAX_KEYSTROKES
            && let Some(oldest) = self.0.iter().position(|moment| moment.is_keystroke)
        {
            self.0.remove(oldest);
        }
        let own_bytes = |moments: &VecDeque<Arc<Moment>>| -> usize {
            moments.iter().map(|moment| moment.own_bytes).sum()
        };
        while self.0.len() > MAX_MOMENTS || (self.0.len() > 1 && own_bytes(&self.0) > MAX_OWN_BYTES)
        {
            self.0.pop_front();
        }
    }

    /// Keeps a moment that no step came after.
    pub(super) fn push(&mut self, moment: Moment) {
        self.0.push_back(Arc::new(moment));
    }

    pub(super) fn pop(&mut self) -> Option<Arc<Moment>> {
        self.0.pop_back()
    }

    /// Takes out the latest moment that had this text.
    pub(super) fn recall(&mut self, text: &Rope) -> Option<Arc<Moment>> {
        self.0.remove(self.latest_with(text)?)
    }

    fn latest_with(&self, text: &Rope) -> Option<usize> {
        self.0.iter().rposition(|moment| {
            moment.text.len_lines() == text.len_lines() && compare::equal(&moment.text, text)
        })
    }

    /// Drops the moments after the latest that had this text.
    pub(super) fn forget_since(&mut self, text: &Rope) {
        if let Some(index) = self.latest_with(text) {
            self.0.truncate(index + 1);
        }
    }

    /// Drops the moments that had an accept which was never saved, and is no accept `now`.
    pub(super) fn forget_discarded(&mut self, now: &Edits) {
        let open = now.iter().filter(|edit| edit.fate.is_open() && !edit.is_on_disk);
        let open: HashSet<_> = open.map(|edit| edit.id).collect();
        self.0.retain(|moment| {
            !moment.edits.iter().any(|edit| edit.fate.is_unsaved() && open.contains(&edit.id))
        });
    }

    pub(super) fn note_undo(&mut self, ids: &Arc<HashSet<HunkId>>) {
        self.moments().for_each(|moment| moment.undone.push(ids.clone()));
    }

    pub(super) fn moments(&mut self) -> impl Iterator<Item = &mut Moment> {
        self.0.iter_mut().map(Arc::make_mut)
    }
}
