//! Finding a folder's git repository, and asking git about it.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use crate::text::decode;

/// The work tree that `folder` is in.
pub(crate) fn top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

/// The work tree's own git folder, and the shared one.
pub(crate) fn real_folders(folder: &Path) -> Option<(PathBuf, PathBuf)> {
    let top = top(folder)?;
    let follow = |file: PathBuf, from: &Path| {
        let text = fs::read_to_string(file.is_file().then_some(file)?).ok()?;
        dunce::canonicalize(from.join(text.trim().trim_start_matches("gitdir: "))).ok()
    };
    let own = follow(top.join(".git"), top).unwrap_or_else(|| top.join(".git"));
    let shared = follow(own.join("commondir"), &own).unwrap_or_else(|| own.clone());
    Some((own, shared))
}

/// The output, if git succeeds. Not for a command that compares the files' contents.
pub(crate) fn read(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    run(folder, arguments, &[])
}

/// As [`read`], for a command that compares files, and so would run the repository's filters.
pub(crate) fn compare(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let listed = names(read(folder, &["config", "-z", "--show-scope", "--name-only", "--list"])?);
    let is_repositorys = |entry: &&[String]| {
        !["global", "system"].contains(&&*entry[0]) && entry[1].starts_with("filter.")
    };
    let filters: Vec<_> =
        listed.chunks_exact(2).filter(is_repositorys).map(|entry| &*entry[1]).collect();
    run(folder, arguments, &filters)
}

/// Its first two numbers.
pub(super) fn version() -> Option<(u32, u32)> {
    let output = read(&std::env::temp_dir(), &["version"])?;
    let text = decode(&output).text;
    let mut numbers = text.split_whitespace().nth(2)?.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

/// The entries of an output that `-z` asked for.
pub(crate) fn names(output: Vec<u8>) -> Vec<String> {
    decode(&output).text.split_terminator('\0').map(Into::into).collect()
}

/// A repository's settings can name programs to run, which opening it must not do.
fn run(folder: &Path, arguments: &[&str], emptied_keys: &[&str]) -> Option<Vec<u8>> {
    let mut git = Command::new("git");
    git.args(["-c", "core.fsmonitor=false", "--no-optional-locks"]).args(arguments);
    for (index, key) in emptied_keys.iter().enumerate() {
        git.env(format!("GIT_CONFIG_KEY_{index}"), key)
            .env(format!("GIT_CONFIG_VALUE_{index}"), "");
        git.env("GIT_CONFIG_COUNT", (index + 1).to_string());
    }
    // With no protocol allowed, a partial clone cannot fetch what it lacks.
    git.env("GIT_ALLOW_PROTOCOL", "none").current_dir(folder).stdin(Stdio::null());
    git.output().ok().filter(|output| output.status.success()).map(|output| output.stdout)
}
