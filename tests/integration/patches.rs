//! `apply_patch`, for the models that were trained on it.

use serde_json::{Value, json};

use crate::{
    providers::{last_word, stream},
    support::*,
};

fn text(sections: &str) -> String {
    format!("*** Begin Patch\n{sections}\n*** End Patch")
}

fn patch(sections: &str) -> (&'static str, Value) {
    ("apply_patch", json!({ "input": text(sections) }))
}

fn project_with(model: &str, more: &str) -> Project {
    let project = Project::new(&[
        ("a.py", "say('We’re open', 1)\r\nlast"),
        ("b.txt", "b\n"),
        ("c.txt", "c\n"),
    ]);
    project.configure_only(&format!(
        "model = 'mock/{model}'\nproviders.mock.base_url = '{}'\n{more}",
        project.model.url()
    ));
    project
}

#[test]
fn it_takes_the_place_of_edit_file_for_gpt_models() {
    let hook = |tools: &str| {
        format!("hooks.own = {{ on = 'before_tool', command = 'true', tools = {tools} }}")
    };
    for (model, more, expected) in [
        ("gpt-5.2", String::new(), "apply_patch"),
        ("openai/gpt-4.1-mini", String::new(), "apply_patch"),
        ("gpt-4o", String::new(), "edit_file"),
        ("claude-sonnet", String::new(), "edit_file"),
        ("mine", "models.'mock/mine'.apply_patch = true".into(), "apply_patch"),
        // A hook that was written for `edit_file` would not understand a patch.
        ("gpt-5.2", hook("['edit_file']"), "edit_file"),
        ("gpt-5.2", hook("['edit_file', 'apply_patch']"), "apply_patch"),
    ] {
        let project = project_with(model, &more);
        project.model.script([Reply::text("Done.")]);
        Editor::start(&project).run(json!("go"));
        let request = project.model.request(0).to_string();
        let offered =
            ["apply_patch", "edit_file"].into_iter().filter(|tool| request.contains(tool));
        assert_eq!(offered.collect::<Vec<_>>(), [expected], "{model} {more}");
    }
}

#[test]
fn a_patch_changes_adds_moves_and_deletes_and_keeps_the_files_own_bytes() {
    let project = project_with("gpt-5.2", "");
    let mut editor = Editor::start(&project);
    editor.call([patch(
        "*** Update File: a.py\n@@\n-say('We're open', 1)\n+say('We're open', 2)\n last\n+later\n\
         *** Add File: new/d.txt\n+d\n+\n*** Update File: b.txt\n*** Move to: new/b.txt\n@@\n-b\n+B\n*** Delete File: c.txt",
    )]);
    editor.accept_and_save();
    let expected = [
        ("a.py", "say('We’re open', 2)\r\nlast\r\nlater"),
        ("new/b.txt", "B\n"),
        ("new/d.txt", "d\n\n"),
    ];
    assert_eq!(project.contents(), expected.map(|(name, text)| (name.into(), text.into())).into());
}

#[test]
fn a_patch_that_fails_anywhere_changes_nothing() {
    let project = project_with("gpt-5.2", "");
    project.write("long.py", "a()\nb()\nc()\nd()\n");
    let mut editor = Editor::start(&project);
    let shortened = "*** Update File: long.py\n@@\n-a()\n-b()\n-c()\n+# as it was";
    for (last, reason) in [
        ("*** Add File: c.txt\n+over it", "that you have not read"),
        ("*** Update File: c.txt\n@@\n-absent\n+x", "chunk 1: no match in c.txt"),
        ("*** Add File: .env\n+A=1", "may hold secrets"),
        ("*** Update File: a.py\n*** Move to: c.txt", "that path is taken"),
        (shortened, "*** Deletes Code"),
    ] {
        assert_has(
            &editor.call([patch(&format!("*** Update File: b.txt\n@@\n-b\n+B\n{last}"))])[0],
            reason,
        );
        assert_eq!(editor.hunks().len(), 0);
    }
    // The refusal has shown the file, and some servers send a patch with no JSON around it.
    let bare = (
        "apply_patch",
        json!(text(&format!("*** Deletes Code\n*** Add File: c.txt\n+over it\n{shortened}"))),
    );
    editor.call([bare]);
    assert_eq!(editor.hunks().len(), 2);
}

#[test]
fn a_checkpoint_for_a_tool_stops_a_patch_that_does_its_work() {
    let project = project_with("gpt-5.2", "checkpoints.before_tools = ['delete_file']");
    let mut editor = Editor::start(&project);
    editor.call([patch("*** Update File: b.txt\n@@\n-b\n+B")]);
    let (question, _) = editor.call_and_answer(patch("*** Delete File: c.txt"), json!("continue"));
    assert_eq!(question["kind"], "checkpoint");
    assert_has(editor.status()["transcript"].to_string(), "Edited c.txt");
}

#[test]
fn on_the_responses_wire_a_patch_is_free_text() {
    let project = project_with("gpt-5.2", "providers.mock.wire = 'responses'");
    let input = text("*** Delete File: c.txt");
    let call = json!({ "type": "custom_tool_call", "call_id": "c1", "name": "apply_patch", "input": input });
    let events = json!([{ "type": "response.output_item.done", "item": call }, { "type": "response.completed" }]);
    project.model.script([stream(events), last_word("responses")]);
    Editor::start(&project).run(json!("go"));
    let request = project.model.request(1);
    let tool =
        request["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == "apply_patch");
    assert_eq!(tool.unwrap()["type"], "custom");
    let result =
        json!({ "type": "custom_tool_call_output", "call_id": "c1", "output": "Deleted c.txt.\n" });
    assert_eq!(request["input"].as_array().unwrap()[1..], [call, result]);
}
