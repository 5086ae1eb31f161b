import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from pisama._model import Abstain, Issue, Span, Trace, detector, text_of
from pisama._text.evidence import cite, excerpt
from pisama_detectors._langgraph._facts import ENDS, Edge, Facts, Task, facts_of

_NAME = "langgraph_edge_misroute"
_UNKNOWN_TARGET = r"unknown (?:channel branch:to:|node name )([^\s,]+)"
_COMPARISON = r"""(\w+)['"\])]* ?== ?['"]?([\w -]+)['"]?"""
_ROUTE_KEYS = ("route", "next", "decision", "goto")


@detector(
    fix="Make the router return only names in its path map, and type its result with Literal. "
    "Remove the plain edge from a node that routes with Command(goto=...).",
    formats=("langgraph",),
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
    found: dict[str, Issue] = {}
    for summary, severity, span in _misroutes(facts):
        evidence = [cite(span, "the route starts here", span.error_message if span else None)]
        found.setdefault(summary, Issue(_NAME, summary, severity, 0.85, evidence, None))
    yield from found.values()


def _misroutes(facts: Facts) -> Iterator[tuple[str, int, Span | None]]:
    for task in facts.tasks:
        if task.router_failed:
            error = excerpt(task.span.error_message or "", 100)
            yield f'The router after "{task.name}" failed: {error}', 75, task.span
    for span in facts.logged:
        if match := re.search(_UNKNOWN_TARGET, span.output_text):
            yield f'A route to "{match[1]}", which is no node, was dropped', 70, span
    leaving = defaultdict(list)
    # A summary may list only the nodes that ran.
    known = {*facts.nodes, *ENDS, *(edge.source for edge in facts.edges)}
    for edge in facts.edges:
        leaving[edge.source].append(edge)
        if facts.nodes and edge.target not in known:
            summary = f'The edge from "{edge.source}" leads to "{edge.target}", which is no node'
            yield summary, 65, facts.nodes.get(edge.source)
    targets = {edge.target for edge in facts.edges}
    for turn in facts.main if facts.edges else ():
        for before, after in pairwise(turn.steps()):
            ran = {task.name for task in after if not task.sent and "join:" not in task.triggers}
            if facts.summarised:
                for name in sorted(ran - targets - {facts.edges[0].source, *ENDS}):
                    yield f'"{name}" ran, although no edge leads to it', 50, facts.nodes[name]
            if len(before) == 1:
                task = before[0]
                check = _against_condition if facts.summarised else _goto_and_edge
                if problem := check(task, leaving[task.name], ran, facts):
                    yield problem, 55, task.span


def _goto_and_edge(task: Task, edges: list[Edge], ran: set[str], facts: Facts) -> str | None:
    fixed = ran & {edge.target for edge in edges if not edge.conditional}
    # A drawing shows a declared goto and a router alike, and a router beside an edge is by design.
    routed = facts.routers is None or task.name in facts.routers
    chosen = ran - fixed - {edge.target for edge in edges if routed}
    if not (fixed and chosen) or task.name in (facts.routers or ()):
        return None
    return f'"{task.name}" went to "{min(chosen)}", and its plain edge also ran "{min(fixed)}"'


def _against_condition(task: Task, edges: list[Edge], ran: set[str], facts: Facts) -> str | None:
    routes = {text_of(task.update[key]) for key in _ROUTE_KEYS if key in task.update}
    labels = {name: edge for edge in edges for name in (edge.condition, edge.target)}
    chosen = {labels[route].target for route in routes & labels.keys()}
    for edge in edges:
        if not edge.conditional or edge.target not in ran:
            continue
        if chosen and not chosen & ran:
            return f'"{task.name}" chose "{min(chosen)}", but "{edge.target}" ran'
        test = re.fullmatch(rf"(?:state(?:\.get\(|\[|\.)['\"]?)?{_COMPARISON}", edge.condition)
        if test and text_of(task.update.get(test[1], test[2])).lower() != test[2].lower():
            return f'"{edge.target}" ran, although {edge.condition} was false'
    return None
