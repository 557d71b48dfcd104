//! A workspace's lessons, in a Markdown file that the user can edit. It changes a line at a time,
//! since a model that rewrites such a list whole loses most of it.

use std::{
    io,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use crate::{
    settings::{self, stored},
    text::{ellipsize, one_line},
};

const EVIDENCE: &str = "evidence.json";
const MAX_EVIDENCE: usize = 20;
const MAX_LESSONS: usize = 60;
const MAX_CHANGES: usize = 3;
const HEADING: &str =
    "# Playbook\n\nOne lesson a line, with how often it was helpful and harmful. Edit it freely.\n";

pub(crate) struct Playbook {
    lines: Vec<Line>,
}

enum Line {
    Lesson { helpful: u32, harmful: u32, text: String },
    Other(String),
}

/// What a reflection asks for. Lessons are named by their text as it was shown.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Delta<Name> {
    pub(crate) add: Vec<String>,
    pub(crate) helpful: Vec<Name>,
    pub(crate) harmful: Vec<Name>,
    pub(crate) remove: Vec<Name>,
}

/// Creates it if there is none.
pub(crate) fn path(root: &Path) -> io::Result<PathBuf> {
    let path = stored::folder(root)?.join("playbook.md");
    if !path.exists() {
        stored::replace(&path, format!("{HEADING}\n").as_bytes())?;
    }
    Ok(path)
}

/// Keeps something to learn from, for the end of the next run.
pub(crate) fn note(root: &Path, evidence: &str) {
    let mut all: Vec<String> = stored::read(root, EVIDENCE).unwrap_or_default();
    all.push(ellipsize(evidence, 3_000));
    _ = stored::write(root, EVIDENCE, &&all[all.len().saturating_sub(MAX_EVIDENCE)..]);
}

pub(crate) fn take_evidence(root: &Path) -> Vec<String> {
    let evidence = stored::read(root, EVIDENCE).unwrap_or_default();
    _ = stored::remove(root, EVIDENCE);
    evidence
}

impl Playbook {
    pub(crate) fn load(root: &Path) -> io::Result<Self> {
        let path = path(root)?;
        let unreadable = |problem| io::Error::other(format!("{}: {problem}", path.display()));
        let (text, _) = settings::read_text(&path).map_err(unreadable)?.unwrap_or_default();
        Ok(Self { lines: text.lines().map(Line::parse).collect() })
    }

    /// The most helpful first, and none that has done more harm than good.
    pub(crate) fn lessons(&self) -> Vec<String> {
        let mut lessons: Vec<_> =
            self.lines.iter().filter_map(Line::scored).filter(|(score, _)| *score >= 0).collect();
        lessons.sort_by_key(|(score, _)| -score);
        lessons.into_iter().map(|(_, text)| text.to_owned()).collect()
    }

    /// Changes the file as it is now, which the user may have edited meanwhile.
    pub(crate) fn apply(root: &Path, delta: Delta<String>) -> io::Result<()> {
        let Self { mut lines } = Self::load(root)?;
        for line in &mut lines {
            if let Line::Lesson { helpful, harmful, text } = line {
                *helpful = helpful.saturating_add(delta.helpful.contains(text).into());
                *harmful = harmful.saturating_add(delta.harmful.contains(text).into());
            }
        }
        let removed = &delta.remove[..delta.remove.len().min(MAX_CHANGES)];
        lines.retain(|line| {
            line.scored()
                .is_none_or(|(score, text)| score > -3 && !removed.iter().any(|gone| gone == text))
        });
        for text in delta.add.iter().take(MAX_CHANGES).map(|text| ellipsize(&one_line(text), 240)) {
            let known: Vec<_> = lines.iter().filter_map(Line::scored).collect();
            let is_known = known.iter().any(|(_, own)| {
                strsim::sorensen_dice(&own.to_lowercase(), &text.to_lowercase()) > 0.85
            });
            if text.is_empty() || is_known {
                continue;
            }
            if known.len() >= MAX_LESSONS {
                let scores =
                    lines.iter().enumerate().filter_map(|(at, line)| Some((line.scored()?.0, at)));
                scores.min().map(|(_, weakest)| lines.remove(weakest));
            }
            lines.push(Line::Lesson { helpful: 0, harmful: 0, text });
        }
        let render = |line: &Line| match line {
            Line::Lesson { helpful, harmful, text } => {
                format!("- [+{helpful} -{harmful}] {text}\n")
            }
            Line::Other(text) => format!("{text}\n"),
        };
        stored::replace(&path(root)?, lines.iter().map(render).collect::<String>().as_bytes())
    }
}

impl Line {
    fn parse(line: &str) -> Self {
        let Some(item) = line.strip_prefix("- ").or(line.strip_prefix("* ")) else {
            return Self::Other(line.to_owned());
        };
        let counted = || {
            let (counts, text) = item.strip_prefix("[+")?.split_once(']')?;
            let (helpful, harmful) = counts.split_once(" -")?;
            Some((helpful.parse().ok()?, harmful.parse().ok()?, text))
        };
        let (helpful, harmful, text) = counted().unwrap_or((0, 0, item));
        Self::Lesson { helpful, harmful, text: text.trim().to_owned() }
    }

    fn scored(&self) -> Option<(i64, &str)> {
        let Self::Lesson { helpful, harmful, text } = self else { return None };
        Some((i64::from(*helpful) - i64::from(*harmful), text))
    }
}
