"""Copies of data of a bounded size, however large or deep the original is."""

import zlib
from collections.abc import Iterable
from typing import Any

_ITEM_COST = 64
_SHORTEST_CUT = 4 * _ITEM_COST
_MOST_DIGESTED = 4_000_000
_PIECE = _MOST_DIGESTED // 100
_MAX_DEPTH = 20
_LONGEST_KEY = 500


class Clipper:
    """Copies data as plain JSON of about `room` characters.

    A long text keeps its ends, and a mark that tells it from other texts with the same ends.
    """

    def __init__(self, room: int) -> None:
        self._room = room

    def clip(self, value: Any, depth: int = 0) -> Any:
        self._room -= _ITEM_COST
        if isinstance(value, str):
            if len(value) > _SHORTEST_CUT and len(value) > self._room // 2:
                value = _ends_of(value, max(self._room // 2, _SHORTEST_CUT))
            self._room -= len(value)
            return value
        if isinstance(value, dict):
            return self._clip_items(value.items(), len(value), depth)
        if isinstance(value, (list, tuple)):
            return list(self._clip_items(enumerate(value), len(value), depth).values())
        if value is None or isinstance(value, (int, float)):
            return value
        return self.clip(str(value))

    def _clip_items(
        self, items: Iterable[tuple[Any, Any]], count: int, depth: int
    ) -> dict[str, Any]:
        copy = {}
        for key, item in items:
            if self._room < 0 or depth > _MAX_DEPTH:
                copy["cut"] = f"[cut from {count} items]"
                break
            name = str(key)
            if len(name) > _LONGEST_KEY:
                name = name[:_LONGEST_KEY]
            copy[name] = self.clip(item, depth + 1)
        return copy


def is_clipped(text: str) -> bool:
    """Whether a `Clipper` has left out the middle of it."""
    return "\n[cut from " in text


def _ends_of(text: str, most: int) -> str:
    mark = f"\n[cut from {len(text)} characters, {_checksum(text)}]\n"
    return text[: most // 2] + mark + text[-(most // 2) :]


def _checksum(text: str) -> int:
    """Piece by piece, as copies of megabytes cost more than the sum itself."""
    checksum = 0
    for start in range(0, min(len(text), _MOST_DIGESTED), _PIECE):
        checksum = zlib.crc32(text[start : start + _PIECE].encode(errors="replace"), checksum)
    return checksum
