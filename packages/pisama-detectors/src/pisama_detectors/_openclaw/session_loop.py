"""Sessions that go round in circles."""

from collections.abc import Iterator
from dataclasses import replace

from pisama._detectors._live import call_key, ran
from pisama._detectors._polling import is_polling
from pisama._detectors._repeats import find_loops
from pisama._model import Action, Issue, Span, SpanKind, Trace, detector
from pisama._text.volatile import stable
from pisama_detectors._openclaw._facts import turns
from pisama_detectors._openclaw._risks import report

_NAME = "openclaw_session_loop"


@detector(
    fix="Turn on tools.loopDetection, and tell the agent what to do when nothing changes.",
    formats=("openclaw",),
    defers_to=("loop",),
)
def openclaw_session_loop(trace: Trace) -> Iterator[Issue]:
    """Within one turn, a session repeats a call, a cycle of calls or an exchange of messages.

    Catches: the same calls with the same results three times, in a cycle of up to 256; a poll
    that gives the same answer 30 times; sessions that echo each other; calls that OpenClaw's own
    loop detection had to block.

    Proof: the first and the latest calls, with nothing new between them.

    Leaves alone: polling with new output, heartbeat and cron turns, a test run again after an
    edit, and a few tries that end in a new result.
    """
    for turn in turns(trace):
        steps = [span for span in turn if ran(span) or span.kind is SpanKind.MESSAGE]
        loops = _loops(steps)
        yield from loops
        blocked = [s for s in turn if not ran(s) and (s.error_message or "")[:9] == "CRITICAL:"]
        if blocked and not loops:
            yield report(_NAME, blocked, "was blocked as a loop", 70 if blocked[1:] else 50)


def _loops(steps: list[Span]) -> list[Issue]:
    keys = [call_key(span) for span in steps]
    last = dict(zip(keys, range(len(keys)), strict=True))
    repeated = {key for position, key in enumerate(keys) if last[key] != position}
    # Most calls are made once, and their output need not be read.
    outcomes = (k in repeated and stable(s.output_text) for k, s in zip(keys, steps, strict=True))
    events: dict[frozenset[int], Issue] = {}
    for loop in find_loops(zip(keys, outcomes, strict=True), 2):
        stretch = steps[loop.start : loop.end + 1]
        warn_at, fail_at = _limits(stretch, loop.period)
        latest = last[keys[loop.end]]
        recovered = latest > loop.end and not steps[latest].failed
        if loop.laps >= (fail_at if recovered else warn_at):
            cycle = f", in a cycle of {loop.period}" if loop.period > 1 else ""
            what = f"came round {loop.laps} times with the same result{cycle}"
            issue = report(_NAME, stretch, what, 70 if loop.laps >= fail_at else 45)
            issue = replace(issue, outcome="recovered") if recovered else issue
            # A loop that is taken up again after a detour is still one event.
            first = events.setdefault(frozenset(keys[loop.start : loop.end + 1]), issue)
            first.severity, first.outcome = max(first.severity, issue.severity), issue.outcome
    return list(events.values())


def _limits(stretch: list[Span], period: int) -> tuple[int, int]:
    """The laps that make a warning, and a failure."""
    if any(map(is_polling, stretch[-period:])):
        return 30, 100
    ping_pong = len(stretch) > 3 and all(span.action is Action.MESSAGE for span in stretch)
    return 2 if ping_pong else 3, 5
