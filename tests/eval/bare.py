"""The baseline: one request to the model for each task, with no pairls.

The model sees the code that mode `edit` shows it, and no sampling option is sent, so what a mode
solves beyond this comes from its checks and its further calls.
"""

import difflib
import http.client
import json
import re
import shutil
import tempfile
import textwrap
import time
import urllib.error
import urllib.request
from dataclasses import dataclass, field
from pathlib import Path

from eval.attempt import Result
from eval.task import Task, run_check
from harness import Failure, Json, require, write

SYSTEM = (
    "You rewrite code as instructed. Reply with the complete replacement for the code to change,"
    " and no other code, in one fenced block."
)
# Some prompts refer to a comment above the lines.
SURROUNDING_LINES = 30
# Blocks that are this much like the old code tie, and the first of them wins.
ENOUGH_LIKENESS = 0.3
# A wrong key, URL or model: no other task would fare better.
SETUP_STATUSES = (401, 403, 404, 405)
FENCED = re.compile(r"^( *)(`{3,}|~{3,})[^`\n]*\n(.*?)^\1 {0,3}\2[`~]*[ \t]*$", re.M | re.S)


class NoReply(Exception):
    """A request that failed, which leaves only its own task unsolved."""


@dataclass(frozen=True)
class Reply:
    text: str = ""
    input_tokens: int = 0
    output_tokens: int = 0


def post(url: str, body: Json, timeout: float, key: str | None, is_direct: bool) -> Json:
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    if key:
        request.add_unredirected_header("Authorization", f"Bearer {key}")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({} if is_direct else None))
    began = time.monotonic()
    try:
        with opener.open(request, timeout=timeout) as response:
            answer: Json = json.load(response)
    except urllib.error.HTTPError as error:
        said = f"status {error.code}: {error.read(500).decode(errors='replace')}"
        require(error.code not in SETUP_STATUSES, f"{url} answered with {said}")
        raise NoReply(f"failed: {said}") from error
    except urllib.error.URLError as error:
        raise Failure(f"could not reach {url}: {error.reason}") from error
    except TimeoutError as error:
        raise NoReply("timed out") from error
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise NoReply(f"failed: {error}") from error
    # The socket's limit is on each read, and some servers send spaces while they work.
    if time.monotonic() - began > timeout:
        raise NoReply("timed out")
    return answer


@dataclass(frozen=True)
class Ollama:
    """The native API, asked as `--local` has pairls ask it."""

    url: str
    name: str
    window: int

    def ask(self, messages: list[Json], timeout: float) -> Reply:
        body = {
            "model": self.name,
            "messages": messages,
            "stream": False,
            "think": False,
            "truncate": False,
            "shift": False,
            "options": {"num_ctx": self.window},
        }
        answer = post(f"{self.url}/api/chat", body, timeout, None, is_direct=True)
        counts = (answer.get(name, 0) for name in ("prompt_eval_count", "eval_count"))
        return Reply(answer["message"]["content"], *counts)


@dataclass(frozen=True)
class Chat:
    """A server with OpenAI's chat completions."""

    url: str
    name: str
    key: str | None = field(repr=False)

    def ask(self, messages: list[Json], timeout: float) -> Reply:
        url, body = f"{self.url}/chat/completions", {"model": self.name, "messages": messages}
        answer = post(url, body, timeout, self.key, is_direct=False)
        usage = answer.get("usage") or {}
        counts = (usage.get(name, 0) for name in ("prompt_tokens", "completion_tokens"))
        return Reply(answer["choices"][0]["message"]["content"] or "", *counts)


@dataclass(frozen=True)
class Selection:
    name: str
    above: list[str]
    lines: list[str]
    below: list[str]

    def text_with(self, lines: list[str]) -> str:
        return "".join(f"{line}\n" for line in [*self.above, *lines, *self.below])


def select(task: Task) -> Selection:
    parts = re.fullmatch(r"([^:]+)(?::(\d+)(?:-(\d+))?)?", task.file or "")
    if not parts or not (path := task.folder / "files" / parts[1]).is_file():
        raise Failure(f"{task.name} needs a `file` that exists, as FILE[:LINES]")
    lines = path.read_text(encoding="utf-8").removesuffix("\n").split("\n")
    first, last = int(parts[2] or 1), int(parts[3] or parts[2] or len(lines))
    require(1 <= first <= min(last, len(lines)), f"{task.name} has no lines {task.file}")
    return Selection(parts[1], lines[: first - 1], lines[first - 1 : last], lines[last:])


def question(selection: Selection, prompt: str) -> str:
    suffix = Path(selection.name).suffix[1:]
    language = {"py": "python", "rs": "rust", "js": "javascript"}.get(suffix, suffix)

    def fenced(lines: list[str]) -> str:
        code = "\n".join(lines)
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
        return f"{fence}{language}\n{code}\n{fence}"

    around = {
        "before": selection.above[-SURROUNDING_LINES:],
        "after": selection.below[:SURROUNDING_LINES],
    }
    context = [
        f"For context only, this comes {place} the code:\n{fenced(lines)}"
        for place, lines in around.items()
        if words(lines)
    ]
    code = f"The code to change, in {selection.name}:\n{fenced(selection.lines)}"
    return "\n\n".join([*context, code, prompt])


def words(lines: list[str]) -> list[str]:
    return re.findall(r"\w+|\S", "\n".join(lines))


def choose_block(reply: str, old: list[str]) -> list[str] | None:
    """The first block that changes the code. Models also quote the old, and show how to use it."""
    answer = reply.replace("\r\n", "\n").rpartition("</think>")[2]
    blocks = [found[3].split("\n") for found in FENCED.finditer(answer)]

    def rank(block: list[str]) -> tuple[bool, float]:
        is_new = textwrap.dedent("\n".join(block)).strip() not in textwrap.dedent("\n".join(old))
        likeness = difflib.SequenceMatcher(None, words(old), words(block), autojunk=False).ratio()
        return is_new, min(likeness, ENOUGH_LIKENESS)

    return max(blocks, key=rank, default=None)


def code_rows(lines: list[str]) -> list[int]:
    return [row for row, line in enumerate(lines) if line.strip()]


def echo_length(block: list[str], old: list[str], above: list[str]) -> int:
    """How many of the block's first lines only repeat the last ones of `above`."""
    said, own, before = (
        [line.strip() for line in lines if line.strip()] for lines in (block, old, above)
    )
    for count in range(min(len(said) - 1, len(before)), 0, -1):
        echo = said[:count]
        # A bracket alone may well be the code's own.
        if echo == before[-count:] and echo != own[:count] and re.search(r"\w", "".join(echo)):
            return code_rows(block)[count]
    return 0


def fit(block: list[str], selection: Selection) -> list[str]:
    """The block with no repeated surroundings, and with the old lines' margin and blank edges."""
    old = selection.lines
    block = block[echo_length(block, old, selection.above) :]
    block = block[: len(block) - echo_length(block[::-1], old[::-1], selection.below[::-1])]
    rows, old_rows = code_rows(block), code_rows(old)
    if not rows or not old_rows:
        return block if rows else []
    block = block[rows[0] : rows[-1] + 1]

    def margin(line: str) -> str:
        return line[: len(line) - len(line.lstrip())]

    if margin(block[0]) != margin(old[old_rows[0]]):
        common = min((margin(old[row]) for row in old_rows), key=len)
        block = textwrap.indent(textwrap.dedent("\n".join(block)), common).split("\n")
    return [*old[: old_rows[0]], *block, *old[old_rows[-1] + 1 :]]


def attempt(task: Task, model: Ollama | Chat, timeout: float, all_logs: Path) -> Result:
    logs = all_logs / task.name
    selection = select(task)
    asked = question(selection, task.prompt)
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": asked}]
    began = time.monotonic()
    try:
        reply, ending = model.ask(messages, timeout), "done"
    except NoReply as problem:
        reply, ending = Reply(), str(problem)
    except (LookupError, TypeError, AttributeError):
        reply, ending = Reply(), "failed: the answer holds no message"
    seconds = time.monotonic() - began

    old = new = selection.text_with(selection.lines)
    if block := choose_block(reply.text, selection.lines):
        new = selection.text_with(fit(block, selection))
    if ending == "done" and new == old:
        ending = "done, no change" if block else "failed: the reply has no complete code block"
    with tempfile.TemporaryDirectory(prefix="pairls-eval.") as scratch:
        root = Path(scratch, "project")
        shutil.copytree(task.folder / "files", root)
        write(root / selection.name, new)
        solved, output = run_check(task.hidden_check, root, task.folder / "hidden")

    names = f"a/{selection.name}", f"b/{selection.name}"
    diff = difflib.unified_diff(old.splitlines(True), new.splitlines(True), *names)
    write(logs / "request.txt", asked)
    write(logs / "reply.txt", reply.text)
    write(logs / "proposal.diff", "".join(diff))
    write(logs / "hidden-check.txt", output)
    return Result(
        task=task.name,
        solved=solved,
        ending=ending,
        model_calls=1,
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        cost=None,
        seconds=round(seconds, 2),
    )
