"""The one kind of finding."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from pisama._model.span import Span, Usage

WARNING = 40
FAILURE = 60

Outcome = Literal["open", "recovered", "unknown"]


@dataclass
class Issue:
    """Something that went wrong, with the records that prove it."""

    type: str
    summary: str
    severity: int
    """0 to 39 is advice, 40 to 59 a warning, 60 to 100 a failure."""
    confidence: float
    evidence: list[dict[str, Any]]
    recommendation: str | None
    outcome: Outcome = "open"
    agents: list[str] = field(default_factory=list)
    """Ids of the agents involved."""
    wasted: dict[str, dict[str, int]] = field(default_factory=dict)
    """Tokens spent in vain, by model, where the log shows them."""
    details: dict[str, Any] = field(default_factory=dict)
    id: str = ""
    """The same each time that the run is analysed, also after its log has moved or grown."""

    def __post_init__(self) -> None:
        if self.outcome == "recovered":
            self.severity = min(self.severity, FAILURE - 1)


def usage_by_model(spans: Iterable[Span]) -> dict[str, dict[str, int]]:
    totals: dict[str, Usage] = {}
    for span in spans:
        if span.usage:
            model = span.model or "unknown"
            totals[model] = totals.get(model, Usage()) + span.usage
    return {model: usage.to_dict() for model, usage in totals.items()}
