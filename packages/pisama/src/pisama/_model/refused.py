"""The calls that the guard has refused in a live session, as its journal notes them."""

from collections.abc import Sequence
from typing import Any

from pisama._model.issue import Issue
from pisama._model.span import Span

REFUSED_FOR = "refused_for"
"""The attribute of a call that the guard refused or asked about: the type of the gravest issue."""


def note_refusal(
    call: Span, issues: Sequence[Issue], notes: dict[str, Any], *, is_asked: bool
) -> None:
    call.attributes = {**call.attributes, REFUSED_FOR: issues[0].type if issues else "unchecked"}


def lift_refusal(call: Span, notes: dict[str, Any]) -> None:
    """A call that ran after all was approved by a person."""
    call.attributes.pop(REFUSED_FOR, None)
