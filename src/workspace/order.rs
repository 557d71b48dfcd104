//! The order in which a proposal's files are reviewed.

use super::{documents::Documents, path::FilePath};

/// Where a workflow's stages keep the documents that they hand each other.
pub(crate) const ARTIFACTS: &str = ".pairls/artifacts";
const REPORT: &str = "report.md";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    /// It explains the rest.
    Report,
    Source,
    Artifact,
    Generated,
}

impl Documents {
    pub(super) fn rank(&self, path: &FilePath) -> Rank {
        let is_artifact = path.parent().is_some_and(|folder| folder.ends_with(ARTIFACTS));
        match is_artifact {
            _ if self.is_generated(path) => Rank::Generated,
            true if path.ends_with(REPORT) => Rank::Report,
            true => Rank::Artifact,
            false => Rank::Source,
        }
    }
}
