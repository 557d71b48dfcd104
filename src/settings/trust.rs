//! Whether the user trusts a workspace's own settings. Trust is given to exact values, and lapses
//! when they change.

use std::{
    io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::stored;

const FILE: &str = "trust.json";

/// The keys of a workspace's file that need trust, with their values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Sensitive {
    pub(super) workspace: PathBuf,
    pub(super) values: Value,
}

#[derive(Serialize, Deserialize)]
struct Record {
    /// For whoever looks through the folder.
    workspace: String,
    sha256: String,
}

impl Sensitive {
    pub(crate) fn is_trusted(&self) -> bool {
        stored::read::<Record>(&self.workspace, FILE)
            .is_some_and(|record| record.sha256 == self.hash())
    }

    pub(crate) fn trust(&self) -> io::Result<()> {
        stored::write(
            &self.workspace,
            FILE,
            &Record { workspace: self.workspace.display().to_string(), sha256: self.hash() },
        )
    }

    /// `key = value` lines, with nothing left out.
    pub(crate) fn describe(&self) -> String {
        let lines =
            super::flatten(&self.values).into_iter().map(|(key, value)| format!("{key} = {value}"));
        lines.collect::<Vec<_>>().join("\n")
    }

    fn hash(&self) -> String {
        let mut values = self.values.clone();
        values.sort_all_objects();
        stored::sha256(values.to_string().as_bytes())
    }
}

pub(crate) fn revoke(workspace: &Path) -> io::Result<()> {
    stored::remove(workspace, FILE)
}
