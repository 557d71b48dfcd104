//! `pairls run` in the terminal.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::*;

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Output {
        code: output.status.code().unwrap(),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

fn awkward_project() -> Project {
    let project = Project::new(&[
        ("sub/dos file.txt", "\u{feff}a\r\nb\r\n"),
        ("sub/open.txt", "a\rb\nc"),
        ("sub/ol\"d é.txt", "1\n2\n"),
        ("sub/gone.txt", "x\n"),
        ("sub/logo.bin", "\0\u{1}\n"),
    ]);
    project.model.will_call([
        replace("dos file.txt", "a", "A\nA"),
        replace("open.txt", "c", "C"),
        rename("ol\"d é.txt", "deep/new.txt"),
        replace("deep/new.txt", "2", "two"),
        delete("gone.txt"),
        delete("logo.bin"),
        write("made.txt", "made"),
        write("empty.txt", ""),
    ]);
    project
}

#[test]
fn git_apply_and_apply_give_the_same_files() {
    let (by_git, by_flag) = (awkward_project(), awkward_project());
    by_git.git(&["init", "-q"]);
    let before = by_git.contents();
    let output =
        by_git.pairls().args(["run", "go"]).current_dir(by_git.path("sub")).output().unwrap();
    assert_eq!((output.status.code(), by_git.contents()), (Some(0), before));
    by_git.write("../change.diff", output.stdout);
    by_git.git(&["-C", "sub", "apply", "../../change.diff"]);
    std::fs::remove_dir_all(by_git.path(".git")).unwrap();

    let output =
        run(by_flag.pairls().args(["run", "go", "--apply"]).current_dir(by_flag.path("sub")));
    assert_eq!(output.code, 0, "{}", output.stderr);
    let expected = Project::new(&[
        ("sub/dos file.txt", "\u{feff}A\r\nA\r\nb\r\n"),
        ("sub/open.txt", "a\rb\nC"),
        ("sub/deep/new.txt", "1\ntwo\n"),
        ("sub/made.txt", "made"),
        ("sub/empty.txt", ""),
    ]);
    assert_eq!(by_git.contents(), expected.contents());
    assert_eq!(by_flag.contents(), expected.contents());
}

#[test]
fn todos_go_to_stderr_and_colour_only_where_it_is_wanted() {
    let project = Project::new(&[("a", "a\n")]);
    let todos = |status| {
        ("write_todos", json!({ "todos": [{ "content": "Fix \u{1b}[2Jit", "status": status }] }))
    };
    project.model.script([Reply::calls([todos("in_progress")])]);
    project.model.will_call([replace("a", "a", "b"), todos("completed")]);
    let output = run(project.pairls().args(["run", "go"]).env("CLICOLOR_FORCE", "1"));
    for part in ["[>] 1/1 Fix \u{fffd}[2Jit", "Edited a +1 −1", "[x] 1/1"] {
        assert_has(&output.stderr, part);
    }
    assert_has(output.stdout, "\u{1b}[32m+b");
}

#[test]
fn edit_mode_takes_a_range_of_lines() {
    let project = Project::new(&[("a.py", "x = 1\nx = 1\nx = 1\n")]);
    project.model.script([Reply::code("x = 2")]);
    assert_eq!(
        run(project.pairls().args(["run", "two", "--mode", "edit", "--file", "a.py:2", "--apply"]))
            .code,
        0
    );
    assert_eq!(project.read("a.py"), "x = 1\nx = 2\nx = 1\n");
}

#[test]
fn an_answer_goes_to_stdout() {
    let project = Project::new(&[]);
    project.model.script([Reply::text("It is so.")]);
    assert_eq!(run(project.pairls().args(["run", "why", "--mode", "ask"])).stdout, "It is so.\n");
}

#[test]
fn json_is_the_events_and_then_the_result() {
    let project = Project::new(&[("a", "a\n")]);
    project.model.will_call([replace("a", "a", "b")]);
    let output = run(project.pairls().args(["run", "go", "--json"]));
    let lines: Vec<Value> =
        output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let [first, .., end, result] = &lines[..] else { panic!("{lines:?}") };
    assert_eq!(
        [&first["type"], &end["type"], &result["type"], &result["state"]],
        ["run-start", "run-end", "result", "done"]
    );
    assert_has(result["diff"].as_str().unwrap(), "-a\n+b\n");
}

#[test]
fn exit_codes_tell_the_outcomes_apart() {
    let project = Project::new(&[("a", "a\n")]);
    let bad_arguments: [&[&str]; 6] = [
        &["--mode", "x"],
        &["--mode", "edit"],
        &["--file", "no"],
        &["--file", "a:9"],
        &["--file", "a:2-1"],
        &["--model", "no/x"],
    ];
    for arguments in bad_arguments {
        assert_eq!(
            run(project.pairls().args(["run", "go"]).args(arguments)).code,
            2,
            "{arguments:?}"
        );
    }
    project.model.script([Reply::calls([replace("a", "a", "b")]), Reply::error(402, "no credit")]);
    let failed = run(project.pairls().args(["run", "go", "--apply"]));
    assert_eq!((failed.code, &*project.read("a")), (1, "a\n"));
    assert_has(failed.stdout, "+b");

    project.configure("limits.max_iterations = 1");
    project.model.script([Reply::calls([read("a")])]);
    assert_eq!(run(project.pairls().args(["run", "go"])).code, 3);
}

#[test]
fn apply_leaves_a_line_that_changed_during_the_run() {
    let project = Project::new(&[("a", "a\n")]);
    project.model.script([Reply::calls([replace("a", "a", "b")])]);
    let child =
        project.pairls().args(["run", "go", "--apply"]).stderr(Stdio::piped()).spawn().unwrap();
    project.model.request(1);
    project.write("a", "mine\n");
    project.model.script([Reply::text("Done.")]);
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*project.read("a")), (Some(4), "mine\n"));
    assert_has(String::from_utf8_lossy(&output.stderr), "conflict with your own changes, at a:1");
}

#[cfg(unix)]
#[test]
fn ctrl_c_cancels_and_prints_what_there_is() {
    let project = Project::new(&[("a", "a\n")]);
    project.model.script([Reply::calls([replace("a", "a", "b")])]);
    let child = project
        .pairls()
        .args(["run", "go", "--apply"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    project.model.request(1);
    run(project.command("sh").args(["-c", &format!("kill -INT {}", child.id())]));
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*project.read("a")), (Some(130), "a\n"));
    assert_has(String::from_utf8_lossy(&output.stdout), "+b");
}

#[test]
fn piped_input_joins_the_prompt_and_an_idle_pipe_holds_nothing_up() {
    let project = Project::new(&[]);
    project.model.stay_done();
    let piping = |arguments: &[&str], bytes: &[u8]| {
        project.write("../input", bytes);
        let input = std::fs::File::open(project.path("../input")).unwrap();
        run(project.pairls().arg("run").args(arguments).stdin(input))
    };
    piping(&["Why?"], b"\xef\xbb\xbfone\r\n```\r\n");
    assert_has(project.model.heard("user").pop().unwrap(), "Why?\n\n````\none\n```\n````");
    piping(&[], b"Just this");
    assert!(project.model.heard("user").pop().unwrap().ends_with("Just this"));
    piping(&["Alone", "--no-stdin"], b"\0");
    assert!(project.model.heard("user").pop().unwrap().ends_with("Alone"));
    for (arguments, bytes) in [(&["go"][..], &b"\0"[..]), (&["go"], &[b'x'; 2 << 20]), (&[], b"")] {
        assert_eq!(piping(arguments, bytes).code, 2);
    }

    let (reader, _writer) = std::io::pipe().unwrap();
    let output = run(project.pairls().args(["run", "go"]).stdin(reader));
    assert_eq!(output.code, 0);
    assert_has(output.stderr, "nothing came on standard input");
}
