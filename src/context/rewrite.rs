//! Asking for a piece of code to be rewritten in one call, and fitting the answer into the file.

mod suspect;

use std::fmt::Write;

use ropey::Rope;

use super::Budget;
use crate::{
    syntax,
    text::{
        diff::{self, FinalNewline},
        fence,
        lines::{self, LineRange},
        matching::Replaced,
        placeholder::{self, Placeholder},
        position::CharRange,
    },
    workspace::Selection,
};

/// Small models do best with a short system prompt, and with the code before the instruction.
pub(crate) const SYSTEM: &str = "You rewrite code as instructed. Reply with the complete replacement \
                                 for the code to change, and no other code, in one fenced block.";
/// A reply ends with this to say that a comment is to take the place of code.
const MEANT: &str = "INTENDED";
const SURROUNDING_LINES: usize = 30;

pub(crate) struct Rewrite<'a> {
    selection: &'a Selection,
    lines: LineRange,
    /// What is replaced: all of `lines`, unless the selection leaves out code on them.
    chars: CharRange,
    above: String,
    below: String,
    symbol: Option<&'a str>,
    suspect: Option<usize>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum RewriteError {
    #[error("the text to rewrite is too large for this model's context window; take fewer lines")]
    TooLarge,
    #[error("the model's reply has no complete code block")]
    NoBlock,
    #[error("the model wrote the placeholder `{}` in place of code, so its reply was not used", .0.line)]
    Placeholder(Placeholder),
    #[error("the model's reply has no `{0}`, which it was to change, so it was not used")]
    Lost(String),
}

impl RewriteError {
    /// What to ask the model, if its reply may have been right.
    pub(crate) fn question(&self) -> Option<String> {
        let problem = match self {
            Self::Placeholder(Placeholder { line, lost, is_elided: false }) => format!(
                "In your last reply, `{line}` would have deleted {lost} lines of code. Write that code out. \
                 Only if the task is to delete it"
            ),
            Self::Lost(symbol) => format!(
                "Your last reply would have removed `{symbol}`. Write it out too. \
                 Only if the task is to remove or rename it"
            ),
            _ => return None,
        };
        Some(format!("{problem}, reply as before, and after the block write {MEANT}."))
    }
}

impl<'a> Rewrite<'a> {
    pub(crate) fn new(selection: &'a Selection, budget: Budget) -> Result<Self, RewriteError> {
        let (text, lines) = (&selection.text, selection.lines());
        let whole = lines::chars(text, &lines);
        let is_blank = |chars: CharRange| text.slice(chars).chars().all(char::is_whitespace);
        let chars = (selection.chars.clone())
            .filter(|chars| {
                let takes_all_code =
                    is_blank(whole.start..chars.start) && is_blank(chars.end..whole.end);
                !chars.is_empty() && !takes_all_code
            })
            .unwrap_or(whole.clone());
        // The reply repeats the code, so it needs the room twice.
        if text.slice(chars.clone()).len_bytes() > budget.bytes() * 3 / 2 {
            return Err(RewriteError::TooLarge);
        }
        let reach = budget.bytes() / 4;
        let top =
            lines::chars(text, &(lines.start.saturating_sub(SURROUNDING_LINES)..lines.start)).start;
        let bottom = lines::chars(text, &(lines.end..lines.end + SURROUNDING_LINES)).end;
        let surrounding =
            |chars: CharRange| lines::to_lf(&String::from(text.slice(chars))).into_owned();
        let above = surrounding(top.max(chars.start.saturating_sub(reach))..chars.start);
        let below = surrounding(chars.end..bottom.min(chars.end + reach));
        Ok(Self { selection, lines, chars, above, below, symbol: None, suspect: None })
    }

    /// If the selection is that definition, a reply must keep it, and may open with imports.
    pub(crate) fn of_definition(self, symbol: Option<&'a str>) -> Self {
        Self { symbol, ..self }
    }

    /// The model is told that this line of the file is wrong, and can change no other.
    pub(crate) fn suspecting(self, suspect: Option<usize>) -> Self {
        Self { suspect, ..self }
    }

    pub(crate) fn system(&self) -> &'static str {
        if self.suspect.is_some() { suspect::SYSTEM } else { SYSTEM }
    }

    fn surroundings(&self) -> String {
        let wrap = |code: &str| fence::wrap(code, &self.selection.language);
        let mut message = String::new();
        for (place, code) in [("before", &self.above), ("after", &self.below)] {
            if !code.trim().is_empty() {
                _ = write!(
                    message,
                    "For context only, this comes {place} the code:\n{}\n\n",
                    wrap(code)
                );
            }
        }
        message
    }

    pub(crate) fn message(&self, name: &str, instruction: &str) -> String {
        if let Some(line) = self.suspect {
            return self.ask_about(line, instruction);
        }
        let mut message = format!(
            "{}The code to change, in {name}:\n{}\n\n{instruction}",
            self.surroundings(),
            fence::wrap(&self.old(), &self.selection.language)
        );
        if instruction.trim().contains('\n') {
            // After a long instruction, such as a check's output, a small model forgets to write code.
            message += "\n\nEnd your reply with the new code, in one fenced block.";
        }
        if self.symbol.is_some() {
            message += "\n\nThe block replaces that code, so repeat what stays. If the code needs a new import, begin the block with that.";
        }
        message
    }

    /// The whole file, with the reply's code in place of the selection.
    pub(crate) fn apply(&self, reply: &str) -> Result<Rope, RewriteError> {
        if let Some(line) = self.suspect {
            return Ok(self.correct(line, reply));
        }
        let old = self.old();
        let blocks = fence::blocks(after_reasoning(&lines::to_lf(reply)));
        // Models also quote the old code, and show how to use the new.
        let is_new = |block: &&String| !old.contains(block.trim());
        let is_related = |block: &&String| strsim::sorensen_dice(block, &old) > 0.3;
        let block = (blocks.iter().filter(is_new).find(is_related))
            .or_else(|| blocks.iter().find(|block| block.trim() == old.trim()))
            .or_else(|| blocks.iter().find(is_new))
            .or(blocks.first())
            .ok_or(RewriteError::NoBlock)?;
        let path = &self.selection.path;
        let (imports, block) = match self.symbol.is_some() {
            true => syntax::split_imports(path, block),
            false => (Vec::new(), block.as_str()),
        };
        // A reply with nothing but imports leaves the code as it is.
        let is_bare = !imports.is_empty() && block.trim().is_empty();
        let new = if is_bare { old } else { self.fit(self.without_echo(block)) };
        let mut text = self.selection.text.clone();
        text.remove(self.chars.clone());
        text.insert(self.chars.start, &new);
        for import in imports {
            if let Some(splice) = syntax::add_import(path, &String::from(&text), import) {
                text = Replaced(vec![splice]).applied_to(text);
            }
        }
        let is_intended = reply.trim_end_matches([' ', '.', '\n']).ends_with(MEANT);
        if let Some(symbol) = self.symbol.filter(|_| !is_intended)
            && syntax::definition(path, &String::from(&text), symbol).is_err()
        {
            return Err(RewriteError::Lost(symbol.to_owned()));
        }
        let edits = diff::diff_ropes(&self.selection.text, &text, FinalNewline::Ignored);
        match placeholder::find(&self.selection.path, &self.selection.text, &text, &edits) {
            Some(found) if found.is_elided || !is_intended => Err(RewriteError::Placeholder(found)),
            _ => Ok(text),
        }
    }

    fn old(&self) -> String {
        lines::to_lf(&String::from(self.selection.text.slice(self.chars.clone()))).into_owned()
    }

    /// Drops surroundings that the model repeated around its answer.
    fn without_echo<'b>(&self, block: &'b str) -> &'b str {
        let old = self.old();
        let is_telling =
            |echo: &str| echo.chars().filter(|char| char.is_alphanumeric()).count() >= 4;
        let line_starts =
            std::iter::once(0).chain(self.above.match_indices('\n').map(|(at, _)| at + 1));
        let head = (line_starts.map(|start| self.above[start..].trim_start()))
            .filter(|head| is_telling(head) && !old.trim_start().starts_with(head.trim_end()))
            .find_map(|head| block.trim_start().strip_prefix(head));
        let is_in_place = first_indentation(block) == first_indentation(&old);
        let block = head.unwrap_or(block);
        // A closing bracket alone is an echo only if the line that opened it was one.
        let is_echo = |tail: &&str| {
            head.is_some()
                || (is_in_place && is_telling(tail) && !old.trim_end().ends_with(tail.trim_start()))
        };
        let is_at_edge = |rest: &&str| !old.ends_with('\n') || rest.ends_with('\n');
        let line_ends = self.below.match_indices('\n').map(|(at, _)| at).chain([self.below.len()]);
        let tail = (line_ends.rev().map(|end| self.below[..end].trim_end()))
            .filter(|tail| !tail.is_empty())
            .filter(is_echo)
            .find_map(|tail| block.trim_end().strip_suffix(tail).filter(is_at_edge));
        tail.unwrap_or(block)
    }

    fn fit(&self, block: &str) -> String {
        let (old, text) = (self.old(), &self.selection.text);
        let whole = lines::chars(text, &self.lines);
        let code = trim_blank_lines(block);
        if code.is_empty() {
            return String::new();
        }
        if self.chars == whole {
            // Blank lines at the edges belong to the file's layout, not to the code.
            let old_code = trim_blank_lines(&old);
            let (before, after) = match old.split_once(old_code).filter(|_| !old_code.is_empty()) {
                Some(edges) => edges,
                None if old.is_empty() || old.ends_with('\n') => ("", "\n"),
                None => ("", ""),
            };
            return format!("{before}{}{after}", fence::reindent(code, &old));
        }
        // The first line starts in mid-line, so only the others take indentation.
        let first_line = lines::content_at(text, self.lines.start);
        let margin = lines::indentation(&first_line);
        let is_flush = |line: &str| !line.trim().is_empty() && !line.starts_with(margin);
        let code = if code.starts_with([' ', '\t'])
            || code.lines().skip(1).any(is_flush)
            || !old.trim().contains('\n')
        {
            fence::reindent(code, &first_line)
        } else {
            code.to_owned()
        };
        let (before, after) =
            (&old[..old.len() - old.trim_start().len()], &old[old.trim_end().len()..]);
        format!("{before}{}{after}", code.trim())
    }
}

/// Drafts with an open fence or a stray backtick make the end of the reasoning look quoted while it
/// streams. In the whole reply, the tag is outside code if whole blocks follow it.
fn after_reasoning(reply: &str) -> &str {
    let has_whole_blocks =
        |rest: &&str| !fence::is_unpaired(rest, &["```"]) && !fence::blocks(rest).is_empty();
    reply.split_once("</think>").map(|(_, rest)| rest).filter(has_whole_blocks).unwrap_or(reply)
}

fn first_indentation(text: &str) -> &str {
    lines::indentation(trim_blank_lines(text))
}

/// From the start of the first line with content to the end of the last.
fn trim_blank_lines(text: &str) -> &str {
    let start = text[..text.len() - text.trim_start().len()].rfind('\n').map_or(0, |at| at + 1);
    text[start..].trim_end()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::FilePath;

    /// `marked` has the selection between `«` and `»`.
    #[track_caller]
    fn check(marked: &str, block: &str, expected: &str) {
        let at = |mark| marked.chars().position(|char| char == mark).unwrap();
        let selection = Selection {
            path: FilePath::resolve("/a".as_ref()),
            language: String::new(),
            text: marked.replace(['«', '»'], "").into(),
            chars: Some(at('«')..at('»') - 1),
        };
        let rewrite = Rewrite::new(&selection, Budget::for_window(16_000)).unwrap();
        assert_eq!(rewrite.apply(&fence::wrap(block, "")).unwrap(), expected);
    }

    #[test]
    fn whole_lines_are_reindented_and_keep_their_edges() {
        check(
            "class A:\n    «def f():\n        x»\n",
            "def f():\n    y",
            "class A:\n    def f():\n        y\n",
        );
        check("a\n«\n  b\n\n»c\n", "B", "a\n\n  B\n\nc\n");
        check("a\n«b»", "B\n", "a\nB");
        check("a\n«b\n»c\n", "", "a\nc\n");
    }

    #[test]
    fn part_of_a_line_is_replaced_exactly() {
        check("  let x = «a + b»;\n", "sum(a, b)", "  let x = sum(a, b);\n");
        check("  let x = «a»;\n", "f(\n  a,\n)", "  let x = f(\n    a,\n  );\n");
        check("  let x = «f(\n    a\n  )»;\n", "g(\n    b\n  )", "  let x = g(\n    b\n  );\n");
    }

    #[test]
    fn new_code_that_resembles_the_surroundings_stays() {
        let guarded = "def f():\n    x = 2\n    if x:\n        return x\n    return x\n";
        check("def f():\n«    x = 1\n»    return x\n", "x = 2\nif x:\n    return x", guarded);
        check("«count = 0\n»total\n", "count = subtotal", "count = subtotal\ntotal\n");
    }

    #[test]
    fn quotes_and_examples_are_not_the_answer() {
        let (old, new) =
            ("def f(a):\n    return a+1\n", "def f(a):\n    'Adds one.'\n    return a+1\n");
        let selection = Selection {
            path: FilePath::resolve("/a".as_ref()),
            language: String::new(),
            text: old.into(),
            chars: None,
        };
        let rewrite = Rewrite::new(&selection, Budget::for_window(16_000)).unwrap();
        for (blocks, expected) in
            [([old, "print(f(1))"], old), ([new, "return a+1"], new), (["return a+1", new], new)]
        {
            assert_eq!(
                rewrite.apply(&blocks.map(|block| fence::wrap(block, "")).join("\n")).unwrap(),
                expected
            );
        }
    }

    #[test]
    fn repeated_surroundings_are_dropped() {
        check(
            "fn main() {\n    «a();»\n}\n",
            "fn main() {\n    b();\n}",
            "fn main() {\n    b();\n}\n",
        );
        check("  let x = «a»;\n", "let x = b;", "  let x = b;\n");
        check(
            "fn main() {\n    «a();»\n}\n",
            "if c {\n    a();\n}",
            "fn main() {\n    if c {\n        a();\n    }\n}\n",
        );
    }
}
