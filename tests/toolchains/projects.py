"""A tiny project for each tool. Each test prints a line that takes its dependency to work out."""

import io
import json
import tarfile
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace

FIRST_SAYS, SECOND_SAYS = "first=42", "second=42"


@dataclass(frozen=True)
class Project:
    # Names for editors/setup/tool.
    programs: tuple[str, ...]
    version: str
    files: Mapping[str, str | bytes]
    install: str
    test: str
    add: str
    # The path and text of a test that needs what `add` adds.
    second_test: tuple[str, str]
    manifest: str
    dependency: str
    lock_file: str | None = None


def node(name: str, lock_file: str, first: str, second: str) -> Project:
    """`first` and `second` are what to install as is-number and ms."""
    manifest = {"name": "project", "private": True, "scripts": {"test": "node --test"}}
    add = "npm install" if name == "npm" else f"{name} add"
    return Project(
        programs=("node",) if name == "npm" else (name, "node"),
        version=f"{name} --version",
        files={
            ".gitignore": "node_modules/\n.yarn/\n.pnp.*\n",
            "package.json": json.dumps(manifest, indent=2) + "\n",
            "first.test.js": "console.log('first=' + 42 * require('is-number')(1));\n",
        },
        install=f"{add} {first}",
        test=f"{name} run test",
        add=f"{add} {second}",
        second_test=("second.test.js", "console.log('second=' + require('ms')('42ms'));\n"),
        manifest="package.json",
        dependency='"ms"',
        lock_file=lock_file,
    )


def tarball(name: str, source: str) -> bytes:
    files = {"package.json": json.dumps({"name": name, "version": "1.0.0"}), "index.js": source}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(f"package/{path}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def python_test(module: str, label: str, expression: str) -> str:
    return (
        f"import unittest\n\nimport {module}\n\n\nclass Test(unittest.TestCase):\n"
        f"    def test(self):\n        print('{label}=' + {expression})\n"
    )


def pip(options: str = "") -> Project:
    install = f".venv/bin/pip install {options} -r requirements.txt"
    return Project(
        programs=("python",),
        version=".venv/bin/pip --version",
        files={
            ".gitignore": ".venv/\n__pycache__/\n",
            "requirements.txt": "six==1.16.0\n",
            "test_first.py": python_test("six", "first", "six.ensure_str(b'42')"),
        },
        install=f"python3 -m venv .venv && {install}",
        test=".venv/bin/python -m unittest",
        add=f".venv/bin/pip install {options} idna && .venv/bin/pip freeze > requirements.txt",
        second_test=("test_second.py", python_test("idna", "second", "idna.decode('42')")),
        manifest="requirements.txt",
        dependency="idna",
    )


def uv() -> Project:
    manifest = '[project]\nname = "project"\nversion = "0.1.0"\nrequires-python = ">=3.10"\n'
    files = {name: text for name, text in pip().files.items() if name != "requirements.txt"}
    return replace(
        pip(),
        programs=("python", "uv"),
        version="uv --version",
        files={**files, "pyproject.toml": manifest},
        install="uv add six",
        test="uv run python -m unittest",
        add="uv add idna",
        manifest="pyproject.toml",
        lock_file="uv.lock",
    )


def wheel(name: str, version: str, source: str) -> dict[str, bytes]:
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": source,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return {f"local/{name}-{version}-py3-none-any.whl": packed.getvalue()}


def crate(name: str) -> str:
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n'


def rust_test(label: str, expression: str) -> str:
    return f'#[test]\nfn test() {{\n    println!("{label}={{}}", {expression});\n}}\n'


def cargo(first: str, second: str) -> Project:
    return Project(
        # Cargo lies beside the real rustc, and needs no rustup there.
        programs=("rustc",),
        version="cargo --version",
        files={
            ".gitignore": "target/\n",
            "Cargo.toml": crate("project"),
            "src/lib.rs": "",
            "tests/first.rs": rust_test("first", "itoa::Buffer::new().format(42)"),
        },
        install=f"cargo add {first}",
        test="cargo test --tests -- --nocapture",
        # Adding does not download.
        add=f"cargo add {second} && cargo fetch",
        second_test=("tests/second.rs", rust_test("second", 'hex::encode("B")')),
        manifest="Cargo.toml",
        dependency="hex",
        lock_file="Cargo.lock",
    )


def go_test(module: str, label: str, expression: str) -> str:
    return (
        f'package project\n\nimport (\n\t"testing"\n\n\t"{module}"\n)\n\n'
        f'func Test_{label}(t *testing.T) {{\n\tt.Logf("{label}=%v", {expression})\n}}\n'
    )


def go() -> Project:
    first, second = "github.com/google/uuid", "github.com/dustin/go-humanize"
    return Project(
        programs=("go",),
        version="go version",
        files={
            "go.mod": "module project\n\ngo 1.21\n",
            "first_test.go": go_test(first, "first", "len(uuid.NewString())+6"),
        },
        # Telemetry would go on writing to the home after the user's command has ended.
        install=f"go telemetry off && go get {first}@v1.6.0",
        test="go test -v -count=1 ./...",
        add=f"go get {second}@v1.0.1",
        second_test=("second_test.go", go_test(second, "second", "humanize.Comma(42)")),
        manifest="go.mod",
        dependency=second,
        lock_file="go.sum",
    )


def java_test(label: str, expression: str) -> tuple[str, str]:
    name = f"{label.capitalize()}Test"
    return f"src/test/java/{name}.java", (
        f"public class {name} {{\n    @org.junit.Test\n    public void test() {{\n"
        f'        System.out.println("{label}=" + {expression});\n    }}\n}}\n'
    )


FIRST_JAVA_TEST = java_test("first", "42")
SECOND_JAVA_TEST = java_test("second", 'org.apache.commons.lang3.StringUtils.reverse("24")')


def maven_dependency(group: str, artifact: str, version: str) -> str:
    return (
        f"<dependency><groupId>{group}</groupId><artifactId>{artifact}</artifactId>"
        f"<version>{version}</version></dependency>"
    )


def maven() -> Project:
    manifest = f"""\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId>
  <artifactId>project</artifactId>
  <version>1</version>
  <properties>
    <maven.compiler.source>17</maven.compiler.source>
    <maven.compiler.target>17</maven.compiler.target>
  </properties>
  <dependencies>
    {maven_dependency("junit", "junit", "4.13.2")}
  </dependencies>
</project>
"""
    second = maven_dependency("org.apache.commons", "commons-lang3", "3.17.0")
    return Project(
        programs=("mvn",),
        version="mvn --batch-mode --version",
        files=dict([(".gitignore", "target/\n"), ("pom.xml", manifest), FIRST_JAVA_TEST]),
        install="mvn --batch-mode test-compile",
        test="mvn --batch-mode test",
        add=f"sed -i '/<dependencies>/a {second}' pom.xml && mvn --batch-mode test-compile",
        second_test=SECOND_JAVA_TEST,
        manifest="pom.xml",
        dependency="commons-lang3",
    )


def gradle() -> Project:
    manifest = """\
plugins { id 'java' }
repositories { mavenCentral() }
dependencies {
    testImplementation 'junit:junit:4.13.2'
}
test {
    testLogging.showStandardStreams = true
}
"""
    second = 'testImplementation "org.apache.commons:commons-lang3:3.17.0"'
    return Project(
        programs=("gradle",),
        version="gradle --version",
        files={
            ".gitignore": ".gradle/\nbuild/\n",
            "settings.gradle": "rootProject.name = 'project'\n",
            "build.gradle": manifest,
            FIRST_JAVA_TEST[0]: FIRST_JAVA_TEST[1],
        },
        install="gradle testClasses",
        test="gradle cleanTest test",
        add=f"sed -i '/^dependencies/a {second}' build.gradle && gradle testClasses",
        second_test=SECOND_JAVA_TEST,
        manifest="build.gradle",
        dependency="commons-lang3",
    )


def with_files(project: Project, files: Mapping[str, str | bytes]) -> Project:
    return replace(project, files={**project.files, **files})


def from_registries() -> dict[str, Project]:
    lock_files = {
        "npm": "package-lock.json",
        "pnpm": "pnpm-lock.yaml",
        "yarn": "yarn.lock",
        "bun": "bun.lock",
    }
    return {
        **{name: node(name, lock, "is-number@7", "ms@2") for name, lock in lock_files.items()},
        "uv": uv(),
        "pip": pip(),
        "cargo": cargo("itoa@1", "hex@0.4"),
        "go": go(),
        "maven": maven(),
        "gradle": gradle(),
    }


def cheap() -> dict[str, Project]:
    """The same, with stand-ins for the dependencies. A mirror needs them inside the project."""
    tarballs: dict[str, str | bytes] = {
        "local/first.tgz": tarball("is-number", "module.exports = Number.isFinite;\n"),
        "local/second.tgz": tarball("ms", "module.exports = parseInt;\n"),
        ".npmrc": "offline=true\naudit=false\nupdate-notifier=false\n",
    }
    wheels = {
        **wheel("six", "1.16.0", "ensure_str = bytes.decode\n"),
        **wheel("idna", "1.0", "decode = str\n"),
    }
    crates = {
        "local/itoa/Cargo.toml": crate("itoa"),
        "local/itoa/src/lib.rs": "pub struct Buffer;\nimpl Buffer {\n"
        "    pub fn new() -> Self { Self }\n    pub fn format(&self, n: u8) -> u8 { n }\n}\n",
        "local/hex/Cargo.toml": crate("hex"),
        "local/hex/src/lib.rs": "pub fn encode(text: &str) -> String {\n"
        '    format!("{:x}", text.as_bytes()[0])\n}\n',
    }
    npm = node("npm", "package-lock.json", "./local/first.tgz", "./local/second.tgz")
    return {
        "npm": with_files(npm, tarballs),
        "pip": with_files(pip("--no-index --find-links local"), wheels),
        "cargo": with_files(cargo("--path local/itoa", "--path local/hex"), crates),
    }
