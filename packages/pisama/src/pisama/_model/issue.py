"""The one kind of finding."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from pisama._model.levels import Level
from pisama._model.span import Span, Usage

Outcome = Literal["open", "recovered", "unknown"]


class Evidence(TypedDict):
    """One record that proves an issue. `cite` makes it."""

    description: str
    span_ids: list[str]
    data: dict[str, Any]
    start_index: int | None
    end_index: int | None
    file: str | None
    line: int | None
    step: int | None
    excerpt: str


@dataclass
class Issue:
    """Something that went wrong, with the records that prove it."""

    type: str
    summary: str
    severity: int
    """0 to 39 is advice, 40 to 59 a warning, 60 to 100 a failure."""
    confidence: float
    evidence: list[Evidence]
    recommendation: str | None = None
    """Without one, the issue gets its detector's `fix`."""
    outcome: Outcome = "open"
    agents: list[str] = field(default_factory=list)
    """Ids of the agents involved."""
    wasted: dict[str, dict[str, int]] = field(default_factory=dict)
    """Tokens spent in vain, by model, where the log shows them."""
    details: dict[str, Any] = field(default_factory=dict)
    id: str = ""
    """The same each time that the run is analysed, also after its log has moved or grown."""
    event: str = ""
    """What the id rests on, where the first evidence may change as the log grows."""

    def __post_init__(self) -> None:
        if isinstance(self.severity, Level):
            self.severity = self.severity.value
        if self.outcome == "recovered":
            self.severity = min(self.severity, Level.FAILURE - 1)

    @property
    def level(self) -> Level:
        return Level.of(self.severity)


def usage_by_model(spans: Iterable[Span]) -> dict[str, dict[str, int]]:
    totals: dict[str, Usage] = {}
    for span in spans:
        if span.usage:
            model = span.model or "unknown"
            totals[model] = totals.get(model, Usage()) + span.usage
    return {model: usage.counts() for model, usage in totals.items()}
