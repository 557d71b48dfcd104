//! The `read_notes` and `write_notes` tools.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolResult,
    change::Target,
    docs::{Docs, Example},
};
use crate::{
    context::layers::NOTES,
    text::lines,
    workspace::{ChangeError, FilePath},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadNotes {
    #[serde(default)]
    offset: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteNotes {
    content: String,
    /// Replace the notes instead.
    #[serde(default)]
    replace: bool,
}

impl Call for ReadNotes {
    const NAME: &'static str = "read_notes";
    const EFFECT: Effect = Effect::Reads;
    const DOCS: Docs = Docs {
        summary: "Read NOTES.md, your memory of this project.",
        examples: &[Example {
            purpose: "before any are written",
            arguments: r#"{}"#,
            result: "There are no notes yet.",
        }],
        ..Docs::NONE
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        let read = move |context: &ToolContext| {
            let (path, Some(text)) = read(context)? else {
                return Ok("There are no notes yet.".into());
            };
            let page = context.page_text(&String::from(&text), self.offset);
            let shown = (self.offset..)
                .zip(page.lines())
                .take_while(|(at, line)| *line == lines::content_at(&text, *at));
            context.seen.lock().show(&path, &text, Some(self.offset..self.offset + shown.count()));
            Ok(page)
        };
        context.blocking(read).await
    }
}

impl Call for WriteNotes {
    const NAME: &'static str = "write_notes";
    const EFFECT: Effect = Effect::Edits;
    const DOCS: Docs = Docs {
        summary: "Add to NOTES.md what later conversations should know.",
        verify_with: "read_notes",
        examples: &[Example {
            purpose: "a fact",
            arguments: r#"{"content":"Prices are in cents."}"#,
            result: "Proposed the change to NOTES.md.",
        }],
        ..Docs::NONE
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        let write = move |context: &ToolContext| {
            let target = Target::at(context, context.resolve(NOTES)?)?;
            let content = format!("{}\n", self.content.trim_end().replace('\0', ""));
            if self.replace || !target.exists {
                target.rewrite(context, &content, true)?.write(context)?;
            } else {
                let added = lines::terminated(String::from(&target.text)) + &content;
                target.edit(added.into(), true)?.add(context)?;
            }
            Ok(format!("Proposed the change to {NOTES}."))
        };
        context.blocking(write).await
    }
}

fn read(context: &ToolContext) -> ToolResult<(FilePath, Option<ropey::Rope>)> {
    let path = context.resolve(NOTES)?;
    match context.view.read(&path) {
        Err(ChangeError::Missing) => Ok((path, None)),
        text => Ok((path.clone(), Some(text.map_err(context.about(&path))?))),
    }
}
