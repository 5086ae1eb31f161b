"""Faults in the graph of a workflow."""

from collections.abc import Sequence

from pisama._detectors._judgement import Judgement, quoted
from pisama._detectors.prose._records import Node
from pisama._model import Level
from pisama._text.graphs import cycles, from_edges, reachable, reverse

FIX = (
    "Give every node a path from the start and a path to a terminal node, and every cycle an exit."
)

_STARTS = ("start", "__start__", "trigger", "entry")
_ENDS = ("end", "__end__", "terminal", "exit")


def judge_workflow(nodes: Sequence[Node]) -> Judgement:
    """An edge counts if either of its ends lists it."""
    edges = [(node.id, target) for node in nodes for target in node.outgoing]
    edges += [(source, node.id) for node in nodes for source in node.incoming]
    edges = list(dict.fromkeys(edges))
    judgement = Judgement("workflow", FIX, {"node_count": len(nodes), "edge_count": len(edges)})
    if not nodes:
        return judgement.abstain("there are no nodes")
    graph = from_edges(edges, (node.id for node in nodes))
    sources = reverse(graph)
    # An edge may name `START` or `END` with no node for it.
    kinds = {name: name.lower() for name in graph} | {node.id: node.kind.lower() for node in nodes}
    ends = {name for name in graph if kinds[name] in _ENDS} | {n.id for n in nodes if n.terminal}
    starts = [name for name in graph if kinds[name] in _STARTS]
    starts = starts or [name for name in graph if graph[name] and not sources[name]]
    reached = reachable(graph, starts or [nodes[0].id])
    ending = reachable(sources, ends | {name for name in graph if not graph[name]})
    # The engine, not an edge, leads to an error handler.
    reached |= reachable(graph, (name for name in graph if kinds[name] == "error_handler"))
    stranded = [name for name in graph if name not in reached]
    stuck = [name for name in graph if name in reached and not graph[name] and name not in ends]
    trapped = [name for cycle in cycles(graph) if cycle[0] not in ending for name in cycle]
    for kind, severity, what, names in (
        ("infinite_loop_risk", Level.FAILURE + 15, "A cycle has no way out", trapped),
        ("dead_end", Level.FAILURE + 5, "A path stops short of a terminal node", stuck),
        (
            "unreachable_node",
            Level.WARNING + 15,
            "No path leads from the start to some nodes",
            stranded,
        ),
        (
            "orphan_node",
            Level.WARNING + 10,
            "Some nodes have no edge",
            [n for n in stranded if not graph[n] + sources[n]],
        ),
    ):
        if names:
            listed = ", ".join(names)
            judgement.add(
                kind,
                f"{what}: {quoted(listed)}",
                severity=severity,
                confidence=0.95,
                about=names,
                nodes=listed,
            )
    if ends.isdisjoint(reached):
        judgement.add(
            "missing_termination",
            "No path reaches a terminal node",
            severity=Level.FAILURE + 5,
            confidence=0.9,
        )
    return judgement
