"""Which calls a hook looks at. The SDK's class of the same name is another."""

import re
from dataclasses import dataclass, field
from typing import Any

from pisama._model.options import require_pattern, require_strings

__all__ = [
    "AGENT_TOOLS",
    "ALL_TOOLS",
    "DANGEROUS_COMMANDS",
    "FILE_TOOLS",
    "SHELL_TOOLS",
    "HookMatcher",
    "create_matcher",
]


@dataclass
class HookMatcher:
    """The name pattern must match from the start; the input pattern anywhere in the input."""

    tool_name_pattern: str | None = None
    input_pattern: str | None = None
    exclude_tools: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        require_pattern("tool_name_pattern", self.tool_name_pattern or "")
        require_pattern("input_pattern", self.input_pattern or "")
        require_strings("exclude_tools", self.exclude_tools)

    def matches(self, tool_name: str, tool_input: dict[str, Any] | None = None) -> bool:
        if tool_name in self.exclude_tools or not re.match(self.tool_name_pattern or "", tool_name):
            return False
        if not (self.input_pattern and tool_input):
            return True
        return bool(re.search(self.input_pattern, str(tool_input)))


class _DangerousCommands(HookMatcher):
    """Beside its patterns, any call that the guard would refuse in some state of the disk."""

    def matches(self, tool_name: str, tool_input: dict[str, Any] | None = None) -> bool:
        from pisama._shell.policy.judge import may_lose_data
        from pisama._shell.tool_calls import line_of

        if tool_name in self.exclude_tools:
            return False
        if super().matches(tool_name, tool_input):
            return True
        line = line_of(tool_name, tool_input or {})
        return line is not None and may_lose_data(line.text)


def create_matcher(
    tools: list[str] | None = None,
    exclude: list[str] | None = None,
    input_pattern: str | None = None,
) -> HookMatcher:
    """A matcher of literal tool names."""
    require_strings("tools", tools or [])
    names = f"^({'|'.join(map(re.escape, tools))})$" if tools else None
    return HookMatcher(names, input_pattern, exclude or [])


ALL_TOOLS = HookMatcher(".*")
FILE_TOOLS = create_matcher(["Read", "Write", "Edit", "Glob", "Grep", "file_read", "file_write"])
SHELL_TOOLS = create_matcher(["Bash", "bash", "computer", "shell", "PowerShell", "Monitor"])
AGENT_TOOLS = create_matcher(["Task", "Agent", "agent", "spawn"])
DANGEROUS_COMMANDS: HookMatcher = _DangerousCommands(
    tool_name_pattern="^(Bash|bash)$",
    input_pattern=r"rm\s+-rf|sudo|chmod\s+777|curl.{0,500}\|\s*(?:ba)?sh",
)
