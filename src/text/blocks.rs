//! The shape of code, read from its indentation alone so that it works for any language.

use super::lines::{self, LineRange};

/// The width of the indentation, or `None` for a blank line.
pub(super) fn depth(line: &str) -> Option<usize> {
    (!line.trim().is_empty()).then(|| lines::indentation(line).len())
}

pub(super) fn is_blank(line: &str) -> bool {
    depth(line).is_none()
}

pub(super) fn is_closer(line: &str) -> bool {
    line.trim_start().starts_with([')', ']', '}'])
}

/// Whether the next line with text is indented further than the line at `at`.
pub(super) fn is_opener(lines: &[&str], at: usize) -> bool {
    let next = || lines[at + 1..].iter().find_map(|line| depth(line));
    depth(lines[at]).is_some_and(|own| next().is_some_and(|next| next > own))
}

pub(super) fn has_opener(lines: &[&str]) -> bool {
    (0..lines.len()).any(|at| is_opener(lines, at))
}

/// If the line at `at` opens a block: the attributes and comments above it.
pub(super) fn attributes(lines: &[&str], at: usize) -> LineRange {
    let Some(own) = depth(lines[at]).filter(|_| is_opener(lines, at)) else { return at..at };
    // The stars of a block comment stand one column further in.
    let is_attribute = |line: &&&str| {
        depth(line).is_some_and(|depth| depth == own || depth == own + 1)
            && !line.trim_start().starts_with(char::is_alphanumeric)
            && !is_closer(line)
    };
    at - lines[..at].iter().rev().take_while(is_attribute).count()..at
}

/// If the line at `at` opens a block: that block, with its attributes and its closing bracket.
pub(super) fn block(lines: &[&str], at: usize) -> Option<LineRange> {
    let own = depth(lines[at]).filter(|_| is_opener(lines, at))?;
    let start = attributes(lines, at).start;
    let is_inside = |line: &&&str| depth(line).is_none_or(|depth| depth > own);
    let end = at + 1 + lines[at + 1..].iter().take_while(is_inside).count();
    let is_closed = lines.get(end).is_some_and(|line| is_closer(line) && depth(line) == Some(own));
    let blanks = lines[..end].iter().rev().take_while(|line| is_blank(line)).count();
    Some(start..if is_closed && !is_opener(lines, end) { end + 1 } else { end - blanks })
}

/// What the first line of a block defines: the first word after a space that a bracket follows.
pub(super) fn name(line: &str) -> Option<&str> {
    line.split_whitespace().skip(1).find_map(|word| {
        let (name, _) = word.split_once(['(', '<'])?;
        (!name.is_empty()).then_some(name)
    })
}

/// Whether two neighbouring lines are part of one definition.
pub(super) fn belong_together(upper: &str, lower: &str) -> bool {
    depth(upper).zip(depth(lower)).is_some_and(|(above, below)| {
        let ends_definition = above == 0 && is_closer(upper);
        (below >= above || is_closer(lower)) && !ends_definition
    })
}

/// Whether `a` holds nothing but whole definitions, and `b` has the first line of none of them.
pub(super) fn are_other_definitions(a: &[&str], b: &[&str]) -> bool {
    fn first_lines<'a>(lines: &[&'a str]) -> Option<Vec<&'a str>> {
        let (mut found, mut at) = (Vec::new(), 0);
        while let Some(start) = (at..lines.len()).find(|at| !is_blank(lines[*at])) {
            let opener = (start..lines.len()).find(|at| is_opener(lines, *at))?;
            at = block(lines, opener).filter(|block| block.start <= start)?.end;
            found.push(lines[opener]);
        }
        Some(found)
    }
    first_lines(a).is_some_and(|a| !a.is_empty() && a.iter().all(|line| !b.contains(line)))
}

/// Whether `lines` have all of `code` in a row, and in no block that they open. Inside such a block,
/// equal lines would be part of other code.
pub(super) fn has_outside_blocks(lines: &[&str], code: &[&str]) -> bool {
    let is_inside = |run: LineRange| {
        let mut blocks = (0..lines.len()).filter_map(|at| block(lines, at));
        blocks.any(|block| block.start < run.end && run.start < block.end)
    };
    !code.iter().all(|line| is_blank(line)) && !lines::runs_of(code, lines).all(is_inside)
}

/// How unnatural it is to cut between two lines. The best cut comes before a definition.
pub(super) fn cut_cost(upper: Option<&str>, lower: Option<&str>) -> (bool, usize) {
    let lower_depth = lower.map_or(Some(0), depth).unwrap_or(usize::MAX);
    let splits = upper.zip(lower).is_some_and(|(upper, lower)| belong_together(upper, lower));
    (splits, lower_depth)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_has_its_attributes_and_its_closing_bracket() {
        let rust =
            ["}", "#[test]", "fn a() {", "    one();", "", "    two();", "}", "", "fn b() {"];
        assert_eq!((block(&rust, 2), block(&rust, 3)), (Some(1..7), None));
        let python = ["x = 1", "@test", "def a():", "    one()", "", "", "def b():"];
        assert_eq!(block(&python, 2), Some(1..4));
    }
}
