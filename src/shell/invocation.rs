//! A command to run, and what it may reach.

use std::{collections::BTreeSet, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::launch;

#[derive(Clone, Default)]
pub(crate) struct Invocation {
    pub(crate) command: String,
    pub(crate) timeout_s: Option<u64>,
    pub(crate) access: Access,
    pub(crate) redirect: Option<launch::Redirect>,
    /// It runs in the background.
    pub(crate) is_job: bool,
    /// The user has typed it, so it needs no permission.
    pub(crate) is_users_own: bool,
    /// The folders that it has git move.
    pub(crate) moved_folders: Vec<PathBuf>,
}

/// What a confined command gets beyond its shadow.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Access {
    pub(crate) network: bool,
    /// By their names in the scope.
    pub(crate) secret_files: BTreeSet<String>,
}

impl Invocation {
    pub(crate) fn check(command: &str) -> Result<(), &'static str> {
        // Linux takes no longer argument, and the launcher's has more in it than the command.
        const MAX_BYTES: usize = 48 << 10;
        match command.trim().is_empty() || command.contains('\0') || command.len() > MAX_BYTES {
            true => Err("`command` must be text of at most 48 KiB, and not empty"),
            false => Ok(()),
        }
    }
}

impl Access {
    pub(super) fn covers(&self, other: &Self) -> bool {
        (self.network || !other.network) && self.secret_files.is_superset(&other.secret_files)
    }

    pub(super) fn extend(&mut self, other: &Self) {
        self.network |= other.network;
        self.secret_files.extend(other.secret_files.iter().cloned());
    }

    pub(super) fn describe(&self) -> String {
        let network = self.network.then(|| "the network".to_owned());
        let secrets = self.secret_files.iter().map(|name| format!("the secret file {name}"));
        network.into_iter().chain(secrets).collect::<Vec<_>>().join(" and ")
    }
}
