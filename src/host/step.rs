//! What a workflow tells of its steps and their results.

use serde::{Deserialize, Serialize};

use crate::text::position::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub(crate) enum StepState {
    Running,
    Done,
    Failed,
    Cancelled,
}

/// For a place that takes only one text.
pub(crate) fn step_heading(name: &str, title: Option<&String>) -> String {
    title.map_or_else(|| name.to_owned(), |title| format!("{name}: {title}"))
}

/// One of several tries at the same work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Attempt {
    pub(crate) number: usize,
    /// Such as `check passed, 4 lines changed`.
    pub(crate) summary: String,
    /// Why it should not be trusted.
    pub(crate) flag: Option<String>,
    pub(crate) chosen: bool,
    pub(crate) reward: f64,
    /// The reward against the others', in standard deviations.
    pub(crate) advantage: f64,
}

/// A reviewer's remark, which becomes a diagnostic.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Finding {
    #[serde(default)]
    pub(crate) id: String,
    pub(crate) uri: String,
    /// The name to show.
    pub(crate) path: String,
    pub(crate) range: Range,
    pub(crate) severity: Severity,
    pub(crate) message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    Critical,
    Major,
    Minor,
}

impl Severity {
    pub(crate) fn name(self) -> &'static str {
        ["critical", "major", "minor"][self as usize]
    }
}

impl std::fmt::Display for Attempt {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            formatter,
            "{}. {}{}",
            self.number,
            self.summary,
            if self.chosen { " (chosen)" } else { "" }
        )?;
        self.flag.iter().try_for_each(|flag| write!(formatter, "; {flag}"))
    }
}
