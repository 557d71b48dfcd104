//! Source code that repeats itself as real code does, with the function that each line belongs to.

use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    pub text: String,
    pub function: usize,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Style {
    Rust,
    Python,
    /// With no blank line between functions.
    Dense,
}

/// A change to one function. Numbers wrap around, so it fits any text.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Change {
    pub kind: Kind,
    pub function: usize,
    pub line: usize,
    /// Even numbers pick a line that the code is full of, and odd ones a line of its own.
    pub wording: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    AddLine,
    ChangeLine,
    RemoveLine,
    /// Replaces two lines with three.
    Rewrite,
    /// A copy of another function under a new name.
    PasteAbove,
    PasteBelow,
    RemoveFunction,
}

/// Lines to replace.
pub struct Splice {
    pub lines: Range<usize>,
    pub new: Vec<Line>,
}

pub struct Author {
    style: Style,
    /// Every change leaves whole functions. Otherwise it may hit a first line or a closing bracket.
    is_tidy: bool,
    count: usize,
}

const STATEMENTS: [&str; 5] =
    ["total = 0", "check(total)", "total += 1", "log(\"é😀\")", "return total"];

impl Change {
    pub fn random(random: &mut fastrand::Rng) -> Self {
        use Kind::*;
        let kinds = [
            [AddLine, AddLine, AddLine, ChangeLine, ChangeLine, ChangeLine],
            [RemoveLine, RemoveLine, Rewrite, PasteAbove, PasteBelow, RemoveFunction],
        ];
        let [function, line, wording] = [(); 3].map(|()| random.usize(..60));
        Self { kind: random.choice(kinds.concat()).unwrap(), function, line, wording }
    }
}

impl Author {
    pub fn new(style: Style, is_tidy: bool) -> Self {
        Self { style, is_tidy, count: 0 }
    }

    /// A function for each number, and the same body for the same number.
    pub fn file(&mut self, bodies: &[usize]) -> Vec<Line> {
        bodies.iter().flat_map(|body| self.function(*body)).collect()
    }

    fn function(&mut self, body: usize) -> Vec<Line> {
        self.count += 1;
        let name = format!("case_{}", self.count);
        let statement = |at: usize| format!("    {}", STATEMENTS[(body + at) % STATEMENTS.len()]);
        let (head, branch, tail) = match self.style {
            Style::Python => {
                (["@test".into(), format!("def {name}():")], ["    if total:", ""], vec!["", ""])
            }
            style => (
                ["#[test]".into(), format!("fn {name}() {{")],
                ["    if total {", "    }"],
                if matches!(style, Style::Dense) { vec!["}"] } else { vec!["}", ""] },
            ),
        };
        let mut lines = Vec::from(head);
        lines.push(statement(0));
        if body % 2 == 1 {
            lines.extend([branch[0].into(), format!("    {}", statement(1)), branch[1].into()]);
        }
        lines.push(statement(2));
        lines.extend(tail.into_iter().map(String::from));
        lines.into_iter().map(|text| Line { text, function: self.count }).collect()
    }

    /// `None` if `code` has no function that `may_touch` allows.
    pub fn splice(
        &mut self,
        code: &[Line],
        change: Change,
        writer: &str,
        may_touch: impl Fn(usize) -> bool,
    ) -> Option<Splice> {
        let mut functions: Vec<_> = code.iter().map(|line| line.function).collect();
        functions.dedup();
        let is_last = functions.len() == 1;
        functions.retain(|function| may_touch(*function));
        let function = *functions.get(change.function % functions.len().max(1))?;
        let start = code.iter().position(|line| line.function == function)?;
        let end = start + code[start..].iter().take_while(|line| line.function == function).count();
        let filled = code[start..end].iter().rposition(|line| !line.text.is_empty())? + 1;
        let at = start + change.line % filled;

        if self.is_tidy
            && let Some(splice) = self.tidy_splice(code, at, change, writer)
        {
            return Some(splice);
        }
        let is_tidy = self.is_tidy;
        let mut line = |indent: usize, wording: usize| {
            self.count += 1;
            let words = match wording % 2 {
                0 if indent > 0 => STATEMENTS[wording / 2 % STATEMENTS.len()].to_owned(),
                _ => format!("{writer}_{}()", self.count),
            };
            Line { text: format!("{}{words}", " ".repeat(indent)), function }
        };
        let here = indent(&code[at]);
        let (lines, new) = match change.kind {
            Kind::AddLine if at == start => (at..at, vec![line(here, change.wording)]),
            Kind::AddLine if at + 1 == start + filled && here > 0 => {
                (at + 1..at + 1, vec![line(here, change.wording)])
            }
            Kind::AddLine => (at..at, vec![line(here.max(indent(&code[at - 1])), change.wording)]),
            Kind::ChangeLine => (at..at + 1, vec![line(here, change.wording)]),
            Kind::RemoveLine => (at..at + 1, Vec::new()),
            Kind::Rewrite => {
                let new = (0..3).map(|offset| line(here, change.wording + offset)).collect();
                let stays = |line: &Line| is_tidy && indent(line) == 0;
                (
                    at..if code.get(at + 1).is_some_and(stays) {
                        at + 1
                    } else {
                        (at + 2).min(start + filled)
                    },
                    new,
                )
            }
            Kind::PasteAbove => (start..start, self.function(change.wording % 3)),
            Kind::PasteBelow => (end..end, self.function(change.wording % 3)),
            Kind::RemoveFunction if is_last => return None,
            Kind::RemoveFunction => (start..end, Vec::new()),
        };
        Some(Splice { lines, new })
    }
}

impl Author {
    /// For a line that is not in the function's body: a change that leaves the function whole.
    fn tidy_splice(
        &mut self,
        code: &[Line],
        at: usize,
        change: Change,
        writer: &str,
    ) -> Option<Splice> {
        let Line { text, function } = &code[at];
        if indent(&code[at]) > 0
            || !matches!(
                change.kind,
                Kind::AddLine | Kind::ChangeLine | Kind::RemoveLine | Kind::Rewrite
            )
        {
            return None;
        }
        self.count += 1;
        let own = format!("{writer}_{}", self.count);
        let attribute = if matches!(self.style, Style::Python) {
            format!("@{own}")
        } else {
            format!("#[{own}]")
        };
        let (replaces, new) = match change.kind {
            Kind::RemoveLine if is_attribute(text) => (true, None),
            Kind::AddLine if is_attribute(text) || is_header(text) => (false, Some(attribute)),
            _ if is_attribute(text) => (true, Some(attribute)),
            _ if is_header(text) => (true, Some(text.replacen('(', &format!("({own}, "), 1))),
            _ => (false, Some(format!("    {own}()"))),
        };
        let new = new.map(|text| Line { text, function: *function });
        Some(Splice { lines: at..at + usize::from(replaces), new: new.into_iter().collect() })
    }
}

fn indent(line: &Line) -> usize {
    line.text.len() - line.text.trim_start().len()
}

fn is_attribute(line: &str) -> bool {
    line.starts_with(['#', '@'])
}

pub fn is_header(line: &str) -> bool {
    line.starts_with("fn ") || line.starts_with("def ")
}

pub fn text(code: &[Line], ending: &str) -> String {
    code.iter().flat_map(|line| [&line.text, ending]).collect()
}
