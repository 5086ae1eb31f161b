"""Sessions that go round in circles."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pisama.plugin import Action, Issue, Level, Span, SpanKind, Trace, detector
from pisama.plugin.calls import call_key, find_loops, is_polling, stable
from pisama_detectors._openclaw._answers import refused_as_a_loop
from pisama_detectors._openclaw._facts import turns
from pisama_detectors._openclaw._report import report

_NAME = "openclaw_session_loop"
_STUCK = Level.FAILURE + 10
_SHORTEST_ECHO = 4
"""In messages: two exchanges."""


class _Laps(NamedTuple):
    warning: int
    failure: int


_POLLS = _Laps(warning=30, failure=100)
_ECHOES = _Laps(warning=2, failure=5)
_CALLS = _Laps(warning=3, failure=5)


@detector(
    fix="Turn on tools.loopDetection, and tell the agent what to do when nothing changes.",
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
        if loops := _loops([span for span in turn if span.ran or span.kind is SpanKind.MESSAGE]):
            yield from loops
        elif refused := list(filter(refused_as_a_loop, turn)):
            severity = _STUCK if len(refused) > 1 else Level.WARNING + 10
            yield report(_NAME, refused, what="was blocked as a loop", severity=severity)


def _loops(steps: list[Span]) -> list[Issue]:
    keys = [call_key(span) for span in steps]
    last_position = {key: position for position, key in enumerate(keys)}
    events: dict[frozenset[str], Issue] = {}
    for loop in find_loops(zip(keys, _results(steps, keys), strict=True), _ECHOES.warning):
        stretch = slice(loop.start, loop.end + 1)
        limits = _limits(steps[stretch], loop.period)
        last_try = last_position[keys[loop.end]]
        got_past_it = last_try > loop.end and not steps[last_try].failed
        if loop.laps < (limits.failure if got_past_it else limits.warning):
            continue
        cycle = f", in a cycle of {loop.period}" if loop.period > 1 else ""
        issue = report(
            _NAME,
            steps[stretch],
            what=f"came round {loop.laps} times with the same result{cycle}",
            severity=_STUCK if loop.laps >= limits.failure else Level.WARNING + 5,
        )
        if got_past_it:
            issue = replace(issue, outcome="recovered")
        # A loop that is taken up again after a detour is still one event.
        event = events.setdefault(frozenset(keys[stretch]), issue)
        event.severity = max(event.severity, issue.severity)
        event.outcome = issue.outcome
    return list(events.values())


def _results(steps: list[Span], keys: list[str]) -> Iterator[str]:
    """Most calls are made once, and their output need not be read."""
    times_made = Counter(keys)
    for span, key in zip(steps, keys, strict=True):
        yield stable(span.output_text) if times_made[key] > 1 else ""


def _limits(stretch: list[Span], period: int) -> _Laps:
    if any(map(is_polling, stretch[-period:])):
        return _POLLS
    only_messages = all(span.action is Action.MESSAGE for span in stretch)
    return _ECHOES if only_messages and len(stretch) >= _SHORTEST_ECHO else _CALLS
