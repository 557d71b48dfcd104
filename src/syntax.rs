//! What source text defines, and whether it parses. Pure code, on tree-sitter.

mod colours;
mod imported;
mod imports;
mod languages;
mod layout;
mod logic;
mod plain;

use std::{
    ops::ControlFlow,
    path::Path,
    time::{Duration, Instant},
};

use ropey::Rope;
use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

pub(crate) use self::{
    colours::{Token, tokens},
    imports::{add_import, split_imports},
    layout::without_layout,
    logic::logic_lines,
};
use crate::text::{
    diff::LineEdit,
    ellipsize,
    lines::{self, LineRange},
};

/// Larger files are generated or minified.
pub(crate) const MAX_SOURCE_BYTES: usize = 1 << 20;
/// Recovering from errors can take quadratic time.
const PATIENCE: Duration = Duration::from_secs(2);
const MAX_SIGNATURE_CHARS: usize = 120;

#[derive(Clone, Debug)]
pub(crate) struct Symbol {
    pub(crate) name: String,
    pub(crate) lines: LineRange,
    /// How many definitions it is inside.
    pub(crate) depth: usize,
    /// The line that names it.
    pub(crate) signature: String,
}

/// Whether a file of this name is code with definitions.
pub(crate) fn is_source(path: &Path) -> bool {
    languages::of(path).is_some() || plain::is_code(path)
}

/// The definitions, in the order of the text.
pub(crate) fn outline(path: &Path, text: &str) -> Vec<Symbol> {
    let Some(tree) = parse(path, text) else { return plain::outline(path, text) };
    let lines: Vec<_> = text.split('\n').collect();
    let (mut symbols, mut around) = (Vec::new(), Vec::new());
    walk(&tree, |node| {
        if let Some(name) = languages::defined_name(node) {
            around.retain(|end| *end > node.start_byte());
            let end = node.end_position();
            symbols.push(Symbol {
                name: ellipsize(
                    text.get(name.byte_range()).unwrap_or_default(),
                    MAX_SIGNATURE_CHARS,
                ),
                lines: node.start_position().row..end.row + usize::from(end.column > 0),
                depth: around.len(),
                signature: signature(lines.get(name.start_position().row).unwrap_or(&"")),
            });
            around.push(node.end_byte());
        }
        true
    });
    symbols
}

/// The lines of the one definition of this name, which may begin with those around it: `Cart.total`.
/// The error is worded to follow the file's name.
pub(crate) fn definition(path: &Path, text: &str, name: &str) -> Result<LineRange, String> {
    const MAX_NAMES: usize = 30;
    let bare = name.split('(').next().unwrap_or(name).trim().replace("::", ".");
    let (mut around, mut all) = (Vec::new(), Vec::new());
    for symbol in outline(path, text) {
        around.truncate(symbol.depth);
        around.push(symbol.name);
        all.push((around.join("."), symbol.lines));
    }
    let list = |found: Vec<&(String, LineRange)>| {
        let names = found.iter().take(MAX_NAMES).map(|(own, _)| format!("`{own}`"));
        names.collect::<Vec<_>>().join(", ")
    };
    if let Some((_, lines)) = all.iter().find(|(own, _)| *own == bare || own == name) {
        return Ok(lines.clone());
    }
    let is_inner = |own: &str| [&bare, name].iter().any(|name| own.ends_with(&format!(".{name}")));
    let inner: Vec<_> = all.iter().filter(|(own, _)| is_inner(own)).collect();
    match inner[..] {
        [(first, lines), ..] if inner.iter().all(|(own, _)| own == first) => Ok(lines.clone()),
        [_, ..] => Err(format!("has several definitions of `{name}`: {}", list(inner))),
        [] if all.is_empty() => Err(format!("has no definition `{name}`, nor any other")),
        [] => Err(format!("has no definition `{name}`; it has {}", list(all.iter().collect()))),
    }
}

fn signature(line: &str) -> String {
    ellipsize(line.trim().trim_end_matches(['{', ':', ' ']), MAX_SIGNATURE_CHARS)
}

/// The zero-based line of the first syntax error that `edits` bring, if `before` had none.
pub(crate) fn new_error(
    path: &Path,
    before: &Rope,
    after: &Rope,
    edits: &[LineEdit],
) -> Option<usize> {
    if !is_source(path) || after.len_bytes() > MAX_SOURCE_BYTES {
        return None;
    }
    let is_sound = |text: &str| parse(path, text).is_some_and(|tree| !tree.root_node().has_error());
    // In a long file, sound definitions in place of sound ones settle it far sooner.
    let LineEdit { old, new } = definitions_around(before, edits.first()?, edits.last()?);
    if old.len() + new.len() < lines::count(after)
        && is_sound(&lines::slice(after, &new))
        && is_sound(&lines::slice(before, &old))
    {
        return None;
    }
    let tree = parse(path, &String::from(after)).filter(|tree| tree.root_node().has_error())?;
    is_sound(&String::from(before)).then_some(())?;
    let mut line = None;
    walk(&tree, |node| {
        if node.is_error() || node.is_missing() {
            line.get_or_insert(node.start_position().row);
        }
        line.is_none() && node.has_error()
    });
    line.or(Some(0))
}

/// Whether the line `at` is unindented and follows a blank one, so that a text can be cut above it.
pub(crate) fn starts_definition(text: &Rope, at: usize) -> bool {
    !text.line(at).chars().next().is_none_or(char::is_whitespace)
        && lines::content_at(text, at - 1).is_empty()
}

/// The lines from one edit to another, out to the definitions around them.
fn definitions_around(before: &Rope, first: &LineEdit, last: &LineEdit) -> LineEdit {
    let is_boundary = |at: &usize| starts_definition(before, *at);
    let total = lines::count(before);
    let start = (1..first.old.start).rev().find(is_boundary).unwrap_or(0);
    let end = (last.old.end + 1..total).find(is_boundary).unwrap_or(total);
    LineEdit { old: start..end, new: start..last.new.end + (end - last.old.end) }
}

fn parse(path: &Path, text: &str) -> Option<Tree> {
    let language = languages::of(path).filter(|_| text.len() <= MAX_SOURCE_BYTES)?;
    let (mut parser, started) = (Parser::new(), Instant::now());
    parser.set_language(&language).ok()?;
    let mut give_up = |_: &ParseState| {
        if started.elapsed() > PATIENCE {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let options = ParseOptions::new().progress_callback(&mut give_up);
    parser.parse_with_options(
        &mut |at, _| text.as_bytes().get(at..).unwrap_or_default(),
        None,
        Some(options),
    )
}

/// Depth first, and into a node only if `visit` says so.
fn walk(tree: &Tree, mut visit: impl FnMut(Node) -> bool) {
    let mut cursor = tree.walk();
    loop {
        if visit(cursor.node()) && cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::diff::{FinalNewline, diff};

    #[test]
    fn each_language_has_its_definitions_found() {
        for (name, text, expected) in [
            (
                "a.rs",
                "struct S;\nimpl<T> Tr for S<T> { fn m(&self) { let x = 1; } }\nconst C: u8 = 1;",
                "S S .m C",
            ),
            (
                "a.py",
                "LIMIT = 1\nclass A:\n    @x\n    def m(self):\n        y = 1\nasync def f(): pass",
                "LIMIT A .m f",
            ),
            (
                "a.js",
                "class A { m() {} }\nexport const f = () => { const y = 1; };\nfunction g() {}",
                "A .m f g",
            ),
            ("a.ts", "interface I { m(): void }\ntype T = 1;\nenum E {}", "I .m T E"),
            ("a.tsx", "function V() { return <p/>; }", "V"),
            ("a.go", "package p\ntype S struct{}\nfunc (s S) M() {}\nfunc F() {}", "S M F"),
            ("A.java", "class A { A() {} int m() { return 1; } }", "A .A .m"),
            (
                "a.c",
                "#define N 1\nstruct s { int x; };\nstatic int *f(struct s *p) { return 0; }\nint g(void);",
                "N s f g",
            ),
            ("a.cpp", "namespace n { class A { void m(); }; int &A::k() {} }", "n .A ..m .k"),
            ("a.rb", "class A\n  def self.m\n  end\nend", "A .m"),
            ("a.md", "# One\ntext\n## Two", "One .Two"),
        ] {
            let found = outline(name.as_ref(), text)
                .into_iter()
                .map(|symbol| ".".repeat(symbol.depth) + &symbol.name);
            assert_eq!(found.collect::<Vec<_>>().join(" "), expected, "{name}");
        }
    }

    #[test]
    fn a_definition_is_found_by_its_name_or_refused() {
        let text =
            "class A:\n    def m(s): pass\n    def k(s): pass\nclass B:\n    def m(s): pass\n";
        let find = |name| definition("a.py".as_ref(), text, name);
        assert_eq!([find("k()"), find("B.m"), find("B::m")], [Ok(2..3), Ok(4..5), Ok(4..5)]);
        assert_eq!(find("m").unwrap_err(), "has several definitions of `m`: `A.m`, `B.m`");
        assert!(find("A.x").unwrap_err().starts_with("has no definition `A.x`; it has `A`, `A.m`"));
    }

    #[test]
    fn only_a_new_error_counts() {
        let error = |name: &str, before: &str, after: &str| {
            let edits = diff(before, after, FinalNewline::Counts);
            new_error(name.as_ref(), &before.into(), &after.into(), &edits)
        };
        let (sound, broken) = ("fn f() {}\n", "fn f() {}\nfn g( {}\n");
        assert_eq!(error("a.rs", sound, broken), Some(1));
        assert_eq!(error("a.rs", broken, &format!("{broken}{sound}")), None);
        assert_eq!(error("a.txt", sound, broken), None);
        let margin = "fn other() {}\n\n".repeat(5);
        let [sound, broken] = [sound, broken].map(|text| format!("{margin}{text}\n{margin}"));
        assert!(error("a.rs", &sound, &broken).is_some_and(|line| line >= 10));
    }
}
