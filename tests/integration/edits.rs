//! Edits land where they were meant to, and no other byte changes.

use serde_json::{Value, json};

use crate::support::*;

/// Makes the calls on `f`, open and closed in each editor, and checks what is saved.
#[track_caller]
fn check(before: &str, calls: &[(&'static str, Value)], after: &str) {
    for (kind, is_open) in [(Kind::VsCode, true), (Kind::Helix, false), (Kind::Eglot, true)] {
        let project = Project::new(&[("f", before)]);
        let mut editor = Editor::start_as(&project, kind, |_| {});
        if is_open {
            editor.open("f");
        }
        read_if_needed(&mut editor, calls);
        let results = editor.call(calls.to_vec());
        assert!(results.iter().all(|result| !result.starts_with("Error")), "{results:?}");
        editor.accept(json!({}));
        assert_eq!(project.read("f"), before);
        editor.save("f");
        assert_eq!(project.read("f"), after, "{kind:?}");
    }
}

#[track_caller]
fn check_refused(before: impl AsRef<[u8]>, call: (&'static str, Value), part: &str) {
    let project = Project::new(&[]);
    project.write("f", before);
    let mut editor = Editor::start(&project);
    read_if_needed(&mut editor, std::slice::from_ref(&call));
    let result = editor.call([call]).remove(0);
    assert!(result.starts_with("Error: "), "{result}");
    assert_has(result, part);
    assert_eq!(editor.hunks().len(), 0);
}

/// An edit that quotes its old text needs no read.
fn read_if_needed(editor: &mut Editor, calls: &[(&str, Value)]) {
    if calls
        .iter()
        .any(|(name, arguments)| *name == "write_file" || arguments["start_line"].is_number())
    {
        editor.call([read("f")]);
    }
}

fn lines(start: usize, end: usize, new: &str) -> (&'static str, Value) {
    (
        "edit_file",
        json!({ "file_path": "f", "start_line": start, "end_line": end, "new_content": new }),
    )
}

#[test]
fn invented_middle_lines_do_not_match() {
    let search = replace("f", "fn f() {\n    greet();\n}", "");
    check_refused(
        "fn f() {\n    charge();\n    log();\n}\n",
        search,
        "2\t    charge();\n3\t    log();",
    );
}

#[test]
fn an_ambiguous_search_names_its_lines() {
    check_refused("[a]\non = 0\n[b]\non = 0\n", replace("f", "on = 0", "on = 1"), "lines 2, 4");
}

#[test]
fn replace_all_takes_every_match() {
    let call = json!({ "file_path": "f", "old_string": "on = 0", "new_string": "on = 1", "replace_all": true });
    check("[a]\non = 0\n[b]\non = 0\n", &[("edit_file", call)], "[a]\non = 1\n[b]\non = 1\n");
}

#[test]
fn a_makefile_keeps_its_tabs() {
    check(
        "all:\n\tprep\n\tbuild\n",
        &[replace("f", "    prep\n    build", "    prep\n    ship")],
        "all:\n\tprep\n\tship\n",
    );
}

#[test]
fn a_phrase_in_a_long_line_is_sent_as_a_minimal_edit() {
    let line = format!("{} blue kettle {}\n", "x".repeat(450), "y".repeat(437));
    let project = Project::new(&[("f", &line)]);
    let mut editor = Editor::start(&project);
    editor.open("f");
    editor.call([replace("f", "blue kettle", "red kettle")]);
    editor.accept(json!({}));
    let edit = json!({
        "textDocument": { "uri": project.uri("f"), "version": 1 },
        "edits": [{ "range": range((0, 451), (0, 455)), "newText": "red" }],
    });
    assert_eq!(editor.seen("workspace/applyEdit")[0]["edit"], json!({ "documentChanges": [edit] }));
}

#[test]
fn edits_apply_in_any_order() {
    check("one\ntwo\nsix\n", &[replace("f", "six", "6"), replace("f", "one", "1")], "1\ntwo\n6\n");
}

#[test]
fn a_placeholder_for_existing_code_is_refused() {
    let functions: String = (0..10).map(|number| format!("fn f{number}() {{}}\n")).collect();
    let lazy = "fn f0() { run() }\n// others as before\n";
    check_refused(&functions, write("f", lazy), "placeholder");
    check_refused(&functions, lines(1, 10, lazy), "placeholder");
}

#[test]
fn new_lines_take_the_endings_around_them() {
    check("p\r\nq\r\n", &[replace("f", "p\nq", "p\nz\nq")], "p\r\nz\r\nq\r\n");
    check("p\r\nq\nr\r\ns", &[write("f", "P\nq\nr\ns")], "P\r\nq\nr\r\ns");
}

#[test]
fn a_final_newline_neither_comes_nor_goes_with_another_change() {
    check("a\nb\nc\n", &[write("f", "A\nb\nc")], "A\nb\nc\n");
    check("a\nb\nc", &[write("f", "A\nb\nc\n")], "A\nb\nc");
    check("a\r\nb\r\né", &[write("f", "A\r\nb\r\né\r\n")], "A\r\nb\r\né");
    check("a\nb", &[write("f", "a\nb\nc\n")], "a\nb\nc");
    check("a\nb", &[write("f", "a\n")], "a");
    check("a\nb\nc", &[replace("f", "b\nc\n", "B\nc\n")], "a\nB\nc");
    check("a\nb\nc", &[replace("f", "b\nc\n", "b\nc\nd\n")], "a\nb\nc\nd");
    check("a\nb\nc", &[replace("f", "b\nc\n", "b\nC\n")], "a\nb\nC");
    check("a\r\nb", &[replace("f", "b\n", "b\nc\n")], "a\r\nb\r\nc");
    check("  a\n  b", &[replace("f", "a\nb\n", "a\nb\nc\n")], "  a\n  b\n  c");
    check("a\nb", &[replace("f", "b\n", "")], "a");
    check("a\nb", &[lines(2, 2, "")], "a");
    check("a\nb", &[lines(3, 2, "c")], "a\nb\nc");
    let pattern = json!({ "file_path": "f", "search_pattern": "b*\n", "replacement": "c\nd\n" });
    check("a\nbb", &[("edit_file", pattern)], "a\nc\nd");
    check_refused("b\na\nb", replace("f", "b\n", "c\n"), "at lines 1, 3");
}

#[test]
fn a_missing_final_newline_is_added_on_purpose_or_to_end_a_blank_line() {
    check("a\nb", &[write("f", "a\nb\n")], "a\nb\n");
    check("a\nb", &[replace("f", "b", "b\n")], "a\nb\n");
    check("a\n\nb", &[write("f", "a\n\n")], "a\n\n");
}

#[test]
fn a_bom_stays_single() {
    check("\u{feff}<a/>\n", &[replace("f", "a", "b")], "\u{feff}<b/>\n");
    check("\u{feff}<a/>\n", &[write("f", "\u{feff}<b/>\n")], "\u{feff}<b/>\n");
}

#[test]
fn lines_can_be_replaced_inserted_appended_and_deleted() {
    check("a\nb\nc", &[lines(3, 3, "C\n")], "a\nb\nC");
    check("a\nb\n", &[lines(2, 1, "x")], "a\nx\nb\n");
    check("a\nb\n", &[lines(3, 3, "c")], "a\nb\nc\n");
    check("a\nb\nc\n", &[lines(1, 2, "")], "c\n");
    check_refused("a\n", lines(5, 6, "x"), "which has 1 line");
}

#[test]
fn line_numbers_are_refused_once_the_lines_have_moved() {
    let project = Project::new(&[("f", "}\n}\nc\nd\n")]);
    let mut editor = Editor::start(&project);
    editor.open("f");
    editor.call([read("f")]);
    editor.type_over("f", "d\n", "mine\n");
    assert_has(&editor.call([lines(4, 4, "x")])[0], "since you read them");
    // Reading in the same reply comes too late for the edit beside it.
    assert_has(&editor.call([read("f"), lines(4, 4, "x")])[1], "since you read them");
    let results = editor.call([lines(1, 0, "new"), lines(3, 3, "C")]);
    assert_has(&results[0], "Edited");
    assert_has(&results[1], "since you read them");
}

#[test]
fn binary_and_undecodable_files_are_not_edited() {
    for bytes in [&b"a\0b"[..], b"caf\xe9 a\n", b"\xff\xfea\0"] {
        check_refused(bytes, replace("f", "a", "b"), "not UTF-8");
        check_refused(bytes, write("f", "b"), "not UTF-8");
    }
}

#[test]
fn columns_count_in_the_negotiated_encoding() {
    for (kind, encoding, column) in
        [(Kind::Neovim, "utf-8", 6), (Kind::VsCode, "utf-16", 3), (Kind::Eglot, "utf-32", 2)]
    {
        let project = Project::new(&[("f", "é😀x\n"), ("g", "é😀x\n")]);
        let mut editor = Editor::start_as(&project, kind, |_| {});
        assert_eq!(editor.capabilities["positionEncoding"], encoding);
        editor.open("f");
        editor.open("g");
        let insert =
            |column, text| json!({ "range": range((0, column), (0, column)), "text": text });
        let document = json!({ "uri": project.uri("f"), "version": 5 });
        let changes = [insert(column, "-"), insert(99, "!")];
        editor.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": changes }),
        );
        assert_eq!(editor.call([read("f"), replace("g", "x", "y")])[0], "1\té😀-x!\n");
        editor.accept(json!({}));
        assert_eq!(editor.text("g"), "é😀y\n");
    }
}

#[test]
fn both_spellings_of_an_odd_path_are_one_document_and_edits_use_the_clients() {
    let project = Project::named("my app [v2] ñ", &[("a.txt", "disk\n"), ("b c.txt", "b\n")]);
    let parent = project.root.parent().unwrap().display().to_string();
    let spellings = ["my%20app%20%5Bv2%5D%20%c3%b1", "my app [v2] ñ"]
        .map(|name| format!("file://{parent}/{name}"));
    for (root, other) in [(&spellings[0], &spellings[1]), (&spellings[1], &spellings[0])] {
        let mut editor = Editor::start_as(&project, Kind::VsCode, |params| {
            params["workspaceFolders"][0]["uri"] = json!(root)
        });
        editor.open_uri(&format!("{other}/a.txt"));
        editor.type_over("a.txt", "disk", "typed");
        editor.call([replace("a.txt", "typed", "new"), replace("b c.txt", "b", "B")]);
        editor.accept(json!({}));
        let edits = &editor.seen("workspace/applyEdit")[0]["edit"]["documentChanges"];
        assert_eq!(edits[0]["textDocument"]["uri"], format!("{other}/a.txt"));
        assert_eq!(edits[1]["textDocument"]["uri"], format!("{root}/b%20c.txt"));
    }
}
