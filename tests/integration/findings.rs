//! Mode `review`, and the life of its findings.

use serde_json::{Value, json};

use crate::{
    support::*,
    workflows::{last, steps, system},
};

const CODE: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\n";

fn finding(line: usize, severity: &str, message: &str) -> Value {
    json!({ "file": "a", "line": line, "severity": severity, "message": message })
}

/// The reviewer for security reports the first of `findings`, and the one for clarity the rest.
fn review(editor: &mut Editor, project: &Project, findings: &[Value], same: Value) -> Value {
    let findings = findings.to_vec();
    project.model.respond_with(move |request| match system(request) {
        own if own.contains("only compare") => Reply::json(json!({ "same": same })),
        own if own.contains("injection") => Reply::json(json!({ "findings": findings[..1] })),
        own if own.contains("poor names") => Reply::json(json!({ "findings": findings[1..] })),
        _ => Reply::json(json!({ "findings": [] })),
    });
    let conversation = editor.status()["conversation"].take();
    editor.run(json!({ "prompt": "Review", "mode": "review", "conversation": conversation }))
}

/// The lines of the user's text that have a finding, from 0.
fn lines(editor: &mut Editor) -> Value {
    let status = editor.status();
    let findings = status["findings"].as_array().unwrap().iter();
    findings.map(|own| own["range"]["start"]["line"].clone()).collect()
}

fn with_proposal(project: &Project) -> Editor<'_> {
    let mut editor = Editor::start(project);
    editor.open("a");
    editor.call([replace("a", "one", "zero\none"), replace("a", "eight", "8")]);
    editor
}

#[test]
fn reports_of_one_fault_become_one_diagnostic() {
    let project = Project::new(&[("a", CODE)]);
    let mut editor = with_proposal(&project);
    let findings = [
        finding(9, "critical", "It leaks"),
        finding(9, "minor", "The handle is never closed"),
        finding(8, "minor", "The handle is never closed."),
        finding(1, "minor", "A poor name"),
    ];
    let status = review(&mut editor, &project, &findings, json!([[1, 3]]));
    assert_eq!(status["text"], "- **critical** `a:8` It leaks\n- **minor** `a:1` A poor name");
    assert_has(last(&project.model.request(2)).0, "+zero");
    let published =
        editor.seen("textDocument/publishDiagnostics").pop().unwrap()["diagnostics"].take();
    assert_eq!(
        json!([published[0]["severity"], published[0]["range"]["start"]["line"], published[2]]),
        json!([1, 7, null])
    );
    let texts = status["transcript"].as_array().unwrap().iter().map(|entry| &entry["text"]);
    assert!(
        texts.filter_map(Value::as_str).all(|text| !text.contains('{') && !text.contains("same")),
        "{status}"
    );
}

#[test]
fn what_a_reviewer_says_beside_its_data_is_shown() {
    let project = Project::new(&[("a", CODE)]);
    let mut editor = with_proposal(&project);
    let reply = "This is partial.\n```json\n{\"findings\": []}\n```";
    project.model.respond_with(move |_| Reply::text(reply));
    let conversation = editor.status()["conversation"].take();
    let status =
        editor.run(json!({ "prompt": "Review", "mode": "review", "conversation": conversation }));
    let entries = status["transcript"].as_array().unwrap().iter();
    assert_eq!(entries.filter(|entry| entry["text"] == "This is partial.").count(), 3, "{status}");
}

#[test]
fn an_empty_diff_calls_no_model() {
    let project = Project::new(&[("a", CODE)]);
    let status = Editor::start(&project).run(json!({ "prompt": "Review", "mode": "review" }));
    assert_eq!(
        json!([status["state"], status["text"]]),
        json!(["done", "There are no changes to review."])
    );
    assert_eq!((steps(&status).as_str(), project.model.requests().len()), ("changes", 0));
}

#[test]
fn a_finding_follows_its_code_and_goes_with_it() {
    let project = Project::new(&[("a", CODE)]);
    let mut editor = with_proposal(&project);
    review(&mut editor, &project, &[finding(9, "major", "Wrong")], json!([]));
    assert_eq!(lines(&mut editor), json!([7]));
    editor.type_over("a", "four", "four\nmine");
    assert_eq!(lines(&mut editor), json!([8]));
    editor.command("reject", json!({}));
    assert_eq!(lines(&mut editor), json!([]));
    editor.command("undo", json!({}));
    assert_eq!(lines(&mut editor), json!([8]));
    editor.save("a");
    editor.restart();
    assert_eq!(lines(&mut editor), json!([8]));
    editor.accept(json!({}));
    assert_eq!(lines(&mut editor), json!([9]));
    editor.type_over("a", "8", "mended");
    assert_eq!(lines(&mut editor), json!([]));
}

#[test]
fn findings_are_dismissed_replaced_and_kept_to_their_conversation() {
    let project = Project::new(&[("a", CODE)]);
    let mut editor = with_proposal(&project);
    let both = [finding(9, "major", "Wrong"), finding(1, "minor", "Odd")];
    let conversation = review(&mut editor, &project, &both, json!([]))["conversation"].take();
    let actions = editor.actions("a", range((7, 0), (7, 0)), json!({ "diagnostics": [] }));
    let dismiss = actions.iter().find(|own| own["title"] == "pairls: Dismiss · Wrong").unwrap();
    editor.command("dismiss", dismiss["command"]["arguments"][0].clone());
    assert_eq!(lines(&mut editor), json!([0]));
    let unknown = editor.try_command("dismiss", json!({ "findings": ["nope"] }));
    assert_has(unknown.unwrap_err().to_string(), "no finding nope");
    review(&mut editor, &project, &both[..1], json!([]));
    assert_eq!(lines(&mut editor), json!([7]));

    let marks = editor.seen("textDocument/publishDiagnostics").pop().unwrap()["diagnostics"].take();
    editor.actions("a", range((7, 0), (7, 0)), json!({ "diagnostics": marks }));
    project.model.respond_with(|request| match last(request).1 {
        false => Reply::calls([("diagnostics", json!({ "file_path": "a" }))]),
        true => Reply::text("Done."),
    });
    assert_eq!(editor.run(json!("Any errors?"))["findings"], json!([]));
    assert!(!project.model.requests().pop().unwrap().to_string().contains("Wrong"));
    editor.command("dismiss", json!({ "conversation": conversation }));
    assert_eq!(
        editor.command("status", json!({ "conversation": conversation }))["findings"],
        json!([])
    );
}
