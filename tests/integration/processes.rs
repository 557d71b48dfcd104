//! A command's input, output and lifetime.

use serde_json::json;

use crate::support::*;

/// A `sleep` that no other test has, and whether it is running.
pub fn sleeper() -> (String, impl Fn() -> bool) {
    static NEXT: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
    let command = format!(
        "sleep 90.{}{}",
        std::process::id(),
        NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed) + 100
    );
    let line = command.clone();
    let is_running = move || {
        let list =
            std::process::Command::new("ps").args(["-A", "-o", "args="]).output().unwrap().stdout;
        String::from_utf8_lossy(&list).lines().any(|running| running == line)
    };
    (command, is_running)
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let deadline = std::time::Instant::now() + PATIENCE;
    while !condition() {
        assert!(std::time::Instant::now() < deadline);
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

#[test]
fn nothing_waits_for_a_person_or_sees_a_key() {
    for mut project in shadow_projects(&[]) {
        project.environment.extend([
            ("OPENAI_API_KEY", "fake-key-1".into()),
            ("PAGER", "less".into()),
            ("FORCE_COLOR", "1".into()),
        ]);
        project.git(&["init", "-q"]);
        let commits: String = (0..200)
            .map(|_| "commit refs/heads/x\ncommitter t <t@example.invalid> 1 +0000\ndata 1\nc\n")
            .collect();
        project.write("../commits", commits);
        project
            .command("git")
            .args(["fast-import", "--quiet"])
            .stdin(std::fs::File::open(project.path("../commits")).unwrap())
            .status()
            .unwrap();
        let mut editor = Editor::start(&project);
        assert_has(editor.bash("git -p log x"), "[Exit code 0]");
        assert_has(editor.bash("read answer"), "[Exit code 1]");
        assert_eq!(
            editor.output(
                r#"printf '\033[31mred\033[0m\n1%%\r100%%\n'; echo "[$OPENAI_API_KEY]" >&2"#
            ),
            "red\n100%\n[]\n"
        );
    }
}

#[test]
fn no_process_outlives_its_command() {
    for project in shadow_projects(&[]) {
        let (sleep, is_running) = sleeper();
        let escapee =
            if cfg!(target_os = "linux") { format!("(setsid {sleep} &);") } else { String::new() };
        let mut editor = Editor::start(&project);
        assert_eq!(editor.output(&format!("{escapee} {sleep} & echo ok")), "ok\n");
        assert!(!is_running());
        let result = editor.call([(
            "bash_run",
            json!({ "command": format!("printf Listening; {sleep} & {sleep}"), "timeout_s": 1 }),
        )]);
        assert_has(&result[0], "Listening\n[Still running after 1 s");
        assert!(!is_running());

        project.model.script([Reply::calls([bash(&format!("echo x > made; {escapee} {sleep}"))])]);
        editor.command("run", json!("go"));
        wait_until(&is_running);
        editor.command("cancel", json!({}));
        editor.finish();
        wait_until(|| !is_running());
        assert_eq!(editor.output("ls"), "");

        editor.begin_calls([bash(&format!("{escapee} {sleep}"))]);
        wait_until(&is_running);
        // This kills the server.
        drop(editor);
        wait_until(|| !is_running());
    }
}

#[test]
fn long_output_is_streamed_summed_up_and_searchable() {
    let project = Project::new(&[]);
    project.configure("commands.unasked = 'all'");
    let mut editor = Editor::start(&project);
    let result = editor.bash("seq 3000; echo 'error: in the middle'; seq 3000; exit 3");
    for part in [
        "1\n2\n",
        "left out]\nerror: in the middle\n[lines",
        "3000\n[bash_log with id 1 has all 6001 lines]\n[Exit code 3]",
    ] {
        assert_has(&result, part);
    }
    assert!(result.len() < 1000);
    let streamed: String =
        editor.events().iter().filter_map(|event| event["output"].as_str()).collect();
    assert!(streamed.starts_with("1\n2\n") && streamed.lines().count() >= 6002);

    let results = editor.call(
        [json!({ "id": 1 }), json!({ "id": 1, "pattern": "middle" }), json!({ "id": 9 })]
            .map(|arguments| ("bash_log", arguments)),
    );
    assert!(results[0].ends_with("2000\t2000\n[Go on with offset=2001.]\n"));
    assert_eq!(results[1..], ["3001\terror: in the middle\n", "Error: there is no log 9"]);
    assert_has(
        &editor.call([("bash_run", json!({ "command": "yes", "timeout_s": 1 }))])[0],
        "Still running after 1 s",
    );
}
