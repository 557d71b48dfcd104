//! The project's files and symbols, ranked by how many other files use them. It is built in the
//! background, cached on disk, and updated a file at a time.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    fs,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::{
    settings::{self, stored},
    syntax,
    workspace::{File, FilePath, Stamp, View},
};

const MAX_FILES: usize = 100_000;
const MAX_SUMMARY_LINES: usize = 200;
const SYMBOLS_A_LINE: usize = 10;
/// A run's first request has the machine to itself for this long.
const HEAD_START: Duration = Duration::from_millis(500);
/// How long a workspace's very first request waits for a map, and how many files that has anyway.
const FIRST_MAP_PATIENCE: Duration = Duration::from_millis(200);
const MIN_FIRST_FILES: usize = 20;
/// A longer file would use up much of that wait by itself.
const MAX_FIRST_FILE_BYTES: u64 = 128 << 10;

#[derive(Default)]
pub(crate) struct SymbolMap {
    /// Read from the cache on first use, and locked while it is brought up to date.
    index: Mutex<Option<Index>>,
    /// File names, for completion, which must not wait for that lock.
    files: Mutex<Arc<Vec<String>>>,
    names: Mutex<Arc<Vec<String>>>,
    is_scheduled: AtomicBool,
}

/// By the file's name in the scope.
type Index = BTreeMap<String, Entry>;

#[derive(Serialize, Deserialize)]
struct Entry {
    /// `None` if the file could change again without changing it.
    stamp: Option<Stamp>,
    /// One name a line, which takes far less memory than a list of strings.
    symbols: String,
    /// The hashes of the words in it.
    words: Box<[u32]>,
}

impl SymbolMap {
    /// The ranked lines as of the last update, also by another process. Before the first update, those
    /// of the files that can be parsed in a moment.
    pub(crate) fn summary(view: &View, cancel: &CancellationToken) -> String {
        let file = cache(view, "txt");
        if let Some(text) = file.as_ref().and_then(|file| fs::read_to_string(file).ok()) {
            return text;
        }
        let mut files = list(view, cancel, Some(Instant::now() + FIRST_MAP_PATIENCE / 2));
        files.retain(|(_, stamp)| stamp.is_some());
        sort_for_first_map(&mut files);
        let (mut index, total, deadline) =
            (Index::new(), files.len(), Instant::now() + FIRST_MAP_PATIENCE);
        let goes_on = |left: usize| total - left < MIN_FIRST_FILES || Instant::now() < deadline;
        parse(view, files.iter().collect(), &mut index, Some(MAX_FIRST_FILE_BYTES), |left| {
            goes_on(left) && !cancel.is_cancelled()
        });
        let mut lines = rank(&index, "");
        if index.len() < total && !lines.is_empty() {
            lines.insert(0, "(Partial: not every file has been read yet.)".into());
        }
        let text = lines.join("\n");
        file.filter(|_| !cancel.is_cancelled()).map(|file| stored::replace(&file, text.as_bytes()));
        text
    }

    pub(crate) fn update_in_background(self: &Arc<Self>, view: &View, is_urgent: bool) {
        if self.is_scheduled.swap(true, Ordering::Relaxed) {
            return;
        }
        let (map, view) = (self.clone(), view.without_proposal());
        std::thread::spawn(move || {
            // Here it is a thread's own, and passes to the threads that it starts.
            #[cfg(target_os = "linux")]
            let _ = rustix::process::nice(10);
            std::thread::sleep(if is_urgent { Duration::ZERO } else { HEAD_START });
            map.update(&view, &CancellationToken::new());
            map.is_scheduled.store(false, Ordering::Relaxed);
        });
    }

    /// Parses the files that have changed on disk.
    pub(crate) fn update(&self, view: &View, cancel: &CancellationToken) {
        let mut index = self.index.lock();
        let load = || postcard::from_bytes(&fs::read(cache(view, "1")?).ok()?).ok();
        let index = index.get_or_insert_with(|| load().unwrap_or_default());
        let files = list(view, cancel, None);
        *self.files.lock() = Arc::new(files.iter().map(|(name, _)| name.clone()).collect());
        if cancel.is_cancelled() {
            return;
        }
        let count = index.len();
        index.retain(|name, _| files.binary_search_by(|(own, _)| own.cmp(name)).is_ok());
        let mut has_changed = index.len() != count;
        let stale = files.iter().filter(|(name, stamp)| {
            stamp.is_some() && index.get(name).is_none_or(|entry| entry.stamp != *stamp)
        });
        let stale: Vec<_> = stale.collect();
        has_changed |= !stale.is_empty();
        parse(view, stale, index, None, |_| !cancel.is_cancelled());

        let Some((data, text)) = cache(view, "1").zip(cache(view, "txt")) else { return };
        if has_changed || !text.exists() {
            _ = postcard::to_stdvec(index).map(|bytes| stored::replace(&data, &bytes));
            _ = stored::replace(&text, rank(index, "").join("\n").as_bytes());
        }
        if has_changed || self.names.lock().is_empty() {
            let mut names: Vec<_> =
                index.values().flat_map(|entry| entry.symbols.lines()).collect();
            names.sort_unstable();
            names.dedup();
            *self.names.lock() = Arc::new(names.into_iter().map(Into::into).collect());
        }
    }

    /// Every file's and every symbol's name as of the last update. Never waits.
    pub(crate) fn known(&self) -> (Arc<Vec<String>>, Arc<Vec<String>>) {
        (self.files.lock().clone(), self.names.lock().clone())
    }

    /// The ranked lines for the files under `folder`.
    pub(crate) fn of_folder(
        &self,
        view: &View,
        folder: &FilePath,
        cancel: &CancellationToken,
    ) -> Vec<String> {
        self.update(view, cancel);
        let name = view.scope().name(folder);
        let prefix = if name == "." { String::new() } else { format!("{name}/") };
        self.index.lock().as_ref().map(|index| rank(index, &prefix)).unwrap_or_default()
    }

    /// The files that may have a definition that `is_wanted`: those that did on disk, and those
    /// that differ from the disk.
    pub(super) fn defining(
        &self,
        view: &View,
        cancel: &CancellationToken,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Vec<FilePath> {
        self.candidates(view, cancel, |entry| entry.symbols.lines().any(&is_wanted))
    }

    pub(super) fn using(
        &self,
        view: &View,
        cancel: &CancellationToken,
        word: &str,
    ) -> Vec<FilePath> {
        self.candidates(view, cancel, |entry| entry.words.binary_search(&hash(word)).is_ok())
    }

    fn candidates(
        &self,
        view: &View,
        cancel: &CancellationToken,
        test: impl Fn(&Entry) -> bool,
    ) -> Vec<FilePath> {
        self.update(view, cancel);
        let texts = view.texts();
        let mut paths: Vec<_> = texts
            .differing()
            .map(|(path, _)| path.clone())
            .filter(|path| syntax::is_source(path))
            .collect();
        let index = self.index.lock();
        let names = index.iter().flatten().filter(|(_, entry)| test(entry)).map(|(name, _)| name);
        paths
            .extend(names.take(500).map(|name| FilePath::resolve(&view.scope().base().join(name))));
        paths.retain(|path| view.scope().check(path).is_ok());
        paths.sort();
        paths.dedup();
        paths
    }
}

/// Parses `files`, the last first, for as long as it `goes_on` with so many left. A file with more
/// bytes than `put_off_above` gets no entry.
fn parse(
    view: &View,
    files: Vec<&(String, Option<Stamp>)>,
    index: &mut Index,
    put_off_above: Option<u64>,
    goes_on: impl Fn(usize) -> bool + Sync,
) {
    let (files, index) = (Mutex::new(files), Mutex::new(index));
    let next = || {
        let mut files = files.lock();
        goes_on(files.len()).then(|| files.pop())?
    };
    let work = || {
        while let Some((name, stamp)) = next() {
            let path = view.scope().base().join(name);
            let size = path.metadata().map_or(u64::MAX, |metadata| metadata.len());
            if put_off_above.is_none_or(|limit| size <= limit) {
                let entry = Entry::read(&path, size, *stamp);
                index.lock().insert(name.clone(), entry);
            }
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(4);
    std::thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(work)));
}

/// Puts last the files to parse first. The top folders take turns, each with its outermost files, or a flat
/// folder of tests would use up the time.
fn sort_for_first_map<T>(files: &mut [(String, T)]) {
    files.sort_by_key(|(name, _)| name.matches('/').count());
    let mut turns: HashMap<String, usize> = HashMap::new();
    files.sort_by_cached_key(|(name, _)| {
        let top = name.split_once('/').unwrap_or_default().0;
        Reverse(*turns.entry(top.into()).and_modify(|turn| *turn += 1).or_default())
    });
}

/// The sorted names of all files, with a stamp for each source file.
fn list(
    view: &View,
    cancel: &CancellationToken,
    deadline: Option<Instant>,
) -> Vec<(String, Option<Stamp>)> {
    let (files, enough) = (Mutex::new(Vec::new()), cancel.child_token());
    for root in view.scope().roots() {
        view.walk(root, &enough, || {
            |path: &FilePath, _| {
                let stamp = syntax::is_source(path).then(|| Stamp::of_entry(path)).flatten();
                let (name, mut files) = (view.scope().name(path), files.lock());
                files.push((name, stamp));
                if files.len() >= MAX_FILES
                    || (files.len() > MIN_FIRST_FILES
                        && deadline.is_some_and(|deadline| deadline < Instant::now()))
                {
                    enough.cancel();
                }
            }
        });
    }
    let mut files = files.into_inner();
    files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    files
}

impl Entry {
    fn read(path: &Path, size: u64, stamp: Option<Stamp>) -> Self {
        let is_small = size <= syntax::MAX_SOURCE_BYTES as u64;
        let file = is_small.then(|| File::read(path)).flatten();
        let text = file.as_ref().and_then(File::text).map(String::from).unwrap_or_default();
        let symbols: Vec<_> =
            syntax::outline(path, &text).into_iter().map(|symbol| symbol.name).collect();
        let mut words: Vec<_> = crate::text::words::split(&text).map(hash).collect();
        words.sort_unstable();
        words.dedup();
        Self {
            stamp: stamp.filter(|stamp| !stamp.is_recent()),
            symbols: symbols.join("\n"),
            words: words.into(),
        }
    }
}

/// FNV-1a, which stays the same between versions as the cache needs.
fn hash(word: &str) -> u32 {
    word.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// A line for each of the best files, with its best symbols.
fn rank(index: &Index, prefix: &str) -> Vec<String> {
    let mut counts: HashMap<u32, (f32, f32)> = HashMap::new();
    for name in index.values().flat_map(|entry| entry.symbols.lines()) {
        counts.entry(hash(name)).or_default().0 += 1.0;
    }
    for word in index.values().flat_map(|entry| &entry.words) {
        counts.entry(*word).and_modify(|(_, uses)| *uses += 1.0);
    }
    let score = |name: &str| {
        let (definitions, uses) = counts.get(&hash(name)).copied().unwrap_or((1.0, 0.0));
        // A plain lower-case word is mostly used for something else.
        let weight = if name.bytes().all(|byte| byte.is_ascii_lowercase()) { 0.2 } else { 1.0 };
        weight * (uses - definitions).max(0.01).sqrt() / definitions
    };
    let files =
        index.iter().filter(|(name, entry)| name.starts_with(prefix) && !entry.symbols.is_empty());
    let mut files: Vec<_> = files
        .map(|(name, entry)| (entry.symbols.lines().map(score).sum::<f32>(), name, entry))
        .collect();
    files.sort_by(|a, b| b.0.total_cmp(&a.0));
    let line = |(_, file, entry): &(f32, &String, &Entry)| {
        let mut names: Vec<_> = entry.symbols.lines().collect();
        names.sort_by(|a, b| score(b).total_cmp(&score(a)).then(a.cmp(b)));
        names.dedup();
        let more = if names.len() > SYMBOLS_A_LINE { ", …" } else { "" };
        format!("{file}: {}{more}", names[..names.len().min(SYMBOLS_A_LINE)].join(", "))
    };
    files.iter().take(MAX_SUMMARY_LINES).map(line).collect()
}

/// The index's extension is its format's version.
fn cache(view: &View, extension: &str) -> Option<PathBuf> {
    let roots: PathBuf =
        view.scope().roots().chain([view.scope().base()]).map(|root| stored::key(root)).collect();
    Some(settings::cache_dir()?.join("maps").join(stored::key(&roots)).with_extension(extension))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_flat_folder_does_not_crowd_a_deep_one_out_of_the_first_map() {
        let names = ["src/app/deep/b.py", "src/app/a.py", "tests/a.py", "tests/b.py", "tests/c.py"];
        let mut files = names.map(|name| (name.to_owned(), ()));
        super::sort_for_first_map(&mut files);
        let parsed: Vec<_> = files.iter().rev().map(|(name, ())| name).collect();
        let turns = ["src/app/a.py", "tests/a.py", "src/app/deep/b.py", "tests/b.py", "tests/c.py"];
        assert_eq!(parsed, turns);
    }
}
