"""For a reader of Claude Code's logs: who speaks in the text that an agent gets as a prompt."""

from pisama._text.incoming import (
    NOTIFICATIONS,
    Incoming,
    json_object,
    notification,
    parse,
    reported_tokens,
    tag_text,
)

__all__ = [
    "NOTIFICATIONS",
    "Incoming",
    "json_object",
    "notification",
    "parse",
    "reported_tokens",
    "tag_text",
]
