"""Workflows too large to follow."""

from collections.abc import Iterator
from typing import NamedTuple

from pisama.plugin import Abstain, Issue, Level, Trace, cite, detector
from pisama.plugin.graphs import depths
from pisama_detectors._n8n._facts import facts_of
from pisama_detectors._n8n._workflow import Workflow


class _Size(NamedTuple):
    steps: int
    forks: int
    in_a_row: int

    def exceeds(self, limits: "_Size") -> bool:
        return any(figure > limit for figure, limit in zip(self, limits, strict=True))


_LARGE = _Size(steps=31, forks=7, in_a_row=20)
"""About one published workflow in twenty is past these."""
_EXTREME = _Size(steps=50, forks=14, in_a_row=29)
"""And one in a hundred past these."""


@detector(fix="Move self-contained parts into sub-workflows.")
def n8n_complexity(trace: Trace) -> Iterator[Issue]:
    """A workflow is far larger or more branched than most.

    Catches: more than 50 steps, 14 branching nodes or 29 steps in a row, as a warning; more than
    31, 7 or 20, as advice. Size is no failure of a run, so for an execution it is always advice.

    Proof: the counts.

    Leaves alone: sticky notes, disabled nodes and the sub-nodes of AI nodes. A wide Switch counts
    as one branching node.
    """
    facts = facts_of(trace)
    workflow = facts.workflow
    if not workflow.nodes:
        raise Abstain("the export does not hold the workflow")
    steps = _steps(workflow)
    forks = [name for name in steps if _is_fork(workflow, name)]
    longest_row = max(depths(workflow.graph).values(), default=0) + 1
    size = _Size(steps=len(steps), forks=len(forks), in_a_row=longest_row)
    if not size.exceeds(_LARGE):
        return
    is_warning = size.exceeds(_EXTREME) and not facts.execution
    summary = (
        f"The workflow has {size.steps} steps, of which {size.forks} branch, "
        f"and {size.in_a_row} in a row"
    )
    yield Issue(
        type="n8n_complexity",
        summary=summary,
        severity=Level.WARNING if is_warning else Level.ADVICE - 10,
        confidence=0.6,
        evidence=[cite(None, summary, ", ".join(forks), steps=size.steps, branches=size.forks)],
    )


def _steps(workflow: Workflow) -> list[str]:
    sub_nodes = {link.source for link in workflow.links if link.kind != "main"}
    enabled = (name for name, node in workflow.nodes.items() if not node.disabled)
    return [name for name in enabled if name not in sub_nodes]


def _is_fork(workflow: Workflow, name: str) -> bool:
    return len(workflow.outputs[name]) > 1 or workflow.nodes[name].kind == "if"
