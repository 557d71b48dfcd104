//! What an import statement brings in, name by name.

use std::{collections::HashSet, path::Path};

use tree_sitter::Node;

/// The tokens of an import that would bring in that one name, and no other.
pub(super) type Name<'a> = Vec<&'a str>;

/// These only group the names, so two imports of one name may differ in them.
const GROUPING: [&str; 10] = ["{", "}", "(", ")", ",", ";", "::", "self", "'", "\""];

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

/// The node and all that is inside it, outer ones first.
fn subtree(node: Node) -> Vec<Node> {
    std::iter::once(node).chain(children(node).into_iter().flat_map(subtree)).collect()
}

fn is_comment(node: &Node) -> bool {
    node.kind().contains("comment")
}

pub(super) fn has_comment(statement: Node) -> bool {
    subtree(statement).iter().any(is_comment)
}

/// If `node` lists things to import, each of those.
fn entries(node: Node) -> Vec<Node> {
    let mut cursor = node.walk();
    match node.kind() {
        "use_list" | "import_clause" | "named_imports" | "import_spec_list" => {
            node.named_children(&mut cursor).filter(|child| !is_comment(child)).collect()
        }
        "import_statement" | "import_from_statement" => {
            node.children_by_field_name("name", &mut cursor).collect()
        }
        _ => Vec::new(),
    }
}

/// Each name in `node`, with the innermost entry that it comes from.
fn expand<'a, 't>(node: Node<'t>, text: &'a str) -> Vec<(Name<'a>, Option<Node<'t>>)> {
    if is_comment(&node) || node.child_count() == 0 {
        let token = Some(text[node.byte_range()].trim())
            .filter(|token| !(is_comment(&node) || token.is_empty() || GROUPING.contains(token)));
        return vec![(token.into_iter().collect(), None)];
    }
    let (entries, mut found) = (entries(node), vec![(Name::new(), None)]);
    for child in children(node) {
        let endings: Vec<_> = match entries.iter().position(|entry| *entry == child) {
            None => expand(child, text),
            Some(0) => (entries.iter())
                .flat_map(|entry| {
                    let names = expand(*entry, text).into_iter();
                    names.map(|(name, inner)| (name, inner.or(Some(*entry))))
                })
                .collect(),
            Some(_) => continue,
        };
        let joined = found.iter().flat_map(|(start, outer)| {
            endings.iter().map(move |(end, entry)| ([&start[..], end].concat(), entry.or(*outer)))
        });
        found = joined.collect();
    }
    found
}

pub(super) fn names<'a>(statement: Node, text: &'a str) -> Vec<Name<'a>> {
    expand(statement, text).into_iter().map(|(name, _)| name).collect()
}

/// The statement `import` without the `known` names. `None` if it has no others.
pub(super) fn without(path: &Path, import: &str, known: &HashSet<Name>) -> Option<String> {
    let tree = super::parse(path, import)?;
    let mut missing = expand(tree.root_node(), import);
    missing.retain(|(name, _)| !known.contains(name));
    missing.first()?;
    let is_needed = |entry: &Node| {
        let mut own = missing.iter().filter_map(|(_, own)| *own);
        own.any(|own| entry.byte_range().contains(&own.start_byte()))
    };
    // An entry goes with what parts it from a neighbour.
    let needless = subtree(tree.root_node()).into_iter().map(entries).find_map(|list| {
        let at = list.iter().position(|entry| !is_needed(entry))?;
        Some(match list.get(at + 1) {
            Some(next) => list[at].start_byte()..next.start_byte(),
            None => list.get(at.checked_sub(1)?)?.end_byte()..list[at].end_byte(),
        })
    });
    match needless {
        Some(cut) => without(path, &[&import[..cut.start], &import[cut.end..]].concat(), known),
        None => Some(import.to_owned()),
    }
}
