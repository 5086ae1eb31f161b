"""A text as the finders read it, and what they find in it."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Literal, NamedTuple

from pisama._model.patterns import LazyPattern

Kind = Literal["token", "jwt", "auth", "redacted", "email", "ssn", "card", "phone", "ip"]

# It starts with one set of characters, which the search skips to quickly.
_ESCAPE = LazyPattern(
    r"[\x1b\\%](?:(?<=\x1b)\[[\d;]{0,40}[mK]|(?<=%)(?P<percent>2[26CF]|3[ADF])"
    r"|(?<=\\)\\{0,3}(?:(?:u001[bB]|x1[bB]|033|e)\[[\d;]{0,40}[mK]"
    r"|(?P<letter>[nrt])|u00(?P<code>[2-7][\da-fA-F])))"
)
_ESCAPED = {"n": "\n", "r": "\n", "t": "\t"}


class Secret(NamedTuple):
    start: int
    end: int
    kind: Kind
    is_guess: bool = False
    """It only looks random, as an id might."""


class Text:
    """Without colour codes, and with the escapes undone that hide where a word starts."""

    def __init__(self, original: str) -> None:
        self._places: list[int] = []
        self._shifts: list[int] = []
        has_escapes = "\\" in original or "\x1b" in original or "%" in original
        self.plain = self._unescape(original) if has_escapes else original
        self.ascii = self.plain.encode("ascii", "replace")
        """A byte for each character, so that positions carry over."""
        self.lower = self.ascii.lower().decode()

    def _unescape(self, original: str) -> str:
        parts: list[str] = []
        position = shift = 0
        for escape in _ESCAPE.finditer(original):
            code = escape["code"] or escape["percent"]
            meaning = chr(int(code, 16)) if code else _ESCAPED.get(escape["letter"], "")
            parts += original[position : escape.start()], meaning
            position = escape.end()
            shift += len(escape[0]) - len(meaning)
            self._places.append(position - shift)
            self._shifts.append(shift)
        return "".join(parts) + original[position:]

    def in_original(self, secret: Secret) -> Secret:
        if not self._places:
            return secret
        return secret._replace(start=self._original(secret.start), end=self._original(secret.end))

    def _original(self, position: int) -> int:
        index = bisect_right(self._places, position)
        return position + (self._shifts[index - 1] if index else 0)

    def places(self, sign: str) -> Iterator[int]:
        """Where a sign, given in lower case, starts."""
        position = self.lower.find(sign)
        while position >= 0:
            yield position
            position = self.lower.find(sign, position + len(sign))

    def before(self, position: int, length: int) -> str:
        return self.plain[max(position - length, 0) : position]
