//! Code without its layout, for telling whether two texts are the same program.

use std::path::Path;

use tree_sitter::Node;

/// The tokens and the tree that they form. `None` if the text does not parse.
pub(crate) fn without_layout(path: &Path, text: &str) -> Option<String> {
    let tree = super::parse(path, text).filter(|tree| !tree.root_node().has_error())?;
    let (mut shape, mut ends) = (String::new(), Vec::new());
    super::walk(&tree, |node| {
        while ends.pop_if(|end| *end <= node.start_byte()).is_some() {
            shape.push(')');
        }
        // Space counts inside these.
        let is_token = node.child_count() == 0
            || ["string", "comment", "heredoc", "regex"]
                .iter()
                .any(|own| node.kind().contains(own));
        if !is_token {
            shape.extend(["(", node.kind(), " "]);
            ends.push(node.end_byte());
        } else if !is_trailing_comma(node) {
            shape.extend([text[node.byte_range()].trim_end(), "\0"]);
        }
        !is_token
    });
    Some(shape)
}

/// One that a formatter adds to a list that it spreads over several lines.
fn is_trailing_comma(node: Node) -> bool {
    let closes_below = |next: Node| {
        matches!(next.kind(), ")" | "]" | "}")
            && next.start_position().row > node.end_position().row
    };
    node.kind() == "," && node.next_sibling().is_some_and(closes_below)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_layout_is_left_out() {
        for (name, one, other, is_same) in [
            ("a.py", "x = f(a,b)\n", "x=f(\n    a,\n    b,\n)\n\n", true),
            ("a.py", "if a:\n  b\n", "if a: b\n", true),
            ("a.rs", "fn f() { g(1) }", "fn f()\n{\n\tg( 1 )\n}\n", true),
            ("a.py", "if a:\n  b\n  c\n", "if a:\n  b\nc\n", false),
            ("a.py", "x = 'a b'\n", "x = 'a  b'\n", false),
            ("a.py", "x = (\n1,\n)\n", "x = (1)\n", false),
            ("a.js", "f(`a ${b}`)", "f(`a  ${b}`)", false),
        ] {
            let [one, other] =
                [one, other].map(|text| without_layout(name.as_ref(), text).unwrap());
            assert_eq!(one == other, is_same, "{one:?} {other:?}");
        }
    }
}
