//! The agent's edits to one file, which stay with their lines whatever the user does to the text.
//!
//! The **weave** holds, in order, every line that an edit may refer to: the file as the agent found
//! it, and the lines that the agent wrote. A line's id is its number there. An **edit** names the
//! ids that it removes and adds, and **links** say which id each of the user's lines is. Typing
//! changes only the links. The hunks, their places and their conflicts are derived from the three,
//! and never stored. `docs/architecture.md` has a worked example.

mod cut;
mod decide;
mod edits;
mod few;
mod follow;
mod ids;
mod links;
mod locate;
mod memory;
mod moved;
mod propose;
mod relink;
mod stored;
#[cfg(test)]
mod tests;
mod weave;

use std::{
    collections::HashSet,
    sync::{Arc, OnceLock},
};

use ropey::Rope;

use self::{
    cut::Cut,
    decide::InFlight,
    edits::{Change, Edit, Edits},
    ids::LineIds,
    links::{Link, Links, Run},
    locate::State,
    memory::Memory,
};
pub(crate) use self::{
    edits::{Fate, Verdict},
    ids::{DecisionId, HunkId},
    propose::Stale,
    stored::StoredPatch,
    weave::Draft,
};
use super::{
    lines::{self, LineRange},
    splice::{self, Replacement, Splice},
    step::Step,
};

/// Cheap to clone.
#[derive(Clone, Debug, Default)]
pub(crate) struct Patch {
    /// The user's text.
    text: Rope,
    /// Every line of it is terminated.
    weave: Rope,
    links: Links,
    edits: Arc<Edits>,
    memory: Memory,
    in_flight: Option<Arc<InFlight>>,
    /// The patch before the last change, if that change brought the text of the disk.
    before_reload: Option<Arc<Self>>,
    /// The editor's steps from this text, which were taken for a reload and so not followed.
    doubted_steps: Arc<[Step]>,
    cut: Option<Arc<Cut>>,
    /// The editor has not changed the text since it closed the file.
    was_closed: bool,
    /// The last change of the text was an accept or an undo.
    is_as_decided: bool,
    /// The rejects since the text last changed.
    last_rejects: Vec<DecisionId>,
    hunks: OnceLock<Arc<Vec<Hunk>>>,
    view: OnceLock<Rope>,
    /// Of the user's text.
    has_cr: OnceLock<bool>,
}

/// Whole changed lines, with no context. Hunks are sorted, and never overlap.
#[derive(Clone, Debug)]
pub(crate) struct Hunk {
    pub(crate) id: HunkId,
    /// Where it is in the user's text.
    pub(crate) lines: LineRange,
    /// Those are not the lines that it was written to replace.
    pub(crate) conflict: bool,
    change: Change,
}

impl Hunk {
    /// Equal in two versions of a patch if the hunk has stayed as it was.
    fn place(&self) -> (HunkId, &LineRange, bool) {
        (self.id, &self.lines, self.conflict)
    }
}

impl Patch {
    pub(crate) fn new(text: Rope) -> Self {
        let mut weave = text.clone();
        if !lines::is_terminated(&weave) {
            weave.insert(weave.len_chars(), lines::ending_near(&text, usize::MAX));
        }
        let links = std::iter::once(Run::new(0..lines::count(&text), Link::Kept)).collect();
        Self { text, weave, links, ..Self::default() }
    }

    pub(crate) fn between(text: Rope, wanted: &Rope) -> Self {
        let mut patch = Self::new(text);
        patch.propose(wanted);
        patch
    }

    /// The user's text.
    pub(crate) fn text(&self) -> &Rope {
        &self.text
    }

    /// The undecided changes that are not in the user's text.
    pub(crate) fn hunks(&self) -> &[Hunk] {
        self.hunks.get_or_init(|| self.hunks_of(self.edits.open()).into())
    }

    fn hunks_of(&self, changes: &[Change]) -> Vec<Hunk> {
        let mut end = 0;
        let hunks = changes.iter().filter_map(|change| {
            let (lines, state) = self.locate_as_shown(change);
            let conflict = match state {
                State::Pending => false,
                State::Conflict => true,
                State::Applied | State::Void => return None,
            };
            // Where two changes have the same typed lines in their place, the first gets them.
            let lines = lines.start.max(end)..lines.end.max(end);
            end = lines.end;
            Some(Hunk { id: change.id, lines, conflict, change: change.clone() })
        });
        let mut found = Vec::with_capacity(changes.len());
        found.extend(hunks);
        found
    }

    /// The user's text with the hunks applied. In a conflict the user's lines stay.
    pub(crate) fn view(&self) -> Rope {
        self.view.get_or_init(|| self.text_with(|hunk| !hunk.conflict)).clone()
    }

    pub(crate) fn text_with(&self, chosen: impl Fn(&Hunk) -> bool) -> Rope {
        splice::apply(&self.text, &self.splices(self.hunks().iter().filter(|hunk| chosen(hunk))))
    }

    pub(crate) fn splices<'a>(&self, hunks: impl IntoIterator<Item = &'a Hunk>) -> Vec<Splice> {
        splice::splices(&self.text, hunks.into_iter().map(|hunk| self.replacement(hunk)))
    }

    /// The lines that a hunk was written to replace.
    pub(crate) fn original(&self, hunk: &Hunk) -> String {
        self.text_of(&hunk.change.before)
    }

    pub(crate) fn replacement(&self, hunk: &Hunk) -> Replacement {
        let Change { after, final_newline, .. } = &hunk.change;
        Replacement {
            lines: hunk.lines.clone(),
            text: self.text_of(after),
            final_newline: *final_newline,
        }
    }

    /// The chosen hunks, to [add](Self::add) to another patch on the same text.
    pub(crate) fn drafts(&self, chosen: impl Fn(&Hunk) -> bool) -> Vec<Draft> {
        let draft = |hunk: &Hunk| Draft {
            id: hunk.id,
            replacement: self.replacement(hunk),
            original: hunk.conflict.then(|| self.original(hunk)),
        };
        self.hunks().iter().filter(|hunk| chosen(hunk)).map(draft).collect()
    }

    /// Every edit's id and fate, also of those that are no hunk.
    pub(crate) fn fates(&self) -> impl Iterator<Item = (HunkId, Fate)> {
        self.edits.iter().map(|edit| (edit.id, edit.fate))
    }

    /// Differs between two versions if an edit or a fate does.
    pub(crate) fn decided_state(&self) -> u64 {
        self.edits.decided_state()
    }

    /// The ids of the edits that make up these hunks.
    fn members<'a>(&self, hunks: impl IntoIterator<Item = &'a Hunk>) -> HashSet<HunkId> {
        let members = hunks.into_iter().flat_map(|hunk| &hunk.change.members);
        members.map(|member| self.edits[*member].id).collect()
    }

    fn text_of(&self, ids: &LineIds) -> String {
        ids.ranges().iter().map(|ids| lines::slice(&self.weave, ids)).collect()
    }

    fn update_edits(&mut self, update: impl FnOnce(&mut Vec<Edit>)) {
        (self.hunks, self.view, self.before_reload) = Default::default();
        Edits::update(&mut self.edits, update);
    }

    fn forget_derived(&mut self) {
        (self.hunks, self.view, self.has_cr, self.last_rejects, self.is_as_decided) =
            Default::default();
    }
}
