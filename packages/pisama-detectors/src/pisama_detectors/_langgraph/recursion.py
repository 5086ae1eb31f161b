"""Graphs that do not come to an end."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pisama.plugin import Abstain, Issue, Level, Span, SpanKind, Trace, cite, detector
from pisama.plugin.calls import LoopWatcher, replay
from pisama.plugin.graphs import cycles, from_edges, shortest_cycle
from pisama.plugin.readers import Record, objects
from pisama_detectors._langgraph._facts import LIMIT_ERROR, Facts, Task, Turn, facts_of
from pisama_detectors._langgraph._messages import messages_in

_NAME = "langgraph_recursion"
_GIVES_UP = "Sorry, need more steps to process this request"
_LAPS = 5
_NEAR_THE_LIMIT = 0.9


class _Position(NamedTuple):
    """One step, with the data that would show progress."""

    node: str
    span: Span
    values: list[Record]
    may_hide_progress: bool = False

    def key(self) -> str:
        return json.dumps([self.node, *map(_essence, self.values)], sort_keys=True)


@detector(
    fix="Give the cycle an exit that its state can reach, and make a failing tool say what to do "
    "instead. Raise recursion_limit only if every step makes progress.",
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
    if not any((facts.turns, facts.error, facts.edges)):
        raise Abstain("there are no steps to judge")
    stuck = _repeated_calls(trace) or _standstills(facts)
    if ending := _out_of_steps(trace, facts):
        yield _with_cause(ending, stuck[0]) if stuck else ending
    elif stuck:
        yield from stuck
    elif close_call := _near_the_limit(facts):
        yield close_call
    elif not facts.tasks:
        yield from _closed_cycles(facts)


def _repeated_calls(trace: Trace) -> list[Issue]:
    loops = replay(trace, LoopWatcher) if trace.calls else []
    return [replace(loop, type=_NAME) for loop in loops if loop.severity >= Level.WARNING]


def _out_of_steps(trace: Trace, facts: Facts) -> Issue | None:
    if raised := facts.raised(LIMIT_ERROR):
        span, _ = raised
        summary = "The graph hit its recursion limit"
    elif reply := next(filter(_gives_up, trace.spans), None):
        span = reply
        summary = "The agent gave up for lack of steps, and raised nothing"
    else:
        return None
    return Issue(
        type=_NAME,
        summary=summary,
        severity=Level.CRITICAL,
        confidence=0.95,
        evidence=[cite(span, "the run ends here")],
    )


def _gives_up(span: Span) -> bool:
    return span.kind is SpanKind.LLM and span.output_text.startswith(_GIVES_UP)


def _with_cause(ending: Issue, cause: Issue) -> Issue:
    summary = f"{ending.summary}: {cause.summary}"
    return replace(ending, summary=summary, evidence=ending.evidence + cause.evidence)


def _near_the_limit(facts: Facts) -> Issue | None:
    if not facts.steps_used:
        return None
    taken, limit = facts.steps_used
    if taken < _NEAR_THE_LIMIT * limit:
        return None
    summary = f"The run took {taken} of the {limit} steps that it may"
    return Issue(
        type=_NAME,
        summary=summary,
        severity=Level.ADVICE if facts.completed else Level.FAILURE + 10,
        confidence=0.8,
        evidence=[cite(None, summary)],
    )


def _standstills(facts: Facts) -> list[Issue]:
    issues = []
    for turn in facts.turns:
        laps = _laps_since_progress(turn, facts)
        if len(laps) < _LAPS:
            continue
        subject = f'Node "{laps[0].name}"' if turn.tasks else "The graph"
        evidence = [cite(laps[0], "the first of these laps"), cite(laps[-1], "the last of them")]
        issues.append(
            Issue(
                type=_NAME,
                summary=f"{subject} ran {len(laps)} times with no change",
                severity=Level.FAILURE + 5,
                confidence=0.8,
                evidence=evidence,
            )
        )
    return issues


def _laps_since_progress(turn: Turn, facts: Facts) -> list[Span]:
    """The most repeated position since the last step that brought something new."""
    seen: set[str] = set()
    laps: dict[str, list[Span]] = defaultdict(list)
    for position in _positions(turn, facts):
        if position.may_hide_progress:
            laps.clear()
            continue
        key = position.key()
        if key not in seen:
            seen.add(key)
            laps.clear()
        laps[key].append(position.span)
    return max(laps.values(), key=len, default=[])


def _positions(turn: Turn, facts: Facts) -> Iterator[_Position]:
    if not turn.tasks:
        yield from (_Position("", state.span, [state.values]) for state in turn.states)
    for task in turn.tasks:
        if task.sent:
            continue  # The tasks of a fan-out are no laps.
        if task.span.is_complete:
            values = [record for record in (task.input, task.update) if record]
            yield _Position(task.name, task.span, values, _may_hide_progress(task, facts))


def _may_hide_progress(task: Task, facts: Facts) -> bool:
    if facts.summarised:
        shows_no_data = not (task.input or task.update)
        return shows_no_data and facts.completed
    if task.input is not None:
        return False
    # The same number or list, given to a reducer, still moves the state on.
    return any(map(_could_be_added, _essence(task.update).values()))


def _could_be_added(value: object) -> bool:
    if isinstance(value, bool):
        return False
    return isinstance(value, int | float | list) and bool(value)


def _essence(values: Record) -> Record:
    """A conversation always grows, so it counts as its last message, without ids."""
    essence = dict(values)
    for key, value in values.items():
        for last in messages_in({key: value[-1:] if isinstance(value, list) else value}):
            asked = objects(last.get("tool_calls"))
            calls = [(call.get("name"), call.get("args")) for call in asked]
            essence[key] = str((last.get("content"), calls))
    return essence


def _closed_cycles(facts: Facts) -> Iterator[Issue]:
    graph = from_edges((edge.source, edge.target) for edge in facts.edges if not edge.conditional)
    for members in cycles(graph):
        trip = " -> ".join(shortest_cycle(graph, members))
        yield Issue(
            type=_NAME,
            summary=f"No edge of the cycle {trip} is conditional",
            severity=Level.WARNING + 5,
            confidence=0.7,
            evidence=[cite(facts.nodes.get(members[0]), "the cycle starts here")],
        )
