//! A real Neovim, with its plain LSP client.

use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};
use serde_json::{Value, json};

use crate::{cli::run, support::*};

/// Runs a scenario of `neovim.lua`, and returns what it reports.
fn drive(project: &Project, scenario: &str, argument: &Value) -> Option<Value> {
    let nvim = program("PAIRLS_TEST_NVIM")?;
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integration/neovim.lua");
    let arguments = [script, env!("CARGO_BIN_EXE_pairls"), scenario, &argument.to_string()];
    let output = run(project.command(nvim).args(["--clean", "-n", "-l"]).args(arguments));
    assert_eq!(output.code, 0, "{}", output.stderr);
    Some(serde_json::from_str(&output.stdout).expect(&output.stderr))
}

#[test]
fn a_code_action_on_unsaved_text_ends_in_an_accepted_edit() {
    let project = Project::new(&[("a.py", "# é😀\n")]);
    project.model.script([Reply::code("def f():\n    \"\"\"Says 😀.\"\"\"\n    return '😀'")]);
    let Some(report) = drive(&project, "main_job", &Value::Null) else { return };
    assert_has(&project.model.heard("user")[0], "def f():\n    return '😀'");
    let typed = "import os\n# é😀\ndef f():\n    return '😀'\n";
    assert_eq!(
        report["accepted"],
        typed.replace("    return", "    \"\"\"Says 😀.\"\"\"\n    return")
    );
    assert_eq!(report["undone"], typed);
    assert_eq!(report["progress"], json!(["begin", "report", "end"]));
    assert_eq!(project.read("a.py"), "# é😀\n");
}

#[test]
fn file_operations_reach_neovim_and_can_be_undone() {
    let project = Project::new(&[("old.txt", "a\nb\n"), ("gone.txt", "x\n"), ("empty.txt", "")]);
    let before = project.contents();
    let calls = [
        write("sub/new.txt", "new\n"),
        rename("old.txt", "moved.txt"),
        replace("moved.txt", "b", "B"),
        delete("gone.txt"),
        write("empty.txt", "e\n"),
    ];
    project.model.will_call(calls);
    let Some(report) = drive(&project, "round_trip", &json!(["old.txt", "gone.txt"])) else {
        return;
    };
    assert_eq!(
        report,
        json!({ "empty.txt": "e\n", "moved.txt": "a\nB\n", "sub/new.txt": "new\n" })
    );
    let mut after = project.contents();
    // Neovim cannot tell an emptied buffer from one blank line.
    after.entry("empty.txt".into()).and_modify(|bytes| bytes.retain(|byte| *byte != b'\n'));
    assert_eq!(after, before);
}

#[test]
fn generated_edits_land_exactly_and_undo_exactly() {
    let lines =
        prop::collection::vec(prop::sample::select(vec!["", "a", "}", "é😀", "  x\u{c}y"]), 1..7);
    let cases = prop::collection::vec((lines.clone(), lines, any::<bool>(), any::<bool>()), 60);
    let cases = cases.new_tree(&mut TestRunner::deterministic()).unwrap().current();
    let project = Project::new(&[]);
    let (mut calls, mut expected, mut open) = (Vec::new(), json!({}), Vec::new());
    for (number, (old, new, is_dos, is_open)) in
        cases.into_iter().enumerate().filter(|(_, case)| case.0 != [""] && case.1 != [""])
    {
        let (name, ending) = (format!("{number}.txt"), if is_dos { "\r\n" } else { "\n" });
        // Saving adds a final newline, which the file and the edit may lack.
        let end = |lines: &[&str], divisor| {
            if number % divisor == 0 && lines.len() > 1 && lines.last() != Some(&"") {
                ""
            } else {
                ending
            }
        };
        project.write(&name, old.join(ending) + end(&old, 3));
        calls.push(write(
            &name,
            &(new.join("\n") + if end(&old, 3).is_empty() { end(&new, 2) } else { "\n" }),
        ));
        expected[&name] = json!([old.join(ending) + ending, new.join(ending) + ending]);
        open.extend(is_open.then_some(name));
    }
    project.model.will_read(expected.as_object().unwrap().keys().map(String::as_str));
    project.model.will_call(calls);
    let Some(report) = drive(&project, "round_trip", &json!(open)) else { return };
    for (name, texts) in expected.as_object().unwrap() {
        assert_eq!(json!([project.read(name), report[name]]), *texts, "{name}");
    }
}

#[test]
fn typing_that_is_undone_leaves_the_hunks_as_they_were() {
    let project = Project::new(&[("a.txt", "a\nb\nc\nd\ne\n")]);
    project.model.will_read(["a.txt"]);
    project.model.will_call([write("a.txt", "a\nB\nc\nd\nx\ne\ny\n")]);
    let keys = json!(["2GJ", "1GJ", "5Gdd", "ggdG", "2Gddp", "2Gi\r\r"]);
    let Some(report) = drive(&project, "type_and_undo", &keys) else { return };
    assert_eq!(report, json!({ "changed": [] }));
}

#[test]
fn mixed_endings_and_an_emptied_file_land() {
    let project = Project::new(&[("mixed.txt", "a\r\nq\nr\r\n"), ("full.txt", "a\nb\n")]);
    project.model.will_read(["full.txt"]);
    project.model.will_call([replace("mixed.txt", "a", "b\nc"), write("full.txt", "")]);
    let Some(report) = drive(&project, "round_trip", &json!(["mixed.txt", "full.txt"])) else {
        return;
    };
    assert!(report["mixed.txt"].as_str().unwrap().ends_with("c\r\nq\nr\r\n"));
    // Neovim takes every CR out of an edit's new text.
    assert_eq!([project.read("mixed.txt"), project.read("full.txt")], ["a\nq\nr\r\n", "a\nb\n"]);
}
