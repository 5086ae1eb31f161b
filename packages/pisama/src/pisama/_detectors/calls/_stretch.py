"""Calls that differ from each other, and together make one finding."""

from collections import deque

from pisama._model import Evidence, Span
from pisama._text.evidence import cite

_MOST_NAMED = 200


class Stretch:
    def __init__(self, first: Span) -> None:
        self.first = self.latest = first
        self.length = 0
        self._ids: deque[str] = deque(maxlen=_MOST_NAMED)

    def add(self, span: Span) -> None:
        self.latest = span
        self.length += 1
        self._ids.append(span.span_id)

    def evidence(self) -> list[Evidence]:
        """It names all the calls, so that no other finding reports a part of them again."""
        latest = cite(self.latest, "the latest of them")
        latest["span_ids"] = list(reversed(self._ids))
        return [
            cite(self.first, "the first of these calls"),
            latest,
            cite(self.latest, "its result", result=True),
        ]
