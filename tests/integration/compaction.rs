//! Long conversations in small windows.

use serde_json::{Value, json};

use crate::support::*;

fn is_summary(request: &Value) -> bool {
    request["tools"].is_null()
}

/// A model that refuses requests over `tokens`, writes notes when asked, and otherwise goes through `turns`.
fn limit(project: &Project, tokens: usize, turns: impl Iterator<Item = Reply> + Send + 'static) {
    let mut turns = turns;
    project.model.respond_with(move |request| match request {
        _ if request.to_string().len() > tokens * 4 => {
            Reply::raw(400, "application/json", r#"{"error":{"message":"prompt is too long"}}"#)
        }
        _ if is_summary(request) => Reply::text("The key is in file 0."),
        _ => turns.next().unwrap_or_else(|| Reply::text("Done.")),
    });
}

#[test]
fn five_hundred_turns_finish_in_a_small_window() {
    let project = Project::new(&[("big", &"a line of the file\n".repeat(150))]);
    project.configure("providers.mock.context_window = 8000\nlimits.max_iterations = 600");
    let todos = (
        "write_todos",
        json!({ "todos": [{ "content": "Find the key", "status": "in_progress" }] }),
    );
    let first = Reply::calls([todos, write("made", "x")]);
    limit(
        &project,
        8000,
        [first].into_iter().chain((0..500).map(|turn| {
            Reply::calls([("read_file", json!({ "file_path": "big", "limit": 1000 + turn }))])
        })),
    );
    let mut editor = Editor::start(&project);
    assert_eq!(editor.run(json!("The goal"))["state"], "done");

    let requests = project.model.requests();
    assert!(
        requests.iter().all(|request| request.to_string().len() <= 32_000)
            && requests.iter().any(is_summary)
    );
    let digest = project.model.heard("user").remove(0);
    for part in ["The key is in file 0.", "- The goal", "Find the key", "pending changes: made"] {
        assert_has(&digest, part);
    }
    assert_has(project.model.heard("tool").pop().unwrap(), "150\ta line");
}

#[test]
fn an_overflow_teaches_the_real_window() {
    let project = Project::new(&[]);
    for number in 0..6 {
        project.write(&number.to_string(), "some words here\n".repeat(300));
    }
    project.configure("tool_docs = 'brief'");
    let all_at_once = Reply::calls((0..6).map(|number| read(&number.to_string())));
    limit(
        &project,
        4000,
        (0..6).map(|number| Reply::calls([read(&number.to_string())])).chain([all_at_once]),
    );
    assert_eq!(Editor::start(&project).run(json!("Read them"))["state"], "done");
    let refused = project
        .model
        .requests()
        .iter()
        .filter(|request| request.to_string().len() > 16_000)
        .count();
    assert!((1..=2).contains(&refused), "{refused}");
    assert_has(project.model.heard("tool").pop().unwrap(), "Cut to fit");
}

#[test]
fn a_prompt_that_can_never_fit_fails() {
    let project = Project::new(&[]);
    limit(&project, 100, std::iter::empty());
    let status = Editor::start(&project).run(json!("go"));
    assert_has(status["reason"].as_str().unwrap(), "does not fit the model's context window");
}

#[test]
fn the_user_can_ask_for_it() {
    let project = Project::new(&[("big", &"a line of the file\n".repeat(500))]);
    let mut editor = Editor::start(&project);
    editor.call([read("big")]);
    editor.command("compact", json!({}));
    assert_eq!(editor.finish()["state"], "done");
    editor.call([read("big")]);
    assert_has(&project.model.heard("tool")[0], "dropped to save room");
}
