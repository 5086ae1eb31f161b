"""What tokens cost, at the list prices of the day on which they were used."""

from datetime import datetime, timezone

from pisama._model import Span, SpanKind, Usage
from pisama._model.times import now
from pisama._text.price_list import ModelFacts, Period, Rates, model_facts


def window_of(reply: Span) -> int | None:
    """The context window that the log states, or else the model's listed one."""
    if reply.context_window:
        return reply.context_window
    facts = model_facts(reply.model) if reply.model else None
    return facts.context_window if facts else None


def estimate_cost(
    model: str | None, usage: Usage, when: datetime | None = None, *, is_one_request: bool = False
) -> float | None:
    """Dollars, or None for a model with no known price.

    A long request has higher rates with some models. A sum of requests is priced as short ones.
    """
    if not (model and (facts := model_facts(model))):
        return None
    rates = _rates(facts, when or now(), usage.prompt_tokens if is_one_request else 0)
    for_an_hour = min(usage.cache_creation_1h_input_tokens, usage.cache_creation_input_tokens)
    return (
        usage.input_tokens * rates.input
        + usage.output_tokens * rates.output
        + (usage.cache_creation_input_tokens - for_an_hour) * rates.cache_write
        + for_an_hour * rates.cache_write_1h
        + usage.cache_read_input_tokens * rates.cache_read
    )


def cost_of(span: Span) -> float | None:
    """Dollars, or None for tokens of a model with no known price."""
    if not (span.usage and span.usage.total):
        return 0.0
    when = span.start_time if span.timed else None
    return estimate_cost(span.model, span.usage, when, is_one_request=span.kind is SpanKind.LLM)


def _rates(facts: ModelFacts, when: datetime, prompt_tokens: int) -> Rates:
    first, *later = facts.periods
    tiers = first.tiers
    for period in later:
        if _applies(period, when):
            tiers = period.tiers
    for rates in reversed(tiers):
        if prompt_tokens > rates.above:
            return rates
    return tiers[0]


def _applies(period: Period, when: datetime) -> bool:
    when = when.astimezone(timezone.utc)
    if period.since:
        return when.date() >= period.since
    if period.hours:
        start, end = period.hours
        clock = when.timetz()
        return start <= clock < end if start <= end else not end <= clock < start
    return True
