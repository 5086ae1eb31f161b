"""Costs as the HTML report words them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from pisama._model import Span, Usage
from pisama._text.prices import cost_of, estimate_cost

_HALF_A_CENT = 0.005


@dataclass(frozen=True)
class Cost:
    usd: float = 0
    complete: bool = True

    @classmethod
    def sum_of(cls, prices: Iterable[float | None]) -> "Cost":
        listed = list(prices)
        return cls(sum(price or 0 for price in listed), complete=None not in listed)

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.usd + other.usd, self.complete and other.complete)

    def __str__(self) -> str:
        if self.usd >= _HALF_A_CENT:
            return f"${self.usd:,.2f}" if self.complete else f"at least ${self.usd:,.2f}"
        if not self.complete:
            return "cost unknown"
        return "< $0.01" if self.usd else ""


def cost_of_spans(spans: Iterable[Span], *, complete: bool = True) -> Cost:
    return Cost.sum_of(map(cost_of, spans)) + Cost(complete=complete)


def shares_cached_for_an_hour(spans: Iterable[Span]) -> dict[str, float]:
    """By model, of all that was written to the cache."""
    totals: dict[str, Usage] = defaultdict(Usage)
    for span in spans:
        if span.usage and span.model and span.usage.cache_creation_input_tokens:
            totals[span.model] += span.usage
    return {
        model: usage.cache_creation_1h_input_tokens / usage.cache_creation_input_tokens
        for model, usage in totals.items()
    }


def cost_of_waste(
    wasted: dict[str, dict[str, int]], shares: dict[str, float], when: datetime | None
) -> Cost:
    """`wasted` does not say how long a write was cached, so the run's own share stands in."""
    prices = []
    for model, counts in wasted.items():
        usage = Usage(**counts)
        for_an_hour = usage.cache_creation_input_tokens * shares.get(model, 0)
        usage.cache_creation_1h_input_tokens = round(for_an_hour)
        prices.append(estimate_cost(model, usage, when) if usage.total else 0)
    return Cost.sum_of(prices)
