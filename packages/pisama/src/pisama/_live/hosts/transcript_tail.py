"""The end of a host's own log, for what its hook leaves out."""

import json
import os
from collections.abc import Iterator
from typing import Any

_TAIL_BYTES = 4_000_000


def latest_records(path: str | None, holding: str) -> Iterator[dict[str, Any]]:
    """Those whose line holds this text, the newest first. None if there is no log to read."""
    try:
        if not (path and os.path.isfile(path)):
            return
        with open(path, "rb") as log:
            log.seek(max(0, os.path.getsize(path) - _TAIL_BYTES))
            tail = log.read(_TAIL_BYTES)
    except OSError:
        return
    wanted, end = json.dumps(holding).encode(), len(tail)
    while (at := tail.rfind(wanted, 0, end)) >= 0:
        start, stop = tail.rfind(b"\n", 0, at) + 1, tail.find(b"\n", at)
        end = start
        try:
            record = json.loads(tail[start:stop] if stop >= 0 else tail[start:])
        except (ValueError, RecursionError):  # Half written, or cut off.
            continue
        if isinstance(record, dict):
            yield record
