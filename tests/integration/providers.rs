//! The other wires, retries, cost and keys.

use std::{io::Write, process::Stdio};

use serde_json::{Value, json};

use crate::{cli::run, support::*};

pub fn stream(events: Value) -> Reply {
    events
        .as_array()
        .unwrap()
        .iter()
        .fold(Reply::raw(200, "text/event-stream", ""), |reply, event| reply.event(event.clone()))
}

/// Reasoning signed with `SIG`, and two calls.
pub fn signed_calls(wire: &str) -> Reply {
    signed_reads(wire, "")
}

/// The files' names end in `suffix`.
fn signed_reads(wire: &str, suffix: &str) -> Reply {
    let arguments = |file| json!({ "file_path": format!("{file}{suffix}") });
    stream(match wire {
        "anthropic" => {
            let start = |block| json!({ "type": "content_block_start", "content_block": block });
            let delta = |delta| json!({ "type": "content_block_delta", "delta": delta });
            let usage =
                json!({ "input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 1 });
            json!([
                { "type": "message_start", "message": { "usage": usage } },
                start(json!({ "type": "thinking" })), delta(json!({ "thinking": "Hm" })), delta(json!({ "signature": "SIG" })),
                start(json!({ "type": "tool_use", "id": "t1", "name": "read_file" })), delta(json!({ "partial_json": arguments("a").to_string() })),
                start(json!({ "type": "tool_use", "id": "t2", "name": "read_file" })), delta(json!({ "partial_json": arguments("no").to_string() })),
                { "type": "message_delta", "usage": { "output_tokens": 50 } }, { "type": "message_stop" },
            ])
        }
        "responses" => {
            let done = |item| json!({ "type": "response.output_item.done", "item": item });
            let call = |id, file| {
                done(
                    json!({ "type": "function_call", "id": "fc", "call_id": id, "name": "read_file", "arguments": arguments(file).to_string() }),
                )
            };
            let usage = json!({ "input_tokens": 1000, "input_tokens_details": { "cached_tokens": 900 }, "output_tokens": 50 });
            json!([
                { "type": "response.reasoning_summary_text.delta", "delta": "Hm" },
                done(json!({ "type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "SIG" })), call("r1", "a"), call("r2", "no"),
                { "type": "response.completed", "response": { "usage": usage } },
            ])
        }
        _ => {
            let call = |file| json!({ "name": "read_file", "args": arguments(file) });
            let parts = json!([{ "text": "Hm", "thought": true }, { "functionCall": call("a"), "thoughtSignature": "SIG" }, { "functionCall": call("no") }]);
            let usage = json!({ "promptTokenCount": 1000, "cachedContentTokenCount": 900, "candidatesTokenCount": 20, "thoughtsTokenCount": 30 });
            json!([{ "candidates": [{ "content": { "parts": parts }, "finishReason": "STOP" }], "usageMetadata": usage }])
        }
    })
}

pub fn last_word(wire: &str) -> Reply {
    stream(match wire {
        "anthropic" => {
            json!([{ "type": "content_block_delta", "delta": { "text": "Done." } }, { "type": "message_stop" }])
        }
        "responses" => {
            json!([{ "type": "response.output_text.delta", "delta": "Done." }, { "type": "response.completed" }])
        }
        _ => {
            json!([{ "candidates": [{ "content": { "parts": [{ "text": "Done." }] }, "finishReason": "STOP" }] }])
        }
    })
}

fn project_on(wire: &str) -> Project {
    let mut project = Project::new(&[("a", "A\n")]);
    project.environment.push(("MOCK_KEY", "fake-key".into()));
    project.always_configure(&format!(
        "providers.mock.wire = '{wire}'\nproviders.mock.api_key_env = 'MOCK_KEY'"
    ));
    project
}

#[test]
fn each_wire_gets_its_signatures_back_and_no_other_model_does() {
    let ephemeral = json!({ "type": "ephemeral" });
    let missing = "no does not exist; find_files lists the files";
    for (wire, head, effort, field, expected) in [
        (
            "anthropic",
            "x-api-key: fake-key",
            "/output_config/effort",
            "messages",
            json!([
                { "role": "assistant", "content": [
                    { "type": "thinking", "thinking": "Hm", "signature": "SIG" },
                    { "type": "tool_use", "id": "t1", "name": "read_file", "input": { "file_path": "a" } },
                    { "type": "tool_use", "id": "t2", "name": "read_file", "input": { "file_path": "no" } }] },
                { "role": "user", "content": [
                    { "type": "tool_result", "tool_use_id": "t1", "content": "1\tA\n", "is_error": false },
                    { "type": "tool_result", "tool_use_id": "t2", "content": missing, "is_error": true, "cache_control": ephemeral }] },
            ]),
        ),
        (
            "responses",
            "authorization: bearer fake-key",
            "/reasoning/effort",
            "input",
            json!([
                { "type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "SIG" },
                { "type": "function_call", "id": "fc", "call_id": "r1", "name": "read_file", "arguments": r#"{"file_path":"a"}"# },
                { "type": "function_call", "id": "fc", "call_id": "r2", "name": "read_file", "arguments": r#"{"file_path":"no"}"# },
                { "type": "function_call_output", "call_id": "r1", "output": "1\tA\n" },
                { "type": "function_call_output", "call_id": "r2", "output": format!("Error: {missing}") },
            ]),
        ),
        (
            "gemini",
            "x-goog-api-key: fake-key",
            "/generationConfig/thinkingConfig/thinkingLevel",
            "contents",
            json!([
                { "role": "model", "parts": [
                    { "functionCall": { "name": "read_file", "args": { "file_path": "a" } }, "thoughtSignature": "SIG" },
                    { "functionCall": { "name": "read_file", "args": { "file_path": "no" } } }] },
                { "role": "user", "parts": [
                    { "functionResponse": { "name": "read_file", "response": { "output": "1\tA\n" } } },
                    { "functionResponse": { "name": "read_file", "response": { "error": missing } } }] },
            ]),
        ),
    ] {
        let project = project_on(wire);
        project.configure("effort = 'high'\nmodels.'mock/m' = { input_price = 10, cache_read_price = 1, output_price = 2 }");
        let mut editor = Editor::start(&project);
        project.model.script([signed_calls(wire), last_word(wire), last_word(wire)]);
        let status = editor.run(json!("go"));
        assert_eq!(
            status["usage"],
            json!({ "inputTokens": 1000, "cachedTokens": 900, "outputTokens": 50, "cost": 0.002 }),
            "{wire}"
        );
        assert_eq!(
            (&status["text"], &status["transcript"][1]["text"]),
            (&json!("Done."), &json!("Hm"))
        );
        assert_has(project.model.head(0), head);
        let second = project.model.request(1);
        assert_eq!(second.pointer(effort).unwrap().as_str().unwrap().to_lowercase(), "high");
        assert_eq!(json!(second[field].as_array().unwrap()[1..]), expected);

        editor.run(json!({ "prompt": "again", "conversation": status["conversation"], "model": "mock/other" }));
        let third = project.model.request(2)[field].to_string();
        assert!(
            !third.contains("SIG")
                && !third.contains(r#""fc""#)
                && third.contains("skip_thought") == (wire == "gemini"),
            "{third}"
        );
    }
}

#[test]
fn reasoning_that_is_bound_to_an_older_prompt_is_dropped() {
    let project = project_on("anthropic");
    let stale = Reply::raw(
        400,
        "application/json",
        r#"{"error":{"message":"block is bound to a different conversation"}}"#,
    );
    project.model.script([signed_calls("anthropic"), stale, last_word("anthropic")]);
    assert_eq!(Editor::start(&project).run(json!("go"))["state"], "done");
    assert!(!project.model.request(2).to_string().contains("SIG"));
}

#[test]
fn retries_obey_the_server_and_are_shown() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    project.model.script([
        Reply::raw(429, "text/plain", "slow down").header("Retry-After-Ms: 0").header("Retry-After: 0.07"),
        Reply::raw(429, "application/json", r#"{"error":{"details":[{"retryDelay":"0.03s"}]}}"#),
        Reply::deltas([json!({ "content": "Ha" })]).event(json!({ "error": { "type": "overloaded_error", "details": [{ "retryDelay": "0.01s" }] } })),
        Reply::text("Hello"),
    ]);
    assert_eq!(editor.run(json!("go"))["text"], "Hello");
    assert_eq!([(); 3].map(|()| editor.wait_event("retry")["delayMs"].take()), [70, 30, 10]);
    editor.wait_message("Trying mock/m in 1 s, because the provider answered 429: slow down");
    assert_eq!(project.model.request(3), project.model.request(0));

    project.model.script([Reply::raw(503, "text/plain", "").header("Retry-After: 100")]);
    editor.command("run", json!("go"));
    editor.wait_event("retry");
    editor.command("cancel", json!({}));
    assert_eq!(editor.finish()["state"], "cancelled");
}

#[test]
fn what_a_retry_cannot_mend_goes_to_the_fallback() {
    let project = Project::new(&[]);
    project.configure("fallback_model = 'mock/spare'");
    project.model.script([
        Reply::raw(429, "application/json", r#"{"error":{"code":"insufficient_quota"}}"#),
        Reply::text("Hi"),
    ]);
    assert_eq!(Editor::start(&project).run(json!("go"))["model"], "mock/spare");
    assert_eq!(project.model.request(1)["model"], "spare");
}

#[test]
fn mistral_gets_the_ids_and_the_order_that_it_demands() {
    let mut project = Project::new(&[]);
    project.environment.push(("MISTRAL_API_KEY", "fake-key".into()));
    project.configure_only(&format!(
        "providers.mistral.base_url = '{}'\nlimits.max_iterations = 1",
        project.model.url()
    ));
    let mut editor = Editor::start(&project);
    project.model.script([Reply::calls([read("a")]), Reply::text("Hi")]);
    editor.command("run", json!("go"));
    editor.answer_question("modify", Some("on"));
    editor.finish();
    let request = project.model.request(1);
    let messages = request["messages"].as_array().unwrap();
    assert_eq!(messages[3]["tool_call_id"].as_str().unwrap().len(), 9);
    assert_eq!(
        [&messages[4]["role"], &request["stream_options"]],
        [&json!("assistant"), &Value::Null]
    );
}

#[cfg(unix)]
#[test]
fn login_stores_only_a_key_that_works_and_models_uses_it() {
    use std::os::unix::fs::PermissionsExt;
    for has_keychain in
        [false, true].into_iter().filter(|has_keychain| !has_keychain || cfg!(target_os = "linux"))
    {
        let mut project = Project::new(&[]);
        // The only keychain in reach is this one.
        project.environment.push(("PATH", project.path("../bin").into()));
        if has_keychain {
            project.write("../bin/secret-tool", "#!/bin/sh\ncase $1 in store) /bin/cat > ~/chain;; lookup) /bin/cat ~/chain;; esac\n");
            std::fs::set_permissions(
                project.path("../bin/secret-tool"),
                PermissionsExt::from_mode(0o755),
            )
            .unwrap();
        }
        project
            .configure_only(&format!("providers.anthropic.base_url = '{}'", project.model.url()));
        let login = |key: &str| {
            let mut child = project
                .pairls()
                .args(["login", "anthropic"])
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap();
            writeln!(child.stdin.take().unwrap(), "{key}").unwrap();
            child.wait().unwrap().code().unwrap()
        };
        project.model.serve(|head, _| {
            let listing = json!({ "data": [{ "id": "claude-haiku-4-5" }, { "id": "new", "max_input_tokens": 5000 }] });
            Some(Reply::page(if head.contains("x-api-key: fake-key") { 200 } else { 401 }, &listing))
        });
        let file = "../home/.local/share/pairls/keys.json";
        assert_eq!((login("wrong-key"), project.has(file), login("fake-key")), (1, false, 0));
        assert_eq!(
            (
                project.read(file).contains("fake-key"),
                project.path(file).metadata().unwrap().permissions().mode() & 0o077
            ),
            (!has_keychain, 0)
        );

        let table = run(project.pairls().arg("models")).stdout;
        assert_has(&table, "200000  $1 in, $5 out");
        assert_has(&table, "5000  unknown");
        assert_eq!(Editor::start(&project).status()["models"][2], "anthropic/new");
        run(project.pairls().args(["logout", "anthropic"]));
        assert_eq!(run(project.pairls().arg("doctor")).code, 5);
    }
}

#[test]
fn a_long_history_is_sent_whole_on_every_wire() {
    for (wire, list) in [
        ("anthropic", "messages"),
        ("responses", "input"),
        ("gemini", "contents"),
        ("chat", "messages"),
    ] {
        let project = project_on(wire);
        for name in ["1", "2", "3", "4", "5", "6"] {
            project.write(&format!("a{name}"), "A\n");
            let calls = || Reply::calls([read(&format!("a{name}"))]);
            project.model.script([if wire == "chat" { calls() } else { signed_reads(wire, name) }]);
        }
        let done = || if wire == "chat" { Reply::text("Done.") } else { last_word(wire) };
        project.model.script([done(), done()]);
        for flags in [&["go"][..], &["again", "--resume"]] {
            let output = run(project.pairls().arg("run").args(flags));
            assert_eq!(output.code, 0, "{}", output.stderr);
        }
        // The last request is written in one go, and the others a turn at a time.
        let marker = r#","cache_control":{"type":"ephemeral"}"#;
        let items = |request: &Value| -> Vec<String> {
            let all = request[list].as_array().unwrap().iter();
            all.map(|item| item.to_string().replace(marker, "")).collect()
        };
        let requests = project.model.requests();
        let all: Vec<_> = requests.iter().map(items).collect();
        assert!(
            all.len() == 8 && all.windows(2).all(|pair| pair[0].len() < pair[1].len()),
            "{wire}"
        );
        all.iter().for_each(|own| assert_eq!(own[..], all[7][..own.len()], "{wire}"));
        let markers = requests[6].to_string().matches(marker).count();
        assert_eq!(markers, if wire == "anthropic" { 3 } else { 0 });
    }
}
