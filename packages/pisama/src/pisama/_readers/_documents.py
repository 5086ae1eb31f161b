"""JSON texts that hold many records without being JSONL."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

_DECODER = json.JSONDecoder()
_NOT_BLANK = re.compile(r"\S")
_NEXT_RECORD = re.compile(r"^[{\[]", re.MULTILINE)
_END_OF_RECORD = re.compile(r"\n[}\]]|\n(?=[{\[])|\Z")


def array_items(content: bytes) -> list[msgspec.Raw] | None:
    """The items of an array, each still as text. None if it is no array in strict JSON."""
    encoding = json.detect_encoding(content)
    try:
        if encoding != "utf-8":
            content = content.decode(encoding).encode()
        return msgspec.json.decode(content, type=list[msgspec.Raw])
    except (ValueError, RecursionError):
        return None


def values_in_a_row(text: str) -> Iterator[tuple[int, Any]]:
    """Indented values one after another, as `jq .` and console exporters print them.

    Gives the line of each, and a `ValueError` in place of what stands between them.
    """
    position = counted = 0
    line = 1
    while found := _NOT_BLANK.search(text, position):
        start = found.start()
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, position = _value_at(text, start)
        except json.JSONDecodeError:
            following = _NEXT_RECORD.search(text, start + 1)
            value = ValueError("not valid JSON")
            position = following.start() if following else len(text)
        yield line, value


def _value_at(text: str, start: int) -> tuple[Any, int]:
    # An error counts the lines before it, so the decoder is given this record alone.
    end = _END_OF_RECORD.search(text, start)
    value, length = _DECODER.raw_decode(text[start : end.end() if end else None])
    return value, start + length
