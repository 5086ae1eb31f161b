"""Tokens as the model providers and the agent libraries spell them."""

from pisama._model import (
    Usage,
)
from pisama._readers._values import count, object_at

_TOKEN_DETAILS = (
    *("prompt_tokens_details", "input_tokens_details", "input_token_details"),
    *("inputTokenDetails", "extra"),
)
_SENT = (
    *("prompt_tokens", "input_tokens", "request_tokens", "inputTokens", "promptTokens"),
    *("promptTokenCount", "prompt_token_count"),
)
_RECEIVED = (
    *("completion_tokens", "output_tokens", "response_tokens", "outputTokens", "completionTokens"),
    *("candidatesTokenCount", "candidates_token_count"),
)
_THOUGHT = ("thoughtsTokenCount", "thoughts_token_count")
"""Gemini leaves these out of its output count."""
_CACHE_WRITE = (
    *("cache_creation_input_tokens", "cache_write_tokens", "cache_write_input_tokens"),
    *("cache_creation", "cacheWriteTokens", "input_tokens_cache_write", "cacheWriteInputTokens"),
)
_CACHE_READ = (
    *("cached_tokens", "cached_input_tokens", "cache_read_tokens", "cache_read_input_tokens"),
    *("cache_read", "cacheReadTokens", "cachedInputTokens", "input_tokens_cache_read"),
    *("cachedContentTokenCount", "cached_content_token_count", "cacheReadInputTokens"),
)
_COUNTED_APART = (
    *("cache_read_input_tokens", "input_tokens_cache_read", "input_tokens_cache_write"),
    *("cacheReadInputTokens", "cacheWriteInputTokens"),
)
"""Anthropic, Inspect and Bedrock leave cached tokens out of their input count."""


def usage_of(counts: object) -> Usage | None:
    if not isinstance(counts, dict):
        return None
    for details in _TOKEN_DETAILS:
        if isinstance(counts.get(details), dict):
            counts = counts[details] | {key: n for key, n in counts.items() if n is not None}
    prompt, written, read = (count(counts, *keys) for keys in (_SENT, _CACHE_WRITE, _CACHE_READ))
    if "prompt_tokens" in counts or counts.keys().isdisjoint(_COUNTED_APART):
        prompt = max(prompt - read - written, 0)
    usage = Usage(prompt, count(counts, *_RECEIVED) + count(counts, *_THOUGHT), written, read)
    for_an_hour = count(object_at(counts, "cache_creation"), "ephemeral_1h_input_tokens")
    usage.cache_creation_1h_input_tokens = for_an_hour or count(counts, "cache_write_1h_tokens")
    return usage if usage.total else None
