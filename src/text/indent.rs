//! Translating the model's indentation into the file's.

use super::lines;

/// One rule that takes every indentation the model wrote to the one in the file.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum IndentMap {
    /// The model's `from` at the start of a line stands for the file's `to`.
    Prefix { from: String, to: String },
    /// Widths lie on a line through `origin`: each `from_step` of the model's is `to_step` `unit`s.
    Scale { origin: (isize, isize), from_step: isize, to_step: isize, unit: char },
    /// Each `from` stands for a `to`, and the spaces left over align the line, as in ` * comment`.
    Levels { from: &'static str, to: &'static str },
}

const LEVELS: [&str; 4] = ["\t", "    ", "  ", "        "];

impl IndentMap {
    /// Finds the rule behind `pairs` of the model's and the file's indentation, if there is one.
    /// `new_text` hints at the model's step when the pairs show only one level.
    pub(super) fn infer(pairs: &[(&str, &str)], new_text: &str) -> Option<Self> {
        let &(from, to) = pairs.iter().min_by_key(|(from, _)| from.len())?;
        let model_indents = || {
            let new = new_text.lines().filter(|line| !line.trim().is_empty());
            pairs.iter().map(|(from, _)| *from).chain(new.map(lines::indentation))
        };
        let model_unit = sole_char(model_indents());
        let file_unit = sole_char(pairs.iter().map(|(_, to)| *to));
        let prefix = Self::Prefix { from: from.to_owned(), to: to.to_owned() };
        let scale = model_unit.zip(file_unit).map(|(model_unit, unit)| {
            let origin = (width(from), width(to));
            let (from_step, to_step) = match pairs.iter().find(|pair| pair.0.len() > from.len()) {
                Some((deeper, to)) => (width(deeper) - origin.0, width(to) - origin.1),
                None if model_unit == unit => (1, 1),
                None if origin.0 > 0 && origin.1 > 0 && is_step_ratio(origin) => origin,
                None if unit == '\t' => (smallest_step(model_indents(), from.len()), 1),
                None => (1, 4),
            };
            Self::Scale { origin, from_step, to_step, unit }
        });
        scale
            .into_iter()
            .chain([prefix])
            .chain(LEVELS.into_iter().flat_map(|from| LEVELS.map(|to| Self::Levels { from, to })))
            .find(|map| pairs.iter().all(|(from, to)| map.translate(from).as_deref() == Some(to)))
    }

    /// Re-indents a line, or gives `None` if its indentation has no counterpart in the file.
    pub(super) fn apply(&self, line: &str) -> Option<String> {
        if line.trim().is_empty() {
            return Some(line.to_owned());
        }
        let indent = lines::indentation(line);
        Some(self.translate(indent)? + &line[indent.len()..])
    }

    fn translate(&self, indent: &str) -> Option<String> {
        match self {
            Self::Prefix { from, to } => {
                Some(format!("{to}{}", indent.strip_prefix(from.as_str())?))
            }
            Self::Levels { from, to } => {
                let alignment = indent.trim_start_matches(from);
                Some(to.repeat((indent.len() - alignment.len()) / from.len()) + alignment)
            }
            Self::Scale { origin, from_step, to_step, unit } => {
                let scaled = (width(indent) - origin.0) * to_step;
                if *to_step <= 0 || scaled % from_step != 0 {
                    return None;
                }
                let count = usize::try_from(origin.1 + scaled / from_step).ok()?;
                Some(unit.to_string().repeat(count))
            }
        }
    }
}

fn width(indent: &str) -> isize {
    indent.len().cast_signed()
}

/// Whether one width is the other at 2, 4 or 8 spaces a tab.
fn is_step_ratio((a, b): (isize, isize)) -> bool {
    [2, 4, 8].into_iter().any(|step| a == b * step || b == a * step)
}

fn smallest_step<'a>(indents: impl Iterator<Item = &'a str>, from: usize) -> isize {
    let steps = indents.map(|indent| indent.len().abs_diff(from)).filter(|step| *step > 0);
    steps.min().unwrap_or(4).cast_signed()
}

/// The one character that all of `indents` are made of.
fn sole_char<'a>(indents: impl Iterator<Item = &'a str>) -> Option<char> {
    let mut chars = indents.flat_map(str::chars);
    let first = chars.next()?;
    chars.all(|other| other == first).then_some(first)
}
