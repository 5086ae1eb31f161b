"""What the reader leaves for the Dify detectors."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pisama._model import Abstain, Issue, Span, SpanStatus, Trace, text_of
from pisama._readers._builder import Record, object_at
from pisama._text.evidence import cite, excerpt

Finding = tuple[str, int, list[Span]]
"""A summary, its severity, and the spans that prove it."""

CONTAINERS = ("iteration", "loop")
_LIMIT = r"(?i)max(?:imum)?[ _](?:execution |call )?(?:steps|time|iterations?|depth)\b"
_BAD_DATA = (
    r"(?i)variable .{0,200}(?:does not exist|not found)|output .{0,100} (?:is not|is missing|must)"
    r"|not all output parameters|validation error|schema|type ?(?:error|mismatch)"
    r"|(?:missing|required|invalid|unexpected) (?:\w+ ){0,2}(?:param|arg|field|propert|type)"
    r"|(?:param|argument|field).{0,80}(?:required|missing|invalid|not found|must be|should be)"
)


@dataclass
class Design:
    """A node as the app defines it."""

    kind: str
    data: Record
    span: Span
    parent: str


@dataclass
class NodeRun:
    node_id: str
    kind: str
    span: Span
    record: Record = field(default_factory=dict)

    def part(self, key: str) -> Record:
        return object_at(self.record, key)

    @property
    def metadata(self) -> Record:
        return self.part("execution_metadata") or self.part("metadata")

    @property
    def container(self) -> str:
        own = {**self.metadata, **{key: value for key, value in self.record.items() if value}}
        return text_of(own.get("iteration_id") or own.get("loop_id") or own.get("parent_node_id"))

    @property
    def error(self) -> str:
        return excerpt(self.span.error_message or "", 160)

    @property
    def label(self) -> str:
        return "The run" if self.kind == "run" else f'Node "{self.span.name}"'

    @property
    def handled(self) -> bool:
        return self.record.get("status") == "exception" or self.kind == "agent-tool"

    @property
    def fault(self) -> str | None:
        """What kind of error it has, which decides the one detector that reports it."""
        if not self.span.failed:
            return None
        if re.search(_LIMIT, self.error):
            return "limit"
        if self.kind == "question-classifier":
            return "classifier"
        data = self.kind != "llm" or "variable" in self.error.lower()
        return "data" if data and re.search(_BAD_DATA, self.error) else "other"


@dataclass
class Facts:
    designs: dict[str, Design] = field(default_factory=dict)
    edges: list[Record] = field(default_factory=list)
    settings: Record = field(default_factory=dict)
    """The app's `workflow` or `model_config`."""
    run: NodeRun | None = None
    """The run as a whole."""
    nodes: list[NodeRun] = field(default_factory=list)
    summarised: bool = False
    """The caller wrote the run out as a list of `nodes`."""
    batch: list["Facts"] = field(default_factory=list, repr=False)
    """On the last run of an input: all of its runs."""

    def of_kind(self, *kinds: str) -> list[NodeRun]:
        return [node for node in self.nodes if node.kind in kinds]

    def design(self, node: NodeRun) -> Record:
        return self.designs[node.node_id].data if node.node_id in self.designs else {}

    def faults(self, kind: str) -> Iterator[Finding]:
        """The last failure of each node; where no node explains a failed run, the run."""
        failed = {node.node_id: node for node in self.nodes if node.fault}
        inner = {node.container for node in failed.values()}
        causes = [n for n in failed.values() if n.node_id not in inner or n.fault == "limit"]
        if self.run and self.run.fault and all(node.handled for node in causes):
            causes.append(self.run)
        lasts = {node.node_id: node for node in self.nodes if not node.container}
        ended_well = self.run and self.run.span.status is SpanStatus.OK
        for node in causes:
            if node.fault == kind and lasts.get(node.node_id, node).span.failed:
                survived = node.handled or ended_well
                after = "; the run went on without its result" if survived else ""
                summary = f"{node.label} failed: {node.error}{after}"
                yield summary, 50 if survived else 75, [node.span]

    def require_nodes(self) -> None:
        if not self.nodes:
            raise Abstain("there are no node results; pass the event stream or the node executions")


def facts_of(trace: Trace) -> Facts:
    if not isinstance(trace.facts, Facts):
        raise Abstain("the trace was not read from a Dify export")
    return trace.facts


def issues(detector: str, findings: Iterable[Finding]) -> list[Issue]:
    """One issue for each thing said, however many rounds of an iteration say it."""
    found: dict[str, Issue] = {}
    for summary, severity, spans in findings:
        evidence = [cite(span, span.name, span.error_message, result=True) for span in spans[:5]]
        cited = evidence or [cite(None, "the app's settings")]
        found.setdefault(summary, Issue(detector, summary, severity, 0.85, cited, None))
    return list(found.values())
