"""Time limits that were hit, or are bound to be."""

import re
from collections.abc import Iterator

from pisama._model import Issue, Trace, detector
from pisama._text.evidence import cite
from pisama_detectors._n8n._facts import Execution, Facts, facts_of
from pisama_detectors._n8n._faults import Fate, faults
from pisama_detectors._n8n._workflow import number

_TIMED_OUT = r"(?i)timed out|ETIMEDOUT|ECONNABORTED|timeout of \d+ ?ms exceeded|gateway time-?out"
_CANCELLED = "execution was cancelled"
_REMEDIES = {
    "Task request": "No task runner took the job: check that one is running and connected.",
    "Task execution": "Shorten the code, or raise N8N_RUNNERS_TASK_TIMEOUT.",
    _CANCELLED: "Shorten the work, or raise the time-out in the workflow settings.",
}
_SLOW_SECONDS = 60
_HIBERNATION_SECONDS = 65
"""n8n parks a longer wait in the database, where no time-out counts it."""


@detector(fix="Check the service, then raise the node's time-out or retry it.", formats=("n8n",))
def n8n_timeout(trace: Trace) -> Iterator[Issue]:
    """An execution, a task runner or a request ran out of time.

    Catches: a time-out that stopped the execution or was passed on as data; an execution that
    outlasted the workflow's limit; a short Wait that is longer than that limit.

    Proof: n8n's time-out message, or the duration beside the limit.

    Leaves alone: waiting executions, manual cancellation and handled time-outs. A slow node that
    succeeds, and a workflow without a limit, are advice.
    """
    facts = facts_of(trace)
    if not facts.execution:
        yield from _settings(facts)
        return
    found = [
        fault
        for fault in faults(facts)
        if fault.serious and fault.fate is not Fate.REFUSED and re.search(_TIMED_OUT, fault.message)
    ]
    for fault in found:
        remedy = next((text for sign, text in _REMEDIES.items() if sign in fault.message), None)
        yield fault.issue("n8n_timeout", remedy)
    if not found:
        yield from _durations(facts, facts.execution)


def _durations(facts: Facts, execution: Execution) -> Iterator[Issue]:
    limit, took = facts.workflow.timeout, execution.seconds or 0
    working = [run.span for run in execution.runs if not run.attached and not run.node.parks]
    slowest = max(working, key=lambda span: span.duration_ms or 0, default=None)
    evidence = [cite(slowest, "the slowest node" if slowest else "the start and stop times")]
    parked = any(node.parks for node in facts.workflow.nodes.values())
    if limit and took >= limit and (execution.status == "canceled" or not parked):
        summary = f"The execution took {took:g} s, past its limit of {limit:g} s"
        severity = 45 if execution.succeeded else 70
        yield Issue("n8n_timeout", summary, severity, 0.9, evidence, _REMEDIES[_CANCELLED])
        return
    execution.require_runs()
    if slowest and (seconds := (slowest.duration_ms or 0) / 1000) >= _SLOW_SECONDS:
        summary = f'Node "{slowest.name}" took {seconds:g} s'
        yield Issue("n8n_timeout", summary, 25, 0.9, evidence, None)


def _settings(facts: Facts) -> Iterator[Issue]:
    if not (limit := facts.workflow.timeout):
        evidence = [cite(None, "the settings have no executionTimeout")]
        summary = "The workflow has no time limit of its own"
        yield Issue("n8n_timeout", summary, 10, 0.9, evidence, "Set one in the settings.")
        return
    for name, node in facts.workflow.nodes.items():
        unit = node.parameters.get("unit", "seconds" if node.type_version > 1 else "hours")
        seconds = number(node.parameters.get("amount")) if unit == "seconds" else 0
        if node.kind == "wait" and not node.disabled and limit < seconds < _HIBERNATION_SECONDS:
            summary = f'Node "{name}" waits {seconds:g} s, past the limit of {limit:g} s'
            evidence = [cite(facts.spans[name], "the wait", node=name)]
            yield Issue("n8n_timeout", summary, 55, 0.9, evidence, _REMEDIES[_CANCELLED])
