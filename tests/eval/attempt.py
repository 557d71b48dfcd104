"""One run of pairls on one task."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from eval.task import Task, run_check, search_path
from harness import Json, commit_all, require, write, write_settings

# Bad arguments or settings, and no model: no other task would fare better.
SETUP_EXIT_CODES = (2, 5)
CHECK_FAILED_EXIT_CODE = 6


@dataclass(frozen=True)
class Setup:
    binary: Path
    arguments: list[str]
    names_file: bool
    # The user's settings and stored keys, where they exist and are wanted.
    settings: Path | None
    keys: Path | None
    overrides: Json
    timeout: float
    logs: Path


@dataclass(frozen=True)
class Result:
    task: str
    solved: bool
    ending: str
    model_calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    seconds: float


def make_home(home: Path, setup: Setup) -> dict[str, str]:
    """A HOME that keeps the runs out of the user's history, and their notes out of the runs."""
    home.mkdir()
    links = {
        ".config/pairls/config.toml": setup.settings,
        ".local/share/pairls/keys.json": setup.keys,
    }
    for name, target in links.items():
        if target:
            (home / name).parent.mkdir(parents=True)
            (home / name).symlink_to(target)
    # Keys and proxies pass. What points to the user's folders, or to the tasks, does not.
    dropped = ("XDG_", "PYTHON", "PWD", "OLDPWD", "PAIRLS_MODEL")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    return {**kept, "HOME": str(home), "PATH": search_path()}


def make_project(root: Path, task: Task, setup: Setup) -> None:
    shutil.copytree(task.folder / "files", root)
    check = {"check": task.check} if task.check else {}
    write_settings(root / ".pairls/config.toml", {**check, **setup.overrides})
    commit_all(root)


def wait_or_cancel(run: "subprocess.Popen[bytes]", timeout: float) -> bool:
    """Whether the run ended in time."""
    try:
        run.wait(timeout)
        return True
    except subprocess.TimeoutExpired:
        # As Ctrl-C, so that it still prints what it used.
        run.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            run.wait(10)
        return False
    finally:
        run.kill()
        run.wait()


def read_events(path: Path) -> list[Json]:
    # A run that was killed may have left half a line.
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]


def describe_ending(result: Json, status: int, in_time: bool) -> str:
    if not in_time:
        return "timed out"
    if not result:
        return f"crashed with status {status}"
    if status == CHECK_FAILED_EXIT_CODE:
        return "done, check failed"
    if result["state"] == "done" and not result["diff"]:
        return "done, no change"
    return ": ".join(filter(None, [result["state"], result.get("reason")]))


def attempt(task: Task, setup: Setup) -> Result:
    logs = setup.logs / task.name
    logs.mkdir()
    command = [str(setup.binary), "run", "--json", "--apply", *setup.arguments]
    if setup.names_file and task.file:
        command.append(f"--file={task.file}")
    with tempfile.TemporaryDirectory(prefix="pairls-eval.") as scratch:
        root = Path(scratch, "project")
        environment = make_home(Path(scratch, "home"), setup)
        make_project(root, task, setup)

        def pairls(*arguments: str) -> "subprocess.CompletedProcess[str]":
            line = [str(setup.binary), *arguments]
            return subprocess.run(
                line, cwd=root, env=environment, input="", capture_output=True, text=True
            )

        trust = pairls("trust")
        require(trust.returncode == 0, f"pairls trust failed:\n{trust.stderr}")
        began = time.monotonic()
        with (logs / "events.jsonl").open("wb") as out, (logs / "stderr.txt").open("wb") as errors:
            run = subprocess.Popen(
                [*command, "--", task.prompt],
                cwd=root,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=errors,
            )
        in_time = wait_or_cancel(run, setup.timeout)
        seconds = time.monotonic() - began
        said = (logs / "stderr.txt").read_text(errors="replace").strip()
        require(
            run.returncode not in SETUP_EXIT_CODES, f"pairls could not run {task.name}:\n{said}"
        )
        solved, output = run_check(task.hidden_check, root, task.folder / "hidden")
        # An overlay leaves folders that only pairls can remove.
        pairls("clean", "--all")

    events = read_events(logs / "events.jsonl")
    result = next((event for event in events if event["type"] == "result"), {})
    usage: Json = next((event["usage"] for event in reversed(events) if event.get("usage")), {})
    write(logs / "hidden-check.txt", output)
    write(logs / "proposal.diff", result.get("diff", ""))
    return Result(
        task=task.name,
        solved=solved,
        ending=describe_ending(result, run.returncode, in_time),
        model_calls=sum(event["type"] == "iteration" for event in events),
        input_tokens=usage.get("inputTokens", 0),
        output_tokens=usage.get("outputTokens", 0),
        cost=usage.get("cost"),
        seconds=round(seconds, 2),
    )
