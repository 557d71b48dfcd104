//! What git ignores. Searches, the map, completion and the shadow all ask here.
//!
//! Two cases go beyond git: a folder in no repository follows its `.gitignore` files all the same,
//! and so does a workspace that the repository around it ignores as a whole.

mod repository;

use std::{
    collections::HashMap,
    ffi::OsString,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use gix_glob::{
    Pattern,
    pattern::{Case, Mode as Shape},
    wildmatch::Mode,
};
use parking_lot::Mutex;

use self::repository::{Repository, patterns_in};
use super::git;

pub(crate) const IGNORE_FILE: &str = ".gitignore";

/// Reads each ignore file once, so make a new one for each piece of work.
pub(crate) struct Ignored {
    root: PathBuf,
    /// Where the rules start: the root, or the top of its repository.
    start: PathBuf,
    /// A copy of the root, whose ignore files count in place of the real ones.
    copy: Option<PathBuf>,
    folders: Mutex<HashMap<OsString, Arc<Rules>>>,
}

/// The rules for the entries of one folder.
struct Rules {
    repository: Arc<Repository>,
    /// The nearest first.
    lists: Vec<Arc<List>>,
    /// The folder itself is ignored, which no rule below it can take back.
    is_excluded: bool,
}

struct List {
    folder: PathBuf,
    patterns: Vec<Pattern>,
}

impl Ignored {
    pub(crate) fn new(root: &Path) -> Self {
        let from = |start: &Path| Self {
            root: root.into(),
            start: start.into(),
            copy: None,
            folders: Mutex::default(),
        };
        let within = from(git::top(root).unwrap_or(root));
        // With `*` and `!*/`, the folder is not ignored, but a file of any name in it is.
        let hides_files =
            || within.is_excluded(&root.join("\0"), false) && !within.is_tracked(root);
        if within.is_excluded(root, true) || hides_files() { from(root) } else { within }
    }

    pub(crate) fn with_rules_from(&self, copy: &Path) -> Self {
        let (root, start) = (self.root.clone(), self.start.clone());
        Self { root, start, copy: Some(copy.into()), folders: Mutex::default() }
    }

    /// The top of the repository that the root is a part of.
    pub(crate) fn top(&self) -> Option<&Path> {
        self.start.join(".git").exists().then_some(&self.start)
    }

    pub(crate) fn has(&self, path: &Path, is_folder: bool) -> bool {
        self.is_excluded(path, is_folder) && !self.is_tracked(path)
    }

    /// Whether git tracks the file, or any in the folder.
    pub(crate) fn is_tracked(&self, path: &Path) -> bool {
        self.rules_for(path).is_some_and(|rules| rules.repository.tracks(path))
    }

    /// The tracked files of the root's repository that are `chosen` by their relative names.
    pub(crate) fn tracked(&self, chosen: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        self.rules_in(&self.root).repository.files(chosen)
    }

    /// Whether a rule covers it, tracked or not.
    pub(super) fn is_excluded(&self, path: &Path, is_folder: bool) -> bool {
        self.rules_for(path).is_some_and(|rules| rules.exclude(path, is_folder))
    }

    /// Changes when the answers may, other than through an ignore file below the root.
    pub(crate) fn version(&self) -> u64 {
        let (rules, mut hasher) = (self.rules_in(&self.root), DefaultHasher::new());
        rules.repository.hash(&mut hasher);
        rules.lists.iter().for_each(|list| list.patterns.hash(&mut hasher));
        hasher.finish()
    }

    fn rules_for(&self, path: &Path) -> Option<Arc<Rules>> {
        let folder = path.parent()?;
        let known = self.folders.lock().get(folder.as_os_str()).cloned();
        known.or_else(|| folder.starts_with(&self.start).then(|| self.rules_in(folder)))
    }

    fn rules_in(&self, folder: &Path) -> Arc<Rules> {
        if let Some(known) = self.folders.lock().get(folder.as_os_str()) {
            return known.clone();
        }
        let above = self.rules_for(folder);
        let is_excluded = above.as_ref().is_some_and(|above| above.exclude(folder, true));
        let list = |patterns| Arc::new(List { folder: folder.into(), patterns });
        let mut rules = match above.filter(|_| !folder.join(".git").exists()) {
            Some(above) => Rules {
                repository: above.repository.clone(),
                lists: above.lists.clone(),
                is_excluded,
            },
            // A submodule has rules of its own.
            None => {
                let repository = Repository::of(folder);
                Rules { lists: vec![list(repository.patterns())], repository, is_excluded }
            }
        };
        let copied = self.copy.as_ref().zip(folder.strip_prefix(&self.root).ok());
        let folders =
            copied.map(|(copy, inside)| copy.join(inside)).into_iter().chain([folder.into()]);
        // Git does not follow a link of this name.
        let is_file = |file: &PathBuf| file.symlink_metadata().is_ok_and(|file| file.is_file());
        if let Some(file) = folders.map(|folder| folder.join(IGNORE_FILE)).find(is_file) {
            rules.lists.insert(0, list(patterns_in(&file)));
        }
        let rules = Arc::new(rules);
        self.folders.lock().insert(folder.into(), rules.clone());
        rules
    }
}

impl Rules {
    fn exclude(&self, path: &Path, is_folder: bool) -> bool {
        let verdict = |list: &Arc<List>| {
            let name = repository::name_in(&list.folder, path)?;
            let last_name = name.iter().rposition(|byte| *byte == b'/').map(|slash| slash + 1);
            let matches = |pattern: &&Pattern| {
                let cut = as_older_git_reads(pattern, &name, self.repository.case);
                let (pattern, name, last_name) = match &cut {
                    Some((pattern, rest)) => (pattern, *rest, None),
                    None => (*pattern, &*name, last_name),
                };
                pattern.matches_repo_relative_path(
                    name.into(),
                    last_name,
                    Some(is_folder),
                    self.repository.case,
                    Mode::NO_MATCH_SLASH_LITERAL,
                )
            };
            list.patterns.iter().rfind(matches).map(|pattern| !pattern.is_negative())
        };
        self.is_excluded || self.lists.iter().find_map(verdict).unwrap_or(false)
    }
}

/// Before 2.52, git cut the plain start off both a rule and a path. So in `/a**` the stars came first,
/// and matched folders too. This gives what is left of both, if that matters here.
fn as_older_git_reads<'a>(
    pattern: &Pattern,
    name: &'a [u8],
    case: Case,
) -> Option<(Pattern, &'a [u8])> {
    static IS_OLDER: LazyLock<bool> =
        LazyLock::new(|| git::version().is_some_and(|version| version < (2, 52)));
    let (start, rest) = pattern.text.split_at(pattern.first_wildcard_pos?);
    let is_for_paths =
        !pattern.mode.contains(Shape::NO_SUB_DIR) || pattern.mode.contains(Shape::ABSOLUTE);
    if !rest.starts_with(b"**")
        || start.last().is_none_or(|last| *last == b'/')
        || !is_for_paths
        || !*IS_OLDER
    {
        return None;
    }
    let (own, name) = name.split_at_checked(start.len())?;
    let is_same = own == start || (case == Case::Fold && own.eq_ignore_ascii_case(start));
    let cut = Pattern {
        text: rest.into(),
        mode: pattern.mode | Shape::ABSOLUTE,
        first_wildcard_pos: Some(0),
    };
    // `**/b` matches `/b` just as it does `b`, and the matcher takes no leading slash.
    is_same.then_some((cut, name.strip_prefix(b"/").unwrap_or(name)))
}
