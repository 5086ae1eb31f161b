from collections import defaultdict
from collections.abc import Iterator

from pisama._model import Issue, SpanStatus, Trace, detector
from pisama._readers._builder import count, listed
from pisama_detectors._dify._facts import CONTAINERS, Facts, Finding, NodeRun, facts_of, issues

_MOST_ROUNDS = 100
"""Dify's default limit for a loop."""


@detector(
    fix="Find the round that fails or never meets the break condition. Set the iteration's error "
    'response to "Terminated" so that a failure shows, and split long lists.',
    formats=("dify",),
)
def dify_iteration_escape(trace: Trace) -> list[Issue]:
    """An iteration or a loop loses results, or does not end.

    Catches: Dify's limit on steps or time; null results, or fewer results than items; a container
    that starts and never completes; a loop that uses all its rounds without meeting its break
    condition; more rounds than its items or its own maximum allow.

    Proof: the container's inputs, outputs and status.

    Leaves alone: a long list, a loop with a fixed count, and a run that is paused or was stopped.
    """
    facts = facts_of(trace)
    findings = list(facts.faults("limit"))
    if not findings:
        facts.require_nodes()
        findings += _escapes(facts)
    return issues("dify_iteration_escape", findings)


def _escapes(facts: Facts) -> Iterator[Finding]:
    rounds: dict[str, int] = defaultdict(int)
    for node in facts.nodes:
        index = count(node.metadata | node.record, "iteration_index", "loop_index")
        rounds[node.container] = max(rounds[node.container], index + 1)
    excused = facts.run and facts.run.record["status"] in ("paused", "stopped", "failed")
    for node in facts.of_kind(*CONTAINERS):
        if node.span.status is SpanStatus.IN_PROGRESS and not excused:
            yield f"{node.label} started and never completed", 55, [node.span]
        elif problem := _overrun(node, rounds[node.node_id], facts) or _lost_results(node):
            yield f"{node.label} {problem}", 60, [node.span]


def _items(node: NodeRun) -> list[object]:
    return listed(node.part("inputs").get("iterator_selector") or node.part("inputs").get("items"))


def _overrun(node: NodeRun, rounds: int, facts: Facts) -> str | None:
    most = count(node.part("inputs"), "max_iterations", "max_attempts", "loop_count")
    most = most or len(_items(node)) or _MOST_ROUNDS
    if facts.summarised and rounds > most:
        return f"ran {rounds} rounds, past its bound of {most}"
    spent = node.metadata.get("completed_reason") == "loop_completed"
    if spent and facts.design(node).get("break_conditions"):
        return "used all its rounds without meeting its break condition"
    return None


def _lost_results(node: NodeRun) -> str | None:
    results = node.part("outputs").get("output")
    truncated = node.record.get("outputs_truncated") or node.record.get("inputs_truncated")
    if node.kind != "iteration" or node.span.failed or not isinstance(results, list):
        return None
    if nulls := results.count(None):
        return f"returned null for {nulls} of {len(results)} items"
    if len(results) < len(_items(node)) and not truncated:
        return f"returned {len(results)} results for {len(_items(node))} items"
    return None
