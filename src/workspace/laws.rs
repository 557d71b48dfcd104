//! The laws of review, tried in this process on random steps over repetitive code.
//!
//! - Typing and its inverse restore the hunks.
//! - Accept and undo keep the view.
//! - The user's lines survive.
//! - A hunk stays in its function, or is a conflict.
//! - No hunk leaves without a decision.
//!
//! `LAWS_STEPS` sets the number of steps and `LAWS_SEED` the first episode. A failure is cut down
//! to the steps that it needs, and printed as a line for `laws/regressions.jsonl`.

mod code;
mod desk;
mod episode;

use std::panic::{AssertUnwindSafe, catch_unwind};

use self::{
    code::{Change, Style},
    episode::{Episode, Route, Script, Step},
};

const FUNCTIONS: usize = 6;
const EPISODE_STEPS: u64 = 40;

fn script(seed: u64, apart: bool) -> Script {
    let random = &mut fastrand::Rng::with_seed(seed);
    Script {
        style: random.choice([Style::Rust, Style::Python, Style::Dense]).unwrap(),
        bodies: (0..FUNCTIONS).map(|_| random.usize(..3)).collect(),
        is_tidy: random.usize(..3) > 0,
        crlf: random.bool(),
        splits_reports: random.bool(),
        apart,
        steps: (0..EPISODE_STEPS).map(|_| step(random)).collect(),
    }
}

fn step(random: &mut fastrand::Rng) -> Step {
    let change = Change::random(random);
    match random.usize(..103) {
        0..24 => Step::Propose(change),
        24..42 => Step::Type(change),
        42..47 => Step::Pull(change),
        47..55 => Step::Wander(
            (0..random.usize(1..4)).map(|_| Change::random(random)).collect(),
            random.choice([Route::EditorUndo, Route::OneChange, Route::Disk]).unwrap(),
        ),
        55..58 => Step::Retype(change),
        58..66 => Step::Accept(random.u8(..)),
        66..70 => Step::Waver(random.u8(..)),
        70..73 => Step::Reject(random.u8(..)),
        73..79 => Step::Undo,
        79..86 => Step::EditorUndo,
        86..89 => Step::EditorRedo,
        89..92 => Step::Save,
        92..96 => Step::Close,
        96..98 => Step::Restart,
        98..100 => Step::Crash(change),
        _ => Step::Move(change),
    }
}

/// Whether the episode ends with a conflict, or the law that it broke.
fn play(script: &Script, mut observe: impl FnMut(&Step, &Episode)) -> Result<bool, String> {
    let mut episode = Episode::new(script);
    for step in &script.steps {
        let outcome = catch_unwind(AssertUnwindSafe(|| episode.play(step)));
        observe(step, &episode);
        outcome.map_err(|panic| panic.downcast_ref::<String>().cloned().unwrap_or_default())?;
    }
    Ok(episode.hunks.iter().any(|hunk| hunk.conflict))
}

/// Leaves out every step that `is_bad` does not need.
fn shrink(mut script: Script, is_bad: impl Fn(Result<bool, String>) -> bool) -> Script {
    for index in (0..script.steps.len()).rev().cycle().take(script.steps.len() * 2) {
        let mut shorter = script.clone();
        if index < shorter.steps.len() {
            shorter.steps.remove(index);
            script = if is_bad(play(&shorter, |_, _| ())) { shorter } else { script };
        }
    }
    script
}

fn report(script: &Script) -> String {
    let mut story = String::new();
    let outcome = play(script, |step, episode| story += &format!("{step:?}\n{}", episode.story()));
    let problem = outcome.err().unwrap_or("a conflict".into());
    format!("{story}FAULT {problem}\n{}\n", serde_json::json!(script))
}

fn reports(scripts: &[Script], is_bad: fn(Result<bool, String>) -> bool) -> String {
    scripts.iter().take(12).map(|script| report(&shrink(script.clone(), is_bad))).collect()
}

/// Returns the episodes that ended with a conflict, and how many episodes there were.
fn run(apart: bool) -> (Vec<Script>, usize) {
    let number =
        |name, default: u64| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, steps) = (number("LAWS_SEED", 0), number("LAWS_STEPS", 4_000));
    let count = steps.div_ceil(EPISODE_STEPS);
    let (mut conflicts, mut failed) = (Vec::new(), Vec::new());
    for script in (first..first + count).map(|seed| script(seed, apart)) {
        match play(&script, |_, _| ()) {
            Ok(has_conflict) => conflicts.extend(has_conflict.then_some(script)),
            Err(_) => failed.push(script),
        }
    }
    let stories = reports(&failed, |outcome| outcome.is_err());
    assert!(failed.is_empty(), "{stories}\n{} of {count} episodes failed", failed.len());
    (conflicts, count as usize)
}

#[test]
fn the_laws_hold_when_both_work_on_the_same_functions() {
    run(false);
}

#[test]
fn work_in_different_functions_rarely_conflicts() {
    let (conflicts, count) = run(true);
    let figure = format!("{} of {count} episodes ended with a conflict", conflicts.len());
    println!("{figure}");
    assert!(
        conflicts.len() * 100 < count,
        "{}{figure}",
        reports(&conflicts, |outcome| outcome == Ok(true))
    );
}

#[test]
fn steps_that_once_broke_a_law_keep_it() {
    for line in include_str!("laws/regressions.jsonl").lines() {
        let script = serde_json::from_str(line).unwrap();
        assert!(play(&script, |_, _| ()).is_ok(), "{}", report(&script));
    }
}
