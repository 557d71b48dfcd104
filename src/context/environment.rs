//! What a model would otherwise spend its first turns finding out.

use std::{
    collections::HashSet,
    path::Path,
    sync::mpsc,
    time::{Duration, Instant},
};

use crate::{
    shell::{Shell, launch, project},
    text::one_line,
    workspace::{FilePath, Ignored, Skip, View, git, is_secret},
};

/// How long a request waits for `git status`.
const GIT_PATIENCE: Duration = Duration::from_millis(400);
/// How many folders are searched for secret files, the outermost first.
const MAX_FOLDERS: usize = 100;
const MAX_LISTED: usize = 60;
const MAX_NAMED: usize = 15;

/// `shell` is there if the agent can run commands.
pub(super) fn describe(view: &View, shell: Option<&Shell>) -> String {
    let (base, deadline) = (view.scope().base(), Instant::now() + GIT_PATIENCE);
    let top = Ignored::new(base).top().map(Path::to_owned);
    let (sender, status) = mpsc::channel();
    if top.is_some() {
        let base = base.clone();
        let arguments =
            ["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules", "--", "."];
        std::thread::spawn(move || sender.send(git::compare(&base, &arguments)));
    }

    let (system, machine) = (std::env::consts::OS, std::env::consts::ARCH);
    let mut facts = vec![format!(
        "System: {system} on {machine}. Date: {}.",
        jiff::ZonedDateTime::now().date()
    )];
    facts.extend(shell.map(|shell| commands(shell.is_confined(view))));
    let entries = view.entries(base, MAX_FOLDERS);
    facts.push(listing(view, &entries));
    facts.extend(toolchains(view, &entries, top.as_deref().unwrap_or(base), shell.is_some()));
    let secrets = entries.iter().filter(|(.., skip)| *skip == Some(Skip::Secret));
    let secrets: Vec<_> = secrets.map(|(path, ..)| view.scope().name(path)).collect();
    if !secrets.is_empty() {
        let to_commands =
            if shell.is_some() { " To commands and git they look deleted." } else { "" };
        facts.push(format!(
            "Secret files, hidden from you: {}.{to_commands}",
            some_of(secrets, MAX_NAMED)
        ));
    }
    facts.push(match &top {
        Some(top) => {
            let status = status.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            repository(view, top, status.ok().flatten())
        }
        None => "This is no git repository.".into(),
    });
    facts.join("\n")
}

/// Those of the workspace, and for any other language, those of the first top folder that has it.
fn toolchains(
    view: &View,
    entries: &[(FilePath, bool, Option<Skip>)],
    top: &Path,
    with_programs: bool,
) -> Vec<String> {
    let base = view.scope().base();
    let below = entries.iter().filter(|(path, is_folder, skip)| {
        *is_folder && skip.is_none() && path.parent() == Some(base)
    });
    let (mut names, mut facts) = (HashSet::new(), Vec::new());
    for folder in [base].into_iter().chain(below.map(|(path, ..)| path).take(MAX_LISTED)) {
        let (place, top) = match folder == base {
            true => (String::new(), top),
            false => (format!("In {}/: ", one_line(&view.scope().name(folder))), &**folder),
        };
        let own =
            project::toolchains(folder, top).into_iter().filter(|own| names.insert(own.name()));
        facts.extend(own.map(|own| format!("{place}{}", own.describe(with_programs))));
    }
    facts
}

fn commands(is_confined: bool) -> String {
    let limits = match is_confined {
        true => {
            "confined: they can read the system, but have no network, and only their writes to the workspace count"
        }
        false => "not confined, so keep them within the workspace",
    };
    format!("Shell: {}. Commands are {limits}.", launch::shell_name())
}

fn listing(view: &View, entries: &[(FilePath, bool, Option<Skip>)]) -> String {
    let names = |wanted: Option<Skip>| -> Vec<String> {
        let top_level = entries.iter().filter(|(path, _, skip)| {
            *skip == wanted && path.parent() == Some(view.scope().base())
        });
        top_level
            .map(|(path, is_folder, _)| view.scope().name(path) + if *is_folder { "/" } else { "" })
            .collect()
    };
    let (mut listed, ignored) = (names(None), names(Some(Skip::Ignored)));
    // If some must go, folders and ordinary files say the most.
    listed.sort_by_key(|name| (name.starts_with('.'), !name.ends_with('/')));
    let listed = if listed.is_empty() { "nothing".into() } else { some_of(listed, MAX_LISTED) };
    match ignored.is_empty() {
        true => format!("Top level: {listed}"),
        false => {
            format!("Top level: {listed}; and ignored by git: {}", some_of(ignored, MAX_NAMED))
        }
    }
}

fn repository(view: &View, top: &Path, status: Option<Vec<u8>>) -> String {
    let scope = view.scope();
    let mut text = format!("Git: on {}", crate::shell::branch(top).unwrap_or_default());
    if top != &**scope.base() {
        text += &format!(", in the repository at {}", top.display());
    }
    let Some(status) = status else { return text + "." };
    let change = |entry: &String| {
        let (state, name) = entry.split_at_checked(3)?;
        let path = top.join(name);
        (!is_secret(&path, false)).then(|| format!("{} {}", state.trim(), scope.name(&path)))
    };
    match git::names(status).iter().filter_map(change).collect::<Vec<_>>() {
        changes if changes.is_empty() => text + ", with no changes.",
        changes => format!("{text}. Changed before this request: {}", some_of(changes, MAX_NAMED)),
    }
}

fn some_of(mut names: Vec<String>, max: usize) -> String {
    if names.len() > max {
        let more = names.drain(max..).count();
        names.push(format!("and {more} more"));
    }
    one_line(&names.join(", "))
}
