"""Hook payloads in Claude Code's shape as spans, at a bounded cost however large they are.

The Claude Agent SDK and Codex share that shape, and Gemini CLI most of it.
"""

from collections.abc import Mapping
from typing import Any

from pisama._model import MAIN_AGENT, Action, Platform, Span, SpanKind, SpanStatus, text_of
from pisama._model.clipping import Clipper
from pisama._model.span import new_id
from pisama._model.tools import COMMAND_KEYS, classify, first_argument
from pisama._text.refusals import error_status

Payload = Mapping[str, Any]
_KINDS = {Action.DELEGATE: SpanKind.AGENT, Action.ASK: SpanKind.USER_INPUT}
_ATTRIBUTES = ("conversation_id", "prompt_id", "agent_type", "model", "usage")
_ROOM = 128_000


def text_field(payload: Payload, key: str) -> str | None:
    return value if key in payload and isinstance(value := payload[key], str) else None


def session_of(payload: Payload) -> str:
    return text_field(payload, "session_id") or "unknown"


def agent_of(payload: Payload) -> str:
    return text_field(payload, "agent_id") or MAIN_AGENT


def call_span(payload: Payload, call_id: str | None = None) -> Span:
    """The call that a payload names, without its result."""
    name = text_field(payload, "tool_name") or "unknown"
    arguments = _as_dict(payload.get("tool_input"))
    action = classify(name, arguments)
    span = Span(
        span_id=call_id or text_field(payload, "tool_use_id") or new_id(),
        name=name,
        input_data=Clipper(_ROOM).clip(arguments),
        action=action,
        # Whole, as half a command would parse as another command.
        command=first_argument(arguments, COMMAND_KEYS) if action is Action.RUN else None,
    )
    span.kind, span.status = _KINDS.get(action, SpanKind.TOOL), SpanStatus.IN_PROGRESS
    span.platform = Platform.CLAUDE_SDK
    span.agent_id, span.cwd = agent_of(payload), text_field(payload, "cwd")
    span.attributes = {"session_id": session_of(payload), "hook_type": "pre"}
    for key in _ATTRIBUTES:
        if key in payload:
            span.attributes[key] = payload[key]
    return span


def final_reply(payload: Payload) -> Span | None:
    """The reply that a `Stop` or `SubagentStop` brings."""
    text = text_field(payload, "last_assistant_message")
    is_compaction = payload.get("agent_type") == ""
    if not text or is_compaction:
        return None
    return Span(
        name="reply",
        kind=SpanKind.LLM,
        platform=Platform.CLAUDE_SDK,
        status=SpanStatus.OK,
        output_data={"value": Clipper(_ROOM).clip(text)},
        agent_id=agent_of(payload),
        cwd=text_field(payload, "cwd"),
    )


def add_result(span: Span, payload: Payload, *, announced: bool = False) -> None:
    """End a call's span. `announced` says that the pre hook saw the call."""
    response = payload.get("tool_response")
    output = Clipper(_ROOM).clip(
        {"content": response} if isinstance(response, list) else _as_dict(response)
    )
    span.output_data, span.attributes["hook_type"] = output, "post"
    event = payload.get("hook_event_name")
    error = None
    if event == "PostToolUseFailure" or payload.get("error"):
        error = text_of(Clipper(_ROOM).clip(payload.get("error")))
    elif output.get("is_error") or output.get("isError"):
        error = text_of({key: item for key, item in output.items() if not isinstance(item, bool)})
    elif event == "PostToolBatch":
        # A batch has no error flag. An announced call that got no post event never ran.
        text = span.output_text
        if text.startswith(("<tool_use_error>", "Exit code ")):
            error = text
        elif announced or error_status(text)[0] is not SpanStatus.ERROR:
            return span.end(SpanStatus.BLOCKED)
    if payload.get("is_interrupt") or output.get("interrupted") is True:
        return span.end(SpanStatus.CANCELLED, error)
    if error is None:
        return span.end()
    status, span.exit_code = error_status(error)
    return span.end(status, error or "Unknown error")


def _as_dict(value: object) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    return {} if value is None else {"value": value}
