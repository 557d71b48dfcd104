"""What a shadow adds to a trivial command in a large workspace."""

import json
from pathlib import Path
from statistics import median

from bench import process, workspaces
from bench.mock import call, scripted_model
from bench.report import figure
from bench.setup import NO_TURN_LIMIT, Bench
from harness import require, table

WARM_UP = 5
COMMANDS_PER_ROUND = 8


def row(bench: Bench, root: Path, shadow: str) -> list[str]:
    count = WARM_UP + bench.rounds * COMMANDS_PER_ROUND
    # The argument keeps the calls from looking like a loop.
    commands = [[call("bash_run", command=f"true {number}")] for number in range(count)]
    shell: list[float] = []
    status: list[float] = []

    with scripted_model() as script:
        settings = {**NO_TURN_LIMIT, "commands.shadow": shadow, "commands.unasked": "all"}
        environment = bench.pairls_environment(script.url, settings)

        # The baselines take turns with the commands, so that all meet the same load.
        def time_baselines(_: int) -> None:
            shell.append(process.run(["bash", "-c", "true"], root, environment).seconds)
            status.append(process.run(["git", "status", "--short"], root, environment).seconds)

        proposal = [call("write_file", file_path="new.txt", content="new\n")]
        script.load([proposal, *commands], time_baselines)
        finished = process.run([bench.binary, "run", "Go on.", "--json"], root, environment)
    process.run([bench.binary, "clean", "--all"], root, environment)

    events = map(json.loads, finished.output.splitlines())
    succeeded = sum(event["type"] == "tool-end" and event["ok"] for event in events)
    require(succeeded == count + 1, f"a command failed in the {shadow}")
    times = script.turn_times()[1:]
    warm, bare, git = (median(samples[WARM_UP:]) for samples in (times, shell, status))
    cells = [figure(seconds, "ms") for seconds in (times[0], warm, warm - bare, git)]
    return [shadow.capitalize(), *cells, f"{warm / git:.3g}"]


def measure(bench: Bench) -> str:
    root, count = bench.folder("workspace"), bench.sized(20_000)
    workspaces.text_files(root, count)
    workspaces.commit_and_settle(root)
    header = ["Shadow", "First command", "Later commands", "Over a bare shell", "`git status`"]
    rows = [row(bench, root, shadow) for shadow in ("overlay", "mirror")]
    return f"{count:,} files.\n\n" + table([*header, "Ratio to `git status`"], rows)
