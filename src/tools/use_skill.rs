//! The `use_skill` tool.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolError, ToolResult,
    docs::{Docs, Example},
};
use crate::context::skills;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct UseSkill {
    name: String,
    /// Another file of the skill's folder, which its instructions name.
    file: Option<String>,
    #[serde(default)]
    offset: usize,
}

impl Call for UseSkill {
    const NAME: &'static str = "use_skill";
    const EFFECT: Effect = Effect::Reads;
    const DOCS: Docs = Docs {
        summary: "Load a skill's instructions.",
        examples: &[Example {
            purpose: "one of its files",
            arguments: r#"{"name":"release","file":"SKILL.md"}"#,
            result: "Tag the commit.\n",
        }],
        ..Docs::NONE
    };

    async fn run(self, context: ToolContext) -> ToolResult {
        context.blocking(|context| self.load(context)).await
    }
}

impl UseSkill {
    fn load(self, context: &ToolContext) -> ToolResult {
        let skills = skills::all(&context.view, &drop);
        let skill = skills.get(&self.name).ok_or_else(|| {
            let names: Vec<_> = skills.keys().map(String::as_str).collect();
            ToolError(format!(
                "there is no skill `{}`. The skills are: {}",
                self.name,
                names.join(", ")
            ))
        })?;
        let text = match self.file.filter(|file| !file.is_empty()) {
            Some(file) => skill.file(&context.view, &file).map_err(ToolError)?,
            None => format!("{}\n\n(Its folder is {}.)", skill.body, skill.folder.path.display()),
        };
        Ok(context.page_text(&text, self.offset))
    }
}
