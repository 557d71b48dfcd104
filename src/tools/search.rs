//! What `grep` and `find_files` share: where they look, globs, and saying what they passed over.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::{ToolContext, ToolError, ToolResult};
use crate::workspace::{ChangeError, FilePath, Listed, Skip, Skipped};

const MAX_NAMED: usize = 8;

/// The files and folders that a search covers.
pub(super) struct Area<'a> {
    context: &'a ToolContext,
    roots: Vec<FilePath>,
}

/// A glob in each of its readings. `[slug]` is a class of letters, and the name of a folder too.
pub(super) struct Glob {
    readings: GlobSet,
    is_negated: bool,
}

impl<'a> Area<'a> {
    /// What `given` names, or the whole workspace.
    pub(super) fn new(context: &'a ToolContext, given: Option<&str>) -> ToolResult<Self> {
        let Some(given) = given.filter(|given| !matches!(*given, "" | "." | "./")) else {
            return Ok(Self { context, roots: context.view.scope().roots().cloned().collect() });
        };
        let root = context.resolve(given)?;
        if !context.view.has(&root) {
            let ToolError(problem) = context.about(&root)(ChangeError::Missing);
            let problem = problem
                .replace("find_files lists the files", "leave out `path` to search everything");
            let advice = if given.contains('*') { " (`path` takes no glob)" } else { "" };
            return Err(ToolError(problem + advice));
        }
        Ok(Self { context, roots: vec![root] })
    }

    /// Visits the files that `glob` matches. Returns what it passed over that may hold more of those.
    pub(super) fn walk<Visit>(&self, glob: Option<&Glob>, visitor: impl Fn() -> Visit) -> Skipped
    where
        Visit: FnMut(&FilePath, Listed) + Send,
    {
        let (ToolContext { view, cancel, .. }, mut skipped) = (self.context, Skipped::new());
        for root in &self.roots {
            let is_wanted = &|path: &FilePath| {
                glob.is_none_or(|glob| glob.matches(path, [root, view.scope().base()]))
            };
            let passed = view.walk(root, cancel, || {
                let mut visit = visitor();
                move |path: &FilePath, listed: Listed| {
                    if is_wanted(path) {
                        visit(path, listed);
                    }
                }
            });
            skipped.extend(passed.into_iter().filter(|(path, _)| path.is_dir() || is_wanted(path)));
        }
        skipped
    }

    /// A sentence for each kind of thing that was not searched.
    pub(super) fn describe(&self, skipped: &Skipped) -> impl Iterator<Item = String> {
        let kinds = [
            (Skip::Ignored, "Ignored by git, and searched only if `path` names them"),
            (Skip::Link, "Links, followed only if `path` names them"),
            (Skip::Secret, "Secret, and never searched"),
        ];
        kinds.into_iter().filter_map(|(kind, label)| {
            self.list(
                label,
                skipped
                    .iter()
                    .filter(|(_, own)| **own == kind)
                    .map(|(path, _)| path.clone())
                    .collect(),
            )
        })
    }

    /// `None` if there are no `paths`.
    pub(super) fn list(&self, label: &str, mut paths: Vec<FilePath>) -> Option<String> {
        paths.sort_by_cached_key(|path| (path.components().count(), path.clone()));
        let name = |path: &FilePath| self.context.name(path) + if path.is_dir() { "/" } else { "" };
        let names: Vec<_> = paths.iter().take(MAX_NAMED).map(name).collect();
        let more = if paths.len() > MAX_NAMED {
            format!(" and {} more", paths.len() - MAX_NAMED)
        } else {
            String::new()
        };
        (!names.is_empty()).then(|| format!("{label}: {}{more}", names.join(", ")))
    }
}

impl Glob {
    /// With no slash it matches names at any depth, and after `!` all that the rest does not.
    pub(super) fn new(pattern: &str) -> ToolResult<Self> {
        let rest = pattern.strip_prefix('!');
        Self::build(rest.unwrap_or(pattern), false)
            .map(|glob| Self { is_negated: rest.is_some(), ..glob })
    }

    /// What else `pattern` may have meant: another case, another depth, or a folder.
    pub(super) fn loose(pattern: &str) -> Option<Self> {
        let inner =
            pattern.trim_start_matches(['.', '/']).replace("/*", "/**/*").replace("/**/**", "/**");
        Self::build(&format!("**/{{{inner},{inner}/**,{inner}.*}}"), true).ok()
    }

    fn build(pattern: &str, ignores_case: bool) -> ToolResult<Self> {
        let literal: String = pattern
            .chars()
            .map(|next| if "[]".contains(next) { format!("[{next}]") } else { next.into() })
            .collect();
        let listed = pattern.split(',').map(str::trim).filter(|_| !pattern.contains('{'));
        let globs = [pattern, &literal].into_iter().chain(listed).map(|reading| {
            let reading = match reading.trim_start_matches("./") {
                folder if folder.ends_with('/') => format!("{folder}**"),
                path if path.contains('/') => path.to_owned(),
                name => format!("**/{name}"),
            };
            GlobBuilder::new(&reading)
                .literal_separator(true)
                .case_insensitive(ignores_case)
                .build()
        });
        let (globs, errors): (Vec<_>, Vec<_>) = globs.partition(Result::is_ok);
        if let (None, Some(Err(error))) = (globs.first(), errors.first()) {
            return Err(ToolError(error.to_string()));
        }
        let mut readings = GlobSetBuilder::new();
        globs.into_iter().flatten().for_each(|glob| _ = readings.add(glob));
        Ok(Self {
            readings: readings.build().map_err(|error| ToolError(error.to_string()))?,
            is_negated: false,
        })
    }

    /// By its path from one of `starts`, or by its name if it is one of them itself.
    fn matches(&self, path: &Path, starts: [&FilePath; 2]) -> bool {
        let inside = starts.into_iter().filter_map(|start| path.strip_prefix(start).ok());
        let own = path
            .file_name()
            .map(Path::new)
            .filter(|_| starts.iter().any(|start| ***start == *path));
        inside.chain(own).any(|name| self.readings.is_match(name)) != self.is_negated
    }
}

/// The folder before a glob's first wildcard.
pub(super) fn fixed_folder(pattern: &str) -> Option<&str> {
    let fixed = &pattern[..pattern.find(['*', '?', '{']).unwrap_or(pattern.len())];
    Some(&pattern[..=fixed.rfind('/')?])
}

/// The fixed folder that an absolute glob starts with, and the rest of it.
pub(super) fn split_absolute(pattern: &str) -> Option<(String, String)> {
    let (folder, rest) = pattern.split_at(fixed_folder(pattern)?.len());
    let is_elsewhere =
        Path::new(folder).is_absolute() || folder.starts_with("~/") || folder.starts_with("../");
    is_elsewhere.then(|| (folder.to_owned(), rest.to_owned()))
}
