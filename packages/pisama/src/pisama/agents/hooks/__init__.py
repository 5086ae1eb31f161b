"""Callbacks for the Claude Agent SDK, or any host that hands them the same dicts."""

from pisama.agents.hooks._wiring import claude_hooks
from pisama.agents.hooks.matchers import (
    AGENT_TOOLS,
    ALL_TOOLS,
    DANGEROUS_COMMANDS,
    FILE_TOOLS,
    SHELL_TOOLS,
    HookMatcher,
    create_matcher,
)
from pisama.agents.hooks.post_tool_use import PostToolUseHook, post_tool_use_hook
from pisama.agents.hooks.pre_tool_use import PreToolUseHook, pre_tool_use_hook

__all__ = [
    "AGENT_TOOLS",
    "ALL_TOOLS",
    "DANGEROUS_COMMANDS",
    "FILE_TOOLS",
    "SHELL_TOOLS",
    "HookMatcher",
    "PostToolUseHook",
    "PreToolUseHook",
    "claude_hooks",
    "create_matcher",
    "post_tool_use_hook",
    "pre_tool_use_hook",
]
