//! Styled text, and writing it to standard error.

use std::{
    io::{IsTerminal, Write},
    ops::Range,
};

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::syntax::{self, Token};

pub(super) const PLAIN: Style = Style::new();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const RED: Style = AnsiColor::Red.on_default();
pub(super) const GREEN: Style = AnsiColor::Green.on_default();
pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(super) const CYAN: Style = AnsiColor::Cyan.on_default();

/// One line, with no line feed.
#[derive(Clone, Debug, Default)]
pub(super) struct Line(Vec<(Style, String)>);

impl Line {
    pub(super) fn of(style: Style, text: &str) -> Self {
        Self::default().and(style, text)
    }

    pub(super) fn and(mut self, style: Style, text: &str) -> Self {
        self.push(style, text);
        self
    }

    pub(super) fn then(mut self, rest: Self) -> Self {
        self.0.extend(rest.0);
        self
    }

    pub(super) fn push(&mut self, style: Style, text: &str) {
        // A tab's width would depend on the margin before it.
        let text = printable(text).replace('\t', "    ").replace('\n', " ");
        match self.0.last_mut() {
            Some((last, earlier)) if *last == style => earlier.push_str(&text),
            _ if text.is_empty() => {}
            _ => self.0.push((style, text)),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| text.width()).sum()
    }

    /// Breaks it at spaces. A word that is longer than `width` stays whole, as a URL should.
    pub(super) fn wrapped(&self, width: usize) -> Vec<Self> {
        let mut words = vec![Self::default()];
        for (style, text) in &self.0 {
            for part in text.split_inclusive(' ') {
                words.last_mut().into_iter().for_each(|word| word.push(*style, part));
                words.extend(part.ends_with(' ').then(Self::default));
            }
        }
        let mut rows = Vec::<Self>::new();
        for word in words {
            match rows.pop_if(|row| word.is_empty() || row.width() + word.width() <= width) {
                Some(row) => rows.push(row.then(word)),
                None => rows.push(word),
            }
        }
        rows
    }

    pub(super) fn cut(&self, width: usize) -> Self {
        let (mut line, mut used) = (Self::default(), 0);
        for (style, text) in &self.0 {
            let fits = |character: &char| {
                used += character.width().unwrap_or(0);
                used <= width
            };
            line.push(*style, &text.chars().take_while(fits).collect::<String>());
        }
        line
    }

    pub(super) fn print(&self) {
        let painted = self.0.iter().map(|(style, text)| format!("{style}{text}{style:#}"));
        send(&(painted.collect::<String>() + "\n"));
    }

    #[cfg(test)]
    pub(super) fn text(&self) -> String {
        self.0.iter().map(|(_, text)| &**text).collect()
    }
}

/// The lines of `text` in syntax colours, which `restyle` may change for each byte.
pub(super) fn code(
    language: &str,
    text: &str,
    restyle: impl Fn(usize, Style) -> Style,
) -> Vec<Line> {
    let mut tokens = syntax::tokens(language, text).into_iter().peekable();
    let (mut lines, mut line) = (Vec::new(), None::<Line>);
    for (at, character) in text.char_indices() {
        while tokens.next_if(|(bytes, _)| bytes.end <= at).is_some() {}
        let token = tokens.peek().filter(|(bytes, _): &&(Range<usize>, _)| bytes.contains(&at));
        let style = restyle(at, token.map_or(PLAIN, |(_, token)| colour(*token)));
        match character {
            '\n' => lines.push(line.take().unwrap_or_default()),
            '\r' if text[at..].starts_with("\r\n") => {}
            _ => line.get_or_insert_default().push(style, character.encode_utf8(&mut [0; 4])),
        }
    }
    lines.extend(line);
    lines
}

/// No red and no green, which mean removed and added.
fn colour(token: Token) -> Style {
    match token {
        Token::Keyword => AnsiColor::Magenta.on_default(),
        Token::Text => YELLOW,
        Token::Comment => DIM.italic(),
        Token::Function => AnsiColor::BrightBlue.on_default(),
        Token::Type | Token::Constant => CYAN,
    }
}

/// Columns and rows, if standard error is a terminal that can take a line back.
pub(super) fn size() -> Option<(usize, usize)> {
    let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    let size = (std::io::stderr().is_terminal() && !is_dumb).then(crossterm::terminal::size)?;
    size.ok().map(|(columns, rows)| (columns.into(), rows.into())).filter(|size| size.0 > 0)
}

pub(super) fn line(style: Style, text: &str) {
    write(style, text);
    write(PLAIN, "\n");
}

pub(super) fn write(style: Style, text: &str) {
    send(&format!("{style}{}{style:#}", printable(text)));
}

fn send(text: &str) {
    // While keys are read one by one, a line feed does not return the cursor.
    let is_raw = crossterm::terminal::is_raw_mode_enabled().unwrap_or(false);
    let text = if is_raw { &text.replace('\n', "\r\n") } else { text };
    _ = anstream::stderr().write_all(text.as_bytes());
}

/// Keeps escape sequences in a model's or a file's text from steering the terminal.
pub(super) fn printable(text: &str) -> String {
    let is_harmless = |character: char| !character.is_control() || matches!(character, '\n' | '\t');
    let shown = |own: char| if is_harmless(own) { own } else { char::REPLACEMENT_CHARACTER };
    text.replace("\r\n", "\n").chars().map(shown).collect()
}
