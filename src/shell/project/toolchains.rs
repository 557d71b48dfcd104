//! The languages of a project, and what this machine has for them. No program is run to find out,
//! since a version manager would run or download whatever the repository names.

use std::path::{Path, PathBuf};

use crate::{text::ellipsize, workspace::File};

struct Language {
    name: &'static str,
    manifests: &'static [&'static str],
    /// A file, perhaps with a space and a text that it has, and the package manager that this shows.
    /// The first that holds counts.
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

const LANGUAGES: [Language; 10] = [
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
            ("package.json \"pnpm@", "pnpm"),
            ("package.json \"yarn@", "yarn"),
            ("package.json \"bun@", "bun"),
            ("pnpm-lock.yaml", "pnpm"),
            ("pnpm-workspace.yaml", "pnpm"),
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
            ("pyproject.toml [tool.poetry", "poetry"),
            ("pyproject.toml [tool.uv", "uv"),
            ("Pipfile", "pipenv"),
            ("", "pip"),
        ],
        programs: &["python", "python3", "pytest"],
        installed_in: &[".venv", "venv"],
        version_files: &[".python-version"],
    },
    Language {
        name: ".NET",
        manifests: &["*.sln", "*.csproj", "*.fsproj"],
        programs: &["dotnet"],
        ..PLAIN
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

/// The package manager of the `package.json` in `folder`.
pub(super) fn node_manager(folder: &Path) -> &'static str {
    let all = toolchains(folder, folder);
    let own = all.iter().find(|toolchain| toolchain.language.manifests == ["package.json"]);
    own.and_then(Toolchain::manager).unwrap_or("npm")
}

impl Toolchain {
    pub(crate) fn name(&self) -> &'static str {
        self.language.name
    }

    /// The path from the workspace's folder. `name` may start with `*`.
    fn find(&self, name: &str) -> Option<String> {
        let has = |folder: &PathBuf| match name.strip_prefix("*.") {
            Some(extension) => (folder.read_dir().into_iter().flatten().flatten())
                .any(|entry| entry.path().extension().is_some_and(|own| own == extension)),
            None => folder.join(name).exists(),
        };
        Some("../".repeat(self.folders.iter().position(has)?) + name)
    }

    fn read(&self, name: &str) -> Option<String> {
        let path = self.folders[0].join(self.find(name)?);
        // A link could lead to any of the user's files.
        Some(File::read(&path).filter(|_| !path.is_symlink())?.text()?.into())
    }

    fn manager(&self) -> Option<&'static str> {
        let holds = |sign: &str| match sign.split_once(' ') {
            Some((file, part)) => self.read(file).is_some_and(|text| text.contains(part)),
            None => self.find(sign).is_some(),
        };
        self.language.managers.iter().find(|(sign, _)| holds(sign)).map(|(_, manager)| *manager)
    }

    /// The project's own copy, which has its dependencies where the one on `PATH` may not.
    fn own_program(&self, installed: &str, program: &str) -> Option<String> {
        let folder = format!("{installed}/{}", if cfg!(windows) { "Scripts" } else { "bin" });
        let mut found =
            which::which_in_global(program, Some(self.folders[0].join(&folder))).ok()?;
        found.next().map(|_| format!("{folder}/{program}"))
    }

    pub(crate) fn describe(&self, with_programs: bool) -> String {
        let Language { name, programs, installed_in, version_files, .. } = self.language;
        let manager = self.manager();
        let version = version_files.iter().find_map(|name| {
            self.read(name)?
                .split_whitespace()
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
