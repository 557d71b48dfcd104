//! What is stored, and how it comes back: after a crash, in another window, on another branch.

use std::fs;

use serde_json::{Value, json};

use crate::{cli::run, support::*};

const DATABASE: &str = "../home/.local/share/pairls/conversations.db";

fn proposing() -> Project {
    Project::new(&[("a", "1\n2\n3\n4\n5\n"), ("old", "o\n")])
}

fn texts(editor: &mut Editor) -> Vec<String> {
    editor
        .hunks()
        .iter()
        .map(|hunk| {
            format!("{}:{}", hunk["path"].as_str().unwrap(), hunk["newText"].as_str().unwrap())
        })
        .collect()
}

#[test]
fn a_killed_server_comes_back_with_its_proposal_on_todays_files() {
    let project = proposing();
    project.configure("commands.unasked = 'all'");
    let before = project.contents();
    let mut editor = Editor::start(&project);
    editor.call([
        replace("a", "2", "two"),
        replace("a", "4", "four"),
        rename("old", "new"),
        bash("printf '\\0\\1' > bin"),
    ]);
    let old = editor.status();
    drop(editor);
    assert_eq!(project.contents(), before);

    project.write("a", "0\n1\n2\n3\nmine\n5\n");
    let mut editor = Editor::start(&project);
    editor.wait_message("Brought back 4 proposed changes");
    let status = editor.status();
    assert_eq!(
        (&status["conversation"], &status["transcript"][1]),
        (&old["conversation"], &old["transcript"][1])
    );
    assert_eq!(
        (&status["hunks"][0]["range"]["start"]["line"], &status["hunks"][1]["conflict"]),
        (&json!(2), &json!(true))
    );
    editor.accept(json!({}));
    assert_eq!(
        (editor.text("a"), project.read("bin").as_str(), project.has("new")),
        ("0\n1\ntwo\n3\nmine\n5\n", "\0\u{1}", true)
    );

    // The model's line numbers are from before the crash.
    let by_line = ("edit_file", json!({ "file_path": "a", "start_line": 1, "new_content": "x" }));
    assert_has(&editor.call([by_line])[0], "read them again");
}

#[test]
fn a_kill_in_the_middle_of_a_call_leaves_every_call_a_result() {
    let project = proposing();
    project.configure("commands.unasked = 'all'");
    let mut editor = Editor::start(&project);
    project.model.script([Reply::calls([
        replace("a", "2", "two"),
        bash("echo up; sleep 60"),
        read("a"),
    ])]);
    editor.command("run", json!("go"));
    editor.wait(|message| message["params"]["value"]["output"] == "up\n");
    editor.command("history", json!({}));
    drop(editor);

    let mut editor = Editor::start(&project);
    let status = editor.status();
    assert_eq!(
        (&status["state"], &status["transcript"][2]["ok"]),
        (&json!("stopped"), &json!(false))
    );
    assert_eq!(texts(&mut editor), ["a:two\n"]);
    project.model.script([Reply::text("Done.")]);
    editor.command("continue", json!({}));
    assert_eq!(editor.finish()["state"], "done");
    let results = project.model.heard("tool");
    assert!(
        results[0].starts_with("Edited")
            && results[1..].iter().all(|result| result.contains("cancelled")),
        "{results:?}"
    );
}

#[test]
fn kills_at_many_moments_never_break_the_conversation() {
    let project = Project::new(&[]);
    let mut count = 0;
    project.model.respond_with(move |_| {
        count += 1;
        Reply::calls([write(&format!("f{count}"), "x"), read(&format!("f{count}"))])
    });
    for moment in 0..12 {
        let mut editor = Editor::start(&project);
        let status = editor.status();
        let written = status["transcript"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|entry| entry["name"] == "write_file" && entry["ok"] == true);
        assert!(written.count() <= status["hunks"].as_array().unwrap().len());
        editor.command("run", json!({ "prompt": "go", "conversation": status["conversation"] }));
        (0..=moment * 3)
            .for_each(|_| _ = editor.wait(|message| message["params"]["token"] == "events"));
    }
    assert!(!Editor::start(&project).hunks().is_empty());
}

#[test]
fn hunks_on_unsaved_text_and_accepts_that_were_never_saved_come_back() {
    let project = proposing();
    let mut editor = Editor::start(&project);
    editor.open("a");
    editor.type_over("a", "3\n", "3\nx\ny\nz\n");
    editor.call([replace("a", "y", "why"), replace("old", "o", "O")]);
    let hunk = editor.hunks()[1]["id"].clone();
    editor.accept(json!({ "hunks": [hunk] }));
    editor.status();
    editor.command("history", json!({}));
    drop(editor);

    let mut editor = Editor::start(&project);
    let document = json!({ "uri": project.uri("a"), "languageId": "text", "version": 1, "text": "1\n2\n3\nx\ny\nz\n4\n5\n" });
    editor.notify("textDocument/didOpen", json!({ "textDocument": document }));
    assert_eq!(texts(&mut editor), ["a:why\n", "old:O\n"]);
    assert!(editor.hunks().iter().all(|hunk| hunk["conflict"] == false));
}

#[test]
fn one_window_owns_a_conversation_until_another_takes_it_over() {
    let project = proposing();
    let mut first = Editor::start(&project);
    first.call([replace("a", "2", "two")]);
    let id = first.status()["conversation"].take();
    let mut second = Editor::start(&project);
    assert_eq!(
        (second.hunks().len(), &second.command("history", json!({}))[0]["elsewhere"]),
        (0, &json!(true))
    );
    for command in ["resume", "accept", "delete"] {
        assert_has(
            second.try_command(command, json!({ "conversation": id })).unwrap_err().to_string(),
            "another window",
        );
    }
    second.command("resume", json!({ "conversation": id, "takeOver": true }));
    assert_eq!(texts(&mut second), ["a:two\n"]);
    assert!(first.try_command("accept", json!({ "conversation": id })).is_err());
    first.wait_event("closed");
    assert_eq!(first.hunks().len(), 0);
    drop((first, second));
    assert_eq!(texts(&mut Editor::start(&project)), ["a:two\n"]);
}

#[test]
fn terminals_that_start_at_once_share_a_new_database() {
    let project = Project::new(&[]);
    project.model.respond_with(|_| Reply::text("Hi"));
    let outputs = std::thread::scope(|scope| {
        [(); 6]
            .map(|()| scope.spawn(|| run(project.pairls().args(["run", "go"]))))
            .map(|thread| thread.join().unwrap())
    });
    assert!(outputs.iter().all(|output| !output.stderr.contains("warning")));
    assert_eq!(run(project.pairls().arg("history")).stdout.lines().count(), 6);
}

fn repository() -> Project {
    let project = proposing();
    for command in ["init -qb main", "add .", "commit -qm one", "switch -qc other"] {
        project.git(&command.split(' ').collect::<Vec<_>>());
    }
    // The other branch has the proposed change already, which must not count as accepting it.
    project.write("a", "1\ntwo\n3\n4\n5\n");
    project.git(&["commit", "-qam", "two"]);
    project.git(&["switch", "-q", "main"]);
    project
}

#[test]
fn a_switch_of_branch_parks_the_proposal() {
    let project = repository();
    let mut editor = Editor::start(&project);
    editor.open("a");
    editor.call([replace("a", "2", "two"), replace("a", "4", "four")]);
    project.git(&["switch", "-q", "other"]);
    editor.reload("a");
    assert_eq!(editor.wait_event("parked")["parked"], json!({ "branch": "main", "hunks": 2 }));
    assert_eq!(editor.hunks().len(), 0);
    editor.command("history", json!({}));
    drop(editor);

    let mut editor = Editor::start(&project);
    assert_eq!(editor.status()["parked"]["hunks"], 2);
    project.git(&["switch", "-q", "main"]);
    assert_eq!(texts(&mut editor), ["a:two\n", "a:four\n"]);
    project.git(&["switch", "-q", "other"]);
    editor.command("bring", json!({}));
    assert_eq!(texts(&mut editor), ["a:four\n"]);
}

#[test]
fn a_switch_of_branch_pauses_the_run_until_the_user_is_back() {
    let project = repository();
    let mut editor = Editor::start(&project);
    editor.command("run", json!("go"));
    project.model.request(0);
    project.git(&["switch", "-q", "other"]);
    project.model.will_call([replace("a", "2", "two")]);
    assert_eq!(editor.wait_question()["kind"], "branch");
    assert!(editor.events().iter().all(|event| event["type"] != "tool-start"));
    project.git(&["switch", "-q", "main"]);
    assert_eq!(editor.finish()["hunks"][0]["newText"], "two\n");
}

#[test]
fn a_damaged_database_is_kept_and_a_newer_one_is_left_alone() {
    let project = proposing();
    project.write(DATABASE, "not a database, but long enough to have a header".repeat(100));
    let mut editor = Editor::start(&project);
    editor.wait_message("was damaged");
    editor.call([replace("a", "2", "two")]);
    assert_eq!(editor.command("history", json!({}))[0]["hunks"], 1);
    drop(editor);
    let files = fs::read_dir(project.path(DATABASE).parent().unwrap()).unwrap().flatten();
    assert_eq!(
        files
            .filter(|file| fs::read(file.path())
                .is_ok_and(|bytes| bytes.starts_with(b"not a database")))
            .count(),
        1
    );

    rusqlite::Connection::open(project.path(DATABASE))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    let before = fs::read(project.path(DATABASE)).unwrap();
    let mut editor = Editor::start(&project);
    editor.wait_message("newer pairls");
    editor.call([replace("a", "4", "four")]);
    drop(editor);
    assert!(fs::read(project.path(DATABASE)).unwrap() == before);
}

#[cfg(unix)]
#[test]
fn a_full_disk_costs_a_warning() {
    let project = proposing();
    project.model.will_call([replace("a", "2", "two")]);
    let script =
        format!("trap '' XFSZ; ulimit -f 1; exec '{}' run go", env!("CARGO_BIN_EXE_pairls"));
    let output = run(project.command("sh").args(["-c", &script]));
    assert_has(output.stderr, "Conversations are not being saved");
    assert_eq!((output.code, output.stdout.contains("+two")), (0, true));
}

#[test]
fn the_terminal_resumes_lists_counts_exports_and_deletes() {
    let mut project = proposing();
    project.environment.push(("MOCK_KEY", "fake-key-123".into()));
    project.configure("trace = true\nproviders.mock.api_key_env = 'MOCK_KEY'\nmodels.'mock/m' = { input_price = 10, output_price = 100 }");
    let pairls = |arguments: &str| run(project.pairls().args(arguments.split(' ')));
    assert_has(pairls("run --resume").stderr, "no conversation yet");
    project.model.will_call([replace("a", "2", "two"), read("missing")]);
    pairls("run First");
    // A proposal from the terminal stays out of the editor until it is asked for.
    assert_eq!(Editor::start(&project).hunks().len(), 0);
    let id = pairls("history").stdout[..13].to_owned();
    project.model.will_call([replace("a", "4", "four")]);
    assert_has(pairls(&format!("run --resume {id} fake-key-123")).stdout, "+two\n 3\n-4\n+four");
    assert_has(pairls("history").stdout, "First (2 pending)");
    assert_eq!(
        (pairls("run --resume --apply").code, project.read("a").as_str()),
        (0, "1\ntwo\n3\nfour\n5\n")
    );

    let stats: Value = serde_json::from_str(&pairls("stats --json").stdout).unwrap();
    assert_eq!(
        json!([stats["days"][0]["calls"], stats["models"][0]["cost"], stats["tools"][1]["errors"]]),
        json!([4, 0.008, 1])
    );
    assert_has(pairls("stats").stdout, "$0.0080");
    assert_has(pairls("export").stdout, "## You (1)\n\nFirst");
    let export: Value =
        serde_json::from_str(&pairls(&format!("export {id} --format json")).stdout).unwrap();
    let trace = export["model_calls"][3]["trace"].to_string();
    assert!(
        trace.contains("[key]") && trace.contains("old_string") && !trace.contains("fake-key-123"),
        "{trace}"
    );
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&project.path(DATABASE).metadata().unwrap()) & 0o077,
        0
    );

    assert_eq!(
        (
            pairls(&format!("delete {id}")).code,
            pairls("history").stdout.as_str(),
            pairls("delete ../x").code
        ),
        (0, "", 2)
    );
    assert!(!String::from_utf8_lossy(&fs::read(project.path(DATABASE)).unwrap()).contains("First"));
}

/// The samples are dumps of real databases, and must never change.
fn open_sample<'a>(project: &'a Project, dump: &str) -> Editor<'a> {
    project.write(DATABASE, "");
    let dump = dump.replace("/WORKSPACE", project.root.to_str().unwrap());
    rusqlite::Connection::open(project.path(DATABASE)).unwrap().execute_batch(&dump).unwrap();
    let mut editor = Editor::start(project);
    let id = editor.command("history", json!({}))[0]["conversation"].take();
    editor.command("resume", id);
    editor
}

/// In these samples the user has accepted `2` to `two`, `two` to `TWO`, a conflict, and two file
/// operations. They have typed over one more hunk, and saved nothing.
#[test]
fn each_format_keeps_conflicts_file_operations_undo_and_rewind() {
    const ON_DISK: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
    for dump in [include_str!("formats/1-review.sql"), include_str!("formats/2.sql")] {
        let project = Project::new(&[
            ("a", ON_DISK),
            ("b", "one\r\ntwo\r\nthree"),
            ("old", "o\n"),
            ("there", "m\n"),
        ]);
        let mut editor = open_sample(&project, dump);
        assert_eq!(texts(&mut editor)[..4], ["a:TWO\n", "a:four\n", "a:six\n", "a:eight\n"]);

        editor.open("a");
        editor.type_over("a", ON_DISK, "1\nTWO\n3\n4\n5\nmine\n7\neight\n9\n");
        // The second time, the conversation has been written in today's format.
        for _ in 0..2 {
            assert_eq!(
                texts(&mut editor),
                ["a:four\n", "a:six\n", "b:THREE\r\nfour", "new:n\n", "old:"]
            );
            assert_eq!(editor.hunks()[1]["conflict"], true);
            editor.request("shutdown", Value::Null).unwrap();
            editor.restart();
        }
        editor.undo();
        assert_eq!([project.read("gone"), project.read("moved")], ["g\n", "m\n"]);
        for (line, text) in [(7, "ours"), (1, "two"), (1, "2")] {
            editor.undo();
            assert_eq!(editor.text("a").lines().nth(line), Some(text));
        }
        assert_eq!(editor.command("rewind", json!({}))["prompt"], "Second");
        assert_eq!(texts(&mut editor)[..3], ["a:four\n", "a:six\n", "a:eight\n"]);
    }
}

#[test]
fn a_hunk_that_has_been_shown_survives_a_kill_with_its_id() {
    let project = proposing();
    let mut editor = Editor::start(&project);
    project.model.script([Reply::calls([replace("a", "2", "two")])]);
    editor.command("run", json!("go"));
    let hunks = editor.wait_event("proposal")["hunks"].take();
    editor.restart();
    assert_eq!(json!(editor.hunks()), hunks);
}

#[test]
fn the_store_keeps_each_piece_of_a_file_once_and_only_while_it_is_needed() {
    let text: String = (0..20_000).map(|number| format!("line {number} of the file\n")).collect();
    let project = Project::new(&[("a", &text)]);
    let mut editor = Editor::start(&project);
    for number in 1..=5 {
        project.model.will_call([replace("a", &format!("line {number}000 "), "changed ")]);
        editor.run(json!({ "prompt": "go", "uri": project.uri("a") }));
        editor.accept(json!({}));
    }
    let history = editor.command("history", json!({}));
    let stored = || -> usize {
        let database = rusqlite::Connection::open(project.path(DATABASE)).unwrap();
        let sql = "SELECT (SELECT total(length(body)) FROM chunk_bodies) + (SELECT total(length(body)) FROM parts)";
        database.query_row(sql, [], |row| row.get::<_, f64>(0)).unwrap() as usize
    };
    assert!((text.len()..text.len() * 3 / 2).contains(&stored()), "{} bytes", stored());
    for summary in history.as_array().unwrap() {
        assert!(stored() > text.len());
        editor.command("delete", summary["conversation"].clone());
    }
    assert_eq!(stored(), 0);
}

#[test]
fn format_1_opens_whole() {
    let project = proposing();
    let mut editor = open_sample(&project, include_str!("formats/1.sql"));
    assert_eq!(
        texts(&mut editor),
        ["a:two\n", "a:four\n", "bin:(whole file: binary, 2 bytes)\n", "old:"]
    );
    let status = editor.status();
    assert_eq!(
        json!([
            status["todos"][0]["content"],
            status["steps"][0]["name"],
            status["attempts"][1]["number"]
        ]),
        json!(["Edit", "attempt#1", 2])
    );
    editor.command("attempt", json!({ "number": 2, "swap": true }));
    assert_has(texts(&mut editor).concat(), "a:FOUR");
    assert_eq!(editor.command("rewind", json!({}))["prompt"], "Second");
    project.model.script([Reply::text("Hi")]);
    editor.run(json!({ "prompt": "Third", "conversation": status["conversation"] }));
    let request = project.model.request(0).to_string();
    assert!(
        request.contains("Edited a.")
            && request.contains("image_url")
            && !request.contains("Second"),
        "{request}"
    );
}

#[test]
fn a_follow_up_in_the_terminal_keeps_its_mode_and_model() {
    let project = proposing();
    project.model.script([Reply::text("One"), Reply::text("Two")]);
    run(project.pairls().args(["run", "First", "--mode", "ask", "--model", "mock/other"]));
    let id = &run(project.pairls().arg("history")).stdout[..10];
    assert_eq!(run(project.pairls().args(["run", "--resume", id, "Second"])).stdout, "Two\n");
    let [first, second] = [0, 1].map(|number| project.model.request(number));
    assert_eq!((&second["model"], &second["tools"]), (&json!("other"), &first["tools"]));
}

#[test]
fn an_export_has_cancelled_calls_and_the_pending_changes() {
    let project = proposing();
    let mut editor = Editor::start(&project);
    project.model.script([
        Reply::calls([replace("a", "2", "two")]),
        Reply::deltas([json!({ "content": "And" })]).hang(),
    ]);
    editor.command("run", json!("go"));
    editor.wait_event("text-delta");
    editor.command("cancel", json!({}));
    project.model.script([Reply::text("Done.")]);
    editor.finish();
    editor.command("continue", json!({}));
    editor.finish();
    editor.command("export", json!({ "format": "json" }));
    assert_has(editor.wait_page(), "the run ended before the reply did");
    editor.command("export", json!({}));
    assert_has(editor.wait_page(), "-2\n+two\n");
}
