"""Branches that run side by side."""

from collections import defaultdict
from collections.abc import Iterator

from pisama.plugin import Abstain, Issue, Level, SpanStatus, Trace, cite, detector
from pisama_detectors._langgraph._facts import CONFLICT_ERROR, Facts, Task, Turn, facts_of
from pisama_detectors._langgraph._joins import repeated_joins

_NAME = "langgraph_parallel_sync"
_JOIN_FIX = 'Make the join wait for all branches: add_edge(["a", "b"], "join"), or defer=True.'
_SIBLING_FIX = "Catch the error in that branch or give it a retry_policy; then resume the thread."
_BEFORE_THE_INPUT = -1
"""The step of a thread's first state."""
_MOST_NAMED, _MOST_CITED = 3, 5


@detector(
    fix="Give the key a reducer, such as Annotated[list, operator.add], or let each branch write "
    "a key of its own.",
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
    conflicts = list(_raised_conflict(facts)) or list(_silent_conflicts(facts))
    if not (conflicts or _shows_branches(facts)):
        raise Abstain("the export does not show which nodes ran together; use record_langgraph")
    yield from conflicts
    for turn in facts.turns:
        yield from _failed_branches(turn)
    for runs in repeated_joins(facts):
        yield Issue(
            type=_NAME,
            summary=f'Join "{runs[0].name}" ran {len(runs)} times, once for each uneven branch',
            severity=Level.WARNING + 15,
            confidence=0.9 if facts.edges and facts.main else 0.6,
            evidence=[cite(task.span, "the join runs") for task in runs[:_MOST_CITED]],
            recommendation=_JOIN_FIX,
        )


def _shows_branches(facts: Facts) -> bool:
    if any(turn.steps() for turn in facts.turns):
        return True
    return bool(facts.edges and facts.tasks)


def _succeeded(task: Task) -> bool:
    return task.span.status is SpanStatus.OK


def _last_step(turn: Turn) -> list[Task]:
    steps = turn.steps()
    return steps[-1] if steps else []


def _raised_conflict(facts: Facts) -> Iterator[Issue]:
    if not (raised := facts.raised(CONFLICT_ERROR)):
        return
    span, match = raised
    key = match[1]
    for turn in facts.turns:
        # A stream of updates shows no steps, but ends with the rivals.
        writers = _writers_by_key(_last_step(turn) or turn.tasks[-2:])[key]
        if len(writers) > 1:
            yield _conflict(key, writers, is_proven=True)
            return
    yield Issue(
        type=_NAME,
        summary=f'Parallel nodes wrote "{key}", which has no reducer',
        severity=Level.CRITICAL,
        confidence=0.95,
        evidence=[cite(span, "the run ends here")],
    )


def _silent_conflicts(facts: Facts) -> Iterator[Issue]:
    """Rival writes in the last step of an export that does not hold the exception."""
    for turn in facts.turns:
        last = _last_step(turn)
        if not all(map(_succeeded, last)) or _has_another_ending(turn, facts):
            continue
        merge_failed = turn.merges_shown or facts.error is not None
        for key, writers in _writers_by_key(last).items():
            if len(writers) == 1:
                continue
            lacks_reducer = merge_failed and not _has_reducer(turn, key)
            if lacks_reducer or not _suits_a_reducer(key, writers):
                yield _conflict(key, writers, is_proven=merge_failed)


def _has_another_ending(turn: Turn, facts: Facts) -> bool:
    if facts.summarised:
        return False  # A caller's own runtime may let one write win, and go on.
    if facts.completed or facts.error:
        return True
    return turn.merged == len(turn.tasks)


def _writers_by_key(tasks: list[Task]) -> defaultdict[str, list[Task]]:
    writers = defaultdict(list)
    for task in tasks:
        for key in task.update:
            writers[key].append(task)
    return writers


def _has_reducer(turn: Turn, key: str) -> bool:
    """Only a key with a reducer has a value before the input is applied."""
    if not turn.states:
        return False
    first = turn.states[0]
    return first.step == _BEFORE_THE_INPUT and key in first.values


def _suits_a_reducer(key: str, writers: list[Task]) -> bool:
    """Reducers usually take lists, dicts, and the numbers of a fan-out."""
    types = (list, dict, int, float) if writers[0].sent else (list, dict)
    return any(isinstance(task.update[key], types) for task in writers)


def _conflict(key: str, writers: list[Task], *, is_proven: bool) -> Issue:
    names = " and ".join(dict.fromkeys(f'"{task.name}"' for task in writers[:_MOST_NAMED]))
    cited = writers[:_MOST_CITED]
    return Issue(
        type=_NAME,
        summary=f'{len(writers)} tasks ({names}) wrote "{key}" in one step, '
        "and nothing merged them",
        severity=Level.CRITICAL if is_proven else Level.WARNING + 10,
        confidence=0.9 if is_proven else 0.5,
        evidence=[cite(task.span, f'writes "{key}"', result=True) for task in cited],
        outcome="open" if is_proven else "unknown",
    )


def _failed_branches(turn: Turn) -> Iterator[Issue]:
    last_success = {task.name: task.step or 0 for task in turn.tasks if _succeeded(task)}

    def succeeded_later(task: Task) -> bool:
        return last_success.get(task.name, 0) > (task.step or 0)

    for tasks in turn.steps():
        failed = [task for task in tasks if task.span.failed and not succeeded_later(task)]
        kept = list(filter(_succeeded, tasks))
        if not (failed and kept):
            continue
        yield Issue(
            type=_NAME,
            summary=f'Branch "{failed[0].name}" failed while "{kept[0].name}" finished beside it',
            severity=Level.FAILURE + 5,
            confidence=0.9,
            evidence=[
                cite(failed[0].span, "this branch fails", result=True),
                cite(kept[0].span, "this one finishes", result=True),
            ],
            recommendation=_SIBLING_FIX,
        )
