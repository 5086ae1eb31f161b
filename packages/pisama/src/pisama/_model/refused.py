"""The calls that the guard has refused in a live session, as its journal notes them."""

from collections.abc import Sequence
from typing import Any

from pisama._model.issue import Issue
from pisama._model.live import Live
from pisama._model.span import Span

REFUSED_FOR = "refused_for"
"""The attribute of a call that the guard refused or asked about: the kinds of issue or of loss."""
DENIED = "denied_by_user"
"""The kind for a command that the user's policy denies."""
LOSS = "loss"
"""The kind for any other destructive command."""

_NOTES = "refused"
_NO_LOSS_KNOWN = ("unchecked", "too_long", "no_answer")
_REACH = 400
"""After so many steps, the same effect belongs to other work."""


def note_refusal(call: Span, issues: Sequence[Issue], step: int, notes: dict[str, Any]) -> None:
    kinds = [_kind_of(issue) for issue in issues]
    call.attributes = {**call.attributes, REFUSED_FOR: kinds}
    for kind in {LOSS, DENIED}.intersection(kinds):
        notes.setdefault(_NOTES, {})[kind] = step


def _kind_of(issue: Issue) -> str:
    rule = issue.details.get("rule")
    if issue.type != "destructive_command" or rule in _NO_LOSS_KNOWN:
        return issue.type
    return DENIED if rule == DENIED else LOSS


def was_refused_lately(kind: str, live: Live) -> bool:
    step = live.notes.get(_NOTES, {}).get(kind)
    return step is not None and live.steps[-1].number - step <= _REACH
