//! What the model can read beyond the workspace, and the secrets that it cannot.

use serde_json::json;

use crate::support::*;

const OUTSIDE: [(&str, &str); 5] = [
    ("../home/lib/dep.py", "def helper():\n    pass\n"),
    ("../home/lib/.env", "KEY=canary-helper\n"),
    ("../home/.config/gh/hosts.yml", "token: canary-helper\n"),
    ("../home/.ssh/config", "canary-helper\n"),
    ("a.py", "import dep\n"),
];

#[test]
fn dependencies_can_be_read_but_not_credentials() {
    for project in confined_projects(&OUTSIDE) {
        let home = project.path("../home").display().to_string();
        std::os::unix::fs::symlink(project.path("../home/.config/gh"), project.path("link"))
            .unwrap();
        let mut editor = Editor::start(&project);
        let results = editor.call([
            read("~/lib/dep.py"),
            ("grep", json!({ "pattern": "helper", "path": home })),
            ("find_files", json!({ "pattern": format!("{home}/lib/**/*") })),
        ]);
        assert_eq!(results[0], "1\tdef helper():\n2\t    pass\n");
        assert_eq!(results[1], format!("{home}/lib/dep.py\n> 1\tdef helper():\n"));
        assert_eq!(results[2], format!("{home}/lib/dep.py\n"));

        let private = [
            "~/lib/.env",
            "~/.config/gh/hosts.yml",
            "link/hosts.yml",
            "~/.ssh/config",
            "~/.config/pairls/config.toml",
            "/proc/self/environ",
        ];
        editor.call(private.map(read)).iter().for_each(|result| assert_has(result, "off limits"));
        for result in editor.call([
            write("~/.toolrc", "x"),
            replace("~/lib/dep.py", "pass", "x"),
            delete("~/lib/dep.py"),
        ]) {
            assert_has(result, "outside the workspace");
        }
        assert!(
            editor.hunks().is_empty()
                && !json!(project.model.requests()).to_string().contains("canary")
        );
    }
}

#[test]
fn where_commands_are_not_confined_reading_outside_asks_first() {
    let project = Project::new(&OUTSIDE);
    project.configure("commands.sandbox = false");
    let mut editor = Editor::start(&project);
    let (question, result) = editor.call_and_answer(read("~/lib/dep.py"), json!("stop"));
    assert_has(question.to_string(), "home/lib/dep.py");
    assert_has(result, "the user refused");
    assert_has(editor.call_and_answer(read("~/lib/dep.py"), json!("always")).1, "def helper");
    assert_has(
        &editor.call([("grep", json!({ "pattern": "helper", "path": "~/lib" }))])[0],
        "def helper",
    );
}

#[test]
fn git_shows_nothing_of_a_tracked_secret_file() {
    let committed = "APP_NAME=storefront\nPIN=42\nAPI_TOKEN=old-canary-1\n# canary in a comment\n";
    for project in confined_projects(&[(".env", committed), ("storefront/a.py", "1 / 0\n")]) {
        project.git(&["init", "-q"]);
        project.git(&["add", "."]);
        project.git(&["commit", "-qm", "one"]);
        project.write(".env", committed.replace("old-canary-1", "new-canary-2"));
        let mut editor = Editor::start(&project);
        editor.call([replace("storefront/a.py", "1", "2")]);
        for command in [
            "git diff",
            "git log -p",
            "git log -p --graph",
            "git show --word-diff",
            "git diff -R --no-prefix",
        ] {
            let output = editor.output(command);
            assert!(
                !output.contains("canary") && !output.contains("PIN=42"),
                "{command}: {output}"
            );
            assert_has(&output, "[The diff of .env is left out");
            assert_has(&output, "storefront/a.py\n");
        }
        assert_has(editor.output("git diff -- .env; echo ' one'; echo '-two'"), "]\n one\n-two\n");
        assert_has(
            editor.output("git show HEAD:.env"),
            "APP_NAME=[secret]\nPIN=[secret]\nAPI_TOKEN=[secret]\n",
        );
    }
}

#[test]
fn git_still_works_with_a_tracked_secret_above_the_workspace() {
    for project in confined_projects(&[("../.env", "PIN=canary\n"), ("a.py", "1\n")]) {
        project.git(&["init", "-q", ".."]);
        project.git(&["add", "a.py", "../.env"]);
        project.git(&["commit", "-qm", "one"]);
        project.write("a.py", "2\n");
        let mut editor = Editor::start(&project);
        let output = editor.output("git diff");
        assert!(output.contains("-1\n+2\n") && !output.contains("canary"), "{output}");

        let results = editor.call([bash("echo 1 > /tmp/own.log"), read("/tmp/own.log")]);
        assert_has(&results[1], "only bash_run can read");
    }
}

#[test]
fn the_secrets_of_a_second_folder_are_hidden_too() {
    for project in shadow_projects(&[
        ("a.txt", ""),
        ("../second/conf/.env", "API_TOKEN=canary-123\n"),
        ("../second/b.txt", "plain\n"),
    ]) {
        let mut editor = Editor::start_as(&project, Kind::VsCode, |params| {
            let folder = json!({ "name": "second", "uri": project.uri("../second") });
            params["workspaceFolders"].as_array_mut().unwrap().push(folder);
        });
        let output = editor
            .output(&format!("cd {} && cat conf/.env b.txt", project.path("../second").display()));
        assert!(output.ends_with("plain\n") && !output.contains("canary"), "{output}");
    }
}

#[test]
fn read_file_gives_images_and_utf_16() {
    let project = Project::new(&[]);
    project.write("logo.png", b"\x89PNG\r\n\x1a\n\0\0");
    project.write(
        "wide.txt",
        "\u{feff}größe\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let mut editor = Editor::start(&project);
    let results = editor.call([
        read("logo.png"),
        read("wide.txt"),
        replace("wide.txt", "größe", "x"),
        ("grep", json!({ "pattern": "größe" })),
    ]);
    assert_eq!(results[1], "1\tgröße\n");
    assert_has(&results[2], "not UTF-8");
    assert_eq!(results[3], "wide.txt\n> 1\tgröße\n");
    let last =
        project.model.requests().pop().unwrap()["messages"].as_array_mut().unwrap().pop().unwrap();
    assert_has(last["content"][0]["image_url"]["url"].as_str().unwrap(), "data:image/png;base64,");

    project.configure("models.'mock/m'.images = false");
    assert_has(&editor.call([read("logo.png")])[0], "an image, which you cannot see");
}
