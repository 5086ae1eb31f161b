"""Output files that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO


@contextmanager
def write_atomically(path: Path) -> Iterator[TextIO]:
    # A device such as /dev/stdout cannot be replaced; a link is written through.
    direct = path.exists() and not path.is_file()
    target = path if direct else path.resolve()
    draft = target if direct else target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("w", encoding="utf-8", errors="replace", newline="") as stream:
            if not direct and target.exists():
                shutil.copymode(target, draft)  # Before it holds anything: it may be private.
            yield stream
        if not direct:
            draft.replace(target)
    finally:
        if not direct and draft.exists():
            draft.unlink()


def is_draft(name: str) -> bool:
    """Whether it names a file that `write_atomically` has not finished."""
    return name.startswith(".") and name.endswith(".part")
