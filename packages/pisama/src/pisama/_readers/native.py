"""Pisama's own JSON: a trace with `spans`, or one span a line."""

from collections.abc import Iterator
from typing import Any

from pisama._model import Span, SpanKind, Trace, TraceError
from pisama._model.span import new_id, unmark_call
from pisama._model.trace import NATIVE, VERSION_KEY
from pisama._readers.source import Reader, Source

# A `name` or a `status` alone is in too many other files to mark a span.
_SPAN_KEYS = {"span_id", "input_data", "output_data", "error_message", "start_time", "parent_id"}
_CONTENT_KEYS = {"input_data", "output_data", "error_message"}
_KINDS = {kind.value for kind in SpanKind}
_ANY_SPAN_KEY = set(Span().to_dict())


def stored_format(source: Source) -> str | None:
    """The format that a file which Pisama wrote was converted from. None for any other input."""
    first = next(source.head(), {})
    return str(first.get("format") or NATIVE) if VERSION_KEY in first else None


def _recognises(source: Source) -> bool:
    return "spans" in source.first or any(
        _is_span(record) for record in source.sample if source.has_many_records
    )


def _is_span(record: dict[str, Any]) -> bool:
    if record.keys() & _SPAN_KEYS:
        return not _is_foreign(record)
    return "name" in record and record.keys() <= _ANY_SPAN_KEY


def _is_foreign(record: dict[str, Any]) -> bool:
    """Another tracer's span: it shares a name or a time with ours, and has its content apart."""
    if record.keys() & _CONTENT_KEYS or str(record.get("kind")).strip().lower() in _KINDS:
        return False
    return not record.keys() <= _ANY_SPAN_KEY


def _read(source: Source) -> Iterator[Trace]:
    source.warnings.clear()  # Recognising the file has already read it once.
    records = source.records(dict)
    unnamed = source.path.stem if source.path else new_id()
    if not source.first.keys() & {"spans", VERSION_KEY}:
        spans = [
            _span(source, line, step, record) for step, (line, record) in enumerate(records, 1)
        ]
        yield Trace(spans[0].trace_id or unnamed, spans)
        return
    for line, record in records:
        trace = Trace.from_dict({"trace_id": unnamed, **record, "spans": []})
        items = record.get("spans")
        # A log can be empty, but a trace that someone built without spans is a mistake.
        if not isinstance(items, list) or (not items and trace.format == NATIVE):
            raise TraceError(f"{source.name}: `spans` must be a list with at least one span")
        trace.file = source.file or trace.file
        converted = trace.format != NATIVE
        trace.spans = [
            _span(source, line, step, item, converted) for step, item in enumerate(items, 1)
        ]
        if 2 * (foreign := sum(map(_is_foreign, items))) > len(items):
            trace.incomplete = f"{foreign} of {len(items)} spans are of an unknown format"
        yield trace


def _span(
    source: Source, line: int | None, step: int, record: Any, keeps_place: bool = False
) -> Span:
    place = f"{source.name}:{line}" if line else f"{source.name}: span {step}"
    if not isinstance(record, dict) or not record.keys() & _ANY_SPAN_KEY:
        raise TraceError(f"{place}: expected a span, with fields such as `name` and `kind`")
    try:
        span = Span.from_dict({"span_id": f"span-{step}", **record})
    except TraceError as error:
        raise TraceError(f"{place}: {error}") from None
    unmark_call(span, record)
    if "agent_id" not in record:
        named = span.attributes.get("agent_id") or span.attributes.get("agent_name")
        span.agent_id = str(named or span.agent_id)
    if span.file is None and (source.file or not keeps_place):
        span.file, span.line, span.step = source.file, line, step
    return span


READER = Reader(NATIVE, _recognises, _read, fallback=True)
