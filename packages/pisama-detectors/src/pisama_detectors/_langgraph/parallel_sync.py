from collections import Counter, defaultdict
from collections.abc import Iterator

from pisama._model import Abstain, Issue, SpanStatus, Trace, detector
from pisama._text.evidence import cite
from pisama._text.graphs import cycles, from_edges, reverse
from pisama_detectors._langgraph._facts import CONFLICT_ERROR, Facts, Task, Turn, facts_of
from pisama_detectors._langgraph._messages import messages_in

_NAME = "langgraph_parallel_sync"
_JOIN_FIX = 'Make the join wait for all branches: add_edge(["a", "b"], "join"), or defer=True.'
_SIBLING_FIX = "Catch the error in that branch or give it a retry_policy; then resume the thread."


@detector(
    fix="Give the key a reducer, such as Annotated[list, operator.add], or let each branch write "
    "a key of its own.",
    formats=("langgraph",),
    defers_to=("langgraph_tool_failure", "langgraph_edge_misroute"),
)
def langgraph_parallel_sync(trace: Trace) -> Iterator[Issue]:
    """Parallel branches collide, or do not meet as intended.

    Catches: writes in one step to a key with no reducer; a join that runs once for each of its
    uneven branches; a branch that fails while its siblings' work is kept.

    Proof: `InvalidUpdateError`, or the writes with no state after them; each run of the join.
    Where an export shows neither states nor the exception, rival writes of plain values in the
    last step are a warning.

    Leaves alone: writes that a reducer merged, a Send fan-out, and a node that a cycle revisits.
    """
    facts = facts_of(trace)
    conflicts = list(_conflicts(facts))
    if not (conflicts or any(t.steps() for t in facts.turns) or (facts.edges and facts.tasks)):
        raise Abstain("the export does not show which nodes ran together; use record_langgraph")
    yield from conflicts
    for turn in facts.turns:
        yield from _failed_branches(turn)
    drawn = {id(turn) for turn in facts.main if facts.edges}
    joins = _drawn_joins(facts)
    for turn in facts.turns:
        for runs in _repeated_joins(turn, joins if id(turn) in drawn else None):
            summary = f'Join "{runs[0].name}" ran {len(runs)} times, once for each uneven branch'
            evidence = [cite(task.span, "the join runs") for task in runs[:5]]
            yield Issue(_NAME, summary, 55, 0.9 if drawn else 0.6, evidence, _JOIN_FIX)


def _conflicts(facts: Facts) -> Iterator[Issue]:
    raised = facts.raised(CONFLICT_ERROR)
    for turn in facts.turns:
        last = next(reversed(turn.steps()), [])
        if raised:
            writers = _writers(last or turn.tasks[-2:])[raised[1][1]]
            if len(writers) > 1:
                yield _conflict(raised[1][1], writers, proven=True)
                return
        elif _may_have_collided(turn, last, facts):
            proven = turn.merges_shown or facts.error is not None
            for key, writers in _writers(last).items():
                # What reducers usually take: lists, dicts, and the numbers of a fan-out.
                merged = (list, dict, int, float) if writers[0].sent else (list, dict)
                plain = not any(isinstance(task.update[key], merged) for task in writers)
                if len(writers) > 1 and (plain or (proven and not _has_merged(turn, key))):
                    yield _conflict(key, writers, proven)
    if raised:
        summary = f'Parallel nodes wrote "{raised[1][1]}", which has no reducer'
        yield Issue(_NAME, summary, 80, 0.95, [cite(raised[0], "the run ends here")], None)


def _writers(tasks: list[Task]) -> dict[str, list[Task]]:
    writers = defaultdict(list)
    for task in tasks:
        for key in task.update:
            writers[key].append(task)
    return writers


def _may_have_collided(turn: Turn, last: list[Task], facts: Facts) -> bool:
    if len(last) < 2 or any(task.span.status is not SpanStatus.OK for task in last):
        return False
    return facts.summarised or not (
        facts.completed or facts.error or turn.merged == len(turn.tasks)
    )


def _has_merged(turn: Turn, key: str) -> bool:
    """Only a key with a reducer has a value before the input is applied."""
    return any(state.step == -1 and key in state.values for state in turn.states[:1])


def _conflict(key: str, writers: list[Task], proven: bool) -> Issue:
    names = " and ".join(f'"{name}"' for name in dict.fromkeys(task.name for task in writers[:3]))
    summary = f'{len(writers)} tasks ({names}) wrote "{key}" in one step, and nothing merged them'
    evidence = [cite(task.span, f'writes "{key}"', result=True) for task in writers[:5]]
    if proven:
        return Issue(_NAME, summary, 80, 0.9, evidence, None)
    return Issue(_NAME, summary, 50, 0.5, evidence, None, "unknown")


def _failed_branches(turn: Turn) -> Iterator[Issue]:
    repaired = {task.name: task.step for task in turn.tasks if task.span.status is SpanStatus.OK}
    for tasks in turn.steps():
        failed = [
            t for t in tasks if t.span.failed and (repaired.get(t.name) or 0) <= (t.step or 0)
        ]
        if failed and (kept := [task for task in tasks if task.span.status is SpanStatus.OK]):
            summary = f'Branch "{failed[0].name}" failed while "{kept[0].name}" finished beside it'
            evidence = [
                cite(failed[0].span, "this branch fails", result=True),
                cite(kept[0].span, "this one finishes", result=True),
            ]
            yield Issue(_NAME, summary, 65, 0.9, evidence, _SIBLING_FIX)


def _drawn_joins(facts: Facts) -> dict[str, list[str]]:
    """The nodes outside cycles that several plain edges lead to, each with their sources."""
    every = from_edges((edge.source, edge.target) for edge in facts.edges)
    circling = {node for members in cycles(every) for node in members}
    sources = reverse(from_edges((e.source, e.target) for e in facts.edges if not e.conditional))
    return {node: each for node, each in sources.items() if len(each) > 1 and node not in circling}


def _repeated_joins(turn: Turn, joins: dict[str, list[str]] | None) -> Iterator[list[Task]]:
    runs = defaultdict(list)
    for task in turn.tasks:
        if not task.sent and task.span.status is SpanStatus.OK:
            runs[task.name].append(task)
    counts = Counter({name: len(tasks) for name, tasks in runs.items()})
    names = {tasks[0].step: {task.name for task in tasks} for tasks in turn.steps()}
    for name, tasks in runs.items():
        if len(tasks) < 2:
            continue
        if joins is None:
            if _looks_like_join(tasks, names, counts):
                yield tasks
            return  # Later repeats follow from the first.
        fed = [counts[source] or source == "__start__" for source in joins.get(name, ())]
        if len(tasks) <= sum(fed) and max(fed) == 1:
            yield tasks


def _looks_like_join(
    tasks: list[Task], names: dict[int | None, set[str]], counts: Counter[str]
) -> bool:
    """Without edges: it first ran beside an unfinished branch, and again right after that one."""
    first = tasks[0]
    if first.step is None or len(names[first.step]) < len(tasks):
        return False
    if any(message.get("tool_calls") for message in messages_in(first.update)):
        return False  # An agent, which its tools hand back to.
    adjacent = tasks[1].step == first.step + 1
    return (adjacent or len(names.get(first.step - 1, ())) > 1) and all(
        any(counts[name] == 1 for name in names.get((task.step or 0) - 1, ())) for task in tasks[1:]
    )
