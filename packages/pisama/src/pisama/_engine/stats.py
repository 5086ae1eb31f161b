"""The counts that a report shows for a run."""

from operator import attrgetter
from typing import Any

from pisama._model import Action, Platform, SpanKind, SpanStatus, Trace, Usage

_UNSUCCESSFUL = (SpanStatus.ERROR, SpanStatus.TIMEOUT, SpanStatus.BLOCKED, SpanStatus.CANCELLED)


def stats(trace: Trace) -> dict[str, Any]:
    """Calls, errors, sub-agents and tokens, without the work that another file's result counts."""
    elsewhere = {agent.agent_id for agent in trace.agents if agent.separate}
    calls = errors = delegations = 0
    used = []
    for span in trace.spans:
        if span.agent_id in elsewhere:
            continue
        if span.usage:
            used.append(span.usage)
        # A tool span without an action is a result whose call is missing from the log.
        if span.action or span.kind is SpanKind.TOOL:
            calls += span.action is not None
            errors += span.status in _UNSUCCESSFUL
            delegations += span.action is Action.DELEGATE and span.status not in _UNSUCCESSFUL
    if trace.metadata.platform is not Platform.CLAUDE_CODE:
        # Other formats may hold a child without the call that started it.
        children = sum(bool(agent.parent_id) and not agent.internal for agent in trace.agents)
        delegations = max(delegations, children)
    return {
        "tool_calls": calls,
        "tool_errors": errors,
        "subagents": delegations,
        "usage": {name: sum(map(attrgetter(name), used)) for name in Usage().to_dict()},
    }
