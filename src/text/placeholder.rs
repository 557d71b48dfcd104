//! Noticing a comment that a model wrote in place of code it did not want to repeat.

use std::sync::LazyLock;

use regex::Regex;
use ropey::Rope;

use super::{diff::LineEdit, lines};

static STANDS_FOR_CODE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let code = "(code|file|functions?|methods?|class(es)?|implementation|logic|contents?|tests?|\
                imports?|lines|fields|module|body|cases|handlers|routes|config(uration)?)";
    let earlier = "(existing|remaining|previous|original|other)";
    let untouched = "(as before|same as (before|above)|unchanged|omitted|(stays?|remains?) (the same|unchanged))";
    let phrases = [
        r"^(\.\.\.|…)",
        r"^(the )?(rest|remainder) of\b",
        r"^(the )?(rest|others?|everything else)$",
        r"\bfor brevity\b",
        &format!(r"(^|^\w+ |\b{code} (is |are )?){untouched}\W*$"),
        &format!(r"^(keep |the |all |your )*{earlier} (\w+ )?{code}( (go(es)? )?here)?\W*$"),
    ];
    Regex::new(&phrases.join("|")).ok()
});

/// The first placeholder comment that the `edits` from `old` to `new` put where code was.
pub(crate) fn find(old: &Rope, new: &Rope, edits: &[LineEdit]) -> Option<String> {
    let sides =
        edits.iter().map(|edit| [lines::slice(old, &edit.old), lines::slice(new, &edit.new)]);
    let sides: Vec<_> = sides.collect();
    let code = |text: &str| {
        text.lines().filter(|line| !line.trim().is_empty() && comment(line).is_none()).count()
    };
    let total = |side: usize| sides.iter().map(|sides| code(&sides[side])).sum::<usize>();
    let was_there = |line: &str| String::from(old).lines().any(|old| old.trim() == line);
    let shrinks = total(1) < total(0);
    let shrunk = sides.iter().filter(|[removed, added]| shrinks || code(removed) > code(added));
    let mut added = shrunk.flat_map(|[_, added]| added.lines().map(str::trim));
    added.find(|line| is_placeholder(line) && !was_there(line)).map(Into::into)
}

fn is_placeholder(line: &str) -> bool {
    let is_match = |words: &str| {
        STANDS_FOR_CODE.as_ref().is_some_and(|regex| regex.is_match(&words.to_lowercase()))
    };
    // Also a stub with such a comment after it, and words between ellipses with no comment mark.
    let after_stub = ["pass", "..."].iter().find_map(|stub| comment(line.strip_prefix(stub)?));
    let is_bare = line.starts_with("... ") && line.ends_with(" ...");
    is_bare || comment(line).or(after_stub).is_some_and(is_match)
}

/// The words of a line that is only a comment.
pub(crate) fn comment(line: &str) -> Option<&str> {
    const OPENERS: [&str; 10] = ["//", "/*", "{/*", "<!--", "--", "#", ";", "%", "(*", "* "];
    let line = line.trim();
    // Attributes, shebangs and preprocessor lines are code.
    let directive = ["#[", "#!", "#include", "#define", "#if", "#else", "#endif", "#pragma"];
    if directive.iter().any(|start| line.starts_with(start)) {
        return None;
    }
    let words = OPENERS.iter().find_map(|opener| line.strip_prefix(opener))?;
    let words = words.trim_start_matches(['/', '*', '#', '!', ';', '-', ' ', '(', '[']);
    Some(words.trim_end_matches(['/', '*', '-', '>', '}', ')', ']', ' ']))
}

#[cfg(test)]
mod tests {
    use crate::text::diff::{FinalNewline, diff};

    fn find(old: &str, new: &str) -> Option<String> {
        super::find(&old.into(), &new.into(), &diff(old, new, FinalNewline::Ignored))
    }

    const OLD: &str = "fn a() {}\nfn b() {}\nfn c() {}\n";

    #[test]
    fn placeholders_are_found_in_any_comment_syntax() {
        for comment in [
            "// others as before",
            "# ... existing code ...",
            "/* rest of the file */",
            "<!-- Remaining content unchanged -->",
            "-- (other functions here)",
            "// ...",
            "pass  # ... existing code ...",
            "... rest of code ...",
        ] {
            assert_eq!(find(OLD, &format!("fn a() {{ 1 }}\n{comment}\n")), Some(comment.into()));
        }
    }

    #[test]
    fn ordinary_comments_and_deletions_pass() {
        assert_eq!(find(OLD, "fn a() {}\n"), None);
        assert_eq!(find(OLD, "# Return the input unchanged\nreturn 1\n"), None);
        assert_eq!(find(OLD, "// Other tests rely on this order.\nfn a() {}\n"), None);
        assert_eq!(find(OLD, &format!("// Returns its input unchanged.\n{OLD}")), None);
        assert_eq!(find("// ...\nfn a() {}\nfn b() {}\n", "fn a() {}\n// ...\n"), None);
    }
}
