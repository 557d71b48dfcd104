//! The `find_files` tool.

use std::fmt::Write;

use globset::GlobBuilder;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolError, ToolResult,
    docs::{Docs, Example},
};
use crate::workspace::FilePath;

const PAGE: usize = 200;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FindFiles {
    /// With no slash, it matches names at any depth.
    pattern: String,
    /// A folder; by default all.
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

    async fn run(self, context: ToolContext) -> ToolResult {
        context.blocking(|context| self.find(context)).await
    }
}

impl FindFiles {
    fn find(self, context: &ToolContext) -> ToolResult {
        let pattern = self.pattern.trim_start_matches("./");
        let pattern = match pattern {
            folder if folder.ends_with('/') => format!("{folder}**"),
            path if path.contains('/') => path.to_owned(),
            name => format!("**/{name}"),
        };
        let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
        let glob = glob.map_err(|error| ToolError(error.to_string()))?.compile_matcher();

        let found = Mutex::new(Vec::new());
        for root in search_roots(context, self.path.as_deref())? {
            context.view.walk(&root, &context.cancel, || {
                |path: &FilePath, _: crate::workspace::Listed| {
                    let starts = [&root, context.view.scope().base()]
                        .map(|start| path.strip_prefix(start).ok());
                    if starts.into_iter().flatten().chain([&**path]).any(|path| glob.is_match(path))
                    {
                        found.lock().push(context.name(path));
                    }
                }
            });
        }
        let mut found = found.into_inner();
        found.sort_unstable();
        let total = found.len();
        let (mut listing, count) =
            context.budget().take(found.into_iter().skip(self.offset).take(PAGE));
        let end = self.offset.saturating_add(count);
        if count == 0 {
            listing.push_str("No files match.");
        } else if end < total {
            _ = writeln!(listing, "[{count} of {total} files. Go on with offset={end}.]");
        }
        Ok(listing)
    }
}

/// The file or folder that a search names, or the whole workspace.
pub(super) fn search_roots(
    context: &ToolContext,
    given: Option<&str>,
) -> ToolResult<Vec<FilePath>> {
    let Some(given) = given.filter(|given| !matches!(*given, "" | "." | "./")) else {
        return Ok(context.view.scope().roots().cloned().collect());
    };
    let root = context.resolve(given)?;
    if !context.view.has(&root) {
        return Err(ToolError(format!(
            "{given} does not exist; leave out `path` to search everything"
        )));
    }
    Ok(vec![root])
}
