"""Chat messages, as OpenAI, Anthropic, Gemini, Bedrock and the GenAI conventions spell them."""

from dataclasses import dataclass, field
from typing import Any

from pisama._model import Span, SpanStatus, Usage
from pisama._readers._builder import Builder, content_text, object_at, objects, pick, usage_of

_ROLES = {"model": "assistant", "ai": "assistant", "human": "user", "function": "tool"}
_CALL_KEYS = ("function_call", "functionCall", "toolUse")
_RESULT_KEYS = ("function_response", "functionResponse", "toolResult")
_RESULT_TYPES = ("tool_result", "tool_call_response", "_call_output")
_ID_KEYS = ("call_id", "tool_call_id", "tool_use_id", "toolUseId")
_HOSTED = ("web_search_call", "file_search_call", "image_generation_call", "code_interpreter_call")
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning")


@dataclass(slots=True)
class Call:
    id: Any
    name: str
    arguments: Any
    hosted: bool = False
    """Run by the provider, who logs no result."""


@dataclass(slots=True)
class Result:
    id: Any
    content: Any
    is_error: bool | None


@dataclass(slots=True)
class Message:
    role: str
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    usage: Usage | None = None


def message_of(raw: dict[str, Any]) -> Message:
    """Read a message, or an item of the Responses API, which is one part without a role."""
    role = str(raw.get("role") or "").strip().lower()
    message = Message(_ROLES.get(role, role), usage=usage_of(raw.get("usage")))
    content = pick(raw, "content", "parts", "contents", "refusal") if role else raw
    texts = []
    for part in content if isinstance(content, list) else [content]:
        if not isinstance(part, dict):
            texts.append(content_text(part))
        elif not _take(message, part) and role:
            texts.append(content_text(part.get("content", part)))
    message.text = "\n".join(filter(None, texts))
    message.calls += map(_call, objects(raw.get("tool_calls")))
    if legacy := object_at(raw, "function_call"):
        message.calls.append(_call(legacy))
    if message.role == "tool" and not message.results:
        message.results.append(_result(raw, pick(raw, *_ID_KEYS), content))
        message.text = ""
    return message


def add_message(builder: Builder, message: Message) -> list[Span]:
    """Add a message's spans, and return its calls."""
    if message.role == "assistant":
        builder.reply(message.text, message.usage)
    calls = [builder.call(call.id, call.name, call.arguments) for call in message.calls]
    for span, call in zip(calls, message.calls, strict=True):
        if call.hosted:
            span.status = SpanStatus.OK
    for result in message.results:
        builder.result(builder.waiting(result.id), result.content, result.is_error)
    if message.text and message.role == "user":
        builder.prompt(message.text)
    elif message.text and message.role != "assistant":
        builder.note(message.role, message.text)
    return calls


def _take(message: Message, part: dict[str, Any]) -> bool:
    """Take in a part that is no text."""
    kind = str(part.get("type"))
    if kind.endswith(_RESULT_TYPES) or pick(part, *_RESULT_KEYS):
        part = pick(part, *_RESULT_KEYS) or part
        content = pick(part, "content", "output", "response", "result")
        message.results.append(_result(part, pick(part, *_ID_KEYS, "id"), content))
    elif kind.endswith(("tool_use", "_call")) or pick(part, *_CALL_KEYS):
        message.calls.append(_call(pick(part, *_CALL_KEYS) or part))
    else:
        return kind in _THOUGHTS or part.get("thought") is True
    return True


def _call(raw: dict[str, Any]) -> Call:
    named = object_at(raw, "function") or object_at(raw, "custom") or raw
    kind = str(raw.get("type") or "tool")
    name = str(named.get("name") or kind.removesuffix("_call"))
    arguments = pick(named, "arguments", "input", "args", "action")
    return Call(pick(raw, *_ID_KEYS, "id"), name, arguments, kind in _HOSTED)


def _result(raw: dict[str, Any], call_id: Any, content: Any) -> Result:
    flag = True if raw.get("status") == "error" else raw.get("is_error")
    return Result(call_id, content, flag if isinstance(flag, bool) else None)
