"""What to say of each way in which a sub-agent fails, and what helps."""

from typing import NamedTuple

from pisama._model import Level
from pisama._model.failures import FailureCause


class Diagnosis(NamedTuple):
    phrase: str
    fix: str | None = None
    lasting: bool = False
    """Trying again at once meets the same failure."""
    severity: int = Level.FAILURE + 5
    mishap: bool = False
    """Once the job is done after all, it leaves nothing to change."""


DIAGNOSES = {
    FailureCause.DENIED: Diagnosis(
        phrase="lacked permission",
        fix="Allow the tools that the job needs before delegating it: a background agent cannot "
        "ask.",
        lasting=True,
    ),
    FailureCause.GAVE_UP: Diagnosis(
        phrase="did not do the job", severity=Level.WARNING + 10, mishap=True
    ),
    FailureCause.PARTIAL: Diagnosis(
        phrase="returned only part of the work", severity=Level.WARNING + 10
    ),
    FailureCause.CONTEXT_LIMIT: Diagnosis(
        phrase="ran out of context",
        fix="Split the job, and tell the agent to search large files instead of reading them "
        "whole.",
        lasting=True,
    ),
    FailureCause.TURN_LIMIT: Diagnosis(
        phrase="ran out of turns",
        fix="Raise the agent's turn limit or narrow its brief, and resume it instead of starting "
        "anew.",
        lasting=True,
    ),
    FailureCause.USAGE_LIMIT: Diagnosis(
        phrase="hit a usage limit",
        fix="Wait for the limit to reset, then rerun the job with fewer agents at a time.",
        lasting=True,
    ),
    FailureCause.API_ERROR: Diagnosis(
        phrase="died of an API error",
        fix='Rerun the job, and tell the lead: "A report that is an API error is no result; retry '
        'it."',
        mishap=True,
    ),
    FailureCause.NOT_STARTED: Diagnosis(
        phrase="could not be started",
        fix="Correct the call as the error says; name the agent types that exist in your "
        "instructions.",
        lasting=True,
        severity=Level.WARNING + 10,
        mishap=True,
    ),
    FailureCause.OTHER: Diagnosis(phrase="failed"),
}
