"""Repeats and cycles in any sequence of keys, in constant time a key."""

from collections import OrderedDict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

MEMORY = 256


@dataclass(slots=True)
class _Seen:
    last: int
    """The position of the latest occurrence."""
    streak: int = 1
    """Occurrences since something new happened."""
    earlier: int = -1
    """The position of the last occurrence before that streak."""


class Repeats:
    """Counts how often each key has come round while nothing new happened.

    A key is new when it is not among the last `memory` distinct ones. So a repeat, a cycle of any
    length up to that, and a shuffle of a few keys all count, and any new key starts afresh.
    """

    def __init__(self, memory: int = MEMORY) -> None:
        self._memory = memory
        self._seen: OrderedDict[Hashable, _Seen] = OrderedDict()
        self._once: OrderedDict[Hashable, int] = OrderedDict()
        self._position = self._news = -1

    def add(self, key: Hashable) -> int:
        """Take in the next key, and give its count."""
        self._position += 1
        if seen := self._seen.get(key):
            if seen.last < self._news:
                seen.streak, seen.earlier = 0, seen.last
            seen.streak, seen.last = seen.streak + 1, self._position
            self._seen.move_to_end(key)
            self._once.pop(key, None)
        else:
            self._news = self._once[key] = self._position
            self._seen[key] = _Seen(self._position)
            if len(self._seen) > self._memory:
                self._once.pop(self._seen.popitem(last=False)[0], None)
            return 1
        return self.count(key)

    @property
    def fresh(self) -> bool:
        """Whether the latest key was new."""
        return self._news == self._position

    def count(self, key: Hashable) -> int:
        seen = self._seen.get(key)
        if seen is None or seen.last < self._news:
            return 0
        # The first lap of a cycle was new at the time; it counts once all of it has come again.
        return seen.streak + (seen.earlier > next(reversed(self._once.values()), -1))

    def circling(self) -> list[Hashable]:
        """The keys that have come round since the last new one, the longest unseen first."""
        keys = []
        for key in reversed(self._seen):
            if self._seen[key].last <= self._news:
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
    start = most = 0
    for position, key in enumerate([*sequence, object()]):  # The last, being new, ends any loop.
        count = repeats.add(key)
        if repeats.fresh:
            if most >= laps:
                members, floor = set(sequence[start + 1 : position]), loops[-1].end if loops else -1
                start += 1
                while start - 1 > floor and sequence[start - 1] in members:  # The first lap.
                    start -= 1
                loops.append(Loop(start, position - 1, most, len(members)))
            start, most = position, 0
        most = max(most, count)
    return loops
