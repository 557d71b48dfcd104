//! Asking for one line of the selection to be corrected.

use ropey::Rope;

use super::{Rewrite, after_reasoning};
use crate::{
    syntax,
    text::{
        diff::{self, FinalNewline},
        fence, lines,
    },
};

pub(super) const SYSTEM: &str =
    "You fix code. Reply with only the one line that is asked for, in a fenced block.";

impl Rewrite<'_> {
    /// The line comes last, so that a server can reuse its work on the rest for the next guess.
    pub(super) fn ask_about(&self, line: usize, instruction: &str) -> String {
        let wrap = |code: &str| fence::wrap(code, &self.selection.language);
        format!(
            "{}{instruction}\n\n{}\nThis line is wrong:\n{}\nWrite only the corrected line.",
            self.surroundings(),
            wrap(&self.old()),
            wrap(lines::content_at(&self.selection.text, line).trim())
        )
    }

    /// The whole file with that line corrected, or as it was if the reply has no line that parses.
    pub(super) fn correct(&self, line: usize, reply: &str) -> Rope {
        let before = &self.selection.text;
        let old = lines::content_at(before, line);
        let code = lines::slice(before, &self.lines);
        let Some(new) = correction(old.trim(), &code, reply) else { return before.clone() };
        let start = lines::chars(before, &(line..line + 1)).start;
        let mut after = before.clone();
        after.remove(start..start + old.chars().count());
        after.insert(start, &format!("{}{new}", lines::indentation(&old)));
        let edits = diff::diff_ropes(before, &after, FinalNewline::Ignored);
        match syntax::new_error(&self.selection.path, before, &after, &edits) {
            Some(_) => before.clone(),
            None => after,
        }
    }
}

/// The reply's new line that is most like `wrong`. Models also quote that, and the `code` around it.
fn correction(wrong: &str, code: &str, reply: &str) -> Option<String> {
    let reply = lines::to_lf(reply);
    let answer = after_reasoning(&reply);
    let blocks = fence::blocks(answer);
    let said = if blocks.is_empty() { answer.to_owned() } else { blocks.concat() };
    let mut offered: Vec<_> = said.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    // A line by itself is the answer, even if the code has it elsewhere too.
    if offered.len() > 1 {
        offered.retain(|line| code.lines().all(|own| own.trim() != *line));
    }
    offered.into_iter().min_by_key(|line| strsim::levenshtein(line, wrong)).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        context::Budget,
        workspace::{FilePath, Selection},
    };

    #[test]
    fn only_the_suspected_line_changes() {
        let code = "def é(a):\n\tif a:\n\t\treturn 'é'\n\treturn None";
        for ending in ["\n", "\r\n"] {
            let selection = Selection {
                path: FilePath::resolve("/a.py".as_ref()),
                language: String::new(),
                text: code.replace('\n', ending).into(),
                chars: None,
            };
            let rewrite = Rewrite::new(&selection, Budget::for_window(16_000)).unwrap();
            for (reply, line) in [
                ("```python\nreturn 'e'\n```", "return 'e'"),
                ("    return 'e'\r\n", "return 'e'"),
                ("```\nreturn 'é'\n```\nshould be\n```\nreturn 'e'\n```", "return 'e'"),
                (
                    "```\ndef é(a):\n  # Fixed.\n  if a:\n    return 'e'\n  return 0\n```",
                    "return 'e'",
                ),
                ("```\nreturn None\n```", "return None"),
                ("```\nreturn 'é'\nreturn None\n```", "return 'é'"),
                (&fence::wrap(code, ""), "return 'é'"),
                ("```\nreturn ('e'\n```", "return 'é'"),
                ("I see nothing wrong with that line.", "return 'é'"),
                ("", "return 'é'"),
            ] {
                let expected = code.replace("return 'é'", line).replace('\n', ending);
                assert_eq!(rewrite.correct(2, reply), expected, "{reply}");
            }
        }
    }
}
