//! The built-in modes that route, refine and delegate.

use std::sync::{Arc, Barrier};

use serde_json::{Value, json};

use crate::{
    cli::run,
    plans::todos,
    support::*,
    workflows::{last, steps},
};

fn delegate(agent: &str, task: &str) -> (&'static str, Value) {
    ("delegate", json!({ "agent": agent, "task": task }))
}

#[test]
fn auto_routes_by_the_kind_of_request() {
    let project = Project::new(&[("a", "old\n")]);
    let mut editor = Editor::start(&project);
    let selected = json!({ "prompt": "go", "mode": "auto", "uri": project.uri("a"), "range": range((0, 0), (1, 0)) });
    let bare = json!({ "prompt": "go", "mode": "auto" });
    for (request, label, route) in [
        (&bare, "Ask.", "ask"),
        (&bare, "It is a team job", "team"),
        (&bare, "?", "agent"),
        (&bare, "edit", "rewrite rewrite/agent"),
        (&selected, "edit", "rewrite rewrite/edit"),
    ] {
        project.model.script([Reply::text(label), Reply::code("new")]);
        assert_eq!(steps(&editor.run(request.clone())), format!("classify {route}"));
    }
    assert_eq!(editor.hunks()[0]["newText"], "new\n");
}

#[test]
fn refine_goes_on_until_the_critic_is_content() {
    let project = Project::new(&[]);
    for (text, score) in [("rough", 5), ("fine", 9)] {
        project.model.will_call([write("a", text)]);
        project.model.script([Reply::json(json!({ "score": score, "summary": "Polish it" }))]);
    }
    let output = run(project.pairls().args([
        "run",
        "go",
        "--mode",
        "refine",
        "--option",
        "critic_model=mock/wise",
    ]));
    assert_has(output.stdout, "+fine");
    assert_has(&output.stderr, "score is 9 of 10; the loop passed in round 2");
    assert_has(output.stderr, "  ✓ round#1/critic · 100 tokens in");
    let requests = project.model.requests();
    assert!(
        requests[2]["model"] == "wise"
            && last(&requests[2]).0.contains("+rough")
            && last(&requests[3]).0.contains("Polish it")
    );
    assert_has(
        run(project.pairls().args(["run", "go", "--mode", "refine", "--option", "round=1"])).stderr,
        "no option `round`",
    );
}

#[test]
fn a_team_works_side_by_side_with_its_own_contexts_todos_and_costs() {
    let project = Project::new(&[("a", "1\n2\n3\n")]);
    let gate = Arc::new(Barrier::new(2));
    project.model.respond_with(move |request| match last(request) {
        (_, true) => Reply::text("Reported."),
        ("SECRET PLAN", _) => Reply::calls([
            write("lead", "x"),
            delegate("coder", "Code"),
            delegate("tester", "Test"),
            delegate("nobody", "x"),
        ]),
        (task, _) => {
            assert!(!request.to_string().contains("SECRET PLAN"));
            Reply::calls([todos(&[(task, "completed")]), write(task, "x"), replace("a", "2", task)])
                .together(&gate)
        }
    });
    let mut editor = Editor::start(&project);
    let status = editor.run(json!({ "prompt": "SECRET PLAN", "mode": "team" }));
    assert_eq!(steps(&status), "coder#1 tester#2");
    assert_eq!(
        json!([
            status["todos"],
            status["steps"][1]["todos"][0]["content"],
            status["steps"][1]["usage"]["inputTokens"],
            status["usage"]["inputTokens"]
        ]),
        json!([[], "Test", 200, 600])
    );
    let results = project.model.heard("tool");
    assert!(
        results[0].contains("not available") && results[3].contains("one of: explorer"),
        "{results:?}"
    );
    assert_eq!(
        results[1..3].iter().filter(|result| result.contains("overlap another branch's")).count(),
        1
    );
    assert_eq!(editor.hunks().len(), 3);
    assert_eq!([&status["steps"][0]["title"], &status["steps"][1]["title"]], ["Code", "Test"]);
    assert_has(&results[1], "Files changed: Code (new), a.");
}

#[test]
fn a_lead_learns_what_a_failed_worker_has_changed() {
    let project = Project::new(&[]);
    project
        .model
        .script([delegate("coder", "Code"), write("a", "x")].map(|own| Reply::calls([own])));
    project.model.script(["", "", "", "Done."].map(Reply::text));
    Editor::start(&project).run(json!({ "prompt": "Go", "mode": "team" }));
    assert_has(last(&project.model.request(5)).0, "in a row\n\nFiles changed: a (new).");
}

#[test]
fn the_plain_agent_can_hand_the_conversation_over() {
    let project = Project::new(&[]);
    project.model.script([
        Reply::calls([(
            "delegate",
            json!({ "agent": "debugger", "task": "Yours", "hand_over": true }),
        )]),
        Reply::text("Fixed."),
    ]);
    let status = Editor::start(&project).run(json!("It crashes"));
    assert_eq!((steps(&status).as_str(), &status["text"]), ("debugger", &json!("Fixed.")));
    assert_eq!(project.model.said(), ["It crashes", "Yours"]);
    assert_has(&project.model.heard("system")[0], "Reproduce the fault");
}

#[test]
fn a_lone_worker_reports_only_its_own_files() {
    let project = Project::new(&[("a", "1\n"), ("b", "1\n")]);
    for (task, file) in [("First", "a"), ("Second", "b")] {
        project.model.script([Reply::calls([delegate("coder", task)])]);
        project.model.will_call([replace(file, "1", "2")]);
    }
    project.model.script([Reply::text("Both are done.")]);
    Editor::start(&project).run(json!({ "prompt": "go", "mode": "team" }));
    assert_eq!(
        project.model.heard("tool"),
        ["Done.\n\nFiles changed: a.", "Done.\n\nFiles changed: b."]
    );
}
