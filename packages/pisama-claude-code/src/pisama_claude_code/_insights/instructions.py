"""The marked block of a project's CLAUDE.md, which holds a line for each applied lesson.

    <!-- pisama insights v1 added=2 -->
    - A sentence. <!-- 0123456789 applied 2026-03-01T12:00:00Z after 63 of 98 sessions -->
    <!-- end of pisama insights -->

`added` says what came with the block, so that it can go with it: so many line breaks, or `file`.
"""

import os
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pisama.plugin import parse_time
from pisama.plugin.commands import write_atomically

_VERSION = "1"
_MOST_BYTES = 4_000_000
_IMPORT = "@AGENTS.md\n\n"
"""Claude Code reads that file only while there is no CLAUDE.md, so a new one must import it."""
_BOM = "\ufeff"
_OPENING = re.compile(
    r"<!-- pisama insights v(?P<version>\d+)(?: added=(?P<added>[012]|file))?.*?-->"
)
_CLOSING = "<!-- end of pisama insights -->"
_LINE = re.compile(
    r"^[-*] (?P<sentence>.*) <!-- (?P<id>[\da-f]{10}) applied (?P<time>\S+) "
    r"after (?P<sessions>\d{1,9}) of (?P<of>\d{1,9}) sessions -->[ \t]*\r?\n",
    re.M,
)
_UNFIT = re.compile(r"[^ -~]|[<@]|-->")
"""A second line, hidden text, a secret's placeholder or the import of a file."""
_ENCODINGS = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}


class InstructionsError(Exception):
    """The file is left as it is."""


@dataclass(frozen=True)
class Applied:
    id: str
    sentence: str
    time: datetime
    sessions: int
    of_sessions: int
    """The counts when it was applied, as Claude Code deletes old logs."""

    @property
    def line(self) -> str:
        counts = f"after {self.sessions} of {self.of_sessions} sessions"
        return (
            f"- {self.sentence} <!-- {self.id} applied {self.time:%Y-%m-%dT%H:%M:%SZ} {counts} -->"
        )


class Instructions:
    """A project's CLAUDE.md. Every byte outside the block stays as it is."""

    def __init__(self, folder: Path) -> None:
        own, inner = folder / "CLAUDE.md", folder / ".claude" / "CLAUDE.md"
        self.path = inner if os.path.lexists(inner) and not os.path.lexists(own) else own
        self.exists = os.path.exists(self.path)
        self.preamble = _IMPORT if not self.exists and (folder / "AGENTS.md").is_file() else ""
        content = self._read() if self.exists else b""
        self._encoding = _ENCODINGS.get(content[:2], "utf-8")
        self._errors = "surrogateescape" if self._encoding == "utf-8" else "surrogatepass"
        try:
            self._text = content.decode(self._encoding, self._errors)
        except UnicodeDecodeError as error:
            raise InstructionsError(f"{self.path}: cannot be read: {error.reason}") from None
        self._opening, self._end = self._find_block()

    def applied(self) -> list[Applied]:
        return [
            Applied(line["id"], line["sentence"], time, int(line["sessions"]), int(line["of"]))
            for line in self._lines()
            if (time := parse_time(line["time"]))
        ]

    def add(self, entry: Applied) -> None:
        if _UNFIT.search(entry.sentence) or entry.sentence.count("`") % 2:
            raise InstructionsError(f"the lesson {entry.id} holds text that is unfit for CLAUDE.md")
        text = self._text
        newline = "\r\n" if "\r\n" in text else "\n"
        if self._opening:
            self._write(text[: self._end] + entry.line + newline + text[self._end :])
            return
        breaks = 0 if text in ("", _BOM) else 1 if text.endswith("\n") else 2
        opening = f"<!-- pisama insights v{_VERSION} added={breaks if self.exists else 'file'} -->"
        block = newline.join([opening, entry.line, _CLOSING, ""])
        self._write(self.preamble + text + newline * breaks + block)

    def remove(self, lesson_id: str) -> None:
        """The block goes with its last line, and so does a file that was made for it."""
        line = next(line for line in self._lines() if line["id"] == lesson_id)
        text, opening = self._text, self._opening
        assert opening
        if (text[opening.end() : line.start()] + text[line.end() : self._end]).strip():
            self._write(text[: line.start()] + text[line.end() :])
            return
        before = text[: opening.start()]
        after = re.sub(r"\A\r?\n", "", text[self._end + len(_CLOSING) :])
        newline = "\r\n" if text.startswith("\r", opening.end()) else "\n"
        if opening["added"] == "file" and before + after in ("", _IMPORT):
            self.require_writable()
            self.path.resolve().unlink()
            return
        breaks = int(opening["added"]) if (opening["added"] or "").isdecimal() else 0
        for _ in range(min(breaks, 1) if after else breaks):
            before = before.removesuffix(newline)
        self._write(before + after)

    def _read(self) -> bytes:
        try:
            if not self.path.is_file() or self.path.stat().st_size > _MOST_BYTES:
                raise InstructionsError(f"{self.path}: not a plain file of at most 4 MB")
            return self.path.read_bytes()
        except OSError as error:
            raise InstructionsError(f"{self.path}: cannot be read: {error.strerror}") from None

    def _find_block(self) -> tuple[re.Match[str] | None, int]:
        """The opening mark, and where the closing one starts."""
        if not (opening := _OPENING.search(self._text)):
            return None, 0
        where = f"{self.path}:{self._text.count(chr(10), 0, opening.start()) + 1}"
        if opening["version"] != _VERSION:
            raise InstructionsError(f"{where}: a later release of Pisama wrote this block")
        end = self._text.find(f"\n{_CLOSING}", opening.end())
        if end < 0:
            raise InstructionsError(f"{where}: the block has no end. Add the line {_CLOSING}")
        return opening, end + 1

    def _lines(self) -> list[re.Match[str]]:
        start = self._opening.end() if self._opening else 0
        return list(_LINE.finditer(self._text, start, self._end))

    def require_writable(self) -> None:
        # A repository's link may lead to a script, in which a code span would be run.
        target = Path(os.path.realpath(self.path))
        if target.suffix.lower() != ".md" or target.is_symlink():
            raise InstructionsError(f"{self.path} links to {target}, which is no Markdown file")
        if self.exists and not os.access(target, os.W_OK):
            raise InstructionsError(f"{self.path} is read-only")

    def _write(self, text: str) -> None:
        self.require_writable()
        try:
            with write_atomically(self.path) as stream:
                stream.buffer.write(text.encode(self._encoding, self._errors))
        except OSError as error:
            raise InstructionsError(f"{self.path}: cannot be written: {error.strerror}") from None
