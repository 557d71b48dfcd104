"""Makes tasks of the Python programs in a checkout of QuixBugs that have JSON test cases."""

import argparse
import ast
import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from eval.cases import Bug, write_tasks
from harness import Json, require, run_command

CREDIT = """\
QuixBugs, https://github.com/jkoppel/QuixBugs, is copyright James Koppel, under the MIT license.
Its programs come from the Quixey Challenge, and each has a bug in one line.
"""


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


def read_bug(checkout: Path, name: str) -> Bug:
    buggy = read_program(checkout / f"python_programs/{name}.py")
    correct = read_program(checkout / f"correct_python_programs/{name}.py")
    cases = read_cases(checkout / f"json_testcases/{name}.json", buggy)
    return Bug(name, buggy.notes, buggy.code, correct.code, cases)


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
    write_tasks(names, partial(read_bug, checkout), folder, checkout / "LICENSE", CREDIT)


if __name__ == "__main__":
    run_command(main)
