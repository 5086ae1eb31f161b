"""Pisama's own JSON: a trace with `spans`, or one span a line."""

from collections.abc import Iterator
from typing import Any

from pisama._model import Span, Trace, TraceError
from pisama._model.span import new_id
from pisama._readers.source import Reader, Source

# A `name` or a `status` alone is in too many other files to mark a span.
_SPAN_KEYS = {"span_id", "input_data", "output_data", "error_message", "start_time", "parent_id"}
_ANY_SPAN_KEY = set(Span().to_dict())


def _recognises(source: Source) -> bool:
    return "spans" in source.first or any(
        record.keys() & _SPAN_KEYS or ("name" in record and record.keys() <= _ANY_SPAN_KEY)
        for record in source.sample
        if isinstance(source.data, list)
    )


def _read(source: Source) -> Iterator[Trace]:
    source.warnings.clear()  # Recognising the file has already read it once.
    records = source.records(dict)
    unnamed = source.path.stem if source.path else new_id()
    if "spans" not in source.first:
        spans = [
            _span(source, line, step, record) for step, (line, record) in enumerate(records, 1)
        ]
        yield Trace(spans[0].trace_id or unnamed, spans)
        return
    for line, record in records:
        if not isinstance(items := record.get("spans"), list) or not items:
            raise TraceError(f"{source.name}: `spans` must be a list with at least one span")
        trace = Trace.from_dict({"trace_id": unnamed, **record, "spans": []})
        trace.spans = [_span(source, line, step, item) for step, item in enumerate(items, 1)]
        yield trace


def _span(source: Source, line: int | None, step: int, record: Any) -> Span:
    place = f"{source.name}:{line}" if line else f"{source.name}: span {step}"
    if not isinstance(record, dict) or not record.keys() & _ANY_SPAN_KEY:
        raise TraceError(f"{place}: expected a span, with fields such as `name` and `kind`")
    try:
        span = Span.from_dict({"span_id": f"span-{step}", **record})
    except TraceError as error:
        raise TraceError(f"{place}: {error}") from None
    if "agent_id" not in record:
        named = span.attributes.get("agent_id") or span.attributes.get("agent_name")
        span.agent_id = str(named or span.agent_id)
    if span.file is None:
        span.file, span.line, span.step = source.file, line, step
    return span


READER = Reader("native", _recognises, _read, fallback=True)
