//! What a confined command may write, and what it may not see.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{environment::cargo_home, launch::Sandbox};
use crate::settings;

const CREDENTIALS: [&str; 24] = [
    ".ssh",
    ".aws",
    ".azure",
    ".gnupg",
    ".kube",
    ".docker",
    ".password-store",
    ".terraform.d",
    ".mozilla",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/google-chrome",
    ".config/chromium",
    ".local/share/keyrings",
    ".netrc",
    ".git-credentials",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".vault-token",
    ".env",
    ".cache/huggingface/token",
    ".gem/credentials",
];

/// Where a command with the network may store what it downloads. None holds a program on `PATH`.
const PACKAGE_CACHES: [&str; 3] = ["go/pkg", ".m2/repository", ".gradle/caches"];
const CARGO_CACHES: [&str; 5] =
    ["registry", "git", ".package-cache", ".package-cache-mutate", ".global-cache"];

/// These count as the network: they are how local clients reach a local database.
const DATABASE_SOCKETS: [&str; 2] = ["/run/postgresql", "/run/mysqld"];

/// `own` is the shadow's folder, which has `tmp` and `tools`.
pub(super) fn describe(
    root: &Path,
    working_folder: &Path,
    own: &Path,
    network: bool,
    secrets: Vec<PathBuf>,
) -> Sandbox {
    let (home, cargo) = (std::env::home_dir(), cargo_home());
    let under = |folder: &Option<PathBuf>, names: &[&str]| -> Vec<PathBuf> {
        folder.iter().flat_map(|folder| names.iter().map(|name| folder.join(name))).collect()
    };
    let mut writable = vec![working_folder.to_owned(), own.join("tools")];
    let mut sockets = Vec::new();
    if network {
        writable.extend([under(&home, &PACKAGE_CACHES), under(&cargo, &CARGO_CACHES)].concat());
        sockets.extend(DATABASE_SOCKETS.map(PathBuf::from));
    }

    let own_settings = settings::user_file().into_iter().chain(settings::data_dir());
    let mut hidden = [
        under(&home, &CREDENTIALS),
        under(&cargo, &["credentials", "credentials.toml"]),
        own_settings.collect(),
    ]
    .concat();
    hidden.extend(
        listening_sockets()
            .into_iter()
            .filter(|socket| !sockets.iter().any(|open| socket.starts_with(open))),
    );
    hidden.extend(secrets);
    hidden.retain(|path| !working_folder.starts_with(path) && !path.starts_with(working_folder));

    // Programs write to /tmp whatever TMPDIR says. What they need from the real one stays visible.
    let path = std::env::var_os("PATH").unwrap_or_default();
    let needed = [root.to_owned(), own.to_owned()]
        .into_iter()
        .chain(home)
        .chain(cargo)
        .chain(std::env::split_paths(&path));
    let kept: BTreeSet<_> = needed
        .filter_map(|path| {
            Some(Path::new("/tmp").join(path.strip_prefix("/tmp").ok()?.iter().next()?))
        })
        .collect();
    let temp = has_private_tmp(root).then(|| (own.join("tmp"), kept.into_iter().collect()));
    writable.insert(0, if temp.is_some() { "/tmp".into() } else { own.join("tmp") });
    Sandbox { network, writable, hidden, sockets, temp }
}

pub(super) fn has_private_tmp(root: &Path) -> bool {
    !Path::new("/tmp").starts_with(root)
}

/// A socket with a path is reached through the file system, whatever the network namespace.
fn listening_sockets() -> BTreeSet<PathBuf> {
    let table = std::fs::read_to_string("/proc/net/unix").unwrap_or_default();
    let paths = table.lines().filter_map(|row| Some(Path::new(&row[row.find(" /")? + 1..])));
    paths.collect::<BTreeSet<_>>().into_iter().filter_map(|path| path.canonicalize().ok()).collect()
}
