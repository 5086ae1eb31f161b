"""The folder that holds the journal of each of a user's sessions."""

import os
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from typing import Any

from pisama._live.journal import Journal
from pisama._live.journal_file import VERSION, open_journal
from pisama._live.policy_file import SECONDS_KEPT
from pisama._model.digests import digest
from pisama._places import private_folder

_ENDING = ".journal"
_MOST_SESSIONS = 100


def session_journal(
    host: str, session_id: str, options: Mapping[str, Any]
) -> AbstractContextManager[Journal]:
    """Opens a session's journal, which starts afresh if it is damaged. It may raise `OSError`.

    A new session clears away old ones, by the options `max_sessions` and `session_ttl_seconds`.
    """
    folder = private_folder("journals")
    # A digest, so that no id from a payload chooses the path.
    path = os.path.join(folder, digest(str(VERSION), host, session_id) + _ENDING)
    if not os.path.exists(path):
        most = options.get("max_sessions", _MOST_SESSIONS)
        _prune(folder, most - 1, options.get("session_ttl_seconds", SECONDS_KEPT), spare=path)
    return open_journal(path, heal=True)


def _prune(folder: str, most: int, seconds: float, *, spare: str) -> None:
    """Other hooks may be doing the same, and one of them may just have made `spare`."""
    last_used = {}
    for entry in os.scandir(folder):
        if entry.name.endswith(_ENDING) and entry.path != spare:
            with suppress(OSError):
                last_used[entry.path] = entry.stat().st_mtime
    newest_first = sorted(last_used, key=last_used.__getitem__, reverse=True)
    for rank, path in enumerate(newest_first):
        if rank >= most or last_used[path] < time.time() - seconds:
            for file in (f"{path}-journal", path):  # A killed hook leaves SQLite's own.
                with suppress(OSError):
                    os.remove(file)
