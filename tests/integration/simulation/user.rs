//! What the user and other programs do, whatever pairls proposes.

use serde_json::{Value, json};

use super::{
    code::Change,
    world::{Edit, World, assert_same_lines},
};
use crate::support::Kind;

pub fn type_in(world: &mut World, name: &str, change: Change) {
    if !world.files().contains_key(name) {
        return;
    }
    world.editor.show(name);
    let text = world.editor.text(name).to_owned();
    if let Some(Edit { bytes, new, .. }) = world.edit_of(&text, change, "user") {
        world.editor.replace(name, bytes, &new);
        world.outdated.remove(name);
    }
    world.agree();
}

fn on_a_buffer(world: &mut World, name: &str, act: impl FnOnce(&mut World)) {
    if world.editor.texts().contains_key(name) {
        world.editor.show(name);
        act(world);
        world.outdated.remove(name);
        world.agree();
    }
}

/// An undo and the redo after it leave the hunks as they were, and so do a redo and its undo.
pub fn travel(world: &mut World, name: &str, is_back: bool) {
    if world.outdated.contains(name) {
        return;
    }
    on_a_buffer(world, name, |world| {
        let hunks = world.editor.hunks();
        if world.editor.travel(name, is_back) {
            world.editor.travel(name, !is_back);
            assert_eq!(world.editor.hunks(), hunks, "the editor's undo and redo changed the hunks");
            world.editor.travel(name, is_back);
        }
    });
}

pub fn save(world: &mut World, name: &str) {
    on_a_buffer(world, name, |world| world.editor.save(name));
}

pub fn close(world: &mut World, name: &str) {
    on_a_buffer(world, name, |world| world.editor.close(name));
}

/// Also drops unsaved text.
pub fn reload(world: &mut World, name: &str) {
    on_a_buffer(world, name, |world| world.editor.reload(name));
}

pub fn rename(world: &mut World, name: &str, to: &str, is_told: bool) {
    let is_proposed = |hunk: &Value| hunk["path"] == to || hunk["newPath"] == to;
    if !world.project.has(name) || world.project.has(to) || world.hunks.iter().any(is_proposed) {
        return;
    }
    if is_told && !world.outdated.contains(name) {
        let edits = |hunks: Vec<Value>, name: &str| -> Vec<_> {
            let edits =
                hunks.into_iter().filter(|hunk| hunk["path"] == name && hunk["kind"] == "edit");
            edits.map(|hunk| json!([hunk["id"], hunk["range"], hunk["conflict"]])).collect()
        };
        let before = edits(world.editor.hunks(), name);
        world.editor.rename(name, to);
        assert_eq!(edits(world.editor.hunks(), to), before, "the hunks did not follow their file");
    } else {
        save(world, name);
        close(world, name);
        world.project.write(to, "");
        std::fs::rename(world.project.path(name), world.project.path(to)).unwrap();
        world.editor.open(to);
    }
    world.agree();
}

/// The server is not asked for anything, so it may hear of this only at its next look.
pub fn pull(world: &mut World, name: &str, change: Change) {
    let Some(mut text) = world.disk().remove(name) else { return };
    if let Some(Edit { bytes, new, .. }) = world.edit_of(&text, change, "disk") {
        text.replace_range(bytes, &new);
        write_disk(world, name, &text);
    }
}

pub fn stash(world: &mut World, name: &str, change: Change) {
    let Some(text) = world.disk().remove(name) else { return };
    if world.editor.texts().contains_key(name) {
        world.editor.show(name);
    }
    let (hunks, files) = (world.editor.hunks(), world.files());
    pull(world, name, change);
    world.editor.status();
    write_disk(world, name, &text);
    // The stash may happen to match an unsaved buffer, which then follows the disk to another text.
    if world.files() == files {
        assert_eq!(world.editor.hunks(), hunks, "a stash and its pop changed the hunks");
    }
}

fn write_disk(world: &mut World, name: &str, text: &str) {
    let buffer = world.editor.texts().remove(name);
    if buffer.is_some() {
        // The server must have seen what the buffer was compared with.
        world.editor.show(name);
        world.editor.command("preview", json!({ "uri": world.project.uri(name) }));
        world.editor.status();
    }
    let was_clean = world.outdated.contains(name) || buffer.as_ref() == world.disk().get(name);
    let bom = if world.project.read(name).starts_with('\u{feff}') { "\u{feff}" } else { "" };
    world.project.write(name, format!("{bom}{text}"));
    world.outdated.remove(name);
    if was_clean && buffer.is_some_and(|buffer| buffer != text) {
        match world.kind {
            Kind::VsCode => world.editor.reload(name),
            _ => _ = world.outdated.insert(name.into()),
        }
    }
    world.agree();
}

/// The editor keeps its buffers and starts a new server. A kill may cost the last typing, but no
/// hunk that has been shown.
pub fn restart(world: &mut World, is_killed: bool) {
    let (hunks, view) = (world.hunks.clone(), world.view());
    let conversation = world.editor.status()["conversation"].take();
    if !is_killed {
        world.editor.request("shutdown", Value::Null).unwrap();
        world.editor.notify("exit", Value::Null);
        assert_eq!(world.editor.server.exit_code(), Some(0));
    }
    world.editor.restart();
    world.editor.command("resume", json!({ "conversation": conversation }));
    // A new server cannot know that a buffer once matched the disk.
    let was_current = std::mem::take(&mut world.outdated).is_empty();
    world.check();
    if was_current && !is_killed {
        assert_same_lines(&world.view(), &view, "the proposal did not come back");
        let ids = |hunks: &[Value]| hunks.iter().map(|hunk| hunk["id"].clone()).collect::<Value>();
        assert_eq!(ids(&world.hunks), ids(&hunks), "the hunks have other ids");
    }
}
