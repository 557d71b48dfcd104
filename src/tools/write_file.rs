//! The `write_file` tool.

use std::path::Path;

use ropey::Rope;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolError, ToolResult,
    docs::{Docs, Example},
};
use crate::{
    syntax,
    text::{
        counted,
        diff::{self, FinalNewline, LineEdit},
        lines, placeholder,
    },
    workspace::ChangeError,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteFile {
    file_path: String,
    content: String,
}

impl Call for WriteFile {
    const NAME: &'static str = "write_file";
    const EFFECT: Effect = Effect::Edits;
    const DOCS: Docs = Docs {
        summary: "Create a file, or replace all of its text.",
        returns: "What was written.",
        hints: &["Missing folders are created."],
        edge_cases: &[
            "An existing file keeps its line endings, its final newline, and what the user changed since you read it.",
        ],
        constraints: &["Write every line: a comment that stands in for existing code is refused."],
        not_for: "Small changes; use edit_file.",
        verify_with: "bash_run",
        related: &["edit_file", "move_file"],
        rare: &[],
        examples: &[Example {
            purpose: "a new file",
            arguments: r#"{"file_path":"tests/test_shop.py","content":"import shop\n"}"#,
            result: "Created tests/test_shop.py with 1 line.",
        }],
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        context.blocking(|context| self.write(context)).await
    }
}

impl WriteFile {
    fn write(self, context: &ToolContext) -> ToolResult {
        if self.file_path.ends_with('/') || self.content.contains('\0') {
            return Err("only text files can be written, not folders or binary data".into());
        }
        let path = context.resolve(&self.file_path)?;
        let name = context.name(&path);
        let current = match context.view.read(&path) {
            Err(ChangeError::Missing) => None,
            other => Some(other.map_err(context.about(&path))?),
        };
        // The file's own BOM stays, so one in the text would be a second.
        let mut wanted = Rope::from(self.content.trim_start_matches('\u{feff}'));
        // Models often leave out the final newline.
        if current
            .as_ref()
            .is_some_and(|current| current.len_bytes() > 0 && lines::is_terminated(current))
            && !lines::is_terminated(&wanted)
        {
            wanted.insert_char(wanted.len_chars(), '\n');
        }
        let size = counted(lines::count(&wanted), "line");
        let believed = current
            .as_ref()
            .map(|current| context.seen.lock().believed(&path).unwrap_or_else(|| current.clone()));
        if let Some(believed) = &believed {
            let edits = diff::diff_ropes(believed, &wanted, FinalNewline::Ignored);
            refuse_placeholder(believed, &wanted, &edits)?;
        }
        let conflicts =
            context.view.write(&path, believed.as_ref(), &wanted).map_err(context.about(&path))?;

        let mut seen = context.seen.lock();
        seen.moved(&path, None);
        seen.edited(&path, &wanted, &wanted);
        let before = current.clone().unwrap_or_default();
        let edits = diff::diff_ropes(&before, &wanted, FinalNewline::Counts);
        let notice = syntax_notice(&path, &before, &wanted, &edits);
        let result = match believed.zip(current) {
            None => format!("Created {name} with {size}."),
            Some(_) if conflicts > 0 => format!("Wrote {name}. {}", conflict_notice(conflicts)),
            Some((believed, current)) if !lines::same_file(&believed, &current) => {
                format!(
                    "Wrote {name}, but what the user changed or rejected since you read it stays as they left it. Read it again before more edits."
                )
            }
            Some(_) => format!("Wrote {size} to {name}."),
        };
        Ok(format!("{result}\n{notice}").trim_end().to_owned())
    }
}

pub(super) fn refuse_placeholder(old: &Rope, new: &Rope, edits: &[LineEdit]) -> ToolResult<()> {
    placeholder::find(old, new, edits).map_or(Ok(()), |comment| {
        Err(ToolError(format!(
            "`{comment}` is a placeholder, and would delete the code that it stands for. Nothing was changed. \
             Write that code out, or make a targeted edit with edit_file"
        )))
    })
}

/// Empty unless the change breaks a file that parsed before.
pub(super) fn syntax_notice(
    path: &Path,
    before: &Rope,
    after: &Rope,
    edits: &[LineEdit],
) -> String {
    let line = syntax::new_error(path, before, after, edits);
    line.map(|line| {
        format!(
            "Warning: this leaves a syntax error near line {}, where there was none.\n",
            line + 1
        )
    })
    .unwrap_or_default()
}

pub(super) fn conflict_notice(conflicts: usize) -> String {
    format!(
        "The user has changed the same lines meanwhile, so their text stays in {}, for them to decide. Read the file again before more edits.",
        counted(conflicts, "conflict")
    )
}
