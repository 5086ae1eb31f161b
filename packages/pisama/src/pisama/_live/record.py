"""The record of what the guard refused, asked about or sent back, and the user's allowances.

Only such a decision opens it, so an ordinary call never pays for SQLite.
"""

import hashlib
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import msgspec

from pisama._live.decision import Decision
from pisama._model import Span
from pisama._places import private_folder, project_root, state_folder
from pisama._text.evidence import describe, excerpt
from pisama._text.sameness import call_key

ALLOWANCE_MINUTES = 60
_NAME = "record-v1.sqlite"
_MOST_ENTRIES = 5_000
_LONGEST_TEXT = 2_000
_LONGEST_NAME = 300
_LOCK_SECONDS = 3
_SAME_EVENT_SECONDS = 5
"""A hook that is installed twice hears of a call twice within this time."""
_TABLE = """CREATE TABLE IF NOT EXISTS entries (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE, time REAL, project TEXT, call TEXT, event TEXT,
    shown BLOB, allowed_until REAL, used_at REAL, used_by TEXT
)"""


class RecordError(Exception):
    """Its message is for the user."""


class Entry(msgspec.Struct):
    """Every text is masked, and on one line."""

    id: str
    time: float
    verdict: str
    host: str
    session_id: str
    agent_id: str
    project: str
    cwd: str | None
    tool: str | None
    call: str
    """The command or the file; of a turn that was sent back, the reply."""
    detectors: list[str]
    reason: str
    allowed_until: float | None = None
    used_at: float | None = None


def note_decision(
    decision: Decision, span: Span, *, host: str, session_id: str, folder: str
) -> str | None:
    """The new entry's id, or None if the record cannot be written. The decision stands anyway."""
    project, is_call = project_root(folder), decision.verdict != "send_back"
    entry = Entry(
        id=os.urandom(4).hex(),
        time=time.time(),
        verdict=decision.verdict,
        host=host,
        session_id=_line(session_id),
        agent_id=_line(span.agent_id),
        project=_line(project),
        cwd=span.cwd and _line(span.cwd),
        tool=_line(span.name) if is_call else None,
        call=_line(describe(span).removeprefix(f"{span.name}: "), _LONGEST_TEXT),
        detectors=[issue.type for issue in decision.issues],
        reason=_line((decision.message or "").removeprefix("Pisama: "), _LONGEST_TEXT),
    )
    call = _fingerprint(span) if is_call else None
    event = _checksum(session_id, span.span_id, decision.verdict, call or entry.call)
    try:
        with _opened() as record:
            query = "SELECT id FROM entries WHERE event = ? AND time > ? AND used_at IS NULL"
            if known := record.execute(query, (event, _just_now())).fetchone():
                return str(known[0])
            row = entry.id, entry.time, _checksum(project), call, event, msgspec.json.encode(entry)
            columns = "id, time, project, call, event, shown"
            added = record.execute(f"INSERT INTO entries ({columns}) VALUES (?,?,?,?,?,?)", row)
            oldest = (added.lastrowid or 0) - _MOST_ENTRIES
            record.execute("DELETE FROM entries WHERE number <= ?", (oldest,))
    except RecordError:
        return None
    return entry.id


def take_allowance(span: Span, *, session_id: str, folder: str) -> bool:
    """Whether the user has allowed exactly this call here. That uses the allowance up."""
    if not os.path.exists(record_path()):
        return False
    event, now = _checksum(session_id, span.span_id), time.time()
    this_call = _checksum(project_root(folder)), _fingerprint(span)
    try:
        with _opened() as record:
            row = record.execute(
                "SELECT number, used_at FROM entries WHERE project = ? AND call = ?"
                " AND (used_at IS NULL AND allowed_until > ? OR used_by = ? AND used_at > ?)"
                " ORDER BY used_at IS NULL",
                (*this_call, now, event, _just_now()),
            ).fetchone()
            if row and row[1] is None:
                update = "UPDATE entries SET used_at = ?, used_by = ? WHERE number = ?"
                record.execute(update, (now, event, row[0]))
    except RecordError:
        return False
    return row is not None


def how_to_allow(entry_id: str) -> str:
    """For the user. The model is never told."""
    return f"To let this call through once, run `pisama guard allow {entry_id}` in a terminal."


def allow(entry_id: str) -> Entry:
    """Let the call of this entry through once. To allow it twice is to allow it once."""
    with _opened() as record:
        query = "SELECT project, call, shown FROM entries WHERE id = ?"
        row = record.execute(query, (_line(entry_id).lower(),)).fetchone()
        if row is None:
            raise RecordError(f"No entry has the id {entry_id!r}. `pisama guard log` lists them.")
        project, call, shown = row
        if call is None:
            raise RecordError(f"{entry_id} is a turn that was sent back: it has no call to allow.")
        entry = _entry(shown, time.time() + ALLOWANCE_MINUTES * 60, None)
        unused = "project = ? AND call = ? AND used_at IS NULL"
        record.execute(f"UPDATE entries SET allowed_until = NULL WHERE {unused}", (project, call))
        update = "UPDATE entries SET allowed_until = ?, used_at = NULL, used_by = NULL WHERE id = ?"
        record.execute(update, (entry.allowed_until, entry.id))
    return entry


def entries(folder: str | None = None) -> list[Entry]:
    """Those of this folder's project, or else all. The oldest first."""
    if not os.path.exists(record_path()):
        return []
    project = folder and _checksum(project_root(folder))
    query = "SELECT shown, allowed_until, used_at FROM entries WHERE project = coalesce(?, project)"
    with _opened() as record:
        return [_entry(*row) for row in record.execute(f"{query} ORDER BY number", (project,))]


def record_path() -> str:
    return os.path.join(state_folder(), _NAME)


@contextmanager
def _opened() -> Iterator[sqlite3.Connection]:
    """Locked while it is open, and saved when the block ends."""
    path = record_path()
    try:
        if not os.path.exists(path):  # Closing any descriptor would drop this process's locks.
            private_folder()
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        with closing(sqlite3.connect(path, timeout=_LOCK_SECONDS, isolation_level=None)) as record:
            record.execute("PRAGMA synchronous = OFF")  # A refusal does not wait for the disk.
            record.execute("BEGIN IMMEDIATE")
            record.execute(_TABLE)
            yield record
            record.execute("COMMIT")
    except (OSError, sqlite3.OperationalError) as error:
        raise RecordError(f"{path}: cannot be used: {error}") from None
    except (sqlite3.Error, msgspec.DecodeError) as error:
        raise RecordError(f"{path} is damaged ({error}). Delete it to start anew.") from None


def _entry(shown: bytes, allowed_until: float | None, used_at: float | None) -> Entry:
    entry = msgspec.json.decode(shown, type=Entry)
    entry.allowed_until, entry.used_at = allowed_until, used_at
    return entry


def _just_now() -> float:
    return time.time() - _SAME_EVENT_SECONDS


def _line(text: str, width: int = _LONGEST_NAME) -> str:
    return excerpt(text, width).encode(errors="replace").decode()  # Half a surrogate pair.


def _fingerprint(span: Span) -> str:
    """The same for a retry with another description, but not with a command spaced otherwise."""
    return _checksum(call_key(span), (span.command or "").strip())


def _checksum(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()[:32]
