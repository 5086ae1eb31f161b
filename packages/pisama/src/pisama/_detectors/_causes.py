"""Why a sub-agent failed, and what helps."""

import re
from typing import NamedTuple


class Cause(NamedTuple):
    pattern: str
    phrase: str
    fix: str | None
    lasting: bool = True
    """Trying again at once meets the same failure."""
    severity: int = 65


_CAUSES = (
    Cause(
        r"^denied its tools",
        "lacked permission",
        "Allow the tools that the job needs before delegating it: a background agent cannot ask.",
    ),
    Cause(r"^it gave up", "did not do the job", None, lasting=False, severity=50),
    Cause(r"^\d+ of its", "returned only part of the work", None, lasting=False, severity=50),
    Cause(
        r"too long|too large|context limit|autocompact",
        "ran out of context",
        "Split the job, and tell the agent to search large files instead of reading them whole.",
    ),
    Cause(
        r"turn limit|max\w* (?:number of )?turns",
        "ran out of turns",
        "Raise the agent's turn limit or narrow its brief, and resume it instead of starting anew.",
    ),
    Cause(
        r"your [\w' .-]{0,30}limit|(?:usage|hour|weekly|session) limit|out of .{0,20}usage|credit",
        "hit a usage limit",
        "Wait for the limit to reset, then rerun the job with fewer agents at a time.",
    ),
    Cause(
        r"API Error|overloaded|timed out",
        "died of an API error",
        'Rerun the job, and tell the lead: "A report that is an API error is no result; retry it."',
        lasting=False,
    ),
    Cause(
        r"agent type|subagent_type|InputValidationError|spawn|limit reached|hook|\bteam\b",
        "could not be started",
        "Correct the call as the error says; name the agent types that exist in your instructions.",
    ),
)
_OTHER = Cause("", "failed", None, lasting=False)


def cause_of(error: str) -> Cause:
    return next((each for each in _CAUSES if re.search(each.pattern, error[:300], re.I)), _OTHER)
