//! Moving the imports that come with a piece of code to the top of its file.

use std::{collections::HashSet, ops::Range, path::Path};

use tree_sitter::Node;

use super::imported;
use crate::text::lines;

pub(super) fn is_import(node: &Node) -> bool {
    node.kind().contains("import") || matches!(node.kind(), "use_declaration" | "preproc_include")
}

/// What may stand above a file's imports: comments, a docstring, a package, attributes.
pub(super) fn is_preamble(node: &Node) -> bool {
    let is_docstring = node.kind() == "expression_statement"
        && node.named_child(0).is_some_and(|child| child.kind() == "string");
    let is_header = |part: &&str| node.kind().contains(part);
    is_docstring || ["comment", "package", "inner_attribute", "hash_bang"].iter().any(is_header)
}

/// The imports that `code` opens with, and what follows them. Comments among the imports are dropped.
pub(crate) fn split_imports<'a>(path: &Path, code: &'a str) -> (Vec<&'a str>, &'a str) {
    let Some(tree) = super::parse(path, code) else { return (Vec::new(), code) };
    let mut cursor = tree.walk();
    let top = tree.root_node().children(&mut cursor);
    let opening: Vec<_> = top.take_while(|node| is_import(node) || is_preamble(node)).collect();
    let imports: Vec<_> = opening.iter().filter(|node| is_import(node)).collect();
    let Some(last) = imports.last() else { return (Vec::new(), code) };
    let end = code[..last.end_byte()].trim_end().len();
    let is_on_last_line = |node: &&Node| !code[end..node.start_byte().max(end)].contains('\n');
    let rest = &code[opening.iter().rfind(is_on_last_line).unwrap_or(last).end_byte()..];
    (imports.iter().map(|node| code[node.byte_range()].trim()).collect(), rest)
}

/// The bytes of `text` that the import takes the place of, and its text there. It brings only what
/// the file lacks, since most languages refuse a name that is imported twice.
pub(crate) fn add_import(path: &Path, text: &str, import: &str) -> Option<(Range<usize>, String)> {
    let tree = super::parse(path, text)?;
    let mut cursor = tree.walk();
    let top: Vec<_> = tree.root_node().children(&mut cursor).collect();
    let known_without = |left_out: Option<&Node>| -> HashSet<_> {
        let others = top.iter().filter(|node| is_import(node) && Some(*node) != left_out);
        others.flat_map(|node| imported::names(*node, text)).collect()
    };
    let missing = imported::without(path, import, &known_without(None))?;

    let new = imported::names(super::parse(path, import)?.root_node(), import);
    let is_widened = |node: &&Node| {
        is_import(node)
            && !imported::has_comment(**node)
            && imported::names(**node, text).iter().all(|name| new.contains(name))
    };
    if let Some(old) = top.iter().find(is_widened) {
        let bytes = old.start_byte()..text[..old.end_byte()].trim_end().len();
        return Some((bytes, imported::without(path, import, &known_without(Some(old)))?));
    }
    let (at, added) = place(text, &top, &missing);
    let joins_last_line = at > 0 && at == text.len() && !text.ends_with('\n');
    Some((at..at, if joins_last_line { format!("\n{}", lines::content(&added)) } else { added }))
}

/// Where a new import goes among the `top` nodes of `text`, in bytes, and its text there.
fn place(text: &str, top: &[Node], import: &str) -> (usize, String) {
    let below = |node: &Node| {
        let last = text[..node.end_byte()].trim_end().len();
        text[last..].find('\n').map_or(text.len(), |at| last + at + 1)
    };
    // Imports are grouped by how they begin, and sorted in a group.
    let closeness = |node: &&Node| {
        let (own, marks) = (&text[node.byte_range()], [' ', '.', ':', '/']);
        let shared = own.split(marks).zip(import.split(marks)).take_while(|(own, new)| own == new);
        (shared.count(), own < import)
    };
    let opening = (top.iter().skip_while(|node| !is_import(node)))
        .take_while(|node| is_import(node) || is_preamble(node));
    if let Some(neighbour) = opening.filter(|node| is_import(node)).max_by_key(closeness) {
        return (below(neighbour), format!("{import}\n"));
    }
    // A comment that touches the first definition belongs to that.
    let stands_alone = |node: &&Node| {
        !node.kind().contains("comment")
            || text[node.byte_range()].starts_with("#!")
            || lines::split(&text[below(node)..]).next().is_none_or(|line| line.trim().is_empty())
    };
    match top.iter().take_while(|node| is_preamble(node)).filter(stands_alone).last() {
        Some(node) => (below(node), format!("\n{import}\n")),
        None => (0, format!("{import}\n\n")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_join_the_others_or_follow_the_header() {
        for (name, text, code, expected) in [
            (
                "a.py",
                "import os\n\nf\n",
                "import os\nimport re\n\nx",
                "import os\nimport re\n\nf\n",
            ),
            ("a.py", "'Doc.'\n\nf\n", "from a import b\nx", "'Doc.'\n\nfrom a import b\n\nf\n"),
            (
                "a.rs",
                "/// Doc.\nfn f() {}\n",
                "use a;\nfn g() {}",
                "use a;\n\n/// Doc.\nfn f() {}\n",
            ),
            (
                "a.py",
                "import io\nimport re\n\nfrom . import b\n",
                "import os\nx",
                "import io\nimport os\nimport re\n\nfrom . import b\n",
            ),
            ("a.py", "f\nimport os", "import re\nx", "f\nimport os\nimport re"),
            ("a.go", "package p\n", "import \"os\"\nfunc f() {}", "package p\n\nimport \"os\"\n"),
            (
                "a.c",
                "#include <a>\nint f;\n",
                "#include <b>\nint g;",
                "#include <a>\n#include <b>\nint f;\n",
            ),
        ] {
            let (imports, rest) = split_imports(name.as_ref(), code);
            assert_eq!(with_import(name, text, imports.last().unwrap()), expected);
            assert_eq!(rest.trim(), code.lines().last().unwrap());
        }
    }

    fn with_import(name: &str, text: &str, import: &str) -> String {
        let mut result = text.to_owned();
        if let Some((bytes, added)) = add_import(name.as_ref(), text, import) {
            result.replace_range(bytes, &added);
        }
        result
    }

    #[test]
    fn no_name_is_imported_twice() {
        let widened = [
            ("a.js", "import { a } from 'p';", "import { a, b } from \"p\""),
            ("a.ts", "import a from 'p';", "import a, { b as c } from 'p';"),
            ("a.rs", "use std::cmp::max;", "use std::cmp::{max, min};"),
            ("a.rs", "use std::fmt;", "use std::fmt::{self, Write};"),
            ("a.go", "import \"fmt\"", "import (\n\t\"fmt\"\n\t\"os\"\n)"),
            ("a.py", "from p import a", "from p import (a, b)"),
        ];
        for (name, old, new) in widened {
            let [before, after] = [old, new].map(|import| format!("{import}\n"));
            assert_eq!(with_import(name, &before, new), after);
            assert_eq!(with_import(name, &after, old), after);
        }
        for (name, old, new, added) in [
            (
                "a.js",
                "import { a, z } from 'p';",
                "import { a, b } from 'p';",
                "import { b } from 'p';",
            ),
            ("a.rs", "use a::{b::c, z};", "use a::{d, b::{c}};", "use a::{d};"),
            ("a.rs", "use a::b;", "use a::b::C;", "use a::b::C;"),
            ("a.rs", "use a::b;", "use a::b::*;", "use a::b::*;"),
            ("a.py", "import a.b", "from a import b", "from a import b"),
            ("a.py", "import a", "import a as b", "import a as b"),
            ("a.py", "from p import a, z", "from p import a, b", "from p import b"),
            (
                "a.go",
                "import (\n\t_ \"a\" // Why.\n)",
                "import (\n\t_ \"a\"\n\t\"b\"\n)",
                "import (\n\t\"b\"\n)",
            ),
        ] {
            assert_eq!(with_import(name, &format!("{old}\n"), new), format!("{old}\n{added}\n"));
        }
    }

    #[test]
    fn a_header_or_a_comment_does_not_hide_the_imports() {
        for (name, head, import, rest) in [
            (
                "a.py",
                "# a.py\nimport os  # Why.",
                "import os",
                "\n\n    # Own.\n    def f(self): pass",
            ),
            ("a.go", "package p\n\n// Why.\nimport \"os\"", "import \"os\"", "\nfunc f() {}"),
            ("a.c", "// a.c\n#include <a>\n", "#include <a>", "// Own.\nint f;"),
        ] {
            assert_eq!(
                split_imports(name.as_ref(), &format!("{head}{rest}")),
                (vec![import], rest)
            );
        }
    }
}
