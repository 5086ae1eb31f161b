"""Nodes that should wait for all their branches, and instead run once for each."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from pisama.plugin import SpanStatus
from pisama.plugin.graphs import cycles, from_edges, reverse
from pisama_detectors._langgraph._facts import Facts, Task, Turn
from pisama_detectors._langgraph._messages import messages_in


def repeated_joins(facts: Facts) -> Iterator[list[Task]]:
    """The runs of each such node."""
    sources = _sources_of_joins(facts)
    drawn = {id(turn) for turn in facts.main} if facts.edges else set()
    for turn in facts.turns:
        runs = _runs_by_node(turn)
        times_run = Counter({name: len(tasks) for name, tasks in runs.items()})
        repeated = [tasks for tasks in runs.values() if len(tasks) > 1]
        if id(turn) in drawn:
            for tasks in repeated:
                if _ran_once_for_each(sources.get(tasks[0].name, []), len(tasks), times_run):
                    yield tasks
        # Later repeats follow from the first.
        elif repeated and _looks_like_join(repeated[0], turn, times_run):
            yield repeated[0]


def _sources_of_joins(facts: Facts) -> dict[str, list[str]]:
    """The nodes outside cycles that several plain edges lead to, each with their sources."""
    graph = from_edges((edge.source, edge.target) for edge in facts.edges)
    in_cycles = {node for members in cycles(graph) for node in members}
    plain = from_edges((edge.source, edge.target) for edge in facts.edges if not edge.conditional)
    return {
        node: sources
        for node, sources in reverse(plain).items()
        if len(sources) > 1 and node not in in_cycles
    }


def _runs_by_node(turn: Turn) -> dict[str, list[Task]]:
    runs = defaultdict(list)
    for task in turn.tasks:
        if task.sent:
            continue  # A fan-out runs one node many times on purpose.
        if task.span.status is SpanStatus.OK:
            runs[task.name].append(task)
    return runs


def _ran_once_for_each(sources: list[str], runs: int, times_run: Counter[str]) -> bool:
    arrivals = [1 if source == "__start__" else times_run[source] for source in sources]
    if any(times > 1 for times in arrivals):
        return False  # It only follows a node that was itself repeated.
    return runs <= sum(arrivals)


def _looks_like_join(runs: list[Task], turn: Turn, times_run: Counter[str]) -> bool:
    """Without edges: it first ran beside an unfinished branch, and again right after that one."""
    first, *later = runs
    if first.step is None:
        return False
    nodes_at = {tasks[0].step: {task.name for task in tasks} for tasks in turn.steps()}

    def nodes_before(task: Task) -> set[str]:
        return nodes_at.get((task.step or 0) - 1, set())

    if len(nodes_at[first.step]) < len(runs):
        return False  # Too few branches were under way to explain its runs.
    if any(message.get("tool_calls") for message in messages_in(first.update)):
        return False  # An agent, which its tools hand back to.
    ran_again_at_once = later[0].step == first.step + 1
    follows_a_fork = len(nodes_before(first)) > 1
    if not (ran_again_at_once or follows_a_fork):
        return False
    # In a cycle, the nodes before it would be repeated too.
    return all(any(times_run[name] == 1 for name in nodes_before(task)) for task in later)
