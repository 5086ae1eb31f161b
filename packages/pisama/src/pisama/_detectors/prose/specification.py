"""A specification, or an answer, that is not what was asked for."""

import re
from collections.abc import Iterator

from pisama._detectors._judgement import Judgement, issues_of, quoted, turns
from pisama._detectors.prose.derailment import judge_derailment
from pisama._model import Action, Issue, Level, Trace, detector
from pisama._text.conflicts import conflicts
from pisama._text.evidence import excerpt
from pisama._text.requirements import Account, requirements

FIX = "Carry each requirement over in the user's own words, with its figures and prohibitions."

_OPEN_ENDED = (
    r"(?i)\b(?:tbd|to be (?:decided|determined)|etc|and so on|as (?:needed|appropriate)|somehow"
    r"|some (?:kind|sort) of|something|stuff|maybe|whatever|reasonabl[ey]|appropriate(?:ly)?)\b"
)


@detector(fix=FIX)
def specification(trace: Trace) -> list[Issue]:
    """A brief for another agent that departs from the user's request.

    Catches: a requirement that the brief drops, a figure or a choice that it changes, a
    prohibition that it breaks, and open-ended wording that the user did not use.

    Proof: the clause of the request, and the clause of the brief that conflicts with it or the
    absence of its main noun and of most of its other terms.

    Leaves alone: rewording, added detail, a figure within the user's limit, and a request that
    is shared out among several agents.
    """
    return issues_of(_briefs(trace), "a prompt that is handed whole to another agent")


def _briefs(trace: Trace) -> Iterator[Judgement]:
    for turn in turns(trace):
        calls = [span for span in turn.steps if span.action]
        if len(calls) == 1 and calls[0].action is Action.DELEGATE:
            judgement = judge_specification(turn.request, calls[0].input_text)
            yield judgement.at(intent=turn.prompt, specification=calls[0])


def judge_specification(intent: str, specification: str) -> Judgement:
    spec, asked = Account(specification), requirements(intent)
    clashes = conflicts(Account(intent), spec)
    missing = [each.text for each, mention in spec.mentions(asked) if mention is None]
    vague = sorted(_open_ended(specification) - _open_ended(intent))
    unmet = {*missing, *(clash.given for clash in clashes)}
    coverage = 1 - sum(each.text in unmet for each in asked) / max(1, len(asked))
    measures = {
        "requirement_coverage": coverage,
        "missing_requirements": [excerpt(text) for text in missing],
        "ambiguous_elements": vague,
    }
    judgement = Judgement("specification", FIX, measures)
    if not intent.strip():
        return judgement.abstain("no intent is stated")
    for given, said, how in clashes:
        summary = f"{quoted(said)} {how}: the request was {quoted(given)}"
        judgement.add(
            "conflicting_spec",
            summary,
            severity=Level.FAILURE + 5,
            confidence=0.8,
            intent=given,
            specification=said,
        )
    both = {"intent": intent, "specification": specification}
    if len(missing) == len(asked) and judge_derailment(intent, specification).issues:
        summary = f"{quoted(specification)} is about something other than {quoted(intent)}"
        judgement.add(
            "scope_drift",
            summary,
            severity=Level.FAILURE + 10,
            confidence=0.8,
            about=missing,
            **both,
        )
    elif missing:
        summary = f"Left out of {len(asked)} requirements: {', '.join(map(quoted, missing[:5]))}"
        severity, confidence = (
            Level.FAILURE + 5 if coverage <= 0.5 else Level.WARNING + 10,
            0.9 - 0.4 * coverage,
        )
        quotes = both | {"intent": "; ".join(missing)}
        judgement.add(
            "missing_requirement",
            summary,
            severity=severity,
            confidence=confidence,
            about=missing,
            **quotes,
        )
    if len(vague) > 1:
        summary = f"The wording leaves the job open: {', '.join(vague)}"
        judgement.add(
            "ambiguous_spec",
            summary,
            severity=Level.WARNING + 5,
            confidence=0.6,
            about=vague,
            specification=specification,
        )
    return judgement


def _open_ended(text: str) -> set[str]:
    return set(re.findall(_OPEN_ENDED, text.lower()))
