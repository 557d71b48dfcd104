//! Mode `mdap`.

use serde_json::{Value, json};

use crate::{cli::run, support::*, workflows::last};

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

fn plan(steps: Value) -> Reply {
    Reply::json(json!({ "episodes": [{ "steps": steps }] }))
}

#[cfg(unix)]
#[test]
fn a_failed_check_is_mended_and_no_step_is_made_twice() {
    let project = Project::new(&[("a.py", "def tax():\n    return 1\n\ndef g():\n    return 0\n")]);
    project.configure("check = 'echo G IS WRONG; grep -q 7 a.py'\ncommands.unasked = 'all'");
    project.model.script([
        plan(json!([{ "file": "a.py", "symbol": "tax", "instruction": "Raise it by 1" }])),
        Reply::text("Malformed"),
        Reply::code("def tax():\n    return 2"),
        Reply::json(
            json!({ "steps": [{ "file": "a.py", "symbol": "g", "instruction": "Return 7" }] }),
        ),
        Reply::code("def g():\n    return 7"),
    ]);
    let output =
        run(project.pairls().args(["run", "go", "--mode", "mdap", "--option", "k=1", "--apply"]));
    assert_eq!(project.read("a.py"), "def tax():\n    return 2\n\ndef g():\n    return 7\n");
    assert_has(last(&project.model.request(3)).0, "G IS WRONG");
    assert_has(&output.stderr, "Raise it by 1");
    assert_has(&output.stderr, "Won with 1 of 2 samples, 1 discarded");
    assert!(!output.stderr.contains("\"steps\""), "{}", output.stderr);
}

#[test]
fn a_step_adds_an_import_and_layout_splits_no_vote() {
    let project = Project::new(&[("a.py", "import os\n\n\ndef f(x):\n    return x\n")]);
    project.model.script([
        plan(json!([{ "file": "a.py", "symbol": "f", "instruction": "Take the root" }])),
        Reply::code("import math\n\ndef f(x):\n    return math.pow(x, 0.5)"),
        Reply::code("import math\ndef f(x):\n    return math.pow(\n        x,0.5\n    )"),
    ]);
    let output =
        run(project.pairls().args(["run", "go", "--mode", "mdap", "--option", "k=2", "--apply"]));
    assert_has(output.stderr, "Won with 2 of 2 samples");
    assert!(
        project.read("a.py").starts_with("import os\nimport math\n\n\ndef f(x):\n    return math")
    );
}

#[test]
fn an_unknown_symbol_is_planned_again_and_no_definition_vanishes() {
    let project = Project::new(&[("a.py", "def f():\n    return 0\n")]);
    project.model.script([plan(json!([{ "file": "a.py", "symbol": "h", "instruction": "Go" }]))]);
    project.model.script([
        Reply::json(
            json!({ "steps": [{ "file": "a.py", "symbol": "f", "instruction": "Add h" }] }),
        ),
        Reply::code("def h():\n    return 1"),
        Reply::code("def f():\n    return 0\n\ndef h():\n    return 1"),
    ]);
    run(project.pairls().args(["run", "go", "--mode", "mdap", "--option", "k=1", "--apply"]));
    assert_has(last(&project.model.request(1)).0, "a.py has no definition `h`; it has `f`");
    assert_has(last(&project.model.request(3)).0, "would have removed `f`");
    assert_eq!(project.read("a.py"), "def f():\n    return 0\n\ndef h():\n    return 1\n");
}

#[test]
fn a_step_that_was_not_made_is_no_success() {
    let project = Project::new(&[("a.py", "def f():\n    return 0\n")]);
    project.model.script([plan(json!([{ "file": "a.py", "symbol": "h", "instruction": "Go" }]))]);
    project.model.script([(); 3].map(|()| Reply::json(json!({ "steps": [] }))));
    let output = run(project.pairls().args(["run", "go", "--mode", "mdap"]));
    assert_has(output.stderr, "result was refused 3 times");
}

#[test]
fn each_vote_shows_its_tally_and_a_stopped_run_is_mended_further() {
    let project = Project::new(&[]);
    project.configure("check = 'echo WRONG; grep -q 7 *.py'\ncommands.unasked = 'all'");
    let create = |file| json!({ "file": file, "instruction": "Create it" });
    let repair = |file, code| [Reply::json(json!({ "steps": [create(file)] })), Reply::code(code)];
    project.model.script([plan(json!([create("a.py"), create("b.py")]))]);
    project.model.script([Reply::code("a = 1"), Reply::code("b = 1")]);
    project.model.script([repair("c.py", "c = 1"), repair("d.py", "d = 1")].into_iter().flatten());
    let output = run(project.pairls().args(["run", "go", "--mode", "mdap", "--option", "k=1"]));
    assert_eq!(output.stderr.matches("Won with 1 of 1").count(), 4, "{}", output.stderr);
    assert_has(output.stderr, "did not pass `verify`");

    project.model.script(repair("e.py", "e = 7"));
    run(project.pairls().args(["run", "--resume", "--apply"]));
    assert_eq!([project.read("a.py"), project.read("e.py")], ["a = 1\n", "e = 7\n"]);
}
