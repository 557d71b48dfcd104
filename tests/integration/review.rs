//! The proposal while the user types, accepts, rejects and undoes.

use serde_json::{Value, json};

use crate::support::*;

const TEXT: &str = "one\ntwo\nthree\nfour\nfive\n";

/// `f` is open, with two hunks: `ONE` and `FIVE`.
fn propose(project: &Project, kind: Kind) -> (Editor<'_>, Vec<Value>) {
    let mut editor = Editor::start_as(project, kind, |_| {});
    editor.open("f");
    editor.call([replace("f", "one", "ONE"), replace("f", "five", "FIVE")]);
    let ids = editor.hunks().iter().map(|hunk| hunk["id"].clone()).collect();
    (editor, ids)
}

fn project() -> Project {
    Project::new(&[("f", TEXT)])
}

fn field(hunks: &[Value], name: &str) -> Value {
    hunks.iter().map(|hunk| hunk[name].clone()).collect()
}

#[test]
fn hunks_follow_typing_and_are_decided_one_by_one() {
    for kind in Kind::ALL {
        let project = project();
        let (mut editor, ids) = propose(&project, kind);
        editor.type_over("f", "two\n", "2\n2😀\n");
        let expected = json!({
            "id": ids[1], "kind": "edit", "uri": project.uri("f"), "range": range((5, 0), (6, 0)),
            "path": "f", "added": 1, "removed": 1,
            "oldText": "five\n", "newText": "FIVE\n", "conflict": false,
        });
        assert_eq!(editor.hunks()[1], expected);
        editor.wait(|message| message["params"]["value"]["hunks"][1] == expected);

        assert_has(editor.accept(json!({ "hunks": [ids[1]] })), "Unsaved: f");
        editor.command("reject", json!({ "hunks": [ids[0]], "reason": "too loud" }));
        assert_eq!(
            (editor.hunks().len(), editor.text("f")),
            (0, "one\n2\n2😀\nthree\nfour\nFIVE\n")
        );
        assert_eq!(project.read("f"), TEXT);
        assert_eq!(
            editor.try_command("accept", json!({ "hunks": [ids[0]] })).unwrap_err()["code"],
            -32602
        );

        editor.call([read("f")]);
        let told = project.model.heard("user").pop().unwrap();
        assert_has(&told, "rejected: f:1 changing `one` to `ONE`. Their reason: too loud");
        assert_has(&told, "accepted: f:6 changing `five` to `FIVE`");
    }
}

#[test]
fn undo_takes_back_decisions_and_keeps_later_typing() {
    for kind in Kind::ALL {
        let project = project();
        let (mut editor, ids) = propose(&project, kind);
        editor.accept(json!({ "hunks": [ids[1]] }));
        editor.command("reject", json!({}));
        editor.type_over("f", "four\n", "4\n4\n");
        editor.command("undo", json!({}));
        editor.wait_message("Brought back 1 rejected change");
        editor.undo();
        assert_eq!(editor.text("f"), "one\ntwo\nthree\n4\n4\nfive\n");
        assert_eq!(field(&editor.hunks(), "id"), json!(ids));
        editor.command("undo", json!({}));
        editor.wait_message("nothing to undo");

        editor.call([read("f")]);
        assert_has(project.model.heard("user").pop().unwrap(), "undone, and pending again: f:6");
        editor.accept(json!({}));
        assert_eq!(editor.text("f"), "ONE\ntwo\nthree\n4\n4\nFIVE\n");
    }
}

#[test]
fn undo_over_later_changes_only_offers_itself() {
    let project = project();
    let (mut editor, _) = propose(&project, Kind::VsCode);
    editor.accept(json!({}));
    editor.type_over("f", "FIVE", "FIVE;");
    editor.command("undo", json!({}));
    assert_has(editor.wait_page(), "-FIVE;\n+five\n");
    editor.wait(|message| message["method"] == "window/showMessageRequest");
    assert_eq!((editor.hunks().len(), editor.text("f")), (0, "ONE\ntwo\nthree\nfour\nFIVE;\n"));

    editor.agrees = true;
    editor.undo();
    assert_eq!((editor.hunks().len(), editor.text("f")), (2, TEXT));
}

#[test]
fn a_conflict_keeps_the_users_text_until_they_take_the_proposed() {
    let project = project();
    let (mut editor, ids) = propose(&project, Kind::VsCode);
    editor.type_over("f", "five", "mine");
    assert_eq!(field(&editor.hunks(), "conflict"), json!([false, true]));
    assert_has(&editor.call([read("f")])[0], "1\tONE\n2\ttwo\n3\tthree\n4\tfour\n5\tmine\n");
    assert_has(project.model.heard("user").pop().unwrap(), "edited by hand");

    assert_eq!(
        editor.command("accept", json!({})),
        json!({ "hunks": [ids[0]], "skipped": [ids[1]] })
    );
    editor.wait_message("Skipped 1 conflict with your own changes, at f:5");
    editor.wait_message("Accepted");
    assert_eq!(editor.text("f"), "ONE\ntwo\nthree\nfour\nmine\n");

    editor.accept(json!({ "hunks": [ids[1]] }));
    assert_eq!(editor.text("f"), "ONE\ntwo\nthree\nfour\nFIVE\n");
    editor.undo();
    assert_eq!(editor.text("f"), "ONE\ntwo\nthree\nfour\nmine\n");
    assert_eq!(field(&editor.hunks(), "conflict"), json!([true]));
}

#[test]
fn a_conflict_can_be_redone_on_the_users_text() {
    let project = project();
    let (mut editor, _) = propose(&project, Kind::VsCode);
    editor.type_over("f", "five", "five six");
    project.model.will_call([replace("f", "five six", "FIVE six")]);
    editor.command("redo", json!({}));
    let status = editor.finish();
    assert_has(
        project.model.heard("user").pop().unwrap(),
        "At f:5 you had changed\n```\nfive\n```\nto\n```\nFIVE\n```",
    );
    assert_eq!(
        field(status["hunks"].as_array().unwrap(), "newText"),
        json!(["ONE\n", "FIVE six\n"])
    );
}

#[test]
fn a_stale_copy_never_undoes_the_users_change() {
    for types_during_reply in [false, true] {
        let project = Project::new(&[("f", "port=80\n\nhost=a\n\nuser=x\n")]);
        let mut editor = Editor::start(&project);
        editor.open("f");
        editor.call([read("f"), replace("f", "port=80", "port=81")]);
        editor.accept(json!({}));
        if types_during_reply {
            editor.command("steer", json!("change the host"));
            project.model.request(2);
        }
        editor.type_over("f", "port=81", "port=80");
        editor.type_over("f", "user=x", "user=me");
        if !types_during_reply {
            editor.command("steer", json!("change the host"));
        }
        editor.status();
        project.model.will_call([write("f", "port=81\n\nhost=b\n\nuser=y\n")]);
        editor.finish();
        assert_eq!(field(&editor.hunks(), "conflict"), json!([false, true]));
        editor.accept(json!({}));
        assert_eq!(editor.text("f"), "port=80\n\nhost=b\n\nuser=me\n");
    }
}

#[test]
fn undo_leaves_the_repository_alone() {
    let project = project();
    project.git(&["init", "-q"]);
    let (mut editor, _) = propose(&project, Kind::VsCode);
    editor.accept(json!({}));
    editor.save("f");
    project.git(&["add", "f"]);
    project.git(&["commit", "-qm", "later"]);
    project.write("notes/n.txt", "mine");
    project.write(".gitignore", "notes/\n");
    let mut expected = project.contents();

    editor.undo();
    editor.save("f");
    expected.insert("f".into(), TEXT.into());
    assert_eq!(project.contents(), expected);
}

#[test]
fn a_hunk_that_did_not_land_stays_pending() {
    for (answer, part) in [(Answer::Refuse, "(read-only)"), (Answer::Lie, "has not reported")] {
        let project = project();
        let (mut editor, ids) = propose(&project, Kind::Neovim);
        editor.answer = answer;
        editor.command("accept", json!({}));
        assert_has(editor.wait_message("Still pending: 2 changes in f"), part);
        assert_eq!(field(&editor.hunks(), "id"), json!(ids));
    }
}

#[test]
fn typing_while_an_edit_is_on_its_way_loses_nothing() {
    for kind in Kind::ALL {
        let project = project();
        let (mut editor, _) = propose(&project, kind);
        editor.answer = Answer::Later;
        editor.command("accept", json!({}));
        let edit = editor.wait(|message| message["method"] == "workspace/applyEdit");
        editor.type_over("f", "two", "2\n2");
        editor.apply(&edit);
        editor.answer = Answer::Apply;
        editor.accept(json!({}));
        assert_eq!(editor.text("f"), "ONE\n2\n2\nthree\nfour\nFIVE\n", "{kind:?}");
    }
}

#[test]
fn neovim_gets_one_file_at_a_time() {
    let project = Project::new(&[("a", "a\n"), ("b", "b\n")]);
    let mut editor = Editor::start_as(&project, Kind::Neovim, |_| {});
    editor.call([replace("a", "a", "A"), replace("b", "b", "B")]);
    assert_has(editor.accept(json!({})), "Accepted 2 changes. Unsaved: a, b.");
    assert_eq!(editor.seen("workspace/applyEdit").len(), 2);
    editor.undo();
    assert_eq!((editor.text("a"), editor.text("b")), ("a\n", "b\n"));
}

#[test]
fn an_edit_of_a_file_that_is_never_reported_is_believed() {
    let project = project();
    let mut editor = Editor::start(&project);
    editor.answer = Answer::ApplyUnreported;
    editor.call([replace("f", "one", "1\n1")]);
    editor.accept(json!({}));
    assert_has(&editor.call([read("f"), replace("f", "five", "5")])[0], "1\t1\n2\t1\n3\ttwo");
    editor.accept(json!({}));
    assert_eq!((editor.hunks().len(), editor.text("f")), (0, "1\n1\ntwo\nthree\nfour\n5\n"));
    editor.open("f");
    editor.undo();
    assert_eq!(editor.text("f"), "1\n1\ntwo\nthree\nfour\nfive\n");
}

#[test]
fn accepted_text_that_is_closed_unsaved_is_pending_again() {
    let project = project();
    let (mut editor, ids) = propose(&project, Kind::VsCode);
    editor.accept(json!({ "hunks": [ids[0]] }));
    editor.save("f");
    editor.accept(json!({}));
    editor.close("f");
    assert_eq!(field(&editor.hunks(), "id"), json!([ids[1]]));
}

#[test]
fn hunks_are_rebased_over_the_disk() {
    let project = project();
    let mut editor = Editor::start(&project);
    editor.call([replace("f", "five", "FIVE")]);
    project.write("f", format!("zero\n{TEXT}"));
    assert_eq!(editor.hunks()[0]["range"], range((5, 0), (6, 0)));
    std::fs::remove_file(project.path("f")).unwrap();
    assert_eq!(editor.hunks()[0]["conflict"], true);
    project.write("f", TEXT);
    editor.accept(json!({}));
    assert_eq!(editor.text("f"), TEXT.replace("five", "FIVE"));
}

#[test]
fn an_accept_waits_for_an_outdated_buffer_to_be_reloaded() {
    let project = project();
    let (mut editor, _) = propose(&project, Kind::Helix);
    project.write("f", TEXT.replace("three", "3\n3"));
    assert_has(&editor.call([read("f")])[0], "3\t3\n4\t3\n");
    editor.command("accept", json!({}));
    editor.wait_message("f changed on disk. Reload it");
    assert_eq!(editor.seen("workspace/applyEdit").len(), 0);
    editor.reload("f");
    editor.wait_message("Accepted 2 changes");
    assert_eq!(editor.text("f"), "ONE\ntwo\n3\n3\nfour\nFIVE\n");
}

#[test]
fn unsaved_text_outranks_a_change_on_disk() {
    let project = project();
    let mut editor = Editor::start(&project);
    editor.open("f");
    editor.type_over("f", "one", "mine");
    editor.status();
    project.write("f", "other\n");
    assert_has(&editor.call([read("f")])[0], "1\tmine\n");
}

#[test]
fn review_opens_the_diff() {
    let project = project();
    let (mut editor, _) = propose(&project, Kind::Helix);
    editor.command("review", json!({}));
    assert_has(editor.wait_page(), "+++ b/f\n@@ -1,5 +1,5 @@\n-one\n+ONE\n");
    assert_eq!(editor.text("f"), TEXT);
}

#[test]
fn review_apply_sends_the_edit_when_the_run_ends() {
    let project = project();
    let mut editor = Editor::start_as(&project, Kind::VsCode, |params| {
        params["initializationOptions"]["settings"] = json!({ "review": "apply" });
    });
    editor.call([replace("f", "one", "ONE")]);
    editor.wait_message("Accepted 1 change. Unsaved: f.");
    assert_eq!((editor.text("f"), &*project.read("f")), (&*TEXT.replace("one", "ONE"), TEXT));
}

#[test]
fn one_conversations_accept_moves_anothers_hunks() {
    let project = project();
    let (mut editor, _) = propose(&project, Kind::VsCode);
    let first = editor.status()["conversation"].take();
    project.model.will_call([replace("f", "three", "3\n3")]);
    editor.run(json!("another"));
    editor.accept(json!({}));
    editor.accept(json!({ "conversation": first }));
    assert_eq!(editor.text("f"), "ONE\ntwo\n3\n3\nfour\nFIVE\n");
}

#[test]
fn undoing_under_a_later_hunk_makes_no_conflict() {
    let project = project();
    let mut editor = Editor::start(&project);
    editor.open("f");
    for (old, new) in [("two", "2"), ("2", "II")] {
        editor.call([replace("f", old, new)]);
        editor.accept(json!({}));
    }
    editor.undo();
    editor.undo();
    let hunks = editor.hunks();
    assert_eq!(
        ["oldText", "newText", "conflict"].map(|name| field(&hunks, name)),
        [json!(["two\n"]), json!(["II\n"]), json!([false])]
    );
}

#[test]
fn a_rewrite_knows_the_lines_that_the_model_was_shown_since() {
    let project = project();
    let mut editor = Editor::start(&project);
    editor.open("f");
    editor.call([read("f")]);
    editor.type_over("f", "one", "top\none");
    editor.call([("read_file", json!({ "file_path": "f", "limit": 2 }))]);
    editor.call([write("f", "top\nONE\ntwo\nthree\nfour\nfive")]);
    assert_eq!(field(&editor.hunks(), "newText"), json!(["ONE\n"]));
}

#[test]
fn a_plugin_saves_only_the_accepted_files_that_were_clean() {
    for (setting, clean) in [("", "A\n"), ("save_accepted = false", "a\n")] {
        let project = Project::new(&[("clean", "a\n"), ("dirty", "a\nb\n")]);
        project.configure(setting);
        let mut editor = Editor::start_as(&project, Kind::VsCode, |params| {
            params["initializationOptions"]["save"] = json!(true)
        });
        editor.open("dirty");
        editor.type_over("dirty", "b", "typed");
        editor.call([replace("clean", "a", "A"), replace("dirty", "a", "A")]);
        assert_eq!(
            editor.command("preview", json!({ "uri": project.uri("dirty") })),
            json!({ "oldText": "a\ntyped\n", "newText": "A\ntyped\n" })
        );
        editor.accept(json!({}));
        assert_eq!([project.read("clean"), project.read("dirty")], [clean, "a\nb\n"]);
    }
}
