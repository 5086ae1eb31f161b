"""A journal in a file, for a host that starts a new process for each event."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from pisama._live.journal import AgentState, Journal, OpenCall
from pisama._model import Issue, Moment, Span
from pisama._model.clipping import Clipper
from pisama._model.live import Step
from pisama._text.sameness import call_key, result_key
from pisama._text.scrubbing import scrub_trace

_VERSION = 1
_LOCK_SECONDS = 10
_KEPT_CHARACTERS = 4_000
_MASKED_CHARACTERS = 4 * _KEPT_CHARACTERS


class _Stored(msgspec.Struct):
    """Steps and calls name a span by its position in `spans`."""

    spans: list[Span]
    steps: list[tuple[int, Moment, int, int]]
    kept: int
    open_calls: list[tuple[int, list[Issue]]]
    finished_calls: list[tuple[str, str]]
    turns: dict[str, str | None]
    notes: dict[str, Any]


@contextmanager
def open_journal(path: str | os.PathLike[str]) -> Iterator[Journal]:
    """A session's journal, locked while it is open and saved when the block ends.

    SQLite gives the lock, and leaves the file whole if the process is killed. The file is private,
    and holds texts masked and shortened.
    """
    Path(path).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not os.path.exists(path):  # Closing any descriptor would drop this process's locks on it.
        Path(path).touch(mode=0o600)
    with closing(sqlite3.connect(path, _LOCK_SECONDS, isolation_level=None)) as database:
        try:
            journal = _lock_and_read(database)
        except (sqlite3.Error, ValueError, msgspec.ValidationError) as error:
            raise ValueError(f"{path}: cannot be used as a journal: {error}") from None
        saved_notes = json.dumps(journal.notes)
        saved_steps = journal.steps[-1].number if journal.steps else 0
        yield journal
        if json.dumps(journal.notes) != saved_notes:
            journal.notes = scrub_trace(journal.notes)
        content = _encode(journal, saved_steps)
        database.execute("REPLACE INTO journal VALUES (?, ?)", (_VERSION, content))
        database.execute("COMMIT")


def _lock_and_read(database: sqlite3.Connection) -> Journal:
    database.execute("PRAGMA synchronous = OFF")  # No session outlives a power cut.
    database.execute("BEGIN IMMEDIATE")
    database.execute("CREATE TABLE IF NOT EXISTS journal (version PRIMARY KEY, content)")
    row = database.execute("SELECT version, content FROM journal").fetchone()
    if row is None:
        return Journal()
    if row[0] != _VERSION:
        raise ValueError(f"its version is {row[0]}, and this release reads {_VERSION}")
    return _decode(row[1])


def _decode(content: str) -> Journal:
    stored = msgspec.convert(json.loads(content), _Stored)
    journal, spans = Journal(), stored.spans
    steps = [Step(number, moment, spans[at], size) for number, moment, at, size in stored.steps]
    journal.restore(steps, kept=stored.kept)
    journal.notes = stored.notes
    journal.agents.update((agent_id, AgentState(turn)) for agent_id, turn in stored.turns.items())
    journal.calls.update(dict.fromkeys(stored.finished_calls))
    for at, issues in stored.open_calls:
        journal.note_call(spans[at], OpenCall(spans[at], issues))
    return journal


def _encode(journal: Journal, saved_steps: int) -> str:
    open_calls = [call for call in journal.calls.values() if call]
    spans = {id(step.span): step.span for step in journal.steps}
    spans |= {id(call.span): call.span for call in open_calls}
    positions = {key: position for position, key in enumerate(spans)}
    changed = {id(step.span) for step in journal.steps if step.number > saved_steps}
    stored = _Stored(
        spans=[_condensed(span) if key in changed else span for key, span in spans.items()],
        steps=[
            (step.number, step.moment, positions[id(step.span)], min(step.size, _KEPT_CHARACTERS))
            for step in journal.steps
        ],
        kept=journal.kept,
        open_calls=[(positions[id(call.span)], call.issues) for call in open_calls],
        finished_calls=[key for key, call in journal.calls.items() if call is None],
        turns={agent_id: state.turn_id for agent_id, state in journal.agents.items()},
        notes=journal.notes,
    )
    # A host may send half of a surrogate pair, or NaN. The JSON of msgspec takes neither.
    return json.dumps(msgspec.to_builtins(stored), separators=(",", ":"))


def _condensed(span: Span) -> Span:
    """A copy to store. Its digests still tell the whole input and result from any other."""
    return replace(
        span,
        call_digest=call_key(span),
        result_digest=result_key(span) if span.is_complete else None,
        input_data=_safe(span.input_data),
        output_data=_safe(span.output_data),
        attributes=_safe(span.attributes),
        error_message=_safe(span.error_message),
        command=_safe(span.command),
        path=_safe(span.path),
        name=_safe(span.name),
        cwd=_safe(span.cwd),
    )


def _safe(value: Any) -> Any:
    # Mask more than is kept: a secret cut in half would no longer match.
    masked = scrub_trace(Clipper(_MASKED_CHARACTERS).clip(value))
    return Clipper(_KEPT_CHARACTERS).clip(masked)
