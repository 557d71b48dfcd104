//! Markdown as lines for a terminal.

use anstyle::Style;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use super::ink::{self, BOLD, CYAN, DIM, Line, PLAIN};

const OPTIONS: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH).union(Options::ENABLE_TASKLISTS);

/// A part of the document, with all that is inside it.
struct Node<'a> {
    event: Event<'a>,
    children: Vec<Self>,
}

pub(super) fn render(text: &str, width: usize) -> Vec<Line> {
    blocks(&nodes(&mut Parser::new_ext(text, OPTIONS)), width, true)
}

/// The words of one line of Markdown, without its marks.
pub(super) fn plain_line(line: &str) -> String {
    plain_text(&nodes(&mut Parser::new_ext(line, OPTIONS)))
}

/// How much of a text that is still being written will look the same whatever follows.
pub(super) fn settled(text: &str) -> usize {
    let whole_lines = &text[..text.rfind('\n').map_or(0, |at| at + 1)];
    let (mut depth, mut last_start) = (0, 0);
    for (event, bytes) in Parser::new_ext(whole_lines, OPTIONS).into_offset_iter() {
        if depth == 0 {
            last_start = whole_lines[..bytes.start].rfind('\n').map_or(0, |at| at + 1);
        }
        depth += isize::from(matches!(event, Event::Start(_)));
        depth -= isize::from(matches!(event, Event::End(_)));
    }
    last_start
}

fn nodes<'a>(events: &mut impl Iterator<Item = Event<'a>>) -> Vec<Node<'a>> {
    nested(events, 0)
}

/// Past some depth, the levels are only flattened, so that no reply can overflow the stack.
fn nested<'a>(events: &mut impl Iterator<Item = Event<'a>>, depth: usize) -> Vec<Node<'a>> {
    const MAX_DEPTH: usize = 16;
    let (mut found, mut flattened) = (Vec::new(), 0);
    while let Some(event) = events.next() {
        match event {
            Event::Start(_) if depth == MAX_DEPTH => flattened += 1,
            Event::Start(_) => found.push(Node { event, children: nested(events, depth + 1) }),
            Event::End(_) if flattened == 0 => break,
            Event::End(_) => flattened -= 1,
            _ => found.push(Node { event, children: Vec::new() }),
        }
    }
    found
}

fn blocks(nodes: &[Node], width: usize, is_spaced: bool) -> Vec<Line> {
    let mut lines = Vec::new();
    for group in nodes.chunk_by(|a, b| !a.is_block() && !b.is_block()) {
        lines.extend((is_spaced && !lines.is_empty()).then(Line::default));
        let inside = &group[0].children;
        lines.extend(match &group[0].event {
            Event::Start(Tag::Heading { .. }) => paragraph(inside, BOLD, width),
            Event::Start(Tag::CodeBlock(kind)) => code(kind, inside),
            Event::Start(Tag::BlockQuote(_)) => {
                let quoted = blocks(inside, width.saturating_sub(2), true).into_iter();
                quoted.map(|line| Line::of(DIM, "│ ").then(line)).collect()
            }
            Event::Start(Tag::List(first)) => list(inside, *first, width),
            Event::Start(Tag::Table(_)) => table(inside),
            Event::Rule => vec![Line::of(DIM, &"─".repeat(width.min(40)))],
            _ => paragraph(group, PLAIN, width),
        });
    }
    lines
}

fn paragraph(nodes: &[Node], style: Style, width: usize) -> Vec<Line> {
    let mut lines = vec![Line::default()];
    inline(nodes, style, &mut lines);
    lines.pop_if(|last| last.is_empty());
    lines.iter().flat_map(|line| line.wrapped(width)).collect()
}

fn inline(nodes: &[Node], style: Style, lines: &mut Vec<Line>) {
    let add = |lines: &mut Vec<Line>, style, text: &str| {
        for (index, part) in text.split('\n').enumerate() {
            lines.extend((index > 0).then(Line::default));
            lines.last_mut().into_iter().for_each(|line| line.push(style, part));
        }
    };
    for Node { event, children } in nodes {
        match event {
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                add(lines, style, text)
            }
            Event::Code(text) => add(lines, CYAN, text),
            Event::SoftBreak | Event::HardBreak => add(lines, style, "\n"),
            Event::TaskListMarker(is_done) => {
                add(lines, style, if *is_done { "[x] " } else { "[ ] " })
            }
            Event::Start(Tag::Strong) => inline(children, style.bold(), lines),
            Event::Start(Tag::Emphasis) => inline(children, style.italic(), lines),
            Event::Start(Tag::Strikethrough) => inline(children, style.strikethrough(), lines),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                inline(children, style.underline(), lines);
                if plain_text(children) != **dest_url {
                    add(lines, DIM, &format!(" ({dest_url})"));
                }
            }
            _ => inline(children, style, lines),
        }
    }
}

fn plain_text(nodes: &[Node]) -> String {
    let text = |node: &Node| match &node.event {
        Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => {
            text.to_string()
        }
        _ => plain_text(&node.children),
    };
    nodes.iter().map(text).collect()
}

fn code(kind: &CodeBlockKind, inside: &[Node]) -> Vec<Line> {
    let language = match kind {
        CodeBlockKind::Fenced(info) => info.split([' ', ',']).next().unwrap_or_default(),
        CodeBlockKind::Indented => "",
    };
    let lines = ink::code(language, &plain_text(inside), |_, style| style).into_iter();
    lines.map(|line| Line::of(PLAIN, "  ").then(line)).collect()
}

fn list(items: &[Node], first: Option<u64>, width: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    for (index, item) in (0..).zip(items) {
        let mark = first.map_or("• ".into(), |first| format!("{}. ", first + index));
        let blank = " ".repeat(mark.chars().count());
        let mut own = blocks(&item.children, width.saturating_sub(blank.len()), false);
        own.extend(own.is_empty().then(Line::default));
        for (row, line) in own.into_iter().enumerate() {
            lines.push(Line::of(PLAIN, if row == 0 { &mark } else { &blank }).then(line));
        }
    }
    lines
}

fn table(rows: &[Node]) -> Vec<Line> {
    let cells = |(index, row): (usize, &Node)| -> Vec<Line> {
        let style = if index == 0 { BOLD } else { PLAIN };
        let cell = |cell: &Node| paragraph(&cell.children, style, usize::MAX).pop();
        row.children.iter().map(|own| cell(own).unwrap_or_default()).collect()
    };
    let rows: Vec<_> = rows.iter().enumerate().map(cells).collect();
    let width =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(Line::width).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |row: &Vec<Line>| {
        row.iter().zip(&widths).fold(Line::default(), |line, (cell, width)| {
            line.then(cell.clone()).and(PLAIN, &" ".repeat(width - cell.width() + 2))
        })
    };
    rows.iter().map(line).collect()
}

impl Node<'_> {
    fn is_block(&self) -> bool {
        match &self.event {
            Event::Start(
                Tag::Strong
                | Tag::Emphasis
                | Tag::Strikethrough
                | Tag::Link { .. }
                | Tag::Image { .. },
            ) => false,
            event => matches!(event, Event::Start(_) | Event::Rule),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "# Plan\nFix **`total`** as [the docs](http://d) say of Vec<T>.\n\n\
        3. one two three four five six seven\n   - inner\n4. two\n\n```py\nx = 1\n\ny = 2\n```\n\
        | a | long |\n|---|---|\n| 漢字 | c |\n\n> said\n";

    fn shown(text: &str) -> Vec<String> {
        render(text, 24).iter().map(|line| line.text().trim_end().to_owned()).collect()
    }

    #[test]
    fn every_kind_of_block_is_drawn() {
        let expected = "Plan\n\nFix total as the docs\n(http://d) say of\nVec<T>.\n\n\
            3. one two three four\n   five six seven\n   • inner\n4. two\n\n  x = 1\n\n  y = 2\n\n\
            a     long\n漢字  c\n\n│ said";
        assert_eq!(shown(TEXT).join("\n"), expected);
        assert!(shown(&format!("{}deep", "> ".repeat(10_000)))[0].ends_with("deep"));
    }

    #[test]
    fn a_text_looks_the_same_when_it_comes_a_character_at_a_time() {
        let (mut pending, mut parts) = (String::new(), Vec::new());
        for character in TEXT.chars() {
            pending.push(character);
            parts.push(shown(pending.drain(..settled(&pending)).as_str()).join("\n"));
        }
        parts.push(shown(&pending).join("\n"));
        parts.retain(|part| !part.is_empty());
        assert_eq!((parts.len(), parts.join("\n\n")), (6, shown(TEXT).join("\n")));
    }
}
