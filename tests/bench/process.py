"""Running a program, and what Linux knows of its time and memory."""

import ctypes
import fcntl
import os
import re
import signal
import socket
import struct
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness import require

PR_SET_CHILD_SUBREAPER = 36
PF_FORKNOEXEC = 0x40
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
TIMEOUT_S = 900

# One clock for every process, so that a time can be sent from the model to the editor.
now = time.monotonic


@dataclass(frozen=True)
class Finished:
    started: float
    seconds: float
    output: str


def run(
    command: Sequence[str | Path], folder: Path, environment: Mapping[str, str] | None = None
) -> Finished:
    # Files, since draining a pipe would take turns with the mock model's thread.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = now()
        child = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
        )
        # A wait with a timeout polls, which would round the time up.
        guard = threading.Timer(TIMEOUT_S, child.kill)
        guard.daemon = True
        guard.start()
        status = child.wait()
        seconds = now() - started
        guard.cancel()
        output.seek(0)
        errors.seek(0)
        said = errors.read()[-2000:].decode(errors="replace")
        require(status == 0, f"{command[0]} exited with {status}:\n{said}")
        return Finished(started, seconds, output.read().decode(errors="replace"))


def descendants(pid: int) -> list[int]:
    children: list[int] = []
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                children += map(int, (task / "children").read_text().split())
    return [found for child in children for found in (child, *descendants(child))]


def memory(pid: int) -> tuple[int, int]:
    """Resident bytes now, and at their highest so far."""
    try:
        flags = int(Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[6])
        status = Path(f"/proc/{pid}/status").read_text()
    except (OSError, IndexError):
        return 0, 0
    sizes = dict(re.findall(r"Vm(RSS|HWM):\s+(\d+)", status))
    # Between fork and exec, a child shows its parent's memory.
    if flags & PF_FORKNOEXEC or not sizes:
        return 0, 0
    return int(sizes["RSS"]) * 1024, int(sizes["HWM"]) * 1024


class PeakMemory:
    """The most that all of this process's descendants held at once.

    `ru_maxrss` will not do: it is of one process, and starts at the size of Python.
    """

    def __init__(self) -> None:
        self.bytes = 0
        self._lock = threading.Lock()

    def sample(self) -> None:
        sizes = [memory(pid) for pid in descendants(os.getpid())]
        together = sum(resident for resident, _ in sizes)
        with self._lock:
            self.bytes = max([self.bytes, together, *(highest for _, highest in sizes)])

    @contextmanager
    def watching(self) -> Iterator[None]:
        done = threading.Event()

        def watch() -> None:
            while not done.wait(0.01):
                self.sample()

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()


def cpu_seconds(pid: int) -> float:
    # The id that clock_getcpuclockid gives. /proc counts only in ticks of 10 ms.
    return time.clock_gettime(~pid << 3 | 2)


def bytes_written(pid: int) -> int:
    """All that the process has passed to `write`, whether for a file or a pipe."""
    counts = dict(line.split(": ") for line in Path(f"/proc/{pid}/io").read_text().splitlines())
    return int(counts["wchar"])


def adopt_orphans() -> None:
    """Keeps a peer's daemons among our descendants, to be counted and ended."""
    require(ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0, "prctl failed")


def end_descendants() -> None:
    while left := descendants(os.getpid()):
        for pid in left:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        with suppress(ChildProcessError):
            os.wait()


def raise_loopback() -> None:
    """A new network namespace has its loopback down."""
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
