"""Edits to the text of a JSON file that leave every other byte as it is.

`remove` undoes `append` exactly, whatever the file's layout and comments.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

Place = tuple[str | int, ...]
"""The keys and positions that lead to a value."""

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*"|(//[^\r\n]*|/\*.*?\*/)', re.DOTALL)
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\\n]|\\.)*"|(NaN|-?Infinity)')
_BETWEEN = re.compile(r"[\s,:]*")
_INDENT = re.compile(r'\n([ \t]+)"')
_BLANKS = " \t\r\n"
BOM = "\ufeff"


@dataclass
class _Item:
    start: int
    """Of its key, in an object."""
    value_start: int
    end: int
    key: str | int


class JsonText:
    """Raises `json.JSONDecodeError` for a text that does not parse."""

    def __init__(self, text: str, *, has_comments: bool = False) -> None:
        self._has_comments = has_comments
        self._set(text)
        for found in _STRING_OR_CONSTANT.finditer(self._plain):
            if found[1]:  # Python reads these, and no host does.
                raise json.JSONDecodeError(f"{found[1]} is not JSON", text, found.start())
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._indent = found_indent[1] if (found_indent := _INDENT.search(text)) else "  "
        self._is_one_line = bool(self.value) and "\n" not in self._plain.strip()

    def _set(self, text: str) -> None:
        self.text = text
        # The same offsets, with blanks for what the JSON parser would not take.
        self._plain = " " + text[1:] if text.startswith(BOM) else text
        if self._has_comments:
            self._plain = _STRING_OR_COMMENT.sub(_blank_comment, self._plain)
        self.value: Any = json.loads(self._plain)

    def line_of(self, place: Place) -> int:
        return self.text.count("\n", 0, self._find(place).start) + 1

    def inside(self, place: Place) -> str:
        """What stands between the brackets of an object or array."""
        container = self._find(place)
        return self.text[container.value_start + 1 : container.end - 1]

    def set_inside(self, place: Place, text: str) -> None:
        container = self._find(place)
        self._splice(container.value_start + 1, container.end - 1, text)

    def append(self, place: Place, value: object, key: str | None = None) -> None:
        """Add to the end of an array or, with a key, of an object."""
        container, depth = self._find(place), len(place)
        items, closing = self._items(container), container.end - 1
        label = "" if key is None else f"{json.dumps(key)}: "
        added = self._line_break(depth + 1) + label + self._written(value, depth + 1)
        at = len(self.text[:closing].rstrip(_BLANKS))  # After a comment on the last item.
        if items:
            self._splice(items[-1].end, at, f",{self.text[items[-1].end : at]}{added}")
        elif at == container.value_start + 1:
            self._splice(at, closing, added + self._line_break(depth))
        else:
            self._splice(at, at, added)

    def replace(self, place: Place, value: object) -> None:
        item = self._find(place)
        self._splice(item.value_start, item.end, self._written(value, len(place)))

    def remove(self, place: Place) -> None:
        items, item = self._items(self._find(place[:-1])), self._find(place)
        text, position = self.text, items.index(item)
        start = len(text[: item.start].rstrip(_BLANKS))
        ends_a_comment = self._plain[start - 1] != text[start - 1]
        if ends_a_comment and not text[item.end :].lstrip(" \t,").startswith(("\r", "\n")):
            start = start if text[:start].endswith("*/") else item.start
        if position < len(items) - 1:
            comma = self._plain.index(",", item.end)
            self._splice(start, comma + 1, text[item.end : comma].rstrip(" \t"))
        elif position:
            comma = self._plain.rindex(",", 0, item.start)
            self._splice(comma, item.end, text[comma + 1 : start])
        else:
            self._splice(start, item.end, "")

    def _splice(self, start: int, end: int, text: str) -> None:
        self._set(self.text[:start] + text + self.text[end:])

    def _line_break(self, depth: int) -> str:
        return "" if self._is_one_line else self._newline + self._indent * depth

    def _written(self, value: object, depth: int) -> str:
        text = json.dumps(value, indent=None if self._is_one_line else self._indent)
        return text.replace("\n", self._line_break(depth))

    def _find(self, place: Place) -> _Item:
        start = self._next(0)
        found = _Item(start, start, len(self._plain.rstrip()), "")
        for key in place:
            # Of two equal keys, parsers take the last.
            found = [item for item in self._items(found) if item.key == key][-1]
        return found

    def _items(self, container: _Item) -> list[_Item]:
        decode = json.JSONDecoder().raw_decode
        items: list[_Item] = []
        at = self._next(container.value_start + 1)
        while at < container.end - 1:
            key, value_start = len(items), at
            if self._plain[container.value_start] == "{":
                key, key_end = decode(self._plain, at)
                value_start = self._next(key_end)
            items.append(_Item(at, value_start, decode(self._plain, value_start)[1], key))
            at = self._next(items[-1].end)
        return items

    def _next(self, at: int) -> int:
        between = _BETWEEN.match(self._plain, at)
        return between.end() if between else at


def _blank_comment(found: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0]
