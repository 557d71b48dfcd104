//! To cut lines looks the same as to make their removal, to undo their accept or to redo it. Only
//! the paste shows that the user was moving them.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use ropey::Rope;

use super::{
    Patch,
    edits::{Edits, Fate, Verdict},
    ids::{HunkId, LineIds},
    locate::State,
    moved::is_removal,
    weave::Reach,
};
use crate::text::{
    diff::LineEdit,
    lines::{self, LineRange},
    step::{Origin, Step},
};

/// How often each line occurs, without its indentation. The order is left out, since a diff may take
/// a block to begin at any line that the next block repeats.
type Code = HashMap<String, usize>;

/// Lines that the user has taken out, with a bearing on some edit.
#[derive(Debug)]
pub(super) struct Cut {
    code: Code,
    /// A single line may well be written again by chance, which must not make a hunk go.
    may_restore_accepts: bool,
    /// The hunks that only remove lines, and were shown before the cut.
    removals: HashSet<HunkId>,
    before: Arc<Edits>,
    after: Arc<Edits>,
}

impl Patch {
    /// For a `step` that has been followed, with the patch as it was `earlier`.
    pub(super) fn watch_for_move(&mut self, step: &Step, earlier: &Self) {
        let has_decided = !self.edits.stand_as(&earlier.edits);
        // Finding the lines of an unreported step takes a diff.
        let is_worth_a_look = step.is_reported() || has_decided || self.cut.is_some();
        if step.origin == Origin::Disk || step.is_in_one_line() || !is_worth_a_look {
            return;
        }
        let (old, new): (Vec<_>, Vec<_>) =
            step.edits().into_iter().map(|LineEdit { old, new }| (old, new)).unzip();
        let (before, after) = ((&step.before, &old[..]), (&step.after, &new[..]));
        if step.after.len_bytes() < step.before.len_bytes() {
            self.cut = None;
            let removals: Vec<_> =
                earlier.hunks().iter().filter(|hunk| is_removal(&hunk.change)).collect();
            if has_decided || !removals.is_empty() {
                let code = surplus(before, after);
                let is_of_removal = removals.iter().any(|hunk| old.contains(&hunk.lines));
                self.cut = Some(Arc::new(Cut {
                    may_restore_accepts: is_of_removal || code.values().sum::<usize>() > 1,
                    code,
                    removals: removals.iter().map(|hunk| hunk.id).collect(),
                    before: earlier.edits.clone(),
                    after: self.edits.clone(),
                }));
            }
        } else if let Some(cut) = self.cut.take() {
            let code = surplus(after, before);
            if code.is_empty() {
                self.cut = Some(cut);
            } else if code == cut.code
                && surplus(before, after).is_empty()
                && self.edits.stand_as(&cut.after)
            {
                self.paste(&cut, &new);
            }
        }
    }

    fn paste(&mut self, cut: &Cut, places: &[LineRange]) {
        if !cut.before.stand_as(&cut.after) {
            self.restore_fates(&cut.before, cut.may_restore_accepts);
        }
        let mut removals = self.edits.open().iter().filter(|own| cut.removals.contains(&own.id));
        if removals.any(|removal| self.locate(removal).1 == State::Applied) {
            self.give_ids(places, Reach::None);
            let ids: Vec<_> = places.iter().map(|place| self.links.ids_of(place)).collect();
            self.keep_moved(&cut.removals, &ids.iter().collect());
        }
    }

    fn restore_fates(&mut self, earlier: &Edits, may_accept: bool) {
        let earlier: HashMap<_, _> = earlier.iter().map(|edit| (edit.id, edit)).collect();
        let mut spans = Vec::new();
        self.update_edits(|edits| {
            for edit in edits {
                let was = earlier.get(&edit.id).filter(|was| may_accept || was.fate.is_open());
                let Some(was) = was.filter(|was| was.fate.is_open() != edit.fate.is_open()) else {
                    continue;
                };
                // The model and the disk may have had the cut meanwhile.
                let correction =
                    if was.fate.is_open() { Verdict::Undone } else { Verdict::Accepted };
                edit.news = if edit.news.is_some() { was.news.clone() } else { Some(correction) };
                edit.fate = was.fate;
                if let Fate::Accepted { is_saved, .. } = &mut edit.fate {
                    *is_saved &= edit.is_on_disk;
                }
                spans.push(edit.span.clone());
            }
        });
        self.settle_spans(&spans.into_iter().collect::<LineIds>());
    }
}

/// The lines with text that one side of a step has more of than the other.
fn surplus(own: (&Rope, &[LineRange]), other: (&Rope, &[LineRange])) -> Code {
    let [own, other] = [own, other].map(|(text, places)| -> String {
        places.iter().map(|place| lines::terminated(lines::slice(text, place))).collect()
    });
    let mut code = Code::new();
    for line in own.lines() {
        *code.entry(line.trim().into()).or_default() += 1;
    }
    for line in other.lines() {
        code.get_mut(line.trim()).into_iter().for_each(|count| *count = count.saturating_sub(1));
    }
    code.retain(|line, count| !line.is_empty() && *count > 0);
    code
}
