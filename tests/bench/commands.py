"""What a shadow adds to a trivial command in a large workspace, and how soon a job has an edit."""

import json
import sys
import time
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, build_opener

from bench import process, workspaces
from bench.editor import start_editor
from bench.mock import call, scripted_model
from bench.process import now
from bench.report import figure, verdict
from bench.setup import NO_TURN_LIMIT, Bench
from harness import require, table, write

WARM_UP = 5
COMMANDS_PER_ROUND = 8
KEYS_PER_ROUND = 20
EDIT_GOAL_SECONDS = 0.05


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


def edit_row(bench: Bench, root: Path, shadow: str) -> list[str]:
    """From a key in the editor until a job serves the new text at the user's URL."""
    path, times = root / "page.txt", []
    write(path, "\n")
    environment = bench.pairls_environment("http://unused.invalid", {"commands.shadow": shadow})
    with start_editor(bench.binary, root, environment) as editor:
        editor.open(path)
        editor.command("startJob", command=f"{sys.executable} -m http.server 0 --bind 127.0.0.1")
        deadline = now() + 60
        while not (
            urls := [url for job in editor.command("status")["jobs"] for url in job["urls"]]
        ):
            require(now() < deadline, f"the job did not listen in the {shadow}")
            time.sleep(0.1)
        opener = build_opener(ProxyHandler({}))
        for count in range(1, bench.rounds * KEYS_PER_ROUND + 1):
            started = now()
            editor.keystroke(path, 0, "x")
            while opener.open(urls[0] + path.name).read().count(b"x") < count:
                require(now() < started + 10, f"an edit did not reach the job in the {shadow}")
            times.append(now() - started)
            time.sleep(0.05)
    process.run([bench.binary, "clean", "--all"], root, environment)
    slowest = sorted(times)[len(times) * 95 // 100]
    cells = [figure(seconds, "ms") for seconds in (median(times), slowest)]
    return [shadow.capitalize(), *cells, "at most 50 ms", verdict(slowest <= EDIT_GOAL_SECONDS)]


def measure(bench: Bench) -> str:
    root, count = bench.folder("workspace"), bench.sized(20_000)
    workspaces.text_files(root, count)
    workspaces.commit_and_settle(root)
    header = ["Shadow", "First command", "Later commands", "Over a bare shell", "`git status`"]
    rows = [row(bench, root, shadow) for shadow in ("overlay", "mirror")]
    edits = [edit_row(bench, root, shadow) for shadow in ("overlay", "mirror")]
    tables = [
        table([*header, "Ratio to `git status`"], rows),
        table(["Shadow", "A key reaches a job, median", "p95", "Goal", "Holds"], edits),
    ]
    return "\n\n".join([f"{count:,} files.", *tables])
