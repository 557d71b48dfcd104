//! Which git branch a workspace is on.

use std::path::Path;

use crate::workspace::git;

/// `None` outside git. Commits on a detached `HEAD` are no switch, so those all have one name.
pub(crate) fn branch(root: &Path) -> Option<String> {
    let head = git::real_folders(root)?.0.join("HEAD");
    let head = std::fs::read_to_string(head.is_file().then_some(head)?).ok()?;
    Some(head.trim().strip_prefix("ref: refs/heads/").unwrap_or("a detached HEAD").to_owned())
}
