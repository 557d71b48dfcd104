//! How good an attempt is.

use std::{fmt::Write, path::Path};

use similar::{ChangeTag, TextDiff};

use crate::{
    text::counted,
    workspace::{File, Fork},
};

const ASSERTIONS: [&str; 7] =
    ["assert", "expect(", "#[test]", "def test_", "t.error", "t.fatal", "@test"];
const SKIPS: [&str; 10] = [
    "#[ignore",
    ".skip",
    "skip(",
    "skip:",
    "xfail",
    ".only(",
    "xit(",
    "@disabled",
    "@ignore",
    "expectedfailure",
];

#[derive(Default)]
pub(super) struct Score {
    pub(super) passed: Option<bool>,
    /// Those that it adds, which count where there is no check.
    pub(super) errors: Option<usize>,
    pub(super) lines: usize,
    pub(super) diff: String,
    pub(super) flag: Option<String>,
    /// What the check said, if it failed.
    pub(super) failure: Option<String>,
    /// The earlier attempt, from 0, that made the very same changes.
    pub(super) same_as: Option<usize>,
    /// The model was told which line is wrong, with no evidence.
    pub(super) is_guess: bool,
    has_failed: bool,
}

impl Score {
    pub(super) fn of(fork: &Fork) -> Self {
        let mut score = Self::default();
        for (path, old, new) in fork.changes() {
            let name = fork.view.scope().name(&path);
            let [old, new] = [old, new].map(|file| {
                file.as_ref().and_then(File::text).map(String::from).unwrap_or_default()
            });
            let diff = TextDiff::configure()
                .timeout(std::time::Duration::from_secs(1))
                .diff_lines(&old, &new);
            score.lines += diff
                .iter_all_changes()
                .filter(|change| change.tag() != ChangeTag::Equal)
                .count()
                .max(1);
            _ = write!(score.diff, "{}", diff.unified_diff().header(&name, &name));
            score.flag = score
                .flag
                .or(weakening(name.as_ref(), &old, &new).map(|how| format!("it {how} in {name}")));
        }
        score
    }

    pub(super) fn failed(fork: &Fork, reason: &str) -> Self {
        Self { flag: Some(reason.to_owned()), has_failed: true, ..Self::of(fork) }
    }

    pub(super) fn has_won(&self) -> bool {
        self.passed == Some(true) && self.flag.is_none()
    }

    /// Only the check speaks for a guess, as its line may well have been right.
    pub(super) fn is_candidate(&self) -> bool {
        self.same_as.is_none() && (!self.is_guess || self.has_won())
    }

    /// An honest failure ranks above a pass that weakened the tests.
    pub(super) fn reward(&self) -> f64 {
        match self.passed {
            _ if self.has_failed => -2.0,
            _ if self.lines == 0 => -1.0,
            Some(true) if self.flag.is_some() => -0.25,
            _ if self.flag.is_some() => -0.5,
            Some(true) => 1.0,
            None => 0.5 / (1 + self.errors.unwrap_or(0)) as f64,
            Some(false) => 0.0,
        }
    }

    pub(super) fn summary(&self) -> String {
        let verdict = match self.passed {
            _ if self.lines == 0 => return "no changes".into(),
            _ if let Some(index) = self.same_as => {
                return format!("the same as attempt {}", index + 1);
            }
            Some(true) => "check passed".into(),
            Some(false) => "check failed".into(),
            None if let Some(count) = self.errors => format!("adds {}", counted(count, "error")),
            None => "not checked".into(),
        };
        format!("{verdict}, {} changed", counted(self.lines, "line"))
    }
}

/// A sentence for a lead on what its worker has changed.
pub(super) fn changed_files(fork: &Fork) -> String {
    const MAX_NAMES: usize = 50;
    let changes = fork.changes();
    let names = changes.iter().take(MAX_NAMES).map(|(path, old, new)| {
        let how = match (old, new) {
            (None, _) => " (new)",
            (_, None) => " (removed)",
            _ => "",
        };
        fork.view.scope().name(path) + how
    });
    let more = (changes.len() > MAX_NAMES).then(|| format!("{} more", changes.len() - MAX_NAMES));
    let names: Vec<_> = names.chain(more).collect();
    format!("Files changed: {}.", if names.is_empty() { "none".into() } else { names.join(", ") })
}

/// How far each reward is from the group's mean, in standard deviations.
pub(super) fn advantages(rewards: &[f64]) -> Vec<f64> {
    let count = rewards.len() as f64;
    let mean = rewards.iter().sum::<f64>() / count;
    let deviation =
        (rewards.iter().map(|reward| (reward - mean).powi(2)).sum::<f64>() / count).sqrt();
    rewards
        .iter()
        .map(|reward| if deviation > 0.0 { (reward - mean) / deviation } else { 0.0 })
        .collect()
}

fn weakening(path: &Path, old: &str, new: &str) -> Option<&'static str> {
    let name = path.to_string_lossy().to_lowercase();
    let is_test = name.contains("test") || name.contains("spec");
    // Rust keeps its tests beside the code.
    let tests = |text: &str| {
        let text = if is_test { text } else { text.find("#[test]").map_or("", |at| &text[at..]) };
        text.lines()
            .map(|line| line.to_lowercase().replace(char::is_whitespace, ""))
            .collect::<Vec<_>>()
    };
    let (old, new) = (tests(old), tests(new));
    let has =
        |line: &str, marks: &[&str]| marks.iter().any(|mark| line.contains(&mark.replace(' ', "")));
    let skips = |lines: &[String]| lines.iter().filter(|line| has(line, &SKIPS)).count();
    if old.iter().any(|line| has(line, &ASSERTIONS) && !new.contains(line)) {
        return Some("removes or changes a test");
    }
    (skips(&new) > skips(&old)).then_some("skips a test")
}
