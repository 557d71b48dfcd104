"""pairls against the least that the same job can cost."""

import multiprocessing
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from bench import mock, process, workspaces
from bench.editor import Editor, start_editor
from bench.process import now
from bench.report import figure, p99, ratio_cells, verdict
from bench.setup import NO_TURN_LIMIT, Bench
from harness import Json, git, require, table, tool

STREAMS = 4
WORD_INTERVAL_S = 0.01
KEY_INTERVAL_S = 0.01
LATENCY_GOAL_S = 0.025
IDLE_S, IDLE_GOAL_S = 5, 0.001

Row = list[str]


def timestamps() -> Iterator[str]:
    while True:
        yield f"{now():.6f} "
        time.sleep(WORD_INTERVAL_S)


@contextmanager
def streaming_model() -> Iterator[str]:
    """A reply without end, in which each word is the time at which it was sent."""
    listener, url = mock.listen()
    # A process of its own, or it would hold up the editor's side for Python's global lock.
    model = multiprocessing.get_context("fork").Process(
        target=mock.serve, args=(listener, lambda request: request.stream(timestamps()))
    )
    with listener:
        model.start()
    try:
        yield url
    finally:
        model.kill()
        model.join()


def start_stream(editor: Editor) -> Json:
    run: Json = editor.command("run", prompt="Talk.", mode="ask", model="stream/mock")
    editor.wait_for("text-delta", run)
    return run


def cancel(editor: Editor, run: Json) -> float:
    sent = now()
    editor.command("cancel", conversation=run["conversation"])
    arrived, end = editor.wait_for("run-end", run)
    require(end["state"] == "cancelled", f"the run ended with {end}")
    return arrived - sent


def pause(editor: Editor, seconds: float) -> None:
    for _, event in editor.events(seconds):
        require(event["type"] != "run-end", f"a stream ended early with {event}")


def typing_rows(editor: Editor, path: Path, keys: list[tuple[int, str]], run: Json) -> list[Row]:
    before = editor.hunks(run)
    empty, typed = [], []
    for line, key in keys:
        # A method that the server lacks takes the whole path but for a handler.
        empty.append(editor.round_trip("bench/nothing", {})[0])
        pause(editor, KEY_INTERVAL_S)
        typed.append(editor.keystroke(path, line, key))
        pause(editor, KEY_INTERVAL_S)

    after = editor.hunks(run)
    moved = after[-1]["range"]["start"]["line"] - before[-1]["range"]["start"]["line"]
    is_whole = len(after) == len(before) and not any(hunk["conflict"] for hunk in after)
    require(is_whole and moved == sum(key == "\n" for _, key in keys), "the hunks went astray")

    def cells(name: str, ours: float, floor: float) -> Row:
        against = f"empty request, {figure(floor, 'ms')}"
        return [f"Keystroke and `codeAction`, {name}", figure(ours, "ms"), against]

    return [
        [*cells("p99", p99(typed), p99(empty)), *ratio_cells(p99(typed), p99(empty), 5)],
        [
            *cells("median", median(typed), median(empty)),
            f"{median(typed) / median(empty):.3g}",
            "",
            "",
        ],
    ]


def word_delays(editor: Editor, seconds: float) -> list[float]:
    began = now()
    delays = [
        arrived - float(word)
        for arrived, event in editor.events(seconds)
        if event["type"] == "text-delta"
        for word in event["content"].split()
        if float(word) > began
    ]
    require(delays, "no text came")
    return delays


def latency_row(name: str, samples: list[float]) -> Row:
    goal = [f"at most {LATENCY_GOAL_S * 1000:g} ms", verdict(p99(samples) <= LATENCY_GOAL_S)]
    return [f"{name}, p99", figure(p99(samples), "ms"), "", "", *goal]


def idle_row(editor: Editor) -> Row:
    pause(editor, 2)
    before = process.cpu_seconds(editor.pid)
    pause(editor, IDLE_S)
    used = process.cpu_seconds(editor.pid) - before
    goal = [f"under {IDLE_GOAL_S * 1000:g} ms", verdict(used < IDLE_GOAL_S)]
    return [f"CPU in {IDLE_S} idle seconds", figure(used, "ms"), "", "", *goal]


def editor_rows(bench: Bench, size: int, hunks: int) -> list[Row]:
    path = bench.folder("editor") / "long.py"
    functions = workspaces.long_file(path, size)
    with streaming_model() as url, mock.scripted_model() as script:
        environment = bench.pairls_environment(script.url, {"providers.stream.base_url": url})
        script.load([workspaces.spread_edits(path, functions, hunks)])
        with start_editor(bench.binary, path.parent, environment) as editor:
            editor.open(path)
            proposing = editor.run_to_end()
            require(len(editor.hunks(proposing)) == hunks, f"the edits did not make {hunks} hunks")
            streams = [start_stream(editor) for _ in range(STREAMS)]

            keys = workspaces.typing(functions, bench.rounds * 200)
            rows = typing_rows(editor, path, keys, proposing)
            rows.append(
                latency_row("Model byte to editor event", word_delays(editor, bench.rounds))
            )
            cancels = [cancel(editor, start_stream(editor)) for _ in range(bench.rounds * 40)]
            rows.append(latency_row("Cancel to `run-end`", cancels))
            for run in streams:
                cancel(editor, run)
            return [*rows, idle_row(editor)]


def grep_row(bench: Bench) -> Row:
    count, searches = bench.sized(100_000, least=100), bench.rounds * 2 + 1
    root, ripgrep = bench.folder("grep"), tool("rg")
    workspaces.text_files(root, count)
    git(root, "init")
    numbers = [turn * count // searches for turn in range(searches)]
    patterns = [f"line {number}$" for number in numbers]
    baseline: list[process.Finished] = []

    # ripgrep takes turns with pairls, so that both meet the same load.
    def run_ripgrep(turn: int) -> None:
        if turn < searches:
            command = [str(ripgrep), "--no-config", "--line-number", patterns[turn], "."]
            baseline.append(process.run(command, root))

    with mock.scripted_model() as script:
        script.load([[mock.call("grep", pattern=pattern)] for pattern in patterns], run_ripgrep)
        environment = bench.pairls_environment(script.url, NO_TURN_LIMIT)
        process.run([bench.binary, "run", "Search."], root, environment)
    # The first search of each fills the caches.
    ours, floor = median(script.turn_times()[1:]), median(run.seconds for run in baseline[1:])
    for turn, number in enumerate(numbers):
        script.require_result(turn, f"50\\tline {number}")
        require(f"file{number}.txt:50:" in baseline[turn].output, "ripgrep missed a match")
    cells = [f"`grep` on {count:,} files", figure(ours, "ms"), f"ripgrep, {figure(floor, 'ms')}"]
    return [*cells, *ratio_cells(ours, floor, 1.2)]


def measure(bench: Bench) -> str:
    size, hunks = bench.sized(10_000_000, least=10_000), bench.sized(100, least=10)
    rows = [*editor_rows(bench, size, hunks), grep_row(bench)]
    setting = f"The editor has a {size / 1e6:g} MB file open, with {hunks} pending hunks.\n\n"
    return setting + table(["Measure", "pairls", "Floor", "Ratio", "Goal", "Holds"], rows)
