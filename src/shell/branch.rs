//! Which git branch a workspace is on.

use std::path::Path;

use crate::workspace::git;

const DETACHED: &str = "a detached HEAD";

/// `None` outside git. Commits on a detached `HEAD` are no switch, so those all have one name.
pub(crate) fn branch(root: &Path) -> Option<String> {
    let head = git::real_folders(root)?.0.join("HEAD");
    let head = std::fs::read_to_string(head.is_file().then_some(head)?).ok()?;
    Some(head.trim().strip_prefix("ref: refs/heads/").unwrap_or(DETACHED).to_owned())
}

/// Whether a branch that `HEAD` was on no longer exists, as after it was renamed.
pub(crate) fn is_branch_gone(root: &Path, name: &str) -> bool {
    let arguments = ["for-each-ref", "--count=1", &format!("refs/heads/{name}")];
    name != DETACHED && git::read(root, &arguments).is_some_and(|listed| listed.is_empty())
}
