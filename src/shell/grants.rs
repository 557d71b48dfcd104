//! What the user has answered "always" to in a workspace. It is kept in their data folder, where
//! no repository can write.

use std::{collections::BTreeMap, io, path::Path};

use serde::{Deserialize, Serialize};

use super::Access;
use crate::settings::stored;

const FILE: &str = "grants.json";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Grants {
    /// Prefixes, as in `commands.allow`.
    pub(super) allow: Vec<String>,
    /// The prefixes of the commands that get the network.
    pub(super) network: Vec<String>,
    /// By the exact command line.
    pub(super) access: BTreeMap<String, Access>,
    /// MCP tools, and hosts on the web.
    pub(crate) external: Vec<String>,
}

impl Grants {
    pub(crate) fn load(root: &Path) -> Self {
        stored::read(root, FILE).unwrap_or_default()
    }

    pub(crate) fn update(root: &Path, change: impl FnOnce(&mut Self)) -> io::Result<()> {
        let mut grants = Self::load(root);
        change(&mut grants);
        stored::write(root, FILE, &grants)
    }

    pub(crate) fn revoke(root: &Path) -> io::Result<()> {
        stored::remove(root, FILE)
    }
}
