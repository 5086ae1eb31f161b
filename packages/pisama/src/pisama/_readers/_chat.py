"""Chat messages, as model providers, agent libraries and the GenAI conventions spell them."""

from dataclasses import dataclass, field
from typing import Any

from pisama._model import Span, SpanStatus, Usage
from pisama._readers._builder import Builder
from pisama._readers._calls import Call, Result, call_of, calls_and_results, result_id, result_of
from pisama._readers._coverage import hides_calls
from pisama._readers._dialects import in_common_form
from pisama._readers._usage import usage_of
from pisama._readers._values import Record, content_text, object_at, objects, part_text, pick

NO_CONTENT = "a message without content"
_ROLES = {"model": "assistant", "ai": "assistant", "human": "user", "function": "tool"}
_ROLES |= {"agent": "assistant", "ipython": "tool"}
_CONTENT_KEYS = ("content", "parts", "contents", "refusal")
_CALL_LISTS = ("tool_calls", "toolCalls")
_PART_LISTS = ("toolInvocations",)
_USAGE_KEYS = ("usage", "usage_metadata", "usageMetadata", "token_usage")
_READ_KEYS = {*_CALL_LISTS, *_PART_LISTS, "function_call", "invalid_tool_calls", "tool_call_chunks"}
_READ_KEYS |= {"tool_call_ids", "role", "content"}
# Parts that hold nothing to judge: thoughts, citations, and the bookkeeping of tools.
_SILENT = (
    *("thinking", "redacted_thinking", "reasoning", "redacted-reasoning", "step-start", "source"),
    *("data", "item_reference", "mcp_list_tools", "mcp_approval", "tool-approval", "compaction"),
    *("additional_tools", "ghost_snapshot", "container_upload", "tool_reference", "non_standard"),
)
_SILENT_KEYS = {"cachePoint", "reasoningContent", "inlineData", "inline_data", "fileData", "image"}


@dataclass(slots=True)
class Message:
    role: str
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    usage: Usage | None = None
    model: str | None = None
    time: object = None
    unknown: list[str] = field(default_factory=list)
    """The types of the parts that were not understood."""
    sequels: "list[Message]" = field(default_factory=list)
    """What the model went on to say and call after a result inside this message."""


def message_of(raw: Record) -> Message:
    """Read a message, or an item of the Responses API, which is one part without a role."""
    raw = in_common_form(raw)
    role = str(raw.get("role") or "").strip().lower()
    message = Message(
        _ROLES.get(role, role),
        usage=usage_of(pick(raw, *_USAGE_KEYS)),
        model=content_text(pick(raw, "model", "model_name")) or None,
        time=pick(raw, "timestamp", "createdAt"),
    )
    content = pick(raw, *_CONTENT_KEYS) if role else raw
    if objects(raw.get("parts")) and isinstance(content, str):
        content = raw["parts"]  # Vercel's interface keeps the plain text beside them.
    elif beside := objects(pick(raw, *_PART_LISTS)):
        content = [*beside, content]
    parts = content if isinstance(content, list) else [content]
    if message.role == "tool" and not any(map(calls_and_results, objects(parts))):
        message.results.append(result_of(raw, result_id(raw), content))
        return message
    _add_parts(message, parts)
    if role:
        _add_listed_calls(message, raw)
        if not message.calls and raw.keys().isdisjoint(_CONTENT_KEYS):
            message.unknown.append(NO_CONTENT)
    return message


def add_message(builder: Builder, message: Message) -> list[Span]:
    """Add a message's spans, and return its calls."""
    for kind in message.unknown:
        builder.pass_over(kind)
    if message.role == "assistant":
        builder.reply(message.text, message.usage)
    calls = [builder.call(call.id, call.name, call.arguments) for call in message.calls]
    for result in message.results:
        add_result(builder, builder.waiting(result.id), result)
    if message.text and message.role == "user":
        builder.prompt(message.text)
    elif message.text and message.role != "assistant":
        builder.note(message.role, message.text)
    return calls + [call for sequel in message.sequels for call in add_message(builder, sequel)]


def add_result(builder: Builder, call: Span | None, result: Result) -> Span:
    is_error = None if result.status is None else result.status is not SpanStatus.OK
    span = builder.result(call, result.content, is_error, result.exit_code)
    # The text of a plain error may still show a refusal or a time-out.
    if call and result.status not in (None, SpanStatus.ERROR, SpanStatus.OK):
        span.status = result.status or span.status
        span.error_message = span.output_text if span.failed else None
    return span


def _add_parts(message: Message, parts: list[Any]) -> None:
    steps: list[tuple[Message, list[str]]] = [(message, [])]
    for part in parts:
        for item in _items_of(part, message):
            step, texts = steps[-1]
            if isinstance(item, Result):
                step.results.append(item)
                continue
            if step.results and message.role == "assistant":
                steps.append((Message(message.role), []))
                step, texts = steps[-1]
            if isinstance(item, Call):
                step.calls.append(item)
            else:
                texts.append(item)
    for step, texts in steps:
        step.text = "\n".join(texts)
    message.sequels = [step for step, _ in steps[1:]]


def _items_of(part: Any, message: Message) -> list[Call | Result | str]:
    if not isinstance(part, dict):
        return [content_text(part)] if part not in (None, "") else []
    if found := calls_and_results(part):
        return [*found]
    kind = str(part.get("type") or "")
    if kind.startswith(_SILENT) or part.get("thought") is True or part.keys() <= _SILENT_KEYS:
        return []
    text = part_text(part)
    if text is None:
        said = pick(part, "content", "refusal")
        if not isinstance(said, str | list) or hides_calls(kind) or not message.role:
            message.unknown.append(kind or ", ".join(sorted(map(str, part))))
        if said is None and message.role == "assistant":
            return []  # Its JSON is nothing that the model said.
        text = content_text(part if said is None else said)
    return [text] if text and message.role else []


def _add_listed_calls(message: Message, raw: Record) -> None:
    """Calls beside the content. LangChain keeps a provider's call in both places."""
    known = [call.id for step in (message, *message.sequels) for call in step.calls if call.id]
    given = [*objects(pick(raw, *_CALL_LISTS)), *objects([raw.get("function_call")])]
    message.calls += (call for call in map(call_of, filter(None, given)) if call.id not in known)
    for invalid in objects(raw.get("invalid_tool_calls")):
        call = call_of(invalid)
        error = invalid.get("error") or "the arguments are not valid JSON"
        message.calls.append(call)
        message.results.append(Result(call.id, error, SpanStatus.ERROR))
    for key in raw.keys() - _READ_KEYS:
        is_structured = isinstance(raw[key], dict | list) and raw[key]
        if is_structured and hides_calls(str(key)) and (objects(raw[key]) or object_at(raw, key)):
            message.unknown.append(str(key))
