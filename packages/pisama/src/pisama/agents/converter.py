"""From hook payloads to spans, at a bounded cost however large a payload is."""

from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

from pisama._live.hosts.payloads import add_result, call_span, session_of
from pisama._model import Span
from pisama._model.span import new_id

__all__ = ["HookInputConverter"]

_MAX_SESSIONS = 10_000


class HookInputConverter:
    """Makes spans. Those of one session share a trace id."""

    def __init__(self) -> None:
        self._traces: OrderedDict[str, str] = OrderedDict()

    def to_span(
        self, hook_input: Mapping[str, Any], tool_use_id: str | None = None, is_post: bool = False
    ) -> Span:
        session_id, span = session_of(hook_input), call_span(hook_input, tool_use_id)
        span.trace_id = self._traces.get(session_id) or self._new_trace(session_id)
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
