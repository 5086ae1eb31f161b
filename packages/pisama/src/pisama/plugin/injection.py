"""Orders to a model, planted in a text."""

from pisama._text.injection.cues import CHANNELS
from pisama._text.injection.search import find_injections

__all__ = ["CHANNELS", "find_injections"]
