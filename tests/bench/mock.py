"""A model that answers at once, on the chat and responses wires.

It works on bare sockets and parses no request, and its own work falls outside the times it notes.
"""

import json
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import pairwise

from bench.process import now
from harness import Json, require

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json


def call(name: str, **arguments: object) -> Call:
    return Call(name, arguments)


@dataclass
class Request:
    connection: socket.socket
    path: str
    body: bytes
    arrived: float
    answered: float = 0.0

    def answer(self, turn: int, calls: Sequence[Call]) -> None:
        """Replies with the calls, or with "done" if there are none."""
        wire = responses_reply if self.path.endswith("/responses") else chat_reply
        body = wire(turn, calls)
        message = HEAD + b"Content-Length: %d\r\n\r\n" % len(body) + body
        self.answered = now()
        self.connection.sendall(message)

    def stream(self, words: Iterator[str]) -> None:
        self.connection.sendall(HEAD + b"Transfer-Encoding: chunked\r\n\r\n")
        for word in words:
            event = chat_event({"content": word}, None)
            self.connection.sendall(b"%x\r\n%s\r\n" % (len(event), event))


def chat_event(delta: Json, finish: str | None) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    chunk = {"id": "r", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    return f"data: {json.dumps({**chunk, 'choices': [choice]})}\n\n".encode()


def function(made: Call) -> Json:
    return {"name": made.name, "arguments": json.dumps(made.arguments)}


def chat_reply(turn: int, calls: Sequence[Call]) -> bytes:
    listed = [
        {"index": index, "id": f"c{turn}_{index}", "type": "function", "function": function(made)}
        for index, made in enumerate(calls)
    ]
    delta: Json = {"tool_calls": listed} if calls else {"content": "done"}
    end = chat_event({}, "tool_calls" if calls else "stop")
    return chat_event({"role": "assistant", **delta}, None) + end + b"data: [DONE]\n\n"


def responses_reply(turn: int, calls: Sequence[Call]) -> bytes:
    text = [{"type": "output_text", "text": "done"}]
    items: list[Json] = [
        {"type": "function_call", "id": f"f{turn}_{index}", "call_id": f"c{turn}_{index}"}
        | function(made)
        for index, made in enumerate(calls)
    ] or [{"type": "message", "id": f"m{turn}", "role": "assistant", "content": text}]
    usage = {"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}
    events: list[Json] = [
        {"type": "response.created", "response": {"id": f"r{turn}"}},
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": "response.completed", "response": {"id": f"r{turn}", "usage": usage}},
    ]
    return "".join(f"event: {it['type']}\ndata: {json.dumps(it)}\n\n" for it in events).encode()


def listen() -> tuple[socket.socket, str]:
    listener = socket.create_server(("127.0.0.1", 0))
    return listener, f"http://127.0.0.1:{listener.getsockname()[1]}/v1"


def serve(listener: socket.socket, respond: Callable[[Request], None]) -> None:
    """Returns once the listener is shut down."""
    with suppress(OSError):
        while True:
            connection, _ = listener.accept()
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=converse, args=(connection, respond), daemon=True).start()


def converse(connection: socket.socket, respond: Callable[[Request], None]) -> None:
    with connection, connection.makefile("rb", 1 << 16) as reader, suppress(ConnectionError):
        while first := reader.readline():
            length = 0
            while line := reader.readline().strip():
                if line[:15].lower() == b"content-length:":
                    length = int(line[15:])
            body = reader.read(length)
            arrived = now()
            method, path, _ = first.decode().split()
            if method == "POST":
                respond(Request(connection, path, body, arrived))
            else:
                connection.sendall(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")


class Script:
    """Gives each turn's calls, and then says "done"."""

    def __init__(self) -> None:
        self.url = ""
        self.load([])

    def load(
        self, turns: Sequence[Sequence[Call]], before_reply: Callable[[int], None] = lambda _: None
    ) -> None:
        self.turns, self.before_reply = turns, before_reply
        self.requests: list[Request] = []

    def respond(self, request: Request) -> None:
        # OpenCode names the conversation in a request of its own.
        if b"title generator" in request.body[:400]:
            request.answer(0, [])
            return
        turn = len(self.requests)
        self.requests.append(request)
        self.before_reply(turn)
        request.answer(turn, self.turns[turn] if turn < len(self.turns) else [])

    def turn_times(self) -> list[float]:
        """From each reply's first byte to the next request's last."""
        made, due = len(self.requests), len(self.turns) + 1
        require(made == due, f"the model got {made} requests in place of {due}")
        return [after.arrived - before.answered for before, after in pairwise(self.requests)]

    def require_result(self, turn: int, text: str) -> None:
        """A call that fails is quick too, so each must be seen to have done its job."""
        before, after = (self.requests[at].body for at in (turn, turn + 1))
        is_new = after.count(text.encode()) > before.count(text.encode())
        require(is_new, f"{self.turns[turn][0]} did not bring {text!r} to the model")


@contextmanager
def scripted_model() -> Iterator[Script]:
    script = Script()
    listener, script.url = listen()
    with listener:
        server = threading.Thread(target=serve, args=(listener, script.respond), daemon=True)
        server.start()
        try:
            yield script
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            server.join()
