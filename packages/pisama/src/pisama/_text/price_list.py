"""A model's entry in genai-prices' bundled data, as plain numbers.

That library takes about as long to load as a session takes to analyse. So each entry is kept
in the user's cache folder, for as long as the same release of it is installed.
"""

import hashlib
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, time
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from pisama._model.files import write_atomically

if TYPE_CHECKING:
    from genai_prices.types import ConditionalPrice, ModelPrice, PriceCalculation

_BEDROCK_ID = re.compile(r"(?:[a-z-]+\.)?[a-z]+\.(?P<model>[a-z].*?)(?:-v\d+(?::\d+)?)?")
"""Such as `us.anthropic.claude-sonnet-4-5-20250929-v1:0`: a region, a maker and a model."""


class Rates(msgspec.Struct, frozen=True):
    """Dollars a token, for requests whose prompt is longer than `above`."""

    above: int
    input: float
    output: float
    cache_write: float
    cache_write_1h: float
    cache_read: float


class Period(msgspec.Struct, frozen=True):
    """Prices that apply from a day on, during certain hours, or always."""

    tiers: tuple[Rates, ...]
    """The shortest requests first."""
    since: date | None = None
    hours: tuple[time, time] | None = None


class ModelFacts(msgspec.Struct, frozen=True):
    provider: str
    context_window: int | None
    periods: tuple[Period, ...]
    """The last one that applies is the price; where none does, the first."""


@lru_cache(maxsize=256)
def model_facts(model: str) -> ModelFacts | None:
    """None for a model with no known price."""
    file = _cache_folder() / hashlib.sha256(model.encode(errors="replace")).hexdigest()
    if "genai_prices" not in sys.modules:
        with suppress(OSError, msgspec.DecodeError):
            saved: ModelFacts | None = msgspec.json.decode(
                file.read_bytes(), type=ModelFacts | None
            )
            return saved
    facts = _look_up(model)
    if _uses_bundled_data():
        with suppress(OSError), write_atomically(file) as stream:
            stream.write(msgspec.json.encode(facts).decode())
    return facts


def price_request(model: str, input_tokens: int, output_tokens: int) -> "PriceCalculation | None":
    """One request made now, in the tier that its size puts it in; None for an unknown model."""
    import genai_prices

    usage = genai_prices.Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    for name, provider in _spellings(model):
        with suppress(LookupError):
            return genai_prices.calc_price(usage, name, provider_id=provider)
    return None


def _spellings(model: str) -> Iterator[tuple[str, str | None]]:
    """Each name and provider to try: first the cloud whose id it is, then the model's maker."""
    # Without a router's prefix or the start of an ARN, and without Claude Code's `[1m]`.
    name = model.rpartition("/")[2].partition("[")[0].strip().lower()
    if bedrock := _BEDROCK_ID.fullmatch(name):
        yield name, "aws"
        yield bedrock["model"], None
    elif "@" in name:  # Vertex AI's, such as `claude-sonnet-4-5@20250929`.
        yield name, "google"
        yield name.partition("@")[0], None
    yield name, None


def _cache_folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("pisama") / "prices-v1" / _release()


@cache
def _release() -> str:
    return version("genai-prices")


def _uses_bundled_data() -> bool:
    """A program may have given the library prices of its own, which are not for others."""
    from genai_prices import data, data_snapshot

    return data_snapshot.get_snapshot().providers is data.providers


def _look_up(model: str) -> ModelFacts | None:
    if not (found := price_request(model, 0, 0)):
        return None
    prices = found.model.prices
    periods = map(_period, prices) if isinstance(prices, list) else [Period(_tiers(prices))]
    return ModelFacts(found.provider.id, found.model.context_window, tuple(periods))


def _period(price: "ConditionalPrice") -> Period:
    from genai_prices.types import StartDateConstraint, TimeOfDateConstraint

    tiers, constraint = _tiers(price.prices), price.constraint
    if isinstance(constraint, StartDateConstraint):
        return Period(tiers, since=constraint.start_date)
    if isinstance(constraint, TimeOfDateConstraint):
        return Period(tiers, hours=(constraint.start_time, constraint.end_time))
    return Period(tiers)


def _tiers(prices: "ModelPrice") -> tuple[Rates, ...]:
    starts = {tier.start for rate in vars(prices).values() for tier in getattr(rate, "tiers", ())}
    return tuple(_rates(prices, above) for above in sorted({0, *starts}))


def _rates(prices: "ModelPrice", above: int) -> Rates:
    """Found by pricing requests, so that the library decides what stands in for a missing rate."""
    from genai_prices import Usage

    size = above + 1

    def dollars(**tokens: int) -> float:
        price = prices.calc_price(Usage(input_tokens=size, **tokens))
        return float(price["input_price"]) / size

    with_output = prices.calc_price(Usage(input_tokens=size, output_tokens=1))
    return Rates(
        above=above,
        input=dollars(),
        output=float(with_output["output_price"]),
        cache_write=dollars(cache_write_tokens=size),
        cache_write_1h=dollars(cache_write_tokens=size, cache_write_1h_tokens=size),
        cache_read=dollars(cache_read_tokens=size),
    )
