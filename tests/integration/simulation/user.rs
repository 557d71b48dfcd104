//! What the user and other programs do, whatever pairls proposes.

use serde_json::{Value, json};

use super::world::{World, assert_same_lines};
use crate::support::Kind;

pub fn type_somewhere(world: &mut World) {
    if let Some((name, _)) = world.pick_file(&world.files()) {
        type_in(world, &name);
    }
}

pub fn type_in(world: &mut World, name: &str) {
    world.editor.show(name);
    let text = world.editor.text(name).to_owned();
    let (old, new) = world.change_in(&text, "user");
    world.note(format!("{name}: {old:?} to {new:?}"));
    world.editor.type_over(name, &old, &new);
    // If they close it unsaved, this comes back as part of the accepted hunk that it touched.
    world.doom(&old, &new);
    world.outdated.remove(name);
    world.agree();
}

fn on_a_buffer(world: &mut World, act: fn(&mut World, &str)) {
    if let Some((name, _)) = world.pick_file(&world.editor.texts()) {
        world.note(name.clone());
        world.editor.show(&name);
        act(world, &name);
        world.outdated.remove(&name);
        world.agree();
    }
}

pub fn save(world: &mut World) {
    on_a_buffer(world, |world, name| world.editor.save(name));
}

pub fn close(world: &mut World) {
    on_a_buffer(world, |world, name| world.editor.close(name));
}

/// Also drops unsaved text.
pub fn reload(world: &mut World) {
    on_a_buffer(world, |world, name| match world.disk()[name].is_empty() {
        true => world.editor.save(name),
        false => world.editor.reload(name),
    });
}

pub fn rename(world: &mut World) {
    on_a_buffer(world, |world, name| {
        world.editor.save(name);
        world.editor.close(name);
        let to = world.name();
        world.project.write(&to, "");
        std::fs::rename(world.project.path(name), world.project.path(&to)).unwrap();
        world.editor.open(&to);
    });
}

pub fn change_disk(world: &mut World) {
    let disk = world.disk();
    let Some((name, text)) = world.pick_file(&disk) else { return };
    let buffer = world.editor.texts().remove(&name);
    if buffer.is_some() {
        world.editor.show(&name);
        world.editor.status();
    }
    let (old, new) = world.change_in(&text, "disk");
    world.note(format!("{name}: {old:?} to {new:?}"));
    world.project.write(&name, world.project.read(&name).replacen(&old, &new, 1));
    if buffer == Some(text) && world.kind == Kind::VsCode {
        world.editor.reload(&name);
    } else if buffer.is_some_and(|buffer| buffer == disk[&name]) {
        world.outdated.insert(name);
    }
    world.agree();
}

/// The editor keeps its buffers and starts a new server. A kill may cost the last decision.
pub fn restart(world: &mut World) {
    let (is_killed, view) = (world.one_in(2), world.view());
    world.note(format!("killed: {is_killed}"));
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
    }
}
