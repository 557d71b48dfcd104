//! The grammars, and which of their nodes define a name. Walking a tree with this table is far
//! quicker to start than compiling each grammar's tags query.

use std::path::Path;

use tree_sitter::{Language, Node};

pub(super) fn of(path: &Path) -> Option<Language> {
    let grammar = match path.extension()?.to_str()? {
        "rs" => tree_sitter_rust::LANGUAGE,
        "py" | "pyi" => tree_sitter_python::LANGUAGE,
        "js" | "jsx" | "mjs" | "cjs" => tree_sitter_javascript::LANGUAGE,
        "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX,
        "go" => tree_sitter_go::LANGUAGE,
        "java" => tree_sitter_java::LANGUAGE,
        "c" => tree_sitter_c::LANGUAGE,
        "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" => tree_sitter_cpp::LANGUAGE,
        _ => return None,
    };
    Some(grammar.into())
}

/// The name that `node` defines, if it is a definition.
pub(super) fn defined_name(node: Node) -> Option<Node> {
    let field = |name| node.child_by_field_name(name);
    let kind_above = |levels| {
        std::iter::successors(Some(node), Node::parent).nth(levels).map(|node| node.kind())
    };
    match node.kind() {
        "function_item"
        | "function_signature_item"
        | "struct_item"
        | "enum_item"
        | "union_item"
        | "trait_item"
        | "type_item"
        | "const_item"
        | "static_item"
        | "macro_definition"
        | "class_definition"
        | "class_declaration"
        | "abstract_class_declaration"
        | "function_declaration"
        | "generator_function_declaration"
        | "method_definition"
        | "method_signature"
        | "interface_declaration"
        | "type_alias_declaration"
        | "enum_declaration"
        | "internal_module"
        | "method_declaration"
        | "type_spec"
        | "const_spec"
        | "constructor_declaration"
        | "record_declaration"
        | "namespace_definition"
        | "preproc_def"
        | "preproc_function_def" => field("name"),
        "mod_item" | "struct_specifier" | "class_specifier" | "enum_specifier"
        | "union_specifier" => field("body").and(field("name")),
        "function_definition" | "type_definition" => {
            field("name").or_else(|| innermost(field("declarator")?))
        }
        "declaration" | "field_declaration" => {
            innermost(field("declarator").filter(|inner| inner.kind() == "function_declarator")?)
        }
        "impl_item" => {
            field("type").map(|target| target.child_by_field_name("type").unwrap_or(target))
        }
        "assignment" if node.start_position().column == 0 => {
            field("left").filter(|name| name.kind() == "identifier")
        }
        "variable_declarator" => field("name").filter(|name| {
            let is_function = field("value").is_some_and(|value| value.kind().contains("function"));
            name.kind() == "identifier"
                && (is_function || matches!(kind_above(2), Some("export_statement")))
        }),
        _ => None,
    }
}

/// The name inside C's nested declarators.
fn innermost(declarator: Node) -> Option<Node> {
    let inner = std::iter::successors(Some(declarator), |node| match node.kind() {
        "reference_declarator" | "parenthesized_declarator" => node.named_child(0),
        "qualified_identifier" => node.child_by_field_name("name"),
        _ => node.child_by_field_name("declarator"),
    });
    inner.last()
}
