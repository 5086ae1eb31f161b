"""What the reader leaves for the Dify detectors."""

from dataclasses import dataclass, field

from pisama.plugin import Abstain, Span, Trace, excerpt, text_of
from pisama.plugin.readers import Record, object_at

CONTAINERS = ("iteration", "loop")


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
    earlier: "list[Facts] | None" = field(default=None, repr=False)
    """On the last run of an input: the runs before it."""

    @property
    def batch(self) -> list["Facts"]:
        """On the last run of an input: all of its runs."""
        return [] if self.earlier is None else [*self.earlier, self]

    def of_kind(self, *kinds: str) -> list[NodeRun]:
        return [node for node in self.nodes if node.kind in kinds]

    def design(self, node: NodeRun) -> Record:
        return self.designs[node.node_id].data if node.node_id in self.designs else {}

    def require_nodes(self) -> None:
        if not self.nodes:
            raise Abstain("there are no node results; pass the event stream or the node executions")


def facts_of(trace: Trace) -> Facts:
    if not isinstance(trace.facts, Facts):
        raise Abstain("the trace was not read from a Dify export")
    return trace.facts
