from collections.abc import Iterator

from pisama._detectors.calls._laps import Laps, idle_laps
from pisama._model import Abstain, Issue, Level, Trace, detector, usage_by_model
from pisama._model.notices import COMPACTION
from pisama._text.evidence import cite

_STUCK_AT = 5


@detector(
    fix="Find what fills the context straight after each summary: a large file or result, long "
    "instructions, or the tools of many MCP servers. Shorten it, or have it read in parts."
)
def compaction_loop(trace: Trace) -> Iterator[Issue]:
    """The history is compacted again and again, and no work gets done between.

    Catches: three compactions or more with nothing between them but calls that the agent had
    already made, with the same results. Five are a failure.

    Proof: the first and the last of the compactions.

    Leaves alone: compactions with a prompt, a message, a new call or a new result between them.
    """
    if not any(span.name == COMPACTION for span in trace.spans):
        raise Abstain("the trace has no compaction")
    for spans in trace.by_agent().values():
        yield from map(_issue, idle_laps(spans, COMPACTION))


def _issue(laps: Laps) -> Issue:
    count = len(laps.marks)
    between = "only repeated calls" if laps.repeated_calls else "no call"
    return Issue(
        type="compaction_loop",
        summary=f"The history was compacted {count} times in a row, with {between} between",
        severity=Level.FAILURE + 10 if count >= _STUCK_AT else Level.WARNING + 10,
        confidence=0.9,
        evidence=[cite(laps.marks[0], "the first compaction"), cite(laps.marks[-1], "the last")],
        outcome="recovered" if laps.way_out and laps.way_out.action else "open",
        wasted=usage_by_model(laps.replies),
        details={"compactions": count},
    )
