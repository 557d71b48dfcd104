//! The user's own commands at each point of a run.

use serde_json::{Value, json};

use crate::{cli::run, support::*};

fn hook(name: &str, on: &str, script: &str) -> String {
    format!("hooks.{name} = {{ on = '{on}', command = {} }}\n", json!(script))
}

fn answer(value: Value) -> String {
    format!("echo noise >&2; echo '{value}'")
}

#[test]
fn every_point_gets_its_json_in_the_shadow() {
    for project in shadow_projects(&[("a", "a\n")]) {
        let points = [
            "before_run",
            "before_agent",
            "iteration",
            "before_tool",
            "after_tool",
            "after_agent",
            "after_run",
        ];
        project.configure(
            &points.map(|point| hook(point, point, "cat >> seen; cat a >> seen")).concat(),
        );
        let mut editor = Editor::start(&project);
        editor.call([replace("a", "a", "\"$(b)\"")]);
        let seen = editor.hunks()[1]["newText"].as_str().unwrap().to_owned();
        let inputs: Vec<Value> =
            seen.lines().step_by(2).map(|line| serde_json::from_str(line).unwrap()).collect();
        let events: Vec<_> = inputs.iter().map(|input| input["event"].as_str().unwrap()).collect();
        assert_eq!(
            events.join(" "),
            "before_run before_agent iteration before_tool after_tool iteration after_agent after_run"
        );
        assert_eq!(
            json!([
                inputs[4]["tool"],
                inputs[4]["ok"],
                inputs[6]["text"],
                inputs[7]["usage"]["inputTokens"]
            ]),
            json!(["edit_file", true, "Done.", 200])
        );
        assert!(seen.ends_with("\"$(b)\"\n") && !project.has("seen"));
    }
}

#[test]
fn a_hook_can_deny_change_allow_invalidate_and_add() {
    let project = Project::new(&[("a", "A\n"), ("b", "B\n")]);
    let mut editor = Editor::start(&project);
    for (on, script, result) in [
        (
            "before_tool",
            answer(json!({ "decision": "deny", "reason": "Not today" })),
            "not run: the hook `h` says: Not today",
        ),
        ("before_tool", answer(json!({ "arguments": { "file_path": "b" } })), "1\tB"),
        (
            "before_tool",
            "echo Broken; exit 2".into(),
            "not run: the hook `h` says: Exit code 2. Broken",
        ),
        ("before_tool", answer(json!({ "decison": "deny" })), "its answer is wrong"),
        (
            "after_tool",
            answer(json!({ "decision": "invalid", "suggestions": ["Read b"] })),
            "is invalid, as the hook `h` objects, and gives no reason\n- Read b",
        ),
        ("after_tool", answer(json!({ "context": "Mind the gap" })), "1\tA\n\nMind the gap"),
    ] {
        project.configure(&hook("h", on, &script));
        assert_has(&editor.call([read("a")])[0], result);
    }
    project.configure(
        &(hook("h", "before_tool", &answer(json!({ "decision": "allow" })))
            + "checkpoints.before_tools = ['*']"),
    );
    editor.call([read("a")]);
    project.configure(
        "hooks.h = { on = 'before_tool', command = 'sleep 100', timeout_s = 1, tools = ['grep'] }",
    );
    let results = editor.call([read("a"), ("grep", json!({ "pattern": "A" }))]);
    assert!(
        results[0].starts_with("1\tA") && results[1].contains("Still running after 1 s"),
        "{results:?}"
    );
}

#[test]
fn a_hook_is_a_stop_condition_and_can_send_the_agent_back() {
    let project = Project::new(&[]);
    project.configure(&hook(
        "h",
        "iteration",
        r#"grep -q '"iteration":2' && echo '{"decision":"stop","reason":"Enough"}'; true"#,
    ));
    project.model.script([Reply::calls([write("a", "a")])]);
    let output = run(project.pairls().args(["run", "go"]));
    assert!(output.code == 3 && output.stderr.contains("Enough") && output.stdout.contains("+a"));

    project.configure(&hook(
        "h",
        "after_agent",
        r#"grep -q Sorry || echo '{"decision":"deny","reason":"Apologise"}'"#,
    ));
    project.model.script(["Done.", "Sorry."].map(Reply::text));
    assert_eq!(run(project.pairls().args(["run", "go"])).code, 0);
    assert_has(project.model.heard("user").pop().unwrap(), "Apologise");
}

#[test]
fn a_workspaces_hooks_need_trust() {
    let project = Project::new(&[(".pairls/config.toml", &hook("h", "before_run", "exit 1"))]);
    project.model.script([Reply::text("Hi")]);
    assert_eq!(run(project.pairls().args(["run", "go"])).code, 0);
    run(project.pairls().arg("trust"));
    assert_eq!(run(project.pairls().args(["run", "go"])).code, 3);
}

#[test]
fn only_standard_output_answers_however_it_is_laid_out() {
    let deny = json!({ "decision": "deny" });
    for (script, is_denied) in [
        (format!("printf 'checking... ' >&2; echo '{deny}'"), true),
        (format!("printf 'checking {{a}}... '; echo '  {deny:#}'"), true),
        (format!("echo '{deny}'; echo done"), true),
        (format!("echo '{deny}' >&2; echo 'fn f() {{ g }}'"), false),
    ] {
        let project = Project::new(&[("a", "a\n")]);
        project.configure(&hook("h", "before_tool", &script));
        let result = Editor::start(&project).call([replace("a", "a", "b")]).remove(0);
        assert_eq!(result.contains("not run"), is_denied, "{script}");
    }
}

#[test]
fn a_call_that_ran_before_a_stop_is_known_to_have_run() {
    let project = Project::new(&[("a", "a\n")]);
    let stop = hook("h", "after_tool", &answer(json!({ "decision": "stop" })));
    project.configure(&format!("{stop}checkpoints.before_tools = ['bash']"));
    project.model.will_call([replace("a", "a", "b")]);
    let stopped = run(project.pairls().args(["run", "go"]));
    assert_has(
        stopped.stderr,
        "`bash` in `checkpoints.before_tools` matches no tool; did you mean `bash_",
    );
    assert_eq!(run(project.pairls().args(["run", "--resume", "--model", "mock/other"])).code, 0);
    assert_has(&project.model.heard("tool")[0], "Edited a.");
    assert_eq!(project.model.request(1)["model"], "other");
}
