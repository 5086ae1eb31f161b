"""Hook payloads in Claude Code's shape as spans, at a bounded cost however large they are.

The Claude Agent SDK and Codex share that shape, and Gemini CLI most of it.
"""

from collections.abc import Mapping
from typing import Any

from pisama._live.journal import MOST_OPEN_CALLS
from pisama._model import MAIN_AGENT, Action, Platform, Span, SpanKind, SpanStatus, text_of
from pisama._model.clipping import Clipper
from pisama._model.span import new_id
from pisama._model.tools import COMMAND_KEYS, classify, first_argument
from pisama._text.refusals import error_status

Payload = Mapping[str, Any]
POST_EVENTS = ("PostToolUse", "PostToolUseFailure", "PostToolBatch")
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


def calls_in(payload: Payload) -> list[Payload]:
    """A payload for each call that has ended. Only a batch has several."""
    batch = payload.get("tool_calls")
    if payload.get("hook_event_name") != "PostToolBatch" or not isinstance(batch, list):
        return [payload]
    listed = (call if isinstance(call, dict) else {} for call in batch[-MOST_OPEN_CALLS:])
    return [{**payload, **call} for call in listed]


def end_with_text(
    span: Span, text: str, exit_code: int | None = None, status: SpanStatus | None = None
) -> None:
    """End a call of a host that has no flag for a failure. An exit code outweighs the rest."""
    span.output_data, span.exit_code = {"value": Clipper(_ROOM).clip(text)}, exit_code
    if exit_code == 0:
        status = SpanStatus.OK
    elif exit_code or status is None:
        from pisama._text.failures import exit_code_in, status_of

        span.exit_code = exit_code or exit_code_in(text)
        status = status_of(text, span.action, span.exit_code)
    span.end(status)
    span.error_message = span.output_text if span.failed else None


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
