//! A shadow: a place that looks like the view, where a command can do no harm.
//!
//! The [`overlay`] mounts the view on the workspace's own path. The [`mirror`] is a copy elsewhere.
//! Either keeps ignored output as a warm cache, and gives up every other change to the proposal.
//!
//! Build tools trust modification times, so whenever a file's visible content changes, also back
//! to the disk's, it gets a time later than any build.

pub(super) mod cache;
mod dependencies;
mod files;
mod git;
mod harvest;
mod method;
mod mirror;
mod overlay;
mod secret_files;
mod stale;
mod tree;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

pub(crate) use self::method::Method;
use self::{
    cache::Slot,
    dependencies::Outputs,
    mirror::Mirror,
    overlay::Overlay,
    stale::BuiltFrom,
    tree::{Detail, Ignores, Tree},
};
pub(super) use self::{harvest::JOINED, secret_files::SecretFiles};
use super::{Access, Job, launch::Launch, output::replace_path, sandbox};
use crate::workspace::{self, File, FilePath, Texts, View};

pub(super) struct Shadow {
    places: Places,
    ledger: Ledger,
    is_confined: bool,
    slot: Slot,
}

/// The folders that a back end works with.
struct Places {
    /// The user's workspace.
    root: FilePath,
    /// The shadow's own folder in the cache.
    own: PathBuf,
    /// Where commands run.
    working: PathBuf,
    /// Where what they write ends up.
    written: PathBuf,
}

/// What is known of a shadow's contents. It is saved between runs.
#[derive(Serialize, Deserialize)]
struct Ledger {
    workspace: Tree,
    backend: Backend,
    outputs: Outputs,
    /// The version of the ignore rules that the trees were read with.
    #[serde(default)]
    rules: u64,
    /// The other workspace folders, for their secret files.
    #[serde(default)]
    others: BTreeMap<String, Tree>,
    built_from: BuiltFrom,
    last_start: SystemTime,
    last_command: SystemTime,
}

#[derive(Serialize, Deserialize)]
enum Backend {
    Overlay(Overlay),
    Mirror(Mirror),
}

/// The files at which the view differs from the disk, by relative name. `None` is a missing file.
type Wanted = BTreeMap<String, Option<File>>;

pub(super) struct Prepared {
    pub(super) texts: Texts,
    pub(super) secrets: SecretFiles,
    pub(super) notes: Vec<String>,
}

impl Shadow {
    pub(super) fn lease(root: &FilePath, method: &Method) -> io::Result<Self> {
        let slot = Slot::lease(root, method.name())?;
        let own = slot.folder().to_owned();
        // The ledger is away while the shadow is in use, so after a crash it starts afresh.
        let saved = fs::read(own.join("ledger.json"))
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok());
        files::remove(&own.join(if saved.is_some() { "ledger.json" } else { "" }))?;
        files::remove(&own.join("tmp"))?;
        let (backend, working, written) = if method.is_overlay {
            fs::create_dir_all(own.join("layer"))?;
            (Backend::Overlay(Overlay::default()), root.to_path_buf(), own.join("upper"))
        } else {
            let copy = git::place_in_copy(root, &own.join("tree"));
            (Backend::Mirror(Mirror::new(method.is_confined)), copy.clone(), copy)
        };
        [&own.join("tmp"), &own.join("tools"), &written]
            .into_iter()
            .try_for_each(fs::create_dir_all)?;
        let fresh = || Ledger {
            workspace: Tree::default(),
            backend,
            outputs: Outputs::default(),
            rules: 0,
            others: BTreeMap::new(),
            built_from: BuiltFrom::default(),
            last_start: SystemTime::UNIX_EPOCH,
            last_command: SystemTime::UNIX_EPOCH,
        };
        let places = Places { root: root.clone(), own, working, written };
        Ok(Self {
            places,
            ledger: saved.unwrap_or_else(fresh),
            is_confined: method.is_confined,
            slot,
        })
    }

    /// Makes the shadow show the view as it is now, without the secret files not in `access`.
    pub(super) fn prepare(
        &mut self,
        view: &View,
        access: &Access,
        cancel: &CancellationToken,
    ) -> io::Result<Prepared> {
        let Self { places, ledger, .. } = self;
        let (scope, texts) = (view.scope(), view.texts());
        let (mut wanted, mut notes) = (Wanted::new(), Vec::new());
        for (path, file) in texts.differing() {
            match files::name_in(&places.root, path) {
                Some(name) if file.as_ref().is_none_or(|file| file.is_readable()) => {
                    _ = wanted.insert(name, file.clone())
                }
                _ if scope.check(path).is_ok() => notes.push(format!(
                    "The command saw the saved {}, not its newest text.",
                    scope.name(path)
                )),
                _ => {}
            }
        }

        let detail = if matches!(ledger.backend, Backend::Mirror(_)) {
            Detail::Files
        } else {
            Detail::Folders
        };
        let ignores = Ignores::of(&places.root, &[]);
        let rules = ignores.own().version();
        if std::mem::replace(&mut ledger.rules, rules) != rules {
            ledger.workspace.invalidate();
            if let Backend::Mirror(mirror) = &mut ledger.backend {
                mirror.copy.invalidate();
            }
        }
        let changed = ledger.workspace.scan(&places.root, &ignores, detail);
        let names: BTreeSet<_> = ledger
            .workspace
            .secrets()
            .chain(wanted.keys().cloned())
            .filter(|name| scope.is_secret(&places.root.join(name)))
            .collect();
        let mut secrets = SecretFiles::outside(scope, ignores.own(), &mut ledger.others);
        for name in names {
            let path = places.root.join(&name);
            let file = wanted.remove(&name).unwrap_or_else(|| File::read(&path));
            let is_secret = secrets.add(scope, &path, file.clone());
            let is_hidden = is_secret && !access.secret_files.contains(&name);
            wanted.insert(name, file.filter(|file| !is_hidden && file.is_readable()));
        }

        let clock = files::Clock::after(ledger.last_command, &places.root);
        match &mut ledger.backend {
            Backend::Overlay(overlay) => {
                overlay.distrust_saves(
                    places,
                    &ledger.workspace,
                    ledger.last_start..ledger.last_command,
                );
                overlay.show(places, &wanted, &ledger.workspace, &clock)?;
            }
            Backend::Mirror(mirror) => {
                mirror.show(places, &wanted, changed, &clock, cancel)?;
                mirror.settle(places)?;
            }
        }
        let is_mirror = detail == Detail::Files;
        notes.extend(ledger.outputs.refresh(places, &ledger.workspace, &wanted, is_mirror)?);
        let since =
            ledger.built_from.withdrawn_since(&places.root, &wanted, view.proposal().epoch());
        stale::drop_outputs(places, ledger.outputs.builds(), since, !is_mirror)?;
        ledger.last_start = SystemTime::now();
        if is_mirror {
            notes.push("It ran in a copy of the workspace.".into());
        }
        Ok(Prepared { texts, secrets, notes })
    }

    pub(super) fn launch(&self, job: &Job, secrets: &SecretFiles) -> Launch {
        let Places { root, own, working, .. } = &self.places;
        let escaped = |path: &Path| PathBuf::from(path.to_string_lossy().replace(' ', "\\ "));
        let command = replace_path(&job.command, &escaped(root), &escaped(working));
        // The overlay does not cover the repository of a linked work tree or of a subfolder.
        let git = workspace::git::real_folders(root).filter(|_| working == &**root);
        // A mirror leaves the real secret files in reach by their paths.
        let hidden = secrets.files.keys().filter(|name| !job.access.secret_files.contains(*name));
        let real_secrets = hidden.map(|name| root.join(name)).collect();
        Launch {
            redirect: job.redirect.clone(),
            command: Some(replace_path(&command, root, working).into_owned()),
            read_only: git
                .into_iter()
                .flat_map(|(own, shared)| [shared, own])
                .filter(|folder| !folder.starts_with(root))
                .collect(),
            folder: working.clone(),
            overlay: matches!(self.ledger.backend, Backend::Overlay(_)).then(|| own.clone()),
            sandbox: self
                .is_confined
                .then(|| sandbox::describe(root, working, own, job.access.network, real_secrets)),
        }
    }

    pub(super) fn root(&self) -> &Path {
        &self.places.root
    }

    pub(super) fn working_folder(&self) -> &Path {
        &self.places.working
    }

    pub(super) fn tool_cache(&self) -> PathBuf {
        self.places.own.join("tools")
    }

    pub(super) fn temp_folder(&self) -> PathBuf {
        if self.is_confined && sandbox::has_private_tmp(self.root()) {
            "/tmp".into()
        } else {
            self.places.own.join("tmp")
        }
    }

    /// Ends the lease, and drops the least recently used shadows past `max_bytes` of output.
    pub(super) fn release(self, max_bytes: u64) -> io::Result<()> {
        let outputs = self.ledger.outputs.names().map(|name| self.places.written.join(name));
        self.slot
            .note_size(outputs.chain([self.tool_cache()]).map(|path| files::size(&path)).sum())?;
        drop(self);
        cache::trim(max_bytes)
    }
}

impl Drop for Shadow {
    fn drop(&mut self) {
        if let Ok(ledger) = serde_json::to_vec(&self.ledger) {
            _ = fs::write(self.places.own.join("ledger.json"), ledger);
        }
    }
}
