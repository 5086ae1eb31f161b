"""Finds the files and run folders under the paths that a user names."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pisama._engine.loading import reader_for
from pisama._model import TraceError
from pisama._model.files import is_draft
from pisama._readers.source import Source

Task = tuple[Path, bool]
"""A path, and whether the user named it."""

LOG_SUFFIXES = {".json", ".jsonl", ".ndjson", ".traj", ".sse", ".yaml", ".yml", ".sqlite", ".db"}
LOG_SUFFIXES |= {".eval"}
# Claude Code keeps long outputs of tools in `tool-results`. One may quote a trace, but is no run.
_NEVER_SEARCHED = {".git", ".venv", "node_modules", "__pycache__", "tool-results"}
_LOG_OPENING = re.compile(r'^\s*(?:\[\s*)*\{\s*"|^(?:data|event): |\ASQLite format 3', re.MULTILINE)


def looks_like_a_log(opening: bytes) -> bool:
    """Whether the first bytes of a file hold JSON records, an event stream or a database."""
    return bool(_LOG_OPENING.search(opening.decode(json.detect_encoding(opening), "replace")))


def find_tasks(
    paths: Iterable[str | os.PathLike[str]], reader: str | None = None
) -> Iterator[Task]:
    searched: set[str] = set()
    for path in (Path(each).expanduser() for each in paths):
        if os.path.isdir(path):
            yield from _search(path, reader, searched)
        else:
            yield path, True


def _search(root: Path, reader: str | None, searched: set[str]) -> Iterator[Task]:
    """Linked folders are followed. `searched` holds real paths, so that none is read twice."""
    unreadable: list[OSError] = []
    above = {str(parent) for parent in root.resolve().parents}
    for folder, subfolders, files in os.walk(root, onerror=unreadable.append, followlinks=True):
        real = os.path.realpath(folder)
        if real in searched:
            subfolders.clear()
            continue
        searched.add(real)
        # A link to a folder above would lead to all that lies beside the root. It is listed as
        # skipped, as no reader knows it.
        if real in above or _is_one_run(Path(folder), reader):
            subfolders.clear()
            yield Path(folder), False
            continue
        # Links last, so that a folder is reported under its own name.
        wanted = set(subfolders) - _NEVER_SEARCHED
        subfolders[:] = sorted(wanted, key=lambda name: (Path(folder, name).is_symlink(), name))
        yield from ((Path(folder, name), False) for name in sorted(files) if not is_draft(name))
    yield from ((Path(error.filename), True) for error in unreadable)


def _is_one_run(folder: Path, reader: str | None) -> bool:
    with suppress(TraceError, OSError):
        source = Source(folder)
        return not reader_for(source, reader).is_part(source)
    return False
