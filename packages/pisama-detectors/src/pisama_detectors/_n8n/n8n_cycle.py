"""Loops that never end, and loops that end too soon."""

from collections.abc import Iterator

from pisama._detectors._repeats import find_loops
from pisama._model import Issue, Outcome, Trace, detector, text_of
from pisama._text.evidence import cite
from pisama._text.graphs import cycles, from_edges, shortest_cycle
from pisama_detectors._n8n._facts import Execution, Facts, facts_of
from pisama_detectors._n8n._workflow import Link, Workflow

_LAPS = 10
_GATES = {"switch", "filter", "merge", "removeDuplicates", "compareDatasets", "textClassifier"}
"""Nodes that may hold an item back, however they are wired."""


@detector(fix="Give the loop an exit: an If that tests a result or $runIndex.", formats=("n8n",))
def n8n_cycle(trace: Trace) -> Iterator[Issue]:
    """A loop has no way out, goes round on the same items, or ends before its last item.

    Catches: a cycle with no branch out; Loop Over Items with its done output wired back to
    itself; nodes that give the same output ten times with nothing new between; a successful
    execution whose loop still holds items.

    Proof: the connections, the repeated runs, or the loop's own count of waiting items.

    Leaves alone: Loop Over Items, nested loops, pagination, polling with Wait and If, a loop
    counted by `$runIndex`, and a deliberate exit from a loop whose done output is unused.
    """
    facts = facts_of(trace)
    if execution := facts.execution:
        yield from _ended_early(facts, execution)
    # An execution overrules the drawing: any node can end a cycle by returning no items.
    trips = [
        t for t in _endless(facts.workflow) if not execution or _may_have_spun(execution, t[0])
    ]
    yield from (_no_way_out(facts, trip) for trip in trips)
    if execution and not trips:
        execution.require_runs()
        yield from _repeats(execution)


def _may_have_spun(execution: Execution, name: str) -> bool:
    """A runaway execution often grows too large for n8n to hand out its node results."""
    laps = len(execution.by_node.get(name, ()))
    return not execution.succeeded and (laps > 2 or not execution.runs)


def _endless(workflow: Workflow) -> Iterator[list[str]]:
    """A round trip through each cycle that no branch leaves."""
    closed: set[str] = set()
    for members in cycles(workflow.graph):
        inside = set(members)
        if not any(_can_leave(workflow, name, inside) for name in members):
            closed |= inside
            yield shortest_cycle(workflow.graph, members)
    certain = from_edges(
        (link.source, link.target)
        for link in workflow.flow
        if link.source not in closed and _always_taken(workflow, link)
    )
    yield from (shortest_cycle(certain, members) for members in cycles(certain))


def _width(workflow: Workflow, name: str) -> int:
    """How many outputs a node is known to have."""
    node = workflow.node(name)
    least = 2 if node.kind == "if" or node.has_error_output else 1
    return max(least, max(workflow.outputs[name]) + 1)


def _can_leave(workflow: Workflow, name: str, inside: set[str]) -> bool:
    node = workflow.node(name)
    back = sum(not inside.isdisjoint(targets) for targets in workflow.outputs[name].values())
    return node.is_loop or node.kind in _GATES or back < _width(workflow, name)


def _always_taken(workflow: Workflow, link: Link) -> bool:
    node = workflow.node(link.source)
    if node.is_loop:
        return link.output == node.done_output
    single = workflow.outputs[link.source].keys() == {0}
    return single and node.kind not in _GATES and _width(workflow, link.source) == 1


def _no_way_out(facts: Facts, trip: list[str]) -> Issue:
    path = " → ".join(trip)
    loop = next((name for name in trip if facts.workflow.node(name).is_loop), None)
    evidence = [cite(facts.spans.get(loop or trip[0]), "the cycle", path, nodes=trip[1:])]
    if loop:
        summary = f'The done output of "{loop}" leads back to it, so it never finishes: {path}'
        remedy = 'Wire the body from the "loop" output, and "done" to what follows the loop.'
        return Issue("n8n_cycle", summary, 70, 0.9, evidence, remedy)
    severity = 70 if facts.execution else 55
    return Issue("n8n_cycle", f"No branch leaves the cycle {path}", severity, 0.8, evidence, None)


def _repeats(execution: Execution) -> Iterator[Issue]:
    named: set[str] = set()
    runs = [run for run in execution.runs if not run.attached]
    for loop in find_loops(((run.node.name, run.digest) for run in runs), _LAPS):
        stretch = runs[loop.start : loop.end + 1]
        nodes = {run.node.name: run.node for run in stretch}
        paced = any(
            node.kind == "wait" or node.is_loop or "$runIndex" in text_of(node.parameters)
            for node in nodes.values()
        )
        if named.intersection(nodes) or (paced and (execution.succeeded or execution.unfinished)):
            continue
        named.update(nodes)
        evidence = [
            cite(stretch[0].span, "the first pass", nodes=list(nodes)),
            cite(stretch[-1].span, f"pass {loop.laps}"),
        ]
        summary = f"{' → '.join(nodes)} ran {loop.laps} times on the same items"
        outcome: Outcome = "recovered" if execution.succeeded else "open"
        yield Issue("n8n_cycle", summary, 70, 0.85, evidence, None, outcome)


def _ended_early(facts: Facts, execution: Execution) -> Iterator[Issue]:
    if not (execution.succeeded and execution.runs) or execution.partial:
        return
    workflow = facts.workflow
    cycle_of = {name: n for n, members in enumerate(cycles(workflow.graph)) for name in members}
    last_in_cycle = {cycle_of.get(run.node.name): run for run in execution.runs}
    for name, left in execution.items_left.items():
        last = last_in_cycle.get(cycle_of.get(name, -1), execution.runs[-1])
        wired = workflow.outputs[last.node.name]
        # A branch out is a `break`, unless nodes were waiting for the loop to be done.
        broke_out = name in cycle_of and any(
            items and output in wired for output, items in enumerate(last.outputs)
        )
        if broke_out and workflow.node(name).done_output not in workflow.outputs[name]:
            continue
        summary = (
            f'The execution succeeded, but "{name}" never processed {left} of its items:'
            f' nothing came back from "{last.node.name}"'
        )
        evidence = [
            cite(facts.spans.get(name), "the loop's last batch", node=name, items_left=left),
            cite(last.span, f'"{last.node.name}" returns nothing to the loop'),
        ]
        remedy = (
            "Wire every branch back to the loop; use Always Output Data where one can be empty."
        )
        yield Issue("n8n_cycle", summary, 65 if workflow.nodes else 45, 0.85, evidence, remedy)
