//! Todos, by each way in; mode `plan`; `ask_user`; and rewind.

use serde_json::{Value, json};

use crate::{cli::run, support::*};

pub fn todos(items: &[(&str, &str)]) -> (&'static str, Value) {
    (
        "write_todos",
        json!({ "todos": items.iter().map(|(content, status)| json!({ "content": content, "status": status })).collect::<Value>() }),
    )
}

fn statuses(todos: &Value) -> String {
    todos
        .as_array()
        .unwrap()
        .iter()
        .map(|todo| todo["status"].as_str().unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn the_list_has_its_rules() {
    let project = Project::new(&[]);
    project.configure("planning.prompt = 'Plan in verse.'");
    let mut editor = Editor::start(&project);
    let done = todos(&[("A", "completed")]);
    assert!(
        editor
            .call([done.clone(), done])
            .iter()
            .all(|result| result.contains("one write_todos call"))
    );
    assert_has(&editor.call([todos(&[("A", "in_progress"), ("B", "in_progress")])])[0], "only one");
    let list = json!([{ "content": "A", "status": "failed", "tools": ["grep"], "error": "gone" }]);
    editor.call([("write_todos", json!({ "todos": list, "reason": "New facts" }))]);
    let event = editor.wait_event("todos");
    assert_eq!((&event["todos"], &event["reason"]), (&list, &json!("New facts")));
    let system = project.model.heard("system").remove(0);
    assert!(system.contains("Plan in verse.") && !system.contains("three or more"));
}

#[test]
fn a_checklist_rides_on_any_call() {
    let project = Project::new(&[("a", "a\n")]);
    project.configure("planning.style = 'checklist'");
    let mut editor = Editor::start(&project);
    let with = |list: &str| {
        Reply::calls([("read_file", json!({ "file_path": "a", "task_progress": list }))])
    };
    project.model.script([
        with("- [x] A\n- [ ] B\n- [ ] C"),
        with("- [x] A\r\n* [X] B\r\n- [-] C"),
        Reply::text("Done."),
    ]);
    assert_eq!(statuses(&editor.run(json!("go"))["todos"]), "completed completed cancelled");
    assert_eq!(statuses(&editor.wait_event("todos")["todos"]), "completed in_progress pending");
    let tools = project.model.request(0)["tools"].to_string();
    assert!(tools.contains("task_progress") && !tools.contains("write_todos"));
}

#[test]
fn a_plan_in_the_text_is_followed_by_its_marks() {
    let project = Project::new(&[]);
    project.configure("planning.style = 'text'");
    let mut editor = Editor::start(&project);
    project.model.script(
        ["[PLAN]\nGoal: ship\n1. A\n2. B\n[/PLAN]", "[DONE 1]", "[FAILED 2: no time] Sorry."]
            .map(Reply::text),
    );
    let status = editor.run(json!("go"));
    assert_eq!(
        status["todos"],
        json!([{ "content": "A", "status": "completed" }, { "content": "B", "status": "failed", "error": "no time" }])
    );
    assert_eq!(editor.wait_event("todos")["reason"], "Goal: ship");
}

#[test]
fn the_model_is_reminded_told_of_edits_and_nudged_once() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    project.model.script([
        Reply::calls([todos(&[("A", "in_progress")])]),
        Reply::calls((0..8).map(|name| write(&name.to_string(), "x"))),
    ]);
    editor.command("run", json!("go"));
    project.model.request(2);
    assert_has(project.model.heard("user").pop().unwrap(), "has not changed for a while");
    editor.command("todos", json!({ "todos": [{ "content": "Mine", "status": "pending" }] }));
    project.model.script([
        Reply::calls([todos(&[("A", "completed")])]),
        Reply::text("Done."),
        Reply::text("Really."),
    ]);
    let status = editor.finish();
    assert_eq!(
        (&status["state"], &status["todos"][0]["content"]),
        (&json!("done"), &json!("Mine"))
    );
    let heard = project.model.heard("user");
    assert_has(&heard[2], "The user edited your todo list. Follow it as it is now:\n- [ ] Mine");
    assert_has(&heard[3], "open items");
}

#[test]
fn a_plan_gets_feedback_is_edited_and_becomes_the_todos() {
    let project = Project::new(&[("a", "a\n")]);
    project.configure("planning.replan = false");
    let mut editor = Editor::start(&project);
    project.model.script([
        Reply::calls([write("a", "early")]),
        Reply::text("1. Rewrite all"),
        Reply::text("1. Change a"),
    ]);
    editor.command("run", json!({ "prompt": "go", "mode": "plan" }));
    assert_eq!(editor.answer_question("feedback", Some("Smaller"))["detail"], "1. Rewrite all");
    let question = editor.wait_question();
    assert_eq!((&question["drafts"]["modify"], editor.hunks().len()), (&json!("1. Change a"), 0));
    assert_has(project.model.heard("user").pop().unwrap(), "feedback: Smaller");
    assert_has(
        editor.try_command("answer", json!("modify")).unwrap_err().to_string(),
        "needs a `text`",
    );

    project.model.script([Reply::calls([todos(&[("Other", "completed")])])]);
    project.model.will_call([
        replace("a", "a", "b"),
        todos(&[("Change a", "completed"), ("Test it", "completed")]),
    ]);
    editor.command("answer", json!({ "choice": "modify", "text": "1. Change a\n2. Test it" }));
    let status = editor.finish();
    assert_eq!(statuses(&editor.wait_event("todos")["todos"]), "in_progress pending");
    assert_eq!(
        (statuses(&status["todos"]).as_str(), &status["hunks"][0]["newText"]),
        ("completed completed", &json!("b\n"))
    );
    assert_has(&project.model.heard("tool")[1], "has approved this plan");

    project.model.script([Reply::text("1. Change a")]);
    assert_eq!(run(project.pairls().args(["run", "go", "--mode", "plan"])).code, 3);
}

#[test]
fn ask_user_takes_an_option_a_text_or_a_review() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let pick = json!({ "question": "Which?", "options": ["Red", "Blue"] });
    let review = json!({ "question": "Good?", "content": "Draft" });
    for (arguments, choice, text, result) in [
        (&pick, "Blue", None, "answered: Blue"),
        (&pick, "modify", Some("Green"), "answered: Green"),
        (&review, "continue", None, "approved it."),
        (&review, "modify", Some("Final"), "edited to:\nFinal"),
        (&review, "feedback", Some("Shorter"), "feedback: Shorter"),
    ] {
        editor.begin_calls([("ask_user", arguments.clone())]);
        editor.answer_question(choice, text);
        assert_has(&editor.finish_calls(1)[0], result);
    }
    editor.begin_calls([("ask_user", pick)]);
    editor.answer_question("stop", None);
    assert_eq!(editor.finish()["state"], "stopped");
}

/// Chooses the code action that starts with `title`.
pub fn act(editor: &mut Editor, file: &str, title: &str) {
    let actions = editor.actions(file, range((0, 0), (0, 0)), json!({ "diagnostics": [] }));
    let found = actions
        .iter()
        .find(|action| action["title"].as_str().unwrap().starts_with(&format!("pairls: {title}")));
    let command = &found.unwrap_or_else(|| panic!("{title} is not in {actions:#?}"))["command"];
    editor.request("workspace/executeCommand", command.clone()).unwrap();
}

#[test]
fn with_no_plugin_texts_are_written_on_a_page() {
    let project = Project::new(&[("a", "a\n")]);
    let mut editor = Editor::start_plain(&project);
    editor.open("a");
    let rewrite = |editor: &mut Editor, title: &str, old: &str, new: &str| {
        act(editor, "a", title);
        let uri =
            editor.wait(|message| message["method"] == "window/showDocument")["params"]["uri"]
                .take();
        let page = url::Url::parse(uri.as_str().unwrap()).unwrap().to_file_path().unwrap();
        assert_eq!(std::fs::read_to_string(&page).unwrap(), old);
        std::fs::write(page, new).unwrap();
        act(editor, "a", title);
    };
    project.model.script([Reply::text("1. One")]);
    editor.command("run", json!({ "prompt": "go", "mode": "plan" }));
    editor.wait(|message| message["method"] == "window/showMessageRequest");
    rewrite(&mut editor, "Edit ·", "1. One", "1. Uno\n");
    project.model.request(1);
    rewrite(&mut editor, "Edit the todos", "- [>] Uno\n", "- [x] Uno\n- [ ] Dos\n");
    assert_eq!(statuses(&editor.status()["todos"]), "completed in_progress");
    editor.command("history", json!({}));
    assert_has(editor.wait_page(), "running    go");
}

#[test]
fn a_rewind_restores_the_history_and_the_proposal_but_not_the_users_text() {
    let project = Project::new(&[("a", "1\n2\n3\n4\n5\n")]);
    let mut editor = Editor::start(&project);
    editor.open("a");
    editor.call([replace("a", "1", "one"), todos(&[("A", "completed")])]);
    editor.call([
        replace("a", "one", "ONE"),
        replace("a", "3", "three"),
        write("b", "b"),
        todos(&[]),
    ]);
    let hunk = editor.hunks()[1]["id"].clone();
    editor.accept(json!({ "hunks": [hunk] }));
    editor.type_over("a", "5", "mine");
    assert_has(
        editor.try_command("rewind", json!({ "number": 3 })).unwrap_err().to_string(),
        "no message 3",
    );

    assert_eq!(editor.command("rewind", json!({ "number": 2 }))["prompt"], "go");
    let status = editor.status();
    assert_eq!(
        json!([status["hunks"][0]["newText"], status["hunks"][1], status["todos"][0]["content"]]),
        json!(["one\n", null, "A"])
    );
    assert_eq!(
        (editor.text("a"), status["transcript"].as_array().unwrap().len()),
        ("1\n2\nthree\n4\nmine\n", 4)
    );
    editor.command("history", json!({}));
    drop(editor);
    Editor::start(&project).call([read("a")]);
    assert!(!project.model.requests().pop().unwrap().to_string().contains("ONE"));
}

#[test]
fn a_question_after_a_plan_is_answered_and_a_change_is_planned() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    project.model.script([Reply::text("I found:\n1. X\n\nSteps:\n1. A"), Reply::text("Made.")]);
    editor.command("run", json!({ "prompt": "go", "mode": "plan" }));
    assert_eq!(editor.answer_question("continue", None)["labels"]["continue"], "Approve");
    let status = editor.finish();
    assert_eq!(status["todos"], json!([{ "content": "A", "status": "completed" }]));
    let more = |prompt| json!({ "prompt": prompt, "mode": "plan", "conversation": status["conversation"] });
    project.model.script(["question", "Because.", "change", "1. B"].map(Reply::text));
    assert_eq!(editor.run(more("Why?"))["text"], "Because.");
    editor.command("run", more("Now B"));
    assert_eq!(editor.answer_question("stop", None)["detail"], "1. B");
}
