//! The agent's edits to one file, decided or not, and how edits on top of each other combine.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::{Arc, OnceLock},
};

use serde::{Deserialize, Serialize};

use super::{
    few::Few,
    ids::{DecisionId, HunkId, IdRange, LineId, LineIds, Renumbering, hull, shifted},
};

/// What the user has decided. Whether the change is in their text is not stored, but derived.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Fate {
    Open {
        /// The accept that sent it to the editor, if that is yet to land or was taken back.
        offered: Option<DecisionId>,
    },
    Accepted {
        decision: DecisionId,
        is_saved: bool,
        /// The accept was taken back once, and then the text returned.
        is_redone: bool,
    },
    /// The user made the same change themselves, and the agent has built on that.
    Made,
    Rejected {
        decision: DecisionId,
    },
}

/// What became of a hunk, for the model's next turn.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Verdict {
    Accepted,
    Rejected { reason: Option<String> },
    Undone,
    Restored,
    EditedByHand,
    MadeByHand,
}

impl Fate {
    pub(crate) const NEW: Self = Self::Open { offered: None };

    pub(crate) fn accepted(decision: DecisionId) -> Self {
        Self::Accepted { decision, is_saved: false, is_redone: false }
    }

    pub(crate) fn is_open(self) -> bool {
        matches!(self, Self::Open { .. })
    }

    /// Whether the change is meant to be in the user's text.
    pub(crate) fn is_taken(self) -> bool {
        matches!(self, Self::Accepted { .. } | Self::Made)
    }

    pub(crate) fn is_rejected(self) -> bool {
        matches!(self, Self::Rejected { .. })
    }

    pub(crate) fn is_unsaved(self) -> bool {
        matches!(self, Self::Accepted { is_saved: false, .. })
    }

    /// The decision that an undo could take back.
    pub(crate) fn decision(self) -> Option<DecisionId> {
        match self {
            Self::Accepted { decision, .. } | Self::Rejected { decision } => Some(decision),
            Self::Open { .. } | Self::Made => None,
        }
    }

    pub(crate) fn taken_back(self) -> Self {
        Self::Open { offered: self.decision() }
    }

    pub(crate) fn saved(mut self) -> Self {
        if let Self::Accepted { is_saved, .. } = &mut self {
            *is_saved = true;
        }
        self
    }
}

#[derive(Clone, Debug)]
pub(super) struct Edit {
    pub(super) id: HunkId,
    pub(super) old: LineIds,
    pub(super) new: LineIds,
    /// If it was accepted as a conflict, the user's lines that it replaced instead of `old`.
    pub(super) overruled: Option<LineIds>,
    /// The same, when the file was last saved.
    pub(super) overruled_on_disk: Option<LineIds>,
    /// Lines of the user's outside the span that put its place in doubt, for as long as they are there.
    /// Its own new lines here mean that it never had a place.
    pub(super) rivals: LineIds,
    /// Covers the old, the new and the overruled lines. Any other line of the user's in here makes a conflict.
    pub(super) span: IdRange,
    /// The ids between the two lines that were its neighbours when it was written.
    pub(super) gap: IdRange,
    pub(super) final_newline: Option<bool>,
    pub(super) fate: Fate,
    /// The accept that had sent it before a reject. The editor's undo can still bring that text back.
    pub(super) offered_before_reject: Option<DecisionId>,
    /// It was accepted when the file was last saved.
    pub(super) is_on_disk: bool,
    /// What the model has yet to be told.
    pub(super) news: Option<Verdict>,
    /// The model has been told that the user changed these lines.
    pub(super) is_known_as_edited: bool,
}

/// The span of an edit that changes only the final newline.
pub(super) const FILE_END: IdRange = LineId::MAX..LineId::MAX;

/// What one edit does, or several whose spans overlap.
#[derive(Clone, Debug)]
pub(super) struct Change {
    /// Indexes into [`Edits`], the oldest edit first.
    pub(super) members: Few<usize>,
    /// That of the latest edit.
    pub(super) id: HunkId,
    pub(super) before: LineIds,
    pub(super) after: LineIds,
    pub(super) span: IdRange,
    pub(super) gap: IdRange,
    pub(super) final_newline: Option<bool>,
}

/// Sorted by span. Typing rarely changes an edit, so what follows from the edits is kept with them.
#[derive(Debug, Default)]
pub(super) struct Edits {
    list: Vec<Edit>,
    open: OnceLock<Vec<Change>>,
    taken: OnceLock<Vec<Change>>,
    rejected: OnceLock<Vec<Change>>,
    absent: OnceLock<LineIds>,
    decided_state: OnceLock<u64>,
}

impl Edit {
    pub(super) fn renumber(&mut self, renumbering: &Renumbering) {
        if self.span == FILE_END {
            return;
        }
        if !self.rivals.is_empty() {
            renumbering.apply(&mut self.rivals);
        }
        self.overruled_on_disk.iter_mut().for_each(|ids| renumbering.apply(ids));
        // This is nearly every edit of the file.
        if let Some(by) = renumbering.shift_of(&hull(&self.span, &self.gap)) {
            self.old.shift(by);
            self.new.shift(by);
            self.overruled.iter_mut().for_each(|ids| ids.shift(by));
            (self.span, self.gap) = (shifted(&self.span, by), shifted(&self.gap, by));
            return;
        }
        for ids in [&mut self.old, &mut self.new].into_iter().chain(&mut self.overruled) {
            renumbering.apply(ids);
        }
        self.span = renumbering.above(self.span.start)..renumbering.below_previous(self.span.end);
        self.gap = renumbering.below_previous(self.gap.start)..renumbering.above(self.gap.end);
    }

    /// The lines that accepting it took out of the user's text.
    pub(super) fn replaced(&self) -> &LineIds {
        self.overruled.as_ref().unwrap_or(&self.old)
    }

    pub(super) fn decide(&mut self, fate: Fate, news: Verdict) {
        (self.fate, self.news, self.is_known_as_edited) = (fate, Some(news), false);
    }
}

impl Change {
    pub(super) fn inverted(self) -> Self {
        let final_newline = self.final_newline.map(|wish| !wish);
        Self { before: self.after, after: self.before, final_newline, ..self }
    }
}

impl std::ops::Deref for Edits {
    type Target = [Edit];

    fn deref(&self) -> &[Edit] {
        &self.list
    }
}

impl Edits {
    /// Changes the edits, which may be shared with other versions of the patch.
    pub(super) fn update(this: &mut Arc<Self>, update: impl FnOnce(&mut Vec<Edit>)) {
        let mut list = match Arc::get_mut(this) {
            Some(edits) => std::mem::take(&mut edits.list),
            None => {
                // Most updates add an edit, which would otherwise copy the list again.
                let mut list = Vec::with_capacity(this.list.len() + 1);
                list.extend_from_slice(&this.list);
                list
            }
        };
        update(&mut list);
        list.sort_by_key(|edit| (edit.span.start, edit.id));
        *this = Arc::new(Self { list, ..Self::default() });
    }

    pub(super) fn decided_state(&self) -> u64 {
        *self.decided_state.get_or_init(|| {
            let mut hasher = DefaultHasher::new();
            for edit in &self.list {
                edit.id.hash(&mut hasher);
                if edit.fate != Fate::NEW {
                    edit.fate.hash(&mut hasher);
                }
            }
            hasher.finish()
        })
    }

    /// Whether the same edits are open, and the same are taken.
    pub(super) fn stand_as(&self, other: &Self) -> bool {
        let standing = |edit: &Edit| (edit.id, edit.fate.is_open(), edit.fate.is_taken());
        std::ptr::eq(self, other) || self.iter().map(standing).eq(other.iter().map(standing))
    }

    /// The undecided changes, in order.
    pub(super) fn open(&self) -> &[Change] {
        self.open.get_or_init(|| self.changes(|edit| edit.fate.is_open(), |edit| &edit.old))
    }

    /// The changes that are meant to be in the user's text, in order.
    pub(super) fn taken(&self) -> &[Change] {
        self.taken.get_or_init(|| self.changes(|edit| edit.fate.is_taken(), Edit::replaced))
    }

    /// The changes that an undo could open again, in order.
    pub(super) fn rejected(&self) -> &[Change] {
        self.rejected.get_or_init(|| self.changes(|edit| edit.fate.is_rejected(), |edit| &edit.old))
    }

    /// The lines that are not meant to be in the user's text.
    pub(super) fn absent(&self) -> &LineIds {
        self.absent.get_or_init(|| {
            let sides = self.list.iter().flat_map(|edit| match edit.fate.is_taken() {
                true => [&edit.old, edit.replaced()],
                false => [&edit.new; 2],
            });
            sides.collect()
        })
    }

    /// Combines the `chosen` edits wherever their spans overlap.
    pub(super) fn changes(
        &self,
        chosen: impl Fn(&Edit) -> bool,
        old: impl Fn(&Edit) -> &LineIds,
    ) -> Vec<Change> {
        let mut indexes = (0..self.list.len()).filter(|index| chosen(&self[*index])).peekable();
        let (mut changes, mut members) = (Vec::with_capacity(self.list.len()), Vec::new());
        while let Some(first) = indexes.next() {
            let mut end = self[first].span.end;
            members.clear();
            members.push(first);
            while let Some(next) = indexes.next_if(|next| self[*next].span.start < end) {
                end = end.max(self[next].span.end);
                members.push(next);
            }
            members.sort_by_key(|index| self[*index].id);
            changes.push(self.combine(&members, &old));
        }
        changes
    }

    /// A line that one edit adds and another removes is on neither side. `members` is not empty.
    pub(super) fn combine(&self, members: &[usize], old: impl Fn(&Edit) -> &LineIds) -> Change {
        let first = &self[members[0]];
        let mut change = Change {
            members: members.into(),
            id: first.id,
            before: old(first).clone(),
            after: first.new.clone(),
            span: first.span.clone(),
            gap: first.gap.clone(),
            final_newline: first.final_newline,
        };
        if members.len() > 1 {
            let edits = || members.iter().map(|index| &self[*index]);
            let removed: LineIds = edits().map(&old).collect();
            let added: LineIds = edits().map(|edit| &edit.new).collect();
            let dropped: LineIds = edits().flat_map(|edit| [&edit.old, old(edit)]).collect();
            (change.before, change.after) = (removed.without(&added), added.without(&dropped));
            for edit in edits() {
                (change.span, change.gap) =
                    (hull(&change.span, &edit.span), hull(&change.gap, &edit.gap));
                (change.id, change.final_newline) =
                    (edit.id, edit.final_newline.or(change.final_newline));
            }
        }
        change
    }

    /// The member of `change` at `position`, and the later ones that were written on top of it.
    pub(super) fn with_dependents(&self, change: &Change, position: usize) -> Vec<usize> {
        let mut members = vec![change.members[position]];
        let mut span = self[members[0]].span.clone();
        for &later in &change.members[position + 1..] {
            if overlap(&span, &self[later].span) {
                span = hull(&span, &self[later].span);
                members.push(later);
            }
        }
        members
    }
}

pub(super) fn overlap(a: &IdRange, b: &IdRange) -> bool {
    a.start < b.end && b.start < a.end
}
