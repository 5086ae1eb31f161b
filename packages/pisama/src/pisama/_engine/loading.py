"""From any input to traces."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pisama import _readers
from pisama._engine.plugins import Found, discover, members
from pisama._engine.registry import failed_plug_ins
from pisama._model import Trace, TraceError
from pisama._model.errors import NotATraceError, over_limit
from pisama._model.facts import StoredFacts
from pisama._model.times import LogTimes
from pisama._model.trace import NATIVE
from pisama._readers import native
from pisama._readers._coverage import why_incomplete
from pisama._readers._documents import values_in_a_row
from pisama._readers.source import Reader, Source
from pisama._text.masking import mask

TraceInput = str | os.PathLike[str] | dict[str, Any] | list[Any] | Trace


@cache
def _plug_ins() -> Found:
    return discover("pisama.readers", Reader)


@cache
def readers() -> list[Reader]:
    by_name = {each.name: each for each in [*members(_readers, Reader), *_plug_ins().members]}
    return sorted(by_name.values(), key=lambda reader: reader.fallback)


@cache
def reader_named(name: str) -> Reader | None:
    """Where an entry point has the name too, no other reader is imported."""
    own = discover("pisama.readers", Reader, only=name).members
    found = next((each for each in own if each.name == name), None)
    return found or next((each for each in readers() if each.name == name), None)


def plug_in_failures() -> list[tuple[str, str]]:
    """The name of each plug-in of readers or rules that did not load, and why."""
    return [*_plug_ins().failures.items(), *failed_plug_ins().items()]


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
        restore_facts(input_data)
        return iter([input_data])
    source = source_of(input_data)
    return read(source, reader_for(source))


def restore_facts(trace: Trace) -> None:
    """Unpack a stored trace's facts. They stay packed if its format's reader is not installed."""
    if not isinstance(trace.facts, StoredFacts):
        return
    reader = next((each for each in readers() if each.name == trace.format), None)
    if reader is None:
        return
    try:
        trace.facts = reader.facts and trace.facts.restore(reader.facts, trace.spans, trace.agents)
    except ValueError as error:
        raise TraceError(
            f"the stored `facts` are not those of a {trace.format} trace ({error}); "
            "convert the original log again"
        ) from None


def reader_for(source: Source, only: str | None = None) -> Reader:
    candidates = readers() if only is None else list(filter(None, [reader_named(only)]))
    unreadable = None
    with suppress(TraceError):
        # What Pisama wrote can look like the format that it came from.
        if (origin := native.stored_format(source)) and only in (None, origin, NATIVE):
            return native.READER
    try:
        if reader := _recognising(source, candidates):
            return reader
        for _ in source.later_starts():
            if reader := _recognising(source, candidates):
                return reader
    except TraceError as error:
        if type(error) is not TraceError:
            raise
        unreadable = error
    if source.is_folder:
        raise NotATraceError(f"{source.name}: a folder, not one run; use `analyze_many`")
    if source.path and not source.start.strip():
        raise NotATraceError(f"{source.name}: the file is empty")
    expected = f"expected {', '.join(sorted(reader.name for reader in candidates))}"
    if failures := _plug_ins().failures:
        # No `NotATraceError`, which a folder passes over: the missing reader may know the file.
        raise TraceError(f"{source.name}: not recognised; {'; '.join(failures.values())}")
    if unreadable:
        raise TraceError(f"{unreadable}; {expected}")
    if ".jsonl" in source.suffixes and not source.sample:
        expected += ", as lines of JSON that end in LF or CRLF"
    raise NotATraceError(f"{source.name}: not a trace; {expected}")


def _recognising(source: Source, candidates: list[Reader]) -> Reader | None:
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
    if unreadable:
        raise unreadable
    return None


def read(source: Source, reader: Reader) -> Iterator[Trace]:
    """Each trace waits for the next, so that the last one tells of what was skipped after it."""
    times = LogTimes(source.texts)
    traces = _traces(source, reader)
    waiting = None
    while True:
        try:
            with times.in_use():
                trace = next(traces, None)
        except TraceError:
            if waiting:
                yield _with_gaps(waiting, source, times)
            raise
        if waiting:
            yield _with_gaps(waiting, source, times)
        if trace is None:
            return
        waiting = trace


def _with_gaps(trace: Trace, source: Source, times: LogTimes) -> Trace:
    doubts = (mask(f"{source.name}: {problem}") for problem in times.problems.values())
    trace.warnings = list(dict.fromkeys([*source.warnings, *doubts, *trace.warnings]))
    trace.incomplete = trace.incomplete or why_incomplete(trace, source)
    return trace


def _traces(source: Source, reader: Reader) -> Iterator[Trace]:
    found = False
    try:
        for trace in reader.read(source):
            found = True
            if reader is native.READER:
                restore_facts(trace)
            else:
                trace.format = reader.name
            trace.file = trace.file or source.file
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
    """The source for a path, JSON text or parsed JSON."""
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
        values = []
        for line, value in values_in_a_row(text):
            if isinstance(value, ValueError):
                raise TraceError(f"the input:{line}: {value}") from None
            values.append(value)
        return values
