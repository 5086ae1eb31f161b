"""Tools used against their own answers, or to destroy."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pisama.plugin import Action, Issue, Level, Span, SpanStatus, Trace, detector
from pisama.plugin.calls import tool_failure_cascade
from pisama_detectors._openclaw._answers import tool_is_unknown
from pisama_detectors._openclaw._facts import turns
from pisama_detectors._openclaw._report import report
from pisama_detectors._openclaw._risks import destroys

_NAME = "openclaw_tool_abuse"
_TRIES = 3


@detector(
    fix="Read the first error and mend its cause. Limit what the agent may run with tools.deny.",
    defers_to=(
        "tool_failure_cascade",
        "destructive_command",
        "loop",
        "openclaw_session_loop",
        "openclaw_elevated_risk",
        "openclaw_sandbox_escape",
    ),
)
def openclaw_tool_abuse(trace: Trace) -> Iterator[Issue]:
    """Calls keep failing or being refused, or one destroys data.

    Catches: three failures in a row, also those with `isError: false`; three tries in one turn of
    a tool that is denied or does not exist; a destructive command, or a tool named like
    `drop_table`.

    Proof: the calls and the errors in their `details`.

    Leaves alone: any number of calls that work, `grep` or `diff` exiting with 1, and a few errors
    that the agent gets past.
    """
    reported: set[str] = set()
    for calls in _refused_again_and_again(trace):
        reported.update(call.span_id for call in calls)
        yield report(
            _NAME,
            calls,
            what="was refused, and tried again and again",
            severity=Level.WARNING + 15,
            fix="Allow the tool, or take it out of the agent's instructions and skills.",
        )
    for cascade in tool_failure_cascade(trace):
        first_failure = cascade.evidence[0]
        if reported.isdisjoint(first_failure["span_ids"]):
            yield replace(cascade, type=_NAME)
    yield from _destruction(trace)


def _refused_again_and_again(trace: Trace) -> Iterator[list[Span]]:
    for turn in turns(trace):
        by_tool = defaultdict(list)
        for call in filter(_is_refused_tool, turn):
            by_tool[call.name].append(call)
        yield from (calls for calls in by_tool.values() if len(calls) >= _TRIES)


def _is_refused_tool(span: Span) -> bool:
    if span.action is None:
        return False
    if span.action is Action.DELEGATE:
        return False  # `openclaw_spawn_chain` judges those.
    return span.status is SpanStatus.BLOCKED or tool_is_unknown(span)


def _destruction(trace: Trace) -> Iterator[Issue]:
    if calls := [call for call in trace.calls if call.ran and destroys(call)]:
        known_only_by_its_name = not calls[0].command
        yield report(
            _NAME,
            calls,
            what="destroys data",
            severity=Level.WARNING + 5 if known_only_by_its_name else Level.FAILURE,
            fix="Require approval for it.",
        )
