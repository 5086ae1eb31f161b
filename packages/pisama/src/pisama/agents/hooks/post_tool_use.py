"""The hook that takes in results: `PostToolUse`, `PostToolUseFailure` and `PostToolBatch`."""

from collections.abc import Mapping
from typing import Any

from pisama.agents.bridge import DetectionBridge
from pisama.agents.hooks._base import Hook, log, names_a_call

__all__ = ["PostToolUseHook", "post_tool_use_hook"]


class PostToolUseHook(Hook):
    """With `inject_recovery=False` it records results and says nothing."""

    def __init__(self, bridge: DetectionBridge | None = None, inject_recovery: bool = True) -> None:
        self._bridge, self.inject_recovery = bridge, inject_recovery

    async def __call__(
        self, input_data: Mapping[str, Any], tool_use_id: str | None, context: object
    ) -> dict[str, Any]:
        try:
            if not names_a_call(input_data, tool_use_id):
                return {}
            result = await self.bridge.analyze_post_tool(input_data, tool_use_id)
        except Exception:
            log.exception("Pisama: a result could not be taken in")
            return {}
        return result.to_hook_output() if self.inject_recovery else {}


_DEFAULT_HOOK = PostToolUseHook()


async def post_tool_use_hook(
    input_data: Mapping[str, Any], tool_use_id: str | None, context: object
) -> dict[str, Any]:
    """Record what became of a call, and advise the model or reply `{}`. It never blocks."""
    return await _DEFAULT_HOOK(input_data, tool_use_id, context)
