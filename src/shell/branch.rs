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

/// Whether the branch that `HEAD` was on is gone and the present one exists, as after a rename.
pub(crate) fn is_branch_renamed(root: &Path, name: &str) -> bool {
    let exists = |name: &str| git::read(root, &["rev-parse", "--verify", name]).is_some();
    name != DETACHED && !exists(&format!("refs/heads/{name}")) && exists("HEAD")
}
