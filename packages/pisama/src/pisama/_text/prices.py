"""List prices and context windows, from genai-prices' bundled data."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from pisama._model import Usage

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation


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

    name = _bare(model)
    if not (priced := price_request(model, 0, 0)):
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


def price_request(model: str, input_tokens: int, output_tokens: int) -> "PriceCalculation | None":
    """One request, in the tier that its size puts it in; None for an unknown model."""
    import genai_prices

    usage = genai_prices.Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    try:
        return genai_prices.calc_price(usage, _bare(model))
    except LookupError:
        return None


def _bare(model: str) -> str:
    return model.rpartition("/")[2].partition("[")[0].strip()
