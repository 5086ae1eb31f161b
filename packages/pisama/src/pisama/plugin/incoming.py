"""For a reader of Claude Code's logs: the prompts, messages and reports that an agent gets."""

from pisama._text.agent_reports import failure_in_report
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
    "failure_in_report",
    "json_object",
    "notification",
    "parse",
    "reported_tokens",
    "tag_text",
]
