"""Makes tasks of the Python functions in HumanEvalFix whose bug is in one line."""

import argparse
import ast
import difflib
import json
from pathlib import Path

from eval.cases import Bug, write_tasks
from harness import Json, require, run_command

CREDIT = """\
HumanEvalFix is part of OctoPack, https://github.com/bigcode-project/octopack, by Niklas Muennighoff
and others, under the MIT license. They put a bug into each solution of OpenAI's HumanEval.
"""
DATA = "evaluation/create/humaneval-x/data/python/data/humanevalpack.jsonl"


def has_one_line_bug(problem: Json) -> bool:
    old, new = (
        problem[key].strip().split("\n") for key in ("buggy_solution", "canonical_solution")
    )
    changes = [
        it for it in difflib.SequenceMatcher(None, old, new).get_opcodes() if it[0] != "equal"
    ]
    return [
        max(end - start, new_end - new_start) for _, start, end, new_start, new_end in changes
    ] == [1]


def case_of(node: ast.AST, function: str) -> Json | None:
    """The case in `function(LITERALS) == LITERAL`, if JSON can hold that."""
    match node:
        case ast.Compare(
            ast.Call(ast.Name(called), arguments, []), [ast.Eq() | ast.Is()], [expected]
        ) if called == function:
            try:
                values = [ast.literal_eval(value) for value in [*arguments, expected]]
                *given, wanted = json.loads(json.dumps(values))
            except (TypeError, ValueError):
                return None
            return {"arguments": given, "expected": wanted}
    return None


def read_bug(problem: Json) -> Bug:
    name = problem["entry_point"]
    cases = [case_of(node, name) for node in ast.walk(ast.parse(problem["test"]))]
    buggy, correct = (
        (problem["declaration"] + problem[key]).strip("\n") + "\n"
        for key in ("buggy_solution", "canonical_solution")
    )
    return Bug(name, problem["docstring"].strip(), buggy, correct, [it for it in cases if it])


def main() -> None:
    parser = argparse.ArgumentParser(
        "PYTHONPATH=tests python3 -B -m eval.humanevalfix", description=__doc__, epilog=CREDIT
    )
    parser.add_argument("checkout", type=Path, help="of OctoPack")
    parser.add_argument("folder", type=Path, help="for the tasks; new or empty")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take one in N")
    parser.add_argument("--skip", type=int, default=0, metavar="N", help="begin after the first N")
    arguments = parser.parse_args()
    data, licence = arguments.checkout / DATA, arguments.checkout / "LICENSE"
    require(
        data.is_file() and licence.is_file(), f"{arguments.checkout} is no checkout of OctoPack"
    )
    require(arguments.every > 0, "--every must be at least 1")
    require(arguments.skip >= 0, "--skip must be at least 0")
    problems = map(json.loads, data.read_text(encoding="utf-8").strip().split("\n"))
    chosen = list(filter(has_one_line_bug, problems))[arguments.skip :: arguments.every]
    named = {f"{int(it['task_id'].partition('/')[2]):03}-{it['entry_point']}": it for it in chosen}
    write_tasks(list(named), lambda name: read_bug(named[name]), arguments.folder, licence, CREDIT)


if __name__ == "__main__":
    run_command(main)
