"""OpenTelemetry spans out of their envelopes: OTLP, Tempo, Jaeger and flat lists."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from pisama._model import UNTIMED, Usage, parse_time
from pisama._readers._chat import NO_CONTENT, Message, message_of
from pisama._readers._dialects import in_common_form
from pisama._readers._values import (
    Record,
    content_text,
    count,
    listed,
    object_at,
    objects,
    parsed,
    pick,
)

RESOURCES = ("resourceSpans", "resource_spans", "batches")
_NESTED = (*RESOURCES, "scopeSpans", "scope_spans", "instrumentationLibrarySpans", "data", "spans")
INPUT = ("input.value", "traceloop.entity.input", "langfuse.observation.input", "mlflow.spanInputs")
OUTPUT = (
    *("output.value", "traceloop.entity.output", "langfuse.observation.output"),
    "mlflow.spanOutputs",
)
_KIND_KEYS = (
    *("openinference.span.kind", "gen_ai.operation.name", "llm.request.type"),
    *("traceloop.span.kind", "langsmith.span.kind", "mlflow.spanType"),
)
_KINDS = {
    **dict.fromkeys(("llm", "chat", "completion", "text_completion", "generate_content"), "model"),
    **dict.fromkeys(("generation", "chat_model", "dogenerate", "dostream"), "model"),
    **dict.fromkeys(("tool", "execute_tool", "toolcall"), "tool"),
    **dict.fromkeys(("agent", "invoke_agent", "generatetext", "streamtext"), "agent"),
    **dict.fromkeys(("retriever", "retrieval"), "retriever"),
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
    usage: Usage | None = None
    """Where it is not in the attributes."""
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

    def instructions(self) -> str:
        given = parsed(self.get("gen_ai.system_instructions"))
        return message_of({"role": "system", "content": given}).text

    def inputs(self) -> list[Message]:
        request = object_at(parsed(self.get("gcp.vertex.agent.llm_request")))
        given = objects(parsed(self.get("gen_ai.input.messages", "ai.prompt.messages")))
        given = given or self.listed("llm.input_messages.", "gen_ai.prompt.")
        given = given or objects(request.get("contents")) or _request(parsed(self.get(*INPUT)))
        return [message_of(raw) for raw in given if not _is_tool_definition(raw)]

    def output(self) -> Message:
        given = objects(parsed(self.get("gen_ai.output.messages")))
        given = given or self.listed("llm.output_messages.", "gen_ai.completion.")
        given = given or self._vercel_reply() or _response(parsed(self.get(*OUTPUT)))
        given = given or [object_at(parsed(self.get("gcp.vertex.agent.llm_response")), "content")]
        first_steps = [message_of(raw | {"role": "assistant"}) for raw in given]
        steps = [step for first in first_steps for step in (first, *first.sequels)]
        return replace(
            steps[0],
            text="\n".join(step.text for step in steps if step.text),
            calls=[call for step in steps for call in step.calls],
            results=[result for step in steps for result in step.results],
            unknown=[kind for step in steps for kind in step.unknown if kind != NO_CONTENT],
            sequels=[],
        )

    def _vercel_reply(self) -> list[Record]:
        text, calls = (
            self.get("ai.response.text", "ai.response.object"),
            self.get("ai.response.toolCalls"),
        )
        return [{"content": text, "tool_calls": parsed(calls)}] if text or calls else []


def plain_attributes(given: object, output: object, model: object) -> Record:
    """The attributes of a span from a tracer that keeps only an input, an output and a model."""
    attributes = {INPUT[0]: given, OUTPUT[0]: output, "llm.model_name": model}
    return {key: value for key, value in attributes.items() if value is not None}


def _request(given: object) -> list[Record]:
    """The messages in what a model's client was called with."""
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    items = listed(pick(object_at(given), "messages", "input", "contents", "prompts") or given)
    if items and isinstance(items[0], list):
        items = items[0]  # LangChain's models take a batch.
    return [{"role": "user", "content": i} if isinstance(i, str) else object_at(i) for i in items]


def _response(returned: object) -> list[Record]:
    """The reply in what a model's client returned: a response, messages, parts or a text."""
    items = objects(returned) or [object_at(returned)]
    replies = [in_common_form(item) for item in items]
    if all("role" in reply for reply in replies):
        return replies
    if isinstance(returned, dict):
        calls = parsed(pick(returned, "tool_calls", "toolCalls"))
        said = pick(returned, "content", "text") or (None if calls else content_text(returned))
        return [{"content": said, "tool_calls": calls}]
    if objects(returned) and all("toolName" in item for item in items):
        return [{"tool_calls": items}]
    if objects(returned) and all("type" in item for item in items):
        return [in_common_form({"object": "response", "output": items})]
    return [{"content": content_text(returned)}] if returned else []


def _is_tool_definition(raw: Record) -> bool:
    """Langfuse lists the tools on offer among a request's messages."""
    offered = object_at(raw, "content")
    return raw.get("role") == "tool" and bool(offered.keys() & {"function", "input_schema"})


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
    if "duration" in raw and ended is None and count(raw, "startTime"):
        ended = count(raw, "startTime") + count(raw, "duration")
    parent = pick(raw, "parentSpanId", "parent_span_id", "parent_id")
    for reference in objects(raw.get("references")):
        parent = parent or reference.get("spanID")
    return Node(
        trace_id=content_text(pick(raw, "traceId", "traceID", "trace_id")),
        id=content_text(pick(raw, "spanId", "spanID", "span_id")),
        parent_id=content_text(parent),
        name=content_text(pick(raw, "name", "operationName")),
        kind=kind_of(attributes),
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


def kind_of(attributes: dict[str, Any]) -> str | None:
    if stated := pick(attributes, *_KIND_KEYS):
        return _KINDS.get(str(stated).strip('"').lower())
    if operation := attributes.get("ai.operationId"):  # Vercel's, such as `ai.streamText.doStream`.
        return _KINDS.get(str(operation).rpartition(".")[2].lower())
    if kind := _KINDS.get(str(attributes.get("langfuse.observation.type"))):
        return kind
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
