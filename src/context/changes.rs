//! The current diff: the view against git's `HEAD`, or with no git against the disk.

use std::{collections::BTreeSet, fmt::Write};

use crate::{
    text::decode,
    workspace::{File, FilePath, View, git},
};

const MAX_FILES: usize = 200;

/// Git only lists and reads, so that no diff driver runs and no secret file is shown.
pub(crate) fn diff(view: &View) -> String {
    let scope = view.scope();
    let git = |arguments: &[&str]| git::read(scope.base(), arguments);
    let arguments =
        ["diff-index", "--name-only", "--relative", "--ignore-submodules", "-z", "HEAD"];
    let tracked = git::compare(scope.base(), &arguments);
    let untracked =
        tracked.as_ref().and_then(|_| git(&["ls-files", "--others", "--exclude-standard", "-z"]));
    let listed: Vec<_> =
        tracked.clone().into_iter().chain(untracked).flat_map(git::names).collect();
    let names = listed.iter().filter(|name| !scope.is_link(name));
    let mut paths: BTreeSet<FilePath> = names.filter_map(|name| scope.resolve(name).ok()).collect();
    paths.extend(
        view.texts()
            .differing()
            .map(|(path, _)| path.clone())
            .filter(|path| scope.check(path).is_ok()),
    );
    // An agent that has artifacts gets them by themselves.
    paths.retain(|path| !view.guards(path));

    let mut diff = String::new();
    for path in paths.iter().take(MAX_FILES) {
        let name = scope.name(path);
        let old = match tracked {
            Some(_) => git(&["cat-file", "blob", &format!("HEAD:./{name}")]),
            None => File::read(path).and_then(|file| file.bytes()),
        };
        let text = |bytes: Option<Vec<u8>>| decode(&bytes.unwrap_or_default()).as_written().ok();
        if let Some((old, new)) = text(old).zip(text(view.file(path).and_then(|file| file.bytes())))
        {
            let lines = similar::TextDiff::configure()
                .timeout(std::time::Duration::from_secs(1))
                .diff_lines(&old, &new);
            _ = write!(diff, "{}", lines.unified_diff().header(&name, &name));
        }
    }
    if paths.len() > MAX_FILES {
        _ = writeln!(diff, "(and {} more files)", paths.len() - MAX_FILES);
    }
    diff
}
