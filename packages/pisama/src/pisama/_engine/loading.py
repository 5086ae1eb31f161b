"""From any input to traces."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pisama._engine.registry import readers
from pisama._model import Trace, TraceError
from pisama._model.errors import NotATraceError, over_limit
from pisama._readers.source import Reader, Source

TraceInput = str | os.PathLike[str] | dict[str, Any] | list[Any] | Trace


def load_trace(input_data: TraceInput) -> Trace:
    """Read one run from a path, JSON text or parsed JSON, in any known format."""
    first, *others = load_traces(input_data)
    if others:
        raise TraceError(
            f"{first.file or 'the input'} holds {len(others) + 1} runs; `analyze` takes them all"
        )
    return first


def load_traces(input_data: TraceInput) -> Iterator[Trace]:
    if isinstance(input_data, Trace):
        return iter([input_data])
    source = source_of(input_data)
    return read(source, reader_for(source))


def reader_for(source: Source, only: str | None = None) -> Reader:
    candidates = [reader for reader in readers() if only in (None, reader.name)]
    unreadable = None
    for reader in candidates:
        try:
            if reader.recognises(source):
                return reader
        except TraceError as error:
            # A later reader may still know the file by its name or its first bytes.
            if type(error) is not TraceError:
                raise
            unreadable = error
        except (AttributeError, LookupError, TypeError):
            continue  # A familiar key with a value of another shape: not this format.
    if source.is_folder:
        raise NotATraceError(f"{source.name}: a folder, not one run; use `analyze_many`")
    if source.path and not source.start.strip():
        raise NotATraceError(f"{source.name}: the file is empty")
    expected = f"expected {', '.join(sorted(reader.name for reader in candidates))}"
    if unreadable:
        raise TraceError(f"{unreadable}; {expected}")
    if ".jsonl" in source.suffixes and not source.sample:
        expected += ", as lines of JSON that end in LF or CRLF"
    raise NotATraceError(f"{source.name}: not a trace; {expected}")


def read(source: Source, reader: Reader) -> Iterator[Trace]:
    found = False
    try:
        for trace in reader.read(source):
            found = True
            trace.format, trace.file = reader.name, trace.file or source.file
            trace.warnings = list(dict.fromkeys([*source.warnings, *trace.warnings]))
            yield trace
    except RecursionError:
        raise over_limit(f"{source.name}: the nesting", "PISAMA_MAX_NESTING") from None
    except Exception as error:
        if not isinstance(error, TraceError):
            cause = error if isinstance(error, ValueError) else repr(error)
            raise TraceError(f"{source.name}: not valid as {reader.name}: {cause}") from error
        if source.file and str(source.path and source.path.parent) not in str(error):
            raise type(error)(f"{source.name}: {error}") from None
        raise
    if not found:
        raise TraceError(f"{source.name}: holds no run")


def source_of(input_data: object) -> Source:
    if isinstance(input_data, dict | list):
        return Source(value=input_data)
    if isinstance(input_data, str) and (text := input_data.lstrip("\ufeff \t\r\n"))[:1] in "{[":
        try:
            return Source(value=_parse(text))
        except json.JSONDecodeError as error:
            if not os.path.exists(input_data):
                raise TraceError(f"the input:{error.lineno}: not valid JSON: {error.msg}") from None
        except RecursionError:
            raise over_limit("the input: the nesting", "PISAMA_MAX_NESTING") from None
    if isinstance(input_data, str | os.PathLike):
        return Source(Path(input_data).expanduser())
    raise TypeError(
        f"input_data must be a path, JSON text, a dict or a Trace, not {type(input_data).__name__}"
    )


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        return [json.loads(line) for line in text.split("\n") if line.strip()]
