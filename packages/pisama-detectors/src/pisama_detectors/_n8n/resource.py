"""Crashes, and data that grows towards one."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from pisama.plugin import Abstain, Evidence, Issue, Level, Trace, cite, detector
from pisama_detectors._n8n._facts import Execution, NodeRun, facts_of
from pisama_detectors._n8n._faults import Fate, Fault, faults

_NAME = "n8n_resource"
_EXHAUSTED = re.compile(
    r"(?i)out.of.memory|allocation failed|invalid string length|maximum call stack"
    r"|ENOMEM|ENOSPC|(?:payload|entity) too large"
)
_GROWING_PASSES, _GROWTH_FACTOR = 5, 4
_MANY_ITEMS, _MANY_BYTES, _HUGE_BYTES = 100, 100_000, 10_000_000


@detector(
    fix="Process smaller batches in a sub-workflow, and pass on only the fields that you need."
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
    exhaustions = [fault for fault in faults(facts) if _is_exhaustion(fault, execution)]
    yield from (fault.issue(_NAME) for fault in exhaustions)
    if not exhaustions:
        execution.require_runs()
    steps = [runs for runs in execution.by_node.values() if not runs[0].attached]
    piles = filter(None, chain(map(_growth, steps), map(_huge_output, steps)))
    # Every later node carries the same data, so the first one speaks for all.
    if first := next(piles, None):
        yield first


def _is_exhaustion(fault: Fault, execution: Execution) -> bool:
    if fault.fate is Fate.STOPPED and execution.status == "crashed":
        return True
    return fault.is_serious and bool(_EXHAUSTED.search(fault.message))


def _growth(runs: list[NodeRun]) -> Issue | None:
    passes = [run for run in runs if run.count]
    if len(passes) < _GROWING_PASSES:
        return None
    if any(earlier.size >= later.size for earlier, later in pairwise(passes)):
        return None
    first, last = passes[0], passes[-1]
    if last.size < _GROWTH_FACTOR * first.size:
        return None
    is_tiny = last.count < _MANY_ITEMS and last.size < _MANY_BYTES
    if is_tiny:
        return None
    return Issue(
        type=_NAME,
        summary=f'The output of "{last.node.name}" grew on each of {len(passes)} passes, '
        f"from {_amount(first)} to {_amount(last)}",
        severity=Level.WARNING + 10,
        confidence=0.8,
        evidence=[_cite_amount(first), _cite_amount(last)],
    )


def _huge_output(runs: list[NodeRun]) -> Issue | None:
    largest = max(runs, key=lambda run: run.size)
    if largest.size < _HUGE_BYTES:
        return None
    return Issue(
        type=_NAME,
        summary=f'Node "{largest.node.name}" put out {_amount(largest)}, which n8n keeps in memory',
        severity=Level.WARNING + 5,
        confidence=0.8,
        evidence=[_cite_amount(largest)],
    )


def _amount(run: NodeRun) -> str:
    items = "item" if run.count == 1 else "items"
    return f"{run.count:,} {items} ({run.size:,} bytes)"


def _cite_amount(run: NodeRun) -> Evidence:
    return cite(run.span, _amount(run), quote="", node=run.node.name)
