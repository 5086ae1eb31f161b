"""The rules particular to Claude Code, for the registry. Each is imported on use."""

from pisama.plugin import Listing

RULES = [
    Listing(name, f"{__name__}.{name}", formats=("claude_code",))
    for name in ("lost_result", "team_lifecycle", "undelivered_message")
]
