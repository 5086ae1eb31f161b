"""List prices and context windows, from genai-prices' bundled data."""

from dataclasses import dataclass
from functools import lru_cache

from pisama._model import Usage


@dataclass(frozen=True)
class ModelFacts:
    """Dollars a token, at the rate for short requests."""

    provider: str
    context_window: int | None
    input: float
    output: float
    cache_write: float
    cache_read: float


@lru_cache(maxsize=256)
def model_facts(model: str) -> ModelFacts | None:
    import genai_prices

    probe = 1000  # Below every tier, as a sum of requests must not be priced as one long request.

    def rate(**tokens: int) -> float:
        return (
            float(genai_prices.calc_price(genai_prices.Usage(**tokens), name).total_price) / probe
        )

    name = model.rpartition("/")[2].partition("[")[0].strip()
    try:
        priced = genai_prices.calc_price(genai_prices.Usage(), name)
    except LookupError:
        return None
    return ModelFacts(
        priced.provider.id,
        priced.model.context_window,
        rate(input_tokens=probe),
        rate(output_tokens=probe),
        rate(input_tokens=probe, cache_write_tokens=probe),
        rate(input_tokens=probe, cache_read_tokens=probe),
    )


def estimate_cost(model: str, usage: Usage) -> float | None:
    """Dollars, or None for a model with no known price."""
    if not (facts := model_facts(model)):
        return None
    return (
        usage.input_tokens * facts.input
        + usage.output_tokens * facts.output
        + usage.cache_creation_input_tokens * facts.cache_write
        + usage.cache_read_input_tokens * facts.cache_read
    )
