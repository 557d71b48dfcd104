use proptest::prelude::*;

use super::*;

fn once(text: &str, old: &str, new: &str) -> Result<String, MatchError> {
    replace(text, old, new, Occurrences::One).map(|replaced| applied(text, &replaced))
}

fn applied(text: &str, replaced: &Replaced) -> String {
    replaced.applied_to(text.into()).into()
}

#[track_caller]
fn check(text: &str, old: &str, new: &str, expected: &str) {
    assert_eq!(once(text, old, new).as_deref(), Ok(expected));
}

#[test]
fn new_text_is_literal() {
    check("a\n", "a", r"$1 \n ${x} \\", "$1 \\n ${x} \\\\\n");
}

#[test]
fn quoted_lines_keep_the_files_presentation() {
    check(
        "say(“hi”)  \nx = 1\n",
        "say(\"hi\")\nx = 1",
        "say(\"hi\")\nx = 2",
        "say(“hi”)  \nx = 2\n",
    );
    check("a — b, c\n", "a - b", "d", "d, c\n");
    check("a\nb\n", "a \nb ", "a \nc", "a\nc\n");
}

#[test]
fn new_lines_take_the_files_indentation() {
    check(
        "    if a:\n        b\n",
        "if a:\n    b",
        "if a:\n    b\n    c",
        "    if a:\n        b\n        c\n",
    );
    check(
        "\tif a {\n\t\tb\n",
        "  if a {\n    b",
        "  if a {\n    x {\n      y",
        "\tif a {\n\t\tx {\n\t\t\ty\n",
    );
    check("\ta\n\tb\n", "a\nb", "a\n    c\nb", "\ta\n\t\tc\n\tb\n");
    check("\t a\n\t b\n", "a\nb", "a\nc", "\t a\n\t c\n");
    check("    /*\n     * a\n", "\t/*\n\t * a", "\t/*\n\t * b", "    /*\n     * b\n");
}

#[test]
fn indentation_that_changes_the_structure_is_no_match() {
    let result = once("if a:\n    b\nc\n", "if a:\n    b\n    c", "x");
    assert_eq!(result, Err(MatchError::NotFound { nearest: Some(0..3) }));
}

#[test]
fn an_indentation_with_no_counterpart_is_refused() {
    let result = once("\ta\n\t\tb\n", "    a\n        b", "    a\n      c");
    assert_eq!(result, Err(MatchError::Indentation { lines: 0..2 }));
}

#[test]
fn every_step_demands_a_unique_match() {
    let ambiguous = |lines: &[usize]| Err(MatchError::Ambiguous { lines: lines.to_vec() });
    assert_eq!(once("}\n}\n}\n", "}\n}", "x"), ambiguous(&[0, 1]));
    assert_eq!(once("‘a’\n‘a’\n", "'a'", "x"), ambiguous(&[0, 1]));
    assert_eq!(once("\ta\n\tb\n  a\n  b\n", "a\nb", "x"), ambiguous(&[0, 2]));
}

#[test]
fn patterns_match_within_a_line() {
    let edit = |text, pattern, new| {
        replace_pattern(text, pattern, new, Occurrences::All)
            .map(|replaced| applied(text, &replaced))
    };
    assert_eq!(edit("f(g(1)); f(2)\n", "f(*)", "h($0)").unwrap(), "h($0); h($0)\n");
    assert_eq!(edit("v  =\t1.2 # x\nw\n", "v = ?.*", "v = 2").unwrap(), "v = 2\nw\n");
    assert_eq!(edit("\t\tlog(a)\n", "    log(*)", "    say()").unwrap(), "\t\tsay()\n");
    assert!(matches!(edit("a\nb\n", "a*b", "c"), Err(MatchError::NotFound { .. })));
}

proptest! {
    #[test]
    fn presentation_never_moves_an_edit(
        depths in prop::collection::vec(1..4usize, 3..9),
        first in 0..6usize,
        step in prop::sample::select(vec!["\t", "  ", "    "]),
        trailing in prop::sample::select(vec!["", " ", "\t"]),
    ) {
        let first = first % (depths.len() - 1);
        let in_file = |at: usize| format!("{}say(“{at}😀”){trailing}\n", "\t".repeat(depths[at]));
        let by_model = |at: usize| format!("{}say(\"{at}😀\")\n", step.repeat(depths[at]));
        let text: String = (0..depths.len()).map(in_file).collect();
        let old = by_model(first) + &by_model(first + 1);
        let new = format!("{}{}new\n", by_model(first), step.repeat(depths[first + 1]));
        let expected = text.replace(&in_file(first + 1), &format!("{}new\n", "\t".repeat(depths[first + 1])));
        prop_assert_eq!(once(&text, &old, &new), Ok(expected));
    }

    #[test]
    fn no_input_panics(text in "[a“ \t\n😀*]{0,24}", old in "[a\"“ \t\n😀*?]{0,6}", new in "[b \t\n]{0,6}") {
        for result in [replace(&text, &old, &new, Occurrences::All), replace_pattern(&text, &old, &new, Occurrences::All)] {
            prop_assert!(!result.is_ok_and(|replaced| replaced.count() == 0), "nothing was replaced");
        }
    }
}
