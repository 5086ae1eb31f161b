"""The kinds of lesson: what each takes from a session, and what each makes of a project."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypeVar

import msgspec

from pisama.plugin import Issue, Trace
from pisama_claude_code._insights import findings, mistakes, spend, stalls, subagents
from pisama_claude_code._insights.sightings import History, Place, Sighting
from pisama_claude_code._projects.clues import Clues, clues_in

_Sighting = TypeVar("_Sighting", bound=Sighting)


class Notes(msgspec.Struct):
    clues: Clues
    mistakes: list[mistakes.Mistake]
    stalls: list[stalls.Stall]
    rewrites: list[spend.Rewrite]
    price_of_a_longer_life: float
    stretches: list[spend.Stretch]
    subagents: list[subagents.Run]
    findings: list[findings.Finding]
    """Added from the session's result, once the batch has settled which of them it reports."""


def take_notes(trace: Trace) -> Notes:
    rewrites, stretches = spend.take(trace)
    return Notes(
        clues=clues_in(trace),
        mistakes=mistakes.take(trace),
        stalls=stalls.take(trace),
        rewrites=rewrites,
        price_of_a_longer_life=spend.price_of_a_longer_life(trace, rewrites),
        stretches=stretches,
        subagents=subagents.take(trace),
        findings=[],
    )


def lessons_of(history: History, notes: list[Notes]) -> Iterator[Issue]:
    """`notes` are those of the history's sessions, in their order."""
    yield from mistakes.lessons(history, joined(each.mistakes for each in notes))
    yield from stalls.lessons(history, joined(each.stalls for each in notes))
    longer_life = sum(each.price_of_a_longer_life for each in notes)
    yield from spend.idle_lessons(history, joined(each.rewrites for each in notes), longer_life)
    yield from spend.context_lessons(history, joined(each.stretches for each in notes))
    failing = list(subagents.lessons(history, joined(each.subagents for each in notes)))
    yield from failing
    found = joined(each.findings for each in notes)
    told = "subagent_failure" if failing and not history.keep_all else None
    yield from findings.lessons(history, [finding for finding in found if finding.type != told])


def joined(sessions: Iterable[list[_Sighting]]) -> list[_Sighting]:
    return list(chain.from_iterable(sessions))


def drop_repeats(notes: list[Notes]) -> None:
    """What a fork repeats stays with the first of the sessions."""
    seen: set[object] = set()

    def unseen(sightings: list[_Sighting]) -> list[_Sighting]:
        by_key = {(type(each), each.at.scope, each.identity): each for each in sightings}
        new = [each for key, each in by_key.items() if key not in seen]
        seen.update(by_key)
        return new

    for each in notes:
        each.mistakes = unseen(each.mistakes)
        each.stalls = unseen(each.stalls)
        each.rewrites = unseen(each.rewrites)
        each.subagents = unseen(each.subagents)
        each.stretches = list(spend.without_requests(each.stretches, seen))


def locate(notes: Notes, file: str) -> None:
    """Tell each place which session it is in. The notes themselves do not depend on the path."""
    for at in _places(notes):
        at.session = file
        at.file = os.path.join(os.path.dirname(file), at.file) if at.file else file


def _places(notes: Notes) -> Iterator[Place]:
    kinds = notes.mistakes, notes.stalls, notes.rewrites, notes.stretches, notes.subagents
    yield from (each.at for sightings in kinds for each in sightings)
    yield from (each.fix.at for each in notes.mistakes if each.fix)
