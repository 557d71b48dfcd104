//! Mode `forge`.

use serde_json::{Value, json};

use crate::{
    support::*,
    workflows::{last, system, view_of},
};

fn artifact(name: &str, content: Value) -> (&'static str, Value) {
    ("write_artifact", json!({ "name": name, "content": content }))
}

fn findings(severity: &str) -> Reply {
    Reply::json(json!({ "findings": [{ "severity": severity, "message": "Too vague" }] }))
}

fn requirements(ids: &[&str]) -> Value {
    let one = |id: &&str| json!({ "id": id, "title": "T", "priority": "high", "category": "functional", "acceptance_criteria": ["c"] });
    json!({ "schema_version": 1, "requirements": ids.iter().map(one).collect::<Value>() })
}

#[cfg(unix)]
#[test]
fn forge_goes_from_idea_to_delivery_with_least_privilege() {
    let project = Project::new(&[]);
    project.configure("commands.unasked = 'all'");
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
        Reply::json(json!({ "passed": false, "stage": "coding", "summary": "Lint fails" })),
    ]);
    model.script([
        Reply::text("Linted."),
        findings("major"),
        Reply::text("It is clear enough."),
        findings("major"),
        Reply::json(json!({ "passed": true, "summary": "Fine" })),
    ]);
    model.will_call([artifact("report.md", json!("Built"))]);

    let mut editor = Editor::start(&project);
    editor.command(
        "run",
        json!({ "prompt": "THE IDEA", "mode": "forge", "options": { "rounds": 2 } }),
    );
    assert_eq!(editor.answer_question("modify", Some("A small shop"))["detail"], "A shop\n");
    (0..3).for_each(|_| _ = editor.answer_question("continue", None));
    let status = editor.finish();
    assert_eq!(status["state"], "done", "{}", status["reason"]);
    assert_has(status["text"].as_str().unwrap(), "after 2 rounds:\n\n- **major** Too vague");
    let paths: Vec<_> = editor
        .hunks()
        .iter()
        .map(|hunk| hunk["path"].as_str().unwrap().replace(".pairls/artifacts/", ""))
        .collect();
    assert_eq!(
        paths.join(" "),
        "report.md shop.py components.json design.md features.json idea.md plan.md requirements.json requirements.md tasks.json"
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

/// A project that forge has delivered, and a model that takes a follow-up as far as the requirements.
fn follow_up(severity: &'static str) -> Project {
    let project = Project::new(&[
        (".pairls/artifacts/idea.md", "OLD IDEA\n"),
        (".pairls/artifacts/requirements.md", "OLD NEEDS\n"),
        (".pairls/artifacts/requirements.json", &requirements(&["R1"]).to_string()),
    ]);
    project.model.respond_with(move |request| match system(request) {
        own if own.contains("You are the critic") => findings(severity),
        own if own.contains("has edited one") => {
            Reply::json(json!({ "stage": "idea", "reason": "It is out of scope" }))
        }
        _ if last(request).1 => Reply::text("Written."),
        own if own.contains("Write down the idea") => {
            Reply::calls([artifact("idea.md", json!("OLD IDEA, and more"))])
        }
        _ => Reply::calls([artifact("requirements.json", requirements(&["R2"]))]),
    });
    project
}

fn heard_by(project: &Project, role: &str) -> Vec<String> {
    let requests = project.model.requests().into_iter();
    requests.filter(|own| system(own).contains(role)).map(|own| own.to_string()).collect()
}

#[test]
fn a_follow_up_starts_from_what_exists_and_lists_what_the_critic_still_finds() {
    let project = follow_up("critical");
    let mut editor = Editor::start(&project);
    editor.command("run", json!({ "prompt": "More", "mode": "forge", "options": { "rounds": 1 } }));
    let detail = editor.answer_question("continue", None)["detail"].to_string();
    assert_has(detail, "-OLD IDEA\\n+OLD IDEA, and more");
    let detail = editor.answer_question("feedback", Some("MY FEEDBACK"))["detail"].to_string();
    assert!(
        detail.contains("Not resolved") && detail.contains("**critical** Too vague"),
        "{detail}"
    );
    editor.answer_question("stop", None);
    let status = editor.finish();
    let steps = status["steps"].as_array().unwrap();
    assert!(
        steps.iter().filter(|step| step["kind"] == "loop").all(|step| step["state"] == "failed")
    );

    let [idea, author, critic] = ["Write down the idea", "Write the requirements", "critic of"]
        .map(|role| heard_by(&project, role));
    assert!(idea[0].contains("OLD IDEA") && idea[0].contains("read_file"));
    assert!(author[0].contains("OLD NEEDS") && author[0].contains("OLD IDEA, and more"));
    assert_has(&author[1], "no longer has R1");
    assert!(author[2].contains("MY FEEDBACK") && author[2].contains("Too vague"));
    assert!(critic.len() == 2 && !critic[1].contains("MY FEEDBACK"));
}

#[test]
fn an_edit_that_contradicts_an_earlier_stage_sends_the_work_back() {
    let project = follow_up("minor");
    let mut editor = Editor::start(&project);
    editor.command("run", json!({ "prompt": "More", "mode": "forge" }));
    editor.answer_question("continue", None);
    editor.answer_question("modify", Some("OLD NEEDS\nAnd a web page"));
    assert_eq!(editor.answer_question("stop", None)["title"], "Is this the idea?");
    editor.finish();
    assert_has(&heard_by(&project, "Write down the idea")[2], "+And a web page");
    assert_has(view_of(&mut editor, &project, ".pairls/artifacts/requirements.md"), "a web page");
}
