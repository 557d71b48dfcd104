//! Pending hunks as hint diagnostics, for editors with no plugin.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};
use tower_lsp::lsp_types::{DiagnosticSeverity, notification::Notification};

use crate::{
    host::{HunkInfo, HunkKind},
    text::{counted, ellipsize, position::Range},
};

pub(super) const SOURCE: &str = "pairls";

/// The typed form of this would respell URIs.
pub(super) enum PublishDiagnostics {}

impl Notification for PublishDiagnostics {
    type Params = Value;
    const METHOD: &'static str = "textDocument/publishDiagnostics";
}

/// Each conversation's hunks.
#[derive(Default)]
pub(super) struct Marks(HashMap<String, Vec<HunkInfo>>);

impl Marks {
    /// The params to publish for each file whose hunks have changed.
    pub(super) fn update(&mut self, conversation: &str, hunks: &[HunkInfo]) -> Vec<Value> {
        let before = self.0.insert(conversation.to_owned(), hunks.to_vec()).unwrap_or_default();
        let uris: BTreeSet<_> = before.iter().chain(hunks).map(|hunk| &hunk.uri).collect();
        let has_changed = |uri: &&String| {
            !before
                .iter()
                .filter(|hunk| hunk.uri == **uri)
                .eq(hunks.iter().filter(|hunk| hunk.uri == **uri))
        };
        let publish = |uri: &String| {
            let here = self.0.values().flatten().filter(|hunk| hunk.uri == *uri);
            json!({ "uri": uri, "diagnostics": here.map(diagnostic).collect::<Value>() })
        };
        uris.into_iter().filter(has_changed).map(publish).collect()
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
