//! Diagnostics: reviewers' findings, the errors that a proposal adds, and for editors with no plugin the pending hunks as hints.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tower_lsp::lsp_types::DiagnosticSeverity;

use crate::{
    host::{Finding, HunkInfo, HunkKind, Problem, Severity},
    text::{counted, ellipsize, position::Range},
};

pub(super) const SOURCE: &str = "pairls";
pub(super) const REVIEW_SOURCE: &str = "pairls review";

/// Each conversation's diagnostics of each kind, with their URIs.
#[derive(Default)]
pub(super) struct Marks(BTreeMap<(String, Kind), Vec<(String, Value)>>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Hunk,
    Finding,
    Problem,
}

impl Marks {
    pub(super) fn of_hunks(&mut self, conversation: &str, hunks: &[HunkInfo]) -> Vec<Value> {
        self.update(
            (conversation.into(), Kind::Hunk),
            hunks.iter().map(|hunk| (hunk.uri.clone(), diagnostic(hunk))).collect(),
        )
    }

    pub(super) fn of_findings(&mut self, conversation: &str, findings: &[Finding]) -> Vec<Value> {
        let mark = |Finding { uri, range, severity, message, .. }: &Finding| {
            let severity = match severity {
                Severity::Critical => DiagnosticSeverity::ERROR,
                Severity::Major => DiagnosticSeverity::WARNING,
                Severity::Minor => DiagnosticSeverity::INFORMATION,
            };
            // Its own source, so that "Fix" is offered on it.
            (
                uri.clone(),
                json!({ "range": range, "severity": severity, "source": REVIEW_SOURCE, "message": message }),
            )
        };
        self.update((conversation.into(), Kind::Finding), findings.iter().map(mark).collect())
    }

    /// Only warnings, since the user's own text is sound.
    pub(super) fn of_problems(&mut self, conversation: &str, problems: &[Problem]) -> Vec<Value> {
        let mark = |Problem { users_uri, users_line, message, source, .. }: &Problem| {
            let mark = json!({
                "range": Range::of_lines(&(*users_line..users_line + 1)),
                "severity": DiagnosticSeverity::WARNING,
                "source": SOURCE,
                "message": format!("With the proposal: {message} ({source})"),
            });
            (users_uri.clone(), mark)
        };
        self.update((conversation.into(), Kind::Problem), problems.iter().map(mark).collect())
    }

    /// The params to publish for each file whose marks have changed.
    fn update(&mut self, key: (String, Kind), marks: Vec<(String, Value)>) -> Vec<Value> {
        fn in_file<'a>(
            marks: &'a [(String, Value)],
            uri: &'a str,
        ) -> impl Iterator<Item = &'a Value> {
            marks.iter().filter(move |(own, _)| own == uri).map(|(_, mark)| mark)
        }
        let before = self.0.insert(key, marks.clone()).unwrap_or_default();
        let uris: BTreeSet<_> = before.iter().chain(&marks).map(|(uri, _)| uri).collect();
        let changed =
            uris.into_iter().filter(|uri| !in_file(&before, uri).eq(in_file(&marks, uri)));
        let publish = |uri: &String| json!({ "uri": uri, "diagnostics": self.0.values().flat_map(|marks| in_file(marks, uri)).collect::<Vec<_>>() });
        changed.map(publish).collect()
    }
}

fn diagnostic(hunk: &HunkInfo) -> Value {
    let first =
        hunk.new_text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    let more = if hunk.added > 1 {
        format!(" (+{})", counted(hunk.added - 1, "line"))
    } else {
        String::new()
    };
    let change = match (hunk.kind, &hunk.new_path) {
        (_, Some(path)) => format!("rename this file to {path}"),
        (HunkKind::Create, _) => "create this file".to_owned(),
        (HunkKind::Delete, _) => "delete this file".to_owned(),
        _ if hunk.added == 0 && hunk.removed > 0 => {
            format!("remove {}", counted(hunk.removed, "line"))
        }
        _ if hunk.removed == 0 && hunk.added > 0 => {
            format!(
                "insert {}: {}{more}",
                if hunk.range.start.line > 0 { "below" } else { "above" },
                ellipsize(first, 80)
            )
        }
        _ => format!("{}{more}", ellipsize(first, 80)),
    };
    let mut range = hunk.range;
    // An empty range is invisible, and a whole file is too much to underline.
    if range.start == range.end || hunk.kind != HunkKind::Edit {
        // The line below an insertion may not exist, and Neovim then fails to load the file.
        let line = range.start.line.saturating_sub(1) as usize;
        range = Range::of_lines(&(line..line + 1));
    }
    let status = if hunk.conflict { "Conflict with proposed" } else { "Proposed" };
    json!({ "range": range, "severity": DiagnosticSeverity::HINT, "source": SOURCE, "message": format!("{status}: {change}") })
}
