//! Runs, with a model that works and one that does not.

use serde_json::{Value, json};

use super::{
    user,
    world::{Files, World, assert_same_lines, text},
};
use crate::support::{Reply, delete, rename, replace, write};

type Call = (&'static str, Value);

fn read(name: &str) -> Call {
    ("read_file", json!({ "file_path": name, "format": "plain" }))
}

fn begin(world: &mut World) {
    world.editor.forget();
    world.editor.command("steer", json!("Go on"));
}

/// Returns the state, and the output of each call.
fn finish(world: &mut World) -> (Value, Vec<String>) {
    let state = world.editor.wait_event("run-end")["state"].take();
    let outputs = world.editor.events().into_iter().filter(|event| event["type"] == "tool-output");
    let outputs: Vec<_> = outputs.map(|event| text(&event["output"]).to_owned()).collect();
    world.note(format!("{state} {outputs:?}"));
    (state, outputs)
}

fn call(world: &mut World, calls: Vec<Call>) -> Vec<String> {
    world.note(format!("{}", json!(calls)));
    world.project.model.will_call(calls);
    begin(world);
    let (state, outputs) = finish(world);
    assert_eq!(state, "done");
    outputs
}

fn assert_view(world: &mut World, expected: &Files) {
    world.check();
    assert_same_lines(&world.view(), expected, "the hunks are not what was meant");
}

pub fn edit(world: &mut World) {
    let mut view = world.view();
    let Some((name, before)) = world.pick_file(&view) else { return };
    let before = before.split_whitespace().collect::<Vec<_>>().join("\n");
    let (old, new) = world.change_in(&before, "agent");
    world.doom(&old, &new);
    let outputs = call(world, vec![read(&name), replace(&name, &old, &new)]);
    assert!(outputs[0].lines().eq(before.lines()), "the agent should see {before:?}");
    view.insert(name, before.replacen(&old, &new, 1));
    assert_view(world, &view);
}

pub fn rewrite_while_user_types(world: &mut World) {
    let mut view = world.view();
    view.retain(|name, _| world.files().get(name).is_some_and(|text| !text.is_empty()));
    let Some((name, before)) = world.pick_file(&view) else { return };
    let last = if before.ends_with('\n') { "\n" } else { "" };
    let before = before.split_whitespace().collect::<Vec<_>>().join("\n") + last;
    let (old, new) = world.change_in(&before, "agent");
    world.doom(&old, &new);
    world.project.model.script([Reply::calls([read(&name)])]);
    begin(world);
    world.editor.wait_event("tool-end");
    user::type_in(world, &name);
    world.editor.status();
    world.note(format!("the agent: {old:?} to {new:?}"));
    world.project.model.will_call([write(&name, &before.replacen(&old, &new, 1))]);
    assert_eq!(finish(world).0, "done");
}

pub fn operate(world: &mut World) {
    let (mut view, fresh) = (world.view(), world.name());
    match world.pick_file(&view).filter(|_| view.len() > 2) {
        Some((name, text)) if view.len() > 4 || world.one_in(3) => {
            world.doom(&text, "");
            call(world, vec![read(&name), delete(&name)]);
            view.remove(&name);
        }
        Some((name, text)) if world.one_in(2) => {
            call(world, vec![rename(&name, &fresh)]);
            view.remove(&name);
            view.insert(fresh, text);
        }
        _ => {
            let text: String = (0..4).map(|_| world.line("agent") + "\n").collect();
            call(world, vec![write(&fresh, &text)]);
            view.insert(fresh, text);
        }
    }
    assert_view(world, &view);
}

pub fn cancel(world: &mut World) {
    let view = world.view();
    world.project.model.script([Reply::deltas([json!({ "content": "Let me" })]).hang()]);
    begin(world);
    world.editor.wait_event("text-delta");
    assert_eq!(world.editor.command("cancel", json!({}))["cancelled"], true);
    assert_eq!(finish(world).0, "cancelled");
    assert_view(world, &view);
}

/// None of these may change the proposal.
pub fn fault(world: &mut World) {
    let (view, name) = (world.view(), world.name());
    let arguments = write(&name, "never\n").1.to_string();
    let call = json!({ "index": 0, "id": name, "function": { "name": "write_file", "arguments": arguments } });
    let unfinished = Reply::deltas([json!({ "tool_calls": [call] })]);
    let (fault, recovers) = match world.random.usize(..5) {
        0 => (Reply::raw(401, "application/json", r#"{"error":{"message":"no"}}"#), false),
        1 => (Reply::raw(503, "text/html", "<h1>").header("Retry-After: 0"), true),
        2 => (unfinished.finish("length"), true),
        3 => (Reply::calls([("edit_file", json!("{\"file_path\":"))]), true),
        _ => (Reply::text(""), true),
    };
    world.project.model.script([fault].into_iter().chain(recovers.then(|| Reply::text("Sorry."))));
    begin(world);
    assert_eq!(finish(world).0, if recovers { "done" } else { "failed" });
    assert_view(world, &view);
}
