"""The one place where a rule is run, and where not knowing is told from finding nothing."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from pisama._engine.registry import Rule, reads
from pisama._model import Abstain, Issue, Level, Trace
from pisama._text.masking import mask

Conclusion = Literal["finding", "contract_satisfied", "abstained", "error"]


@dataclass(slots=True, eq=False, repr=False)
class Assessment:
    """What came of running one rule."""

    name: str
    issues: list[Issue] = field(default_factory=list)
    reason: str | None = None
    """Why it abstained or crashed."""
    error: Exception | None = None

    @property
    def conclusion(self) -> Conclusion:
        if self.error:
            return "error"
        if self.reason is not None:
            return "abstained"
        is_serious = any(issue.severity >= Level.WARNING for issue in self.issues)
        return "finding" if is_serious else "contract_satisfied"

    def to_dict(self) -> dict[str, Any]:
        return {"detector_name": self.name, "assessment": self.conclusion, "reason": self.reason}


def assess(rule: Rule, trace: Trace) -> Assessment:
    """Run a rule on a trace, importing it if need be."""
    if not reads(rule, trace.format):
        return Assessment(rule.name, reason=f"reads only {', '.join(rule.formats)}")
    return attempt(rule.name, lambda: rule.load()(trace))


def attempt(name: str, judge: Callable[..., list[Issue]], *arguments: Any) -> Assessment:
    try:
        return Assessment(name, judge(*arguments))
    except Abstain as reason:
        return Assessment(name, reason=str(reason))
    except Exception as error:
        return Assessment(name, reason=mask(f"{type(error).__name__}: {error}"), error=error)
