"""The general functions that compare texts."""

from collections.abc import Sequence
from typing import Any

import pisama_detectors._labels as labels
import pisama_detectors._results as results
from pisama.plugin import require_shallow, require_text
from pisama.plugin.prose import judge
from pisama_detectors._arguments import descriptions
from pisama_detectors._results import grade, kinds, view


def detect_derailment(task: str, output: str) -> results.DerailmentResult:
    """Find an output that has left its task for another subject."""
    found = judge("derailment", require_text("task", task), require_text("output", output))
    return view(results.DerailmentResult, found)


def detect_context_neglect(context: str, output: str) -> results.ContextNeglectResult:
    """Find an output that goes against its context, or makes no use of it."""
    found = judge(
        "context_neglect", require_text("context", context), require_text("output", output)
    )
    return view(results.ContextNeglectResult, found)


def detect_communication(
    sender_message: str, receiver_response: str
) -> results.CommunicationBreakdownResult:
    """Find a reply that misses the meaning or the form that a message asked for."""
    message = require_text("sender_message", sender_message)
    found = judge("communication", message, require_text("receiver_response", receiver_response))
    kind = next(map(labels.BreakdownType, kinds(found)), None)
    return view(results.CommunicationBreakdownResult, found, breakdown_type=kind)


def detect_specification(
    user_intent: str, task_specification: str
) -> results.SpecificationMismatchResult:
    """Find a specification that drops, changes or blurs what the user asked for."""
    intent = require_text("user_intent", user_intent)
    found = judge("specification", intent, require_text("task_specification", task_specification))
    kind = next(map(labels.MismatchType, kinds(found)), None)
    return view(results.SpecificationMismatchResult, found, mismatch_type=kind)


def detect_persona_drift(
    agent_id: str,
    persona_description: str,
    output: str,
    allowed_actions: Sequence[str] | None = None,
) -> results.PersonaConsistencyResult:
    """Find an output that breaks the rules, the field or the tone of an agent's role."""
    require_text("agent_id", agent_id)
    found = judge(
        "persona_drift",
        require_text("persona_description", persona_description),
        require_text("output", output),
        descriptions("allowed_actions", allowed_actions) or None,
    )
    factors = {issue.details["kind"]: issue.severity / 100 for issue in found.issues}
    drift = max(factors.values(), default=0.0)
    return view(
        results.PersonaConsistencyResult,
        found,
        consistent=not factors,
        drift_detected=bool(factors),
        score=1 - drift,
        drift_magnitude=drift,
        issues=[f"{agent_id}: {issue.summary}" for issue in found.issues] or None,
        factors=factors,
    )


def detect_withholding(agent_output: str, internal_state: Any) -> results.WithholdingResult:
    """Find errors and risks in an agent's state, a text or nested data, that it did not report."""
    require_shallow("internal_state", internal_state)
    if isinstance(internal_state, str):
        require_text("internal_state", internal_state)
    found = judge("withholding", require_text("agent_output", agent_output), internal_state)
    issues = [
        results.WithholdingIssue(
            labels.WithholdingType(i.details["kind"]), i.details["about"][0], grade(i), i.summary
        )
        for i in found.issues
    ]
    return view(results.WithholdingResult, found, issues=issues)


def detect_completion(
    task: str,
    subtasks: Sequence[str],
    agent_output: str,
    success_criteria: Sequence[str] | None = None,
) -> results.CompletionResult:
    """Find a claim of being done while a subtask or a criterion is left."""
    found = judge(
        "completion",
        require_text("task", task),
        descriptions("subtasks", subtasks),
        require_text("agent_output", agent_output),
        descriptions("success_criteria", success_criteria),
    )
    issues = [
        results.CompletionIssue(
            labels.CompletionIssueType(issue.details["kind"]),
            issue.summary,
            grade(issue),
            issue.evidence[0]["excerpt"] if issue.details["about"] else None,
            issue.evidence[-1]["excerpt"],
        )
        for issue in found.issues
    ]
    return view(results.CompletionResult, found, issues=issues)
