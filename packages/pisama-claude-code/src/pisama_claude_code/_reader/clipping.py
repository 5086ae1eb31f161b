"""Bounds on the text that a trace keeps, so that a huge session fits in memory."""

import zlib
from typing import Any

from pisama.plugin.teams import LEFT_OUT

OUTPUT = 6_000
INPUT = 16_000
PROSE = 100_000
"""A reply, a brief or a report, which people read in full."""
FETCHED = 100_000
"""Text from the web and MCP servers, which is searched for injected instructions."""

_ROOM = 8_000_000
"""Each time that this many characters have been kept, the bounds fall to a quarter."""
_LEAST = 240


class Clipper:
    """Keeps the head and tail of a long text. Equal texts stay equal, and unequal ones unequal."""

    def __init__(self) -> None:
        self._kept = 0

    def text(self, text: str, most: int) -> str:
        most = max(most >> 2 * (self._kept // _ROOM), _LEAST)
        if len(text) > most:
            half = most // 2
            checksum = zlib.crc32(text.encode(errors="surrogatepass"))
            gap = f"[{len(text) - 2 * half} {LEFT_OUT}, checksum {checksum:08x}]"
            text = f"{text[:half]}\n{gap}\n{text[-half:]}"
        self._kept += len(text)
        return text

    def arguments(self, value: Any) -> dict[str, Any]:
        if not isinstance(value, dict):
            return {} if value is None else {"value": value}
        for key, item in value.items():
            # Half a command would parse as another command.
            if type(item) is str and len(item) > _LEAST and key != "command":
                value[key] = self.text(item, PROSE if key == "prompt" else INPUT)
        return value
