"""Langfuse: a trace as it is downloaded or fetched, and exported observations."""

from collections.abc import Iterator
from typing import Any

from pisama._model import UNTIMED, Trace, Usage, parse_time
from pisama._readers._otel_spans import Node, kind_of, plain_attributes
from pisama._readers._span_runs import runs_of
from pisama._readers._values import Record, content_text, count, object_at, objects, parsed, pick
from pisama._readers.source import Reader, Source

_KINDS = {"GENERATION": "model", "TOOL": "tool", "AGENT": "agent", "RETRIEVER": "retriever"}
_TYPES = (*_KINDS, "SPAN", "EVENT", "CHAIN", "EMBEDDING", "EVALUATOR", "GUARDRAIL")
# LangChain's integration logs these as errors, though they only steer a graph.
_CONTROL_FLOW = ("GraphInterrupt", "ParentCommand", "Command(", "(Interrupt(")


def _field(record: Record, *words: str) -> Any:
    """The API and the interface write `traceId`; the Python client and batch exports `trace_id`."""
    return pick(record, words[0] + "".join(map(str.title, words[1:])), "_".join(words))


def _observations(record: Record) -> Iterator[Record]:
    if record.get("type") in _TYPES and _field(record, "trace", "id"):
        yield record
    inner = pick(record, "observations", "data") or object_at(record, "trace").get("observations")
    for item in objects(inner):
        yield from _observations(item)


def _recognises(source: Source) -> bool:
    found = (each for record in source.sample for each in _observations(record))
    return any(_field(each, "start", "time") for each in found)


def _read(source: Source) -> Iterator[Trace]:
    found = ((line, each) for line, item in source.records(dict) for each in _observations(item))
    return runs_of(source, (_node(each, line, step) for step, (line, each) in enumerate(found, 1)))


def _node(observation: Record, line: int | None, step: int) -> Node:
    # What came in over OpenTelemetry keeps its attributes, which are more exact than its type.
    kept = object_at(parsed(object_at(parsed(observation.get("metadata"))).get("attributes")))
    given, output = (_decoded(observation.get(key)) for key in ("input", "output"))
    model = observation.get("model") or _field(observation, "provided", "model", "name")
    error = content_text(_field(observation, "status", "message")) or "error"
    failed = observation.get("level") == "ERROR" and not error.startswith(_CONTROL_FLOW)
    return Node(
        trace_id=content_text(_field(observation, "trace", "id")),
        id=content_text(observation.get("id")),
        parent_id=content_text(_field(observation, "parent", "observation", "id")),
        name=content_text(observation.get("name")),
        kind=kind_of(kept) or _KINDS.get(observation["type"]),
        start=parse_time(_field(observation, "start", "time")) or UNTIMED,
        end=parse_time(_field(observation, "end", "time")),
        error=error if failed else None,
        attributes=plain_attributes(given, output, model) | kept,
        line=line,
        step=step,
        usage=_usage(observation),
    )


def _decoded(value: object) -> object:
    """The interface's download holds each input and output as JSON text, even a plain string."""
    is_quoted = isinstance(value, str) and value.startswith('"')
    unquoted = parsed(f"[{value}]") if is_quoted else None
    return parsed(unquoted[0] if isinstance(unquoted, list) else value)


def _usage(observation: Record) -> Usage | None:
    """Each token is in one count, whose name has `input` or `output` in it."""
    details = object_at(parsed(_field(observation, "usage", "details")))
    details = details or object_at(observation, "usage")
    usage = Usage()
    for key in details:
        name, tokens = key.lower(), count(details, key)
        if "cache" in name and ("creation" in name or "write" in name):
            usage.cache_creation_input_tokens += tokens
        elif "cache" in name:
            usage.cache_read_input_tokens += tokens
        elif name.startswith(("input", "prompt")) and "cost" not in name:
            usage.input_tokens += tokens
        elif name.startswith(("output", "completion")) and "cost" not in name:
            usage.output_tokens += tokens
    return usage if usage.total else None


READER = Reader("langfuse", _recognises, _read)
