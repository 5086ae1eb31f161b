"""The same mistake, or the same refusal, across sessions."""

from collections.abc import Iterator

from pisama.plugin import Issue, Trace
from pisama_claude_code._insights.sightings import History, Sighting


class Mistake(Sighting, kw_only=True):
    """A call that failed or was refused."""


def take(trace: Trace) -> list[Mistake]:
    return []


def lessons(history: History, sightings: list[Mistake]) -> Iterator[Issue]:
    yield from ()
