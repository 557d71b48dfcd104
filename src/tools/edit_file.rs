//! The `edit_file` tool. The arguments imply one of four modes.

use std::{borrow::Cow, sync::Arc};

use ropey::Rope;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolError, ToolResult,
    change::Target,
    docs::{Docs, Example},
};
use crate::{
    context::{
        self,
        rewrite::{self, Rewrite},
    },
    model::{Finish, Message, Prompt, Visibility},
    text::{
        counted,
        diff::LineEdit,
        lines::{self, LineRange},
        matching::{self, Occurrences, Replaced},
    },
    workspace::Selection,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EditFile {
    file_path: String,
    /// Copied from the file. It must occur once.
    old_string: Option<String>,
    new_string: Option<String>,
    /// Counted from 1.
    start_line: Option<usize>,
    /// Inclusive; by default `start_line`.
    end_line: Option<usize>,
    new_content: Option<String>,
    /// Like `old_string`, but `*` and `?` match within a line, and a run of spaces matches any.
    search_pattern: Option<String>,
    replacement: Option<String>,
    /// A change in words, which another model call makes to the file or the given lines.
    instruction: Option<String>,
    #[serde(default)]
    replace_all: bool,
    #[serde(default)]
    preview_only: bool,
    /// Only if a refusal asks for it.
    #[serde(default)]
    deletes_code: bool,
}

enum Mode {
    Replace(Place, String),
    Instruction(String),
}

enum Place {
    Exact(String),
    Pattern(String),
    Lines,
}

impl Call for EditFile {
    const NAME: &'static str = "edit_file";
    const EFFECT: Effect = Effect::Edits;
    const DOCS: Docs = Docs {
        summary: "Change part of a file: `new_string` replaces `old_string`.",
        returns: "The changed lines with their new numbers, or why nothing changed.",
        hints: &[
            "Or give `start_line`, `end_line` and `new_content`; or `search_pattern` (with `*` and `?`) and `replacement`; or only `instruction`.",
            "Prefer `old_string`, just long enough to be unique.",
            "Several edits of one file can go in one reply, in any order.",
            "To insert before line N, give `start_line` N and `end_line` N-1.",
        ],
        edge_cases: &[
            "Line endings, trailing space, consistent indentation and typographic quotes need not match.",
            "Empty new text deletes.",
        ],
        constraints: &[
            "New text is literal.",
            "Line numbers are for lines that you have read, and are refused once those move or change, also by your own edit.",
            "A comment that stands in for existing code is refused.",
        ],
        not_for: "New files; use write_file.",
        verify_with: "bash_run",
        related: &["read_file", "write_file"],
        // A small model guesses line numbers.
        rare: &[
            "start_line",
            "end_line",
            "new_content",
            "replace_all",
            "search_pattern",
            "replacement",
            "instruction",
            "preview_only",
            "deletes_code",
        ],
        examples: &[
            Example {
                purpose: "exact text",
                arguments: r#"{"file_path":"src/shop.py","old_string":"TAX = 0.2","new_string":"TAX = 0.25"}"#,
                result: "Edited src/shop.py. It now reads:\n1\tTAX = 0.25\n2\t\n",
            },
            Example {
                purpose: "by line",
                arguments: r#"{"file_path":"src/shop.py","start_line":4,"new_content":"    check(price)"}"#,
                result: "Edited src/shop.py. It now reads:\n3\tdef total(price):\n4\t    check(price)\n5\t    return price * (1 + TAX)\n",
            },
            Example {
                purpose: "a pattern, previewed",
                arguments: r#"{"file_path":"src/shop.py","search_pattern":"log(*)","replacement":"pass","preview_only":true}"#,
                result: "Preview of src/shop.py; nothing was changed.\n@@ line 4\n-    log(price)\n+    pass\n",
            },
            Example {
                purpose: "in words",
                arguments: r#"{"file_path":"notes.txt","instruction":"Make it Monday"}"#,
                result: "Edited notes.txt. It now reads:\n1\tShip on Monday.\n",
            },
        ],
    };

    async fn run(mut self, context: ToolContext) -> ToolResult {
        let mode = self.take_mode()?;
        match mode {
            Mode::Instruction(instruction) => {
                let given = self.file_path.clone();
                let target =
                    context.blocking(move |context| Target::existing(context, &given)).await?;
                let after = self.instruct(&context, &target, &instruction).await?;
                context.blocking(move |context| self.commit(context, target, after, 1)).await
            }
            Mode::Replace(place, new) => {
                let edit = move |context: &ToolContext| {
                    let target = Target::existing(context, &self.file_path)?;
                    let (after, count) = self.replace(context, &target, &place, &new)?;
                    self.commit(context, target, after, count)
                };
                context.blocking(edit).await
            }
        }
    }
}

impl EditFile {
    fn take_mode(&mut self) -> ToolResult<Mode> {
        // Some models fill every argument, the unused ones with empty values.
        let given = |text: &mut Option<String>| text.take().filter(|text| !text.is_empty());
        self.start_line = self.start_line.filter(|line| *line > 0);
        let new = |text: Option<String>, name: &str| {
            let text =
                text.ok_or_else(|| ToolError(format!("`{name}` is missing; give \"\" to delete")))?;
            ToolResult::Ok(lines::to_lf(&text).into_owned())
        };
        let has_line_edit = self.start_line.is_some()
            && self.new_content.as_ref().is_some_and(|text| !text.is_empty());
        match (given(&mut self.old_string), given(&mut self.search_pattern), given(&mut self.instruction)) {
            (Some(old), None, None) if !has_line_edit => {
                Ok(Mode::Replace(Place::Exact(lines::to_lf(&old).into()), new(self.new_string.take(), "new_string")?))
            }
            (None, Some(pattern), None) if !has_line_edit => {
                Ok(Mode::Replace(Place::Pattern(lines::to_lf(&pattern).into()), new(self.replacement.take(), "replacement")?))
            }
            (None, None, Some(instruction)) if !has_line_edit => Ok(Mode::Instruction(instruction)),
            (None, None, None) if self.start_line.is_some() => Ok(Mode::Replace(Place::Lines, new(self.new_content.take(), "new_content")?)),
            _ => Err("give exactly one of: a non-empty `old_string` with `new_string`; `start_line` (from 1) with \
                      `new_content`; `search_pattern` with `replacement`; or `instruction`"
                .into()),
        }
    }

    /// The new text, and the number of replacements.
    fn replace(
        &self,
        context: &ToolContext,
        target: &Target,
        place: &Place,
        new: &str,
    ) -> ToolResult<(Rope, usize)> {
        let (before, original) = (&target.text, String::from(&target.text));
        let mut text = lines::to_lf(&original);
        // The model is shown a terminator after every line, so whole lines are edited with one.
        let ends_line = match place {
            Place::Exact(quote) | Place::Pattern(quote) => quote.ends_with('\n'),
            Place::Lines => true,
        };
        if ends_line && !lines::is_terminated(before) {
            text.to_mut().push('\n');
        }
        let occurrences = if self.replace_all { Occurrences::All } else { Occurrences::One };
        let replaced = match place {
            Place::Exact(old) => matching::replace(&text, old, new, occurrences),
            Place::Pattern(pattern) => matching::replace_pattern(&text, pattern, new, occurrences),
            Place::Lines => {
                let range = self.line_range(context, target)?;
                target.require_seen(context, before, range.clone())?;
                Ok(replace_lines(&text, &range, new))
            }
        };
        let advice = "include more of the text around it, or set `replace_all`";
        let replaced = replaced.map_err(|error| target.explain(context, error, advice))?;
        let after = replaced.applied_to(match text {
            Cow::Borrowed(_) => before.clone(),
            Cow::Owned(text) => text.into(),
        });
        Ok((if ends_line { lines::ending_like(before, after) } else { after }, replaced.count()))
    }

    fn line_range(&self, context: &ToolContext, target: &Target) -> ToolResult<LineRange> {
        let Target { path, name, text, .. } = target;
        let total = lines::count(text);
        let Some(start) = self.start_line else { return Ok(0..total) };
        let end = self.end_line.unwrap_or(start);
        if start > total + 1 || end < start - 1 || end > total.max(start) {
            return Err(ToolError(format!(
                "lines {start}-{end} are not a range in {name}, which has {}; read it for the numbers",
                counted(total, "line")
            )));
        }
        let range = start - 1..end.min(total);
        if !context.seen.lock().numbers_hold(path, text, &range) {
            return Err(ToolError(format!(
                "lines {start}-{end} of {name} have changed or moved since you read them; read them again, or use `old_string`"
            )));
        }
        Ok(range)
    }

    async fn instruct(
        &self,
        context: &ToolContext,
        target: &Target,
        instruction: &str,
    ) -> ToolResult<Rope> {
        let failed =
            |error: &dyn std::error::Error| ToolError(format!("{error}. Nothing was changed."));
        let lines = self.line_range(context, target)?;
        let selection = Selection::of_lines(target.path.clone(), target.text.clone(), Some(&lines));
        let rewrite = Rewrite::new(&selection, context.budget()).map_err(|error| failed(&error))?;
        let message = Message::User(rewrite.message(&target.name, instruction));
        let prompt = Prompt {
            system: rewrite::SYSTEM.into(),
            messages: vec![Arc::new(message)],
            tools: Vec::new(),
        };
        let reply = context
            .model()?
            .call(&prompt, Visibility::Hidden)
            .await
            .map_err(|error| failed(&error))?;
        if reply.finish != Finish::Complete {
            return Err(
                "the rewrite was cut off or refused. Nothing was changed; use `old_string`".into(),
            );
        }
        rewrite.apply(&reply.turn.text()).map_err(|error| failed(&error))
    }

    fn commit(
        &self,
        context: &ToolContext,
        target: Target,
        after: Rope,
        count: usize,
    ) -> ToolResult {
        let change = target.edit(after, self.deletes_code)?;
        let Target { name, text, .. } = &change.target;
        if change.edits.is_empty() {
            return Err(ToolError(format!(
                "this edit changes nothing: {name} already reads like that"
            )));
        }
        let times = if count > 1 { format!(" in {count} places") } else { String::new() };
        if self.preview_only {
            let preview = preview(context, text, &change.after, &change.edits);
            return Ok(format!("Preview of {name}{times}; nothing was changed.\n{preview}"));
        }
        change.apply(context, &times)
    }
}

fn replace_lines(text: &str, range: &LineRange, new: &str) -> Replaced {
    let offset = |line: usize| lines::split(text).take(line).map(str::len).sum();
    Replaced(vec![(offset(range.start)..offset(range.end), lines::terminated(new.into()))])
}

fn preview(context: &ToolContext, before: &Rope, after: &Rope, edits: &[LineEdit]) -> String {
    let side = |sign: char, text: &Rope, lines: LineRange| -> Vec<String> {
        lines.map(|line| format!("{sign}{}", context::line_from(text, line, 0))).collect()
    };
    let listing = edits.iter().flat_map(|edit| {
        [
            vec![format!("@@ line {}", edit.old.start + 1)],
            side('-', before, edit.old.clone()),
            side('+', after, edit.new.clone()),
        ]
        .concat()
    });
    let (mut listing, shown) = context.budget().take(listing);
    if shown < edits.iter().map(|edit| 1 + edit.old.len() + edit.new.len()).sum() {
        listing.push_str("[The preview is cut here; preview a smaller edit to see the rest.]\n");
    }
    listing
}
