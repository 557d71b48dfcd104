//! Generators for the property tests.

use proptest::prelude::*;

/// A short file of few distinct lines, so that diffs are ambiguous, with mixed endings, astral
/// characters and sometimes no final newline.
pub(crate) fn file() -> impl Strategy<Value = String> {
    let content = prop::sample::select(vec!["", "a", "b", "}", "é😀", "  𝒳 y"]);
    let line = (content, prop::sample::select(vec!["\n", "\r\n"]));
    (prop::collection::vec(line, 0..10), any::<bool>()).prop_map(|(lines, terminated)| {
        let text: String = lines.into_iter().flat_map(|(content, end)| [content, end]).collect();
        if terminated { text } else { super::lines::content(&text).to_owned() }
    })
}
