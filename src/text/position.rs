//! The only place that converts between an editor's positions and offsets in a rope.

use ropey::Rope;
use serde::{Deserialize, Serialize};

use super::lines::{self, LineRange};

/// How one editor counts lines and columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Coordinates {
    pub(crate) encoding: Encoding,
    /// Ropes never count a lone CR, so this takes a slow path: set it only for a text that has one.
    pub(crate) lone_cr_ends_line: bool,
    /// The CR of a CRLF is the last column of its line.
    pub(crate) cr_is_a_column: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Position {
    pub(crate) line: u32,
    pub(crate) character: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Range {
    pub(crate) start: Position,
    pub(crate) end: Position,
}

/// A span in characters (Unicode scalar values), which is how ropes are indexed.
pub(crate) type CharRange = std::ops::Range<usize>;

impl Coordinates {
    /// Clamps to the end of the line and of the text, and rounds down inside a character.
    pub(crate) fn offset(self, text: &Rope, position: Position) -> usize {
        let Some(line) = self.line_content(text, position.line as usize) else {
            return text.len_chars();
        };
        let has_cr = self.cr_is_a_column && text.get_char(line.end) == Some('\r');
        let content = text.slice(line.start..line.end + usize::from(has_cr));
        let column = position.character as usize;
        let chars = match self.encoding {
            Encoding::Utf8 => content.try_byte_to_char(column).ok(),
            Encoding::Utf16 => {
                (column <= content.len_utf16_cu()).then(|| content.utf16_cu_to_char(column))
            }
            Encoding::Utf32 => (column <= content.len_chars()).then_some(column),
        };
        chars.map_or(line.end, |chars| line.start + chars)
    }

    pub(crate) fn offsets(self, text: &Rope, range: Range) -> CharRange {
        let (start, end) = (self.offset(text, range.start), self.offset(text, range.end));
        start.min(end)..start.max(end)
    }

    pub(crate) fn position(self, text: &Rope, offset: usize) -> Position {
        let offset = offset.min(text.len_chars());
        let (line, start) = if self.lone_cr_ends_line {
            let starts = line_starts_counting_cr(text).take_while(|start| *start <= offset);
            starts.enumerate().last().unwrap_or_default()
        } else {
            let line = text.char_to_line(offset);
            (line, text.line_to_char(line))
        };
        let before = text.slice(start..offset);
        let character = match self.encoding {
            Encoding::Utf8 => before.len_bytes(),
            Encoding::Utf16 => before.len_utf16_cu(),
            Encoding::Utf32 => before.len_chars(),
        };
        Position { line: saturate(line), character: saturate(character) }
    }

    pub(crate) fn range(self, text: &Rope, chars: &CharRange) -> Range {
        Range { start: self.position(text, chars.start), end: self.position(text, chars.end) }
    }

    fn line_content(self, text: &Rope, line: usize) -> Option<CharRange> {
        let CharRange { start, mut end } = if self.lone_cr_ends_line {
            let mut starts = line_starts_counting_cr(text).skip(line);
            starts.next()?..starts.next().unwrap_or(text.len_chars())
        } else if line < text.len_lines() {
            lines::chars(text, &(line..line + 1))
        } else {
            return None;
        };
        let has_lf = end > start && text.char(end - 1) == '\n';
        end -= usize::from(has_lf);
        if (has_lf || self.lone_cr_ends_line) && end > start && text.char(end - 1) == '\r' {
            end -= 1;
        }
        Some(start..end)
    }
}

impl Range {
    pub(crate) fn of_lines(lines: &LineRange) -> Self {
        let start_of = |line| Position { line: saturate(line), character: 0 };
        Self { start: start_of(lines.start), end: start_of(lines.end) }
    }
}

/// The lines that `chars` touch. A span that ends at the start of a line does not touch it.
pub(crate) fn lines_of(text: &Rope, chars: &CharRange) -> LineRange {
    let last = if chars.is_empty() { chars.start } else { chars.end - 1 };
    text.char_to_line(chars.start)..text.char_to_line(last) + 1
}

pub(crate) fn has_lone_cr(text: &Rope) -> bool {
    let following = text.bytes().skip(1).map(Some).chain([None]);
    text.bytes().zip(following).any(|(byte, next)| byte == b'\r' && next != Some(b'\n'))
}

fn line_starts_counting_cr(text: &Rope) -> impl Iterator<Item = usize> {
    let following = text.chars().skip(1).map(Some).chain([None]);
    let breaks = text.chars().zip(following).enumerate().filter_map(|(at, pair)| match pair {
        ('\r', Some('\n')) => None,
        ('\r' | '\n', _) => Some(at + 1),
        _ => None,
    });
    std::iter::once(0).chain(breaks)
}

fn saturate(number: usize) -> u32 {
    u32::try_from(number).unwrap_or(u32::MAX)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn offset(text: &str, encoding: Encoding, line: u32, character: u32) -> usize {
        Coordinates { encoding, ..Coordinates::default() }
            .offset(&Rope::from(text), Position { line, character })
    }

    #[test]
    fn columns_are_clamped_and_rounded_down() {
        assert_eq!(offset("é😀x\r\ny", Encoding::Utf8, 0, 99), 3);
        assert_eq!(offset("é😀x\r\ny", Encoding::Utf8, 0, 4), 1);
        assert_eq!(offset("é😀x\r\ny", Encoding::Utf16, 0, 2), 1);
        assert_eq!(offset("é😀x\r\ny", Encoding::Utf32, 7, 0), 6);
    }

    /// Any dependency can switch ropey's Unicode line breaks back on.
    #[test]
    fn ropes_break_lines_at_lf_only() {
        assert_eq!(Rope::from("a\u{c}b\u{85}c\u{2028}d\re\r\nf").len_lines(), 2);
    }

    #[test]
    fn a_lone_cr_ends_a_line_only_for_editors_that_count_it() {
        let (text, second_line) = (Rope::from("a\rb\nc"), Position { line: 1, character: 0 });
        let counting = Coordinates { lone_cr_ends_line: true, ..Coordinates::default() };
        assert_eq!(counting.offset(&text, second_line), 2);
        assert_eq!(Coordinates::default().offset(&text, second_line), 4);
    }

    proptest! {
        #[test]
        fn positions_count_units_and_round_trip(
            pieces in prop::collection::vec(
                prop::sample::select(vec!["a", "é", "😀", "\n", "\r\n", "\rx", "\u{2028}"]),
                0..20,
            ),
            cut in 0..20usize,
            encoding in prop::sample::select(vec![Encoding::Utf8, Encoding::Utf16, Encoding::Utf32]),
            lone_cr_ends_line: bool,
        ) {
            let (text, before) = (Rope::from(pieces.concat()), pieces[..cut.min(pieces.len())].concat());
            let breaks: &[char] = if lone_cr_ends_line { &['\n', '\r'] } else { &['\n'] };
            let normalised = before.replace("\r\n", "\n");
            let last_line = normalised.rsplit(breaks).next().unwrap();
            let expected = Position {
                line: normalised.matches(breaks).count() as u32,
                character: match encoding {
                    Encoding::Utf8 => last_line.len(),
                    Encoding::Utf16 => last_line.encode_utf16().count(),
                    Encoding::Utf32 => last_line.chars().count(),
                } as u32,
            };
            let coordinates = Coordinates { encoding, lone_cr_ends_line, cr_is_a_column: false };
            prop_assert_eq!(coordinates.position(&text, before.chars().count()), expected);
            prop_assert_eq!(coordinates.offset(&text, expected), before.chars().count());
        }
    }
}
