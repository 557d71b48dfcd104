"""What large reviews cost in memory, storage and time, and whether typing feels them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median

from bench import process, scale, workspaces
from bench.editor import Editor, start_editor
from bench.mock import Call, scripted_model
from bench.process import TIMEOUT_S, now
from bench.report import figure, p99, ratio_cells, verdict
from bench.setup import NO_TURN_LIMIT, Bench
from harness import Json, require, table

MEMORY_GOAL_MIB = 120
STORE_GOAL_MB = 5
SEPARATE_ACCEPTS = 10
# The store's thread writes a little behind.
STORE_DELAY_S = 1.0
CLOSED_FILES, HUNKS_PER_CLOSED_FILE = 20, 5
SAMPLE_INTERVAL_S = 0.001

Figures = tuple[float, ...]


@dataclass(frozen=True)
class Row:
    name: str
    unit: str
    # The figure of pairls, and then the baseline's if there is one.
    values: Figures
    goal: tuple[str, ...] = ("", "")

    def cells(self) -> list[str]:
        shown = [figure(it, self.unit) if self.unit else f"{it:.3g}" for it in self.values]
        ratio = [f"{self.values[0] / baseline:.3g}" for baseline in self.values[1:]]
        return [self.name, *shown, *ratio, *self.goal]


def in_turns(bench: Bench, job: Callable[[Bench], Figures]) -> list[Figures]:
    """The median of each of the job's figures, for each binary."""
    benches = [bench, replace(bench, binary=bench.baseline)] if bench.baseline else [bench]
    rounds = [[job(each) for each in benches] for _ in range(bench.rounds)]
    medians = [map(median, zip(*runs, strict=True)) for runs in zip(*rounds, strict=True)]
    return list(zip(*medians, strict=True))


@contextmanager
def editing(bench: Bench, path: Path, turns: list[list[Call]]) -> Iterator[tuple[Editor, Path]]:
    """A new server that has `path` open, and its HOME."""
    with scripted_model() as script:
        script.load(turns)
        environment = bench.pairls_environment(script.url, NO_TURN_LIMIT)
        with start_editor(bench.binary, path.parent, environment) as editor:
            editor.open(path)
            yield editor, Path(environment["HOME"])


def file_to_edit(path: Path, size: int, hunks: int) -> list[Call]:
    return workspaces.spread_edits(path, workspaces.long_file(path, size), hunks)


def require_hunks(editor: Editor, run: Json, count: int) -> list[Json]:
    hunks = editor.hunks(run)
    require(len(hunks) == count, f"{len(hunks)} hunks are pending in place of {count}")
    return hunks


def peak_memory(bench: Bench, size: int) -> Figures:
    path = bench.folder("memory") / "long.py"
    edits = file_to_edit(path, size, SEPARATE_ACCEPTS)
    with editing(bench, path, [edits]) as (editor, _):
        run = editor.run_to_end()
        for done, hunk in enumerate(require_hunks(editor, run, len(edits)), 1):
            editor.decide("accept", conversation=run["conversation"], hunks=[hunk["id"]])
            require_hunks(editor, run, len(edits) - done)
        editor.require_text(path, workspaces.edited(path.read_text(), edits))
        editor.listen(STORE_DELAY_S)
        return (process.memory(editor.pid)[1],)


def memory_row(bench: Bench) -> Row:
    size = bench.sized(10_000_000, least=10_000)
    (peaks,) = in_turns(bench, partial(peak_memory, size=size))
    goal = f"under {MEMORY_GOAL_MIB} MiB", verdict(peaks[0] < MEMORY_GOAL_MIB * 2**20)
    name = f"Peak memory, {SEPARATE_ACCEPTS} accepts in a {size / 1e6:g} MB file"
    return Row(name, "MiB", peaks, goal)


def stored_bytes(editor: Editor, home: Path) -> int:
    editor.listen(STORE_DELAY_S)
    return sum(file.stat().st_size for file in home.rglob("conversations.db*"))


def storage(bench: Bench, size: int, count: int, is_one_conversation: bool) -> Figures:
    """The store's growth, and the bytes that the server wrote."""
    path = bench.folder("store") / "long.py"
    edits = file_to_edit(path, size, count)
    expected = workspaces.edited(path.read_text(), edits)
    # A turn with no call ends a run.
    turns = [turn for edit in edits for turn in ([edit], [])]
    with editing(bench, path, turns) as (editor, home):
        before = stored_bytes(editor, home)
        request = {} if is_one_conversation else {"uri": path.as_uri()}
        for _ in edits:
            run = editor.run_to_end(**request)
            if is_one_conversation:
                request = {"conversation": run["conversation"]}
            require_hunks(editor, run, 1)
            editor.decide("accept", conversation=run["conversation"])
            editor.save(path)
            require_hunks(editor, run, 0)
        editor.require_text(path, expected)
        growth = stored_bytes(editor, home) - before
        require(growth > 0, "nothing was stored")
        return growth, process.bytes_written(editor.pid)


def storage_rows(bench: Bench, is_one_conversation: bool) -> list[Row]:
    size, count = bench.sized(1_000_000, least=10_000), bench.sized(100, least=2)
    job = partial(storage, size=size, count=count, is_one_conversation=is_one_conversation)
    # One round, since only SQLite's log moves with the load, by at most half a megabyte.
    growth, written = in_turns(replace(bench, rounds=1), job)
    where = "one conversation" if is_one_conversation else "a new conversation each"
    name = f"Growth of the store, {count} accepts in a {size / 1e6:g} MB file, {where}"
    goal = f"under {STORE_GOAL_MB} MB", verdict(growth[0] < STORE_GOAL_MB * 1e6)
    return [
        Row(name, "MB", growth, goal),
        Row("Bytes that the server wrote in that job, to files and pipes", "MB", written),
    ]


def hunks_row(bench: Bench) -> Row:
    count = bench.sized(100) * scale.GROWTH
    job = scale.many_hunks(bench.folder("hunks"), count, most=count)
    times, _ = in_turns(bench, partial(scale.carry_out, job=job))
    row = Row(f"Time for {count:,} hunks", "ms", times)
    if not bench.baseline:
        return row
    _, goal, holds = ratio_cells(times[0], times[1], 1 / 10)
    return replace(row, goal=(f"{goal} of the baseline", holds))


class Typist:
    """Times keystrokes and empty requests in turns, while an accept or an undo is under way."""

    def __init__(self, editor: Editor, path: Path) -> None:
        self._editor, self._path = editor, path
        self._keys = cycle(workspaces.typing(workspaces.long_file(path, 10_000), 10))
        self.pressed: list[tuple[int, str]] = []
        self.typed: list[float] = []
        self.empty: list[float] = []
        editor.open(path)

    def _keystroke(self) -> float:
        self.pressed.append(next(self._keys))
        return self._editor.keystroke(self._path, *self.pressed[-1])

    def _nothing(self) -> float:
        return self._editor.round_trip("bench/nothing", {})[0]

    def sample_during(self, decision: str, run: Json, is_key_first: bool) -> None:
        editor, deadline = self._editor, now() + TIMEOUT_S
        kinds = [(self.typed, self._keystroke), (self.empty, self._nothing)]
        taken: list[tuple[list[float], float, float]] = []
        editor.begin_decision(decision, conversation=run["conversation"])
        while not editor.decided:
            require(now() < deadline, f"pairls.{decision} did not end")
            for samples, take in kinds if is_key_first else reversed(kinds):
                editor.listen(SAMPLE_INTERVAL_S)
                taken.append((samples, now(), take()))
            # The editor parses and applies edits only here, while no clock runs.
            editor.catch_up()
        for samples, began, seconds in taken:
            if began < editor.decided:
                samples.append(seconds)


def typing_delays(bench: Bench, size: int, hunks: int) -> Figures:
    """The p99 of keystrokes and of empty requests, their ratio, and the slowest keystroke."""
    root = bench.folder("typing")
    large, other = root / "long.py", root / "typed.py"
    closed = [root / f"closed{number}.py" for number in range(CLOSED_FILES)]
    edits = {path: file_to_edit(path, 10_000, HUNKS_PER_CLOSED_FILE) for path in closed}
    edits[large] = file_to_edit(large, size, hunks)
    calls = [edit for made in edits.values() for edit in made]
    old = {path: path.read_text() for path in edits}
    new = {path: workspaces.edited(old[path], edits[path]) for path in edits}

    with editing(bench, large, [calls]) as (editor, _):
        typist, run = Typist(editor, other), editor.run_to_end()
        require_hunks(editor, run, len(calls))
        while min(len(typist.typed), len(typist.empty)) < bench.sized(1000):
            # The first sample after a command or an edit waits behind it, so each kind leads as
            # often as the other.
            for is_key_first in (True, False):
                for decision, texts, left in (("accept", new, 0), ("undo", old, len(calls))):
                    typist.sample_during(decision, run, is_key_first)
                    for path, text in texts.items():
                        editor.require_text(path, text)
                        editor.save(path)
                    for path in closed:
                        editor.close(path)
                    require_hunks(editor, run, left)
        seen = editor.command("preview", conversation=run["conversation"], uri=other.as_uri())
        expected = workspaces.typed(other.read_text(), typist.pressed)
        require(seen["oldText"] == expected, "the server lost keystrokes")
    typed, empty = p99(typist.typed), p99(typist.empty)
    return typed, empty, typed / empty, max(typist.typed)


def typing_rows(bench: Bench) -> list[Row]:
    size, hunks = bench.sized(1_000_000, least=10_000), bench.sized(1000, least=10)
    typed, empty, ratios, slowest = in_turns(bench, partial(typing_delays, size=size, hunks=hunks))
    total = hunks + CLOSED_FILES * HUNKS_PER_CLOSED_FILE
    during = f"while {total:,} hunks in {CLOSED_FILES + 1} files are accepted or undone"
    goal = tuple(ratio_cells(ratios[0], 1, 2)[1:])
    return [
        Row(f"Keystroke and `codeAction`, p99, {during}", "ms", typed),
        Row("Empty request meanwhile, p99", "ms", empty),
        Row("The keystroke's p99 in empty requests", "", ratios, goal),
        # A stall holds up one sample however long it lasts, so a p99 can miss it.
        Row("The slowest keystroke", "ms", slowest),
    ]


def measure(bench: Bench) -> str:
    rows = [
        memory_row(bench),
        *storage_rows(bench, is_one_conversation=True),
        *storage_rows(bench, is_one_conversation=False),
        hunks_row(bench),
        *typing_rows(bench),
    ]
    compared = ["Baseline", "Ratio"] if bench.baseline else []
    return table(["Measure", "pairls", *compared, "Goal", "Holds"], [row.cells() for row in rows])
