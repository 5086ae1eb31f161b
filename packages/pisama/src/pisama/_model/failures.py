"""Why an agent failed, from `Agent.error`: the words of its host, its provider or its reader."""

import re
from enum import Enum

from pisama._model.patterns import LazyPattern

_TELLING_START = 300


class FailureCause(Enum):
    """In the order in which they are tried. The value is the pattern of the error."""

    DENIED = r"^denied its tools"
    GAVE_UP = r"^it gave up"
    PARTIAL = r"^\d+ of its"
    CONTEXT_LIMIT = r"too long|too large|context limit|autocompact"
    TURN_LIMIT = r"turn limit|max\w* (?:number of )?turns"
    USAGE_LIMIT = (
        r"your [\w' .-]{0,30}limit|(?:usage|hour|weekly|session) limit|out of .{0,20}usage|credit"
    )
    API_ERROR = r"API Error|overloaded|timed out"
    NOT_STARTED = r"agent type|subagent_type|InputValidationError|spawn|limit reached|hook|\bteam\b"
    OTHER = r""


_PATTERNS = {cause: LazyPattern(cause.value, re.IGNORECASE) for cause in FailureCause}
_LABEL_OR_PAYLOAD = LazyPattern(r"^(?:denied its tools|it gave up): | \{.*")


def cause_of(error: str) -> FailureCause:
    start = error[:_TELLING_START]
    return next(cause for cause, pattern in _PATTERNS.items() if pattern.search(start))


def bare_error(error: str) -> str:
    """An error without the reader's label before it or a JSON payload after it."""
    return _LABEL_OR_PAYLOAD.sub("", error)
