//! Finding out, by trying, what this system allows.

use std::{collections::BTreeMap, fs, io, path::PathBuf};

use parking_lot::Mutex;

use super::files;
use crate::{
    settings::{Commands, ShadowKind, stored},
    shell::{launch::Launch, process, sandbox},
    workspace::FilePath,
};

/// How commands run in one workspace.
#[derive(Clone, Debug)]
pub(crate) struct Method {
    pub(super) is_overlay: bool,
    pub(in crate::shell) is_confined: bool,
    /// What was wanted and is not possible here, for the user.
    pub(crate) fallback: Option<String>,
}

/// By workspace, and whether the overlay and the sandbox were asked for.
type Probes = BTreeMap<(PathBuf, bool, bool), Result<(), String>>;

impl Method {
    pub(crate) fn choose(root: &FilePath, settings: &Commands) -> io::Result<Self> {
        let (wants_overlay, wants_sandbox) =
            (settings.shadow != ShadowKind::Mirror, settings.sandbox.unwrap_or(true));
        let mut method =
            Self { is_overlay: wants_overlay, is_confined: wants_sandbox, fallback: None };
        if probe(root, wants_overlay, wants_sandbox).is_ok() {
            return Ok(method);
        }
        let mut losses = Vec::new();
        if let Err(reason) = probe(root, wants_overlay, false) {
            if settings.shadow == ShadowKind::Overlay {
                return Err(io::Error::other(format!(
                    "`commands.shadow` is \"overlay\", but {reason}"
                )));
            }
            method.is_overlay = false;
            losses.push(format!("Commands run in a copy of the workspace, because {reason}."));
        }
        if let Err(reason) = probe(root, method.is_overlay, wants_sandbox) {
            method.is_confined = false;
            losses.push(format!("Commands are not confined, so they ask first, because {reason}."));
        }
        // Elsewhere this is no fallback, but how it works.
        method.fallback = cfg!(target_os = "linux").then(|| losses.join(" "));
        Ok(method)
    }

    pub(crate) fn name(&self) -> &'static str {
        match (self.is_overlay, self.is_confined) {
            (true, _) => "overlay",
            (false, true) => "mirror",
            (false, false) => "open-mirror",
        }
    }

    pub(crate) fn describe(&self) -> String {
        let place = if self.is_overlay { "an overlay" } else { "a mirror" };
        format!("in {place}, {}", if self.is_confined { "confined" } else { "unconfined" })
    }
}

fn probe(root: &FilePath, overlay: bool, sandbox: bool) -> Result<(), String> {
    static PROBES: Mutex<Probes> = Mutex::new(BTreeMap::new());
    let try_it = || {
        let scratch = stored::scratch_dir("probe-")?;
        let own = scratch.path();
        ["layer", "upper", "work", "tmp", "tools"]
            .iter()
            .try_for_each(|name| fs::create_dir(own.join(name)))?;
        let folder = if overlay { root.to_path_buf() } else { own.join("upper") };
        let sandbox = sandbox.then(|| sandbox::describe(root, &folder, own, false, Vec::new()));
        let outcome = process::probe(&Launch {
            redirect: None,
            command: None,
            folder,
            overlay: overlay.then(|| own.to_owned()),
            read_only: Vec::new(),
            sandbox,
        });
        files::remove(own).map(|()| outcome)
    };
    if !overlay && !sandbox {
        return Ok(());
    }
    let mut probes = PROBES.lock();
    probes
        .entry((root.to_path_buf(), overlay, sandbox))
        .or_insert_with(|| try_it().unwrap_or_else(|error: io::Error| Err(error.to_string())))
        .clone()
}
