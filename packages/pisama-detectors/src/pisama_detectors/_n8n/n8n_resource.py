"""Crashes, and data that grows towards one."""

import re
from collections.abc import Iterator
from itertools import pairwise

from pisama._model import Abstain, Issue, Trace, detector
from pisama._text.evidence import cite
from pisama_detectors._n8n._facts import NodeRun, facts_of
from pisama_detectors._n8n._faults import Fate, faults

_EXHAUSTED = (
    r"(?i)out.of.memory|allocation failed|invalid string length|maximum call stack"
    r"|ENOMEM|ENOSPC|(?:payload|entity) too large"
)
_PASSES = 5
_MANY_ITEMS, _MANY_BYTES, _HUGE_BYTES = 100, 100_000, 10_000_000


@detector(
    fix="Process smaller batches in a sub-workflow, and pass on only the fields that you need.",
    formats=("n8n",),
)
def n8n_resource(trace: Trace) -> Iterator[Issue]:
    """An execution crashed, ran out of memory or piled up data.

    Catches: the status `crashed`; an error about memory, disk or payload size; a node whose
    output grows on five passes in a row, to four times its size and at least 100 items or
    100 kB; an output of 10 MB or more.

    Proof: the error, or the size of each pass.

    Leaves alone: one item split into many, growth of tiny data, and settings such as a missing
    `maxTokens`. It abstains on a workflow, which shows no sizes.
    """
    facts = facts_of(trace)
    if not (execution := facts.execution):
        raise Abstain("a workflow shows no use of memory; give an execution of it")
    exhausted = [
        fault.issue("n8n_resource")
        for fault in faults(facts)
        if (fault.fate is Fate.STOPPED and execution.status == "crashed")
        or (fault.serious and re.search(_EXHAUSTED, fault.message))
    ]
    yield from exhausted
    if not exhausted:
        execution.require_runs()
    # Every later node carries the same data, so the first one speaks for all.
    steps = [runs for runs in execution.by_node.values() if not runs[0].attached]
    found = (check(runs) for check in (_growth, _huge) for runs in steps)
    if issue := next(filter(None, found), None):
        yield issue


def _growth(runs: list[NodeRun]) -> Issue | None:
    filled = [run for run in runs if run.count]
    if len(filled) < _PASSES or any(a.size >= b.size for a, b in pairwise(filled)):
        return None
    first, last = filled[0], filled[-1]
    if last.size < 4 * first.size or (last.count < _MANY_ITEMS and last.size < _MANY_BYTES):
        return None
    summary = (
        f'The output of "{last.node.name}" grew on each of {len(filled)} passes,'
        f" from {_amount(first)} to {_amount(last)}"
    )
    evidence = [cite(run.span, _amount(run), "", node=run.node.name) for run in (first, last)]
    return Issue("n8n_resource", summary, 50, 0.8, evidence, None)


def _huge(runs: list[NodeRun]) -> Issue | None:
    run = max(runs, key=lambda run: run.size)
    if run.size < _HUGE_BYTES:
        return None
    summary = f'Node "{run.node.name}" put out {_amount(run)}, which n8n keeps in memory'
    evidence = [cite(run.span, _amount(run), "", node=run.node.name)]
    return Issue("n8n_resource", summary, 45, 0.8, evidence, None)


def _amount(run: NodeRun) -> str:
    return f"{run.count:,} item{'s' * (run.count != 1)} ({run.size:,} bytes)"
