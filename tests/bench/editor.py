"""An editor with one thread, which puts off parsing while it waits for a timed answer."""

import json
import os
import select
import subprocess
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from bench.process import TIMEOUT_S, now
from harness import Failure, Json, require

EVENT_TOKEN = "events"
INFO_MESSAGE = 3
CAPABILITIES = {
    "window": {"workDoneProgress": True},
    "workspace": {"applyEdit": True, "workspaceEdit": {"documentChanges": True}},
    "textDocument": {
        "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}}
    },
}


@dataclass
class Document:
    """Changes are only noted until the text is asked for, so that they cost no timed work."""

    base: str
    changes: list[Json] = field(default_factory=list)

    def text(self) -> str:
        lines = self.base.split("\n")
        for change in self.changes:
            start, end = change["range"]["start"], change["range"]["end"]
            # The files are ASCII, so a column is an index.
            head = lines[start["line"]][: start["character"]]
            tail = lines[end["line"]][end["character"] :]
            lines[start["line"] : end["line"] + 1] = (head + change["text"] + tail).split("\n")
        self.base, self.changes = "\n".join(lines), []
        return self.base


def start_of(edit: Json) -> tuple[int, int]:
    return edit["range"]["start"]["line"], edit["range"]["start"]["character"]


class Editor:
    def __init__(self, server: "subprocess.Popen[bytes]") -> None:
        assert server.stdin and server.stdout
        self.pid, self._input, self._output = server.pid, server.stdin, server.stdout.fileno()
        self._buffer = bytearray()
        self._unread: deque[tuple[float, bytes]] = deque()
        self._last_id = self._version = 0
        self._documents: dict[str, Document] = {}
        self._deciding: int | None = None
        # When the server said that the last accept or undo was done.
        self.decided: float | None = None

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
                elif (answer := json.loads(body)).get("id") == self._last_id:
                    response = arrived - sent, answer
                else:
                    self._check_decision(answer)
        return response

    def _check_decision(self, answer: Json) -> None:
        require(self._deciding and answer.get("id") == self._deciding, f"a stray answer: {answer}")
        require("error" not in answer, f"an accept or undo failed: {answer.get('error')}")

    def begin_decision(self, name: str, **argument: object) -> None:
        """Sends an accept or an undo and does not wait, so that keys can be typed meanwhile."""
        self._last_id += 1
        self._deciding, self.decided = self._last_id, None
        params = {"command": f"pairls.{name}", "arguments": [argument]}
        self.send({"id": self._last_id, "method": "workspace/executeCommand", "params": params})

    def decide(self, name: str, **argument: object) -> None:
        self.begin_decision(name, **argument)
        deadline = now() + TIMEOUT_S
        while not self.decided:
            require(now() < deadline, f"pairls.{name} did not end")
            self.listen(0.001)
            self.catch_up()

    def listen(self, seconds: float) -> None:
        """Keeps the server's output flowing for that long, and parses none of it."""
        deadline = now() + seconds
        while now() < deadline:
            self._unread += self._receive(deadline)

    def catch_up(self) -> None:
        """Serves the requests that have come, and drops the events."""
        for _ in self.events(0):
            pass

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
            if "method" not in message:
                self._check_decision(message)
            elif "id" in message:
                self._serve(message)
            elif message["method"] == "window/showMessage" and self._deciding:
                shown = message["params"]
                require(shown["type"] == INFO_MESSAGE, f"pairls said: {shown['message']}")
                self.decided = arrived
            elif message["method"] == "$/progress" and message["params"]["token"] == EVENT_TOKEN:
                yield arrived, message["params"]["value"]

    def _serve(self, request: Json) -> None:
        result = None
        if request["method"] == "workspace/applyEdit":
            for document in request["params"]["edit"]["documentChanges"]:
                uri = document["textDocument"]["uri"]
                if uri not in self._documents:
                    self.open(Path(unquote(urlparse(uri).path)))
                # From the end, so that no edit moves the next.
                edits = reversed(sorted(document["edits"], key=start_of))
                changes = [{"range": edit["range"], "text": edit["newText"]} for edit in edits]
                self.send(self.change(uri, changes))
            result = {"applied": True}
        self.send({"id": request["id"], "result": result})

    def wait_for(self, kind: str, run: Json) -> tuple[float, Json]:
        for arrived, event in self.events(TIMEOUT_S):
            if event["run"] != run["run"]:
                continue
            if event["type"] == kind:
                return arrived, event
            if event["type"] == "run-end" or event.get("question") or not event.get("ok", True):
                raise Failure(f"waiting for {kind}, got {event}")
        raise Failure(f"no {kind} came")

    def run_to_end(self, **argument: object) -> Json:
        run: Json = self.command("run", prompt="Go on.", **argument)
        _, end = self.wait_for("run-end", run)
        require(end["state"] == "done", f"the run ended with {end}")
        return run

    def hunks(self, run: Json) -> list[Json]:
        return list(self.command("status", conversation=run["conversation"])["hunks"])

    def open(self, path: Path) -> None:
        text = path.read_text()
        self._documents[path.as_uri()] = Document(text)
        document = {"uri": path.as_uri(), "languageId": "python", "version": 0, "text": text}
        self.send({"method": "textDocument/didOpen", "params": {"textDocument": document}})

    def save(self, path: Path) -> None:
        path.write_text(self._documents[path.as_uri()].text())
        params = {"textDocument": {"uri": path.as_uri()}}
        self.send({"method": "textDocument/didSave", "params": params})

    def close(self, path: Path) -> None:
        del self._documents[path.as_uri()]
        params = {"textDocument": {"uri": path.as_uri()}}
        self.send({"method": "textDocument/didClose", "params": params})

    def require_text(self, path: Path, text: str) -> None:
        document = self._documents.get(path.as_uri())
        require(document and document.text() == text, f"{path.name} has the wrong text")

    def change(self, uri: str, changes: list[Json]) -> Json:
        self._documents[uri].changes += changes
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
