//! Whether the user trusts what a workspace's own files set. Trust is given to exact values, and
//! lapses when they change.

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::stored;

pub(super) const SETTINGS: &str = ".pairls/config.toml";
const RECORD: &str = "trusted.json";

/// Format 1 kept a hash of these settings alone.
const FORMAT_1_RECORD: &str = "trust.json";
const FORMAT_1_KEYS: [&str; 8] =
    ["providers", "discover", "allow_secret_files", "check", "commands", "hooks", "mcp", "web"];

/// What one file of a workspace sets that needs trust.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Sensitive {
    workspace: PathBuf,
    pub(crate) file: String,
    values: Value,
    /// Those of the values that do not count without trust.
    shown: Value,
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// For whoever looks through the folder.
    workspace: String,
    /// By file.
    sha256: BTreeMap<String, String>,
}

impl Sensitive {
    /// `None` if there are no `values`.
    pub(crate) fn new(workspace: &Path, file: &str, values: Map<String, Value>) -> Option<Self> {
        (!values.is_empty()).then(|| {
            let (values, shown) = (values.clone().into(), values.into());
            Self { workspace: workspace.to_owned(), file: file.to_owned(), values, shown }
        })
    }

    pub(super) fn showing(self, shown: Map<String, Value>) -> Self {
        Self { shown: shown.into(), ..self }
    }

    pub(crate) fn is_trusted(&self) -> bool {
        stored::read::<Record>(&self.workspace, RECORD)
            .is_some_and(|record| record.sha256.get(&self.file) == Some(&hash(&self.values)))
    }

    pub(crate) fn trust(&self) -> io::Result<()> {
        let mut record = stored::read::<Record>(&self.workspace, RECORD).unwrap_or_default();
        record.workspace = self.workspace.display().to_string();
        record.sha256.insert(self.file.clone(), hash(&self.values));
        stored::write(&self.workspace, RECORD, &record)?;
        if self.file == SETTINGS {
            stored::remove(&self.workspace, FORMAT_1_RECORD)
        } else {
            Ok(())
        }
    }

    /// `key = value` lines, with nothing left out.
    pub(crate) fn describe(&self) -> String {
        let lines =
            super::flatten(&self.shown).into_iter().map(|(key, value)| format!("{key} = {value}"));
        lines.collect::<Vec<_>>().join("\n")
    }
}

/// The keys of a workspace's `settings`, as they are in its file, that a format 1 record trusts.
pub(super) fn trusted_in_format_1(workspace: &Path, settings: &Value) -> &'static [&'static str] {
    let value = |key: &&str| Some(((*key).to_owned(), settings.get(key)?.clone()));
    let values = FORMAT_1_KEYS.iter().filter_map(value).collect();
    let record = stored::read::<Value>(workspace, FORMAT_1_RECORD);
    if record.is_some_and(|record| record["sha256"] == hash(&Value::Object(values))) {
        &FORMAT_1_KEYS
    } else {
        &[]
    }
}

fn hash(values: &Value) -> String {
    let mut values = values.clone();
    values.sort_all_objects();
    stored::sha256(values.to_string().as_bytes())
}

pub(crate) fn revoke(workspace: &Path) -> io::Result<()> {
    stored::remove(workspace, RECORD).and_then(|()| stored::remove(workspace, FORMAT_1_RECORD))
}
