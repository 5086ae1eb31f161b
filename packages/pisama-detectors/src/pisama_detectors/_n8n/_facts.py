"""What the reader leaves for the n8n detectors."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pisama.plugin import Abstain, Span, Trace
from pisama_detectors._n8n._workflow import Node, Workflow

Item = dict[str, Any]


@dataclass
class NodeRun:
    node: Node
    span: Span
    outputs: list[list[Item]]
    attached: bool
    """It is a sub-node, such as an agent's model or tool."""
    size: int
    """The bytes of its outputs, as JSON."""
    digest: int

    @property
    def count(self) -> int:
        return sum(map(len, self.outputs))


@dataclass
class Execution:
    status: str
    error: str
    last_node: str | None
    seconds: float | None
    partial: bool
    """Someone ran it up to a chosen node."""
    runs: list[NodeRun]
    items_left: dict[str, int]
    """For each loop, how many items it has not handed out."""

    @cached_property
    def by_node(self) -> dict[str, list[NodeRun]]:
        groups = defaultdict(list)
        for run in self.runs:
            groups[run.node.name].append(run)
        return dict(groups)

    @property
    def succeeded(self) -> bool:
        return self.status == "success"

    @property
    def unfinished(self) -> bool:
        return self.status in ("new", "running", "waiting")

    def require_runs(self) -> None:
        if not self.runs:
            raise Abstain("the execution has no node results; fetch it with includeData=true")


@dataclass
class Facts:
    workflow: Workflow
    """Without nodes where the export holds only an execution's data."""
    execution: Execution | None = None
    spans: dict[str, Span] = field(default_factory=dict)
    """A span to cite for each node: its last run or, in a workflow, its definition."""


def facts_of(trace: Trace) -> Facts:
    facts = trace.facts
    if not isinstance(facts, Facts) or not (facts.execution or facts.workflow.nodes):
        raise Abstain("there are no n8n nodes to judge")
    return facts
