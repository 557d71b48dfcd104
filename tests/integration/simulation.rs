//! A seeded user, agent and disk take random turns on the real binary, and the design's promises
//! are checked after every step.
//!
//! Every line that anyone writes is unique, so it is always known who wrote it and whether the
//! agent meant to remove it. `SIMULATION_STEPS` sets the steps for each editor, and
//! `SIMULATION_SEED` the first episode, which a failure names.

#![allow(clippy::print_stdout)]

mod agent;
mod review;
mod user;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};

use self::world::World;
use crate::support::{Kind, Project};

const EPISODE_STEPS: u64 = 125;

type Step = fn(&mut World);

/// With how often each is taken.
const STEPS: [(usize, &str, Step); 15] = [
    (22, "type", user::type_somewhere),
    (6, "save", user::save),
    (4, "close", user::close),
    (2, "reload", user::reload),
    (1, "rename", user::rename),
    (4, "change the disk", user::change_disk),
    (2, "restart", user::restart),
    (18, "edit", agent::edit),
    (4, "rewrite while the user types", agent::rewrite_while_user_types),
    (5, "create, move or delete", agent::operate),
    (2, "cancel", agent::cancel),
    (3, "model fault", agent::fault),
    (15, "accept", review::accept),
    (5, "reject", review::reject),
    (7, "undo", review::undo),
];

/// `once_failed` are the seeds of episodes that have found a fault.
fn simulate(kind: Kind, once_failed: &[u64]) {
    let number =
        |name, default: u64| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = number("SIMULATION_SEED", 0);
    let episodes = number("SIMULATION_STEPS", 125).div_ceil(EPISODE_STEPS);
    let failed: Vec<_> = (first..first + episodes)
        .chain(once_failed.iter().copied())
        .filter(|seed| !episode(kind, *seed))
        .collect();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

fn episode(kind: Kind, seed: u64) -> bool {
    let project = Project::new(&[]);
    let mut world = World::new(&project, kind, seed * 4 + kind as u64);
    let wheel: Vec<_> = STEPS.iter().flat_map(|step| std::iter::repeat_n(step, step.0)).collect();
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        for _ in 0..EPISODE_STEPS {
            let (_, name, step) = world.pick(&wheel).unwrap();
            world.note(format!("# {name}"));
            step(&mut world);
            world.check();
        }
    }));
    if outcome.is_err() {
        println!("{kind:?} failed with seed {seed}, after:\n{}\n", world.story.join("\n"));
    }
    outcome.is_ok()
}

#[test]
fn the_promises_hold_in_vs_code() {
    simulate(Kind::VsCode, &[174, 189]);
}

#[test]
fn the_promises_hold_in_neovim() {
    simulate(Kind::Neovim, &[36, 131, 162]);
}

#[test]
fn the_promises_hold_in_helix() {
    simulate(Kind::Helix, &[29, 138]);
}

#[test]
fn the_promises_hold_in_eglot() {
    simulate(Kind::Eglot, &[150, 189]);
}
