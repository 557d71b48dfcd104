//! Ollama's own wire, on a mock. `tests/eval/ollama` tries the real one.

use serde_json::{Value, json};

use crate::{cli::run, support::*};

fn lines(messages: Value) -> Reply {
    counted_lines(messages, 7)
}

fn counted_lines(messages: Value, tokens: u32) -> Reply {
    let end = json!({ "done": true, "done_reason": "stop", "prompt_eval_count": 90, "eval_count": tokens });
    let lines = messages
        .as_array()
        .unwrap()
        .iter()
        .map(|message| json!({ "message": message }))
        .chain([end]);
    Reply::raw(
        200,
        "application/x-ndjson",
        lines.map(|line| format!("{line}\n")).collect::<String>(),
    )
    .bytewise(true)
}

/// Its newest model takes no tools.
fn with_ollama(settings: &str) -> Project {
    let mut project = Project::new(&[("a", "A\n")]);
    let host = project.model.url().replace("http://", "").replace("/v1", "");
    project.environment.push(("OLLAMA_HOST", host.into()));
    project.configure_only(&format!("discover = ['ollama']\n{settings}"));
    project.model.serve(|head, body| {
        let shown = |window: u32, abilities: Value, parameters: &str| {
            let info = json!({ "general.architecture": "x", "x.context_length": window });
            json!({ "capabilities": abilities, "model_info": info, "parameters": parameters })
        };
        let page = match head.split(' ').nth(1)? {
            "/api/tags" => json!({ "models": [{ "name": "bge" }, { "name": "plain:1b" }, { "name": "able:latest" }, { "name": "set:3b" }] }),
            "/api/ps" => json!({ "models": [{ "name": "able:latest", "context_length": 16_000 }] }),
            "/api/show" if body.contains("bge") => shown(512, json!(["embedding"]), ""),
            "/api/show" if body.contains("plain") => shown(2_048, json!(["completion"]), ""),
            "/api/show" if body.contains("set") => shown(99_000, json!(["tools"]), "top_k 3\nnum_ctx    50000"),
            "/api/show" => shown(262_144, json!(["completion", "tools", "thinking"]), "temperature 0.6"),
            _ => return None,
        };
        Some(Reply::page(200, &page))
    });
    project
}

#[test]
fn a_model_with_tools_is_found_and_keeps_its_sampling() {
    let project = with_ollama("");
    let call = json!({ "function": { "name": "read_file", "arguments": { "file_path": "a" } } });
    project.model.script([
        lines(json!([{ "thinking": "Hé" }, { "tool_calls": [call] }])),
        lines(json!([{ "content": "Do" }, { "content": "ne." }])),
    ]);
    let status = Editor::start(&project).run(json!("go"));
    assert_eq!(
        json!([
            status["model"],
            status["text"],
            status["transcript"][1]["text"],
            status["usage"]["inputTokens"],
            status["usage"]["cost"]
        ]),
        json!(["ollama/able:latest", "Done.", "Hé", 180, 0.0])
    );
    assert_has(project.model.head(1), "post /api/chat ");
    let request = project.model.request(1);
    assert_eq!(
        json!([request["options"], request["think"], request["truncate"]]),
        json!([{ "num_ctx": 32_768 }, true, false])
    );
    let (turn, result) = (&request["messages"][2], &request["messages"][3]);
    assert_eq!(
        json!([turn["thinking"], turn["tool_calls"][0]["function"], result["tool_name"]]),
        json!(["Hé", call["function"], "read_file"])
    );
}

#[test]
fn a_call_that_ollama_drops_in_silence_is_asked_for_once_more() {
    let project = with_ollama("");
    let reply = || counted_lines(json!([{ "content": "I have added it:" }]), 130);
    project.model.script([reply(), reply()]);
    assert_eq!(Editor::start(&project).run(json!("go"))["state"], "done");
    assert_has(project.model.request(1)["messages"][3].to_string(), "call that cannot be read");

    project.model.script([counted_lines(json!([{ "content": "word ".repeat(130) }]), 130)]);
    assert_eq!(Editor::start(&project).run(json!("go"))["state"], "done");
    assert_eq!(project.model.requests().len(), 3);
}

#[test]
fn the_window_and_abilities_are_the_models_unless_they_are_set() {
    for (model, settings, options) in [
        ("set:3b", "effort = 'high'", json!({ "num_ctx": 50_000 })),
        (
            "set:3b",
            "models.'ollama/set:3b' = { context_window = 9000, temperature = 0.2 }",
            json!({ "num_ctx": 9_000, "temperature": 0.2 }),
        ),
    ] {
        let project = with_ollama(settings);
        project.model.script([lines(json!([{ "content": "Hi" }]))]);
        assert_eq!(
            run(project.pairls().args(["run", "go", "--model", &format!("ollama/{model}")])).code,
            0
        );
        let request = project.model.request(0);
        assert_eq!((&request["options"], request.get("think")), (&options, None));
    }
    let project = with_ollama("");
    assert_has(run(project.pairls().arg("models")).stdout, "ollama/plain:1b          2048");
    assert_has(
        run(project.pairls().args(["run", "go", "--model", "ollama/plain:1b"])).stderr,
        "cannot call tools",
    );
}

#[test]
fn a_window_that_does_not_fit_in_memory_is_lowered_unless_it_is_set() {
    for (settings, code, said) in [
        ("", 0, "with `context_window` lowered to 8192"),
        ("providers.ollama.context_window = 20000", 1, "lacks the memory for a window of 20000"),
    ] {
        let project = with_ollama(&format!("providers.ollama.max_retries = 0\n{settings}"));
        project.model.respond_with(|request| match request["options"]["num_ctx"] == 8_192 {
            true => lines(json!([{ "content": "Done." }])),
            false => Reply::error(500, "model requires more system memory"),
        });
        let output = run(project.pairls().args(["run", "go"]));
        assert_eq!(output.code, code, "{}", output.stderr);
        assert_has(output.stderr, said);
    }
}

#[test]
fn an_embedding_model_is_not_offered() {
    let listed = run(with_ollama("").pairls().arg("models")).stdout;
    assert!(listed.contains("ollama/plain") && !listed.contains("bge"), "{listed}");
}

#[test]
fn an_address_with_v1_keeps_the_chat_wire_and_gets_the_servers_window() {
    for (model, window) in [("able", 16_000), ("other", 4_096), ("set:3b", 50_000)] {
        let project = with_ollama("");
        project.configure_only(&format!(
            "model = 'ollama/{model}'\nproviders.ollama.base_url = '{}'",
            project.model.url()
        ));
        project.model.script([Reply::text("OK")]);
        assert_has(
            run(project.pairls().arg("doctor")).stdout,
            &format!("window: {window} tokens, which is Ollama's"),
        );
        assert_has(project.model.head(0), "post /v1/chat/completions ");
    }
}
