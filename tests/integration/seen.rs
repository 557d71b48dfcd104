//! The model replaces only text that it has seen, and a comment never stands in for code.

use serde_json::json;

use crate::support::*;

fn numbered(count: usize) -> String {
    (1..=count).map(|number| format!("line {number}\n")).collect()
}

#[test]
fn an_unread_file_is_shown_and_not_replaced() {
    let project = Project::new(&[("a.txt", "one\ntwo\n")]);
    let mut editor = Editor::start(&project);
    let by_line =
        ("edit_file", json!({ "file_path": "a.txt", "start_line": 2, "new_content": "x" }));
    // A read in the same reply comes too late for the write.
    for result in &editor.call([read("a.txt"), write("a.txt", "new\n"), by_line])[1..] {
        assert_has(result, "that you have not read");
        assert_has(result, "2\ttwo");
    }
    assert_eq!(editor.hunks().len(), 0);
    assert_has(&editor.call([write("a.txt", "new\n")])[0], "Wrote 1 line");
}

#[test]
fn the_unread_end_of_a_long_file_is_kept() {
    for line in ["", "same\n"] {
        let text =
            |count: usize| if line.is_empty() { numbered(count) } else { line.repeat(count) };
        let project = Project::new(&[("a.txt", &text(3_000))]);
        let mut editor = Editor::start(&project);
        editor.call([read("a.txt")]);
        assert_has(&editor.call([write("a.txt", &text(2_000))])[0], "offset=2001");
        assert_eq!(editor.hunks().len(), 0);
        editor.call([("read_file", json!({ "file_path": "a.txt", "offset": 2001 }))]);
        assert_has(&editor.call([write("a.txt", &text(2_000))])[0], "Wrote 2000 lines");
    }
}

#[test]
fn a_line_that_was_cut_is_neither_replaced_nor_copied() {
    let project = Project::new(&[("a.txt", &format!("short\n{}\n", "x".repeat(3_000)))]);
    let mut editor = Editor::start(&project);
    let shown =
        editor.call([("read_file", json!({ "file_path": "a.txt", "format": "plain" }))]).remove(0);
    let results = editor.call([
        write("a.txt", &shown),
        write("a.txt", "short\nxx\n"),
        write("copy.txt", &shown),
    ]);
    results[..2].iter().for_each(|result| assert_has(result, "line 2 of a.txt, which is too long"));
    assert_has(&results[2], "notice of a cut line");
    assert_eq!(editor.hunks().len(), 0);
}

#[cfg(unix)]
#[test]
fn what_the_user_typed_survives_a_restart_and_a_read_by_command() {
    for restarts in [true, false] {
        let project = Project::new(&[("a.txt", "one\ntwo\n")]);
        project.configure("commands.unasked = 'all'");
        let mut editor = Editor::start(&project);
        editor.call([if restarts { read("a.txt") } else { bash("cat a.txt") }]);
        project.write("a.txt", "one\ntwo\nmine\n");
        if restarts {
            editor.restart();
        }
        assert_has(&editor.call([write("a.txt", "ONE\ntwo\n")])[0], "3\tmine");
        assert_eq!(editor.hunks().len(), 0);
    }
}

#[test]
fn lines_that_the_model_wrote_or_found_count_as_seen() {
    let project = Project::new(&[("a.txt", &numbered(100))]);
    let mut editor = Editor::start(&project);
    editor.call([
        ("grep", json!({ "pattern": "line 50$" })),
        replace("a.txt", "line 7\n", "seven\n"),
        write("b.txt", "b\n"),
    ]);
    let wanted = numbered(100).replace("line 7\n", "7\n").replace("line 50\n", "50\n");
    for result in editor.call([write("a.txt", &wanted), write("b.txt", "c\n")]) {
        assert!(result.starts_with("Wrote"), "{result}");
    }
}

const FUNCTIONS: &str =
    "def a():\n    return 1\n\ndef b():\n    return 2\n\ndef c():\n    return 3\n";
const SHORTENED: &str = "def a():\n    return 0\n\n# (nothing new below)\n";

#[test]
fn the_model_can_say_that_a_comment_is_meant_to_replace_code() {
    let project = Project::new(&[("a.py", FUNCTIONS)]);
    let mut editor = Editor::start(&project);
    editor.call([read("a.py")]);
    assert_has(&editor.call([write("a.py", SHORTENED)])[0], "`deletes_code`");
    assert_eq!(editor.hunks().len(), 0);
    editor.call([(
        "write_file",
        json!({ "file_path": "a.py", "content": SHORTENED, "deletes_code": true }),
    )]);
    editor.accept_and_save();
    assert_eq!(project.read("a.py"), SHORTENED);
}

#[test]
fn mode_edit_asks_once_what_such_a_comment_means() {
    for (last_words, state) in [("", "failed"), ("INTENDED", "done")] {
        let project = Project::new(&[("a.py", FUNCTIONS)]);
        project.model.script([
            Reply::code(SHORTENED),
            Reply::text(&format!("```\n{SHORTENED}```\n{last_words}")),
        ]);
        let status = Editor::start(&project)
            .run(json!({ "prompt": "go", "mode": "edit", "uri": project.uri("a.py") }));
        assert_has(project.model.heard("user").concat(), "would have deleted 4 lines");
        assert_eq!(
            (&status["state"], status["hunks"] == json!([])),
            (&json!(state), state == "failed")
        );
    }
}

#[test]
fn deleting_a_file_first_is_no_way_around_the_guards() {
    let project = Project::new(&[("a.txt", "one\ntwo\nthree\nfour\n"), ("b.txt", "unread\n")]);
    let mut editor = Editor::start(&project);
    editor.call([read("a.txt"), replace("a.txt", "one", "ONE")]);
    project.write("a.txt", "one\ntwo\nthree\nfour\ntyped\n");
    let results = editor.call([
        delete("a.txt"),
        write("a.txt", "ONE\nTWO\nthree\nfour\n"),
        delete("b.txt"),
        write("b.txt", "new\n"),
    ]);
    assert_has(&results[3], "takes back its deletion, and this would replace lines");
    editor.accept_and_save();
    assert_eq!(project.read("a.txt"), "ONE\nTWO\nthree\nfour\ntyped\n");
    assert_eq!(project.read("b.txt"), "unread\n");
}
