//! A patch as it is stored. The weave is kept apart, since it is as long as the file.

use ropey::Rope;
use serde::{Deserialize, Serialize};

use super::{
    Patch,
    edits::{Edit, FILE_END, Fate, Verdict},
    ids::{DecisionId, HunkId, IdRange, LineIds},
    links::{Link, Run},
};
use crate::text::lines;

/// The start and the end of a range of ids.
type Pair = [usize; 2];

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct StoredPatch {
    /// The first id, the length and the link of each run.
    runs: Vec<(usize, usize, Link)>,
    /// The user's lines that are not in the weave.
    own_lines: String,
    has_final_newline: bool,
    edits: Vec<StoredEdit>,
}

#[derive(Debug, Serialize, Deserialize)]
struct StoredEdit {
    id: HunkId,
    old: Vec<Pair>,
    new: Vec<Pair>,
    /// The span and the gap. An edit of only the final newline has neither.
    place: Option<[Pair; 2]>,
    fate: Fate,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    offered_before_reject: Option<DecisionId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    overruled: Option<Vec<Pair>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    overruled_on_disk: Option<Vec<Pair>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    rivals: Vec<Pair>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    final_newline: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    news: Option<Verdict>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_on_disk: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_known_as_edited: bool,
}

impl Patch {
    /// With the weave.
    pub(crate) fn to_stored(&self) -> (StoredPatch, Rope) {
        let pair = |ids: &IdRange| [ids.start, ids.end];
        let pairs = |ids: &LineIds| ids.ranges().iter().map(pair).collect();
        let edit = |edit: &Edit| StoredEdit {
            id: edit.id,
            old: pairs(&edit.old),
            new: pairs(&edit.new),
            place: (edit.span != FILE_END).then(|| [pair(&edit.span), pair(&edit.gap)]),
            fate: edit.fate,
            offered_before_reject: edit.offered_before_reject,
            rivals: pairs(&edit.rivals),
            overruled: edit.overruled.as_ref().map(pairs),
            overruled_on_disk: edit.overruled_on_disk.as_ref().map(pairs),
            final_newline: edit.final_newline,
            news: edit.news.clone(),
            is_on_disk: edit.is_on_disk,
            is_known_as_edited: edit.is_known_as_edited,
        };
        let runs = self.links.runs();
        let own = runs.iter().filter(|run| !run.link.is_exact());
        let stored = StoredPatch {
            runs: runs.iter().map(|run| (run.id, run.len, run.link)).collect(),
            own_lines: lines::terminated(
                own.map(|run| lines::slice(&self.text, &run.lines())).collect(),
            ),
            has_final_newline: lines::is_terminated(&self.text),
            edits: self.edits.iter().map(edit).collect(),
        };
        (stored, self.weave.clone())
    }

    /// `None` if `stored` does not fit `weave`.
    pub(crate) fn from_stored(stored: StoredPatch, weave: Rope) -> Option<Self> {
        let total = lines::count(&weave);
        let range = |[start, end]: Pair| (start <= end && end <= total).then_some(start..end);
        let set = |pairs: Vec<Pair>| pairs.into_iter().map(range).collect::<Option<LineIds>>();

        let (mut text, mut own_lines, mut next_id) =
            (String::new(), lines::split(&stored.own_lines), 0);
        let mut runs = Vec::new();
        for (id, len, link) in stored.runs {
            let run = Run::new(id..id.checked_add(len)?, link);
            next_id = range([id, run.ids().end]).filter(|ids| ids.start >= next_id)?.end;
            if link.is_exact() {
                text.extend(weave.slice(lines::chars(&weave, &run.ids())).chunks());
            } else {
                (0..len).try_for_each(|_| own_lines.next().map(|line| text.push_str(line)))?;
            }
            runs.push(run);
        }
        let text = if stored.has_final_newline { &text } else { lines::content(&text) };

        let optional = |pairs: Option<_>| pairs.map_or(Some(None), |pairs| set(pairs).map(Some));
        let edit = |edit: StoredEdit| {
            let [span, gap] =
                edit.place.map_or([Some(FILE_END), Some(0..0)], |place| place.map(range));
            Some(Edit {
                id: edit.id,
                old: set(edit.old)?,
                new: set(edit.new)?,
                overruled: optional(edit.overruled)?,
                overruled_on_disk: optional(edit.overruled_on_disk)?,
                rivals: set(edit.rivals)?,
                span: span?,
                gap: gap?,
                final_newline: edit.final_newline,
                fate: edit.fate,
                offered_before_reject: edit.offered_before_reject,
                news: edit.news,
                is_on_disk: edit.is_on_disk,
                is_known_as_edited: edit.is_known_as_edited,
            })
        };
        let edits: Vec<_> = stored.edits.into_iter().map(edit).collect::<Option<_>>()?;
        let links = runs.into_iter().collect();
        let mut patch = Self { text: text.into(), weave, links, ..Self::default() };
        patch.update_edits(|all| *all = edits);
        (patch.links.line_count() == lines::count(&patch.text)).then_some(patch)
    }
}
