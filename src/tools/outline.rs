//! The `outline` tool.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolResult,
    docs::{Docs, Example},
};
use crate::context;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Outline {
    path: String,
    #[serde(default)]
    offset: usize,
}

impl Call for Outline {
    const NAME: &'static str = "outline";
    const EFFECT: Effect = Effect::Reads;
    const DOCS: Docs = Docs {
        summary: "List the definitions in a file, or the most used ones in a folder.",
        examples: &[Example {
            purpose: "a file",
            arguments: r#"{"path":"src/shop.py"}"#,
            result: "1-1\tTAX = 0.2\n3-5\tdef total(price)\n",
        }],
        ..Docs::NONE
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        context.blocking(|context| self.list(context)).await
    }
}

impl Outline {
    fn list(self, context: &ToolContext) -> ToolResult {
        let path = context.resolve(&self.path)?;
        let lines = match path.is_dir() {
            true => context.map.of_folder(&context.view, &path, &context.cancel),
            false => {
                context::outline(&path, &context.view.read(&path).map_err(context.about(&path))?)
            }
        };
        Ok(if lines.is_empty() {
            "No definitions were found.".into()
        } else {
            context.page(lines, self.offset)
        })
    }
}
