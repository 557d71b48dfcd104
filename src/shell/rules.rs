//! Allow and deny rules, applied to each command of a line.
//!
//! Denying catches mistakes, not malice: a script can do what its text does not show. The sandbox
//! is what confines.

use std::path::{Path, PathBuf};

use super::line::{self, Word, program, unwrapped};
use crate::{settings::Commands, workspace::FilePath};

const DENIED: [&str; 13] = [
    "sudo", "doas", "su", "pkexec", "mkfs", "mke2fs", "mkswap", "fdisk", "sfdisk", "parted",
    "wipefs", "diskutil", "diskpart",
];

/// Programs whose name says nothing about what they will do, so "always" takes the whole command.
const OPEN_ENDED: [&str; 16] = [
    "bash", "sh", "zsh", "dash", "eval", "python", "python3", "node", "perl", "ruby", "rm", "mv",
    "find", "sed", "curl", "wget",
];

#[derive(Debug, Default)]
pub(super) struct Verdict {
    denied: Option<String>,
    git_write: Option<String>,
    /// The sources of each `git mv`.
    pub(super) git_moves: Vec<PathBuf>,
    /// The allow rules that the line lacks, or `None` if no rule could cover it.
    pub(super) missing: Option<Vec<String>>,
}

impl Verdict {
    pub(super) fn check(&self, in_shadow: bool) -> Result<(), String> {
        match (&self.denied, &self.git_write) {
            (Some(reason), _) => Err(reason.clone()),
            (None, Some(command)) if in_shadow => Err(format!(
                "`git {command}` changes the repository, and commands run on a throwaway copy of it. \
                 If the user asked for this, run it with `real_workspace`"
            )),
            _ => Ok(()),
        }
    }

    pub(super) fn is_allowed(&self) -> bool {
        self.missing.as_ref().is_some_and(Vec::is_empty)
    }
}

pub(super) fn judge(
    source: &str,
    root: &Path,
    settings: &Commands,
    remembered: &[String],
) -> Verdict {
    let line = line::parse(source);
    let mut verdict = Verdict {
        missing: (!line.is_opaque && !line.writes_file).then(Vec::new),
        ..Verdict::default()
    };
    // `None` after a `cd` to who knows where.
    let mut folder = Some(root.to_owned());
    for words in &line.commands {
        let inner = unwrapped(words);
        let mut stays_inside = false;
        if matches!(program(inner), "cd" | "pushd") {
            let target = inner
                .get(1)
                .map_or_else(std::env::home_dir, |word| place(word, folder.as_deref()?));
            stays_inside = words.len() == 2
                && words[1].is_literal
                && target.as_ref().is_some_and(|target| target.starts_with(root));
            folder = target;
        }
        verdict.denied = verdict
            .denied
            .or_else(|| denial(words, settings, folder.as_deref().unwrap_or(root), root));
        if let Some(folder) = folder.as_ref().filter(|folder| folder.starts_with(root)) {
            verdict.git_write = verdict.git_write.or_else(|| git_write(inner, folder));
            if let ("git", [_, verb, sources @ .., _]) = (program(inner), inner)
                && verb.text == "mv"
            {
                let sources =
                    sources.iter().filter(|word| word.is_literal && !word.text.starts_with('-'));
                let inside =
                    |path: &PathBuf| path.starts_with(root) && path != root && path.is_dir();
                verdict
                    .git_moves
                    .extend(sources.filter_map(|word| place(word, folder)).filter(inside));
            }
        }
        let is_allowed = settings
            .allow
            .iter()
            .chain(remembered)
            .any(|rule| starts_with(words, rule, |word| word.is_literal.then_some(&word.text)));
        if !is_allowed && !stays_inside {
            verdict.missing = verdict.missing.zip(prefix(words)).map(|(mut missing, prefix)| {
                missing.extend((!missing.contains(&prefix)).then_some(prefix));
                missing
            });
        }
    }
    verdict
}

fn starts_with<'a>(
    words: &'a [Word],
    rule: &str,
    text: impl Fn(&'a Word) -> Option<&'a str>,
) -> bool {
    let rule = shlex::split(rule).unwrap_or_default();
    !rule.is_empty()
        && rule.len() <= words.len()
        && rule.iter().zip(words).all(|(wanted, word)| text(word) == Some(wanted))
}

/// The rule that "always" would add.
fn prefix(words: &[Word]) -> Option<String> {
    let is_subcommand = |word: &Word| {
        word.text.starts_with(|first: char| first.is_ascii_lowercase())
            && word
                .text
                .chars()
                .all(|char| char.is_ascii_alphanumeric() || matches!(char, '-' | ':'))
    };
    let length = match words.iter().skip(1).take_while(|word| is_subcommand(word)).count() {
        _ if OPEN_ENDED.contains(&program(words)) || unwrapped(words).len() < words.len() => {
            words.len()
        }
        // `git -C x status` must not allow all of git.
        0 if matches!(program(words), "git" | "cargo" | "npm" | "docker") => words.len(),
        0 => 1,
        2.. if matches!(words[1].text.as_str(), "run" | "exec") => 3,
        _ => 2,
    };
    let words = words.get(..length).filter(|words| words.iter().all(|word| word.is_literal))?;
    shlex::try_join(words.iter().map(|word| word.text.as_str())).ok()
}

fn denial(words: &[Word], settings: &Commands, folder: &Path, root: &Path) -> Option<String> {
    let inner = unwrapped(words);
    let name = program(inner);
    let is_listed = |rule: &&String| {
        [words, inner].into_iter().any(|words| {
            let by_name = |word: &'_ Word| std::ptr::eq(word, &words[0]);
            starts_with(words, rule, |word| Some(&word.text))
                || starts_with(words, rule, |word| {
                    Some(if by_name(word) { program(words) } else { &word.text })
                })
        })
    };
    if let Some(rule) = settings.deny.iter().find(is_listed) {
        return Some(format!("`{rule}` is on the user's deny list"));
    }
    let arguments = || inner.iter().skip(1);
    let writes_device = name == "dd"
        && arguments().any(|word| word.text.starts_with("of=/dev/") && word.text != "of=/dev/null");
    if DENIED.contains(&name.split('.').next().unwrap_or(name)) || writes_device {
        return Some(format!(
            "`{name}` is denied: it takes privileges or writes to a disk directly"
        ));
    }
    let is_recursive = |word: &Word| {
        word.text == "--recursive"
            || (word.text.starts_with('-')
                && !word.text.starts_with("--")
                && word.text.contains(['r', 'R']))
    };
    let removes = (name == "rm" && arguments().any(is_recursive))
        || (name == "find" && arguments().any(|word| word.text == "-delete"));
    let mut targets = arguments()
        .take_while(|word| name != "find" || !word.text.starts_with('-'))
        .filter(|word| !word.text.starts_with('-'))
        .filter_map(|word| place(word, folder));
    let outside = targets.find(|target| removes && !target.starts_with(root))?;
    Some(format!(
        "it would remove {} recursively, which is outside the workspace",
        outside.display()
    ))
}

/// The path that a word names, as far as that can be known.
fn place(word: &Word, folder: &Path) -> Option<PathBuf> {
    let in_home = ["~", "$HOME", "${HOME}"].iter().find_map(|home| word.text.strip_prefix(home));
    let path = match in_home {
        Some(rest) => std::env::home_dir()?.join(rest.trim_start_matches('/')),
        None if word.text.starts_with(['$', '`']) => return None,
        None => folder.join(&word.text),
    };
    // Removing a link leaves its target alone, unless a slash follows it.
    match path.parent().zip(path.file_name()).filter(|_| !word.text.ends_with('/')) {
        Some((parent, name)) => Some(FilePath::resolve(parent).join(name)),
        None => Some(FilePath::resolve(&path).to_path_buf()),
    }
}

/// The subcommand, if this is git making a change that only counts in the user's own repository. What
/// works on files, such as `stash` or `mv`, is of use in the shadow's copy too.
fn git_write(words: &[Word], folder: &Path) -> Option<String> {
    const WRITES: [&str; 14] = [
        "am",
        "cherry-pick",
        "commit",
        "fetch",
        "filter-branch",
        "gc",
        "merge",
        "prune",
        "pull",
        "push",
        "rebase",
        "repack",
        "switch",
        "update-ref",
    ];
    let mut rest =
        words.iter().skip(1).map(|word| word.text.as_str()).filter(|_| program(words) == "git");
    let subcommand = loop {
        match rest.next()? {
            "-C" if rest.next()?.starts_with(['/', '$']) => return None,
            "-c" => _ = rest.next(),
            option if option.starts_with('-') => {}
            subcommand => break subcommand,
        }
    };
    let rest: Vec<_> = rest.collect();
    let has = |words: &[&str]| rest.iter().any(|word| words.contains(word));
    let operands = rest.iter().filter(|word| !word.starts_with('-')).count();
    let writes = match subcommand {
        "checkout" => {
            !has(&["--"])
                && !rest.last().is_some_and(|last| folder.join(last).is_file() || *last == ".")
        }
        "reset" => {
            has(&["--soft"]) || rest.iter().any(|word| word.contains(['~', '^'])) && !has(&["--"])
        }
        "revert" => !has(&["-n", "--no-commit"]),
        "branch" | "tag" => {
            rest.first().is_some_and(|first| !first.starts_with('-'))
                || (operands > 0 && has(&["-d", "-D", "--delete", "-m", "-M", "-f"]))
        }
        "init" => operands == 0,
        "remote" | "submodule" | "notes" => {
            operands > 0 && !has(&["list", "show", "status", "get-url"])
        }
        "config" => {
            has(&["--unset", "unset"]) || (operands > 1 && !has(&["get", "--get", "--file", "-f"]))
        }
        _ => WRITES.contains(&subcommand),
    };
    writes.then(|| subcommand.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(line: &str) -> Verdict {
        let settings =
            serde_json::json!({ "allow": ["pwd", "cargo test", "echo"], "deny": ["npm publish"] });
        judge(line, Path::new("/no/such/project"), &serde_json::from_value(settings).unwrap(), &[])
    }

    #[test]
    fn a_line_is_allowed_only_if_all_of_it_is() {
        for line in [
            "pwd",
            "cargo test -q 'a b' 2>&1 | echo",
            "cd sub && pwd >/dev/null",
            "echo \"$(pwd)\" <in",
            "c'argo' test",
        ] {
            assert!(verdict(line).is_allowed(), "{line}");
        }
        for line in [
            "pwd && touch m",
            "pwd; touch m",
            "pwd|touch m",
            "pwd $(touch m)",
            "pwd `touch m`",
            "pwd\ntouch m",
            "pwd & touch m",
            "echo \"$(touch m)\"",
            "echo <(touch m)",
            "echo ${x:-$(touch m)}",
            "echo <<E\n$(touch m)\nE",
            "pwd > m",
            "pwd >> m",
            "pwd &> m",
            "pwd >&m",
            "pwd > $f",
            "pwd </dev/tcp/x/1",
            "PATH=. pwd",
            "pwd() { touch m; }; pwd",
            "./pwd",
            "cargo tests",
            "cargo",
            "cd .. && pwd",
            "cd $x && pwd",
            "pwd '",
            "pwd\\\nx",
        ] {
            assert!(!verdict(line).is_allowed(), "{line}");
        }
    }

    #[test]
    fn always_remembers_a_narrow_prefix() {
        for (line, rules) in [
            ("pwd && make check -j2 | tail -n 3", &["make check", "tail"][..]),
            ("npm run build --watch", &["npm run build"]),
            ("python3 -m pytest", &["python3 -m pytest"]),
        ] {
            assert_eq!(verdict(line).missing.unwrap(), rules);
        }
        assert_eq!(verdict("$tool x").missing, None);
    }

    #[test]
    fn denied_commands_are_found_wherever_they_are() {
        for line in [
            "sudo ls",
            "pwd && /usr/bin/sudo ls",
            "echo $(sudo ls)",
            "env A=1 timeout 5 sudo ls",
            "bash -lc 'sudo ls'",
            "mkfs.ext4 x",
            "dd of=/dev/sdz",
            "rm -rf /",
            "rm -r ~/x",
            "rm -fR \"$HOME\"",
            "rm --recursive ../other",
            "cd / && rm -rf usr",
            "rm -rf /*",
            "find /etc -delete",
            "nohup npm publish --tag x",
        ] {
            assert!(verdict(line).check(false).is_err(), "{line}");
        }
        for line in [
            "rm -rf target build/*",
            "rm ../file",
            "echo sudo",
            "find . -newer /etc/x -delete",
            "rm -rf \"$scratch\"",
            "npm test",
        ] {
            assert_eq!(verdict(line).check(true), Ok(()), "{line}");
        }
    }

    #[test]
    fn in_the_shadow_git_makes_no_commit_and_no_branch() {
        for line in [
            "git commit -m x",
            "git checkout main",
            "git checkout -b x",
            "git reset HEAD~1",
            "git branch new",
            "git config a b",
        ] {
            assert!(
                verdict(line).check(true).is_err() && verdict(line).check(false).is_ok(),
                "{line}"
            );
        }
        for line in [
            "git log -3",
            "git -C sub add . && git stash && git mv a b && git restore a",
            "git checkout HEAD~1 -- a",
            "git diff HEAD",
            "git branch -a",
            "git stash list",
            "git config user.name",
            "git remote -v",
            "git tag -n 3",
            "cd $(mktemp -d) && git init",
            "git config --file x a b",
        ] {
            assert_eq!(verdict(line).check(true), Ok(()), "{line}");
        }
    }
}
