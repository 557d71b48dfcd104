"""Generated folders and files to work on."""

import time
from pathlib import Path

from bench.mock import Call, call
from harness import commit_all, git, write

FILES_PER_FOLDER = 20
FUNCTION = (
    "def compute_{0}(value):\n    total = value * {0} + offset_{0}_old\n    return total\n\n\n"
)
FUNCTION_LINES = FUNCTION.count("\n")


def nested_path(number: int, extension: str) -> Path:
    folder = number // FILES_PER_FOLDER
    return Path(f"package{folder // 32}", f"module{folder}", f"file{number}.{extension}")


def text_files(root: Path, count: int) -> None:
    for number in range(count):
        write(root / nested_path(number, "txt"), f"line {number}\n" * 50)
    write(root / ".gitignore", "build/\n")


def commit_and_settle(root: Path) -> None:
    commit_all(root)
    # Git, like any cache that trusts times, reads files again that are as new as its index.
    time.sleep(1.1)
    git(root, "status")


def long_file(path: Path, size: int) -> int:
    """Writes `size` bytes of Python, and returns how many functions that makes."""
    functions: list[str] = []
    while size > 0:
        functions.append(FUNCTION.format(len(functions)))
        size -= len(functions[-1])
    write(path, "".join(functions))
    return len(functions)


def spread_edits(path: Path, functions: int, count: int) -> list[Call]:
    """Calls that each make one hunk in a `long_file`."""
    names = [f"offset_{index * functions // count}" for index in range(count)]
    return [
        call("edit_file", file_path=path.name, old_string=f"{name}_old", new_string=f"{name}_new")
        for name in names
    ]


def edited(text: str, edits: list[Call]) -> str:
    """What `text` must be once these edits are accepted."""
    for edit in edits:
        text = text.replace(edit.arguments["old_string"], edit.arguments["new_string"])
    return text


def typed(text: str, keys: list[tuple[int, str]]) -> str:
    """What `text` must be after these keys of `typing`."""
    *above, rest = text.split("\n", keys[0][0])
    return "\n".join([*above, "".join(key for _, key in reversed(keys)) + rest])


def typing(functions: int, count: int) -> list[tuple[int, str]]:
    """Lines and keys, on a blank line halfway down a `long_file`.

    Every tenth key is Enter, which moves all the hunks below it.
    """
    line = (functions // 2 + 1) * FUNCTION_LINES - 1
    return [(line, "\n" if index % 10 == 9 else "x") for index in range(count)]
