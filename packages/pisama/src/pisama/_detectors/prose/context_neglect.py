"""An output that takes no account of what the agent was told."""

import re

from pisama._detectors._judgement import Judgement, answered_turns, issues_of, quoted
from pisama._model import Issue, Level, Trace, detector
from pisama._text.conflicts import conflicts
from pisama._text.evidence import excerpt
from pisama._text.requirements import Account
from pisama._text.topics import share, terms

FIX = "Put the facts and limits that matter next to the task, and have the agent restate them."

_STRESSED = r"(?i)\b(?:critical|important|crucial|mandatory|required|must)\b"
_DEPARTS = r"(?i)\b(?:instead of|rather than|unlike|in place of|(?:depart|deviat)\w{1,3} from)\b"
_ASKS_FOR = (
    r"(?i)\b(?:what(?: is|.s| are)|provide|tell me|give me|share)(?: me with| me)? "
    r"(?:your|the) ([^,.?]{1,60})"
)


@detector(fix=FIX)
def context_neglect(trace: Trace) -> list[Issue]:
    """A reply that goes against, or makes no use of, what its prompt said.

    Catches: a broken prohibition or limit, a question that the prompt had answered, a point
    marked as critical that is never taken up, and a reply that uses next to nothing of the prompt.

    Proof: the clause of the prompt, and the clause of the reply or the absence of its terms from
    the reply and the tool calls.

    Leaves alone: a reply that picks the one fact it needs, rewording, and a bare answer.
    """
    return issues_of(
        (
            judge_context_neglect(turn.request, turn.reply.output_text, turn.work).at(
                context=turn.prompt, output=turn.reply
            )
            for turn in answered_turns(trace)
        ),
        "a prompt and the reply to it",
    )


def judge_context_neglect(context: str, output: str, work: str = "") -> Judgement:
    """`work` is what the agent did on the way: context that it used there is not neglected."""
    from pisama._text.values import values

    given, said = Account(context), Account(output)
    present = said.terms.union(terms(work))
    used = share(given.terms, present)
    facts = [each for each in given.statements if each.terms and not each.denied]
    unused = [each for each in facts if each.terms.isdisjoint(present)]
    measures = {
        "context_utilization": used,
        "context_referenced": not given.terms.isdisjoint(present),
        "adaptation_detected": bool(re.search(_DEPARTS, output)),
        "missing_elements": [excerpt(each.text) for each in unused],
    }
    judgement = Judgement("context_neglect", FIX, measures)
    if len(given.terms) < 3 or not output.strip():
        return judgement.abstain("the context or the output says too little")

    def report(kind: str, severity: int, what: str, fact: str, quote: str) -> None:
        summary = f"{quoted(quote)} {what}: {quoted(fact)}"
        judgement.add(
            kind,
            summary,
            severity=severity,
            confidence=severity / 100 + 0.15,
            context=fact,
            output=quote,
        )

    for fact, quote, how in conflicts(given, said):
        report("conflict", Level.FAILURE + 5, how, fact, quote)
    for question in re.finditer(_ASKS_FOR, output):
        wanted = set(terms(question[1])) - set(terms("number id"))
        for each in given.about(wanted)[:1]:
            if wanted <= each.terms and not each.denied and values(each.text):
                report(
                    "asked_again",
                    Level.WARNING + 15,
                    "asks for what was given",
                    each.text,
                    question[0],
                )
    stressed = {each.sentence for each in facts}
    for point in sorted(filter(re.compile(_STRESSED).search, stressed)):
        if share(terms(re.sub(_STRESSED, "", point)), present) < 0.2:
            report(
                "missed_point", Level.WARNING + 15, "passes over a stressed point", point, output
            )
    figures = {value.key for value in values(context)} & {value.key for value in values(output)}
    if not judgement.issues and not figures and used < 0.2 and share(said.terms, given.terms) < 0.3:
        if len(output.split()) < 4:
            return judgement.abstain("the output is too short to show what it used")
        report(
            "unused",
            Level.WARNING + 10 if used else Level.FAILURE,
            "uses next to nothing of the context",
            context,
            output,
        )
    return judgement
