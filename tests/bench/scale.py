"""Time and peak memory when one side of a job grows tenfold, and a long conversation's CPU."""

import http.client
import json
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from bench import process, workspaces
from bench.editor import Editor, start_editor
from bench.mock import Call, call, scripted_model
from bench.process import now
from bench.report import figure, ratio_cells, verdict
from bench.setup import NO_TURN_LIMIT, Bench
from harness import Json, require, table, write

GROWTH = 10
KEYS = 50
TURNS = 1000
MOST_BARE_CLIENTS = 2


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


def converse(bench: Bench, root: Path, turns: list[list[Call]]) -> tuple[float, list[bytes]]:
    """The CPU seconds that a new server spends on the run, and the requests that it sent."""
    with scripted_model() as script:
        script.load(turns)
        environment = bench.pairls_environment(script.url, NO_TURN_LIMIT)
        with start_editor(bench.binary, root, environment) as editor:
            before = process.cpu_seconds(editor.pid)
            editor.run_to_end()
            seconds = process.cpu_seconds(editor.pid) - before
        script.turn_times()
        for turn in range(len(turns)):
            script.require_result(turn, f"note {turn}.")
        return seconds, [request.body for request in script.requests]


def shared_length(old: bytes, new: bytes) -> int:
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if old[low:middle] == new[low:middle] else (low, middle - 1)
    return low


def encoding_client(turns: list[list[Call]], bodies: list[bytes]) -> float:
    """The CPU seconds of the least that a chat client does to send `bodies`.

    At each turn it adds the new messages to its history, encodes that, posts it on an open
    connection, and parses the reply's events. It runs no tool and stores nothing.
    """
    whole = json.loads(bodies[-1])
    messages, first = whole["messages"], len(json.loads(bodies[0])["messages"])
    with scripted_model() as script:
        script.load(turns)
        url = urlsplit(script.url)
        connection = http.client.HTTPConnection(url.netloc)
        began = time.thread_time()
        # A turn adds a call and its result.
        for count in range(first, len(messages) + 1, 2):
            request = {**whole, "messages": messages[:count]}
            body = json.dumps(request, separators=(",", ":"), ensure_ascii=False).encode()
            connection.request("POST", f"{url.path}/chat/completions", body)
            for event in connection.getresponse().read().split(b"\n\n")[:-2]:
                json.loads(event.removeprefix(b"data: "))
        seconds = time.thread_time() - began
        connection.close()
        sent = [request.body for request in script.requests]
        require(sent == bodies, "the encoding client did not send the requests of pairls")
        return seconds


def copying_client(turns: list[list[Call]], bodies: list[bytes]) -> float:
    """The CPU seconds that it takes only to send `bodies` to the mock, and to read the replies.

    It has one connection and one buffer, in which it replaces just the end that differs from the
    last request. Those ends and the headers are ready before the clock starts. It encodes nothing,
    parses no reply, runs no tool and stores nothing. The clock is this thread's, so the mock's work
    does not count.
    """
    with scripted_model() as script:
        script.load(turns)
        url = urlsplit(script.url)
        head = f"POST {url.path}/chat/completions HTTP/1.1\r\nContent-Length: %d\r\n\r\n".encode()
        steps = []
        for old, new in pairwise([b"", *bodies]):
            kept = shared_length(old, new)
            steps.append((head % len(new), kept, new[kept:]))
        body = bytearray()
        with socket.create_connection((url.hostname, url.port or 0)) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            began = time.thread_time()
            for header, kept, end in steps:
                body[kept:] = end
                connection.sendmsg([header, body])
                reply = b""
                while not reply.endswith(b"[DONE]\n\n"):
                    reply += (piece := connection.recv(1 << 14))
                    require(piece, "the mock hung up")
            seconds = time.thread_time() - began
        sent = [request.body for request in script.requests]
        require(sent == bodies, "the copying client did not send the requests of pairls")
        return seconds


def long_conversation(bench: Bench) -> str:
    """Every request repeats the history, so the floor is the cost of sending those bytes."""
    root, count = bench.folder("turns"), bench.sized(TURNS)
    write(root / "notes.txt", "".join(f"note {number}.\n" for number in range(count)))
    turns = [
        [call("read_file", file_path="notes.txt", offset=at + 1, limit=1)] for at in range(count)
    ]
    rounds = []
    for _ in range(bench.rounds):
        seconds, bodies = converse(bench, root, turns)
        floors = (client(turns, bodies) for client in (encoding_client, copying_client))
        rounds.append((seconds, sum(map(len, bodies)), *floors))
    own, sent, *bare = (median(column) for column in zip(*rounds, strict=True))
    rows = [
        [name, figure(own, "ms"), figure(floor, "ms"), *ratio_cells(own, floor, MOST_BARE_CLIENTS)]
        for name, floor in zip(("Encodes each request", "Only sends the bytes"), bare, strict=True)
    ]
    subject = f"CPU time of {count:,} turns ({figure(sent, 'MB')}), against a bare client that"
    return table([subject, "pairls", "Bare client", "Ratio", "Goal", "Holds"], rows)


def measure(bench: Bench) -> str:
    hunks = bench.sized(100)
    rows = [
        row(bench, "files", bench.sized(5000, least=10), many_files),
        row(bench, "KB in one file", bench.sized(1000, least=5), long_file),
        row(bench, "hunks", hunks, partial(many_hunks, most=hunks * GROWTH)),
    ]
    header = ["Sizes", "Time", "At 10x", "Ratio", "Peak memory", "At 10x", "Ratio"]
    return table([*header, f"Both at most {GROWTH}"], rows) + "\n" + long_conversation(bench)
