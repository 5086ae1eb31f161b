"""Input as a reader sees it: a file, a folder or data in memory, parsed once and within limits."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import msgspec

from pisama._model import Trace, TraceError
from pisama._model.errors import MissingTraceError, limit, over_limit, require_shallow

_T = TypeVar("_T")
_SAMPLE_RECORDS = 20
_LISTED_BAD_LINES = 10
# An array or an indented object, whatever the file is called.
_DOCUMENT_START = re.compile(rb"\s*(?:\[\s*\{|\{\s*\n\s+\")")


class Source:
    """One input. `Source(path)` reads on use; `Source(value=...)` wraps parsed data."""

    def __init__(
        self, path: Path | None = None, *, value: Any = None, read_only: bool = False
    ) -> None:
        """With `read_only`, no caller gets the trace to change, so its spans may share parts."""
        self.path, self.read_only = path, read_only
        self.file = None if path is None else str(path)
        self.name = self.file or "the input"
        self.warnings: list[str] = []
        self.suffixes = {suffix.lower() for suffix in path.suffixes} if path else set()
        self._value = value

    @cached_property
    def is_folder(self) -> bool:
        return self.path is not None and self.path.is_dir()

    @cached_property
    def start(self) -> bytes:
        """The first bytes of a file, unpacked."""
        if self.path is None or self.is_folder:
            return b""
        with self._open() as stream:
            return stream.read(256)

    @cached_property
    def sample(self) -> list[dict[str, Any]]:
        """The first objects of a JSONL file or an array, or the one object of a document."""
        return list(self.head())

    def head(self) -> Iterator[dict[str, Any]]:
        """The sample, parsed only as far as it is asked for."""
        if self.is_folder or self.start.startswith(b"SQLite format 3"):
            return iter(())
        items = islice(self._decode_all(Any), _SAMPLE_RECORDS)
        return (item for _, _, item in items if isinstance(item, dict))

    @cached_property
    def first(self) -> dict[str, Any]:
        return self.sample[0] if self.sample else {}

    @cached_property
    def data(self) -> Any:
        """The whole input. A JSONL file gives a list."""
        if self._streamed or self._document is _LINES:
            return [record for _, record in self.records(object)]
        return self._document

    def records(self, kind: type[_T]) -> Iterator[tuple[int | None, _T]]:
        """Stream the lines of a JSONL file, or the items of an array, with their line numbers.

        A record that is corrupt or does not fit `kind` becomes a warning.
        """
        bad = 0
        for place, line, record in self._decode_all(Any if kind is object else kind):
            if not isinstance(record, ValueError):
                yield line, record
            elif (bad := bad + 1) <= _LISTED_BAD_LINES:
                self.warnings.append(f"{self.name}:{place}: skipped, {record}")
        if bad > _LISTED_BAD_LINES:
            self.warnings.append(f"{self.name}: {bad - _LISTED_BAD_LINES} more records skipped")

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """The lines that are not blank, as UTF-8."""
        longest, room = limit("PISAMA_MAX_LINE_BYTES"), limit("PISAMA_MAX_JSONL_BYTES")
        if self.path and self.path.stat().st_size > room:
            raise over_limit(self.name, "PISAMA_MAX_JSONL_BYTES")
        encoding = json.detect_encoding(self.start)
        number = 0
        with self._open() as raw:
            stream = raw if encoding == "utf-8" else io.TextIOWrapper(raw, encoding, "replace")
            try:
                while line := stream.readline(longest + 1):
                    number += 1
                    if len(line) > longest:
                        raise over_limit(f"{self.name}:{number}: the line", "PISAMA_MAX_LINE_BYTES")
                    if (room := room - len(line)) < 0:
                        raise over_limit(self.name, "PISAMA_MAX_JSONL_BYTES")
                    if not line.isspace():
                        yield number, line.encode() if isinstance(line, str) else line
            except EOFError:
                self.warnings.append(f"{self.name}:{number + 1}: the compressed file is cut short")

    def read_bytes(self) -> bytes:
        most = limit("PISAMA_MAX_FILE_BYTES")
        with self._open() as stream:
            # Measured first, so that a refusal takes no memory.
            if stream.seek(most) == most and stream.read(1):
                raise over_limit(self.name, "PISAMA_MAX_FILE_BYTES")
            stream.seek(0)
            return stream.read()

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        assert self.path
        try:
            if self._piped is not None:
                yield io.BytesIO(self._piped)
                return
            raw = gzip.GzipFile(self.path) if ".gz" in self.suffixes else io.FileIO(self.path)
            with io.BufferedReader(cast(io.RawIOBase, raw), 2**16) as stream:
                yield stream
        except FileNotFoundError:
            raise MissingTraceError(f"{self.name}: no such file or folder") from None
        except (OSError, EOFError, zlib.error) as error:
            raise TraceError(f"{self.name}: cannot be read: {error}") from None

    @cached_property
    def _streamed(self) -> bool:
        return bool(self.suffixes & {".jsonl", ".ndjson"}) and not _DOCUMENT_START.match(self.start)

    @cached_property
    def _piped(self) -> bytes | None:
        """The content of a pipe, which can be read only once."""
        if not (self.path and self.path.is_fifo()):
            return None
        with self.path.open("rb") as pipe:
            return pipe.read(limit("PISAMA_MAX_FILE_BYTES") + 1)

    @cached_property
    def _document(self) -> Any:
        value = self._value
        try:
            if self.suffixes & {".yaml", ".yml"}:
                from pisama._readers._yaml import load_yaml

                value = load_yaml(self.name, self.read_bytes())
            elif self.path:
                value = json.loads(self.read_bytes())
        except json.JSONDecodeError as error:
            if error.msg == "Extra data" and "\n" not in error.doc[: error.pos].strip():
                return _LINES
            raise TraceError(f"{self.name}:{error.lineno}: not valid JSON: {error.msg}") from None
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise TraceError(f"{self.name}:{line}: not UTF-8 text; save it as UTF-8") from None
        except RecursionError:
            raise over_limit(f"{self.name}: the nesting", "PISAMA_MAX_NESTING") from None
        require_shallow(self.name, value)
        return value

    def _decode_all(self, kind: Any) -> Iterator[tuple[int | str, int | None, Any]]:
        if self._streamed or self._document is _LINES:
            decoder = _decoder(kind)
            for number, line in self.lines():
                yield number, number, self._parse_line(number, line, decoder)
        else:
            items = self.data if isinstance(self.data, list) else [self.data]
            for number, item in enumerate(items, 1):
                yield f" item {number}", None, _convert(item, kind)

    def _parse_line(self, number: int, line: bytes, decoder: msgspec.json.Decoder[Any]) -> Any:
        """The record, or the `ValueError` that says why there is none."""
        try:
            try:
                record = decoder.decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError):
                # JavaScript writes lone surrogates and Python writes NaN; msgspec takes neither.
                record = _convert(json.loads(line.decode("utf-8-sig", "replace")), decoder.type)
        except RecursionError:
            raise over_limit(f"{self.name}:{number}: the nesting", "PISAMA_MAX_NESTING") from None
        except ValueError:
            ended = line.endswith(b"\n")
            return ValueError("not valid JSON" if ended else "the last line is half-written")
        # Counting brackets is far quicker than walking the record.
        untyped = isinstance(record, (dict, list))
        if untyped and line.count(b"{") + line.count(b"[") > limit("PISAMA_MAX_NESTING"):
            require_shallow(f"{self.name}:{number}", record)
        return record


_LINES = object()
"""In place of a document: the file turned out to hold one JSON value a line."""


@cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind, strict=False)


def _convert(value: Any, kind: Any) -> Any:
    try:
        return msgspec.convert(value, kind, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        return ValueError(f"unexpected shape: {error}")


@dataclass(frozen=True)
class Reader:
    """Turns one format into traces."""

    name: str
    recognises: Callable[[Source], bool]
    """Judges by content, cheaply. A folder that it recognises is one input, and is not searched."""
    read: Callable[[Source], Iterable[Trace]]
    is_part: Callable[[Source], bool] = lambda source: False
    """True for a file that is read with another one, so that a folder search passes over it."""
    fallback: bool = False
    """Asked only after the readers of more particular shapes."""
