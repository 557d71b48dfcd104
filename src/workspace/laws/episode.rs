//! Plays steps on a [`Desk`], keeps track of what is true, and checks the laws after each.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use serde::{Deserialize, Serialize};

use super::{
    code::{self, Author, Change, Line, Splice, Style},
    desk::{Desk, Replacements, Shown},
};
use crate::{text::patch::HunkId, workspace::Undo};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Script {
    pub style: Style,
    pub bodies: Vec<usize>,
    /// See [`Author`].
    #[serde(default)]
    pub is_tidy: bool,
    pub crlf: bool,
    pub splits_reports: bool,
    /// The user and the agent keep to different functions.
    pub apart: bool,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Propose(Change),
    Type(Change),
    /// Another program changes the file.
    Pull(Change),
    /// Changes that are then taken back.
    Wander(Vec<Change>, Route),
    /// Removes a line, and types it again key by key.
    Retype(Change),
    /// Cuts a function, and pastes it above another.
    Move(Change),
    /// The hunks whose bits are set.
    Accept(u8),
    /// An accept, the editor's undo, and its redo.
    Waver(u8),
    Reject(u8),
    Undo,
    EditorUndo,
    EditorRedo,
    Save,
    Close,
    Restart,
    /// The user types and saves, and the server is killed before it stores that.
    Crash(Change),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Route {
    EditorUndo,
    OneChange,
    /// As `git stash` and `git stash pop` do.
    Disk,
}

pub struct Episode {
    desk: Desk,
    author: Author,
    ending: &'static str,
    apart: bool,
    /// The user's version of the file.
    code: Vec<Line>,
    on_disk: Vec<Line>,
    undo: Vec<(Replacements, Vec<Line>)>,
    redo: Vec<(Replacements, Vec<Line>)>,
    pub hunks: Vec<Shown>,
    /// The functions that each hunk was written for.
    homes: HashMap<HunkId, HashSet<usize>>,
    /// The lines that the agent has set out to remove.
    doomed: HashSet<Line>,
    /// The function of each line that the agent's hunks add.
    additions: HashMap<HunkId, Vec<Line>>,
    /// Each proposal: an id above those that it made, its functions, and the text that it wanted.
    proposals: Vec<(HunkId, HashSet<usize>, Vec<Line>)>,
    agents_functions: HashSet<usize>,
    /// Some function has lost its shape, so the text no longer shows which function a line is in.
    is_garbled: bool,
    /// Each time that the user had a text: an id above those that there were, and the hunks then.
    past: HashMap<String, Vec<(HunkId, Vec<HunkId>)>>,
    /// The lines that each accepted hunk replaced.
    replaced: Vec<(HunkId, Vec<Line>)>,
    /// The hunks that were accepted as conflicts.
    overruled: Vec<HunkId>,
}

impl Episode {
    pub fn new(script: &Script) -> Self {
        let (mut author, ending) =
            (Author::new(script.style, script.is_tidy), if script.crlf { "\r\n" } else { "\n" });
        let code = author.file(&script.bodies);
        let mut desk = Desk::new(&code::text(&code, ending));
        desk.splits_reports = script.splits_reports;
        let (undo, redo, hunks, homes, doomed, additions, replaced, overruled) = Default::default();
        let (apart, on_disk) = (script.apart, code.clone());
        Self {
            desk,
            author,
            ending,
            apart,
            code,
            on_disk,
            undo,
            redo,
            hunks,
            homes,
            doomed,
            additions,
            proposals: Vec::new(),
            agents_functions: HashSet::new(),
            is_garbled: false,
            past: HashMap::new(),
            replaced,
            overruled,
        }
    }

    pub fn story(&self) -> String {
        let lines = self.code.iter().enumerate();
        let lines = lines.map(|(at, line)| format!("{at:3} {:3} {}\n", line.function, line.text));
        format!("{}{:?}\n", lines.collect::<String>(), self.hunks)
    }

    pub fn play(&mut self, step: &Step) {
        let (before, code) = (self.hunks.clone(), self.code.clone());
        match step {
            Step::Propose(change) => self.propose(*change),
            Step::Type(change) => _ = self.type_in(*change),
            Step::Pull(change) => self.pull(&[*change]),
            Step::Wander(changes, route) => self.wander(changes, *route),
            Step::Retype(change) => self.retype(*change),
            Step::Move(change) => self.move_function(*change),
            Step::Accept(bits) => _ = self.accept(*bits),
            Step::Waver(bits) => self.waver(*bits),
            Step::Reject(bits) => self.reject(*bits),
            Step::Undo => self.undo(),
            Step::EditorUndo => self.travel(true),
            Step::EditorRedo => self.travel(false),
            Step::Save => self.save(),
            Step::Close => {
                self.desk.close();
                self.code = self.on_disk.clone();
                (self.undo, self.redo) = Default::default();
            }
            Step::Restart => {
                self.desk.restart(self.desk.stored());
                assert_eq!(self.desk.hunks(), before, "a restart changed the hunks");
            }
            Step::Crash(change) => {
                self.save();
                let stored = self.desk.stored();
                self.type_in(*change);
                self.save();
                self.desk.restart(stored);
            }
        }
        self.hunks = self.desk.hunks();
        self.trace_new_hunks();
        assert_eq!(self.desk.text(), self.text(&self.code), "the user's text is not theirs");
        self.is_garbled |= !is_whole(&self.code) || !is_whole(&self.view());
        self.assert_hunks_are_home();
        if !matches!(step, Step::Propose(_) | Step::Accept(_) | Step::Waver(_) | Step::Reject(_)) {
            self.assert_none_left(step, &before, &code);
        }
        self.note_text();
    }

    fn note_text(&mut self) {
        let hunks = ids(&self.desk.hunks());
        self.past.entry(self.desk.text()).or_default().push((HunkId::fresh(), hunks));
    }

    /// A proposal that cancels an undone hunk shows only once the accepted text has returned.
    fn trace_new_hunks(&mut self) {
        for Shown { id, .. } in &self.hunks {
            if !self.homes.contains_key(id) {
                let (_, homes, wanted) = self.proposals.iter().find(|own| *id < own.0).unwrap();
                let lines = wanted.iter().filter(|line| homes.contains(&line.function));
                self.additions.insert(*id, lines.cloned().collect());
                self.homes.insert(*id, homes.clone());
            }
        }
    }

    fn text(&self, code: &[Line]) -> String {
        code::text(code, self.ending)
    }

    /// The user's code with these hunks applied.
    fn applied<'a>(&self, hunks: impl DoubleEndedIterator<Item = &'a Shown>) -> Vec<Line> {
        let mut code = self.code.clone();
        for hunk in hunks.rev() {
            code.splice(hunk.lines.clone(), self.added_by(hunk));
        }
        code
    }

    fn added_by(&self, hunk: &Shown) -> Vec<Line> {
        let known = &self.additions[&hunk.id];
        if code::text(known, "\n") == hunk.new {
            return known.clone();
        }
        // It does the work of several hunks by now.
        let mut inside = None;
        let line = |text: &str| {
            if code::is_header(text) {
                let mut written = self.additions.values().flatten();
                inside = written.find(|line| line.text == text).map(|line| line.function);
            }
            let own = known.iter().find(|line| line.text == text).map(|line| line.function);
            let own = own.or(inside);
            let near = self.code.get(hunk.lines.start).or(self.code.last());
            Line {
                text: text.into(),
                function: own.or(near.map(|line| line.function)).unwrap_or(0),
            }
        };
        hunk.new.lines().map(line).collect()
    }

    fn view(&self) -> Vec<Line> {
        self.applied(self.hunks.iter().filter(|hunk| !hunk.conflict))
    }

    fn propose(&mut self, change: Change) {
        let (mut view, apart) = (self.view(), self.apart);
        let is_own = |function| !apart || is_agents(function);
        let Some(Splice { lines, new }) = self.author.splice(&view, change, "agent", is_own) else {
            return;
        };
        let function = new.first().unwrap_or_else(|| &view[lines.start]).function;
        if matches!(change.kind, code::Kind::PasteAbove | code::Kind::PasteBelow) {
            self.agents_functions.insert(function);
        }
        self.doomed.extend(view.splice(lines, new));
        self.desk.propose(&self.text(&view));
        assert_eq!(self.desk.agents_text(), self.text(&view), "that is not what was proposed");

        let hunks = self.desk.hunks();
        let has_gone = |old: &&Shown| hunks.iter().all(|hunk| hunk.id != old.id);
        let gone = self.hunks.iter().filter(has_gone).flat_map(|old| self.homes[&old.id].clone());
        let homes: HashSet<_> = gone.chain([function]).collect();
        let is_overruled =
            self.hunks.iter().filter(has_gone).any(|old| self.overruled.contains(&old.id));
        let mut shift = 0_isize;
        for hunk in hunks.iter().filter(|hunk| !hunk.conflict) {
            self.overruled
                .extend((is_overruled && !self.homes.contains_key(&hunk.id)).then_some(hunk.id));
            let (start, count) =
                (hunk.lines.start.strict_add_signed(shift), hunk.new.lines().count());
            shift += count.cast_signed() - hunk.lines.len().cast_signed();
            if !self.homes.contains_key(&hunk.id) {
                // The agent hands over only a text, and of equal lines the diff may remove any.
                let removed = &self.code[hunk.lines.clone()];
                let is_meant = |line: &Line| self.doomed.iter().any(|own| own.text == line.text);
                assert!(removed.iter().all(is_meant), "{hunk:?} removes more than was meant");
                self.doomed.extend(removed.iter().cloned());
                let around = &view[start..start + count];
                let functions = removed.iter().chain(around).map(|line| line.function);
                self.homes.insert(hunk.id, functions.chain(homes.iter().copied()).collect());
            }
            self.additions.entry(hunk.id).or_insert_with(|| view[start..start + count].to_vec());
        }
        self.proposals.push((HunkId::fresh(), homes, view));
    }

    fn users_splice(&mut self, change: Change) -> Option<Splice> {
        let apart = self.apart;
        self.author.splice(&self.code, change, "user", |function| !apart || !is_agents(function))
    }

    fn offset(&self, line: usize) -> usize {
        self.text(&self.code[..line]).len()
    }

    fn edit(&mut self, replacements: Replacements, code: Vec<Line>) {
        let inverse = self.desk.change(replacements);
        self.remember(inverse, code);
    }

    fn remember(&mut self, inverse: Replacements, code: Vec<Line>) {
        let before = std::mem::replace(&mut self.code, code);
        if !inverse.is_empty() {
            self.undo.push((inverse, before));
            self.redo.clear();
        }
    }

    /// Says whether there was anything to change.
    fn type_in(&mut self, change: Change) -> bool {
        let Some(Splice { lines, new, .. }) = self.users_splice(change) else { return false };
        let (mut bytes, mut text) =
            (self.offset(lines.start)..self.offset(lines.end), self.text(&new));
        // Editors report the same change from the end of the line above, too.
        if change.line % 2 == 1 && lines.start > 0 && (lines.is_empty() || new.is_empty()) {
            let width = self.ending.len();
            bytes = bytes.start - width..bytes.end - width;
            text = format!("{}{text}", self.ending);
            text.truncate(text.len() - width);
        }
        let mut code = self.code.clone();
        code.splice(lines, new);
        self.edit(vec![(bytes, text)], code);
        true
    }

    fn save(&mut self) {
        self.desk.save();
        self.on_disk = self.code.clone();
    }

    fn pull(&mut self, changes: &[Change]) {
        self.save();
        for change in changes {
            if let Some(Splice { lines, new, .. }) = self.users_splice(*change) {
                self.code.splice(lines, new);
            }
        }
        self.write_disk();
    }

    fn write_disk(&mut self) {
        self.desk.write_disk(&self.text(&self.code));
        (self.on_disk, self.undo, self.redo) = (self.code.clone(), Vec::new(), Vec::new());
        self.desk.hunks();
    }

    fn wander(&mut self, changes: &[Change], route: Route) {
        let code = self.code.clone();
        if matches!(route, Route::Disk) {
            self.pull(changes);
            self.note_text();
            self.code = code;
            self.write_disk();
        } else {
            let mut count = 0;
            for change in changes {
                count += usize::from(self.type_in(*change));
                self.note_text();
            }
            if matches!(route, Route::EditorUndo) {
                (0..count).for_each(|_| self.travel(true));
            } else if count > 0 {
                let inverse = self.desk.change_to(&self.text(&code));
                self.remember(inverse, code);
            }
        }
        assert_eq!(self.desk.hunks(), self.hunks, "typing and its inverse changed the hunks");
    }

    fn retype(&mut self, change: Change) {
        let change = Change { kind: code::Kind::ChangeLine, ..change };
        let Some(Splice { lines, .. }) = self.users_splice(change) else { return };
        let (start, end) = (self.offset(lines.start), self.offset(lines.start + 1));
        self.desk.change(vec![(start..end, String::new())]);
        self.desk.change(vec![(start..start, self.ending.into())]);
        for (at, key) in self.code[lines.start].text.clone().char_indices() {
            self.desk.change(vec![(start + at..start + at, key.into())]);
        }
        assert_eq!(self.desk.hunks(), self.hunks, "retyping a line changed the hunks");
    }

    fn move_function(&mut self, change: Change) {
        let cut = Change { kind: code::Kind::RemoveFunction, ..change };
        let Some(Splice { lines, .. }) = self.users_splice(cut) else { return };
        let function = self.code[lines].to_vec();
        self.type_in(cut);
        let functions: Vec<_> = self.code.chunk_by(|a, b| a.function == b.function).collect();
        let at = functions[..change.wording % functions.len()].concat().len();
        let (mut code, offset) = (self.code.clone(), self.offset(at));
        code.splice(at..at, function.clone());
        self.edit(vec![(offset..offset, self.text(&function))], code);
    }

    /// The editor's own undo or redo.
    fn travel(&mut self, is_back: bool) {
        let (from, to) = if is_back {
            (&mut self.undo, &mut self.redo)
        } else {
            (&mut self.redo, &mut self.undo)
        };
        if let Some((replacements, code)) = from.pop() {
            to.push((self.desk.change(replacements), std::mem::replace(&mut self.code, code)));
        }
    }

    fn choose(&self, bits: u8) -> Vec<Shown> {
        let hunks = self.hunks.iter().enumerate();
        hunks.filter(|(at, _)| bits >> (at % 8) & 1 == 1).map(|(_, hunk)| hunk.clone()).collect()
    }

    /// Says whether the text changed.
    fn accept(&mut self, bits: u8) -> bool {
        let (chosen, view) = (self.choose(bits), self.desk.agents_text());
        let code = self.applied(chosen.iter());
        for hunk in &chosen {
            self.replaced.push((hunk.id, self.code[hunk.lines.clone()].to_vec()));
            self.overruled.extend(hunk.conflict.then_some(hunk.id));
        }
        let inverse = self.desk.accept(&ids(&chosen));
        let has_changed = !inverse.is_empty();
        self.remember(inverse, code);
        if chosen.iter().all(|hunk| !hunk.conflict) {
            assert_eq!(self.desk.agents_text(), view, "an accept changed the view");
            self.assert_only_these_left(&chosen);
        }
        has_changed
    }

    fn assert_only_these_left(&self, chosen: &[Shown]) {
        let mut kept = ids(&self.hunks);
        kept.retain(|id| !ids(chosen).contains(id));
        assert_eq!(ids(&self.desk.hunks()), kept, "the decision was about other hunks");
    }

    fn waver(&mut self, bits: u8) {
        if self.accept(bits) {
            let accepted = self.desk.hunks();
            self.travel(true);
            assert_eq!(self.desk.hunks(), self.hunks, "the editor's undo lost the hunks");
            self.travel(false);
            assert_eq!(self.desk.hunks(), accepted, "the editor's redo did not accept them");
        }
    }

    fn reject(&mut self, bits: u8) {
        let chosen = self.choose(bits);
        if chosen.is_empty() {
            return;
        }
        self.desk.proposal().decisions().reject(&ids(&chosen), None);
        self.assert_only_these_left(&chosen);
        self.desk.proposal().decisions().undo(false);
        assert_eq!(self.desk.hunks(), self.hunks, "undo did not take back the reject");
        self.desk.proposal().decisions().reject(&ids(&chosen), None);
    }

    fn undo(&mut self) {
        let (view, restored) = (self.desk.agents_text(), self.desk.inverse());
        let Undo::Send(delivery) = self.desk.proposal().decisions().undo(false) else { return };
        // A conflict that was written on top of the accept comes to do the work of both.
        let joins_conflict = self.hunks.iter().filter(|hunk| hunk.conflict).any(|conflict| {
            let Range { start, end } = conflict.lines;
            restored.iter().any(|undone| undone.lines.start <= end && start <= undone.lines.end)
        });
        let was_conflict = restored.iter().any(|undone| self.overruled.contains(&undone.id));
        let mut code = self.code.clone();
        for Shown { id, lines, new, .. } in restored.into_iter().rev() {
            for line in &code[lines.clone()] {
                let is_agents = self.additions.values().flatten().any(|own| own.text == line.text);
                assert!(is_agents, "undo would take the user's {line:?}");
            }
            code.splice(lines, self.brought_back(id, &new));
        }
        let inverse = self.desk.deliver(*delivery);
        self.remember(inverse, code);
        if !joins_conflict && !was_conflict {
            assert_eq!(self.desk.agents_text(), view, "an undo changed the view");
        }
    }

    /// The lines that an undo of the hunk `id` brings back.
    fn brought_back(&self, id: HunkId, text: &str) -> Vec<Line> {
        let mut own = self.replaced.iter().rev().filter(|(own, _)| *own == id);
        if let Some((_, lines)) = own.find(|(_, lines)| code::text(lines, "\n") == text) {
            return lines.clone();
        }
        // The editor's redo has accepted the hunk since, apart from those that it was joined with.
        let line = |text: &str| {
            let known =
                self.replaced.iter().flat_map(|(_, lines)| lines).filter(|line| line.text == text);
            let line = known.max_by_key(|line| self.homes[&id].contains(&line.function));
            line.cloned().unwrap_or_else(|| panic!("undo writes {text:?}, which no accept removed"))
        };
        text.lines().map(line).collect()
    }

    fn assert_hunks_are_home(&self) {
        let (view, mut shift) = (self.view(), 0_isize);
        for hunk in self.hunks.iter().filter(|hunk| !hunk.conflict) {
            let removed = &self.code[hunk.lines.clone()];
            for line in removed.iter().filter(|line| !line.text.is_empty()) {
                let is_doomed =
                    |own: &Line| own.text == line.text && (self.is_garbled || own == line);
                assert!(
                    self.doomed.iter().any(is_doomed),
                    "{hunk:?} would take the user's {line:?}"
                );
            }
            let (start, count) =
                (hunk.lines.start.strict_add_signed(shift), hunk.new.lines().count());
            shift += count.cast_signed() - hunk.lines.len().cast_signed();
            // Its neighbours in the view may be the lines of other hunks.
            let in_view = [start.wrapping_sub(1), start + count].map(|at| view.get(at));
            let in_code =
                [hunk.lines.start.wrapping_sub(1), hunk.lines.end].map(|at| self.code.get(at));
            let mut near = in_view.into_iter().chain(in_code).flatten().chain(removed);
            let homes = &self.homes[&hunk.id];
            // A new function belongs to no other, and by taking a conflict the user chose its place.
            let is_free =
                !homes.is_disjoint(&self.agents_functions) || self.overruled.contains(&hunk.id);
            // A hunk also does the work of an accept that it was written on, once that is taken back.
            let was_replaced =
                |line: &Line| self.replaced.iter().any(|(_, old)| old.contains(line));
            let is_stacked =
                removed.iter().any(|line| code::is_header(&line.text) && was_replaced(line));
            assert!(
                is_free
                    || is_stacked
                    || self.is_garbled
                    || near.any(|line| homes.contains(&line.function)),
                "{hunk:?} has moved to another function"
            );
        }
    }

    /// A hunk may be out of sight only while its change is in the text, or in another hunk.
    fn assert_none_left(&self, step: &Step, before: &[Shown], code: &[Line]) {
        // By the first law, a text that comes back lacks the hunks that it lacked.
        let past = self.past.get(&self.desk.text()).filter(|_| self.code != code);
        let was_gone = |id: HunkId| {
            let mut past = past.into_iter().flatten();
            past.any(|(next, then)| {
                *then == ids(&self.hunks) || (id < *next && !then.contains(&id))
            })
        };
        let gone = before.iter().filter(|hunk| !ids(&self.hunks).contains(&hunk.id));
        for hunk in gone.filter(|hunk| !was_gone(hunk.id)) {
            let is_somewhere = |text: &str| {
                self.code.iter().any(|line| line.text == text)
                    || self.hunks.iter().any(|other| other.new.lines().any(|line| line == text))
                    || self.doomed.iter().any(|line| line.text == text)
            };
            assert!(hunk.new.lines().all(is_somewhere), "{hunk:?} has left without a decision");
            let of_home = |code: &[Line]| -> Vec<Line> {
                let lines =
                    code.iter().filter(|line| self.homes[&hunk.id].contains(&line.function));
                lines.cloned().collect()
            };
            let is_joined = self.hunks.iter().any(|other| !before.contains(other));
            // Undoing a reject brings back the agent's removal of the very lines that this adds.
            let is_cancelled = matches!(step, Step::Undo)
                && !hunk.new.is_empty()
                && self.additions[&hunk.id]
                    .iter()
                    .all(|own| self.doomed.iter().any(|line| line.text == own.text));
            // Where functions are garbled, nothing shows which of two equal lines a removal meant.
            let count = |code: &[Line], line: &Line| {
                code.iter().filter(|own| own.text == line.text).count()
            };
            let is_made = self.is_garbled
                && hunk.new.is_empty()
                && code[hunk.lines.clone()]
                    .iter()
                    .all(|line| count(&self.code, line) < count(code, line));
            assert!(
                is_joined || is_cancelled || is_made || of_home(code) != of_home(&self.code),
                "{hunk:?} has left, though its function is as it was"
            );
        }
    }
}

/// Whether each function is in one piece: attributes, its first line, and a body.
fn is_whole(code: &[Line]) -> bool {
    let mut seen = HashSet::new();
    code.chunk_by(|a, b| a.function == b.function).all(|function| {
        let lines = function.iter().map(|line| &*line.text).filter(|line| !line.is_empty());
        let mut lines = lines.skip_while(|line| line.starts_with(['#', '@']));
        let header = lines.next().filter(|line| code::is_header(line));
        let rest: Vec<_> = lines.skip_while(|line| line.starts_with(' ')).collect();
        let closer: &[&str] =
            if header.is_some_and(|line| line.ends_with('{')) { &["}"] } else { &[] };
        seen.insert(function[0].function) && header.is_some() && rest == closer
    })
}

/// When the two keep apart, the agent has every other one of the first functions.
fn is_agents(function: usize) -> bool {
    function <= super::FUNCTIONS && function.is_multiple_of(2)
}

fn ids(hunks: &[Shown]) -> Vec<HunkId> {
    hunks.iter().map(|hunk| hunk.id).collect()
}
