"""Claude Code marks faults, refusals and cancellations alike; their text tells them apart."""

from enum import Enum

from pisama._model import SpanStatus
from pisama._model.patterns import LazyPattern

_CANCELLED = LazyPattern(
    r"(?:<tool_use_error>)?(?:Sibling tool call errored|Cancelled: |Interrupted by user"
    r"|\[Request interrupted|\[Tool (?:use|call) interrupted"
    r"|Tool (?:use|call) (?:was )?(?:cancel|interr))"
)
_BLOCKED = LazyPattern(
    r"^Pisama: |The user doesn't want to|User rejected|Permission (?:to \w+|for this) "
    r"|requested permissions? to|Hook \S+ denied|PreToolUse:\S+ hook|blocked by (?:\w+ )?hook"
    r"|requires? (?:explicit |manual )?approval|was blocked\. For security"
    r"|has been (?:auto-)?denied|denied by (?:the )?(?:user|auto mode|your)"
)
_EXIT_CODE = LazyPattern(r"Exit code (-?\d{1,9})")
_BY_A_PERSON = LazyPattern(
    r"The user doesn't want to|User rejected|(?:rejected|denied) by (?:the )?user"
    r"|Permission for this tool use was denied"
)
_NOT_APPROVED = LazyPattern(
    r"requested permissions? to|requires? (?:explicit |manual )?approval|has been auto-denied"
)
_OPENING = 300


class Refuser(Enum):
    PERSON = "person"
    RULE = "rule"
    """A hook, a rule that denies the call, or a classifier."""
    NO_APPROVAL = "no approval"
    """The call needed a person's approval, and none was there to give it."""


def refuser_of(text: str) -> Refuser:
    """Who refused a call, from the text of its result."""
    if _BY_A_PERSON.search(text[:_OPENING]):
        return Refuser.PERSON
    return Refuser.NO_APPROVAL if _NOT_APPROVED.search(text[:_OPENING]) else Refuser.RULE


def invites_other_tools(text: str) -> bool:
    """The host has added its stock leave to do the job with another tool."""
    return "attempt to accomplish this action using other tools" in text


def error_status(text: str) -> tuple[SpanStatus, int | None]:
    """The status and exit code of a result marked `is_error`."""
    if exited := _EXIT_CODE.match(text):
        stopped = "[Request interrupted by user" in text[-200:]
        return SpanStatus.CANCELLED if stopped else SpanStatus.ERROR, int(exited[1])
    if _CANCELLED.match(text):
        return SpanStatus.CANCELLED, None
    return SpanStatus.BLOCKED if _BLOCKED.search(text[:_OPENING]) else SpanStatus.ERROR, None
