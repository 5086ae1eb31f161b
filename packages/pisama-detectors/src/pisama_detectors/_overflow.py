"""`detect_overflow` and `calculate_cost`: one request against a model's window and prices."""

import warnings
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from pisama.plugin import require_text
from pisama.plugin.prose import judge
from pisama.plugin.tokens import count_tokens, model_facts, price_request
from pisama_detectors._arguments import whole

_ASSUMED_WINDOW = 128_000
_REPLY_TOKENS = 4096


class OverflowSeverity(str, Enum):
    SAFE = "safe"
    WARNING = "warning"
    CRITICAL = "critical"
    OVERFLOW = "overflow"


@dataclass
class OverflowResult:
    severity: OverflowSeverity
    current_tokens: int
    context_window: int
    usage_percent: float
    """The share in use, where 1 is the window less the room kept for a reply."""
    remaining_tokens: int
    estimated_overflow_in: int | None
    """How many more outputs of this size fit; None without an output."""
    warnings: list[str]
    details: dict[str, Any] = field(default_factory=dict)
    detected: bool = False
    confidence: float = 0.0
    raw_score: float | None = None
    calibration_info: dict[str, Any] | None = None


@dataclass
class CostResult:
    input_tokens: int
    output_tokens: int
    total_tokens: int
    input_cost_usd: float
    output_cost_usd: float
    total_cost_usd: float
    total_cost_cents: float
    model: str
    provider: str
    priced: bool = True
    """False for a model with no known price, whose zeros mean nothing."""


def detect_overflow(
    context: str,
    output: str,
    model: str = "claude-sonnet-4-6",
    *,
    provider_token_count: int | None = None,
    context_window: int | None = None,
) -> OverflowResult:
    """Measure how much of a model's context window a request fills.

    `output` is counted apart from `context`: pass "" if the context holds it already.
    `provider_token_count` replaces the count of both, and `context_window` the listed window.
    """
    texts = require_text("context", context), require_text("output", output)
    facts = model_facts(require_text("model", model))
    known = facts.context_window if facts else None
    if context_window is not None:
        known = whole("context_window", context_window, 1)
    window = known or _ASSUMED_WINDOW
    if provider_token_count is None:
        (tokens, method), (growth, _) = map(count_tokens, texts)
        tokens, source = tokens + growth, "offline_estimate"
    else:
        tokens, growth = whole("provider_token_count", provider_token_count, 0), 0
        source = method = "provider"
    reply = min(_REPLY_TOKENS, window // 2)
    usable = window - reply
    found = judge("overflow", tokens, usable)
    share, remaining = found.measures["share"], max(0, usable - tokens)
    severity = OverflowSeverity(next((issue.details["kind"] for issue in found.issues), "safe"))
    confidence = max((issue.confidence for issue in found.issues), default=0.0)
    notes = [issue.summary for issue in found.issues]
    if not known:
        notes.append(f"The window of {model!r} is unknown: {window:,} tokens are assumed")
    return OverflowResult(
        severity=severity,
        current_tokens=tokens,
        context_window=window,
        usage_percent=round(share, 4),
        remaining_tokens=remaining,
        estimated_overflow_in=remaining // growth if growth else None,
        warnings=notes,
        details={
            "model": model,
            "context_window": window,
            "context_window_known": bool(known),
            "effective_limit": usable,
            "expected_output": reply,
            "token_count_source": source,
            "token_count_method": method,
        },
        detected=bool(found.issues),
        confidence=round(confidence if known else confidence / 2, 4),
        raw_score=share,
    )


def calculate_cost(model: str, input_tokens: int, output_tokens: int) -> CostResult:
    """Price one request at the model's list prices.

    A model with no known price gives a `UserWarning`, and zeros with `priced=False`.
    """
    tokens = whole("input_tokens", input_tokens, 0), whole("output_tokens", output_tokens, 0)
    if not (price := price_request(require_text("model", model), *tokens)):
        warnings.warn(f"No price is known for the model {model!r}", stacklevel=2)
        return CostResult(*tokens, sum(tokens), 0.0, 0.0, 0.0, 0.0, model, "unknown", priced=False)
    dollars = float(price.input_price), float(price.output_price), float(price.total_price)
    cents = float(price.total_price * 100)
    return CostResult(*tokens, sum(tokens), *dollars, cents, model, price.provider.id)
