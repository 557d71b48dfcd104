"""What a shadow adds to a trivial command in a large workspace.

Usage: python3 tests/bench/commands.py target/release/pairls [FILES]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

ROUNDS = 40
WARM_UP = 5
FILES_PER_FOLDER = 20


def make_workspace(root: Path, count: int) -> None:
    for number in range(count):
        folder = number // FILES_PER_FOLDER
        path = root / f"package{folder // 32}" / f"module{folder}" / f"file{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"line {number}\n" * 50)
    (root / ".gitignore").write_text("build/\n")
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "files"]):
        subprocess.run(["git", "-c", "gc.auto=0", *identity, *arguments], cwd=root, check=True)
    # Git reads files again that are as new as its index.
    time.sleep(1.1)
    subprocess.run(["git", "status"], cwd=root, check=True, capture_output=True)


def milliseconds(command: list[str], root: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=root, check=True, capture_output=True)
    return (time.perf_counter() - start) * 1000


def start_model(between_calls: Callable[[], None]) -> HTTPServer:
    """A model that proposes one edit, and then runs `true` again and again."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            done = sum(message["role"] == "tool" for message in request["messages"])
            between_calls()
            name, arguments = "bash_run", {"command": "true"}
            if done == 0:
                name, arguments = "write_file", {"file_path": "new.txt", "content": "new\n"}
            call = {"id": str(done), "function": {"name": name, "arguments": json.dumps(arguments)}}
            is_last = done > WARM_UP + ROUNDS
            delta: dict[str, object] = {"content": "Done."} if is_last else {"tool_calls": [call]}
            chunk = {"choices": [{"delta": delta, "finish_reason": "stop"}]}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

        def log_message(self, *_: object) -> None:
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def measure(pairls: Path, root: Path, home: Path, shadow: str) -> None:
    bare: list[float] = []
    status: list[float] = []

    # The baselines take turns with the commands, so that all meet the same load.
    def time_baselines() -> None:
        bare.append(milliseconds(["bash", "-c", "true"], root))
        status.append(milliseconds(["git", "status", "--short"], root))

    model = start_model(time_baselines)
    config = home / ".config/pairls/config.toml"
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(
        f"model = 'mock/m'\nproviders.mock.base_url = 'http://127.0.0.1:{model.server_port}'\n"
        f"commands = {{ shadow = '{shadow}', unasked = 'all' }}\n"
    )
    environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
    command = [str(pairls), "run", "go", "--json"]
    output = subprocess.run(command, cwd=root, env=environment, check=True, capture_output=True)
    model.shutdown()

    events = [json.loads(line) for line in output.stdout.splitlines()]
    calls = [event for event in events if event.get("name") == "bash_run"]
    starts, ends = calls[::2], calls[1::2]
    if not all(end["ok"] for end in ends):
        sys.exit(f"a command failed in the {shadow}")
    times = [end["time"] - start["time"] for start, end in zip(starts, ends, strict=True)]
    warm, shell, git = (statistics.median(all[WARM_UP:]) for all in (times, bare, status))
    print(
        f"{shadow}: first {times[0]} ms, warm {warm:.0f} ms; bare shell {shell:.1f} ms, "
        f"git status {git:.0f} ms; added {warm - shell:.0f} ms, {warm / git:.2f} times git status"
    )


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 20_000
    with tempfile.TemporaryDirectory() as scratch:
        root, home = Path(scratch, "workspace"), Path(scratch, "home")
        make_workspace(root, count)
        print(f"{count} files, medians of {ROUNDS} commands")
        for shadow in ("overlay", "mirror") if sys.platform == "linux" else ("mirror",):
            measure(Path(sys.argv[1]).resolve(), root, home, shadow)
        clean = [str(Path(sys.argv[1]).resolve()), "clean", "--all"]
        subprocess.run(clean, env={"HOME": str(home)}, check=True, capture_output=True)


if __name__ == "__main__":
    main()
