"""Directed graphs, as a mapping from each node to its successors.

Every walk is iterative and linear, and its result follows the order of the mapping. A node that
is only a successor needs no key of its own.
"""

from collections import deque
from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

_N = TypeVar("_N", bound=Hashable)
Graph = Mapping[_N, Iterable[_N]]


def from_edges(edges: Iterable[tuple[_N, _N]], nodes: Iterable[_N] = ()) -> dict[_N, list[_N]]:
    """A graph with a key for each of `nodes` and for both ends of each edge."""
    graph: dict[_N, list[_N]] = {node: [] for node in nodes}
    for source, target in edges:
        graph.setdefault(source, []).append(target)
        graph.setdefault(target, [])
    return graph


def reverse(graph: Graph[_N]) -> dict[_N, list[_N]]:
    """Each node with its predecessors."""
    return from_edges(((target, node) for node in graph for target in graph[node]), graph)


def reachable(graph: Graph[_N], starts: Iterable[_N]) -> set[_N]:
    """The starts and every node that a path from one of them leads to."""
    seen = set(starts)
    waiting = list(seen)
    while waiting:
        for target in graph.get(waiting.pop(), ()):
            if target not in seen:
                seen.add(target)
                waiting.append(target)
    return seen


def components(graph: Graph[_N]) -> list[list[_N]]:
    """The strongly connected components, each before those that it leads to (Tarjan)."""
    order: dict[_N, int] = {}
    lowest: dict[_N, int] = {}  # Holds the nodes of unfinished components alone.
    found = []
    for root in graph:
        if root in order:
            continue
        order[root] = lowest[root] = len(order)
        path = [(root, iter(graph[root]))]
        while path:
            node, targets = path[-1]
            for target in targets:
                if target not in order:
                    order[target] = lowest[target] = len(order)
                    path.append((target, iter(graph.get(target, ()))))
                    break
                if target in lowest:
                    lowest[node] = min(lowest[node], order[target])
            else:
                path.pop()
                if lowest[node] < order[node]:
                    parent = path[-1][0]
                    lowest[parent] = min(lowest[parent], lowest[node])
                    continue
                members = []
                while node in lowest:
                    members.append(lowest.popitem()[0])
                found.append(members[::-1])
    return found[::-1]


def cycles(graph: Graph[_N]) -> list[list[_N]]:
    """The components that hold a cycle: several nodes, or one that leads to itself."""
    return [
        members
        for members in components(graph)
        if len(members) > 1 or members[0] in graph.get(members[0], ())
    ]


def shortest_cycle(graph: Graph[_N], members: list[_N]) -> list[_N]:
    """A shortest round trip from the first node of one of `cycles`, that node at both ends."""
    start, inside = members[0], set(members)
    came_from: dict[_N, _N] = {}
    waiting = deque([start])
    while start not in came_from:
        node = waiting.popleft()
        for target in graph[node]:
            if target in inside and target not in came_from:
                came_from[target] = node
                waiting.append(target)
    trip = [start, came_from[start]]
    while trip[-1] != start:
        trip.append(came_from[trip[-1]])
    return trip[::-1]


def depths(graph: Graph[_N]) -> dict[_N, int]:
    """The edges on the longest path to each node. The nodes of a cycle count as one."""
    depth: dict[_N, int] = {}
    for members in components(graph):
        level = max(depth.get(node, 0) for node in members)
        for node in members:
            for target in graph.get(node, ()):
                depth[target] = max(depth.get(target, 0), level + 1)
        depth.update(dict.fromkeys(members, level))
    return depth
