"""A journal in a file, for a host that starts a new process for each event.

SQLite gives the lock, and leaves the file whole if the process is killed. An event reads and
writes a small index, writes the row of its own span, and reads other rows only if a rule looks.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any
from zlib import crc32

from pisama._live.journal import AgentState, Journal, OpenCall
from pisama._live.stored_spans import StoredSpan, masked, summary_and_row
from pisama._model import Issue, Moment
from pisama._model.live import Step

VERSION = 2
WAS_DAMAGED = "was_damaged"
"""In the notes of a journal that has healed."""
_INDEX, _NOTES = -1, 0
"""The keys of the parts that are no span."""
_LOCK_SECONDS = 10
_HEALING_LOCK = ".healing"
_MOMENTS = {moment.value: moment for moment in Moment}
_BAD_CONTENT = (ValueError, TypeError, LookupError, AttributeError)


class _UnusableError(ValueError):
    """The file is damaged, of another version, or no journal."""


@contextmanager
def open_journal(path: str | os.PathLike[str], *, heal: bool = False) -> Iterator[Journal]:
    """A session's journal, locked while it is open and saved when the block ends.

    The file is private, and holds texts masked and shortened. Read its spans inside the block.
    One that is no journal raises `ValueError` or, with `heal`, is emptied. One that cannot be
    locked or written raises `OSError`.
    """
    path = os.fspath(path)
    try:
        file = _File(path)
    except _UnusableError:
        if not heal:
            raise
        file = _healed(path)
    try:
        with closing(file.database):
            yield file.journal
            file.save()
    except _UnusableError:
        if not heal:
            raise
        with _healing_lock(path), closing((file := _emptied(path)).database):
            file.save()


def _healed(path: str) -> "_File":
    with _healing_lock(path):
        try:
            return _File(path)  # A hook beside this one may have healed it, and added its event.
        except _UnusableError:
            return _emptied(path)


def _emptied(path: str) -> "_File":
    os.truncate(path, 0)
    file = _File(path)
    file.journal.notes[WAS_DAMAGED] = True
    return file


def _healing_lock(path: str) -> closing[sqlite3.Connection]:
    """On an empty file beside it, as SQLite cannot lock a damaged one."""
    with _explained(path):
        return closing(_locked(os.path.join(os.path.dirname(path), _HEALING_LOCK)))


def _locked(path: str) -> sqlite3.Connection:
    if not os.path.exists(path):  # Closing any descriptor would drop this process's locks on it.
        os.makedirs(os.path.dirname(path) or ".", mode=0o700, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    database = sqlite3.connect(path, timeout=_LOCK_SECONDS, isolation_level=None)
    try:
        database.execute("PRAGMA synchronous = OFF")  # No session outlives a power cut.
        database.execute("BEGIN IMMEDIATE")
    except sqlite3.Error:
        database.close()
        raise
    return database


@contextmanager
def _explained(path: str) -> Iterator[None]:
    """Tells a file that is worth keeping, but locked or on a full disk, from one that is not."""
    try:
        yield
    except (sqlite3.Error, *_BAD_CONTENT) as error:
        passing = ("locked", "disk is full", "I/O error", "readonly", "unable to open")
        if isinstance(error, sqlite3.OperationalError) and any(s in str(error) for s in passing):
            raise OSError(f"{path}: the journal cannot be used now: {error}") from None
        raise _UnusableError(f"{path}: cannot be used as a journal: {error}") from None


class _File:
    """A locked file, and the journal that it holds.

    A span's key is the number of its first step in the file. The index names spans by their keys.
    """

    def __init__(self, path: str) -> None:
        self._path = path
        self.journal = Journal()
        self._stored: dict[int, StoredSpan] = {}
        self._keys: dict[int, int] = {}
        """By the `id` of each span."""
        self._summaries: dict[int, list[Any]] = {}
        self._saved_notes: dict[str, Any] = {}
        self._damage: Exception | None = None
        with _explained(path):
            self.database = _locked(path)
            try:
                self._read()
            except BaseException:
                self.database.close()
                raise
        self._last_step = self.journal.steps[-1].number if self.journal.steps else 0

    def _read(self) -> None:
        run = self.database.execute
        if not run("SELECT 1 FROM sqlite_master").fetchone():
            run(f"PRAGMA user_version = {VERSION}")
            run("CREATE TABLE parts (key INTEGER PRIMARY KEY, json, checksum)")
        (version,) = run("PRAGMA user_version").fetchone()
        if version != VERSION:
            raise ValueError(f"its version is {version}, and this release reads {VERSION}")
        if run("SELECT 1 FROM parts LIMIT 1").fetchone():
            self._restore(self._part(_INDEX))
            self.journal.notes, self._saved_notes = self._part(_NOTES), self._part(_NOTES)

    def _part(self, key: int) -> dict[str, Any]:
        found = self.database.execute("SELECT json, checksum FROM parts WHERE key = ?", (key,))
        text, checksum = found.fetchone()
        if checksum != crc32(text.encode()):  # SQLite does not notice a changed byte.
            raise ValueError("its content is damaged")
        part: dict[str, Any] = json.loads(text)
        return part

    def _restore(self, index: dict[str, Any]) -> None:
        journal, read_row = self.journal, self._row
        self._summaries = dict(zip(index["keys"], index["summaries"], strict=True))
        spans = {key: StoredSpan.of(key, each, read_row) for key, each in self._summaries.items()}
        self._stored, self._keys = spans, {id(span): key for key, span in spans.items()}
        numbers, moments, keys, sizes = index["steps"]
        in_order = map(spans.__getitem__, keys)
        steps = list(map(Step, numbers, map(_MOMENTS.__getitem__, moments), in_order, sizes))
        journal.restore(steps, kept=int(index["kept"]))
        journal.agents.update((name, AgentState(turn)) for name, turn in index["turns"].items())
        journal.calls.update(dict.fromkeys(map(tuple, index["calls"])))
        for key, issues in index["open_calls"]:
            journal.note_call(spans[key], OpenCall(spans[key], [Issue(**each) for each in issues]))

    def _row(self, key: int) -> dict[str, Any]:
        """Empty if it is damaged: the event is still judged, and `save` then tells."""
        try:
            return self._part(key)
        except sqlite3.ProgrammingError:
            raise RuntimeError("a journal's spans must be read while it is open") from None
        except (sqlite3.Error, *_BAD_CONTENT) as error:
            self._damage = error
            return {}

    def save(self) -> None:
        parts = {}
        new_steps = (step for step in self.journal.steps if step.number > self._last_step)
        for step in new_steps:
            key = self._keys.setdefault(id(step.span), step.number)
            saved = self._row(key) if key in self._stored else {}
            self._summaries[key], parts[key] = summary_and_row(step.span, saved)
        parts[_INDEX], parts[_NOTES] = self._index(), self._masked_notes()
        texts = {key: _json(part) for key, part in parts.items()}
        rows = [(key, text, crc32(text.encode())) for key, text in texts.items()]
        forgotten = self._summaries.keys() - parts[_INDEX]["keys"]
        with _explained(self._path):
            if self._damage:
                raise self._damage
            self.database.executemany("REPLACE INTO parts VALUES (?, ?, ?)", rows)
            self.database.executemany("DELETE FROM parts WHERE key = ?", zip(forgotten))
            self.database.execute("COMMIT")

    def _index(self) -> dict[str, Any]:
        journal, key_of = self.journal, self._keys
        steps = journal.steps
        in_order = [key_of[id(step.span)] for step in steps]
        open_calls = [
            (key_of[id(call.span)], [vars(issue) for issue in call.issues])
            for call in journal.calls.values()
            if call and id(call.span) in key_of
        ]
        keys = list({*in_order, *(key for key, _ in open_calls)})
        return {
            "keys": keys,
            "summaries": [self._summaries[key] for key in keys],
            "steps": [  # In columns, which JSON reads and writes faster.
                [step.number for step in steps],
                [step.moment for step in steps],
                in_order,
                [step.size for step in steps],
            ],
            "kept": journal.kept,
            "turns": {name: state.turn_id for name, state in journal.agents.items()},
            "calls": list(journal.calls),
            "open_calls": open_calls,
        }

    def _masked_notes(self) -> dict[str, Any]:
        notes, saved = self.journal.notes, self._saved_notes
        changed = {name: note for name, note in notes.items() if note != saved.get(name)}
        texts = {name: note for name, note in changed.items() if '"' in _json(note)}
        return notes | masked(texts) if texts else notes


def _json(value: object) -> str:
    # A host may send half of a surrogate pair, or NaN. The JSON of msgspec takes neither.
    return json.dumps(value, separators=(",", ":"), check_circular=False)
