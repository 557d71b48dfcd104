//! What can happen in an episode, and how often. A step says all that it does, so a stored one
//! means the same whatever becomes of the dice. One that does not fit the files is skipped.

use serde::{Deserialize, Serialize};

use super::{
    agent,
    code::Change,
    review, user,
    world::{Files, World, text},
};
use crate::support::{Answer, Kind};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Type(String, Change),
    /// The editor's own undo, or with `false` its redo.
    Travel(String, bool),
    Save(String),
    Close(String),
    Reload(String),
    /// With `true` in the editor's explorer, and otherwise behind its back.
    Rename(String, String, bool),
    Pull(String, Change),
    /// A change on the disk that is then taken back.
    Stash(String, Change),
    /// With `true`, by `kill -9`.
    Restart(bool),
    Edit(String, Change),
    /// The agent's change, and what the user types while the model writes it.
    Rewrite(String, Change, Change),
    Create(String),
    Move(String, String),
    Delete(String),
    Cancel,
    Fault(usize),
    /// By their places in the list of hunks, or all.
    Accept(Option<Vec<usize>>, Answer, Race),
    /// With `true`, the reject is undone at once.
    Reject(Vec<usize>, bool),
    Undo,
}

/// What happens to the file of an accept's first hunk, before the client hears of it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Race {
    Nothing,
    TypeBefore(Change),
    PullBefore(Change),
    TypeMeanwhile(Change),
}

impl Step {
    pub fn play(&self, world: &mut World) {
        match self {
            Self::Type(name, change) => user::type_in(world, name, *change),
            Self::Travel(name, is_back) => user::travel(world, name, *is_back),
            Self::Save(name) => user::save(world, name),
            Self::Close(name) => user::close(world, name),
            Self::Reload(name) => user::reload(world, name),
            Self::Rename(name, to, is_told) => user::rename(world, name, to, *is_told),
            Self::Pull(name, change) => user::pull(world, name, *change),
            Self::Stash(name, change) => user::stash(world, name, *change),
            Self::Restart(is_killed) => user::restart(world, *is_killed),
            Self::Edit(name, change) => agent::edit(world, name, *change),
            Self::Rewrite(name, change, typing) => agent::rewrite(world, name, *change, *typing),
            Self::Create(name) => agent::create(world, name),
            Self::Move(name, to) => agent::move_file(world, name, to),
            Self::Delete(name) => agent::delete_file(world, name),
            Self::Cancel => agent::cancel(world),
            Self::Fault(number) => agent::fault(world, *number),
            Self::Accept(places, answer, race) => {
                review::accept(world, places.as_deref(), *answer, *race)
            }
            Self::Reject(places, is_undone) => review::reject(world, places, *is_undone),
            Self::Undo => review::undo(world),
        }
    }
}

pub struct Director {
    random: fastrand::Rng,
    names: usize,
}

impl Director {
    pub fn new(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), names: 0 }
    }

    pub fn next(&mut self, world: &World) -> Step {
        let [change, other] = [(); 2].map(|()| Change::random(&mut self.random));
        let view = world.view();
        let [file, buffer, seen] =
            [&world.files(), &world.editor.texts(), &view].map(|files| self.pick(files));
        match self.random.usize(..108) {
            0..20 => Step::Type(file, change),
            20..27 => Step::Travel(buffer, self.random.usize(..3) > 0),
            27..33 => Step::Save(buffer),
            33..37 => Step::Close(buffer),
            37..39 => Step::Reload(buffer),
            39..41 => Step::Rename(file, self.name(), self.random.usize(..3) > 0),
            41..44 => Step::Pull(file, change),
            44..46 => Step::Stash(file, change),
            46..48 => Step::Restart(self.random.bool()),
            48..68 => Step::Edit(seen, change),
            68..72 => Step::Rewrite(seen, change, other),
            72..77 if view.len() > 4 || (view.len() > 2 && self.random.usize(..3) == 0) => {
                Step::Delete(seen)
            }
            72..74 => Step::Move(seen, self.name()),
            74..77 => Step::Create(self.name()),
            77..79 => Step::Cancel,
            79..81 => Step::Fault(self.random.usize(..5)),
            81..96 => self.accept(world, change),
            96..101 => Step::Reject(self.some_hunks(world), self.random.usize(..4) == 0),
            _ => Step::Undo,
        }
    }

    fn accept(&mut self, world: &World, change: Change) -> Step {
        let places = (self.random.usize(..4) > 0).then(|| self.some_hunks(world));
        // An editor that claims an edit which it never reports is waited for, so that is rare here.
        let (answer, race) = match self.random.usize(..200) {
            0 => (Answer::Lie, Race::Nothing),
            1..20 if world.kind != Kind::Neovim || self.random.usize(..5) == 0 => {
                (Answer::Later, Race::TypeMeanwhile(change))
            }
            20..30 => (Answer::Refuse, Race::Nothing),
            30..55 => {
                (Answer::Apply, Race::TypeBefore(self.near(world, places.as_deref(), change)))
            }
            55..80 => {
                (Answer::Apply, Race::PullBefore(self.near(world, places.as_deref(), change)))
            }
            80..130 if matches!(world.kind, Kind::Helix | Kind::Eglot) => {
                (Answer::ApplyUnreported, Race::Nothing)
            }
            _ => (Answer::Apply, Race::Nothing),
        };
        Step::Accept(places, answer, race)
    }

    /// Aims `change` at the lines of the first chosen hunk.
    fn near(&self, world: &World, places: Option<&[usize]>, change: Change) -> Change {
        let aimed = || {
            let hunk = world.hunks.get(*places.map_or(Some(&0), <[_]>::first)?)?;
            let code = super::world::parse(world.files().get(text(&hunk["path"]))?);
            let at = hunk["range"]["start"]["line"].as_u64()? as usize;
            let own = code.get(at)?.function;
            let line = at - code.iter().position(|line| line.function == own)?;
            Some(Change { function: own - code[0].function, line, ..change })
        };
        aimed().unwrap_or(change)
    }

    fn some_hunks(&mut self, world: &World) -> Vec<usize> {
        let mut places: Vec<_> = (0..world.hunks.len()).collect();
        self.random.shuffle(&mut places);
        places.truncate(self.random.usize(1..=3));
        places
    }

    fn pick(&mut self, files: &Files) -> String {
        self.random.choice(files.keys().collect::<Vec<_>>()).cloned().unwrap_or_default()
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("{}f{}.txt", ["", "", "sub é/"][self.names % 3], self.names)
    }
}
