"""An editor with one thread, which puts off parsing while it waits for a timed answer."""

import json
import os
import select
import subprocess
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.process import TIMEOUT_S, now
from harness import Failure, Json, require

EVENT_TOKEN = "events"
CAPABILITIES = {
    "window": {"workDoneProgress": True},
    "workspace": {"applyEdit": True, "workspaceEdit": {"documentChanges": True}},
    "textDocument": {
        "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}}
    },
}


class Editor:
    def __init__(self, server: "subprocess.Popen[bytes]") -> None:
        assert server.stdin and server.stdout
        self.pid, self._input, self._output = server.pid, server.stdin, server.stdout.fileno()
        self._buffer = bytearray()
        self._unread: deque[tuple[float, bytes]] = deque()
        self._last_id = self._version = 0

    def send(self, *messages: Json) -> float:
        """Writes the messages at once, and returns when it began to."""
        bodies = [json.dumps({"jsonrpc": "2.0", **message}).encode() for message in messages]
        frames = b"".join(b"Content-Length: %d\r\n\r\n%s" % (len(body), body) for body in bodies)
        sent = now()
        self._input.write(frames)
        self._input.flush()
        return sent

    def _receive(self, deadline: float) -> list[tuple[float, bytes]]:
        """The messages that one read completes, each with its time of arrival."""
        if not select.select([self._output], [], [], max(0, deadline - now()))[0]:
            return []
        data = os.read(self._output, 1 << 16)
        arrived = now()
        require(data, "pairls exited")
        self._buffer += data
        bodies = []
        while (head := self._buffer.find(b"\r\n\r\n")) >= 0:
            end = head + 4 + int(self._buffer[:head].split(b":")[1])
            if len(self._buffer) < end:
                break
            bodies.append((arrived, bytes(self._buffer[head + 4 : end])))
            del self._buffer[:end]
        return bodies

    def round_trip(self, method: str, params: Json, *before: Json) -> tuple[float, Json]:
        """Sends `before` and a request. Returns the seconds to its response, and the response."""
        self._last_id += 1
        sent = self.send(*before, {"id": self._last_id, "method": method, "params": params})
        response = None
        while not response:
            require(now() < sent + TIMEOUT_S, f"no answer to {method}")
            for arrived, body in self._receive(sent + TIMEOUT_S):
                if b'"method":' in body[:60]:
                    self._unread.append((arrived, body))
                else:
                    response = arrived - sent, json.loads(body)
        require(response[1].get("id") == self._last_id, f"a stray answer to {method}")
        return response

    def command(self, name: str, **argument: object) -> Any:
        params = {"command": f"pairls.{name}", "arguments": [argument]}
        _, response = self.round_trip("workspace/executeCommand", params)
        require("error" not in response, f"pairls.{name} failed: {response.get('error')}")
        return response["result"]

    def events(self, seconds: float) -> Iterator[tuple[float, Json]]:
        """The events of that long, with their times of arrival. Requests are served meanwhile."""
        deadline = now() + seconds
        while self._unread or now() < deadline:
            if not self._unread:
                self._unread += self._receive(deadline)
                continue
            arrived, body = self._unread.popleft()
            message = json.loads(body)
            if "id" in message:
                self._serve(message)
            elif message["method"] == "$/progress" and message["params"]["token"] == EVENT_TOKEN:
                yield arrived, message["params"]["value"]

    def _serve(self, request: Json) -> None:
        result = None
        if request["method"] == "workspace/applyEdit":
            for document in request["params"]["edit"]["documentChanges"]:
                # From the end, so that no edit moves the next.
                edits = sorted(document["edits"], key=lambda edit: -edit["range"]["start"]["line"])
                changes = [{"range": edit["range"], "text": edit["newText"]} for edit in edits]
                self.send(self.change(document["textDocument"]["uri"], changes))
            result = {"applied": True}
        self.send({"id": request["id"], "result": result})

    def wait_for(self, kind: str, run: Json) -> tuple[float, Json]:
        for arrived, event in self.events(TIMEOUT_S):
            if event["run"] != run["run"]:
                continue
            if event["type"] == kind:
                return arrived, event
            is_trouble = event["type"] == "run-end" or event.get("question")
            require(not is_trouble and event.get("ok", True), f"waiting for {kind}, got {event}")
        raise Failure(f"no {kind} came")

    def run_to_end(self) -> Json:
        run: Json = self.command("run", prompt="Go on.")
        _, end = self.wait_for("run-end", run)
        require(end["state"] == "done", f"the run ended with {end}")
        return run

    def hunks(self, run: Json) -> list[Json]:
        return list(self.command("status", conversation=run["conversation"])["hunks"])

    def open(self, path: Path) -> None:
        text = path.read_text()
        document = {"uri": path.as_uri(), "languageId": "python", "version": 0, "text": text}
        self.send({"method": "textDocument/didOpen", "params": {"textDocument": document}})

    def change(self, uri: str, changes: list[Json]) -> Json:
        self._version += 1
        params = {"textDocument": {"uri": uri, "version": self._version}, "contentChanges": changes}
        return {"method": "textDocument/didChange", "params": params}

    def keystroke(self, path: Path, line: int, key: str) -> float:
        """Types at the start of a line and asks for the code actions there. Returns the seconds."""
        cursor = {"line": line, "character": 0}
        place = {"range": {"start": cursor, "end": cursor}}
        typed = self.change(path.as_uri(), [{**place, "text": key}])
        params = {"textDocument": {"uri": path.as_uri()}, **place, "context": {"diagnostics": []}}
        seconds, response = self.round_trip("textDocument/codeAction", params, typed)
        require("error" not in response, f"codeAction failed: {response}")
        return seconds


@contextmanager
def start_editor(binary: Path, root: Path, environment: Mapping[str, str]) -> Iterator[Editor]:
    pipe = subprocess.PIPE
    with subprocess.Popen([binary], cwd=root, env=environment, stdin=pipe, stdout=pipe) as server:
        try:
            editor = Editor(server)
            params = {
                "workspaceFolders": [{"uri": root.as_uri(), "name": root.name}],
                "capabilities": CAPABILITIES,
                "initializationOptions": {"eventToken": EVENT_TOKEN},
            }
            _, response = editor.round_trip("initialize", params)
            require("error" not in response, f"initialize failed: {response}")
            editor.send({"method": "initialized", "params": {}})
            yield editor
        finally:
            server.kill()
