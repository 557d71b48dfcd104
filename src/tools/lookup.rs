//! The `lookup` tool.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call, Effect, ToolContext, ToolResult, diagnostics,
    docs::{Docs, Example},
};
use crate::{
    context::lookup,
    host::{Lookup, LookupKind},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct LookUp {
    kind: Kind,
    /// A name; for `symbols`, a part of one.
    symbol: String,
    /// Where it appears, for an exact answer.
    file_path: Option<String>,
    line: Option<usize>,
    #[serde(default)]
    offset: usize,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Definition,
    References,
    Symbols,
    Hover,
}

impl Call for LookUp {
    const NAME: &'static str = "lookup";
    const EFFECT: Effect = Effect::Reads;
    const DOCS: Docs = Docs {
        summary: "Ask the language servers, or else the map, about a symbol.",
        examples: &[Example {
            purpose: "a definition",
            arguments: r#"{"kind":"definition","symbol":"total"}"#,
            result: "src/shop.py:3: def total(price)\n[Matched by name in the project's map, with your edits.]",
        }],
        ..Docs::NONE
    };

    async fn run(mut self, context: ToolContext) -> ToolResult {
        // Of `a.b` or `a::b`, the last part is the name.
        self.symbol = self.symbol.trim().rsplit(['.', ':']).next().unwrap_or_default().to_owned();
        if self.symbol.is_empty() {
            return Err("`symbol` is empty".into());
        }
        let (this, lookup) = context
            .blocking(|context| self.for_editor(context).map(|lookup| (self, lookup)))
            .await?;
        if let Some(lookup) = lookup
            && let Some(results) =
                context.user.look_up(lookup).await.filter(|results| !results.is_empty())
        {
            return diagnostics::report(&context, results, this.offset).await;
        }
        context.blocking(move |context| Ok(this.in_map(context))).await
    }
}

impl LookUp {
    fn for_editor(&self, context: &ToolContext) -> ToolResult<Option<Lookup>> {
        let ToolContext { view, map, cancel, editor, .. } = context;
        let path = self
            .file_path
            .as_ref()
            .filter(|path| !path.is_empty())
            .map(|path| context.resolve(path))
            .transpose()?;
        let kind = match self.kind {
            _ if !editor.answers_lookups => return Ok(None),
            Kind::Symbols => {
                return Ok(Some(Lookup {
                    kind: LookupKind::Symbols,
                    uri: None,
                    position: None,
                    query: Some(self.symbol.clone()),
                }));
            }
            Kind::Definition => LookupKind::Definition,
            Kind::References => LookupKind::References,
            Kind::Hover => LookupKind::Hover,
        };
        let place =
            path.map(|path| (path, self.line.and_then(|line| line.checked_sub(1)))).or_else(|| {
                let (path, _, symbol) =
                    lookup::definitions(view, map, cancel, |name| name == self.symbol)
                        .into_iter()
                        .next()?;
                Some((path, Some(symbol.lines.start)))
            });
        Ok(place.and_then(|(path, line)| lookup::at(view, kind, &path, line, &self.symbol)))
    }

    fn in_map(&self, context: &ToolContext) -> String {
        let ToolContext { view, map, cancel, .. } = context;
        let part = self.symbol.to_lowercase();
        let is_wanted = |name: &str| {
            name == self.symbol
                || (self.kind == Kind::Symbols && name.to_lowercase().contains(&part))
        };
        let lines: Vec<_> = match self.kind {
            Kind::References => lookup::uses(view, map, cancel, &self.symbol),
            _ => (lookup::definitions(view, map, cancel, is_wanted).iter())
                .map(|(path, _, symbol)| {
                    lookup::place(&context.name(path), symbol.lines.start, &symbol.signature)
                })
                .collect(),
        };
        let page = if lines.is_empty() {
            "None; try grep.\n".into()
        } else {
            context.page(lines, self.offset)
        };
        format!("{page}[Matched by name in the project's map, with your edits.]")
    }
}
