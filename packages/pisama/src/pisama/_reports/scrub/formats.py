"""Writes a file again in its own format, with each value passed through a function."""

import gzip
import io
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import IO, Any, cast

from pisama._model import TraceError
from pisama._model.errors import require_shallow
from pisama._readers._damaged_lines import salvage
from pisama._readers.source import Source

Change = Callable[[Any], Any]

_LINE_SUFFIXES = {".jsonl", ".ndjson"}
_EVENT_FIELD = "data:"
_CLOSING = {"{": "}", "[": "]"}
_MOST_TEXT_LINES = 10_000
_NOT_JSON = object()


def write_copy(source: Source, stream: IO[bytes], suffix: str, change: Change) -> None:
    """`suffix`, that of the copy, says whether it is packed."""
    with _packed(stream, suffix.lower()) as output:
        if source.start.startswith(b"SQLite format 3"):
            from pisama._reports.scrub.database import copy_database

            copy_database(source, output, change)
            return
        if source.is_archive:
            _copy_archive(source, output, change)
            return
        for text in _texts(source, change):
            output.write(text.encode(errors="replace"))


def _copy_archive(source: Source, output: IO[bytes], change: Change) -> None:
    """Such as an Inspect log, which is a ZIP archive of JSON files."""
    import zipfile

    names = source.member_names()
    if not all(name.endswith((".json", "/")) for name in names):
        raise TraceError(f"{source.name}: holds more than JSON files, so it cannot be masked")
    copy = io.BytesIO()  # An archive is written by seeking, which a packed output cannot do.
    with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            if not name.endswith("/"):
                archive.writestr(name, json.dumps(change(source.member(name))))
    output.write(copy.getbuffer())


def _packed(stream: IO[bytes], suffix: str) -> AbstractContextManager[IO[bytes]]:
    if suffix == ".gz":
        return cast(IO[bytes], gzip.GzipFile("", "wb", fileobj=stream, mtime=0))
    if suffix == ".zst":
        from pisama._readers._zstd import zstd

        return cast(IO[bytes], zstd.ZstdFile(stream, "wb"))
    return nullcontext(stream)


def _texts(source: Source, change: Change) -> Iterable[str]:
    encoding = json.detect_encoding(source.start)
    opening = source.start.decode(encoding, "replace")
    if "\0" in opening or "\ufffd" in opening[:4]:
        raise TraceError(f"{source.name}: not text, so it cannot be masked")
    if source.suffixes & {".yaml", ".yml"}:
        import yaml

        return [yaml.safe_dump(change(source.data), sort_keys=False, allow_unicode=True)]
    if (document := _document(source, opening)) is not _NOT_JSON:
        return [json.dumps(change(document), indent=2), "\n"]
    return _Lines(source, change).rewritten()


def _document(source: Source, opening: str) -> Any:
    if source.suffixes & _LINE_SUFFIXES or opening.lstrip()[:1] not in _CLOSING:
        return _NOT_JSON
    try:
        content = source.read_bytes()
    except TraceError:
        return _NOT_JSON  # Too large for a document, but it may be a record a line.
    return _parsed(source.name, content)


def _parsed(place: str, content: str | bytes) -> Any:
    try:
        value = json.loads(content)
    except (ValueError, RecursionError):
        return _NOT_JSON
    require_shallow(place, value)
    return value


class _Lines:
    """JSON records on a line, in an event or indented, and any text between them.

    Records keep their line numbers, so that citations hold for the copy.
    """

    def __init__(self, source: Source, change: Change) -> None:
        self._source, self._change = source, change
        self._waiting: list[str] = []
        self._last_sound = ""
        self._closing: str | None = None
        """The line that will end the indented record which is waiting."""

    def rewritten(self) -> Iterator[str]:
        last = 0
        for number, content in self._source.lines():
            self._waiting += ["\n"] * (number - last - 1)
            last = number
            yield from self._take(number, content.decode("utf-8-sig", "replace"))
        yield self._flush_text()

    def _take(self, number: int, line: str) -> Iterator[str]:
        place, bare = f"{self._source.name}:{number}", line.rstrip()
        if self._closing:
            self._waiting.append(line)
            if bare == self._closing:
                yield self._flush_record(place)
        elif bare in _CLOSING:
            yield self._flush_text()
            self._waiting, self._closing = [line], _CLOSING[bare]
        elif (record := self._record(place, line)) is not None:
            self._last_sound = line
            yield self._flush_text() + record
        elif self._source.suffixes & _LINE_SUFFIXES:
            yield self._flush_text() + self._salvaged(place, line)
        else:
            self._waiting.append(line)
            if len(self._waiting) >= _MOST_TEXT_LINES:
                yield self._flush_text()

    def _record(self, place: str, line: str) -> str | None:
        payload = line.strip().removeprefix(_EVENT_FIELD).lstrip()
        if payload[:1] not in _CLOSING or (value := _parsed(place, payload)) is _NOT_JSON:
            return None
        field = f"{_EVENT_FIELD} " if line.lstrip().startswith(_EVENT_FIELD) else ""
        return f"{field}{json.dumps(self._change(value))}\n"

    def _salvaged(self, place: str, line: str) -> str:
        """The whole records of a damaged line. The rest may have lost what marks a secret."""
        try:
            records, is_all = salvage(line.encode(), neighbour=self._last_sound.encode())
        except RecursionError:
            records, is_all = [], False
        if not is_all:
            self._source.warnings.append(f"{place}: what is not valid JSON is left out")
        values = (_parsed(place, record) for record in records)
        return "".join(json.dumps(self._change(v)) for v in values if v is not _NOT_JSON) + "\n"

    def _flush_record(self, place: str) -> str:
        self._closing = None
        if (value := _parsed(place, "".join(self._waiting))) is _NOT_JSON:
            return self._flush_text()
        lines, self._waiting = len(self._waiting), []
        text = json.dumps(self._change(value), indent=2) + "\n"
        return text + "\n" * (lines - text.count("\n"))

    def _flush_text(self) -> str:
        text, self._waiting = "".join(self._waiting), []
        return str(self._change(text)) if text.strip() else text
