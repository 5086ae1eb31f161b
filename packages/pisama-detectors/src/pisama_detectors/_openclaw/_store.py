"""Finds sessions and their sub-agents: in transcripts with `sessions.json`, or in SQLite."""

import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

from pisama.plugin import TraceError, require_shallow
from pisama.plugin.readers import Source, count, limit, object_at, over_limit, pick, unpack_zstd
from pisama_detectors._openclaw import _events

Record = dict[str, Any]

_SQLITE = b"SQLite format 3"
_INDEX = "sessions.json"
_BUNDLE = "openclaw-trajectory"
"""The schema of a bundle's `events.jsonl`. Its `session-branch.json` is cut short."""
_SESSIONS = """SELECT session_id, session_key, current_session_id = session_id, entry_json
FROM session_windows JOIN session_nodes USING (session_key)
WHERE session_id IN (SELECT session_id FROM transcript_events) ORDER BY session_windows.rowid"""


@dataclass(eq=False)
class Session:
    id: str
    path: Path | None
    key: str = ""
    entry: Record = field(default_factory=dict)
    """What OpenClaw keeps beside a transcript: channel, sandbox, depth and status."""
    children: list["Session"] = field(default_factory=list)
    has_parent: bool = False
    store: dict[str, "Session"] = field(default_factory=dict)
    """The sessions kept with it, by key."""


def recognises(source: Source) -> bool:
    if source.start.startswith(_SQLITE):
        return any(_query(source, "SELECT 1 FROM sqlite_master WHERE name = 'transcript_events'"))
    first = source.first
    return (
        _is_index(source)
        or _events.recognises(first)
        or (first.get("traceSchema") == _BUNDLE and any("entryId" in r for r in source.sample))
        or (first.get("type") == "session" and ("id" in first or "version" in first))
        or any(r.get("type") == "message" and "parentId" in r for r in source.sample)
    )


def is_part(source: Source) -> bool:
    if source.start.startswith(_SQLITE):
        return False
    return _is_index(source) or _session_in(source).has_parent


def roots(source: Source) -> list[Session]:
    """The sessions that each give one trace."""
    if source.start.startswith(_SQLITE):
        sessions = [
            # An entry describes its key's current session, not those from before a reset.
            Session(name, source.path, key, json.loads(entry) if current else {})
            for name, key, current, entry in _query(source, _SESSIONS)
        ]
        return [session for session in _linked(sessions) if not session.has_parent]
    if _is_index(source):
        return [session for session in _index(source).values() if not session.has_parent]
    return [_session_in(source)]


def records(session: Session, given: Source) -> Iterator[tuple[int, int | None, Record]]:
    """Each record of a transcript, with its position and its line."""
    source = given if session.path == given.path else Source(session.path)
    source.warnings = given.warnings
    if source.start.startswith(_SQLITE):
        query = "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq"
        for row in _query(source, query, session.id):
            yield row["seq"] + 1, None, _event(row)
    elif _events.recognises(source.first):
        yield from ((step, None, record) for step, record in _events.records(source.first))
    else:
        for step, (line, record) in enumerate(source.records(dict), 1):
            if record.get("traceSchema") == _BUNDLE and "entryId" in record:
                record = object_at(record, "data") | {"timestamp": record.get("ts")}
            yield step, line, record


def _is_index(source: Source) -> bool:
    named = source.path is not None and source.path.name == _INDEX
    return named and any("sessionId" in object_at(entry) for entry in source.first.values())


def _session_in(source: Source) -> Session:
    first = source.first
    if _events.recognises(first):
        return Session(str(first.get("session_id") or ""), source.path, entry=_events.entry(first))
    alone = Session(str(pick(first, "sessionId", "id") or ""), source.path)
    return _index(source).get(source.path.name, alone) if source.path else alone


def _index(source: Source) -> dict[str, Session]:
    """The sessions that the `sessions.json` beside a file lists, by their transcripts' names."""
    if not source.path or not (index := source.path.with_name(_INDEX)).is_file():
        return {}
    try:
        stamps = index.stat().st_mtime_ns, index.parent.stat().st_mtime_ns
        return _read_index(index, (index.resolve(), *stamps))
    except TraceError as error:
        source.warnings.append(f"{error}; channels, sandboxes and sub-agents are unknown")
        return {}


@lru_cache(maxsize=4)  # Every transcript of a folder asks for the same index.
def _read_index(index: Path, version: object) -> dict[str, Session]:
    # A reset or deleted transcript has a longer name, and gives way to a live one.
    paths = sorted(index.parent.glob("*.jsonl*"), reverse=True)
    files = {path.name.partition(".jsonl")[0]: path for path in paths if path.suffix != ".lock"}
    sessions = []
    for key, value in Source(index).first.items():
        name = str((entry := object_at(value)).get("sessionId"))
        stem = PureWindowsPath(str(entry.get("sessionFile"))).stem
        if path := files.get(stem) or files.get(name):
            sessions.append(Session(name, path, key, entry))
    return {session.path.name: session for session in _linked(sessions) if session.path}


def _linked(sessions: list[Session]) -> list[Session]:
    """Hang each session under the one that spawned it, unless that one was reset since."""
    started = {session: count(session.entry, "sessionStartedAt") for session in sessions}
    placed: dict[str, Session] = {}
    # Parents come first, so no chain of `spawnedBy` can close on itself.
    depths = {s: (count(s.entry, "spawnDepth"), "spawnedBy" in s.entry) for s in sessions}
    for session in sorted(sessions, key=depths.__getitem__):
        parent = placed.get(str(session.entry.get("spawnedBy")))
        if parent and not 0 < started[session] < started[parent]:
            parent.children.append(session)
            session.has_parent = True
        session.store = placed
        if session.entry:
            placed[session.key] = session
    return sessions


def _query(source: Source, query: str, *values: str) -> Iterator[Any]:
    import sqlite3

    assert source.path
    path = source.path.resolve()
    # Without a write-ahead log nothing has it open, and `immutable` keeps SQLite from making one.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as database:
            database.row_factory = sqlite3.Row
            yield from database.execute(query, values)
    except sqlite3.Error as error:
        raise TraceError(f"{source.name}: cannot be read as OpenClaw's store: {error}") from None


def _event(row: Any) -> Record:
    if (text := row["event_json"]) is None:
        most = limit("PISAMA_MAX_LINE_BYTES")
        text = unpack_zstd(row["event_zstd"], most + 1)
        if len(text) > most:
            raise over_limit("an event", "PISAMA_MAX_LINE_BYTES")
    require_shallow("an event", event := json.loads(text))
    return object_at(event)
