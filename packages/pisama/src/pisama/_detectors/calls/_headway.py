"""How many calls without headway are too many, and quick tests that an agent is well short of it.

A new process would have to import the watchers and show them the whole journal. Each test reads
little more than digests, and is False only if they would raise no issue other than a recovery.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile

from pisama._detectors.calls._results import found_nothing
from pisama._model import Live, Moment, RuleOptions, Span
from pisama._model.patterns import LazyPattern
from pisama._text.sameness import call_key, opening_key

FAILURES_WARN_AT, FAILURES_REFUSE_AT = 3, 5
IDLE_WARN_AT, IDLE_REFUSE_AT = 10, 15
DEAD_END_WINDOW = 16
DEAD_END_WARN_AT, DEAD_END_REFUSE_AT = 10, 12
"""So many calls in vain, among the latest of the window."""
DEAD_END_LATEST = 3
"""So many in a row must have been in vain, or the agent may be on its way out."""

_BEFORE_CALL = Moment.BEFORE_CALL
_LONGEST_COMMAND = 300
_OPENINGS = ("echo", "printf", "true", ":", "pwd", "date", "whoami", "sleep 0")
_SEPARATOR = LazyPattern(r";|&&|\n")
# With a pipe, a redirect or a variable, `echo` does something or shows something.
_DOES_NOTHING = LazyPattern(r"(?:echo|printf|true|:|pwd|whoami)(?: [^|&<>$`*]*)?|date|sleep [0.]+")


def patience(options: RuleOptions) -> float:
    """Who allows more repeats of one call also allows longer stretches, in proportion."""
    return max(1, options.loop_block_at / RuleOptions.loop_block_at)


def does_nothing(span: Span) -> bool:
    command = span.command
    if not (command and command.startswith(_OPENINGS)) or len(command) > _LONGEST_COMMAND:
        return False
    parts = filter(None, map(str.strip, _SEPARATOR.split(command)))
    return all(map(_DOES_NOTHING.fullmatch, parts))


def may_be_a_row_of_failures(live: Live) -> bool:
    latest = islice(_calls_that_ran(live), FAILURES_WARN_AT)
    return sum(span.failed for span in latest) == FAILURES_WARN_AT


def may_be_a_loop(live: Live) -> bool:
    return _may_repeat(live) or _may_be_idle(live) or _may_be_a_dead_end(live)


def _may_repeat(live: Live) -> bool:
    """Whether this call has come often enough since the latest call that was made only once."""
    key, agent_id = call_key(live.span), live.span.agent_id
    own = [step.span for step in live.steps if step.span.agent_id == agent_id]
    spans = dict(zip(map(id, own), own, strict=True)).values()
    made = Counter([span.call_digest or call_key(span) for span in spans])
    new = next((span for span in _calls_that_ran(live) if made[call_key(span)] == 1), None)
    since = takewhile(lambda span: span is not new, reversed(own))
    repeats = len({id(span) for span in since if call_key(span) == key})
    if live.moment is _BEFORE_CALL:
        repeats -= 1  # This one is still to come.
    laps = repeats + 1  # The first may lie before the new call.
    return laps >= min(live.options.loop_warn_at, live.options.loop_block_at - 1)


def _may_be_idle(live: Live) -> bool:
    row = islice(takewhile(does_nothing, _calls_that_ran(live)), IDLE_WARN_AT)
    return does_nothing(live.span) and len(list(row)) == IDLE_WARN_AT


def _may_be_a_dead_end(live: Live) -> bool:
    """False once too many of the latest calls have plainly brought something new."""
    results = [step.span for step in live.steps if step.moment is not _BEFORE_CALL]
    openings = Counter([span.opening_digest or opening_key(span) for span in results])
    needed = DEAD_END_WARN_AT * patience(live.options)
    room_for_new = round(DEAD_END_WINDOW * patience(live.options)) - needed
    new = 0
    for count, span in enumerate(_calls_that_ran(live), 1):
        if not span.failed and openings[opening_key(span)] == 1:
            new += not found_nothing(span, span.output_text)
        if new > room_for_new or (new and count <= DEAD_END_LATEST):
            return False
        if count - new >= needed:
            return True
    return False


def _calls_that_ran(live: Live) -> Iterator[Span]:
    """This agent's finished calls, the latest first, back to the last time that it got news."""
    for step in reversed(live.steps):
        span = step.span
        if step.moment is _BEFORE_CALL or span.agent_id != live.span.agent_id:
            continue
        if span.brings_news:
            return
        if span.ran:
            yield span
