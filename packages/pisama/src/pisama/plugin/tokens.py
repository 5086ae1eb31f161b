"""Token counts, prices and context windows."""

from pisama._text.price_list import model_facts, price_request
from pisama._text.prices import cost_of, estimate_cost
from pisama._text.tokens import count_tokens

__all__ = ["cost_of", "count_tokens", "estimate_cost", "model_facts", "price_request"]
