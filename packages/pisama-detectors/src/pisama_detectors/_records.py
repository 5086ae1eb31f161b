"""The general functions that read states, messages, plans, graphs and metrics."""

from collections.abc import Mapping, Sequence
from typing import Any

import pisama_detectors._arguments as check
import pisama_detectors._labels as labels
import pisama_detectors._results as results
from pisama.plugin import require_text, text_of
from pisama.plugin.prose import Message, Node, Step, judge
from pisama.plugin.readers import pick
from pisama.plugin.words import sentences
from pisama_detectors._results import about, grade, kinds, ranked, view

Record = Mapping[str, Any]

_CONTEXT_LIMIT = 128_000
# How far outputs may shrink, by the task's complexity; to half for any other.
_SHRINKAGE = {"simple": 0.25, "low": 0.25, "complex": 0.6, "high": 0.6}


def detect_loop(
    states: Sequence[Record], window_size: int = 5, similarity_threshold: float = 0.85
) -> results.LoopDetectionResult:
    """Find a current state that repeats an earlier one. The window includes the current state."""
    if not (check.is_number(similarity_threshold) and 0 <= similarity_threshold <= 1):
        raise ValueError("similarity_threshold must be between 0 and 1")
    window = check.whole("window_size", window_size, 1)
    given = [state for _, state in check.mappings("states", states)]
    found = judge("loop", given, window, similarity_threshold)
    return view(results.LoopDetectionResult, found, method=next(iter(kinds(found)), None))


def detect_corruption(prev_state: Record, current_state: Record) -> results.CorruptionResult:
    """Find fields that a change of state has lost, retyped or made invalid."""
    before = check.mapping("prev_state", prev_state)
    found = judge("corruption", before, check.mapping("current_state", current_state))
    issues = [
        results.CorruptionIssue(
            i.details["kind"], i.details["about"][0], i.summary, i.level.priority
        )
        for i in ranked(found)
    ]
    worst = issues[0].severity if issues else "none"
    return view(
        results.CorruptionResult, found, issues=issues, issue_count=len(issues), max_severity=worst
    )


def detect_coordination(
    messages: Sequence[Record], agent_ids: Sequence[str] | None = None
) -> results.CoordinationAnalysisResult:
    """Find ignored messages, circular hand-offs, deadlocks and opposite orders."""
    records = check.mappings("messages", messages)
    times = [record.get("timestamp") for _, record in records]
    if all(isinstance(time, int | float) for time in times):
        records.sort(key=lambda each: each[1]["timestamp"])
    sent = [
        Message(
            str(check.first(name, record, "sender", "from_agent", "from")),
            text_of(pick(record, "receiver", "to_agent", "to")) or "all",
            require_text(f"{name} content", text_of(record.get("content"))),
            record.get("acknowledged"),
        )
        for name, record in records
    ]
    team = check.ids("agent_ids", agent_ids)
    found = judge("coordination", sent, team)
    issues = [
        results.CoordinationIssue(
            i.details["kind"], i.details["about"], i.summary, i.level.priority
        )
        for i in ranked(found)
    ]
    return view(
        results.CoordinationAnalysisResult,
        found,
        healthy=not issues,
        issues=issues,
        issue_count=len(issues),
        metrics=_traffic(sent, team) if sent else {},
    )


def _traffic(sent: list[Message], team: list[str]) -> dict[str, float]:
    pairs = {(each.sender, each.receiver) for each in sent}
    agents = len(set(team).union(*pairs))
    return {
        "acknowledgment_rate": sum(bool(each.acknowledged) for each in sent) / len(sent),
        "communication_density": len(pairs) / max(1, agents * (agents - 1) / 2, len(pairs)),
        "messages_per_agent": len(sent) / agents,
    }


def detect_decomposition(
    task_description: str, decomposition: Sequence[Record | str] | str
) -> results.DecompositionResult:
    """Find a plan that misses part of its task, or has vague, doubled or circular steps."""
    if isinstance(decomposition, str):
        decomposition = [s.text for s in sentences(require_text("decomposition", decomposition))]
    steps = []
    for at, (name, item) in enumerate(check.items("decomposition", decomposition)):
        record = item if isinstance(item, Mapping) else {}
        needs = check.ids(
            f"{name} dependencies", record.get("dependencies", record.get("depends_on"))
        )
        steps.append(Step(str(record.get("id", at)), check.described(name, item), needs))
    found = judge("decomposition", require_text("task_description", task_description), steps)
    uncovered = set(about(found, "missing_requirement"))
    return view(
        results.DecompositionResult,
        found,
        issues=list(map(labels.DecompositionIssue, kinds(found))),
        problematic_subtasks=[text for text in about(found) if text not in uncovered],
        vague_count=len(about(found, "vague_subtask")),
        complex_count=len(about(found, "overly_complex")),
    )


def detect_workflow(nodes: Sequence[Record]) -> results.WorkflowAnalysisResult:
    """Find dead ends, unreachable nodes and cycles with no exit in a workflow's graph."""
    graph = [
        Node(
            str(check.first(name, node, "id", "name")),
            str(node.get("node_type") or node.get("type") or node.get("id")),
            check.ids(f"{name} incoming", node.get("incoming")),
            check.ids(f"{name} outgoing", node.get("outgoing")),
            bool(node.get("is_terminal")),
        )
        for name, node in check.mappings("nodes", nodes)
    ]
    found = judge("workflow", graph)
    issues = list(map(labels.WorkflowIssue, kinds(found)))
    return view(
        results.WorkflowAnalysisResult, found, issues=issues, problematic_nodes=about(found)
    )


def detect_convergence(
    metrics: Sequence[float | Record], direction: str = "minimize", window_size: int = 5
) -> results.ConvergenceResult:
    """Find a metric that has stalled, swings, has fallen back or diverges."""
    if direction not in ("minimize", "maximize"):
        raise ValueError(f"direction must be 'minimize' or 'maximize', not {direction!r}")
    values = [
        check.number(name, check.first(name, item, "value") if isinstance(item, Mapping) else item)
        for name, item in check.items("metrics", metrics)
    ]
    window = check.whole("window_size", window_size, 1)
    found = judge("convergence", values, direction == "maximize", window)
    issues = [
        results.ConvergenceIssue(
            labels.ConvergenceFailureType(i.details["kind"]),
            i.summary,
            grade(i),
            dict(i.evidence[0]),
        )
        for i in found.issues
    ]
    kind = next(iter(kinds(found)), None)
    return view(results.ConvergenceResult, found, failure_type=kind, issues=issues)


def detect_context_pressure(
    states: Sequence[Record], context_limit: int | None = None, task_complexity: str | None = None
) -> results.ContextPressureResult:
    """Find outputs that shrink, or leave work out, as the steps' tokens fill the context."""
    limit = (
        _CONTEXT_LIMIT if context_limit is None else check.whole("context_limit", context_limit, 1)
    )
    floor = _SHRINKAGE.get(require_text("task_complexity", task_complexity or "").lower(), 0.5)
    tokens, outputs = 0.0, []
    for name, state in check.mappings("states", states):
        tokens += check.number(f"{name} token_count", state.get("token_count") or 0)
        delta = check.mapping(f"{name} state_delta", state.get("state_delta") or state)
        if (output := delta.get("output", delta.get("response"))) is not None:
            outputs.append(text_of(output))
    found = judge("context_pressure", outputs, tokens / limit, floor)
    signals = [
        results.PressureSignal(i.details["kind"], i.summary, i.confidence, i.evidence[0]["excerpt"])
        for i in found.issues
    ]
    severity = labels.PressureSeverity(next((i.level.priority for i in ranked(found)), "none"))
    return view(results.ContextPressureResult, found, severity=severity, signals=signals)
