"""Measures pairls, and prints Markdown tables that say whether each goal holds."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import (
    agents,
    attempts,
    commands,
    floor,
    peers,
    process,
    review,
    scale,
    servers,
    symbol_map,
)
from bench.setup import Bench
from harness import pairls_binary, positive, require, run_command

PARTS = {
    "peers": peers.measure,
    "floor": floor.measure,
    "scale": scale.measure,
    "review": review.measure,
    "commands": commands.measure,
    "servers": servers.measure,
    "map": symbol_map.measure,
    "attempts": attempts.measure,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    add = parser.add_argument
    add("part", nargs="?", choices=PARTS, help="by default, every part")
    add("--binary", type=Path, metavar="PATH", help="by default, a release build")
    add("--baseline", type=Path, metavar="PATH", help="an older binary, for review to compare with")
    add("--rounds", type=int, default=5, metavar="N", help="repeats of each measure (5)")
    add("--size", type=positive, default=1.0, help="scales the work: 0.02 is a quick check")
    add("--aider", action="store_true", help="add Aider, slow to install, to the peers")
    add("--isolated", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def run_isolated(part: str, binary: Path, arguments: argparse.Namespace) -> None:
    """Starts this program again in a network namespace, where no peer can call home."""
    agents.install(arguments.aider)
    unshare = ["unshare", "--net"] + ["--map-root-user"] * (os.geteuid() != 0)
    options = [f"--binary={binary}", f"--rounds={arguments.rounds}", f"--size={arguments.size}"]
    options += ["--isolated"] + ["--aider"] * arguments.aider
    status = subprocess.run([*unshare, sys.executable, "-m", "bench", part, *options]).returncode
    require(status == 0, f"the part {part} failed")


def main() -> None:
    arguments = parse_arguments()
    require(sys.platform == "linux", "the benchmarks read /proc, so they need Linux")
    binary = pairls_binary(arguments.binary)
    baseline = pairls_binary(arguments.baseline) if arguments.baseline else None
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    process.adopt_orphans()
    if arguments.isolated:
        process.raise_loopback()
    for part in [arguments.part] if arguments.part else PARTS:
        if part == "peers" and not arguments.isolated:
            run_isolated(part, binary, arguments)
            continue
        print(f"## {part}\n\n{len(os.sched_getaffinity(0))} cores,", end=" ")
        print(f"load {os.getloadavg()[0]:.1f} at the start.\n", flush=True)
        with tempfile.TemporaryDirectory(prefix="pairls-bench.") as scratch:
            bench = Bench(
                binary, Path(scratch), arguments.rounds, arguments.size, arguments.aider, baseline
            )
            try:
                print(PARTS[part](bench), flush=True)
            finally:
                process.end_descendants()


if __name__ == "__main__":
    run_command(main)
