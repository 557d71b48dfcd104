//! Accepting, rejecting and undoing, in an editor that misbehaves.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    user,
    world::{Files, World, assert_same_lines, text},
};
use crate::support::{Answer, Kind};

fn some_hunks(world: &mut World) -> Vec<Value> {
    let mut hunks = world.hunks.clone();
    world.random.shuffle(&mut hunks);
    hunks.truncate(world.random.usize(1..=3));
    hunks
}

fn ids(hunks: &[Value]) -> Vec<&Value> {
    hunks.iter().map(|hunk| &hunk["id"]).collect()
}

fn all_lines(files: &Files) -> BTreeSet<&str> {
    files.values().flat_map(|text| text.lines()).collect()
}

pub fn accept(world: &mut World) {
    let (pending, mut before) = (world.hunks.clone(), world.files());
    let (chosen, argument) = if world.one_in(4) {
        (pending.iter().filter(|hunk| hunk["conflict"] == false).cloned().collect(), json!({}))
    } else {
        let mut chosen = some_hunks(world);
        // The user can see that a conflict's side would repeat a line, and does not take it.
        chosen.retain(|hunk| {
            let file = before.get(text(&hunk["path"])).map_or("", String::as_str);
            let result =
                file.replacen(text(&hunk["oldText"]), "", 1) + "\n" + text(&hunk["newText"]);
            let is_repeated = |line| result.matches(line).count() > 1;
            hunk["conflict"] == false || !text(&hunk["newText"]).split_whitespace().any(is_repeated)
        });
        let argument = json!({ "hunks": ids(&chosen) });
        (chosen, argument)
    };
    let Some(first) = chosen.first() else { return };
    for hunk in chosen.iter().filter(|hunk| hunk["kind"] == "delete") {
        world.doom(before.get(text(&hunk["path"])).map_or("", String::as_str), "");
    }
    let name = text(&first["path"]);
    // An editor that claims an edit which it never reports is waited for, so that is rare here.
    let is_reported = chosen
        .iter()
        .all(|hunk| hunk["kind"] == "edit" && world.editor.is_reported(text(&hunk["path"])));
    let is_plain = is_reported
        && world.outdated.is_empty()
        && before.values().all(|text| !text.is_empty())
        && before.contains_key(name);
    world.editor.answer = match world.random.usize(..100) {
        0 if is_plain => Answer::Lie,
        1..=10 if is_plain && (world.kind != Kind::Neovim || world.one_in(5)) => Answer::Later,
        11..=15 => Answer::Refuse,
        16..=40 if matches!(world.kind, Kind::Helix | Kind::Eglot) => Answer::ApplyUnreported,
        _ => Answer::Apply,
    };
    let answer = world.editor.answer;
    world.note(format!("{argument}, {answer:?}"));
    begin(world, "accept", argument);
    if answer == Answer::Later {
        // The user types while the edit is on its way.
        let request = world.editor.wait(|message| message["method"] == "workspace/applyEdit");
        let edited = &request["params"]["edit"]["documentChanges"][0]["textDocument"]["uri"];
        let name = before.keys().find(|name| *edited == world.project.uri(name)).unwrap().clone();
        user::type_in(world, &name);
        before = world.files();
        world.editor.answer = Answer::Apply;
        world.editor.apply(&request);
        settle(world);
        return assert_eq!(world.files()[&name], before[&name], "a stale edit was applied");
    }
    let messages = settle(world);

    world.check();
    let remaining = world.hunks.clone();
    let has_landed = |hunk: &&Value| !ids(&remaining).contains(&&hunk["id"]);
    let landed: Vec<_> = pending.iter().filter(has_landed).collect();
    assert!(landed.iter().all(|hunk| chosen.contains(hunk)), "another hunk has gone");
    let is_complete = landed.len() == chosen.len();
    assert!(is_complete || messages.contains("Still pending"), "a hunk was left out in silence");
    let may_stay = |hunk: &Value| hunk["kind"] != "edit" || hunk["conflict"] == true;
    let is_applied = matches!(answer, Answer::Apply | Answer::ApplyUnreported);
    assert!(is_complete || !is_applied || chosen.iter().any(may_stay), "a plain hunk is pending");
    let (after, expected) = (world.files(), world.applied(before, landed.into_iter()));
    assert_same_lines(&after, &expected, "that is not what was accepted");
    for (name, text) in
        expected.iter().filter(|(_, text)| text.ends_with('\n') && !text.contains("\n\n"))
    {
        assert_eq!(after[name], *text, "bytes outside the hunks have changed");
    }
}

pub fn reject(world: &mut World) {
    let (pending, chosen) = (world.hunks.clone(), some_hunks(world));
    if chosen.is_empty() {
        return;
    }
    world.note(json!(ids(&chosen)).to_string());
    world.editor.command("reject", json!({ "hunks": ids(&chosen) }));
    let kept: Vec<_> = pending.iter().filter(|hunk| !chosen.contains(hunk)).cloned().collect();
    assert_eq!(world.editor.hunks(), kept);
    if world.one_in(4) {
        world.editor.command("undo", json!({}));
        assert_eq!(world.editor.hunks(), pending, "undo did not take back the reject");
    }
}

pub fn undo(world: &mut World) {
    let before = world.files();
    world.editor.answer = Answer::Apply;
    if begin(world, "undo", json!({})) {
        settle(world);
    }
    let after = world.files();
    let lost = &all_lines(&before) - &all_lines(&after);
    // What was accepted can hold the user's lines: those of a conflict, or of a discarded buffer.
    let pending = world.editor.hunks();
    let is_pending = |line: &str| pending.iter().any(|hunk| text(&hunk["newText"]).contains(line));
    let is_ours = |line: &&str| {
        line.starts_with("agent") || world.contested.contains(*line) || is_pending(line)
    };
    assert!(lost.iter().all(is_ours), "undo took {lost:?}");
    // It also brings back the user's side, which they may have got back elsewhere since.
    for (name, text) in &after {
        let mut seen = BTreeSet::new();
        let repeated = text.split_inclusive('\n').filter(|line| !seen.insert(line.trim_end()));
        for line in repeated
            .map(str::trim_end)
            .filter(|line| world.contested.contains(*line))
            .collect::<Vec<_>>()
        {
            world.editor.show(name);
            world.editor.type_over(
                name,
                text.split_inclusive('\n').find(|own| own.trim_end() == line).unwrap(),
                "",
            );
        }
    }
    world.agree();
}

/// Says whether the command was taken.
fn begin(world: &mut World, command: &str, argument: Value) -> bool {
    world.editor.drain();
    world.editor.try_command(command, argument).is_ok()
}

/// Waits for the outcome, and reloads what the user is asked to. Returns the messages.
fn settle(world: &mut World) -> String {
    let is_outcome = |message: &Value| {
        message["method"].as_str().is_some_and(|method| method.starts_with("window/showMessage"))
            && !text(&message["params"]["message"]).contains("Skipped")
    };
    let mut told = String::new();
    loop {
        world.editor.wait(|message| is_outcome(message));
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
