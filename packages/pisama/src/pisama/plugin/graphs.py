"""Questions about a directed graph, such as a workflow."""

from pisama._text.graphs import cycles, depths, from_edges, reachable, reverse, shortest_cycle

__all__ = ["cycles", "depths", "from_edges", "reachable", "reverse", "shortest_cycle"]
