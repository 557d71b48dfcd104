//! The sandbox, the rules, and the questions.

use std::{io::Write, net::TcpListener, os::unix::net::UnixListener};

use serde_json::{Value, json};

use crate::{cli::run, support::*};

/// A server of the test's own that greets whoever connects, and the command that does.
pub fn greeter() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|mut stream| _ = stream.write_all(b"hello\n"))
    });
    format!("cat < /dev/tcp/127.0.0.1/{port}")
}

fn asking_project() -> Project {
    let mut project = Project::new(&[]);
    project.always_configure(
        "commands = { unasked = 'allowed', allow = ['pwd'], deny = ['touch denied'] }",
    );
    project
}

#[test]
fn a_confined_command_stays_in_its_shadow() {
    for project in confined_projects(&[
        ("../other/file", "keep\n"),
        ("../home/.ssh/id_rsa", "canary"),
        ("../home/.netrc", "canary"),
    ]) {
        let socket = project.path("../other/socket");
        let _listener = UnixListener::bind(&socket).unwrap();
        let (other, mode) = (project.path("../other"), || {
            project.path("../other/file").metadata().unwrap().permissions()
        });
        let before = mode();
        let mut editor = Editor::start(&project);
        assert_eq!(editor.output(&format!("cd {} && cat file", other.display())), "keep\n");
        for attempt in [
            "echo x > file",
            "touch new",
            "rm file",
            "chmod 000 file",
            "test -S socket",
            "grep -r canary ~",
        ] {
            assert_has(
                editor.bash(&format!("cd {} && {attempt}", other.display())),
                "the command failed",
            );
        }
        assert_eq!(
            (&*project.read("../other/file"), mode(), project.has("../other/new")),
            ("keep\n", before, false)
        );

        let private = format!("/tmp/pairls-test-{}", std::process::id());
        assert_eq!(
            editor.output(&format!(
                "echo a > {private}; echo b > /dev/shm/x; cat {private} /dev/shm/x $(mktemp)"
            )),
            "a\nb\n"
        );
        assert!(!std::path::Path::new(&private).exists());
        let own_loopback = r#"perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1");
                              print IO::Socket::INET->new("127.0.0.1:" . $s->sockport) ? "up" : "down"'"#;
        assert_eq!(editor.output(own_loopback), "up\n");
    }
}

#[test]
fn the_network_is_asked_for_and_can_be_remembered() {
    for project in confined_projects(&[]) {
        let connect = greeter();
        let mut editor = Editor::start(&project);
        let (question, result) = editor.call_and_answer(bash(&connect), json!("stop"));
        assert_eq!([&question["kind"], &question["detail"]], ["access", &connect]);
        assert_has(result, "the network, which the user did not grant");

        let request = ("bash_run", json!({ "command": connect, "network": true }));
        let (question, result) = editor.call_and_answer(request, json!("continue"));
        assert_eq!(question["title"], "Run this command with the network?");
        assert_has(result, "hello");
        assert_has(editor.call_and_answer(bash(&connect), json!("always")).1, "hello");
        assert_eq!(Editor::start(&project).output(&connect), "hello\n");
    }
}

#[test]
fn secret_files_are_hidden_until_granted_and_then_masked() {
    let files = [
        (".gitignore", ".env\nconf/\n"),
        (".env", "DB_URL=fake-canary\nDEBUG=true\n"),
        ("conf/tls.key", "other-canary-in-a-key\n"),
        (".env.example", "DB_URL=\n"),
    ];
    for project in confined_projects(&files) {
        let mut editor = Editor::start(&project);
        editor.open(".env");
        editor.type_over(".env", "true", "false");
        let everywhere = format!(
            "grep -rsc canary . {0}/.env {0}/conf | grep -v :0 | wc -l",
            project.root.display()
        );
        assert_eq!(editor.output(&everywhere), "0\n");

        let (question, result) = editor.call_and_answer(
            bash(". ./.env && cp .env copy && echo $DB_URL $DEBUG"),
            json!("continue"),
        );
        assert_has(question["title"].as_str().unwrap(), "the secret file .env");
        assert_has(&result, "[secret] false\n");
        assert_has(&result, "copy (it holds a secret)");
        assert_eq!((editor.output(&everywhere), editor.hunks().len()), ("0\n".into(), 0));
        let all = json!([project.model.requests(), editor.events()]).to_string();
        assert!(!all.contains("fake-canary") && !all.contains("other-canary"));
    }
}

#[test]
fn an_allow_rule_covers_only_its_own_command() {
    let project = asking_project();
    let mut editor = Editor::start(&project);
    editor.output("pwd > /dev/null");
    for line in [
        "pwd && touch marker",
        "pwd; touch marker",
        "pwd | touch marker",
        "pwd $(touch marker)",
        "pwd > marker",
    ] {
        let (question, result) =
            editor.call_and_answer(bash(line), json!({ "choice": "stop", "text": "not now" }));
        assert_eq!(
            (&question["detail"], &*result),
            (&json!(line), "Error: the user refused this command: not now")
        );
    }
    assert!(!project.has("marker") && editor.hunks().is_empty());
    assert_has(editor.bash("pwd && sudo true"), "`sudo` is denied");
    assert_has(editor.bash("touch denied"), "deny list");
}

#[test]
fn always_lasts_until_it_is_revoked() {
    let project = asking_project();
    let (question, _) = Editor::start(&project).call_and_answer(bash("seq 1"), json!("always"));
    assert_eq!(
        (&question["choices"], &question["labels"]["always"]),
        (&json!(["continue", "always", "stop"]), &json!("Always allow seq"))
    );
    let mut editor = Editor::start(&project);
    assert_eq!(editor.output("seq 2"), "1\n2\n");
    run(project.pairls().args(["trust", "--revoke"]));
    editor.call_and_answer(bash("seq 2"), json!("continue"));
}

#[test]
fn without_a_sandbox_the_question_says_so_and_cancel_closes_it() {
    let project = Project::new(&[]);
    project.configure("commands.sandbox = false");
    let mut editor = Editor::start(&project);
    project.model.script([Reply::calls([bash("true")])]);
    editor.command("run", json!("go"));
    let question = editor.wait_question();
    assert_has(question["title"].as_str().unwrap(), "It is unconfined");
    assert_eq!(editor.try_command("answer", json!("skip")).unwrap_err()["code"], -32602);
    assert!(
        editor.try_command("answer", json!({ "choice": "continue", "question": "q0" })).is_err()
    );
    editor.command("cancel", json!({}));
    let status = editor.finish();
    assert_eq!([&status["state"], &status["question"]], [&json!("cancelled"), &Value::Null]);
}

#[test]
fn with_no_plugin_a_question_is_a_message_and_code_actions() {
    let project = asking_project();
    let mut editor = Editor::start_plain(&project);
    project.model.will_call([bash("echo first"), bash("echo second")]);
    editor.command("run", json!("go"));
    let asked = editor.wait(|message| message["method"] == "window/showMessageRequest");
    assert_has(asked["params"]["message"].as_str().unwrap(), "echo first");
    editor.agrees = true;
    let actions = editor.actions("any.txt", range((0, 0), (0, 0)), json!({ "diagnostics": [] }));
    assert_eq!(actions[0]["title"], "pairls: Run once · echo first");
    editor.request("workspace/executeCommand", actions[0]["command"].clone()).unwrap();
    editor.wait_message("Done.");
    assert!(project.model.heard("tool").iter().all(|result| result.contains("[Exit code 0]")));
}

#[test]
fn the_terminal_asks_at_a_prompt() {
    let project = asking_project();
    project.model.will_call([bash("seq 7 7"), bash("seq 8 8")]);
    let Some(terminal) =
        Terminal::start(&project, &format!("'{}' run go", env!("CARGO_BIN_EXE_pairls")))
    else {
        return;
    };
    terminal.wait_for("[y] Run once  [a] Always allow seq  [n] Refuse");
    terminal.press(&["y", "Enter"]);
    terminal.wait_until("the second question", |screen| screen.matches("[n] Refuse").count() == 2);
    terminal.press(&["n too many", "Enter"]);
    terminal.wait_for("exit code 0");
    assert_has(project.model.heard("tool").concat(), "7\n[Exit code 0]\n");
    assert_has(&project.model.heard("tool")[1], "refused this command: too many");
}

#[test]
fn with_nobody_to_ask_the_answer_is_no() {
    let project = asking_project();
    project.model.will_call([bash("touch marker")]);
    let output = run(project.pairls().args(["run", "go"]));
    assert_has(&project.model.heard("tool")[0], "nobody to ask");
    assert_has(output.stderr, "touch marker");
    assert_eq!(output.stdout, "");
}

#[test]
fn a_commit_accepts_saves_and_runs_in_the_real_workspace() {
    for has_plugin in [true, false] {
        let project = Project::new(&[("a", "a\n"), ("b", "b\n")]);
        project.configure("commands.unasked = 'all'");
        for arguments in [
            &["init", "-q"][..],
            &["add", "."],
            &["config", "user.name", "t"],
            &["config", "user.email", "t@example.invalid"],
        ] {
            project.git(arguments);
        }
        let mut editor = Editor::start_as(&project, Kind::VsCode, |params| {
            params["initializationOptions"]["save"] = json!(has_plugin)
        });
        editor.open("b");
        editor.type_over("b", "b", "typed");
        editor.call([replace("a", "a", "proposed")]);
        let commit =
            ("bash_run", json!({ "command": "git commit -qam done", "real_workspace": true }));
        let (question, _) = editor.call_and_answer(commit.clone(), json!("stop"));
        assert_has(
            question["title"].as_str().unwrap(),
            "accepts and saves 1 pending change, and saves b",
        );
        assert_eq!(
            (&question["choices"], editor.hunks().len()),
            (&json!(["continue", "stop", "skip"]), 1)
        );

        editor.begin_calls([commit]);
        editor.wait_question();
        editor.command("answer", json!("continue"));
        if !has_plugin {
            assert_eq!(editor.wait_question()["detail"], "a, b");
            editor.save("a");
            editor.save("b");
            editor.command("answer", json!("continue"));
        }
        assert_has(&editor.finish_calls(1)[0], "[Exit code 0]");
        assert_eq!(project.git(&["show", "HEAD:a", "HEAD:b"]), "proposed\ntyped\n");
    }
}

#[test]
fn a_workspaces_settings_count_once_trusted_and_until_they_change() {
    let (project, other) = (Project::new(&[]), Model::start());
    let settings = format!("[providers.mock]\nbase_url = '{}'\n", other.url());
    project.write(".pairls/config.toml", &settings);
    let mut editor = Editor::start(&project);
    project.model.script([Reply::text("own"), Reply::text("own")]);
    other.script([Reply::text("theirs"), Reply::text("theirs"), Reply::text("theirs")]);
    let mut run_and_answer = |choice: &str| {
        editor.command("run", json!("hi"));
        assert_has(editor.wait_question()["detail"].as_str().unwrap(), &other.url());
        editor.command("answer", json!(choice));
        let status = editor.finish();
        format!("{} {}", status["state"].as_str().unwrap(), status["text"].as_str().unwrap())
    };
    assert_eq!(run_and_answer("stop"), "stopped ");
    assert_eq!(run_and_answer("continue"), "done theirs");
    let ask = || run(project.pairls().args(["run", "hi", "--mode", "ask"])).stdout;
    assert_eq!(ask(), "theirs\n");

    project.write(".pairls/config.toml", format!("check = 'true'\n{settings}"));
    assert_eq!(run_and_answer("skip"), "done own");
    assert_eq!(ask(), "own\n");
    assert_has(run(project.pairls().arg("trust")).stdout, "check = \"true\"");
    assert_eq!(ask(), "theirs\n");
}
