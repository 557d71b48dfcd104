//! The changed lines of a text, for a person to read.

use std::fmt::Write;

use ropey::Rope;

use super::{counted, diff::LineEdit, ellipsize, lines};

const CONTEXT: usize = 2;
const MAX_LINES: usize = 200;
const MAX_LINE_CHARS: usize = 400;

/// Unified hunks, with no file header.
pub(crate) fn unified(before: &Rope, after: &Rope, edits: &[LineEdit]) -> String {
    let (mut text, mut count) = (String::new(), 0);
    for group in edits.chunk_by(|above, below| below.old.start - above.old.end <= 2 * CONTEXT) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let above = first.old.start.min(CONTEXT);
        let below = (lines::count(before) - last.old.end).min(CONTEXT);
        let old = first.old.start - above..last.old.end + below;
        let new = first.new.start - above..last.new.end + below;
        if count < MAX_LINES {
            let [old, new] = [&old, &new].map(|side| (side.start + side.len().min(1), side.len()));
            _ = writeln!(text, "@@ -{},{} +{},{} @@", old.0, old.1, new.0, new.1);
        }
        let (mut parts, mut at) = (Vec::new(), old.start);
        for edit in group {
            parts.push((' ', before, at..edit.old.start));
            parts.extend([('-', before, edit.old.clone()), ('+', after, edit.new.clone())]);
            at = edit.old.end;
        }
        for (sign, side, part) in parts.into_iter().chain([(' ', before, at..old.end)]) {
            for line in part.clone().take(MAX_LINES.saturating_sub(count)) {
                let content = ellipsize(&lines::content_at(side, line), MAX_LINE_CHARS);
                _ = writeln!(text, "{sign}{content}");
            }
            count += part.len();
        }
    }
    if count > MAX_LINES {
        _ = writeln!(text, "… {}", counted(count - MAX_LINES, "more line"));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::diff::{FinalNewline, diff};

    fn excerpt(old: &str, new: &str) -> String {
        unified(&old.into(), &new.into(), &diff(old, new, FinalNewline::Counts))
    }

    #[test]
    fn near_changes_share_a_hunk_and_a_long_one_is_cut() {
        let old = "a\nb\nc\nd\ne\nf\ng\nh\ni\nj\n";
        assert_eq!(
            excerpt(old, "A\nb\nC\nd\ne\nf\ng\nh\ni\n"),
            "@@ -1,5 +1,5 @@\n-a\n+A\n b\n-c\n+C\n d\n e\n@@ -8,3 +8,2 @@\n h\n i\n-j\n"
        );
        let long = excerpt("", &"x\n".repeat(203));
        assert!(long.starts_with("@@ -0,0 +1,203 @@\n+x\n") && long.ends_with("… 3 more lines\n"));
    }
}
