//! The project's check.

use serde_json::{Value, json};

use crate::{cli::run, support::*};

fn project() -> Project {
    let project = Project::new(&[("a", "old\n"), ("b", "old\n"), ("other", "x\n")]);
    project.configure("check = 'grep -c good a && grep -c good b'\ncommands.unasked = 'all'");
    project
}

fn label(editor: &mut Editor) -> Value {
    editor.status()["check"]["label"].take()
}

fn checks_run(editor: &Editor) -> usize {
    editor
        .events()
        .iter()
        .filter(|event| event["type"] == "tool-start" && event["name"] == "check")
        .count()
}

#[test]
fn a_failure_goes_back_to_the_model_and_the_result_follows_the_text() {
    let project = project();
    let mut editor = Editor::start(&project);
    project.model.will_call([replace("a", "old", "good")]);
    project.model.will_call([replace("b", "old", "good")]);
    assert_eq!(editor.run(json!("go"))["check"]["label"], "check passed");
    assert_has(
        project.model.heard("user").pop().unwrap(),
        "ran on your changes, and the command failed.\n1\n0\n[Exit code 1]",
    );

    editor.open("other");
    editor.type_over("other", "x", "y");
    assert_eq!(label(&mut editor), "not checked");
    editor.type_over("other", "y", "x");
    assert_eq!(label(&mut editor), "check passed");

    let id = editor.hunks()[0]["id"].take();
    assert_has(editor.accept(json!({ "hunks": [id] })), "passed with 1 more hunk");
    editor.command("check", json!({ "accepted": true }));
    assert_eq!(
        editor.finish()["check"]["label"],
        "passed with 1 more hunk; failed without the pending hunks"
    );
    editor.command("reject", json!({}));
    assert_eq!(label(&mut editor), "check failed");
}

#[test]
fn the_rounds_are_bounded_and_the_terminal_says_so() {
    let project = project();
    for round in 0..6 {
        project.model.will_call([write("a", &format!("{round}\n"))]);
    }
    let output = run(project.pairls().args(["run", "Fix @a"]));
    assert_eq!((output.code, project.model.requests().len()), (6, 8));
    assert_has(output.stderr, "check failed: grep");
}

#[test]
fn the_check_runs_only_when_it_has_something_new_to_say() {
    let project = project();
    let mut editor = Editor::start(&project);
    editor.call([read("a"), read("b")]);
    editor.call([
        write("a", "good\n"),
        write("b", "good\n"),
        bash("grep -c good a && grep -c good b"),
    ]);
    assert_eq!((checks_run(&editor), label(&mut editor)), (0, json!("check passed")));

    project.model.will_call([write("a", "bad\n")]);
    project.model.script([Reply::text("That is not my doing.")]);
    editor.command("steer", json!("break it"));
    assert_eq!(
        (editor.finish()["check"]["state"].take(), checks_run(&editor)),
        (json!("failed"), 1)
    );
}

#[test]
fn edit_mode_is_checked_too() {
    let project = project();
    project.write("b", "good\n");
    let mut editor = Editor::start(&project);
    project.model.script([Reply::code("bad"), Reply::code("good")]);
    let status =
        editor.run(json!({ "prompt": "Improve", "mode": "edit", "uri": project.uri("a") }));
    assert_eq!([&status["check"]["state"], &status["hunks"][0]["newText"]], ["passed", "good\n"]);
    assert_has(&project.model.heard("user")[0], "bad\n```\n\nThe project's check");
}

#[test]
fn a_declined_check_is_not_checked_and_not_the_models_problem() {
    let needs_network = format!("check = {}", json!(crate::permissions::greeter()));
    for settings in ["check = 'false'\ncommands.unasked = 'allowed'", &needs_network] {
        let project = project();
        project.configure(settings);
        let mut editor = Editor::start(&project);
        editor.call_and_answer(replace("a", "old", "new"), json!("stop"));
        assert_eq!((label(&mut editor), project.model.requests().len()), (json!("not checked"), 2));
    }
}

#[test]
fn a_check_is_suggested_from_the_projects_files() {
    let project = Project::new(&[("Cargo.toml", "")]);
    let mut editor = Editor::start(&project);
    editor.call([write("a", "a")]);
    editor.wait_message("`check = \"cargo test\"`");
    project.model.script([Reply::text("OK")]);
    assert_has(run(project.pairls().arg("doctor")).stdout, "`check = \"cargo test\"`");
}
