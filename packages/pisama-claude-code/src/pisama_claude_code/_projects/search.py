"""Finds, among all of Claude Code's logs, those of one repository."""

import mmap
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from pisama import TraceError, load_trace
from pisama_claude_code._projects.clues import Clues, clues_in
from pisama_claude_code._projects.git import checkout_of, is_local_folder, worktrees_of
from pisama_claude_code._projects.grouping import repositories
from pisama_claude_code._reader.files import first_message

_MOST_OPENED, _MOST_READ = 20, 3
"""Of one folder's sessions, to learn whose it is."""


def logs_of(root: str, logs: dict[Path, list[Path]]) -> list[Path]:
    """The folders of logs that belong to a checkout. `logs` has their sessions, the latest first.

    A worktree that was removed is known by its path, or else by what its sessions show.
    """
    started_in = {name: _folder_of(sessions) for name, sessions in logs.items()}
    clues = [Clues(root, worktrees=worktrees_of(root)), *map(Clues, started_in.values())]
    own = _joined(root, clues)
    if checkout := checkout_of(root):
        signs = [f"{checkout.main} ", (checkout.origin or "").partition("/")[2]]
        more = [
            replace(found, folder=folder)  # As it is here, and not masked.
            for name, folder in started_in.items()
            if folder and folder not in own and not is_local_folder(folder)
            for found in _clues_with(logs[name], [os.fsencode(sign) for sign in signs if sign])
        ]
        own = _joined(root, clues + more) if more else own
    return [name for name, folder in started_in.items() if folder in own]


def _joined(root: str, clues: list[Clues]) -> set[str]:
    return next(set(each.folders) for each in repositories(clues) if root in each.folders)


def _folder_of(sessions: list[Path]) -> str:
    folders = (first_message(path).cwd for path in sessions[:_MOST_OPENED])
    return next(filter(None, folders), "")


def _clues_with(sessions: list[Path], signs: list[bytes]) -> Iterator[Clues]:
    likely = (path for path in sessions[:_MOST_OPENED] if _mentions(path, signs))
    for path in islice(likely, _MOST_READ):
        with suppress(TraceError):
            yield (clues := clues_in(load_trace(path)))
            if clues.origins:
                return


def _mentions(path: Path, signs: list[bytes]) -> bool:
    """Far quicker than reading the log. A packed or empty one mentions nothing."""
    with (
        suppress(OSError, ValueError),
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        return any(content.find(sign) >= 0 for sign in signs)
    return False
