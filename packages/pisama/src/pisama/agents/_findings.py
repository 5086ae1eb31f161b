"""Issues and assessments, as the evaluator and the ATIF results show them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pisama._model import Issue


@dataclass
class Finding:
    detector: str
    confidence: float
    severity: str
    """`medium`, `high` or `critical`."""
    title: str
    description: str
    suggested_fix: str | None = None
    evidence: list[dict[str, Any]] = field(default_factory=list)


def finding(issue: Issue) -> dict[str, Any]:
    return {
        "detector": issue.type,
        "confidence": issue.confidence,
        "severity": issue.level.priority,
        "title": issue.type.replace("_", " ").capitalize(),
        "description": issue.summary,
        "suggested_fix": issue.recommendation,
        "evidence": issue.evidence,
    }


def sort_out(
    assessments: Iterable[dict[str, Any]],
) -> tuple[list[str], dict[str, str], dict[str, str]]:
    """The detectors that judged and, with the reasons, those that abstained or crashed."""
    groups: tuple[dict[str, str], ...] = ({}, {}, {})
    judged, abstained, crashed = groups
    for each in assessments:
        group = {"abstained": abstained, "error": crashed}.get(each["assessment"], judged)
        group[each["detector_name"]] = each["reason"]
    return list(judged), {n: why for n, why in abstained.items() if n not in judged}, crashed
