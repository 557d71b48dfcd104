//! Which lines of a source text do something, and so could hold a fault.

use std::{collections::BTreeSet, path::Path};

use super::{
    imports::{is_import, is_preamble},
    languages,
};

/// Zero-based. Left out are comments, docstrings, imports, the lines that name a definition with a
/// body, and lines such as `else {` that have no name or value.
pub(crate) fn logic_lines(path: &Path, text: &str) -> BTreeSet<usize> {
    let Some(tree) = super::parse(path, text) else { return BTreeSet::new() };
    let (mut lines, mut headers) = (BTreeSet::new(), BTreeSet::new());
    super::walk(&tree, |node| {
        if is_import(&node) || is_preamble(&node) {
            return false;
        }
        let row = node.start_position().row;
        if let Some(name) = languages::defined_name(node)
            && node.child_by_field_name("body").is_some()
        {
            headers.insert(name.start_position().row);
        } else if node.is_named() && node.named_child_count() == 0 {
            lines.insert(row);
        }
        true
    });
    &lines - &headers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lines_that_do_something_count() {
        let python = "import os\nTAX = 2\ndef f(a):\n    'Doc.'\n    # Why.\n    if a:\n        break\n    else:\n        return -a\n";
        let rust = "use a::b;\n/// Doc.\nfn f(a: u8) -> u8 {\n    if a > 1 {\n        1\n    } else {\n        b(a)\n    }\n}\n";
        for (name, text, expected) in
            [("a.py", python, &[1, 5, 6, 8][..]), ("a.rs", rust, &[3, 4, 6]), ("a.txt", rust, &[])]
        {
            assert_eq!(Vec::from_iter(logic_lines(name.as_ref(), text)), expected, "{name}");
        }
    }
}
