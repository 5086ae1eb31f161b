"""Time limits that were hit, or are bound to be."""

import re
from collections.abc import Iterator

from pisama.plugin import Issue, Level, Span, Trace, cite, detector
from pisama_detectors._n8n._facts import Execution, Facts, facts_of
from pisama_detectors._n8n._faults import Fault, faults
from pisama_detectors._n8n._workflow import Node, Workflow, number

_NAME = "n8n_timeout"
_TIMED_OUT = re.compile(
    r"(?i)timed out|ETIMEDOUT|ECONNABORTED|timeout of \d+ ?ms exceeded|gateway time-?out"
)
_SHORTEN_THE_WORK = "Shorten the work, or raise the time-out in the workflow settings."
_REMEDY_BY_WORDING = {
    "Task request": "No task runner took the job: check that one is running and connected.",
    "Task execution": "Shorten the code, or raise N8N_RUNNERS_TASK_TIMEOUT.",
    "execution was cancelled": _SHORTEN_THE_WORK,
}
_SLOW_SECONDS = 60
_HIBERNATION_SECONDS = 65
"""n8n parks a longer wait in the database, where no time-out counts it."""


@detector(fix="Check the service, then raise the node's time-out or retry it.")
def n8n_timeout(trace: Trace) -> Iterator[Issue]:
    """An execution, a task runner or a request ran out of time.

    Catches: a time-out that stopped the execution or was passed on as data; an execution that
    outlasted the workflow's limit; a short Wait that is longer than that limit.

    Proof: n8n's time-out message, or the duration beside the limit.

    Leaves alone: waiting executions, manual cancellation and handled time-outs. A slow node that
    succeeds, and a workflow without a limit, are advice.
    """
    facts = facts_of(trace)
    if not (execution := facts.execution):
        yield from _in_the_workflow(facts)
    elif timeouts := [fault for fault in faults(facts) if _is_timeout(fault)]:
        yield from (fault.issue(_NAME, _remedy(fault)) for fault in timeouts)
    elif overrun := _overrun(facts.workflow, execution):
        yield overrun
    else:
        execution.require_runs()
        yield from _slow_node(execution)


def _is_timeout(fault: Fault) -> bool:
    return fault.is_accident and bool(_TIMED_OUT.search(fault.message))


def _remedy(fault: Fault) -> str | None:
    remedies = (text for wording, text in _REMEDY_BY_WORDING.items() if wording in fault.message)
    return next(remedies, None)


def _overrun(workflow: Workflow, execution: Execution) -> Issue | None:
    limit, took = workflow.timeout, execution.seconds or 0
    if not limit or took < limit:
        return None
    may_have_been_parked = any(node.parks for node in workflow.nodes.values())
    if may_have_been_parked and execution.status != "canceled":
        return None
    slowest = _slowest(execution)
    return Issue(
        type=_NAME,
        summary=f"The execution took {took:g} s, past its limit of {limit:g} s",
        severity=Level.WARNING + 5 if execution.succeeded else Level.FAILURE + 10,
        confidence=0.9,
        evidence=[cite(slowest, "the slowest node" if slowest else "the start and stop times")],
        recommendation=_SHORTEN_THE_WORK,
    )


def _slow_node(execution: Execution) -> Iterator[Issue]:
    slowest = _slowest(execution)
    if slowest and _seconds(slowest) >= _SLOW_SECONDS:
        yield Issue(
            type=_NAME,
            summary=f'Node "{slowest.name}" took {_seconds(slowest):g} s',
            severity=Level.ADVICE - 5,
            confidence=0.9,
            evidence=[cite(slowest, "the slowest node")],
        )


def _slowest(execution: Execution) -> Span | None:
    """Of the nodes that work. A sub-node's time is part of its owner's."""
    working = [run.span for run in execution.runs if not (run.attached or run.node.parks)]
    return max(working, key=_seconds, default=None)


def _seconds(span: Span) -> float:
    return (span.duration_ms or 0) / 1000


def _in_the_workflow(facts: Facts) -> Iterator[Issue]:
    if not (limit := facts.workflow.timeout):
        yield Issue(
            type=_NAME,
            summary="The workflow has no time limit of its own",
            severity=Level.ADVICE - 20,
            confidence=0.9,
            evidence=[cite(None, "the settings have no executionTimeout")],
            recommendation="Set one in the settings.",
        )
        return
    for name, node in facts.workflow.nodes.items():
        seconds = _seconds_waited(node)
        if limit < seconds < _HIBERNATION_SECONDS:
            yield Issue(
                type=_NAME,
                summary=f'Node "{name}" waits {seconds:g} s, past the limit of {limit:g} s',
                severity=Level.WARNING + 15,
                confidence=0.9,
                evidence=[cite(facts.spans[name], "the wait", node=name)],
                recommendation=_SHORTEN_THE_WORK,
            )


def _seconds_waited(node: Node) -> float:
    """Of a Wait node that is set in seconds; otherwise 0."""
    if node.kind != "wait" or node.disabled:
        return 0
    default_unit = "seconds" if node.type_version > 1 else "hours"
    if node.parameters.get("unit", default_unit) != "seconds":
        return 0
    return number(node.parameters.get("amount"))
