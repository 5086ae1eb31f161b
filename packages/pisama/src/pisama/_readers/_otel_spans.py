"""OpenTelemetry spans out of their envelopes: OTLP, Tempo, Jaeger and flat lists."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pisama._model import UNTIMED, parse_time
from pisama._readers._builder import content_text, count, object_at, objects, parsed, pick
from pisama._readers._chat import Message, message_of

RESOURCES = ("resourceSpans", "resource_spans", "batches")
_NESTED = (*RESOURCES, "scopeSpans", "scope_spans", "instrumentationLibrarySpans", "data", "spans")
_KIND_KEYS = ("openinference.span.kind", "gen_ai.operation.name", "llm.request.type")
_KINDS = {
    **dict.fromkeys(("llm", "chat", "completion", "text_completion", "generate_content"), "model"),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    **dict.fromkeys(("agent", "invoke_agent"), "agent"),
    "retriever": "retriever",
}
_MESSAGE_EVENTS = {"gen_ai.choice": "gen_ai.output.messages"} | {
    f"gen_ai.{role}.message": "gen_ai.input.messages"
    for role in ("system", "user", "assistant", "tool")
}
_WRAPPERS = ("message", "message_content", "tool_call", "document")


@dataclass(eq=False, slots=True)
class Node:
    trace_id: str
    id: str
    parent_id: str
    name: str
    kind: str | None
    """`model`, `tool`, `agent` or `retriever`; None for plumbing."""
    start: datetime
    end: datetime | None
    error: str | None
    attributes: dict[str, Any]
    line: int | None
    step: int
    above: "Node | None" = None
    """The nearest ancestor that has a kind."""

    def get(self, *keys: str) -> Any:
        return pick(self.attributes, *keys)

    def contains(self, other: "Node") -> bool:
        return bool(self.end and other.end and self.start <= other.start <= other.end <= self.end)

    def listed(self, *prefixes: str) -> list[dict[str, Any]]:
        """The list that was flattened to keys such as `prefix.0.role`."""
        tree: dict[str, Any] = {}
        for key, value in self.attributes.items():
            if prefix := next(filter(key.startswith, prefixes), None):
                path = [p for p in key[len(prefix) :].split(".", 12) if p not in _WRAPPERS]
                branch = tree
                for part in path[:-1]:
                    branch[part] = object_at(branch, part)
                    branch = branch[part]
                branch[path[-1] if path else ""] = value
        return objects(_with_lists(tree))

    def inputs(self) -> list[Message]:
        request = object_at(parsed(self.get("gcp.vertex.agent.llm_request")))
        given = objects(parsed(self.get("gen_ai.input.messages")))
        given = given or self.listed("llm.input_messages.", "gen_ai.prompt.")
        return [message_of(raw) for raw in given or objects(request.get("contents"))]

    def output(self) -> Message:
        given = objects(parsed(self.get("gen_ai.output.messages")))
        given = given or self.listed("llm.output_messages.", "gen_ai.completion.")
        given = given or [object_at(parsed(self.get("gcp.vertex.agent.llm_response")), "content")]
        parts = [message_of(raw | {"role": "assistant"}) for raw in given]
        text = "\n".join(part.text for part in parts if part.text)
        return Message("assistant", text, [call for part in parts for call in part.calls])


def raw_spans(envelope: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if pick(envelope, "spanId", "spanID", "span_id", "context"):
        yield envelope
        return
    for inner in objects(pick(object_at(envelope, "trace") or envelope, *_NESTED)):
        yield from raw_spans(inner)


def node_of(raw: dict[str, Any], line: int | None, step: int) -> Node:
    raw = object_at(raw, "context") | raw
    attributes = _from_events(raw) | attributes_of(raw)
    began = pick(raw, "startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime")
    ended = pick(raw, "endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime")
    if "duration" in raw and ended is None:
        ended = count(raw, "startTime") + count(raw, "duration")
    parent = pick(raw, "parentSpanId", "parent_span_id", "parent_id")
    for reference in objects(raw.get("references")):
        parent = parent or reference.get("spanID")
    return Node(
        trace_id=content_text(pick(raw, "traceId", "traceID", "trace_id")),
        id=content_text(pick(raw, "spanId", "spanID", "span_id")),
        parent_id=content_text(parent),
        name=content_text(pick(raw, "name", "operationName")),
        kind=_kind(attributes),
        start=parse_time(began) or UNTIMED,
        end=parse_time(ended),
        error=_error(object_at(raw, "status") or raw, attributes),
        attributes=attributes,
        line=line,
        step=step,
    )


def attributes_of(raw: dict[str, Any]) -> dict[str, Any]:
    given = pick(raw, "attributes", "tags", "fields", "values")
    if isinstance(given, dict):
        return given
    return {str(pair.get("key")): _plain(pair.get("value")) for pair in objects(given)}


def _from_events(raw: dict[str, Any]) -> dict[str, Any]:
    """Exceptions are events of a span, and so were messages in older GenAI conventions."""
    found: dict[str, Any] = {}
    for event in objects(pick(raw, "events", "span_events", "logs")):
        name, attributes = str(pick(event, "name", "event_name")), attributes_of(event)
        found |= attributes
        if key := _MESSAGE_EVENTS.get(name):
            content = parsed(pick(attributes, "content", "message"))
            found.setdefault(key, []).append({"role": name.split(".")[1], "content": content})
    return found


def _plain(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if array := pick(value, "arrayValue", "array_value"):
        return [_plain(item) for item in objects(array.get("values"))]
    if pairs := pick(value, "kvlistValue", "kvlist_value"):
        return attributes_of(pairs)
    return next(iter(value.values()), None)


def _kind(attributes: dict[str, Any]) -> str | None:
    if stated := pick(attributes, *_KIND_KEYS, "traceloop.span.kind"):
        return _KINDS.get(str(stated).lower())
    if "gen_ai.tool.name" in attributes:
        return "tool"
    return "model" if "gen_ai.request.model" in attributes else None


def _error(status: dict[str, Any], attributes: dict[str, Any]) -> str | None:
    code = pick(status, "code", "status_code", "status") or attributes.get("otel.status_code")
    flagged = attributes.get("error") in (True, "true") or "error.type" in attributes
    if not flagged and str(code).upper() not in ("2", "ERROR", "STATUS_CODE_ERROR"):
        return None
    cause = pick(attributes, "otel.status_description", "exception.message", "error.type")
    return str(pick(status, "message", "description", "status_message") or cause or "error")


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if numbers := sorted(filter(str.isdecimal, tree), key=int):
        return [_with_lists(tree[number]) for number in numbers]
    return {key: _with_lists(value) for key, value in tree.items()}
