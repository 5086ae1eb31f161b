"""The one verdict of `check`, its tool, the evaluator and the server."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pisama._engine.plain import PlainAssessment
from pisama._engine.runner import Assessment
from pisama._model import Issue
from pisama.agents._findings import sort_out


@dataclass
class Outcome:
    failures: list[Issue]
    judged: list[str]
    abstained: dict[str, str]
    crashed: dict[str, str]
    claims: list[dict[str, Any]] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, assessments: list[Assessment]) -> "Outcome":
        failures = [issue for each in assessments for issue in each.issues]
        outcome = cls(failures, *sort_out(each.to_dict() for each in assessments))
        for each in assessments:
            if isinstance(each, PlainAssessment) and each.judgement:
                outcome.claims += each.judgement.measures.get("claims", ())
        return outcome

    @property
    def unverified(self) -> list[dict[str, Any]]:
        return [claim for claim in self.claims if claim["kind"] == "unverified"]

    @property
    def is_complete(self) -> bool:
        return bool(self.judged) and not (self.crashed or self.unread)

    @property
    def verdict(self) -> Literal["passed", "failed", "unknown"]:
        if self.failures:
            return "failed"
        return "passed" if self.is_complete and not self.unverified else "unknown"

    @property
    def score(self) -> float:
        """What was not checked earns nothing."""
        if self.failures and not self.crashed:
            return 1 - max(issue.confidence for issue in self.failures)
        if not self.is_complete:
            return 0.0
        return 1 - len(self.unverified) / max(1, len(self.claims))

    def to_dict(self) -> dict[str, Any]:
        return {
            "passed": self.verdict == "passed",
            "verdict": self.verdict,
            "score": round(self.score, 2),
            "claims": self.claims,
            "unverified_claims": [claim["text"] for claim in self.unverified],
            "detectors_run": self.judged,
        }
