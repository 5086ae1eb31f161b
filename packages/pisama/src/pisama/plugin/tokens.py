"""Token counts, prices and context windows."""

from pisama._text.price_list import model_facts, price_request
from pisama._text.tokens import count_tokens

__all__ = ["count_tokens", "model_facts", "price_request"]
