//! Noticing a comment that a model wrote in place of code it did not want to repeat. It is known by
//! its shape and never by its words, which can be any, in any language.

use std::{collections::HashSet, path::Path};

use ropey::Rope;

use super::{diff::LineEdit, lines};

const MARKS: [&str; 10] = ["//", "/*", "{/*", "<!--", "--", "#", ";", "%", "(*", "* "];
/// A lone comment is suspect once this many lines of code are lost at it.
const MANY_LINES: usize = 3;
/// Right above new code it most likely explains that code, unless the loss is far larger.
const VERY_MANY_LINES: usize = 20;
/// More lines than this are an explanation.
const MAX_COMMENT_LINES: usize = 2;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Placeholder {
    pub(crate) line: String,
    /// How many lines of code would go.
    pub(crate) lost: usize,
    /// It starts or ends with an ellipsis, so it cannot be meant as it stands.
    pub(crate) is_elided: bool,
}

/// The first new comment that the `edits` from `old` to `new` put where code was.
pub(crate) fn find(path: &Path, old: &Rope, new: &Rope, edits: &[LineEdit]) -> Option<Placeholder> {
    let syntax = Syntax::of(path);
    let sides = joined(old, edits)
        .into_iter()
        .map(|edit| [lines::slice(old, &edit.old), lines::slice(new, &edit.new)]);
    let sides: Vec<_> = sides.collect();
    let loss = |[removed, added]: &[String; 2]| {
        syntax.code_lines(removed).cast_signed() - syntax.code_lines(added).cast_signed()
    };
    let has_comment =
        |[_, added]: &[String; 2]| added.lines().any(|line| syntax.remark(line).is_some());
    if !sides.iter().any(has_comment) {
        return None;
    }
    let old = String::from(old);
    let old_lines: HashSet<_> = old.lines().map(str::trim).collect();
    let many = MANY_LINES.min(syntax.code_lines(&old) / 2 + 1).cast_signed();
    let total_loss: isize = sides.iter().map(loss).sum();

    sides.iter().find_map(|sides @ [removed, added]| {
        let (lost, added) = (loss(sides), added.lines().map(str::trim).collect::<Vec<_>>());
        // Code that is commented out, or a comment that is reworded, is still there.
        let was_there = |words: &str| {
            let is_like = |line: &str| match syntax.remark(line) {
                Some(own) => strsim::sorensen_dice(own, words) > 0.6,
                None => line.trim() == words,
            };
            removed.lines().any(is_like)
        };
        let mut below = &added[..];
        added.chunk_by(|a, b| syntax.remark(a).is_some() == syntax.remark(b).is_some()).find_map(
            |block| {
                below = &below[block.len()..];
                let is_above_new_code = below
                    .first()
                    .is_some_and(|next| syntax.is_code(next) && !old_lines.contains(next));
                let enough = if is_above_new_code {
                    VERY_MANY_LINES.max(4 * added.len()).cast_signed()
                } else {
                    many
                };
                block.iter().filter(|line| !old_lines.contains(*line)).find_map(|line| {
                    let words = syntax.remark(line)?;
                    let is_elided = is_elided(words);
                    let is_suspect = match is_elided {
                        true => lost.max(total_loss) > 0,
                        false => lost >= enough && block.len() <= MAX_COMMENT_LINES,
                    };
                    let lost = lost.max(total_loss).unsigned_abs();
                    (is_suspect && !was_there(words)).then(|| Placeholder {
                        line: (*line).into(),
                        lost,
                        is_elided,
                    })
                })
            },
        )
    })
}

/// A diff splits one change wherever it has a blank line or a bracket in common with the old text.
fn joined(old: &Rope, edits: &[LineEdit]) -> Vec<LineEdit> {
    let mut joined: Vec<LineEdit> = Vec::new();
    for edit in edits {
        let is_near = |last: &&mut LineEdit| {
            !old.slice(lines::chars(old, &(last.old.end..edit.old.start)))
                .chars()
                .any(char::is_alphanumeric)
        };
        match joined.last_mut().filter(is_near) {
            Some(last) => (last.old.end, last.new.end) = (edit.old.end, edit.new.end),
            None => joined.push(edit.clone()),
        }
    }
    joined
}

fn is_elided(words: &str) -> bool {
    ["...", "…"].iter().any(|dots| words.starts_with(dots) || words.ends_with(dots))
}

/// What starts a comment in a file.
struct Syntax(&'static [&'static str]);

impl Syntax {
    fn of(path: &Path) -> Self {
        Self(match path.extension().and_then(|extension| extension.to_str()) {
            // There `#` and `*` start headings, lists and selectors.
            Some("md" | "mdx" | "markdown" | "rst" | "adoc") => &["<!--", "//"],
            Some("css" | "scss" | "less") => &["/*", "//"],
            _ => &MARKS,
        })
    }

    /// The words of a line that has nothing else, or only an empty body or a stub around them.
    fn remark<'a>(&self, line: &'a str) -> Option<&'a str> {
        let line = line.trim();
        let after_stub = || ["pass", "..."].iter().find_map(|stub| line.strip_prefix(stub));
        let body = || {
            line.trim_end_matches([';', ','])
                .strip_suffix('}')?
                .rsplit_once('{')
                .map(|(_, body)| body)
                .filter(|body| body.trim_end().ends_with("*/"))
        };
        let docstring = || line.strip_prefix("\"\"\"")?.strip_suffix("\"\"\"");
        let bare = || {
            let words = line.trim_matches(['[', ']', '(', ')']);
            (words.starts_with("... ") || words.starts_with('…')).then_some(words)
        };
        let marked = [Some(line), after_stub(), body()].into_iter().flatten();
        marked.filter_map(|text| words_after(self.0, text)).next().or_else(docstring).or_else(bare)
    }

    fn is_code(&self, line: &str) -> bool {
        line.contains(char::is_alphanumeric) && line.trim() != "pass" && self.remark(line).is_none()
    }

    fn code_lines(&self, text: &str) -> usize {
        text.lines().filter(|line| self.is_code(line)).count()
    }
}

/// The words of a line that is only a comment.
pub(crate) fn comment(line: &str) -> Option<&str> {
    words_after(&MARKS, line)
}

fn words_after<'a>(marks: &[&str], line: &'a str) -> Option<&'a str> {
    let line = line.trim();
    let words = marks.iter().find_map(|mark| line.strip_prefix(mark))?;
    // With no space after them, these start attributes, directives, flags and private names.
    let is_code = line.starts_with(['#', '-', '%', ';'])
        && words.starts_with(|next: char| next.is_lowercase() || "[!(".contains(next));
    let words = words.trim_start_matches(['/', '*', '#', '!', ';', '-', ' ', '(', '[']);
    (!is_code).then(|| words.trim_end_matches(['/', '*', '-', '>', '}', ')', ']', ' ']))
}

#[cfg(test)]
mod tests {
    use crate::text::diff::{FinalNewline, diff};

    fn find(name: &str, old: &str, new: &str) -> Option<String> {
        let edits = diff(old, new, FinalNewline::Ignored);
        super::find(name.as_ref(), &old.into(), &new.into(), &edits).map(|found| found.line)
    }

    fn functions(numbers: std::ops::Range<usize>) -> String {
        numbers.map(|number| format!("fn f{number}() {{\n    work({number});\n}}\n\n")).collect()
    }

    #[test]
    fn a_lone_comment_in_place_of_code_is_found_whatever_it_says() {
        for comment in [
            "// (no changes below this line)",
            "// der Rest bleibt, wie er ist",
            "# 以下省略",
            "/* snip */",
            "<!-- Remaining content unchanged -->",
            "-- (other functions here)",
            "// ...",
            "pass  # as it was",
            "\"\"\"Unchanged.\"\"\"",
            "... rest of code ...",
            "[… and so on]",
        ] {
            let (old, first) = (functions(0..10), "fn f0() {\n    rest(0);\n}\n\n");
            for below in [String::new(), functions(9..10), "\nfn added() {}\n".into()] {
                assert_eq!(
                    find("a.rs", &old, &format!("{first}{comment}\n{below}")),
                    Some(comment.into()),
                    "{below}"
                );
            }
        }
    }

    #[test]
    fn a_body_that_is_only_a_comment_is_found() {
        let old = format!("fn long() {{\n    a();\n    b();\n    c();\n}}\n{}", functions(0..3));
        for new in ["fn long() {\n    // as before\n}\n", "fn long() { /* as before */ }\n"] {
            assert!(find("a.rs", &old, &format!("{new}{}", functions(0..3))).is_some(), "{new}");
        }
    }

    #[test]
    fn a_comment_above_new_code_is_found_by_an_ellipsis_or_a_large_loss() {
        assert!(
            find("a.rs", &functions(0..2), "// ... existing code ...\nfn added() {}\n").is_some()
        );
        assert!(find("a.rs", &functions(0..20), "// the others stay\nfn added() {}\n").is_some());
        assert_eq!(find("a.rs", &functions(0..4), "// One does for all.\nfn all() {}\n"), None);
    }

    #[test]
    fn ordinary_comments_and_deletions_pass() {
        let old = functions(0..10);
        assert_eq!(find("a.rs", &old, &functions(0..1)), None);
        assert_eq!(
            find("a.rs", &old, &format!("// The rest of the code is unchanged.\n{old}")),
            None
        );
        assert_eq!(find("a.rs", &old, &old.replace("    work(3);", "    // Nothing to do.")), None);
        let commented: String =
            functions(0..3).lines().map(|line| format!("// {line}\n")).collect();
        assert_eq!(find("a.rs", &old, &(commented + &functions(3..10))), None);
        assert_eq!(find("a.rs", &format!("// ...\n{old}"), "fn f0() {}\n// ...\n"), None);
        assert_eq!(find("a.md", "# A\none\ntwo\nthree\nfour\n", "# A\n* none\n"), None);
        assert_eq!(find("a.sh", "run \\\n  a \\\n  b \\\n  c\n", "run \\\n  --all\n"), None);
    }
}
