"""Makes tasks of the Python programs in a checkout of QuixBugs that have JSON test cases."""

import argparse
import ast
import json
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from eval.task import faults, load_task, run_check
from harness import Failure, Json, require, write

CREDIT = """\
QuixBugs, https://github.com/jkoppel/QuixBugs, is copyright James Koppel, under the MIT license.
Its programs come from the Quixey Challenge, and each has a bug in one line.
"""
CHECKER = Path(__file__).with_name("quixbugs_check.py")
CHECK = "python3 check.py cases.json"
HIDDEN_CHECK = "python3 hidden_check.py hidden_cases.json"
# CPU seconds for a case. The gap leaves room for a right answer that is slower than QuixBugs's.
QUICK_S, LIMIT_S = 0.1, 2


@dataclass(frozen=True)
class Program:
    code: str
    # The strings that follow the code: a description, or in a corrected program other answers.
    notes: str
    parameters: list[str]


def read_program(path: Path) -> Program:
    require(path.is_file(), f"there is no {path}")
    text = path.read_text(encoding="utf-8")
    body, notes = ast.parse(text).body, ""
    while body and isinstance(last := body[-1], ast.Expr) and isinstance(last.value, ast.Constant):
        notes = f"{last.value.value!s}\n{notes}"
        body.pop()
    functions = [it for it in body if isinstance(it, ast.FunctionDef) and it.name == path.stem]
    require(functions, f"{path} does not define {path.stem}")
    code = "\n".join(text.split("\n")[: body[-1].end_lineno]).strip("\n") + "\n"
    return Program(code, notes.strip(), [parameter.arg for parameter in functions[0].args.args])


def read_cases(path: Path, program: Program) -> list[Json]:
    pairs = map(json.loads, filter(str.strip, path.read_text(encoding="utf-8").split("\n")))
    cases = [{"arguments": arguments, "expected": expected} for arguments, expected in pairs]
    # As in QuixBugs's own tests, an approximation may be off by the epsilon that it was given.
    if program.parameters[-1:] == ["epsilon"]:
        return [{**case, "tolerance": case["arguments"][-1]} for case in cases]
    return cases


def write_check(
    folder: Path, prefix: str, name: str, cases: list[Json], seconds: float = LIMIT_S
) -> None:
    head = f'"function": {json.dumps(name)}, "seconds": {seconds}'
    rows = ",\n".join(f"  {json.dumps(case)}" for case in cases)
    write(folder / f"{prefix}cases.json", f'{{{head}, "cases": [\n{rows}\n]}}\n')
    shutil.copyfile(CHECKER, folder / f"{prefix}check.py")


def failure_of(name: str, program: Program, cases: list[Json], seconds: float) -> str | None:
    with tempfile.TemporaryDirectory(prefix="pairls-quixbugs.") as scratch:
        write(Path(scratch, f"{name}.py"), program.code)
        write_check(Path(scratch), "", name, cases, seconds)
        passed, output = run_check(CHECK, Path(scratch))
    return None if passed else output.strip()


def convert(checkout: Path, name: str, folder: Path) -> str:
    """Writes one task and describes it, or fails if it would be unsound."""
    buggy = read_program(checkout / f"python_programs/{name}.py")
    correct = read_program(checkout / f"correct_python_programs/{name}.py")
    require(buggy.notes, "it has no description")
    cases = []
    for number, case in enumerate(read_cases(checkout / f"json_testcases/{name}.json", buggy), 1):
        if failure := failure_of(name, correct, [case], QUICK_S):
            outcome = failure.rpartition("\n")[2]
            print(f"{name}: DROPPED case {number}, where the corrected program {outcome}")
        else:
            cases.append(case)
    require(len(cases) > 1, "too few cases are left to hide one")
    halves = (cases[0::2], cases[1::2])
    visible = next((half for half in halves if failure_of(name, buggy, half, LIMIT_S)), [])
    require(visible, "no case shows the bug")

    write(folder / f"files/{name}.py", buggy.code)
    write(folder / f"solution/{name}.py", correct.code)
    write_check(folder / "files", "", name, visible)
    write_check(folder / "hidden", "hidden_", name, cases)
    about = f"This is what {name} in {name}.py should do:\n\n{buggy.notes}"
    task = {
        "prompt": f"{about}\n\nIt has a one-line bug. Fix it.",
        "file": f"{name}.py:1-{len(buggy.code.splitlines())}",
        "check": CHECK,
        "hidden_check": HIDDEN_CHECK,
    }
    write(folder / "task.json", json.dumps(task, indent=2) + "\n")
    found = faults(load_task(folder / "task.json"))
    require(not found, "; ".join(found))
    return f"{len(cases)} cases, {len(visible)} of them visible"


def main() -> None:
    parser = argparse.ArgumentParser(
        "PYTHONPATH=tests python3 -B -m eval.quixbugs", description=__doc__, epilog=CREDIT
    )
    parser.add_argument("checkout", type=Path, help="of QuixBugs")
    parser.add_argument("folder", type=Path, help="for the tasks; new or empty")
    arguments = parser.parse_args()
    checkout, folder = arguments.checkout, arguments.folder
    names = sorted(path.stem for path in checkout.glob("json_testcases/*.json"))
    require(names and (checkout / "LICENSE").is_file(), f"{checkout} is no checkout of QuixBugs")
    is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    require(is_free, f"{folder} exists, and is not an empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(checkout / "LICENSE", folder / "LICENSE")
    write(folder / "README.md", f"These tasks are made from QuixBugs.\n\n{CREDIT}")
    made = 0
    for name in names:
        try:
            print(f"{name}: {convert(checkout, name, folder / name)}", flush=True)
            made += 1
        except (Failure, SyntaxError, ValueError) as problem:
            print(f"{name}: DROPPED: {problem}", flush=True)
            shutil.rmtree(folder / name, ignore_errors=True)
    require(made, "no program made a sound task")
    print(f"{made} of {len(names)} programs are tasks in {folder}")


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"error: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
