//! Background commands, in a shadow that follows the view.

use std::{
    io::{Read, Write},
    net::{TcpStream, UdpSocket},
};

use serde_json::{Value, json};

use crate::{processes::sleeper, support::*};

/// Answers a line with the file of that name. It listens on a port that the system picks.
const SERVER: &str = r#"use IO::Socket::INET; $| = 1;
$server = IO::Socket::INET->new(Listen => 5, LocalAddr => "127.0.0.1");
print "port ", $server->sockport, "\n";
while ($client = $server->accept) {
    chomp($name = <$client>);
    print $client (open($file, "<", $name) ? <$file> : "missing\n");
    close $client;
}"#;

fn background(command: &str) -> (&'static str, Value) {
    ("bash_run", json!({ "command": command, "background": true }))
}

fn log(id: u64, pattern: &str) -> (&'static str, Value) {
    ("bash_log", json!({ "id": id, "pattern": pattern, "wait_s": 30 }))
}

fn job(editor: &mut Editor, is_ready: impl Fn(&Value) -> bool) -> Value {
    let last = |jobs: &Value| jobs.as_array()?.last().filter(|job| is_ready(job)).cloned();
    last(&editor.status()["jobs"]).unwrap_or_else(|| {
        let event = editor.wait(|message| last(&message["params"]["value"]["jobs"]).is_some());
        last(&event["params"]["value"]["jobs"]).unwrap()
    })
}

fn listening(editor: &mut Editor) -> Value {
    job(editor, |job| job["urls"][0].is_string())
}

/// What the job's server has for `name`, asked from the user's side.
fn fetch(job: &Value, name: &str) -> std::io::Result<String> {
    let address = job["urls"][0].as_str().unwrap().strip_prefix("http://127.0.0.1:").unwrap();
    let mut stream =
        TcpStream::connect(("127.0.0.1", address.trim_end_matches('/').parse().unwrap()))?;
    writeln!(stream, "{name}")?;
    let mut answer = String::new();
    stream.read_to_string(&mut answer).map(|_| answer)
}

#[track_caller]
fn serves(job: &Value, name: &str, text: &str) {
    eventually(|| fetch(job, name).is_ok_and(|answer| answer == text));
}

/// A command that asks the server of job 1 for the file `a`.
fn client(editor: &mut Editor) -> String {
    let listing = editor.call([log(1, "port")]).remove(0);
    let port = listing.split_whitespace().nth(2).unwrap();
    format!("exec 3<>/dev/tcp/127.0.0.1/{port}; echo a >&3; cat <&3")
}

#[test]
fn a_job_follows_the_view_and_outlives_the_run() {
    for project in shadow_projects(&[("serve.pl", SERVER), ("a", "1\n\n\n2\n"), ("b", "b\n")]) {
        let mut editor = Editor::start(&project);
        assert_has(&editor.call([background("perl serve.pl")])[0], "[Job 1 is running");
        let (job, before) = (listening(&mut editor), project.contents());
        editor.call([replace("a", "1", "one"), write("new/c", "c\n"), delete("b")]);
        serves(&job, "a", "one\n\n\n2\n");
        serves(&job, "new/c", "c\n");
        serves(&job, "b", "missing\n");
        editor.open("a");
        editor.type_over("a", "2", "typed");
        serves(&job, "a", "one\n\n\ntyped\n");
        let client = client(&mut editor);
        assert_eq!(editor.output(&client), "one\n\n\ntyped\n");

        editor.command("reject", json!({}));
        serves(&job, "a", "1\n\n\ntyped\n");
        serves(&job, "new/c", "missing\n");
        serves(&job, "b", "b\n");
        assert_eq!(project.contents(), before);
        // As a pull, or an editor that saves by renaming, would do it.
        project.write("saved", "pulled\n");
        std::fs::rename(project.path("saved"), project.path("b")).unwrap();
        serves(&job, "b", "pulled\n");

        assert_has(&editor.call([("bash_stop", json!({ "id": 1 }))])[0], "[Job 1 was stopped]");
        assert!(fetch(&job, "a").is_err() && editor.hunks().is_empty());
        project.write("b", "later\n");
        assert_eq!(editor.output("cat a b"), "1\n\n\ntyped\nlater\n");
    }
}

#[test]
fn a_watcher_hears_of_each_change() {
    let Some(node) = program("PAIRLS_TEST_NODE") else { return };
    let watch = "const fs = require('fs'); fs.watch('a', () => console.log('heard', fs.readFileSync('a', 'utf8'))); console.log('ready')";
    let projects = shadow_projects(&[("watch.js", watch), ("a", "1\n")]).into_iter();
    for project in projects.filter(|project| !project.is_unprivileged()) {
        let mut editor = Editor::start(&project);
        editor.command("startJob", json!(format!("{} watch.js", node.display())));
        job(&mut editor, |_| true);
        let conversation = editor.status()["conversation"].take();
        let mut call = |call| {
            project.model.will_call([call]);
            editor.run(json!({ "prompt": "go", "conversation": conversation }));
            project.model.heard("tool").pop().unwrap()
        };
        assert_has(call(log(1, "ready")), "1\tready");
        assert_has(&project.model.heard("user")[0], "watch.js\n[Job 1 is running");
        project.write("a", "saved\n");
        assert_has(call(log(1, "saved")), "heard saved");
        call(replace("a", "saved", "proposed"));
        assert_has(call(log(1, "proposed")), "heard proposed");
    }
}

#[test]
fn changes_join_the_proposal_when_a_command_or_the_job_ends() {
    for project in shadow_projects(&[("a", "a\n"), ("gone", "g\n")]) {
        let mut editor = Editor::start(&project);
        let results = editor.call([
            background("echo early > early; echo made; until [ -e go ]; do sleep 0.05; done; sleep 1; echo late > late; exit 3"),
            log(1, "made"),
        ]);
        assert_has(&results[1], "Job 1 is running");
        assert_eq!(editor.hunks().len(), 0);
        assert_has(
            editor.bash("echo b > a; rm gone; echo go > go"),
            "joined the proposal: gone, a, early, go]",
        );
        let ending = editor.call([("bash_log", json!({ "id": 1, "wait_s": 30 }))]).remove(0);
        assert_has(
            ending,
            "[Job 1 has ended. Exit code 3]\n[Its changes to these files joined the proposal: late]",
        );
        assert_eq!(job(&mut editor, |job| job["running"] == false)["exitCode"], 3);
        assert_eq!(editor.output("cat a early late"), "b\nearly\nlate\n");
    }
}

#[test]
fn a_job_ends_with_its_conversation_and_with_the_server() {
    for project in shadow_projects(&[]) {
        let (sleep, is_running) = sleeper();
        let mut editor = Editor::start(&project);
        let started = editor.command("startJob", json!(sleep));
        eventually(&is_running);
        editor.command("delete", started["conversation"].clone());
        eventually(|| !is_running());

        editor.command("startJob", json!(sleep));
        eventually(&is_running);
        editor.server.kill();
        eventually(|| !is_running());
    }
}

#[test]
fn a_command_is_told_what_was_ended_with_it() {
    for project in shadow_projects(&[]) {
        let mut editor = Editor::start(&project);
        let result = editor.bash("sleep 100 &");
        assert_has(&result, "running, which was ended with it");
        assert_has(&result, "`background`");
        assert!(!editor.bash("echo a | cat").contains("ended with it"));
    }
}

#[test]
fn a_job_is_told_of_a_hidden_env_and_only_it_gets_the_grant() {
    for project in confined_projects(&[("serve.pl", SERVER), (".env", "MODE=canary\n")]) {
        let mut editor = Editor::start(&project);
        assert_has(&editor.call([background("perl serve.pl")])[0], "It cannot read .env");
        let first = listening(&mut editor);
        assert_eq!(
            (&first["hidden"], &*fetch(&first, ".env").unwrap()),
            (&json!([".env"]), "missing\n")
        );

        editor.command("grantJob", json!({ "id": 1 }));
        let second = job(&mut editor, |job| job["id"] == 2 && job["urls"][0].is_string());
        assert_eq!(
            (&second["hidden"], &*fetch(&second, ".env").unwrap()),
            (&json!([]), "MODE=canary\n")
        );
        assert_eq!(editor.output("wc -c < .env"), "0\n");
        assert_eq!(editor.hunks().len(), 0);
    }
}

#[test]
fn a_job_with_the_network_is_reached_from_both_sides() {
    for project in confined_projects(&[("serve.pl", SERVER), ("a", "a\n")]) {
        let mut editor = Editor::start(&project);
        let call = json!({ "command": "perl serve.pl", "background": true, "network": true });
        editor.call_and_answer(("bash_run", call), json!("continue"));
        serves(&listening(&mut editor), "a", "a\n");
        let client = client(&mut editor);
        assert_eq!(editor.output(&client), "a\n");
    }
}

#[test]
fn with_no_plugin_a_job_has_code_actions() {
    let project = Project::new(&[("serve.pl", SERVER)]);
    let mut editor = Editor::start_plain(&project);
    editor.open("serve.pl");
    editor.command("startJob", json!("perl serve.pl"));
    let url = editor.wait_message("Job 1 · perl serve.pl · http://127.0.0.1:");
    let actions = editor.actions("serve.pl", range((0, 0), (0, 0)), json!({ "diagnostics": [] }));
    let mut choose = |title: &str| {
        let action = actions
            .iter()
            .find(|action| action["title"] == format!("pairls: {title} job 1 · perl serve.pl"));
        editor.request("workspace/executeCommand", action.unwrap()["command"].clone()).unwrap()
    };
    assert_has(url, choose("Open")["url"].as_str().unwrap());
    let page = url::Url::parse(choose("Show the log of")["uri"].as_str().unwrap()).unwrap();
    assert_has(std::fs::read_to_string(page.to_file_path().unwrap()).unwrap(), "port ");
    choose("Stop");
    assert_has(
        editor.try_command("stopJob", json!({ "id": 7 })).unwrap_err().to_string(),
        "no job 7",
    );
}

#[test]
fn the_seventeenth_job_is_refused() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    for _ in 0..17 {
        editor.command("startJob", json!("sleep 100"));
    }
    editor.wait_message("the limit of 16 jobs");
}

#[test]
fn the_sandbox_tells_of_a_denial_and_words_do_not() {
    for project in confined_projects(&[]) {
        let mut editor = Editor::start(&project);
        let result = editor.bash("echo FileNotFoundError: could not resolve host; exit 1");
        assert!(!result.contains("network"), "{result}");
        let name_server = UdpSocket::bind("127.0.0.1:0").unwrap();
        let ask =
            format!("echo a > /dev/udp/127.0.0.1/{}", name_server.local_addr().unwrap().port());
        assert_has(editor.bash(&format!("({ask}; exit 1) | tail")), "It tried the network");
        let (question, _) = editor.call_and_answer(bash(&format!("{ask}; exit 1")), json!("stop"));
        assert_eq!(question["kind"], "access");
    }
}

#[test]
fn a_conversation_that_a_job_begins_is_like_any_other() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let conversation = editor.command("startJob", json!("sleep 100"))["conversation"].take();
    assert_eq!(editor.command("history", json!({}))[0]["title"], "sleep 100");
    editor.restart();
    editor.command("resume", conversation);
    assert_eq!(editor.status()["jobs"], json!([]));
    project.model.script([Reply::text("Hi")]);
    editor.command("steer", json!("go"));
    assert_eq!(editor.finish()["text"], "Hi");
}

#[test]
fn a_run_in_the_terminal_has_its_jobs_changes_in_the_result() {
    let project = Project::new(&[]);
    project.model.will_call([background("echo made > made; sleep 100")]);
    let outcome = crate::cli::run(project.pairls().args(["run", "go", "--apply"]));
    assert_has(outcome.stderr, "job 1 ends with this run");
    assert_eq!(project.read("made"), "made\n");
}
