"""The traces of the OpenAI Agents SDK, as a processor gets them from `export()`."""

from collections.abc import Iterator

from pisama._model import UNTIMED, Trace, parse_time
from pisama._readers._otel_spans import Node, plain_attributes
from pisama._readers._span_runs import runs_of
from pisama._readers._usage import usage_of
from pisama._readers._values import Record, content_text, object_at, objects, pick
from pisama._readers.source import Reader, Source

_KINDS = {"response": "model", "generation": "model", "function": "tool", "agent": "agent"}
_SPAN = "trace.span"


def _exported(record: Record) -> list[Record]:
    """A batch, a trace with its spans, or one item."""
    return objects(pick(record, "data", "spans")) or [record]


def _recognises(source: Source) -> bool:
    items = (item for record in source.sample for item in _exported(record))
    return any(item.get("object") == _SPAN and "span_data" in item for item in items)


def _read(source: Source) -> Iterator[Trace]:
    items = ((line, item) for line, record in source.records(dict) for item in _exported(record))
    spans = ((line, item) for line, item in items if "span_data" in item)
    return runs_of(source, (_node(span, line, step) for step, (line, span) in enumerate(spans, 1)))


def _node(span: Record, line: int | None, step: int) -> Node:
    data = object_at(span, "span_data")
    name = content_text(pick(data, "name", "type"))
    return Node(
        trace_id=content_text(span.get("trace_id")),
        id=content_text(span.get("id")),
        parent_id=content_text(span.get("parent_id")),
        name=name,
        kind=_KINDS.get(str(data.get("type"))),
        start=parse_time(span.get("started_at")) or UNTIMED,
        end=parse_time(span.get("ended_at")),
        error=_error(object_at(span, "error")),
        attributes=plain_attributes(data.get("input"), data.get("output"), data.get("model")),
        line=line,
        step=step,
        usage=usage_of(data.get("usage")),
    )


def _error(error: Record) -> str | None:
    said = [error.get("message"), object_at(error, "data").get("error")]
    return ": ".join(map(content_text, filter(None, said))) or None


READER = Reader("openai_agents", _recognises, _read)
