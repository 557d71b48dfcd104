//! Accepting, rejecting and undoing, in an editor that misbehaves.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::{
    steps::Race,
    user,
    world::{Files, World, assert_same_lines, is_unique, text},
};
use crate::support::Answer;

fn at(world: &World, places: &[usize]) -> Vec<Value> {
    places.iter().filter_map(|place| world.hunks.get(*place).cloned()).collect()
}

fn ids(hunks: &[Value]) -> Vec<&Value> {
    hunks.iter().map(|hunk| &hunk["id"]).collect()
}

fn is_conflict(hunk: &&Value) -> bool {
    hunk["conflict"] == true
}

/// The lines that `before` has and `after` lacks, each as often as it does.
fn lost_lines<'a>(
    before: impl IntoIterator<Item = &'a str>,
    after: impl IntoIterator<Item = &'a str>,
) -> Vec<&'a str> {
    let mut lost: Vec<_> =
        before.into_iter().flat_map(str::lines).filter(|line| !line.is_empty()).collect();
    for line in after.into_iter().flat_map(str::lines) {
        lost.iter().position(|own| *own == line).map(|index| lost.swap_remove(index));
    }
    lost
}

fn texts(files: &Files) -> impl Iterator<Item = &str> {
    files.values().map(String::as_str)
}

pub fn accept(world: &mut World, places: Option<&[usize]>, answer: Answer, race: Race) {
    let pending = world.hunks.clone();
    let all = || pending.iter().filter(|hunk| !is_conflict(hunk)).cloned().collect();
    let chosen: Vec<_> = places.map_or_else(all, |places| at(world, places));
    let Some(name) = chosen.first().map(|hunk| text(&hunk["path"])) else { return };
    let mut argument = places.map_or(json!({}), |_| json!({ "hunks": ids(&chosen) }));
    for hunk in chosen.iter().filter(is_conflict) {
        let lines = ["oldText", "newText"].into_iter().flat_map(|side| text(&hunk[side]).lines());
        world.overruled.extend(lines.clone().map(String::from));
        // Taking a deletion or a creation agrees to the user's file as it is now.
        world.doomed.extend(lines.filter(|_| hunk["kind"] != "edit").map(String::from));
    }

    let is_reported =
        |hunk: &Value| hunk["kind"] == "edit" && world.editor.is_reported(text(&hunk["path"]));
    let is_plain = chosen.iter().all(is_reported)
        && world.outdated.is_empty()
        && world.files().values().all(|text| !text.trim().is_empty());
    let is_odd = matches!(answer, Answer::Lie | Answer::Later);
    world.editor.answer = if is_odd && !is_plain { Answer::Apply } else { answer };
    world.editor.drain();
    let is_open = world.editor.texts().contains_key(name);
    match race {
        Race::TypeMeanwhile(change) if is_plain => return type_meanwhile(world, argument, change),
        Race::Nothing | Race::TypeMeanwhile(_) => return accept_as_shown(world, argument, &chosen),
        // The server will not look at a closed file before the accept, so the client is as a released one.
        Race::PullBefore(change) if !is_open => user::pull(world, name, change),
        Race::PullBefore(change) | Race::TypeBefore(change) => {
            let conflicts = chosen.iter().filter(is_conflict);
            let shown =
                conflicts.map(|hunk| (text(&hunk["id"]).to_owned(), hunk["oldText"].clone()));
            argument["conflicts"] = shown.collect::<Map<_, _>>().into();
            match race {
                Race::PullBefore(_) => user::pull(world, name, change),
                _ => user::type_in(world, name, change),
            }
        }
    }

    let before = world.files();
    let (taken, _) = send_accept(world, argument);
    let after = world.files();
    // With no ids, the accept also takes a hunk that the change has just made plain again. Each hunk
    // that it takes may replace only what the user was last shown in that hunk.
    let old_text = |id: &Value| {
        let listed =
            || pending.iter().find(|hunk| hunk["id"] == *id).map(|hunk| text(&hunk["oldText"]));
        world.replaced.get(text(id)).map(String::as_str).or_else(listed)
    };
    let shown: Vec<_> = match places {
        Some(_) => chosen.iter().map(|hunk| text(&hunk["oldText"])).collect(),
        None => taken.iter().filter_map(old_text).collect(),
    };
    let unseen = lost_lines(lost_lines(texts(&before), texts(&after)), shown);
    assert!(unseen.is_empty(), "the accept replaced {unseen:?}, which the user was not shown");
}

/// Returns the ids of the hunks that were sent, and what the user was told.
fn send_accept(world: &mut World, argument: Value) -> (Vec<Value>, String) {
    match world.editor.try_command("accept", argument) {
        Ok(answer) => (answer["hunks"].as_array().unwrap().clone(), settle(world)),
        Err(_) => Default::default(),
    }
}

fn accept_as_shown(world: &mut World, argument: Value, chosen: &[Value]) {
    let (pending, before, answer) = (world.hunks.clone(), world.files(), world.editor.answer);
    let (_, messages) = send_accept(world, argument);
    world.check();
    let remaining = world.hunks.clone();
    let has_landed = |hunk: &&Value| !ids(&remaining).contains(&&hunk["id"]);
    // A file cannot end in a blank line and lack its final newline, so one hunk can make the other.
    let is_final_newline = |hunk: &Value| {
        let name = text(&hunk["path"]);
        let ends_in_blank_line = |text: &String| text.ends_with("\n\n");
        text(&hunk["newText"]).strip_suffix('\n') == Some(text(&hunk["oldText"]))
            && !text(&hunk["oldText"]).contains('\n')
            && before.get(name).is_some_and(|text| !text.ends_with('\n'))
            && world.files().get(name).is_some_and(ends_in_blank_line)
    };
    let is_decision = |hunk: &&Value| chosen.contains(hunk) || !is_final_newline(hunk);
    let landed: Vec<_> = pending.iter().filter(has_landed).filter(is_decision).collect();
    assert!(landed.iter().all(|hunk| chosen.contains(hunk)), "another hunk has gone");
    let is_complete = landed.len() == chosen.len();
    assert!(is_complete || messages.contains("Still pending"), "a hunk was left out in silence");
    let may_stay = |hunk: &Value| hunk["kind"] != "edit" || hunk["conflict"] == true;
    let is_applied = matches!(answer, Answer::Apply | Answer::ApplyUnreported);
    assert!(is_complete || !is_applied || chosen.iter().any(may_stay), "a plain hunk is pending");
    let (after, expected) = (world.files(), world.applied(before.clone(), landed.into_iter()));
    assert_same_lines(&after, &expected, "that is not what was accepted");
    let ends_in_newline = |text: &String| text.ends_with('\n');
    for (name, text) in &expected {
        if ends_in_newline(text) && before.get(name).is_some_and(ends_in_newline) {
            assert_eq!(after[name], *text, "bytes outside the hunks have changed");
        }
    }
}

/// The user types while the edit is on its way.
fn type_meanwhile(world: &mut World, argument: Value, change: super::code::Change) {
    world.editor.command("accept", argument);
    let request = world.editor.wait(|message| message["method"] == "workspace/applyEdit");
    let edited = &request["params"]["edit"]["documentChanges"][0]["textDocument"]["uri"];
    let before = world.files();
    let name = before.keys().find(|name| *edited == world.project.uri(name)).unwrap();
    user::type_in(world, name, change);
    let typed = world.files().remove(name).unwrap();
    world.editor.answer = Answer::Apply;
    world.editor.apply(&request);
    settle(world);
    assert!(typed == before[name] || world.files()[name] == typed, "a stale edit was applied");
}

pub fn reject(world: &mut World, places: &[usize], is_undone: bool) {
    let (pending, chosen) = (world.hunks.clone(), at(world, places));
    if chosen.is_empty() {
        return;
    }
    world.editor.command("reject", json!({ "hunks": ids(&chosen) }));
    let kept: Vec<_> = pending.iter().filter(|hunk| !chosen.contains(hunk)).cloned().collect();
    assert_eq!(ids(&world.editor.hunks()), ids(&kept));
    if is_undone {
        world.editor.command("undo", json!({}));
        world
            .editor
            .wait(|message| message["params"]["value"]["outcome"]["action"] == "undo-reject");
        assert_eq!(world.editor.hunks(), pending, "undo did not take back the reject");
    }
}

pub fn undo(world: &mut World) {
    let before = world.files();
    world.editor.answer = Answer::Apply;
    world.editor.drain();
    world.editor.command("undo", json!({}));
    settle(world);
    let (after, pending) = (world.files(), world.editor.hunks());
    // All that an undo takes away is proposed again, or the agent has since removed it.
    let proposed = pending.iter().map(|hunk| text(&hunk["newText"]));
    let lost: BTreeSet<_> =
        lost_lines(texts(&before), texts(&after).chain(proposed)).into_iter().collect();
    let may_go = |line: &&str| {
        !is_unique(line) || world.doomed.contains(*line) || world.overruled.contains(*line)
    };
    assert!(lost.iter().all(may_go), "undo took {lost:?}");
}

/// Waits for the outcome, and reloads what the user is asked to. Returns the messages.
fn settle(world: &mut World) -> String {
    let mut told = String::new();
    loop {
        world.editor.wait_event("outcome");
        let messages = world.editor.drain().join(" ");
        told += &messages;
        if !messages.contains("Reload it") {
            break;
        }
        for name in std::mem::take(&mut world.outdated) {
            world.editor.reload(&name);
        }
    }
    world.note(told.clone());
    // Helix and Eglot keep the buffer of a file that has gone.
    for name in world.editor.texts().into_keys().filter(|name| !world.project.has(name)) {
        world.editor.close(&name);
        world.outdated.remove(&name);
    }
    world.agree();
    told
}
