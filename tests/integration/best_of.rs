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
    assert!(first.contains("GOT old") && !first.contains("GOT bad"), "{first}");
    assert!(second.contains("+bad") && second.contains("GOT bad") && second != third, "{second}");
    editor.command("attempt", json!({ "number": 1, "swap": true }));
    editor.command("attempt", json!({ "number": 3, "swap": true }));
    assert_eq!(view_of(&mut editor, &project, "a"), "good\n");
}
