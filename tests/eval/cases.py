"""Makes tasks of Python functions that have a one-line bug, a correction and test cases."""

import json
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from eval.task import faults, load_task, run_check
from harness import Failure, Json, require, write

CHECKER = Path(__file__).with_name("cases_check.py")
CHECK = "python3 check.py cases.json"
HIDDEN_CHECK = "python3 hidden_check.py hidden_cases.json"
# CPU seconds for a case. The gap leaves room for a right answer that is slower than the correction.
QUICK_S, LIMIT_S = 0.1, 2


@dataclass(frozen=True)
class Bug:
    function: str
    description: str
    buggy: str
    correct: str
    # Each has `arguments`, `expected` and perhaps `tolerance`.
    cases: list[Json]


def write_check(
    folder: Path, prefix: str, name: str, cases: list[Json], seconds: float = LIMIT_S
) -> None:
    head = f'"function": {json.dumps(name)}, "seconds": {seconds}'
    rows = ",\n".join(f"  {json.dumps(case)}" for case in cases)
    write(folder / f"{prefix}cases.json", f'{{{head}, "cases": [\n{rows}\n]}}\n')
    shutil.copyfile(CHECKER, folder / f"{prefix}check.py")


def failure_of(name: str, code: str, cases: list[Json], seconds: float) -> str | None:
    with tempfile.TemporaryDirectory(prefix="pairls-cases.") as scratch:
        write(Path(scratch, f"{name}.py"), code)
        write_check(Path(scratch), "", name, cases, seconds)
        passed, output = run_check(CHECK, Path(scratch))
    return None if passed else output.strip()


def write_task(bug: Bug, folder: Path) -> str:
    """Writes one task and describes it, or fails if it would be unsound."""
    name, cases = bug.function, []
    require(bug.description, "it has no description")
    for number, case in enumerate(bug.cases, 1):
        if failure := failure_of(name, bug.correct, [case], QUICK_S):
            outcome = failure.rpartition("\n")[2]
            print(f"{folder.name}: DROPPED case {number}, where the corrected program {outcome}")
        else:
            cases.append(case)
    require(len(cases) > 1, "too few cases are left to hide one")
    halves = (cases[0::2], cases[1::2])
    visible = next((half for half in halves if failure_of(name, bug.buggy, half, LIMIT_S)), [])
    require(visible, "no case shows the bug")

    write(folder / f"files/{name}.py", bug.buggy)
    write(folder / f"solution/{name}.py", bug.correct)
    write_check(folder / "files", "", name, visible)
    write_check(folder / "hidden", "hidden_", name, cases)
    about = f"This is what {name} in {name}.py should do:\n\n{bug.description}"
    task = {
        "prompt": f"{about}\n\nIt has a one-line bug. Fix it.",
        "file": f"{name}.py:1-{len(bug.buggy.splitlines())}",
        "check": CHECK,
        "hidden_check": HIDDEN_CHECK,
    }
    write(folder / "task.json", json.dumps(task, indent=2) + "\n")
    found = faults(load_task(folder / "task.json"))
    require(not found, "; ".join(found))
    return f"{len(cases)} cases, {len(visible)} of them visible"


def write_tasks(
    names: Sequence[str], read: Callable[[str], Bug], folder: Path, licence: Path, credit: str
) -> None:
    is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    require(is_free, f"{folder} exists, and is not an empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(licence, folder / "LICENSE")
    write(folder / "README.md", f"These tasks are made from public data.\n\n{credit}")
    made = 0
    for name in names:
        try:
            print(f"{name}: {write_task(read(name), folder / name)}", flush=True)
            made += 1
        except (Failure, SyntaxError, ValueError) as problem:
            print(f"{name}: DROPPED: {problem}", flush=True)
            shutil.rmtree(folder / name, ignore_errors=True)
    require(made, "no program made a sound task")
    print(f"{made} of {len(names)} programs are tasks in {folder}")
