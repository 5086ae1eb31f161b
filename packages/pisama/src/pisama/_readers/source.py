"""Input as a reader sees it: a file, a folder or data in memory, parsed once and within limits."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from pisama._model import Trace, TraceError
from pisama._model.errors import limit, over_limit, require_shallow
from pisama._readers._content import Content
from pisama._readers._documents import array_items, values_in_a_row

Clue = tuple[str, ...]
"""What a log says that leads to other files, such as the id of a session."""

_T = TypeVar("_T")
_SAMPLE_RECORDS = 20
_LISTED_BAD_LINES = 10
_LARGEST_PARSED_WHOLE = 4 * 2**20
"""A larger array is parsed an item at a time, as its whole tree takes many times its size."""
# An array or an indented object, whatever the file is called.
_DOCUMENT_START = re.compile(r'\s*(?:\[\s*\[?\s*\{|\{\s*\n\s+")')
_SEARCHED_RECORDS, _TRIED_STARTS = 2_000, 20
_RECORD_LINE = re.compile(r'^\{".*\}\r?$', re.MULTILINE)
_ANOTHER_VALUE = re.compile(r"^[{\[]", re.MULTILINE)


class Source(Content):
    """One input. `Source(path)` reads on use; `Source(value=...)` wraps parsed data."""

    def __init__(
        self, path: Path | None = None, *, value: Any = None, read_only: bool = False
    ) -> None:
        """With `read_only`, no caller gets the trace to change, so its spans may share parts."""
        super().__init__(path)
        self.read_only = read_only
        self.records_seen = self.skipped = 0
        """Of the latest pass through `records`. If many were skipped, the result is incomplete."""
        self.will_look_up: Callable[[Path, Clue], None] = lambda path, clue: None
        """A reader calls this before each search that its `companions` can repeat."""
        self._value = value
        self._unknown_opening = 0

    @property
    def has_many_records(self) -> bool:
        """It is JSONL, an array or the like, and not one object."""
        return self._streamed or isinstance(self._document, list | _Records)

    @cached_property
    def sample(self) -> list[dict[str, Any]]:
        """The first objects of a JSONL file or an array, or the one object of a document."""
        return [item for item in self.opening if isinstance(item, dict)]

    @cached_property
    def opening(self) -> list[Any]:
        """The sample, and the records among it that are no objects."""
        return list(self._head())

    def head(self) -> Iterator[dict[str, Any]]:
        """The sample, parsed only as far as it is asked for."""
        items = self.opening if "opening" in vars(self) else self._head()
        return (item for item in items if isinstance(item, dict))

    def _head(self) -> Iterator[Any]:
        if not self._may_be_text:
            return iter(())
        items = islice(self._decode_all(Any), self._unknown_opening, None)
        items = islice(items, _SAMPLE_RECORDS)
        return (item for _, _, item in items if not isinstance(item, ValueError))

    def later_starts(self) -> Iterator[None]:
        """Move the sample to each record of a new shape in turn, for a file that opens strangely.

        Where the caller stops, the records before the sample count as skipped.
        """
        if not (self._may_be_text and self.has_many_records):
            return
        starts: dict[frozenset[str], int] = {}
        for position, (*_, record) in enumerate(islice(self._decode_all(Any), _SEARCHED_RECORDS)):
            if isinstance(record, dict):
                starts.setdefault(frozenset(record), position)
        for position in islice(filter(None, starts.values()), _TRIED_STARTS):
            self._start_at(position)
            yield
        self._start_at(0)

    def _start_at(self, position: int) -> None:
        self._unknown_opening = position
        for cached in ("opening", "sample", "first", "data"):
            vars(self).pop(cached, None)

    @cached_property
    def first(self) -> dict[str, Any]:
        return self.sample[0] if self.sample else {}

    @cached_property
    def data(self) -> Any:
        """The whole input. A JSONL file gives a list."""
        if self._streamed or isinstance(self._document, _Records):
            return [record for _, record in self.records(object)]
        return self._document

    def records(self, kind: type[_T]) -> Iterator[tuple[int | None, _T]]:
        """Stream the lines of a JSONL file, or the items of an array, with their line numbers.

        A record that is corrupt or does not fit `kind` becomes a warning.
        """
        self.records_seen = self.skipped = 0
        for place, line, record in self._decode_all(Any if kind is object else kind):
            self.records_seen += 1
            if isinstance(record, ValueError):
                self.skip(place, str(record))
            elif self.records_seen <= self._unknown_opening:
                self.skip(place, "a record of an unknown kind")
            else:
                yield line, record
        if (unlisted := self.skipped - _LISTED_BAD_LINES) > 0:
            self.warnings.append(f"{self.name}: {unlisted} more records skipped")

    def skip(self, place: int | str, reason: str) -> None:
        """Note a record that is left unread. `place` is its line, or a text such as ` item 3`."""
        self.skipped += 1
        if self.skipped <= _LISTED_BAD_LINES:
            self.warnings.append(f"{self.name}:{place}: skipped, {reason}")

    def texts(self) -> Iterator[str]:
        """The input as JSON text, in pieces."""
        if self.path is None:
            yield json.dumps(self._value, default=str, skipkeys=True)
        elif not self.is_folder:
            with self._open() as raw:
                yield from io.TextIOWrapper(raw, json.detect_encoding(self.start), "replace")

    @cached_property
    def _streamed(self) -> bool:
        if not self.suffixes & {".jsonl", ".ndjson"}:
            return False
        return not _DOCUMENT_START.match(
            self.start.decode(json.detect_encoding(self.start), "ignore")
        )

    @cached_property
    def _document(self) -> Any:
        value = self._value
        try:
            if self.suffixes & {".yaml", ".yml"}:
                from pisama._readers._yaml import load_yaml

                value = load_yaml(self.name, self.read_bytes())
            elif self.path:
                content = self.read_bytes()
                if len(content) > _LARGEST_PARSED_WHOLE and (items := array_items(content)):
                    return _Records(items=items)
                value = json.loads(content)
        except json.JSONDecodeError as error:
            if error.msg == "Extra data":
                is_indented = "\n" in error.doc[: error.pos].strip()
                if not is_indented:
                    return _LINES
                if _ANOTHER_VALUE.search(error.doc, error.pos):
                    return _Records(text=error.doc)
            if ".json" not in self.suffixes and _RECORD_LINE.search(error.doc):
                return _LINES  # A program's output, with plain lines before its records.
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
            decoder, sound = _decoder(kind), b""
            for number, line in self.lines():
                record = self._parse_line(number, line, decoder)
                if type(record) is _NotJson:
                    for part in self._parse_damaged(number, line, decoder, sound) or [record]:
                        yield number, number, part
                else:
                    sound = line
                    yield number, number, record
        elif not isinstance(document := self._document, _Records):
            for number, item in enumerate(
                document if isinstance(document, list) else [document], 1
            ):
                yield f" item {number}", None, _convert(item, kind)
        elif document.items:
            for number, raw in enumerate(document.items, 1):
                place = f" item {number}"
                yield place, None, self._parse_line(place, bytes(raw), _decoder(kind))
        else:
            yield from self._decode_row(document.text, kind)

    def _decode_row(self, text: str, kind: Any) -> Iterator[tuple[int, int, Any]]:
        try:
            for number, value in values_in_a_row(text):
                require_shallow(f"{self.name}:{number}", value)
                yield (
                    number,
                    number,
                    value if isinstance(value, ValueError) else _convert(value, kind),
                )
        except RecursionError:
            raise over_limit(f"{self.name}: the nesting", "PISAMA_MAX_NESTING") from None

    def _parse_damaged(
        self, number: int, line: bytes, decoder: msgspec.json.Decoder[Any], sound: bytes
    ) -> list[Any]:
        """The whole records on a line that is not valid, and a `ValueError` for any rest."""
        from pisama._readers._damaged_lines import salvage

        try:
            whole, is_all = salvage(line, neighbour=sound)
        except RecursionError:
            raise over_limit(f"{self.name}:{number}: the nesting", "PISAMA_MAX_NESTING") from None
        parts = [self._parse_line(number, record, decoder) for record in whole]
        if parts and not is_all:
            parts.append(_NotJson("a part of the line is not valid JSON; the rest was read"))
        return parts

    def _parse_line(
        self, number: int | str, line: bytes, decoder: msgspec.json.Decoder[Any]
    ) -> Any:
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
            return _NotJson("not valid JSON" if ended else "the last line is half-written")
        # Counting brackets is far quicker than walking the record.
        untyped = isinstance(record, (dict, list))
        if untyped and line.count(b"{") + line.count(b"[") > limit("PISAMA_MAX_NESTING"):
            require_shallow(f"{self.name}:{number}", record)
        return record


class _NotJson(ValueError):
    """A line that does not parse, as opposed to a record of the wrong shape."""


@dataclass
class _Records:
    """In place of a document: the items of a large array, or a text of several values."""

    items: list[msgspec.Raw] | None = None
    text: str = ""


_LINES = _Records()
"""The file turned out to hold one JSON value a line."""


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
    facts: Any = None
    """The type of its traces' `facts`, as which native JSON is read back.

    Dataclasses, lists, tuples, sets and dicts of plain values, spans and agents, without cycles.
    """
    companions: Callable[[Path, Clue], Iterable[Path]] | None = None
    """The other files that are read with a file, for a clue given to `Source.will_look_up`.

    Results are cached only for a reader that has it, and until one of these files changes.
    """
