"""From hook payloads to spans, at a bounded cost however large a payload is."""

from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

from pisama._model import MAIN_AGENT, Action, Platform, Span, SpanKind, SpanStatus, text_of
from pisama._model.span import new_id
from pisama._model.tools import COMMAND_KEYS, classify, first_argument
from pisama._text.refusals import error_status

__all__ = ["HookInputConverter"]

_KINDS = {Action.DELEGATE: SpanKind.AGENT, Action.ASK: SpanKind.USER_INPUT}
_ATTRIBUTES = ("conversation_id", "prompt_id", "agent_type", "model", "usage")
_MAX_SESSIONS = 10_000
_ROOM = 128_000
_ITEM_COST = 64
_HASHED = 4_000_000
_MAX_DEPTH = 20
_MAX_KEY = 500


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
            trace_id=self._traces.get(session_id) or self._new_trace(session_id),
            name=name,
            kind=_KINDS.get(action, SpanKind.TOOL),
            platform=Platform.CLAUDE_SDK,
            status=SpanStatus.IN_PROGRESS,
            attributes={"session_id": session_id, "hook_type": "pre"}
            | {key: hook_input[key] for key in _ATTRIBUTES if key in hook_input},
            input_data=_Clipper().clip(arguments),
            agent_id=text_field(hook_input, "agent_id") or MAIN_AGENT,
            action=action,
            # Whole, as half a command would parse as another command.
            command=first_argument(arguments, COMMAND_KEYS) if action is Action.RUN else None,
            cwd=text_field(hook_input, "cwd"),
        )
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
    return value if isinstance(value := payload.get(key), str) else None


def session_of(payload: Mapping[str, Any]) -> str:
    return text_field(payload, "session_id") or "unknown"


def add_result(span: Span, payload: Mapping[str, Any], *, announced: bool = False) -> None:
    """End a call's span. `announced` says that the pre hook saw the call."""
    response = payload.get("tool_response")
    output = _Clipper().clip(
        {"content": response} if isinstance(response, list) else _as_dict(response)
    )
    span.output_data, span.attributes["hook_type"] = output, "post"
    event = payload.get("hook_event_name")
    error = None
    if event == "PostToolUseFailure" or payload.get("error"):
        error = text_of(_Clipper().clip(payload.get("error")))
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


class _Clipper:
    """Copies data as plain JSON of bounded size. A mark tells cut texts of other content apart."""

    def __init__(self) -> None:
        self._room = _ROOM

    def clip(self, value: Any, depth: int = 0) -> Any:
        self._room -= _ITEM_COST
        if isinstance(value, str):
            if len(value) > (most := max(self._room // 2, 4 * _ITEM_COST)):
                mark = f"\n[cut from {len(value)} characters, {hash(value[:_HASHED])}]\n"
                value = value[: most // 2] + mark + value[-(most // 2) :]
            self._room -= len(value)
            return value
        if value is None or isinstance(value, int | float):
            return value
        if not isinstance(value, dict | list | tuple):
            return self.clip(str(value))
        copy = {}
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if self._room < 0 or depth > _MAX_DEPTH:
                copy["cut"] = f"[cut from {len(value)} items]"
                break
            copy[str(key)[:_MAX_KEY]] = self.clip(item, depth + 1)
        return copy if isinstance(value, dict) else list(copy.values())
