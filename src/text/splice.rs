//! From "these lines become those" to exact characters: terminators, and the final newline.

use ropey::Rope;

use super::{
    lines::{self, LineRange},
    position::CharRange,
};

/// Lines to replace. The new ones take the terminators of the lines around them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Replacement {
    pub(crate) lines: LineRange,
    /// Every line is terminated.
    pub(crate) text: String,
    /// Whether the file is to end in a newline, if that changes. It counts only at the file's end.
    pub(crate) final_newline: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Splice {
    pub(crate) chars: CharRange,
    pub(crate) text: String,
}

/// The splices that make sorted replacements in `text`. Those that touch become one.
pub(crate) fn splices(
    text: &Rope,
    replacements: impl IntoIterator<Item = Replacement>,
) -> Vec<Splice> {
    let (mut splices, mut at_end) = (Vec::<Splice>::new(), None);
    for Replacement { lines, text: new, final_newline } in replacements {
        let chars = lines::chars(text, &lines);
        // An emptied file no longer shows its kind of ending, which the lines that come back have.
        let new = match text.len_chars() {
            0 => new,
            _ => lines::with_ending(&new, lines::ending_near(text, lines.start)),
        };
        if chars.end == text.len_chars() {
            at_end = Some(final_newline.or(at_end.flatten()));
        }
        match splices.last_mut() {
            Some(above) if above.chars.end == chars.start => {
                above.chars.end = chars.end;
                above.text += &new;
            }
            _ => splices.push(Splice { chars, text: new }),
        }
    }
    if let Some((last, wish)) = splices.last_mut().zip(at_end) {
        last.end_file(text, wish.unwrap_or(lines::is_terminated(text)));
    }
    splices
}

pub(crate) fn apply(text: &Rope, splices: &[Splice]) -> Rope {
    let mut text = text.clone();
    for splice in splices.iter().rev() {
        text.remove(splice.chars.clone());
        text.insert(splice.chars.start, &splice.text);
    }
    text
}

impl Splice {
    fn end_file(&mut self, text: &Rope, has_final_newline: bool) {
        let total = lines::count(text);
        let above = match self.chars.start {
            0 => String::new(),
            start => {
                let line = text.char_to_line(start - 1);
                lines::slice(text, &(line..line + 1))
            }
        };
        if !above.is_empty() && !above.ends_with('\n') {
            self.text.insert_str(0, lines::ending_near(text, total));
        }
        let ending = format!("{above}{}", self.text);
        let last = lines::split(&ending).next_back().unwrap_or_default();
        // An empty line without its terminator would be no line at all.
        if has_final_newline || lines::content(last).is_empty() {
            return;
        }
        let terminator = last.len() - lines::content(last).len();
        match self.text.len().checked_sub(terminator) {
            Some(length) => self.text.truncate(length),
            None => self.chars.start -= terminator,
        }
    }

    /// Drops what the old and the new text share at both ends, so that the cursor and marks stay.
    pub(crate) fn minimal(&self, text: &Rope) -> Self {
        let old: Vec<char> = text.slice(self.chars.clone()).chars().collect();
        let new: Vec<char> = self.text.chars().collect();
        // No position can name the middle of a CRLF.
        let splits_crlf = |text: &[char], at: usize| {
            at > 0 && text[at - 1] == '\r' && text.get(at) == Some(&'\n')
        };

        let mut prefix = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        prefix -= usize::from(splits_crlf(&old, prefix) || splits_crlf(&new, prefix));
        let tails = old[prefix..].iter().rev().zip(new[prefix..].iter().rev());
        let mut suffix = tails.take_while(|(a, b)| a == b).count();
        if splits_crlf(&old, old.len() - suffix) || splits_crlf(&new, new.len() - suffix) {
            suffix = suffix.saturating_sub(1);
        }
        Self {
            chars: self.chars.start + prefix..self.chars.end - suffix,
            text: new[prefix..new.len() - suffix].iter().collect(),
        }
    }

    /// The same change, beginning at the start of a line.
    pub(crate) fn with_whole_first_line(&self, text: &Rope) -> Self {
        let start = text.line_to_char(text.char_to_line(self.chars.start));
        let kept = text.slice(start..self.chars.start);
        Self { chars: start..self.chars.end, text: format!("{kept}{}", self.text) }
    }
}
