//! `@` in a prompt: what it names, and what it could become.

use serde::Serialize;

use super::{
    changes, lookup,
    map::SymbolMap,
    piece::{Layer, Piece, Sources},
};
use crate::{
    host::LookupResult,
    model::Image,
    text::lines::{self, LineRange},
    workspace::{FilePath, View},
};

const MAX_MENTIONS: usize = 30;
const MAX_DEFINITIONS: usize = 3;
const MAX_COMPLETIONS: usize = 50;
const SPECIAL: [(&str, &str); 2] = [
    ("diagnostics", "The editor's errors and warnings"),
    ("diff", "The changes since the last commit"),
];

#[derive(Default)]
pub(super) struct Mentioned {
    pub(super) pieces: Vec<Piece>,
    pub(super) files: Vec<FilePath>,
    pub(super) images: Vec<Image>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Completion {
    /// Replaces the word that was typed.
    pub(crate) text: String,
    pub(crate) detail: String,
    /// A command that the client carries out, and does not send as a prompt.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(test, ts(as = "Option<bool>", optional))]
    pub(crate) builtin: bool,
}

/// What follows each `@` that starts a word. A name with spaces is in double quotes.
pub(crate) fn names(prompt: &str) -> Vec<&str> {
    let mut names = Vec::new();
    let outside_fences = prompt.split("```").step_by(2);
    for (text, at) in
        outside_fences.flat_map(|text| text.match_indices('@').map(move |(at, _)| (text, at)))
    {
        if text[..at].ends_with(|before: char| !before.is_whitespace() && !"(*".contains(before)) {
            continue;
        }
        let rest = &text[at + 1..];
        let quoted = rest.strip_prefix('"').and_then(|rest| Some(rest.split_once('"')?.0));
        let word = rest.split(char::is_whitespace).next().unwrap_or_default();
        let name =
            quoted.unwrap_or(word.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '*']));
        if !name.is_empty() && !names.contains(&name) && names.len() < MAX_MENTIONS {
            names.push(name);
        }
    }
    names
}

/// A word that names nothing is left as it is, since code has decorators and the like.
pub(super) fn resolve(
    sources: &Sources,
    prompt: &str,
    diagnostics: Option<&[LookupResult]>,
) -> Mentioned {
    let (view, mut mentioned) = (sources.view, Mentioned::default());
    for name in names(prompt) {
        let piece = |heading: &str, body: String, empty: &str| {
            Piece::new(
                Layer::Mention,
                &format!("@{name}"),
                heading,
                if body.is_empty() { empty.into() } else { body },
            )
        };
        let (file, wanted) = split_lines(name);
        match view.scope().resolve(file) {
            _ if name == "diff" => mentioned.pieces.push(piece(
                "The current diff",
                changes::diff(view),
                "(no changes)",
            )),
            _ if name == "diagnostics" => {
                let found = lookup::describe(view, diagnostics.unwrap_or_default());
                let body = found.into_iter().map(|(_, line)| line + "\n").collect();
                let empty = if diagnostics.is_some() {
                    "(none)"
                } else {
                    "(this editor does not share them)"
                };
                mentioned.pieces.push(piece(
                    "The diagnostics of the user's buffers, without your edits",
                    body,
                    empty,
                ));
            }
            Ok(path) if path.is_dir() => {
                mentioned.pieces.push(piece(
                    &format!("The files in {name}"),
                    listing(sources, &path),
                    "(none)",
                ));
            }
            Ok(path) if view.file(&path).is_some() => {
                if let Err(problem) = mentioned.add_file(view, path, wanted) {
                    (sources.warn)(format!("@{name} was left out, because it {problem}."));
                }
            }
            Err(error) if view.scope().base().join(file).exists() => {
                (sources.warn)(format!("@{name} was left out: {error}."))
            }
            _ if name.contains('/')
                && file.rsplit('/').next().is_some_and(|last| last.contains('.')) =>
            {
                (sources.warn)(format!("@{name} was left out, because there is no such file."))
            }
            _ if name
                .contains(|character: char| !character.is_alphanumeric() && character != '_') => {}
            _ => {
                let found =
                    lookup::definitions(view, sources.map, sources.cancel, |own| own == name);
                for (path, text, symbol) in found.into_iter().take(MAX_DEFINITIONS) {
                    let heading = format!("`{name}` in {}", view.scope().name(&path));
                    mentioned.pieces.push(Piece::code(
                        Layer::Mention,
                        &format!("@{name}"),
                        &heading,
                        path,
                        text,
                        symbol.lines,
                    ));
                }
            }
        }
    }
    mentioned
}

impl Mentioned {
    fn add_file(
        &mut self,
        view: &View,
        path: FilePath,
        wanted: Option<LineRange>,
    ) -> Result<(), String> {
        let name = view.scope().name(&path);
        let Ok(text) = view.read(&path) else {
            let bytes = view.file(&path).and_then(|file| file.bytes()).ok_or("cannot be read")?;
            self.images.push(
                Image::new(&bytes).map_err(|reason| format!("is not UTF-8 text, and {reason}"))?,
            );
            return Ok(());
        };
        let text = super::as_shown(&path, &text).unwrap_or(text);
        let total = lines::count(&text);
        if wanted.as_ref().is_some_and(|wanted| wanted.start >= total) {
            return Err(format!("has only {total} lines"));
        }
        let wanted = wanted.map_or(0..total, |wanted| wanted.start..wanted.end.min(total));
        self.files.push(path.clone());
        self.pieces.push(Piece::code(
            Layer::Mention,
            &format!("@{name}"),
            &name,
            path,
            text,
            wanted,
        ));
        Ok(())
    }
}

fn split_lines(name: &str) -> (&str, Option<LineRange>) {
    let parse = || {
        let (file, numbers) = name.rsplit_once(':')?;
        let (first, last) = numbers.split_once('-').unwrap_or((numbers, numbers));
        let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
        Some((file, Some(first.min(last).saturating_sub(1)..first.max(last))))
    };
    parse().unwrap_or((name, None))
}

fn listing(Sources { view, cancel, .. }: &Sources, folder: &FilePath) -> String {
    let names = parking_lot::Mutex::new(Vec::new());
    view.walk(folder, cancel, || |path: &FilePath, _| names.lock().push(view.scope().name(path)));
    let mut names = names.into_inner();
    names.sort_by_cached_key(|name| (name.matches('/').count(), name.clone()));
    names.join("\n")
}

/// What `typed`, after its `@`, could become. It reads one folder, and never waits for the map.
pub(crate) fn complete(view: &View, map: &SymbolMap, typed: &str) -> Vec<Completion> {
    let (scope, typed) = (view.scope(), typed.trim_start_matches('"'));
    let wanted = typed.to_lowercase();
    let (files, symbols) = map.known();
    let folder = &typed[..typed.rfind('/').map_or(0, |slash| slash + 1)];
    let entries = scope.resolve(&format!("./{folder}")).map(|folder| view.entries(&folder, 1));
    let nearby: Vec<_> = (entries.into_iter().flatten())
        .filter(|(path, _, skip)| skip.is_none() && scope.check(&FilePath::resolve(path)).is_ok())
        .filter_map(|(path, ..)| Some((path.file_name()?.display().to_string(), path.is_dir())))
        .filter(|(name, _)| !name.starts_with('.'))
        .map(|(name, is_folder)| format!("{folder}{name}{}", if is_folder { "/" } else { "" }))
        .collect();
    let paths = nearby.iter().chain(files.iter().filter(|_| !typed.is_empty()));
    let paths =
        paths.map(|name| (name.as_str(), if name.ends_with('/') { "folder" } else { "file" }));
    let symbols =
        symbols.iter().filter(|_| !typed.is_empty()).map(|name| (name.as_str(), "symbol"));
    let rank = |(name, detail): (&str, &str)| {
        let at = name.to_lowercase().find(&wanted)?;
        let starts_name = at == 0 || name.as_bytes().get(at - 1) == Some(&b'/');
        Some((!starts_name, detail == "symbol", name.len(), name.to_owned(), detail.to_owned()))
    };
    let mut found: Vec<_> =
        SPECIAL.into_iter().chain(paths).chain(symbols).filter_map(rank).collect();
    found.sort_unstable();
    found.dedup();
    let completion = |(.., name, detail): (bool, bool, usize, String, String)| Completion {
        builtin: false,
        text: if name.contains(' ') { format!("@\"{name}\"") } else { format!("@{name}") },
        detail,
    };
    found.into_iter().take(MAX_COMPLETIONS).map(completion).collect()
}
