"""The results as a table, and as JSON."""

import textwrap
from dataclasses import asdict

from eval.attempt import Result
from harness import Json, table

HEADER = ["Task", "Solved", "Model calls", "Tokens in", "Tokens out", "Cost", "Time", "The run"]
COUNTS = ("model_calls", "input_tokens", "output_tokens")


def totals(results: list[Result]) -> Json:
    costs = [result.cost for result in results if result.cost is not None]
    return {
        "tasks": len(results),
        "solved": sum(result.solved for result in results),
        **{key: sum(getattr(result, key) for result in results) for key in COUNTS},
        # A sum of some costs would pass for the whole.
        "cost": sum(costs) if len(costs) == len(results) else None,
        "seconds": round(sum(result.seconds for result in results), 2),
    }


def as_json(results: list[Result]) -> Json:
    return {"total": totals(results), "tasks": [asdict(result) for result in results]}


def as_table(results: list[Result]) -> str:
    def figures(of: Json) -> list[str]:
        cost = "unknown" if of["cost"] is None else f"${of['cost']:.4f}"
        return [*(f"{of[key]:,}" for key in COUNTS), cost, f"{of['seconds']:,.1f} s"]

    def row(result: Result) -> list[str]:
        ending = textwrap.shorten(result.ending, 70, placeholder="…").replace("|", "\\|")
        return [result.task, "yes" if result.solved else "no", *figures(asdict(result)), ending]

    total = totals(results)
    last = ["**Total**", f"{total['solved']} of {total['tasks']}", *figures(total), ""]
    return table(HEADER, [*map(row, results), last])
