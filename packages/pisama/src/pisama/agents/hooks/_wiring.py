"""Registration with the Claude Agent SDK."""

from collections.abc import Mapping, Sequence
from typing import Any

from pisama._model import Moment
from pisama.agents.bridge import POST_EVENTS, PRE_EVENT, STOP_EVENTS, DetectionBridge, get_bridge
from pisama.agents.hooks._stop import StopHook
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
    if (bridge or get_bridge()).guard.has_rules_at(Moment.END_OF_TURN):
        ours |= dict.fromkeys(STOP_EVENTS, StopHook(bridge))
    merged = {event: list(matchers) for event, matchers in (hooks or {}).items()}
    for event, hook in ours.items():
        merged.setdefault(event, []).append(sdk.HookMatcher(hooks=[hook]))
    return merged
