//! Instruction files, as people keep them for other agents.

use crate::{cli::run, support::*};

fn assert_in_order(text: &str, parts: &[&str]) {
    let places: Vec<_> = parts
        .iter()
        .map(|part| text.find(part).unwrap_or_else(|| panic!("{part:?} is not in:\n{text}")))
        .collect();
    assert!(places.is_sorted(), "{text}");
}

#[test]
fn a_package_gets_the_instructions_from_its_repositorys_root_down() {
    let project = Project::named(
        "repository/package",
        &[
            (
                "../AGENTS.md",
                "Root rule. See @docs/style.md and `@docs/never.md`, or ask @someone.",
            ),
            ("../docs/style.md", "Style rule. @../AGENTS.md @deeper.md"),
            ("../docs/deeper.md", "Deeper rule."),
            ("../docs/never.md", "Never sent."),
            ("../.github/copilot-instructions.md", "Copilot rule."),
            ("../../AGENTS.md", "Never sent."),
            ("CLAUDE.md", "Package rule."),
            ("CLAUDE.local.md", "Local rule."),
        ],
    );
    project.git(&["init", "-q", ".."]);
    let shown = run(project.pairls().args(["context", "--full"])).stdout;
    assert_in_order(
        &shown,
        &["Root rule", "Style rule", "Deeper rule", "Copilot rule", "Package rule", "Local rule"],
    );
    assert_eq!((shown.matches("Root rule").count(), shown.contains("Never sent")), (1, false));
    let table = run(project.pairls().arg("context")).stdout;
    assert_in_order(
        &table,
        &[
            "AGENTS.md",
            "style.md",
            "deeper.md",
            "copilot-instructions.md",
            "CLAUDE.md",
            "CLAUDE.local.md",
        ],
    );
}

#[test]
fn a_repository_imports_neither_secrets_nor_the_users_files() {
    let project =
        Project::new(&[("AGENTS.md", "@.env @~/diary.md @../home/diary.md"), (".env", "A=canary")]);
    project.write_home("diary.md", "canary");
    project.write_home(".config/pairls/AGENTS.md", "@~/habits.md");
    project.write_home("habits.md", "My own rule.");
    let output = run(project.pairls().args(["context", "--full"]));
    assert!(!output.stdout.contains("canary"), "{}", output.stdout);
    assert_has(output.stdout, "My own rule.");
    assert_has(output.stderr, "outside the workspace");
}

#[test]
fn cursor_rules_apply_always_by_their_globs_or_on_request() {
    let project = Project::new(&[
        (".cursor/rules/a.mdc", "---\ndescription:\nglobs:\nalwaysApply: true\n---\nAlways rule."),
        (
            ".cursor/rules/web/b.mdc",
            "---\r\nglobs: *.{ts,tsx}, web/**\r\nalwaysApply: false\r\n---\r\nScript rule.",
        ),
        (".cursor/rules/c.mdc", "---\ndescription: \"For: migrations\"\n---\nRequested rule."),
        ("src/a.tsx", ""),
        ("src/a.py", ""),
    ]);
    let mut editor = Editor::start(&project);
    let results = editor.call([read("src/a.py"), read("src/a.tsx"), read("src/a.tsx")]);
    let has_rule: Vec<_> = results.iter().map(|result| result.contains("Script rule.")).collect();
    // The reads of one reply run side by side, so either of the two may bring the rule.
    assert!(matches!(has_rule[..], [false, true, false] | [false, false, true]), "{results:?}");
    let first = &project.model.heard("user")[0];
    assert_in_order(first, &["Always rule.", ".cursor/rules/c.mdc: For: migrations"]);
    assert!(!first.contains("Script rule") && !first.contains("Requested rule"), "{first}");
}

#[test]
fn globs_count_in_every_form_that_people_write() {
    for globs in ["[**/*.js, **/*.ts]", "\"*.js\", \"*.ts\"", "\n- *.js\n- *.ts", "['*.ts']"] {
        let rule = format!("---\nglobs: {globs}\n---\nScript rule.");
        let project = Project::new(&[(".cursor/rules/a.mdc", &rule), ("src/a.ts", "")]);
        assert_has(&Editor::start(&project).call([read("/src/a.ts")])[0], "Script rule.");
    }
}

#[test]
fn a_claude_file_that_imports_the_agents_file_adds_to_it() {
    let project = Project::new(&[
        ("AGENTS.md", "Shared rule."),
        ("CLAUDE.md", "@AGENTS.md\nOwn rule. **@a.md** @b.md#part"),
        ("a.md", "Bold rule."),
        ("b.md", "Part rule."),
    ]);
    let shown = run(project.pairls().args(["context", "--full"])).stdout;
    assert_in_order(&shown, &["Shared rule", "Own rule", "Bold rule", "Part rule"]);
    assert_eq!(shown.matches("Shared rule").count(), 1);
}
