"""A workflow: its nodes and how they are wired."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from pisama.plugin.graphs import from_edges


class Node(msgspec.Struct, rename="camel"):
    name: str
    type: str = ""
    type_version: float = 1
    parameters: dict[str, Any] = {}
    disabled: bool = False
    on_error: str = ""
    continue_on_fail: bool = False

    @property
    def kind(self) -> str:
        """The type without its package, such as `if`."""
        return self.type.rpartition(".")[2]

    @property
    def continues(self) -> bool:
        return self.on_error.startswith("continue") if self.on_error else self.continue_on_fail

    @property
    def has_error_output(self) -> bool:
        return self.on_error == "continueErrorOutput"

    @property
    def is_loop(self) -> bool:
        return self.kind == "splitInBatches"

    @property
    def parks(self) -> bool:
        """It may put the execution aside, for time that no time-out counts."""
        return self.kind in ("wait", "form") or self.parameters.get("operation") == "sendAndWait"

    @property
    def done_output(self) -> int:
        """Where a loop sends its results. Version 3 swapped the outputs."""
        return 0 if self.type_version >= 3 else 1


class Link(NamedTuple):
    source: str
    kind: str
    """`main` carries items. Any other kind attaches a sub-node, such as a model, to its owner."""
    output: int
    target: str


@dataclass
class Workflow:
    name: str
    settings: dict[str, Any]
    nodes: dict[str, Node]
    links: list[Link]

    @classmethod
    def of(cls, document: dict[str, Any]) -> "Workflow":
        nodes = msgspec.convert(list(map(_flat, document["nodes"])), list[Node], strict=False)
        links = [
            Link(source, kind, output, end["node"])
            for source, kinds in present(document.get("connections")).items()
            for kind, outputs in present(kinds).items()
            for output, ends in enumerate(outputs)
            for end in ([ends] if isinstance(ends, dict) else ends or ())
        ]
        return cls(
            name=str(document.get("name") or ""),
            settings=present(document.get("settings")),
            nodes={node.name: node for node in nodes if node.kind != "stickyNote"},
            links=links,
        )

    def __post_init__(self) -> None:
        self.flow = [link for link in self.links if link.kind == "main"]
        self.graph = from_edges((link.source, link.target) for link in self.flow)

    def node(self, name: str) -> Node:
        """A blank node stands in for one that the export lacks."""
        return self.nodes.get(name) or Node(name)

    @cached_property
    def outputs(self) -> dict[str, dict[int, list[str]]]:
        """For each node, the targets of each output that is wired."""
        wired: dict[str, dict[int, list[str]]] = defaultdict(dict)
        for link in self.flow:
            wired[link.source].setdefault(link.output, []).append(link.target)
        return wired

    @property
    def timeout(self) -> float | None:
        """The seconds that an execution may take. n8n writes -1 for no limit."""
        keys = ("executionTimeout", "timeout", "maxExecutionTimeout")
        limits = (number(self.settings.get(key)) for key in keys)
        return next((seconds for seconds in limits if seconds > 0), None)


def present(fields: object) -> dict[str, Any]:
    """The fields of an object that are not null."""
    given = msgspec.convert(fields or {}, dict[str, Any])
    return {key: value for key, value in given.items() if value is not None}


def number(value: Any) -> float:
    """A setting's number; 0 where it is absent or an expression."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return 0


def _flat(node: object) -> dict[str, Any]:
    # Callers of the typed functions may put `onError` under `settings`, and give only an id.
    fields = present(node)
    return {"name": str(fields.get("id", "")), **present(fields.get("settings")), **fields}
