"""Calls a function with each case in a JSON file, and stops at the first that it gets wrong.

Usage: python3 THIS_FILE CASES.json
"""

import faulthandler
import importlib
import json
import os
import resource
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

MEMORY_BYTES = 1 << 30
# For a sleep, or a loop inside a built-in function, which the limit on CPU time cannot end.
LAST_RESORT_S = 10


def fail(message: str) -> NoReturn:
    os.write(1, f"{message}\n".encode(errors="replace"))
    # An exception could be caught by the code under test.
    os._exit(1)


def short(text: str) -> str:
    return text if len(text) <= 240 else f"{text[:120]} ... {text[-120:]}"


def as_json(value: object) -> object:
    """JSON has no tuples, so the expected values have lists in their place."""
    return [as_json(item) for item in value] if isinstance(value, list | tuple) else value


def check(name: str, arguments: list[Any], expected: Any, tolerance: float, seconds: float) -> None:
    call = f"{name}({', '.join(short(repr(argument)) for argument in arguments)})"
    report = f"FAILED: {call}\nexpected: {short(repr(expected))}\ngot:"
    late = f"{report} no result in {seconds:g} seconds; it may loop forever"
    signal.signal(signal.SIGPROF, lambda *_: fail(late))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        got = getattr(importlib.import_module(name), name)(*arguments)
        got = as_json(list(got) if isinstance(got, Iterator) else got)
        is_near = tolerance > 0 and isinstance(got, float) and abs(got - expected) <= tolerance
        if got != expected and not is_near:
            fail(f"{report} {short(repr(got))}")
    except BaseException as error:
        fail(f"{report} {type(error).__name__}: {short(str(error))}")
    signal.setitimer(signal.ITIMER_PROF, 0)


def main() -> None:
    suite = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    sys.dont_write_bytecode = True
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    faulthandler.dump_traceback_later(LAST_RESORT_S, exit=True)
    # What the function prints would bury the report.
    sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115
    for case in suite["cases"]:
        tolerance = case.get("tolerance", 0)
        check(suite["function"], case["arguments"], case["expected"], tolerance, suite["seconds"])
    os.write(1, f"All {len(suite['cases'])} cases pass.\n".encode())


if __name__ == "__main__":
    main()
