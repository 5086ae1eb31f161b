"""Repeats and cycles in any sequence of keys, in constant time a key."""

from collections import OrderedDict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

MEMORY = 256
_NOWHERE = -1
"""A position before the first."""


@dataclass(slots=True)
class _Seen:
    last: int
    """The position of the latest occurrence."""
    streak: int = 1
    """Occurrences since something new happened."""
    before_streak: int = _NOWHERE
    """The position of the last occurrence before that streak."""


class Repeats:
    """Counts how often each key has come round while nothing new happened.

    A key is new when it is not among the last `memory` distinct ones. So a repeat, a cycle of any
    length up to that, and a shuffle of a few keys all count, and any new key starts afresh.
    """

    def __init__(self, memory: int = MEMORY) -> None:
        self._memory = memory
        self._seen: OrderedDict[Hashable, _Seen] = OrderedDict()
        """The longest unseen first."""
        self._seen_once: OrderedDict[Hashable, int] = OrderedDict()
        """The position of each key that has not come again."""
        self._position = _NOWHERE
        self._last_new = _NOWHERE

    def add(self, key: Hashable) -> int:
        """Take in the next key, and give its count."""
        self._position += 1
        seen = self._seen.get(key)
        if seen is None:
            self._add_new(key)
            return 1
        if seen.last < self._last_new:
            seen.streak, seen.before_streak = 0, seen.last
        seen.streak += 1
        seen.last = self._position
        self._seen.move_to_end(key)
        self._seen_once.pop(key, None)
        return self.count(key)

    def _add_new(self, key: Hashable) -> None:
        self._last_new = self._seen_once[key] = self._position
        self._seen[key] = _Seen(self._position)
        if len(self._seen) > self._memory:
            forgotten, _ = self._seen.popitem(last=False)
            self._seen_once.pop(forgotten, None)

    @property
    def fresh(self) -> bool:
        """Whether the latest key was new."""
        return self._last_new == self._position

    def count(self, key: Hashable) -> int:
        seen = self._seen.get(key)
        if seen is None or seen.last < self._last_new:
            return 0
        # The first lap of a cycle was new at the time. It counts once all of it has come again.
        last_one_off = next(reversed(self._seen_once.values()), _NOWHERE)
        first_lap_counts = seen.before_streak > last_one_off
        return seen.streak + 1 if first_lap_counts else seen.streak

    def circling(self) -> list[Hashable]:
        """The keys that have come round since the last new one, the longest unseen first."""
        keys = []
        for key, seen in reversed(self._seen.items()):
            if seen.last <= self._last_new:
                break
            keys.append(key)
        return keys[::-1]


@dataclass(slots=True)
class Loop:
    """A stretch of a sequence in which nothing new happens. Positions count from 0."""

    start: int
    end: int
    """The position of its last key."""
    laps: int
    """How often its most frequent key occurs."""
    period: int
    """How many distinct keys it has: 1 for a plain repeat."""


def find_loops(keys: Iterable[Hashable], laps: int, memory: int = MEMORY) -> list[Loop]:
    """The stretches in which some key comes round at least `laps` times (2 or more)."""
    sequence = list(keys)
    repeats = Repeats(memory)
    loops: list[Loop] = []
    last_new = most_laps = 0
    for position, key in enumerate([*sequence, object()]):  # The last, being new, ends any loop.
        count = repeats.add(key)
        if repeats.fresh:
            if most_laps >= laps:
                members = set(sequence[last_new + 1 : position])
                earliest = loops[-1].end + 1 if loops else 0
                start = _start_of_first_lap(sequence, members, last_new + 1, earliest)
                loops.append(Loop(start, end=position - 1, laps=most_laps, period=len(members)))
            last_new, most_laps = position, 0
        most_laps = max(most_laps, count)
    return loops


def _start_of_first_lap(
    sequence: list[Hashable], members: set[Hashable], first_repeat: int, earliest: int
) -> int:
    start = first_repeat
    while start > earliest and sequence[start - 1] in members:
        start -= 1
    return start
