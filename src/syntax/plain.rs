//! Outlines with no grammar: lines that start like a definition, nested by their indentation.

use std::{path::Path, sync::LazyLock};

use regex::Regex;

use super::Symbol;
use crate::text::lines;

const CODE: [&str; 20] = [
    "rb", "php", "lua", "kt", "kts", "swift", "scala", "cs", "sh", "bash", "zig", "dart", "ex",
    "exs", "pl", "jl", "nim", "vue", "svelte", "proto",
];

static DEFINITION: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let modifiers = "pub|public|private|protected|internal|static|final|abstract|export|local|async|override|open|data|sealed";
    let words = "def|defp|defmodule|fn|fun|func|function|sub|proc|class|module|struct|enum|interface|trait|object|protocol|message|service";
    Regex::new(&format!(
        r"^[ \t]*(?:(?:{modifiers}) +)*(?:{words}) +(?:[A-Za-z0-9_]+[.:])*([A-Za-z_][A-Za-z0-9_]*)"
    ))
    .ok()
});

pub(super) fn is_code(path: &Path) -> bool {
    path.extension().is_some_and(|extension| CODE.iter().any(|known| extension == *known))
}

pub(super) fn outline(path: &Path, text: &str) -> Vec<Symbol> {
    let is_markdown = path.extension().is_some_and(|extension| extension == "md");
    let total = text.lines().count();
    let mut symbols: Vec<Symbol> = Vec::new();
    // The level and index of each definition that has not ended.
    let mut open: Vec<(usize, usize)> = Vec::new();
    let mut is_fenced = false;
    for (number, line) in text.lines().enumerate() {
        is_fenced ^= is_markdown && line.starts_with("```");
        let found =
            if is_markdown { heading(line).filter(|_| !is_fenced) } else { definition(line) };
        let Some((level, name)) = found else { continue };
        for (_, index) in open.extract_if(.., |(above, _)| *above >= level) {
            symbols[index].lines.end = number;
        }
        let (name, signature) = (super::signature(name), super::signature(line));
        symbols.push(Symbol { name, lines: number..total, depth: open.len(), signature });
        open.push((level, symbols.len() - 1));
    }
    symbols
}

fn heading(line: &str) -> Option<(usize, &str)> {
    let rest = line.trim_start_matches('#');
    Some((line.len() - rest.len(), rest.strip_prefix(' ').filter(|_| rest != line)?))
}

fn definition(line: &str) -> Option<(usize, &str)> {
    Some((lines::indentation(line).len(), DEFINITION.as_ref()?.captures(line)?.get(1)?.as_str()))
}
