"""A task's folder, and its checks."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

from harness import Failure, require, tool

CHECK_TIMEOUT_S = 120


@dataclass(frozen=True)
class Task:
    folder: Path
    prompt: str
    hidden_check: str
    check: str | None = None
    # FILE[:LINES], as `pairls run --file` takes it.
    file: str | None = None

    @property
    def name(self) -> str:
        return self.folder.name


def load_task(path: Path) -> Task:
    try:
        fields = json.loads(path.read_text(encoding="utf-8"))
        task = Task(path.parent, **fields)
    except (ValueError, TypeError) as error:
        raise Failure(f"{path}: {error}") from error
    for key, value in fields.items():
        require(isinstance(value, str) and value.strip(), f"{path}: `{key}` must be some text")
    require((task.folder / "files").is_dir(), f"{task.folder} has no folder `files`")
    return task


def load_tasks(folder: Path, pattern: str) -> list[Task]:
    paths = sorted(folder.resolve().glob("*/task.json"))
    tasks = [load_task(path) for path in paths if fnmatch(path.parent.name, pattern)]
    require(tasks, f"no task in {folder} matches {pattern}")
    return tasks


@cache
def search_path() -> str:
    """PATH, led by toolchains that work without the user's HOME."""
    programs = (Path(sys.executable), tool("rustc"), tool("node"))
    return os.pathsep.join([*(str(program.parent) for program in programs), os.environ["PATH"]])


def run_check(command: str, *layers: Path) -> tuple[bool, str]:
    """Whether `command` passes in a copy of the folders, each over the last, and its output."""
    with tempfile.TemporaryDirectory(prefix="pairls-check.") as scratch:
        root, home, log = (Path(scratch, name) for name in ("project", "home", "log"))
        home.mkdir()
        for layer in filter(Path.is_dir, layers):
            shutil.copytree(layer, root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git"))
        with log.open("wb") as output:
            check = subprocess.Popen(
                ["bash", "-c", command],
                cwd=root,
                env={"HOME": str(home), "PATH": search_path(), "LANG": "C.UTF-8"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            passed, note = check.wait(CHECK_TIMEOUT_S) == 0, ""
        except subprocess.TimeoutExpired:
            passed, note = False, f"\nTimed out after {CHECK_TIMEOUT_S} s.\n"
        finally:
            # A model's endless loop runs in a child of the shell.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(check.pid, signal.SIGKILL)
            check.wait()
        with log.open(errors="replace") as text:
            return passed, text.read(100_000) + note


def faults(task: Task) -> list[str]:
    """What keeps the task from telling a right answer from none."""
    files, solution, hidden = (task.folder / name for name in ("files", "solution", "hidden"))
    found = []
    if task.file and not (files / task.file.partition(":")[0]).is_file():
        found.append(f"there is no {task.file}")
    if run_check(task.hidden_check, files, hidden)[0]:
        found.append("the hidden check passes on the starting files")
    passed, output = run_check(task.hidden_check, files, solution, hidden)
    if not passed:
        found.append(f"the hidden check fails on the solution:\n{output}")
    if task.check:
        passed, output = run_check(task.check, files, solution)
        if not passed:
            found.append(f"the visible check fails on the solution:\n{output}")
    return found
