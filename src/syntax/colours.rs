//! Which parts of source text are keywords, strings and the like.

use std::{
    collections::HashMap,
    ops::Range,
    path::Path,
    sync::{Arc, LazyLock},
};

use parking_lot::Mutex;
use tree_sitter::Language;
use tree_sitter_highlight::{HighlightConfiguration, HighlightEvent, Highlighter};

use super::languages;

const MAX_BYTES: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token {
    Keyword,
    Text,
    Comment,
    Function,
    Type,
    Constant,
}

/// By the names that the grammars' queries use.
const TOKENS: [(&str, Token); 8] = [
    ("keyword", Token::Keyword),
    ("string", Token::Text),
    ("comment", Token::Comment),
    ("function", Token::Function),
    ("type", Token::Type),
    ("constructor", Token::Type),
    ("constant", Token::Constant),
    ("number", Token::Constant),
];

type Configuration = Option<Arc<HighlightConfiguration>>;

/// Compiling a query takes far longer than using it.
static CONFIGURATIONS: LazyLock<Mutex<HashMap<String, Configuration>>> =
    LazyLock::new(Mutex::default);

/// Sorted ranges of bytes. `language` is a file's extension, or the word after a Markdown fence.
pub(crate) fn tokens(language: &str, text: &str) -> Vec<(Range<usize>, Token)> {
    let load = || configuration(&language.to_lowercase());
    let known = CONFIGURATIONS.lock().entry(language.to_owned()).or_insert_with(load).clone();
    let Some(configuration) = known.filter(|_| text.len() <= MAX_BYTES) else { return Vec::new() };
    let (mut highlighter, mut open, mut found) = (Highlighter::new(), Vec::new(), Vec::new());
    let events = highlighter.highlight(&configuration, text.as_bytes(), None, None, |_| None);
    for event in events.into_iter().flatten().map_while(Result::ok) {
        match event {
            HighlightEvent::HighlightStart(highlight) => open.push(TOKENS[highlight.0].1),
            HighlightEvent::HighlightEnd => _ = open.pop(),
            HighlightEvent::Source { start, end } => {
                found.extend(open.last().map(|token| (start..end, *token)));
            }
        }
    }
    found
}

fn configuration(language: &str) -> Configuration {
    let (grammar, queries) = grammar(language)?;
    let mut configuration =
        HighlightConfiguration::new(grammar, language, &queries.concat(), "", "").ok()?;
    configuration.configure(&TOKENS.map(|(name, _)| name));
    Some(Arc::new(configuration))
}

fn grammar(language: &str) -> Option<(Language, Vec<&'static str>)> {
    let (javascript, c) = (tree_sitter_javascript::HIGHLIGHT_QUERY, tree_sitter_c::HIGHLIGHT_QUERY);
    let typescript = || vec![javascript, tree_sitter_typescript::HIGHLIGHTS_QUERY];
    let (extension, queries) = match language {
        "rs" | "rust" => ("rs", vec![tree_sitter_rust::HIGHLIGHTS_QUERY]),
        "py" | "pyi" | "python" => ("py", vec![tree_sitter_python::HIGHLIGHTS_QUERY]),
        "js" | "jsx" | "mjs" | "cjs" | "javascript" => ("js", vec![javascript]),
        "ts" | "mts" | "cts" | "typescript" => ("ts", typescript()),
        "tsx" => ("tsx", typescript()),
        "go" => ("go", vec![tree_sitter_go::HIGHLIGHTS_QUERY]),
        "java" => ("java", vec![tree_sitter_java::HIGHLIGHTS_QUERY]),
        "c" => ("c", vec![c]),
        "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" | "c++" => {
            ("cpp", vec![c, tree_sitter_cpp::HIGHLIGHT_QUERY])
        }
        "sh" | "bash" | "shell" => {
            return Some((
                tree_sitter_bash::LANGUAGE.into(),
                vec![tree_sitter_bash::HIGHLIGHT_QUERY],
            ));
        }
        _ => return None,
    };
    Some((languages::of(&Path::new("code").with_extension(extension))?, queries))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_grammar_finds_a_keyword_and_a_string() {
        for (language, text) in [
            ("rust", "fn f() { return \"a\"; }"),
            ("py", "def f():\n    return \"a\""),
            ("js", "function f() { return \"a\"; }"),
            ("ts", "function f(): string { return \"a\"; }"),
            ("tsx", "function f() { return \"a\"; }"),
            ("go", "package p\nfunc f() string { return \"a\" }"),
            ("java", "class A { String f() { return \"a\"; } }"),
            ("c", "char *f() { return \"a\"; }"),
            ("cpp", "auto f() { return \"a\"; }"),
            ("sh", "if true; then echo \"a\"; fi"),
        ] {
            let found = tokens(language, text);
            let has = |wanted| found.iter().any(|(_, token)| *token == wanted);
            assert!(has(Token::Keyword) && has(Token::Text), "{language}: {found:?}");
        }
    }
}
