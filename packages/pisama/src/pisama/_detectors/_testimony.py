"""An agent's word that another undid its work: without the children's logs, the only trace."""

import re
from collections.abc import Iterator

from pisama._model import Action, Issue
from pisama._model.team import Team, is_incoming, is_statement
from pisama._text.evidence import cite, excerpt

ANOTHER = (
    r"(?:another|(?:the|each) other|a different|concurrent|parallel|sibling) (?:[\w-]+ )?"
    r"(?:sub-?)?(?:agent|teammate|worktree)s?"
)
_HYPOTHESIS = (
    r"(?i)\b(?:if|would|could|might|may|can|not|no|nothing|none|never|avoid|prevent|ensure)\b"
)


def done_by_another(verbs: str) -> str:
    return (
        rf"{ANOTHER}\b[^.\n]{{0,60}} (?:{verbs}) (?:my|our|the|its|it|these|them|branch)"
        rf"|\b(?:was|were|got|been|being) (?:\w+ly )?(?:{verbs})\b"
        rf"[^.\n]{{0,30}}(?:by|when|because) (?:an? )?{ANOTHER}"
    )


def testimony(team: Team, name: str, cues: tuple[str, ...], pattern: str) -> Iterator[Issue]:
    """The pattern is tried only on lines that hold one of the cues, as it is slow."""
    if len(team.children) < 2 or all(team.spans[child.agent_id] for child in team.children):
        return
    said = [
        (span, line[start:])
        for span in team.trace.spans
        if span.action is Action.DELEGATE or is_statement(span) or is_incoming(span)
        for line in _lines_with(span.output_text, cues)
        if (found := re.search(pattern, line, re.IGNORECASE))
        for start in [line.rfind(". ", 0, found.start()) + 1]
        if not re.search(_HYPOTHESIS, line[start : found.end()])
    ]
    for span, text in said[:1]:
        summary = f"{team.name(span.peer or span.agent_id)} tells of a clash: {excerpt(text, 120)}"
        evidence = [cite(span, "the statement", text, result=True) for span, text in said[:10]]
        yield Issue(name, summary, 45, 0.6, evidence, None, "unknown")


def _lines_with(text: str, cues: tuple[str, ...]) -> list[str]:
    present = [cue for cue in cues if cue in text]
    return [line for line in text.split("\n") if any(c in line for c in present)] if present else []
