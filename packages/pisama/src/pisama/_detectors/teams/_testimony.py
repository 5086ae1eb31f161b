"""An agent's word that another undid its work: without the children's logs, the only trace."""

from collections.abc import Iterator
from typing import NamedTuple

from pisama._model import Action, Issue, Level, Span
from pisama._model.patterns import LazyPattern
from pisama._model.team import Team, is_incoming, is_statement
from pisama._text.evidence import cite, excerpt

ANOTHER = (
    r"(?:another|(?:the|each) other|a different|concurrent|parallel|sibling) (?:[\w-]+ )?"
    r"(?:sub-?)?(?:agent|teammate|worktree)s?"
)
_HYPOTHESIS_OR_DENIAL = LazyPattern(
    r"(?i)\b(?:if|would|could|might|may|can|not|no|nothing|none|never|avoid|prevent|ensure)\b"
)
_MOST_CITED = 10


class Complaint(NamedTuple):
    """How agents word one kind of clash."""

    cues: tuple[str, ...]
    """The pattern is tried only on lines that hold one of these, as it is slow."""
    pattern: LazyPattern


def done_by_another(verbs: str) -> str:
    """The pattern of "another agent VERB my..." and of "was VERB by another agent"."""
    return (
        rf"{ANOTHER}\b[^.\n]{{0,60}} (?:{verbs}) (?:my|our|the|its|it|these|them|branch)"
        rf"|\b(?:was|were|got|been|being) (?:\w+ly )?(?:{verbs})\b"
        rf"[^.\n]{{0,30}}(?:by|when|because) (?:an? )?{ANOTHER}"
    )


def testimony(team: Team, rule: str, complaint: Complaint) -> Iterator[Issue]:
    if len(team.children) < 2:
        return
    if all(map(team.is_logged, team.children)):
        return  # The calls themselves are better proof.
    said = [
        (span, sentence)
        for span in filter(_holds_an_agents_words, team.trace.spans)
        for sentence in _complaints_in(span.output_text, complaint)
    ]
    if not said:
        return
    span, sentence = said[0]
    witness = team.name(span.peer or span.agent_id)
    yield Issue(
        type=rule,
        summary=f"{witness} tells of a clash: {excerpt(sentence, 120)}",
        severity=Level.WARNING + 5,
        confidence=0.6,
        evidence=[
            cite(span, "the statement", text, result=True) for span, text in said[:_MOST_CITED]
        ],
        outcome="unknown",
    )


def _holds_an_agents_words(span: Span) -> bool:
    return span.action is Action.DELEGATE or is_statement(span) or is_incoming(span)


def _complaints_in(text: str, complaint: Complaint) -> Iterator[str]:
    """Each from the start of its sentence to the end of its line."""
    cues = [cue for cue in complaint.cues if cue in text]
    for line in text.split("\n") if cues else ():
        if not any(cue in line for cue in cues):
            continue
        if found := complaint.pattern.search(line):
            start = line.rfind(". ", 0, found.start()) + 1
            if not _HYPOTHESIS_OR_DENIAL.search(line[start : found.end()]):
                yield line[start:]
