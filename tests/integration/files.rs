//! Creating, renaming and deleting files, and which files are within reach.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn file_operations_are_accepted_and_undone_in_every_editor() {
    for kind in Kind::ALL {
        let project = Project::new(&[
            ("old.txt", "a\nb\n"),
            ("gone.txt", "x\n"),
            ("dos.txt", "\u{feff}y\r\n"),
        ]);
        project.write("logo.bin", [0, 159, 146]);
        let before = project.contents();
        let mut editor = Editor::start_as(&project, kind, |_| {});
        editor.open("gone.txt");
        editor.call([
            write("sub/new.txt", "new\n"),
            rename("old.txt", "sub/moved.txt"),
            replace("sub/moved.txt", "b", "B"),
            delete("gone.txt"),
            delete("dos.txt"),
            delete("logo.bin"),
        ]);
        let hunks = editor.hunks();
        let kinds: Value = hunks.iter().map(|hunk| hunk["kind"].clone()).collect();
        assert_eq!(kinds, json!(["delete", "delete", "delete", "rename", "edit", "create"]));
        assert_eq!(project.contents(), before);

        assert_has(editor.accept(json!({})), "Accepted 6 changes");
        assert_eq!(editor.text("sub/moved.txt"), "a\nB\n");
        let results = editor.call([("find_files", json!({ "pattern": "*" })), read("sub/new.txt")]);
        assert_eq!(results, ["sub/moved.txt\nsub/new.txt\n", "1\tnew\n"], "{kind:?}");

        editor.undo();
        let ids = |hunks: &[Value]| hunks.iter().map(|hunk| hunk["id"].clone()).collect::<Value>();
        assert_eq!(ids(&editor.hunks()), ids(&hunks), "{kind:?}");
        assert_eq!(editor.text("old.txt"), "a\nb\n");
        if kind == Kind::Eglot {
            // Its buffers do not follow a rename, so their text went by way of the disk.
            editor.save("old.txt");
        }
        assert_eq!(project.contents(), before, "{kind:?}");
    }
}

#[test]
fn a_create_never_empties_a_file_that_appeared() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    editor.call([write("new.txt", "proposed\n")]);
    project.write("new.txt", "mine\n");
    editor.command("accept", json!({}));
    editor.wait_message("Skipped 1 conflict");

    let id = editor.hunks()[0]["id"].take();
    editor.accept(json!({ "hunks": [id] }));
    assert_eq!((editor.text("new.txt"), &*project.read("new.txt")), ("proposed\n", "mine\n"));
    editor.undo();
    assert_eq!(editor.text("new.txt"), "mine\n");
}

#[test]
fn a_rename_never_overwrites() {
    let project = Project::new(&[("a", "a\n"), ("c", "c\n")]);
    let mut editor = Editor::start(&project);
    assert_has(&editor.call([rename("a", "c"), rename("a", "b")])[0], "taken");
    project.write("b", "mine\n");
    let id = editor.hunks()[0]["id"].take();
    editor.command("accept", json!({ "hunks": [id] }));
    editor.wait_message("a cannot be renamed");
    assert_eq!((&*project.read("a"), &*project.read("b")), ("a\n", "mine\n"));
}

#[test]
fn a_delete_never_loses_unsaved_or_newer_text() {
    let project = Project::new(&[("a", "a\n")]);
    let mut editor = Editor::start(&project);
    editor.open("a");
    editor.type_over("a", "a", "typed");
    editor.call([delete("a")]);
    editor.command("accept", json!({}));
    editor.wait_message("a has unsaved changes");
    editor.type_over("a", "typed", "newer");
    editor.save("a");
    editor.command("accept", json!({}));
    editor.wait_message("Skipped 1 conflict");
    assert!(project.has("a"));
}

#[test]
fn a_created_file_that_is_closed_unsaved_is_pending_again() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    editor.call([write("new.txt", "text\n")]);
    assert_has(editor.accept(json!({})), "Unsaved: new.txt");
    editor.close("new.txt");
    assert_eq!(editor.hunks()[0]["newText"], "text\n");
    editor.accept(json!({}));
    assert_eq!(editor.text("new.txt"), "text\n");
}

#[test]
fn a_renamed_buffer_keeps_its_unsaved_text() {
    let project = Project::new(&[("a", "1\n2\n3\n")]);
    let mut editor = Editor::start_as(&project, Kind::Helix, |_| {});
    editor.open("a");
    editor.type_over("a", "1", "typed");
    editor.call([replace("a", "3", "three"), rename("a", "b")]);
    editor.accept(json!({}));
    assert_eq!(editor.text("b"), "typed\n2\nthree\n");
}

#[test]
fn files_can_trade_places_and_operations_cancel_out() {
    let project = Project::new(&[("a", "a\n"), ("b", "b\n"), ("c", "c\n")]);
    let mut editor = Editor::start(&project);
    editor.call([
        write("t", "t"),
        delete("t"),
        rename("c", "d"),
        rename("d", "c"),
        delete("c"),
        write("c", "c\n"),
    ]);
    assert_eq!(editor.hunks().len(), 0);
    editor.call([rename("a", "t"), rename("b", "a"), rename("t", "b")]);
    editor.accept(json!({}));
    assert_eq!((editor.text("a"), editor.text("b"), project.has("t")), ("b\n", "a\n", false));
}

#[cfg(unix)]
#[test]
fn paths_are_checked_after_links_are_followed() {
    use std::os::unix::fs::symlink;
    let project = Project::new(&[("a", "a\n"), (".git/config", ""), ("../other/x", "canary")]);
    symlink("../other", project.path("docs")).unwrap();
    symlink("../other/missing", project.path("dangling")).unwrap();
    symlink("a", project.path("link")).unwrap();
    let mut editor = Editor::start(&project);
    let outside = [
        write("docs/new.txt", ""),
        write("dangling", ""),
        replace("../other/x", "canary", ""),
        rename("a", "no/../../b"),
    ];
    for result in editor.call(outside) {
        assert_has(&result, project.root.parent().unwrap().to_str().unwrap());
        assert_has(&result, "is outside the workspace, where only read_file");
    }
    let results = editor.call([
        write(".git/hooks/pre-commit", ""),
        delete("link"),
        write("a/b", ""),
        ("grep", json!({ "pattern": "canary" })),
    ]);
    for (result, part) in
        results.iter().zip(["git itself", "symbolic link", "cannot be read", "No matches"])
    {
        assert_has(result, part);
    }
    assert_eq!(editor.hunks().len(), 0);
}

#[test]
fn secret_files_reach_the_model_only_if_allowed() {
    let project = Project::new(&[(".env", "TOKEN=fake-canary\n"), (".env.example", "TOKEN=\n")]);
    let mut editor = Editor::start(&project);
    editor.open(".env");
    let uri = project.uri(".env");
    project.model.will_call([
        read(".env"),
        ("grep", json!({ "pattern": "TOKEN" })),
        rename(".env", "x"),
        replace(".env", "TOKEN=x", ""),
    ]);
    assert_eq!(editor.run(json!({ "prompt": "unrelated", "uri": uri }))["state"], "done");
    let status =
        editor.run(json!({ "prompt": "explain", "uri": uri, "range": range((0, 0), (1, 0)) }));
    assert_has(status["reason"].as_str().unwrap(), "may hold secrets");
    assert_has(&project.model.heard("tool")[1], ".env.example");
    assert!(!json!(project.model.requests()).to_string().contains("canary"));

    project.configure("allow_secret_files = ['.env']");
    assert_has(&editor.call([read(".env")])[0], "canary");
}

#[test]
fn several_folders_are_one_workspace() {
    let project = Project::new(&[("a.txt", "needle\n"), ("../lib/b.txt", "needle\n")]);
    let mut editor = Editor::start(&project);
    let event =
        json!({ "added": [{ "name": "lib", "uri": project.uri("../lib") }], "removed": [] });
    editor.notify("workspace/didChangeWorkspaceFolders", json!({ "event": event }));
    let other = project.path("../lib/b.txt").display().to_string();
    let results =
        editor.call([("grep", json!({ "pattern": "needle" })), replace(&other, "needle", "pin")]);
    assert_eq!(results[0], format!("{other}\n> 1\tneedle\na.txt\n> 1\tneedle\n"));
    editor.accept(json!({}));
    assert_eq!(editor.text("../lib/b.txt"), "pin\n");

    let event = json!({ "added": [], "removed": event["added"] });
    editor.notify("workspace/didChangeWorkspaceFolders", json!({ "event": event }));
    assert_has(&editor.call([replace(&other, "pin", "needle")])[0], "outside the workspace");
}

#[test]
fn a_single_file_needs_no_folder() {
    let project = Project::new(&[
        ("a.txt", "a\n"),
        ("../home/loose.txt", "l\n"),
        ("../home/diary.txt", "d\n"),
    ]);
    let mut editor =
        Editor::start_as(&project, Kind::Neovim, |params| params["workspaceFolders"] = Value::Null);
    assert_has(
        editor.try_command("run", json!("go")).unwrap_err().to_string(),
        "open a folder or a file",
    );
    editor.open("a.txt");
    editor.call([replace("a.txt", "a", "A")]);
    editor.accept(json!({}));
    assert_eq!(editor.text("a.txt"), "A\n");

    // A file in the home folder does not bring the rest of that along.
    project.model.will_call([read("loose.txt"), replace("diary.txt", "d", "D")]);
    editor.run(json!({ "prompt": "go", "uri": project.uri("../home/loose.txt") }));
    assert_eq!(project.model.heard("tool")[0], "1\tl\n");
    assert_has(&project.model.heard("tool")[1], "outside the workspace");
}

#[test]
fn a_new_file_that_is_closed_unsaved_is_pending_with_its_later_edits() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    for call in [write("new.txt", "a\nb\n"), replace("new.txt", "b", "B")] {
        editor.call([call]);
        editor.accept(json!({}));
    }
    editor.close("new.txt");
    let hunks = editor.hunks();
    assert_eq!(
        json!([hunks.len(), hunks[0]["kind"], hunks[0]["newText"]]),
        json!([1, "create", "a\nB\n"])
    );
}

/// Accepts a new file, types in it, has an edit proposed, and empties the buffer. Returns that edit.
fn empty_a_new_file(editor: &mut Editor) -> Vec<serde_json::Value> {
    editor.call([write("new.txt", "a\nb\nc\n")]);
    editor.accept(json!({}));
    editor.type_over("new.txt", "a", "mine");
    editor.call([replace("new.txt", "c", "C")]);
    let hunks = editor.hunks();
    editor.type_over("new.txt", "mine\nb\nc\n", "");
    assert_eq!(editor.hunks()[0]["kind"], "create");
    hunks
}

#[test]
fn a_new_file_that_is_emptied_and_filled_again_has_its_hunks_back() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let hunks = empty_a_new_file(&mut editor);
    editor.travel("new.txt", true);
    assert_eq!(editor.hunks(), hunks);
}

#[test]
fn a_move_takes_what_the_model_sees_where_a_creation_is_a_conflict() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    empty_a_new_file(&mut editor);
    editor.replace("new.txt", 0..0, "other\nb\nc\n");
    editor.call([rename("new.txt", "moved.txt")]);
    let hunks = editor.hunks();
    assert_eq!(json!([hunks.len(), hunks[0]["kind"]]), json!([1, "rename"]));
}
