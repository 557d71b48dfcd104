"""Building the symbol map of a large project, and bringing a cached one up to date."""

import re
from pathlib import Path
from statistics import median

from bench import process, sources, workspaces
from bench.mock import scripted_model
from bench.report import figure, ratio_cells, verdict
from bench.setup import Bench
from harness import require, table

MEMORY_GOAL_MIB = 200


def print_map(bench: Bench, root: Path, environment: dict[str, str]) -> tuple[float, int]:
    peak = process.PeakMemory()
    with peak.watching():
        finished = process.run([bench.binary, "context", "--map"], root, environment)
    require(re.search(sources.FUNCTION_NAME, finished.output), "the map names no function")
    require(peak.bytes, "it ended before its memory could be read; raise --size")
    return finished.seconds, peak.bytes


def measure(bench: Bench) -> str:
    root, count = bench.folder("project"), bench.sized(20_000)
    size = sources.source_files(root, count)
    workspaces.commit_and_settle(root)
    cold, warm = [], []
    with scripted_model() as script:
        for _ in range(bench.rounds):
            environment = bench.pairls_environment(script.url)
            environment["XDG_CACHE_HOME"] = str(bench.folder("cache"))
            cold.append(print_map(bench, root, environment))
            warm.append(print_map(bench, root, environment))

    times = [median(seconds for seconds, _ in runs) for runs in (cold, warm)]
    peaks = [median(peak for _, peak in runs) for runs in (cold, warm)]
    memory_goal = [f"under {MEMORY_GOAL_MIB} MiB", verdict(max(peaks) < MEMORY_GOAL_MIB * 2**20)]
    rows = [
        ["Time", *(figure(time, "s") for time in times), *ratio_cells(times[1], times[0], 1 / 10)],
        ["Peak memory", *(figure(peak, "MiB") for peak in peaks), "", *memory_goal],
    ]
    setting = f"{count:,} source files, {figure(size, 'MiB')} in all.\n\n"
    return setting + table(["Measure", "Cold", "Warm", "Ratio", "Goal", "Holds"], rows)
