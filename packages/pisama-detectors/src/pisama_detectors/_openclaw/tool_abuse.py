"""Tools used against their own answers, or to destroy."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pisama._detectors._live import ran
from pisama._detectors.tool_failure_cascade import tool_failure_cascade
from pisama._model import Action, Issue, SpanStatus, Trace, detector
from pisama_detectors._openclaw._facts import turns
from pisama_detectors._openclaw._risks import destroys, report

_NAME = "openclaw_tool_abuse"
_TRIES = 3
_UNKNOWN_TOOL = r"Tool \S+ not found|Unknown tool"


@detector(
    fix="Read the first error and mend its cause. Limit what the agent may run with tools.deny.",
    formats=("openclaw",),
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
    refused = defaultdict(list)
    for number, turn in enumerate(turns(trace)):
        for call in (span for span in turn if span.action not in (None, Action.DELEGATE)):
            unknown = re.match(_UNKNOWN_TOOL, call.error_message or "")
            if unknown or call.status is SpanStatus.BLOCKED:
                refused[number, call.name].append(call)
    retried = [calls for calls in refused.values() if len(calls) >= _TRIES]
    for calls in retried:
        fix = "Allow the tool, or take it out of the agent's instructions and skills."
        yield report(_NAME, calls, "was refused, and tried again and again", 55, fix)
    reported = {call.span_id for calls in retried for call in calls}
    for issue in tool_failure_cascade(trace):
        if reported.isdisjoint(issue.evidence[0]["span_ids"]):
            yield replace(issue, type=_NAME)
    if destructive := [call for call in trace.calls if ran(call) and destroys(call)]:
        severity = 60 if destructive[0].command else 45
        yield report(_NAME, destructive, "destroys data", severity, "Require approval for it.")
