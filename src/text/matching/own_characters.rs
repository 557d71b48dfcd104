//! A model that quotes `’` as `'` means to leave it as it is. This puts the file's own characters
//! back wherever the quoted text comes back: in its place, moved or copied.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use similar::{Algorithm, DiffOp};

use crate::text::lines;

/// Past this, the diff settles for fewer unchanged characters.
const PATIENCE: Duration = Duration::from_secs(1);

/// A character is a copy of a quoted one if this many around them are the same.
const TELLING_CONTEXT: usize = 5;
const MAX_CONTEXT: usize = 80;

/// A quote, and how the file spells it.
pub(super) struct Spelling<'a> {
    quoted: Vec<char>,
    /// What the file has for each of those, if that differs.
    own: Vec<Option<&'a str>>,
    /// Where each line starts, and the last one ends.
    starts: Vec<usize>,
}

impl<'a> Spelling<'a> {
    pub(super) fn new(own: &'a str, quoted: &[&str]) -> Self {
        let mut spelling = Self { quoted: Vec::new(), own: Vec::new(), starts: vec![0] };
        for (own, quoted) in lines::split(own).chain(std::iter::repeat("")).zip(quoted) {
            spelling.quoted.extend(quoted.chars());
            spelling.own.extend(spell(own, quoted));
            spelling.starts.push(spelling.own.len());
        }
        spelling
    }

    /// `new` takes the place of these `lines` of the quote.
    pub(super) fn restore(&self, lines: Range<usize>, new: &str) -> String {
        let respelled: Vec<_> = (0..self.own.len()).filter(|at| self.own[*at].is_some()).collect();
        if respelled.is_empty() {
            return new.to_owned();
        }
        let (new, span) =
            (Vec::from_iter(new.chars()), self.starts[lines.start]..self.starts[lines.end]);
        let mut result = String::new();
        for (at, own) in
            in_place(&self.quoted[span.clone()], &self.own[span], &new).into_iter().enumerate()
        {
            let own = own.or_else(|| self.copied(&respelled, &new, at));
            result.push_str(own.unwrap_or(new[at].encode_utf8(&mut [0; 4])));
        }
        result
    }

    /// The file's spelling of the quoted character whose surroundings are most like those of `new[at]`.
    fn copied(&self, respelled: &[usize], new: &[char], at: usize) -> Option<&'a str> {
        let old = &self.quoted[..];
        let likeness = |from: usize| {
            if old[from] != new[at]
                || old[from] == '\n'
                || neighbours(old, from) != neighbours(new, at)
            {
                return 0;
            }
            let is_same = |(a, b): &(&char, &char)| a == b && **a != '\n';
            let before = old[..from].iter().rev().zip(new[..at].iter().rev());
            let after = old[from + 1..].iter().zip(&new[at + 1..]);
            before.take(MAX_CONTEXT).take_while(is_same).count()
                + after.take(MAX_CONTEXT).take_while(is_same).count()
        };
        let (best, from) = respelled.iter().map(|from| (likeness(*from), *from)).max()?;
        let has_no_rival =
            || (0..old.len()).all(|other| self.own[other].is_some() || likeness(other) < best);
        self.own[from].filter(|_| best >= TELLING_CONTEXT && has_no_rival())
    }
}

/// The file's spelling of each character of `new` that stays where it was in `old`.
fn in_place<'a>(old: &[char], own: &[Option<&'a str>], new: &[char]) -> Vec<Option<&'a str>> {
    let mut restored = vec![None; new.len()];
    let deadline = Some(Instant::now() + PATIENCE);
    for operation in similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline) {
        let DiffOp::Equal { old_index, new_index, len } = operation else { continue };
        // A diff may pair an apostrophe with a quote that ends a string. Their neighbours tell them apart.
        for (from, to) in (old_index..).zip(new_index..new_index + len) {
            let is_unchanged = match old[from] {
                '\n' => from > old_index,
                _ => neighbours(old, from) == neighbours(new, to),
            };
            if is_unchanged {
                restored[to] = own[from];
            }
        }
    }
    restored
}

/// For each character of `quoted`, what the file has if that differs.
fn spell<'a>(own: &'a str, quoted: &str) -> Vec<Option<&'a str>> {
    let mut spelled: Vec<_> = quoted.chars().map(|character| (character, None)).collect();
    let margin = quoted.chars().take_while(|character| character.is_whitespace()).count();
    let code = own.trim();
    for ((at, character), (quoted, own)) in code.char_indices().zip(&mut spelled[margin..]) {
        *own = (character != *quoted).then(|| &code[at..at + character.len_utf8()]);
    }
    // Space at the end of a line can have a meaning, as in Markdown.
    let (ending, content) = (&own[own.trim_end().len()..], lines::content(quoted));
    if let Some(('\n', own)) = spelled.last_mut()
        && ending.len() > 1
        && ending.ends_with('\n')
        && !content.is_empty()
        && content == content.trim_end()
    {
        *own = Some(ending);
    }
    spelled.into_iter().map(|(_, own)| own).collect()
}

/// Whether a letter or digit is before, and after, the character.
fn neighbours(text: &[char], at: usize) -> [bool; 2] {
    [at.wrapping_sub(1), at + 1].map(|at| text.get(at).is_some_and(|next| next.is_alphanumeric()))
}

#[cfg(test)]
mod tests {
    use crate::text::matching::{Occurrences, replace};

    #[test]
    fn unchanged_characters_stay_as_the_file_has_them() {
        for (text, old, new, expected) in [
            (
                "say('We’re open', 1)\n",
                "say('We're open', 1)",
                "say('We're open', 2)",
                "say('We’re open', 2)\n",
            ),
            ("say('We’re open')\n", "'We're open'", "'We'll be back'", "say('We’ll be back')\n"),
            ("say('We’re open')\n", "'We're open'", "'We', 'x'", "say('We', 'x')\n"),
            (
                "\ta = “x”\u{a0}– 1\n",
                "  a = \"x\" - 1\n",
                "  b()\n  a = \"y\" - 2\n",
                "\tb()\n\ta = “y”\u{a0}– 2\n",
            ),
            ("say(\"it's\", 1)\n", "say(\"it’s\", 1)", "say(\"it’s\", 2)", "say(\"it's\", 2)\n"),
            ("1 one  \ntwo\n", "1 one\ntwo", "2 one\ntwo", "2 one  \ntwo\n"),
            (
                "say('We’re open')\n",
                "say('We're open')\n",
                "say('We're open')\nlog('We're open')\n",
                "say('We’re open')\nlog('We’re open')\n",
            ),
            (
                "a('We’re open')\nor\nb('Sorry, we’ve shut')\n",
                "a('We're open')\nor\nb('Sorry, we've shut')\n",
                "b('Sorry, we've shut')\nor\na('We're open')\n",
                "b('Sorry, we’ve shut')\nor\na('We’re open')\n",
            ),
            ("# (“x”)\n", "# (\"x\")\n", "# (\"x\")\nprint(\"hi\")\n", "# (“x”)\nprint(\"hi\")\n"),
            // Quoted as it is, a character can be changed.
            ("We’re\n", "We’re", "We're", "We're\n"),
        ] {
            let replaced = replace(text, old, new, Occurrences::One).unwrap();
            assert_eq!(replaced.applied_to(text.into()), expected);
        }
    }
}
