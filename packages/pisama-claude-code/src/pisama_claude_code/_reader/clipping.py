"""Bounds on the text that a trace keeps, so that a huge session fits in memory."""

import zlib
from typing import Any

MARK = " characters left out, checksum "
OUTPUT = 6_000
INPUT = 16_000
PROSE = 32_000
FETCHED = 100_000
"""Text from the web and MCP servers, which is searched for injected instructions."""

_ROOM = 24_000_000
_SQUEEZE = 16


class Clipper:
    """Keeps the head and tail of a long text. Equal texts stay equal, and unequal ones unequal."""

    def __init__(self) -> None:
        self._room = _ROOM

    def text(self, text: str, most: int) -> str:
        if self._room < 0:
            most //= _SQUEEZE
        if len(text) > most:
            half = most // 2
            checksum = zlib.crc32(text.encode(errors="surrogatepass"))
            text = f"{text[:half]}\n[{len(text) - 2 * half}{MARK}{checksum:08x}]\n{text[-half:]}"
        self._room -= len(text)
        return text

    def arguments(self, value: Any) -> dict[str, Any]:
        if not isinstance(value, dict):
            return {} if value is None else {"value": value}
        for key, item in value.items():
            # Half a command would parse as another command.
            if type(item) is str and len(item) > INPUT // _SQUEEZE and key != "command":
                value[key] = self.text(item, INPUT)
        return value
