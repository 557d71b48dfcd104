"""Time and peak memory when one side of a job grows tenfold."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from bench import process, workspaces
from bench.editor import Editor, start_editor
from bench.mock import Call, call, scripted_model
from bench.process import now
from bench.report import figure, verdict
from bench.setup import NO_TURN_LIMIT, Bench
from harness import Json, require, table, write

GROWTH = 10
KEYS = 50


@dataclass(frozen=True)
class Job:
    """One run, then some typing, and then an accept of every hunk."""

    root: Path
    turns: list[list[Call]]
    hunks: int
    opened: Path
    keys: list[tuple[int, str]]


def edit_job(root: Path, size: int, hunks: int, first: list[list[Call]]) -> Job:
    path = root / "long.py"
    functions = workspaces.long_file(path, size)
    turns = [*first, workspaces.spread_edits(path, functions, hunks)]
    return Job(root, turns, hunks, path, workspaces.typing(functions, KEYS))


def many_files(root: Path, count: int) -> Job:
    workspaces.text_files(root, count)
    calls = [
        call("find_files", pattern="**/file7.txt"),
        call("grep", pattern="line 7$"),
        call("bash_run", command="true"),
    ]
    job = edit_job(root, 1000, 1, [[made] for made in calls])
    workspaces.commit_and_settle(root)
    return job


def long_file(root: Path, kilobytes: int) -> Job:
    calls = [call("read_file", file_path="long.py"), call("grep", pattern="compute_7\\(")]
    return edit_job(root, kilobytes * 1000, 10, [[made] for made in calls])


def many_hunks(root: Path, count: int, most: int) -> Job:
    """The file has room for `most` whatever the count, so that only the hunks grow."""
    return edit_job(root, most * 300, count, [])


def many_turns(root: Path, count: int) -> Job:
    write(root / "notes.txt", "".join(f"note {number}\n" for number in range(count)))
    reads = [
        call("read_file", file_path="notes.txt", offset=at + 1, limit=1) for at in range(count)
    ]
    return edit_job(root, 1000, 1, [[read] for read in reads])


def accept_all(editor: Editor, run: Json) -> None:
    editor.command("accept", conversation=run["conversation"])
    while editor.wait_for("proposal", run)[1]["hunks"]:
        pass


def carry_out(bench: Bench, job: Job) -> tuple[float, int]:
    """Seconds and peak bytes, in a new server with a new HOME."""
    with scripted_model() as script:
        script.load(job.turns)
        environment = bench.pairls_environment(script.url, NO_TURN_LIMIT)
        with start_editor(bench.binary, job.root, environment) as editor:
            began = now()
            editor.open(job.opened)
            run = editor.run_to_end()
            for line, key in job.keys:
                editor.keystroke(job.opened, line, key)
            require(
                len(editor.hunks(run)) == job.hunks, f"the edits did not make {job.hunks} hunks"
            )
            accept_all(editor, run)
            require(not editor.hunks(run), "hunks are left after the accept")
            seconds, peak = now() - began, process.memory(editor.pid)[1]
            edited = workspaces.edited(job.opened.read_text(), job.turns[-1])
            editor.require_text(job.opened, workspaces.typed(edited, job.keys))
            return seconds, peak


def row(bench: Bench, name: str, usual: int, make: Callable[[Path, int], Job]) -> list[str]:
    jobs = [make(bench.folder("job"), amount) for amount in (usual, usual * GROWTH)]
    rounds = [[carry_out(bench, job) for job in jobs] for _ in range(bench.rounds)]
    cells, holds = [f"{usual:,} and {usual * GROWTH:,} {name}"], True
    for column, unit in enumerate(("ms", "MiB")):
        small, large = (median(pair[at][column] for pair in rounds) for at in (0, 1))
        cells += [figure(small, unit), figure(large, unit), f"{large / small:.3g}"]
        holds &= large <= small * GROWTH
    return [*cells, verdict(holds)]


def measure(bench: Bench) -> str:
    hunks = bench.sized(100)
    rows = [
        row(bench, "files", bench.sized(5000, least=10), many_files),
        row(bench, "KB in one file", bench.sized(1000, least=5), long_file),
        row(bench, "hunks", hunks, partial(many_hunks, most=hunks * GROWTH)),
        row(bench, "turns", bench.sized(50), many_turns),
    ]
    header = ["Sizes", "Time", "At 10x", "Ratio", "Peak memory", "At 10x", "Ratio"]
    return table([*header, f"Both at most {GROWTH}"], rows)
