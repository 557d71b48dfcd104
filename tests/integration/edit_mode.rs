//! The one-call edit.

use serde_json::{Value, json};

use crate::support::*;

const CODE: &str = "class A:\r\n    def f(self):\r\n        return 1\r\n\r\n    x = 2\r\n";

fn request(project: &Project) -> Value {
    json!({ "prompt": "Return two", "mode": "edit", "uri": project.uri("a.py"), "range": range((1, 4), (2, 16)) })
}

#[test]
fn the_block_replaces_the_selection_while_the_user_types() {
    let project = Project::new(&[("a.py", CODE)]);
    let mut editor = Editor::start(&project);
    editor.open("a.py");
    editor.command("run", request(&project));
    assert_eq!(project.model.request(0)["tools"], Value::Null);
    editor.type_over("a.py", "class", "import os\r\nclass");
    editor.status();
    project.model.script([Reply::text(
        "Sure:\n```python\ndef f(self):\n    return 2\n```\nUse it so:\n```\nA().f()\n```",
    )]);
    editor.finish();
    editor.accept(json!({}));
    assert_eq!(
        editor.text("a.py"),
        format!("import os\r\n{}", CODE.replace("return 1", "return 2"))
    );

    let asked = project.model.heard("user").remove(0);
    for part in ["class A:", "x = 2", "    def f(self):\n        return 1\n```\n\nReturn two"] {
        assert_has(&asked, part);
    }
    assert_eq!(project.model.requests().len(), 1);
}

#[test]
fn typing_on_the_same_line_makes_a_conflict() {
    let project = Project::new(&[("a.py", CODE)]);
    let mut editor = Editor::start(&project);
    editor.open("a.py");
    editor.command("run", request(&project));
    project.model.request(0);
    editor.type_over("a.py", "return 1", "return 7");
    editor.status();
    project.model.script([Reply::code("def f(self):\n    return 2")]);
    assert_eq!(editor.finish()["hunks"][0]["conflict"], true);
}

#[test]
fn a_follow_up_edits_the_proposed_text() {
    let project = Project::new(&[("a.py", CODE)]);
    let mut editor = Editor::start(&project);
    project.model.script([
        Reply::code("def f(self):\n    y = 2\n    return y"),
        Reply::code("def f(self):\n    return 3"),
    ]);
    editor.run(request(&project));
    editor.command("steer", json!("No, three"));
    editor.finish();
    assert_has(&project.model.heard("user")[0], "y = 2\n        return y\n```\n\nNo, three");
    editor.accept(json!({}));
    assert_eq!(editor.text("a.py"), CODE.replace("return 1", "return 3"));
}

#[test]
fn an_unusable_reply_fails_and_proposes_nothing() {
    let project = Project::new(&[("a.py", CODE)]);
    let mut editor = Editor::start(&project);
    for (reply, part) in [
        (Reply::text("I would return 2."), "no complete code block"),
        (Reply::deltas([json!({ "content": "```\ndef f(" })]).finish("length"), "cut off"),
        (Reply::code("def f(self):\n    # ... existing code ..."), "placeholder"),
    ] {
        project.model.script([reply]);
        let status = editor.run(request(&project));
        assert_eq!((&status["state"], &status["hunks"]), (&json!("failed"), &json!([])));
        editor.wait_message(part);
    }
}

#[test]
fn an_edit_gets_the_instructions_and_nothing_that_needs_tools() {
    let project = Project::new(&[
        ("a.py", "def f():\n    return 1\n"),
        ("AGENTS.md", "Use tabs.\n"),
        ("NOTES.md", "A note.\n"),
    ]);
    project.model.script([Reply::code("def f():\n    return 2")]);
    crate::cli::run(project.pairls().args(["run", "go", "--mode", "edit", "--file", "a.py:1-2"]));
    let request = project.model.request(0)["messages"].to_string();
    assert_has(&request, "Use tabs.");
    for needless in ["A note.", "most used files", "Where you are working", "Outline of"] {
        assert!(!request.contains(needless), "{request}");
    }
}
