//! The languages of a project, and what this machine has for them. No program is run to find out,
//! since a version manager would run or download whatever the repository names.

use std::path::{Path, PathBuf};

use crate::{text::ellipsize, workspace::File};

struct Language {
    name: &'static str,
    manifests: &'static [&'static str],
    /// A file, and the package manager that it shows. The first that exists counts.
    managers: &'static [(&'static str, &'static str)],
    programs: &'static [&'static str],
    /// Where its dependencies are, if they are installed inside the project.
    installed_in: &'static [&'static str],
    version_files: &'static [&'static str],
}

const PLAIN: Language = Language {
    name: "",
    manifests: &[],
    managers: &[],
    programs: &[],
    installed_in: &[],
    version_files: &[],
};

const LANGUAGES: [Language; 9] = [
    Language {
        name: "Rust",
        manifests: &["Cargo.toml"],
        managers: &[("Cargo.toml", "cargo")],
        programs: &["rustc"],
        version_files: &["rust-toolchain"],
        ..PLAIN
    },
    Language {
        name: "JavaScript",
        manifests: &["package.json"],
        managers: &[
            ("pnpm-lock.yaml", "pnpm"),
            ("yarn.lock", "yarn"),
            ("bun.lock", "bun"),
            ("bun.lockb", "bun"),
            ("package.json", "npm"),
        ],
        programs: &["node"],
        installed_in: &["node_modules"],
        version_files: &[".nvmrc", ".node-version"],
    },
    Language {
        name: "Python",
        manifests: &["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"],
        managers: &[
            ("uv.lock", "uv"),
            ("poetry.lock", "poetry"),
            ("pdm.lock", "pdm"),
            ("Pipfile", "pipenv"),
            ("", "pip"),
        ],
        programs: &["python", "python3", "pytest"],
        installed_in: &[".venv", "venv"],
        version_files: &[".python-version"],
    },
    Language { name: "Go", manifests: &["go.mod"], programs: &["go"], ..PLAIN },
    Language {
        name: "Java",
        manifests: &["pom.xml", "build.gradle", "build.gradle.kts"],
        managers: &[
            ("gradlew", "./gradlew"),
            ("mvnw", "./mvnw"),
            ("pom.xml", "mvn"),
            ("", "gradle"),
        ],
        programs: &["java"],
        ..PLAIN
    },
    Language {
        name: "Ruby",
        manifests: &["Gemfile"],
        managers: &[("", "bundle")],
        programs: &["ruby"],
        version_files: &[".ruby-version"],
        ..PLAIN
    },
    Language {
        name: "PHP",
        manifests: &["composer.json"],
        managers: &[("", "composer")],
        programs: &["php"],
        installed_in: &["vendor"],
        ..PLAIN
    },
    Language {
        name: "C or C++",
        manifests: &["CMakeLists.txt", "meson.build", "configure.ac"],
        programs: &["cc", "c++", "cmake", "make"],
        ..PLAIN
    },
    Language {
        name: "Elixir",
        manifests: &["mix.exs"],
        managers: &[("", "mix")],
        programs: &["elixir"],
        installed_in: &["deps"],
        ..PLAIN
    },
];

pub(crate) struct Toolchain {
    language: &'static Language,
    /// From the workspace's folder up to the top of its repository, where lock files often are.
    folders: Vec<PathBuf>,
}

pub(crate) fn toolchains(root: &Path, top: &Path) -> Vec<Toolchain> {
    let folders: Vec<_> =
        root.ancestors().take_while(|folder| folder.starts_with(top)).map(PathBuf::from).collect();
    let all = LANGUAGES.iter().map(|language| Toolchain { language, folders: folders.clone() });
    all.filter(|toolchain| {
        toolchain.language.manifests.iter().any(|name| toolchain.find(name).is_some())
    })
    .collect()
}

impl Toolchain {
    /// The path from the workspace's folder.
    fn find(&self, name: &str) -> Option<String> {
        let level = self.folders.iter().position(|folder| folder.join(name).exists())?;
        Some("../".repeat(level) + name)
    }

    /// The project's own copy, which has its dependencies where the one on `PATH` may not.
    fn own_program(&self, installed: &str, program: &str) -> Option<String> {
        let folder = format!("{installed}/{}", if cfg!(windows) { "Scripts" } else { "bin" });
        let mut found =
            which::which_in_global(program, Some(self.folders[0].join(&folder))).ok()?;
        found.next().map(|_| format!("{folder}/{program}"))
    }

    pub(crate) fn describe(&self, with_programs: bool) -> String {
        let Language { name, managers, programs, installed_in, version_files, .. } = self.language;
        let manager = managers
            .iter()
            .find(|(file, _)| self.find(file).is_some())
            .map(|(_, manager)| *manager);
        let version = version_files.iter().find_map(|name| {
            let path = self.folders[0].join(self.find(name)?);
            // A link could lead to any of the user's files.
            let text = String::from(File::read(&path).filter(|_| !path.is_symlink())?.text()?);
            text.split_whitespace()
                .next()
                .filter(|word| !word.starts_with(['[', '#']))
                .map(|word| ellipsize(word, 20))
        });
        let mut text =
            format!("{name}{}", version.map(|version| format!(" {version}")).unwrap_or_default());
        text.extend(manager.map(|manager| format!(", with {manager}")));
        let installed = installed_in.iter().find_map(|name| self.find(name));
        match &installed {
            Some(folder) => text += &format!("; dependencies are in {folder}"),
            None => {
                text.extend(installed_in.first().map(|folder| format!("; there is no {folder}")))
            }
        }
        let programs = programs
            .iter()
            .copied()
            .chain(manager)
            .filter(|program| with_programs && !program.contains('/'));
        let (mut own, mut present, mut absent) = (Vec::new(), Vec::new(), Vec::new());
        for program in programs {
            match installed.as_deref().and_then(|folder| self.own_program(folder, program)) {
                Some(path) => own.push(path),
                None if which::which_global(program).is_ok() => present.push(program.into()),
                None => absent.push(program.into()),
            }
        }
        let groups =
            [("Run these by their paths", own), ("On PATH", present), ("Not on PATH", absent)];
        for (label, programs) in groups {
            text.extend(
                (!programs.is_empty()).then(|| format!(". {label}: {}", programs.join(", "))),
            );
        }
        text + "."
    }
}
