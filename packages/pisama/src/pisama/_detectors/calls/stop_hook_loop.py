from collections.abc import Iterator
from itertools import pairwise

from pisama._detectors.calls._laps import FEWEST_LAPS, Laps, idle_laps
from pisama._model import Abstain, Issue, Level, Span, Trace, detector, usage_by_model
from pisama._model.notices import SENT_BACK
from pisama._text.evidence import cite, excerpt

_STUCK_AT = 5
_LONGEST_REMARK = 300
"""A reply as short as this holds no new work, however it is worded."""
_MUCH_THE_SAME = 80
"""In per cent of the characters."""
_COMPARED_CHARACTERS = 2_000


@detector(
    fix="Make the Stop hook let go when the agent cannot meet its demand: have it pass if "
    "`stop_hook_active` is true, or after a few tries. Check that the demand can be met."
)
def stop_hook_loop(trace: Trace) -> Iterator[Issue]:
    """A Stop hook keeps sending the agent back, and the agent keeps giving the same answer.

    Catches: a hook that refuses the end of a turn three times or more, while the agent makes no
    new call and only repeats itself or makes short remarks. Five times are a failure.

    Proof: the hook's first and last feedback, and the agent's answer.

    Leaves alone: a hook that keeps the agent at real work, an agent that rewrites a text on the
    hook's feedback, and several hooks that speak at once.
    """
    if not any(span.name == SENT_BACK for span in trace.spans):
        raise Abstain("no Stop hook sent the agent back")
    for spans in trace.by_agent().values():
        for laps in idle_laps(spans, SENT_BACK):
            answers = [reply for reply in laps.replies if reply.output_text]
            rounds = min(len(laps.marks), len(answers))
            if rounds < FEWEST_LAPS:
                continue  # Several hooks spoke at one stop.
            if all(_adds_nothing(*pair) for pair in pairwise(answers[-FEWEST_LAPS:])):
                yield _issue(laps, answers[-1], rounds)


def _adds_nothing(earlier: Span, answer: Span) -> bool:
    from rapidfuzz import fuzz

    if len(answer.output_text) <= _LONGEST_REMARK:
        return True
    one, other = (span.output_text[:_COMPARED_CHARACTERS] for span in (earlier, answer))
    return fuzz.ratio(one, other) >= _MUCH_THE_SAME


def _issue(laps: Laps, answer: Span, rounds: int) -> Issue:
    return Issue(
        type="stop_hook_loop",
        summary=f"A Stop hook sent the agent back {rounds} times, and it did nothing new: "
        f"`{excerpt(laps.marks[-1].output_text, 120)}`",
        severity=Level.FAILURE + 5 if rounds >= _STUCK_AT else Level.WARNING + 5,
        confidence=0.9,
        evidence=[
            cite(laps.marks[0], "the first feedback"),
            cite(laps.marks[-1], "the last"),
            cite(answer, "the agent's answer"),
        ],
        wasted=usage_by_model(laps.replies),
        details={"rounds": rounds},
    )
