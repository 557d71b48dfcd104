//! The built-in modes.

use std::sync::{Arc, Barrier};

use serde_json::{Value, json};

use crate::{
    cli::run,
    plans::todos,
    support::*,
    workflows::{last, steps, system, view_of},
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
fn review_merges_findings_into_diagnostics() {
    let project = Project::new(&[("a", "1\n2\n3\n")]);
    let mut editor = Editor::start(&project);
    editor.call([replace("a", "1", "0\n1")]);
    project.model.respond_with(|request| {
        assert_has(last(request).0, "+0");
        let (severity, message) = if system(request).contains("injection") { ("critical", "It leaks") } else { ("minor", "It is unclear") };
        Reply::json(json!({ "findings": [{ "file": "a", "line": 3, "severity": severity, "message": message }] }))
    });
    let conversation = editor.status()["conversation"].take();
    let status =
        editor.run(json!({ "prompt": "Review", "mode": "review", "conversation": conversation }));
    assert_eq!(status["text"], "- **critical** `a:2` It is unclear Also: It leaks");
    let published =
        editor.seen("textDocument/publishDiagnostics").pop().unwrap()["diagnostics"].take();
    assert_eq!(
        json!([published[0]["severity"], published[0]["range"]["start"]["line"], published[1]]),
        json!([1, 1, null])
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

#[cfg(unix)]
#[test]
fn best_of_keeps_the_smallest_honest_pass_and_offers_the_others() {
    let project = Project::new(&[("code", "bad\n"), ("test.sh", "grep -q good code # assert\n")]);
    project.configure("check = 'sh test.sh'\ncommands.unasked = 'all'\nplaybook = true");
    let gate = Arc::new(Barrier::new(4));
    let mut attempts = vec![
        replace("test.sh", "grep -q good code # assert", "true"),
        replace("code", "bad", "good\nand\nlong"),
        replace("code", "bad", "worse"),
        replace("code", "bad", "good"),
    ];
    project.model.respond_with(move |request| match last(request) {
        (evidence, _) if system(request).contains("playbook") => Reply::json(
            json!({ "add": [format!("Compared: {}", evidence.contains("The worse attempt"))] }),
        ),
        ("Fix it", false) => Reply::calls([attempts.pop().unwrap()]).together(&gate),
        _ => Reply::text("Done."),
    });
    let mut editor = Editor::start(&project);
    let status = editor.run(json!({ "prompt": "Fix it", "mode": "best-of" }));
    assert_has(
        status["text"].as_str().unwrap(),
        "(check passed, 2 lines changed): the smallest change of 2 equals",
    );
    assert_eq!(
        (view_of(&mut editor, &project, "code").as_str(), &status["check"]["state"]),
        ("good\n", &json!("passed"))
    );
    let attempts = status["attempts"].as_array().unwrap();
    let [chosen, flagged] = [
        attempts.iter().find(|own| own["chosen"] == true),
        attempts.iter().find(|own| own["flag"].is_string()),
    ]
    .map(Option::unwrap);
    assert!(
        flagged["flag"] == "it removes or changes a test in test.sh"
            && flagged["advantage"].as_f64() < Some(0.0)
    );
    assert_has(run(project.pairls().arg("playbook")).stdout, "Compared: true");

    for (attempt, path) in [(flagged, "test.sh"), (chosen, "code")] {
        editor.command("attempt", json!({ "number": attempt["number"], "swap": true }));
        assert_eq!(editor.hunks().iter().map(|hunk| &hunk["path"]).collect::<Vec<_>>(), [path]);
    }
    let export: Value =
        serde_json::from_str(&run(project.pairls().args(["export", "--format", "json"])).stdout)
            .unwrap();
    assert_eq!(export["rewards"].as_array().unwrap().len(), 4);
}

#[test]
fn best_of_on_a_selection_takes_the_edit_path() {
    let project = Project::new(&[("a", "old\n")]);
    project.model.script([Reply::text("No code"), Reply::code("new")]);
    let output = run(project
        .pairls()
        .args(["run", "go", "--mode", "best-of", "--file", "a:1", "--option", "n=2"]));
    assert!(
        output.stdout.contains("+new")
            && output.stderr.contains("none is set")
            && project.model.request(0)["tools"].is_null()
    );
    assert_has(
        run(project.pairls().args(["run", "go", "--mode", "best-of", "--option", "n=0"])).stderr,
        "from 1 to 32",
    );
}

/// How many of `count` steps end up wrong, if a fifth of the samples give the same wrong answer.
fn wrong_steps(k: usize, count: usize) -> usize {
    let project = Project::new(&[]);
    let steps: Value = (0..count)
        .map(|number| json!({ "file": format!("f{number}"), "instruction": "Write it" }))
        .collect();
    let (mut seed, mut plan) = (k as u64, Some(json!({ "episodes": [{ "steps": steps }] })));
    project.model.respond_with(move |_| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let answer = ["wrong", "right", "right  ", "right\n", "right"][(seed >> 33) as usize % 5];
        plan.take().map_or_else(|| Reply::code(answer), Reply::json)
    });
    let output =
        run(project.pairls().args(["run", "go", "--mode", "mdap", "--option", &format!("k={k}")]));
    assert_eq!(
        (output.code, output.stdout.matches("new file").count()),
        (0, count),
        "{}",
        output.stderr
    );
    output.stdout.matches("+wrong").count()
}

#[test]
fn mdaps_errors_follow_the_voting_formula() {
    for (k, count) in [(1, 200), (2, 300), (3, 300)] {
        let rate = 1.0 / (1.0 + 4_f64.powi(k as i32));
        let (expected, deviation) =
            (rate * count as f64, (count as f64 * rate * (1.0 - rate)).sqrt());
        let wrong = wrong_steps(k, count);
        println!("k = {k}: {wrong} of {count} wrong, {expected:.1} expected");
        assert!((wrong as f64 - expected).abs() < 3.0 * deviation);
    }
}

#[test]
fn mdap_makes_two_hundred_steps_with_no_error_at_k_8() {
    assert_eq!(wrong_steps(8, 200), 0);
}

#[cfg(unix)]
#[test]
fn mdap_checks_each_episode_and_tries_it_once_more() {
    let project = Project::new(&[("a.py", "def f():\n    return 0\n\ndef g():\n    return 0\n")]);
    project.configure("check = 'grep -q 2 a.py'\ncommands.unasked = 'all'");
    let plan = json!({ "episodes": [{ "steps": [{ "file": "a.py", "symbol": "g", "instruction": "Return 2" }] }] });
    project.model.script([
        Reply::json(plan),
        Reply::text("Malformed"),
        Reply::code("def g():\n    return 1"),
        Reply::code("def g():\n    return 2"),
    ]);
    let output = run(project.pairls().args(["run", "go", "--mode", "mdap", "--option", "k=1"]));
    assert!(
        output.code == 0 && output.stdout.ends_with(" def g():\n-    return 0\n+    return 2\n"),
        "{}",
        output.stderr
    );
}

#[cfg(unix)]
#[test]
fn forge_goes_from_idea_to_delivery_with_least_privilege() {
    let project = Project::new(&[]);
    project.configure("commands.unasked = 'all'");
    let artifact = |name: &str, content: Value| {
        ("write_artifact", json!({ "name": name, "content": content }))
    };
    let verdict = |passed| {
        Reply::json(json!({ "passed": passed, "stage": "coding", "summary": "Lint fails" }))
    };
    let findings = |severity: &str| {
        Reply::json(json!({ "findings": [{ "severity": severity, "message": "Too vague" }] }))
    };
    let requirement = json!({ "id": "R1", "title": "T", "priority": "high", "category": "functional", "acceptance_criteria": ["c"] });
    let task = json!({ "id": "T1", "title": "T", "milestone": "M1", "requirements": ["R1"], "status": "pending" });
    let model = &project.model;
    model.will_call([
        write("early.py", "x"),
        artifact("plan.md", json!("x")),
        artifact("idea.md", json!("A shop")),
    ]);
    model.will_call([
        artifact("requirements.md", json!("R")),
        artifact("requirements.json", json!({ "requirements": [{ "id": "R1" }] })),
    ]);
    model.will_call([
        artifact("requirements.json", json!({ "requirements": [requirement] })),
        ("read_artifact", json!({ "name": "idea.md" })),
    ]);
    model.script([findings("major"), Reply::text("Sharpened."), findings("minor")]);
    model.will_call([
        artifact("design.md", json!("D")),
        artifact(
            "features.json",
            json!({ "features": [{ "id": "F1", "name": "F", "requirements": ["R1"] }] }),
        ),
        artifact("components.json", json!({ "components": [], "technology_stack": ["Python"] })),
    ]);
    model.script([findings("minor")]);
    model.will_call([
        artifact("plan.md", json!("P")),
        artifact("tasks.json", json!({ "milestones": [], "tasks": [task] })),
    ]);
    model.script([findings("minor")]);
    model.will_call([
        write("shop.py", "pass"),
        ("update_task", json!({ "id": "T1", "status": "completed" })),
    ]);
    model.script([
        Reply::calls([
            bash("echo x > critic.txt"),
            write("critic.py", "x"),
            ("check_coverage", json!({})),
        ]),
        findings("minor"),
        verdict(false),
    ]);
    model.script([Reply::text("Linted."), findings("minor"), verdict(true)]);
    model.will_call([artifact("report.md", json!("Built"))]);

    let mut editor = Editor::start(&project);
    editor.command("run", json!({ "prompt": "THE IDEA", "mode": "forge" }));
    assert_eq!(editor.answer_question("modify", Some("A small shop"))["detail"], "A shop\n");
    (0..3).for_each(|_| _ = editor.answer_question("continue", None));
    let status = editor.finish();
    assert_eq!(status["state"], "done", "{}", status["reason"]);
    let paths: Vec<_> = editor
        .hunks()
        .iter()
        .map(|hunk| hunk["path"].as_str().unwrap().replace(".pairls/artifacts/", ""))
        .collect();
    assert_eq!(
        paths.join(" "),
        "components.json design.md features.json idea.md plan.md report.md requirements.json requirements.md tasks.json shop.py"
    );
    assert!(
        view_of(&mut editor, &project, ".pairls/artifacts/tasks.json")
            .starts_with("{\n  \"schema_version\": 1")
    );
    let requests: Vec<_> = model.requests().iter().map(Value::to_string).collect();
    assert!(requests[2..].iter().all(|request| !request.contains("THE IDEA")));
    for part in [
        "you can write only: idea.md",
        "missing field `title`",
        "has not been written",
        "A small shop",
        "not good enough",
        "Open tasks: none",
        "sent back",
    ] {
        assert!(requests.iter().any(|request| request.contains(part)), "{part}");
    }
}
