//! The `edit_file` tool. The arguments imply one of four modes.

use std::{fmt::Write, sync::Arc};

use ropey::Rope;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolError, ToolResult,
    docs::{Docs, Example},
    write_file::{conflict_notice, refuse_placeholder, syntax_notice},
};
use crate::{
    context::{
        self,
        rewrite::{self, Rewrite},
    },
    model::{Finish, Message, Prompt, Visibility},
    text::{
        counted,
        diff::{self, FinalNewline, LineEdit},
        ellipsize,
        lines::{self, LineRange},
        matching::{self, MatchError, Occurrences, Replaced},
    },
    workspace::{FilePath, Selection},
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
}

enum Mode {
    Replace(Target, String),
    Instruction(String),
}

enum Target {
    Exact(String),
    Pattern(String),
    Lines,
}

impl Call for EditFile {
    const NAME: &'static str = "edit_file";
    const EFFECT: Effect = Effect::Edits;
    const DOCS: Docs = Docs {
        summary: "Change part of a file. Give one of: `old_string` and `new_string`; `start_line`, `end_line` and \
                  `new_content`; `search_pattern` (with `*` and `?`) and `replacement`; or `instruction`.",
        returns: "The changed lines with their new numbers, or why nothing changed.",
        hints: &[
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
            "Line numbers are refused once those lines move or change, also by your own edit.",
            "A comment that stands in for existing code is refused.",
        ],
        not_for: "New files; use write_file.",
        verify_with: "bash_run",
        related: &["read_file", "write_file"],
        rare: &["preview_only"],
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
        let read = |context: &ToolContext, given: &str| {
            let path = context.resolve(given)?;
            Ok((path.clone(), context.view.read(&path).map_err(context.about(&path))?))
        };
        match mode {
            Mode::Instruction(instruction) => {
                let given = self.file_path.clone();
                let (path, before) = context.blocking(move |context| read(context, &given)).await?;
                let after = self.instruct(&context, &path, &before, &instruction).await?;
                context
                    .blocking(move |context| self.commit(context, &path, &before, &after, 1))
                    .await
            }
            Mode::Replace(target, new) => {
                let edit = move |context: &ToolContext| {
                    let (path, before) = read(context, &self.file_path)?;
                    let (after, count) = self.replace(context, &path, &before, &target, &new)?;
                    self.commit(context, &path, &before, &after, count)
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
                Ok(Mode::Replace(Target::Exact(lines::to_lf(&old).into()), new(self.new_string.take(), "new_string")?))
            }
            (None, Some(pattern), None) if !has_line_edit => {
                Ok(Mode::Replace(Target::Pattern(lines::to_lf(&pattern).into()), new(self.replacement.take(), "replacement")?))
            }
            (None, None, Some(instruction)) if !has_line_edit => Ok(Mode::Instruction(instruction)),
            (None, None, None) if self.start_line.is_some() => Ok(Mode::Replace(Target::Lines, new(self.new_content.take(), "new_content")?)),
            _ => Err("give exactly one of: a non-empty `old_string` with `new_string`; `start_line` (from 1) with \
                      `new_content`; `search_pattern` with `replacement`; or `instruction`"
                .into()),
        }
    }

    /// The new text, and the number of replacements.
    fn replace(
        &self,
        context: &ToolContext,
        path: &FilePath,
        before: &Rope,
        target: &Target,
        new: &str,
    ) -> ToolResult<(Rope, usize)> {
        let original = String::from(before);
        let text = lines::to_lf(&original);
        let occurrences = if self.replace_all { Occurrences::All } else { Occurrences::One };
        let replaced = match target {
            Target::Exact(old) => matching::replace(&text, old, new, occurrences),
            Target::Pattern(pattern) => matching::replace_pattern(&text, pattern, new, occurrences),
            Target::Lines => {
                Ok(replace_lines(&text, &self.line_range(context, path, before)?, new))
            }
        };
        let replaced = replaced.map_err(|error| explain(context, path, before, error))?;
        let base = if text.len() == original.len() { before.clone() } else { Rope::from(&*text) };
        Ok((replaced.applied_to(base), replaced.count()))
    }

    fn line_range(
        &self,
        context: &ToolContext,
        path: &FilePath,
        text: &Rope,
    ) -> ToolResult<LineRange> {
        let (name, total) = (context.name(path), lines::count(text));
        let Some(start) = self.start_line else { return Ok(0..total) };
        let end = self.end_line.unwrap_or(start);
        if start > total + 1 || end < start - 1 || end > total.max(start) {
            return Err(ToolError(format!(
                "lines {start}-{end} are not a range in {name}, which has {}",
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
        path: &FilePath,
        before: &Rope,
        instruction: &str,
    ) -> ToolResult<Rope> {
        let failed =
            |error: &dyn std::error::Error| ToolError(format!("{error}. Nothing was changed."));
        let selection = Selection::of_lines(
            path.clone(),
            before.clone(),
            Some(&self.line_range(context, path, before)?),
        );
        let rewrite = Rewrite::new(&selection, context.budget()).map_err(|error| failed(&error))?;
        let message = Message::User(rewrite.message(&context.name(path), instruction));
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
        path: &FilePath,
        before: &Rope,
        after: &Rope,
        count: usize,
    ) -> ToolResult {
        let name = context.name(path);
        let edits = diff::diff_ropes(before, after, FinalNewline::Counts);
        refuse_placeholder(before, after, &edits)?;
        if edits.is_empty() {
            return Err(ToolError(format!(
                "this edit changes nothing: {name} already reads like that"
            )));
        }
        let times = if count > 1 { format!(" in {count} places") } else { String::new() };
        if self.preview_only {
            return Ok(format!(
                "Preview of {name}{times}; nothing was changed.\n{}",
                preview(context, before, after, &edits)
            ));
        }
        let conflicts = context.view.edit(path, before, after).map_err(context.about(path))?;
        let mut seen = context.seen.lock();
        seen.edited(path, before, after);
        if conflicts > 0 {
            return Ok(format!("Edited {name}{times}. {}", conflict_notice(conflicts)));
        }

        let total = lines::count(after);
        let mut numbers: Vec<_> = edits
            .iter()
            .flat_map(|edit| edit.new.start.saturating_sub(1)..total.min(edit.new.end + 1))
            .collect();
        numbers.dedup();
        let listing = numbers
            .iter()
            .take(40)
            .map(|line| format!("{}\t{}", line + 1, context::line_from(after, *line, 0)));
        let (mut listing, shown) = context.budget().take(listing);
        if shown < numbers.len() {
            listing.push_str("[More lines changed; read_file has them.]\n");
        }
        seen.show(path, after, numbers[..shown].iter().map(|line| *line..line + 1));
        Ok(format!(
            "Edited {name}{times}. It now reads:\n{listing}{}",
            syntax_notice(path, before, after, &edits)
        ))
    }
}

fn replace_lines(text: &str, range: &LineRange, new: &str) -> Replaced {
    let offset = |line: usize| lines::split(text).take(line).map(str::len).sum();
    let (bytes, mut new) = (offset(range.start)..offset(range.end), lines::terminated(new.into()));
    // The file's last line stays open.
    if bytes.end == text.len() && !text.is_empty() && !text.ends_with('\n') && new.pop().is_some() {
        new.insert_str(0, if bytes.is_empty() { "\n" } else { "" });
    }
    Replaced(vec![(bytes, new)])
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

fn explain(context: &ToolContext, path: &FilePath, text: &Rope, error: MatchError) -> ToolError {
    let name = context.name(path);
    let (mut message, nearby) = match error {
        MatchError::Ambiguous { lines } => {
            let numbers: Vec<_> =
                lines.iter().take(50).map(|line| (line + 1).to_string()).collect();
            let advice = "include more of the text around it, or set `replace_all`";
            let places = ellipsize(&numbers.join(", "), 120);
            (format!("the text occurs more than once in {name}, at lines {places}; {advice}"), None)
        }
        MatchError::Indentation { lines } => (
            format!("the indentation does not fit {name}; use the file's own, as in these lines:"),
            Some(lines),
        ),
        MatchError::NotFound { nearest: None } => {
            (format!("no match in {name}; read the file and copy the text from it"), None)
        }
        MatchError::NotFound { nearest } => {
            (format!("no match in {name}. The nearest lines are:"), nearest)
        }
    };
    if let Some(nearby) = nearby {
        let (listing, shown) = context::numbered(
            text,
            &(nearby.start..nearby.end.min(nearby.start + 40)),
            context.budget(),
        );
        context.seen.lock().show(path, text, Some(shown));
        _ = write!(message, "\n{listing}");
    }
    ToolError(message)
}
