//! A Jupyter notebook as plain text: each cell's source under a line that names the cell. A change
//! to that text goes back into the JSON, and leaves all other bytes as they are.

use std::{
    borrow::Cow,
    hash::{DefaultHasher, Hash, Hasher},
    ops::Range,
    path::Path,
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json, ser::PrettyFormatter, value::RawValue};

use super::{
    lines,
    pairing::{Test, pair_up},
};

pub(crate) const HOW_TO_EDIT: &str = "Edit this text as any other; a line `# %% [cell: code]` or `# %% [cell: markdown]` starts a new cell";
/// What a new notebook starts from.
pub(crate) const EMPTY: &str =
    "{\n \"cells\": [],\n \"metadata\": {},\n \"nbformat\": 4,\n \"nbformat_minor\": 5\n}\n";

pub(crate) struct Notebook<'a> {
    json: &'a str,
    /// The bytes of the list of cells, with its brackets.
    list: Range<usize>,
    cells: Vec<Cell<'a>>,
    has_ids: bool,
}

struct Cell<'a> {
    json: &'a str,
    kind: String,
    source: String,
    source_json: &'a str,
}

/// A cell in a changed text.
struct Wanted<'a> {
    number: Option<usize>,
    kind: &'a str,
    source: String,
}

pub(crate) fn is_notebook(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "ipynb")
}

impl<'a> Notebook<'a> {
    /// `None` if it is none, as after a merge that went wrong. Then it is edited as JSON.
    pub(crate) fn parse(json: &'a str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Fields<'a> {
            #[serde(borrow)]
            cells: &'a RawValue,
            #[serde(default)]
            nbformat_minor: u64,
        }
        let Fields { cells, nbformat_minor } = serde_json::from_str(json).ok()?;
        let each: Vec<&RawValue> = serde_json::from_str(cells.get()).ok()?;
        Some(Self {
            json,
            list: place_in(json, cells.get()),
            cells: each.into_iter().map(|cell| Cell::parse(cell.get())).collect::<Option<_>>()?,
            has_ids: nbformat_minor >= 5,
        })
    }

    pub(crate) fn text(&self) -> String {
        let cell = |(number, cell): (usize, &Cell)| {
            format!("# %% [cell {number}: {}]\n{}", cell.kind, cell.shown())
        };
        (1..).zip(&self.cells).map(cell).collect()
    }

    /// The JSON for a changed [`Self::text`]. An error is worded for the model.
    pub(crate) fn with_text(&self, text: &str) -> Result<String, String> {
        let mut wanted: Vec<Wanted> = Vec::new();
        for line in lines::split(text) {
            let is_new = || !self.cells.iter().any(|cell| cell.source.contains(line.trim_end()));
            let start =
                heading(line).or_else(|| Some((None, script_heading(line).filter(|_| is_new())?)));
            match (start, wanted.last_mut()) {
                (Some((number, kind)), _) => {
                    wanted.push(Wanted { number, kind, source: String::new() })
                }
                (None, Some(cell)) => cell.source.push_str(line),
                (None, None) if line.trim().is_empty() => {}
                (None, None) => {
                    return Err(
                        "a notebook's text must start with a line such as `# %% [cell: code]`"
                            .into(),
                    );
                }
            }
        }
        let margin = self.margin();
        let cells = wanted.iter().zip(self.origins(&wanted)).enumerate().map(
            |(at, (cell, old))| match old {
                Some(old) => self.cells[old].with_source(&cell.source, &margin),
                None => self.new_cell(at, cell.kind, &cell.source, &margin).into(),
            },
        );
        let cells: Vec<_> = cells.collect();
        let (opening, closing) = (margin.line(2), margin.line(1));
        let list = match cells.is_empty() {
            true => "[]".into(),
            false => format!("[{opening}{}{closing}]", cells.join(&format!(",{opening}"))),
        };
        Ok([&self.json[..self.list.start], &list, &self.json[self.list.end..]].concat())
    }

    /// Which old cell each wanted one is, and so whose outputs it keeps. Models renumber cells, so the
    /// source counts before the number.
    fn origins(&self, wanted: &[Wanted]) -> Vec<Option<usize>> {
        let shown: Vec<_> = self.cells.iter().map(Cell::shown).collect();
        let sources = |new: usize, old: usize| {
            (self.cells[old].kind == wanted[new].kind)
                .then(|| (shown[old].trim_end(), wanted[new].source.trim_end()))
        };
        let has_number = |new: usize, old: usize| wanted[new].number == Some(old + 1);
        let is_same = |new, old| sources(new, old).is_some_and(|(a, b)| a == b);
        let is_alike =
            |new, old| sources(new, old).is_some_and(|(a, b)| strsim::sorensen_dice(a, b) > 0.5);
        let tests: [Test; 5] = [
            &|new, old| has_number(new, old) && is_same(new, old),
            &is_same,
            &|new, old| has_number(new, old) && is_alike(new, old),
            &is_alike,
            &|new, old| has_number(new, old) && sources(new, old).is_some(),
        ];
        let mut origins = vec![None; wanted.len()];
        for (new, old) in pair_up(wanted.len(), shown.len(), &tests) {
            origins[new] = Some(old);
        }
        origins
    }

    fn margin(&self) -> Margin<'a> {
        let above = self.json[..self.list.start].rsplit_once('\n');
        Margin(above.map(|(_, line)| lines::indentation(line)))
    }

    fn new_cell(&self, at: usize, kind: &str, source: &str, margin: &Margin) -> String {
        let mut hasher = DefaultHasher::new();
        (self.json, at).hash(&mut hasher);
        let mut cell = json!({ "cell_type": kind, "metadata": {}, "source": source_lines(source.trim_end_matches('\n')) });
        if self.has_ids {
            cell["id"] = format!("{:08x}", hasher.finish() >> 32).into();
        }
        if kind == "code" {
            (cell["execution_count"], cell["outputs"]) = (Value::Null, json!([]));
        }
        // As Jupyter writes them.
        cell.sort_all_objects();
        margin.write(&cell, 2)
    }
}

impl<'a> Cell<'a> {
    fn parse(json: &'a str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Fields<'a> {
            cell_type: String,
            #[serde(borrow)]
            source: &'a RawValue,
        }
        let Fields { cell_type, source } = serde_json::from_str(json).ok()?;
        let pieces =
            || serde_json::from_str::<Vec<String>>(source.get()).map(|pieces| pieces.concat());
        let text = serde_json::from_str(source.get()).or_else(|_| pieces()).ok()?;
        let cell = Self { json, kind: cell_type, source: text, source_json: source.get() };
        // Its text must read back as this one cell.
        (is_kind(&cell.kind) && lines::split(&cell.source).all(|line| heading(line).is_none()))
            .then_some(cell)
    }

    fn shown(&self) -> String {
        lines::terminated(lines::to_lf(&self.source).into_owned())
    }

    fn with_source(&self, shown: &str, margin: &Margin) -> Cow<'a, str> {
        // A blank line before the next cell's heading is layout.
        let source = shown.trim_end_matches('\n');
        if source == self.shown().trim_end_matches('\n') {
            return self.json.into();
        }
        let source =
            format!("{source}{}", &self.source[self.source.trim_end_matches('\n').len()..]);
        let value =
            if self.source_json.starts_with('"') { source.into() } else { source_lines(&source) };
        let place = place_in(self.json, self.source_json);
        [&self.json[..place.start], &margin.write(&value, 3), &self.json[place.end..]]
            .concat()
            .into()
    }
}

/// One level of the file's indentation. A file on one line has none.
struct Margin<'a>(Option<&'a str>);

impl Margin<'_> {
    fn line(&self, depth: usize) -> String {
        self.0.map(|unit| format!("\n{}", unit.repeat(depth))).unwrap_or_default()
    }

    fn write(&self, value: &Value, depth: usize) -> String {
        let Some(unit) = self.0 else { return value.to_string() };
        let mut bytes = Vec::new();
        let formatter = PrettyFormatter::with_indent(unit.as_bytes());
        _ = value.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter));
        super::decode(&bytes).text.replace('\n', &self.line(depth))
    }
}

fn source_lines(source: &str) -> Value {
    lines::split(source).collect()
}

/// The number, if it has one, and the kind of the cell that this line starts.
fn heading(line: &str) -> Option<(Option<usize>, &str)> {
    let (number, kind) =
        line.trim_end().strip_prefix("# %% [cell")?.strip_suffix(']')?.split_once(':')?;
    is_kind(kind.trim()).then(|| (number.trim().parse().ok(), kind.trim()))
}

/// The kind of the cell that this line starts in a Jupytext script, which models know well.
fn script_heading(line: &str) -> Option<&str> {
    match line.trim_end().strip_prefix("# %%")? {
        "" => Some("code"),
        rest => rest.strip_prefix(" [")?.strip_suffix(']').filter(|kind| is_kind(kind)),
    }
}

fn is_kind(kind: &str) -> bool {
    matches!(kind, "code" | "markdown" | "raw")
}

/// `part` is a slice of `whole`.
fn place_in(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}
