//! Commands see the view and change only the proposal, on every kind of shadow.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::{cli::run, support::*};

fn changes(editor: &mut Editor) -> Value {
    editor
        .hunks()
        .iter()
        .map(|hunk| {
            format!("{} {}", hunk["kind"].as_str().unwrap(), hunk["path"].as_str().unwrap())
        })
        .collect()
}

#[test]
fn commands_see_the_view_as_it_changes() {
    for project in shadow_projects(&[
        ("typed", "disk\n"),
        ("edited", "disk\n"),
        ("gone", "x\n"),
        ("old", "moved\n"),
        ("saved", "1\n"),
    ]) {
        let before = project.contents();
        let mut editor = Editor::start(&project);
        editor.open("typed");
        editor.type_over("typed", "disk", "unsaved");
        editor.call([
            replace("edited", "disk", "proposed"),
            delete("gone"),
            rename("old", "sub/new"),
            write("made", "made\n"),
        ]);
        let look = "grep -r . * | sort";
        assert_eq!(
            editor.output(look),
            "edited:proposed\nmade:made\nsaved:1\nsub/new:moved\ntyped:unsaved\n"
        );
        assert_eq!(editor.output("pwd"), format!("{}\n", project.root.display()));
        assert_eq!(project.contents(), before);

        editor.command("reject", json!({}));
        editor.close("typed");
        project.write("saved", "2\n");
        assert_eq!(editor.output(look), "edited:disk\ngone:x\nold:moved\nsaved:2\ntyped:disk\n");
        project.write("edited", "later\n");
        std::fs::remove_file(project.path("typed")).unwrap();
        assert_eq!(
            editor.output(&format!("ls; cat {}/edited", project.root.display())),
            "edited\ngone\nold\nsaved\nlater\n"
        );
    }
}

#[test]
fn what_a_command_changes_joins_the_proposal() {
    let files = [
        (".gitignore", "out/\n"),
        ("text", "a\nb\nc\n"),
        ("run.sh", "true\n"),
        ("dir/a", "a\n"),
        ("dir/b", "b\n"),
        ("dos", "x\r\n"),
        ("same", "s\n"),
    ];
    for project in shadow_projects(&files) {
        project.write("logo", [0, 1]);
        let before = project.contents();
        let mut editor = Editor::start(&project);
        editor.call([replace("text", "a", "A")]);
        let script = "sed -i s/c/C/ text; chmod +x run.sh; rm -r dir; mkdir dir out; echo b > dir/b; echo x > dos; touch same; \
                      printf '\\0\\2' > logo; printf '\\0\\3' > new.bin; echo cached > out/o; ln -s text link";
        assert_has(editor.bash(script), "link (a symbolic link)");
        assert_eq!(
            changes(&mut editor),
            json!([
                "delete dir/a",
                "edit dos",
                "edit logo",
                "create new.bin",
                "edit run.sh",
                "edit text",
                "edit text"
            ])
        );
        assert_eq!(
            editor.output("cat out/o dir/*; ./run.sh; ls link 2>/dev/null || od -An -tx1 logo"),
            "cached\nb\n 00 02\n"
        );
        assert_eq!(project.contents(), before);

        assert_has(editor.accept(json!({})), "Accepted 7 changes");
        assert_eq!(
            [
                editor.text("text"),
                &project.read("logo"),
                &project.read("new.bin"),
                &project.read("dos")
            ],
            ["A\nb\nC\n", "\0\u{2}", "\0\u{3}", "x\n"]
        );
        let is_executable =
            || project.path("run.sh").metadata().unwrap().permissions().mode() & 0o100 != 0;
        assert!(is_executable() && !project.has("out") && !project.has("dir/a"));
        editor.undo();
        assert!(!is_executable());
        assert_eq!(project.contents(), before);
    }
}

#[test]
fn a_commands_change_is_merged_with_typing_and_never_hides_a_later_save() {
    for project in shadow_projects(&[("f", "1\n2\n3\n"), (".gitignore", "local\n")]) {
        let mut editor = Editor::start(&project);
        editor.open("f");
        editor.begin_calls([bash(
            "echo started; sleep 0.5; sed -i s/3/three/ f; echo shadow > local",
        )]);
        editor.wait_event("tool-output");
        editor.type_over("f", "1", "one");
        editor.finish_calls(1);
        assert_eq!(editor.output("cat f local"), "one\n2\nthree\nshadow\n");

        editor.command("reject", json!({}));
        editor.close("f");
        project.write("f", "saved\n");
        project.write("local", "mine\n");
        assert_eq!(editor.output("cat f; grep -s shadow local || true"), "saved\n");
    }
}

#[test]
fn a_proposed_ignore_file_counts_and_a_flood_of_files_is_dropped() {
    for project in shadow_projects(&[]) {
        let mut editor = Editor::start(&project);
        editor.call([
            write(".gitignore", "dist/\n"),
            bash("mkdir dist __pycache__; touch dist/a __pycache__/b"),
        ]);
        assert_has(editor.bash("mkdir many; cd many; touch $(seq 1001)"), "more than 1000 files");
        assert_eq!(
            (changes(&mut editor), editor.output("ls dist")),
            (json!(["create .gitignore"]), "a\n".into())
        );
    }
}

#[test]
fn git_reads_the_view_and_cannot_write() {
    for project in shadow_projects(&[
        ("a", "a\n"),
        ("sneak.sh", "git -c user.name=x -c user.email=x@example.invalid commit -qam sneaked\n"),
    ]) {
        project.git(&["init", "-q"]);
        project.git(&["add", "."]);
        project.git(&["commit", "-qm", "first"]);
        let before = project.contents();
        let mut editor = Editor::start(&project);
        editor.call([replace("a", "a", "b")]);
        assert_eq!(editor.output("git status --short; git diff | tail -n 1"), " M a\n+b\n");
        assert_has(editor.bash("git commit -am x"), "`git commit` changes the repository");
        assert_has(editor.bash("sh sneak.sh"), "Nothing was committed");
        assert_eq!(editor.output("git log --format=%s"), "first\n");
        assert_eq!(project.contents(), before);
        project.git(&["commit", "-qm", "second", "--allow-empty"]);
        assert_eq!(editor.output("git log --format=%s"), "second\nfirst\n");
    }
}

#[test]
fn a_link_out_of_the_project_cannot_be_written_through() {
    for project in shadow_projects(&[("../other/keep", ""), ("real/a", "a\n")]) {
        symlink("../other", project.path("docs")).unwrap();
        symlink(project.path("real"), project.path("alias")).unwrap();
        let mut editor = Editor::start(&project);
        assert_has(editor.bash("echo x > docs/new.txt"), "the command failed");
        editor.output("echo b > alias/a");
        assert_eq!(
            (changes(&mut editor), &*project.read("real/a"), project.has("../other/new.txt")),
            (json!(["edit real/a"]), "a\n", false)
        );
    }
}

#[test]
fn runs_at_once_have_shadows_of_their_own() {
    for project in shadow_projects(&[("f", "disk\n")]) {
        let mut editor = Editor::start(&project);
        project
            .model
            .script([Reply::calls([replace("f", "disk", "first"), bash("cat f; sleep 60")])]);
        editor.command("run", json!("one"));
        editor.wait(|message| message["params"]["value"]["output"] == "first\n");
        project.model.will_call([replace("f", "disk", "second"), bash("cat f")]);
        editor.run(json!("two"));
        assert!(project.model.heard("tool")[1].starts_with("second\n"));
        assert_has(run(project.pairls().arg("clean")).stdout, "Kept 1 shadow in use");
    }
}

#[test]
fn the_cache_has_a_cap_and_can_be_cleaned() {
    for project in shadow_projects(&[(".gitignore", "out\n")]) {
        let mut editor = Editor::start(&project);
        let (fill, is_warm) = ("head -c 3000000 /dev/zero > out", "ls out 2>/dev/null | wc -l");
        editor.output(fill);
        assert_eq!(editor.output(is_warm), "1\n");
        assert_has(run(project.pairls().arg("clean")).stdout, "Freed 2.9 MiB");
        assert_eq!(editor.output(is_warm), "0\n");
    }
    let project = Project::new(&[(".gitignore", "out\n")]);
    project.configure("commands = { unasked = 'all', cache_mb = 2 }");
    let mut editor = Editor::start(&project);
    editor.output("head -c 3000000 /dev/zero > out");
    assert_eq!(editor.output("ls"), "");
}

#[test]
fn auto_falls_back_on_the_mirror_and_says_so() {
    // The overlay's layers would lie inside the workspace, which the kernel refuses.
    let mut project = Project::new(&[("a", "a\n")]);
    project.environment.push(("XDG_CACHE_HOME", project.path("cache").into()));
    project.configure("commands.unasked = 'all'");
    if can_confine() {
        let mut editor = Editor::start(&project);
        assert_has(editor.bash("cat a"), "a\n[Exit code 0]\n[It ran in a copy");
        editor.wait_message(
            "Commands run in a copy of the workspace, because mounting the overlay failed",
        );
        project.configure("commands.shadow = 'overlay'");
        assert_has(editor.bash("cat a"), "`commands.shadow` is \"overlay\", but");
    }
}

#[test]
fn output_built_from_a_rejected_edit_is_dropped() {
    for project in shadow_projects(&[(".gitignore", "dist/\n"), ("a", "1\n\n2\n")]) {
        let mut editor = Editor::start(&project);
        editor.output("mkdir dist; echo kept > dist/earlier; sleep 0.1");
        editor.call([replace("a", "1\n\n2", "one\n\ntwo"), bash("cp a dist/a")]);
        assert_eq!(editor.output("ls dist"), "a\nearlier\n");
        let id = editor.hunks()[0]["id"].take();
        editor.command("reject", json!({ "hunks": [id] }));
        assert_eq!(editor.output("ls dist"), "earlier\n");
    }
}

#[test]
fn tracked_files_are_source_whatever_ignores_them() {
    let files = [
        (".gitignore", "gen/\n"),
        (".ignore", "data/\n"),
        ("gen/a", "a\n"),
        ("data/b", "b\n"),
        (".npmrc", "save-exact=true\n"),
    ];
    for project in shadow_projects(&files) {
        project.git(&["init", "-q"]);
        project.git(&["add", "-f", "."]);
        let mut editor = Editor::start(&project);
        editor.output("git diff --exit-code && echo x | tee -a gen/a data/b gen/output");
        assert_eq!(changes(&mut editor), json!(["edit data/b", "edit gen/a"]));
    }
}

#[test]
fn git_only_reads_a_repository_that_lies_outside_the_workspace() {
    let commit =
        "git -c user.name=x -c user.email=x@example.invalid commit -q --allow-empty -m sneaked\n";
    for settings in ["commands.unasked = 'all'", "commands = { unasked = 'all', sandbox = false }"]
    {
        let project = Project::new(&[("sneak.sh", commit)]);
        project.configure(settings);
        project.git(&["init", "-q", ".."]);
        project.git(&["commit", "-qm", "first", "--allow-empty"]);
        let mut editor = Editor::start(&project);
        editor.bash("sh sneak.sh");
        assert_eq!(
            [editor.output("git log --format=%s"), project.git(&["log", "--format=%s"])],
            ["first\n"; 2]
        );
    }
}

#[test]
fn half_of_a_swap_of_file_and_folder_is_never_proposed() {
    for project in shadow_projects(&[("d/x", "x\n")]) {
        let mut editor = Editor::start(&project);
        assert_has(editor.bash("mv d/x t; rmdir d; mv t d"), "cannot trade places");
        assert_eq!((changes(&mut editor), editor.output("cat d/x")), (json!([]), "x\n".into()));
    }
}

#[test]
fn text_that_a_command_may_have_missed_is_newer_than_its_output() {
    for project in
        shadow_projects(&[(".gitignore", "built\n"), ("saved", "1\n"), ("restored", "1\n")])
    {
        let mut editor = Editor::start(&project);
        let script = "cp -p restored $TMPDIR/r; echo 2 > restored; cat saved; sleep 1; touch built; cp -p $TMPDIR/r restored";
        editor.begin_calls([bash(script)]);
        editor.wait_event("tool-output");
        project.write("saved.new", "2\n");
        std::fs::rename(project.path("saved.new"), project.path("saved")).unwrap();
        editor.finish_calls(1);
        editor.output("test saved -nt built && test restored -nt built");
    }
}
