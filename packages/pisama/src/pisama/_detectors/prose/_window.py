"""One request against the room that a model has for it."""

from pisama._detectors._judgement import Judgement
from pisama._model import Level

FIX = "Shorten the sources or the output, or use a model with a larger window."

# From what share of the room each kind of finding holds, the fullest first.
_KINDS = (
    (0.95, "overflow", Level.CRITICAL),
    (0.85, "critical", Level.FAILURE),
    (0.7, "warning", Level.WARNING),
)


def judge_overflow(tokens: int, room: int) -> Judgement:
    share = tokens / room
    judgement = Judgement("overflow", FIX, {"share": share})
    for least, kind, level in _KINDS:
        if share >= least:
            summary = f"{share:.0%} of the usable context window is in use"
            judgement.add(kind, summary, severity=level, confidence=min(share, 1.0))
            break
    return judgement
