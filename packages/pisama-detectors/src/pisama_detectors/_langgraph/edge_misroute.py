"""Routes that lead astray."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from pisama.plugin import Abstain, Issue, Level, Span, Trace, cite, detector, excerpt, text_of
from pisama_detectors._langgraph._facts import ENDS, Edge, Facts, Task, facts_of

_UNKNOWN_TARGET = re.compile(r"unknown (?:channel branch:to:|node name )([^\s,]+)")
_EQUALITY = re.compile(
    r"""(?:state(?:\.get\(|\[|\.)['"]?)?(?P<key>\w+)['"\])]* ?== ?['"]?(?P<value>[\w -]+)['"]?"""
)
_ROUTE_KEYS = ("route", "next", "decision", "goto")


class _Misroute(NamedTuple):
    summary: str
    severity: int
    start: Span | None


@detector(
    fix="Make the router return only names in its path map, and type its result with Literal. "
    "Remove the plain edge from a node that routes with Command(goto=...)."
)
def langgraph_edge_misroute(trace: Trace) -> Iterator[Issue]:
    """Control goes to the wrong node, or to none.

    Catches: a router whose answer is not in its path map; a route to a node that does not exist,
    which ends the run quietly; `Command(goto=...)` and a plain edge that both fire; an edge to a
    missing node. In `nodes` and `edges` also a node that no edge leads to, and a branch taken
    against its condition.

    Proof: the router's error, LangGraph's log line, or the steps beside the graph's edges.

    Leaves alone: branches not taken, an early end, and Send or goto targets that the drawn graph
    does not show.
    """
    facts = facts_of(trace)
    if not (facts.tasks or facts.edges):
        raise Abstain("the export holds no edges and no steps")
    checks = (_failed_routers, _dropped_routes, _edges_to_nowhere, _steps_against_edges)
    distinct: dict[str, _Misroute] = {}
    for misroute in chain.from_iterable(check(facts) for check in checks):
        distinct.setdefault(misroute.summary, misroute)
    for summary, severity, start in distinct.values():
        yield Issue(
            type="langgraph_edge_misroute",
            summary=summary,
            severity=severity,
            confidence=0.85,
            evidence=[cite(start, "the route starts here", start.error_message if start else None)],
        )


def _failed_routers(facts: Facts) -> Iterator[_Misroute]:
    for task in facts.tasks:
        if task.router_failed:
            error = excerpt(task.span.error_message or "", 100)
            summary = f'The router after "{task.name}" failed: {error}'
            yield _Misroute(summary, severity=Level.FAILURE + 15, start=task.span)


def _dropped_routes(facts: Facts) -> Iterator[_Misroute]:
    for logged in facts.logged:
        if match := _UNKNOWN_TARGET.search(logged.output_text):
            summary = f'A route to "{match[1]}", which is no node, was dropped'
            yield _Misroute(summary, severity=Level.FAILURE + 10, start=logged)


def _edges_to_nowhere(facts: Facts) -> Iterator[_Misroute]:
    if not facts.nodes:
        return
    # A summary may list only the nodes that ran, so one that an edge starts from exists too.
    known = {*facts.nodes, *ENDS, *(edge.source for edge in facts.edges)}
    for edge in facts.edges:
        if edge.target not in known:
            summary = f'The edge from "{edge.source}" leads to "{edge.target}", which is no node'
            yield _Misroute(summary, severity=Level.FAILURE + 5, start=facts.nodes.get(edge.source))


def _steps_against_edges(facts: Facts) -> Iterator[_Misroute]:
    if not facts.edges:
        return
    leaving = defaultdict(list)
    for edge in facts.edges:
        leaving[edge.source].append(edge)
    entry = facts.edges[0].source
    reachable = {entry, *ENDS, *(edge.target for edge in facts.edges)}
    for turn in facts.main:
        for before, after in pairwise(turn.steps()):
            ran = {task.name for task in after if _came_by_one_edge(task)}
            if facts.summarised:  # A real drawing leaves out goto targets that are not declared.
                for name in sorted(ran - reachable):
                    summary = f'"{name}" ran, although no edge leads to it'
                    yield _Misroute(summary, severity=Level.WARNING + 10, start=facts.nodes[name])
            if len(before) > 1:
                continue  # Any of them may have led on.
            (task,) = before
            if facts.summarised:
                problem = _against_condition(task, leaving[task.name], ran)
            else:
                problem = _goto_and_edge(task, leaving[task.name], ran, facts.routers)
            if problem:
                yield _Misroute(problem, severity=Level.WARNING + 15, start=task.span)


def _came_by_one_edge(task: Task) -> bool:
    waited_for_branches = "join:" in task.triggers
    return not (task.sent or waited_for_branches)


def _goto_and_edge(
    task: Task, edges: list[Edge], ran: set[str], routers: list[str] | None
) -> str | None:
    if routers and task.name in routers:
        return None  # A router beside a plain edge is by design.
    by_edge = ran & {edge.target for edge in edges if not edge.conditional}
    by_goto = ran - by_edge
    if routers is None:  # A drawing alone shows a declared goto and a router alike.
        by_goto -= {edge.target for edge in edges}
    if not (by_edge and by_goto):
        return None
    return f'"{task.name}" went to "{min(by_goto)}", and its plain edge also ran "{min(by_edge)}"'


def _against_condition(task: Task, edges: list[Edge], ran: set[str]) -> str | None:
    chosen = _chosen_targets(task, edges)
    for edge in edges:
        if not edge.conditional or edge.target not in ran:
            continue
        if chosen and chosen.isdisjoint(ran):
            return f'"{task.name}" chose "{min(chosen)}", but "{edge.target}" ran'
        if _is_false(edge.condition, task):
            return f'"{edge.target}" ran, although {edge.condition} was false'
    return None


def _chosen_targets(task: Task, edges: list[Edge]) -> set[str]:
    """Where its update names a route, by the edge's label or by its target."""
    routes = {text_of(task.update[key]) for key in _ROUTE_KEYS if key in task.update}
    targets = {label: edge.target for edge in edges for label in (edge.condition, edge.target)}
    return {targets[route] for route in routes if route in targets}


def _is_false(condition: str, task: Task) -> bool:
    """Known only of a plain comparison with a key that the task wrote."""
    equality = _EQUALITY.fullmatch(condition)
    if not equality or equality["key"] not in task.update:
        return False
    return text_of(task.update[equality["key"]]).lower() != equality["value"].lower()
