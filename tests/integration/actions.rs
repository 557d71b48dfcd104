//! Code actions, in an editor with no plugin.

use serde_json::{Value, json};

use crate::support::*;

const CODE: &str = "# Sort the list\n# in place\ndef f(x):  # quickly\n    return x\n";

fn titles(editor: &mut Editor, range: Value) -> Vec<String> {
    let actions = editor.actions("a.py", range, json!({ "diagnostics": [] }));
    actions.iter().map(|action| action["title"].as_str().unwrap().replace("pairls: ", "")).collect()
}

#[track_caller]
fn choose(editor: &mut Editor, range: Value, title: &str) {
    let actions = editor.actions("a.py", range, json!({ "diagnostics": [] }));
    let action =
        actions.iter().find(|action| action["title"] == format!("pairls: {title}")).unwrap();
    editor.request("workspace/executeCommand", action["command"].clone()).unwrap();
}

fn cursor(line: u32) -> Value {
    range((line, 0), (line, 0))
}

#[test]
fn actions_depend_on_the_place_and_call_no_model() {
    let project = Project::new(&[("a.py", CODE)]);
    let mut editor = Editor::start_plain(&project);
    editor.open("a.py");
    assert_eq!(
        titles(&mut editor, range((2, 0), (4, 0))),
        ["Explain", "Refactor", "Add documentation", "Write tests"]
    );
    assert_eq!(titles(&mut editor, cursor(2)), [""; 0]);
    assert_eq!(titles(&mut editor, cursor(1)), ["Do what this comment says"]);
    assert_eq!(titles(&mut editor, range((2, 14), (2, 14))), ["Do what this comment says"]);
    assert_eq!(titles(&mut editor, cursor(99)), [""; 0]);
    let only = |kind| json!({ "diagnostics": [], "only": [kind] });
    assert_eq!(editor.actions("a.py", range((2, 0), (4, 0)), only("refactor")).len(), 2);
    assert_eq!(editor.actions("a.py", range((2, 0), (4, 0)), only("source.fixAll")).len(), 0);
    assert_eq!(project.model.requests().len(), 0);
}

#[test]
fn fix_carries_the_diagnostics_and_its_hunk_has_actions() {
    let project = Project::new(&[("a.py", CODE)]);
    let mut editor = Editor::start_plain(&project);
    editor.open("a.py");
    let selection = range((3, 4), (3, 12));
    let actions = editor.actions(
        "a.py",
        selection.clone(),
        json!({ "diagnostics": [{ "range": selection, "message": "x is unsorted" }] }),
    );
    assert_eq!(
        (&actions[0]["title"], &actions[0]["kind"]),
        (&json!("pairls: Fix"), &json!("quickfix"))
    );
    project.model.script([Reply::code("return sorted(x)")]);
    editor.request("workspace/executeCommand", actions[0]["command"].clone()).unwrap();
    editor.wait_message("Proposed 1 change in a.py");
    assert_has(&project.model.heard("user")[0], "line 4: x is unsorted");

    assert_eq!(
        titles(&mut editor, cursor(3)),
        [
            "Accept",
            "Reject",
            "Accept all",
            "Reject all",
            "Review",
            "Follow up",
            "Show conversation"
        ]
    );
    editor.type_over("a.py", "return x", "return y");
    assert_eq!(
        titles(&mut editor, cursor(3))[..3],
        ["Keep mine", "Take proposed", "Redo on my text"]
    );
    choose(&mut editor, cursor(3), "Take proposed");
    editor.wait_message("Accepted");
    assert_has(editor.text("a.py"), "    return sorted(x)\n");
    choose(&mut editor, cursor(3), "Undo accept");
    editor.wait_message("Undid");
    assert_has(editor.text("a.py"), "    return y\n");
}

#[test]
fn a_comment_is_sent_whole_and_its_run_can_be_stopped() {
    let project = Project::new(&[("a.py", CODE)]);
    let mut editor = Editor::start_plain(&project);
    editor.open("a.py");
    choose(&mut editor, cursor(1), "Do what this comment says");
    assert_has(project.model.request(0).to_string(), r"1\t# Sort the list\n2\t# in place");
    choose(&mut editor, cursor(3), "Stop");
    assert_eq!(editor.status()["state"], "cancelled");
    assert_eq!(titles(&mut editor, cursor(3)), ["Continue the last run", "Follow up"]);
}

#[test]
fn an_explanation_is_shown_as_a_message_or_a_page() {
    let project = Project::new(&[("a.py", CODE)]);
    let mut editor = Editor::start_plain(&project);
    editor.open("a.py");
    project.model.script([Reply::text("It returns x."), Reply::text("# f\n\nIt returns x.")]);
    choose(&mut editor, range((2, 0), (4, 0)), "Explain");
    editor.wait_message("It returns x.");
    choose(&mut editor, range((2, 0), (4, 0)), "Explain");
    assert_eq!(editor.wait_page(), "# f\n\nIt returns x.\n");
}

#[test]
fn a_proposal_in_a_new_file_is_reached_from_where_it_was_asked_for() {
    let project = Project::new(&[("a.py", CODE)]);
    let mut editor = Editor::start_plain(&project);
    editor.open("a.py");
    project.model.will_call([write("test_a.py", "import a\n")]);
    choose(&mut editor, range((2, 0), (4, 0)), "Write tests");
    editor.wait_message("Proposed 1 change in test_a.py");
    choose(&mut editor, cursor(3), "Accept all");
    editor.wait_message("Accepted");
    assert_eq!(editor.text("test_a.py"), "import a\n");
}

#[test]
fn hunks_are_hints_with_their_text_on_hover() {
    let project = Project::new(&[("a.py", CODE)]);
    let mut editor = Editor::start_plain(&project);
    editor.open("a.py");
    project.model.will_call([replace("a.py", "return x", "return y")]);
    editor.command("run", json!("go"));
    let is_published = |message: &Value| message["method"] == "textDocument/publishDiagnostics";
    let hints = editor.wait(is_published)["params"]["diagnostics"].take();
    assert_eq!(
        hints,
        json!([{ "range": range((3, 0), (4, 0)), "severity": 4, "source": "pairls", "message": "Proposed: return y" }])
    );
    let place = json!({ "textDocument": { "uri": project.uri("a.py") }, "position": { "line": 3, "character": 5 } });
    let hover = editor.request("textDocument/hover", place).unwrap();
    assert_has(
        hover["contents"]["value"].as_str().unwrap(),
        "```diff\n-    return x\n+    return y\n```",
    );
    assert!(
        !json!(editor.actions("a.py", cursor(3), json!({ "diagnostics": hints })))
            .to_string()
            .contains("Fix")
    );
    editor.command("reject", json!({}));
    assert_eq!(editor.wait(is_published)["params"]["diagnostics"], json!([]));
}

#[test]
fn the_pages_of_a_killed_server_go_after_a_week() {
    let project = Project::new(&[]);
    let [old, recent] = [8, 6].map(|days| {
        let folder = format!("../home/.cache/pairls/scratch/pages-{days}");
        project.write(&format!("{folder}/proposal-1.diff"), "");
        let then = std::time::SystemTime::now() - std::time::Duration::from_secs(days * 86_400);
        std::fs::File::open(project.path(&folder)).unwrap().set_modified(then).unwrap();
        folder
    });
    let mut editor = Editor::start_plain(&project);
    editor.command("history", json!({}));
    eventually(|| !project.has(&old));
    assert!(project.has(&recent));
}
