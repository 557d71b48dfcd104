//! The shadow as toolchains use it, and on systems that lack a feature.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use serde_json::json;

use crate::{cli::run, permissions::greeter, support::*};

#[test]
fn what_a_command_writes_at_home_stays_in_the_shadow() {
    for project in confined_projects(&[("../home/.tool/cached", "users\n"), ("../home/open/x", "")])
    {
        project.configure("commands.writable = ['~/open']");
        let mut editor = Editor::start(&project);
        let command =
            "cd ~/.tool && cat cached && echo ours | tee cached new ../open/real ~/.newrc";
        assert_eq!(editor.output(command), "users\nours\n");
        assert_eq!(
            project.read("../home/.tool/cached") + &project.read("../home/open/real"),
            "users\nours\n"
        );
        assert!(!project.has("../home/.tool/new") && !project.has("../home/.newrc"));
        assert_eq!(editor.output("cat ~/.tool/*"), "ours\nours\n");

        project.write("../home/.tool/cached", "newer\n");
        assert_eq!(editor.output("cat ~/.tool/*"), "newer\nours\n");
    }
}

#[test]
fn the_real_temporary_folder_can_be_read_and_is_never_changed() {
    let file = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    fs::write(&file, "users\n").unwrap();
    for project in confined_projects(&[]).iter().filter(|project| !project.is_unprivileged()) {
        let command = format!("cat {0}; echo ours > {0}; cat {0}", file.path().display());
        assert_eq!(Editor::start(project).output(&command), "users\nours\n");
        assert_eq!(fs::read_to_string(&file).unwrap(), "users\n");
    }
}

#[test]
fn a_locked_folder_fails_no_later_command() {
    for mut project in shadow_projects(&[("dir/a", "a\n"), ("other/b", "b\n")]) {
        project.drop_privileges();
        let mut editor = Editor::start(&project);
        assert_has(
            editor.bash("echo b > dir/a; chmod 555 dir; chmod 000 other"),
            "joined the proposal: dir/a]",
        );
        editor.call([replace("dir/a", "b", "c")]);
        assert_eq!(editor.output("cat dir/a other/b"), "c\nb\n");
    }
}

#[test]
fn a_file_of_another_group_can_be_written() {
    let project = Project::new(&[("dir/a", "a\n")]);
    project.configure("commands.unasked = 'all'");
    let groups = String::from_utf8(Command::new("id").arg("-G").output().unwrap().stdout).unwrap();
    let other = groups.split_whitespace().nth(1).unwrap_or("12");
    if !project.command("chgrp").args(["-R", other, "."]).status().unwrap().success() {
        return skip("this user has no second group");
    }
    assert_has(
        Editor::start(&project).bash("echo b > dir/a; echo c > dir/c"),
        "joined the proposal: dir/a, dir/c]",
    );
}

#[test]
fn always_gives_the_network_to_a_prefix() {
    for project in confined_projects(&[("get", &format!("#!/bin/bash\n{}\n", greeter()))]) {
        fs::set_permissions(project.path("get"), PermissionsExt::from_mode(0o755)).unwrap();
        let mut editor = Editor::start(&project);
        let (question, _) = editor.call_and_answer(bash("./get add ONE"), json!("always"));
        assert_eq!(question["labels"]["always"], "Always for ./get add");
        assert_eq!(editor.output("./get add TWO"), "hello\n");
        editor.call_and_answer(bash("./get remove TWO"), json!("stop"));
    }
}

/// Has the server's C library refuse user namespaces, or report the first version of Landlock.
#[cfg(target_os = "linux")]
fn without(project: &mut Project, feature: &str) {
    const SHIM: &str = r#"
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <errno.h>
        #include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <sys/prctl.h>
        #include <sys/syscall.h>
        #ifdef NAMESPACES
        __attribute__((constructor)) static void refuse(void) {
            struct sock_filter steps[] = {
                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_unshare, 0, 1),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
            };
            struct sock_fprog filter = { 4, steps };
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
        }
        #endif
        #ifdef RENAMES
        long syscall(long number, long a, long b, long c, long d, long e, long f) {
            if (number == SYS_landlock_create_ruleset && (int) c == 1) return 1;
            return ((long (*)(long, ...)) dlsym(RTLD_NEXT, "syscall"))(number, a, b, c, d, e, f);
        }
        #endif
    "#;
    project.write("../shim.c", SHIM);
    let features = feature.split(' ').map(|name| format!("-D{name}"));
    let mut compiler = project.command("cc");
    assert!(
        compiler
            .args(["-shared", "-fPIC", "../shim.c", "-o", "../shim.so"])
            .args(features)
            .status()
            .unwrap()
            .success()
    );
    project.environment.push(("LD_PRELOAD", project.path("../shim.so").into()));
}

#[cfg(target_os = "linux")]
#[test]
fn with_no_user_namespaces_commands_are_still_confined() {
    let mut project = Project::new(&[
        ("a", "a\n"),
        (".env", "canary"),
        ("../other", "keep\n"),
        ("../home/.netrc", "canary"),
    ]);
    if !can_confine() {
        return;
    }
    without(&mut project, "NAMESPACES");
    project.model.script([Reply::text("OK")]);
    let doctor = run(project.pairls().arg("doctor")).stdout;
    assert_has(&doctor, "in a mirror, confined by Landlock and seccomp");
    assert_has(&doctor, "A seccomp filter refuses user namespaces");

    let (mut editor, real) = (Editor::start(&project), project.root.parent().unwrap().display());
    assert_has(editor.bash("mkdir b && mv a b/ && echo x > $(mktemp)"), "a (moved to b/a)");
    for attempt in [
        format!("cd {real} && echo x > other"),
        format!("cd {real} && cat p*/.env"),
        "cat ~/.netrc".into(),
    ] {
        let result = editor.bash(&format!("({attempt}) 2>/dev/null"));
        assert!(result.contains("the command failed") && !result.contains("canary"), "{result}");
    }
    assert_eq!(project.read("../other"), "keep\n");
    let (question, result) = editor.call_and_answer(bash(&greeter()), json!("continue"));
    assert_has(question["title"].as_str().unwrap(), "with the network");
    assert_has(result, "hello");
}

#[cfg(target_os = "linux")]
#[test]
fn the_first_version_of_landlock_breaks_no_rename() {
    let mut project = Project::new(&[("../other", "keep\n")]);
    if !can_confine() {
        return;
    }
    without(&mut project, "RENAMES");
    let mut editor = Editor::start(&project);
    assert_eq!(
        editor.output("mkdir a b && touch a/x && perl -e 'print rename \"a/x\", \"b/x\"'"),
        "1\n"
    );
    assert_has(editor.bash("echo x > ../other"), "Read-only");

    without(&mut project, "RENAMES NAMESPACES");
    project.model.stay_done();
    assert_has(run(project.pairls().arg("doctor")).stdout, "in a mirror, unconfined");
}

#[test]
fn the_terminal_names_the_install_that_an_accepted_manifest_needs() {
    let project = Project::new(&[("package.json", "{}\n"), ("pnpm-lock.yaml", "")]);
    project.model.will_call([replace("package.json", "{}", "{ \"dependencies\": {} }")]);
    assert_has(run(project.pairls().args(["run", "go", "--apply"])).stderr, "Run `pnpm install`");
}

#[test]
fn a_failure_in_the_mirror_names_the_ignored_files_that_it_lacks() {
    let project = Project::new(&[(".gitignore", ".pnp.*\n"), (".pnp.cjs", "")]);
    project.configure("commands = { shadow = 'mirror', unasked = 'all' }");
    assert_has(
        Editor::start(&project).bash("cat .pnp.cjs"),
        "The copy lacks the ignored .pnp.cjs.",
    );
}
