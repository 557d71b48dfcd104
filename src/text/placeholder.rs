//! Noticing a comment that a model wrote in place of code it did not want to repeat.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    diff::{self, FinalNewline},
    lines,
};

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

/// The first placeholder comment that the change from `old` to `new` puts where code was.
pub(crate) fn find<'a>(old: &str, new: &'a str) -> Option<&'a str> {
    let was_there = |line: &str| old.lines().any(|old| old.trim() == line);
    let (_, old, new) = diff::changed_part(old, new);
    new.lines().find(|line| is_placeholder(line.trim()))?;
    let (old_lines, new_lines): (Vec<_>, Vec<_>) =
        (lines::split(old).collect(), lines::split(new).collect());
    let code = |lines: &[&str]| {
        lines.iter().filter(|line| !line.trim().is_empty() && comment(line).is_none()).count()
    };
    let shrinks = code(&new_lines) < code(&old_lines);
    diff::diff(old, new, FinalNewline::Ignored).into_iter().find_map(|edit| {
        let (removed, added) = (&old_lines[edit.old], &new_lines[edit.new]);
        if !shrinks && code(removed) <= code(added) {
            return None;
        }
        let mut added = added.iter().map(|line| line.trim());
        added.find(|line| is_placeholder(line) && !was_there(line))
    })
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
    use super::find;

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
            assert_eq!(find(OLD, &format!("fn a() {{ 1 }}\n{comment}\n")), Some(comment));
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
