//! Moving the imports that come with a piece of code to the top of its file.

use std::path::Path;

use tree_sitter::Node;

use crate::text::{lines, one_line};

fn is_import(node: &Node) -> bool {
    node.kind().contains("import") || matches!(node.kind(), "use_declaration" | "preproc_include")
}

/// What may stand above a file's imports: comments, a docstring, a package, attributes.
fn is_preamble(node: &Node) -> bool {
    let is_docstring = node.kind() == "expression_statement"
        && node.named_child(0).is_some_and(|child| child.kind() == "string");
    let is_header = |part: &&str| node.kind().contains(part);
    is_docstring || ["comment", "package", "inner_attribute", "hash_bang"].iter().any(is_header)
}

/// The imports that `code` opens with, and the rest of it.
pub(crate) fn split_imports<'a>(path: &Path, code: &'a str) -> (Vec<&'a str>, &'a str) {
    let Some(tree) = super::parse(path, code) else { return (Vec::new(), code) };
    let mut cursor = tree.walk();
    let imports: Vec<_> = tree.root_node().children(&mut cursor).take_while(is_import).collect();
    let rest = &code[imports.last().map_or(0, Node::end_byte)..];
    (imports.iter().map(|node| code[node.byte_range()].trim()).collect(), rest)
}

/// Where in `text` the import goes, in bytes, and its text there. `None` if the file has it.
pub(crate) fn add_import(path: &Path, text: &str, import: &str) -> Option<(usize, String)> {
    let tree = super::parse(path, text)?;
    let mut cursor = tree.walk();
    let top: Vec<_> = tree.root_node().children(&mut cursor).collect();
    if top.iter().any(|node| one_line(&text[node.byte_range()]) == one_line(import)) {
        return None;
    }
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
        return Some((below(neighbour), format!("{import}\n")));
    }
    // A comment that touches the first definition belongs to that.
    let stands_alone = |node: &&Node| {
        !node.kind().contains("comment")
            || text[node.byte_range()].starts_with("#!")
            || lines::split(&text[below(node)..]).next().is_none_or(|line| line.trim().is_empty())
    };
    Some(match top.iter().take_while(|node| is_preamble(node)).filter(stands_alone).last() {
        Some(node) => (below(node), format!("\n{import}\n")),
        None => (0, format!("{import}\n\n")),
    })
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
            ("a.go", "package p\n", "import \"os\"\nfunc f() {}", "package p\n\nimport \"os\"\n"),
            (
                "a.c",
                "#include <a>\nint f;\n",
                "#include <b>\nint g;",
                "#include <a>\n#include <b>\nint f;\n",
            ),
        ] {
            let (imports, rest) = split_imports(name.as_ref(), code);
            let (at, added) = add_import(name.as_ref(), text, imports.last().unwrap()).unwrap();
            assert_eq!(format!("{}{added}{}", &text[..at], &text[at..]), expected);
            assert_eq!(rest.trim(), code.lines().last().unwrap());
        }
    }
}
