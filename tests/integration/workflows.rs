//! Each kind of node, in workflows of the user's own.

use std::sync::{Arc, Barrier};

use serde_json::{Value, json};

use crate::{cli::run, support::*};

fn project(workflow: &str) -> Project {
    Project::new(&[(".pairls/workflows/w.toml", workflow), ("a", "1\n2\n3\n4\n5\n")])
}

fn start(editor: &mut Editor) {
    editor.command("run", json!({ "prompt": "REQUEST", "mode": "w" }));
}

fn go(project: &Project) -> Value {
    let mut editor = Editor::start(project);
    start(&mut editor);
    editor.finish()
}

pub fn steps(status: &Value) -> String {
    let name = |step: &Value| {
        format!(
            "{}{}",
            step["step"].as_str().unwrap(),
            if step["state"] == "done" { "" } else { "!" }
        )
    };
    status["steps"].as_array().unwrap().iter().map(name).collect::<Vec<_>>().join(" ")
}

pub fn system(request: &Value) -> &str {
    request["messages"][0]["content"].as_str().unwrap()
}

/// The last message, and whether it is a call's result.
pub fn last(request: &Value) -> (&str, bool) {
    let message = request["messages"].as_array().unwrap().last().unwrap();
    (words(message["content"].as_str().unwrap()), message["role"] == "tool")
}

pub fn view_of(editor: &mut Editor, project: &Project, name: &str) -> String {
    editor.command("preview", json!({ "uri": project.uri(name) }))["newText"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn errors_name_the_file_and_the_line() {
    let main = "[nodes.main]\ntype = 'agent'\n";
    let deep = |levels| {
        (0..levels).fold("[nodes.main]\n".to_owned(), |text, level| {
            format!("{text}type = 'sequence'\nsteps = ['n{level}']\n[nodes.n{level}]\n")
        }) + "type = 'agent'"
    };
    for (text, problem) in [
        (String::new(), "w.toml:1: there is no `[nodes.main]`"),
        (format!("{main}tools = ["), "w.toml:3: unclosed array"),
        (format!("{main}\ntols = []"), "w.toml:4: unknown field `tols`"),
        (
            format!("{main}tools = [\n'gerp']"),
            "w.toml:4: `gerp` is neither a tool nor a group of tools; did you mean `grep`?",
        ),
        (
            format!("{main}prompt = \"\"\"\nOne\n{{{{reqest}}}}\"\"\""),
            "w.toml:5: nothing sets `reqest`; did you mean `request`?",
        ),
        (format!("{main}schema = {{ type = 7 }}"), "w.toml:3: the schema is wrong"),
        (format!("{main}workers = ['nobody']"), "w.toml:3: there is no node `nobody`"),
        (format!("{main}workers = ['main']"), "w.toml:1: `main` is inside itself"),
        ("[nodes.main]\ntype = 'circle'".into(), "w.toml:2: there is no type `circle`"),
        (deep(8), "limit of 8 levels"),
        (format!("{main}model = 'nope'"), "w.toml:3: "),
        (
            "nodes.main = { type = 'gate', pass.check = true }".into(),
            "only be a step of a sequence",
        ),
        (
            "nodes.a.type = 'agent'\nnodes.main = { type = 'loop', steps = ['a'], max_rounds = 0 }"
                .into(),
            "w.toml:2: 0 is not a whole number above 0",
        ),
    ] {
        let project = project(&text);
        for arguments in [&["workflows"][..], &["run", "go", "--mode", "w"]] {
            let output = run(project.pairls().args(arguments));
            assert_has(output.stderr, problem);
            assert_eq!(output.code, 2);
        }
    }
    let project = project(&format!("\u{feff}description = 'Deep'\r\n{}", deep(7)));
    assert_has(run(project.pairls().arg("workflows")).stdout, ".pairls/workflows/w.toml  Deep");
    project.model.script([Reply::text("Hi")]);
    assert_eq!(go(&project)["state"], "done");
    project.write(".pairls/workflows/._w.toml", "\0");
    assert_eq!(run(project.pairls().arg("workflows")).code, 0);
    project.write(".pairls/workflows/agent.toml", main);
    assert_has(run(project.pairls().arg("workflows")).stderr, "is built in");
    assert_has(run(project.pairls().args(["workflows", "agent"])).stdout, "history = \"all\"");
}

#[test]
fn an_agent_has_its_own_words_model_tools_history_and_schema() {
    let project = project(
        "instruction = 'GLOBAL'
        result = 'Got {{temp:found.n}}'
        nodes.main = { type = 'sequence', steps = ['find', 'use'] }
        nodes.find = { type = 'agent', model = 'mock/small', tools = ['grep'], output_key = 'temp:found', schema = { required = ['n'] } }
        nodes.use = { type = 'agent', instruction = 'Use {{temp:found.n}}', prompt = 'Go', history = 1 }",
    );
    run(project.pairls().arg("trust"));
    let mut editor = Editor::start(&project);
    editor.call([read("a")]);
    project.model.script([
        Reply::calls([write("b", "b")]),
        Reply::text("{}"),
        Reply::text("Here: {\"n\": \"{{request}}\"}."),
        Reply::text("Used."),
    ]);
    let conversation = editor.status()["conversation"].take();
    let status =
        editor.run(json!({ "prompt": "REQUEST", "mode": "w", "conversation": conversation }));
    assert_eq!(
        json!([
            status["text"],
            status["hunks"],
            status["steps"][0]["usage"]["inputTokens"],
            status["usage"]["inputTokens"]
        ]),
        json!(["Got {{request}}", [], 300, 400])
    );
    let requests = project.model.requests();
    assert_eq!(
        (
            &requests[2]["model"],
            requests[2]["tools"].as_array().unwrap().len(),
            requests[2]["messages"].as_array().unwrap().len()
        ),
        (&json!("small"), 1, 2)
    );
    assert_has(last(&requests[3]).0, "not available");
    assert_has(last(&requests[4]).0, "missing properties 'n'");
    assert_has(system(&requests[5]), "GLOBAL\nUse {{request}}");
    assert!(
        requests[5]["model"] == "m"
            && requests[5].to_string().contains("Done.")
            && !requests[5].to_string().contains("read_file")
    );
}

#[test]
fn a_gate_jumps_back_a_bounded_number_of_times() {
    let project = project(
        "nodes.main = { type = 'sequence', steps = ['work', 'gate', 'after'] }
        nodes.work = { type = 'agent', output_key = 'temp:ok' }
        nodes.gate = { type = 'gate', pass.key = 'temp:ok', back_to = 'work', max_jumps = 1 }
        nodes.after.type = 'agent'",
    );
    project.model.script(["No.", "yes", "Fine", "no", "false"].map(Reply::text));
    assert_eq!(steps(&go(&project)), "work gate! work#2 gate#2 after");
    assert_has(last(&project.model.request(1)).0, "sent back: No.");
    let status = go(&project);
    assert_eq!(
        (&status["state"], steps(&status).as_str()),
        (&json!("stopped"), "work gate! work#2 gate#2!")
    );
}

#[test]
fn exit_loop_leaves_only_the_nearest_loop() {
    let project = project(
        "nodes.main = { type = 'sequence', steps = ['outer', 'after'] }
        nodes.outer = { type = 'loop', steps = ['inner', 'after'], max_rounds = 2 }
        nodes.inner = { type = 'loop', steps = ['leave', 'after'], max_rounds = 5 }
        nodes.leave = { type = 'agent', instruction = 'LEAVE', tools = ['exit_loop'] }
        nodes.after.type = 'agent'",
    );
    project.model.respond_with(|request| {
        if system(request).contains("LEAVE") {
            Reply::calls([("exit_loop", json!({}))])
        } else {
            Reply::text("Hi")
        }
    });
    let status = go(&project);
    let round = |n| {
        format!(
            "outer/round#{n} outer/round#{n}/inner outer/round#{n}/inner/round#1 outer/round#{n}/inner/round#1/leave outer/round#{n}/after"
        )
    };
    assert_eq!(steps(&status), format!("outer {} {} after", round(1), round(2)));
}

#[test]
fn leaving_a_loop_keeps_the_reply() {
    let project = project(
        "result = '{{temp:draft}}'
        nodes.main = { type = 'loop', steps = ['write'] }
        nodes.write = { type = 'agent', tools = ['exit_loop'], output_key = 'temp:draft' }",
    );
    let exit = json!({ "tool_calls": [{ "id": "x", "function": { "name": "exit_loop", "arguments": "{}" } }] });
    let with_words = Reply::deltas([json!({ "content": "Second" }), exit]).finish("tool_calls");
    project.model.script([Reply::text("First"), with_words]);
    assert_eq!(go(&project)["text"], "Second");
    project.model.script([Reply::text("Only"), Reply::calls([("exit_loop", json!({}))])]);
    assert_eq!(go(&project)["text"], "Only");
}

#[cfg(unix)]
#[test]
fn a_loop_runs_until_the_check_passes() {
    let project = project(
        "result = '{{temp:count.output}}'
        nodes.main = { type = 'sequence', steps = ['fix', 'count'] }
        nodes.fix = { type = 'loop', steps = ['work'], until.check = true, max_rounds = 9 }
        nodes.work = { type = 'agent', tools = ['edit'], check = false }
        nodes.count = { type = 'run', command = 'wc -l < a', output_key = 'temp:count' }",
    );
    project.configure("check = 'echo WANTED; grep -q good a'\ncommands.unasked = 'all'");
    crate::cli::run(project.pairls().arg("trust"));
    for (old, new) in [("1\n2\n3\n4\n5", "bad"), ("bad", "good")] {
        project.model.will_call([replace("a", old, new)]);
    }
    let status = go(&project);
    assert_eq!(
        (&status["steps"][0]["summary"], &status["check"]["state"]),
        (&json!("passed in round 2"), &json!("passed"))
    );
    assert!(
        last(&project.model.request(2)).0.contains("WANTED")
            && status["text"].as_str().unwrap().starts_with("1\n")
    );
}

#[test]
fn state_lasts_as_long_as_its_scope() {
    let project = project(
        "nodes.main = { type = 'sequence', steps = ['show', 't', 'c', 'a', 'u'] }
        nodes.show = { type = 'agent', prompt = '[{{temp:x}}|{{x}}|{{app:x}}|{{user:x}}]' }
        nodes.t = { type = 'agent', output_key = 'temp:x' }
        nodes.c = { type = 'agent', output_key = 'x' }
        nodes.a = { type = 'agent', output_key = 'app:x' }
        nodes.u = { type = 'agent', output_key = 'user:x' }",
    );
    project.model.respond_with(|_| Reply::text("set"));
    project.write("../other/.pairls/workflows/w.toml", project.read(".pairls/workflows/w.toml"));
    for folder in [".", "../other"] {
        run(project.pairls().current_dir(project.path(folder)).arg("trust"));
    }
    for (folder, flags) in [(".", &[][..]), (".", &["--resume"]), (".", &[]), ("../other", &[])] {
        assert_eq!(
            run(project
                .pairls()
                .current_dir(project.path(folder))
                .args(["run", "go", "--mode", "w"])
                .args(flags))
            .code,
            0
        );
    }
    let shown: Vec<_> = project
        .model
        .requests()
        .iter()
        .step_by(5)
        .map(|request| last(request).0.to_owned())
        .collect();
    assert_eq!(shown, ["[|||]", "[|set|set|set]", "[||set|set]", "[|||set]"]);
}

#[test]
fn an_interrupted_workflow_resumes_after_its_last_finished_step() {
    let project = project(
        "nodes.main = { type = 'sequence', steps = ['list', 'each'] }
        nodes.list = { type = 'review', node = 'draft', output_key = 'temp:files' }
        nodes.draft = { type = 'agent', schema.type = 'array' }
        nodes.each = { type = 'for-each', over = 'temp:files', as = 'name', node = 'make' }
        nodes.make = { type = 'edit', file = '{{name}}', prompt = 'Make {{name}}' }",
    );
    let mut editor = Editor::start(&project);
    project.model.script([Reply::json(json!(["x"])), Reply::code("X")]);
    start(&mut editor);
    editor.answer_question("modify", Some(r#"["x", "y"]"#));
    project.model.request(2);
    editor.command("history", json!({}));
    drop(editor);

    let mut editor = Editor::start(&project);
    assert_eq!(steps(&editor.status()), "list list/draft each! each/make#1 each/make#2!");
    editor.command("continue", json!({}));
    assert_has(last(&project.model.request(3)).0, "Make y");
    project.model.script([Reply::code("Y")]);
    let status = editor.finish();
    assert_eq!(
        json!([status["state"], status["hunks"][0]["newText"], status["hunks"][1]["newText"]]),
        json!(["done", "X\n", "Y\n"])
    );
}

const BRANCHES: &str = "
    nodes.one = { type = 'agent', instruction = 'ONE', tools = ['edit', 'run'] }
    nodes.two = { type = 'agent', instruction = 'TWO', tools = ['edit', 'run'] }
    nodes.bad = { type = 'agent', instruction = 'BAD', tools = ['edit'] }
    nodes.mend = { type = 'agent', instruction = 'MEND', tools = ['edit'] }";

/// Both branches change line 3, and each a line of its own. They must be asked at the same time.
fn clash(project: &Project) {
    let gate = Arc::new(Barrier::new(2));
    project.model.respond_with(move |request| {
        let is = |name| system(request).contains(name);
        match last(request).1 {
            true if is("BAD") => Reply::raw(400, "text/plain", "broken"),
            true => Reply::text("Done."),
            _ if is("ONE") => {
                Reply::calls([replace("a", "1", "one"), replace("a", "3", "mine")]).together(&gate)
            }
            _ if is("TWO") => {
                Reply::calls([replace("a", "5", "five"), replace("a", "3", "theirs")])
                    .together(&gate)
            }
            _ if is("BAD") => Reply::calls([write("half", "done")]),
            _ => Reply::calls([replace("a", "mine", "both")]),
        }
    });
}

#[test]
fn parallel_branches_merge_and_a_conflict_goes_to_the_user_or_an_agent() {
    for (resolver, answer, line) in
        [("", "continue", "mine"), ("", "skip", "theirs"), (", resolver = 'mend'", "", "both")]
    {
        let project = project(&format!(
            "nodes.main = {{ type = 'parallel', branches = ['one', 'two', 'bad']{resolver} }}{BRANCHES}"
        ));
        clash(&project);
        let mut editor = Editor::start(&project);
        start(&mut editor);
        if resolver.is_empty() {
            assert_has(editor.answer_question(answer, None)["detail"].to_string(), "theirs");
        }
        let status = editor.finish();
        assert_eq!(view_of(&mut editor, &project, "a"), format!("one\n2\n{line}\n4\nfive\n"));
        assert!(status["state"] == "done" && steps(&status).starts_with("one two bad!"));
        editor.wait_message("The branch bad failed");
        editor.command("attempt", json!({ "number": 1 }));
        assert_has(editor.wait_page(), "+done");
    }
}

#[cfg(unix)]
#[test]
fn each_branch_has_its_own_shadow_and_a_cancel_keeps_their_work() {
    let project = project(&format!(
        "nodes.main = {{ type = 'parallel', branches = ['one', 'two'] }}{BRANCHES}"
    ));
    project.configure("commands.unasked = 'all'");
    project.model.respond_with(|request| match last(request) {
        (_, true) => Reply::deltas([json!({ "content": "Still" })]).hang(),
        _ => Reply::calls([
            write(if system(request).contains("ONE") { "x" } else { "y" }, "new"),
            bash("sleep 0.3; ls"),
        ]),
    });
    let mut editor = Editor::start(&project);
    start(&mut editor);
    [(); 2].iter().for_each(|()| _ = editor.wait_event("text-delta"));
    editor.command("cancel", json!({}));
    assert_eq!(steps(&editor.finish()), "one! two!");
    let listings: Vec<_> = project.model.requests()[2..]
        .iter()
        .map(|request| last(request).0.contains("x\n") != last(request).0.contains("y\n"))
        .collect();
    assert_eq!(listings, [true, true]);
    editor.wait(|message| message["params"]["value"]["hunks"][1].is_object());
    let count = |kind: &str| editor.events().iter().filter(|event| event["type"] == kind).count();
    assert_eq!([count("text-complete"), count("step-end"), count("run-end")], [2, 2, 1]);
}

#[test]
fn calls_in_flight_count_against_the_budget() {
    let project = project(&format!(
        "nodes.main = {{ type = 'parallel', branches = ['one', 'one', 'one', 'one'] }}{BRANCHES}"
    ));
    project.configure("limits.max_total_tokens = 150");
    let status = go(&project);
    assert_has(status["reason"].to_string(), "max_total_tokens");
    assert!(project.model.requests().len() < 4);
}

#[test]
fn a_judge_or_a_vote_chooses_among_answers() {
    let project = project(
        "result = '{{temp:judged.reason}} {{answer}}'
        nodes.main = { type = 'sequence', steps = ['judged', 'voted'] }
        nodes.judged = { type = 'select', by = 'judge', node = 'try', judge = 'try', n = 2, concurrency = 1, output_key = 'temp:judged' }
        nodes.voted = { type = 'select', by = 'vote', node = 'guess', k = 2, max_chars = 9, concurrency = 1 }
        nodes.try.type = 'agent'
        nodes.guess = { type = 'agent', output_key = 'answer' }",
    );
    project.model.script(
        ["Red", "Blue", "2, as it is calmer", "No", "Yes", "far too long a reply", "yes.", " YES"]
            .map(Reply::text),
    );
    let status = go(&project);
    assert_eq!(
        status["text"],
        "Chose attempt 2 of 2 (no changes): the judge's choice: 2, as it is calmer. Yes"
    );
    assert_eq!(status["steps"][4]["summary"], "Won with 3 of 5 samples against 1, 1 discarded.");
}

#[test]
fn a_gate_that_stopped_the_run_is_asked_again_and_its_reason_ends_with_it() {
    let project = project(
        "nodes.main = { type = 'sequence', steps = ['judge', 'gate', 'last'] }
        nodes.judge = { type = 'agent', output_key = 'temp:ok' }
        nodes.gate = { type = 'gate', pass.key = 'temp:ok', back_to = 'judge', max_jumps = 1 }
        nodes.last = { type = 'agent' }",
    );
    project.model.script(["no", "no", "yes", "Done."].map(Reply::text));
    let mut editor = Editor::start(&project);
    start(&mut editor);
    assert_eq!(editor.finish()["state"], "stopped");
    editor.command("continue", json!({}));
    assert_eq!(editor.finish()["state"], "done");
    assert_has(last(&project.model.request(2)).0, "sent back");
    assert_eq!(last(&project.model.request(3)).0, "REQUEST");
}

#[test]
fn artifacts_change_only_by_their_tools_and_follow_the_users_edit() {
    let project = project(
        "nodes.main = { type = 'review', node = 'write', artifact = 'plan.md', after_edit = 'write' }
        nodes.write = { type = 'agent', tools = ['edit'], writes = ['plan.md'] }",
    );
    let plan = |text| ("write_artifact", json!({ "name": "plan.md", "content": text }));
    project.model.will_call([plan("Theirs")]);
    project.model.will_call([plan("Theirs again"), write(".pairls/artifacts/idea.md", "x")]);
    let mut editor = Editor::start(&project);
    start(&mut editor);
    editor.answer_question("modify", Some("Mine"));
    assert_eq!(editor.finish()["hunks"][0]["newText"], "Mine\n");
    assert_has(last(&project.model.request(2)).0, "agree with it:\nMine");
    assert_has(&project.model.heard("tool")[1], "only its own tools can change");
}
