//! What a plugin is given to draw: rows, answers, endings, totals and the order of review.

use serde_json::{Value, json};

use crate::support::*;

const PNG: &str = "iVBORw0KGgo=";

fn entries(status: &Value, kind: &str) -> Vec<Value> {
    let all = status["transcript"].as_array().unwrap().iter();
    all.filter(|entry| entry["type"] == kind).cloned().collect()
}

fn column(values: &[Value], key: &str) -> Value {
    values.iter().map(|value| value[key].clone()).collect()
}

#[cfg(unix)]
#[test]
fn rows_say_what_happened_and_an_edit_has_its_diff() {
    let project = Project::new(&[("shop.py", "a = 1\nrate = low\n")]);
    project.configure("commands.unasked = 'all'");
    let mut editor = Editor::start(&project);
    editor.call([
        read("shop.py"),
        replace("shop.py", "low", "high"),
        replace("shop.py", "absent", "x"),
        write("new.py", "b = 2\n"),
        bash("echo 2 failed; false"),
    ]);
    assert_eq!(editor.wait_event("tool-start")["title"], "Reading shop.py");
    editor.restart();
    let status = editor.status();
    let calls = entries(&status, "tool");
    let titles = [
        "Read shop.py",
        "Edited shop.py +1 −1",
        "Could not edit shop.py",
        "Created new.py +1",
        "Ran echo 2 failed; false: 2 failed",
    ];
    assert_eq!(column(&calls, "title"), json!(titles));
    assert_eq!(column(&calls, "kind"), json!(["read", "edit", "edit", "edit", "command"]));
    let diff = "@@ -1,2 +1,2 @@\n a = 1\n-rate = low\n+rate = high\n";
    assert_eq!(calls[1]["changes"][0]["diff"], diff);
    assert_eq!(status["hunks"][1]["words"], json!([[7, 10, 7, 11]]));
}

#[test]
fn the_users_own_words_and_images_are_in_the_transcript() {
    let project = Project::new(&[("a", "a\n"), (".pairls/prompts/fix.md", "Repair $ARGUMENTS")]);
    let mut editor = Editor::start(&project);
    project
        .model
        .will_call([("ask_user", json!({ "question": "Which?" })), replace("a", "a", "b")]);
    editor.command("run", json!({ "prompt": "/fix it", "images": [PNG] }));
    assert_eq!(editor.answer_question("modify", Some("Mine"))["typed"], "modify");
    editor.finish();
    editor.command("reject", json!({ "reason": "Too loud" }));
    assert_has(project.model.request(0).to_string(), "Repair it");
    let conversation = editor.status()["conversation"].take();
    editor.request("shutdown", Value::Null).unwrap();
    editor.restart();
    let said = entries(&editor.command("status", json!({ "conversation": conversation })), "user");
    assert_eq!(column(&said, "text"), json!(["/fix it", "Mine", "Too loud"]));
    assert_eq!(column(&said, "about"), json!([null, "Which?", "Rejected 1 change in a"]));
    let id = &said[0]["images"][0]["id"];
    assert_eq!(said[0]["images"], json!([{ "id": id, "mediaType": "image/png", "bytes": 8 }]));
    let url = editor.command("image", json!({ "id": id }))["url"].take();
    assert_eq!(url, format!("data:image/png;base64,{PNG}"));
}

#[test]
fn a_failure_stays_and_continue_sends_the_image_once_to_the_picked_model() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    project.model.script([Reply::error(401, "no"), Reply::text("So."), Reply::text("Yes.")]);
    editor.run(json!({ "prompt": "See", "images": [PNG] }));
    editor.command("continue", json!({ "model": "mock/other" }));
    let first = editor.finish();
    let request = project.model.request(1);
    assert_eq!((&request["model"], request.to_string().matches(PNG).count()), (&json!("other"), 1));
    assert_eq!(first["lastRequest"]["model"], "mock/other");
    let ending = &entries(&first, "text")[0]["ending"];
    assert_eq!([&ending["state"], &ending["failure"]], ["failed", "bad-key"]);

    editor.command("steer", json!("More"));
    let second = editor.finish();
    let tokens = |status: &Value, key: &str| status[key]["inputTokens"].as_u64().unwrap();
    assert!(tokens(&first, "usage") > 0);
    assert_eq!(tokens(&second, "totalUsage"), tokens(&first, "usage") + tokens(&second, "usage"));
}

#[cfg(unix)]
#[test]
fn a_check_leaves_a_stopped_run_stopped_and_reading_a_page_leaves_the_check() {
    let project = Project::new(&[("a", "a\n")]);
    project.configure("check = 'true'\ncommands.unasked = 'all'");
    let mut editor = Editor::start(&project);
    project.model.script([Reply::calls([replace("a", "a", "b")])]);
    editor.command("run", json!("go"));
    project.model.request(1);
    editor.command("cancel", json!({}));
    editor.finish();
    editor.command("check", json!({}));
    assert_eq!(editor.wait_event("run-end")["state"], "done");
    let page = editor.command("transcript", json!({}))["uri"].take();
    editor.open_uri(page.as_str().unwrap());
    let status = editor.status();
    assert_eq!([&status["state"], &status["check"]["state"]], ["cancelled", "passed"]);
    project.model.stay_done();
    editor.command("continue", json!({}));
    assert_eq!(editor.finish()["state"], "done");
}

#[test]
fn a_message_that_no_agent_had_heard_reaches_one_after_a_restart() {
    for mode in ["agent", "refine"] {
        let project = Project::new(&[]);
        let mut editor = Editor::start(&project);
        project.model.script([Reply::deltas([]).hang()]);
        let conversation = editor.command("run", json!({ "prompt": "go", "mode": mode }));
        project.model.request(0);
        editor.command("steer", json!("Use tabs"));
        editor.request("shutdown", Value::Null).unwrap();
        editor.restart();
        editor.command("continue", json!({ "conversation": conversation["conversation"] }));
        assert_eq!(project.model.request(1).to_string().matches("Use tabs").count(), 1, "{mode}");
    }
}

#[test]
fn edits_of_selections_in_one_file_share_a_proposal_and_refine_it() {
    let project = Project::new(&[("a.py", "a = 1\nb = 1\nc = 1\n")]);
    let mut editor = Editor::start(&project);
    editor.open("a.py");
    let mut edit = |line: u32, code: &str, more: &str| {
        project.model.script([Reply::code(code)]);
        let (uri, range) = (project.uri("a.py"), range((line, 0), (line + 1, 0)));
        let request = json!({ "prompt": "go", "mode": "edit", "uri": uri, "range": range, "join": true, more: true });
        column(editor.run(request)["hunks"].as_array().unwrap(), "newText")
    };
    edit(0, "a = 2", "join");
    assert_eq!(edit(2, "c = 2", "join"), json!(["a = 2\n", "c = 2\n"]));
    assert_eq!(edit(0, "z = 0\na = 3", "join"), json!(["z = 0\na = 3\n", "c = 2\n"]));
    assert_has(project.model.request(2).to_string(), "a = 2");
    assert_eq!(edit(3, "c = 4", "inProposal"), json!(["z = 0\na = 3\n", "c = 4\n"]));
}

#[test]
fn a_generated_file_comes_last_and_is_one_decision() {
    let project = Project::new(&[("a.lock", "1\n2\n3\n"), ("z.py", "z\n")]);
    let mut editor = Editor::start_plain(&project);
    editor.open("a.lock");
    project.model.script([
        Reply::calls([
            replace("a.lock", "1", "x"),
            replace("a.lock", "3", "y"),
            replace("z.py", "z", "Z"),
        ]),
        Reply::text("Mind the version."),
    ]);
    editor.command("run", json!("go"));
    assert_has(editor.wait_message("Proposed"), "Mind the version.");
    let hunks = editor.hunks();
    assert_eq!(column(&hunks, "generated"), json!([null, true, true]));
    let actions = editor.actions("a.lock", range((0, 0), (0, 0)), json!({ "diagnostics": [] }));
    assert_eq!(actions[0]["title"], "pairls: Accept this generated file");
    assert_eq!(actions[0]["command"]["arguments"][0]["hunks"], column(&hunks[1..], "id"));
}

#[test]
fn with_no_plugin_a_follow_up_is_written_on_a_page() {
    let project = Project::new(&[("a", "a\n")]);
    let mut editor = Editor::start_plain(&project);
    editor.open("a");
    project.model.script([Reply::text("First.")]);
    editor.command("run", json!("go"));
    editor.wait_message("First.");
    let actions = editor.actions("a", range((0, 0), (0, 0)), json!({ "diagnostics": [] }));
    let action = actions.iter().find(|action| action["title"] == "pairls: Follow up").unwrap();
    let argument = &action["command"]["arguments"][0];
    editor.command("steer", argument.clone());
    let page = editor.wait(|message| message["method"] == "window/showDocument");
    let page = url::Url::parse(page["params"]["uri"].as_str().unwrap()).unwrap();
    std::fs::write(page.to_file_path().unwrap(), "And then?\n").unwrap();
    editor.command("steer", argument.clone());
    let request = project.model.request(1).to_string();
    ["First.", "And then?"].iter().for_each(|part| assert_has(&request, part));
}

#[test]
fn an_export_outlasts_the_server_and_its_conversation() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    project.model.stay_done();
    let conversation = editor.run(json!("Fix ../the/bug"))["conversation"].take();
    let uri = editor.command("export", json!({}))["uri"].take();
    assert_ne!(editor.command("export", json!({}))["uri"], uri);
    editor.command("delete", conversation);
    editor.request("shutdown", Value::Null).unwrap();
    let path = url::Url::parse(uri.as_str().unwrap()).unwrap().to_file_path().unwrap();
    assert_has(std::fs::read_to_string(path).unwrap(), "Fix ../the/bug");
}

#[test]
fn a_quiet_client_hears_only_of_what_was_left_such_as_a_read_only_file() {
    let project = Project::new(&[("a", "a\n"), ("b", "b\n")]);
    let mut editor = Editor::start_as(&project, Kind::VsCode, |params| {
        params["initializationOptions"]["quiet"] = true.into();
    });
    project.model.script([Reply::error(401, "no")]);
    editor.run(json!("go"));
    assert_eq!(editor.drain(), [""; 0]);
    editor.call([replace("a", "a", "A"), replace("b", "b", "B")]);
    let mut permissions = project.path("b").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(project.path("b"), permissions).unwrap();
    editor.drain();
    for (hunk, told) in editor
        .hunks()
        .iter()
        .zip(["", "pairls: Still pending: b is read-only; make it writable first."])
    {
        editor.command("accept", json!({ "hunks": [hunk["id"]] }));
        editor.wait_event("outcome");
        assert_eq!(editor.drain().concat(), told);
    }
    assert_eq!(column(&editor.hunks(), "path"), json!(["b"]));
}

#[test]
fn a_preview_has_a_renamed_file_with_its_edits() {
    let project = Project::new(&[("a", "a\n")]);
    let mut editor = Editor::start_as(&project, Kind::VsCode, |params| {
        let edit = &mut params["capabilities"]["workspace"]["workspaceEdit"];
        (edit["changeAnnotationSupport"], edit["failureHandling"]) = (json!({}), json!("abort"));
    });
    editor.call([replace("a", "a", "b"), rename("a", "z")]);
    editor.command("review", json!({}));
    assert_eq!(editor.wait_event("outcome")["outcome"]["count"], 2);
    let [request] = &editor.seen("workspace/applyEdit")[..] else { panic!("not one preview") };
    let steps = request["edit"]["documentChanges"].as_array().unwrap();
    assert_eq!(column(steps, "kind"), json!([null, "rename"]));
    assert_eq!((editor.text("z").to_owned(), editor.hunks().len()), ("b\n".into(), 0));
}

#[test]
fn a_client_can_ask_for_the_model_and_for_its_own_commands() {
    let project = Project::new(&[(".pairls/prompts/clear.md", "Tidy up")]);
    let mut editor = Editor::start(&project);
    let found = editor.command("complete", json!({ "text": "/c", "builtin": true }));
    assert_eq!(column(found.as_array().unwrap(), "text"), json!(["/clear", "/compact"]));
    assert_eq!(column(found.as_array().unwrap(), "builtin"), json!([null, true]));
    assert_eq!(editor.command("model", json!({}))["model"], "mock/m");
    project.configure_only("");
    assert_eq!(editor.command("model", json!({})), json!({ "model": null }));
}

#[test]
fn two_quick_accepts_in_one_file_are_both_saved() {
    let project = Project::new(&[("a", "1\n2\n3\n")]);
    let mut editor = Editor::start_as(&project, Kind::Neovim, |params| {
        params["initializationOptions"]["save"] = true.into();
    });
    editor.open("a");
    editor.call([replace("a", "1", "x"), replace("a", "3", "y")]);
    for hunk in editor.hunks() {
        editor.command("accept", json!({ "hunks": [hunk["id"]] }));
    }
    (0..2).for_each(|_| _ = editor.wait_event("outcome"));
    assert_eq!(project.read("a"), "x\n2\ny\n");
}
