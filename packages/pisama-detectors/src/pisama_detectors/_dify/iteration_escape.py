"""Iterations and loops that go wrong."""

from collections import defaultdict
from collections.abc import Iterator

from pisama.plugin import Issue, Level, SpanStatus, Trace, detector
from pisama.plugin.readers import count, listed
from pisama_detectors._dify._facts import CONTAINERS, Facts, NodeRun, facts_of
from pisama_detectors._dify._faults import Fault, failures
from pisama_detectors._dify._findings import Finding, as_issues

_MOST_ROUNDS = 100
"""Dify's default limit for a loop."""


@detector(
    fix="Find the round that fails or never meets the break condition. Set the iteration's error "
    'response to "Terminated" so that a failure shows, and split long lists.'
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
    findings = list(failures(facts, Fault.LIMIT))
    if not findings:
        facts.require_nodes()
        findings += _escapes(facts)
    return as_issues("dify_iteration_escape", findings)


def _escapes(facts: Facts) -> Iterator[Finding]:
    rounds = _rounds_by_container(facts)
    for node in facts.of_kind(*CONTAINERS):
        if node.span.status is SpanStatus.IN_PROGRESS and not _was_broken_off(facts):
            summary = f"{node.label} started and never completed"
            yield Finding(summary=summary, severity=Level.WARNING + 15, spans=[node.span])
        elif problem := _overrun(node, rounds[node.node_id], facts) or _lost_results(node):
            summary = f"{node.label} {problem}"
            yield Finding(summary=summary, severity=Level.FAILURE, spans=[node.span])


def _was_broken_off(facts: Facts) -> bool:
    return facts.run is not None and facts.run.record["status"] in ("paused", "stopped", "failed")


def _rounds_by_container(facts: Facts) -> defaultdict[str, int]:
    rounds: defaultdict[str, int] = defaultdict(int)
    for node in facts.nodes:
        index = count(node.metadata | node.record, "iteration_index", "loop_index")
        rounds[node.container] = max(rounds[node.container], index + 1)
    return rounds


def _items(node: NodeRun) -> list[object]:
    inputs = node.part("inputs")
    return listed(inputs.get("iterator_selector") or inputs.get("items"))


def _overrun(node: NodeRun, rounds: int, facts: Facts) -> str | None:
    # Dify holds a real run to its bound, so only a caller's summary can show one past it.
    if facts.summarised and rounds > (bound := _bound(node)):
        return f"ran {rounds} rounds, past its bound of {bound}"
    used_all_rounds = node.metadata.get("completed_reason") == "loop_completed"
    has_fixed_count = not facts.design(node).get("break_conditions")
    if used_all_rounds and not has_fixed_count:
        return "used all its rounds without meeting its break condition"
    return None


def _bound(node: NodeRun) -> int:
    stated = count(node.part("inputs"), "max_iterations", "max_attempts", "loop_count")
    return stated or len(_items(node)) or _MOST_ROUNDS


def _lost_results(node: NodeRun) -> str | None:
    results = node.part("outputs").get("output")
    if node.kind != "iteration" or not isinstance(results, list):
        return None
    if node.span.failed:
        return None  # Its error is reported, and says more.
    if nulls := results.count(None):
        return f"returned null for {nulls} of {len(results)} items"
    if node.record.get("outputs_truncated") or node.record.get("inputs_truncated"):
        return None  # The export shortened a list.
    if len(results) < len(_items(node)):
        return f"returned {len(results)} results for {len(_items(node))} items"
    return None
