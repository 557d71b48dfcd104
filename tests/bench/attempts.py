"""Four attempts side by side against one, on a slow model."""

import subprocess
import threading
import time
from pathlib import Path
from statistics import median

from bench import workspaces
from bench.mock import Request, call, listen, serve
from bench.process import now
from bench.report import figure, ratio_cells
from bench.setup import Bench
from harness import require, table, write

REPLY_SECONDS = 1.0


def respond(request: Request) -> None:
    time.sleep(REPLY_SECONDS)
    has_edited = b'"tool_call_id"' in request.body
    edit = call("edit_file", file_path="notes.txt", old_string="old", new_string="new")
    request.answer(0, [] if has_edited else [edit])


def best_of(bench: Bench, root: Path, url: str, count: int) -> float:
    environment = bench.pairls_environment(url, {"check": "grep -q new notes.txt"})
    line = [str(bench.binary), "run", "go", "--mode=best-of", f"--option=n={count}"]
    began = now()
    run = subprocess.run(line, cwd=root, env=environment, input="", capture_output=True, text=True)
    seconds = now() - began
    is_done = "+new" in run.stdout and run.stderr.count("[Exit code 0]") >= count
    require(is_done, f"not every attempt passed its check:\n{run.stderr}")
    return seconds


def measure(bench: Bench) -> str:
    root = bench.folder("project")
    write(root / "notes.txt", "old\n")
    workspaces.commit_and_settle(root)
    listener, url = listen()
    threading.Thread(target=serve, args=(listener, respond), daemon=True).start()
    rounds = [[best_of(bench, root, url, count) for count in (1, 4)] for _ in range(bench.rounds)]
    one, four = (median(times) for times in zip(*rounds, strict=True))
    row = [figure(one, "s"), figure(four, "s"), *ratio_cells(four, one, 1.3)]
    return table(["One attempt", "Four", "Ratio", "Goal", "Holds"], [row])
