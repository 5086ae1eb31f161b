"""Claude Code marks faults, refusals and cancellations alike; their text tells them apart."""

import re

from pisama._model import SpanStatus

_CANCELLED = re.compile(
    r"(?:<tool_use_error>)?(?:Sibling tool call errored|Cancelled: |Interrupted by user"
    r"|\[Request interrupted|\[Tool (?:use|call) interrupted"
    r"|Tool (?:use|call) (?:was )?(?:cancel|interr))"
)
_BLOCKED = re.compile(
    r"^Pisama: |The user doesn't want to|User rejected|Permission (?:to \w+|for this) "
    r"|requested permissions? to|Hook \S+ denied|PreToolUse:\S+ hook|blocked by (?:\w+ )?hook"
    r"|requires? (?:explicit |manual )?approval|was blocked\. For security"
    r"|has been (?:auto-)?denied|denied by (?:the )?(?:user|auto mode|your)"
)
_EXIT_CODE = re.compile(r"Exit code (-?\d{1,9})")


def error_status(text: str) -> tuple[SpanStatus, int | None]:
    """The status and exit code of a result marked `is_error`."""
    if exited := _EXIT_CODE.match(text):
        stopped = "[Request interrupted by user" in text[-200:]
        return SpanStatus.CANCELLED if stopped else SpanStatus.ERROR, int(exited[1])
    if _CANCELLED.match(text):
        return SpanStatus.CANCELLED, None
    return SpanStatus.BLOCKED if _BLOCKED.search(text, 0, 300) else SpanStatus.ERROR, None
