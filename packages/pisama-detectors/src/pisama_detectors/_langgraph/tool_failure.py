"""Errors of tools, and exceptions in nodes."""

import re
from collections import defaultdict
from collections.abc import Iterator

from pisama.plugin import Abstain, Issue, Level, Span, SpanStatus, Trace, cite, detector, excerpt
from pisama_detectors._langgraph._facts import CONFLICT_ERROR, LIMIT_ERROR, Facts, Task, facts_of

_NAME = "langgraph_tool_failure"
_RAISED_FIX = "Handle the exception in the node, or set handle_tool_errors or a retry_policy."
_LEFT_TO_OTHER_RULES = re.compile(f"{LIMIT_ERROR}|{CONFLICT_ERROR}")
_NO_SUCH_TOOL = "is not a valid tool"
_OPENING_LENGTH = 300
_MANY_ERRORS = 3
_MOST_CITED = 5


@detector(
    fix="Make the tool's schema and description say what it takes, and its errors say what to "
    "change.",
    defers_to=("tool_failure_cascade",),
)
def langgraph_tool_failure(trace: Trace) -> Iterator[Issue]:
    """A tool or a node failed, and the run did not make up for it.

    Catches: a tool message with `status: "error"`, or a call in `invalid_tool_calls`, that no
    successful call of that tool follows; three or more errors of one tool; an exception in a node.

    Proof: the error, and the call that succeeded later if there is one.

    Leaves alone: the word "error" in a good result, an interrupt, and a retry policy that
    succeeds. An error that the next call corrects is advice.
    """
    facts = facts_of(trace)
    if not any((facts.tasks, facts.error, trace.calls)):
        raise Abstain("the export holds no steps")
    for spans in trace.by_agent().values():
        yield from _tool_errors([span for span in spans if span.action], facts)
    yield from _exceptions(facts)


def _tool_errors(calls: list[Span], facts: Facts) -> Iterator[Issue]:
    failures = defaultdict(list)
    for call in calls:
        if call.failed:
            failures[call.name].append(call)
    repairs = _repairs(calls)
    for tool, failed in failures.items():
        times = "" if len(failed) == 1 else f" {len(failed)} times"
        evidence = [cite(call, "the call fails", result=True) for call in failed[:_MOST_CITED]]
        if repair := repairs.get(tool):
            evidence.append(cite(repair, "a later call succeeds", result=True))
            severity = Level.WARNING + 5 if len(failed) >= _MANY_ERRORS else Level.ADVICE - 10
        else:
            severity = Level.FAILURE + 10 if facts.error else Level.WARNING + 10
        yield Issue(
            type=_NAME,
            summary=f'Tool "{tool}" failed{times}: {excerpt(failed[-1].error_message or "", 120)}',
            severity=severity,
            confidence=0.85,
            evidence=evidence,
            outcome="recovered" if repair else "open",
        )


def _repairs(calls: list[Span]) -> dict[str, Span]:
    """For each tool, the first success after its last error. Any tool makes up for a wrong name."""
    repairs: dict[str, Span] = {}
    wrong_names: list[str] = []
    for call in calls:
        if call.failed:
            repairs.pop(call.name, None)
            if _NO_SUCH_TOOL in call.output_text[:_OPENING_LENGTH]:
                wrong_names.append(call.name)
        elif call.status is SpanStatus.OK:
            for name in [call.name, *wrong_names]:
                repairs.setdefault(name, call)
            wrong_names.clear()
    return repairs


def _exceptions(facts: Facts) -> Iterator[Issue]:
    failed = [task for task in facts.tasks if task.span.failed]
    routers_errors = {task.span.error_message for task in failed if task.router_failed}
    for subject, span in _origins(failed, facts):
        error = span.error_message
        if error in routers_errors or _LEFT_TO_OTHER_RULES.search(error or ""):
            continue
        yield Issue(
            type=_NAME,
            summary=f"{subject} failed: {excerpt(error or '', 120)}",
            # A summary says which nodes are tools, and this is not one.
            severity=Level.ADVICE + 5 if facts.summarised else Level.FAILURE + 15,
            confidence=0.95,
            evidence=[cite(span, "the error", error, result=True)],
            recommendation=_RAISED_FIX,
        )


def _origins(failed: list[Task], facts: Facts) -> list[tuple[str, Span]]:
    """Who raised each exception. It climbs through every subgraph, so the innermost node counts."""
    if facts.error and not failed:
        return [("The run", facts.error)]
    nodes = [task for task in failed if not task.span.action]
    outermost_first = sorted(nodes, key=lambda task: len(task.span.agent_id))
    innermost = {task.span.error_message: task for task in outermost_first}
    return [(f'Node "{task.name}"', task.span) for task in innermost.values()]
