import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pisama._detectors._live import replay
from pisama._detectors.loop import LoopWatcher
from pisama._model import WARNING, Abstain, Issue, Span, SpanKind, Trace, detector
from pisama._readers._builder import Record, objects
from pisama._text.evidence import cite
from pisama._text.graphs import cycles, from_edges, shortest_cycle
from pisama_detectors._langgraph._facts import LIMIT_ERROR, Facts, Turn, facts_of
from pisama_detectors._langgraph._messages import messages_in

_NAME = "langgraph_recursion"
_GIVES_UP = "Sorry, need more steps to process this request"
_LAPS = 5


@detector(
    fix="Give the cycle an exit that its state can reach, and make a failing tool say what to do "
    "instead. Raise recursion_limit only if every step makes progress.",
    formats=("langgraph",),
    defers_to=("loop",),
)
def langgraph_recursion(trace: Trace) -> Iterator[Issue]:
    """A graph goes round without progress, or runs out of steps.

    Catches: `GraphRecursionError`; the prebuilt agent's "need more steps" reply, which raises
    nothing; a tool called again and again with the same result; a run that ends on five laps of
    the same state; in a drawn graph, a cycle of plain edges, which no router can leave.

    Proof: the exception, the reply, or the first and the last lap.

    Leaves alone: a long loop whose state advances, a Send fan-out, an interrupt and a thread with
    many turns. A run that completes close to its limit is advice.
    """
    facts = facts_of(trace)
    if not (facts.turns or facts.error or facts.edges):
        raise Abstain("there are no steps to judge")
    repeats = replay(trace, LoopWatcher) if trace.calls else ()
    stuck = [replace(issue, type=_NAME) for issue in repeats if issue.severity >= WARNING]
    stuck = stuck or [issue for turn in facts.turns for issue in _standstill(turn, facts)]
    if ending := _out_of_steps(trace, facts):
        span, summary = ending
        evidence = [cite(span, "the run ends here")]
        for cause in stuck[:1]:
            summary += f": {cause.summary}"
            evidence += cause.evidence
        yield Issue(_NAME, summary, 80, 0.95, evidence, None)
    elif stuck:
        yield from stuck
    elif facts.steps_used and facts.steps_used[0] >= 0.9 * facts.steps_used[1]:
        summary = "The run took {} of the {} steps that it may".format(*facts.steps_used)
        yield Issue(_NAME, summary, 30 if facts.completed else 70, 0.8, [cite(None, summary)], None)
    elif not facts.tasks:
        yield from _closed_cycles(facts)


def _out_of_steps(trace: Trace, facts: Facts) -> tuple[Span, str] | None:
    if raised := facts.raised(LIMIT_ERROR):
        return raised[0], "The graph hit its recursion limit"
    for span in trace.spans:
        if span.kind is SpanKind.LLM and span.output_text.startswith(_GIVES_UP):
            return span, "The agent gave up for lack of steps, and raised nothing"
    return None


def _standstill(turn: Turn, facts: Facts) -> Iterator[Issue]:
    """The laps since the last step that brought something new."""
    seen: set[str] = set()
    laps: dict[str, list[Span]] = defaultdict(list)
    for name, span, values in _positions(turn, facts):
        if values is None or (not values and facts.summarised and facts.completed):
            laps.clear()
            continue
        if (key := json.dumps([name, *map(_essence, values)], sort_keys=True)) not in seen:
            seen.add(key)
            laps.clear()
        laps[key].append(span)
    spans = max(laps.values(), key=len, default=[])
    if len(spans) >= _LAPS:
        what = f'Node "{spans[0].name}"' if turn.tasks else "The graph"
        evidence = [cite(spans[0], "the first of these laps"), cite(spans[-1], "the last of them")]
        yield Issue(_NAME, f"{what} ran {len(spans)} times with no change", 65, 0.8, evidence, None)


def _positions(turn: Turn, facts: Facts) -> Iterator[tuple[str, Span, list[Record] | None]]:
    """Each step with the data that would show progress, or None where progress may be hidden."""
    if not turn.tasks:
        yield from (("", state.span, [state.values]) for state in turn.states)
    for task in turn.tasks:
        # The same number or list, given to a reducer, still moves the state on.
        adds = (
            task.input is None
            and not facts.summarised
            and any(
                value and isinstance(value, int | float | list) and not isinstance(value, bool)
                for value in _essence(task.update).values()
            )
        )
        if not task.sent and task.span.is_complete:
            yield task.name, task.span, None if adds else [*filter(None, [task.input, task.update])]


def _essence(values: Record) -> Record:
    """A conversation always grows, so it counts as its last message, without ids."""
    essence = dict(values)
    for key, value in values.items():
        for last in messages_in({key: value[-1:] if isinstance(value, list) else value}):
            calls = [(c.get("name"), c.get("args")) for c in objects(last.get("tool_calls"))]
            essence[key] = str((last.get("content"), calls))
    return essence


def _closed_cycles(facts: Facts) -> Iterator[Issue]:
    graph = from_edges((edge.source, edge.target) for edge in facts.edges if not edge.conditional)
    for members in cycles(graph):
        trip = " -> ".join(shortest_cycle(graph, members))
        evidence = [cite(facts.nodes.get(members[0]), "the cycle starts here")]
        yield Issue(_NAME, f"No edge of the cycle {trip} is conditional", 45, 0.7, evidence, None)
