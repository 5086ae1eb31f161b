"""`detect_hallucination`: an output against its sources."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from pisama.plugin import require_text
from pisama.plugin.prose import EntailmentChoice, judge, load_entailment, read_sources


class _Content(TypedDict):
    content: str


class HallucinationSource(_Content, total=False):
    """A source that can be cited by any of its other fields, or by the same in `metadata`."""

    metadata: Mapping[str, Any]
    id: Any
    label: Any
    name: Any
    source: Any
    title: Any
    url: Any


@dataclass
class HallucinationResult:
    detected: bool
    confidence: float
    hallucination_type: str | None
    evidence: list[str]
    grounding_score: float
    details: dict[str, Any] = field(default_factory=dict)
    raw_score: float | None = None
    calibration_info: dict[str, Any] | None = None


def detect_hallucination(
    output: str,
    sources: Sequence[str | HallucinationSource] | None = None,
    *,
    entailment: EntailmentChoice = None,
) -> HallucinationResult:
    """Find the claims that the sources do not bear out, and the citations of no source.

    `detected` is a scored verdict, which may rest on claims that are only unverified.
    `details["unsupported_claims"]` has those that it rests on, and `details["claims"]` all: each
    with its `kind`, its position and the nearest source text. `entailment` is as in `check`.
    Without sources only citations are checked, and `details["abstained"]` says so.
    """
    given = read_sources(sources)
    judgement = judge(
        "hallucination", require_text("output", output), given, load_entailment(entailment)
    )
    issues, details = judgement.issues, judgement.measures
    score = details.get("source_grounding_score", 1.0)
    if bad := [each.summary for each in issues if each.details["kind"] == "invalid_citation"]:
        details["citation_issues"] = bad
    if judgement.abstained:
        details["abstained"] = judgement.abstained
    unsure = 0.0 if judgement.abstained else score
    return HallucinationResult(
        detected=bool(issues),
        confidence=max((issue.confidence for issue in issues), default=unsure),
        hallucination_type=issues[0].details["kind"] if issues else None,
        evidence=[issue.summary for issue in issues],
        grounding_score=0.0 if bad else score,
        details=details,
        raw_score=score,
        calibration_info={"has_sources": bool(given), "evidence_count": len(issues)},
    )
