"""From hook payloads to spans, at a bounded cost however large a payload is."""

from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

from pisama._model import MAIN_AGENT, Action, Platform, Span, SpanKind, SpanStatus, text_of
from pisama._model.clipping import Clipper
from pisama._model.span import new_id
from pisama._model.tools import COMMAND_KEYS, classify, first_argument
from pisama._text.refusals import error_status

__all__ = ["HookInputConverter"]

_KINDS = {Action.DELEGATE: SpanKind.AGENT, Action.ASK: SpanKind.USER_INPUT}
_ATTRIBUTES = ("conversation_id", "prompt_id", "agent_type", "model", "usage")
_MAX_SESSIONS = 10_000
_ROOM = 128_000


class HookInputConverter:
    """Makes spans. Those of one session share a trace id."""

    def __init__(self) -> None:
        self._traces: OrderedDict[str, str] = OrderedDict()

    def to_span(
        self, hook_input: Mapping[str, Any], tool_use_id: str | None = None, is_post: bool = False
    ) -> Span:
        session_id = session_of(hook_input)
        name = text_field(hook_input, "tool_name") or "unknown"
        arguments = _as_dict(hook_input.get("tool_input"))
        action = classify(name, arguments)
        span = Span(
            span_id=tool_use_id or text_field(hook_input, "tool_use_id") or new_id(),
            name=name,
            input_data=Clipper(_ROOM).clip(arguments),
            action=action,
            # Whole, as half a command would parse as another command.
            command=first_argument(arguments, COMMAND_KEYS) if action is Action.RUN else None,
        )
        span.trace_id = self._traces.get(session_id) or self._new_trace(session_id)
        span.kind, span.status = _KINDS.get(action, SpanKind.TOOL), SpanStatus.IN_PROGRESS
        span.platform = Platform.CLAUDE_SDK
        span.agent_id, span.cwd = agent_of(hook_input), text_field(hook_input, "cwd")
        span.attributes = {"session_id": session_id, "hook_type": "pre"}
        for key in _ATTRIBUTES:
            if key in hook_input:
                span.attributes[key] = hook_input[key]
        if is_post:
            add_result(span, hook_input)
        return span

    def reset_session(self, session_id: str) -> None:
        self._traces.pop(session_id, None)

    def reset_all(self) -> None:
        self._traces.clear()

    def _new_trace(self, session_id: str) -> str:
        if len(self._traces) >= _MAX_SESSIONS:
            self._traces.popitem(last=False)
        return self._traces.setdefault(session_id, new_id())


def text_field(payload: Mapping[str, Any], key: str) -> str | None:
    return value if key in payload and isinstance(value := payload[key], str) else None


def session_of(payload: Mapping[str, Any]) -> str:
    return text_field(payload, "session_id") or "unknown"


def agent_of(payload: Mapping[str, Any]) -> str:
    return text_field(payload, "agent_id") or MAIN_AGENT


def final_reply(payload: Mapping[str, Any]) -> Span | None:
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


def add_result(span: Span, payload: Mapping[str, Any], *, announced: bool = False) -> None:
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
