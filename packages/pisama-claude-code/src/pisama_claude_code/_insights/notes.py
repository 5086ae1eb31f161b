"""The kinds of lesson: what each takes from a session, and what each makes of a project."""

import os
from collections.abc import Iterable, Iterator
from typing import TypeVar

import msgspec

from pisama.plugin import Issue, Trace, mask
from pisama_claude_code._insights import mistakes
from pisama_claude_code._insights.sightings import History, Place, Session, Sighting

_Sighting = TypeVar("_Sighting", bound=Sighting)


class Notes(msgspec.Struct):
    folder: str
    mistakes: list[mistakes.Mistake]


def take_notes(trace: Trace) -> Notes:
    return Notes(mask(trace.metadata.custom.get("cwd") or ""), mistakes.take(trace))


def lessons_of(history: History, notes: dict[Session, Notes]) -> Iterator[Issue]:
    own = [notes[session] for session in history.sessions]
    yield from mistakes.lessons(history, _once(each.mistakes for each in own))


def locate(notes: Notes, file: str) -> None:
    """Tell each place which session it is in. The notes themselves do not depend on the path."""
    for at in _places(notes):
        at.session = file
        at.file = os.path.join(os.path.dirname(file), at.file) if at.file else file


def _places(value: object) -> Iterator[Place]:
    if isinstance(value, Place):
        yield value
    elif isinstance(value, msgspec.Struct):
        yield from _places(msgspec.structs.astuple(value))
    elif isinstance(value, list | tuple):
        for item in value:
            if isinstance(item, msgspec.Struct | list | tuple):
                yield from _places(item)


def _once(sessions: Iterable[list[_Sighting]]) -> list[_Sighting]:
    """What a fork repeats stays with the earliest session."""
    first: dict[object, _Sighting] = {}
    for sightings in sessions:
        for each in sightings:
            first.setdefault(each.identity, each)
    return list(first.values())
