"""The options of one benchmark, and the scratch folders in which it runs a program."""

import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from harness import write_settings

# Some jobs take far more model calls than a user would allow unasked.
NO_TURN_LIMIT = {"limits.max_iterations": 1_000_000}


@dataclass(frozen=True)
class Bench:
    binary: Path
    scratch: Path
    rounds: int
    size: float
    with_aider: bool
    baseline: Path | None

    def sized(self, count: int, least: int = 1) -> int:
        return max(least, round(count * self.size))

    def folder(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{name}.", dir=self.scratch))

    def environment(self) -> dict[str, str]:
        """A new, empty HOME, and none of the user's variables but PATH."""
        return {
            "HOME": str(self.folder("home")),
            "TMPDIR": str(self.folder("tmp")),
            "PATH": os.environ["PATH"],
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "TERM": "dumb",
        }

    def pairls_environment(
        self, url: str, settings: Mapping[str, object] | None = None
    ) -> dict[str, str]:
        environment = self.environment()
        model = {
            "model": "mock/mock",
            "providers.mock.base_url": url,
            "providers.mock.context_window": 200_000,
        }
        path = Path(environment["HOME"], ".config/pairls/config.toml")
        write_settings(path, {**model, **(settings or {})})
        return environment
