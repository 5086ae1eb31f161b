"""A run that costs more than its budget."""

import os
import re
from collections.abc import Iterator

from pisama._model import Abstain, Issue, Level, Span, Trace, detector
from pisama._text.evidence import cite, excerpt
from pisama._text.prices import cost_of

_DEFAULT_BUDGET_USD = 10.0
_AMOUNT = re.compile(r"\d+|\d*\.\d+")


@detector(
    fix="Cap the turns or the spending, cache the prompt, or give routine steps to a cheaper "
    "model. PISAMA_BUDGET_USD sets the budget."
)
def cost(trace: Trace) -> Iterator[Issue]:
    """A run costs more than its budget.

    Catches: model requests, those of sub-agents included, that add up to more than
    `PISAMA_BUDGET_USD` (10 by default) at list prices.

    Proof: the total, and the request that passed the budget.

    Leaves alone: cheaper runs. If a model has no known price, such a run is not judged.
    """
    budget = _budget()
    total = 0.0
    first_over_budget: Span | None = None
    unpriced: set[str] = set()
    for span in trace.spans:
        price = cost_of(span)
        if price is None:
            unpriced.add(excerpt(span.model or "an unnamed model"))
            continue
        total += price
        if total > budget and first_over_budget is None:
            first_over_budget = span
    if first_over_budget:
        yield Issue(
            type="cost",
            summary=f"The run cost about ${total:,.2f}, over its budget of ${budget:,.2f}",
            severity=Level.WARNING + 5,
            confidence=0.9,
            evidence=[cite(first_over_budget, "the request that passed the budget")],
            details={"cost_usd": total, "budget_usd": budget, "unpriced_models": sorted(unpriced)},
        )
    elif unpriced:
        raise Abstain(f"no price is known for {', '.join(sorted(unpriced))}")
    elif not total:
        raise Abstain("the trace has no token counts that cost anything")


def _budget() -> float:
    setting = os.environ.get("PISAMA_BUDGET_USD", "").strip()
    if not setting:
        return _DEFAULT_BUDGET_USD
    if not _AMOUNT.fullmatch(setting):
        raise ValueError(f"PISAMA_BUDGET_USD must be a number of dollars, not {setting!r}")
    return float(setting)
