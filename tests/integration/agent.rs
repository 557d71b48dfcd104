//! The tool loop: events, steering, cancelling, limits and bad replies.

use serde_json::{Value, json};

use crate::support::*;

fn kinds(events: &[Value]) -> String {
    let mut kinds: Vec<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    kinds.dedup();
    kinds.join(" ")
}

#[test]
fn a_run_streams_its_events_and_ends_in_a_snapshot() {
    let project = Project::new(&[("a.txt", "a\n")]);
    let mut editor = Editor::start(&project);
    editor.open("a.txt");
    editor.type_over("a.txt", "a", "unsaved");
    let todos = json!([{ "content": "Edit", "status": "completed" }]);
    project.model.script([
        Reply::calls([
            ("write_todos", json!({ "todos": todos })),
            replace("a.txt", "unsaved", "new"),
        ]),
        Reply::deltas([json!({ "reasoning_content": "So" }), json!({ "content": "Done." })])
            .finish("stop"),
    ]);
    let ids = editor.command("run", json!({ "prompt": "Change it", "uri": project.uri("a.txt"), "range": range((0, 0), (1, 0)) }));
    let status = editor.finish();

    assert_eq!(
        project.model.said(),
        ["The user selected line 1 of a.txt:\n```text\n1\tunsaved\n```\n\nChange it"]
    );
    // A hunk is published as soon as it is made, which may be before its call has ended.
    let seen = kinds(&editor.events())
        .replace("proposal tool-output", "tool-output proposal")
        .replace("proposal tool-end", "tool-end proposal");
    assert_eq!(
        seen,
        "run-start iteration usage tool-start todos tool-output tool-end tool-start tool-output tool-end proposal iteration \
         reasoning-start reasoning-delta reasoning-complete text-start text-delta text-complete usage run-end"
    );
    assert!(editor.events().iter().all(|event| event["run"] == ids["run"] && event["conversation"] == ids["conversation"]));
    let expected = json!({
        "state": "done", "reason": null, "text": "Done.", "todos": todos, "question": null, "model": "mock/m",
        "usage": { "inputTokens": 200, "cachedTokens": 0, "outputTokens": 20, "cost": null },
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&status[key], value, "{key}");
    }
    assert_eq!(kinds(status["transcript"].as_array().unwrap()), "user tool reasoning text");
    assert_eq!(project.read("a.txt"), "a\n");
}

#[test]
fn wrong_calls_go_back_to_the_model() {
    let project = Project::new(&[("a.txt", "a\n")]);
    let mut editor = Editor::start(&project);
    let cases = [
        (("teleport", json!({})), "`teleport` is not a tool. The tools are: read_file"),
        (("read_file", json!("{\"file_path\": ")), "not valid JSON"),
        (("read_file", json!([1])), "must be a JSON object"),
        (("read_file", json!("")), "missing field `file_path`"),
        (("read_file", json!({ "file_path": "a.txt", "tail": 1 })), "unknown field `tail`"),
        (("read_file", json!({ "file_path": "a.txt", "offset": -1 })), "wrong argument `offset`"),
        (("read_file", json!({ "file_path": "a.txt", "offset": "1" })), "1\ta"),
        (
            ("edit_file", json!({ "file_path": "a.txt", "old_string": "a" })),
            "`new_string` is missing",
        ),
        (
            ("edit_file", json!({ "file_path": "a.txt", "old_string": "a", "instruction": "b" })),
            "exactly one",
        ),
        (("grep", json!({ "pattern": "(" })), "not a regular expression"),
        (read("."), "is a folder"),
    ];
    let results = editor.call(cases.iter().map(|(call, _)| call.clone()));
    for (result, (_, part)) in results.iter().zip(&cases) {
        assert_has(result, part);
    }
    let ends: Vec<_> =
        editor.events().into_iter().filter(|event| event["type"] == "tool-end").collect();
    assert_eq!((ends.len(), ends.iter().filter(|end| end["ok"] == true).count()), (cases.len(), 1));
}

#[test]
fn reads_run_side_by_side_but_never_past_an_edit() {
    let project = Project::new(&[("a", "a\n")]);
    let mut editor = Editor::start(&project);
    let results = editor.call([read("a"), read("a"), replace("a", "a", "b"), read("a")]);
    assert_eq!([&results[0], &results[1], &results[3]], ["1\ta\n", "1\ta\n", "1\tb\n"]);
    let order: Vec<_> = editor
        .events()
        .iter()
        .filter_map(|event| event["type"].as_str()?.strip_prefix("tool-").map(str::to_owned))
        .collect();
    assert_eq!(order[..3], ["start", "start", "output"]);
}

#[test]
fn ask_mode_cannot_edit() {
    let project = Project::new(&[("a", "a\n")]);
    let mut editor = Editor::start(&project);
    project.model.will_call([write("a", "b")]);
    assert_eq!(editor.run(json!({ "prompt": "why?", "mode": "ask" }))["hunks"], json!([]));
    assert_has(&project.model.heard("tool")[0], "read-only");
    assert!(!project.model.request(0)["tools"].to_string().contains(r#""name":"write_file""#));
}

#[test]
fn the_loop_stops_after_fifty_iterations_and_keeps_the_proposal() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    project.model.script((0..60).map(|number| Reply::calls([write("a", &number.to_string())])));
    editor.command("run", json!("go"));
    editor.answer_question("stop", None);
    let status = editor.finish();
    assert_eq!(
        (&status["state"], &status["hunks"][0]["newText"]),
        (&json!("stopped"), &json!("49"))
    );
    editor.wait_message("`max_iterations` of 50");
    let requests = project.model.requests();
    for pair in requests.windows(2) {
        assert!(
            pair[1]["messages"]
                .as_array()
                .unwrap()
                .starts_with(pair[0]["messages"].as_array().unwrap())
        );
    }
}

#[test]
fn hard_limits_stop_the_run() {
    for limit in ["max_total_tokens = 150", "max_completion_tokens = 15", "max_duration_s = 1"] {
        let project = Project::new(&[("a", "")]);
        project.configure(&format!("limits.{limit}"));
        let mut editor = Editor::start(&project);
        project.model.script([Reply::calls([read("a")]), Reply::calls([read("a")])]);
        let status = editor.run(json!("go"));
        assert_eq!(status["state"], "stopped");
        assert_has(status["reason"].as_str().unwrap(), limit.split(' ').next().unwrap());
    }
}

#[test]
fn cancel_closes_the_open_block_and_keeps_the_proposal() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    project.model.script([
        Reply::calls([write("a", "a")]),
        Reply::deltas([json!({ "content": "Half" })]).hang(),
    ]);
    editor.command("run", json!("go"));
    editor.wait_event("text-delta");
    assert_eq!(editor.command("cancel", json!({})), json!({ "cancelled": true }));
    assert_eq!(editor.command("cancel", json!({})), json!({ "cancelled": false }));
    let status = editor.finish();
    assert_eq!((&status["state"], editor.hunks().len()), (&json!("cancelled"), 1));
    assert!(kinds(&editor.events()).ends_with("text-delta text-complete run-end"));
}

#[test]
fn cancelling_during_a_call_leaves_a_sound_history() {
    let project = Project::new(&[("a", "a\n")]);
    let mut editor = Editor::start(&project);
    let slow = ("edit_file", json!({ "file_path": "a", "instruction": "think" }));
    project.model.script([Reply::calls([slow, read("a")]), Reply::deltas([]).hang()]);
    editor.command("run", json!("go"));
    project.model.request(1);
    editor.command("cancel", json!({}));
    assert_eq!(editor.wait_event("tool-end")["ok"], false);
    editor.finish();

    project.model.script([Reply::text("OK")]);
    editor.command("steer", json!("go on"));
    assert_eq!(editor.finish()["state"], "done");
    assert_eq!(
        project.model.heard("tool").iter().filter(|result| result.contains("cancelled")).count(),
        2
    );
}

#[test]
fn steering_reaches_the_next_step_or_starts_a_follow_up() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let first = editor.command("run", json!("one"));
    project.model.request(0);
    assert_has(
        editor
            .try_command("run", json!({ "prompt": "x", "conversation": first["conversation"] }))
            .unwrap_err()
            .to_string(),
        "run going",
    );
    assert_eq!(editor.command("steer", json!({ "text": "two" })), first);
    project.model.script(["1", "2", "3"].map(Reply::text));
    assert_eq!(editor.finish()["text"], "2");

    let second = editor.command("steer", json!("three"));
    assert!(second["conversation"] == first["conversation"] && second["run"] != first["run"]);
    assert_eq!(editor.finish()["usage"]["outputTokens"], 10);
    assert_eq!(project.model.said(), ["one", "two", "three"]);
}

#[test]
fn a_cut_off_call_never_runs_and_retries_are_bounded() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let function =
        json!({ "name": "write_file", "arguments": r#"{"file_path":"a.txt","content":"first ha"# });
    project.model.script((0..5).map(|_| {
        Reply::deltas([json!({ "tool_calls": [{ "id": "a", "function": function }] })])
            .finish("length")
    }));
    let status = editor.run(json!("go"));
    assert_eq!(
        (&status["state"], &status["hunks"], project.model.requests().len()),
        (&json!("failed"), &json!([]), 3)
    );
    assert_has(&project.model.heard("user")[0], "cut off");
    assert_has(status["reason"].as_str().unwrap(), "`max_output_tokens`");
}
