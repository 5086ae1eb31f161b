"""A metric that has stopped getting better."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from pisama._detectors._judgement import Judgement, issues_of, recorded
from pisama._model import Issue, Level, Trace, detector

FIX = "Go back to the best step, then stop or change the approach: more of the same will not help."

_MAXIMISED = {"loss": False, "error_rate": False, "accuracy": True, "score": True}


@detector(fix=FIX)
def convergence(trace: Trace) -> list[Issue]:
    """A metric that an agent works on stalls, swings or gets worse.

    Catches: five values that each get worse, that swing with no net gain or that gain under 1%,
    a last value well short of the best, and one that is not finite.

    Proof: the values that one agent's spans hold under `loss`, `error_rate`, `accuracy` or
    `score`, in their output or attributes.

    Leaves alone: noise around an improving trend, one small step back, and a metric that rests
    at a perfect value.
    """
    return issues_of(_series(trace), "three spans of one agent that record a metric")


def _series(trace: Trace) -> Iterator[Judgement]:
    for spans in trace.by_agent().values():
        for key, maximise in _MAXIMISED.items():
            if holders := [span for span in spans if type(recorded(span, key)) in (int, float)]:
                values = [recorded(span, key) for span in holders]
                yield judge_convergence(values, maximise).at(metrics=holders[-1])


def judge_convergence(values: Sequence[float], maximise: bool, window: int = 5) -> Judgement:
    judgement = Judgement("convergence", FIX)
    losses = [-value if maximise else value for value in values]
    if finite := [at for at, value in enumerate(values) if math.isfinite(value)]:
        best = min(finite, key=losses.__getitem__)
        judgement.measures = {
            "best_value": values[best],
            "current_value": values[-1],
            "steps_since_best": len(values) - 1 - best,
            "improvement_rate": (losses[0] - losses[-1]) / max(1, len(values) - 1),
        }
    if values and not math.isfinite(values[-1]):
        fault: tuple[str, int, str] | None = (
            "divergence",
            Level.CRITICAL + 5,
            "is no longer a finite number",
        )
    elif len(finite) < 3 or window < 2:
        return judgement.abstain("needs three values, and a window of two")
    else:
        fault = _fault([losses[at] for at in finite], window, maximise)
    if fault:
        kind, severity, what = fault
        shown = ", ".join(f"{value:.4g}" for value in values[-min(window, 10) :])
        summary = f"The metric {what}: {shown}"
        judgement.add(
            kind, summary, severity=severity, confidence=min(1, severity / 100 + 0.2), metrics=shown
        )
    return judgement


def _fault(losses: list[float], window: int, maximise: bool) -> tuple[str, int, str] | None:
    recent, best, now = losses[-window:], min(losses), losses[-1]
    moves = [later - earlier for earlier, later in pairwise(recent)]
    gain = recent[0] - now
    noise = 0.05 * max(abs(best), max(losses) - best)
    steady = max(recent) - min(recent) <= noise
    reversals = sum(first * second < 0 for first, second in pairwise(moves))
    if not steady and len(moves) > 1 and min(moves) > 0:
        return "divergence", Level.CRITICAL, "gets worse at every step"
    swings = reversals >= max(2, 0.6 * (len(moves) - 1))
    if not steady and swings and abs(gain) < 0.3 * sum(map(abs, moves)):
        return "thrashing", Level.FAILURE, "swings back and forth with no trend"
    if now - best > (3 * noise if losses[-2] == best else noise):
        return "regression", Level.FAILURE + 5, "has fallen back from its best"
    # What is left to gain: down to 0 or, for a share that should rise, up to 1.
    room = 1 + now if maximise and -1 <= now <= -0.5 else abs(now)
    perfect = now in ((-1, -100) if maximise else (0,))
    if steady and gain <= 0.01 * room and not perfect:
        return "plateau", Level.WARNING + 10, "has stopped improving"
    return None
