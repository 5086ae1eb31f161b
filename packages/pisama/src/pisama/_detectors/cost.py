"""A run that costs more than its budget."""

import os
import re
from collections.abc import Iterator

from pisama._model import Abstain, Issue, Trace, detector
from pisama._text.evidence import cite, excerpt
from pisama._text.prices import estimate_cost


@detector(
    fix="Cap the turns or the spending, cache the prompt, or give routine steps to a cheaper "
    "model. PISAMA_BUDGET_USD sets the budget.",
    default=False,
)
def cost(trace: Trace) -> Iterator[Issue]:
    """A run costs more than its budget.

    Catches: model requests, those of sub-agents included, that add up to more than
    `PISAMA_BUDGET_USD` (10 by default) at list prices.

    Proof: the total, and the request that passed the budget.

    Leaves alone: cheaper runs. If a model has no known price, such a run is not judged.
    """
    setting = os.environ.get("PISAMA_BUDGET_USD", "").strip() or "10"
    if not re.fullmatch(r"\d*\.?\d+", setting):
        raise ValueError(f"PISAMA_BUDGET_USD must be a number of dollars, not {setting!r}")
    budget, total, passed = float(setting), 0.0, None
    unpriced: set[str] = set()
    for span in trace.spans:
        if span.usage and span.usage.total:
            price = estimate_cost(span.model or "", span.usage)
            if price is None:
                unpriced.add(excerpt(span.model or "an unnamed model"))
            total += price or 0
            passed = passed or (span if total > budget else None)
    if passed:
        summary = f"The run cost about ${total:,.2f}, over its budget of ${budget:,.2f}"
        evidence = [cite(passed, "the request that passed the budget")]
        details = {"cost_usd": total, "budget_usd": budget, "unpriced_models": sorted(unpriced)}
        yield Issue("cost", summary, 45, 0.9, evidence, None, details=details)
    elif unpriced:
        raise Abstain(f"no price is known for {', '.join(sorted(unpriced))}")
    elif not total:
        raise Abstain("the trace has no token counts that cost anything")
