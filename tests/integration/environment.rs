//! What the first request says of the machine and the project, and how large that makes it.

use serde_json::json;

use crate::support::*;

#[test]
fn the_first_message_says_where_the_model_is() {
    let project = Project::new(&[
        ("package.json", "{}"),
        ("pnpm-lock.yaml", ""),
        (".nvmrc", "v22.1\n"),
        (".gitignore", "node_modules/\n.env\n"),
        ("node_modules/a/index.js", ""),
        ("src/shop.js", "function cartTotal() {}\n"),
        ("src/.env", "A=canary\n"),
    ]);
    project.configure("map = true\ncommands.sandbox = false");
    project.git(&["init", "-qb", "topic"]);
    project.git(&["add", "."]);
    project.git(&["commit", "-qm", "one"]);
    project.write("package.json", "{ }");
    project.model.respond_with(|_| Reply::text("Done."));
    let mut editor = Editor::start(&project);
    let conversation = editor.run(json!("go"))["conversation"].take();
    let first = project.model.heard("user").remove(0);
    for fact in [
        &format!("System: {}", std::env::consts::OS),
        "Date: 20",
        "Shell: bash. Commands are not confined",
        "Top level: src/, package.json, pnpm-lock.yaml, .gitignore, .nvmrc; and ignored by git: node_modules/\n",
        "JavaScript v22.1, with pnpm; dependencies are in node_modules",
        "Secret files, hidden from you: src/.env.",
        "Git: on topic. Changed before this request: M package.json\n",
        "src/shop.js: cartTotal",
    ] {
        assert_has(&first, fact);
    }

    // The cached prefix has none of it, and a follow-up does not repeat it.
    project.git(&["checkout", "-q", "."]);
    editor.run(json!({ "prompt": "more", "conversation": conversation }));
    assert_eq!(project.model.heard("user"), [&first, "more"]);
    editor.run(json!("another"));
    assert_has(&project.model.heard("user")[0], "with no changes");
    let prefix = |number| {
        json!([
            project.model.request(number)["messages"][0],
            project.model.request(number)["tools"]
        ])
    };
    assert_eq!(prefix(0), prefix(2));
}

#[test]
fn guidance_is_for_large_windows_and_the_request_stays_small() {
    /// 40% of the smaller of Codex's first requests, whose prompt and tools have 33,507 bytes.
    const MAX_BYTES: usize = 13_400;
    for (window, has_guidance) in [(200_000, true), (8_000, false)] {
        let project = Project::new(&[("a.py", "def total():\n    pass\n")]);
        project.configure(&format!("map = true\nproviders.mock.context_window = {window}"));
        project.model.script([Reply::text("Done.")]);
        Editor::start(&project).run(json!("go"));
        assert_eq!(project.model.heard("system")[0].contains("Never weaken"), has_guidance);
        let size = project.model.request(0).to_string().len();
        assert!(size < MAX_BYTES, "{size}");
    }
}

#[test]
fn reported_usage_corrects_how_much_fits() {
    let lines_read = |bytes_per_token: usize| {
        let project =
            Project::new(&[("a.txt", &"0123456789012345678901234567890123456789\n".repeat(1_500))]);
        project.configure("providers.mock.context_window = 40000");
        project.model.respond_with(move |request| {
            let is_first = request["messages"].as_array().unwrap().len() == 2;
            let call = json!({ "index": 0, "id": "c", "function": { "name": "read_file", "arguments": r#"{"file_path":"a.txt"}"# } });
            let delta = if is_first { json!({ "tool_calls": [call] }) } else { json!({ "content": "Done." }) };
            let usage = json!({ "prompt_tokens": request.to_string().len() / bytes_per_token });
            Reply::deltas([delta]).event(json!({ "choices": [{ "delta": {}, "finish_reason": "stop" }], "usage": usage }))
        });
        Editor::start(&project).run(json!("go"));
        project.model.heard("tool")[0].lines().count() as f64
    };
    let ratio = lines_read(4) / lines_read(2);
    assert!((1.9..2.1).contains(&ratio), "{ratio}");
}

#[test]
fn an_answer_ends_the_run_if_only_the_step_in_progress_is_open() {
    let project = Project::new(&[]);
    let todos = json!([{ "content": "Fix", "status": "completed" }, { "content": "Report", "status": "in_progress" }]);
    project.model.script([
        Reply::calls([("write_todos", json!({ "todos": todos }))]),
        Reply::text("The real answer."),
    ]);
    let status = Editor::start(&project).run(json!("go"));
    assert_eq!(
        (&status["text"], &status["todos"][1]["status"]),
        (&json!("The real answer."), &json!("completed"))
    );
}

#[cfg(unix)]
#[test]
fn a_program_of_the_projects_own_environment_is_named_by_its_path() {
    let project = Project::new(&[("pyproject.toml", ""), (".venv/pyvenv.cfg", "")]);
    std::fs::create_dir(project.path(".venv/bin")).unwrap();
    std::os::unix::fs::symlink("/bin/sh", project.path(".venv/bin/python3")).unwrap();
    project.model.script([Reply::text("Done.")]);
    Editor::start(&project).run(json!("go"));
    let first = project.model.heard("user").remove(0);
    assert_has(&first, "Run these by their paths: .venv/bin/python3.");
    assert_eq!(first.matches("python3").count(), 1, "{first}");
}

#[test]
fn a_declared_manager_counts_and_so_does_a_top_folders_language() {
    let project = Project::new(&[
        ("package.json", r#"{ "packageManager": "yarn@4.1.0" }"#),
        ("api/pyproject.toml", "[tool.poetry]\n"),
        ("web/package.json", "{}"),
        ("A.sln", ""),
    ]);
    project.model.script([Reply::text("Done.")]);
    Editor::start(&project).run(json!("go"));
    let first = project.model.heard("user").remove(0);
    for fact in ["\nJavaScript, with yarn", "\nIn api/: Python, with poetry", "\n.NET"] {
        assert_has(&first, fact);
    }
    assert_eq!(first.matches("JavaScript").count(), 1);
}
