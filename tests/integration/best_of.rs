//! Mode `best-of`.

use std::sync::{Arc, Barrier};

use serde_json::{Value, json};

use crate::{
    cli::run,
    support::*,
    workflows::{last, steps, system, view_of},
};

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
        (prompt, false) if prompt.starts_with("Fix it") => {
            Reply::calls([attempts.pop().unwrap()]).together(&gate)
        }
        _ => Reply::text("Done."),
    });
    let mut editor = Editor::start(&project);
    let status = editor.run(json!({ "prompt": "Fix it", "mode": "best-of" }));
    assert_has(
        status["text"].as_str().unwrap(),
        "(check passed, 2 lines changed): the smallest of 2 that did equally well",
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

#[cfg(unix)]
#[test]
fn a_local_server_gets_different_attempts_in_turn_until_one_passes() {
    let project = Project::new(&[("a", "old\n")]);
    let (url, runs) = (project.model.url(), project.path("../runs"));
    project.configure_only(&format!(
        "model = 'llamacpp/m'\nproviders.llamacpp.base_url = '{url}'\nmodels.'llamacpp/m'.temperature = 0.2
        check = 'echo ran >> {}; echo \"GOT $(cat a)\"; grep -q good a'\ncommands.unasked = 'all'\ncommands.sandbox = false",
        runs.display()
    ));
    project.model.script(["bad", "bad", "good"].map(Reply::code));
    let mut editor = Editor::start(&project);
    let status = editor.run(json!({ "prompt": "Fix it", "mode": "best-of", "uri": project.uri("a"), "range": range((0, 0), (1, 0)) }));
    assert_has(
        status["text"].to_string(),
        "attempt 3 of 3 (check passed, 2 lines changed): the first to pass",
    );
    let numbers = status["attempts"].as_array().unwrap().iter().map(|own| &own["number"]);
    assert_eq!(numbers.collect::<Vec<_>>(), [1, 3]);
    assert!(steps(&status).starts_with("attempt#1! "), "a failed attempt gets no tick");
    assert_eq!(project.read("../runs").lines().count(), 3, "at the start, and once for each text");

    let requests = project.model.requests();
    assert_eq!(requests.iter().map(|own| &own["temperature"]).collect::<Vec<_>>(), [0.2, 0.8, 0.8]);
    let [first, second, third] = [0, 1, 2].map(|at| last(&requests[at]).0);
    assert!(!first.contains("GOT") && second.contains("GOT old"), "{first}\n{second}");
    assert!(second.contains("+bad") && second.contains("GOT bad") && second != third, "{second}");
    editor.command("attempt", json!({ "number": 1, "swap": true }));
    editor.command("attempt", json!({ "number": 3, "swap": true }));
    assert_eq!(view_of(&mut editor, &project, "a"), "good\n");
}

const FAULTY: &str =
    "import os\n\ndef f(a):\n    # Doubles.\n    b = a\n    c = b * 3\n    return c\n";

/// With a local model, and a check that looks for `wanted` in `f.py`.
fn local_project(code: &str, wanted: &str) -> Project {
    let project = Project::new(&[("f.py", code)]);
    project.configure_only(&format!(
        "model = 'llamacpp/m'\nproviders.llamacpp.base_url = '{}'\nmodels.'llamacpp/m'.temperature = 0.2
        check = 'grep -qF \"{wanted}\" f.py'\ncommands.unasked = 'all'\ncommands.sandbox = false",
        project.model.url()
    ));
    project
}

fn best_of(project: &Project, lines: &str, options: &[&str]) -> (String, String) {
    let mut command = project.pairls();
    command.args(["run", "Fix it", "--mode", "best-of", &format!("--file=f.py:{lines}")]);
    let output = run(command.args(options.iter().map(|own| format!("--option={own}"))));
    (output.stdout, output.stderr)
}

const ACCUSATION: &str = "This line is wrong:\n";

/// The line that a guess asks about.
fn suspect(request: &Value) -> Option<&str> {
    last(request).0.split_once(ACCUSATION)?.1.lines().nth(1)
}

#[cfg(unix)]
#[test]
fn a_model_that_copies_the_fault_is_told_which_line_may_be_wrong() {
    let project = local_project(FAULTY, "b * 2");
    project.model.respond_with(|request| {
        Reply::code(match suspect(request) {
            Some("c = b * 3") => "c = b * 2",
            Some(line) => line,
            None => &FAULTY["import os\n\n".len()..],
        })
    });
    let (diff, log) = best_of(&project, "3-7", &[]);
    assert_has(diff, "-    c = b * 3\n+    c = b * 2\n");
    assert_has(&log, "attempt#6 · Guess that line 6 is wrong");
    assert_has(&log, "attempt 6 of 6 (check passed, 2 lines changed): the first to pass");
    assert_has(&log, "✗ attempt#5");
    let [first, second] = [4, 5].map(|at| project.model.request(at));
    assert_eq!(
        last(&first).0.split_once(ACCUSATION).unwrap().0,
        last(&second).0.split_once(ACCUSATION).unwrap().0
    );
}

#[cfg(unix)]
#[test]
fn the_lines_take_turns_and_a_guess_that_fails_is_never_proposed() {
    let project = local_project(FAULTY, "b * 2");
    project.model.respond_with(|request| Reply::code(suspect(request).map_or(FAULTY, |_| "pass")));
    let (diff, log) = best_of(&project, "1-7", &["n=1", "guesses=4"]);
    assert_eq!(diff, "");
    assert_has(&log, "(no changes): no attempt was better");
    assert_has(&log, "the same as attempt 2");
    let requests = &project.model.requests()[1..];
    let lines: Vec<_> = requests.iter().filter_map(suspect).collect();
    assert_eq!(lines, ["b = a", "c = b * 3", "return c", "b = a"]);
    assert!(requests.iter().all(|own| own["temperature"] == 1.0));
}

#[cfg(unix)]
#[test]
fn guessing_ends_when_the_model_cannot_answer() {
    let project = local_project(FAULTY, "b * 2");
    project.model.respond_with(|request| match suspect(request) {
        Some(_) => Reply::error(404, "no"),
        None => Reply::code(&FAULTY.replace('3', "4")),
    });
    let (diff, log) = best_of(&project, "1-7", &["n=1"]);
    assert_has(diff, "+    c = b * 4");
    assert_has(log, "attempt 1 of 2 (check failed");
}

#[cfg(unix)]
#[test]
fn a_cancelled_run_offers_its_attempts_but_not_its_failed_guesses() {
    let project = local_project(FAULTY, "b * 2");
    let wrong = ["4", "5"].map(|factor| Reply::code(&FAULTY.replace('3', factor)));
    project.model.script(wrong.into_iter().chain([Reply::deltas([]).hang()]));
    let mut editor = Editor::start(&project);
    let (uri, range) = (project.uri("f.py"), range((0, 0), (7, 0)));
    editor.command(
        "run",
        json!({ "prompt": "Fix it", "mode": "best-of", "uri": uri, "range": range, "options": { "n": 1 } }),
    );
    project.model.request(2);
    editor.command("cancel", json!({}));
    let status = editor.finish();
    let numbers = status["attempts"].as_array().unwrap().iter().map(|own| &own["number"]);
    assert_eq!(numbers.collect::<Vec<_>>(), [1]);
}

#[cfg(unix)]
#[test]
fn nothing_is_guessed_without_a_failure_at_the_start_or_in_a_long_selection() {
    let long = format!("{FAULTY}{}", "f(1)\n".repeat(6));
    for (code, lines, wanted, guesses) in [
        (FAULTY, "1-7", "b * 3", "guesses=8"),
        (FAULTY, "1-7", "b * 2", "guesses=0"),
        (&long, "1-13", "b * 2", "guesses=8"),
    ] {
        let project = local_project(code, wanted);
        project.model.respond_with(|_| Reply::code(&FAULTY.replace('3', "4")));
        assert_has(best_of(&project, lines, &["n=2", guesses]).1, "attempt 1 of 2 (check failed");
        assert_eq!(project.model.requests().len(), 2);
    }
}

#[cfg(unix)]
#[test]
fn a_local_reply_that_repeats_itself_is_ended_unless_the_copies_are_code() {
    let (fixed, row) = (FAULTY.replace('3', "2"), "f([0, 0, 0, 0, 0, 0])\n");
    let block = format!("```python\n{fixed}{}```\n", row.repeat(100));
    let text = block + &"That should fix it.\n".repeat(100);
    let project = local_project(FAULTY, "b * 2");
    let deltas = text.split_inclusive('\n').map(|line| json!({ "content": line }));
    project.model.script([Reply::deltas(deltas).hang()]);
    let (diff, log) = best_of(&project, "1-7", &[]);
    assert_eq!(diff.matches(row).count(), 100);
    assert_has(log, "kept repeating itself");
}
