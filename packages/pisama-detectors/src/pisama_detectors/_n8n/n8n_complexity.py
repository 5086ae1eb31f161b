"""Workflows too large to follow."""

from collections.abc import Iterator
from operator import gt

from pisama._model import Abstain, Issue, Trace, detector
from pisama._text.evidence import cite
from pisama._text.graphs import depths
from pisama_detectors._n8n._facts import facts_of

# Steps, branching nodes and steps in a row. About one published workflow in twenty is past the
# first limits, and one in a hundred past the second.
_LARGE, _EXTREME = (31, 7, 20), (50, 14, 29)


@detector(fix="Move self-contained parts into sub-workflows.", formats=("n8n",))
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
    attached = {link.source for link in workflow.links if link.kind != "main"}
    steps = [name for name, n in workflow.nodes.items() if not n.disabled and name not in attached]
    forks = [n for n in steps if len(workflow.outputs[n]) > 1 or workflow.nodes[n].kind == "if"]
    sizes = len(steps), len(forks), max(depths(workflow.graph).values(), default=0) + 1
    large, extreme = (any(map(gt, sizes, limits)) for limits in (_LARGE, _EXTREME))
    if large:
        summary = "The workflow has {} steps, of which {} branch, and {} in a row".format(*sizes)
        evidence = [cite(None, summary, ", ".join(forks), steps=len(steps), branches=len(forks))]
        severity = 40 if extreme and not facts.execution else 20
        yield Issue("n8n_complexity", summary, severity, 0.6, evidence, None)
