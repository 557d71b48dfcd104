//! Noticing a comment that a model wrote in place of code it did not want to repeat. It is known by
//! its shape and never by its words, which can be any, in any language.

use std::{collections::HashSet, ffi::OsStr, path::Path};

use ropey::Rope;

use super::{diff::LineEdit, lines};

const MARKS: [&str; 11] = ["//", "/*", "{/*", "{# ", "<!--", "--", "#", ";", "%", "(*", "* "];
/// A lone comment is suspect once this many lines of code are lost at it.
const MANY_LINES: usize = 3;
/// With new code beside it, the comment may well explain that code, so more must be lost.
const VERY_MANY_LINES: usize = 10;
/// More lines of words than this are an explanation.
const MAX_COMMENT_LINES: usize = 2;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Placeholder {
    pub(crate) line: String,
    /// How many lines of code would go.
    pub(crate) lost: usize,
    /// It starts or ends with an ellipsis, so it cannot be meant as it stands.
    pub(crate) is_elided: bool,
}

/// One place where lines give way to others.
struct Site<'a> {
    syntax: &'a Syntax,
    removed: String,
    added: String,
}

/// A new comment at a [`Site`].
struct Comment<'a> {
    line: &'a str,
    is_elided: bool,
    is_short: bool,
    is_above_new_code: bool,
}

/// The first new comment that the `edits` from `old` to `new` put where code was.
pub(crate) fn find(path: &Path, old: &Rope, new: &Rope, edits: &[LineEdit]) -> Option<Placeholder> {
    let syntax = &Syntax::of(path);
    let site = |edit: LineEdit| Site {
        syntax,
        removed: lines::slice(old, &edit.old),
        added: lines::slice(new, &edit.new),
    };
    let sites: Vec<_> = joined(old, edits).into_iter().map(site).collect();
    if !sites.iter().flat_map(|site| site.added.lines()).any(|line| syntax.remark(line).is_some()) {
        return None;
    }
    let old = String::from(old);
    let old_lines: HashSet<_> = old.lines().map(str::trim).collect();
    let commented: Vec<_> = sites.iter().map(|site| (site, site.comments(&old_lines))).collect();
    let many = MANY_LINES.min(syntax.code_lines(&old) / 2 + 1);
    let total_loss = sites.iter().map(Site::shrinkage).sum::<isize>().max(0).unsigned_abs();
    // Short bodies that each give way to a comment add up.
    let is_stub = |site: &Site| syntax.code_lines(&site.added) == 0;
    let stubs = commented.iter().filter(|(site, comments)| !comments.is_empty() && is_stub(site));
    let stubbed: usize = stubs.map(|(site, _)| syntax.code_lines(&site.removed)).sum();

    commented.iter().find_map(|(site, comments)| {
        let shrinkage = site.shrinkage().max(0).unsigned_abs();
        comments.iter().find_map(|comment| {
            let (lost, enough) = match comment {
                Comment { is_elided: true, .. } => (shrinkage.max(total_loss), 1),
                Comment { is_short: false, .. } => return None,
                Comment { is_above_new_code: true, .. } => {
                    (shrinkage, VERY_MANY_LINES.max(2 * syntax.code_lines(&site.added)))
                }
                _ if is_stub(site) && shrinkage > 0 => (stubbed, many),
                _ if shrinkage >= many => (shrinkage, many),
                _ => {
                    (site.vanished(new), VERY_MANY_LINES.max(syntax.code_lines(&site.removed) / 2))
                }
            };
            (lost >= enough).then(|| Placeholder {
                line: comment.line.into(),
                lost: lost.max(total_loss),
                is_elided: comment.is_elided,
            })
        })
    })
}

impl Site<'_> {
    /// By how many lines the code gets shorter.
    fn shrinkage(&self) -> isize {
        let [removed, added] =
            [&self.removed, &self.added].map(|text| self.syntax.code_lines(text));
        removed.cast_signed() - added.cast_signed()
    }

    /// How many removed lines have a word that the `new` code lacks. A rewrite keeps most of its names.
    fn vanished(&self, new: &Rope) -> usize {
        fn words(line: &str) -> impl Iterator<Item = &str> {
            line.split(|next: char| !next.is_alphanumeric() && next != '_')
        }
        let is_code = |line: &&str| self.syntax.is_code(line);
        if self.removed.lines().filter(is_code).count() < VERY_MANY_LINES {
            return 0;
        }
        let new = String::from(new);
        let kept: HashSet<_> = new.lines().filter(is_code).flat_map(words).chain([""]).collect();
        let removed = self.removed.lines().filter(is_code);
        removed.filter(|line| words(line).any(|word| !kept.contains(word))).count()
    }

    fn comments(&self, old_lines: &HashSet<&str>) -> Vec<Comment<'_>> {
        let (syntax, added) = (self.syntax, self.added.lines().map(str::trim).collect::<Vec<_>>());
        let (mut below, mut comments) = (&added[..], Vec::new());
        for block in added.chunk_by(|a, b| syntax.remark(a).is_some() == syntax.remark(b).is_some())
        {
            below = &below[block.len()..];
            let code_below = below.first().filter(|next| syntax.is_code(next));
            let mut remarks: Vec<_> =
                block.iter().filter_map(|line| Some((*line, syntax.remark(line)?))).collect();
            // The rules of a banner say nothing.
            if remarks.iter().any(|(_, words)| !words.is_empty()) {
                remarks.retain(|(_, words)| !words.is_empty());
            }
            let is_comment = |(line, _): &&(&str, &str)| words_after(syntax.marks, line).is_some();
            let length = remarks.iter().filter(is_comment).count();
            // Code that is commented out is still there, and so is a comment that is reworded.
            let was_there = |words: &str| {
                self.removed.lines().any(|line| match syntax.remark(line) {
                    Some(own) => {
                        let is_alike = is_elided(own) == is_elided(words)
                            && strsim::sorensen_dice(own, words) > 0.6;
                        // A heading with words added to it may stand for what was below it.
                        is_alike && (code_below.is_some() || !words.contains(own))
                    }
                    None => !words.is_empty() && line.trim() == words,
                })
            };
            let is_new =
                |(line, words): &&(&str, &str)| !old_lines.contains(line) && !was_there(words);
            comments.extend(remarks.iter().filter(is_new).map(|(line, words)| Comment {
                line,
                is_elided: is_elided(words),
                is_short: length <= MAX_COMMENT_LINES,
                is_above_new_code: code_below.is_some_and(|next| !old_lines.contains(next)),
            }));
        }
        comments
    }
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

/// How a file sets a remark apart.
struct Syntax {
    marks: &'static [&'static str],
    is_prose: bool,
}

impl Syntax {
    fn of(path: &Path) -> Self {
        let (marks, is_prose): (&[&str], _) = match path.extension().and_then(OsStr::to_str) {
            // There `#` and `*` start headings, lists and selectors.
            Some("md" | "mdx" | "markdown" | "rst" | "adoc") => (&["<!--", "//"], true),
            Some("css" | "scss" | "less") => (&["/*", "//"], false),
            _ => (&MARKS, false),
        };
        Self { marks, is_prose }
    }

    /// The words of a line that has nothing else, or only brackets, an empty body or a stub around them.
    fn remark<'a>(&self, line: &'a str) -> Option<&'a str> {
        let line = line.trim();
        let is_stub = |code: &str| {
            let code = code.trim_end_matches([',', ' ']);
            code == "pass"
                || ["...", "…"].iter().any(|dots| {
                    code.strip_suffix(dots)
                        .is_some_and(|head| head.is_empty() || head.ends_with(": "))
                })
        };
        let trailing = || {
            let mut splits = line.match_indices(' ').map(|(at, _)| line.split_at(at));
            splits.find_map(|(code, rest)| {
                let is_empty = is_stub(code) || code.chars().all(|next| ")]}>;, ".contains(next));
                is_empty.then(|| words_after(self.marks, rest))?
            })
        };
        let body = || {
            let body =
                line.trim_end_matches([';', ',']).strip_suffix('}')?.rsplit_once('{')?.1.trim();
            if body.ends_with("*/") {
                words_after(self.marks, body)
            } else {
                is_stub(body).then_some("")
            }
        };
        let docstring = || line.strip_prefix("\"\"\"")?.strip_suffix("\"\"\"");
        let bare = || {
            let (aside, words) =
                (line.trim_matches(['*', '_']), line.trim_matches(['*', '_', '[', ']', '(', ')']));
            let is_aside = self.is_prose
                && aside.starts_with(['[', '('])
                && words.len() + 2 == aside.len()
                && !words.contains([']', ')']);
            (is_aside || words.starts_with("... ") || words.starts_with('…')).then_some(words)
        };
        let dots = || (line != "pass" && is_stub(line)).then_some("");
        words_after(self.marks, line)
            .or_else(trailing)
            .or_else(body)
            .or_else(docstring)
            .or_else(bare)
            .or_else(dots)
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
    let words = words.trim_start_matches(['/', '*', '#', '!', ';', '-', '=', ' ', '(', '[']);
    (!is_code).then(|| words.trim_end_matches(['/', '*', '#', '-', '=', '>', '}', ')', ']', ' ']))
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
            "...",
            "{# rest #}",
            "} // and the others",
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
    fn short_bodies_that_give_way_to_comments_add_up() {
        let old = functions(0..10);
        for stub in ["{\n    // as before\n}", "{ /* same */ }", "{ ... }"] {
            let stubs: String =
                (1..10).map(|number| format!("fn f{number}() {stub}\n\n")).collect();
            assert!(find("a.rs", &old, &(functions(0..1) + &stubs)).is_some(), "{stub}");
        }
        let python = |body: &str| {
            (0..5).map(|number| format!("def f{number}():{body}\n")).collect::<String>()
        };
        for stub in ["\n    # same\n    pass", " ...  # same"] {
            assert!(find("a.py", &python("\n    work()"), &python(stub)).is_some(), "{stub}");
        }
    }

    #[test]
    fn banners_headings_and_asides_are_found() {
        let old = format!("{}// Helpers\n{}", functions(0..1), functions(1..10));
        for comment in ["// ----\n// Rest\n// ====", "// ... helpers ...", "// Helpers stay"] {
            assert!(
                find("a.rs", &old, &format!("{}{comment}\n", functions(0..1))).is_some(),
                "{comment}"
            );
        }
        let in_prose =
            |line: &str| find("a.md", "# A\none\ntwo\nthree\nfour\n", &format!("# A\n{line}\n"));
        assert!(in_prose("[The rest stays]").and(in_prose("*(as before)*")).is_some());
        assert_eq!(in_prose("[A link](there)"), None);
    }

    #[test]
    fn new_code_does_not_make_up_for_names_that_vanish() {
        let other: String = (0..30).map(|number| format!("const N{number}: u8 = 0;\n")).collect();
        assert!(
            find("a.rs", &functions(0..10), &format!("// The others stay.\n\n{other}")).is_some()
        );
        let rewritten = functions(0..10).replace("fn ", "pub fn ").replace(");", ")?;");
        assert_eq!(find("a.rs", &functions(0..10), &format!("// Workers.\n\n{rewritten}")), None);
    }

    #[test]
    fn a_comment_above_new_code_is_found_by_an_ellipsis_or_a_large_loss() {
        assert!(
            find("a.rs", &functions(0..2), "// ... existing code ...\nfn added() {}\n").is_some()
        );
        assert!(find("a.rs", &functions(0..6), "// the others stay\nfn added() {}\n").is_some());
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
