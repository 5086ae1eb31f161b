"""Whole records on a line of JSONL that is not valid as a whole.

A writer that dies leaves a stub with no newline, and the next record lands behind it. Two writers
put two records on one line, and a crash of the machine leaves NUL bytes before one.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_OBJECT_START = re.compile(r'\{\s*"')
_FILLER = " \t\r\n\0\ufeff,"
_BEFORE_A_VALUE = (":", ",", "[")
_MOST_FALSE_STARTS = 50
"""Each may read to the end of the line."""
_DECODER = json.JSONDecoder()


def salvage(line: bytes, neighbour: bytes) -> tuple[list[bytes], bool]:
    """The whole records, and whether they are all that the line holds.

    `neighbour` is a sound line of the same file, which shows what a record looks like.
    """
    text = line.decode("utf-8", "replace")
    content_end = len(text.rstrip(_FILLER))
    records = []
    is_all = True
    previous_end, in_debris = 0, False
    for start, end, value in _objects(text):
        gap, previous_end = text[previous_end:start], end
        in_debris = in_debris or bool(gap.strip(_FILLER))
        is_all = is_all and not in_debris
        may_be_inside_the_stub = in_debris and gap.rstrip().endswith(_BEFORE_A_VALUE)
        if may_be_inside_the_stub and not (end == content_end and _resembles(value, neighbour)):
            continue
        records.append(text[start:end].encode())
        in_debris = False
    return records, is_all and bool(records) and previous_end == content_end


def _objects(text: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """The outermost objects that are valid, with their start and end."""
    position = false_starts = 0
    while false_starts < _MOST_FALSE_STARTS and (match := _OBJECT_START.search(text, position)):
        try:
            value, position = _DECODER.raw_decode(text, match.start())
        except ValueError:
            position = match.start() + 1
            false_starts += 1
        else:
            yield match.start(), position, value


def _resembles(value: dict[str, Any], neighbour: bytes) -> bool:
    """Records share most of their keys. A part of one may share a `type` or an `id`."""
    with suppress(ValueError):
        if isinstance(record := json.loads(neighbour), dict):
            shared = len(value.keys() & record.keys())
            return shared > 1 and 2 * shared > len(value)
    return False
