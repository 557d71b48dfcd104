"""Runs a model on a folder of tasks, and reports what it solved, with tokens, cost and time."""

import argparse
import json
import os
import re
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from eval import bare, report
from eval.attempt import Result, Setup, attempt
from eval.task import Task, faults, load_tasks
from harness import (
    REPO,
    TARGET,
    Json,
    pairls_binary,
    positive,
    require,
    run_command,
    write,
)

LOCAL_WINDOW = 8192
MODES_WITH_FILE = ("edit", "best-of")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tests/eval/run", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, default=REPO / "tests/eval/tasks", help="of tasks")
    action = parser.add_mutually_exclusive_group(required=True).add_argument
    action("--model", metavar="PROVIDER/NAME")
    for flag, name in (("--local", "SmolLM3"), ("--smallest", "SmolLM2")):
        model, about = f"ollama/{name.lower()}", f"start {name} on this machine, and use it"
        action(flag, dest="local", action="store_const", const=model, help=about)
    action("--verify", action="store_true", help="test the tasks' checks, with no model")
    add("--bare", action="store_true", help="the baseline: one request a task, with no pairls")
    add("--url", help="for --bare with --model: the base URL of an OpenAI-compatible server")
    add("--key-env", metavar="NAME", help="the variable that holds that server's key")
    add("--mode", help="by default, agent")
    add("--option", action="append", default=[], metavar="KEY=VALUE", help="for the mode")
    add(
        "--file",
        action=argparse.BooleanOptionalAction,
        help="name each task's file and lines; by default, only in edit and best-of",
    )
    add("--only", default="*", metavar="GLOB", help="the tasks to run, by name")
    add("--list", action="store_true", help="only print their names")
    add("--binary", type=Path, metavar="PATH", help="by default, a release build")
    add("--settings", type=Path, metavar="PATH", help="a config.toml to use in place of yours")
    add("--timeout", type=positive, default=300, metavar="S", help="for each task (300)")
    add("--json", type=Path, metavar="PATH", help="also write the results there")
    add("--local-url", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.bare:
        for name in ("verify", "mode", "option", "binary", "settings"):
            if getattr(arguments, name):
                parser.error(f"--bare does not go with --{name}")
        if arguments.file is False:
            parser.error("--bare does not go with --no-file")
    if arguments.bare and arguments.model:
        if not re.match(r"https?://.", arguments.url or ""):
            parser.error("--bare reads no settings, so --model needs --url http[s]://HOST/PATH")
        if not arguments.model.partition("/")[2]:
            parser.error("--model takes PROVIDER/NAME")
    elif arguments.url or arguments.key_env:
        parser.error("--url and --key-env are for --bare with --model")
    arguments.mode = "bare" if arguments.bare else arguments.mode or "agent"
    return arguments


def say(text: str) -> None:
    print(text, file=sys.stderr)


def verify(tasks: list[Task]) -> None:
    unsound = 0
    for task in tasks:
        found = faults(task)
        unsound += bool(found)
        print(f"{task.name}: {'; '.join(found) or 'fails at the start, passes with the solution'}")
    require(not unsound, f"{unsound} of {len(tasks)} tasks are unsound")


def users_file(variable: str, default: str, name: str) -> Path | None:
    path = Path(os.environ.get(variable) or Path.home() / default, "pairls", name)
    return path.resolve() if path.is_file() else None


def make_logs(model: str, mode: str) -> Path:
    (TARGET / "eval").mkdir(parents=True, exist_ok=True)
    label = re.sub(r"[^\w.-]", "-", f"{time.strftime('%Y%m%d-%H%M%S')}-{model}-{mode}.")
    return Path(tempfile.mkdtemp(prefix=label, dir=TARGET / "eval"))


def bare_model(arguments: argparse.Namespace, model: str) -> bare.Ollama | bare.Chat:
    name = model.partition("/")[2]
    if arguments.local:
        return bare.Ollama(arguments.local_url, name, LOCAL_WINDOW)
    key = os.environ.get(arguments.key_env, "").strip() if arguments.key_env else None
    require(key != "", f"the variable {arguments.key_env} holds no key")
    return bare.Chat(arguments.url.rstrip("/"), name, key)


def make_setup(arguments: argparse.Namespace, model: str) -> Setup:
    binary = pairls_binary(arguments.binary)
    settings = keys = None
    overrides: Json = {}
    if arguments.local:
        overrides["providers.ollama.base_url"] = arguments.local_url
        overrides["providers.ollama.context_window"] = LOCAL_WINDOW
        # On a CPU, reasoning would take minutes for each reply.
        overrides["effort"] = "none"
        # Ollama is silent while it reads the prompt, and `--timeout` is what should end a run.
        overrides["providers.ollama.idle_timeout_s"] = int(arguments.timeout) + 1
    else:
        settings = users_file("XDG_CONFIG_HOME", ".config", "config.toml")
        keys = users_file("XDG_DATA_HOME", ".local/share", "keys.json")
    if arguments.settings:
        settings = arguments.settings.resolve()

    options = [f"--option={option}" for option in arguments.option]
    return Setup(
        binary=binary,
        arguments=[f"--model={model}", f"--mode={arguments.mode}", *options],
        names_file=arguments.mode in MODES_WITH_FILE if arguments.file is None else arguments.file,
        settings=settings,
        keys=keys,
        overrides=overrides,
        timeout=arguments.timeout,
        logs=make_logs(model, arguments.mode),
    )


def evaluate(tasks: list[Task], arguments: argparse.Namespace) -> None:
    model = arguments.model or arguments.local
    run: Callable[[Task], Result]
    if arguments.bare:
        asked = bare_model(arguments, model)
        logs = make_logs(model, arguments.mode)
        run = partial(bare.attempt, model=asked, timeout=arguments.timeout, all_logs=logs)
        title = "one bare request"
    else:
        setup = make_setup(arguments, model)
        logs, run = setup.logs, partial(attempt, setup=setup)
        title = " ".join(["mode", arguments.mode, *arguments.option])
    say(f"The logs go to {logs}")
    about = {"model": model, "mode": arguments.mode, "options": arguments.option}
    results: list[Result] = []
    try:
        for number, task in enumerate(tasks, 1):
            result = run(task)
            results.append(result)
            outcome = "solved" if result.solved else "not solved"
            say(f"[{number}/{len(tasks)}] {task.name}: {outcome} in {result.seconds:.1f} s")
    finally:
        # An interrupted evaluation has cost time and money, so what it found is kept.
        if results:
            print(f"{model}, {title}\n")
            print(report.as_table(results))
            text = json.dumps({**about, **report.as_json(results)}, indent=2) + "\n"
            for path in filter(None, [logs / "results.json", arguments.json]):
                write(path, text)


def main() -> None:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    tasks = load_tasks(arguments.folder, arguments.only)
    for path in filter(None, [arguments.settings, arguments.binary]):
        require(path.is_file(), f"there is no file {path}")
    if arguments.mode == "edit":
        for task in tasks:
            require(task.file, f"{task.name} names no `file`, which mode edit needs")
    if arguments.bare:
        for task in tasks:
            bare.select(task)
    if arguments.list:
        print("\n".join(task.name for task in tasks))
    elif arguments.verify:
        verify(tasks)
    else:
        evaluate(tasks, arguments)


if __name__ == "__main__":
    run_command(main)
