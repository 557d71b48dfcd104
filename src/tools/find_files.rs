//! The `find_files` tool.

use std::fmt::Write;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolResult,
    docs::{Docs, Example},
    search::{self, Area, Glob},
};
use crate::workspace::{FilePath, Listed};

const PAGE: usize = 200;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FindFiles {
    /// With no slash, it matches names at any depth.
    pattern: String,
    /// A folder, also outside the workspace; by default all.
    path: Option<String>,
    #[serde(default)]
    offset: usize,
}

impl Call for FindFiles {
    const NAME: &'static str = "find_files";
    const EFFECT: Effect = Effect::Reads;
    const DOCS: Docs = Docs {
        summary: "List the files that match a glob, such as `*.py` or `src/**/test_*`.",
        returns: "Sorted paths, one a line, 200 at a time.",
        hints: &["`*` lists every file."],
        edge_cases: &["Ignored and secret files are left out; your new files are in."],
        constraints: &["Folders and links are not listed."],
        not_for: "Searching contents; use grep.",
        verify_with: "",
        related: &["grep", "read_file"],
        rare: &["offset"],
        examples: &[Example {
            purpose: "by extension",
            arguments: r#"{"pattern":"*.py"}"#,
            result: "src/shop.py\n",
        }],
    };

    async fn run(mut self, context: ToolContext) -> ToolResult {
        if let Some((folder, rest)) = search::split_absolute(&self.pattern) {
            (self.path, self.pattern) = (Some(folder), rest);
        }
        let context = context.for_reading(self.path.as_deref()).await?;
        context.blocking(|context| self.find(context)).await
    }
}

impl FindFiles {
    fn find(self, context: &ToolContext) -> ToolResult {
        let area = Area::new(context, self.path.as_deref())?;
        let find = |glob: &Glob| {
            let found = Mutex::new(Vec::new());
            let skipped = area
                .walk(Some(glob), || |path: &FilePath, _: Listed| found.lock().push(path.clone()));
            (found.into_inner(), skipped)
        };
        let (found, skipped) =
            find(&Glob::new(if self.pattern.is_empty() { "*" } else { &self.pattern })?);
        if found.is_empty() {
            // A pattern names an ignored folder as well as `path` does.
            let folder = search::fixed_folder(&self.pattern).filter(|_| self.path.is_none());
            let is_skipped = |folder: &&str| {
                context.resolve(folder).is_ok_and(|folder| {
                    folder.is_dir() && skipped.keys().any(|skipped| folder.starts_with(skipped))
                })
            };
            if let Some(folder) = folder.filter(is_skipped).map(str::to_owned) {
                return Self { path: Some(folder), ..self }.find(context);
            }
            let form = self.pattern.contains(['\\', '^', '$', '|']).then(|| {
                "`pattern` is a glob with `/` between folders, and not a regular expression."
                    .to_owned()
            });
            let near = Glob::loose(&self.pattern).map(|glob| find(&glob).0).unwrap_or_default();
            let reasons = area
                .list("In another case or at another depth, these do", near)
                .into_iter()
                .chain(form)
                .chain(area.describe(&skipped));
            return Ok(["No files match.".to_owned()]
                .into_iter()
                .chain(reasons)
                .collect::<Vec<_>>()
                .join("\n"));
        }
        let mut names: Vec<_> = found.iter().map(|path| context.name(path)).collect();
        names.sort_unstable();
        let total = names.len();
        let (mut listing, count) =
            context.budget().take(names.into_iter().skip(self.offset).take(PAGE));
        let end = self.offset.saturating_add(count);
        if count == 0 {
            _ = write!(listing, "No more files: `offset` is past all {total}.");
        } else if end < total {
            _ = writeln!(listing, "[{count} of {total} files. Go on with offset={end}.]");
        }
        Ok(listing)
    }
}
