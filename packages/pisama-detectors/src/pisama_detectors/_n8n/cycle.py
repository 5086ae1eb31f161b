"""Loops that never end, and loops that end too soon."""

from collections.abc import Iterator

from pisama.plugin import Issue, Level, Trace, cite, detector, text_of
from pisama.plugin.calls import find_loops
from pisama.plugin.graphs import cycles, from_edges, shortest_cycle
from pisama_detectors._n8n._facts import Execution, Facts, NodeRun, facts_of
from pisama_detectors._n8n._workflow import Link, Node, Workflow

_NAME = "n8n_cycle"
_LAPS_ON_THE_SAME_ITEMS = 10
_LAPS_OF_A_RUNAWAY = 3
_GATES = {"switch", "filter", "merge", "removeDuplicates", "compareDatasets", "textClassifier"}
"""Nodes that may hold an item back, however they are wired."""
_ENDLESS = Level.FAILURE + 10
_REWIRE_DONE = 'Wire the body from the "loop" output, and "done" to what follows the loop.'


@detector(fix="Give the loop an exit: an If that tests a result or $runIndex.")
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
    trips = list(_endless_trips(facts.workflow))
    if not (execution := facts.execution):
        yield from (_no_way_out(facts, trip) for trip in trips)
        return
    yield from _ended_early(facts, execution)
    # An execution overrules the drawing: any node can end a cycle by returning no items.
    if trips := [trip for trip in trips if _may_have_spun(execution, trip[0])]:
        yield from (_no_way_out(facts, trip) for trip in trips)
        return
    execution.require_runs()
    yield from _repeats(execution)


def _may_have_spun(execution: Execution, name: str) -> bool:
    if execution.succeeded:
        return False
    if not execution.runs:
        return True  # A runaway often grows too large for n8n to hand out its node results.
    return len(execution.by_node.get(name, ())) >= _LAPS_OF_A_RUNAWAY


def _endless_trips(workflow: Workflow) -> Iterator[list[str]]:
    """A round trip through each cycle that no branch leaves."""
    closed: set[str] = set()
    for members in cycles(workflow.graph):
        inside = set(members)
        if not any(_can_leave(workflow, name, inside) for name in members):
            closed |= inside
            yield shortest_cycle(workflow.graph, members)
    # A cycle with an exit can still hold a smaller one, of links that are always taken.
    certain = from_edges(
        (link.source, link.target)
        for link in workflow.flow
        if link.source not in closed and _is_always_taken(workflow, link)
    )
    yield from (shortest_cycle(certain, members) for members in cycles(certain))


def _output_count(workflow: Workflow, name: str) -> int:
    """How many outputs a node is known to have, wired or not."""
    node = workflow.node(name)
    forks = node.kind == "if" or node.has_error_output
    return max(2 if forks else 1, max(workflow.outputs[name]) + 1)


def _can_leave(workflow: Workflow, name: str, cycle: set[str]) -> bool:
    node = workflow.node(name)
    if node.is_loop or node.kind in _GATES:
        return True
    leading_back = sum(not cycle.isdisjoint(targets) for targets in workflow.outputs[name].values())
    return leading_back < _output_count(workflow, name)


def _is_always_taken(workflow: Workflow, link: Link) -> bool:
    node = workflow.node(link.source)
    if node.is_loop:
        return link.output == node.done_output
    if node.kind in _GATES:
        return False
    return _output_count(workflow, link.source) == 1


def _no_way_out(facts: Facts, trip: list[str]) -> Issue:
    path = " → ".join(trip)
    loop = next((name for name in trip if facts.workflow.node(name).is_loop), None)
    evidence = [cite(facts.spans.get(loop or trip[0]), "the cycle", path, nodes=trip[1:])]
    if loop:
        return Issue(
            type=_NAME,
            summary=f'The done output of "{loop}" leads back to it, so it never finishes: {path}',
            severity=_ENDLESS,
            confidence=0.9,
            evidence=evidence,
            recommendation=_REWIRE_DONE,
        )
    return Issue(
        type=_NAME,
        summary=f"No branch leaves the cycle {path}",
        severity=_ENDLESS if facts.execution else Level.WARNING + 15,
        confidence=0.8,
        evidence=evidence,
    )


def _repeats(execution: Execution) -> Iterator[Issue]:
    reported: set[str] = set()
    runs = [run for run in execution.runs if not run.attached]
    ended_badly = not (execution.succeeded or execution.unfinished)
    for loop in find_loops(((run.node.name, run.digest) for run in runs), _LAPS_ON_THE_SAME_ITEMS):
        stretch = runs[loop.start : loop.end + 1]
        nodes = {run.node.name: run.node for run in stretch}
        if reported.intersection(nodes):
            continue
        if any(map(_repeats_on_purpose, nodes.values())) and not ended_badly:
            continue
        reported.update(nodes)
        yield Issue(
            type=_NAME,
            summary=f"{' → '.join(nodes)} ran {loop.laps} times on the same items",
            severity=_ENDLESS,
            confidence=0.85,
            evidence=[
                cite(stretch[0].span, "the first pass", nodes=list(nodes)),
                cite(stretch[-1].span, f"pass {loop.laps}"),
            ],
            outcome="recovered" if execution.succeeded else "open",
        )


def _repeats_on_purpose(node: Node) -> bool:
    """It polls, works through a list, or counts its laps."""
    counts_laps = "$runIndex" in text_of(node.parameters)
    return node.kind == "wait" or node.is_loop or counts_laps


def _ended_early(facts: Facts, execution: Execution) -> Iterator[Issue]:
    if not (execution.succeeded and execution.runs):
        return
    if execution.partial:
        return  # It was asked to go no further.
    workflow = facts.workflow
    cycle_of = {
        name: number for number, members in enumerate(cycles(workflow.graph)) for name in members
    }
    last_in_cycle = {cycle_of.get(run.node.name): run for run in execution.runs}
    for loop, items_left in execution.items_left.items():
        last = execution.runs[-1]
        if loop in cycle_of:
            last = last_in_cycle.get(cycle_of[loop], last)
            if _is_deliberate_break(workflow, loop, last):
                continue
        yield Issue(
            type=_NAME,
            summary=f'The execution succeeded, but "{loop}" never processed {items_left} of its '
            f'items: nothing came back from "{last.node.name}"',
            # Without the workflow, a deliberate break cannot be ruled out.
            severity=Level.FAILURE + 5 if workflow.nodes else Level.WARNING + 5,
            confidence=0.85,
            evidence=[
                cite(last.span, f'"{last.node.name}" returns nothing to the loop', _output(last)),
                cite(
                    facts.spans.get(loop),
                    "the loop's last batch",
                    f'"{loop}" still holds {_items(items_left)}',
                    node=loop,
                    items_left=items_left,
                ),
            ],
            recommendation=_way_back(
                loop, last, is_unwired=bool(workflow.nodes) and loop not in cycle_of
            ),
        )


def _items(number: int) -> str:
    return "1 item" if number == 1 else f"{number} items"


def _output(run: NodeRun) -> str:
    if not run.count:
        return "its output is empty: 0 items"
    return f"its output, {_items(run.count)}, does not lead back"


def _way_back(loop: str, last: NodeRun, *, is_unwired: bool) -> str:
    name = last.node.name
    if last.count or is_unwired:
        return f'Wire every output of "{name}" back to "{loop}".'
    return (
        f'In the Settings of "{name}", turn on Always Output Data, so that "{loop}" goes on '
        "when it returns no items."
    )


def _is_deliberate_break(workflow: Workflow, loop: str, last: NodeRun) -> bool:
    """Items left by a branch, and no node was waiting for the loop to be done."""
    if workflow.node(loop).done_output in workflow.outputs[loop]:
        return False
    wired = workflow.outputs[last.node.name]
    return any(items and output in wired for output, items in enumerate(last.outputs))
