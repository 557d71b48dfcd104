//! `pairls chat` in a real terminal.

use serde_json::json;

use crate::{plans::todos, support::*};

fn chat(project: &Project) -> Option<Terminal<'_>> {
    let terminal = Terminal::start(
        project,
        &format!("EDITOR='sed -i s/Old/New/' {} chat", env!("CARGO_BIN_EXE_pairls")),
    )?;
    prompt(&terminal, "agent>");
    Some(terminal)
}

#[track_caller]
fn prompt(terminal: &Terminal, end: &str) {
    terminal.wait_until(end, |screen| screen.trim_end().ends_with(end));
}

#[test]
fn ask_watch_steer_review_undo_and_cancel() {
    let project = Project::new(&[("alpha.txt", "1\n2\n3\n4\n5\n")]);
    let Some(terminal) = chat(&project) else { return };
    terminal.press(&["Fix @alp", "Tab", "Enter"]);
    project.model.script([Reply::calls([todos(&[("Old step", "in_progress")])])]);
    terminal.wait_for("[>] 1/1 Old step");
    assert_has(project.model.request(1).to_string(), "Fix @alpha.txt");
    for (typed, shown) in [("/todos", "[>] 1/1 New step"), ("Be bold", "Be bold\n")] {
        terminal.press(&["Enter"]);
        prompt(&terminal, "(or /todos)>");
        terminal.press(&[typed, "Enter"]);
        terminal.wait_for(shown);
    }
    project.model.script([Reply::calls(
        ["1", "3", "5"].map(|line| replace("alpha.txt", line, &format!("{line}!"))),
    )]);
    project.model.will_call([todos(&[("New step", "completed")])]);
    for (number, answer) in [(1, "y"), (2, "n too loud"), (3, "s")] {
        prompt(&terminal, &format!("({number}/3) Accept this hunk [y,n,s,a,d,q,?]?"));
        terminal.press(&[answer, "Enter"]);
    }
    terminal.wait_for("Accepted 1 change");
    assert_eq!(project.read("alpha.txt"), "1!\n2\n3\n4\n5\n");
    prompt(&terminal, "agent>");
    terminal.press(&["/undo", "Enter"]);
    terminal.wait_for("Undid 1 change");
    assert_eq!(project.read("alpha.txt"), "1\n2\n3\n4\n5\n");

    project.model.script([Reply::deltas([json!({ "reasoning_content": "Pondering" })]).hang()]);
    prompt(&terminal, "agent>");
    terminal.press(&["Up", "Up", "Enter"]);
    terminal.wait_for("Pondering");
    assert_has(project.model.heard("user").pop().unwrap(), "too loud");
    terminal.press(&["Escape"]);
    terminal.wait_for("Cancelled.");
    prompt(&terminal, "agent>");
    terminal.press(&["/rewind", "Enter"]);
    prompt(&terminal, "agent> Be bold");
    terminal.press(&["C-u", "C-d"]);
    terminal.wait_for("exit code 0");
}

#[test]
fn a_plan_is_edited_and_a_question_answered() {
    let project = Project::new(&[]);
    let Some(terminal) = chat(&project) else { return };
    terminal.press(&["/mode plan", "Enter"]);
    prompt(&terminal, "plan>");
    project.model.script([
        Reply::calls([("ask_user", json!({ "question": "Which?", "options": ["Red", "Blue"] }))]),
        Reply::text("1. Old step"),
    ]);
    terminal.press(&["go", "Enter"]);
    terminal.wait_for("[2] Blue");
    terminal.press(&["2", "Enter"]);
    terminal.wait_for("[e] Edit");
    terminal.press(&["e", "Enter"]);
    terminal.wait_for("[>] 1/1 New step");
    project.model.request(2);
    assert_eq!(project.model.heard("tool"), ["The user answered: Blue"]);
}

#[test]
fn typing_steers_and_esc_cancels_at_a_question() {
    let project = Project::new(&[]);
    let Some(terminal) = chat(&project) else { return };
    terminal.press(&["go", "Enter"]);
    project.model.request(0);
    terminal.press(&["Be"]);
    prompt(&terminal, "(or /todos)> Be");
    terminal.press(&[" bold", "Enter"]);
    terminal.wait_for("Be bold\n");
    let ask = |question| Reply::calls([("ask_user", json!({ "question": question }))]);
    project.model.script([ask("How many?"), ask("Sure?")]);
    prompt(&terminal, "own words)");
    terminal.press(&["n should be 5", "Enter"]);
    terminal.wait_for("Sure?");
    assert_has(&project.model.heard("tool")[0], "n should be 5");
    prompt(&terminal, "own words)");
    terminal.press(&["Escape"]);
    terminal.wait_for("Cancelled.");
    prompt(&terminal, "agent>");
}

#[test]
fn a_job_is_started_read_granted_and_stopped() {
    let project = Project::new(&[(".env", "MODE=dev\n")]);
    let Some(terminal) = chat(&project) else { return };
    let serve = r#"perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1"); warn 6 * 7, " up\n"; sleep'"#;
    project.write("serve", serve);
    for (typed, shown) in [
        ("/jobs", "There are no jobs"),
        ("/job sh serve", "Job 1 · sh serve · http://127.0.0.1:"),
        ("/log", "42 up"),
        ("/grant 1", "Job 2 · sh serve · http://127.0.0.1:"),
        ("/stop", "Job 2 · sh serve · stopped"),
        ("/stop 9", "there is no such job"),
    ] {
        prompt(&terminal, "agent>");
        terminal.press(&[typed, "Enter"]);
        terminal.wait_for(shown);
    }
}

#[test]
fn a_run_is_drawn_folded_and_its_hunks_in_their_place() {
    let code =
        "def total(prices):\n    a = 1\n    b = 2\n    c = 3\n    d = 4\n    return low\n\n# end\n";
    let project = Project::new(&[("shop.py", code), ("a.lock", "1\n2\n3\n")]);
    project.configure("commands.unasked = 'all'");
    project.model.script([
        Reply::calls([read("absent"), read("shop.py"), bash("seq 101 200")]),
        Reply::calls([
            replace("shop.py", "low", "high"),
            replace("a.lock", "1", "x"),
            replace("a.lock", "3", "y"),
        ]),
        Reply::text("## Result\n\n- It is **bold**"),
    ]);
    let command = format!("{} chat 'Raise it'", env!("CARGO_BIN_EXE_pairls"));
    let Some(terminal) = Terminal::start(&project, &command) else { return };
    let screen = terminal.wait_for("(1/2) Accept this hunk");
    for part in [
        "✗ Could not read absent\n  absent does not exist",
        "✓ Ran seq 101 200\n  … 97 earlier lines\n  198\n  199\n  200\n✓ Edited shop.py +1 −1\n",
        "\n\nResult\n\n• It is bold\n\n",
        "@@ shop.py:6 def total(prices)\n 3       b = 2\n",
        " 6 -     return low\n 6 +     return high\n 7\n 8   # end\n",
    ] {
        assert_has(&screen, part);
    }
    assert!(!screen.contains("Running"), "{screen}");
    assert_has(terminal.with_colours(), "\u{1b}[7m\u{1b}[32mhigh");
    terminal.press(&["n", "Enter"]);
    assert_has(terminal.wait_for("(2/2) Accept this file"), "a.lock is generated: +2 −2");
    terminal.press(&["y", "Enter"]);
    terminal.wait_for("Accepted 2 changes");
}

#[test]
fn a_prompt_has_several_lines_and_a_command_joins_the_conversation() {
    let project = Project::new(&[]);
    project.configure("commands.unasked = 'allowed'");
    project.model.stay_done();
    let Some(terminal) = chat(&project) else { return };
    terminal.press(&["!expr 6 '*' 7", "Enter"]);
    terminal.wait_for("  42\n");
    prompt(&terminal, "agent>");
    terminal.press(&["Old", "M-Enter", "two\\", "Enter", "three", "C-g"]);
    prompt(&terminal, "agent> New\ntwo\\\nthree");
    terminal.press(&["Enter"]);
    let request = project.model.request(0).to_string();
    ["42", "New\\ntwo\\nthree"].iter().for_each(|part| assert_has(&request, part));
    for (typed, shown) in [("/cost", "In all: "), ("/context", "/compact makes room")] {
        prompt(&terminal, "agent>");
        terminal.press(&[typed, "Enter"]);
        terminal.wait_for(shown);
    }
}
