//! The tools' examples, the searches, and the limits on results.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn every_example_gives_its_documented_result() {
    let output = Project::new(&[]).pairls().args(["tools", "--json"]).output().unwrap();
    let reference: Value = serde_json::from_slice(&output.stdout).unwrap();
    let files: Vec<_> = reference["exampleFiles"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, text)| (name.as_str(), text.as_str().unwrap()))
        .collect();
    for tool in reference["tools"].as_array().unwrap() {
        let examples = tool["examples"].as_array().unwrap();
        assert!(!examples.is_empty(), "{}", tool["name"]);
        for example in examples {
            let (project, site) = (Project::new(&files), Model::start());
            let (name, arguments) = (
                &*tool["name"].as_str().unwrap().to_owned().leak(),
                example["arguments"].as_str().unwrap(),
            );
            project.configure("commands.unasked = 'all'\nweb.allow = ['127.0.0.1:*']");
            project.write(".pairls/workflows/all.toml", EVERY_TOOL);
            site.script([Reply::raw(200, "text/html", "<p>The tax is 20%.</p>")]);
            project.model.script(
                arguments.contains("start_line").then(|| Reply::calls([read("src/shop.py")])),
            );
            let sleep = ("bash_run", json!({ "command": "sleep 100", "background": true }));
            project.model.script((name == "bash_stop").then(|| Reply::calls([sleep])));
            project.model.script((name == "bash_log").then(|| Reply::calls([bash("seq 500")])));
            project.model.script([Reply::calls([(
                name,
                json!(arguments.replace("https://example.com", &site.url())),
            )])]);
            project
                .model
                .script(arguments.contains("instruction").then(|| Reply::code("Ship on Monday.")));
            project
                .model
                .script((name == "delegate").then(|| Reply::text("It is in src/shop.py.")));
            project.model.script([Reply::calls([("exit_loop", json!({}))])]);
            let mut editor = Editor::start(&project);
            let problem =
                json!({ "range": range((3, 4), (3, 7)), "message": "`log` is not defined" });
            editor.actions(
                "src/shop.py",
                range((3, 4), (3, 4)),
                json!({ "diagnostics": [problem] }),
            );
            editor.command("run", json!({ "prompt": "go", "mode": "all" }));
            if name == "ask_user" {
                editor.answer_question("Monday", None);
            }
            let transcript = editor.finish()["transcript"].take();
            let shown =
                transcript.as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap()
                    ["output"]
                    .clone();
            let result = if name == "exit_loop" {
                shown
            } else {
                json!(
                    project
                        .model
                        .heard("tool")
                        .pop()
                        .unwrap()
                        .replace("[It ran in a copy of the workspace.]\n", "")
                )
            };
            assert_eq!(result, example["result"]);
        }
    }
}

const EVERY_TOOL: &str = "[nodes.main]
type = 'agent'
tools = ['read', 'edit', 'run', 'todos', 'web', 'ask_user', 'exit_loop', 'update_task', 'check_coverage']
workers = ['team/explorer']
reads = ['tasks.json']
writes = ['idea.md']";

#[test]
fn searches_see_the_view_and_honour_ignore_files() {
    let project = Project::new(&[
        (".gitignore", "build/\n"),
        (".hidden", "needle\n"),
        ("build/out.txt", "needle\n"),
        ("binary", "needle\0"),
        ("deleted.txt", "needle\n"),
        ("dos.txt", "needle\r\n"),
        ("edited.txt", "hay\n"),
        ("moved.txt", "needle\n"),
        ("typed.txt", "hay\n"),
    ]);
    let mut editor = Editor::start(&project);
    editor.open("typed.txt");
    editor.open("build/out.txt");
    editor.type_over("typed.txt", "hay", "needle");
    editor.call([
        delete("deleted.txt"),
        replace("edited.txt", "hay", "needle"),
        rename("moved.txt", "new/moved.txt"),
        write("build/new.txt", "needle\n"),
    ]);
    let results = editor.call([
        ("grep", json!({ "pattern": "^needle$" })),
        ("find_files", json!({ "pattern": "*.txt" })),
        ("find_files", json!({ "pattern": "*", "path": "new" })),
        ("grep", json!({ "pattern": "needle", "path": "build/out.txt" })),
    ]);
    let hits = [".hidden", "dos.txt", "edited.txt", "new/moved.txt", "typed.txt"]
        .map(|name| format!("{name}\n> 1\tneedle\n"));
    assert_eq!(results[0], hits.concat());
    assert_eq!(
        results[1..],
        [
            "dos.txt\nedited.txt\nnew/moved.txt\ntyped.txt\n",
            "new/moved.txt\n",
            "build/out.txt\n> 1\tneedle\n"
        ]
    );
}

#[test]
fn search_results_are_paged_in_order() {
    let project = Project::new(&[]);
    for number in 0..250 {
        project.write(&format!("{number:03}"), "x\ny\nx\n");
    }
    let results = Editor::start(&project).call([
        ("grep", json!({ "pattern": "x", "max_results": 2, "offset": 3 })),
        ("find_files", json!({ "pattern": "*" })),
        ("find_files", json!({ "pattern": "*", "offset": 248 })),
    ]);
    assert_eq!(
        results[0],
        "001\n> 3\tx\n002\n> 1\tx\n[2 of 500 matches. Go on with offset=5, or narrow the search.]\n"
    );
    assert!(results[1].ends_with("199\n[200 of 250 files. Go on with offset=200.]\n"));
    assert_eq!(results[2], "248\n249\n");
}

#[test]
fn long_results_are_cut_with_a_way_to_go_on() {
    let project = Project::new(&[
        ("tall", &"x\n".repeat(2001)),
        ("wide", &format!("{}end\n", "é".repeat(2000))),
    ]);
    project.write("huge", vec![b'x'; (20 << 20) + 1]);
    let mut editor = Editor::start(&project);
    let results = editor.call([
        read("tall"),
        read("wide"),
        ("read_file", json!({ "file_path": "wide", "column": 2001 })),
        read("huge"),
    ]);
    assert!(results[0].ends_with("2000\tx\n[Lines 1-2000 of 2001. Go on with offset=2001.]\n"));
    assert!(
        results[1].ends_with("é… [cut at 2000 characters; read_file with column=2001 has more]\n")
    );
    assert_eq!(results[2], "1\tend\n");
    assert_has(&results[3], "limit of 20 MiB");

    project.configure("providers.mock.context_window = 4000");
    assert!((3000..4100).contains(&editor.call([read("tall")])[0].len()));
}

#[test]
fn tool_docs_are_brief_for_a_small_window() {
    let size = |settings: &str| {
        let project = Project::new(&[]);
        project.configure(settings);
        project.model.script([Reply::text("Hi")]);
        Editor::start(&project).run(json!("go"));
        let request = project.model.request(0).to_string();
        assert!(
            !request.contains("$ref") && !request.contains("$schema") && !request.contains("null")
        );
        request.len()
    };
    let (full, brief) = (size(""), size("tool_docs = 'brief'"));
    assert!(brief < 4000 && full > 2 * brief, "{full} {brief}");
    assert_eq!(size("providers.mock.context_window = 8000"), brief);
    assert_eq!(size("providers.mock.context_window = 8000\ntool_docs = 'full'"), full);
}

#[test]
fn a_guess_at_a_short_file_is_answered_with_its_lines() {
    let project = Project::new(&[("a", "one\ntwo\n")]);
    let guess = json!({ "file_path": "a", "old_string": "quite different", "new_string": "x" });
    assert_has(&Editor::start(&project).call([("edit_file", guess)])[0], "1\tone\n2\ttwo");
}

#[test]
fn minus_one_means_no_limit_but_names_no_line() {
    let project = Project::new(&[("a", "1\n2\n")]);
    let results = Editor::start(&project).call([
        ("read_file", json!({ "file_path": "a", "offset": 0, "limit": -1 })),
        (
            "edit_file",
            json!({ "file_path": "a", "start_line": 1, "end_line": -1, "new_content": "x" }),
        ),
    ]);
    assert_eq!(results[0], "1\t1\n2\t2\n");
    assert_has(&results[1], "wrong argument `end_line`");
}

#[test]
fn a_syntax_error_is_found_in_a_long_file_also_from_afar() {
    let functions: String = (0..2000).map(|number| format!("fn f{number}() {{}}\n\n")).collect();
    let project = Project::new(&[("a.rs", &format!("mod all {{\n\n{functions}}}\n"))]);
    let results = Editor::start(&project).call([
        replace("a.rs", "f1000() {}", "f1000() { g() }"),
        replace("a.rs", "f1001() {}", "f1001() { g( }"),
        replace("a.rs", "{ g( }", "{}"),
        replace("a.rs", "mod all {\n", ""),
    ]);
    let warns: Vec<_> = results.iter().map(|result| result.contains("syntax error")).collect();
    assert_eq!(warns, [false, true, false, true]);
}
