"""Download files of a Hugging Face model, showing progress with or without a terminal."""

import argparse
import sys
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from huggingface_hub.utils.tqdm import tqdm


class LogBar(tqdm):
    """A bar that prints a new line every few seconds, because a log cannot redraw one."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.update(disable=False, mininterval=5, miniters=1, leave=False, ncols=90, ascii=True)
        super().__init__(*args, **kwargs)  # type: ignore[no-untyped-call]

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg is None and self.n:
            print(self, file=sys.stderr, flush=True)
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("revision")
    parser.add_argument("folder", type=Path)
    parser.add_argument("files", nargs="+")
    args = parser.parse_args()

    for name in args.files:
        try:
            hf_hub_download(
                args.model,
                name,
                revision=args.revision,
                local_dir=args.folder,
                tqdm_class=None if sys.stderr.isatty() else LogBar,
            )
        except KeyboardInterrupt:
            sys.exit(130)
        # The client raises unrelated types for network, HTTP and disk failures.
        except Exception as error:
            sys.exit(f"error: could not download {name} of {args.model}: {error}")


if __name__ == "__main__":
    main()
