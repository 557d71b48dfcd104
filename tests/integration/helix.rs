//! A real Helix, which has no plugin, set up by `pairls config helix`.

use std::path::Path;

use serde_json::json;

use crate::{cli::run, support::*};

const LANGUAGES: &str = "../home/.config/helix/languages.toml";

fn project(files: &[(&str, &str)]) -> Option<Project> {
    let (helix, mut project) = (program("PAIRLS_TEST_HELIX")?, Project::new(files));
    let folders = [&helix, Path::new(env!("CARGO_BIN_EXE_pairls"))]
        .map(|program| program.parent().unwrap().to_owned());
    let path =
        std::env::join_paths(folders.into_iter().chain(["/usr/bin", "/bin"].map(Into::into)));
    project.environment.push(("PATH", path.unwrap()));
    Some(project)
}

fn set_up(project: &Project, languages: &[&str]) -> String {
    let output = run(project.pairls().args(["config", "helix"]).args(languages));
    assert_eq!(output.code, 0, "{}", output.stderr);
    project.write(LANGUAGES, &output.stdout);
    output.stdout
}

/// Opens the code actions, and picks the one with this title.
#[track_caller]
fn choose(helix: &Terminal, title: &str) {
    helix.press(&["Space", "a"]);
    let screen = helix.wait_for(&format!(" pairls: {title}"));
    let rows: Vec<_> =
        screen.lines().take(33).filter_map(|row| Some(row.split_once(" pairls: ")?.1)).collect();
    let is_it = |row: &&str| row.split("  ").next().unwrap().trim_end_matches(['▐', ' ']) == title;
    let index =
        rows.iter().position(is_it).unwrap_or_else(|| panic!("{title} is not in:\n{screen}"));
    helix.press(&[vec!["C-n"; index], vec!["Enter"]].concat());
}

/// Closes the popup that shows `text`. A key right after Escape would make an Alt chord with it.
fn close(helix: &Terminal, text: &str) {
    helix.wait_until("the popup to close", |screen| {
        !screen.contains(text) || {
            helix.press(&["Escape"]);
            std::thread::sleep(std::time::Duration::from_millis(200));
            false
        }
    });
}

#[test]
fn the_configuration_keeps_every_other_server() {
    let Some(project) = project(&[]) else { return };
    project.write(LANGUAGES, "# mine\n[[language]]\nname = 'rust'\nlanguage-servers = [{ name = 'rust-analyzer', except-features = ['format'] }]\n");
    let servers = |language: &str| {
        let report = anstream::adapter::strip_str(
            &run(project.command("hx").args(["--health", language])).stdout,
        )
        .to_string();
        let rows = report.lines().skip(1).take_while(|row| row.starts_with(' '));
        rows.map(|row| row.split_whitespace().nth(1).unwrap().to_owned()).collect::<Vec<_>>()
    };
    let languages = ["rust", "python", "typescript", "html", "agda"];
    let before = languages.map(servers);
    let config = set_up(&project, &[]);
    assert_eq!(
        languages.map(servers),
        before.map(|servers| [servers, vec!["pairls:".into()]].concat())
    );
    assert!(
        config.contains("# mine") && config.contains("except-features") && !config.contains('…')
    );
    assert_eq!(set_up(&project, &[]), config);
}

#[test]
fn ask_watch_type_accept_reject_and_undo() {
    let text = "one = 1\ntwo = 2\nthree = 3\nfour = 4\n";
    let Some(project) = project(&[("a.py", text), (".git/HEAD", "")]) else { return };
    project.configure("commands.unasked = 'allowed'");
    project.write("../home/.config/helix/config.toml", "[editor]\nend-of-line-diagnostics = 'hint'\n[editor.lsp]\ndisplay-progress-messages = true\n");
    project.write(LANGUAGES, "[[language]]\nname = 'python'\nlanguage-servers = []\n");
    set_up(&project, &["python"]);
    let Some(helix) = Terminal::start(&project, "hx a.py") else { return };
    // Helix refuses the command until the server has started.
    helix.wait_for("four = 4");
    helix.wait_until("the server", |screen| {
        screen.contains(" pairls: Explain") || {
            helix.press(&["Space", "a"]);
            std::thread::sleep(std::time::Duration::from_millis(200));
            false
        }
    });
    close(&helix, "pairls: Explain");
    helix.press(&[r#":lsp-workspace-command pairls.run "Shout the ends""#, "Enter"]);

    let todos = |first, second| {
        (
            "write_todos",
            json!({ "todos": [{ "content": "First end", "status": first }, { "content": "Last end", "status": second }] }),
        )
    };
    project.model.script([Reply::calls([
        todos("in_progress", "pending"),
        replace("a.py", "one = 1", "ONE = 1"),
    ])]);
    helix.wait_for("0% pairls ⋅ First end");
    helix.press(&["ggjA", "0", "Escape"]);
    helix
        .wait_until("the typing", |screen| screen.contains("two = 20") && screen.contains(" NOR "));
    project.model.script([Reply::calls([
        todos("completed", "in_progress"),
        replace("a.py", "four", "FOUR"),
    ])]);
    helix.wait_for("50% pairls ⋅ Last end");

    project.model.will_call([todos("completed", "completed"), bash("cat a.py")]);
    helix.wait_for("Run this command");
    choose(&helix, "Run once · cat a.py");
    helix.wait_until("both hints", |screen| {
        screen.contains("Proposed: ONE = 1") && screen.contains("Proposed: FOUR = 4")
    });
    helix.wait_for("Proposed 2 changes in a.py");
    assert_has(project.model.heard("tool").pop().unwrap(), "ONE = 1\ntwo = 20\n");

    helix.press(&["gg", "Space", "k"]);
    helix.wait_for("+ONE = 1");
    close(&helix, "+ONE = 1");
    choose(&helix, "Show conversation");
    helix.wait_for("[x] First end");
    helix.press(&[":buffer-close", "Enter"]);
    helix.wait_for("three = 3");
    helix.press(&["4gg"]);
    choose(&helix, "Reject");
    helix.wait_until("the rejected hint to go", |screen| !screen.contains("FOUR"));
    helix.press(&["gg"]);
    choose(&helix, "Accept");
    let screen = helix.wait_for("Accepted 1 change. Unsaved: a.py");
    assert!(!screen.contains("one = 1") && screen.contains("ONE = 1"), "{screen}");
    choose(&helix, "Undo accept");
    helix.wait_until("the undo", |screen| {
        screen.contains("one = 1")
            && screen.contains("Proposed: ONE = 1")
            && screen.contains("two = 20")
    });
    assert_eq!(project.read("a.py"), text);
}
