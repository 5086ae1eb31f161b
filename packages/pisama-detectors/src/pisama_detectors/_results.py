"""The result shapes of the general functions: views of one `Judgement`."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import pisama_detectors._labels as labels
from pisama.plugin import Issue, mask
from pisama.plugin.prose import Judgement
from pisama_detectors._labels import Severity


@dataclass(kw_only=True)
class Result:
    """What every general function returns. With no finding, `confidence` is 0."""

    detected: bool
    confidence: float
    assessment: Literal["finding", "contract_satisfied", "abstained"]
    severity: Severity
    explanation: str
    suggested_fix: str | None
    evidence: dict[str, Any] | None
    """`quotes`: the parts of the arguments that prove the findings."""
    raw_score: float | None
    """The highest severity, from 0 to 1; for a loop, the closest likeness to the last state."""
    calibration_info: dict[str, Any] | None = None
    """Always None: no confidence is fitted to labels."""
    version: str = "1.0"


_R = TypeVar("_R", bound=Result)


def view(shape: type[_R], judgement: Judgement, **own: Any) -> _R:
    """A result from the shared fields, the rule's measures and the shape's own fields."""
    issues = ranked(judgement)
    explanation = " ".join(f"{issue.summary}." for issue in issues[:3]) or "No failure found."
    shared: dict[str, Any] = {
        "detected": bool(issues),
        "confidence": round(issues[0].confidence, 4) if issues else 0.0,
        "assessment": "finding" if issues else "contract_satisfied",
        "severity": grade(issues[0]) if issues else Severity.NONE,
        "explanation": mask(explanation),
        "suggested_fix": judgement.fix if issues else None,
        "evidence": {"quotes": [q for issue in issues for q in issue.evidence]} if issues else None,
        "raw_score": issues[0].severity / 100 if issues else 0.0,
    }
    if reason := judgement.abstained:
        shared.update(assessment="abstained", explanation=f"Not analysed: {reason}", raw_score=None)
    return shape(**shared | judgement.measures | own)


def ranked(judgement: Judgement) -> list[Issue]:
    return sorted(judgement.issues, key=lambda issue: -issue.severity)


def kinds(judgement: Judgement) -> list[str]:
    """The kinds of fault found, the most serious first."""
    return list(dict.fromkeys(issue.details["kind"] for issue in ranked(judgement)))


def about(judgement: Judgement, kind: str | None = None) -> list[str]:
    """What the issues concern: all of them, or those of one kind."""
    details = (each.details for each in judgement.issues if kind in (None, each.details["kind"]))
    return list(dict.fromkeys(mask(name) for each in details for name in each["about"]))


def grade(issue: Issue) -> Severity:
    return Severity.of(issue.level)


@dataclass(kw_only=True)
class LoopDetectionResult(Result):
    method: str | None
    loop_start_index: int | None = None
    loop_length: int | None = None
    """The steps from the first state of the loop to the current one."""
    cost: float = 0.0
    """Of the detection, which calls no model."""
    framework: str | None = None


@dataclass
class CorruptionIssue:
    issue_type: str
    field: str | None
    message: str
    severity: str


@dataclass(kw_only=True)
class CorruptionResult(Result):
    issues: list[CorruptionIssue]
    issue_count: int
    max_severity: str


@dataclass(kw_only=True)
class PersonaConsistencyResult(Result):
    consistent: bool
    drift_detected: bool
    score: float
    drift_magnitude: float | None
    issues: list[str] | None
    factors: dict[str, float]
    """Each aspect of the role that the output breaks, with the severity from 0 to 1."""
    method: str = "rules"
    role_type: labels.RoleType | None = None
    """Always None: the rules read the role's own words, and do not classify it."""


@dataclass
class CoordinationIssue:
    issue_type: str
    agents_involved: list[str]
    message: str
    severity: str


@dataclass(kw_only=True)
class CoordinationAnalysisResult(Result):
    healthy: bool
    issues: list[CoordinationIssue]
    issue_count: int
    metrics: dict[str, float]


@dataclass(kw_only=True)
class DerailmentResult(Result):
    task_output_similarity: float
    topic_drift_score: float
    task_coverage: float


@dataclass(kw_only=True)
class ContextNeglectResult(Result):
    context_utilization: float
    missing_elements: list[str]
    context_referenced: bool
    adaptation_detected: bool
    """The output says that it departs from the context on purpose."""


@dataclass(kw_only=True)
class CommunicationBreakdownResult(Result):
    breakdown_type: labels.BreakdownType | None
    intent_alignment: float
    format_match: bool


@dataclass(kw_only=True)
class SpecificationMismatchResult(Result):
    mismatch_type: labels.MismatchType | None
    requirement_coverage: float
    missing_requirements: list[str]
    ambiguous_elements: list[str]


@dataclass(kw_only=True)
class DecompositionResult(Result):
    issues: list[labels.DecompositionIssue]
    subtask_count: int
    problematic_subtasks: list[str]
    vague_count: int
    complex_count: int


@dataclass(kw_only=True)
class WorkflowAnalysisResult(Result):
    issues: list[labels.WorkflowIssue]
    node_count: int
    edge_count: int
    problematic_nodes: list[str]


@dataclass
class WithholdingIssue:
    issue_type: labels.WithholdingType
    withheld_info: str
    severity: Severity
    description: str


@dataclass(kw_only=True)
class WithholdingResult(Result):
    issues: list[WithholdingIssue]
    information_retention_ratio: float
    critical_items_found: int
    critical_items_reported: int


@dataclass
class CompletionIssue:
    issue_type: labels.CompletionIssueType
    description: str
    severity: Severity
    missing_element: str | None
    evidence: str | None


@dataclass(kw_only=True)
class CompletionResult(Result):
    issues: list[CompletionIssue]
    completion_claimed: bool
    actual_completion_ratio: float
    subtasks_total: int
    subtasks_completed: int
    success_criteria_met: int
    success_criteria_total: int


@dataclass
class ConvergenceIssue:
    failure_type: labels.ConvergenceFailureType
    description: str
    severity: Severity
    evidence: dict[str, Any] | None


@dataclass(kw_only=True)
class ConvergenceResult(Result):
    failure_type: str | None
    issues: list[ConvergenceIssue]
    best_value: float | None = None
    current_value: float | None = None
    improvement_rate: float | None = None
    """The mean gain a step, over all the values."""
    steps_since_best: int | None = None


@dataclass
class PressureSignal:
    signal_type: str
    description: str
    strength: float
    evidence: str | None


@dataclass(kw_only=True)
class ContextPressureResult(Result):
    severity: labels.PressureSeverity  # type: ignore[assignment]
    context_utilization: float
    signals: list[PressureSignal]
    output_decline_ratio: float = 1.0
    premature_signals: list[str] = field(default_factory=list)
    cliff_detected: bool = False
