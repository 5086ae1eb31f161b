"""OpenTelemetry traces with GenAI, OpenInference or a tracing library's own attributes."""

from collections.abc import Iterator

from pisama._model import SpanKind, Trace
from pisama._readers._otel_spans import RESOURCES, attributes_of, node_of, raw_spans
from pisama._readers._span_runs import runs_of
from pisama._readers._values import object_at
from pisama._readers.source import Reader, Source

_NATIVE = tuple(SpanKind)
_PREFIXES = ("gen_ai.", "openinference.", "ai.operationId", "langfuse.", "traceloop.")


def _recognises(source: Source) -> bool:
    if (object_at(source.first, "trace") or source.first).keys() & set(RESOURCES):
        return True
    spans = [span for record in source.sample for span in raw_spans(record)]
    # Native spans have `span_id` and `attributes` too.
    if any(s.keys() & {"input_data", "output_data"} or s.get("kind") in _NATIVE for s in spans):
        return False
    return any(
        "spanID" in span
        or {"parent_span_id", "attributes"} <= span.keys()
        or ("span_id" in object_at(span, "context") and "attributes" in span)
        or any(key.startswith(_PREFIXES) for key in attributes_of(span))
        for span in spans
    )


def _read(source: Source) -> Iterator[Trace]:
    spans = ((line, raw) for line, envelope in source.records(dict) for raw in raw_spans(envelope))
    return runs_of(source, (node_of(raw, line, step) for step, (line, raw) in enumerate(spans, 1)))


READER = Reader("otel", _recognises, _read)
