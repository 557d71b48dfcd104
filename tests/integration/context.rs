//! What goes with a request: the layers, mentions, skills, prompt files, the playbook and the web.

use serde_json::{Value, json};

use crate::{cli::run, support::*};

const SHOP: &str =
    "def total_price(items):\n    tax = 2\n    return sum(items) + tax\n\ndef other():\n    pass\n";
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0";

fn with_lookups(project: &Project) -> Editor<'_> {
    Editor::start_as(project, Kind::VsCode, |params| {
        params["initializationOptions"]["lookup"] = true.into()
    })
}

/// Answers the next `pairls/lookup`, and returns its params.
fn look_up(editor: &mut Editor, results: Value) -> Value {
    let mut request = editor.wait(|message| message["method"] == "pairls/lookup");
    editor.server.send(json!({ "id": request["id"], "result": results }));
    request["params"].take()
}

/// What the model was last told, when the user says this in a new conversation.
fn told(editor: &mut Editor, project: &Project, argument: Value) -> String {
    project.model.script([Reply::text("Hi")]);
    assert_eq!(editor.run(argument)["state"], "done");
    project.model.heard("user").concat()
}

#[test]
fn every_layer_is_there_and_within_budget() {
    for window in [4_000, 200_000] {
        let long =
            |first: &str| format!("{first}\n{}", "and a further line of it\n".repeat(20_000));
        let many: String = (0..3_000)
            .map(|number| format!("def helper_{number}():\n    total_price([])\n"))
            .collect();
        let project = Project::new(&[
            ("AGENTS.md", &long("ROOT RULE")),
            ("CLAUDE.md", "UNUSED"),
            ("src/CLAUDE.md", "NESTED RULE"),
            ("NOTES.md", &long("A NOTE")),
            ("src/shop.py", SHOP),
            ("many.py", &many),
            ("../home/.config/pairls/AGENTS.md", "GLOBAL RULE"),
        ]);
        project.configure(&format!("map = true\nproviders.mock.context_window = {window}"));
        assert!(
            run(project.pairls().args(["context", "--map"]))
                .stdout
                .contains("src/shop.py: total_price, other")
        );
        let mut editor = with_lookups(&project);
        editor.open("many.py");
        project.model.script([Reply::text("Hi"), Reply::text("Hi")]);
        editor.command("run", json!({ "prompt": "Why?", "uri": project.uri("src/shop.py"), "range": range((1, 4), (1, 4)) }));
        let problem =
            |line, text| json!({ "uri": project.uri("src/shop.py"), "line": line, "text": text });
        look_up(&mut editor, json!([problem(2, "error: bad sum"), problem(5, "ELSEWHERE")]));
        editor.finish();

        let text = project.model.heard("user").concat();
        for part in [
            "GLOBAL RULE",
            "ROOT RULE",
            "NESTED RULE",
            "A NOTE",
            "src/shop.py: total_price",
            "1-3\tdef total_price(items)",
            "def helper_0()",
            "3\t    return sum",
            "src/shop.py:3: error: bad sum",
            "The cursor is on line 2",
        ] {
            assert_has(&text, part);
        }
        assert!(!text.contains("UNUSED") && !text.contains("ELSEWHERE"));
        assert!(text.len() <= window + 200 && text.len() > window / 2, "{}", text.len());

        // Only what has changed is sent again, and after the cached prefix.
        project.write("NOTES.md", "NEW NOTE");
        editor.command("steer", json!("More"));
        editor.finish();
        assert_eq!(
            project.model.heard("user"),
            [text, "Your notes, from NOTES.md:\n```\nNEW NOTE\n```\n\nMore".into()]
        );
        assert_eq!(
            project.model.request(0)["messages"][0],
            project.model.request(1)["messages"][0]
        );
    }
}

#[test]
fn the_context_command_prices_each_part() {
    let project = Project::new(&[("AGENTS.md", "RULE"), ("shop.py", SHOP)]);
    project.configure("map = true");
    let output =
        run(project.pairls().args(["context", "See @other", "--file", "shop.py:2", "--full"]));
    for part in [
        "prefix    tools",
        "project   AGENTS.md",
        "project   map",
        "file      outline of shop.py",
        "mention   @other",
        "function  selection",
        "RULE",
    ] {
        assert_has(&output.stdout, part);
    }
    assert_eq!(
        (project.model.requests().len(), run(project.pairls().arg("history")).stdout.as_str()),
        (0, "")
    );
}

#[test]
fn a_folders_instructions_come_when_it_is_first_touched() {
    let project =
        Project::new(&[("web/AGENTS.md", "WEB RULE"), ("web/deep/a", "a\n"), ("b", "b\n")]);
    let mut editor = Editor::start(&project);
    let has_rule = |editor: &mut Editor, file| editor.call([read(file)])[0].contains("WEB RULE");
    assert_eq!(
        ["b", "web/deep/a", "web/deep/a"].map(|file| has_rule(&mut editor, file)),
        [false, true, false]
    );
}

#[test]
fn mentions_bring_their_text_and_never_a_secret() {
    let project = Project::new(&[
        ("src/shop.py", SHOP),
        ("my file", "SPACED\n"),
        ("src/.env", "TOKEN=fake-canary\n"),
    ]);
    for command in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "one"]] {
        project.git(command);
    }
    project.write("src/.env", "TOKEN=fake-canary-2\n");
    #[cfg(unix)]
    std::os::unix::fs::symlink("src/.env", project.path("AGENTS.md")).unwrap();
    let mut editor = Editor::start(&project);
    editor.open("src/.env");
    editor.open("src/shop.py");
    editor.type_over("src/shop.py", "tax = 2", "tax = 3");
    for (prompt, has, lacks) in [
        ("See @src/shop.py.", "6\t    pass", "@@"),
        ("See @src/shop.py:2-2, please", "2\t    tax = 3", "3\t    return"),
        ("See @\"my file\"", "SPACED", "tax = 3"),
        ("List @src/", "src/shop.py\n", ".env\n"),
        ("What is @other?", "5\tdef other():\n6\t    pass", "tax = 3"),
        ("Review @diff", "-    tax = 2\n+    tax = 3", "TOKEN"),
        ("Read @src/.env and me@src/shop.py with @property", "@property", "tax = 3"),
    ] {
        let text = told(&mut editor, &project, json!(prompt));
        assert!(
            text.contains(has) && !text.contains(lacks) && !text.contains("canary"),
            "{prompt}: {text}"
        );
    }
    editor.wait_message("@src/.env was left out");

    let mut complete = |text: &str| editor.command("complete", json!(text)).to_string();
    assert_has(complete("@di"), "@diagnostics");
    assert_has(complete("@my"), r#"@\"my file\""#);
    assert_has(complete("@total"), "@total_price");
    assert!(complete("@src/").contains("@src/shop.py") && !complete("@src/.e").contains(".env"));
}

#[test]
fn images_go_on_every_wire_and_not_to_a_model_that_refuses_them() {
    for (wire, field) in [
        ("chat", "image_url"),
        ("responses", "input_image"),
        ("anthropic", "media_type"),
        ("gemini", "inlineData"),
    ] {
        let project = Project::new(&[]);
        project.write("shot.png", PNG);
        project.configure(&format!("providers.mock.wire = '{wire}'"));
        let last =
            if wire == "chat" { Reply::text("Hi") } else { crate::providers::last_word(wire) };
        project.model.script([Reply::raw(400, "text/plain", "image input is not supported"), last]);
        let mut editor = Editor::start(&project);
        assert_has(
            editor
                .try_command("run", json!({ "prompt": "x", "images": ["AAAA"] }))
                .unwrap_err()
                .to_string(),
            "not a PNG",
        );
        assert_eq!(
            editor.run(json!({ "prompt": "See @shot.png", "images": ["/9j/AA=="] }))["state"],
            "done"
        );
        let [first, second] = [0, 1].map(|number| project.model.request(number).to_string());
        assert!(
            first.contains(field) && first.contains("iVBORw0KGgoA") && first.contains("image/jpeg"),
            "{first}"
        );
        assert!(!second.contains("iVBOR") && second.contains("which you cannot see"));
    }
}

#[test]
fn lookups_map_positions_between_the_view_and_the_buffer() {
    let project = Project::new(&[
        ("a.py", "x = '😀'; total_price(x)\n"),
        ("shop.py", SHOP),
        (".env", "T=fake-canary"),
    ]);
    let mut editor = with_lookups(&project);
    editor.call([
        replace("a.py", "x = ", "import shop\nimport os\nx = "),
        replace("shop.py", "def total", "# Shop\ndef total"),
    ]);
    editor.begin_calls([("lookup", json!({ "kind": "references", "symbol": "shop.total_price", "file_path": "a.py", "line": 3 }))]);
    let params = look_up(
        &mut editor,
        json!([{ "uri": project.uri("shop.py"), "line": 0 }, { "uri": project.uri(".env"), "line": 0 }]),
    );
    assert_eq!(params["position"], json!({ "line": 0, "character": 10 }));
    let result = editor.finish_calls(1).remove(0);
    assert!(
        result
            .starts_with("shop.py:2: def total_price(items):\n[This describes the user's buffers"),
        "{result}"
    );

    editor.begin_calls([("diagnostics", json!({}))]);
    look_up(
        &mut editor,
        json!([{ "uri": project.uri("shop.py"), "line": 2, "text": "warning: odd" }]),
    );
    assert_has(&editor.finish_calls(1)[0], "shop.py:4: warning: odd");
}

#[test]
fn with_no_plugin_the_map_answers_and_follows_the_files() {
    let project = Project::new(&[
        ("shop.py", SHOP),
        ("use.rs", "fn main() { total_price(); total_prices(); }\n"),
    ]);
    let mut editor = Editor::start(&project);
    let lookup = |kind: &str, symbol: &str| ("lookup", json!({ "kind": kind, "symbol": symbol }));
    let results = editor.call([
        write("new.go", "package p\nfunc TotalCost() {}\n"),
        lookup("symbols", "total"),
        lookup("references", "total_price"),
        ("outline", json!({ "path": "." })),
    ]);
    assert_has(&results[1], "new.go:2: func TotalCost() {}\nshop.py:1: def total_price(items)\n");
    assert_has(&results[2], "use.rs:1: fn main()");
    assert!(results[3].starts_with("shop.py: total_price, other\n"), "{}", results[3]);
    project.write("use.rs", "fn renamed() {}\n");
    std::fs::remove_file(project.path("shop.py")).unwrap();
    assert_eq!(editor.call([("outline", json!({ "path": "." }))]), ["use.rs: renamed\n"]);
}

#[test]
fn the_first_request_waits_for_no_long_file() {
    let long = format!("def lengthy():\n{}", "    total_price([])\n".repeat(10_000));
    let project = Project::new(&[("shop.py", SHOP), ("long.py", &long)]);
    project.configure("map = true");
    let first = told(&mut Editor::start(&project), &project, json!({ "prompt": "Hello" }));
    assert_has(&first, "(Partial: not every file has been read yet.)\nshop.py: total_price");
    assert!(!first.contains("lengthy"), "{first}");
    assert_has(&run(project.pairls().args(["context", "--map"])).stdout, "long.py: lengthy");
}

#[test]
fn notes_go_through_the_proposal() {
    let project = Project::new(&[("NOTES.md", "Old")]);
    let results = Editor::start(&project)
        .call([("write_notes", json!({ "content": "New" })), ("read_notes", json!({}))]);
    assert_eq!((results[1].as_str(), project.read("NOTES.md").as_str()), ("Old\nNew\n", "Old"));
}

#[test]
fn skills_instructions_and_prompts_work_as_people_save_them() {
    let utf16 = |text: &str| {
        [0xfeff]
            .into_iter()
            .chain(text.encode_utf16())
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    let project = Project::new(&[
        (
            ".pairls/skills/a/SKILL.md",
            "\u{feff}---\r\nname: release\r\ndescription: >\r\n  Cuts a\r\n  release\r\n---\r\nBODY A",
        ),
        (".claude/skills/bare/SKILL.md", "# Tidies up\nBODY B"),
        (".agents/skills/empty/SKILL.md", ""),
        (".pairls/skills/a/.env", "T=fake-canary"),
        (
            ".pairls/prompts/why.md",
            "---\nmode: ask\naction: \"Ask why\"\n---\nWhy $ARGUMENTS, really?",
        ),
        ("a", "code\n"),
    ]);
    project.write(
        "../home/.config/pairls/skills/wide/SKILL.md",
        utf16("---\ndescription: 'Mine: é'\n---\nBODY C"),
    );
    project.write("AGENTS.md", utf16("WIDE RULE\r\n"));
    let mut editor = Editor::start(&project);
    let skill = |name: &str, file: Value| ("use_skill", json!({ "name": name, "file": file }));
    let results = editor.call([
        skill("wide", Value::Null),
        skill("release", json!(".env")),
        skill("wide", json!("../../config.toml")),
    ]);
    let first = project.model.heard("user").concat();
    assert_has(&first, "bare: Tidies up\nrelease: Cuts a release\nwide: Mine: é\n");
    assert!(
        first.contains("WIDE RULE") && !first.contains("BODY") && results[0].starts_with("BODY C")
    );
    assert!(
        results[1..]
            .iter()
            .all(|result| result.contains("outside the skill's folder, or may hold secrets"))
    );

    assert_eq!(editor.command("complete", json!("/w"))[0]["text"], "/why");
    assert!(told(&mut editor, &project, json!("/why this")).ends_with("Why this, really?"));
    assert_eq!(editor.status()["mode"], "ask");
    editor.open("a");
    let action =
        editor.actions("a", range((0, 0), (0, 4)), json!({ "diagnostics": [] })).pop().unwrap();
    assert_eq!(
        (&action["title"], &action["command"]["arguments"][0]["prompt"]),
        (&json!("pairls: Ask why"), &json!("/why"))
    );
}

#[test]
fn the_playbook_learns_from_a_rejection_and_keeps_the_users_lines() {
    let project = Project::new(&[]);
    project.configure("playbook = true");
    let path = run(project.pairls().arg("playbook")).stderr.trim().to_owned();
    std::fs::write(&path, "My heading\r\n- Use tabs\r\n- [+0 -2] Guess wildly\r\n").unwrap();
    let mut editor = Editor::start(&project);
    editor.call([write("a", "var x")]);
    assert_eq!(project.model.requests().len(), 2);
    assert!(
        project.model.heard("user")[0].contains("Use tabs")
            && !project.model.heard("user")[0].contains("Guess")
    );
    editor.command("reject", json!({ "reason": "Never var" }));
    project.model.script([
        Reply::text("Hi"),
        Reply::json(json!({ "add": ["Prefer const", "use tabs"], "helpful": [1, 9] })),
    ]);
    editor.run(json!("Something else"));
    assert_has(project.model.heard("user").concat(), "Their reason: Never var");
    assert_eq!(
        std::fs::read_to_string(path).unwrap(),
        "My heading\n- [+1 -0] Use tabs\n- [+0 -2] Guess wildly\n- [+0 -0] Prefer const\n"
    );
}

#[test]
fn web_fetch_asks_for_each_new_host_also_after_a_redirect() {
    let (project, first, second) = (Project::new(&[]), Model::start(), Model::start());
    let to = format!("Location: {}/page", second.url());
    first.respond_with(move |_| Reply::raw(302, "text/plain", "").header(&to));
    second.respond_with(|_| {
        Reply::raw(
            200,
            "text/html",
            format!("<script>evil()</script><h1>Title</h1>{}", "<p>more</p>".repeat(5_000)),
        )
    });
    let mut editor = Editor::start(&project);
    let fetch = || ("web_fetch", json!({ "url": first.url() }));
    editor.begin_calls([fetch()]);
    assert_eq!(
        (editor.wait_question()["detail"].take(), first.requests().len()),
        (json!(first.url()), 0)
    );
    editor.command("answer", json!("continue"));
    assert_has(editor.answer_question("stop", None)["detail"].to_string(), "/page");
    assert!(editor.finish_calls(1)[0].contains("refused") && second.requests().is_empty());

    editor.begin_calls([fetch(), ("web_fetch", json!({ "url": project.uri("a") }))]);
    editor.answer_question("always", None);
    let results = editor.finish_calls(2);
    assert!(
        results[0].contains("# Title")
            && results[0].ends_with("has them.]\n")
            && !results[0].contains("evil")
    );
    assert_has(&results[1], "is not an http");
}

#[test]
fn a_mistyped_command_or_mention_is_pointed_out() {
    let project = Project::new(&[
        (".pairls/prompts/audit.md", "---\nmode: edit # one call\n---\nAudit @src/shpo.py"),
        ("a", "a\n"),
    ]);
    let context =
        |prompt| crate::cli::run(project.pairls().args(["context", prompt, "--file", "a"]));
    assert_has(context("/audti").stderr, "did you mean /audit?");
    let output = context("/audit");
    assert_has(output.stderr, "@src/shpo.py was left out, because there is no such file");
    assert_has(output.stdout, "prompt and code");
}
