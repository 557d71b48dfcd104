"""What the benchmarks and the evaluation share: programs, scratch settings, and tables."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

REPO = Path(__file__).resolve().parent.parent
TARGET = REPO / "target"

Json = dict[str, Any]


class Failure(Exception):
    """Something went wrong that makes the figures meaningless."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise Failure(problem)


def run_command(main: Callable[[], int | None]) -> None:
    """Exits with the status that `main` returns, or with its failure in one line."""
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(f"error: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)


def tool(name: str) -> Path:
    """The path of a program, which is installed under target/ if it is missing."""
    found = subprocess.run([REPO / "editors/setup/tool", name], stdout=subprocess.PIPE, text=True)
    require(found.returncode == 0, f"could not install {name}")
    return Path(found.stdout.strip())


def pairls_binary(given: Path | None) -> Path:
    if given:
        require(given.is_file() and os.access(given, os.X_OK), f"{given} is not a program")
        return given.resolve()
    # Naming the folder overrides any build.target-dir in the user's Cargo settings.
    target = Path(os.environ.get("CARGO_TARGET_DIR", TARGET)).resolve()
    build = [str(tool("cargo")), "build", "--release", "--locked", "--target-dir", str(target)]
    require(subprocess.run(build, cwd=REPO).returncode == 0, "the build failed")
    return target / "release/pairls"


def positive(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError("must be above 0")
    return float(text)


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def write_settings(path: Path, settings: Mapping[str, object]) -> None:
    """Writes dotted keys as TOML. Discovery is off, so that no local port is probed."""
    entries = {"discover": [], **settings}.items()
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in entries)
    write(path, "".join(lines))


def git(root: Path, *arguments: str) -> None:
    """Runs git without the user's settings, which could sign commits or run hooks."""
    identity = ["-c", "user.name=pairls", "-c", "user.email=pairls@example.invalid"]
    subprocess.run(
        ["git", "-c", "gc.auto=0", "-c", "maintenance.auto=false", *identity, *arguments],
        cwd=root,
        env={"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"},
        check=True,
        capture_output=True,
    )


def commit_all(root: Path) -> None:
    git(root, "init")
    git(root, "add", ".")
    git(root, "commit", "--quiet", "--message", "Start")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in (header, *rows)]
    lines.insert(1, "|---" * len(header) + "|")
    return "\n".join(lines) + "\n"
