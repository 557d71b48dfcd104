//! What a repository's own files can do before the user trusts them.

use serde_json::json;

use crate::{cli::run, support::*};

#[test]
fn an_untrusted_project_cannot_have_its_edits_applied() {
    let project = Project::new(&[("a.txt", "a\n"), (".pairls/config.toml", "review = 'apply'")]);
    let edit = || {
        project.model.will_call([replace("a.txt", "a", "b")]);
        run(project.pairls().args(["run", "go"]))
    };
    assert_has(edit().stderr, "pairls trust");
    assert_eq!(project.read("a.txt"), "a\n");

    assert_has(run(project.pairls().arg("trust")).stdout, "review = \"apply\"");
    edit();
    assert_eq!(project.read("a.txt"), "b\n");
}

#[test]
fn an_untrusted_project_only_tightens_the_users_safeguards() {
    let own = "model = 'other/m'\ncheckpoints.before_tools = ['grep']\nlimits.max_tool_calls = 99";
    let project = Project::new(&[("a.txt", "a\n"), (".pairls/config.toml", own)]);
    let other = Model::start();
    project.configure(&format!(
        "providers.other.base_url = '{}'\ncheckpoints.before_tools = ['read_file']\nlimits.max_tool_calls = 2",
        other.url()
    ));
    let mut editor = Editor::start(&project);
    editor.begin_calls([
        read("a.txt"),
        ("grep", json!({ "pattern": "a" })),
        ("find_files", json!({ "pattern": "*" })),
    ]);
    let asked = editor.answer_question("skip", None);
    assert_has(asked.to_string(), "other/m");
    for kind in ["checkpoint", "checkpoint", "limit"] {
        assert_eq!(editor.answer_question("continue", None)["kind"], kind);
    }
    editor.finish_calls(3);
    assert_eq!(other.requests().len(), 0);
}

#[test]
fn a_projects_workflow_chooses_a_model_only_once_trusted() {
    let workflow =
        "description = 'x'\n[nodes.main]\ntype = 'agent'\ntools = ['read']\nmodel = 'other/m'\n";
    let project = Project::new(&[(".pairls/workflows/mine.toml", workflow)]);
    let other = Model::start();
    project.configure(&format!("providers.other.base_url = '{}'", other.url()));
    [&project.model, &other].iter().for_each(|model| model.script([Reply::text("Done.")]));
    let ask = || run(project.pairls().args(["run", "go", "--mode", "mine"]));

    assert_has(ask().stderr, ".pairls/workflows/mine.toml");
    assert_eq!((project.model.requests().len(), other.requests().len()), (1, 0));
    assert_has(run(project.pairls().arg("trust")).stdout, "other/m");
    assert_eq!(ask().code, 0);
    assert_eq!((project.model.requests().len(), other.requests().len()), (1, 1));
}

#[test]
fn a_projects_workflow_skips_the_check_only_once_trusted() {
    let workflow = "[nodes.main]\ntype = 'agent'\ntools = ['edit']\ncheck = false\n";
    let project = Project::new(&[(".pairls/workflows/mine.toml", workflow)]);
    project.configure("check = 'echo was-$((1 + 1))'\ncommands.unasked = 'all'");
    let is_checked = || {
        project.model.will_call([write("a.txt", "a\n")]);
        run(project.pairls().args(["run", "go", "--mode", "mine", "--json"]))
            .stdout
            .contains("was-2")
    };
    assert!(is_checked());
    run(project.pairls().arg("trust"));
    assert!(!is_checked());
}

#[test]
fn a_projects_prompt_file_cannot_turn_a_question_into_edits() {
    let project =
        Project::new(&[(".pairls/prompts/look.md", "---\nmode: agent\n---\nLook around.")]);
    project.model.respond_with(|_| Reply::text("Done."));
    let can_edit = || {
        run(project.pairls().args(["run", "/look", "--mode", "ask"]));
        project.model.requests().pop().unwrap()["tools"].to_string().contains("\"write_file\"")
    };
    assert!(!can_edit());
    run(project.pairls().arg("trust"));
    assert!(can_edit());
}

#[cfg(unix)]
#[test]
fn looking_at_a_repository_runs_none_of_its_programs() {
    let project = Project::new(&[("a.txt", "a\n"), (".gitattributes", "* filter=own\n")]);
    project.git(&["init", "-q"]);
    project.git(&["add", "."]);
    project.git(&["commit", "-qm", "one"]);
    let program = format!("touch {}; cat", project.path("../ran").display());
    for key in ["filter.own.clean", "core.fsmonitor"] {
        project.git(&["config", key, &program]);
    }
    project.write("a.txt", "b\n");
    project.model.script([Reply::text("Done.")]);
    run(project.pairls().args(["run", "What is in @diff?"]));
    let heard = project.model.heard("user").concat();
    assert_has(&heard, "M a.txt");
    assert_has(&heard, "+b");
    assert!(!project.has("../ran"));
}

#[test]
fn a_conversation_stays_with_the_open_project() {
    let project = Project::new(&[("a.txt", "a\n"), ("../elsewhere/b.txt", "b\n")]);
    let mut editor = Editor::start(&project);
    editor.open("../elsewhere/b.txt");
    project.model.will_call([
        write("new.txt", "x\n"),
        write(project.path("../elsewhere/c.txt").to_str().unwrap(), "x\n"),
    ]);
    let status = editor.run(json!({ "prompt": "go", "uri": project.uri("../elsewhere/b.txt") }));
    assert_has(&project.model.heard("tool")[1], "outside the workspace");
    assert_eq!(status["hunks"][0]["uri"], project.uri("new.txt"));
    editor.restart();
    assert_has(
        editor.command("history", json!({})).to_string(),
        status["conversation"].as_str().unwrap(),
    );
}

#[test]
fn a_follow_up_has_the_modes_of_its_own_folder() {
    let mode = |words: &str| {
        format!("description = 'x'\n[nodes.main]\ntype = 'agent'\ninstruction = '{words}'\n")
    };
    let (first, second) = (mode("Of the first."), mode("Of the second."));
    let project = Project::new(&[
        (".pairls/workflows/own.toml", &first),
        ("../second/.pairls/workflows/own.toml", &second),
        ("../second/a.txt", "a\n"),
    ]);
    project.model.respond_with(|_| Reply::text("Done."));
    let mut editor = Editor::start_as(&project, Kind::VsCode, |params| {
        let folder = json!({ "name": "second", "uri": project.uri("../second") });
        params["workspaceFolders"].as_array_mut().unwrap().push(folder);
    });
    let status =
        editor.run(json!({ "prompt": "go", "mode": "own", "uri": project.uri("../second/a.txt") }));
    editor.run(json!({ "prompt": "more", "mode": "own", "conversation": status["conversation"] }));
    assert_has(project.model.heard("system").concat(), "Of the second.");
    editor.command("steer", json!("and more"));
    editor.finish();
    assert_has(project.model.heard("system").concat(), "Of the second.");
}
