//! Calls as models spell them, results that say why they are empty, and folders.

use serde_json::json;

use crate::support::*;

#[test]
fn a_call_with_one_reading_is_taken() {
    let project = Project::new(&[("src/a.txt", "one\ntwo\nthree\n")]);
    let mut editor = Editor::start(&project);
    let second = |path: &str| json!({ "file_path": path, "offset": 2, "limit": 1 });
    let spellings = [
        json!({ "path": "src/a.txt", "offset": "2", "limit": 1.0 }),
        json!({ "filePath": ["src/a.txt"], "start_line": 2, "end_line": 2, "format": "Numbered" }),
        json!({ "name": "src/a.txt", "offset": 2, "limit": "1", "column": null }),
        json!({ "target_file": "src/a.txt", "offset": 2, "limit": 1, "explanation": "To see it." }),
        json!({ "path": "src/a.txt#L2", "view_range": [2, 2] }),
        json!(json!(second("src/a.txt").to_string()).to_string()),
    ];
    let paths = [
        "/src/a.txt",
        "src\\a.txt",
        "`src/a.txt`",
        "@src/a.txt",
        "project/src/a.txt",
        "src/a.txt:2",
        &project.uri("src/a.txt"),
    ];
    // One run each, or the equal calls would count as a loop.
    for arguments in spellings.into_iter().chain(paths.map(second)) {
        let result = editor.call([("read_file", arguments)]).remove(0);
        assert!(result.starts_with("2\ttwo\n["), "{result}");
    }

    editor.call([
        (
            "edit_file",
            json!({ "path": "src/a.txt", "old_str": "one", "newText": 1, "replace_all": "True" }),
        ),
        ("write_file", json!({ "file": "b.json", "content": { "a": 1 } })),
        ("move_file", json!({ "source": "b.json", "destination": "src/" })),
        ("write_todos", json!({ "todos": { "content": "Do it", "status": "Done" } })),
    ]);
    assert_eq!(editor.status()["todos"], json!([{ "content": "Do it", "status": "completed" }]));
    editor.accept_and_save();
    assert_eq!(
        (project.read("src/a.txt"), project.read("src/b.json")),
        ("1\ntwo\nthree\n".into(), "{\n  \"a\": 1\n}\n".into())
    );
}

#[test]
fn any_other_gets_the_nearest_real_spelling() {
    let project = Project::new(&[("src/core/parser.py", ""), ("README.md", "")]);
    let results = Editor::start(&project).call([
        read("parser.py"),
        read("readme.md"),
        ("grep", json!({ "pattern": "x", "path": "core" })),
        ("read_file", json!({ "file_path": "README.md", "ofset": 1 })),
    ]);
    for (result, nearest) in
        results.iter().zip(["src/core/parser.py", "README.md", "src/core", "`offset`"])
    {
        assert_has(result, &format!("did you mean {nearest}?"));
    }
}

#[test]
fn a_checkpoint_sees_the_real_spelling() {
    let project = Project::new(&[("a.txt", "")]);
    project.configure("checkpoints.before_tools = ['read_file']");
    let mut editor = Editor::start(&project);
    let (question, _) =
        editor.call_and_answer(("read_file", json!({ "path": "a.txt" })), json!("continue"));
    assert_has(question.to_string(), "file_path");
}

#[test]
fn grep_takes_a_glob_lists_files_and_finds_the_match_in_a_long_line() {
    let long = format!("{}needle{}\n", "a".repeat(5_000), "b".repeat(5_000));
    let project = Project::new(&[
        ("a.py", "needle\nneedle\n"),
        ("src/b.py", "needle\n"),
        ("src/c.js", &long),
    ]);
    let grep = |glob: &str, files_only: bool| {
        ("grep", json!({ "pattern": "needle", "glob": glob, "files_only": files_only }))
    };
    let results = Editor::start(&project).call([
        grep("*.py", true),
        grep("!*.py", true),
        grep("src/*.{py,js}", true),
        grep("*.js", false),
    ]);
    assert_eq!(results[..3], ["a.py\nsrc/b.py\n", "src/c.js\n", "src/b.py\nsrc/c.js\n"]);
    assert_has(&results[3], "aaaneedlebbb");
    assert_has(&results[3], "column=4851");
}

#[test]
fn an_empty_result_says_why() {
    let project =
        Project::new(&[("app/[slug]/edit/page.tsx", "call(Total)\n"), ("src/deep/Main.rs", "")]);
    let mut editor = Editor::start(&project);
    let find = |pattern: &str| ("find_files", json!({ "pattern": pattern }));
    let grep = |pattern: &str| ("grep", json!({ "pattern": pattern }));
    let results = editor.call([find("app/[slug]/**/*.tsx"), find("*.go"), grep("absent")]);
    assert_eq!(results, ["app/[slug]/edit/page.tsx\n", "No files match.", "No matches."]);

    for (name, content) in [
        (".gitignore", "dist/\n*.log\n"),
        ("dist/a.js", "x"),
        ("a.log", "x"),
        (".env", "A=1"),
        ("a.bin", "\0"),
    ] {
        project.write(name, content);
    }
    let cases = [
        (find("src/*.rs"), "src/deep/Main.rs"),
        (find("main.rs"), "src/deep/Main.rs"),
        (find("deep"), "src/deep/Main.rs"),
        (find("*.log"), "names them: a.log, dist/"),
        (find(".env"), "Secret, and never searched: .env"),
        (grep("call(Total)"), "Taken as it is"),
        (grep("call("), "> 1\tcall(Total)"),
        (grep("total"), "ignore case"),
        (grep("absent\\|Total"), "With `|`"),
        (grep("absent"), "not searched: a.bin"),
        (("grep", json!({ "pattern": "call", "glob": "*.go" })), "No file matches `glob`"),
    ];
    let results = editor.call(cases.iter().map(|(call, _)| call.clone()));
    results.iter().zip(cases).for_each(|(result, (_, reason))| assert_has(result, reason));
}

#[test]
fn folders_are_moved_and_deleted_and_come_back_with_an_undo() {
    let files = [
        ("old/a.txt", "a\n"),
        ("old/in/b.bin", "\0b"),
        ("gone/in/c.txt", "c\n"),
        ("kept/d.txt", "d\n"),
        ("kept/.env", "A=1\n"),
    ];
    for kind in [Kind::VsCode, Kind::Neovim, Kind::Helix] {
        let project = Project::new(&files);
        let before = project.contents();
        let mut editor = Editor::start_as(&project, kind, |_| {});
        let results = editor.call([
            write("old/new.txt", "n\n"),
            rename("old", "lib/new"),
            delete("gone/"),
            delete("kept"),
            delete("."),
            rename("lib", "lib/in"),
        ]);
        assert_eq!(
            results[1..3],
            ["Moved old to lib/new, with 3 files.", "Deleted gone, with 1 file."]
        );
        assert_has(&results[3], "and stay: kept/.env");
        results[4..].iter().for_each(|result| assert_has(result, "so it must stay"));

        editor.accept(json!({}));
        let exist =
            ["lib/new/a.txt", "lib/new/in/b.bin", "lib/new/new.txt", "kept/.env", "old", "gone"]
                .map(|name| project.has(name));
        assert_eq!(exist, [true, true, true, true, false, false], "{kind:?}");
        editor.undo();
        assert_eq!((project.contents(), project.has("lib")), (before, false), "{kind:?}");
    }
}

#[test]
fn a_folder_moves_whole_or_not_at_all() {
    let project =
        Project::new(&[("old/a.txt", "a\n"), ("old/b.txt", "b\n"), ("new/b.txt", "mine\n")]);
    let mut editor = Editor::start(&project);
    assert_has(&editor.call([rename("old", "new")])[0], "old/b.txt cannot be moved there");
    assert_eq!(editor.hunks().len(), 0);
}

#[test]
fn a_new_files_path_is_read_as_an_old_ones_is() {
    let project = Project::new(&[("src/a.txt", "a\n")]);
    let mut editor = Editor::start(&project);
    editor.call([
        write("project/src/b.txt", "b\n"),
        write("/src/c.txt", "c\n"),
        rename("project/src/a.txt", "project/src/d.txt"),
    ]);
    // A package of the project's own name.
    editor.call([write("project/main.py", "1\n"), write("project/src/b.txt", "2\n")]);
    editor.accept_and_save();
    let names = ["src/b.txt", "src/c.txt", "src/d.txt", "project/main.py", "project/src/b.txt"];
    assert_eq!(names.map(|name| project.read(name)).concat(), "b\nc\na\n1\n2\n");
}

#[test]
fn other_agents_searches_and_commands_are_taken() {
    let project = Project::new(&[
        ("src/a.py", "x\nhit\n"),
        ("b.js", "hit\n"),
        ("c.md", "hit\n"),
        (".gitignore", "lib\n"),
        ("lib/l/d.js", ""),
    ]);
    project.configure("commands.unasked = 'all'");
    let results = Editor::start(&project).call([
        ("grep", json!({ "pattern": "hit", "type": "python", "output_mode": "content", "-n": true, "-A": 0, "-B": 1 })),
        ("grep", json!({ "pattern": "hit", "glob": ["*.py", "*.js"], "output_mode": "files_with_matches" })),
        ("find_files", json!({ "pattern": "lib/l/**/*.js" })),
        ("find_files", json!({ "pattern": ".*\\.py$" })),
        ("bash_run", json!({ "cmd": ["bash", "-lc", "cat a.py"], "workdir": "src" })),
    ]);
    assert_eq!(results[..3], ["src/a.py\n  1\tx\n> 2\thit\n", "b.js\nsrc/a.py\n", "lib/l/d.js\n"]);
    assert_has(&results[3], "not a regular expression");
    assert_has(&results[4], "x\nhit\n[Exit code 0]");
}
