//! A hunk never moves, vanishes or overwrites, whatever happens to its file.

use serde_json::{Value, json};

use crate::support::*;

fn functions(names: &str) -> String {
    names.chars().map(|name| format!("#[test]\nfn {name}() {{\n    same();\n}}\n\n")).collect()
}

/// Each hunk's path, first line, new text and whether it is a conflict.
fn shown(editor: &mut Editor) -> Value {
    let brief = |hunk: &Value| {
        json!([hunk["path"], hunk["range"]["start"]["line"], hunk["newText"], hunk["conflict"]])
    };
    editor.hunks().iter().map(brief).collect()
}

fn with_plugin(project: &Project) -> Editor<'_> {
    Editor::start_as(project, Kind::VsCode, |params| {
        params["initializationOptions"]["save"] = json!(true)
    })
}

#[test]
fn an_accept_never_takes_a_conflict_that_it_discovers() {
    let project = Project::new(&[("f", "a\nb\nc\n")]);
    let mut editor = Editor::start(&project);
    editor.call([replace("f", "b", "B")]);
    let id = editor.hunks()[0]["id"].take();
    for pulled in ["a\npulled\nc\n", "a\npulled again\nc\n"] {
        project.write("f", pulled);
        let result = editor.command("accept", json!({ "hunks": [id] }));
        assert_eq!(result, json!({ "hunks": [], "skipped": [id] }));
        editor.wait(|message| {
            message["params"]["value"]["hunks"][0]["oldText"] == pulled[2..pulled.len() - 2]
        });
    }
    editor.accept(json!({ "hunks": [id] }));
    assert_eq!(editor.text("f"), "a\nB\nc\n");
}

#[test]
fn a_client_can_say_which_text_a_conflict_may_replace() {
    let project = Project::new(&[("f", "a\nb\nc\n")]);
    let mut editor = Editor::start(&project);
    editor.open("f");
    editor.call([replace("f", "b", "B")]);
    editor.type_over("f", "b", "mine");
    let id = editor.hunks()[0]["id"].as_str().unwrap().to_owned();
    for conflicts in [json!({}), json!({ &id: "other\n" })] {
        let result = editor.command("accept", json!({ "hunks": [id], "conflicts": conflicts }));
        assert_eq!(result["skipped"], json!([id]));
    }
    editor.accept(json!({ "conflicts": { &id: "mine\n" } }));
    assert_eq!(editor.text("f"), "a\nB\nc\n");
}

#[test]
fn a_hunk_stays_in_its_function_across_a_restart_and_a_visit_to_another_branch() {
    for restarts in [true, false] {
        let project = Project::new(&[("f", &functions("abc"))]);
        for command in ["init -qb main", "add .", "commit -qm one", "branch other"] {
            project.git(&command.split(' ').collect::<Vec<_>>());
        }
        let mut editor = Editor::start(&project);
        editor.call([replace(
            "f",
            "fn b() {\n    same();\n",
            "fn b() {\n    same();\n    more();\n",
        )]);
        let id = editor.hunks()[0]["id"].take();
        if restarts {
            editor.server.kill();
        }
        project.write("f", functions("bcd"));
        if restarts {
            editor.restart();
        } else {
            project.git(&["commit", "-qam", "two"]);
            project.git(&["switch", "-q", "other"]);
            assert_eq!(editor.status()["parked"]["hunks"], 1);
            project.git(&["switch", "-q", "main"]);
        }
        assert_eq!(shown(&mut editor), json!([["f", 3, "    more();\n", false]]));
        assert_eq!(editor.hunks()[0]["id"], id);
    }
}

#[test]
fn a_pasted_function_does_not_take_its_neighbours_hunk() {
    let (before, after) = (functions("ab"), functions("azb"));
    let start = functions("a").len();
    let shared = start + "#[test]\nfn ".len();
    // The exact range, the range that an editor's own diff finds, and the whole text.
    for (bytes, new) in [
        (start..start, &after[start..start * 2]),
        (shared..shared, &after[shared..shared + start]),
        (0..before.len(), &after[..]),
    ] {
        let project = Project::new(&[("f", &before)]);
        let mut editor = Editor::start(&project);
        editor.open("f");
        editor.call([replace("f", "#[test]\nfn b", "#[bench]\nfn b")]);
        editor.replace("f", bytes, new);
        editor.accept(json!({}));
        assert_eq!(editor.text("f"), after.replace("#[test]\nfn b", "#[bench]\nfn b"));
    }
}

#[test]
fn a_copy_that_is_pasted_on_the_other_side_the_second_time_does_not_take_the_hunk() {
    let (text, size) = (functions("abc"), functions("b").len());
    for (first, second, line) in [(2, 1, 12), (1, 2, 7)] {
        let project = Project::new(&[("f", &text)]);
        let mut editor = Editor::start(&project);
        editor.open("f");
        editor.call([replace("f", "fn b() {\n    same();", "fn b() {\n    other();")]);
        editor.replace("f", first * size..first * size, &functions("b"));
        editor.replace("f", first * size..(first + 1) * size, "");
        editor.replace("f", second * size..second * size, &functions("b"));
        assert_eq!(shown(&mut editor), json!([["f", line, "    other();\n", false]]));
    }
}

#[test]
fn a_function_that_takes_the_place_of_another_does_not_get_its_hunk() {
    let project = Project::new(&[("f", &functions("abc"))]);
    let mut editor = Editor::start(&project);
    editor.open("f");
    editor.call([replace("f", "fn b() {\n    same();", "fn b() {\n    other();")]);
    editor.type_over("f", &functions("b"), "");
    editor.type_over("f", &functions("c"), &functions("zc"));
    assert_eq!(editor.hunks()[0]["conflict"], true);
}

#[test]
fn a_line_that_goes_and_comes_back_leaves_the_hunks_as_they_were() {
    let text = "one\ntwo\nthree\nfour\nfive\n";
    let project = Project::new(&[("f", text)]);
    let mut editor = Editor::start_as(&project, Kind::Neovim, |_| {});
    editor.call([replace("f", "one\n", "one\nnew\n"), replace("f", "four\n", "")]);
    let hunks = editor.hunks();
    for line in ["one\n", "four\n"] {
        project.write("f", text.replace(line, ""));
        editor.status();
        project.write("f", text);
        assert_eq!(editor.hunks(), hunks);
    }
    editor.open("f");
    for line in ["one\n", "four\n"] {
        editor.type_over("f", line, "");
        editor.status();
        editor.travel("f", true);
        assert_eq!(editor.hunks(), hunks);
    }
}

#[test]
fn a_removal_whose_lines_have_only_moved_is_a_conflict() {
    let b = "fn b() {\n    same();\n    debug();\n}\n\n";
    let (a, c) = ("fn a() {\n    debug();\n}\n\n", functions("cde"));
    for is_pulled in [false, true] {
        let project = Project::new(&[("f", &format!("{a}{b}{c}"))]);
        let mut editor = Editor::start(&project);
        editor.call([replace("f", "same();\n    debug();", "same();")]);
        if is_pulled {
            project.write("f", format!("{a}{c}{b}"));
        } else {
            editor.open("f");
            editor.type_over("f", b, "");
            editor.replace("f", a.len() + c.len()..a.len() + c.len(), b);
        }
        assert_eq!(shown(&mut editor), json!([["f", 4, "", true]]));
        editor.call([replace("f", "fn b()", "fn bee()")]);
        assert_eq!(shown(&mut editor)[0], json!(["f", 4, "", true]));
        assert!(!project.model.said().concat().contains("made by hand"));
        let id = editor.hunks()[0]["id"].take();
        editor.accept(json!({ "hunks": [id] }));
        assert_eq!(editor.hunks().len(), 1);
    }
}

#[test]
fn to_move_an_accepted_function_is_no_undo() {
    let project = Project::new(&[("f", &functions("ab"))]);
    let mut editor = Editor::start(&project);
    editor.call([replace("f", &functions("b"), &functions("bz"))]);
    editor.accept(json!({}));
    editor.type_over("f", &functions("z"), "");
    assert_eq!(editor.hunks().len(), 1);
    editor.replace("f", 0..0, &functions("z"));
    assert_eq!(editor.hunks().len(), 0);
}

#[test]
fn a_similar_function_does_not_show_a_removal_that_the_user_has_made() {
    let project = Project::new(&[("f", &functions("abc"))]);
    let mut editor = Editor::start(&project);
    editor.open("f");
    editor.call([replace("f", "fn b() {\n    same();\n", "fn b() {\n")]);
    editor.type_over("f", "fn b() {\n    same();\n", "fn b() {\n");
    editor.replace("f", 0..0, &functions("z"));
    assert_eq!(editor.hunks().len(), 0);
}

#[test]
fn an_undo_does_not_pass_over_an_accept_whose_lines_have_moved() {
    let project = Project::new(&[("f", &functions("abc")), ("g", "1\n")]);
    let mut editor = Editor::start(&project);
    for call in [replace("g", "1", "2"), replace("f", "fn a() {\n", "fn a() {\n    log();\n")] {
        editor.call([call]);
        editor.accept(json!({}));
    }
    let a = functions("a").replace("{\n", "{\n    log();\n");
    editor.type_over("f", &a, "");
    editor.replace("f", functions("bc").len()..functions("bc").len(), &a);
    editor.command("undo", json!({}));
    editor.wait(|message| message["params"]["value"]["outcome"]["left"][0]["cause"] == "overlap");
    assert_eq!(editor.text("g"), "2\n");
}

#[test]
fn an_insertion_into_a_block_that_is_indented_anew_is_a_conflict() {
    let text = "def f():\n    one()\n\ndef g():\n    two()\n";
    let project = Project::new(&[("f", text)]);
    let mut editor = Editor::start(&project);
    editor.open("f");
    editor.call([
        replace("f", "one()\n", "one()\n    more()\n"),
        replace("f", "two()\n", "two()\n\ndef h():\n    pass\n"),
    ]);
    let hunks = editor.hunks();
    for name in ["    one", "    two"] {
        editor.type_over("f", name, &name[2..]);
    }
    let conflicts: Value = editor.hunks().iter().map(|hunk| hunk["conflict"].clone()).collect();
    assert_eq!(conflicts, json!([true, false]));
    editor.type_over("f", "  one", "    one");
    assert_eq!(editor.hunks(), hunks);
}

#[test]
fn a_range_is_trusted_though_the_save_is_on_the_disk_first() {
    let project = Project::new(&[("f", "start\nstep\nstep\nend\n")]);
    let mut editor = Editor::start(&project);
    editor.open("f");
    editor.call([replace("f", "step\nend", "STEP\nend")]);
    project.write("f", "start\nstep\nstep\nstep\nend\n");
    editor.replace("f", 6..6, "step\n");
    editor.notify("textDocument/didSave", json!({ "textDocument": { "uri": project.uri("f") } }));
    assert_eq!(shown(&mut editor), json!([["f", 3, "STEP\n", false]]));
}

#[test]
fn a_hidden_hunk_comes_back_after_a_restart() {
    let project = Project::new(&[("f", "a\nb\nc\n")]);
    let mut editor = Editor::start(&project);
    editor.call([replace("f", "b\n", "")]);
    project.write("f", "a\nc\n");
    assert_eq!(editor.hunks().len(), 0);
    editor.request("shutdown", Value::Null).unwrap();
    editor.restart();
    project.write("f", "a\nb\nc\n");
    assert_eq!(shown(&mut editor), json!([["f", 1, "", false]]));
}

#[test]
fn a_deleted_file_that_the_editor_brings_back_has_its_deletion_pending_again() {
    let project = Project::new(&[("f", "text\n")]);
    let mut editor = Editor::start(&project);
    editor.call([delete("f")]);
    let hunks = editor.hunks();
    editor.accept(json!({}));
    project.write("f", "text\n");
    assert_eq!(editor.hunks().len(), 0);
    editor.notify("workspace/didCreateFiles", json!({ "files": [{ "uri": project.uri("f") }] }));
    assert_eq!(editor.hunks(), hunks);
}

#[test]
fn a_file_that_goes_and_comes_back_leaves_its_deletion_pending() {
    let project = Project::new(&[("f", "text\n")]);
    let mut editor = Editor::start(&project);
    editor.call([delete("f")]);
    let hunks = editor.hunks();
    std::fs::remove_file(project.path("f")).unwrap();
    assert_eq!(editor.hunks().len(), 0);
    project.write("f", "text\n");
    assert_eq!(editor.hunks(), hunks);
}

#[test]
fn an_undo_under_a_later_insertion_leaves_both_pending() {
    let project = Project::new(&[("f", "import a\n\nrun()\n")]);
    let mut editor = Editor::start(&project);
    editor.call([replace("f", "import a\n", "import a\nimport b\n")]);
    editor.accept(json!({}));
    editor.call([replace("f", "import b\n", "import b\nimport c\n")]);
    editor.undo();
    assert_eq!(
        shown(&mut editor),
        json!([["f", 1, "import b\n", false], ["f", 1, "import c\n", false]])
    );
    editor.accept(json!({}));
    assert_eq!(editor.text("f"), "import a\nimport b\nimport c\n\nrun()\n");
}

#[test]
fn accepts_on_top_of_each_other_come_back_as_one_hunk() {
    let project = Project::new(&[("f", "a\nb\nc\nd\n")]);
    let mut editor = Editor::start(&project);
    for call in [replace("f", "c\n", "x\ny\n"), replace("f", "b\nx\n", "")] {
        editor.call([call]);
        editor.accept(json!({}));
    }
    editor.close("f");
    editor.command("undo", json!({}));
    editor.wait_message("nothing to undo");
    assert_eq!(shown(&mut editor), json!([["f", 1, "y\n", false]]));
    editor.accept(json!({}));
    assert_eq!(editor.text("f"), "a\ny\nd\n");
}

#[test]
fn the_editors_undo_takes_back_an_accept_and_its_redo_accepts_again() {
    for call in [replace("f", "= 1", "= 2"), replace("f", "b = 1\n", "x\ny\n"), write("new", "n\n")]
    {
        let name = call.1["file_path"].as_str().unwrap().to_owned();
        let project = Project::new(&[("f", "a\n\nb = 1\n")]);
        let mut editor = with_plugin(&project);
        editor.call([replace("f", "a\n", "A\n")]);
        editor.accept(json!({}));
        editor.call([call]);
        let hunks = editor.hunks();
        editor.accept(json!({}));

        editor.travel(&name, true);
        assert_eq!(editor.hunks(), hunks);
        editor.travel(&name, false);
        assert_eq!(editor.hunks().len(), 0);
        editor.undo();
        assert_eq!((editor.hunks(), editor.text("f")), (hunks, "A\n\nb = 1\n"));
    }
}

#[test]
fn an_undo_that_is_saved_at_once_is_no_change_from_outside() {
    let project = Project::new(&[("f", "a\nb\n")]);
    let mut editor = with_plugin(&project);
    editor.call([replace("f", "b\n", "x\ny\n")]);
    editor.accept(json!({}));
    // The save reaches the disk before the server has read of the undo.
    project.write("f", "a\nb\n");
    editor.travel("f", true);
    editor.notify("textDocument/didSave", json!({ "textDocument": { "uri": project.uri("f") } }));
    assert_eq!(shown(&mut editor), json!([["f", 1, "x\ny\n", false]]));
}

#[test]
fn a_formatter_that_runs_on_save_brings_no_accept_back() {
    let project = Project::new(&[("f", "a\nb\n")]);
    let mut editor = Editor::start(&project);
    editor.call([replace("f", "b\n", "x( y )\n")]);
    editor.accept(json!({}));
    project.write("f", "a\nx(\n  y\n)\n");
    editor.type_over("f", "x( y )\n", "x(\n  y\n)\n");
    editor.notify("textDocument/didSave", json!({ "textDocument": { "uri": project.uri("f") } }));
    assert_eq!(editor.hunks().len(), 0);
}

#[test]
fn an_accept_stays_decided_when_git_or_typing_takes_it_back() {
    let project = Project::new(&[("f", "port=80\n")]);
    let mut editor = with_plugin(&project);
    editor.call([replace("f", "80", "81")]);
    editor.accept(json!({}));
    for text in ["port=80\n", "port=81\n"] {
        project.write("f", text);
        editor.reload("f");
        assert_eq!(editor.hunks().len(), 0);
    }
    editor.replace("f", 6..7, "");
    editor.replace("f", 6..6, "0");
    assert_eq!(editor.hunks().len(), 0);
}

#[test]
fn hunks_follow_a_renamed_file_and_a_renamed_folder() {
    let project = Project::new(&[("src/a", "1\n2\n"), ("src/gone", "g\n")]);
    let mut editor = Editor::start(&project);
    editor.open("src/a");
    editor.type_over("src/a", "1", "0\n1");
    editor.call([replace("src/a", "2", "two"), write("src/new", "n\n"), delete("src/gone")]);
    editor.call([replace("src/a", "two", "TWO")]);
    editor.rename("src/a", "src/b");
    assert_eq!(shown(&mut editor)[0], json!(["src/b", 2, "TWO\n", false]));

    editor.save("src/b");
    editor.close("src/b");
    editor.rename("src", "lib");
    editor.command("rewind", json!({}));
    assert_eq!(
        shown(&mut editor),
        json!([
            ["lib/b", 2, "two\n", false],
            ["lib/gone", 0, "", false],
            ["lib/new", 0, "n\n", false]
        ])
    );
}

#[test]
fn an_open_file_that_is_not_utf_8_is_clean_and_keeps_its_bytes() {
    for bytes in [&b"caf\xe9\n"[..], b"\xff\xfec\0a\0f\0\xe9\0\n\0"] {
        let project = Project::new(&[]);
        project.configure("commands.unasked = 'all'");
        project.write("f", bytes);
        project.write("copy", bytes);
        let mut editor = Editor::start(&project);
        let document = json!({ "uri": project.uri("f"), "languageId": "text", "version": 1, "text": "café\n" });
        editor.notify("textDocument/didOpen", json!({ "textDocument": document }));
        let results = editor.call([
            bash("cmp f copy && echo same"),
            read("f"),
            replace("f", "caf", "x"),
            delete("f"),
        ]);
        for (result, part) in results.iter().zip(["same", "café", "not UTF-8"]) {
            assert_has(result, part);
        }
        // A file with unsaved text would not be deleted.
        assert_has(editor.accept(json!({})), "Accepted 1 change.");
        editor.undo();
        assert_eq!(std::fs::read(project.path("f")).unwrap(), bytes);
    }
}

#[test]
fn a_file_whose_edit_did_not_land_as_sent_is_not_saved() {
    let project = Project::new(&[("f", "\"🔴\"\n")]);
    let mut editor = with_plugin(&project);
    editor.open("f");
    editor.call([replace("f", "🔴", "🟢")]);
    editor.answer = Answer::Later;
    editor.command("accept", json!({}));
    let mut request = editor.wait(|message| message["method"] == "workspace/applyEdit");
    request["params"]["edit"]["documentChanges"][0]["edits"][0]["newText"] = json!("\u{fffd}");
    editor.apply(&request);
    editor.wait_message("the editor has other text there than it was sent");
    assert_eq!((editor.seen("pairls/save").len(), &*project.read("f")), (0, "\"🔴\"\n"));
}

fn committed(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    for command in ["init -qb main", "add .", "commit -qm one"] {
        project.git(&command.split(' ').collect::<Vec<_>>());
    }
    project
}

#[test]
fn hunks_go_back_with_a_rename_that_git_takes_back() {
    let project = committed(&[("a", "1\n2\n")]);
    let mut editor = Editor::start(&project);
    editor.call([replace("a", "2", "two")]);
    editor.rename("a", "b");
    assert_eq!(shown(&mut editor), json!([["b", 1, "two\n", false]]));
    for (command, name) in [("stash -uq", "a"), ("stash pop -q", "b"), ("stash -uq", "a")] {
        project.git(&command.split(' ').collect::<Vec<_>>());
        assert_eq!(shown(&mut editor), json!([[name, 1, "two\n", false]]), "{command}");
    }

    project.git(&["switch", "-qc", "other"]);
    assert_eq!(editor.status()["parked"]["hunks"], 1);
    editor.rename("a", "c");
    editor.status();
    project.git(&["add", "."]);
    project.git(&["commit", "-qm", "two"]);
    editor.restart();
    project.git(&["switch", "-q", "main"]);
    assert_eq!(shown(&mut editor), json!([["a", 1, "two\n", false]]));
}

#[test]
fn renaming_the_branch_parks_nothing() {
    let project = committed(&[("a", "1\n")]);
    let mut editor = Editor::start(&project);
    editor.call([replace("a", "1", "one")]);
    project.git(&["branch", "-m", "trunk"]);
    assert_eq!(shown(&mut editor), json!([["a", 0, "one\n", false]]));
}

#[test]
fn the_last_accept_can_be_undone_after_an_orderly_restart() {
    let project = Project::new(&[("a", "1\n"), ("b", "2\n")]);
    let mut editor = with_plugin(&project);
    editor.call([replace("a", "1", "one")]);
    project.model.will_call([replace("b", "2", "two")]);
    editor.run(json!("another conversation"));
    editor.accept_and_save();
    editor.request("shutdown", Value::Null).unwrap();
    editor.restart();
    editor.undo();
    assert_eq!((editor.text("b"), project.read("a")), ("2\n", "1\n".into()));
}

#[test]
fn an_undo_of_a_new_file_may_come_after_a_blank_line() {
    let project = Project::new(&[]);
    let mut editor = with_plugin(&project);
    editor.call([write("new", "n\n")]);
    editor.accept(json!({}));
    editor.status();
    editor.replace("new", 2..2, "\n");
    editor.replace("new", 0..3, "");
    assert_eq!(shown(&mut editor), json!([["new", 0, "n\n", false]]));
}

#[test]
fn a_change_made_by_hand_on_top_of_an_accept_returns_when_both_are_discarded() {
    let project = Project::new(&[("f", "a\nb\nc\nd\ne\n")]);
    let mut editor = Editor::start(&project);
    editor.open("f");
    editor.type_over("f", "c", "mine");
    editor.call([replace("f", "mine\n", "")]);
    editor.accept(json!({}));
    editor.call([replace("f", "b\nd\n", "")]);
    editor.type_over("f", "b\nd\n", "");
    // A run tells the model that the user has made the change.
    editor.call([read("f")]);
    editor.reload("f");
    let shown = |hunk: &Value| json!([hunk["conflict"], hunk["oldText"], hunk["newText"]]);
    assert_eq!(
        editor.hunks().iter().map(shown).collect::<Value>(),
        json!([[true, "b\nc\nd\n", ""]])
    );
}
