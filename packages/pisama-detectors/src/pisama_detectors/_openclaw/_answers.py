"""What OpenClaw answers when it will not run a call."""

import re

from pisama.plugin import Span

_SANDBOX_REFUSALS = ("Path escapes sandbox root", "exec host not allowed")
_UNKNOWN_TOOL = re.compile(r"Tool \S+ not found|Unknown tool")


def sandbox_refused(span: Span) -> bool:
    return _error(span).startswith(_SANDBOX_REFUSALS)


def elevation_refused(span: Span) -> bool:
    return _error(span).startswith("elevated is not avail")


def refused_as_a_loop(span: Span) -> bool:
    return not span.ran and _error(span).startswith("CRITICAL:")


def tool_is_unknown(span: Span) -> bool:
    return bool(_UNKNOWN_TOOL.match(_error(span)))


def times_tried(calls: list[Span]) -> int:
    """The calls of one reply are one try: the agent had seen no answer when it made them."""
    return len({call.step for call in calls})


def _error(span: Span) -> str:
    return span.error_message or ""
