//! What is ignored, compared with git itself.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::*;

fn listed(editor: &mut Editor) -> BTreeSet<String> {
    let listing = editor.call([("find_files", json!({ "pattern": "*" }))]).remove(0);
    listing.lines().take_while(|line| *line != "No files match.").map(Into::into).collect()
}

fn random_rules(random: &mut fastrand::Rng) -> String {
    const PARTS: [&str; 19] = [
        "a",
        "b",
        "B",
        "c.o",
        "d e",
        "*",
        "**",
        "*.o",
        "?",
        "[ab]",
        "[!a]",
        "{a,b}",
        "a*",
        "\\#x",
        "#x",
        "[[:upper:]]",
        "a**",
        "\\!y",
        "[",
    ];
    let mut rule = |_| {
        let parts: Vec<_> = (0..random.choice([1, 1, 2, 3]).unwrap())
            .map(|_| random.choice(PARTS).unwrap())
            .collect();
        let start = random.choice(["", "", "", "!", "!", "/", "!/"]).unwrap();
        let end = random.choice(["\n", "\n", "\n", "/\n", "  \n", "\r\n"]).unwrap();
        format!("{start}{}{end}", parts.join("/"))
    };
    (0..4).map(&mut rule).collect()
}

/// `IGNORE_CASES` sets the number of repositories, and `IGNORE_SEED` the first.
#[test]
fn searches_list_what_git_lists() {
    let number =
        |name, default: u64| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = number("IGNORE_SEED", 0);
    for seed in first..first + number("IGNORE_CASES", 30) {
        let random = &mut fastrand::Rng::with_seed(seed);
        // In every third, the workspace is a folder of the repository.
        let project = Project::named(if seed % 3 == 0 { "top/package" } else { "top" }, &[]);
        let top = if seed % 3 == 0 { "../" } else { "" };
        project.git(&["init", "-q", if top.is_empty() { "." } else { top }]);
        project.git(&["config", "core.ignoreCase", &(seed % 5 == 0).to_string()]);
        let mut names = Vec::new();
        for _ in 0..25 {
            let folders: String = (0..random.usize(..3))
                .map(|_| random.choice(["a/", "b/", "d e/"]).unwrap())
                .collect();
            let name = folders.clone()
                + random.choice(["a", "B", "c.o", "ab", "#x", "!y", "{a,b}", "["]).unwrap();
            let is_taken = |name: &str| {
                project.has(name) || project.path(name).ancestors().any(|above| above.is_file())
            };
            if !(is_taken(&name) || seed % 5 == 0 && name.ends_with('B')) {
                project.write(&name, "x\n");
                names.push(name);
                if random.usize(..4) == 0 {
                    project.write(&format!("{folders}.gitignore"), random_rules(random));
                }
            }
        }
        // A workspace that is ignored as a whole starts afresh, which git does not.
        for file in [format!("{top}.gitignore"), format!("{top}.git/info/exclude")] {
            project.write(&file, random_rules(random) + "!/package/\n");
        }
        project.write_home(".config/git/ignore", &random_rules(random));
        project.write(".ignore", "*\n");
        project.git(&[
            "--literal-pathspecs",
            "add",
            "-f",
            "--",
            &names[0],
            &names[names.len() - 1],
        ]);

        let expected =
            project.git(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
        let expected: BTreeSet<_> = expected.split_terminator('\0').map(String::from).collect();
        let found = listed(&mut Editor::start(&project));
        if let Some(name) = found.symmetric_difference(&expected).next() {
            let rule = project.command("git").args(["check-ignore", "-vn", name]).output().unwrap();
            panic!("seed {seed}: for git, {}", String::from_utf8_lossy(&rule.stdout));
        }
    }
}

#[test]
fn rules_from_above_the_project_hide_nothing() {
    let cases =
        [(true, false, "*"), (true, true, "*"), (false, true, "*"), (false, true, "*\n!*/")];
    for (has_own, has_outer, rules) in cases {
        for project in shadow_projects(&[
            ("../.gitignore", rules),
            (".gitignore", "*.log\n"),
            ("a.txt", "a\n"),
            ("b.log", ""),
        ]) {
            for (folder, _) in
                [(".", has_own), ("..", has_outer)].into_iter().filter(|(_, has)| *has)
            {
                project.git(&["init", "-q", folder]);
            }
            let mut editor = Editor::start(&project);
            assert_has(
                editor.bash("echo b > a.txt; echo c > c.txt; echo d > d.log"),
                "joined the proposal: a.txt, c.txt]",
            );
            assert_eq!(
                listed(&mut editor),
                [".gitignore", "a.txt", "c.txt"].map(String::from).into()
            );
        }
    }
}

#[test]
fn a_nested_repository_has_its_own_rules_and_a_named_folder_has_none() {
    let project = Project::new(&[
        (".gitignore", "*.o\nbuild/\n"),
        ("a.o", ""),
        ("sub/b.o", ""),
        ("build/.gitignore", "*\n"),
        ("build/c.o", ""),
    ]);
    project.git(&["init", "-q"]);
    project.git(&["init", "-q", "sub"]);
    let mut editor = Editor::start(&project);
    assert_eq!(listed(&mut editor), [".gitignore", "sub/b.o"].map(String::from).into());
    assert_eq!(
        editor.call([("find_files", json!({ "pattern": "*.o", "path": "build" }))])[0],
        "build/c.o\n"
    );
}
