"""Sentences and word lists."""

from pisama._text.words import sentences, vocabulary

__all__ = ["sentences", "vocabulary"]
