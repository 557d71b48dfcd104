//! The errors that a proposal adds, with a mock language server that can misbehave.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::{cli::run, processes::sleeper, support::*};

fn wait_for_status(editor: &mut Editor, is_ready: impl Fn(&Value) -> bool) -> Value {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let status = editor.status();
        if is_ready(&status) {
            return status;
        }
        assert!(Instant::now() < deadline, "{} {}", status["problems"], status["problemsUnknown"]);
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Waits until they are known, and as wanted.
pub fn problems(editor: &mut Editor, is_wanted: impl Fn(&[Value]) -> bool) -> Vec<Value> {
    let status = wait_for_status(editor, |status| {
        status["problemsUnknown"] == json!([]) && is_wanted(status["problems"].as_array().unwrap())
    });
    status["problems"].as_array().unwrap().clone()
}

/// Repeats the call while a busy machine keeps the server from answering in time.
#[track_caller]
pub fn eventually_call(editor: &mut Editor, call: (&'static str, Value), part: &str) -> String {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let result = editor.call([call.clone()]).remove(0);
        if result.contains(part) {
            return result;
        }
        assert!(Instant::now() < deadline, "{result}");
    }
}

/// What the model has heard since the last prompt.
pub fn told(project: &Project) -> String {
    let said = project.model.said();
    said.rsplit(|text| text == "go" || text.ends_with("\ngo")).next().unwrap().join("\n")
}

pub fn settings(name: &str, arguments: &[&str]) -> Option<String> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integration/language-server.mjs");
    let (node, arguments) =
        (json!(program("PAIRLS_TEST_NODE")?), json!([&[script], arguments].concat()));
    Some(format!(
        "[language_servers.{name}]\ncommand = {node}\nargs = {arguments}\nextensions = ['{name}']\n"
    ))
}

fn with_server(project: Project, arguments: &[&str]) -> Option<Project> {
    project.configure(&format!("analysis = true\n{}", settings("x", arguments)?));
    project.model.stay_done();
    (!project.is_unprivileged()).then_some(project)
}

fn projects(files: &[(&str, &str)], arguments: &[&str]) -> Vec<Project> {
    shadow_projects(files)
        .into_iter()
        .filter_map(|project| with_server(project, arguments))
        .collect()
}

fn project(files: &[(&str, &str)], arguments: &[&str]) -> Option<Project> {
    projects(files, arguments).into_iter().next()
}

#[test]
fn problems_follow_typing_accepts_and_undo() {
    for project in projects(&[("a.x", "BAD old\n1\n2\n3\n")], &[]) {
        let mut editor = Editor::start(&project);
        editor.open("a.x");
        editor.call([replace("a.x", "1", "one\nmore"), replace("a.x", "3", "BAD new")]);
        let expected = json!({
            "uri": project.uri("a.x"), "path": "a.x", "line": 4, "message": "BAD new", "source": "x",
            "hunk": editor.hunks()[1]["id"], "usersUri": project.uri("a.x"), "usersLine": 3,
        });
        assert_eq!(problems(&mut editor, |found| !found.is_empty()), [expected]);
        let mark = &editor.seen("textDocument/publishDiagnostics").pop().unwrap()["diagnostics"][0];
        assert_eq!(
            (&mark["message"], &mark["range"]["start"]["line"]),
            (&json!("With the proposal: BAD new (x)"), &json!(3))
        );

        editor.type_over("a.x", "BAD old", "BAD typed\nBAD old");
        assert_eq!(
            problems(&mut editor, |found| found.iter().any(|own| own["line"] == 5)).len(),
            1
        );
        editor.accept(json!({}));
        problems(&mut editor, |found| found.is_empty());
        editor.undo();
        problems(&mut editor, |found| found.len() == 1);
    }
}

#[test]
fn the_model_is_told_once_for_a_reply_and_of_twenty_at_most() {
    let Some(project) = project(&[("a.x", "BAD old\n")], &[]) else { return };
    let mut editor = Editor::start(&project);
    editor.call([replace("a.x", "old", "old\nBAD")]);
    problems(&mut editor, |found| found.len() == 1);
    editor.call([write("b.x", &"BAD\n".repeat(20)), write("c.x", &"BAD\n".repeat(4))]);
    let said = told(&project);
    assert_has(&said, "[So far your edits add 25 errors:\na.x:2: BAD (x)\n");
    assert!(said.matches("BAD").count() == 20 && said.ends_with("and 5 more]"), "{said}");
    project.model.will_read(["b.x"]);
    editor.call([read("a.x")]);
    assert_eq!(told(&project).matches("So far").count(), 1);
}

#[test]
fn a_silent_or_dead_server_means_not_known() {
    let faults = [
        ("silent", "x has not finished"),
        ("crash", "x has ended: out of luck"),
        ("garbage", "x sent what is not JSON-RPC"),
    ];
    for (fault, reason) in faults {
        let Some(project) = project(&[], &[fault]) else { return };
        let mut editor = Editor::start(&project);
        editor.call([write("a.x", "BAD\n")]);
        assert_has(told(&project), "[Whether your edits add errors is not known: x ");
        let status =
            wait_for_status(&mut editor, |status| status["problemsUnknown"] == json!([reason]));
        assert_eq!(status["problems"], json!([]));
        assert_eq!(editor.output("cat a.x"), "BAD\n");
    }
}

#[test]
fn a_server_has_no_network_and_cannot_write_the_workspace() {
    for project in confined_projects(&[]).into_iter().filter_map(|own| with_server(own, &["reach"]))
    {
        let mut editor = Editor::start(&project);
        editor.call([write("a.x", "BAD\n")]);
        assert_eq!(
            problems(&mut editor, |found| !found.is_empty())[0]["message"],
            "writes: false, networks: lo"
        );
    }
}

#[test]
fn an_unconfined_server_is_asked_about_once() {
    for (choice, count) in [("continue", 2), ("stop", 0)] {
        let mut project = Project::new(&[]);
        project.always_configure("commands = { shadow = 'mirror', sandbox = false }");
        let Some(project) = with_server(project, &[]) else { return };
        let mut editor = Editor::start(&project);
        editor.begin_calls([write("a.x", "BAD\n")]);
        assert_has(
            editor.answer_question(choice, None)["title"].as_str().unwrap(),
            "It is unconfined",
        );
        editor.finish_calls(1);
        editor.call([write("b.x", "BAD\n")]);
        problems(&mut editor, |found| found.len() == count);
    }
}

#[test]
fn a_workspaces_own_server_needs_trust() {
    let Some(settings) = settings("x", &[]) else { return };
    let project = Project::new(&[(".pairls/config.toml", &settings)]);
    project.configure("analysis = true");
    project.model.stay_done();
    assert!(!run(project.pairls().arg("doctor")).stdout.contains("x: for .x"));
    run(project.pairls().arg("trust"));
    assert_has(run(project.pairls().arg("doctor")).stdout, "x: for .x");
}

#[test]
fn no_server_is_left_behind() {
    for end in ["idle", "kill", "exit"] {
        let (sleep, is_running) = sleeper();
        let Some(own) = settings("x", &["", &sleep["sleep ".len()..]]) else { return };
        for project in projects(&[], &[]) {
            let idle = if end == "idle" { "idle_timeout_s = 2" } else { "" };
            project.configure(&format!("analysis = true\n{own}{idle}"));
            let mut editor = Editor::start(&project);
            editor.begin_calls([write("a.x", "BAD\n")]);
            eventually(&is_running);
            editor.finish_calls(1);
            match end {
                "kill" => editor.server.kill(),
                "exit" => editor.server.close_input(),
                _ => {}
            }
            eventually(|| !is_running());
        }
    }
}

#[test]
fn the_server_that_was_used_longest_ago_makes_room() {
    let Some(project) = project(&[], &[]) else { return };
    let sleepers: Vec<_> = (0..9).map(|_| sleeper()).collect();
    let all = sleepers.iter().enumerate();
    let all = all.map(|(n, (sleep, _))| {
        settings(&format!("x{n}"), &["", &sleep["sleep ".len()..]]).unwrap()
    });
    project.configure(&format!("analysis = true\n{}", all.collect::<String>()));
    let mut editor = Editor::start(&project);
    for n in 0..9 {
        project.write(&format!("a.x{n}"), "BAD\n");
        eventually_call(
            &mut editor,
            ("diagnostics", json!({ "file_path": format!("a.x{n}") })),
            "error: BAD",
        );
    }
    eventually(|| !sleepers[0].1());
    assert!(sleepers[1..].iter().all(|(_, is_running)| is_running()));
}

#[test]
fn the_terminal_names_the_errors() {
    let Some(project) = project(&[("a.x", "1\n")], &[]) else { return };
    project.model.will_call([replace("a.x", "1", "BAD")]);
    assert_has(
        run(project.pairls().args(["run", "go"])).stderr,
        "The proposal adds 1 error\n  a.x:1: BAD (x)\n",
    );
}

#[test]
fn best_of_counts_errors_where_there_is_no_check() {
    let Some(project) = project(&[("a.x", "1\n")], &[]) else { return };
    project.model.script([Reply::code("BAD"), Reply::code("longer\nbut\nsound")]);
    let arguments = ["run", "go", "--mode", "best-of", "--file", "a.x:1", "--option", "n=2"];
    let output = run(project.pairls().args(arguments));
    assert_has(output.stdout, "+sound");
    assert_has(output.stderr, "adds 1 error, 2 lines changed");
}
