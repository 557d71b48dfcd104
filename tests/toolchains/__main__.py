"""Runs the tests and adds a dependency with real tools, as an ordinary user, in both shadows.

Go, Maven and Gradle download from a registry that this script serves on 127.0.0.1.

Exit codes: 0 all passed, 1 something failed, 2 bad arguments, 3 nothing failed but a tool was
skipped, since its registry is out of reach.
"""

import argparse
import os
import signal
import sys
import tempfile
from pathlib import Path

from bench import process
from bench.mock import scripted_model
from harness import Failure, pairls_binary, require, run_command, table
from toolchains import projects
from toolchains.registry import NoRegistry, serving
from toolchains.trial import Trial
from toolchains.user import Programs, User

SHADOWS = ("overlay", "mirror")
HEADER = ("Tool", "Shadow", "Tests, offline", "Add a dependency", "User's files unchanged")
FAILED, SKIPPED = "**FAILED**", "**SKIPPED**: no registry"
# A home in /tmp would lie under that folder's layer too, as nobody's real one does.
SCRATCH = "/var/tmp"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/toolchains/run", description=__doc__)
    add = parser.add_argument
    add("tools", nargs="*", metavar="TOOL", help=", ".join(projects.from_registries()))
    add("--binary", type=Path, metavar="PATH", help="the pairls to try, in place of a new build")
    add("--cheap", action="store_true", help="only npm, pip and cargo, and with no registry")
    add("--shadow", choices=SHADOWS, help="only this shadow")
    arguments = parser.parse_args()
    known = projects.cheap() if arguments.cheap else projects.from_registries()
    for name in arguments.tools:
        if name not in known:
            parser.error(f"{name} is not one of {', '.join(known)}")
    arguments.projects = {name: known[name] for name in arguments.tools or known}
    return arguments


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def cells(trial: Trial, title: str) -> list[str]:
    trial.set_up()
    found = []
    for step in (trial.run_tests, trial.add_dependency, trial.compare_files):
        started = process.now()
        try:
            step()
        except Failure as failure:
            say(f"FAILED: {title}: {failure}")
            found.append(FAILED)
        else:
            is_timed = step != trial.compare_files
            found.append(f"yes, {process.now() - started:.1f} s" if is_timed else "yes")
    return found


def row(
    name: str, shadow: str, arguments: argparse.Namespace, programs: Programs, scratch: Path
) -> list[str]:
    project, title = arguments.projects[name], f"{name} in the {shadow}"
    say(f"== {title}")
    try:
        # A new home each time, so that no cache has the second dependency.
        user = User(scratch / f"{name}-{shadow}", programs.variables(project.programs))
        if not arguments.cheap and not project.hosted:
            user.take_registry_settings()
        files = project.hosted.publish() if project.hosted else {}
        with scripted_model() as script, serving(files) as registry:
            binary = programs.within_reach(arguments.binary)
            trial = Trial(project, user, binary, shadow, script, registry)
            found = cells(trial, title)
        return [f"{name} {trial.version}", shadow, *found]
    except NoRegistry as failure:
        say(f"SKIPPED: {title}: {failure}")
        return [name, shadow, SKIPPED, "not run", "not run"]
    except Failure as failure:
        say(f"FAILED: {title} could not be set up: {failure}")
        return [name, shadow, FAILED, "not run", "not run"]
    finally:
        process.end_descendants()


def main() -> int:
    arguments = parse_arguments()
    require(sys.platform == "linux", "this reads /proc, so it needs Linux")
    arguments.binary = pairls_binary(arguments.binary)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    process.adopt_orphans()
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="pairls-toolchains.", dir=SCRATCH) as folder:
        scratch = Path(folder).resolve()
        scratch.chmod(0o755)
        programs = Programs(scratch / "programs")
        rows = [
            row(name, shadow, arguments, programs, scratch)
            for name in arguments.projects
            for shadow in ([arguments.shadow] if arguments.shadow else SHADOWS)
        ]
    failed, skipped = (sum(word in it for it in rows) for word in (FAILED, SKIPPED))
    print(table(HEADER, rows), flush=True)
    say(f"toolchains: {len(rows) - failed - skipped} passed, {failed} failed, {skipped} skipped")
    return 1 if failed else 3 if skipped else 0


if __name__ == "__main__":
    run_command(main)
