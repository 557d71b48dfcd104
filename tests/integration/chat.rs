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
