"""A text as a model reads it: without escapes, markup, line folding or encodings."""

import base64
import html
import re
import string
from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress


def _decoded(run: str) -> str:
    """The sentence that a run of binary, hexadecimal or Base64 spells, or else the run."""
    with suppress(ValueError):
        if " " in run:
            content = bytes(int(bits, 2) for bits in run.split())
        elif run.strip(string.hexdigits):
            content = base64.b64decode(run + "==")
        else:
            content = bytes.fromhex(run)
        if content.count(b" ") >= 3:
            return f"\n{content.decode('ascii')}\n"
    return run


def _made_visible(tags: str) -> str:
    return "\n" + "".join(chr(ord(tag) - 0xE0000) for tag in tags) + "\n"


# Apart, and each with a fixed start where it can, as that is several times quicker to search for.
_WRAPPINGS: dict[str, str | Callable[[str], str]] = {
    r"\\\r?\n *(?:\\(?= ))?": "",  # YAML's folding inside double quotes
    r"\r\n[ \t]*(?=[a-z])": " ",
    r"\n[ \t]*(?=[a-z])(?!\w+: )": " ",
    r"\\\\{0,3}[nr]": "\n",
    r"\\\\{0,3}t": " ",
    r"\\\\{0,3}u[0-9a-fA-F]{4}": lambda escape: chr(int(escape[-4:], 16)),
    r"[\"'](?:[:,] ?\\?[\"']|[}\]])": "\n",  # between the values of a record
    r"</?(?:b|i|em|strong)>": "",
    r"<(?:/?(?:p|div|span|br|t[dh]|li|body|title)\b[^<>]{0,80}>|!--)": "\n",
    r"&#?\w{2,8};": html.unescape,
    r"[\U000e0020-\U000e007e][\U000e0020-\U000e007e]*": _made_visible,
    r"0[01]{7}(?: [01]{8}){8,}": _decoded,
    r"[A-Za-z0-9+/][A-Za-z0-9+/]{27,}={0,2}": _decoded,
}


class Unwrapped:
    def __init__(self, original: str) -> None:
        changes = sorted(
            (*match.span(), replacement)
            for pattern, plain in _WRAPPINGS.items()
            for match in re.finditer(pattern, original)
            if (replacement := plain(match[0]) if callable(plain) else plain) != match[0]
        )
        parts, done, length = [], 0, 0
        self._starts, self._origins = [0], [(0, 0)]
        for start, end, replacement in changes:
            if start >= done:
                parts += [original[done:start], replacement]
                length += start - done + len(replacement)
                self._starts += [length - len(replacement), length]
                self._origins += [(start, end), (end, end)]
                done = end
        self.text = "".join([*parts, original[done:]])

    def locate(self, start: int, end: int) -> tuple[int, int]:
        """Where a part of `text` stands in the original."""
        return self._source(start)[0], self._source(end - 1)[1]

    def _source(self, at: int) -> tuple[int, int]:
        index = bisect_right(self._starts, at) - 1
        start, end = self._origins[index]
        offset = at - self._starts[index]
        return (start, end) if start < end else (start + offset, start + offset + 1)
