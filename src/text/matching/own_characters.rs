//! A model that quotes `’` as `'` means to leave it as it is. This puts the file's own characters
//! back into the parts of a changed line that did not change.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp};

use crate::text::lines;

/// Past this, the diff settles for fewer unchanged characters.
const PATIENCE: Duration = Duration::from_secs(1);

/// `quoted` are the model's spelling of the file's `own` lines, and `new` takes their place.
pub(super) fn restore(own: &[String], quoted: &[&str], new: &str) -> String {
    let spelled: Vec<_> =
        own.iter().zip(quoted).flat_map(|(own, quoted)| spell(own, quoted)).collect();
    if spelled.iter().all(|(_, own)| own.is_none()) {
        return new.to_owned();
    }
    let (old, new): (Vec<_>, Vec<_>) =
        (spelled.iter().map(|(quoted, _)| *quoted).collect(), new.chars().collect());
    let mut restored = vec![None; new.len()];
    let deadline = Some(Instant::now() + PATIENCE);
    for operation in similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline) {
        let DiffOp::Equal { old_index, new_index, len } = operation else { continue };
        // A diff may pair an apostrophe with a quote that ends a string. Their neighbours tell them apart.
        for (from, to) in (old_index..).zip(new_index..new_index + len) {
            let is_unchanged = match old[from] {
                '\n' => from > old_index,
                _ => neighbours(&old, from) == neighbours(&new, to),
            };
            if is_unchanged {
                restored[to] = spelled[from].1;
            }
        }
    }
    let mut result = String::new();
    for (character, own) in new.into_iter().zip(restored) {
        result.push_str(own.unwrap_or(character.encode_utf8(&mut [0; 4])));
    }
    result
}

/// Each character of `quoted`, with what the file has for it if that differs.
fn spell<'a>(own: &'a str, quoted: &str) -> Vec<(char, Option<&'a str>)> {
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
    spelled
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
            // Quoted as it is, a character can be changed.
            ("We’re\n", "We’re", "We're", "We're\n"),
        ] {
            let replaced = replace(text, old, new, Occurrences::One).unwrap();
            assert_eq!(replaced.applied_to(text.into()), expected);
        }
    }
}
