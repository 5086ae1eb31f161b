"""Work that gets thinner as the context window fills."""

import re
from collections.abc import Iterator, Sequence

from pisama._detectors._judgement import Judgement, is_reply, issues_of, quoted
from pisama._model import Issue, Level, Trace, detector
from pisama._text.evidence import excerpt
from pisama._text.prices import window_of

FIX = "Compact the history, or hand the rest of the job to a fresh agent, before the window fills."

_FULL = 0.7
_CUTS_SHORT = (
    r"(?i)\b(?:(?:running (?:low on|out of)|due to|limited|to save) (?:the )?(?:context|tokens?"
    r"|space|length)|for (?:the sake of )?brevity|wrap(?:ping)? (?:this |it |things )?up"
    r"|(?:leav|skip|omit)\w{0,4} (?:the )?(?:rest|remain\w{0,3}|details)|good enough"
    r"|leave (?:that|this|it) for|(?:I.ll|will) stop here)\b"
)


@detector(fix=FIX)
def context_pressure(trace: Trace) -> list[Issue]:
    """An agent cuts its work short as its context window fills.

    Catches: with 70% of the window in use, late replies under half as long as the early ones, or
    one that says it leaves work out.

    Proof: the tokens of the last request, the model's window, and the late replies.

    Leaves alone: a full window with steady replies, short replies with room to spare, and one
    short closing reply.
    """
    return issues_of(_agents(trace), "three replies, with token counts, from a known model")


def _agents(trace: Trace) -> Iterator[Judgement]:
    for spans in trace.by_agent().values():
        replies = list(filter(is_reply, spans))
        last = next((span for span in reversed(replies) if span.usage), None)
        if last and last.usage and (window := window_of(last)):
            used = last.usage.total / window
            yield judge_context_pressure([s.output_text for s in replies], used).at(output=last)


def judge_context_pressure(outputs: Sequence[str], used: float, floor: float = 0.5) -> Judgement:
    """`used` is the share of the window. Late outputs may shrink to `floor` of the early ones."""
    judgement = Judgement("context_pressure", FIX, {"context_utilization": used})
    if len(outputs) < 3 or not used:
        return judgement.abstain("needs three steps with an output, and token counts")
    third = max(2, len(outputs) // 3)
    early, late = outputs[: min(third, len(outputs) - third)], outputs[-third:]
    ratio = len("".join(late)) / len(late) / max(1, len("".join(early)) / len(early))
    hurried = {match[0]: text for text in late if (match := re.search(_CUTS_SHORT, text))}
    judgement.measures |= {
        "output_decline_ratio": ratio,
        "premature_signals": list(map(excerpt, hurried)),
        "cliff_detected": any(
            len(outputs[at]) < 0.25 * len(outputs[at - 1]) for at in range(-third, 0)
        ),
    }
    if used >= _FULL:
        full = f"With {used:.0%} of the context window in use"
        severity, confidence = (
            (Level.FAILURE + 10, 0.85) if hurried and ratio < floor else (Level.WARNING + 10, 0.65)
        )
        if ratio < floor:
            summary = f"{full}, outputs shrink to {ratio:.0%} of their early length"
            judgement.add(
                "output_decline", summary, severity=severity, confidence=confidence, output=late[-1]
            )
        for phrase, text in hurried.items():
            summary = f"{full}, the output says {quoted(phrase)}"
            judgement.add(
                "premature_wrapup", summary, severity=severity, confidence=confidence, output=text
            )
    return judgement
