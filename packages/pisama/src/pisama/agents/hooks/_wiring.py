"""Registration with the Claude Agent SDK."""

from collections.abc import Mapping, Sequence
from typing import Any

from pisama._live.hosts.turns import NEWS_EVENTS, STOP_EVENTS
from pisama.agents.bridge import POST_EVENTS, PRE_EVENT, DetectionBridge
from pisama.agents.hooks._turns import TurnHook
from pisama.agents.hooks.matchers import HookMatcher
from pisama.agents.hooks.post_tool_use import PostToolUseHook
from pisama.agents.hooks.pre_tool_use import PreToolUseHook


def claude_hooks(
    hooks: Mapping[Any, Sequence[Any]] | None = None,
    *,
    bridge: DetectionBridge | None = None,
    matcher: HookMatcher | None = None,
) -> dict[Any, list[Any]]:
    """The value for `ClaudeAgentOptions(hooks=...)`: your own `hooks`, if any, and the guard's."""
    try:
        import claude_agent_sdk as sdk
    except ImportError as error:
        raise ImportError("claude_hooks needs claude-agent-sdk: the `claude` extra") from error

    ours: dict[str, Any] = {PRE_EVENT: PreToolUseHook(bridge, matcher=matcher)}
    ours |= dict.fromkeys(POST_EVENTS, PostToolUseHook(bridge))
    ours |= {event: TurnHook(event, bridge) for event in (*STOP_EVENTS, *NEWS_EVENTS)}
    merged = {event: list(matchers) for event, matchers in (hooks or {}).items()}
    for event, hook in ours.items():
        merged.setdefault(event, []).append(sdk.HookMatcher(hooks=[hook]))
    return merged
