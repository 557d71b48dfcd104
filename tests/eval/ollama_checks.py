"""What only a real Ollama can show. tests/eval/ollama starts the server, and then runs this."""

import argparse
import http.client
import json
import os
import re
import secrets
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from harness import Failure, Json, pairls_binary, require, run_command, write, write_settings

MODEL = "ollama/smollm3"
RUN_TIMEOUT_S = 600
SMALL_WINDOW = 1024
# The built-in modes have prompts that take a CPU minutes to read.
MODES = {
    "talk": 'nodes.main = { type = "agent", history = "all" }',
    "read": 'nodes.main = { type = "agent", history = "all", tools = ["read_file"] }',
}


@dataclass(frozen=True)
class Run:
    events: list[Json]

    def of_type(self, kind: str) -> list[Json]:
        return [event for event in self.events if event["type"] == kind]

    def streamed(self, block: str) -> str:
        return "".join(event["content"] for event in self.of_type(f"{block}-delta"))

    def names(self, window: int) -> bool:
        notices = [event["message"] for event in self.of_type("notice")]
        return any(str(window) in text.replace(",", "") for text in [self.ending, *notices])

    @property
    def calls(self) -> list[str]:
        return [event["name"] for event in self.of_type("tool-end") if event["ok"]]

    @property
    def ending(self) -> str:
        result = self.of_type("result")[0]
        return ": ".join(filter(None, [result["state"], result.get("reason")]))


@dataclass(frozen=True)
class User:
    binary: Path
    url: str
    home: Path
    server_log: Path

    @property
    def project(self) -> Path:
        return self.home / "project"

    def configure(
        self,
        path: str = "",
        *,
        model: str = MODEL,
        effort: str = "none",
        window: int | None = None,
        cap: int = 600,
        reply_cap: int | None = None,
        model_calls: int = 3,
    ) -> None:
        folder = self.home / ".config/pairls"
        for name, text in MODES.items():
            write(folder / f"workflows/{name}.toml", text)
        settings = {
            "model": model,
            "effort": effort,
            "providers.ollama.base_url": self.url + path,
            "providers.ollama.idle_timeout_s": RUN_TIMEOUT_S,
            **({"providers.ollama.context_window": window} if window else {}),
            # Through /v1 Ollama would use 1, whatever the model's own is.
            f'models."{model}".temperature': 0,
            **({f'models."{model}".max_output_tokens': reply_cap} if reply_cap else {}),
            "map": False,
            "analysis": False,
            "tool_docs": "brief",
            "limits.max_iterations": model_calls,
            "limits.max_completion_tokens": cap,
        }
        write_settings(folder / "config.toml", settings)

    def pairls(self, *arguments: str) -> str:
        self.project.mkdir(exist_ok=True)
        done = subprocess.run(
            [self.binary, *arguments],
            cwd=self.project,
            env={"HOME": str(self.home), "PATH": os.environ["PATH"]},
            input="",
            capture_output=True,
            text=True,
            timeout=RUN_TIMEOUT_S,
        )
        # A run may fail, as long as it gets to say why.
        is_reported = done.returncode == 0 or '"type":"result"' in done.stdout
        require(is_reported, f"pairls {arguments[0]} exited with {done.returncode}: {done.stderr}")
        return done.stdout

    def run(self, mode: str, prompt: str, *options: str) -> Run:
        logged = self.server_log.stat().st_size
        output = self.pairls("run", "--json", f"--mode={mode}", *options, "--", prompt)
        run = Run([json.loads(line) for line in output.split("\n") if line])
        # Ollama's answer does not say that it has cut a prompt, but its log does.
        cut = re.search(rb"truncating input.*limit=(\d+)", self.server_log.read_bytes()[logged:])
        require(not cut or run.names(int(cut[1])), "Ollama cut the prompt, and nothing said so")
        return run

    def ask_ollama(self, method: str, path: str, **body: object) -> bytes:
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=RUN_TIMEOUT_S)
        connection.request(method, path, json.dumps(body) if body else None)
        response = connection.getresponse()
        require(response.status == 200, f"Ollama answered {path} with {response.status}")
        return response.read()


def doctor_tells_the_window(user: User) -> str:
    said = re.search(r"context window: (\d+) tokens.*", user.pairls("doctor"))
    if not said:
        raise Failure("pairls doctor names no window")
    loaded = json.loads(user.ask_ollama("GET", "/api/ps"))["models"][0]["context_length"]
    require(int(said[1]) == loaded, f"Ollama loaded {loaded} tokens, but doctor says {said[0]}")
    return said[0]


def round_trip(user: User, path: str) -> str:
    # The model can know the number only from the tool's result.
    number = str(1000 + secrets.randbelow(9000))
    write(user.project / "room.txt", f"The meeting is in room {number}.\n")
    # Offered a tool, this model tends to call it again, so it answers in a second run without one.
    user.configure(path, model_calls=1)
    first = user.run("read", "Call read_file on room.txt.")
    require("read_file" in first.calls, f"no file was read; it said {first.streamed('text')!r}")
    second = user.run("talk", "Which room is the meeting in? Be brief.", "--resume")
    reply = second.streamed("text")
    require(number in reply, f"{second.ending}; it said {reply!r}")
    return repr(reply)


def overflow(user: User, window: int) -> str:
    # A token for each byte, which is far more than an estimate from the length gives.
    run = user.run("talk", "1 " * (window * 2 // 3) + "Say OK.")
    require(run.names(window), f"the window of {window} is not named: {run.ending}")
    return run.ending


def window(user: User) -> str:
    user.configure()
    return doctor_tells_the_window(user)


def tools(user: User) -> str:
    return round_trip(user, "")


def reasoning(user: User) -> str:
    user.configure(effort="low")
    run = user.run("talk", "What is 2+3? Think in one sentence.")
    thought, reply = run.streamed("reasoning"), run.streamed("text")
    pieces = len(run.of_type("reasoning-delta"))
    require(pieces > 1, f"no reasoning was streamed; {run.ending}; it said {reply!r}")
    require("think>" not in thought + reply, f"a tag shows in {thought!r} or {reply!r}")
    require(re.search("5|five", reply.lower()), f"{run.ending}; it said {reply!r}")
    return f"{pieces} pieces of reasoning, then {reply!r}"


def v1_window(user: User) -> str:
    # Another client may have left the model loaded with a window of its own.
    user.configure(window=2 * SMALL_WINDOW)
    doctor_tells_the_window(user)
    user.configure("/v1")
    return doctor_tells_the_window(user)


def v1_tools(user: User) -> str:
    return round_trip(user, "/v1")


def v1_long_request(user: User) -> str:
    # On this wire only the model can set a window. It is tiny, as Ollama reads all that fits.
    name, size = "smollm3-narrow", 128
    recipe: Json = {"from": MODEL.partition("/")[2], "parameters": {"num_ctx": size}}
    user.ask_ollama("POST", "/api/create", model=name, stream=False, **recipe)
    try:
        # A run that meets its own limit hangs up before Ollama has said how much it read.
        user.configure("/v1", model=f"ollama/{name}", reply_cap=8, model_calls=1)
        return overflow(user, size)
    finally:
        user.ask_ollama("POST", "/api/generate", model=name, keep_alive=0)
        user.ask_ollama("DELETE", "/api/delete", model=name)


def long_request(user: User) -> str:
    user.configure(window=SMALL_WINDOW)
    return overflow(user, SMALL_WINDOW)


def long_history(user: User) -> str:
    # The cap ends a model that recites the file.
    user.configure(window=SMALL_WINDOW, cap=100)
    write(user.project / "log.txt", "".join(f"{n} {n * 7} {n * 13}\n" for n in range(300)))
    run = user.run("read", "Call read_file on log.txt, then reply with the one word Done.")
    calls = run.calls
    require("read_file" in calls, f"no file was read; {run.ending}")
    is_compacted = "compact" in calls and not run.ending.startswith("failed")
    require(is_compacted or run.names(SMALL_WINDOW), f"{run.ending}, after the calls {calls}")
    return f"{run.ending}, after the calls {', '.join(calls)}"


# Ollama loads the model again whenever the window changes, so checks that share one are together.
CHECKS: dict[str, Callable[[User], str]] = {
    check.__name__.replace("_", "-"): check
    for check in (
        window,
        tools,
        reasoning,
        long_request,
        long_history,
        v1_window,
        v1_tools,
        v1_long_request,
    )
}


def passes(name: str, binary: Path, url: str, server_log: Path) -> bool:
    began = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="pairls-ollama.") as home:
        try:
            passed, note = True, CHECKS[name](User(binary, url, Path(home), server_log))
        except (Failure, subprocess.TimeoutExpired) as failure:
            passed, note = False, str(failure)
    outcome = "passed" if passed else "FAILED"
    print(f"{name}: {outcome} in {time.monotonic() - began:.0f} s: {note}", flush=True)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser("tests/eval/ollama")
    parser.add_argument("checks", nargs="*", default=list(CHECKS))
    parser.add_argument("--list", action="store_true")
    parser.add_argument("--local-url", help=argparse.SUPPRESS)
    parser.add_argument("--server-log", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for name in arguments.checks:
        require(name in CHECKS, f"there is no check {name}; there are {', '.join(CHECKS)}")
    if arguments.list:
        print("\n".join(arguments.checks))
        return
    given = os.environ.get("PAIRLS_BIN")
    binary = pairls_binary(Path(given) if given else None)
    url, log = arguments.local_url, arguments.server_log
    failed = [name for name in arguments.checks if not passes(name, binary, url, log)]
    require(not failed, f"these checks failed: {', '.join(failed)}")


if __name__ == "__main__":
    run_command(main)
