//! Runs, with a model that works and one that does not.

use serde_json::{Value, json};

use super::{
    code::{Change, is_header},
    user,
    world::{Edit, Files, World, assert_same_lines, is_unique, text},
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
    world.note(format!("{state} {:?}", outputs.last()));
    (state, outputs)
}

fn call(world: &mut World, calls: Vec<Call>) -> Vec<String> {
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

/// The text that the agent is shown, with LF endings.
fn seen(world: &mut World, name: &str) -> Option<String> {
    let expected = world.view().remove(name).filter(|text| !text.trim().is_empty())?;
    let shown = call(world, vec![read(name)]).remove(0);
    let files = [&shown, &expected].map(|text| Files::from([(name.to_owned(), text.clone())]));
    assert_same_lines(&files[0], &files[1], "the agent should see the view");
    Some(shown)
}

/// What `change` does to `before`, and the result.
fn plan(world: &mut World, before: &str, change: Change) -> Option<(Edit, String)> {
    let edit = world.edit_of(before, change, "agent")?;
    world.doomed.extend(before[edit.bytes.clone()].lines().map(String::from));
    // What replaces such a line stands where the user has put that, and goes back with it.
    if before[edit.bytes.clone()]
        .lines()
        .any(|line| is_unique(line) && world.overruled.contains(line))
    {
        world.overruled.extend(edit.new.lines().map(String::from));
    }
    let mut after = before.to_owned();
    after.replace_range(edit.bytes.clone(), &edit.new);
    if let Some(header) = before[..edit.bytes.start].lines().rfind(|line| is_header(line)) {
        let inside = edit.new.lines().filter(|line| is_unique(line) && line.starts_with(' '));
        world.homes.extend(inside.map(|line| (line.to_owned(), header.to_owned())));
    }
    Some((edit, after))
}

pub fn edit(world: &mut World, name: &str, change: Change) {
    let Some(before) = seen(world, name) else { return };
    let Some((Edit { lines, bytes, new }, after)) = plan(world, &before, change) else { return };
    let mut view = world.view();
    view.insert(name.to_owned(), after);
    // The shortest quote that occurs once and begins on a line above the change.
    let line_starts = before[..bytes.start].rmatch_indices('\n').skip(1).map(|(at, _)| at + 1);
    let quoted = line_starts.chain([0]).find_map(|start| {
        let old = &before[start..bytes.end];
        let new = format!("{}{new}", &before[start..bytes.start]);
        (before.find(old) == before.rfind(old)).then(|| replace(name, old, &new))
    });
    let numbered = json!({ "file_path": name, "start_line": lines.start + 1, "end_line": lines.end, "new_content": new });
    let edit = quoted.filter(|_| change.wording % 2 == 1).unwrap_or(("edit_file", numbered));
    call(world, vec![edit]);
    assert_view(world, &view);
}

pub fn rewrite(world: &mut World, name: &str, change: Change, typing: Change) {
    let Some(before) = seen(world, name) else { return };
    let Some((_, after)) = plan(world, &before, change) else { return };
    world.project.model.script([Reply::calls([read(name)])]);
    begin(world);
    world.editor.wait_event("tool-end");
    user::type_in(world, name, typing);
    world.editor.status();
    world.project.model.will_call([write(name, &after)]);
    assert_eq!(finish(world).0, "done");
}

fn is_free(world: &World, name: &str) -> bool {
    !world.view().contains_key(name) && !world.files().contains_key(name)
}

pub fn create(world: &mut World, name: &str) {
    if is_free(world, name) {
        let (mut view, text) = (world.view(), world.new_file(&[0, 0], "\n"));
        call(world, vec![write(name, &text)]);
        view.insert(name.to_owned(), text);
        assert_view(world, &view);
    }
}

pub fn move_file(world: &mut World, name: &str, to: &str) {
    let mut view = world.view();
    if let Some(text) = view.remove(name).filter(|_| is_free(world, to)) {
        call(world, vec![rename(name, to)]);
        view.insert(to.to_owned(), text);
        assert_view(world, &view);
    }
}

pub fn delete_file(world: &mut World, name: &str) {
    let mut view = world.view();
    if let Some(text) = view.remove(name) {
        world.doomed.extend(text.lines().map(String::from));
        call(world, vec![read(name), delete(name)]);
        assert_view(world, &view);
    }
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
pub fn fault(world: &mut World, number: usize) {
    let (view, name) = (world.view(), format!("never{}", world.story.len()));
    let arguments = write(&name, "never\n").1.to_string();
    let call = json!({ "index": 0, "id": name, "function": { "name": "write_file", "arguments": arguments } });
    let unfinished = Reply::deltas([json!({ "tool_calls": [call] })]);
    let (fault, recovers) = match number {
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
