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

#[cfg(unix)]
#[test]
fn a_model_that_copies_the_fault_gets_to_write_its_line_unseen() {
    let project = local_project(FAULTY, "b * 2");
    project.model.respond_with(|request| {
        let factor = if last(request).0.contains("b * 3") { "3" } else { "2" };
        Reply::code(&FAULTY["import os\n\n".len()..].replace('3', factor))
    });
    let (diff, log) = best_of(&project, "3-7", &[]);
    assert_has(diff, "-    c = b * 3\n+    c = b * 2\n");
    assert_has(&log, "attempt#6 · Write line 6 anew");
    assert_has(&log, "attempt 6 of 6 (check passed, 2 lines changed): the first to pass");
    let guess = project.model.request(5);
    assert_has(last(&guess).0, "    # Doubles.\n    b = a\n    <missing line>\n    return c\n");
}

#[cfg(unix)]
#[test]
fn guesses_share_out_the_lines_and_one_that_fails_is_never_proposed() {
    for (guesses, hidden, temperatures) in [
        ("guesses=2", &[2, 1][..], &[0.2, 0.2][..]),
        ("guesses=4", &[1, 1, 1, 1], &[0.2, 0.2, 0.2, 0.8]),
    ] {
        let project = local_project(FAULTY, "b * 2");
        project.model.respond_with(|request| match last(request).0.contains("<missing line>") {
            true => Reply::code(&FAULTY.replace('3', "4")),
            false => Reply::code(FAULTY),
        });
        let (diff, log) = best_of(&project, "1-7", &["n=1", guesses]);
        assert_eq!(diff, "");
        assert_has(log, "(no changes): no attempt was better");
        let requests = &project.model.requests()[1..];
        let gaps = requests.iter().map(|own| last(own).0.matches("    <missing line>").count());
        assert_eq!(gaps.collect::<Vec<_>>(), hidden);
        let sent = requests.iter().map(|own| own["temperature"].as_f64().unwrap());
        assert_eq!(sent.collect::<Vec<_>>(), temperatures);
    }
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
    let long = format!("{FAULTY}{}", "f(1)\n".repeat(22));
    for (code, lines, wanted, guesses) in [
        (FAULTY, "1-7", "b * 3", "guesses=8"),
        (FAULTY, "1-7", "b * 2", "guesses=0"),
        (&long, "1-29", "b * 2", "guesses=8"),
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
